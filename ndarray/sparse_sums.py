"""Gradients that touch little of a large array, such as that of a few rows of an Embedding.

Such a gradient is kept as the kernels that add it. Those of many look-ups then share one array, and a variable's go
straight to its buffer.
"""

from collections.abc import Callable
from typing import Any

from mxsample.engine.backend import backend_of
from mxsample.engine.cpu.copying import fill
from mxsample.engine.dtypes import INT64
from mxsample.engine.spec import Array, Spec

SMALLEST_BYTES = 1 << 16
DENSEST = 0.25
"""The largest share of the array that such a gradient may touch."""


class SparseSum:
    """The sum of `dense`, if that is not None, and of what each `kernel(*arguments, out)` adds to `out`."""

    def __init__(self, spec: Spec, kernel: Callable[..., Any], arguments: tuple[Any, ...], rows: Array | None) -> None:
        self.spec, self.terms = spec, [(kernel, arguments)]
        self.dense: Array | None = None
        self.rows = None if rows is None else [rows]
        """If it is known, the indices along the first axis outside which it is zero."""

    def include(self, other: Any, add: Callable[[Array, Array, Spec], Array]) -> "SparseSum":
        dense, rows = (other.dense, other.rows) if other.__class__ is SparseSum else (other, None)
        self.terms += getattr(other, "terms", ())
        if self.rows is not None and rows is not None:
            self.rows += rows
        else:
            self.rows = None
        if dense is not None:
            self.dense = dense if self.dense is None else add(self.dense, dense, self.spec)
        return self

    def add_to(self, out: Array) -> None:
        if self.dense is not None:
            out += self.dense
        for kernel, arguments in self.terms:
            kernel(*arguments, out)

    def write_to(self, out: Array, dirty_rows: list[Array] | None = None) -> list[Array] | None:
        """Overwrite `out`, which may be known to be zero outside `dirty_rows`. Returns the same for the next write."""
        if dirty_rows is None:
            fill(out, 0)
        for rows in dirty_rows or ():
            out[rows] = 0
        self.add_to(out)
        return self.rows and [rows.astype(INT64) for rows in self.rows]


def as_dense(gradient: Any) -> Any:
    """A gradient as an array. Anything but a SparseSum is one already."""
    if gradient.__class__ is not SparseSum:
        return gradient
    backend = backend_of(gradient.spec.ctx)
    out = backend.empty(gradient.spec.shape, gradient.spec.dtype)
    backend.guard(gradient.write_to)(out)
    return out
