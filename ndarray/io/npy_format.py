"""NumPy's .npy and .npz files.

`numpy.load` is not used to read them, because it allocates whatever a header asks for before it looks at the data.
"""

import tokenize
import zipfile
import zlib
from collections.abc import Iterable
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_array_header_2_0

from mxsample.engine.dtypes import CODE_OF_DTYPE
from mxsample.engine.errors import ArgumentError, MXNetError, UnsupportedError
from mxsample.ndarray.io.reader import Reader, check_memory

NPY_SIGNATURE = b"\x93NUMPY"
NPZ_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_LONGEST_HEADER = 10_000
_HEADER_READERS = {1: read_array_header_1_0, 2: read_array_header_2_0, 3: read_array_header_2_0}
"""Version 3 differs only in how it encodes the names of a record's fields, and records are refused."""
_HEADER_ERRORS = (ValueError, TypeError, LookupError, SyntaxError, RecursionError, MemoryError, tokenize.TokenError)
_GREATEST_EXPANSION = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 1032}
"""Deflate spends at least two bits on a run of 258 bytes."""


def read_npy(reader: Reader, what: str = "the array") -> np.ndarray:
    if reader.take(len(NPY_SIGNATURE), what) != NPY_SIGNATURE:
        raise ArgumentError(f"{what} is not in the npy format")
    major, _ = reader.unpack("2B", what)
    if major not in _HEADER_READERS:
        raise UnsupportedError(f"{what} is in version {major} of the npy format; versions 1 to 3 can be read")

    def read(count: int) -> bytes:
        if count > _LONGEST_HEADER:  # NumPy would read it all before it refused.
            raise ArgumentError(f"it is corrupt: the header of {what} claims {count:,} bytes")
        return reader.take(count, f"the header of {what}")

    header: Any = SimpleNamespace(read=read)
    try:
        shape, transposed, dtype = _HEADER_READERS[major](header)
    except MXNetError:
        raise
    except _HEADER_ERRORS as error:
        raise ArgumentError(f"it is corrupt: the header of {what} cannot be read: {error!s:.200}") from None
    if dtype.newbyteorder("=") not in CODE_OF_DTYPE:
        raise ArgumentError(
            f"{what} has dtype {dtype.str!r}; only floats, integers and booleans are read, never pickled objects"
        )
    array = reader.elements(tuple(map(int, shape[::-1] if transposed else shape)), dtype, what)
    reader.finish()
    return array.T.copy() if transposed else array


def _check_sizes(members: list[zipfile.ZipInfo], size: int) -> None:
    """Refuse a directory that promises more than the archive can hold, as one with overlapping members does."""
    for member in members:
        if member.compress_type not in _GREATEST_EXPANSION or member.flag_bits & 1:
            raise UnsupportedError(f"member {member.filename!r:.200} is encrypted, or compressed but not by deflate")
        if member.file_size > member.compress_size * _GREATEST_EXPANSION[member.compress_type]:
            raise ArgumentError(
                f"it is corrupt: member {member.filename!r:.200} claims {member.file_size:,} bytes, "
                f"which its {member.compress_size:,} cannot hold"
            )
    if sum(member.compress_size for member in members) > size:
        raise ArgumentError(f"it is corrupt: its members claim more than its {size:,} bytes")
    check_memory(sum(member.file_size for member in members))


def read_npz(file: IO[bytes], size: int) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    try:
        with zipfile.ZipFile(file) as archive:
            _check_sizes(archive.infolist(), size)
            for member in archive.infolist():
                name = member.filename.removesuffix(".npy")
                if name in arrays:
                    raise ArgumentError(f"it is corrupt: two arrays are named {name!r:.200}")
                with archive.open(member) as contents:
                    arrays[name] = read_npy(Reader(contents, member.file_size), f"member {member.filename!r:.200}")
    except MXNetError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, OverflowError, ValueError) as error:
        raise ArgumentError(f"it is a truncated or corrupt zip archive: {error!s:.200}") from None
    return arrays


def write_npy(file: IO[bytes], array: np.ndarray) -> None:
    np.lib.format.write_array(file, array, allow_pickle=False)


def write_npz(file: IO[bytes], arrays: Iterable[tuple[str, np.ndarray]]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays:
            # ZipInfo's fixed date makes equal arrays give equal files.
            member = zipfile.ZipInfo(f"{name}.npy")
            member.file_size = array.nbytes
            with archive.open(member, "w") as contents:
                write_npy(contents, array)
