"""MXNet's NumPy modes.

The `set_*` functions switch a mode for the whole process. A scope overrides it for its own thread, until it ends.
"""

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from mxsample.engine.errors import ArgumentError, ArgumentTypeError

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


class _Modes(threading.local):
    """The class holds the process's settings; an instance attribute is a scope's, and hides them from one thread."""

    shape = False
    array = False
    dtype = False


modes = _Modes()


def _switch(mode: str, active: bool) -> bool:
    previous = getattr(modes, mode)
    setattr(modes if mode in vars(modes) else _Modes, mode, bool(active))
    return previous


@contextlib.contextmanager
def _scope(mode: str, active: bool) -> Iterator[None]:
    overrides = vars(modes)
    outer = overrides.get(mode)
    overrides[mode] = bool(active)
    try:
        yield
    finally:
        if outer is None:
            del overrides[mode]
        else:
            overrides[mode] = outer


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
    return modes.shape


def is_np_array() -> bool:
    """Whether the program has said that it works with `mx.np` arrays."""
    return modes.array


def is_np_default_dtype() -> bool:
    """Whether `mx.np` creates float64 arrays by default, and not float32."""
    return modes.dtype


def set_np_shape(active: bool) -> bool:
    """Switch NumPy shapes on or off, and return the previous setting."""
    if not active and modes.array:
        raise ArgumentError("NumPy arrays need NumPy shapes: call npx.reset_np() to switch both off")
    return _switch("shape", active)


def set_np_default_dtype(is_np_default_dtype: bool = True) -> bool:
    """Make float64 or float32 the default dtype of `mx.np`, and return the previous setting."""
    return _switch("dtype", is_np_default_dtype)


def set_np(shape: bool = True, array: bool = True, dtype: bool = False) -> None:
    """Set all three modes."""
    if array and not shape:
        raise ArgumentError("array is True, so shape must be True too: NumPy arrays need NumPy shapes")
    for mode, active in (("shape", shape), ("array", array), ("dtype", dtype)):
        _switch(mode, active)


def reset_np() -> None:
    """Switch every mode off, as it is after import."""
    set_np(False, False, False)


def np_shape(active: bool = True) -> contextlib.AbstractContextManager[None]:
    """A `with` block in which NumPy shapes are on, or off."""
    return _scope("shape", active)


def np_array(active: bool = True) -> contextlib.AbstractContextManager[None]:
    """A `with` block in which `is_np_array()` is `active`."""
    return _scope("array", active)


def np_default_dtype(active: bool = True) -> contextlib.AbstractContextManager[None]:
    """A `with` block in which `mx.np` creates float64 arrays by default, or float32."""
    return _scope("dtype", active)


def use_np_shape(func: Decorated) -> Decorated:
    """Run a function, or the methods of a class, under `np_shape()`."""
    return _within("shape", func)


def use_np_array(func: Decorated) -> Decorated:
    """Run a function, or the methods of a class, under `np_array()`."""
    return _within("array", func)


def use_np_default_dtype(func: Decorated) -> Decorated:
    """Run a function, or the methods of a class, under `np_default_dtype()`."""
    return _within("dtype", func)


def use_np(func: Decorated) -> Decorated:
    """Run a function, or the methods of a class, under both `np_shape()` and `np_array()`."""
    return use_np_shape(use_np_array(func))
