"""Kernels that start as array code, and on the cpu move to a compiled loop once they have been used enough.

Compiling takes as long as some 100,000 small calls, so a graph that runs once must not wait for it; but a training loop
must not pay NumPy's microsecond for each step of a formula. Both tiers do the same arithmetic in the same precision, so
the move changes no bit, unless a float64 from which a result is rounded falls on a boundary. NumPy cannot match a
float64 `fma`, so a float64 loop that has one is compiled at once: a seeded run must repeat exactly.
"""

import collections
import functools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.dtypes import FLOAT64, INT64, DType
from mxsample.engine.kernels.language import BufferOf, Primitive, fma, free_values, is_device_function
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.ops.tensor.declare import on_cpu

CALLS_BEFORE_COMPILING = 24
_ELEMENTS_WORTH_A_CALL = 4096
_ELEMENTS_WORTH_COMPILING = 1 << 24
_NS_PER_ELEMENT = 0.3
_use: collections.Counter[Hashable] = collections.Counter()

stack_buffer, view = Primitive("stack_buffer", {}), Primitive("view", {})


@functools.cache
def _uses_fma(function: Any) -> bool:
    named, enclosed = free_values(function)
    return any(
        value is fma or (is_device_function(value) and _uses_fma(value)) for value in (*named.values(), *enclosed)
    )


def tiered(
    call: Call,
    plain: Kernel,
    loop: Callable[..., Any],
    *constants: Any,
    values: DType = FLOAT64,
    checks: bool = False,
    parts: int = 0,
) -> Kernel:
    """`plain` at first, and later `loop(*constants, *arguments)`. Use is counted by loop and dtypes, over all shapes.

    VALUE parameters reach the loop in the dtype `values`. A loop that `checks` returns true, before it has written
    anything, for input that it does not handle; `plain` then serves or refuses it. With `parts`, the loop's first
    two arguments are a range of that many equal pieces of the work, which the threads share.
    """
    sizes = [spec.size for spec in (*call.inputs, *call.outputs)]
    if not on_cpu(call) or not all(sizes):
        return plain
    signature = (
        *[INT64] * (2 if parts else 0),
        *(BufferOf(value.dtype) if isinstance(value, np.ndarray) else np.result_type(value) for value in constants),
        *(BufferOf(spec.dtype) for spec in call.inputs),
        *[values] * len(call.op.value_params),
        *(BufferOf(spec.dtype) for spec in call.outputs),
    )
    family = (loop, signature)

    @functools.cache
    def compiled() -> functools.partial[Any]:
        from mxsample.engine.cpu.compiler import compile_kernel

        numbers = [value.item() if isinstance(value, np.generic) else value for value in constants]
        kernel = compile_kernel(loop, *signature)
        bound = functools.partial(
            in_parts(kernel, parts, max(sizes) / parts * _NS_PER_ELEMENT) if parts else kernel, *numbers
        )
        return functools.partial(lambda *arguments: bound(*arguments) and plain(*arguments)) if checks else bound

    has_no_twin = call.output.dtype == FLOAT64 and _uses_fma(loop)
    if has_no_twin or _use[family] >= CALLS_BEFORE_COMPILING or max(sizes) >= _ELEMENTS_WORTH_COMPILING:
        return compiled()
    weight = 1 + max(sizes) // _ELEMENTS_WORTH_A_CALL

    def counting(*arguments: Any) -> Any:
        if _use[family] < CALLS_BEFORE_COMPILING:
            _use[family] += weight
            return plain(*arguments)
        # Callers hold on to the kernel, so it is repointed in place, which leaves no Python frame before the loop. It
        # keeps what it pointed to alive, for the threads that are still in there.
        final = compiled()
        kernel.__setstate__((final.func, final.args, None, {"before": (counting, vars(kernel), kernel.args)}))
        return final(*arguments)

    kernel: Any = functools.partial(counting)
    kernel.before = None  # Without an attribute, a partial made from it would bypass it and call `counting` for ever.
    return kernel
