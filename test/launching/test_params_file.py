"""`params_file` and the launch arguments, up to the values that each node is given."""

import re

import pytest

from panda_core.errors import ParameterError
from panda_core.paths import CONFIG_DIR
from panda_tools.launch.params_file import SETTINGS, ParamsFile
from panda_tools.launch.settings import LaunchSettings, check_argument_names

# Released names, which a user's file may hold. Add to these, and never take one out.
STOP = "driver state_timeout heartbeat_timeout switch_timeout clocks_agree detect_frozen "
STOP += "torque_limit torque_rate_limit"
RELEASED = {
    "bridge_guard": STOP,
    "bridge_node": f"""{STOP} model gravity_compensation command_timeout enable_tolerance
        velocity_share box_lower box_upper payload_mass payload_center""",
    "controller_node": """mode model gravity_compensation on_hardware payload_mass payload_center
        tracking_frequency joint_stiffness linear_stiffness angular_stiffness posture_stiffness
        damping_ratio max_linear_speed max_angular_speed max_force max_moment""",
    "fci_node": "model robot tool arm joints keyframe address patience lockstep camera_rate",
    "ik_node": """urdf robot_description description_topic groups model solve_type timeout
        max_timeout epsilon""",
    "mock_driver": """driver model payload_mass payload_center state_period real_time_factor
        switch_delay fault default_grasp_epsilon.outer""",
    "sim_com_node": """model keyframe control_period command_timeout integrator solver timestep
        gravity_compensation lockstep real_time_factor viewer viewer_port""",
}


def section(node, lines):
    return f"{node}:\n  ros__parameters: {{{lines}}}\n"


@pytest.fixture
def write(tmp_path):
    def write(text):
        path = tmp_path / "mine.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(path)

    return write


@pytest.mark.parametrize(
    ("text", "namespace"),
    [
        *((section(name, "payload_mass: 2"), "") for name in ("bridge_node", "/bridge_node", "/*")),
        *(
            (section(name, "payload_mass: 2e0"), "lab/left")
            for name in ("/**", "/**/bridge_node", "/*/left/bridge_node", "lab/left/*", "/lab/**")
        ),
        ("left:\n  bridge_node:\n    ros__parameters:\n      payload_mass: 2.\n", "left"),
        ("/**:\n  bridge_node:\n    ros__parameters:\n      payload_mass:\t'2'\n", "left"),
        (section("bridge_node", "payload_mass: 2") + section("/**", "payload_mass: 1"), ""),
        (section("bridge_node", "payload_mass: 2") + section("bridge_node", ""), ""),
        (section("/left/*", "payload_mass: 2") + section("/right/*", "payload_mass: 1"), "left"),
        ("ik_node:\n  ros__parameters:\n---\n" + section("/**", "payload_mass: 2"), ""),
        (section("/**", "payload_mass: 2").replace("\n", "\r\n").encode("utf-8-sig"), ""),
        (section("/**", "payload_mass: 2").encode("utf-16"), ""),
    ],
)
def test_each_layout_gives_the_value(write, text, namespace):
    assert ParamsFile(write(text), namespace).values("bridge_node") == {"payload_mass": 2.0}


def test_a_list_may_mix_whole_numbers_and_decimals(write):
    for numbers in "[0, -.5, 1e-1]", "\n    - 0\n    - -.5\n    - 1e-1":
        file = ParamsFile(write(f"/**:\n  ros__parameters:\n    box_lower: {numbers}"))
        assert file.values("bridge_node") == {"box_lower": (0.0, -0.5, 0.1)}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (section("bridge_node", "payload_mas: 2.0"), "line 2: .*'payload_mas'.*'payload_mass'"),
        (section("/**/bridge_node", "weight_of_load: 2"), "has no parameter 'weight_of_load'"),
        (section("bridge_guard", "payload_mass: 2"), "belongs to controller_node and bridge_node"),
        (section("mock_driver", "default_grasp_epsilon: {outr: 1}"), "epsilon.outer'"),
        (section("ik_node", "use_simtime: true"), "'use_sim_time'"),
        (section("/right/bridge_node", "payload_mas: 2"), "'payload_mass'"),
        *(
            (section("/**", f"{typed}: 1"), f"the nearest is '{name}'")
            for name, slips in {
                "payload_mass": ("payload_mas", "payloadMass", "payload-mass", "payload_mass_kg"),
                "payload_center": ("payload_centre",),
                "model": ("modle", "Model"),
                "driver": ("drvier",),
            }.items()
            for typed in slips
        ),
        (section("/**", "payload: {mass: 2}"), "'payload.mass'.*'payload_mass'"),
        *(
            (section(typed, "payload_mass: 2"), "line 1: .*the nearest is 'bridge_node'")
            for typed in ("bridge_nod", "/**/brigde_node", "bridge-node", "bridge", "bridge_nodes")
        ),
        (section("controler_node", "max_forse: 2"), "the nearest is 'controller_node'"),
        (section("sim_node", "lockstep: true, use_sim_time: true"), "'sim_com_node'"),
        *(
            (f"bridge_node:\n  {typed}:\n    model: a", "line 2: .* must be spelt 'ros__param")
            for typed in ("ros_parameters", "ros__parameter", "parameters", "ROS__parameters")
        ),
        ("bridge_node:\n  payload_mass: 2", "line 2: expected .*ros__parameters"),
        ("payload_mass: 2", "line 1: expected a node's name"),
        ("ros__parameters:\n  payload_mass: 2", "must be under a node's name"),
        ("bridge_node:\n\tros__parameters:", "line 2.*indent with spaces"),
        ("bridge_node:\n \xa0ros__parameters:", "line 2: .*invisible character"),
        (section("\u200b/**/bridge_node", "payload_mass: 2"), "line 1: .*invisible character"),
        ("bridge_node: [", "cannot be read"),
        (b"\xff\x00\x80", "cannot be read"),
        (section("/**", "payload_mass: 2 kg"), "line 2: payload_mass must be a number"),
    ],
)
def test_a_mistake_is_refused_with_its_place_and_remedy(write, text, complaint):
    with pytest.raises(ParameterError, match=f"mine.yaml.*{complaint}"):
        ParamsFile(write(text)).values("bridge_node")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Nothing yet.\n",
        section("/**", "update_rate: 1, node: a, min_force: 1, robot_description_semantic: a"),
        section("/**", "lockstep: true, publish_rate: 5, max_linear_accel: 1, arm: {model: a}"),
        section("/camera/**", "modle: a"),
        section("camera", "payload_mas: 2, model: [a]"),
        section("controller_manager", "update_rate: 1000"),
        section("controller", "kp: 1, kd: 2, mode: a"),
        section("my_node", "timeout: 1") + section("fk_node", "timeout: 1"),
        section("my_bridge_node", "payload_mass: 2") + section("ik_node2", "timeout: 1"),
        section("/base/controller_node", "wheel_radius: 0.1"),
        section("parameter", "a: 1"),
    ],
)
def test_what_is_for_other_nodes_is_left_alone(write, text):
    assert ParamsFile(write(text)).values("bridge_node") == {}


def test_parameters_of_ros_and_of_the_hand_are_passed_on(write):
    qos = "qos_overrides: {/tf: {publisher: {depth: 5}}}"
    text = section("mock_driver", f"use_sim_time: no, {qos}, default_grasp_epsilon: {{outer: .01}}")
    assert ParamsFile(write(text)).values("mock_driver") == {
        "use_sim_time": False,
        "qos_overrides./tf.publisher.depth": 5,
        "default_grasp_epsilon.outer": 0.01,
    }


@pytest.mark.parametrize("node", SETTINGS)
def test_every_released_name_still_loads(write, node):
    lines = ", ".join(f"{name}: 1" for name in RELEASED[node].split())
    ParamsFile(write(section(node, lines) + section("/**", lines)))
    kind = SETTINGS[node]
    assert kind(**ParamsFile(str(CONFIG_DIR / f"{node}.yaml")).values(node)) == kind()


def test_a_section_for_another_namespace_is_reported(write):
    path = write(section("bridge_node", "payload_mass: 2"))
    assert ParamsFile(path, "left").missed_by("bridge_node") == ["/bridge_node"]
    assert ParamsFile(path).missed_by("bridge_node") == []


def settings(path, **arguments):
    given = {"namespace": "", "params_file": path, **arguments}
    return LaunchSettings(given, {"bridge_node": ["model", "driver", "payload_mass", "box_upper"]})


def test_other_nodes_follow_the_main_one_and_arguments_win(write):
    text = section("bridge_node", "driver: mock, model: a.xml, payload_mass: 1, velocity_share: .5")
    launch = settings(write(text + section("mock_driver", "model: b.xml")), payload_mass="5e-1")
    assert launch.values("bridge_node")["payload_mass"] == 0.5
    followed = {"driver": "mock", "model": "b.xml", "payload_mass": 0.5}
    assert launch.values("mock_driver", shared=list(followed)) == followed


def test_a_pushed_namespace_counts(write):
    path = write(section("/lab/left/bridge_node", "driver: mock"))
    launch = settings(path, namespace="/left", ros_namespace="/lab")
    assert launch.values("bridge_node") == {"driver": "mock"}


def test_values_that_are_wrong_together_are_refused(write):
    launch = settings(write(section("/**", "box_lower: [0, 0, 0.5]")), box_upper="[1, 1, 0.4]")
    with pytest.raises(ParameterError, match="must lie below"):
        launch.values("bridge_node")


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [("payload_mas", "the nearest is 'payload_mass'"), ("torque_limit", "set it in params_file")],
)
def test_an_argument_that_would_be_ignored_is_refused(typed, complaint):
    declared = ["payload_mass", "state_timeout"]
    check_argument_names([*declared, "sigterm_timeout", "use_sim_time"], declared)
    with pytest.raises(ParameterError, match=re.escape(complaint)):
        check_argument_names([typed], declared)


def test_each_of_two_controllers_gets_its_own_section(write):
    file = ParamsFile(write(section("/lab/left/controller_node", "payload_mass: 1")), "lab")
    assert file.values("controller_node", "left") == {"payload_mass": 1}
    assert file.values("controller_node", "right") == {}
