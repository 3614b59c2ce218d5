"""NumPy's ufuncs as terms, for the functions that have no formula of ours, such as the sine.

On the cpu a kernel calls the ufunc's own inner loop on each tile, and so gives exactly what NumPy gives.
"""

import ctypes
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import DType
from mxsample.engine.kernels.codegen import listed
from mxsample.engine.regions.terms import Term, Tiled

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
    given = source.number(loop), source.number(data), "count", f"({listed([*buffers, result])})", f"({steps})"
    return [*lines, source.applied(call_ufunc_loop, *given)], result


def ufunc_term(name: str, arguments: Sequence[Term]) -> Term:
    """The ufunc on the cpu, for arguments of one dtype, which the result has too."""
    ufunc, dtype = getattr(np, name), arguments[0].dtype
    place = ufunc.types.index(f"{dtype.char * ufunc.nin}->{dtype.char}")
    fields = _Ufunc.from_address(id(ufunc) + object.__basicsize__)
    write = functools.partial(_write, fields.functions[place], fields.data[place] if fields.data else 0, dtype)
    return Tiled(write, arguments, dtype, _COST_NS)
