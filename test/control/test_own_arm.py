"""One contract for arms that are not the stock one. MuJoCo's own poses are the judge."""

import numpy as np
import pytest

from panda_control import Panda, PlanningError
from panda_control.motion.checks import accept
from panda_control.motion.planner import Planner
from panda_control.trajectory import at_rest
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.paths import PANDA_MJCF
from panda_core.robot import READY

TCP, BASE = '<site name="tcp" pos="0 0 0.1034"', '<body name="link0"'
JOINT1 = '<joint name="joint1" range="-2.8973 2.8973"'
CHANGES = {
    "stock": (TCP, TCP),
    "a tool's tip": (TCP, '<site name="tcp" pos="0.02 0 0.2034" euler="0.3 0.2 0.1"'),
    "a sideways tool": (TCP, '<site name="tcp" pos="0 0.1 0.05" quat="1 0 1 0"'),
    "on a wall": (BASE, f'{BASE} pos="1 2 1" euler="0 1.5708 0.4"'),
    "upside down": (BASE, f'{BASE} pos="0 0 2" quat="0 1 0 0"'),
    "narrowed": (JOINT1, '<joint name="joint1" range="-0.3 0.4"'),
    "a locked joint": ('name="joint3" range="-2.8973 2.8973"', 'name="joint3" range="-0.01 0.01"'),
}


def write_arm(folder, change):
    old, new = CHANGES[change]
    text = PANDA_MJCF.read_text()
    assert old in text
    (path := folder / "arm.xml").write_text(text.replace(old, new))
    return path


def true_pose(arm):
    base, tcp = arm.simulator.data.body("link0"), arm.simulator.data.site("tcp")
    axes, pose = base.xmat.reshape(3, 3), np.eye(4)
    pose[:3, :3], pose[:3, 3] = axes.T @ tcp.xmat.reshape(3, 3), (tcp.xpos - base.xpos) @ axes
    return pose


@pytest.mark.parametrize("change", CHANGES)
def test_the_pose_is_true_moves_arrive_and_holding_holds(tmp_path, change):
    with Panda.simulated(write_arm(tmp_path, change)) as arm:
        goal = arm.pose
        np.testing.assert_allclose(goal, true_pose(arm), atol=1e-4)
        for move, way in (arm.move_to_pose, (0.1, 0.08, -0.1)), (arm.move_linear, (0, -0.1, 0.05)):
            goal[:3, 3] += way
            move(goal)
            np.testing.assert_allclose(true_pose(arm), goal, atol=1e-4)
        arm.wait(0.1)
        arm.set_target(arm.pose)
        arm.wait(1)
        np.testing.assert_allclose(true_pose(arm), goal, atol=1e-4)


def test_narrowed_ranges_bind_the_planner_the_checks_and_the_laws(tmp_path):
    scene, beyond = write_arm(tmp_path, "narrowed"), np.r_[0.5, READY[1:]]
    with pytest.raises(CommandError, match=r"range of -0\.3 to 0\.4"):
        accept(np.array([2.0]), at_rest(beyond)[None], at_rest(READY), Dynamics(scene))
    with Panda.simulated(scene) as arm:
        with pytest.raises(PlanningError, match=r"from -0\.3 to 0\.4"):
            arm.move_to_joints(beyond)
        arm.move_to_pose([0.2, 0.4, 0.4])
        assert arm.q[0] <= 0.38
        arm.set_target([-0.2, 0.5, 0.4])
        arm.wait(3)
        assert arm.q[0] < 0.399 and not arm.simulator.data.qfrc_constraint[0]


def test_on_a_wall_the_first_joint_carries_the_load_and_so_turns_more_slowly(tmp_path):
    start, goal = np.array([[turn, 1.1, 0, -0.7, 0, 1.7, 0.8, 0.04, 0.04] for turn in (1, 1.5)])
    floor, wall = (
        Planner(write_arm(tmp_path, change), payload_mass=1.5).to_joints(start, goal[:7]).end
        for change in ("stock", "on a wall")
    )
    assert wall > 1.1 * floor
