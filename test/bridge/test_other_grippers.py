"""Any gripper behind an action, and the Franka hand's `open`, mean what they do in simulation."""

import numpy as np
import pytest

from panda_bridge.virtual.fci.server import Server
from panda_bridge.virtual.fci.settings import FciSettings
from panda_control import ExecutionError, GraspError, PandaError
from panda_control.commands import Grip
from panda_control.hardware.requests import GripResult, Request
from panda_core.dynamics import Dynamics
from panda_core.errors import ParameterError
from panda_core.paths import PANDA_MJCF
from panda_core.robot import READY
from panda_core.scene import Scene

ACTION = {"gripper_action": "/maker/gripper_controller/gripper_cmd"}
ROBOTIQ = "robotiq_2f85"
# Its joints count towards closed, and its driver counts the gap in millimetres.
TONGS = """<mujoco><worldbody><body name="palm" pos="0 0 0.03" euler="0 0 -45">
  <geom type="box" size="0.02 0.04 0.02" mass="0.4"/>
  <site name="tcp" pos="0 0 0.06"/>
  <body name="a" pos="0 0.035 0.05"><joint name="joint1" type="slide" axis="0 -1 0" range="0 0.03"/>
    <geom type="box" size="0.01 0.005 0.025" mass="0.03"/></body>
  <body name="b" pos="0 -0.035 0.05"><joint name="joint2" type="slide" axis="0 1 0" range="0 0.03"/>
    <geom type="box" size="0.01 0.005 0.025" mass="0.03"/></body>
  </body></worldbody>
  <equality><joint joint1="joint2" joint2="joint1"/></equality>
  <actuator><position joint="joint1" kp="2000" ctrlrange="0 0.03" forcerange="-120 120"/></actuator>
</mujoco>"""


@pytest.fixture
def fit(rehearse, write_model, tmp_path):
    """A rehearsal with a fixed block of that width between the fingers, of which it is not told."""

    def make(tool, block=0.0, switch_timeout=3.0, **settings):
        if tool == "tongs":
            (tool := tmp_path / "tongs.xml").write_text(TONGS)
            settings = {"gripper_range": (60.0, 0.0)} | settings
        shared = {"tool": str(tool)} | ({} if tool == "hand" else ACTION) | settings
        x, y, z = Dynamics(Scene("panda.xml", tool=str(tool))).update(READY).tcp()[0]
        geom = f'<geom type="box" size="0.01 {block / 2} 0.008" pos="{x} {y} {z}"/>' * bool(block)
        model = write_model(f'<include file="{PANDA_MJCF}"/>', f"<worldbody>{geom}</worldbody>")
        return rehearse(mock={"model": model} | shared, switch_timeout=switch_timeout, **shared)

    return make


def true_gap(arm):
    return arm.robot.arm.gripper.gap(arm.robot.gripper_state()[0])


def squeeze(arm):
    """The force with which each finger presses on the block, by MuJoCo's contacts."""
    data = arm.robot.simulator.data
    return sum(data.efc_force[c.efc_address] for c in data.contact if c.efc_address >= 0) / 2


@pytest.mark.parametrize("tool", ["hand", ROBOTIQ, "tongs"])
def test_open_grasp_and_width(fit, tool):
    arm = fit(tool, block=0.03)
    client = arm.client()
    for width in 0.035, 0.05:
        client.open(width)
        assert [client.width, true_gap(arm)] == pytest.approx([width] * 2, abs=5e-4)
    narrowest = arm.bridge.arm.gripper.gap_at(np.array(arm.path)[:, 0, 7]).min()
    assert narrowest > 0.032  # A grasp would have felt its way to the block.
    with pytest.raises(ExecutionError, match="keeps the fingers from closing"):
        client.open(0.01)
    arm.run(0.2)
    assert squeeze(arm) < 5
    assert client.grasp(45) == pytest.approx(0.03, abs=1e-3)
    with pytest.raises(PandaError, match=r"holds something 0\.030 m wide"):
        client.open(0.01)
    arm.run(0.1)
    assert squeeze(arm) == pytest.approx(45, rel=0.15)
    np.testing.assert_allclose(arm.fingers, arm.robot.gripper_state()[0], atol=5e-3)


@pytest.mark.parametrize("tool", ["hand", ROBOTIQ])
def test_a_card_is_held(fit, tool):
    arm = fit(tool, block=0.0003)
    client = arm.client()
    assert client.grasp() == pytest.approx(0.0003, abs=1e-4)
    with pytest.raises(PandaError, match="holds something"):
        client.open(0)
    assert tool != "hand" or "would drop" in arm.answer(arm.bridge.home_hand())


def test_a_robotiq_gets_radians_and_newtons_and_closes_on_nothing(fit):
    arm = fit(ROBOTIQ)
    with pytest.raises(GraspError, match="closed on nothing"):
        arm.client().grasp(100)
    arm.client().open()
    assert arm.grips == [pytest.approx(goal, abs=1e-6) for goal in [(0.7929, 100), (0, 30)]]
    assert arm.bridge.hand.states_topic == "/maker/joint_states"


def test_a_stop_halts_the_fingers_though_the_driver_has_ended_its_goal(fit):
    arm = fit(ROBOTIQ)
    goal = arm.bridge.start(Grip(0))
    arm.until(lambda: true_gap(arm) < 0.07)
    goal.cancel()
    arm.run(0.6)
    assert 0.06 < true_gap(arm) < 0.07 and not arm.log.hand_failures


def test_the_eighth_control_grasps_and_the_grasp_outlasts_the_commands(fit):
    arm = fit("tongs", block=0.04)
    arm.grip = -80.0
    assert arm.enable() == ""
    arm.until(lambda: squeeze(arm) > 35)
    arm.run(0.05)
    arm.running.remove("sender")
    arm.run(0.5)
    assert squeeze(arm) == pytest.approx(40, rel=0.15) and arm.grips == [pytest.approx((0, 40))]


def test_with_no_action_named_the_arm_moves_and_a_grasp_says_why_not(fit):
    arm = fit(ROBOTIQ, gripper_action="")
    assert not arm.bridge.hand.is_awaited
    assert not arm.outcome(arm.move(0.03, seconds=0.3)).code
    with pytest.raises(PandaError, match="parameter gripper_action"):
        arm.client().grasp()
    assert "its own driver" in arm.answer(arm.bridge.home_hand()) and not arm.grips


def test_a_driver_that_fails_is_named_and_keeps_no_state_back(fit, monkeypatch):
    arm = fit(ROBOTIQ, switch_timeout=0.4)

    def failure():
        return arm.outcome(arm.bridge.start(Grip(0))).reason

    for answer, cause in (
        (GripResult(True, 0), "did not move"),
        (GripResult(False, 0, True), "rejected"),
    ):
        monkeypatch.setattr(arm.driver, "grip", lambda *goal, answer=answer: Request(answer))
        assert cause in failure()
    own = arm.robot.arm.joint_names
    for state, cause in (
        ((own, [0.0] * len(own)), "gripper_joint"),
        ((["x"], [85.0]), "gripper_range"),
    ):
        monkeypatch.setattr(arm, "hand_state", lambda state=state: state)
        arm.start_bridge()
        assert cause in failure() and not arm.bridge.hand.is_awaited


def test_an_action_for_a_gripper_that_the_scene_lacks_is_refused(rehearse):
    with pytest.raises(ParameterError, match="tool:=robotiq_2f85"):
        rehearse(**ACTION)


def test_the_control_box_has_no_port_for_another_gripper():
    server = Server(FciSettings(model="panda.xml", tool=ROBOTIQ, address="127.0.25.6"))
    ports = len(server._ports)
    server.stop()
    server.run()
    assert ports == 1
