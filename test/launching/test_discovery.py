"""Who can reach a launch's nodes. test/ros/test_two_hosts.py tries the result on a network."""

import pytest

from panda_core.errors import ParameterError
from panda_tools.launch.discovery import FAST_DDS_LOOPBACK, HUMBLE_RANGE, RANGE, decide_reach
from runtime.discovery import confine, confine_by_default

FAST, CYCLONE, ZENOH = "rmw_fastrtps_cpp", "rmw_cyclonedds_cpp", "rmw_zenoh_cpp"
JAZZY = {"ROS_DISTRO": "jazzy", RANGE: "SUBNET"}  # As setup.bash leaves them.
KILTED = JAZZY | {"ROS_DISTRO": "kilted"}
HUMBLE = {"ROS_DISTRO": "humble", HUMBLE_RANGE: "0"}


@pytest.mark.parametrize(
    "no_choice",
    [
        *({}, {"ROS_DOMAIN_ID": "0"}, {"ROS_STATIC_PEERS": ""}, {"CYCLONEDDS_URI": "a.xml"}),
        *(KILTED, {"FASTDDS_DEFAULT_PROFILES_FILE": "unread_on_jazzy.xml"}),
    ],
)
def test_fast_dds_gets_the_loopback_profile(no_choice):
    env = decide_reach(JAZZY | no_choice, FAST, hardware=True).env
    assert env["FASTRTPS_DEFAULT_PROFILES_FILE"] == str(FAST_DDS_LOOPBACK)
    assert env["FASTDDS_DEFAULT_PROFILES_FILE"] == str(FAST_DDS_LOOPBACK)
    assert env[RANGE] == "SYSTEM_DEFAULT"


@pytest.mark.parametrize("rmw", [CYCLONE, "rmw_connextdds"])
def test_other_middleware_gets_the_localhost_range(rmw):
    assert decide_reach(JAZZY, rmw).env == JAZZY | {RANGE: "LOCALHOST"}


def test_under_run_cyclone_stays_on_loopback_with_the_other_terminals():
    env = dict(JAZZY)
    confine(env, sourced=True)
    assert decide_reach(env, CYCLONE).env == env


@pytest.mark.parametrize(
    ("sourced", "rmw", "name", "value"),
    [
        (JAZZY, FAST, "ROS_DOMAIN_ID", "7"),
        (JAZZY, FAST, "ROS_STATIC_PEERS", "robot"),
        (JAZZY, FAST, "ROS_DISCOVERY_SERVER", "robot:11811"),
        (JAZZY, FAST, "FASTRTPS_DEFAULT_PROFILES_FILE", "mine.xml"),
        (JAZZY, CYCLONE, "CYCLONEDDS_URI", "mine.xml"),
        (JAZZY, FAST, RANGE, "OFF"),
        (JAZZY, FAST, "PANDA_MUJOCO_NETWORK", "1"),
        (KILTED, FAST, "FASTDDS_DEFAULT_PROFILES_FILE", "mine.xml"),
        (KILTED, FAST, "ROS2_EASY_MODE", "10.0.0.1"),
        (JAZZY, ZENOH, "ZENOH_ROUTER_CONFIG_URI", "mine.json5"),
        (HUMBLE, FAST, "ROS_DOMAIN_ID", "7"),
        (HUMBLE, FAST, HUMBLE_RANGE, "1"),
    ],
)
def test_the_users_own_set_up_is_kept_and_named(sourced, rmw, name, value):
    env, notice = decide_reach(sourced | {name: value}, rmw, hardware=True)
    assert env == sourced | {name: value}
    assert name in notice


@pytest.mark.parametrize("unread", [{}, {RANGE: "OFF"}, {"ROS_STATIC_PEERS": "robot"}])
def test_on_humble_hardware_is_refused_and_a_simulation_stays_in_reach_of_a_terminal(unread):
    with pytest.raises(ParameterError, match="export ROS_LOCALHOST_ONLY=1"):
        decide_reach(HUMBLE | unread, FAST, hardware=True)
    env, notice = decide_reach(HUMBLE | unread, FAST)
    assert env == HUMBLE | unread
    assert "export ROS_LOCALHOST_ONLY=1" in notice


@pytest.mark.parametrize("rmw", [ZENOH, "rmw_of_tomorrow"])
@pytest.mark.parametrize("env", [JAZZY, JAZZY | {RANGE: "OFF"}, HUMBLE | {HUMBLE_RANGE: "1"}])
def test_a_middleware_that_reads_no_range_is_called_open_and_gets_no_hardware(rmw, env):
    with pytest.raises(ParameterError, match=r"could move the arm.*network:=true"):
        decide_reach(env, rmw, hardware=True)
    notice = decide_reach(env, rmw).notice
    assert notice.startswith("other machines can reach") and ("router" in notice) == (rmw == ZENOH)
    assert "as you asked" in decide_reach(env, rmw, hardware=True, network=True).notice


def test_run_keeps_such_a_middleware_for_the_user_but_not_for_the_tests():
    env = JAZZY | {"RMW_IMPLEMENTATION": ZENOH}
    confine_by_default(env, sourced=True)
    assert env["RMW_IMPLEMENTATION"] == ZENOH
    confine(env, sourced=True)
    assert "RMW_IMPLEMENTATION" not in env


@pytest.mark.parametrize("distro", [JAZZY, HUMBLE])
@pytest.mark.parametrize("is_sourced", [True, False])
def test_network_undoes_what_run_has_set(distro, is_sourced):
    env = dict(distro)
    confine(env, sourced=is_sourced)
    opened = decide_reach(env, FAST, network=True, hardware=True).env
    assert opened == {"ROS_DISTRO": distro["ROS_DISTRO"], RANGE: "SUBNET"}
