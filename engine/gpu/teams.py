"""A team is the threads that work through one line of an array together: a single thread, a warp or a block.

A kernel that is written against a `Team` serves many short lines and a few long ones alike.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mxsample.engine.gpu.block import block_max, block_sum, warp_max, warp_sum
from mxsample.engine.gpu.threads import (
    MAX_THREADS,
    RESIDENT_THREADS,
    THREADS,
    WARP,
    block_count,
    block_index,
    block_size,
    blocks_for,
    grid_index,
    grid_stride,
    lane_index,
    shared_buffer,
    thread_index,
)
from mxsample.engine.kernels.language import Index, Real, device


class Team(NamedTuple):
    """Device functions. Every member must call `total` and `greatest` together, and gets the result as a float64."""

    lines: Callable[[], tuple[Index, Index]]
    """The team's first line, and the step to its next."""
    place: Callable[[], tuple[Index, Index]]
    """The thread's number in the team, and the team's size."""
    total: Callable[[Real], Real]
    greatest: Callable[[Real], Real]


@device
def _thread_lines() -> tuple[Index, Index]:
    return grid_index(), grid_stride()


@device
def _warp_lines() -> tuple[Index, Index]:
    return grid_index() >> 5, grid_stride() >> 5


@device
def _block_lines() -> tuple[Index, Index]:
    return block_index(), block_count()


@device
def _alone() -> tuple[Index, Index]:
    return 0, 1


@device
def _in_warp() -> tuple[Index, Index]:
    return lane_index(), WARP


@device
def _in_block() -> tuple[Index, Index]:
    return thread_index(), block_size()


@device
def _own(value: Real) -> Real:
    return np.float64(value)


def _over_warp(reduce: Callable[..., Any]) -> Callable[[Real], Real]:
    @device
    def over_warp(value: Real) -> Real:
        return np.float64(reduce(value))

    return over_warp


def _over_block(reduce: Callable[..., Any]) -> Callable[[Real], Real]:
    @device
    def over_block(value: Real) -> Real:
        return reduce(np.float64(value), shared_buffer(np.float64, WARP))

    return over_block


THREAD_TEAM = Team(_thread_lines, _alone, _own, _own)
WARP_TEAM = Team(_warp_lines, _in_warp, _over_warp(warp_sum), _over_warp(warp_max))
BLOCK_TEAM = Team(_block_lines, _in_block, _over_block(block_sum), _over_block(block_max))


@device
def start_of(line: Index, length: Index, inner: Index) -> Index:
    """Where a line starts in an array of shape (outer, length, inner). Its elements are `inner` apart."""
    return line * length if inner == 1 else line + line // inner * (length - 1) * inner


def team_for(outer: int, length: int, inner: int) -> tuple[Team, int, int]:
    """The team for the lines along the middle of these three axes, and the blocks and threads to launch it with."""
    lines = outer * inner
    # Where lines lie side by side, a thread for each reads memory in the best order, if there are enough of them.
    if length <= 16 or (inner >= WARP and lines * WARP >= RESIDENT_THREADS):
        return THREAD_TEAM, blocks_for(lines), THREADS
    if length <= 1024:
        return WARP_TEAM, blocks_for(lines * WARP), THREADS
    return BLOCK_TEAM, blocks_for(lines, 1), min(1 << (length // 16).bit_length(), MAX_THREADS)
