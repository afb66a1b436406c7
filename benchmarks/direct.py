"""Our work in a cycle of `Panda.connect`'s loop, beside MuJoCo's inverse dynamics.

Each case runs once on the virtual control box. Its states are then played back to a new loop, so
that the time of neither the box nor pylibfranka counts.
"""

import gc
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

import mujoco
import numpy as np

from benchmarks.figures import Figure, median_seconds
from panda_bridge.virtual.control_box import ControlBox
from panda_bridge.virtual.settings import BoxSettings
from panda_control import pose_at
from panda_control.client.backends.direct.arm import Checked, DirectArm
from panda_control.client.backends.direct.channel import Channel
from panda_control.client.backends.direct.loop import Loop
from panda_control.client.backends.direct.messages import CALL, COMMAND
from panda_control.client.backends.direct.rehearsal import rehearse
from panda_control.client.backends.direct.settings import DirectSettings
from panda_control.client.backends.direct.shared import Shared
from panda_control.commands import (
    Command,
    HybridTarget,
    JointTarget,
    Move,
    Target,
    Torques,
    Velocity,
)
from panda_control.controller.controller import check_move
from panda_control.hardware.hand import Hand
from panda_control.hardware.modes import Mode
from panda_control.trajectory import at_rest
from panda_core.dynamics import Dynamics
from panda_core.robot import READY
from panda_core.scene import Scene

CYCLES, WARM_UP, ROUNDS = 3000, 100, 3
GOAL = 150.0  # Microseconds.
STREAM_PERIOD = 33  # Cycles between two targets.
Script = Callable[[int, DirectArm, Shared], Command | None]


class _Robot:
    """Without a `box`, it gives the `readings` of an earlier run."""

    mode, errors, load = Mode.IDLE, (), (0.0, [0.0] * 3)

    def __init__(self, box: ControlBox | None, readings: list[Any]) -> None:
        self._box, self._readings, self._played = box, readings, iter(readings)
        self.is_driven, self._torques, self.answered_at = False, np.zeros(7), 0.0

    def read(self) -> Any:
        if not (box := self._box):
            return next(self._played)
        box.advance(np.array(self._torques))
        assert not box.errors, box.errors
        self._readings.append((box.time, *box.measure().tolist(), box.applied.tolist()))
        return self._readings[-1]

    def write(self, torques: Any, is_last: bool) -> None:
        self._torques, self.answered_at = torques, time.perf_counter()

    def start(self, thresholds: object) -> None:
        self.is_driven = True
        if self._box:
            self._box.start_motion()


def _time_cycles(robot: Any, script: Script, needs_torque: bool) -> np.ndarray:
    scene, (client, far_end) = Scene("", "fr3", "", "identified"), Channel.pair()
    shared, hand = Shared.create(9), Hand(None, print)
    arm = DirectArm(robot, scene, "", DirectSettings(), {}, hand, shared)
    rehearse(arm.controller)
    loop, seconds = (
        Loop(arm, far_end, os.open("/proc/self/statm", os.O_RDONLY)),
        np.zeros((WARM_UP + CYCLES, 2)),
    )
    if needs_torque:
        client.send(CALL, 1, "enable")
    gc.collect()
    gc.freeze()
    for cycle in range(len(seconds)):
        if cycle >= WARM_UP and (command := script(cycle - WARM_UP, arm, shared)):
            client.send(COMMAND, command)
        start = time.perf_counter()
        loop.step()
        seconds[cycle] = time.perf_counter() - start, robot.answered_at - start
    gc.unfreeze()
    assert arm.controller.in_force, "the case has ended early"
    return seconds[WARM_UP:]


def _move() -> Script:
    goal, checker = (
        READY + np.array([1.5, 0.6, -0.4, 0.5, 0.7, 0.5, 1]),
        Dynamics(Scene(robot="fr3")),
    )
    times, points = np.array([0, 1.1e-3 * CYCLES]), np.array([at_rest(READY), at_rest(goal)])

    def script(cycle: int, arm: DirectArm, shared: Shared) -> Command | None:
        if cycle:
            return None
        return Checked(check_move(Move(times, points), at_rest(READY), arm.time, checker))

    return script


def _law(cycle: int, arm: DirectArm, shared: Shared) -> Command | None:
    if not cycle:
        return Torques()
    sample = shared.newest()
    assert sample
    aim = READY + 0.2 * np.sin(cycle / 300)
    pull = 40 * (aim - sample.position[:7]) - 4 * sample.velocity[:7]
    shared.answer(0, sample.time, pull)
    return None


def _stream(command: Callable[..., Command], value: Callable[[float], np.ndarray]) -> Script:
    return lambda cycle, *_: (
        None if cycle % STREAM_PERIOD else command(value(np.sin(cycle / 500)), number=cycle + 1)
    )


def cases() -> dict[str, tuple[Script, bool]]:
    return {
        "a move": (_move(), False),
        "a move under torque": (_move(), True),
        "a user's law": (_law, True),
        "twists at 30 Hz": (_stream(Velocity, lambda s: np.r_[0, 0.05 * s, np.zeros(4)]), True),
        "joint targets at 30 Hz": (_stream(JointTarget, lambda s: READY + 0.1 * s), True),
        "hybrid targets at 30 Hz": (_stream(HybridTarget, lambda s: READY + 0.1 * s), True),
        "poses at 30 Hz": (_stream(Target, lambda s: pose_at(0.307, 0.04 * s, 0.487)), True),
    }


def played_back(script: Script, needs_torque: bool) -> np.ndarray:
    """(ROUNDS, CYCLES, 2): the seconds of each cycle, and until the robot has its answer."""
    readings: list[Any] = []
    _time_cycles(_Robot(ControlBox(BoxSettings(robot="fr3")), readings), script, needs_torque)
    return np.array(
        [_time_cycles(_Robot(None, readings), script, needs_torque) for _ in range(ROUNDS)]
    )


def run() -> Iterator[Figure]:
    model = Dynamics().model
    data = mujoco.MjData(model)
    data.qpos[:7] = READY
    for name, case in cases().items():
        (median, _), (high, answer) = 1e6 * np.percentile(played_back(*case), [50, 99], (0, 1))
        (peer,) = median_seconds(lambda: mujoco.mj_inverse(model, data), rounds=5001)
        detail = (
            f"{high / peer / 1e6:.1f} times mj_inverse; {answer:.0f} until the answer; "
            f"the median is {median:.0f}"
        )
        yield Figure(f"{name}, µs at the 99th percentile", high, detail, at_most=GOAL)
