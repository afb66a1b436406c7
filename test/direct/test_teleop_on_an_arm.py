"""Demonstrations with `Panda.connect`, against `panda-fci`."""

import numpy as np
import pyarrow.parquet as pq
from direct_cases import SCENE, in_turn, served

from panda_control import Panda
from panda_envs import Schema
from panda_envs.datasets.recording import Recording
from panda_tools.teleop.demonstrating import Demonstrating


def test_nothing_moves_unless_asked(tmp_path):
    options = {"realtime": False, "timeout": 120, "command_timeout": 1}
    with (
        served() as (_, address),
        in_turn(Panda.connect(address, SCENE, **options)) as arm,
        Recording(tmp_path, Schema(), "Lift", "fr3") as recording,
    ):
        keys, start, heights = Demonstrating(arm, recording), arm.pose[2, 3], []
        arm.enable_torque()
        for typed in "b???", "r" * 12 + "?" * 10, "y????":
            for key in typed:
                keys.press(key)
                assert keys.tick() == ""
            heights.append(arm.pose[2, 3] - start)
        assert abs(heights[0]) < 1e-3 and heights[1] > 0.015 and abs(heights[2] - heights[1]) < 3e-3
    actions = np.array(pq.read_table(tmp_path / "data")["action"].to_pylist())
    assert len(actions) == 26 and actions[-1, 2] > start + 0.015
