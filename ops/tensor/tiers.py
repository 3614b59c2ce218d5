"""Kernels that start as array code, and on the cpu move to a compiled loop once they have been used enough.

A graph that runs once must not wait for a compiler, but a training loop must not pay NumPy's microsecond for each step
of a formula. Both tiers do the same arithmetic in the same order, so the move changes no bit.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.cpu.background import Compilation, until_compiled
from mxsample.engine.cpu.parallel import SHARING_THRESHOLD_NS, in_parts
from mxsample.engine.cpu.tiling import SMALLEST_TILED_SIZE
from mxsample.engine.dtypes import FLOAT64, DType
from mxsample.engine.kernels.language import BufferOf, Primitive
from mxsample.engine.prepare import Call
from mxsample.engine.regions.kernels import array_code_ns
from mxsample.engine.regions.terms import Routine
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Spec
from mxsample.ops.tensor.declare import on_cpu, with_stand_in

_NS_PER_ELEMENT = 0.3

stack_buffer, view = Primitive("stack_buffer", {}), Primitive("view", {})


@functools.cache
def compilation_of(*loops: tuple[Callable[..., Any], tuple[Any, ...]]) -> Compilation:
    """The compilation of a loop with its signature. For several, its result is a list."""

    def build() -> Any:
        from mxsample.engine.cpu.compiler import compile_kernel

        kernels = [compile_kernel(loop, *signature) for loop, signature in loops]
        return kernels if len(kernels) > 1 else kernels[0]

    return Compilation(build)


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
    specs = call.inputs + call.outputs
    sizes = [spec.size for spec in specs]
    if not on_cpu(call) or not all(sizes):
        return plain
    kinds = [BufferOf(value.dtype) if value.__class__ is np.ndarray else value.__class__ for value in constants]
    dtypes: list[Any] = [spec.dtype for spec in specs]
    dtypes[len(call.inputs) : len(call.inputs)] = [values.type] * len(call.op.value_params)
    compilation = _compilation_for(loop, (*[int] * (2 if parts else 0), *kinds), *dtypes)
    work = call.output.size if checks else max(sizes)  # A look-up reads only a part of its input.
    if checks and parts and work * _NS_PER_ELEMENT >= SHARING_THRESHOLD_NS:
        call.late_refusals.append("indices")  # Another part may have written by then.

    numbers = [value.item() if isinstance(value, np.generic) else value for value in constants]

    def bind(kernel: Any) -> Kernel:
        whole = in_parts(kernel, parts, work * _NS_PER_ELEMENT / parts) if parts else kernel
        bound = functools.partial(whole, *numbers)
        return (lambda *arguments: bound(*arguments) and plain(*arguments)) if checks else bound

    ready = compilation.result
    kernel: Any = bind(ready) if ready else until_compiled(plain, array_code_ns(call), compilation, bind)
    kernel.routine = lambda: Routine(loop, (0, parts, *constants) if parts else constants, values, checks, work=work)
    kernel.threaded_loop = compilation if parts > 1 else None
    kernel.loop = ready and functools.partial(ready, *(0, parts) * (parts > 0), *numbers)
    return kernel


def offer_resized(kernel: Any, lengths_of: Callable[..., Any]) -> None:
    """Let a compiled result of `tiered`, without `checks`, serve new shapes (see ndarray/families.py).

    `lengths_of(*input_specs)` gives the outputs' shapes and the loop's first arguments, or None.
    """

    def resized(inputs: Sequence[Spec], lengths: Any) -> Any:
        found = lengths_of(*inputs) if lengths is None and 0 < inputs[0].size < SMALLEST_TILED_SIZE else None
        return found and (found[0], functools.partial(loop.func, *found[1], *loop.args[len(found[1]) :]))

    loop: Any = getattr(kernel, "loop", None)
    if loop:
        kernel.resized = resized


def offer_stand_in(kernel: Any, lengths_of: Callable[..., Sequence[int]]) -> Kernel:
    """As `offer_resized`, for a loop that leaves shapes to inference. `lengths_of` takes the kernel's arguments."""

    def stand_in(*arguments: Any) -> Any:
        lengths = lengths_of(*arguments)
        return loop.func(*lengths, *loop.args[len(lengths) :], *arguments)

    loop: Any = getattr(kernel, "loop", None)
    return with_stand_in(kernel, stand_in) if loop else kernel


@functools.lru_cache(maxsize=None, typed=True)
def _compilation_for(loop: Callable[..., Any], constants: tuple[Any, ...], *arguments: Any) -> Compilation:
    """A type stands for a number, and among `arguments` a dtype for an array."""
    kinds = [*constants, *(kind if isinstance(kind, type) else BufferOf(kind) for kind in arguments)]
    return compilation_of((loop, tuple(np.dtype(kind) if isinstance(kind, type) else kind for kind in kinds)))
