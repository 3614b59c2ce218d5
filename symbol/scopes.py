"""The `with` blocks that give new symbols their names and their attributes. They belong to one thread or task."""

from __future__ import annotations

import contextvars
import threading
from collections import Counter
from collections.abc import Mapping
from typing import Any, Self

from mxsample.engine.errors import ArgumentError, ArgumentTypeError


class _HasCurrent(type):
    """`Class.current` is this thread's innermost scope of the class, as in MXNet 1.x."""

    _stack: str

    @property
    def current(cls) -> Any:
        return _innermost(cls._stack)

    @current.setter
    def current(cls, scope: Any) -> None:
        if blocks := _blocks[cls._stack].get():
            _blocks[cls._stack].set((*blocks[:-1], scope))
        else:
            setattr(_outermost, cls._stack, scope)


class _Scope(metaclass=_HasCurrent):
    _stack: str

    def __enter__(self) -> Self:
        _blocks[self._stack].set((*_blocks[self._stack].get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _blocks[self._stack].set(_blocks[self._stack].get()[:-1])


class NameManager(_Scope):
    """Names each node that was given no name after the function that made it: `exp0`, `exp1`, ..."""

    _stack = "name_managers"

    def __init__(self) -> None:
        self._counter: Counter[str] = Counter()

    def get(self, name: str | None, hint: str) -> str:
        """`name`, or else the next name that starts with `hint`."""
        if name:
            return name
        self._counter[hint] += 1
        return f"{hint}{self._counter[hint] - 1}"


class Prefix(NameManager):
    """Puts `prefix` in front of every operator's name, given or automatic."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def get(self, name: str | None, hint: str) -> str:
        return self._prefix + super().get(name, hint)


def checked_attributes(attributes: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(attributes, Mapping):
        raise ArgumentTypeError(f"attr is {attributes!r:.200}, but must be a dict of strings")
    for key, value in attributes.items():
        if not (isinstance(key, str) and isinstance(value, str)):
            raise ArgumentError(f"attribute {key!r} is {value!r:.200}, but attributes must be strings")
    return dict(attributes)


class AttrScope(_Scope):
    """Gives its attributes to every symbol made inside it. An inner scope, or a symbol's own `attr`, wins."""

    _stack = "attribute_scopes"

    def __init__(self, **attributes: str) -> None:
        self._attr = checked_attributes(attributes)

    def get(self, attr: Mapping[str, str] | None) -> dict[str, str]:
        """This scope's attributes, and those of `attr`."""
        return self._attr.copy() if attr is None else self._attr | checked_attributes(attr)

    def __enter__(self) -> Any:
        # The block opens a merged copy, so that this scope can be used again elsewhere.
        merged = AttrScope()
        merged._attr = current_attr_scope().get(self._attr)
        return _Scope.__enter__(merged)


class _Outermost(threading.local):
    def __init__(self) -> None:
        self.name_managers, self.attribute_scopes = NameManager(), AttrScope()


_outermost = _Outermost()
_blocks: dict[str, contextvars.ContextVar[tuple[Any, ...]]] = {
    stack: contextvars.ContextVar(f"mxsample.{stack}", default=()) for stack in ("name_managers", "attribute_scopes")
}


def _innermost(stack: str) -> Any:
    blocks = _blocks[stack].get()
    return blocks[-1] if blocks else getattr(_outermost, stack)


def current_name_manager() -> NameManager:
    """The NameManager of the innermost `with` block on this thread."""
    return _innermost("name_managers")


def current_attr_scope() -> AttrScope:
    """An AttrScope with the attributes of all the open ones on this thread."""
    return _innermost("attribute_scopes")
