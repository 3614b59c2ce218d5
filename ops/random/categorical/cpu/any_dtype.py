"""Reading and writing indices in a dtype that is chosen at run time, so that one compiled kernel serves them all."""

import numpy as np

from mxsample.engine.cpu.intrinsics import view
from mxsample.engine.dtypes import CODE_OF_DTYPE, FLOAT16, FLOAT32, FLOAT64, INT32, INT64, UINT8
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, device, device_routine

CODED = BufferOf(UINT8)
"""In a signature, an array of any dtype. The code of its dtype is another argument."""

_INT32, _INT64, _FLOAT16, _FLOAT32, _FLOAT64 = (
    CODE_OF_DTYPE[dtype] for dtype in (INT32, INT64, FLOAT16, FLOAT32, FLOAT64)
)


@device
def copy(source: Buffer, target: Buffer, count: Index) -> None:
    for number in range(count):
        target[number] = source[number]


@device_routine
def store_indices(indices: Buffer, code: Index, first: Index, count: Index, picks: Buffer) -> None:
    if code == _INT32:
        copy(picks, view(indices, np.int32) + first, count)
    elif code == _INT64:
        copy(picks, view(indices, np.int64) + first, count)
    else:
        for number in range(count):
            store_index(indices, code, first + number, np.int64(picks[number]))


@device_routine
def store_index(indices: Buffer, code: Index, position: Index, index: Index) -> None:
    if code == _INT32:
        view(indices, np.int32)[position] = index
    elif code == _INT64:
        view(indices, np.int64)[position] = index
    elif code == _FLOAT32:
        view(indices, np.float32)[position] = index
    elif code == _FLOAT64:
        view(indices, np.float64)[position] = index
    elif code == _FLOAT16:
        view(indices, np.float16)[position] = np.float32(index)
    else:
        indices[position] = index


@device_routine
def load_index(indices: Buffer, code: Index, position: Index, classes: Index) -> Index:
    """The index at `position`, or -1 if it is not that of a class."""
    if code == _INT32:
        index = np.float64(view(indices, np.int32)[position])
    elif code == _INT64:
        index = np.float64(view(indices, np.int64)[position])
    elif code == _FLOAT32:
        index = np.float64(view(indices, np.float32)[position])
    elif code == _FLOAT64:
        index = view(indices, np.float64)[position]
    elif code == _FLOAT16:
        index = np.float64(view(indices, np.float16)[position])
    else:
        index = np.float64(indices[position])
    return np.int64(index) if index >= 0 and index < classes else -1
