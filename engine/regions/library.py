"""NumPy's ufuncs as terms, for the functions that have no formula of ours, such as the sine.

On the cpu a kernel calls the ufunc's own inner loop on each tile, and so gives exactly what NumPy gives.
"""

import ctypes
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, DType
from mxsample.engine.kernels.codegen import generate_device_function, listed, numbered
from mxsample.engine.regions.terms import Routine, Term, Tiled
from mxsample.engine.spec import Shape

_COST_NS = 3.0


class _Ufunc(ctypes.Structure):
    """The start of NumPy's public `PyUFuncObject`, after the object header."""

    _fields_ = (
        *((name, ctypes.c_int) for name in ("nin", "nout", "nargs", "identity")),
        *((name, ctypes.POINTER(ctypes.c_int64)) for name in ("functions", "data")),
    )


def _write(loop: int, data: int, dtype: DType, source: Any, arguments: Sequence[str], varies: Sequence[bool]) -> Any:
    from mxsample.engine.regions.cpu_intrinsics import call_ufunc_loop

    result = source.buffer(dtype)
    buffers = [name if moves else source.buffer(dtype, 1) for name, moves in zip(arguments, varies, strict=True)]
    lines = [f"{buffer}[0] = {name}" for buffer, name in zip(buffers, arguments, strict=True) if buffer != name]
    steps = listed(dtype.itemsize * moves for moves in (*varies, True))
    given = source.number(loop), source.number(data), f"({listed([*buffers, result])})", "(count,)", f"({steps})"
    return [*lines, source.applied(call_ufunc_loop, *given)], result


def _inner_loop(ufunc: np.ufunc, dtype: DType) -> tuple[int, int]:
    """The addresses of the loop for one dtype, and of the data that it is passed."""
    place = ufunc.types.index(f"{dtype.char * ufunc.nin}->{dtype.char}")
    fields = _Ufunc.from_address(id(ufunc) + object.__basicsize__)
    return fields.functions[place], fields.data[place] if fields.data else 0


def ufunc_term(name: str, arguments: Sequence[Term]) -> Term:
    """The ufunc on the cpu, for arguments of one dtype, which the result has too."""
    dtype = arguments[0].dtype
    return Tiled(functools.partial(_write, *_inner_loop(getattr(np, name), dtype), dtype), arguments, dtype, _COST_NS)


@functools.cache
def _multiplier(adds_bias: bool) -> Any:
    from mxsample.engine.regions.cpu_intrinsics import call_ufunc_loop

    steps = numbered("step", 6)
    body = [f"call(loop, data, (a, b, out), (1, rows, summed, columns), (0, 0, 0, {listed(steps)}))"]
    body += ["for i in range(rows):", "    for j in range(columns): out[i * columns + j] += bias[j]"] * adds_bias
    arguments = ["loop", "data", "rows", "summed", "columns", *steps, "a", "b", *["bias"] * adds_bias, "out"]
    return generate_device_function("multiply", arguments, body, call=call_ufunc_loop)


def product_routine(
    left: Shape, right: Shape, flips: tuple[bool, bool], dtype: DType, adds_bias: bool = False
) -> Routine:
    """The product of two matrices, each transposed if it is flipped, through the BLAS that NumPy has."""
    (rows, summed), columns = left[:: -1 if flips[0] else 1], right[not flips[1]]
    strides = [*(left[1], 1)[:: -1 if flips[0] else 1], *(right[1], 1)[:: -1 if flips[1] else 1], columns, 1]
    constants = [*_inner_loop(np.matmul, dtype), rows, summed, columns, *(each * dtype.itemsize for each in strides)]
    return Routine(_multiplier(adds_bias), constants, FLOAT64, False)
