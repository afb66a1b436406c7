"""Random numbers for kernels, from the field `random_state` of a record."""

import numpy as np

from panda_core.kernels import Record
from panda_core.kernels.jit import kernel

# Knuth's linear congruential generator: one word of state, and the same draws on every machine.
_MULTIPLIER = np.uint64(6364136223846793005)
_INCREMENT = np.uint64(1442695040888963407)


@kernel
def uniform(owner: Record) -> float:
    """Draw a number between 0 and 1."""
    owner.random_state = owner.random_state * _MULTIPLIER + _INCREMENT
    return float(owner.random_state * 2.0**-64)
