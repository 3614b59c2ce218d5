"""Tables of classes that programs ask for by name, such as the optimiser "adam"."""

from collections.abc import Callable
from typing import Any, TypeVar

from mxsample.engine.errors import ArgumentError, ArgumentTypeError

Class = TypeVar("Class", bound=type)


class NamedClasses(dict[str, type]):
    """The classes of one kind, by lower-case name."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def register(self, klass: Class) -> Class:
        """A class decorator that makes the class known by its name, in any case."""
        self[klass.__name__.lower()] = klass
        return klass

    def alias(self, *names: str) -> Callable[[Class], Class]:
        """A class decorator that makes the class known by these names, and by its own."""

        def register(klass: Class) -> Class:
            self.update(dict.fromkeys(map(str.lower, names), klass))
            return self.register(klass)

        return register

    def create(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """A new instance of the class of this name."""
        if not isinstance(name, str):
            raise ArgumentTypeError(f"the {self.kind} is {name!r:.100}, but must be one, or the name of one")
        if name.lower() not in self:
            raise ArgumentError(f"there is no {self.kind} {name!r:.100}; the names are: {', '.join(sorted(self))}")
        return self[name.lower()](*args, **kwargs)


def check_choice(name: str, value: Any, *choices: Any) -> None:
    """Refuse an option that is none of its choices."""
    if value not in choices:
        raise ArgumentError(f"{name} is {value!r:.100}, but must be one of {', '.join(map(repr, choices))}")
