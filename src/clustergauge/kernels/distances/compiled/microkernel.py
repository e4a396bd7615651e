"""The innermost step of a distance tile, written in LLVM's vector types.

Left to itself, the compiler keeps the running sums in memory. Here they stay in registers.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from clustergauge.kernels.compiled.jit import INTERPRETED
from clustergauge.kernels.distances.compiled.vectors import Vectors

SOURCES = 4
LANES = 32
_FLOAT32_TERMS = 32  # longer sums go on in float64, to keep six digits


def _microkernel(manhattan: bool) -> Any:
    def microkernel(
        typing: Any, values: Any, rows: Any, packed: Any, group: Any, block: Any
    ) -> Any:
        """Write the distances from `values[rows]` to the lanes of `packed[group]` in `block`."""

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            points, lanes, out = (
                context.make_array(signature.args[i])(context, builder, arguments[i])
                for i in (0, 2, 4)
            )
            # Four rows of sums must fit in the registers, with some to spare.
            wide = Vectors(context, builder, ir.DoubleType())
            row_bits = 2048 if wide.avx512 else 512
            step = min(LANES, row_bits // values.dtype.bitwidth)
            numbers = cgutils.unpack_tuple(builder, arguments[1])
            for lane in range(0, LANES, step):
                _emit(wide, points, lanes, out, numbers, arguments[3], lane, step, manhattan)

        return types.void(values, rows, packed, group, block), generate

    def in_numpy(values: Any, rows: Any, packed: Any, group: int, block: Any) -> None:
        gaps = np.subtract(packed[group], values[list(rows), :, None], dtype=np.float64)
        distances = np.linalg.norm(gaps, 1 if manhattan else 2, axis=1)
        block[:SOURCES, group * LANES : (group + 1) * LANES] = distances

    return in_numpy if INTERPRETED else intrinsic(microkernel)


def _emit(
    wide: Vectors,
    values: Any,
    packed: Any,
    block: Any,
    rows: list[Any],
    group: Any,
    lane: int,
    step: int,
    manhattan: bool,
) -> None:
    builder, scalar, index = wide.builder, values.data.type.pointee, group.type
    vector, doubles = ir.VectorType(scalar, step), ir.VectorType(ir.DoubleType(), step)
    narrow = isinstance(scalar, ir.FloatType)
    width, block_width = (builder.extract_value(array.shape, 1) for array in (values, block))

    def at(array: Any, major: Any, stride: Any, minor: Any, kind: Any) -> Any:
        address = builder.gep(array.data, [builder.add(builder.mul(major, stride), minor)])
        return builder.bitcast(address, kind.as_pointer())

    def zeroed(kind: Any) -> list[Any]:
        return [cgutils.alloca_once_value(builder, ir.Constant(kind, None)) for _ in rows]

    def add(total: Any, term: Any) -> None:
        builder.store(builder.fadd(builder.load(total), term, flags=["contract", "nsz"]), total)

    totals = zeroed(doubles)
    terms = index(_FLOAT32_TERMS) if narrow else width
    with cgutils.for_range_slice(builder, index(0), width, terms) as (first, _):
        sums, last = zeroed(vector), builder.add(first, terms)
        last = builder.select(builder.icmp_signed("<", last, width), last, width)
        with cgutils.for_range(builder, last, first) as column:
            line = builder.add(builder.mul(group, width), column.index)
            targets = builder.load(at(packed, line, index(LANES), index(lane), vector), align=4)
            for row, total in zip(rows, sums, strict=True):
                source = builder.load(at(values, row, width, column.index, scalar))
                single = builder.insert_element(ir.Constant(vector, None), source, index(0))
                first_lane = ir.Constant(ir.VectorType(ir.IntType(32), step), None)
                gap = builder.fsub(targets, builder.shuffle_vector(single, single, first_lane))
                if manhattan:
                    add(total, wide.call(f"fabs.v{step}{scalar.intrinsic_name}", gap))
                else:
                    add(total, builder.fmul(gap, gap, flags=["contract"]))
        for total, part in zip(totals, map(builder.load, sums), strict=True):
            add(total, builder.fpext(part, doubles) if narrow else part)
    column = builder.add(builder.mul(group, index(LANES)), index(lane))
    for source, total in enumerate(map(builder.load, totals)):
        line = builder.mul(index(source), block_width)
        for first in range(0, step, wide.lanes):
            part = wide.pick(total, range(first, first + wide.lanes))
            address = wide.address(block, line, column, first)
            wide.store_doubles(part if manhattan else wide.root(part), address)


euclidean_microkernel = _microkernel(manhattan=False)
manhattan_microkernel = _microkernel(manhattan=True)
