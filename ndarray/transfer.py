"""Moving an array from one context to another."""

from typing import Any

from mxsample.engine.backend import backend_of
from mxsample.engine.context import Context
from mxsample.engine.spec import Array
from mxsample.ndarray.base import ArrayBase, wrap
from mxsample.ndarray.function import Function
from mxsample.ndarray.tape import is_tracked
from mxsample.ndarray.tracing import check_readable


def moved(array: ArrayBase, ctx: Context) -> Array:
    """An array's data on `ctx`. It is the array's own memory if that will do."""
    check_readable(array)
    source = array._spec.ctx
    return array._data if source is ctx else backend_of(ctx).from_host(backend_of(source).to_host(array._data))


def copy_to_context(array: Any, ctx: Context) -> Any:
    """A copy of an array on `ctx`, through which gradients flow back."""
    if ctx is array._spec.ctx:
        return array._front._copy(array)
    if is_tracked(array):
        return _Transfer(array._spec.ctx, ctx)(array)
    data = moved(array, ctx)
    return wrap(type(array), data.copy() if data is array._data else data, ctx)


class _Transfer(Function):
    """An operator runs on one device, so a move between two is not an operator."""

    def __init__(self, source: Context, target: Context) -> None:
        self.source, self.target = source, target

    def forward(self, *inputs: Any) -> Any:
        return copy_to_context(inputs[0], self.target)

    def backward(self, *output_grads: Any) -> Any:
        return copy_to_context(output_grads[0], self.source)
