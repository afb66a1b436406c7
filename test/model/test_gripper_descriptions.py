"""The URDF and MoveIt's configuration follow the gripper."""

from xml.etree import ElementTree

import mujoco
import numpy as np
import pinocchio as pin
import pytest

from panda_core.description import link_names, robot_description
from panda_core.scene import Scene
from panda_tools.launch import moveit

# One jaw turns against the other, about an axis off its origin. The tip is on a spring.
PLIERS = """<mujoco><compiler angle="radian"/><worldbody><body name="palm" pos="0 0 0.03">
  <geom type="box" size="0.02 0.04 0.02" mass="0.4"/>
  <body name="a" pos="0 0.03 0.06">
    <joint name="a" pos="0 0 -0.03" axis="1 0 0" range="0 0.5"/>
    <geom type="box" size="0.01 0.004 0.03" mass="0.03"/>
    <body name="tip" pos="0 0.012 0"><joint name="tip" axis="1 0 0" stiffness="5" damping="0.1"/>
      <geom size="0.004" mass="0.005"/></body></body>
  <body name="b" pos="0 -0.03 0.06">
    <joint name="b" pos="0 0 -0.03" axis="1 0 0" range="-0.4 0.1" ref="0.1"/>
    <geom type="box" size="0.01 0.004 0.03" mass="0.03"/></body>
  </body></worldbody>
  <equality><joint joint1="a" joint2="b" polycoef="0 -1 0 0 0"/></equality>
  <actuator><motor joint="a" ctrlrange="-5 5"/></actuator>
</mujoco>"""


@pytest.fixture(scope="module", params=["robotiq_2f85", "pliers"])
def scene(request, tmp_path_factory):
    (pliers := tmp_path_factory.mktemp("tool") / "pliers.xml").write_text(PLIERS)
    return Scene("panda.xml", tool=str(pliers) if request.param == "pliers" else request.param)


def test_pinocchio_puts_each_link_where_mujoco_does_from_the_joints_that_mimic_none(scene):
    urdf, (arm,), data = robot_description(scene), scene.arms, mujoco.MjData(scene.model)
    model, joints = (
        pin.buildModelFromXML(urdf),
        ElementTree.fromstring(urdf).findall("joint[mimic]"),
    )
    ties = {joint.get("name"): joint.find("mimic").attrib for joint in joints}
    assert set(arm.gripper.joints[1:]) - ties.keys() <= {"panda_tool_tip"}
    assert "panda_tool_tip" not in ties
    frames = model.createData()
    for gap in np.linspace(arm.gripper.narrowest, arm.gripper.widest, 4):
        data.qpos[arm.qpos[7:]] = arm.gripper.posture(gap)
        told = dict(zip(arm.joint_names, data.qpos[arm.qpos], strict=True))
        for name, tie in ties.items():
            multiplier, offset = float(tie.get("multiplier", 1)), float(tie.get("offset", 0))
            told[name] = multiplier * told[tie["joint"]] + offset
        q = np.array([told[name] for name in model.names.tolist()[1:]])
        mujoco.mj_kinematics(scene.model, data)
        pin.framesForwardKinematics(model, frames, q)
        for body, link in link_names(scene).items():
            pose = frames.oMf[model.getFrameId(link, pin.FrameType.BODY)]
            np.testing.assert_allclose(pose.translation, data.xpos[body], atol=1e-4)
            np.testing.assert_allclose(pose.rotation.ravel(), data.xmat[body], atol=2e-3)


def test_moveits_hand_has_the_grippers_joints_and_opens_and_closes_it(scene):
    parameters, gripper = moveit.robot_parameters(scene), scene.arms[0].gripper
    urdf = ElementTree.fromstring(parameters["robot_description"])
    srdf = ElementTree.fromstring(parameters["robot_description_semantic"])
    above = {joint.find("child").get("link"): joint.get("name") for joint in urdf.findall("joint")}
    group = srdf.find("group[@name='panda_hand']")
    members = {above[e.get("name")] if e.tag == "link" else e.get("name") for e in group}
    assert members >= set(gripper.joints) and not members & set(scene.arms[0].robot.joints)
    limits = parameters["robot_description_planning"]["joint_limits"][gripper.joints[0]]
    for state, gap in ("open", gripper.widest), ("close", gripper.narrowest):
        value = float(srdf.find(f"group_state[@name='{state}']/joint").get("value"))
        assert gripper.gap_at(value) == pytest.approx(gap, abs=2e-4)
        assert limits["min_position"] <= value <= limits["max_position"]
    seconds = np.ptp(gripper.stroke.postures[:, 0]) / limits["max_velocity"]
    assert seconds == pytest.approx(gripper.widest / 2 / gripper.speed, rel=0.4)
    manager = moveit.move_group_parameters(scene, [""], "jazzy")["moveit_simple_controller_manager"]
    assert manager["panda_hand_controller"]["joints"] == [gripper.joints[0]]
