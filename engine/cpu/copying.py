"""Copying between strided views of large arrays, on all threads.

NumPy uses one thread, pays a function call for each row, and reads a transposed array against the grain of the cache.
"""

import functools
import math
from typing import Any

import numpy as np

from mxsample.engine.cpu.background import Compilation
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.dtypes import INT64
from mxsample.engine.kernels.language import BufferOf
from mxsample.engine.spec import Array

LARGE = 1 << 16
"""With fewer elements, planning a copy would cost more than it gains."""
SQUARE, AREA = 32, 32 * 32
SHORT_ROW = 8
_PIECE = 1 << 15
_NS_PER_BYTE = 0.04


@functools.cache
def _compilation(word_bytes: int) -> Compilation:
    def build() -> Any:
        from mxsample.engine.cpu.compiler import compile_kernel
        from mxsample.engine.cpu.copying_kernel import copy_pieces

        return compile_kernel(copy_pieces, *[INT64] * 3, BufferOf(INT64), *[BufferOf(np.dtype(f"u{word_bytes}"))] * 2)

    return Compilation(build)


@functools.lru_cache(maxsize=256)
def _plan(shape: Any, strides: Any, data_strides: Any, word_bytes: int) -> tuple[int, int, np.ndarray]:
    """The size of the words to copy, the number of pieces, and the table for `copy_pieces`.

    That has a piece's height and width and the number of outer axes. Then come a length and two strides, in words, for
    the rows, for the columns and for each outer axis.
    """
    axes: list[tuple[int, int, int]] = []
    for length, step, data_step in sorted(zip(shape, strides, data_strides, strict=True), key=lambda a: abs(a[1])):
        if axes and (step, data_step) == (axes[-1][0] * axes[-1][1], axes[-1][0] * axes[-1][2]):
            axes[-1] = (axes[-1][0] * length, *axes[-1][1:])
        elif length > 1:
            axes.append((length, step, data_step))
    if axes[0][1:] == (word_bytes, word_bytes):  # Short runs go faster as fewer and longer words.
        run = axes[0][0] * word_bytes
        word_bytes = math.gcd(8, run, *(step for axis in axes[1:] for step in axis[1:]))
        axes[:1] = [(run // word_bytes, word_bytes, word_bytes)] * (run > word_bytes)
    axes = [(length, step // word_bytes, data_step // word_bytes) for length, step, data_step in axes]
    columns, *others = *axes, *[(1, 0, 0)] * (2 - len(axes))
    along_data = [axis for axis in others if axis[2] == 1 and abs(columns[2]) > 1]
    rows = others.pop(others.index(along_data[0]) if along_data else 0)
    width = min(columns[0], max(SQUARE, AREA // rows[0]) if along_data else _PIECE)
    height = max(1, (AREA if along_data or width < SHORT_ROW else _PIECE) // width)
    pieces = -(-columns[0] // width) * -(-rows[0] // height) * math.prod(axis[0] for axis in others)
    table = [height, width, len(others), *rows, *columns, *(number for axis in others for number in axis)]
    return word_bytes, pieces, np.array(table, INT64)


def copy_into(out: Array, data: Array) -> None:
    """`out[...] = data`, on either device. On a gpu the arrays must not overlap unless they are the same."""
    is_large = out.size >= LARGE and out.__class__ is data.__class__ is np.ndarray
    is_plain = is_large and out.dtype == data.dtype and out.ndim >= data.ndim and out.flags.writeable
    if is_plain and not np.may_share_memory(out, data):
        source = data if data.shape == out.shape or not data.ndim else np.broadcast_to(data, out.shape)
        word_bytes, pieces, table = _plan(out.shape, out.strides, source.strides or (0,) * out.ndim, out.itemsize)
        if kernel := _compilation(word_bytes).after(out.size):
            in_parts(kernel, pieces, out.nbytes / pieces * _NS_PER_BYTE)(word_bytes, table, out, source)
            return
    out[...] = data


def fill(out: Array, value: Any) -> None:
    """`out.fill(value)`, on all threads if it is large."""
    if out.size >= LARGE and out.__class__ is np.ndarray:
        copy_into(out, np.array(value, out.dtype))
    else:
        out.fill(value)
