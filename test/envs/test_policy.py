"""`panda-policy` on a simulated arm, against a server on loopback."""

import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading

import msgpack
import numpy as np
import pyarrow.parquet
import pytest
from policy_server import CubeIntoBowl, answer_with, packed, serving

from panda_control import Panda
from panda_envs.droid.control import START
from panda_tools.policy import cli
from panda_tools.policy.messages import PolicyError, read_actions

TURNING = np.tile(np.eye(8)[0], (10, 1))


@pytest.fixture(scope="module")
def shared_arm():
    with Panda.simulated("droid.xml") as arm:
        yield arm


@pytest.fixture
def arm(shared_arm, monkeypatch):
    """The command's own arm, which stays open so that a test can look at it afterwards."""
    shared_arm.world.reset()
    monkeypatch.setattr(Panda, "simulated", lambda *values, **options: shared_arm)
    monkeypatch.setattr(Panda, "close", lambda self: None)
    return shared_arm


def run(url, *options):
    return cli.main([url, "--prompt", "put it in", "--simulated", "droid.xml", *map(str, options)])


def test_a_scripted_policy_puts_the_cube_into_the_bowl_from_droids_keys(arm, capsys):
    policy = CubeIntoBowl()
    with serving(lambda seen: answer_with(policy(seen))) as (url, seen):
        assert run(url, "--steps", 140) == 0
    assert capsys.readouterr() == ("ran 140 actions\n", "") and len(seen) == 18
    assert np.linalg.norm((arm.world.pose("cube") - arm.world.pose("bowl"))[:3, 3]) < 0.04
    first = seen[0]
    assert first.pop("prompt") == "put it in"
    assert {key.removeprefix("observation/"): each.shape for key, each in first.items()} == {
        "exterior_image_1_left": (224, 224, 3),
        "wrist_image_left": (224, 224, 3),
        "joint_position": (7,),
        "gripper_position": (1,),
    }
    np.testing.assert_allclose(first["observation/joint_position"], START, atol=1e-3)
    wrist = first["observation/wrist_image_left"]
    assert wrist.dtype == np.uint8 and not wrist[:49].any() and wrist[49].all()
    assert wrist[49, 0, 0] > wrist[49, 0, 2]  # The table is brown, so this is RGB.


def test_actions_are_clipped_run_at_15_hz_and_recorded_as_sent(arm, tmp_path):
    chunk, times = 5 * TURNING[:3] + 0.7 * np.eye(8)[7], []

    def respond(seen):
        times.append(arm.simulator.data.time)
        return msgpack.packb({"actions": chunk.tolist()})

    with serving(respond) as (url, seen):
        for _ in range(2):
            assert run(url, "--steps", 7, "--dataset", tmp_path / "set") == 0
    np.testing.assert_allclose(np.diff(times[:3]), 0.2, atol=0.003)
    info = json.loads((tmp_path / "set/meta/info.json").read_text())
    assert (info["fps"], info["total_episodes"], info["total_frames"]) == (15, 2, 14)
    table = pyarrow.parquet.read_table(min(tmp_path.glob("set/data/*/*.parquet"))).to_pydict()
    assert table["action"][:7] == [[1, 0, 0, 0, 0, 0, 0, 1]] * 7
    asked = [each["observation/joint_position"] for each in seen[:3]]
    np.testing.assert_allclose(np.array(table["observation.state"])[:7:3, :7], asked, atol=1e-6)


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (answer_with(TURNING * [1, 1, np.nan, 1, 1, 1, 1, 1]), "NaN"),
        (answer_with(TURNING[:, :7]), "the shape (10, 7)"),
        ("Traceback:\n  File x\nKeyError: 'state'\n", "reported an error: KeyError: 'state'"),
        (None, "was lost"),
        (bytes(2**24 + 1), "over the limit of 16 MiB"),
        (pickle.dumps({"actions": TURNING}), "no msgpack map"),
    ],
    ids=["nan", "shape", "error", "lost", "large", "pickle"],
)
def test_a_failure_stops_the_arm_with_one_sentence(arm, capsys, frame, words):
    frames = iter([answer_with(TURNING), frame])
    with serving(lambda seen: next(frames)) as (url, _):
        assert run(url, "--horizon", 3) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: the arm was stopped after 3 actions: ") and words in line
    stopped = arm.q
    arm.wait(0.8)
    assert stopped[0] > 0.1 and np.abs(arm.q - stopped).max() < 0.04


def test_time_waits_for_a_silent_server_until_the_timeout(arm, capsys):
    released, times = threading.Event(), []
    with serving(lambda seen: times.append(arm.time) or (released.wait() and None)) as (url, _):
        assert run(url, "--timeout", 0.2) == 1
        released.set()
    assert "no answer in 0.2 s" in capsys.readouterr().err
    assert all(time == arm.time for time in times)


def test_no_answer_gives_anything_but_actions_or_a_sentence():
    random, whole = np.random.default_rng(0), answer_with(TURNING[:2].astype(">f4"))
    np.testing.assert_array_equal(read_actions(whole), TURNING[:2])
    odd = {b"dtype": ["O", "<U8", "V8", 5, "f1"], b"shape": [[-1, 8], [2**63, 0], "8", [2.0, 8]]}
    for fields in [{key: each} for key, values in odd.items() for each in values]:
        with pytest.raises(PolicyError):
            read_actions(msgpack.packb({"actions": packed(TURNING[:2]) | fields}))
    for _ in range(3000):
        frame = bytearray(whole[: random.integers(len(whole) // 2, 2 * len(whole))])
        frame[random.integers(len(frame))] = random.integers(256)
        try:
            assert read_actions(bytes(frame)).shape[1] == 8
        except PolicyError as error:
            assert "\n" not in str(error)


def test_what_cannot_work_is_refused_in_one_line(arm, capsys):
    with socket.socket() as unheard, serving(lambda seen: None) as (url, seen):
        unheard.bind(("127.0.0.1", 0))
        for options, words in (
            ([f"127.0.0.1:{unheard.getsockname()[1]}"], "cannot connect to ws://127.0.0.1:"),
            ([url, "--steps", 0], "--steps must be"),
            ([url, "--model", "cell.xml"], "--model needs --robot-ip"),
            ([url, "--camera", "left"], "exterior_1"),
            ([url, "--images", "missing.py:look"], "'missing.py' is no file"),
            ([url, "--set", "max_force=20"], "--set is for a real arm"),
        ):
            assert run(*options) == 1
            (line,) = capsys.readouterr().err.splitlines()
            assert words in line
    assert not seen and arm.time < 0.01


def test_ctrl_c_while_the_server_thinks_keeps_the_episode(tmp_path):
    frames, released = [answer_with(TURNING)], threading.Event()

    def respond(seen):
        if frames:
            return frames.pop()
        os.kill(process.pid, signal.SIGINT)
        released.wait()
        return None

    with serving(respond) as (url, _):
        command = [sys.executable, "-m", "panda_tools.policy", url, "--prompt", "turn"]
        options = ["--simulated", "droid.xml", "--horizon", "2", "--dataset", tmp_path / "set"]
        process = subprocess.Popen(
            command + options, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        out, err = process.communicate()
        released.set()
    assert process.returncode == 130 and "Traceback" not in err
    assert out.startswith("ran 2 actions; ") and "has 1 episode" in out
