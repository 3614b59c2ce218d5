"""MNIST and Fashion-MNIST, read from their gzipped IDX files. Nothing is downloaded."""

import gzip
import math
import os
import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mxsample import ndarray as nd
from mxsample.engine.context import HOST
from mxsample.engine.errors import ArgumentError
from mxsample.gluon.data.dataset import Dataset
from mxsample.gluon.parameter import array_class
from mxsample.ndarray.files import MissingFileError, PathLike, loading

_UNSIGNED_BYTES = 0x0800


def _read_idx(path: Path, ndim: int) -> np.ndarray:
    with loading(path) as packed, gzip.open(packed) as file:
        try:
            magic, *shape = struct.unpack(f">{1 + ndim}I", file.read(4 + 4 * ndim))
            values = file.read()
        except (EOFError, struct.error, zlib.error) as error:
            raise ArgumentError(f"it is damaged: {error}") from None
        if magic != _UNSIGNED_BYTES + ndim or len(values) != math.prod(shape):
            raise ArgumentError(f"it is not a whole IDX file of bytes with {ndim} axes")
        return np.frombuffer(values, np.uint8).reshape(shape)


def read_mnist(folder: PathLike, train: bool) -> tuple[np.ndarray, np.ndarray]:
    """The images and the labels of one part of the dataset, as bytes."""
    part, folder = "train" if train else "t10k", Path(folder).expanduser()
    images, labels = folder / f"{part}-images-idx3-ubyte.gz", folder / f"{part}-labels-idx1-ubyte.gz"
    if not (images.exists() and labels.exists()):
        raise MissingFileError(f"mxsample downloads nothing: put {images.name} and {labels.name} in {folder}")
    pixels, classes = _read_idx(images, 3), _read_idx(labels, 1)
    if len(pixels) != len(classes):
        raise ArgumentError(f"{images} has {len(pixels)} images, but {labels} has {len(classes)} labels")
    return pixels, classes


class MNIST(Dataset):
    """Pairs of a uint8 image of shape (28, 28, 1) and an int32 label, after `transform(image, label)` if given.

    `root` is the folder of the files, by default under `$MXNET_HOME/datasets` or `~/.mxnet/datasets`, as in MXNet.
    """

    _folder = "mnist"

    def __init__(
        self, root: PathLike | None = None, train: bool = True, transform: Callable[[Any, Any], Any] | None = None
    ) -> None:
        images, labels = read_mnist(
            root or Path(os.environ.get("MXNET_HOME", "~/.mxnet"), "datasets", self._folder), train
        )
        self._data = nd.array(images[..., None], HOST, np.uint8)._as_class(array_class())
        self._label, self._transform = labels.astype(np.int32), transform

    def __len__(self) -> int:
        return len(self._label)

    def __getitem__(self, idx: Any) -> Any:
        example = self._data[idx], self._label[idx]
        return example if self._transform is None else self._transform(*example)


class FashionMNIST(MNIST):
    """Images of clothes, in the form of MNIST and in files of the same names."""

    _folder = "fashion-mnist"
