"""The host as a device."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.backend import Backend
from mxsample.engine.cpu import recycling
from mxsample.engine.cpu.blas import shorten_spinning
from mxsample.engine.cpu.limits import usable_memory
from mxsample.engine.resources import aligned_bytes
from mxsample.engine.spec import Array, Spec

shorten_spinning()


class CpuBackend(Backend):
    xp = np
    empty: Any = staticmethod(np.empty)
    allocate: Any = staticmethod(aligned_bytes)
    empty_result: Any = staticmethod(recycling.recycled)
    release_unused: Any = staticmethod(recycling.release)
    capacity = usable_memory()

    def empty_for(self, spec: Spec) -> Any:
        return np.empty if spec.nbytes < recycling.SMALLEST_RECYCLED else recycling.recycled

    def from_host(self, array: np.ndarray) -> Array:
        return array if array.flags.c_contiguous and array.flags.aligned else array.copy()

    def to_host(self, array: Array) -> np.ndarray:
        return array

    def synchronize(self) -> None:
        """A cpu call has finished by the time it returns."""

    def guard(self, work: Callable[..., Any]) -> Callable[..., Any]:
        return work
