"""The hook through which `mx.jit` sees what a function does with arrays.

Whatever reads or writes an array's memory first asks `if traces and (tracer := active_tracer())`, and if so hands the
work to the tracer, which is in `symbol/jit`. An operator's function does that for all that is built on operators.
"""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import Any

from mxsample.engine.errors import MXNetError

traces: list[Any] = []
"""The tracers at work in any thread. Testing it costs less than asking for this thread's own."""

_tracer: contextvars.ContextVar[Any] = contextvars.ContextVar("mxsample.tracer", default=None)
active_tracer = _tracer.get


def is_tracing() -> bool:
    """Whether the running code is being traced by `mx.jit`, so that arrays have shapes but no values."""
    return active_tracer() is not None


@contextlib.contextmanager
def traced_by(tracer: Any) -> Iterator[None]:
    """A block whose array operations go to `tracer`. With None they run at once, even inside a traced function."""
    token = _tracer.set(tracer)
    traces.append(tracer)
    try:
        yield
    finally:
        traces.remove(tracer)
        _tracer.reset(token)


def check_not_traced(what: str, advice: str) -> None:
    """Call before an effect that a traced function would have only once."""
    if is_tracing():
        raise MXNetError(f"mx.jit: {what} would happen only while the function is traced: {advice}")


def check_readable(array: Any) -> None:
    """Call before reading an array's values in Python: a traced function would keep them as stale constants."""
    if traces and (tracer := active_tracer()):
        tracer.check_readable(array)
