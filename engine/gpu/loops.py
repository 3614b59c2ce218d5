"""The gpu's side of `kernels.loops.for_each`."""

import functools
from typing import Any

from mxsample.engine.dtypes import INT64
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.refusals import FLAG, refuse
from mxsample.engine.gpu.threads import THREADS, blocks_for, grid_index, grid_stride
from mxsample.engine.kernels.codegen import generate_device_function, numbered
from mxsample.engine.kernels.loops import Explain, OnDevice, watch
from mxsample.engine.kernels.precision import arity


@functools.cache
def _loop(body: Any, refuses: bool) -> Any:
    names = numbered("argument", arity(body) - 1)
    step = f"work(index, {', '.join(names)})"
    lines = [f" ok, value = {step}", " if not ok: refuse(flag, 0, index, value)"] if refuses else [f" {step}"]
    loop = ["for index in range(first(), count, stride()):", *lines]
    scope = {"work": body, "refuse": refuse, "first": grid_index, "stride": grid_stride}
    return generate_device_function(f"each_{body.__name__}", ["count", *names, *["flag"] * refuses], loop, **scope)


def for_each(call: OnDevice, body: Any, count: int, cost_ns: float, signature: Any, explain: Explain | None) -> Any:
    refuses = explain is not None
    launch = compile_kernel(_loop(body, refuses), INT64, *signature, *[FLAG] * refuses)
    run = functools.partial(launch, blocks_for(count), THREADS, count)
    return run if explain is None else lambda *arguments: run(*arguments, watch(call, explain))
