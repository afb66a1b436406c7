"""`sim.launch.py driver:=...`: what it would start, and that none of it can reach a real robot."""

import ipaddress
import re
import socket
from pathlib import Path

import pytest
import yaml
from launching.test_recipes import machine, values_of

from panda_bridge.virtual.fci import real_robots
from panda_core.errors import PandaError
from panda_tools.launch.addresses import require_local
from panda_tools.launch.discovery import PEERS_AND_PROFILES, RANGE
from panda_tools.launch.programs import Endings, with_followers
from panda_tools.launch.recipes import SIMULATION

ROBOT = "192.0.2.7"  # Reserved for documentation. These tests start nothing.
FRANKA = "<plugin>franka_hardware/FrankaHardwareInterface</plugin>"
ADDRESS = '<param name="robot_ip">$(arg robot_ip)</param><param name="version">1.1.0</param>'
CONTROLLERS = """
/**:
  controller_manager:
    ros__parameters:
      update_rate: 500
      wave: {type: lab/Wave}
      logger: {type: lab/Logger}
/**:
  wave:
    ros__parameters:
      gains: [1.0, 2.0]
"""


def description(*hardware):
    blocks = "".join(
        f"<ros2_control><hardware>{each}</hardware></ros2_control>" for each in hardware
    )
    return f'<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="fr3">{blocks}</robot>'


class Lab:
    """A machine on which every package is installed, all in one folder."""

    def __init__(self, folder):
        self._folder = folder
        for name in "urdf/franka_arm.urdf.xacro", "robots/panda_arm.urdf.xacro":
            self.write(name, description(FRANKA + ADDRESS))
        self.write("config/controllers.yaml", CONTROLLERS.replace("wave", "example"))

    def write(self, name, text):
        (path := self._folder / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
        return str(path)

    def plan(self, env=(), rmw="rmw_fastrtps_cpp", **arguments):
        """The programs by their names, which a spawner takes from its first controller."""
        on = machine(**dict(env))._replace(rmw=rmw, find=lambda package: self._folder)
        given = {"driver": "franka_ros2", "model": "panda.xml"} | arguments
        SIMULATION.check_typed(given)
        self.factory, self.first = SIMULATION.plan(given, on)
        return {
            each.arguments[0]
            if each.executable == "spawner"
            else each.name or each.executable: each
            for each in with_followers(self.first)
        }


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def texts_of(program):
    return [
        each.read_text() if isinstance(each, Path) else str(each) for each in program.parameters
    ]


def test_the_driver_starts_on_the_box_as_it_would_on_the_robot_and_with_nothing_of_ours(lab):
    programs = lab.plan(
        controllers_yaml=lab.write("mine.yaml", CONTROLLERS), activate="wave, logger"
    )
    box, manager = programs["fci_node"], programs["ros2_control_node"]
    of_driver = {"ros2_control_node", "robot_state_publisher", "franka_gripper", "wave"}
    assert {programs[name] for name in (*of_driver, "joint_state_broadcaster")} == set(box.then)
    assert box.ready and len(programs) == 9
    assert {"scene_state_publisher", "ik_node", "rviz2"} < programs.keys()
    assert programs["wave"].arguments == ("wave", "logger")
    assert texts_of(manager)[1] == CONTROLLERS and "panda_" not in "".join(texts_of(manager))
    assert values_of(box)["robot"] == "fr3" and not values_of(box)["bridged"]
    assert values_of(programs["franka_gripper"])["joint_names"][0] == "fr3_finger_joint1"
    assert not any(each.parameters[-1]["use_sim_time"] for each in programs.values())
    assert "both" not in Endings(lab.first).reason(manager, 0, 500) != ""


def test_without_a_file_the_drivers_own_controllers_are_there(lab):
    assert "example" in lab.plan(driver="lcas", activate="example")


@pytest.mark.parametrize("asked", [{"bridge": "true"}, {"controller": "true"}])
def test_the_bridge_stands_on_the_same_scene_and_driver(lab, asked):
    file = """
        /**/sim_com_node: {ros__parameters: {tool: none, camera_width: 64, timestep: 0.0005}}
        /**/bridge_node: {ros__parameters: {driver: mock, state_timeout: 2, collision_force: 9}}
    """
    programs = lab.plan(params_file=lab.write("mine.yaml", file), payload_mass="1", **asked)
    box, bridge, guard, controller = (
        values_of(programs[name])
        for name in ("fci_node", "bridge_node", "bridge_guard", "controller_node")
    )
    assert box["bridged"] and (box["tool"], box["camera_width"]) == ("none", 64)
    assert all(bridge[name] == box[name] for name in ("model", "robot", "tool", "payload_mass"))
    assert bridge["driver"] == guard["driver"] == "franka_ros2"
    assert bridge["state_timeout"] == guard["state_timeout"] == 2
    assert bridge["heartbeat_timeout"] == guard["heartbeat_timeout"] == 0.5
    assert (controller["collision_force"], controller["payload_mass"]) == (9, 1)
    assert "fr3_joint1" in texts_of(programs["ros2_control_node"])[1]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"driver": "mock"}, "hardware.launch.py has the mock"),
        ({"driver": "", "controllers_yaml": "a.yaml"}, "controllers_yaml works only with the"),
        ({"real_time_factor": "2"}, "real_time_factor works only without the"),
        ({"robot": "panda"}, "this driver is for the robot fr3"),
        ({"activate": "exampel"}, "the nearest is 'example'"),
        ({"activate": "example", "bridge": "true"}, "the bridge takes the arm"),
        ({"moveit": "true"}, "add bridge:=true"),
        ({"controllers_yaml": "none.yaml"}, "controllers_yaml '.*none.yaml' is not a file"),
    ],
)
def test_what_cannot_work_is_refused(lab, arguments, complaint):
    with pytest.raises(PandaError, match=complaint):
        lab.plan(**arguments)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "no section for the controller manager"),
        ("/other/controller_manager: {ros__parameters: {a: 1}}", "no section for the controller"),
        (CONTROLLERS.replace("  wave:", "\twave:"), "found a tab"),
        (CONTROLLERS + "      use_sim_time: true", "line 12: the driver runs on the wall clock"),
    ],
)
def test_a_controllers_file_that_the_manager_could_not_use_is_refused(lab, text, complaint):
    with pytest.raises(PandaError, match=complaint):
        lab.plan(controllers_yaml=lab.write("mine.yaml", text))


def test_a_controllers_file_may_come_from_windows(lab):
    text = "\ufeff" + CONTROLLERS.replace("\n", "\r\n")
    assert "wave" in lab.plan(controllers_yaml=lab.write("my file.yaml", text), activate="[wave]")


def require_out_of_reach(lab, **settings):
    """The launch is refused, or else no program is told of the robot, and all stay on loopback."""
    try:
        programs = lab.plan(**settings)
    except PandaError:
        return
    for program in programs.values():
        assert ROBOT not in str([texts_of(program), program.arguments, program.remappings])
    told = re.findall(r'"robot_ip">([^<]*)', str(texts_of(programs["ros2_control_node"])))
    assert set(told) == {values_of(programs["fci_node"])["address"]}
    assert ipaddress.ip_address(told[0]).is_loopback and ROBOT not in str(lab.factory.env)


def test_no_argument_reaches_a_robot(lab):
    for name in SIMULATION.arguments.keys() - {"namespace", "keyframe"} | {"robot_ip"}:
        require_out_of_reach(lab, **{name: ROBOT})
    require_out_of_reach(lab, address="127.0.0.9")
    for refused in {"network": "true"}, {"address": "0.0.0.0"}, {"address": "localhost"}:
        with pytest.raises(PandaError):
            lab.plan(**refused)


def test_the_address_of_a_launch_that_includes_ours_is_not_used(lab, monkeypatch):
    monkeypatch.setattr(type(SIMULATION), "check_typed", lambda *_: None)
    assert lab.plan(robot_ip=ROBOT)
    require_out_of_reach(lab, robot_ip=ROBOT)


@pytest.mark.parametrize(
    "line", [f"address: {ROBOT}", f"robot_ip: {ROBOT}", f"gripper_action: /{ROBOT}/grip"]
)
def test_no_params_file_reaches_a_robot(lab, line):
    file = lab.write("mine.yaml", f"/**: {{ros__parameters: {{{line}}}}}")
    require_out_of_reach(lab, params_file=file, bridge="true")


@pytest.mark.parametrize(
    "fields",
    [
        {"xacro_arguments": {"robot_ip": ROBOT}},
        {"manager_parameters": {"robot_ip": ROBOT}},
        {"manager_parameters": {"wave": {"hosts": [ROBOT]}}},
        {"manager_parameters": {"robot_description": description(FRANKA + ROBOT)}},
        {"manager": f"lab/{ROBOT}"},
        {"controllers": "lab/theirs.yaml"},
    ],
)
def test_no_profile_reaches_a_robot(lab, fields):
    lab.write("theirs.yaml", f"{CONTROLLERS}      robot_ip: {ROBOT}")
    profile = lab.write("profile.yaml", yaml.safe_dump({"like": "franka_ros2"} | fields))
    require_out_of_reach(lab, driver=profile)


@pytest.mark.parametrize(
    "hardware",
    [
        [f'{FRANKA}<param name="robot_ip">{ROBOT}</param>'],
        [f'{FRANKA}<param name="robot_ip">$(env LAB_ROBOT)</param>'],
        [f'{FRANKA}<param name="robot_ip">127.0.0.2</param>'],  # It could be a tunnel.
        [FRANKA],
        [f'{FRANKA}{ADDRESS}<param name="robot_ip_2">arm.example</param>'],
        [f'{FRANKA}{ADDRESS}<param name="sensor_host">sensor.example</param>'],
        [FRANKA + ADDRESS, "<plugin>robotiq_driver/RobotiqGripperHardwareInterface</plugin>"],
    ],
)
def test_no_description_reaches_a_robot(lab, monkeypatch, hardware):
    monkeypatch.setenv("LAB_ROBOT", ROBOT)
    lab.write("urdf/franka_arm.urdf.xacro", description(*hardware))
    with pytest.raises(PandaError, match="the description franka_bringup"):
        lab.plan()


def test_the_manager_hears_no_description_but_its_own(lab):
    first, second = (dict(lab.plan()["ros2_control_node"].remappings) for _ in range(2))
    assert first["robot_description"] == first["~/robot_description"] != second["robot_description"]


@pytest.mark.parametrize(
    "line", [f"robot_ip: {ROBOT}", "robot_description: <robot/>", "wave: {params_file: [INNER]}"]
)
def test_no_controllers_file_reaches_a_robot(lab, line):
    inner = lab.write("inner.yaml", f"wave: {{ros__parameters: {{arm: {ROBOT}}}}}")
    text = CONTROLLERS.replace("update_rate: 500", line.replace("INNER", inner))
    with pytest.raises(PandaError, match=r"yaml, line \d: .* real"):
        lab.plan(controllers_yaml=lab.write("mine.yaml", text))


def test_which_parameters_name_another_machine():
    for name, text in [
        *(("arm", text) for text in (ROBOT, f"[a, {ROBOT}]", "robot.franka.de", "tcp://arm:1337")),
        *((name, "arm") for name in ("ip", "robot_ip_2", "robotIp", "left.host", "ip_address")),
        ("robot_ip", "2001:db8::7"),
        ("robot_ip", "3221225991"),
    ]:
        with pytest.raises(PandaError, match="names the host"):
            require_local("here", name, text)
    for name, text in [
        *(("robot_ip", text) for text in ("", "127.0.0.1", "localhost", "localhost:80", "::1")),
        *(("url", text) for text in ("tcp://127.0.0.1:5555", "tcp://*:5555", "package://a/b")),
        *((name, "fr3_link8") for name in ("tip", "tip_link", "ghost")),
        ("slave_address", "9"),
        ("use_ip", "false"),
        ("version", "1.1.0"),
    ]:
        require_local("here", name, text)


@pytest.mark.parametrize("rmw", ["rmw_fastrtps_cpp", "rmw_cyclonedds_cpp", "rmw_connextdds"])
def test_no_environment_reaches_a_robot(lab, rmw):
    env = dict.fromkeys(PEERS_AND_PROFILES, ROBOT)
    env |= {RANGE: "SUBNET", "PANDA_MUJOCO_NETWORK": "1", "ROS_DOMAIN_ID": "7"}
    lab.plan(env | {"ROS_LOCALHOST_ONLY": "0"}, rmw)
    given = lab.factory.env
    assert ROBOT not in str(given) and given["ROS_DOMAIN_ID"] == "7"
    profile = given.get("FASTRTPS_DEFAULT_PROFILES_FILE", "")
    assert profile.endswith("loopback.xml") if "fastrtps" in rmw else given[RANGE] == "LOCALHOST"
    assert "ROS_STATIC_PEERS" in lab.factory.notices[0]


@pytest.mark.parametrize(
    ("env", "rmw"),
    [
        ({"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "0"}, "rmw_fastrtps_cpp"),
        ({"ZENOH_ROUTER_CONFIG_URI": "mine.json5"}, "rmw_zenoh_cpp"),
    ],
)
def test_a_middleware_that_cannot_be_confined_is_refused(lab, env, rmw):
    with pytest.raises(PandaError, match="could reach a real robot"):
        lab.plan(env | {"ROS_DOMAIN_ID": "7"}, rmw)


@pytest.mark.parametrize(
    ("peer", "state", "is_refused"),
    [
        ("070200C0:0539", "01", True),
        ("0000000000000000FFFF0000070200C0:053A", "02", True),
        ("070200C0:0539", "06", False),
        ("070200C0:01BB", "01", False),
        ("0200007F:0539", "01", False),
    ],
)
def test_no_driver_of_a_real_robot_may_run_beside_it(lab, monkeypatch, peer, state, is_refused):
    table = lab.write("tcp", f"sl local remote st\n 0: 0100007F:9C40 {peer} {state} 0:0 0\n")
    monkeypatch.setattr(real_robots, "TCP_TABLES", [Path(table)])
    if is_refused:
        with pytest.raises(PandaError, match=f"connected to a robot at {ROBOT}:133"):
            lab.plan()
    else:
        assert lab.plan()


def test_the_kernels_table_of_connections_is_read_rightly():
    with socket.create_server(("127.1.2.3", 0)) as server:
        port = server.getsockname()[1]
        with socket.create_connection(server.getsockname()):
            assert (ipaddress.ip_address("127.1.2.3"), port) in real_robots.tcp_peers()
