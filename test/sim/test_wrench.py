import numpy as np
import pytest
from rig import Rig

from panda_control import pose_at
from panda_control.commands import Target
from sim_com_node import Simulator
from sim_com_node.measurements import Measurements

FORCE, MOMENT = np.array([6, -8, 10]), np.array([0.5, 1, -1])


def push_the_hand(simulator):
    """The wrench at the TCP, moved to where MuJoCo applies it: the hand's centre of mass."""
    hand, tcp = simulator.data.body("hand"), simulator.data.site("tcp")
    hand.xfrc_applied[:] = *FORCE, *(MOMENT + np.cross(tcp.xpos - hand.xipos, FORCE))


def test_a_push_is_reported_while_the_arm_gives_way_and_at_rest():
    rig = Rig()
    target = pose_at(0.4, 0, 0.45)
    rig.controller.start(Target(target))
    rig.watch = lambda state: push_the_hand(rig.simulator)
    measured = Measurements(rig.simulator)
    for seconds in 0.1, 3:
        rig.wait(seconds)
        np.testing.assert_allclose(measured.external_wrench(), [*FORCE, *MOMENT], rtol=0.02)


def test_the_brakes_are_no_external_force():
    simulator = Simulator()
    simulator.step(50)
    assert Measurements(simulator).external_wrench() == pytest.approx(0, abs=1e-9)


def test_looking_leaves_the_physics_alone():
    watched, alone = Rig("pick_and_place.xml"), Rig("pick_and_place.xml")
    measured = Measurements(watched.simulator)
    watched.watch = lambda state: measured.external_wrench()
    for rig in watched, alone:
        rig.grip(0.03)
    np.testing.assert_array_equal(watched.simulator.state.qpos, alone.simulator.state.qpos)
