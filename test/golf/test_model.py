import itertools
import subprocess
import sys

import mujoco
import numpy as np
import pytest

from golf_swing.model.anatomy import KEYPOINTS
from golf_swing.model.mjcf import BALL_MASS, BALL_RADIUS
from golf_swing.model.scene import scene_xml
from golf_swing.model.strike import Face, strike, sweep
from golf_swing.model.subject import CLUBS, Subject
from panda_core.errors import ParameterError
from panda_core.paths import SHARE_DIR
from sim_com_node import Simulator, SimulatorSettings

# Degrees and N·m.
AT_LEAST = {
    "lumbar_flexion": (-30, 60, 150),
    "lumbar_rotation": (-45, 45, 150),
    "thoracic_rotation": (-35, 35, 150),
    "shoulder_flexion": (-60, 180, 100),
    "shoulder_abduction": (0, 180, 100),
    "shoulder_rotation": (-90, 90, 100),
    "elbow": (0, 145, 80),
    "forearm_rotation": (-90, 90, 80),
    "wrist_flexion": (-70, 80, 50),
    "wrist_deviation": (-25, 25, 50),
    "hip_flexion": (-30, 120, 150),
    "knee": (0, 135, 150),
    "hip_abduction": (-45, 45, 150),
    "hip_rotation": (-45, 45, 150),
    "ankle_flexion": (-30, 45, 60),
}
SUBJECTS = [
    Subject(),
    Subject(1.55, 50, True, CLUBS["7-iron"]),
    Subject(2.0, 110, club=CLUBS["wedge"]),
]


def at_address(subject):
    model = mujoco.MjModel.from_xml_string(scene_xml(subject))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_forward(model, data)
    return model, data


def test_the_bundled_file_is_the_default_subject():
    bundled = mujoco.MjModel.from_xml_path(str(SHARE_DIR / "mjcf/golfer.xml"))
    fresh, _ = at_address(Subject())
    for field in (
        "body_pos",
        "body_inertia",
        "jnt_range",
        "jnt_solref",
        "geom_size",
        "actuator_ctrlrange",
        "key_qpos",
    ):
        np.testing.assert_allclose(getattr(bundled, field), getattr(fresh, field), atol=1e-3)


def test_joints_motors_club_and_ground():
    model, _ = at_address(Subject())
    for name, (low, high, torque) in AT_LEAST.items():
        for own in (
            [name] if name.startswith(("lumbar", "thor")) else [f"left_{name}", f"right_{name}"]
        ):
            own_low, own_high = np.degrees(model.joint(own).range)
            assert own_low <= low + 1e-6 and own_high >= high - 1e-6
            assert model.actuator(own).ctrlrange.tolist() == [-torque, torque]
    assert model.nu == model.njnt - 2 and (model.actuator_gear[:, 0] == 1).all()
    assert model.body("club").mass == pytest.approx(0.065) and model.body("club_head").mass == 0.2
    assert model.body("club_head").inertia.max() == pytest.approx(5000e-7)
    assert 2 * model.geom("shaft").size[1] == pytest.approx(1.15)
    assert model.geom("ground").friction.tolist() == [1, 0.005, 0.0001]
    assert model.nmocap == len(KEYPOINTS) == 17


@pytest.mark.parametrize("subject", SUBJECTS)
def test_a_subject_has_its_size_and_addresses_the_ball(subject):
    model, data = at_address(subject)
    club = subject.club.shaft_mass + subject.club.head_mass
    assert model.body("pelvis").subtreemass == pytest.approx(subject.mass + club)
    np.testing.assert_allclose(
        data.site("trail_palm").xpos, data.site("trail_hand_on_club").xpos, atol=1e-4
    )
    face = data.site("face")
    loft = np.radians(subject.club.loft)
    np.testing.assert_allclose(
        face.xmat[2::3], [0, subject.forward * np.cos(loft), np.sin(loft)], atol=0.06
    )
    assert 0 < subject.forward * (data.body("ball").xpos - face.xpos)[1] - BALL_RADIUS < 0.03

    data.qpos[3:-7] = np.r_[1, np.zeros(model.nq - 11)]
    mujoco.mj_kinematics(model, data)
    top, sole = (
        data.geom(n).xpos[2] + sign * model.geom(n).size[2]
        for n, sign in (("head", 1), ("left_foot", -1))
    )
    assert top - sole == pytest.approx(subject.height, rel=0.01)


@pytest.mark.parametrize("subject", SUBJECTS)
def test_it_holds_its_address_for_ten_seconds_in_the_simulator(subject, tmp_path):
    (path := tmp_path / "golfer.xml").write_text(scene_xml(subject))
    simulator = Simulator(SimulatorSettings(str(path)))
    start = simulator.state.qpos
    settled = simulator.step(2000).qpos
    speeds = [np.abs(simulator.step(10).qvel).max() for _ in range(800)]
    print(f"drift {np.abs(simulator.state.qpos - settled).max():.1e}, fastest {max(speeds):.1e}")
    assert np.abs(settled - start).max() < 3e-3
    assert np.abs(simulator.state.qpos - settled).max() < 1e-4 and max(speeds) < 1e-3


@pytest.mark.parametrize("start", np.linspace(0.03, 0.12, 5))
@pytest.mark.parametrize(("aside", "hits"), [(0, True), (0.05, True), (0.07, False)])
def test_the_sweep_misses_no_ball_at_50_metres_a_second(start, aside, hits):
    axes, ball = np.eye(3)[None], np.array([[aside, 0, 0]])
    places = [Face(np.array([[0, 0, z]]), axes) for z in -start + 50 * 0.002 * np.arange(5)]
    passes = [sweep(*pair, ball, 0.002) for pair in itertools.pairwise(places)]
    (only,) = (each for each in passes if each.passed[0])
    assert only.hit[0] == hits and only.off_center[0] == pytest.approx(aside)


def test_the_strike_keeps_momentum_and_has_its_restitution():
    model, data = at_address(Subject())
    data.qvel[1] = 50
    normal = data.site("face").xmat[2::3].copy()
    strike(model, data, normal, np.array([0, 50, 0]), 0.83)
    mujoco.mj_forward(model, data)
    mujoco.mj_subtreeVel(model, data)
    ball, face = data.joint("ball").qvel[:3], np.empty(6)
    mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_SITE, model.site("face").id, face, 0)
    assert (ball - face[3:]) @ normal == pytest.approx(0.83 * 50 * normal[1])
    mass = model.body("pelvis").subtreemass[0]
    np.testing.assert_allclose(
        mass * data.body("pelvis").subtree_linvel + BALL_MASS * ball, [0, 50 * mass, 0], atol=1e-6
    )
    assert 1.4 < np.linalg.norm(ball) / 50 < 1.55


def test_an_impossible_subject_is_refused():
    with pytest.raises(ParameterError, match=r"height must be from 1 to 2\.3 m, not 180"):
        Subject(height=180)


def test_panda_users_import_none_of_it():
    check = "assert not {'c3d', 'gymnasium'} & {*sys.modules}"
    script = f"import sys, panda_tools.demo.placing; {check}"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("distance", [0.0, 0.012, 0.024, 0.036])
def test_in_the_simulator_the_club_strikes_the_ball(distance):
    """The ball is thrown at the face, from distances that meet it anywhere within a step."""
    simulator = Simulator(SimulatorSettings("golfer.xml"))
    data = simulator.data
    mujoco.mj_forward(simulator.model, data)
    normal = data.site("face").xmat.reshape(3, 3)[:, 2].copy()
    data.joint("ball").qpos[:3] = data.site("face").xpos + (0.07 + distance) * normal
    data.joint("ball").qvel[:3] = -45 * normal
    simulator.refresh()
    simulator.command(np.zeros(simulator.model.nu))
    simulator.step(6)
    rebound, recoil = data.joint("ball").qvel[:3], 0.046 / 0.2
    assert rebound @ normal / 45 == pytest.approx((0.83 - recoil) / (1 + recoil), abs=0.12)
