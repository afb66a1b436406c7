"""`panda-policy` with `Panda.connect`, against `panda-fci` and a server on loopback."""

import io

import numpy as np
import pytest
from direct_cases import SCENE, in_turn, served, until
from policy_server import answer_with, serving

from panda_control import Panda
from panda_envs.droid.control import START
from panda_tools.policy import cli

CAMERAS = """
import numpy as np
def look():
    return dict.fromkeys(("exterior_1", "wrist"), np.full((48, 64, 3), 200, np.uint8))
"""


@pytest.fixture
def run(library, tmp_path, monkeypatch):
    """Gives a function that runs the command, and the arms that it has connected to."""
    arms, connect = [], Panda.connect

    def connect_in_turn(*values, **options):
        arms.append(in_turn(connect(*values, **options, timeout=120, speed=1)))
        return arms[-1]

    def run(url, typed, *options):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        where = ["--robot-ip", address, "--model", str(SCENE), "--no-realtime"]
        images = ["--images", f"{tmp_path}/cameras.py:look", "--set", "command_timeout=1"]
        return cli.main([url, "--prompt", "turn", *where, *images, *options])

    (tmp_path / "cameras.py").write_text(CAMERAS)
    monkeypatch.setattr(Panda, "connect", connect_in_turn)
    with served() as (_, address):
        yield run, arms


def test_it_asks_first_and_a_late_answer_leaves_the_arm_at_rest(run, capsys, caplog):
    run, arms = run
    starts, rests = [], []

    def respond(seen):
        arm, asked_at = arms[-1], arms[-1].time
        starts.append(seen["observation/joint_position"])
        until(lambda: arm.time > asked_at + 0.2 and np.abs(arm.dq).max() < 0.02)
        rests.append(arm.q[0] - starts[-1][0])
        return answer_with(np.tile(np.eye(8)[0], (10, 1))) if len(starts) < 2 else "Out of memory"

    with serving(respond) as (url, _):
        assert run(url, "") == 1
        assert "not confirmed" in capsys.readouterr().err and not starts
        assert run(url, "y\n", "--set", "max_linear_speed=0.05") == 1
    assert "stopped after 8 actions: the server reported an error" in capsys.readouterr().err
    np.testing.assert_allclose(starts[0], START, atol=0.02)
    # The last target was 0.2 rad ahead, and the arm would otherwise have gone all the way.
    assert starts[1][0] - starts[0][0] > 0.03 and rests[1] < 0.15
    assert sum("max_linear_speed" in message for message in caplog.messages) == 1
