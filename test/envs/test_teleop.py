"""Demonstrations from `panda-teleop`."""

import signal
import termios
import time
from collections import deque
from struct import pack

import numpy as np
import pyarrow.parquet as pq
import pytest
from terminal import Terminal

from panda_control import Panda, PandaError
from panda_envs import Schema
from panda_envs.datasets import schema_of
from panda_envs.datasets.recording import Recording
from panda_envs.deployment import run_policy
from panda_envs.tasks.stack import Stack
from panda_tools.teleop.demonstrating import Demonstrating
from panda_tools.teleop.spacemouse import SpaceMouse


def rows_of(folder):
    table = pq.read_table(folder / "data")
    return [np.array(table[key].to_pylist()) for key in ("observation.state", "action")]


def hold(keys, key, ticks):
    for _ in range(ticks):
        if key:
            keys.press(key)
        keys.tick()


def test_a_terminal_records_and_a_kill_loses_only_the_open_episode(tmp_path):
    words = ["--simulated", "PandaMujoco/Reach-v1", "--viewer", "none", "--dataset", tmp_path]
    with Terminal(*words, "--cameras", "wrist", "--image-size", "32x24", "--seed", 1) as terminal:
        terminal.press("", "begin an episode")
        terminal.press("y", "b begins")
        terminal.press("bn", "discarded episode 0")
        terminal.press("bw", "m to go")
        terminal.press("y", "kept episode 0")
        terminal.press("br", "m to go")
    with Terminal(*words, "--task", "Go down", "--seed", 2) as terminal:
        terminal.press("", "begin an episode")
        terminal.press("bf", "m to go")
        terminal.press("yb", "recording episode 2")
        terminal.process.send_signal(signal.SIGINT)
        terminal.press("", "has 2 episodes")
        assert terminal.process.wait() == 0 and "Traceback" not in terminal.screen
        assert termios.tcgetattr(terminal.terminal)[3] & termios.ECHO
    assert schema_of(tmp_path) == Schema("pose", 20, ("wrist",), (32, 24), False, True)
    states, actions = rows_of(tmp_path)
    second = np.flatnonzero(np.diff(states[:, -1]))[0] + 1  # It has another goal.
    np.testing.assert_allclose(states[second, :7], states[0, :7], atol=1e-3)
    ways = actions[[second - 1, -1], :3] - states[0, 7:10]
    np.testing.assert_allclose(ways, [[0.007, 0, 0], [0, 0, -0.007]], atol=0.002)
    assert len(list(tmp_path.rglob("*.mp4"))) == 2


def test_the_commanded_actions_are_stored_and_replay_exactly(tmp_path):
    with Panda.simulated() as arm:
        with Recording(tmp_path, Schema(), "Wave") as recording:
            keys = Demonstrating(arm, recording)
            for key, ticks in (
                ("b", 1),
                ("+", 1),
                ("w", 10),
                ("g", 1),
                ("j", 10),
                ("", 10),
                ("y", 1),
            ):
                hold(keys, key, ticks)
        states, actions = rows_of(tmp_path)
        np.testing.assert_allclose(np.diff(actions[1:12, 0]), 0.1 / 20, atol=1e-6)
        assert actions[10, 0] - states[11, 8] > 0.008
        assert actions[:, -1].tolist() == [1] * 12 + [-1] * 21
        seen = []
        run_policy(
            arm, tmp_path, lambda o: seen.append(o["state"]) or actions[len(seen) - 1], steps=33
        )
    np.testing.assert_allclose(seen, states, atol=1e-3)


@pytest.mark.parametrize(("key", "joints"), [("a", "ideal"), ("f", "identified"), ("u", "ideal")])
def test_a_release_at_full_speed_brings_the_arm_to_rest(tmp_path, key, joints):
    with Panda.simulated(joints=joints) as arm, Recording(tmp_path, Schema(), "") as recording:
        keys, half = Demonstrating(arm, recording), slice(3, 6) if key == "u" else slice(3)
        hold(keys, "+", 2)
        hold(keys, key, 14)
        speed, released = np.linalg.norm(arm.state.twist[half]), arm.pose
        hold(keys, "", 10)
        assert speed > 0.1 and np.linalg.norm(arm.state.twist[half]) < 0.1 * speed
        assert np.abs(arm.pose - released).max() < 0.25 * speed


def test_a_blocked_arm_keeps_its_target_near(tmp_path):
    with Panda.simulated("pick_and_place.xml") as arm:
        arm.move_to_pose([0.5, 0.15, 0.23])
        with Recording(tmp_path, Schema(), "Press") as recording:
            keys = Demonstrating(arm, recording)
            for key, ticks in ("b", 1), ("+", 2), ("f", 25), ("", 10), ("y", 1):
                hold(keys, key, ticks)
    states, actions = rows_of(tmp_path)
    leads = np.linalg.norm(actions[:, :3] - states[:, 8:11], axis=1)
    assert 0.035 < leads.max() < 0.041 and leads[-1] < 0.01


def test_a_tasks_objects_are_placed_anew_and_a_refusal_ends_the_episode(tmp_path):
    with Panda.simulated("stack.xml") as arm, Recording(tmp_path, Schema(), "") as recording:
        keys, places = Demonstrating(arm, recording, Stack()), []
        for _ in range(2):
            places.append(arm.world.pose("cube")[:3, 3])
            hold(keys, "b", 2)
            assert keys.press("n") == "discarded episode 0"
        assert 0 < np.abs(np.diff(places, axis=0)).max() < 0.2
        hold(keys, "b", 2)
        arm.set_mode("floating")
        assert "discarded episode 0" in keys.tick() and not recording.is_open


class Cable:
    """What the system's HID library would give for a wireless SpaceMouse."""

    def __init__(self):
        self.reports = deque()

    def read(self, _):
        return self.reports.popleft() if self.reports else b""


def test_a_spacemouse_gives_its_newest_push_and_falls_silent(monkeypatch):
    try:
        import pyspacemouse
    except (ImportError, OSError):
        pytest.skip("it needs pyspacemouse and libhidapi-hidraw0")
    from pyspacemouse.config_helpers import apply_axis_convention

    spec = pyspacemouse.get_device_specs()["SpaceMouseWireless"]
    spec, cable = apply_axis_convention(spec, pyspacemouse.AxisConvention.ROS), Cable()
    mouse = SpaceMouse(pyspacemouse.SpaceMouseDevice(spec, cable))
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    # USB's axes point right, at the user, and down.
    pushes = [(350, 0, 0, 0, 0, 0)] * 30 + [(10, -350, -350, 0, 0, -350)]
    cable.reports += [pack("<B6h", 1, *push) for push in pushes] + [b"\3\1\0", b"\3\0\0"]
    shares, is_clicked = mouse.read()
    assert shares.tolist() == [1, 0, 1, 0, 0, 1] and is_clicked and not mouse.read()[1]
    monkeypatch.setattr(time, "monotonic", lambda: 1.0)
    assert not mouse.read()[0].any()
    cable.read = lambda _: 1 / 0
    with pytest.raises(PandaError, match="is lost"):
        mouse.read()
