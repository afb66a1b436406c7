"""Random numbers for kernels, from the field `random_state` of a record."""

from panda_core.kernels import Record, memory  # noqa: F401 - It lets formulas take records.
from panda_core.kernels.formula import DOUBLE, INDEX, Term, formula

# Knuth's linear congruential generator: one word of state, and the same draws on every machine.
_MULTIPLIER = INDEX(6364136223846793005)
_INCREMENT = INDEX(1442695040888963407)


@formula
def uniform(owner: Record) -> float:
    """Draw a number between 0 and 1."""
    last = owner.random_state
    builder = last.builder
    state = builder.add(builder.mul(last.value, _MULTIPLIER), _INCREMENT)
    owner.random_state = Term(builder, state)
    return Term(builder, builder.uitofp(state, DOUBLE)) * 2.0**-64  # type: ignore[return-value]
