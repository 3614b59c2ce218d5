"""The cpu's loop for a large formula that broadcasts nothing. Importing this module imports Numba.

It reads the arrays where they lie. The general driver first copies each tile into rows, which takes as long as a cheap
density itself.
"""

import dataclasses
import functools
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.cpu.routines import interleave_loops_above
from mxsample.engine.dtypes import FLOAT32, FLOAT64, INT64, DType
from mxsample.engine.kernels.codegen import generate_device_function, listed
from mxsample.engine.kernels.language import BufferOf
from mxsample.ops.random.distribution import Distribution, Parameter
from mxsample.ops.random.drivers.cpu.stages import TILE
from mxsample.ops.random.drivers.job import Job
from mxsample.ops.random.drivers.program import program_for


def _in_float32(parameter: Parameter) -> Parameter:
    """With the same float32s in its domain, whose ends are now float32s too. The compiler then compares in float32."""
    if parameter.domain is None:
        return parameter
    low, high = parameter.domain.low, parameter.domain.high
    with np.errstate(all="ignore"):
        least, most = np.float32(low), np.float32(high)
        least = least if float(least) >= low else np.nextafter(least, np.float32(np.inf))
        most = most if float(most) <= high else np.nextafter(most, np.float32(-np.inf))
    domain = dataclasses.replace(parameter.domain, low=float(least), high=float(most))
    return dataclasses.replace(parameter, domain=domain)


@functools.cache
def _loop(law: Distribution, out: DType, sample: DType, *operands: DType | None) -> Any:
    parameters = [_in_float32(p) if dtype == FLOAT32 else p for p, dtype in zip(law.parameters, operands, strict=True)]
    program = program_for(dataclasses.replace(law, parameters=tuple(parameters)), out)
    names = program.parameters
    values = listed(p if dtype is None else f"np.float64({p}[i])" for p, dtype in zip(names, operands, strict=True))
    body = [
        "faults = np.int32(0)",
        "for i in range(first, last):",
        f"    faults = np.int32(faults | (check({values}largest) != 0))",
        f"    ({listed(program.state)}) = start({values}0.0, 0.0)",
        f"    out[i] = attempt(np.{program.precision}(sample[i]), {listed(program.state)})",
        *["interleave()"] * (out != FLOAT64),  # The longest formulas, the slopes of draws, would spill.
        "return np.int64(faults)",
    ]
    scope = {"check": program.check, "start": program.start, "attempt": program.attempt, "largest": program.largest}
    arguments = ["first", "last", "sample", *names, "out"]
    function = generate_device_function("flat", arguments, body, interleave=interleave_loops_above, **scope)
    kinds = [FLOAT64 if dtype is None else BufferOf(dtype) for dtype in (sample, *operands, out)]
    return compile_kernel(function, INT64, INT64, *kinds)


def flat_loop(job: Job, size: int) -> Any:
    """`loop(sample, *operands, out)`, which returns true if a parameter is to be refused."""
    loop = _loop(
        job.law, job.output.dtype, job.sample, *(operand.spec and operand.spec.dtype for operand in job.operands)
    )
    return in_parts(loop, size, 3.0, TILE)
