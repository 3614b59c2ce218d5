"""A CUDA device, through CuPy. Importing this module does not import CuPy."""

import contextlib
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.backend import Backend
from mxsample.engine.context import Context
from mxsample.engine.errors import ArgumentError, MXNetError, OutOfMemoryError
from mxsample.engine.gpu.refusals import Explain, Flags
from mxsample.engine.spec import Array

_INSTALL = 'pip install "mxsample[cuda12]" or "mxsample[cuda13]", to match the CUDA version that nvidia-smi shows'


def import_cupy() -> Any:
    """CuPy, once it is known to see a device. All of mxsample gets it from here."""
    try:
        import cupy

        cupy.cuda.runtime.getDeviceCount()
    except ImportError as error:
        raise MXNetError(f"a gpu context needs CuPy: {_INSTALL} ({error})") from None
    except RuntimeError as error:
        raise MXNetError(f"CuPy finds no GPU ({error}): install an NVIDIA driver, and {_INSTALL}") from None
    return cupy


def num_gpus() -> int:
    """The number of CUDA devices that mxsample can use: 0 without CuPy or a driver."""
    with contextlib.suppress(MXNetError):
        return int(import_cupy().cuda.runtime.getDeviceCount())
    return 0


class GpuBackend(Backend):
    def __init__(self, ctx: Context) -> None:
        self.ctx, self.xp = ctx, import_cupy()
        if ctx.device_id >= num_gpus():
            raise ArgumentError(f"there is no {ctx}: the last device is gpu({num_gpus() - 1})")
        self._device = self.xp.cuda.Device(ctx.device_id)
        self.capacity = self._device.mem_info[1]
        self._flags = Flags(self.xp)
        self._busy_streams: set[int] = set()
        self._lock = threading.Lock()
        self.empty = self._on_device(self.xp.empty)
        super().__init__(ctx)

    def from_host(self, array: np.ndarray) -> Array:
        # CuPy would copy from page-locked memory in the background, while the caller is free to change it.
        return self._on_device(self.xp.asarray)(array, order="C", blocking=True)

    def to_host(self, array: Array) -> np.ndarray:
        return self._on_device(array.get)()

    def synchronize(self) -> None:
        self._device.synchronize()

    def release_unused(self) -> None:
        self._on_device(self.xp.get_default_memory_pool().free_all_blocks)()

    def watch(self, explain: Explain) -> Array:
        """A flag for the kernels of one call to `refuse` through. If one does, the guard raises `explain`'s error."""
        return self._flags.watch(explain)

    def guard(self, work: Callable[..., Any]) -> Callable[..., Any]:
        flags = self._flags

        def checked(*arguments: Any, **keywords: Any) -> Any:
            try:
                return work(*arguments, **keywords)
            finally:
                if flags.watchers:
                    flags.check()

        return self._on_device(checked)

    def replayer(self, places: Sequence[int]) -> Callable[..., None] | None:
        if os.environ.get("MXSAMPLE_CUDA_GRAPHS") != "1":
            return None
        from mxsample.engine.gpu.capture import Replayer

        return Replayer(self.xp, self._flags, self.temp, places)

    def label(self, kernel: Callable[..., Any], operator: str, node: str | None) -> Callable[..., Any]:
        """Wrap one step of a plan, so that a refusal which surfaces at the plan's end still names it."""
        flags = self._flags

        def labelled(*arguments: Any) -> None:
            flags.place = operator, node
            try:
                kernel(*arguments)
            finally:
                flags.place = None

        return labelled

    def _on_device(self, work: Callable[..., Any]) -> Callable[..., Any]:
        cuda, device, busy, lock = self.xp.cuda, self.ctx.device_id, self._busy_streams, self._lock
        get_device, set_device, get_stream = cuda.runtime.getDevice, cuda.runtime.setDevice, cuda.get_current_stream

        def run(*arguments: Any, **keywords: Any) -> Any:
            previous = get_device()
            if previous != device:
                set_device(device)
            stream = get_stream(device).ptr
            is_queued = stream in busy or not get_stream(device).is_capturing()
            try:
                with lock:  # Inputs and temp space may still be in use on another stream.
                    if is_queued and len(busy) > (stream in busy):
                        self.synchronize()
                        busy.clear()
                return work(*arguments, **keywords)
            except cuda.memory.OutOfMemoryError as error:
                raise OutOfMemoryError(f"{self.ctx} is out of memory: {error}") from None
            finally:
                # Only now, since another thread may have waited for the device before this work was queued.
                if is_queued:
                    with lock:
                        busy.add(stream)
                if previous != device:
                    set_device(previous)

        return run
