"""What the launch files decide, without ROS."""

import re
import signal
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from panda_core.errors import PandaError
from panda_core.robot import ROBOTS
from panda_tools.launch.programs import Endings, Machine
from panda_tools.launch.recipes import HARDWARE, SIMULATION

EVERYTHING = "rviz2", "moveit_ros_move_group", "moveit_servo"
MOCK = {"driver": "mock"}


def machine(installed=EVERYTHING, has_display=True, **env):
    env = {"ROS_DISTRO": "jazzy", "ROS_LOCALHOST_ONLY": "1"} | env
    return Machine(env, "rmw_cyclonedds_cpp", has_display, {n: Path(n) for n in installed}.get)


def plan(recipe=SIMULATION, on=None, **arguments):
    """The programs, by their namespace and name."""
    programs = recipe.plan(arguments, on or machine())[1]
    return {f"{p.namespace}/{p.name or p.executable}".strip("/"): p for p in programs}


def values_of(program):
    values = {}
    for each in program.parameters:
        if isinstance(each, Path):
            for section in yaml.safe_load(each.read_bytes()).values():
                values |= section["ros__parameters"]
        else:
            values |= each
    return values


def test_the_default_simulation():
    programs = plan()
    ours = {"sim_com_node", "controller_node", "ik_node", "rviz_handle"}
    assert programs.keys() == {*ours, "robot_state_publisher", "rviz2"}
    assert all(values_of(each)["use_sim_time"] for each in programs.values())
    assert not any(values_of(each)["use_sim_time"] for each in plan(HARDWARE, **MOCK).values())


def test_arguments_reach_their_nodes():
    programs = plan(keyframe="ready", payload_mass="5e-1", camera_width="64")
    assert values_of(programs["sim_com_node"]).items() >= {
        ("camera_width", 64),
        ("keyframe", "ready"),
    }
    assert values_of(programs["controller_node"])["payload_mass"] == 0.5
    programs = plan(HARDWARE, **MOCK, real_time_factor="0.5", keyframe="ready", payload_mass="1")
    mock = values_of(programs["mock_driver"])
    assert (mock["real_time_factor"], mock["keyframe"], mock["payload_mass"]) == (0.5, "ready", 1)
    assert not any(values_of(programs[n])["clocks_agree"] for n in ("bridge_node", "bridge_guard"))


def test_two_arms_in_a_namespace():
    programs = plan(model="two_arms.xml", namespace="/lab", servo="true")
    for arm in "left", "right":
        assert {f"lab/{arm}/controller_node", f"lab/{arm}/rviz_handle"} <= programs.keys()
        topic = values_of(programs[f"lab/{arm}_servo_node"])["moveit_servo"]["command_out_topic"]
        assert topic == f"{arm}/panda_arm_controller/joint_trajectory"
    assert all(("/tf", "tf") in each.remappings for each in programs.values())


@pytest.mark.parametrize(
    ("recipe", "arguments", "is_warned"),
    [
        (SIMULATION, {"real_time_factor": "1"}, False),
        (SIMULATION, {"real_time_factor": "0.5"}, True),
        (SIMULATION, {"lockstep": "true"}, True),
        (HARDWARE, MOCK, False),
        (HARDWARE, MOCK | {"real_time_factor": "0.5"}, True),
    ],
)
def test_servo_is_said_to_need_real_time(recipe, arguments, is_warned):
    factory, _ = recipe.plan(arguments | {"servo": "true"}, machine())
    assert any("Servo steps by the wall clock" in each for each in factory.notices) == is_warned


@pytest.mark.parametrize(
    ("recipe", "arguments", "complaint"),
    [
        (SIMULATION, {"moveit": "true"}, "it is in ros-jazzy-moveit"),
        (SIMULATION, {"model": "nothing.xml"}, "nothing.xml"),
        (SIMULATION, {"camera_width": "100000"}, "camera_width must be"),
        (HARDWARE, {}, "give robot_ip"),
        (HARDWARE, {"robot_ip": "127.0.0.1"}, "source the driver's workspace"),
        (HARDWARE, {"robot_ip": "127.0.0.1", "real_time_factor": ".5"}, "only for driver:=mock"),
    ],
)
def test_what_cannot_run_is_refused_before_anything_starts(recipe, arguments, complaint):
    with pytest.raises(PandaError, match=complaint):
        plan(recipe, machine(installed=()), **arguments)


@pytest.mark.parametrize(
    ("on", "notice"), [(machine(has_display=False), "no display"), (machine(()), "ros-jazzy-rviz2")]
)
def test_a_missing_rviz_is_only_mentioned(on, notice):
    factory, programs = SIMULATION.plan({}, on)
    assert notice in factory.notices[-1] and len(programs) == 4


@pytest.mark.parametrize(
    ("name", "status", "seconds", "ends"),
    [
        ("ik_node", 1, 3, True),
        ("rviz2", -signal.SIGABRT, 1, True),
        ("rviz2", 0, 5, False),
        ("controller_node", -signal.SIGINT, 5, False),
        ("controller_node", 1, 500, False),
        ("sim_com_node", 0, 500, True),
    ],
)
def test_which_ends_are_those_of_the_launch(name, status, seconds, ends):
    programs = plan()
    assert bool(Endings([*programs.values()]).reason(programs[name], status, seconds)) == ends


def test_the_driver_outlives_the_bridge_or_the_guard_but_not_both():
    programs = plan(HARDWARE, **MOCK)
    endings = Endings([*programs.values()])
    assert not endings.reason(programs["bridge_node"], 1, 500)
    assert "both ended" in endings.reason(programs["bridge_guard"], -signal.SIGKILL, 600)


def links_of(urdf):
    return {link.get("name") for link in ElementTree.fromstring(urdf).iter("link")}


def test_rviz_shows_frames_that_the_description_has():
    programs = plan(model="two_arms.xml", robot="fr3", tool="pen.xml")
    config = Path(programs["rviz2"].arguments[1]).read_text()
    frames = re.findall(r"(?:Fixed|Reference) Frame: (\w+)", config)
    assert frames == ["world", "left_fr3_hand_tcp", "right_fr3_hand_tcp"]
    assert set(frames) <= links_of(
        values_of(programs["robot_state_publisher"])["robot_description"]
    )


@pytest.mark.parametrize(
    ("arguments", "groups"),
    [
        ({}, {"panda_arm", "panda_manipulator", "panda_hand"}),
        ({"robot": "fr3", "tool": "pen.xml"}, {"fr3_arm", "fr3_manipulator"}),
    ],
)
def test_moveit_is_configured_from_the_scene(arguments, groups):
    values = values_of(plan(moveit="true", **arguments)["move_group"])
    srdf = ElementTree.fromstring(values["robot_description_semantic"])
    assert {group.get("name") for group in srdf.iter("group")} == groups
    named = {text for part in srdf.iter() for key, text in part.items() if "link" in key}
    assert named <= links_of(values["robot_description"])
    robot = ROBOTS[arguments.get("robot", "panda")]
    limits = [values["robot_description_planning"]["joint_limits"][n] for n in robot.joints]
    np.testing.assert_array_equal([each["max_velocity"] for each in limits], robot.velocity)
    assert np.all([each["max_position"] for each in limits] <= robot.upper)
    controllers = values["moveit_simple_controller_manager"]
    assert controllers["panda_arm_controller"]["joints"] == list(robot.joints)
    assert ("panda_gripper" in controllers) == (len(groups) == 3)


def test_the_mock_gets_the_bridges_joints_but_is_never_ideal(tmp_path):
    (path := tmp_path / "own.yaml").write_text("version: 1")
    for given, of_mock in (str(path), str(path)), ("Ideal", "identified"):
        programs = plan(HARDWARE, **MOCK, joints=given)
        found = [values_of(programs[node])["joints"] for node in ("bridge_node", "mock_driver")]
        assert found == [given, of_mock]


def test_the_bridge_and_the_mock_get_the_action_which_needs_its_tool():
    action = {"gripper_action": "/robotiq/controller/gripper_cmd"}
    programs = plan(HARDWARE, **MOCK, **action, tool="robotiq_2f85")
    for node in "bridge_node", "mock_driver":
        assert values_of(programs[node]).items() >= action.items()
    with pytest.raises(PandaError, match="has the Franka hand"):
        plan(HARDWARE, **MOCK, **action)


@pytest.mark.parametrize(("tool", "is_started"), [("hand", True), ("robotiq_2f85", False)])
def test_frankas_hand_driver_is_only_for_its_hand(tmp_path, tool, is_started):
    (tmp_path / "robots").mkdir()
    (tmp_path / "robots/panda_arm.urdf.xacro").write_text('<robot name="panda"/>')
    installed = machine()._replace(find=lambda package: tmp_path)
    programs = plan(HARDWARE, installed, use_fake_hardware="true", tool=tool)
    assert ("panda_gripper" in programs) == is_started
