"""Keeping OpenBLAS's idle threads off the cores that ours need.

After a product they spin for about a tenth of a second, in case another follows. In a loop of products and draws they
would never sleep. Only an environment variable sets that time, and NumPy has read it long before we are imported, so
OpenBLAS is asked to read it again and to start new threads at its next product.
"""

import contextlib
import ctypes
import os
import sys
import threading
from pathlib import Path

from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

_SETTING = "OPENBLAS_THREAD_TIMEOUT"
_LOG2_CYCLES = 18
"""About 0.1 ms, which still bridges the gap between products that follow each other."""


def _is_running(thread: threading.Thread) -> bool:
    return Path(f"/proc/self/task/{thread.native_id}/stat").read_text().rpartition(")")[2].split()[0] == "R"


def shorten_spinning() -> None:
    """It does nothing if the user has chosen a time, or for another BLAS, whose library lacks these functions."""
    if sys.platform != "linux" or _SETTING in os.environ:
        return
    with contextlib.suppress(AttributeError, OSError):
        library = ctypes.PyDLL(_multiarray_umath.__file__)  # Its calls keep the GIL, so no product starts meanwhile.
        read_environment, stop_threads = library.openblas_read_env, library.blas_thread_shutdown_
        os.environ[_SETTING] = str(_LOG2_CYCLES)
        try:
            read_environment()
        finally:
            del os.environ[_SETTING]
        # A thread that is inside a product would wait for ever for the stopped ones.
        if not any(_is_running(thread) for thread in threading.enumerate() if thread is not threading.current_thread()):
            stop_threads()
