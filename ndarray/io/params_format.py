"""MXNet's own file of arrays, usually named *.params. docs/files.md gives the layout."""

import struct
from collections.abc import Sequence
from typing import IO

import numpy as np

from mxsample.engine.context import DEVICE_TYPE_IDS
from mxsample.engine.dtypes import CODE_OF_DTYPE, DTYPE_OF_CODE, FLOAT32
from mxsample.engine.errors import ArgumentError, UnsupportedError
from mxsample.engine.prepare import MAX_DIMENSIONS
from mxsample.ndarray.io.reader import Reader

SIGNATURE = struct.pack("<Q", 0x112)
V1, V2, V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
_DENSE, _SPARSE = 0, (1, 2)
_BFLOAT16 = 12
_SMALLEST_ARRAY_BYTES = 4


def _read_array(reader: Reader, what: str) -> np.ndarray:
    (version,) = reader.unpack("I", what)
    if version in (V2, V3):
        (storage,) = reader.unpack("i", what)
        if storage in _SPARSE:
            raise UnsupportedError(f"{what} is sparse, and mxsample has only dense arrays")
        if storage != _DENSE:
            raise ArgumentError(f"it is corrupt: {what} has the unknown storage type {storage}")
    # The oldest files have no version: they start with the number of dimensions, and those are 32 bits wide.
    versioned = version in (V1, V2, V3)
    (ndim,) = reader.unpack("i", what) if versioned else (version,)
    if ndim == (-1 if version == V3 else 0):
        return np.empty(0, FLOAT32)  # MXNet's null array, which has no further fields.
    if not 0 <= ndim <= MAX_DIMENSIONS:
        cause = f"claims {ndim} dimensions" if versioned else f"has the unknown version {version:#x}"
        raise ArgumentError(f"it is corrupt: {what} {cause}")
    shape = reader.unpack(f"{ndim}{'q' if versioned else 'I'}", what)
    device_type, _, code = reader.unpack("3i", what)
    if device_type not in DEVICE_TYPE_IDS.values():
        raise ArgumentError(f"it is corrupt: {what} has the unknown device type {device_type}")
    if code == _BFLOAT16:
        bits = reader.elements(shape, np.dtype("<u2"), what).astype(np.uint32)
        bits <<= 16
        return bits.view(FLOAT32)
    if code not in DTYPE_OF_CODE:
        raise ArgumentError(f"it is corrupt: {what} has the unknown dtype code {code}")
    return reader.elements(shape, DTYPE_OF_CODE[code].newbyteorder("<"), what)


def _read_name(reader: Reader, what: str) -> str:
    (length,) = reader.unpack("Q", what)
    try:
        return reader.take(length, what).decode()
    except UnicodeDecodeError:
        raise ArgumentError(f"it is corrupt: {what} is not UTF-8") from None


def read(reader: Reader) -> list[np.ndarray] | dict[str, np.ndarray]:
    _, _, count = reader.unpack("3Q", "the header")
    reader.require(count * _SMALLEST_ARRAY_BYTES, f"a list of {count:,} arrays")
    arrays = [_read_array(reader, f"array {index}") for index in range(count)]
    (name_count,) = reader.unpack("Q", "the number of names")
    if name_count not in (0, count):
        raise ArgumentError(f"it is corrupt: it has {name_count:,} names for {count:,} arrays")
    named: dict[str, np.ndarray] = {}
    for index in range(name_count):
        name = _read_name(reader, f"name {index}")
        if name in named:
            raise ArgumentError(f"it is corrupt: two arrays are named {name!r:.200}")
        named[name] = arrays[index]
    reader.finish()
    return named or arrays


def write_header(file: IO[bytes], count: int) -> None:
    file.write(SIGNATURE + struct.pack("<2Q", 0, count))


def write_array(file: IO[bytes], array: np.ndarray, version: int) -> None:
    place = (DEVICE_TYPE_IDS["cpu"], 0)
    fields = (version, _DENSE, array.ndim, *array.shape, *place, CODE_OF_DTYPE[array.dtype])
    file.write(struct.pack(f"<I2i{array.ndim}q3i", *fields))
    file.write(array.astype(array.dtype.newbyteorder("<"), copy=False).reshape(-1).data)


def write_names(file: IO[bytes], names: Sequence[str]) -> None:
    file.write(struct.pack("<Q", len(names)))
    for name in names:
        encoded = name.encode()
        file.write(struct.pack("<Q", len(encoded)) + encoded)
