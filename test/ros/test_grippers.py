"""The demo's task with the other grippers, whose description must travel with the scene."""

import pytest
from arm_probe import ArmProbe

from panda_control import Panda
from panda_tools.demo import placing


@pytest.mark.parametrize("tool", ["robotiq_2f85", "suction"])
def test_the_cube_is_placed(graph, tool):
    probe = ArmProbe.simulated(graph, model=placing.SCENE, tool=tool)
    with Panda(graph.namespace, speed=1, timeout=120) as arm:
        assert set(probe.state().name) == {*arm.robot.joints, *arm.gripper.joints}
        placing.pick_and_place(arm, arm.world.pose(placing.CUBE))
    assert placing.miss(probe.cube()) < placing.TOLERANCE
