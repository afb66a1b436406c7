from types import SimpleNamespace

import pytest
import yaml

from panda_bridge.driver.profiles import filled, load_profile
from panda_control.hardware.gains import CONTROLLERS_FILE
from panda_core.errors import ParameterError
from panda_core.paths import CONFIG_DIR
from panda_core.robot import ARM_JOINTS


@pytest.mark.parametrize(
    ("driver", "joint"),
    [
        ("lcas", "panda"),
        ("LCAS", "panda"),
        ("multipanda", "panda"),
        ("franka_ros2", "fr3"),
        ("mock", "panda"),
    ],
)
def test_each_profile_loads(driver, joint):
    profile = load_profile(driver)
    assert profile.joints[6] == f"{joint}_joint7" and profile.recovery
    assert bool(profile.manager) == (driver != "mock")


def test_multipanda_has_the_arms_name_before_its_services():
    profile = load_profile("multipanda")
    assert profile.set_load.name == "panda_param_service_server/set_load"
    assert profile.recovery[0].name == "panda_error_recovery_service_server/error_recovery"


def test_a_profile_that_names_no_homing_gets_that_of_frankas_hand(tmp_path):
    fields = yaml.safe_load((CONFIG_DIR / "driver_lcas.yaml").read_text())
    del fields["homing"]
    (path := tmp_path / "mine.yaml").write_text(yaml.safe_dump(fields))
    assert load_profile(str(path)) == load_profile("lcas")


def test_a_requests_values_get_the_types_of_their_fields():
    goal = SimpleNamespace(speed=0.0, force=0.0, is_on=False, state=SimpleNamespace(id=0))
    filled(goal, yaml.safe_load("{speed: 5e-2, force: 20, is_on: 1, state: {id: 3.0}}"))
    assert repr([goal.speed, goal.force, goal.is_on, goal.state.id]) == "[0.05, 20.0, True, 3]"
    with pytest.raises(ParameterError, match="speed must be a number, not 'fast'"):
        filled(goal, {"speed": "fast"})


def test_a_profile_may_have_no_recovery_step(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("like: lcas\nrecovery: []")
    assert load_profile(str(path)).recovery == ()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_profile_of_ones_own_names_what_differs(tmp_path, encoding):
    (path := tmp_path / "mine.yaml").write_text(
        "\r\nlike: lcas\r\njoint_prefix: left_\r\n", encoding
    )
    assert load_profile(str(path)).joints[0] == "left_joint1"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "name: value"),
        ("like: franka", "one of franka_ros2, lcas, mock, multipanda"),
        ("joint_prefix: a_", "lacks 'recovery'"),
        ("like: lcas\nprefix: a_", "prefix"),
        ("like: lcas\nmanager:", "both description and manager"),
        ("like: [", "line 1"),
    ],
)
def test_a_bad_profile_is_refused_with_the_cause(tmp_path, text, cause):
    (path := tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(ParameterError, match=cause):
        load_profile(str(path))


def test_the_effort_controller_takes_the_joints_in_our_order():
    controllers = yaml.safe_load(CONTROLLERS_FILE.read_text())
    joints = controllers["/**/panda_effort_controller"]["ros__parameters"]["joints"]
    assert tuple(joints) == ARM_JOINTS
