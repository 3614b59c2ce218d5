"""`mx.npx`, which is also `nd.npx`: the modes, files, and the operators for `mx.np` arrays that NumPy lacks."""

# ruff: noqa: F401, F403
import os
from typing import TYPE_CHECKING, Any

import numpy

from mxsample.ndarray import control as _control
from mxsample.ndarray.control import foreach, while_loop
from mxsample.ndarray.files import PathLike, read_file, write_npy, write_params
from mxsample.ndarray.functions import waitall
from mxsample.ndarray.modes import *
from mxsample.ndarray.namespaces import extension_names, extension_operator
from mxsample.ndarray.numpy.creation import from_dlpack
from mxsample.ndarray.numpy.fallback import borrowed
from mxsample.ndarray.numpy.multiarray import ndarray
from mxsample.ndarray.numpy.queries import savez
from mxsample.ndarray.numpy_extension import random
from mxsample.ndarray.sharing import share_numpy, to_dlpack_for_read, to_dlpack_for_write

cond = _control.with_inputs(_control.cond)
nonzero = borrowed("argwhere")


def save(file: PathLike, arr: Any) -> None:
    """Write an array, or a list or a dict of arrays, in MXNet's format; one array named *.npy in NumPy's."""
    if isinstance(arr, ndarray) and isinstance(file, str | os.PathLike) and os.fsdecode(file).endswith(".npy"):
        write_npy(file, arr)
    else:
        write_params(file, arr, numpy_arrays=True)


def load(file: PathLike) -> Any:
    """The list or dict of arrays in an MXNet array file, an npy file or an npz file, on cpu(0)."""
    return read_file(file, ndarray)


def from_numpy(source: numpy.ndarray, zero_copy: bool = True) -> ndarray:
    """As `nd.from_numpy`."""
    return share_numpy(ndarray, source, zero_copy)


if TYPE_CHECKING:
    from mxsample.ndarray.numpy_extension.operators import *
else:

    def __getattr__(name: str) -> Any:
        return globals().setdefault(name, getattr(ndarray._front, extension_operator(name)))

    def __dir__() -> list[str]:
        return sorted({*globals(), *extension_names()})
