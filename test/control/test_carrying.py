"""Each bundled gripper places the cube, and carries a tall object round a wall."""

import pytest
from rig import Rig

from panda_control import Box, pose_at
from panda_tools.demo import placing

TOOLS = "hand", "robotiq_2f85", "suction"


@pytest.mark.parametrize("tool", TOOLS[1:])
@pytest.mark.parametrize("seed", range(2))
def test_the_cube_lands_on_the_mark(tool, seed):
    assert placing.miss_without_ros(seed, 1, tool) < placing.TOLERANCE


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tall_object_goes_round_a_wall_without_touching_it(tool):
    arm = (rig := Rig(placing.SCENE, tool=tool)).client(speed=0.6)
    arm.world.remove("cube")
    arm.world.add("bottle", Box(0.04, 0.04, 0.18, mass=0.2), [0.5, -0.2, 0.29])
    # The hand alone would pass above it.
    arm.world.add("wall", Box(0.3, 0.02, 0.12), [0.5, 0, 0.26], fixed=True)
    height = 0.38 if tool == "suction" else 0.36
    arm.move_to_pose(pose_at(0.5, -0.2, 0.45))
    arm.move_linear(pose_at(0.5, -0.2, height))
    arm.grasp()
    arm.move_linear(pose_at(0.5, -0.2, height + 0.03))

    model, data, touches = rig.simulator.model, rig.simulator.data, []
    wall = model.body("wall").id
    rig.watch = lambda state: touches.append(wall in model.geom_bodyid[data.contact.geom])
    arm.move_to_pose(pose_at(0.5, 0.2, height + 0.03))
    arm.move_linear(pose_at(0.5, 0.2, height + 0.001))
    arm.open()
    arm.wait(0.1)
    assert touches and not any(touches)
    assert arm.world.pose("bottle")[:3, 3] == pytest.approx([0.5, 0.2, 0.29], abs=0.005)
