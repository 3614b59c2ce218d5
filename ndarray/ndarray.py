"""NDArray."""

from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.context import Context, current_context
from mxsample.engine.dtypes import FLOAT32, as_dtype
from mxsample.ndarray import autograd
from mxsample.ndarray.backward import filled
from mxsample.ndarray.base import ArrayBase, wrap
from mxsample.ndarray.tape import gradient_of, mark


class NDArray(ArrayBase):
    """An array on one device."""

    __slots__ = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return self._spec.shape

    @property
    def dtype(self) -> Any:
        return self._spec.dtype.type

    @property
    def grad(self) -> Any:
        return gradient_of(self)

    def asnumpy(self) -> np.ndarray:
        return backend_of(self._spec.ctx).to_host(self._data).copy()

    def attach_grad(self, grad_req: str = "write") -> None:
        mark(self, wrap(type(self), filled(self._spec, 0), self._spec.ctx), grad_req)

    def backward(self, out_grad: Any = None, retain_graph: bool = False, train_mode: bool = True) -> None:
        autograd.backward([self], [out_grad], retain_graph, train_mode)


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    ctx = ctx or current_context()
    data = np.array(source_array, FLOAT32 if dtype is None else as_dtype(dtype), order="C")
    return wrap(NDArray, backend_of(ctx).from_host(data), ctx)
