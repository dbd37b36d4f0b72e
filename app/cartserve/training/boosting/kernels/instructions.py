"""Machine instructions that Numba has no name for. Arrays must be contiguous, and go by cell."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

# Callers leave out the first argument, which its stubs do not know.
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic

_INT32, _BYTES = ir.IntType(32), ir.IntType(8).as_pointer()
_PAIR = ir.VectorType(ir.IntType(64), 2)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of the cell that the second argument names in the first."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


@intrinsic
def add_pair(typing: Any, array: Any, cell: Any, first: Any, second: Any) -> Any:
    """Add to two neighbouring integers at once."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = builder.bitcast(
            _address(context, builder, signature, arguments), _PAIR.as_pointer()
        )
        pair = builder.insert_element(_PAIR(None), arguments[2], _INT32(0))
        pair = builder.insert_element(pair, arguments[3], _INT32(1))
        builder.store(builder.add(builder.load(place, align=8), pair), place, align=8)

    return types.void(array, types.int64, types.int64, types.int64), emit


@intrinsic
def prefetch(typing: Any, array: Any, cell: Any) -> Any:
    """Start to bring a cell into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [_BYTES, _INT32, _INT32, _INT32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [_BYTES], kind)
        place = builder.bitcast(_address(context, builder, signature, arguments), _BYTES)
        to_read, into_every_cache, as_data = _INT32(0), _INT32(3), _INT32(1)
        builder.call(function, [place, to_read, into_every_cache, as_data])

    return types.void(array, types.int64), emit


@intrinsic
def atomic_increment(typing: Any, array: Any, cell: Any) -> Any:
    """Returns the integer as it was."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _address(context, builder, signature, arguments)
        return builder.atomic_rmw("add", place, ir.IntType(64)(1), "seq_cst")

    return types.int64(array, types.int64), emit


@intrinsic
def atomic_read(typing: Any, array: Any, cell: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, arguments), "seq_cst", 8)

    return types.int64(array, types.int64), emit
