import mujoco
import numpy as np
import pytest
from rig import Rig

from panda_control import pose_at
from panda_control.commands import Grip
from panda_control.controller.controller import Controller
from panda_core.errors import CommandError
from panda_core.paths import SHARE_DIR
from sim_com_node.world import SimulatedWorld


@pytest.fixture
def over_cube(tmp_path):
    """Gives a rig whose open hand is around a cube of the given width and mass."""

    def make(width=0.04, mass=0.1):
        spec = mujoco.MjSpec.from_file(str(SHARE_DIR / "mjcf/pick_and_place.xml"))
        (geom,) = spec.body("cube").geoms
        geom.size[1], geom.mass = width / 2, mass
        spec.compile()
        (tmp_path / "scene.xml").write_text(spec.to_xml())
        rig = Rig(str(tmp_path / "scene.xml"))
        rig.follow(rig.planner.to_pose(rig.q, pose_at(0.5, -0.15, 0.32)))
        rig.follow(rig.planner.line(rig.q, pose_at(0.5, -0.15, 0.22)))
        return rig

    return make


def cube_in_hand(rig):
    tcp = rig.planner.tcp_pose(rig.q)
    return (SimulatedWorld(rig.simulator).state_of("cube").position - tcp[:3, 3]) @ tcp[:3, :3]


@pytest.mark.parametrize("delay", [0, 5])
def test_it_moves_at_the_real_hands_speed(delay):
    rig = Rig(delay=delay)
    speeds = []
    rig.watch = lambda state: speeds.append(abs(state.qvel[7]))
    for position in 0.01, 0.035, 0.0, 0.04:
        assert not rig.grip(position).outcome.reason
        assert rig.q[7] == pytest.approx(position, abs=2e-4)
    assert np.median(speeds) == pytest.approx(0.05, rel=0.02) and max(speeds) < 0.075


@pytest.mark.parametrize(
    ("width", "position", "force", "expected"),
    [(0.01, 0, 40, 40), (0.07, 0, 0, 30), (0.04, 0.02, 500, 70), (0.04, 0, 2, 2)],
)
def test_it_grasps_any_width_and_keeps_holding(over_cube, width, position, force, expected):
    rig = over_cube(width)
    assert not rig.grip(position, force).outcome.reason
    rig.controller.gripper.stop("cancelled")
    rig.wait(1)
    assert 2 * rig.q[7] == pytest.approx(width, abs=5e-4)
    assert rig.simulator.state.effort[7] == -expected
    speeds = []
    rig.watch = lambda state: speeds.append(abs(state.qvel[7]))
    assert not rig.grip(0.04).outcome.reason and max(speeds) < 0.1


def test_a_kilogram_slips_under_a_millimetre_in_the_fastest_moves(over_cube):
    rig = over_cube(mass=1.0)
    rig.grip(0, 70)
    grasped = cube_in_hand(rig)
    rig.follow(rig.planner.line(rig.q, pose_at(0.5, -0.15, 0.5)))
    for goal in [2.5, 0.3, 0, -1.2, 0, 3, 0], [-2.5, -0.5, 0, -2, 1.5, 1.5, 2]:
        rig.follow(rig.planner.to_joints(rig.q, goal))
    rig.wait(10)
    assert np.linalg.norm(cube_in_hand(rig) - grasped) < 1e-3


def test_a_new_controller_keeps_the_grip(over_cube):
    rig = over_cube()
    rig.grip(0, 40)
    rig.start(rig.planner.line(rig.q, pose_at(0.5, -0.15, 0.6)))
    rig.wait(0.25)
    rig.simulator.step(500)
    rig.controller = Controller()
    rig.wait(1)
    assert rig.simulator.state.effort[7] == -40
    assert np.linalg.norm(cube_in_hand(rig)) < 2e-3 and rig.planner.tcp_pose(rig.q)[2, 3] > 0.25


@pytest.mark.parametrize(
    ("position", "force"), [(0.08, 0), (-0.01, 0), (np.nan, 0), (0, -1), (0, np.nan)]
)
def test_a_bad_goal_is_refused(position, force):
    with pytest.raises(CommandError, match=r"position|max_effort"):
        Rig().controller.start(Grip(position, force))
