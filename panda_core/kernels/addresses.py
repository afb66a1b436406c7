"""Calls from one entry point to another, by its address.

numba optimises a function anew with each one that calls it by name, which takes seconds for a large
one. Called by its address, it is compiled and cached once.
"""

from collections.abc import Callable
from typing import Any, cast

from numba import types
from numba.extending import intrinsic

from panda_core.kernels.jit import types_of


def address_of(function: Any, *arguments: object) -> int:
    """Compile or load an entry point that returns a float, for arguments of these types."""
    kinds = types_of(arguments)
    function.compile(kinds)
    result = function.overloads[kinds]
    assert result.signature.return_type == types.float64
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def _call(typing: Any, address: types.Type, arguments: Any) -> Any:
    def write_out(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, kinds = context.call_conv, tuple(arguments)
        pointer = convention.get_function_type(types.float64, kinds).as_pointer()
        function = builder.inttoptr(values[0], pointer)
        each = [builder.extract_value(values[1], index) for index in range(len(kinds))]
        return convention.call_function(builder, function, types.float64, kinds, each)[1]

    return types.float64(address, arguments), write_out


# In a kernel, `call(address, (a, b))`. Nothing checks that the types are those of `address_of`.
call = cast(Callable[[int, tuple[Any, ...]], float], intrinsic(_call))
