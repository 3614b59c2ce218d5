"""Numba intrinsics for generated kernels."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


class _AccessGroup(ir.MDValue):
    def descr(self, buffer: list[str]) -> None:
        buffer.append("distinct !{}\n")


@intrinsic
def blend(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A conditional expression. Unless one value is frozen, LLVM selects between the addresses that they were
    loaded from, and then has to load each element on its own."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        frozen = ir.Instruction(builder.block, values[1].type, "freeze", [values[1]])
        builder._insert(frozen)
        return builder.select(values[0], frozen, values[2])

    return if_false(types.boolean, if_false, if_false), generate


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


@intrinsic
def call_ufunc_loop(typing: Any, loop: Any, data: Any, buffers: Any, lengths: Any, steps: Any) -> Any:
    """Call the inner loop of a NumPy ufunc, at the address `loop`, on tuples of buffers, lengths and steps in bytes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word, arrays = ir.IntType(64), []
        for items in values[2:]:
            numbers = cgutils.unpack_tuple(builder, items)
            with builder.goto_entry_block():
                arrays.append(builder.alloca(word, size=len(numbers)))
            for index, number in enumerate(numbers):
                value = number if number.type == word else builder.ptrtoint(number, word)
                builder.store(value, builder.gep(arrays[-1], [word(index)]))
        kind = ir.FunctionType(ir.VoidType(), [*[word.as_pointer()] * 3, word])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), [*arrays, values[1]])
        return context.get_dummy_value()

    integers = [types.UniTuple(types.int64, len(each)) for each in (lengths, steps)]
    return types.none(types.int64, types.int64, buffers, *integers), generate
