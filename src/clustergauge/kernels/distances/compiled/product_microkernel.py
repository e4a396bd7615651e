"""The innermost step of a matrix-product tile: dot products, roots and checks, in registers."""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from clustergauge.kernels.compiled.jit import INTERPRETED
from clustergauge.kernels.distances.compiled.microkernel import LANES
from clustergauge.kernels.distances.compiled.vectors import Vectors

PRODUCT_SOURCES = 12
TERMS = 32
_NESTED_SUMS = (16 * TERMS, TERMS)  # rounding grows with a sum's length, so each is kept short


def _microkernel(
    typing: Any,
    sources: Any,
    source_norms: Any,
    at: Any,
    packed: Any,
    target_norms: Any,
    group: Any,
    trusted: Any,
    block: Any,
    doubts: Any,
) -> Any:
    """Write the distances from the sources that begin at `at` to `packed[group]` in `block`.

    `sources` is cut into rectangles of `PRODUCT_SOURCES` × `TERMS`. Where a square is not above the
    share `trusted[0]` of its two norms, that lane's bit is set in `doubts[source]`. Returns whether
    any was.
    """
    kinds = sources, source_norms, at, packed, target_norms, group, trusted, block, doubts

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [
            context.make_array(kind)(context, builder, value)
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(kinds, arguments, strict=True)
        ]
        return _emit(Vectors(context, builder, values[0].data.type.pointee), *values)

    return types.boolean(*kinds), generate


def _emit(
    vectors: Vectors,
    sources: Any,
    source_norms: Any,
    at: Any,
    packed: Any,
    target_norms: Any,
    group: Any,
    trusted: Any,
    block: Any,
    doubts: Any,
) -> Any:
    builder, index, address = vectors.builder, cgutils.intp_t, vectors.address
    height = (
        PRODUCT_SOURCES if vectors.avx512 else PRODUCT_SOURCES // 2
    )  # the sums must fit in the registers
    cells = list(product(range(height), (0, vectors.lanes)))
    width, rectangles, block_width = (
        builder.extract_value(array.shape, 1) for array in (packed, sources, block)
    )
    source_start = builder.mul(builder.mul(at, rectangles), index(TERMS))
    first_lane = builder.mul(group, index(LANES))
    target_start = builder.mul(first_lane, width)

    def dots(row: Any, lane: Any, first: Any, last: Any, lengths: tuple[int, ...]) -> list[Any]:
        sums = [cgutils.alloca_once_value(builder, vectors.constant(0)) for _ in cells]
        step = index(lengths[0] if lengths else 1)
        with cgutils.for_range_slice(builder, first, last, step) as (column, _):
            if lengths:
                stop = builder.add(column, step)
                stop = builder.select(builder.icmp_signed("<", stop, last), stop, last)
                for total, part in zip(
                    sums, dots(row, lane, column, stop, lengths[1:]), strict=True
                ):
                    builder.store(builder.fadd(builder.load(total), part), total)
            else:
                corner = (
                    builder.mul(first, index(PRODUCT_SOURCES - 1)),
                    builder.mul(row, index(TERMS)),
                )
                line = builder.mul(column, index(LANES))
                for total, (down, across) in zip(sums, cells, strict=True):
                    source = address(sources, source_start, *corner, column, down * TERMS)
                    targets = address(packed, target_start, lane, line, across)
                    factors = vectors.broadcast(source), vectors.load(targets)
                    builder.store(vectors.multiply_add(*factors, builder.load(total)), total)
        return [builder.load(total) for total in sums]

    share, any_doubt = vectors.broadcast(trusted.data), cgutils.alloca_once_value(builder, index(0))
    with (
        cgutils.for_range_slice(builder, index(0), index(PRODUCT_SOURCES), index(height)) as (
            row,
            _,
        ),
        cgutils.for_range_slice(builder, index(0), index(LANES), index(2 * vectors.lanes)) as (
            lane,
            _,
        ),
    ):
        found = dots(row, lane, index(0), width, _NESTED_SUMS)
        for dot, (down, across) in zip(found, cells, strict=True):
            norms = builder.fadd(
                vectors.broadcast(address(source_norms, at, row, down)),
                vectors.load(address(target_norms, first_lane, lane, across)),
            )
            squares = vectors.multiply_add(dot, vectors.constant(-2), norms)
            line = builder.mul(builder.add(row, index(down)), block_width)
            out = address(block, line, first_lane, lane, across)
            vectors.store_doubles(vectors.root(squares), out)
            doubtful = builder.fcmp_unordered("<=", squares, builder.fmul(norms, share))
            bits = builder.zext(builder.bitcast(doubtful, ir.IntType(vectors.lanes)), index)
            bits = builder.shl(bits, builder.add(lane, index(across)))
            for mask in (address(doubts, row, down), any_doubt):
                builder.store(builder.or_(builder.load(mask), bits), mask)
    return builder.icmp_signed("!=", builder.load(any_doubt), index(0))


def _in_numpy(
    sources: Any,
    source_norms: Any,
    at: int,
    packed: Any,
    target_norms: Any,
    group: int,
    trusted: Any,
    block: Any,
    doubts: Any,
) -> bool:
    rows = (
        sources[at // PRODUCT_SOURCES]
        .swapaxes(0, 1)
        .reshape(PRODUCT_SOURCES, -1)[:, : packed.shape[1]]
    )
    lanes = slice(group * LANES, (group + 1) * LANES)
    norms = source_norms[at : at + PRODUCT_SOURCES, None] + target_norms[lanes]
    squares = norms - 2 * rows.astype(np.float64) @ packed[group]
    block[:PRODUCT_SOURCES, lanes] = np.sqrt(squares)
    doubts |= ~(squares > trusted[0] * norms) @ (1 << np.arange(LANES))
    return bool(doubts.any())


product_microkernel = _in_numpy if INTERPRETED else intrinsic(_microkernel)
