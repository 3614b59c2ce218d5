"""Numba intrinsics for generated kernels."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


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
