"""Turning the values of an index array into positions along an axis, as array code and for compiled loops."""

import functools
from typing import Any

import numpy as np

from mxsample.engine.dtypes import BOOL, FLOAT16, FLOAT64, INT64, UINT64
from mxsample.engine.errors import ArgumentTypeError, OutOfRangeError, bad_element
from mxsample.engine.kernels.language import Buffer, Index, device
from mxsample.engine.params import Param, one_of
from mxsample.engine.prepare import Call
from mxsample.engine.spec import Array, Spec
from mxsample.ops.tensor.declare import on_cpu
from mxsample.ops.tensor.gpu.lookups import Positions

MODE = Param("mode", one_of("raise", "clip", "wrap"), "raise", "What becomes of an index that is out of range.")
FROM_END = "from_end"
"""NumPy's mode: a negative index counts from the end, and any other that is out of range is refused."""


def out_of_range(name: str, spec: Spec, lowest: int, length: int, place: int, value: Any) -> OutOfRangeError:
    return OutOfRangeError(*bad_element(name, spec.shape, place, value, f"from {lowest} to {length - 1}").args)


def positions(call: Call, name: str, spec: Spec, length: int, mode: str) -> Any:
    """The function from an index array to int64 positions below `length`. Fractions are dropped, as in MXNet."""
    xp, lowest = call.xp, -length if mode == FROM_END else 0
    if spec.dtype == BOOL and mode == FROM_END:
        raise ArgumentTypeError(f"{name} is boolean, but must hold positions")
    if spec.size and not length:
        raise OutOfRangeError(f"{name} has {spec.size} elements, but the axis that it indexes is empty")

    refusal = functools.partial(out_of_range, name, spec, lowest, length)
    if not on_cpu(call):
        return Positions(call, spec, length, mode, refusal)

    def convert(indices: Array) -> Array:
        # An infinity or a NaN converts to anything, and uint64 may wrap around, so those are checked as they stand.
        if indices.dtype.kind == "i" or not indices.size:
            places = indices.astype(INT64, copy=False)
            if not indices.size or places.view(UINT64).max() < length:
                return places
        else:
            places = indices.astype(FLOAT64) if indices.dtype in (FLOAT16, BOOL) else indices
            if places.min() >= 0 and float(places.max()) < length:
                return places.astype(INT64)
            places = xp.trunc(places.astype(FLOAT64))
        if mode == "clip":
            valid = places == places
        else:
            valid = xp.isfinite(places) if mode == "wrap" else (places >= lowest) & (places < length)
        if not valid.all():
            place = int(valid.argmin())
            raise refusal(place, indices.ravel()[place].item())
        return xp.asarray(xp.clip(places, 0, length - 1) if mode == "clip" else places % length).astype(INT64)

    return convert


@device
def any_outside(indices: Buffer, count: Index, length: Index) -> Any:
    outside = False
    for i in range(count):
        outside |= not (indices[i] >= 0) & (indices[i] < length)
    return outside


@device
def position_at(indices: Buffer, i: Index) -> Index:
    return np.int64(indices[i])
