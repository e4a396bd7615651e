"""Asks for memory ahead of a pass over rows. A busy loop would otherwise wait for each row."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from clustergauge.kernels import Array
from clustergauge.kernels.compiled.jit import INTERPRETED, kernel

_LINE = 64  # bytes
_AHEAD = 4096


@kernel()
def prefetch_beyond(values: Array, row: int) -> None:
    """It is only a hint, so it may safely point past the end of `values`."""
    length = values.shape[1] * values.itemsize
    for offset in range(0, min(length, _AHEAD), _LINE):
        _prefetch(values, row * length + max(length, _AHEAD) + offset)


@kernel()
def prefetch_row(values: Array, row: int) -> None:
    """For a pass that jumps from one short row to another."""
    length = values.shape[1] * values.itemsize
    _prefetch(values, row * length)
    _prefetch(values, row * length + length - 1)


@kernel()
def prefetch_listed(values: Array, rows: Array, index: int) -> None:
    """For a pass over `values[rows]` that has reached `index`."""
    length = values.shape[1] * values.itemsize
    row = rows[min(index + 1 + min(_AHEAD // (2 * length), 8), len(rows) - 1)]
    for offset in range(0, min(length, _AHEAD) + _LINE, _LINE):
        _prefetch(values, row * length + offset)


def _typed_prefetch(typing: Any, values: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(values)(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [arguments[1]])
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, keep_close, as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, to_read, keep_close, as_data])

    return types.void(values, types.intp), generate


_prefetch = (lambda values, offset: None) if INTERPRETED else intrinsic(_typed_prefetch)
