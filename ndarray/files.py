"""Saving and loading arrays. docs/files.md describes the formats."""

import contextlib
import io
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any

import numpy as np

from mxsample.engine.context import HOST
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.files import write_atomically
from mxsample.ndarray.base import wrap
from mxsample.ndarray.io import npy_format, params_format
from mxsample.ndarray.io.reader import Reader
from mxsample.ndarray.modes import is_np_shape
from mxsample.ndarray.ndarray import NDArray
from mxsample.ndarray.trees import as_list

__all__ = ["load", "load_frombuffer", "save"]

PathLike = str | os.PathLike[str]


class FileError(MXNetError, OSError):
    """A file that the system cannot read or write."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or a folder that does not exist."""


@contextlib.contextmanager
def _naming(action: str) -> Iterator[None]:
    """Put what was being done, which names the file, in front of any refusal."""
    try:
        yield
    except MXNetError as error:
        raise error.within(action) from None
    except OSError as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else FileError
        raise kind(f"{action}: {error.strerror or error}") from None


def _path(name: Any) -> str:
    if not isinstance(name, str | bytes | os.PathLike) or "\0" in os.fsdecode(name):
        raise ArgumentTypeError(f"the file's name is {name!r:.100}, but must be a string or a Path")
    return os.fsdecode(name)


def _check_regular(path: str) -> None:
    """Opening a pipe would wait for a writer, and saving would put a file in the place of a pipe or a device."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise FileError("it is not a regular file")


@contextlib.contextmanager
def saving(name: PathLike) -> Iterator[IO[bytes]]:
    """A file to write, which replaces the old one only if the block succeeds. Any refusal names it."""
    path = _path(name)
    with _naming(f"cannot save {path}"):
        _check_regular(path)
        with write_atomically(path) as file:
            yield file


@contextlib.contextmanager
def loading(name: PathLike, what: str = "") -> Iterator[IO[bytes]]:
    """A file to read. Any refusal in the block names it."""
    path = _path(name)
    with _naming(f"cannot load {what}{path}"):
        _check_regular(path)
        with open(path, "rb") as file:
            yield file


def _read(file: IO[bytes], size: int, cls: type[NDArray]) -> Any:
    start = file.read(len(params_format.SIGNATURE))
    file.seek(0)
    arrays: list[np.ndarray] | dict[str, np.ndarray]
    if start == params_format.SIGNATURE:
        arrays = params_format.read(Reader(file, size))
    elif start.startswith(npy_format.NPY_SIGNATURE):
        arrays = [npy_format.read_npy(Reader(file, size))]
    elif start.startswith(npy_format.NPZ_SIGNATURES):
        arrays = npy_format.read_npz(file, size)
    else:
        found = f"it starts with {start!r}" if start else "it is empty"
        raise ArgumentError(f"it is not an MXNet array file, an npy file or an npz file: {found}")
    if isinstance(arrays, dict):
        return {name: wrap(cls, data, HOST) for name, data in arrays.items()}
    return [wrap(cls, data, HOST) for data in arrays]


def read_file(name: PathLike, cls: type[NDArray]) -> Any:
    with loading(name) as file:
        return _read(file, os.fstat(file.fileno()).st_size, cls)


def _contents(data: Any) -> tuple[list[NDArray], list[str]]:
    """The arrays to save, and their names if they have any."""
    names = list(data) if isinstance(data, Mapping) else []
    arrays = list(data.values()) if isinstance(data, Mapping) else as_list(data)
    for name in names:
        if not isinstance(name, str) or name.encode(errors="replace").decode() != name:
            raise ArgumentTypeError(f"a name is {name!r:.100}, but must be a string that UTF-8 can encode")
    for index, array in enumerate(arrays):
        if not isinstance(array, NDArray):
            place = f"item {names[index] if names else index!r}" if array is not data else "the data"
            raise _NotArraysError(f"{place} is a {type(array).__name__}: give an array, or a list or a dict of arrays")
    return arrays, names


class _NotArraysError(ArgumentTypeError, ValueError):
    """MXNet raises TypeError for a bad item, and ValueError for a bad container."""


def write_params(name: PathLike, data: Any, numpy_arrays: bool) -> None:
    with saving(name) as file:
        arrays, names = _contents(data)
        if not numpy_arrays and any(array._has_scalars for array in arrays):
            raise ArgumentTypeError("nd.save takes NDArrays: use npx.save for mx.np arrays, or call as_nd_ndarray()")
        # MXNet reads only the version of the mode that it is in. Version 2 has no way to write a 0-d array.
        numpy_shapes = numpy_arrays or is_np_shape() or any(array.ndim == 0 for array in arrays)
        params_format.write_header(file, len(arrays))
        for array in arrays:
            params_format.write_array(file, array._on_host(), params_format.V3 if numpy_shapes else params_format.V2)
        params_format.write_names(file, names)


def write_npy(name: PathLike, array: NDArray) -> None:
    with saving(name) as file:
        (checked,), _ = _contents([array])
        npy_format.write_npy(file, checked._on_host())


def write_npz(name: PathLike, unnamed: Sequence[NDArray], named: Mapping[str, NDArray]) -> None:
    with saving(name) as file:
        numbered = {f"arr_{index}": array for index, array in enumerate(unnamed)}
        if clashes := numbered.keys() & named.keys():
            raise ArgumentError(f"the name {min(clashes)!r} is taken by an array that was given without a name")
        arrays, names = _contents({**numbered, **named})
        if unfit := [name for name in names if "\0" in name or len(name) > 10_000]:
            raise ArgumentError(f"a zip archive cannot hold the name {unfit[0]!r:.100}")
        npy_format.write_npz(file, zip(names, map(NDArray._on_host, arrays), strict=True))


def save(fname: PathLike, data: NDArray | Sequence[NDArray] | Mapping[str, NDArray]) -> None:
    """Write an array, or a list or a dict of arrays, in MXNet's format. The file is replaced whole or not at all."""
    write_params(fname, data, numpy_arrays=False)


def load(fname: PathLike) -> Any:
    """The list or dict of arrays in an MXNet array file, an npy file or an npz file, on cpu(0)."""
    return read_file(fname, NDArray)


def load_frombuffer(buf: bytes) -> Any:
    """As `load`, from the bytes of a file."""
    if not isinstance(buf, bytes | bytearray | memoryview):
        raise ArgumentTypeError(f"load_frombuffer: buf is a {type(buf).__name__}, but must be bytes")
    contents = bytes(buf)
    with _naming("cannot load the buffer"):
        return _read(io.BytesIO(contents), len(contents), NDArray)
