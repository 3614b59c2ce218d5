"""The `with` blocks that give new symbols their names and their attributes. Each thread has its own."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Mapping
from typing import Self

from mxsample.engine.errors import ArgumentError


class NameManager:
    """Names each node that was given no name after the function that made it: `exp0`, `exp1`, ..."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def get(self, name: str | None, hint: str) -> str:
        """`name`, or else the next name that starts with `hint`."""
        if name:
            return name
        self._counts[hint] += 1
        return f"{hint}{self._counts[hint] - 1}"

    def __enter__(self) -> Self:
        _open.name_managers.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _open.name_managers.pop()


class Prefix(NameManager):
    """Puts `prefix` in front of every operator's name, given or automatic."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def get(self, name: str | None, hint: str) -> str:
        return self._prefix + super().get(name, hint)


def checked_attributes(attributes: Mapping[str, str]) -> dict[str, str]:
    for key, value in attributes.items():
        if not (isinstance(key, str) and isinstance(value, str)):
            raise ArgumentError(f"attribute {key!r} is {value!r:.200}, but attributes must be strings")
    return dict(attributes)


class AttrScope:
    """Gives its attributes to every symbol made inside it. An inner scope, or a symbol's own `attr`, wins."""

    def __init__(self, **attributes: str) -> None:
        self._attributes = checked_attributes(attributes)

    def get(self, attr: Mapping[str, str] | None) -> dict[str, str]:
        """This scope's attributes, and those of `attr`."""
        return self._attributes | checked_attributes(attr or {})

    def __enter__(self) -> Self:
        _open.attribute_scopes.append(AttrScope(**current_attr_scope().get(self._attributes)))
        return self

    def __exit__(self, *exception: object) -> None:
        _open.attribute_scopes.pop()


class _OpenScopes(threading.local):
    def __init__(self) -> None:
        self.name_managers = [NameManager()]
        self.attribute_scopes = [AttrScope()]


_open = _OpenScopes()


def current_name_manager() -> NameManager:
    """The NameManager of the innermost `with` block on this thread."""
    return _open.name_managers[-1]


def current_attr_scope() -> AttrScope:
    """An AttrScope with the attributes of all the open ones on this thread."""
    return _open.attribute_scopes[-1]
