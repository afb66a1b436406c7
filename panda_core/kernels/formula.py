"""Arithmetic without branches, written once for one number and for eight at a time.

A `formula` is not compiled as a function. Wherever a kernel calls one, it is run in Python on
`Term`s, each of whose operations writes one LLVM instruction. That takes a small part of numba's
time for a function, and serves any mix of floats and `Lanes`.
"""

import functools
import operator
import zlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel import default_manager
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

Function = TypeVar("Function", bound=Callable[..., Any])

WIDTH = 8  # One AVX2 register, or two of NEON's, which then work side by side.
SINGLE, DOUBLE, TRUTH = ir.FloatType(), ir.DoubleType(), ir.IntType(1)
VECTOR, TRUTHS = ir.VectorType(SINGLE, WIDTH), ir.VectorType(TRUTH, WIDTH)
INDEX = ir.IntType(64)
_SUFFIXES = {SINGLE: "f32", DOUBLE: "f64", VECTOR: f"v{WIDTH}f32"}


class VectorType(types.Type):
    """numba's type of `WIDTH` single-precision numbers, or of as many truth values."""

    def __init__(self, name: str) -> None:
        super().__init__(name)


LANES, MASK = VectorType("lanes"), VectorType("mask")
_NUMBA_TYPES = {
    SINGLE: types.float32,
    DOUBLE: types.float64,
    TRUTH: types.boolean,
    INDEX: types.int64,
    VECTOR: LANES,
    TRUTHS: MASK,
}
_LLVM_TYPES = {kind: llvm for llvm, kind in _NUMBA_TYPES.items()}


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, _LLVM_TYPES[kind])


def _arithmetic(name: str, is_reflected: bool = False) -> Callable[["Term", Any], "Term"]:
    def apply(self: "Term", other: Any) -> "Term":
        a, b = alike(other, self) if is_reflected else alike(self, other)
        return Term(self.builder, getattr(self.builder, name)(a, b, flags=("contract",)))

    return apply


def _comparison(symbol: str) -> Callable[["Term", Any], "Term"]:
    return lambda a, b: Term(a.builder, a.builder.fcmp_ordered(symbol, *alike(a, b)))


def equals(a: Any, b: Any) -> Any:
    """In a formula, `a == b`, which Python keeps for telling terms apart."""
    if a.value.type == INDEX and isinstance(b, int):
        return Term(a.builder, a.builder.icmp_signed("==", a.value, INDEX(b)))
    return _comparison("==")(a, b)


def _logic(name: str) -> Callable[["Term", "Term"], "Term"]:
    def apply(a: "Term", b: "Term") -> "Term":
        kind = TRUTHS if TRUTHS in (a.value.type, b.value.type) else TRUTH
        return Term(a.builder, getattr(a.builder, name)(a.converted(kind), b.converted(kind)))

    return apply


class Term:
    """A number or a truth value, or lanes of them, that a formula is being written out for."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value = builder, value

    __add__, __radd__ = _arithmetic("fadd"), _arithmetic("fadd", True)
    __sub__, __rsub__ = _arithmetic("fsub"), _arithmetic("fsub", True)
    __mul__, __rmul__ = _arithmetic("fmul"), _arithmetic("fmul", True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv"), _arithmetic("fdiv", True)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __and__, __or__ = _logic("and_"), _logic("or_")

    def __neg__(self) -> "Term":
        return Term(self.builder, self.builder.fneg(self.value))

    def __abs__(self) -> "Term":
        return call("fabs", self)

    def __invert__(self) -> "Term":
        every = ir.Constant(self.value.type, True)
        return Term(self.builder, self.builder.xor(self.value, every))

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch on a value; use `where`")

    def converted(self, kind: ir.Type) -> ir.Value:
        builder, value = self.builder, self.value
        if value.type == kind:
            return value
        if isinstance(kind, ir.VectorType):
            empty = ir.Constant(kind, ir.Undefined)
            first = builder.insert_element(empty, self.converted(kind.element), INDEX(0))
            zeros = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None)
            return builder.shuffle_vector(first, empty, zeros)
        if value.type == INDEX:
            return builder.sitofp(value, kind)
        if kind == INDEX:
            return builder.fptosi(value, kind)
        return builder.fpext(value, kind) if kind == DOUBLE else builder.fptrunc(value, kind)


def alike(*numbers: Any) -> list[ir.Value]:
    """As lanes if any is; else in double precision, unless single is all that the terms have."""
    kinds = {each.value.type for each in numbers if isinstance(each, Term)}
    kind = next((each for each in (VECTOR, DOUBLE, SINGLE) if each in kinds), DOUBLE)
    return [
        each.converted(kind) if isinstance(each, Term) else constant(kind, each) for each in numbers
    ]


def constant(kind: ir.Type, number: float) -> ir.Constant:
    return kind([SINGLE(float(number))] * WIDTH) if kind == VECTOR else kind(float(number))


def table(numbers: tuple[float, ...], like: Any) -> tuple[Any, ...]:
    """Constants in the precision of a term, read from one place in memory.

    On ARM, LLVM would spend four instructions on the address of each.
    """
    builder, item = like.builder, DOUBLE if like.value.type == DOUBLE else SINGLE
    name = f"table.{item}.{zlib.crc32(repr(numbers).encode())}"
    if name not in builder.module.globals:
        kind = ir.ArrayType(item, len(numbers))
        array = ir.GlobalVariable(builder.module, kind, name)
        array.initializer, array.linkage = kind([item(each) for each in numbers]), "linkonce"
    array = builder.module.globals[name]
    addresses = (builder.gep(array, [INDEX(0), INDEX(n)]) for n in range(len(numbers)))
    return tuple(Term(builder, builder.load(each)) for each in addresses)


def call(name: str, *numbers: Any) -> Term:
    """One of LLVM's functions of numbers."""
    builder = next(each.builder for each in numbers if isinstance(each, Term))
    values = alike(*numbers)
    kind = values[0].type
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(kind, [kind] * len(values)),
        f"llvm.{name}.{_SUFFIXES[kind]}",
    )
    return Term(builder, builder.call(function, values))


def numba_type(result: Any) -> Any:
    if result is None:
        return types.none
    if isinstance(result, tuple):
        return types.BaseTuple.from_types(list(map(numba_type, result)))
    return _NUMBA_TYPES[result.value.type if isinstance(result, Term) else DOUBLE]


def unpacked(builder: ir.IRBuilder, kind: types.Type, value: ir.Value | None) -> Any:
    """A kernel's value as tuples of terms. With None, they only stand for their types."""
    if isinstance(kind, types.BaseTuple):
        return tuple(
            unpacked(builder, part, value and builder.extract_value(value, index))
            for index, part in enumerate(cast(Any, kind))
        )
    llvm_type = default_manager[types.unliteral(kind)].get_value_type()
    return as_argument(kind, builder, value or ir.Constant(llvm_type, ir.Undefined))


@functools.singledispatch
def as_argument(kind: types.Type, builder: ir.IRBuilder, value: ir.Value) -> Any:
    """What a formula gets for a kernel's value. `memory` adds records and arrays."""
    return Term(builder, value)


def packed(context: Any, builder: ir.IRBuilder, result: Any) -> ir.Value:
    if result is None:
        return context.get_dummy_value()
    if isinstance(result, tuple):
        parts = [packed(context, builder, each) for each in result]
        return context.make_tuple(builder, numba_type(result), parts)
    return result.value if isinstance(result, Term) else constant(DOUBLE, result)


def formula(function: Function) -> Function:
    """For kernels and other formulas. It takes and gives numbers, lanes, and tuples of those.

    It also takes records and arrays, as `memory` describes. Other loops, and `if`, may depend on
    constants alone, and are unrolled.
    """
    _define(function, lambda kinds: True, (types.VarArg(types.Any),))
    return function


def _define(function: Any, takes: Callable[[Any], bool], *patterns: tuple[Any, ...]) -> None:
    @functools.cache
    def result_type(*kinds: types.Type) -> types.Type:
        scratch = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), []), "scratch")
        builder = ir.IRBuilder(scratch.append_basic_block())
        return numba_type(function(*(unpacked(builder, kind, None) for kind in kinds)))

    class Typing(AbstractTemplate):
        key = function

        def generic(self, kinds: Any, keywords: Any) -> Any:
            return result_type(*kinds)(*kinds) if takes(kinds) else None

    def write_out(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        terms = (unpacked(builder, *each) for each in zip(signature.args, values, strict=True))
        return packed(context, builder, function(*terms))

    infer_global(function, types.Function(Typing))
    for pattern in patterns:
        lower_builtin(function, *pattern)(write_out)


def _has_lanes(kinds: Any) -> bool:
    return LANES in kinds or MASK in kinds


_EITHER_SIDE = (VectorType, VectorType), (VectorType, types.Any), (types.Any, VectorType)
_ARITHMETIC = "add", "sub", "mul", "truediv", "iadd", "isub", "imul", "itruediv"
for _name in *_ARITHMETIC, "and_", "or_", "iand", "ior", "lt", "le", "gt", "ge":
    _define(getattr(operator, _name), _has_lanes, *_EITHER_SIDE)
for _unary in operator.neg, operator.invert, abs:
    _define(_unary, _has_lanes, (VectorType,))
