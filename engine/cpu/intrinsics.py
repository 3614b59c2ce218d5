"""The cpu's versions of the primitives in `engine.kernels.language`, and stack buffers for cpu kernels."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mxsample.engine.cpu.buffers import Pointer, pointer_to


def _bit_cast(source: Any, target: Any) -> Any:
    def reinterpret(typing: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            converted = context.cast(builder, arguments[0], value, source)
            return builder.bitcast(converted, context.get_value_type(target))

        return target(value), generate

    return intrinsic(reinterpret)


float32_bits = _bit_cast(types.float32, types.uint32)
float64_bits = _bit_cast(types.float64, types.uint64)
float32_from_bits = _bit_cast(types.uint32, types.float32)
float64_from_bits = _bit_cast(types.uint64, types.float64)


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    real = types.float32 if a == b == c == types.float32 else types.float64
    return real(real, real, real), lambda context, builder, signature, arguments: builder.fma(*arguments)


@intrinsic
def multiply_high(typing: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), generate


@intrinsic
def leading_zeros(typing: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctlz(arguments[0], cgutils.false_bit)

    return types.uint64(types.uint64), generate


@intrinsic(prefer_literal=True)
def stack_buffer(typing: Any, dtype: Any, length: Any) -> Any:
    """`stack_buffer(np.float32, 256)`: uninitialised memory of constant length, which aliases no argument."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    pointer = pointer_to(dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        with builder.goto_entry_block():
            memory = builder.alloca(context.get_value_type(pointer).pointee, size=length.literal_value)
        memory.align = 64
        return memory

    return pointer(dtype, length), generate


@intrinsic
def view(typing: Any, buffer: Any, like: Any) -> Any:
    """`view(buffer, np.int32)`: the same memory as elements of another dtype, or of that of another buffer."""
    pointer = like if isinstance(like, Pointer) else pointer_to(like)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(pointer))

    return pointer(buffer, like), generate
