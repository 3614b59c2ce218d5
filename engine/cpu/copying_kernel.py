"""The compiled loop of `copying`. Importing this module imports Numba."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mxsample.engine.cpu.copying import AREA, SHORT_ROW, SQUARE
from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.kernels.language import Buffer, Index, device

_CHUNK = 16


@intrinsic
def _move(typing: Any, out: Any, data: Any, offset: Any, count: Any) -> Any:
    """`memcpy` of `count` bytes from `offset` on. For a constant count that is a load and a store."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target, source = (builder.gep(builder.bitcast(p, cgutils.voidptr_t), [values[2]]) for p in values[:2])
        cgutils.raw_memcpy(builder, target, source, values[3], 1)
        return context.get_dummy_value()

    return types.none(out, data, types.int64, types.int64), generate


@device
def _copy_runs(lines: Index, size: Index, out: Buffer, step: Index, data: Buffer, data_step: Index) -> None:
    """A run of `size` bytes is moves of a fixed size, of which the last may overlap the one before.

    The C library's `memcpy` would cost a call, and on some processors is ten times slower for some alignments.
    """
    if size <= 2 * _CHUNK:
        for i in range(lines):
            _move(out + i * step, data + i * data_step, 0, _CHUNK)
            _move(out + i * step, data + i * data_step, size - _CHUNK, _CHUNK)
    elif size <= 4 * _CHUNK:
        for i in range(lines):
            _move(out + i * step, data + i * data_step, 0, 2 * _CHUNK)
            _move(out + i * step, data + i * data_step, size - 2 * _CHUNK, 2 * _CHUNK)
    else:
        for i in range(lines):
            for offset in range(0, size - 4 * _CHUNK, 4 * _CHUNK):
                _move(out + i * step, data + i * data_step, offset, 4 * _CHUNK)
            _move(out + i * step, data + i * data_step, size - 4 * _CHUNK, 4 * _CHUNK)


@device
def _copy_row(count: Index, out: Buffer, step: Index, data: Buffer, data_step: Index) -> None:
    if step == 1 and data_step == -1:
        for j in range(count):
            out[j] = data[-j]
    elif step == 1 and data_step == 0:
        value = data[0]
        for j in range(count):
            out[j] = value
    else:
        for j in range(count):
            out[j * step] = data[j * data_step]


def copy_pieces(first: Index, last: Index, word_bytes: Index, plan: Buffer, out: Buffer, data: Buffer) -> None:
    """Each piece is a rectangle in the last two axes. `plan` is laid out by `copying._plan`."""
    height, width, outer_axes = plan[0], plan[1], plan[2]
    rows, row_step, data_row_step, columns, step, data_step = plan[3], plan[4], plan[5], plan[6], plan[7], plan[8]
    across, down = (columns + width - 1) // width, (rows + height - 1) // height
    square = view(stack_buffer(np.int64, AREA), data)
    for piece in range(first, last):
        left, top, rest = piece % across * width, piece // across % down * height, piece // (across * down)
        target, source = out + (top * row_step + left * step), data + (top * data_row_step + left * data_step)
        for axis in range(outer_axes):
            index, rest = rest % plan[9 + 3 * axis], rest // plan[9 + 3 * axis]
            target, source = target + index * plan[10 + 3 * axis], source + index * plan[11 + 3 * axis]
        lines, count = min(height, rows - top), min(width, columns - left)
        if lines == count == SQUARE and step == data_row_step == 1:
            # Through the stack, since rows whose length is a power of two would evict each other from the cache.
            for j in range(SQUARE):
                for i in range(SQUARE):
                    square[j * SQUARE + i] = source[j * data_step + i]
            for i in range(SQUARE):
                for j in range(SQUARE):
                    target[i * row_step + j] = square[j * SQUARE + i]
        elif step == data_step == 1 and count * word_bytes >= _CHUNK:
            _copy_runs(lines, count * word_bytes, target, row_step, source, data_row_step)
        elif count < min(SHORT_ROW, lines):
            for j in range(count):
                for i in range(lines):
                    target[i * row_step + j * step] = source[i * data_row_step + j * data_step]
        else:
            for i in range(lines):
                _copy_row(count, target + i * row_step, step, source + i * data_row_step, data_step)
