"""Which controls a command goes to, by the arm that it names and by its length."""

import math
from typing import NamedTuple

import mujoco
import numpy as np

from panda_core.errors import CommandError
from panda_core.model import unknown_name
from sim_com_node.actuators import control_limits, controls_of
from sim_com_node.drive import Drive


class Route(NamedTuple):
    controls: slice | np.ndarray
    lower: list[float]
    upper: list[float]
    drives: list[Drive]
    spare: list[int]
    """Controls of further actuators on an arm's joints, which that arm's command sets to zero."""


class Routes(dict[tuple[str, int], Route]):
    """No name means the whole model, or a single arm if the length is that arm's."""

    def __init__(self, model: mujoco.MjModel, drives: list[Drive]) -> None:
        lower, upper = control_limits(model)
        arms = [(drive.arm, drive) for drive in drives if drive.arm]
        for arm, drive in arms:
            if own := controls_of(model, arm.actuators.tolist()):
                spare = [index for index in drive.controls.tolist() if index not in own]
                route = Route(
                    np.array(own), lower[own].tolist(), upper[own].tolist(), [drive], spare
                )
                for name in [arm.name, ""] if len(arms) == 1 else [arm.name]:
                    self[name, len(own)] = route
        self["", model.nu] = Route(slice(None), lower.tolist(), upper.tolist(), drives, [])

    def __missing__(self, key: tuple[str, int]) -> Route:
        arm, length = key
        lengths = sorted(count for name, count in self if name == arm)
        if not lengths:
            raise CommandError(unknown_name("arm", arm, [name for name, _ in self if name]))
        alone = f" (or {lengths[0]} for the arm alone)" if lengths[1:] else ""
        raise CommandError(
            f"a command needs {lengths[-1]} values, one for each actuator{alone}, "
            f"but this has {length}"
        )


def require_finite(values: list[float]) -> None:
    for index, value in enumerate(values):
        if not math.isfinite(value):
            raise CommandError(f"every value must be finite, but data[{index}] is {value}")
