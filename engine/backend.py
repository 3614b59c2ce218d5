"""What the engine needs of a device, and the look-up from a context to its back end."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.context import Context
from mxsample.engine.dtypes import UINT8, UINT32, DType
from mxsample.engine.errors import MXNetError, OutOfMemoryError
from mxsample.engine.resources import TempSpace
from mxsample.engine.spec import Array, Shape, Spec


class Backend(ABC):
    xp: Any
    """The array module: NumPy or CuPy."""
    empty: Callable[[Shape, DType], Array]
    capacity: int
    """The device's memory, in bytes."""

    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx
        self.temp = TempSpace(self.allocate)
        self.no_keys = self.empty((4,), UINT32)

    def allocate(self, nbytes: int) -> Array:
        """Memory for temp space or for a plan, aligned as the device likes it best."""
        return self.empty((nbytes,), UINT8)

    def empty_result(self, shape: Shape, dtype: DType) -> Array:
        """As `empty`, for a result of a graph, whose next run will want the same again."""
        return self.empty(shape, dtype)

    def empty_for(self, spec: Spec) -> Callable[[Shape, DType], Array]:
        """The quicker of `empty` and `empty_result`, for a call's results of this size."""
        return self.empty

    def check_fits(self, spec: Spec) -> None:
        """Refuse an array that the system might promise to hold and later kill the process for."""
        if max((spec.nbytes, *spec.shape)) > self.capacity:
            raise OutOfMemoryError(
                f"an array of shape {spec.shape} and dtype {spec.dtype} needs {spec.nbytes:,} bytes, "
                f"but {self.ctx} has {self.capacity:,}"
            )

    @abstractmethod
    def from_host(self, array: np.ndarray) -> Array:
        """`array` on this device and contiguous. On the cpu that may be `array` itself."""

    @abstractmethod
    def to_host(self, array: Array) -> np.ndarray:
        """`array` on the host. On the cpu that is `array` itself."""

    @abstractmethod
    def synchronize(self) -> None:
        """Wait until the device has finished its work."""

    @abstractmethod
    def guard(self, work: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap one eager kernel, or a whole plan, so that it runs on this device and raises its refusals on return."""

    def release_unused(self) -> None:  # noqa: B027
        """Empty the device's memory pool, if it has one."""

    def watch(self, explain: Callable[[int, int, Any], MXNetError]) -> Array:
        """A flag through which one call's kernels refuse, on a device whose kernels return before they have run."""
        raise NotImplementedError(f"kernels on {self.ctx} return a status")

    def replayer(self, places: Sequence[int]) -> Callable[..., None] | None:
        """`replay(execute, slots)`, if this device can replay a pass that depends on the arrays at these places."""
        return None

    def label(self, kernel: Callable[..., Any], operator: str, node: str | None) -> Callable[..., Any]:
        """Wrap one step of a plan, on a device whose refusals surface too late to tell which step raised them."""
        return kernel


@functools.cache
def backend_of(ctx: Context) -> Backend:
    if ctx.device_type == "gpu":
        from mxsample.engine.gpu.backend import GpuBackend

        return GpuBackend(ctx)
    from mxsample.engine.cpu.backend import CpuBackend

    return CpuBackend(ctx)
