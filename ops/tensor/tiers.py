"""Kernels that start as array code, and on the cpu move to a compiled loop once they have been used enough.

Compiling takes as long as some 100,000 small calls, so a graph that runs once must not wait for it; but a training loop
must not pay NumPy's microsecond for each step of a formula. Both tiers do the same arithmetic in the same precision,
with sums of float32 in float64, so the move changes a result only if such a sum falls on a rounding boundary.
"""

import collections
import functools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT16, FLOAT32, INT64, DType
from mxsample.engine.kernel import Buffer, BufferOf, Index, rebind
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Compute, Kernel
from mxsample.engine.spec import Array
from mxsample.ops.tensor.declare import on_cpu

CALLS_BEFORE_COMPILING = 24
_ELEMENTS_WORTH_A_CALL = 4096
_use: collections.Counter[Hashable] = collections.Counter()


def compiled(loop: Callable[..., Any], *signature: Any) -> Callable[..., Any]:
    from mxsample.engine.cpu.compiler import compile_kernel

    return compile_kernel(loop, *signature)


def buffers(*dtypes: DType) -> list[BufferOf]:
    return [BufferOf(dtype) for dtype in dtypes]


def tiered(call: Call, plain: Kernel, build: Callable[[], Kernel]) -> Kernel:
    """`plain` at first, and later what `build` returns. Use is counted by loop and dtype, over all shapes."""
    specs = (*call.inputs, *call.outputs)
    if not on_cpu(call) or not all(spec.size for spec in specs):
        return plain
    family = (build.__code__, call.op, call.output.dtype)
    if _use[family] >= CALLS_BEFORE_COMPILING:
        return build()
    weight = 1 + max(spec.size for spec in specs) // _ELEMENTS_WORTH_A_CALL

    def counting(*arguments: Any) -> Any:
        nonlocal current
        if _use[family] < CALLS_BEFORE_COMPILING:
            _use[family] += weight
            return plain(*arguments)
        current = build()
        return current(*arguments)

    current: Kernel = counting
    return lambda *arguments: current(*arguments)


def for_arrays(formula: Any, xp: Any) -> Any:
    """A `@device` formula, with its NumPy functions taken from `xp`, so that it applies to whole arrays."""

    def translate(value: Any) -> Any:
        return xp if value is np else for_arrays(value, xp) if hasattr(value, "device_inline") else value

    return rebind(formula, translate)


@functools.cache
def _map_loop(formula: Any, arity: int) -> Callable[..., None]:
    def map_one(count: Index, data: Buffer, out: Buffer) -> None:
        for i in range(count):
            out[i] = formula(data[i])

    def map_two(count: Index, first: Buffer, second: Buffer, out: Buffer) -> None:
        for i in range(count):
            out[i] = formula(first[i], second[i])

    return map_one if arity == 1 else map_two


def from_formula(formula: Any) -> Compute:
    """The compute function of an arithmetic formula in one or two arrays of the result's shape.

    Its constants must be float32, which neither NumPy nor Numba lets widen an operand.
    """

    def compute(call: Call) -> Kernel:
        on_arrays = for_arrays(formula, call.xp)
        dtypes = [spec.dtype for spec in (*call.inputs, call.output)]
        working = FLOAT32 if call.output.dtype == FLOAT16 else call.output.dtype

        def plain(*arrays: Array) -> None:
            arrays[-1][...] = on_arrays(*(array.astype(working, copy=False) for array in arrays[:-1]))

        def build() -> Kernel:
            loop = compiled(_map_loop(formula, len(call.inputs)), INT64, *buffers(*dtypes))
            return lambda *arrays: loop(arrays[0].size, *arrays)

        return tiered(call, plain, build) if len(set(dtypes)) == 1 and working.kind == "f" else plain

    return compute
