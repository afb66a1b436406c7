"""One contract for arms that are not the stock one. MuJoCo and Pinocchio are the judges."""

import mujoco
import numpy as np
import pinocchio as pin
import pytest
from own_arms import (
    NARROWED,
    SET_UPS,
    WALL,
    assert_moves_arrive_and_holding_holds,
    changed,
    settings_of,
)

from panda_control import ExecutionError, Panda, PlanningError, pose_at
from panda_control.motion.checks import accept
from panda_control.motion.planner import Planner
from panda_control.trajectory import at_rest
from panda_core.description import robot_description
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError, ModelError
from panda_core.paths import PANDA_MJCF
from panda_core.robot import PANDA, READY
from panda_core.scene import Scene


def pose_of(part):
    return pin.SE3(part.xmat.reshape(3, 3), part.xpos).homogeneous


def true_pose(arm, prefix=""):
    data, model = arm.simulator.data, arm.simulator.model
    sites = [site for site in map(model.site, range(model.nsite)) if site.name.endswith("tcp")]
    (tcp,) = (site.name for site in sites if site.name.startswith(prefix))
    return np.linalg.solve(pose_of(data.body(f"{prefix}link0")), pose_of(data.site(tcp)))


def written(folder, text):
    (path := folder / "arm.xml").write_text(text)
    return path


@pytest.mark.parametrize("set_up", SET_UPS)
def test_the_pose_is_true_moves_arrive_and_holding_holds(tmp_path, set_up):
    settings = settings_of(set_up, tmp_path)
    with Panda.simulated(**settings) as arm:
        prefix = arm.simulator.scene.arm(settings.get("arm", "")).prefix
        assert_moves_arrive_and_holding_holds(arm, lambda: true_pose(arm, prefix))


@pytest.mark.parametrize("set_up", SET_UPS)
def test_the_urdf_and_the_published_scene_agree_with_mujoco(tmp_path, set_up):
    settings = settings_of(set_up, tmp_path)
    name, scene = settings.pop("arm", ""), Scene(**settings)
    arm, model, data = scene.arm(name), scene.model, mujoco.MjData(scene.model)
    urdf = pin.buildModelFromXML(robot_description(scene))
    state, random = urdf.createData(), np.random.default_rng(0)
    own = [urdf.joints[urdf.getJointId(joint)].idx_q for joint in arm.joint_names]
    limits = np.array([urdf.lowerPositionLimit, urdf.upperPositionLimit])[:, own]
    np.testing.assert_array_equal(limits.T, model.jnt_range[arm.joints])
    follower = Dynamics(Scene.described(scene.description()), arm=name)
    np.testing.assert_array_equal(follower.robot.joint_range, limits[:, :7])
    for _ in range(20):
        q, dq = np.zeros((2, urdf.nq))
        q[own[:7]], dq[own[:7]] = random.uniform(*limits[:, :7]), random.uniform(-2, 2, 7)
        q[own[7:]] = 0.04
        data.qpos[arm.qpos], data.qvel[arm.dofs] = q[own], dq[own]
        mujoco.mj_forward(model, data)
        pin.framesForwardKinematics(urdf, state, q)
        tcp = state.oMf[urdf.getFrameId(arm.robot.tcp_link)].homogeneous
        np.testing.assert_allclose(tcp, pose_of(data.site(arm.tcp)), atol=1e-9)
        bias = pin.nonLinearEffects(urdf, state, q, dq)[own[:7]]
        np.testing.assert_allclose(data.qfrc_bias[arm.dofs[:7]], bias, atol=1e-9)
        follower.update(q[own[:7]], dq[own[:7]])
        np.testing.assert_allclose(follower.bias(), bias, atol=1e-9)
        np.testing.assert_allclose(arm.base_pose @ follower.tcp_pose(), tcp, atol=1e-9)


@pytest.mark.parametrize("robot", ["panda", "fr3"])
def test_narrowed_ranges_bind_the_planner_the_checks_and_the_laws(tmp_path, robot):
    scene, beyond = written(tmp_path, NARROWED), np.r_[0.5, READY[1:]]
    with pytest.raises(CommandError, match=rf"{robot}_joint1.*range of -0\.3 to 0\.4"):
        accept(
            np.array([2.0]), at_rest(beyond)[None], at_rest(READY), Dynamics(Scene(scene, robot))
        )
    with Panda.simulated(scene, robot=robot) as arm:
        with pytest.raises(PlanningError, match=r"from -0\.3 to 0\.4"):
            arm.move_to_joints(beyond)
        arm.move_to_pose([0.2, 0.4, 0.4])
        assert arm.q[0] <= 0.38
        arm.set_target([-0.2, 0.5, 0.4])
        arm.wait(3)
        assert arm.q[0] < 0.399 and not arm.simulator.data.qfrc_constraint[0]


def test_a_weaker_motor_slows_a_move_and_is_never_asked_for_more(tmp_path):
    weak = changed('joint="joint1" ctrlrange="-87 87"', 'joint="joint1" ctrlrange="-3 3"')
    with Panda.simulated(written(tmp_path, weak), speed=1) as arm:
        arm.move_to_joints(goal := np.r_[1.5, READY[1:]])
        np.testing.assert_allclose(arm.q, goal, atol=1e-3)
        assert arm.robot.torque[0] == 3 and not arm.simulator.clamped_commands


def test_on_a_wall_the_first_joint_carries_the_load_and_so_turns_more_slowly(tmp_path):
    start, goal = np.array([[turn, 1.1, 0, -0.7, 0, 1.7, 0.8, 0.04, 0.04] for turn in (1, 1.5)])
    floor, wall = (
        Planner(scene, payload_mass=1.5).to_joints(start, goal[:7]).end
        for scene in ("panda.xml", written(tmp_path, WALL))
    )
    assert wall > 1.1 * floor


def test_a_tool_has_its_mass_and_its_shapes_and_no_fingers():
    bare, pen = (Dynamics(Scene(tool=tool)).model.body_mass.sum() for tool in ("none", "pen.xml"))
    assert pen - bare == pytest.approx(0.2)
    with Panda.simulated("pick_and_place.xml", tool="pen.xml") as arm:
        assert arm.simulator.model.nu == 7 and len(arm.simulator.joint_names) == 7
        arm.move_to_pose(pose_at(0.5, 0, 0.205))
        with pytest.raises(PlanningError, match="tool_holder touches table"):
            arm.move_linear(pose_at(0.5, 0, 0.19))
        for call in arm.grasp, arm.open, lambda: arm.width:
            with pytest.raises(ExecutionError, match="no gripper"):
                call()


def as_others_build_it(folder, prefix, hand, several_actuators):
    """With servos, a `home` keyframe, a 2 ms step, a body for the flange, and no site."""
    spec = mujoco.MjSpec.from_file(str(PANDA_MJCF))
    spec.delete(spec.site("tcp"))
    spec.key("ready").name, spec.option.timestep = "home", 0.002
    for actuator, force in zip(spec.actuators, [*PANDA.torque, 100], strict=True):
        actuator.set_to_position(kp=2000, kv=200)
        actuator.forcerange, actuator.ctrlrange = (-force, force), (-2.9, 2.9)
    for number in range(1, 8) if several_actuators else ():
        joint = mujoco.mjtTrn.mjTRN_JOINT
        spec.add_actuator(target=f"joint{number}", trntype=joint).set_to_velocity(kv=1)
    spec.body("link7").add_body(name="link8", pos=(0, 0, 0.107))
    spec.compile()
    if not hand:
        spec.delete(spec.body("hand"))
    text = spec.to_xml()
    for name in "link", "joint", "finger_joint", "hand":
        text = text.replace(f'="{name}', f'="{prefix}{name}')
    return written(folder, text)


@pytest.mark.parametrize(
    ("prefix", "hand", "several_actuators", "tool", "height"),
    [
        ("", True, False, "", 0.48688),
        ("", False, False, "", 0.59028),
        ("fr3_", False, False, "hand", 0.48688),
        ("panda_", True, True, "", 0.48688),
    ],
)
def test_models_as_others_build_them(tmp_path, prefix, hand, several_actuators, tool, height):
    with Panda.simulated(
        as_others_build_it(tmp_path, prefix, hand, several_actuators), tool=tool
    ) as arm:
        np.testing.assert_allclose(arm.pose[:3, 3], [0.30689, 0, height], atol=1e-4)
        assert_moves_arrive_and_holding_holds(arm, lambda: true_pose(arm, prefix))
        urdf = pin.buildModelFromXML(robot_description(arm.simulator.scene))
        assert urdf.existFrame("panda_link8") and urdf.existFrame("panda_hand") == bool(
            hand or tool
        )
        if hand or tool:
            with pytest.raises(ExecutionError, match="closed on nothing"):
                arm.grasp()


def test_an_attached_arm_keeps_hold_though_its_scene_sets_no_options(tmp_path):
    scene = """<mujoco><asset><model name="a" file="panda.xml"/></asset><worldbody>
      <attach model="a" body="link0" prefix="a_"/>
      <body name="cube" pos="0.3069 0 0.4869" gravcomp="1">
        <freejoint/><geom type="box" size="0.02 0.02 0.02" mass="1"/>
      </body></worldbody></mujoco>"""
    with Panda.simulated(written(tmp_path, scene)) as arm:
        arm.grasp(force=70)
        arm.simulator.model.body_gravcomp = 0
        arm.wait(3)
        assert abs(arm.world.pose("cube")[2, 3] - arm.pose[2, 3]) < 2e-4


@pytest.mark.parametrize(
    ("inside", "cause"),
    [
        ('<geom size="0.02"/>', "needs a <site"),
        ('<body><joint/><geom size="0.02"/><site name="tcp"/></body>', "on a joint"),
        ('<site name="tcp" pos="0 0 100"/>', "100 m from the flange"),
        ('<site name="tcp"/><geom type="plane" size="1 1 1"/>', "floor"),
        ('<site name="tcp"/><geom size="0.3"/>', "weighs 113 kg"),
    ],
)
def test_a_bad_tool_is_refused_with_its_own_name(tmp_path, inside, cause):
    with pytest.raises(ModelError, match=f"arm.xml .*{cause}"):
        Scene(tool=written(tmp_path, f"<mujoco><worldbody>{inside}</worldbody></mujoco>"))


def test_an_arm_that_starts_inside_something_is_refused(write_model):
    block = (
        '<worldbody><geom name="bench" type="box" size="0.6 0.6 0.2" pos="0 0 0.2"/></worldbody>'
    )
    with pytest.raises(ModelError, match=r"link\d is inside bench"):
        Panda.simulated(write_model('<include file="scene.xml"/>', block))
