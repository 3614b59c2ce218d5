"""Numba intrinsics for kernels that are compiled apart and joined at run time."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from mxsample.engine.cpu.buffers import pointer_to

_INT64 = ir.IntType(64)
_INTERLEAVED = 4
MASK_BITS = 64


@intrinsic
def call(typing: Any, routine: Any, arguments: Any) -> Any:
    """`call(routine, (a, b, ...))`: a result of `compile_routine` that takes 64-bit integers and buffers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds = list(arguments)
        function_type = context.call_conv.get_function_type(types.int64, kinds)
        function = builder.inttoptr(values[0], function_type.as_pointer())
        items = [builder.extract_value(values[1], index) for index in range(len(kinds))]
        return context.call_conv.call_function(builder, function, types.int64, kinds, items)[1]

    return types.int64(types.int64, arguments), generate


@intrinsic
def interleave_loops_above(typing: Any) -> Any:
    """Have the loops before this call work on several vectors at once. LLVM does so only for very short bodies, but a
    polynomial or a round of Philox is one chain of dependent steps, which leaves half of the processor idle."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        module, seen = builder.module, set()
        hint = module.add_metadata(["llvm.loop.interleave.count", ir.IntType(32)(_INTERLEAVED)])
        for block in builder.function.blocks:
            seen.add(block)
            if block.terminator is not None and block.terminator.operands[-1] in seen:
                loop = ir.MDValue(module, [], str(len(module.metadata)))
                loop.operands = (loop, hint)  # A loop's node must start with itself.
                block.terminator.set_metadata("llvm.loop", loop)
        return context.get_dummy_value()

    return types.none(), generate


@intrinsic
def address_of(typing: Any, buffer: Any) -> Any:
    return types.int64(buffer), lambda context, builder, signature, values: builder.ptrtoint(values[0], _INT64)


@intrinsic
def buffer_at(typing: Any, address: Any, dtype: Any) -> Any:
    pointer = pointer_to(dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(pointer))

    return pointer(types.int64, dtype), generate


@intrinsic
def nan_mask(typing: Any, buffer: Any) -> Any:
    """A word whose bit i tells whether `buffer[i]` is NaN."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(values[0].type.pointee, MASK_BITS)
        block = builder.load(builder.bitcast(values[0], vector.as_pointer()), align=1)
        return builder.bitcast(builder.fcmp_unordered("uno", block, block), _INT64)

    return types.uint64(buffer), generate
