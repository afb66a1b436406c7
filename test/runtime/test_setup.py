"""The parts of `./run` that decide what to do."""

import os
import re
import subprocess
import sys
import threading

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from runtime import discovery, lock, sourced, steps
from runtime.main import ROS_TESTS, TESTS, split_tests
from runtime.side import Side, lock_file


@pytest.fixture
def stamp(tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "BUILD", tmp_path)
    return tmp_path / "done"


def test_a_step_runs_again_only_when_an_input_changes(stamp, tmp_path):
    source, runs = tmp_path / "input", []
    for text in "aabb":
        source.write_text(text)
        steps.step("work", stamp, [source], lambda: runs.append(source.read_text()))
    assert runs == ["a", "b"]


def test_an_interrupted_step_is_not_done_even_for_its_earlier_inputs(stamp):
    def interrupt():
        raise KeyboardInterrupt

    runs = []
    steps.step("work", stamp, ["old"], lambda: runs.append(1))
    with pytest.raises(KeyboardInterrupt):
        steps.step("work", stamp, ["new"], interrupt)
    steps.step("work", stamp, ["old"], lambda: runs.append(2))
    assert runs == [1, 2]


def test_a_second_run_waits_for_the_first_and_does_not_repeat_it(stamp, monkeypatch):
    waiting, runs = threading.Event(), []
    monkeypatch.setattr(steps, "say", lambda text: "waiting" in text and waiting.set())
    second = threading.Thread(target=steps.step, args=("work", stamp, [], lambda: runs.append(2)))

    def first():
        second.start()
        assert waiting.wait(60)
        runs.append(1)

    steps.step("work", stamp, [], first)
    second.join()
    assert runs == [1]


def test_missing_system_packages_are_named_to_an_ordinary_user(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(steps.SetupError, match=r"sudo apt-get install \S+ absent$"):
        steps.require_system_packages({"present": "/usr/bin/present", "absent": None})


def test_scripts_work_in_a_path_with_spaces(tmp_path):
    side = Side("test", tmp_path / "my robot's code")
    side.python.parent.mkdir(parents=True)
    side.python.symlink_to(sys.executable)
    side.write_script("pretty = json.tool:main")
    shown = subprocess.check_output([side.folder / "bin/pretty", "--compact"], input=b"[1, 2]")
    assert shown == b"[1,2]\n"


def test_the_locks_hold_every_requirement_and_name_no_host():
    if not (steps.ROOT / ".venv/installer.done").exists():
        pytest.skip("setup.py is read in the .venv that ./run makes")
    for group, lines in lock.requirement_groups().items():
        text = lock_file(group).read_text() + lock_file("base").read_text()
        assert "://" not in text
        for wanted in (Requirement(line) for line in lines if line and line[0] != "#"):
            versions = re.findall(rf"^{canonicalize_name(wanted.name)}==(\S+)", text, re.MULTILINE)
            assert versions and all(v in wanted.specifier for v in versions), (
                f"{wanted} is not locked: ./run lock"
            )


def test_the_ros_wheels_bring_no_numpy_to_hide_the_native_one():
    assert "numpy" not in lock.pinned_names(lock_file("ros").read_text())


@pytest.mark.parametrize(
    ("arguments", "native", "ros"),
    [
        ([], [f"{TESTS}", f"--ignore={ROS_TESTS}"], [f"{ROS_TESTS}"]),
        (["test/ros/a.py::b", "-x"], None, [f"{ROS_TESTS}/a.py::b", "-x"]),
        (["-k", "test", "test/a.py"], [f"{TESTS}/a.py", "-k", "test"], None),
        (["test/a.py", "test/ros"], [f"{TESTS}/a.py"], [f"{ROS_TESTS}"]),
    ],
)
def test_each_test_goes_to_its_side(arguments, native, ros, monkeypatch):
    monkeypatch.chdir(steps.ROOT)
    sides = split_tests(arguments)
    assert (sides.get(False), sides.get(True)) == (native, ros)


@pytest.mark.parametrize(
    ("env", "is_sourced", "name", "value"),
    [
        ({discovery.RANGE: "SUBNET"}, False, discovery.RANGE, "SUBNET"),
        ({discovery.RANGE: "SUBNET"}, True, discovery.RANGE, "LOCALHOST"),
        ({discovery.RANGE: "SUBNET", "PANDA_MUJOCO_NETWORK": "1"}, True, discovery.RANGE, "SUBNET"),
        ({"ROS_LOCALHOST_ONLY": "0", "ROS_DISTRO": "humble"}, True, "ROS_LOCALHOST_ONLY", "1"),
        ({"CYCLONEDDS_URI": "mine.xml"}, True, "CYCLONEDDS_URI", "mine.xml"),
        ({"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}, False, discovery.RANGE, "LOCALHOST"),
    ],
)
def test_discovery_stays_local_unless_the_user_chose(env, is_sourced, name, value):
    discovery.confine_by_default(env, sourced=is_sourced)
    assert env[name] == value


def test_tests_lose_every_route_to_a_robot():
    env = {discovery.RANGE: "SUBNET", "ROS_STATIC_PEERS": "robot", "ROS_DISCOVERY_SERVER": "robot"}
    discovery.confine(env, sourced=True)
    assert env[discovery.RANGE] == "LOCALHOST"
    assert "robot" not in env.values()


def test_a_missing_message_package_is_named(tmp_path, monkeypatch):
    index = tmp_path / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    (index / "std_msgs").touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    monkeypatch.setenv("ROS_DISTRO", "humble")
    advice = sourced.advice(sourced.missing_messages())
    assert "ros-humble-moveit-msgs" in advice
    assert "std_msgs" not in advice


@pytest.mark.parametrize("arguments", [[], ["ros"], ["dance"]])
def test_wrong_arguments_print_the_usage(arguments):
    done = subprocess.run([steps.ROOT / "run", *arguments], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("usage: ./run")
