"""Eight single-precision numbers in vector registers, which kernels compute with as with one.

The usual operators work on `Lanes`, and a comparison gives a `Mask`. The formulas here also take
plain numbers and truth values, so that one piece of code serves both.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils

from panda_core.kernels.formula import (
    DOUBLE,
    INDEX,
    SINGLE,
    TRUTHS,
    VECTOR,
    WIDTH,
    Term,
    alike,
    call,
    formula,
)
from panda_core.kernels.memory import as_field

# In annotations, each may also be one plain value.
Lanes: TypeAlias = Any
Mask: TypeAlias = Any
EVERY_LANE = 2**WIDTH - 1  # As `bits` gives it.


@formula
def sqrt(x: Lanes) -> Lanes:
    return call("sqrt", x)


@formula
def rint(x: Lanes) -> Lanes:
    """The nearest whole number."""
    return call("rint", x)


@formula
def minimum(a: Lanes, b: Lanes) -> Lanes:
    """A NaN gives way to the other number."""
    return call("minnum", a, b)


@formula
def maximum(a: Lanes, b: Lanes) -> Lanes:
    return call("maxnum", a, b)


@formula
def clip(x: Lanes, lower: Lanes, upper: Lanes) -> Lanes:
    return minimum(maximum(x, lower), upper)


@formula
def copysign(size: Lanes, sign: Lanes) -> Lanes:
    return call("copysign", size, sign)


@formula
def where(condition: Mask, yes: Any, no: Any) -> Any:
    """Of numbers, lanes or tuples of them. Both are computed."""
    if isinstance(yes, tuple):
        return tuple(where(condition, *pair) for pair in zip(yes, no, strict=True))
    like = [Term(condition.builder, VECTOR(None))] * (condition.value.type == TRUTHS)
    values = alike(yes, no, *like)[:2]
    return Term(condition.builder, condition.builder.select(condition.value, *values))


@formula
def spread(x: Any) -> Any:
    """The same number in each lane. In a tuple, that holds for each number."""
    return tuple(map(spread, x)) if isinstance(x, tuple) else Term(x.builder, x.converted(VECTOR))


@formula
def double(x: Any) -> Any:
    """A number, or each in a tuple, in double precision."""
    return tuple(map(double, x)) if isinstance(x, tuple) else Term(x.builder, x.converted(DOUBLE))


@formula
def lane(x: Any, index: Any) -> Any:
    """One lane in double precision, or that lane of each in a tuple."""
    if isinstance(x, tuple):
        return tuple(lane(each, index) for each in x)
    return double(Term(x.builder, x.builder.extract_element(x.value, index.value)))


@formula
def with_lane(x: Lanes, index: Any, number: Any) -> Lanes:
    return Term(x.builder, x.builder.insert_element(x.value, number.converted(SINGLE), index.value))


@formula
def gathered(*numbers: Any) -> Lanes:
    """One of `WIDTH` numbers in each lane."""
    builder = numbers[0].builder
    lanes = spread(numbers[0])
    for index, number in enumerate(numbers):
        lanes = with_lane(lanes, Term(builder, INDEX(index)), number)
    return lanes


@formula
def steps(first: Any, step: Any) -> Lanes:
    """`first` in lane 0, and `step` more in each next lane."""
    return first + step * Term(first.builder, VECTOR([SINGLE(n) for n in range(WIDTH)]))


@formula
def bits(mask: Mask) -> Any:
    """A whole number whose bit n is lane n's truth, and so 0 if no lane is true."""
    builder, value = mask.builder, mask.value
    own = builder.bitcast(value, ir.IntType(WIDTH)) if value.type == TRUTHS else value
    return Term(builder, builder.zext(own, INDEX))


@formula
def any_lane(mask: Mask) -> Any:
    return Term(mask.builder, mask.builder.icmp_unsigned("!=", bits(mask).value, INDEX(0)))


@formula
def lowest_bit(number: Any) -> Any:
    """The number of the first lane in `bits`."""
    return Term(number.builder, number.builder.cttz(number.value, ir.IntType(1)(0)))


def _across(name: str, x: Term) -> Term:
    kind = ir.FunctionType(SINGLE, [VECTOR])
    function = cgutils.get_or_insert_function(
        x.builder.module, kind, f"llvm.vector.reduce.{name}.v{WIDTH}f32"
    )
    return Term(x.builder, x.builder.call(function, [x.value]))


@formula
def least(x: Lanes) -> Any:
    return _across("fmin", x)


@formula
def most(x: Lanes) -> Any:
    return _across("fmax", x)


def is_single(x: Lanes) -> bool:
    """In a formula, whether a number has single precision, for which a shorter series will do."""
    return bool(x.value.type != DOUBLE)


@formula
def read(field: Any) -> Any:
    """A record's array as nested tuples. A last axis of `WIDTH` in single precision is lanes."""
    return as_field(field).load()


@formula
def write(field: Any, content: Any) -> None:
    """The opposite of `read`. It converts numbers to the field's precision, or to lanes."""
    as_field(field).store(content)


def only_if(condition: Any, compute: Callable[[], Any], otherwise: Any) -> Any:
    """In a formula, a term or tuples of them that are computed only if one truth value holds."""
    builder = condition.builder
    before = builder.block
    with builder.if_then(condition.value):
        computed, inside = compute(), builder.block

    def merged(yes: Any, no: Any) -> Any:
        if isinstance(no, tuple):
            return tuple(merged(*pair) for pair in zip(yes, no, strict=True))
        either = builder.phi(no.value.type)
        either.add_incoming(yes.value, inside)
        either.add_incoming(no.value, before)
        return Term(builder, either)

    return merged(computed, otherwise)
