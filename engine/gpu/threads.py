"""What a gpu kernel may use beyond the shared Python: its place in the grid, shared memory, shuffles, atomics.

Grids and blocks are one-dimensional, and every index is an int64. Importing this module does not import CuPy.
"""

from dataclasses import dataclass
from typing import Any

from mxsample.engine.dtypes import BOOL, INT64, UINT64, DType

WARP = 32
MAX_THREADS = 1024
THREADS = 256
"""The usual size of a block, and the largest unless `compile_kernel` is told otherwise."""
RESIDENT_THREADS = 1 << 17
"""About as many threads as the largest devices run at once."""
MAX_BLOCKS = 1 << 16
"""Enough to fill any device many times over. A kernel loops by `grid_stride()` for the rest."""


def blocks_for(count: int, per_block: int = THREADS) -> int:
    """The size of a grid that strides over `count` items."""
    return min(-(-count // per_block), MAX_BLOCKS)


@dataclass(frozen=True)
class Intrinsic:
    """A CUDA expression in its arguments {0}, {1}, ..."""

    cuda: str
    result: DType | int | None = None
    """A dtype, or the argument whose type or element type it returns, or None for no result."""

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"{self.cuda} can only be called from a gpu kernel")


thread_index = Intrinsic("(long long)threadIdx.x", INT64)
block_index = Intrinsic("(long long)blockIdx.x", INT64)
block_size = Intrinsic("(long long)blockDim.x", INT64)
block_count = Intrinsic("(long long)gridDim.x", INT64)
lane_index = Intrinsic("(long long)(threadIdx.x & 31)", INT64)
warp_index = Intrinsic("(long long)(threadIdx.x >> 5)", INT64)
grid_index = Intrinsic("(long long)blockIdx.x * blockDim.x + threadIdx.x", INT64)
grid_stride = Intrinsic("(long long)gridDim.x * blockDim.x", INT64)

barrier = Intrinsic("__syncthreads()")
"""Every thread of the block must reach it."""
warp_barrier = Intrinsic("__syncwarp()")
block_any = Intrinsic("__syncthreads_or({0}) != 0", BOOL)
"""A barrier that tells whether any thread passed True."""

# All 32 lanes of a warp must reach these together.
shuffle = Intrinsic("__shfl_sync(0xffffffffu, {0}, (int){1})", 0)
"""`shuffle(value, lane)`: that lane's value."""
shuffle_up = Intrinsic("__shfl_up_sync(0xffffffffu, {0}, (unsigned){1})", 0)
"""`shuffle_up(value, distance)`: the value of the lane that much lower, or its own if there is none."""
shuffle_xor = Intrinsic("__shfl_xor_sync(0xffffffffu, {0}, (int){1})", 0)
ballot = Intrinsic("(unsigned long long)__ballot_sync(0xffffffffu, {0})", UINT64)
"""A word whose bit i is the condition that lane i passed."""
lowest_bit = Intrinsic("(long long)__ffsll((long long){0}) - 1", INT64)
"""The position of the lowest set bit, or -1."""
count_bits = Intrinsic("(long long)__popcll({0})", INT64)

# Each takes (buffer, index, value), for 32- and 64-bit integers, and returns the old element.
atomic_add = Intrinsic("atomic_add({0} + {1}, {2})", 0)
atomic_min = Intrinsic("atomic_min({0} + {1}, {2})", 0)
atomic_max = Intrinsic("atomic_max({0} + {1}, {2})", 0)

store_group = Intrinsic("store_group({0} + {1}, {2})")
"""`store_group(buffer, index, (a, b, c, d))`: 2, 4, 8 or 16 neighbours, in one instruction where they are aligned."""


def load_four(buffer: Any, index: int, stop: int) -> tuple[Any, Any, Any, Any]:
    """Four neighbours, in one instruction where they are aligned. From `stop` on, the element before it is repeated."""
    raise TypeError("load_four can only be called from a gpu kernel")


def shared_buffer(dtype: Any, length: int) -> Any:
    """Uninitialised memory of constant length that the threads of a block share, up to 48 KiB in a kernel."""
    raise TypeError("shared_buffer can only be called from a gpu kernel")


def local_buffer(dtype: Any, length: int) -> Any:
    """Uninitialised memory of constant length that belongs to one thread."""
    raise TypeError("local_buffer can only be called from a gpu kernel")
