"""The innermost steps of distance tiles, written in LLVM's vector types."""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from clustergauge.kernels.jit import INTERPRETED

_FUSED = ["contract", "nsz"]


class Vectors:
    """Emits code for vectors of one scalar type, each as wide as a register."""

    def __init__(self, context: Any, builder: Any, scalar: Any) -> None:
        features = context.codegen().magic_tuple()[2]
        self.builder, self.scalar = builder, scalar
        self.narrow = isinstance(scalar, ir.FloatType)
        self.avx512 = "+avx512f" in features
        bits = 512 if self.avx512 else 256 if "+avx" in features else 128
        self.lanes = bits // (32 if self.narrow else 64)
        self.type = ir.VectorType(scalar, self.lanes)

    def constant(self, value: float) -> Any:
        return ir.Constant(self.type, [value] * self.lanes)

    def address(self, array: Any, *offsets: Any) -> Any:
        """Of the entry at the sum of `offsets` in a flat array."""
        pointer = array.data
        for offset in offsets:
            step = cgutils.intp_t(offset) if isinstance(offset, int) else offset
            pointer = self.builder.gep(pointer, [step], inbounds=True)
        return pointer

    def load(self, pointer: Any) -> Any:
        return self.builder.load(self.builder.bitcast(pointer, self.type.as_pointer()), align=4)

    def broadcast(self, pointer: Any) -> Any:
        builder = self.builder
        single = builder.insert_element(self.constant(0), builder.load(pointer), cgutils.int32_t(0))
        return self.pick(single, [0] * self.lanes)

    def pick(self, vector: Any, lanes: Any) -> Any:
        choice = ir.Constant(ir.VectorType(cgutils.int32_t, len(lanes)), list(lanes))
        return self.builder.shuffle_vector(vector, vector, choice)

    def store(self, vector: Any, pointer: Any) -> None:
        self.builder.store(vector, self.builder.bitcast(pointer, vector.type.as_pointer()), align=4)

    def store_doubles(self, vector: Any, pointer: Any) -> None:
        doubles = ir.VectorType(ir.DoubleType(), self.lanes)
        self.store(self.builder.fpext(vector, doubles) if self.narrow else vector, pointer)

    def multiply_add(self, first: Any, second: Any, addend: Any) -> Any:
        return self.builder.fadd(
            self.builder.fmul(first, second, flags=_FUSED), addend, flags=_FUSED
        )

    def call(self, name: str, *arguments: Any) -> Any:
        kind = ir.FunctionType(arguments[0].type, [each.type for each in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}")
        return self.builder.call(function, arguments)

    def root(self, squares: Any) -> Any:
        """The square roots of finite numbers, within one unit of the last place."""
        if not self.avx512:
            return self.call(f"sqrt.v{self.lanes}{self.scalar.intrinsic_name}", squares)
        # Newton's steps from a 14-bit estimate take a third of the time of the divider.
        builder, fused, half = self.builder, self.multiply_add, self.constant(0.5)
        name = f"x86.avx512.rsqrt14.{'ps' if self.narrow else 'pd'}.512"
        zero, every_lane = self.constant(0), ir.IntType(self.lanes)(-1)
        inverse = self.call(name, squares, zero, every_lane)
        inverse = builder.select(builder.fcmp_ordered(">", squares, zero), inverse, zero)
        root, slope = builder.fmul(squares, inverse), builder.fmul(inverse, half)
        if not self.narrow:
            error = fused(builder.fneg(root), slope, half)
            root, slope = fused(root, error, root), fused(slope, error, slope)
        return fused(fused(builder.fneg(root), root, squares), slope, root)


# Distances from differences.
#
# Left to itself, the compiler keeps the running sums in memory. Here they stay in registers.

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
        builder.store(builder.fadd(builder.load(total), term, flags=_FUSED), total)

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


# Euclidean distances from products.

PRODUCT_SOURCES = 12
TERMS = 32
_NESTED_SUMS = (16 * TERMS, TERMS)  # rounding grows with a sum's length, so each is kept short


def _product_microkernel(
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
        return _emit_products(Vectors(context, builder, values[0].data.type.pointee), *values)

    return types.boolean(*kinds), generate


def _emit_products(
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
    # The sums must fit in the registers.
    height = PRODUCT_SOURCES if vectors.avx512 else PRODUCT_SOURCES // 2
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


def _products_in_numpy(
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


product_microkernel = _products_in_numpy if INTERPRETED else intrinsic(_product_microkernel)
