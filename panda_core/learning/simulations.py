"""Many simulations of one model, which can be pickled and drawn."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

_VARIED = "body_mass", "body_inertia", "geom_friction", "dof_damping"


class Simulations(Batch):
    """`outputs` are the derived fields to keep. A pickle has them again after its next step."""

    def __init__(
        self, model: mujoco.MjModel, count: int, threads: int, outputs: Sequence[str] = ()
    ) -> None:
        super().__init__(model, count, threads)
        self._outputs = outputs
        for name in outputs:
            self.bind(name)

    def __reduce__(self) -> tuple[Any, ...]:
        varied = {name: self.expanded(name) for name in _VARIED}
        varied = {name: values for name, values in varied.items() if values is not None}
        return _restore, ((self.model, self.nsim, self.nthread, self._outputs), self.state, varied)

    def scale(self, ids: np.ndarray, factors: np.ndarray, *fields: str) -> None:
        """Set model fields to the model's own values times `factors`, one row for each of `ids`."""
        for name in fields:
            assert name in _VARIED
            own = getattr(self.model, name)
            shape = factors.shape + (1,) * (own.ndim + 1 - factors.ndim)
            self.expand(name)[ids] = own * factors.reshape(shape)


def _restore(arguments: tuple[Any, ...], state: np.ndarray, varied: dict[str, Any]) -> Simulations:
    simulations = Simulations(*arguments)
    for name, values in varied.items():
        simulations.expand(name)[:] = values
    if "body_mass" in varied:
        simulations.set_const()
    simulations.state[:] = state
    return simulations
