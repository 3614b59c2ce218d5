"""Transforms of one image, or of a batch of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mxsample.engine.errors import ArgumentError
from mxsample.gluon.block import Block
from mxsample.gluon.nn import Sequential

__all__ = ["Cast", "Compose", "Normalize", "ToTensor"]


class Compose(Sequential):
    """Transforms that run one after another."""

    def __init__(self, transforms: Sequence[Block] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.add(*transforms)


class Cast(Block):
    """The image in another dtype."""

    def __init__(self, dtype: DTypeLike = "float32") -> None:
        super().__init__()
        self._dtype = dtype

    def forward(self, x: Any) -> Any:
        return x.astype(self._dtype)


class ToTensor(Block):
    """Bytes of shape (height, width, channels) as float32 from 0 to 1, with the channels first."""

    def forward(self, x: Any) -> Any:
        if x.ndim not in (3, 4):
            raise ArgumentError(f"ToTensor takes an image of 3 axes or a batch of 4, but the shape is {x.shape}")
        return x._front.transpose(x, (2, 0, 1) if x.ndim == 3 else (0, 3, 1, 2)).astype(np.float32) / 255


class Normalize(Block):
    """`(x - mean) / std` for a result of ToTensor. Each is a number, or has one for each channel."""

    def __init__(self, mean: Any = 0.0, std: Any = 1.0) -> None:
        super().__init__()
        self._mean, self._std = (np.reshape(np.float32(value), (-1, 1, 1)) for value in (mean, std))

    def forward(self, x: Any) -> Any:
        return (x - self._mean) / self._std
