"""Running a device function for each index of a range, on either device. It serves the loops that need no tuning."""

import functools
from collections.abc import Callable
from typing import Any, Protocol

from mxsample.engine.backend import Backend
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.dtypes import INT64
from mxsample.engine.errors import MXNetError
from mxsample.engine.kernels.codegen import generate_device_function, numbered
from mxsample.engine.kernels.precision import arity
from mxsample.engine.spec import Array

Explain = Callable[[int, Any], MXNetError]
"""Makes a refusal from an index and the value that was found there."""


class OnDevice(Protocol):
    """A Call, or anything else that belongs to a device."""

    @property
    def backend(self) -> Backend: ...


def watch(call: OnDevice, explain: Explain) -> Array:
    """A flag through which a gpu kernel refuses for a single reason."""
    return call.backend.watch(lambda reason, index, value: explain(index, value))


@functools.cache
def _cpu_loop(body: Any, refuses: bool) -> Any:
    names = numbered("argument", arity(body) - 1)
    step, loop = f"work(index, {', '.join(names)})", "for index in range(start, stop):"
    lines = [loop, f" {step}"]
    if refuses:  # A loop that cannot be left early is one that LLVM can vectorise. A second one finds the fault.
        lines = ["faults = 0", loop, f" faults += not {step}[0]", "if faults == 0: return None"]
        lines += [loop, f" ok, value = {step}", " if not ok: return index, value"]
    return generate_device_function(f"each_{body.__name__}", ["start", "stop", *names], lines, work=body)


@functools.cache
def _gpu_loop(body: Any, refuses: bool) -> Any:
    from mxsample.engine.gpu.refusals import refuse
    from mxsample.engine.gpu.threads import grid_index, grid_stride

    names = numbered("argument", arity(body) - 1)
    step = f"work(index, {', '.join(names)})"
    lines = [f" ok, value = {step}", " if not ok: refuse(flag, 0, index, value)"] if refuses else [f" {step}"]
    loop = ["for index in range(first(), count, stride()):", *lines]
    scope = {"work": body, "refuse": refuse, "first": grid_index, "stride": grid_stride}
    return generate_device_function(f"each_{body.__name__}", ["count", *names, *["flag"] * refuses], loop, **scope)


def _on_gpu(call: OnDevice, body: Any, count: int, signature: tuple[Any, ...], explain: Explain | None) -> Any:
    from mxsample.engine.gpu.compiler import compile_kernel
    from mxsample.engine.gpu.refusals import FLAG
    from mxsample.engine.gpu.threads import THREADS, blocks_for

    refuses = explain is not None
    launch = compile_kernel(_gpu_loop(body, refuses), INT64, *signature, *[FLAG] * refuses)
    run = functools.partial(launch, blocks_for(count), THREADS, count)
    return run if explain is None else lambda *arguments: run(*arguments, watch(call, explain))


def for_each(
    call: OnDevice, body: Any, count: int, cost_ns: float, *signature: Any, explain: Explain | None = None
) -> Callable[..., Any]:
    """A function of `*arguments` that runs `body(index, *arguments)` for each index below `count`.

    With `explain`, the body returns (ok, value), and the first index that is not ok is refused. It may be run twice.
    """
    if call.backend.ctx.device_type == "gpu":
        return _on_gpu(call, body, count, signature, explain)
    from mxsample.engine.cpu.compiler import compile_kernel

    loop = compile_kernel(_cpu_loop(body, explain is not None), INT64, INT64, *signature)
    if explain is None:
        return in_parts(loop, count, cost_ns)

    def task(*arguments: Any) -> None:
        fault = loop(*arguments)
        if fault:
            raise explain(*fault)

    return in_parts(task, count, cost_ns)
