"""MXNet's NumPy modes.

The `set_*` functions switch a mode for the whole process. A scope overrides it for its own thread or task.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.state import current_state, update_state

__all__ = [
    "is_np_array",
    "is_np_default_dtype",
    "is_np_shape",
    "np_array",
    "np_default_dtype",
    "np_shape",
    "reset_np",
    "set_np",
    "set_np_default_dtype",
    "set_np_shape",
    "use_np",
    "use_np_array",
    "use_np_default_dtype",
    "use_np_shape",
]

Decorated = TypeVar("Decorated", bound=Callable[..., Any])


_of_process = {"np_shape": False, "np_array": False, "np_default_dtype": False}
process_modes = _of_process.values
"""The settings that hold outside any scope."""


def _switch(mode: str, active: bool) -> bool:
    if getattr(current_state(), mode) is not None:
        return getattr(update_state(**{mode: bool(active)}), mode)
    previous, _of_process[mode] = _of_process[mode], bool(active)
    return previous


@contextlib.contextmanager
def _scope(mode: str, active: bool) -> Iterator[None]:
    outer = getattr(update_state(**{mode: bool(active)}), mode)
    try:
        yield
    finally:
        update_state(**{mode: outer})


def _within(mode: str, target: Any) -> Any:
    """Make a function, or every method of a class, run with a mode on."""
    if not callable(target):
        raise ArgumentTypeError(f"only a function or a class can be decorated, not {target!r:.100}")
    if not inspect.isclass(target):
        return _scope(mode, True)(target)
    wrapped = functools.partial(_within, mode)
    for name, member in list(vars(target).items()):
        if inspect.isfunction(member):
            setattr(target, name, wrapped(member))
        elif isinstance(member, staticmethod | classmethod):
            setattr(target, name, type(member)(wrapped(member.__func__)))
        elif isinstance(member, property) and member.fget is not None:
            setattr(target, name, member.getter(wrapped(member.fget)))
    return target


def is_np_shape() -> bool:
    """Whether shapes follow NumPy: `x[0]` of a vector is 0-d, and a Symbol's unknown dimension is -1, not 0."""
    scoped = current_state().np_shape
    return _of_process["np_shape"] if scoped is None else scoped


def is_np_array() -> bool:
    """Whether the program has said that it works with `mx.np` arrays."""
    scoped = current_state().np_array
    return _of_process["np_array"] if scoped is None else scoped


def is_np_default_dtype() -> bool:
    """Whether `mx.np` creates float64 arrays by default, and not float32."""
    scoped = current_state().np_default_dtype
    return _of_process["np_default_dtype"] if scoped is None else scoped


def set_np_shape(active: bool) -> bool:
    """Switch NumPy shapes on or off, and return the previous setting."""
    if not active and is_np_array():
        raise ArgumentError("NumPy arrays need NumPy shapes: call npx.reset_np() to switch both off")
    return _switch("np_shape", active)


def set_np_default_dtype(is_np_default_dtype: bool = True) -> bool:
    """Make float64 or float32 the default dtype of `mx.np`, and return the previous setting."""
    return _switch("np_default_dtype", is_np_default_dtype)


def set_np(shape: bool = True, array: bool = True, dtype: bool = False) -> None:
    """Set all three modes."""
    if array and not shape:
        raise ArgumentError("array is True, so shape must be True too: NumPy arrays need NumPy shapes")
    for mode, active in (("np_shape", shape), ("np_array", array), ("np_default_dtype", dtype)):
        _switch(mode, active)


def reset_np() -> None:
    """Switch every mode off, as it is after import."""
    set_np(False, False, False)


def np_shape(active: bool = True) -> contextlib.AbstractContextManager[None]:
    """A `with` block in which NumPy shapes are on, or off."""
    return _scope("np_shape", active)


def np_array(active: bool = True) -> contextlib.AbstractContextManager[None]:
    """A `with` block in which `is_np_array()` is `active`."""
    return _scope("np_array", active)


def np_default_dtype(active: bool = True) -> contextlib.AbstractContextManager[None]:
    """A `with` block in which `mx.np` creates float64 arrays by default, or float32."""
    return _scope("np_default_dtype", active)


def use_np_shape(func: Decorated) -> Decorated:
    """Run a function, or the methods of a class, under `np_shape()`."""
    return _within("np_shape", func)


def use_np_array(func: Decorated) -> Decorated:
    """Run a function, or the methods of a class, under `np_array()`."""
    return _within("np_array", func)


def use_np_default_dtype(func: Decorated) -> Decorated:
    """Run a function, or the methods of a class, under `np_default_dtype()`."""
    return _within("np_default_dtype", func)


def use_np(func: Decorated) -> Decorated:
    """Run a function, or the methods of a class, under both `np_shape()` and `np_array()`."""
    return use_np_shape(use_np_array(func))
