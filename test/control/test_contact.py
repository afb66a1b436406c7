"""Touching, pressing and sliding, judged by MuJoCo's own contacts. Run with -s for the figures."""

import numpy as np
import pytest

from panda_control import Box, CommandError, Panda, ParameterError, pose_at
from panda_core.robot import READY
from panda_core.spatial import rotation_from_vector

TABLE, FINGERTIP, CUBE_WEIGHT = 0.2, 0.0088, 0.981
Y = np.eye(3)[1]
SLIDING = [1500, 1500, 0, 60, 60, 60]
RIPPLE = {"ideal": 0.5, "identified": 2}  # N RMS.
PRESS = np.array([0, 0, -10, 0, 0, 0])


def pick_up(arm, witness, name="cube", force=40, depth=0.0):
    x, y, z = arm.world.pose(name)[:3, 3]
    arm.move_to_pose(pose_at(x, y, z + 0.1), speed=1)
    arm.move_linear([x, y, z + depth])
    arm.grasp(force)
    witness.held = name
    arm.move_linear([x, y, z + 0.1])


def above_the_table(witnessed, tip, place=(0.45, -0.05)):
    """Also the TCP's height when that tip touches."""
    arm, witness = witnessed(tool="pen.xml" if tip == "pen" else "")
    if tip == "fingers":
        assert arm.grasp(allow_empty=True) < 1e-3
    elif tip == "cube":
        pick_up(arm, witness)
    height = TABLE + {"fingers": FINGERTIP, "cube": 0.02, "pen": 0}[tip]
    arm.move_to_pose(pose_at(*place, height + 0.008), speed=1)
    witness.take()
    return arm, witness, height


@pytest.mark.parametrize("tip", ["fingers", "pen", "cube"])
def test_a_guarded_touch_finds_the_table_gently(witnessed, tip):
    arm, witness, height = above_the_table(witnessed, tip)
    assert arm.move_until_contact([0, 0, -0.1]) is True
    speeds = -np.diff(witness.path, axis=0)[:, 2] / 0.001
    forces, error = np.linalg.norm(witness.take(), axis=1), arm.pose[2, 3] - height
    print(f"{tip}: peak {forces.max():.1f} N, off by {1e3 * error:.2f} mm")
    assert np.median(speeds[300:600]) == pytest.approx(0.01, rel=0.05)
    assert 5 < forces.max() < 15 and abs(error) < 0.0004
    assert forces[-1] < 0.1 and abs(speeds[-1]) < 0.001


@pytest.mark.parametrize("joints", ["identified"])
@pytest.mark.parametrize("periods", range(5))
def test_a_touch_is_gentle_whenever_it_falls_between_two_estimates(witnessed, periods):
    arm, witness, _ = above_the_table(witnessed, "cube", (0.33, 0))  # The arm is heaviest here.
    arm.wait(0.001 * periods)
    assert arm.move_until_contact([0, 0, -0.1])
    print(f"peak {(peak := np.linalg.norm(witness.take(), axis=1).max()):.1f} N")
    assert peak < 15


@pytest.mark.parametrize("force", [2, 15, 30])
def test_a_firmer_touch_finds_the_same_place(witnessed, force):
    arm, _, height = above_the_table(witnessed, "fingers")
    assert arm.move_until_contact([0, 0, -0.05], force)
    assert arm.pose[2, 3] == pytest.approx(height, abs=0.001) and abs(arm.wrench[2]) < 2


def test_a_reset_voids_the_tare_the_payload_and_a_collision(witnessed):
    arm, _, _ = above_the_table(witnessed, "fingers")
    for spoil in lambda: arm.set_payload(1), arm.tare, lambda: arm.set_twist(PRESS / 40):
        arm.move_to_pose(pose_at(0.45, 0, 0.215), speed=1)
        arm.set_target(arm.pose, SLIDING, PRESS)
        arm.wait(0.5)
        spoil()
        arm.wait(0.5)
        arm.world.reset()
        arm.set_twist(np.zeros(6))
        arm.wait(0.3)
        assert np.abs(arm.wrench).max() < 0.5


def test_a_move_ends_a_target_that_never_comes_to_rest(witnessed):
    arm, _ = witnessed("panda.xml")
    arm.set_gains(max_angular_speed=0.2)
    arm.set_target(arm.pose, [1000, 1000, 1000, 30, 30, 0], [0, 0, 0, 0, 0, 5])
    arm.wait(0.5)
    arm.move_to_joints(READY)
    with pytest.raises(ParameterError, match="metres"):
        arm.set_target([400, 0, 300])


def test_a_touch_that_finds_nothing_goes_all_the_way(witnessed):
    arm, _ = witnessed()
    start = arm.pose[:3, 3]
    assert arm.move_until_contact([0.02, 0, -0.03], force=2, velocity=0.05) is False
    np.testing.assert_allclose(arm.pose[:3, 3] - start, [0.02, 0, -0.03], atol=1e-3)


@pytest.mark.parametrize("period", [0.001, 0.005])
@pytest.mark.parametrize("way", [[0.3, 0, 0], [0, 0, -0.15], [0.03, 0, 0], [-0.05, 0.1, 0.05]])
def test_friction_is_no_touch_even_as_the_arm_brakes(way, period):
    arm = Panda.simulated(joints="identified", control_period=period)
    motion, felt = arm.move_until_contact(way, force=1, velocity=0.1, wait=False), []
    while not motion.done:
        arm.wait(0.005)
        felt.append(np.linalg.norm(arm.wrench[:3]))
    assert motion.wait() is False and max(felt) < 0.5


def test_noisy_and_late_states_are_no_touch():
    arm = Panda.simulated(joints="identified", velocity_noise=0.001, state_delay=0.002)
    assert arm.move_until_contact([0.01, 0.01, -0.02]) is False


def test_a_wall_is_found_sideways_by_an_fr3(witnessed):
    arm, witness = witnessed("scene.xml", robot="fr3", tool="pen.xml")
    x, _, z = arm.pose[:3, 3]
    arm.world.add("wall", Box(0.2, 0.02, 0.02), [x, 0.04, z], fixed=True)
    assert arm.move_until_contact([0, 0.2, 0])
    assert 0.02 < arm.pose[1, 3] < 0.03 and np.linalg.norm(witness.take(), axis=1).max() < 15


@pytest.mark.parametrize("speed", [0.02, 0.1])
@pytest.mark.parametrize("tip", ["fingers", "pen", "cube"])
def test_a_wipe_holds_its_force(witnessed, joints, tip, speed):
    arm, witness, _ = above_the_table(witnessed, tip)
    arm.move_until_contact([0, 0, -0.05])
    start, wanted = arm.pose[:3, 3], 10 + CUBE_WEIGHT * (tip == "cube")
    arm.set_target(start, SLIDING, PRESS)
    arm.wait(0.6)
    witness.take()
    for step in range(150):
        arm.set_target(start + Y * speed * step / 100, SLIDING, PRESS)
        arm.wait(0.01)
    assert (witness.path[-1] - witness.path[-501])[1] / 0.5 == pytest.approx(speed, rel=0.1)
    forces = witness.take()
    error = np.sqrt(np.mean((forces[:, 2] - wanted) ** 2))
    print(f"{tip} at {speed} m/s: {error:.2f} N RMS, at least {forces[:, 2].min():.1f} N")
    assert error < RIPPLE[joints] and forces[:, 2].min() > 5
    np.testing.assert_allclose(
        arm.wrench[:3], forces[-20:].mean(axis=0) - [0, 0, wanted - 10], atol=0.5
    )


def test_a_link_slides_without_hopping(witnessed):
    arm, witness = witnessed("scene.xml", tool="none")
    arm.move_to_pose(pose_at(0.45, 0, 0.02), speed=1)
    assert arm.move_until_contact([0, 0, -0.05])
    start = arm.pose[:3, 3]
    for step in range(200):
        arm.set_target(start + Y * max(step - 100, 0) * 0.0005, SLIDING, PRESS)
        arm.wait(0.01)
    forces = witness.take()[-1000:, 2]
    # The wrist touches away from the TCP, where the force is not quite the commanded one.
    print(f"from {forces.min():.1f} to {forces.max():.1f} N, by {forces.std():.2f} N RMS")
    assert 8 < forces.min() < forces.max() < 15


@pytest.mark.parametrize("axis", range(6))
def test_with_nothing_to_push_on_the_arm_keeps_its_speed_limits(witnessed, axis):
    arm, witness = witnessed("panda.xml")
    wrench, turns = np.eye(6)[axis] * (30 if axis < 3 else 5), []
    arm.set_target(arm.pose, np.where(wrench, 0, [600] * 3 + [30] * 3), wrench)
    for _ in range(100):
        turns.append(arm.pose[:3, :3])
        arm.wait(0.01)
    linear = np.linalg.norm(np.diff(witness.path, axis=0), axis=1).max() / 0.001
    angular = np.linalg.norm(np.diff(turns, axis=0), axis=(1, 2)).max() / 0.01 / np.sqrt(2)
    assert linear < 0.25 * 1.05 and angular < 0.8 * 1.05
    assert linear > 0.15 if axis < 3 else angular > 0.4


def test_in_the_air_the_tcp_goes_the_way_of_its_force(witnessed):
    arm, _ = witnessed("panda.xml")
    start, force = arm.pose, np.array([12, 12, -8])
    arm.set_target(start, [0, 0, 0, 60, 60, 60], [*force, 0, 0, 0])
    arm.wait(1)
    way = (arm.pose - start)[:3, 3]
    assert way @ force > 0.99 * np.linalg.norm(way) * np.linalg.norm(force) > 1


def test_each_axis_has_its_own_stiffness(witnessed, joints):
    arm, _ = witnessed()
    start, push = arm.pose, np.array([6.0, -6.0, 6.0])
    arm.set_target(start, stiffness := np.array([200, 600, 2000, 100, 100, 100]))
    data = arm.simulator.data
    for _ in range(300):
        data.body("hand").xfrc_applied = np.r_[
            push, np.cross(data.site("tcp").xpos - data.body("hand").xipos, push)
        ]
        arm.wait(0.01)
    pull = stiffness[:3] * (arm.pose - start)[:3, 3]
    np.testing.assert_allclose(pull, push, atol={"ideal": 0.1, "identified": 1.5}[joints])
    np.testing.assert_allclose(arm.wrench, [*push, 0, 0, 0], atol=0.1)


def test_a_plain_target_ends_the_wrench_and_the_stiffness(witnessed):
    arm, _ = witnessed()
    start = arm.pose
    arm.set_target(start, SLIDING, PRESS)
    arm.wait(0.3)
    assert arm.pose[2, 3] < start[2, 3] - 0.01
    arm.set_target(start)
    arm.wait(2)
    np.testing.assert_allclose(arm.pose[:3, 3], start[:3, 3], atol=0.003)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stiffness": [600] * 3}, "a list of 6"),
        ({"stiffness": [600] * 6}, "100 N·m/rad"),
        ({"stiffness": [-1, 0, 0, 0, 0, 0]}, "from 0"),
        ({"wrench": [0, 0, np.nan, 0, 0, 0]}, "a list of 6"),
        ({"wrench": [0, 0, -50, 0, 0, 0]}, "max_force is 30"),
        ({"wrench": [0, 0, 0, 6, 0, 0]}, "max_moment is 5"),
    ],
)
def test_a_bad_stiffness_or_wrench_moves_nothing(witnessed, options, cause):
    arm, _ = witnessed()
    with pytest.raises((CommandError, ParameterError), match=cause):
        arm.set_target([0.4, 0, 0.4], **options)
    arm.wait(0.2)
    np.testing.assert_allclose(arm.q, READY, atol=1e-4)


def test_the_wrench_is_the_weight_until_a_tare_or_a_payload(witnessed):
    arm, witness = witnessed()
    arm.world.add("weight", Box(0.04, 0.04, 0.04, mass=1), [0.45, 0.1, 0.22])
    pick_up(arm, witness, "weight", 70)
    arm.wait(0.5)
    np.testing.assert_allclose(arm.wrench, [0, 0, -9.81, 0, 0, 0], atol=0.1)
    assert 0.32 - arm.pose[2, 3] > 0.001
    arm.tare()
    np.testing.assert_allclose(arm.wrench, 0, atol=1e-9)
    arm.set_payload(1)
    arm.wait(1)
    np.testing.assert_allclose(arm.wrench, 0, atol=0.1)
    assert arm.pose[2, 3] == pytest.approx(0.32, abs=3e-4)
    arm.set_mode("released")
    assert arm.wrench.shape == (6,)


@pytest.mark.parametrize("is_declared", [False, True])
def test_a_kilogram_is_carried_at_full_speed_and_does_not_slip(witnessed, is_declared):
    arm, witness = witnessed()
    arm.world.add("weight", Box(0.04, 0.04, 0.04, mass=1), [0.45, 0.1, 0.22])
    pick_up(arm, witness, "weight", 70)
    arm.set_payload(float(is_declared))

    def in_hand():
        return np.linalg.solve(arm.pose, arm.world.pose("weight"))[:3, 3]

    before = in_hand()
    for place in [(0.4, -0.35, 0.5), (0.6, 0.3, 0.35), (0.3, 0, 0.7)] * 2:
        arm.move_to_pose(pose_at(*place), speed=1)
    assert np.linalg.norm(in_hand() - before) < 0.001


def test_fast_moves_in_the_air_show_no_wrench(witnessed):
    arm, _ = witnessed("panda.xml")
    motion, largest = arm.move_to_joints(READY + 0.9, speed=1, wait=False), 0
    while not motion.done:
        largest = max(largest, np.linalg.norm(arm.wrench[:3]))
    assert 0 < largest < 2


SOCKET = """<mujoco><include file="panda.xml"/><worldbody><body name="socket" pos="0.45 0 0.1">
  <geom type="box" size="0.04 0.04 0.005" pos="0 0 -0.035"/>
  {walls}
</body></worldbody></mujoco>"""
PEG = """<mujoco><worldbody>
  <geom type="box" size="0.01 0.01 0.05" pos="0 0 0.05" mass="0.1"/><site name="tcp" pos="0 0 0.1"/>
</worldbody></mujoco>"""


def insert_peg(arm, aim):
    """Dip one corner into the hole, push that into the hole's corner, and straighten the peg."""
    upright, tilted = pose_at(*aim, 0.1), pose_at(*aim - 0.004, 0.104)
    tilted[:3, :3] = rotation_from_vector(np.array([-0.1, 0.1, 0])) @ upright[:3, :3]
    arm.move_to_pose(tilted, speed=1)
    arm.move_until_contact([0, 0, -0.02])
    pushes = (tilted, 8, 0, -3), (tilted, 2, 10, -3), (upright, 4, 4, -4), (upright, 0, 0, -10)
    for pose, *force in pushes:
        arm.set_target(pose, [0, 0, 0, 100, 100, 100], [*force, 0, 0, 0])
        arm.wait(0.7)
    return arm.pose[2, 3] < 0.072


def test_a_square_peg_goes_in_from_2_mm_off(joints, tmp_path):
    reach = 0.01 + 0.0005 / 2 + 0.015  # The hole is 0.5 mm wider than the peg, and has no chamfer.
    walls = [
        f'<geom type="box" size="{x} {y} 0.015" pos="{sign * reach * (x < y)} '
        f'{sign * reach * (y < x)} -0.015"/>'
        for x, y in [(0.015, 0.04), (0.04, 0.015)]
        for sign in (-1, 1)
    ]
    (scene := tmp_path / "socket.xml").write_text(SOCKET.format(walls="".join(walls)))
    (peg := tmp_path / "peg.xml").write_text(PEG)
    arm = Panda.simulated(scene, tool=peg, joints=joints)
    inserted = 0
    for seed in range(20):
        arm.world.reset()
        angle = np.random.default_rng(seed).uniform(0, 2 * np.pi)
        inserted += insert_peg(arm, [0.45, 0] + 0.002 * np.array([np.cos(angle), np.sin(angle)]))
    print(f"{inserted} of 20")
    assert inserted >= 19
