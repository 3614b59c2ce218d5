"""Reductions over a warp or a block, and prefix sums over a warp. Each adds in a fixed order.

Every thread of the warp or block must make the call, and a block must be a whole number of warps. `scratch` is a shared
buffer of 32 elements of the value's dtype, which is free again on return.
"""

from collections.abc import Callable
from typing import Any

from mxsample.engine.gpu.threads import (
    WARP,
    barrier,
    block_size,
    lane_index,
    shuffle_up,
    shuffle_xor,
    warp_index,
)
from mxsample.engine.kernels.language import Buffer, device


@device
def _add(left: Any, right: Any) -> Any:
    return left + right


def _reductions(combine: Callable[[Any, Any], Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    @device
    def over_warp(value: Any) -> Any:
        result = value
        for level in range(5):
            result = combine(result, shuffle_xor(result, 16 >> level))
        return result

    @device
    def over_block(value: Any, scratch: Buffer) -> Any:
        partial = over_warp(value)
        if lane_index() == 0:
            scratch[warp_index()] = partial
        barrier()
        result = scratch[0]
        for warp in range(1, block_size() // WARP):
            result = combine(result, scratch[warp])
        barrier()
        return result

    return over_warp, over_block


# Every thread gets the result. Sums take floats or 64-bit integers.
warp_sum, block_sum = _reductions(_add)
warp_min, block_min = _reductions(min)
warp_max, block_max = _reductions(max)


@device
def warp_scan(value: Any) -> Any:
    """The sum of the values of the lanes up to and including this one."""
    result = value
    for level in range(5):
        lower = shuffle_up(result, 1 << level)
        if lane_index() >= 1 << level:
            result += lower
    return result
