"""MoveIt's configuration, made from a scene."""

import itertools
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from panda_core import topics
from panda_core.arms import Arm
from panda_core.collision.overlap import may_collide
from panda_core.description import UNKNOWN_LIMIT, link_names, robot_description
from panda_core.scene import Scene
from panda_core.scene.gripper_linkage import joint_rates, mimics
from panda_core.scene.mjcf import add_element

# MoveIt's accelerations jump, and at this share the motors can follow that.
_ACCELERATION_SHARE = 0.25
_FINGER_ACCELERATION = 1.0  # m/s².
# With MoveIt's defaults, an arm clips the obstacles that its path passes.
_PADDING = 0.006  # Metres around each link.
_STRIDE = 0.0003  # The share of all the joints' travel between two checks: 0.01 rad.
_ROUNDING = 0.003  # Radians by which the timing may cut a corner.
_SERVO_PERIOD = 0.02
_LEAST_FILTER = 1.001  # The coefficient of Humble's Butterworth filter must be above 1.
_MANAGER = "moveit_simple_controller_manager"


def semantic_description(scene: Scene) -> str:
    """The SRDF that goes with `robot_description(scene)`."""
    srdf = Element("robot", name=scene.arms[0].robot.name)
    for arm in scene.arms:
        _add_groups(srdf, scene, arm)
    model, names = scene.model, link_names(scene)
    # A base stands on something. Against the other links, it is checked all the same.
    bases = {arm.robot.base_link for arm in scene.arms}
    for base in sorted(bases):
        SubElement(srdf, "disable_default_collisions", link=base)
    collides, geoms = may_collide(model), {body: model.geom_bodyid == body for body in names}
    for (first, link1), (second, link2) in itertools.combinations(names.items(), 2):
        is_one_part = model.body_weldid[first] == model.body_weldid[second]
        if is_one_part or not collides[np.ix_(geoms[first], geoms[second])].any():
            SubElement(srdf, "disable_collisions", link1=link1, link2=link2, reason="Adjacent")
        elif bases & {link1, link2}:
            SubElement(srdf, "enable_collisions", link1=link1, link2=link2)
    return tostring(srdf, encoding="unicode")


def _add_groups(srdf: Element, scene: Scene, arm: Arm) -> None:
    robot = arm.robot

    def add_state(group: str, name: str, joints: Sequence[str], values: Sequence[float]) -> None:
        state = SubElement(srdf, "group_state", name=name, group=group)
        for joint, value in zip(joints, values, strict=True):
            add_element(state, "joint", name=joint, value=value)

    for group, tip in _arm_groups(arm).items():
        chain = SubElement(srdf, "group", name=group)
        SubElement(chain, "chain", base_link=robot.base_link, tip_link=tip)
        add_state(group, "ready", robot.joints, robot.ready.clip(*robot.usable_range).tolist())
    if gripper := arm.gripper:
        model, joints = scene.model, arm.joints[7:].tolist()
        hand = SubElement(srdf, "group", name=(name := f"{robot.prefix}hand"))
        moving, links = model.jnt_bodyid[joints], link_names(scene)
        bodies = {*moving, *model.body_parentid[moving], *np.concatenate(gripper.pads)}
        for body in sorted(bodies - {model.jnt_bodyid[arm.joints[6]]}):
            SubElement(hand, "link", name=links[body])
        for joint, joint_name in zip(joints, gripper.joints, strict=True):
            # A link brings only the joint at its origin into the group.
            if model.jnt_pos[joint].any() or model.body_jntnum[model.jnt_bodyid[joint]] > 1:
                SubElement(hand, "joint", name=joint_name)
        tied = mimics(model, arm)
        free = [column for column, joint in enumerate(joints) if joint not in tied]
        for column in free[1:]:
            SubElement(srdf, "passive_joint", name=gripper.joints[column])
        for state, row in ("open", -1), ("close", 0):
            posture = gripper.stroke.postures[row].clip(*_ranges(arm).T)
            add_state(name, state, [gripper.joints[each] for each in free], posture[free].tolist())
        parent = {"parent_link": robot.flange_link, "parent_group": f"{robot.prefix}arm"}
        SubElement(srdf, "end_effector", parent, name=name, group=name)


def _ranges(arm: Arm) -> np.ndarray:
    """Of the gripper's joints, (joints, 2)."""
    ranges = np.array(arm.gripper.ranges if arm.gripper else []).reshape(-1, 2)
    return np.where(ranges.any(axis=1, keepdims=True), ranges, [-UNKNOWN_LIMIT, UNKNOWN_LIMIT])


def _arm_groups(arm: Arm) -> dict[str, str]:
    robot = arm.robot
    return {f"{robot.prefix}arm": robot.flange_link, f"{robot.prefix}manipulator": robot.tcp_link}


def robot_parameters(scene: Scene) -> dict[str, Any]:
    """What every node of MoveIt needs."""
    limits: dict[str, Any] = {}
    for arm in scene.arms:
        robot = arm.robot
        columns = robot.velocity, _ACCELERATION_SHARE * robot.acceleration, *robot.usable_range
        for joint, values in zip(robot.joints, np.transpose(columns).tolist(), strict=True):
            limits[joint] = _limits(*values)
        if gripper := arm.gripper:
            rows = zip(gripper.joints, joint_rates(gripper), _ranges(arm).tolist(), strict=True)
            for joint, rate, ends in rows:
                limits[joint] = _limits(gripper.speed * rate, _FINGER_ACCELERATION * rate, *ends)
    return {
        "robot_description": robot_description(scene),
        "robot_description_semantic": semantic_description(scene),
        "robot_description_planning": {"joint_limits": limits, "default_robot_padding": _PADDING},
        "robot_description_kinematics": {
            group: {
                "kinematics_solver": "kdl_kinematics_plugin/KDLKinematicsPlugin",
                "kinematics_solver_timeout": 0.05,
            }
            for arm in scene.arms
            for group in _arm_groups(arm)
        },
    }


def _limits(velocity: float, acceleration: float, lower: float, upper: float) -> dict[str, Any]:
    return {
        **{f"has_{kind}_limits": True for kind in ("position", "velocity", "acceleration")},
        "max_velocity": velocity,
        "max_acceleration": acceleration,
        "min_position": lower,
        "max_position": upper,
    }


def move_group_parameters(scene: Scene, namespaces: Sequence[str], distro: str) -> dict[str, Any]:
    """`namespaces` are those of the arms' controllers."""
    controllers = {}
    for namespace in namespaces:
        arm = scene.arm(namespace)
        served = [(topics.TRAJECTORY_ACTION, "FollowJointTrajectory", arm.robot.joints)]
        if gripper := arm.gripper:
            is_plain = gripper.slides_by_half_the_gap
            action = topics.GRIPPER_ACTION if is_plain else topics.GRIPPER_JOINT_ACTION
            served.append((action, "GripperCommand", gripper.joints[:1]))
        for action, kind, joints in served:
            controller, _, name = topics.of_arm(namespace, action).rpartition("/")
            fields = {"type": kind, "action_ns": name, "default": True, "joints": list(joints)}
            controllers[controller] = fields
    return {
        "planning_pipelines": ["ompl"],
        "default_planning_pipeline": "ompl",
        "ompl": _pipeline(distro)
        | {
            group: {"longest_valid_segment_fraction": _STRIDE}
            for arm in scene.arms
            for group in _arm_groups(arm)
        },
        "moveit_controller_manager": f"{_MANAGER}/MoveItSimpleControllerManager",
        _MANAGER: {"controller_names": list(controllers), **controllers},
        # The controller slows a trajectory that is too near a limit, and then lets the arm settle.
        "trajectory_execution": {
            "allowed_execution_duration_scaling": 1.5,
            "allowed_goal_duration_margin": 4.0,
        },
        **{
            f"publish_{what}": True
            for what in (
                *("planning_scene", "geometry_updates", "state_updates", "transforms_updates"),
                "robot_description_semantic",
            )
        },
    }


def _pipeline(distro: str) -> dict[str, Any]:
    planner = "ompl_interface/OMPLPlanner"
    if distro == "humble":
        adapters = "AddTimeOptimalParameterization", "ResolveConstraintFrames", "FixWorkspaceBounds"
        names = (
            f"default_planner_request_adapters/{name}"
            for name in (*adapters, "FixStartStateBounds")
        )
        return {
            "planning_plugin": planner,
            "request_adapters": " ".join(names),
            "path_tolerance": _ROUNDING,
        }
    before = "ResolveConstraintFrames", "ValidateWorkspaceBounds", "CheckStartStateBounds"
    after = "AddTimeOptimalParameterization", "ValidateSolution", "DisplayMotionPath"
    return {
        "planning_plugins": [planner],
        "request_adapters": [
            f"default_planning_request_adapters/{name}"
            for name in (*before, "CheckStartStateCollision")
        ],
        "response_adapters": [f"default_planning_response_adapters/{name}" for name in after],
        "fix_start_state": True,
        "totg": {"path_tolerance": _ROUNDING},
    }


def servo_parameters(scene: Scene, namespace: str, distro: str) -> dict[str, Any]:
    robot = scene.arm(namespace).robot
    servo = {
        "move_group_name": f"{robot.prefix}manipulator",
        "command_out_type": "trajectory_msgs/JointTrajectory",
        "command_out_topic": topics.of_arm(namespace, topics.TRAJECTORY_TOPIC),
        "publish_period": _SERVO_PERIOD,
        "publish_joint_positions": True,
        "publish_joint_velocities": True,
        "publish_joint_accelerations": False,
        "joint_topic": topics.SLOW_STATES,
        "is_primary_planning_scene_monitor": False,
        "monitored_planning_scene_topic": "monitored_planning_scene",
        # The links' simple shapes are near each other in any posture.
        "self_collision_proximity_threshold": 0.002,
    }
    if distro != "humble":
        # The controller smooths, and Servo's filter would halve the speed.
        return {"moveit_servo": servo | {"command_in_type": "speed_units", "use_smoothing": False}}
    # Humble's filter cannot be turned off. It lags by half its coefficient, in periods, and Servo
    # steps on from the measured state, so that divides the speed. Only `unitless` has a scale.
    servo |= {
        "command_in_type": "unitless",
        "scale": dict.fromkeys(("linear", "rotational", "joint"), 1 + _LEAST_FILTER / 2),
        "planning_frame": robot.base_link,
        "robot_link_command_frame": robot.base_link,
        "ee_frame_name": robot.tcp_link,
    }
    return {"moveit_servo": servo, "butterworth_filter_coeff": _LEAST_FILTER}
