"""Pausing Python's garbage collector during work that makes very many objects and keeps them."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def without_collecting() -> Iterator[None]:
    """Sweeping them again and again would take half the time of planning a long graph, and a tenth of Numba's."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()
