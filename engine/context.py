"""Contexts: the device on which an array lives and an operator runs."""

from __future__ import annotations

import operator
from typing import ClassVar

from mxsample.engine.errors import ArgumentError
from mxsample.engine.state import current_state, update_state

DEVICE_TYPE_IDS = {"cpu": 1, "gpu": 2, "cpu_pinned": 3, "cpu_shared": 5}


class _HasDefault(type):
    """`Context.default_ctx` is the current context, and can be set, as in MXNet 1.x."""

    @property
    def default_ctx(cls) -> Context:
        return current_context()

    @default_ctx.setter
    def default_ctx(cls, ctx: Context) -> None:
        update_state(contexts=(*current_state().contexts[:-1], Context(ctx)))


class Context(metaclass=_HasDefault):
    """A device. `with mx.gpu(0):` makes it the default.

    There is one object for each device, so that contexts compare and hash by identity.
    """

    __slots__ = ("device_id", "device_type")
    device_type: str
    device_id: int
    devstr2type: ClassVar[dict[str, int]] = DEVICE_TYPE_IDS
    devtype2str: ClassVar[dict[int, str]] = {code: name for name, code in DEVICE_TYPE_IDS.items()}
    _instances: ClassVar[dict[tuple[str, int], Context]] = {}

    def __new__(cls, device_type: str | Context, device_id: int = 0) -> Context:
        if isinstance(device_type, Context):
            return device_type
        if device_type not in DEVICE_TYPE_IDS or not hasattr(device_id, "__index__") or device_id < 0:
            raise ArgumentError(f"there is no context {device_type}({device_id}): use cpu(i) or gpu(i), with i >= 0")
        context = super().__new__(cls)
        context.device_type, context.device_id = device_type, operator.index(device_id)
        return cls._instances.setdefault((device_type, context.device_id), context)

    @property
    def device_typeid(self) -> int:
        return DEVICE_TYPE_IDS[self.device_type]

    def empty_cache(self) -> None:
        """Give back the memory that is kept for reuse: freed large results on the cpu, and CuPy's pool on a GPU."""
        from mxsample.engine.backend import backend_of

        backend_of(self).release_unused()

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"

    def __reduce__(self) -> tuple[type[Context], tuple[str, int]]:
        return Context, (self.device_type, self.device_id)

    def __enter__(self) -> Context:
        update_state(contexts=(*current_state().contexts, self))
        return self

    def __exit__(self, *exception: object) -> None:
        update_state(contexts=current_state().contexts[:-1])


def cpu(device_id: int = 0) -> Context:
    """The host. The number is a label: all cpu contexts share memory and threads."""
    return Context("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Context:
    """The host, under MXNet's name for page-locked memory. The memory is ordinary."""
    return Context("cpu_pinned", device_id)


def gpu(device_id: int = 0) -> Context:
    """A CUDA device."""
    return Context("gpu", device_id)


HOST = cpu()


def current_context() -> Context:
    """The context of the innermost `with` block of this thread or task, else cpu(0)."""
    contexts = current_state().contexts
    return contexts[-1] if contexts else HOST
