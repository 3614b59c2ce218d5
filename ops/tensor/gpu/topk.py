"""`topk` without sorting the line: radix selection, in heats.

Each value becomes an unsigned *key*, so that the least key comes first. In a heat, a block finds the `k` least keys of
one span of a line, a byte at a time, and passes them on in the order of their indices, which settles ties. Once few
enough are left, each counts those ahead of it.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import INT64, UINT32, UINT64, DType
from mxsample.engine.gpu.block import warp_scan
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.teams import start_of
from mxsample.engine.gpu.threads import (
    THREADS,
    WARP,
    atomic_add,
    ballot,
    barrier,
    block_count,
    block_index,
    blocks_for,
    count_bits,
    grid_index,
    grid_stride,
    lane_index,
    shared_buffer,
    thread_index,
    warp_index,
)
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word, device, float32_bits, float64_bits
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Array

_SPAN = 4096
_LEAST_SHRINKING = 8
_SHORT_LINE = 64
"""Counting takes quadratic time, but for a line this short less than a heat would."""
_MOST_COUNTED = 1024
_WARPS = THREADS // WARP


def _key_type(dtype: DType) -> DType:
    return UINT64 if dtype.itemsize == 8 else UINT32


@functools.cache
def _entering(dtype: DType | None, ascends: bool) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The device functions that give an entrant's key and index: from data of `dtype`, or else from an earlier heat."""
    is_first, kind = dtype is not None, "u" if dtype is None else dtype.kind
    is_float, is_signed, is_wide = kind == "f", kind == "i", dtype is not None and dtype.itemsize == 8
    sign, ones = np.uint64(2 ** (63 if is_wide else 31)), np.uint64(2 ** (64 if is_wide else 32) - 1)
    flip = ones if is_first and not ascends else np.uint64(0)

    @device
    def key_of(value: Any) -> Word:
        if is_float:
            whole = value + np.float32(0)  # This makes -0 into 0.
            bits = float64_bits(whole) if is_wide else np.uint64(float32_bits(whole))
            return (ones if value != value else bits ^ (ones if bits >= sign else sign)) ^ flip
        else:
            return ((np.uint64(value) ^ sign) & ones if is_signed else np.uint64(value)) ^ flip

    @device
    def index_of(indices: Buffer, start: Index, place: Index) -> Index:
        return place if is_first else indices[start + place]

    return key_of, index_of


@device
def _choose_bin(bins: Buffer, wanted: Index) -> tuple[Index, Index]:
    """The bin that holds the last of the entrants wanted, and how many lie in the bins before it."""
    sums, result = shared_buffer(np.int64, _WARPS), shared_buffer(np.int64, 2)
    barrier()
    own = bins[thread_index()]
    through = warp_scan(np.int64(own))
    if lane_index() == WARP - 1:
        sums[warp_index()] = through
    barrier()
    for warp in range(warp_index()):
        through += sums[warp]
    if through - own < wanted <= through:
        result[0] = thread_index()
        result[1] = through - own
    barrier()
    return result[0], result[1]


@functools.cache
def _heat_kernel(dtype: DType | None, ascends: bool) -> Callable[..., None]:
    key_of, index_of = _entering(dtype, ascends)

    def topk_heat(
        source: Buffer, indices: Buffer, winners: Buffer, winning_indices: Buffer,
        lines: Index, length: Index, inner: Index, spans: Index, k: Index, bits: Index,
    ) -> None:  # fmt: skip
        bins, counts = shared_buffer(np.uint32, THREADS), shared_buffer(np.int64, 2 * _WARPS)
        for item in range(block_index(), lines * spans, block_count()):
            line, span = item // spans, item % spans
            start, begin, end = start_of(line, length, inner), span * length // spans, (span + 1) * length // spans

            # All keys that start below `prefix` win, and the first `wanted` of those that start with it.
            prefix, shift, wanted, tied = np.uint64(0), bits, k, end - begin + 1
            while shift > 0 and tied > wanted:
                shift -= 8
                barrier()
                bins[thread_index()] = 0
                barrier()
                for place in range(begin + thread_index(), end, THREADS):
                    leading = key_of(source[start + place * inner]) >> shift
                    if leading >> 8 == prefix:
                        atomic_add(bins, np.int64(leading & np.uint64(255)), 1)
                chosen, before = _choose_bin(bins, wanted)
                prefix, wanted, tied = prefix << 8 | np.uint64(chosen), wanted - before, np.int64(bins[chosen])

            # Each warp takes a run of the span: first to count its winners, and then to seat them.
            run, lower = (end - begin + _WARPS - 1) // _WARPS, (np.uint64(1) << lane_index()) - np.uint64(1)
            first, ahead, ties = begin + warp_index() * run, 0, 0
            stop = min(first + run, end)
            for stage in range(2):
                for base in range(first, stop, WARP):
                    place = base + lane_index()
                    key = key_of(source[start + min(place, stop - 1) * inner])
                    is_ahead, is_tied = place < stop and key >> shift < prefix, place < stop and key >> shift == prefix
                    lanes_ahead, lanes_tied = ballot(is_ahead), ballot(is_tied)
                    earlier_ties = ties + count_bits(lanes_tied & lower)
                    if stage == 1 and (is_ahead or (is_tied and earlier_ties < wanted)):
                        seat = item * k + ahead + count_bits(lanes_ahead & lower) + min(earlier_ties, wanted)
                        winners[seat] = key
                        winning_indices[seat] = index_of(indices, start, place)
                    ahead, ties = ahead + count_bits(lanes_ahead), ties + count_bits(lanes_tied)
                if stage == 0:
                    if lane_index() == 0:
                        counts[warp_index()] = ahead
                        counts[_WARPS + warp_index()] = ties
                    barrier()
                    ahead, ties = 0, 0
                    for warp in range(warp_index()):
                        ahead, ties = ahead + counts[warp], ties + counts[_WARPS + warp]

    return topk_heat


@functools.cache
def _finish_kernel(dtype: DType | None, ascends: bool, kind: str, is_sorted: bool) -> Callable[..., None]:
    key_of, index_of = _entering(dtype, ascends)
    is_first, is_mask, has_values = dtype is not None, kind == "mask", kind in ("value", "both")
    must_count = not is_sorted and (is_first or not is_mask)

    def topk_finish(
        source: Buffer, indices: Buffer, order: Buffer, data: Buffer, values: Buffer, out: Buffer,
        lines: Index, entrants: Index, length: Index, inner: Index, k: Index,
    ) -> None:  # fmt: skip
        step = inner if is_first else 1
        for number in range(grid_index(), lines * entrants, grid_stride()):
            line = number // entrants
            rank, start = number - line * entrants, start_of(line, entrants, step)
            place = order[number] if is_sorted else rank
            if must_count:
                key, rank = key_of(source[start + place * step]), 0
                for other in range(entrants):
                    rival = key_of(source[start + other * step])
                    rank += rival < key or (rival == key and other < place)
            if rank < k:
                index = index_of(indices, start, place)
                found = start_of(line, length, inner) + index * inner
                if is_mask:
                    out[found] = 1
                else:
                    seat = start_of(line, k, inner) + rank * inner
                    out[seat] = index
                    if has_values:
                        values[seat] = data[found]

    return topk_finish


def topk(call: Call, block: tuple[int, int, int], k: int) -> Kernel:
    (outer, length, inner), kind, ascends = block, call.params.ret_typ, call.params.is_ascend
    dtype, lines, empty = call.inputs[0].dtype, outer * inner, call.backend.empty
    key_type, integers = _key_type(dtype), BufferOf(INT64)

    heats: list[tuple[Any, ...]] = []
    entrants = length
    while entrants > k if heats else length > _SHORT_LINE:
        source = BufferOf(key_type if heats else dtype)
        heat = _heat_kernel(None if heats else dtype, ascends)
        launch = compile_kernel(heat, source, integers, BufferOf(key_type), integers, *[INT64] * 6)
        spans = max(entrants // max(_SPAN, _LEAST_SHRINKING * k), 1)
        heats.append((launch, lines * spans, lines, entrants, 1 if heats else inner, spans, k, 8 * key_type.itemsize))
        entrants = spans * k

    is_sorted = entrants > _MOST_COUNTED and kind != "mask"
    buffers = key_type if heats else dtype, INT64, INT64, dtype, call.output.dtype, call.outputs[-1].dtype
    finishing = _finish_kernel(None if heats else dtype, ascends, kind, is_sorted)
    finish, unused = compile_kernel(finishing, *map(BufferOf, buffers), *[INT64] * 5), empty((1,), INT64)

    def kernel(data: Array, *outputs: Array) -> None:
        source, indices = data, unused
        for launch, items, *numbers in heats:
            winners = empty((items, k), key_type), empty((items, k), INT64)
            launch(blocks_for(items, 1), THREADS, source, indices, *winners, *numbers)
            source, indices = winners
        if kind == "mask":
            outputs[0].fill(0)
        order = call.xp.argsort(source, kind="stable") if is_sorted else unused
        arrays = source, indices, order, data, outputs[0], outputs[-1]
        finish(blocks_for(lines * entrants), THREADS, *arrays, lines, entrants, length, inner, k)

    return kernel
