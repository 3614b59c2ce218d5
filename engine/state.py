"""The modes that the running code is in: whether it records, whether it trains, and its default context.

They live in a context variable, so they belong to one thread, and within it to one asyncio task. A task starts in the
modes of the code that created it. A kernel run by `quiet_context` sees the default modes.
"""

import contextvars
import dataclasses
import functools
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mxsample.engine.context import Context


@dataclasses.dataclass(frozen=True, slots=True, eq=False)
class State:
    recording: bool = False
    training: bool = False
    contexts: "tuple[Context, ...]" = ()
    """The contexts of the open `with` blocks, the innermost last."""
    np_shape: bool | None = None
    """This and the other NumPy modes are None outside a scope, where the setting of the process holds."""
    np_array: bool | None = None
    np_default_dtype: bool | None = None


_shared = functools.lru_cache(maxsize=256)(State)
_current = contextvars.ContextVar("mxsample.state", default=State())  # noqa: B039 (it is immutable)

current_state = _current.get
set_state = _current.set


@functools.lru_cache(maxsize=256)
def changed(state: State, **changes: Any) -> State:
    """`state` with some fields replaced. Equal states are one object, so that a loop's changes all hit the cache."""
    return _shared(**{name: getattr(state, name) for name in State.__slots__} | changes)


def update_state(**changes: Any) -> State:
    """Change some modes, and return the state before."""
    previous = current_state()
    set_state(changed(previous, **changes))
    return previous


@functools.lru_cache(maxsize=256)
def with_flags(state: State, recording: bool | None, training: bool | None) -> State:
    """`changed` for autograd's two flags, of which None leaves one as it is. It is quicker without keywords."""
    flags = {"recording": recording, "training": training}
    return changed(state, **{name: flag for name, flag in flags.items() if flag is not None})
