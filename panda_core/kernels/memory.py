"""Records and arrays as formulas see them: each use of a field or an item loads or stores it.

A field with a shape is a nested tuple. If its last axis is `WIDTH` singles, or bytes that
stand for truth values, that axis is lanes. So one formula serves a record of plain numbers and a
record of lanes.
"""

import math
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel import default_manager

from panda_core.kernels.formula import INDEX, TRUTH, TRUTHS, WIDTH, Term, as_argument, constant

_BYTE = ir.IntType(8)


def _load(builder: ir.IRBuilder, pointer: ir.Value, item: ir.Type) -> Term:
    value = builder.load(builder.bitcast(pointer, item.as_pointer()), align=1)
    is_truth = getattr(item, "element", item) == _BYTE
    return Term(builder, builder.icmp_unsigned("!=", value, item(None)) if is_truth else value)


def _store(builder: ir.IRBuilder, pointer: ir.Value, item: ir.Type, content: Any) -> None:
    if getattr(item, "element", item) == _BYTE:
        truth = content if isinstance(content, Term) else Term(builder, TRUTH(content))
        value = builder.zext(truth.converted(TRUTH if item == _BYTE else TRUTHS), item)
    elif isinstance(content, Term):
        value = content.converted(item)
    else:
        value = INDEX(content) if item == INDEX else constant(item, content)
    builder.store(value, builder.bitcast(pointer, item.as_pointer()), align=1)


def _flat(terms: Any) -> list[Any]:
    return [each for part in terms for each in _flat(part)] if isinstance(terms, tuple) else [terms]


class _Field:
    """A number or a small array at an address. With `lane`, only that of its last axis."""

    def __init__(
        self, builder: ir.IRBuilder, kind: types.Type, address: ir.Value, lane: Term | None = None
    ) -> None:
        number, shape = getattr(kind, "dtype", kind), getattr(kind, "shape", ())
        item = default_manager[number].get_data_type()
        first, stride = builder.bitcast(address, item.as_pointer()), 1
        if shape[-1:] == (WIDTH,) and (lane is not None or number in (types.float32, types.uint8)):
            shape, stride = shape[:-1], WIDTH
            if lane is None:
                item = ir.VectorType(item, WIDTH)
            else:
                first = builder.gep(first, [lane.value])
        self._builder, self._item, self._shape = builder, item, shape
        self._pointers = [builder.gep(first, [INDEX(n * stride)]) for n in range(math.prod(shape))]

    def load(self) -> Any:
        terms: list[Any] = [_load(self._builder, each, self._item) for each in self._pointers]
        for size in reversed(self._shape):
            terms = [tuple(terms[n : n + size]) for n in range(0, len(terms), size)]
        return terms[0]

    def store(self, content: Any) -> None:
        for pointer, term in zip(self._pointers, _flat(content), strict=True):
            _store(self._builder, pointer, self._item, term)


class _Record:
    def __init__(
        self, kind: types.Record, builder: ir.IRBuilder, value: ir.Value, lane: Term | None = None
    ) -> None:
        vars(self).update(_parts=(kind, builder, value), _lane=lane)

    def __getattr__(self, name: str) -> Any:
        return self._field(name).load()

    def __setattr__(self, name: str, content: Any) -> None:
        self._field(name).store(content)

    def _field(self, name: str) -> _Field:
        kind, builder, value = self._parts
        start = builder.bitcast(value, _BYTE.as_pointer())
        address = builder.gep(start, [INDEX(kind.offset(name))])
        return _Field(builder, kind.typeof(name), address, self._lane)


class _Array:
    """It takes one index at a time, as in `rows[i][j]`, and checks none."""

    def __init__(
        self,
        kind: types.Array,
        builder: ir.IRBuilder,
        value: ir.Value,
        lane: Term | None = None,
        chosen: tuple[ir.Value, ...] = (),
    ) -> None:
        self._parts, self._lane, self._chosen = (kind, builder, value), lane, chosen

    def __getitem__(self, index: Any) -> Any:
        (kind, builder, _), chosen = self._parts, self._choose(index)
        if len(chosen) < kind.ndim:
            return _Array(*self._parts, self._lane, chosen)
        if isinstance(kind.dtype, types.Record):
            return _Record(kind.dtype, builder, self._address(chosen), self._lane)
        return _Field(builder, kind.dtype, self._address(chosen)).load()

    def __setitem__(self, index: Any, content: Any) -> None:
        kind, builder, _ = self._parts
        _Field(builder, kind.dtype, self._address(self._choose(index))).store(content)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in indices(self))

    def _choose(self, index: Any) -> tuple[ir.Value, ...]:
        return *self._chosen, index.value if isinstance(index, Term) else INDEX(index)

    def _member(self, name: str) -> Any:
        kind, builder, value = self._parts
        member = default_manager[kind].get(builder, value, name)
        return member if name == "data" else cgutils.unpack_tuple(builder, member, kind.ndim)

    def _address(self, chosen: tuple[ir.Value, ...]) -> ir.Value:
        kind, builder, _ = self._parts
        data, shape, strides = map(self._member, ("data", "shape", "strides"))
        return cgutils.get_item_pointer2(None, builder, data, shape, strides, kind.layout, chosen)


as_argument.register(types.Record, _Record)
as_argument.register(types.Array, _Array)


def indices(array: Any) -> Iterator[Any]:
    """In a formula, a loop over an array's first axis, as is `for item in array`.

    Its body is written out once, so a round can pass values on only through fields and items.
    """
    builder = array._parts[1]
    with cgutils.for_range(builder, array._member("shape")[len(array._chosen)]) as loop:
        yield Term(builder, loop.index)


def as_field(array: Any) -> _Field:
    """A record's array that a kernel has handed to a formula."""
    kind, builder, _ = array._parts
    return _Field(builder, kind, array._member("data"))


def in_lane(records: Any, lane: Any) -> Any:
    """In a formula, a record of lanes, or an array of such, as one of that lane's numbers."""
    return type(records)(*records._parts, lane)
