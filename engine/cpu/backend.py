"""The host as a device."""

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.backend import Backend
from mxsample.engine.resources import aligned_bytes
from mxsample.engine.spec import Array


class CpuBackend(Backend):
    xp = np
    empty: Any = staticmethod(np.empty)
    allocate: Any = staticmethod(aligned_bytes)
    # Windows has no sysconf, and needs none: it does not promise memory that it lacks.
    capacity = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else sys.maxsize

    def from_host(self, array: np.ndarray) -> Array:
        return array if array.flags.c_contiguous and array.flags.aligned else array.copy()

    def to_host(self, array: Array) -> np.ndarray:
        return array

    def synchronize(self) -> None:
        """A cpu call has finished by the time it returns."""

    def guard(self, work: Callable[..., Any]) -> Callable[..., Any]:
        return work
