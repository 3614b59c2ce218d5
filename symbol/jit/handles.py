"""What a tracer knows of an array: where in the graph its values are, and whose memory it shares."""

import enum
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from mxsample.engine.errors import MXNetError
from mxsample.engine.graph import Entry, clock
from mxsample.engine.spec import Spec
from mxsample.ndarray.tracing import is_tracing


class TracingError(MXNetError):
    """Something that a traced function cannot do."""

    located = True

    def __init__(self, problem: str) -> None:
        super().__init__(problem if problem.startswith("mx.jit") else f"mx.jit: {problem}")


class ValuesNeededError(TracingError):
    """The function needs an array's values, as for a shape or an `if`, so it can only run as plain Python."""


NO_VALUES = (
    "a traced array has a shape and a dtype, but no values. Return it and read it outside the function; "
    "choose with where() or cond() in the place of `if`"
)
ESCAPED = "an array has escaped from the function or the loop body that made it: return it instead of storing it"


class Status(enum.IntEnum):
    """What autograd would make of some values, if every input of the function had a gradient."""

    CONSTANT = 0
    CUT = 1
    """They depend on an input, but through something that was not recorded."""
    RECORDED = 2


class Value(NamedTuple):
    entry: Entry
    status: Status


class Scope:
    """The function itself, or a body or a branch within it."""

    def __init__(self) -> None:
        self.since, self.is_open = clock(), True
        self.effects: list[Entry] = []
        """An output of each node that matters even if nothing reads it."""


class Memory:
    """What an array and its views are on. Memory from outside a scope keeps its entry, and is written by a node."""

    is_variable = has_constant_views = False
    version = recorded_version = 0
    """How often it has been written, and the version after the last write of recorded values."""
    written_at = 0
    """The time of the last write by a node."""
    origin: "tuple[Handle, int] | None" = None
    """For a view that became a variable: what it was before, and the version of that memory."""

    def __init__(self, value: Value, scope: Scope | None) -> None:
        self.value, self.scope = value, scope
        self.views: list[Handle] = []
        self.slices: list[tuple[Handle, Value, Scope]] = []
        """The views that eager code may have made copies, each with the values and the scope that it would have."""


class View(NamedTuple):
    """How an array follows from the one that it was cut from."""

    parent: "Handle"
    take: Callable[[Entry], Entry]
    put: Callable[[Entry, Entry], Entry]
    """From the parent's old values and the view's new ones, to the parent's new ones."""
    constant_until: float
    """An unrecorded view is a constant, until recorded values are written after this version of the memory."""


class Handle:
    """One array. Holding it keeps its id in use."""

    __slots__ = ("array", "known", "mark", "memory", "position", "view")

    def __init__(self, array: Any, memory: Memory, view: View | None = None) -> None:
        self.array, self.memory, self.view = array, memory, view
        self.mark: tuple[Any, str] | None = None
        """The gradient buffer and the request that the function itself has attached."""
        self.position: int | None = None
        """Among the inputs, if it is one."""
        self.known: tuple[int, Scope, Value] | None = None
        """Its values as last read: at which version of the memory, and in which scope."""


@functools.cache
def _traced_class(cls: Any) -> type:
    def missing(array: Any, name: str) -> Any:
        if name == "_data":
            raise ValuesNeededError(NO_VALUES) if is_tracing() else TracingError(ESCAPED)
        raise AttributeError(f"{cls.__name__!r} object has no attribute {name!r}")

    def copy(array: Any, memo: Any = None) -> Any:
        return array.detach().copy()

    def describe(array: Any) -> str:
        return f"<traced {cls.__name__} {array._spec} @{array._spec.ctx}>"

    members: dict[str, Any] = {
        "__slots__": (),
        "__getattr__": missing,
        "__repr__": describe,
        "__str__": describe,
        "_is_traced": True,
    }
    members |= {"writable": True, "__copy__": copy, "__deepcopy__": copy}
    return type(cls.__name__, (cls,), members | {"__module__": cls.__module__})


def stand_in(cls: Any, spec: Spec) -> Any:
    """An array of this class that has no data."""
    array: Any = object.__new__(_traced_class(cls._front.array_class))
    array._spec, array._entry, array._base, array._stamp = spec, None, None, [0]
    return array


def is_stand_in(array: Any) -> bool:
    if not hasattr(type(array), "_is_traced"):
        return False
    try:
        object.__getattribute__(array, "_data")
    except AttributeError:
        return True
    return False  # `wrap(type(x), ...)` gives real arrays of the class too.
