"""MXNet's first interface to autograd, in which recording and train mode are one switch."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from mxsample.engine.errors import ArgumentTypeError
from mxsample.ndarray import autograd
from mxsample.ndarray.autograd import Scope, mark_variables
from mxsample.ndarray.ndarray import NDArray

__all__ = [
    "backward",
    "compute_gradient",
    "grad",
    "grad_and_loss",
    "mark_variables",
    "set_is_training",
    "test_section",
    "train_section",
]


def set_is_training(is_train: bool) -> bool:
    """Switch recording and train mode together, and return whether this thread was in train mode."""
    autograd.set_recording(is_train)
    return autograd.set_training(is_train)


def train_section() -> Scope:
    """A block that is recorded, in train mode."""
    return autograd.record()


def test_section() -> Scope:
    """A block that is not recorded, in predict mode."""
    return autograd.pause()


def backward(outputs: Any, out_grads: Any = None, retain_graph: bool = False) -> None:
    """Put the gradient of `outputs` in the buffer of each marked variable."""
    autograd.backward(outputs, out_grads, retain_graph)


def compute_gradient(outputs: Any) -> None:
    """`backward`, with ones for the head gradients."""
    autograd.backward(outputs)


def grad_and_loss(func: Callable[..., Any], argnum: int | Sequence[int] | None = None) -> Callable[..., Any]:
    """A function that returns the gradients of `func` for the arguments at `argnum` (or all), and its result."""

    @functools.wraps(func)
    def differentiated(*args: Any) -> tuple[list[NDArray], Any]:
        positions = range(len(args)) if argnum is None else [argnum] if isinstance(argnum, int) else argnum
        variables = [args[position] for position in positions]
        for position, variable in zip(positions, variables, strict=True):
            if not isinstance(variable, NDArray):
                raise ArgumentTypeError(f"grad: argument {position} is {variable!r:.100}, but must be an NDArray")
            variable.attach_grad()
        with train_section():
            result = func(*args)
        autograd.backward(result)
        return [variable.grad for variable in variables], result

    return differentiated


def grad(func: Callable[..., Any], argnum: int | Sequence[int] | None = None) -> Callable[..., Any]:
    """As `grad_and_loss`, but the function returns the gradients alone."""
    both = grad_and_loss(func, argnum)
    return functools.wraps(func)(lambda *args: both(*args)[0])
