"""Where the elements of a result are found in an operand: broadcasts, slices and transposes are all strides."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mxsample.engine.kernels.broadcasting import geometry
from mxsample.engine.spec import Shape


class Addressing(NamedTuple):
    """Element i of a result is at `offset` plus, for each axis, its coordinate times the stride.

    `axes` has (length, stride) pairs, innermost first, with neighbours merged where they can be. There is at least one.
    """

    offset: int
    axes: tuple[tuple[int, int], ...]

    @property
    def is_uniform(self) -> bool:
        """Whether every element is at the same place."""
        return not any(stride for _, stride in self.axes)

    @property
    def is_contiguous(self) -> bool:
        return len(self.axes) == 1 and (self.axes[0][1] == 1 or self.axes[0][0] == 1)

    @property
    def period(self) -> int:
        """After so many elements, the places come again."""
        moving = [number for number, (_, stride) in enumerate(self.axes, 1) if stride]
        return math.prod(length for length, _ in self.axes[: max(moving, default=0)])

    def place_of(self, index: int) -> int:
        place = self.offset
        for length, stride in self.axes:
            index, coordinate = divmod(index, length)
            place += coordinate * stride
        return place


def strided(shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> Addressing:
    """The addressing of a result of this shape, from a stride for each of its axes, in elements."""
    axes: list[tuple[int, int]] = []
    for length, stride in zip(reversed(shape), reversed(strides), strict=True):
        if length != 1 and axes and stride == math.prod(axes[-1]):
            axes[-1] = axes[-1][0] * length, axes[-1][1]
        elif length != 1:
            axes.append((length, stride))
    return Addressing(offset, tuple(axes) or ((1, 0),))


def strides_of(shape: Shape) -> list[int]:
    """Those of a C-contiguous array."""
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def broadcast_strides(source: Shape, result: Shape) -> list[int]:
    padded = (1,) * (len(result) - len(source)) + source
    return [stride * (length != 1) for length, stride in zip(padded, strides_of(padded), strict=True)]


def broadcasting(source: Shape, result: Shape) -> Addressing:
    numbers = geometry(source, result)
    return Addressing(
        0, tuple(axis for axis in zip(numbers[1::2], numbers[2::2], strict=True) if axis[0] > 1) or ((1, 0),)
    )


def place_source(index: str, axes: Sequence[tuple[str, str]]) -> str:
    """Source for `place_of(index)` without the offset, from the source of each length and stride."""
    parts = []
    for length, stride in axes[:-1]:
        parts += [f"{index} % {length} * {stride}"] * (stride != "0")
        index = f"{index} // {length}"
    return " + ".join([*parts, f"{index} * {axes[-1][1]}"])
