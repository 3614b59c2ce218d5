"""The one order in which the cpu folds an array, whatever the threads, as array code and for kernels.

A row is cut into tiles. A tile of more than `LANES` elements is folded in that many interleaved parts, so that the loop
vectorises. Columns are folded from the top down. A long row or column is first cut into bands, whose totals are then
folded in the same way: threads share the bands, and the cuts depend on the shape alone.
"""

import functools
from typing import Any

import numpy as np

from mxsample.engine.dtypes import DType
from mxsample.engine.kernels.codegen import generate_device_function
from mxsample.engine.kernels.language import Buffer, Index, Primitive, device
from mxsample.engine.regions.terms import Blocks, Fold

TILE = 1024
LANES, _LAST_LANES, _VECTOR = 64, 8, 16
_ROW_BANDS, _COLUMN_BANDS, _SHORTEST_BAND, _SMALLEST_BAND = 256, 64, 32, 1 << 13
_LONG_BAND, _FEW_BANDS = 256, 8
_AHEAD = 2 * TILE
_prefetch, _end_of_iteration = Primitive("prefetch", {}), Primitive("end_of_iteration", {})
_are_independent = Primitive("iterations_are_independent", {})


def band_of(blocks: Blocks) -> int:
    """How many of the `count` steps make a band."""
    if blocks.inner == 1:
        return TILE * -(-blocks.count // (TILE * _ROW_BANDS))
    # Each band writes a row of totals, which must be read again, so bands are long as soon as there are a few.
    preferred = min(_LONG_BAND, -(-blocks.count // _FEW_BANDS))
    return max(_SHORTEST_BAND, preferred, _SMALLEST_BAND // blocks.inner, -(-blocks.count // _COLUMN_BANDS))


@functools.cache
def merger(fold: Fold) -> Any:
    if isinstance(fold.merge, str):
        return generate_device_function("merge", ["a", "b"], [f"return {fold.merge.format('a', 'b')}"])
    return fold.merge


@functools.cache
def row_folder(fold: Fold, dtype: DType) -> Any:
    """`fold_row(row, count, lanes)`, the total of a tile in `dtype`. `lanes` is scratch memory for `LANES` totals."""
    merge, widen, start = merger(fold), dtype.type, dtype.type(fold.start)

    @device
    def fold_in_any_order(row: Buffer, count: Index, lanes: Buffer) -> Any:
        """For such folds as the maximum, to which it does not matter either if an element comes twice."""
        total = start
        if count < _VECTOR:
            for j in range(count):
                total = widen(merge(total, widen(row[j])))
            return total
        for j in range(_VECTOR):
            lanes[j] = row[count - _VECTOR + j]
        for left in range(0, count - LANES + 1, LANES):
            _prefetch(row + (left + _AHEAD), LANES)
            for j in range(_VECTOR):
                first = merge(widen(row[left + j]), widen(row[left + _VECTOR + j]))
                second = merge(widen(row[left + 2 * _VECTOR + j]), widen(row[left + 3 * _VECTOR + j]))
                lanes[j] = merge(lanes[j], merge(first, second))
        for left in range(count & -LANES, count - _VECTOR, _VECTOR):
            for j in range(_VECTOR):
                lanes[j] = merge(lanes[j], widen(row[left + j]))
        for j in range(4):
            lanes[j] = merge(merge(lanes[j], lanes[4 + j]), merge(lanes[8 + j], lanes[12 + j]))
        return widen(merge(merge(lanes[0], lanes[1]), merge(lanes[2], lanes[3])))

    @device
    def fold_row(row: Buffer, count: Index, lanes: Buffer) -> Any:
        total = start
        if count <= LANES:
            for j in range(count):
                total = widen(merge(total, widen(row[j])))
            return total
        _prefetch(row + _AHEAD, LANES)
        for j in range(LANES):
            lanes[j] = row[j]
        whole = count // LANES * LANES
        for left in range(LANES, whole, LANES):
            _prefetch(row + (left + _AHEAD), LANES)
            for j in range(LANES):
                lanes[j] = merge(lanes[j], widen(row[left + j]))
        for j in range(count - whole):
            lanes[j] = merge(lanes[j], widen(row[whole + j]))
        for j in range(_LAST_LANES):
            part = lanes[j]
            for left in range(_LAST_LANES, LANES, _LAST_LANES):
                part = merge(part, lanes[left + j])
            lanes[j] = part
            _end_of_iteration()
        _are_independent(1)
        for j in range(_LAST_LANES):
            total = widen(merge(total, lanes[j]))
        return total

    return fold_row if fold.ufunc else fold_in_any_order


def _in_turn(fold: Fold, dtype: DType, data: np.ndarray) -> np.ndarray:
    """Fold the middle one of three axes. NumPy keeps to the order in `reduce` unless that axis is the innermost."""
    ufunc = getattr(np, fold.ufunc)
    return ufunc.reduce(data, 1, dtype) if data.shape[2] > 1 else ufunc.accumulate(data, 1, dtype)[:, -1]


def fold_rows(fold: Fold, dtype: DType, rows: np.ndarray) -> np.ndarray:
    """What `fold_row` gives for each row of a matrix, to the bit, as a column."""
    count, rest = len(rows), rows.shape[1] % LANES
    if rows.shape[1] > LANES:
        lanes = _in_turn(fold, dtype, rows[:, : rows.shape[1] - rest].reshape(count, -1, LANES))
        if rest:
            getattr(np, fold.ufunc)(lanes[:, :rest], rows[:, -rest:].astype(dtype), out=lanes[:, :rest])
        rows = _in_turn(fold, dtype, lanes.reshape(count, -1, _LAST_LANES))
    return _in_turn(fold, dtype, rows[:, :, None])


def _in_pieces(fold_piece: Any, data: np.ndarray, length: int) -> np.ndarray:
    """The totals of pieces of this length along the middle axis."""
    outer, count, inner = data.shape
    whole = count - count % length
    pieces = [data[:, :whole].reshape(-1, length, inner)] * (whole > 0) + [data[:, whole:]] * (whole < count)
    return np.concatenate([fold_piece(piece).reshape(outer, -1, inner) for piece in pieces], 1)


def fold_blocks(fold: Fold, dtype: DType, data: np.ndarray) -> np.ndarray:
    """The totals of an array that has the three axes of `Blocks` and is not empty."""
    band, in_turn = band_of(Blocks(*data.shape)), functools.partial(_in_turn, fold, dtype)
    if data.shape[2] > 1:
        return in_turn(_in_pieces(in_turn, data, band) if data.shape[1] > band else data)

    def fold_tiles(tiles: np.ndarray) -> np.ndarray:
        return fold_rows(fold, dtype, tiles[:, :, 0])

    if data.shape[1] > TILE:
        data = _in_pieces(in_turn, _in_pieces(fold_tiles, data, TILE), band // TILE)
    return fold_tiles(data)
