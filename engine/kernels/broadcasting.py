"""Finding, inside a kernel, the element of a broadcast operand that belongs to an element of the result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.kernels.language import Buffer, Index, device, device_routine
from mxsample.engine.spec import Shape

_SINGLE, _FULL = np.array([[2, 2**62, stride, 1, 0] for stride in (0, 1)], np.int64)


def broadcasts_to(shape: Sequence[Any], target: Sequence[Any]) -> bool:
    """Whether it may. None is an unknown length."""
    pairs = zip(shape[::-1], target[::-1], strict=False)
    return len(shape) <= len(target) and all(old in (1, new, None) or new is None for old, new in pairs)


def geometry(operand: Shape, output: Shape) -> list[int]:
    """The number of axes, and then each one's length and the operand's stride along it, innermost first.

    Neighbouring axes are merged where they can be, so strides alternate between 0 and not. There are at least two.
    Kernels get it as an int64 buffer, which they call `axes`.
    """
    axes: list[int] = []
    stride = 1
    for length, own in zip(output[::-1], operand[::-1] + (1,) * len(output), strict=False):
        if length > 1 and axes and (axes[-1] > 0) == (own > 1):
            axes[-2] *= length
        elif length > 1:
            axes += (length, stride if own > 1 else 0)
        stride *= own
    axes += (1, 0) * (2 - len(axes) // 2)
    return [len(axes) // 2, *axes]


def endless(axes: Any) -> np.ndarray:
    """For an operand that is one number or has the output's shape, its axes in an output of any size."""
    return _FULL if axes[2] else _SINGLE


def repeats(axes: Sequence[int]) -> int:
    """How many neighbouring elements of the output share one of the operand."""
    return 1 if axes[2] else int(axes[1])


@device
def offset_of(axes: Buffer, index: Index) -> Index:
    """The element of an operand that broadcasts to element `index` of the output."""
    offset, rest = 0, np.int64(index)
    for axis in range(axes[0]):
        if rest < axes[2 * axis + 1]:
            return offset + rest * axes[2 * axis + 2]
        outer = rest // axes[2 * axis + 1]
        offset += (rest - outer * axes[2 * axis + 1]) * axes[2 * axis + 2]
        rest = outer
    return offset


@device
def line_at(axes: Buffer, index: Index) -> tuple[Index, Index, Index]:
    """`offset_of`, the stride from there on, and the number of elements for which that stride holds."""
    return offset_of(axes, index), axes[2], axes[1] - index % axes[1]


@device_routine
def gather(source: Buffer, axes: Buffer, start: Index, count: Index, row: Buffer) -> Index:
    """Copy into `row` an operand's values for `count` elements of the output, from `start` on.

    It reads its axes at run time, so one compiled copy serves every shape. Generated kernels write a loop for their
    own axes instead, which is up to ten times faster on short rows.
    """
    length, stride, lines, line_stride = axes[1], axes[2], axes[3], axes[4]
    done = 0
    while done < count:
        line = (start + done) // length
        column = start + done - line * length
        first = source + offset_of(axes, line * length)
        for _ in range(lines - line % lines):
            taken = min(length - column, count - done)
            if stride:
                for i in range(taken):
                    row[done + i] = first[column + i]
            else:
                value = first[0]
                for i in range(taken):
                    row[done + i] = value
            done += taken
            if done == count:
                break
            first, column = first + line_stride, 0
    return 0
