"""A few operations on LLVM's vector types, for writing microkernels."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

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
