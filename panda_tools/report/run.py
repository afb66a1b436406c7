"""A bag's topics on one clock, which starts at zero."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from panda_core.dynamics import EQUATION_TERMS, Dynamics
from panda_tools.report.bag import COMMANDS, DESIRED, FINGERS, STATE_TOPICS, TERMS, Bag, BagError
from panda_tools.report.clock import Clock, is_rising, sampled


class Signal(NamedTuple):
    """`values` is (times, 8): the arm's joints, and the gripper's half gap or its control."""

    time: np.ndarray
    values: np.ndarray

    def at(self, times: np.ndarray) -> np.ndarray:
        """The arm's seven, interpolated."""
        return sampled(times, self.time, self.values[:, :7])


@dataclass
class Run:
    """A signal that was not recorded is None. `arrivals` are the recorder's own times."""

    arm: Dynamics
    notes: list[str]
    arrivals: dict[str, np.ndarray]
    position: Signal | None = None
    velocity: Signal | None = None
    effort: Signal | None = None
    command: Signal | None = None
    desired: Signal | None = None
    desired_velocity: Signal | None = None
    is_real: bool | None = None
    terms: dict[str, Signal] | None = None


def _signal(time: np.ndarray, values: np.ndarray, span: tuple[float, float]) -> Signal | None:
    """Without repeats, which a paused or waiting simulator sends."""
    inside = (time >= span[0]) & (time <= span[1])
    kept = is_rising(time) & inside & np.isfinite(values[:, :7]).all(axis=1)
    if kept.sum() < 2:
        return None
    return Signal(time, values) if kept.all() else Signal(time[kept], values[kept])


def align(bag: Bag, arm: Dynamics, span: tuple[float, float] = (0, np.inf)) -> Run:
    """It empties `bag`, to spare memory."""
    bag.measure_gaps(arm.arm.gripper)
    topics = bag.topics
    name = next((name for name in STATE_TOPICS if name in topics), COMMANDS)
    if name not in topics:
        raise BagError(" ".join(["the bag has no usable joint states or commands.", *bag.notes]))
    clock = Clock(topics[name], bag.notes)
    run = Run(arm, bag.notes, {}, is_real=bag.is_real)
    for topic in dict.fromkeys([name, COMMANDS]):
        if series := topics.get(topic):
            time = clock.of_arrival(series)
            inside = series.received[(time >= span[0]) & (time <= span[1])]
            run.arrivals[topic] = (inside - series.received[0]) / 1e9

    if name != COMMANDS:
        values = topics.pop(name).values
        if fingers := topics.pop(FINGERS, None):
            values[:, 0, 7] = np.interp(
                clock.times, clock.of_arrival(fingers), fingers.values[:, 0, 7]
            )
        run.position, run.velocity, run.effort = (
            _signal(clock.times, values[:, row], span) for row in range(3)
        )
    if series := topics.pop(COMMANDS, None):
        run.command = _signal(clock.of_arrival(series), series.values[:, 0], span)
    if not run.position and not run.command:
        raise BagError(f"there is nothing to show there; the run lasts {clock.times[-1]:.3f} s")

    def stamped(topic: str, field: int = 0) -> Signal | None:
        series = topics.get(topic)
        return _signal(clock.of_stamps(series), series.values[:, field], span) if series else None

    run.desired, run.desired_velocity = stamped(DESIRED), stamped(DESIRED, 1)
    terms = zip(EQUATION_TERMS, map(stamped, TERMS), strict=True)
    run.terms = {term: signal for term, signal in terms if signal}
    topics.clear()
    return run
