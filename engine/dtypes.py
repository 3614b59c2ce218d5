"""The dtypes that arrays can have, their codes in MXNet's files, and how they combine."""

import functools
from typing import Any

import numpy as np

from mxsample.engine.errors import ArgumentTypeError

DType = np.dtype[Any]

_NAMES = "float32 float64 float16 uint8 int32 int8 int64 bool int16 uint16 uint32 uint64"
DTYPE_OF_CODE: dict[int, DType] = {code: np.dtype(name) for code, name in enumerate(_NAMES.split())}
CODE_OF_DTYPE = {dtype: code for code, dtype in DTYPE_OF_CODE.items()}
FLOAT32, FLOAT64, FLOAT16, UINT8, INT32, INT8, INT64, BOOL, INT16, UINT16, UINT32, UINT64 = DTYPE_OF_CODE.values()
FLOATS = (FLOAT16, FLOAT32, FLOAT64)
BFLOAT16 = np.dtype([("bfloat16", np.uint16)])
"""Stands for bfloat16, which NumPy lacks, in memory that is borrowed from PyTorch. Kernels read it as float32."""
INTEGERS = (INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64)


def as_dtype(value: Any) -> DType:
    """The supported dtype that a name, a Python or NumPy type, or a dtype object stands for."""
    try:
        return DTYPE_OF_CODE[CODE_OF_DTYPE[np.dtype(value).newbyteorder("=")]]
    except (KeyError, TypeError, ValueError, SyntaxError):
        raise ArgumentTypeError(f"{value!r} is not a supported dtype; those are {_NAMES.replace(' ', ', ')}") from None


@functools.lru_cache(maxsize=1024)
def promote(*dtypes: DType) -> DType:
    """The dtype of a result: NumPy's rule, except that an integer with a float takes the float's dtype."""
    floats = [dtype for dtype in dtypes if dtype.kind == "f"]
    return np.result_type(*(floats or dtypes))


def largest_exact_integer(dtype: DType) -> int:
    """The largest n such that `dtype` holds every integer from 0 to n."""
    if dtype.kind == "f":
        return int(2 ** (np.finfo(dtype).nmant + 1))
    return 1 if dtype.kind == "b" else int(np.iinfo(dtype).max)
