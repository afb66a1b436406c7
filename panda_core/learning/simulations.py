"""Many simulations of one model, which can be pickled and drawn."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch


class Simulations(Batch):
    """`outputs` are the derived fields to keep. A pickle has them again after its next step."""

    def __init__(
        self, model: mujoco.MjModel, count: int, threads: int, outputs: Sequence[str] = ()
    ) -> None:
        super().__init__(model, count, threads)
        self._outputs = outputs
        self.varied: set[str] = set()
        for name in outputs:
            self.bind(name)

    def __reduce__(self) -> tuple[Any, ...]:
        varied = {name: self.expand(name) for name in sorted(self.varied)}
        return _restore, ((self.model, self.nsim, self.nthread, self._outputs), self.state, varied)

    def scale(self, ids: np.ndarray, factors: np.ndarray, *fields: str) -> None:
        """Set model fields to the model's own values times `factors`, one row for each of `ids`."""
        for name in fields:
            self.varied.add(name)
            own = getattr(self.model, name)
            shape = factors.shape + (1,) * (own.ndim + 1 - factors.ndim)
            self.expand(name)[ids] = own * factors.reshape(shape)


def _restore(arguments: tuple[Any, ...], state: np.ndarray, varied: dict[str, Any]) -> Simulations:
    simulations = Simulations(*arguments)
    simulations.varied.update(varied)
    for name, values in varied.items():
        simulations.expand(name)[:] = values
    if "body_mass" in varied:
        simulations.set_const()
        if "eq_data" in varied:  # That has moved the anchors of welds to the model's start.
            simulations.expand("eq_data")[:] = varied["eq_data"]
    simulations.state[:] = state
    return simulations
