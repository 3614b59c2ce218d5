"""Running a device function for each index of a range, on either device. It serves the loops that need no tuning."""

from collections.abc import Callable
from typing import Any, Protocol

from mxsample.engine.backend import Backend
from mxsample.engine.errors import MXNetError
from mxsample.engine.kernels.devices import on_device
from mxsample.engine.spec import Array

Explain = Callable[[int, Any], MXNetError]
"""Makes a refusal from an index and the value that was found there."""


class OnDevice(Protocol):
    """A Call, or anything else that belongs to a device."""

    @property
    def backend(self) -> Backend: ...


def watch(call: OnDevice, explain: Explain) -> Array:
    """A flag through which a gpu kernel refuses for a single reason."""
    return call.backend.watch(lambda reason, index, value: explain(index, value))


def for_each(
    call: OnDevice, body: Any, count: int, cost_ns: float, *signature: Any, explain: Explain | None = None
) -> Callable[..., Any]:
    """A function of `*arguments` that runs `body(index, *arguments)` for each index below `count`.

    With `explain`, the body returns (ok, value), and the first index that is not ok is refused. It may be run twice.
    """
    loops = on_device(call.backend.ctx, "mxsample.engine", "loops")
    return loops.for_each(call, body, count, cost_ns, signature, explain)
