"""Sharing the parts of a compiled kernel among threads without the GIL. Importing this module imports Numba.

Waking a thread and handing it the GIL takes about as long as adding a million numbers. So a worker that has helped with
one call watches a *board* for a short while, on which the next call is posted, as the threads of OpenMP do.
"""

import ctypes
import functools
import os
import struct
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, registry
from numba.extending import intrinsic

from mxsample.engine.cpu import pipeline
from mxsample.engine.cpu.buffers import Pointer
from mxsample.engine.cpu.compiler import compile_kernel, compiled_kernels
from mxsample.engine.cpu.parallel import FIRST_PART, WANTED, WATCHING
from mxsample.engine.cpu.routines import address_of
from mxsample.engine.dtypes import INT64
from mxsample.engine.kernels.codegen import generate_function, listed, numbered
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, device

# The rest of the board: whether a call is posted, how its parts stand, and what to call for each.
_IS_TAKEN, _UNCLAIMED, _UNFINISHED, _STATUS = range(2, 6)
_ADAPTER, _KERNEL, _WORDS, _COUNT, _STEP, _PARTS, _HAS_SCRATCH = range(6, 13)
_YIELDS_WHILE_WATCHING = 200
"""About 0.1 ms. Between looks, any other thread that wants the core gets it."""
_LOOKS_BEFORE_YIELDING = 1 << 17
"""The last part is usually microseconds from its end, whereas on a busy machine to yield may cost milliseconds."""
_WORD = ir.IntType(64)


def _atomic(operation: str) -> Any:
    """An intrinsic of a board, a place and an operand, which returns the earlier value."""

    def change(typing: Any, board: Any, place: Any, operand: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.atomic_rmw(operation, builder.gep(values[0], [values[1]]), values[2], "seq_cst")

        return types.int64(board, types.int64, types.int64), generate

    return intrinsic(change)


_add, _raise_to, _exchange = map(_atomic, ("add", "max", "xchg"))


@intrinsic
def _read(typing: Any, board: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(builder.gep(values[0], [values[1]]), "acquire", 8)

    return types.int64(board, types.int64), generate


@intrinsic
def _call_c(typing: Any, address: Any, words: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function = builder.inttoptr(values[0], ir.FunctionType(_WORD, [_WORD] * len(words)).as_pointer())
        return builder.call(function, cgutils.unpack_tuple(builder, values[1]))

    return types.int64(types.int64, words), generate


@device
def _take_part(board: Buffer, rank: Index, scratch: Index) -> bool:
    """Run one part, if any is left. The call cannot end once a part is claimed, so the rest is read only then.

    Each thread starts in its own share of the range, which is likely to be in its cache from the call before.
    """
    if _read(board, _UNCLAIMED) <= 0 or _add(board, _UNCLAIMED, -1) <= 0:
        return False
    part = rank * board[_PARTS] // (board[WANTED] + 1) % board[_PARTS]
    while _read(board, FIRST_PART + part) or _exchange(board, FIRST_PART + part, 1):
        part = (part + 1) % board[_PARTS]
    start = part * board[_STEP]
    stop = min(start + board[_STEP], board[_COUNT])
    words = board[_KERNEL], start, stop, board[_WORDS], scratch * board[_HAS_SCRATCH]
    _raise_to(board, _STATUS, _call_c(board[_ADAPTER], words))
    _add(board, _UNFINISHED, -1)
    return True


def _watch(give_way: Index, board: Buffer, scratch: Buffer) -> None:
    rank, idle = _add(board, WATCHING, 1), 0
    while idle < _YIELDS_WHILE_WATCHING and rank < _read(board, WANTED):
        idle = 0 if _take_part(board, rank + 1, address_of(scratch)) else idle + 1
        if idle:
            _call_c(give_way, ())
    _add(board, WATCHING, -1)


def _post(
    give_way: Index, adapter: Index, kernel: Index, board: Buffer, count: Index, step: Index,
    has_scratch: Index, words: Buffer,
) -> Index:  # fmt: skip
    if _exchange(board, _IS_TAKEN, 1):  # Another thread's call has the workers.
        return _call_c(adapter, (kernel, 0, count, address_of(words), 0))
    board[_ADAPTER], board[_KERNEL], board[_WORDS] = adapter, kernel, address_of(words)
    board[_COUNT], board[_STEP], board[_STATUS], board[_HAS_SCRATCH] = count, step, 0, has_scratch
    board[_PARTS] = board[_UNFINISHED] = (count + step - 1) // step
    for part in range(board[_PARTS]):
        board[FIRST_PART + part] = 0
    _exchange(board, _UNCLAIMED, board[_PARTS])
    looks = 0
    while _read(board, _UNFINISHED):
        looks += not _take_part(board, 0, 0)
        if looks > _LOOKS_BEFORE_YIELDING:
            _call_c(give_way, ())
    status = board[_STATUS]
    _exchange(board, _IS_TAKEN, 0)
    return status


def _code(kind: Any) -> str:
    """That of `struct` for the word that holds an argument. An array is given by its `id`."""
    return "d" if isinstance(kind, types.Float) else "q" if getattr(kind, "signed", False) else "Q"


@functools.cache
def _adapter(result: Any, kinds: tuple[Any, ...]) -> int:
    """The address of `adapter(kernel, start, stop, words, scratch)`, which calls any kernel of these types.

    Unless the address `scratch` is 0, it replaces the kernel's last argument.
    LLVM makes it in a few milliseconds, where Numba would take a hundred times as long.
    """
    context = registry.cpu_target.target_context
    module = context.create_module("adapter")
    function = ir.Function(module, ir.FunctionType(_WORD, [_WORD] * 5), f"mxsample adapter {result} {kinds}")
    builder = ir.IRBuilder(function.append_basic_block())

    def load(address: Any, offset: int, kind: Any) -> Any:
        return builder.load(builder.inttoptr(builder.add(address, _WORD(offset)), kind.as_pointer()))

    kernel, *arguments, words, scratch = function.args
    for place, kind in enumerate(kinds[2:]):
        word = load(words, 8 * place, ir.DoubleType() if _code(kind) == "d" else _WORD)
        wanted = context.get_value_type(kind)
        if isinstance(kind, Pointer):
            arguments.append(load(word, object.__basicsize__, wanted))
        else:
            arguments.append((builder.fptrunc if _code(kind) == "d" else builder.trunc)(word, wanted))
    if isinstance(kinds[-1], Pointer):
        own = builder.inttoptr(scratch, arguments[-1].type)
        arguments[-1] = builder.select(cgutils.is_null(builder, scratch), arguments[-1], own)
    callee = builder.inttoptr(kernel, context.call_conv.get_function_type(result, kinds).as_pointer())
    status = context.call_conv.call_function(builder, callee, result, kinds, arguments)[1]
    builder.ret(_WORD(0) if result == types.none else builder.zext(status, _WORD))
    engine = context.codegen()._engine
    engine.add_module(llvm.parse_assembly(str(module)))
    engine.finalize_object()
    return int(engine.get_function_address(function.name))


def shared(task: Callable[..., Any]) -> tuple[Any, ...]:
    """`watch(board, scratch)` for the workers and `post(board, count, step, has_scratch, *arguments)`, or else nothing.

    `post` returns the largest status of the parts, or None if an argument does not fit its type. With `has_scratch`, a
    worker passes its own scratch memory in the place of the last argument.
    """
    compiled = compiled_kernels.get(task)
    if compiled is None or not hasattr(os, "sched_yield"):
        return ()
    result, kinds = types.unliteral(compiled.signature.return_type), compiled.signature.args
    if result not in (types.none, types.boolean, types.int64) or kinds[:2] != (types.int64,) * 2:
        return ()
    give_way, integers = ctypes.cast(ctypes.CDLL(None).sched_yield, ctypes.c_void_p).value, BufferOf(INT64)
    watch = compile_kernel(_watch, INT64, integers, integers)
    post = compile_kernel(_post, INT64, INT64, INT64, integers, INT64, INT64, INT64, integers)
    with pipeline.compiling():
        adapter = _adapter(result, kinds)
    address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    names = numbered("argument", len(kinds) - 2)
    words = [f"id({name})" if isinstance(kind, Pointer) else name for name, kind in zip(names, kinds[2:], strict=True)]
    body = [
        f"try: pack(words := empty({len(names)}), 0, {listed(words)})",
        "except (error, OverflowError): return None",
        "return post(board, count, step, has_scratch, words)",
    ]
    scope = {"post": functools.partial(post, give_way, adapter, address), "empty": np.empty, "error": struct.error}
    scope["pack"] = struct.Struct("".join(map(_code, kinds[2:]))).pack_into
    return functools.partial(watch, give_way), generate_function(
        "post", ["board", "count", "step", "has_scratch", *names], body, scope
    )
