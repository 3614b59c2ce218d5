"""The values that an argument may take, and the check of a number or an array against them on either device."""

import functools
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.errors import ArgumentError, bad_element
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device
from mxsample.engine.kernels.loops import Explain, OnDevice, for_each
from mxsample.engine.spec import Array, Spec

_LARGEST, _SMALLEST = sys.float_info.max, math.ulp(0.0)


@dataclass(frozen=True)
class Domain:
    """The values from `low` to `high`, both included. `text` ends the sentence "scale is -1.0, but must be ..."."""

    low: float
    high: float
    text: str
    whole: bool = False
    in_output_units: bool = False
    """Whether it is a location or a scale, which must then also fit the dtype of the draws."""


FINITE = Domain(-_LARGEST, _LARGEST, "finite")
POSITIVE = Domain(_SMALLEST, _LARGEST, "finite and above 0")
NON_NEGATIVE = Domain(0.0, _LARGEST, "finite and 0 or more")
PROBABILITY = Domain(0.0, 1.0, "from 0 to 1")
LOCATION = Domain(-_LARGEST, _LARGEST, "finite", in_output_units=True)
SCALE = Domain(0.0, _LARGEST, "finite and 0 or more", in_output_units=True)


@device
def is_within(value: Real, low: Real, high: Real, whole: Index) -> bool:
    return (value >= low) & (value <= high) & ((whole == 0) | (value == np.floor(value)))


@device
def _check(index: Index, array: Buffer, low: Real, high: Real, whole: Index) -> tuple[bool, Any]:
    return is_within(np.float64(array[index]), low, high, whole), array[index]


def out_of_domain(name: str, spec: Spec, domain: Domain) -> Explain:
    return lambda index, value: bad_element(name, spec.shape, index, str(spec.dtype.type(value)), domain.text)


def checker(call: OnDevice, name: str, spec: Spec | None, domain: Domain) -> Callable[[Any], None]:
    """`check(operand)` refuses a number, or the first element of an array of this spec, that is outside `domain`."""

    def check_number(number: float) -> None:
        if not domain.low <= number <= domain.high or (domain.whole and number != int(number)):
            raise ArgumentError(f"{name} is {number!r:.200}, but must be {domain.text}")

    if spec is None:
        return check_number

    # Tuned cpu kernels notice a fault themselves and come here only to name it, so nothing is compiled before that.
    @functools.cache
    def compiled() -> Callable[..., Any]:
        signature = (BufferOf(spec.dtype), FLOAT64, FLOAT64, INT64)
        return for_each(call, _check, spec.size, 1, *signature, explain=out_of_domain(name, spec, domain))

    def check_array(array: Array) -> None:
        compiled()(array, domain.low, domain.high, domain.whole)

    return check_array
