"""The temperature and the filters, each of which is a number or an array with one value for each row."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mxsample.engine.errors import ArgumentError
from mxsample.engine.inference import PartialShape, Shapes, is_known
from mxsample.engine.kernels.language import Real, device
from mxsample.engine.params import ARRAY, INTEGER, REAL, Kind, Param, Params, Role
from mxsample.engine.prepare import Call
from mxsample.ops.random.categorical.definition import INFINITY

MOST_CLASSES = 2**31 - 1


# These take a number, a whole array, or an element in a kernel.
@device
def is_temperature(value: Real) -> bool:
    return (value >= 0) & (value < INFINITY)


@device
def is_top_k(value: Real) -> bool:
    return (value >= 1) & (value < INFINITY) & (np.floor(value) == value)


@device
def is_top_p(value: Real) -> bool:
    return (value > 0) & (value <= 1)


@device
def is_min_p(value: Real) -> bool:
    return (value >= 0) & (value <= 1)


class Option(NamedTuple):
    param: Param
    accepts: Callable[[Any], Any]
    neutral: float
    """The value that changes nothing, which None stands for."""


def _option(name: str, kind: Kind, accepts: Callable[[Any], Any], neutral: float, doc: str) -> Option:
    return Option(Param(name, kind, None, doc, Role.OPERAND), accepts, neutral)


TEMPERATURE = _option(
    "temperature", REAL.where(is_temperature, "a finite number, 0 or more"), is_temperature, 1.0,
    "Divides the logits, or the logarithms of the weights. 0 is argmax.",
)  # fmt: skip
OPTIONS = (
    TEMPERATURE,
    _option(
        "top_k", INTEGER.where(lambda k: 1 <= k < 2**64, "a whole number, 1 or more"), is_top_k, float(MOST_CLASSES),
        "Keeps so many of the likeliest classes.",
    ),
    _option(
        "top_p", REAL.where(is_top_p, "above 0 and at most 1"), is_top_p, 1.0,
        "Keeps the fewest likeliest classes that have this share of what top_k left.",
    ),
    _option(
        "min_p", REAL.where(is_min_p, "between 0 and 1"), is_min_p, 0.0,
        "Keeps the classes whose probability is at least this share of the greatest.",
    ),
)  # fmt: skip


def has_filter(params: Params) -> bool:
    return not (params.top_k is params.top_p is params.min_p is None)


def aligned_shape(shape: tuple[int, ...], batch: Sequence[Any]) -> tuple[int, ...]:
    """An option's shape as it broadcasts to the batch. It may have the classes' axis too, with length 1."""
    shape = shape[:-1] if len(shape) > len(batch) and shape[-1] == 1 else shape
    return (1,) * (len(batch) - len(shape)) + shape


def option_shapes(params: Params, data: PartialShape, given: Shapes) -> list[PartialShape]:
    """The shapes of the options that are arrays. One that is unknown has a value for each row."""
    if data is None:
        return list(given)
    batch = data[:-1]
    names = [option.param.name for option in OPTIONS if getattr(params, option.param.name, None) is ARRAY]
    for name, shape in zip(names, given, strict=True):
        if is_known(shape):
            aligned = aligned_shape(shape, batch)
            pairs = zip(aligned, batch, strict=False)
            if len(aligned) > len(batch) or any(rows is not None and size not in (1, rows) for size, rows in pairs):
                raise ArgumentError(f"{name} has shape {shape}, but must have one value for each row: shape {batch}")
    return [(batch or (1,)) if shape is None else shape for shape in given]


def is_rowwise(call: Call) -> bool:
    """Whether the data has a batch, and every other input has the same first axis."""
    data = call.input("data")
    assert data is not None
    return data.ndim > 1 and all(spec.ndim >= data.ndim - 1 and spec.shape[0] == data.shape[0] for spec in call.inputs)
