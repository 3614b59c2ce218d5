"""Draws and graphs over blocks of rows, as lazy Dask arrays. Any Dask scheduler runs them.

A block is a pure function of a key and of its first row, so it can be computed anywhere, in any order, and again.
"""

try:
    import dask.array  # noqa: F401
except ImportError as error:
    raise ImportError("mxsample.distributed needs Dask: pip install 'dask[array,distributed]'") from error

from mxsample.distributed.draws import sample
from mxsample.distributed.graphs import run_blocks

__all__ = ["run_blocks", "sample"]
