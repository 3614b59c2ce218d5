"""The cpu's side of `kernels.loops.for_each`."""

import functools
from typing import Any

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.dtypes import INT64
from mxsample.engine.kernels.codegen import generate_device_function, numbered
from mxsample.engine.kernels.loops import Explain, OnDevice
from mxsample.engine.kernels.precision import arity


@functools.cache
def _loop(body: Any, refuses: bool) -> Any:
    names = numbered("argument", arity(body) - 1)
    step, loop = f"work(index, {', '.join(names)})", "for index in range(start, stop):"
    lines = [loop, f" {step}"]
    if refuses:  # A loop that cannot be left early is one that LLVM can vectorise. A second one finds the fault.
        lines = ["faults = 0", loop, f" faults += not {step}[0]", "if faults == 0: return None"]
        lines += [loop, f" ok, value = {step}", " if not ok: return index, value"]
    return generate_device_function(f"each_{body.__name__}", ["start", "stop", *names], lines, work=body)


def for_each(call: OnDevice, body: Any, count: int, cost_ns: float, signature: Any, explain: Explain | None) -> Any:
    loop = compile_kernel(_loop(body, explain is not None), INT64, INT64, *signature)
    if explain is None:
        return in_parts(loop, count, cost_ns)

    def task(*arguments: Any) -> None:
        fault = loop(*arguments)
        if fault:
            raise explain(*fault)

    return in_parts(task, count, cost_ns)
