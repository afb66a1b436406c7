"""The safety filter's cycle, a command and a state, beside MuJoCo's inverse dynamics."""

from collections.abc import Iterator
from itertools import count

import mujoco
import numpy as np

from benchmarks.figures import Figure, median_seconds
from panda_bridge.settings import BridgeSettings
from panda_control.safety.filter import SafetyFilter
from panda_control.safety.torque_stop import Phase
from panda_control.trajectory import at_rest
from panda_core.dynamics import Dynamics
from panda_core.robot import READY

CYCLES = 500


def run() -> Iterator[Figure]:
    safety, arm = SafetyFilter(BridgeSettings()), Dynamics()
    command = [*(arm.update(READY).gravity() + 0.1).tolist(), 0.0]
    states = list(at_rest(READY) + 1e-4 * np.random.default_rng(0).normal(size=(CYCLES, 3, 7)))
    clock, data = count(0.0, 0.001), mujoco.MjData(arm.model)
    data.qpos[:7] = READY

    def cycles() -> None:
        for state, now in zip(states, clock, strict=False):
            safety.on_state(now, now, state)
            safety.on_command(now, command)

    cycles()
    now = next(clock)
    safety.prepare(now)
    safety.enable(now)
    ours, peer = median_seconds(
        cycles, lambda: [mujoco.mj_inverse(arm.model, data) for _ in range(CYCLES)], rounds=51
    )
    assert safety.phase is Phase.ENABLED, safety.cause
    detail = f"{ours / peer:.1f} times mj_inverse"
    yield Figure("the filter's cycle, µs", ours / CYCLES * 1e6, detail, at_most=30)
