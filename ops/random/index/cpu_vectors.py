"""Numba intrinsics that work on a whole block of classes at once, as LLVM vectors.

LLVM splits a vector to fit the processor, so the order of a sum is the same with AVX2, AVX-512 or NEON.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from mxsample.engine.cpu.buffers import Pointer
from mxsample.ops.random.index.definition import BLOCK

_INT32, _DOUBLE = ir.IntType(32), ir.DoubleType()


def _lane_numbers(numbers: Any) -> Any:
    return ir.Constant(ir.VectorType(_INT32, len(numbers)), list(numbers))


def _load(builder: Any, address: Any) -> Any:
    """The block at `address`, with float16 widened to float32."""
    element = address.type.pointee
    block = builder.load(builder.bitcast(address, ir.VectorType(element, BLOCK).as_pointer()), align=1)
    return builder.fpext(block, ir.VectorType(ir.FloatType(), BLOCK)) if element == ir.HalfType() else block


def _splat(builder: Any, value: Any) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(value.type, BLOCK), ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(single, single, _lane_numbers([0] * BLOCK))


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while vector.type.count > 1:
        half = vector.type.count // 2
        vector = combine(
            *(builder.shuffle_vector(vector, vector, _lane_numbers(range(start, start + half))) for start in (0, half))
        )
    return builder.extract_element(vector, _INT32(0))


def _any(builder: Any, flags: Any) -> Any:
    return builder.icmp_unsigned("!=", builder.bitcast(flags, ir.IntType(BLOCK)), ir.IntType(BLOCK)(0))


@intrinsic
def fold_block(typing: Any, block: Any, skipped: Any) -> Any:
    """The float64 sum of a block without its first `skipped` elements, and whether any element is negative.

    A fold by halves does not change when its input is rotated, so zeros in front act as the padding at a row's end.
    """
    result = types.Tuple((types.float64, types.boolean))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = _load(builder, arguments[0])
        zeros = ir.Constant(values.type, None)
        negative = _any(builder, builder.fcmp_ordered("<", values, zeros))
        counted = builder.icmp_signed(">=", _lane_numbers(range(BLOCK)), _splat(builder, arguments[1]))
        values = builder.select(counted, values, zeros)
        if values.type.element != _DOUBLE:
            values = builder.fpext(values, ir.VectorType(_DOUBLE, BLOCK))
        return context.make_tuple(builder, result, [_fold(builder, values, builder.fadd), negative])

    return result(block, types.int32), generate


@intrinsic
def view(typing: Any, buffer: Any, dtype: Any) -> Any:
    """`view(buffer, np.int32)`: the same memory as elements of another dtype."""
    pointer = Pointer(str(dtype.dtype))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(pointer))

    return pointer(buffer, dtype), generate
