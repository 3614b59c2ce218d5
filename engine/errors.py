"""The errors that mxsample raises. Each is an MXNetError and also the built-in class a Python user expects."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np


class MXNetError(RuntimeError):
    """The base of every refusal."""

    located = False

    def within(self, operator: str, node: str | None = None) -> Self:
        """Put the operator, and the graph node if there is one, in front of the message. The first call wins."""
        if not self.located:
            self.located = True
            place = operator if node is None else f"{operator} (node {node!r})"
            self.args = (f"{place}: {self.args[0] if self.args else ''}", *self.args[1:])
        return self


class ArgumentError(MXNetError, ValueError):
    """A value or a shape that the call cannot accept."""

    rows: Sequence[int] = ()
    """The flat numbers of the rows at fault, from an index draw."""


class ArgumentTypeError(MXNetError, TypeError):
    """An argument of the wrong type or dtype, a missing one or an unknown one."""


class OutOfRangeError(MXNetError, IndexError, ValueError):
    """An index or an axis out of range."""


class OutOfMemoryError(MXNetError, MemoryError):
    """An array that cannot fit in the device's memory."""


class UnsupportedError(MXNetError, NotImplementedError):
    """Something that mxsample does not do, such as a gradient that an operator lacks."""


def bad_element(argument: str, shape: tuple[int, ...], position: int, value: Any, requirement: str) -> ArgumentError:
    """The refusal of the element at flat `position`, as in "prob[1, 2] is nan, but must be between 0 and 1"."""
    index = ", ".join(str(i) for i in np.unravel_index(position, shape)) if shape else ""
    return ArgumentError(f"{argument}{f'[{index}]' if index else ''} is {value}, but must be {requirement}")
