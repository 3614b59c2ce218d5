"""The cpu's versions of the primitives in `engine.kernels.language`, and its own: stack buffers and hints."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mxsample.engine.cpu.buffers import Pointer, pointer_to, widen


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


@intrinsic(prefer_literal=True)
def prefetch(typing: Any, buffer: Any, count: Any) -> Any:
    """Start to bring a constant number of elements into the cache. Any address is safe."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start, flag = builder.bitcast(arguments[0], cgutils.voidptr_t), cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [start.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, count.literal_value * buffer.element.itemsize, 64):
            builder.call(function, [builder.gep(start, [flag(offset)]), flag(0), flag(3), flag(1)])
        return context.get_dummy_value()

    return types.none(buffer, count), generate


@intrinsic
def beyond(typing: Any, buffer: Any, bound: Any, is_below: Any) -> Any:
    """A bit for each of 32 elements: whether it is above `bound[0]`, or below it. A NaN on either side sets the bit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, lanes = ir.VectorType(arguments[0].type.pointee, 32), ir.VectorType(cgutils.int32_t, 32)
        values = builder.load(builder.bitcast(arguments[0], kind.as_pointer()), align=1)
        single = builder.insert_element(kind(None), builder.load(arguments[1]), cgutils.int32_t(0))
        pair = widen(builder, values), widen(builder, builder.shuffle_vector(single, single, lanes(None)))
        compare = {"f": builder.fcmp_unordered, "i": builder.icmp_signed}.get(
            buffer.element.kind, builder.icmp_unsigned
        )
        return builder.select(arguments[2], *(builder.bitcast(compare(sign, *pair), lanes.element) for sign in "<>"))

    return types.uint32(buffer, buffer, types.boolean), generate


class _AccessGroup(ir.MDValue):
    def descr(self, buffer: list[str]) -> None:
        buffer.append("distinct !{}\n")


@intrinsic
def end_of_iteration(typing: Any) -> Any:
    """The last statement of a loop's body, for `iterations_are_independent` to find."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.function.last_latch = builder.block
        return context.get_dummy_value()

    return types.none(), generate


@intrinsic(prefer_literal=True)
def iterations_are_independent(typing: Any, interleaved: Any) -> Any:
    """After a loop: no iteration touches what another writes, so it may be vectorised with no test for overlap.

    Without this, LLVM gives up on a loop with many arrays, and runs one whose output is an input an element at a time.
    Unless the constant `interleaved` is 0, the loop works on so many vectors at once: a polynomial is one chain of
    dependent steps, which leaves half of the processor idle. With 1, a short loop is not unrolled first, after
    which it would no longer be vectorised.
    """
    if not isinstance(interleaved, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        module, function = builder.module, builder.function
        if not hasattr(function, "access_group"):
            function.access_group = _AccessGroup(module, [], str(len(module.metadata)))
        for block in function.blocks:
            for instruction in block.instructions:
                if isinstance(instruction, ir.LoadInstr | ir.StoreInstr | ir.CallInstr):
                    instruction.set_metadata("llvm.access.group", function.access_group)
        parallel = module.add_metadata(["llvm.loop.parallel_accesses", function.access_group])
        loop = ir.MDValue(module, [], str(len(module.metadata)))
        count = interleaved.literal_value
        hints = [["llvm.loop.interleave.count", ir.IntType(32)(count)]] * (count > 0)
        hints += [["llvm.loop.unroll.disable"]] * (count == 1)
        loop.operands = (loop, parallel, *map(module.add_metadata, hints))  # A loop's node must start with itself.
        function.last_latch.terminator.set_metadata("llvm.loop", loop)
        return context.get_dummy_value()

    return types.none(interleaved), generate
