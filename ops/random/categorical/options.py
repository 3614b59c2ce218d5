"""The temperature and the filters: the values that each takes, what they mean to a kernel, and their order.

Each of the four options is a number, or an array with one value for each row.
"""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mxsample.engine.dtypes import INT32, UINT32, DType
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.inference import DTypes, PartialShape, Shapes, is_known
from mxsample.engine.kernels.broadcasting import broadcasts_to
from mxsample.engine.kernels.language import Real, device
from mxsample.engine.kernels.validation import NON_NEGATIVE, PROBABILITY, Domain, is_within
from mxsample.engine.params import ARRAY, INTEGER, REAL, Kind, Param, Params, Role
from mxsample.engine.prepare import Call
from mxsample.ops.random.categorical.definition import INFINITY, SLACK, sharpness_of

MOST_CLASSES = 2**31 - 1
WORD_CLASSES = 32
"""The classes that one word of a bitmask stands for."""


class Option(NamedTuple):
    param: Param
    domain: Domain
    neutral: float
    """The value that changes nothing, which None stands for."""
    is_threshold: bool

    def leeway(self, dtype: DType) -> float:
        """The second argument of `lowered`, for an array of this dtype."""
        return 1 - float(np.finfo(dtype).eps) / 2 if self.is_threshold and dtype.kind == "f" else 1.0


@device
def lowered(threshold: Real, leeway: Real) -> Real:
    """The least number that may have been rounded to a threshold, so that 0.3 in float32 is met where 0.3 is.

    1 is taken as exact. This works on whole arrays too.
    """
    return threshold * (leeway + (1 - leeway) * (threshold == 1))


def _as_written(value: Any) -> float:
    """A NumPy float is read as the shortest decimal that rounds to it."""
    return float(str(value) if isinstance(value, np.floating) else value)


def _option(name: str, kind: Kind, domain: Domain, neutral: float, doc: str) -> Option:
    accepted = kind.where(lambda value: domain.low <= value <= domain.high, domain.text)
    return Option(Param(name, accepted, None, doc, Role.OPERAND), domain, neutral, kind is _THRESHOLD)


_THRESHOLD = Kind(_as_written, REAL.expected, REAL.annotation)
TEMPERATURE, TOP_K, TOP_P, MIN_P = OPTIONS = (
    _option(
        "temperature", REAL, NON_NEGATIVE, 1.0, "Divides the logits, or the logarithms of the weights. 0 is argmax."
    ),
    _option(
        "top_k", INTEGER, Domain(-1.0, sys.float_info.max, "a whole number, 1 or more, or 0 or -1 for all", True), 0.0,
        "Keeps so many of the likeliest classes.",
    ),
    _option(
        "top_p", _THRESHOLD, Domain(math.ulp(0.0), 1.0, "above 0 and at most 1"), 1.0,
        "Keeps the fewest likeliest classes that have this share of what top_k left.",
    ),
    _option(
        "min_p", _THRESHOLD, PROBABILITY, 0.0,
        "Keeps the classes whose probability is at least this share of the greatest.",
    ),
)  # fmt: skip


def _accepting(option: Option) -> Callable[[Real], bool]:
    low, high, whole = option.domain.low, option.domain.high, int(option.domain.whole)

    @device
    def accepts(value: Real) -> bool:
        return is_within(value, low, high, whole)

    return accepts


is_temperature, is_top_k, is_top_p, is_min_p = map(_accepting, OPTIONS)


def _never_a_number(value: Any) -> None:
    raise TypeError


BITMASK = Param(
    "bitmask", Kind(_never_a_number, "an array of int32 words", "None"), None,
    "Class i is allowed if bit i % 32 of word i // 32 is set. It has words for each row, or one set for all.",
    Role.OPERAND,
)  # fmt: skip

NO_OPTIONS = (None,) * (len(OPTIONS) + 1)
"""A kernel's arguments for the options and the bitmask, in a call that has none."""

Filters = tuple[Real, Real, Real, Real]
"""A row's options as kernels use them: its sharpness, and the `count`, `share` and `ratio` of `filtering`."""


@device
def filters_of(temperature: Real, top_k: Real, top_p: Real, min_p: Real) -> Filters:
    count = 1.0 if temperature == 0 else top_k if top_k > 0 else INFINITY
    return sharpness_of(temperature), count, top_p * SLACK if top_p < 1 else 1.0, min_p * SLACK


Step = Callable[[Any, Any, Real], Any]


def filtering(by_count: Step, by_share: Step, by_ratio: Step) -> Callable[..., Any]:
    """The device function `(row, cut, filters)`, which applies the filters in their order and returns the last cut.

    A step is a device function `(row, cut, amount)` that returns a narrower cut. Each algorithm has its own types for
    the row and the cut. `by_count` keeps the first `count` classes, `by_share` the fewest that have this `share` of the
    weight that is left (all of them at 1), and `by_ratio` those whose weight is at least `ratio`.
    """

    @device
    def apply_filters(row: Any, cut: Any, filters: Filters) -> Any:
        return by_ratio(row, by_share(row, by_count(row, cut, filters[1]), filters[2]), filters[3])

    return apply_filters


@device
def unchanged(row: Any, cut: Any, amount: Real) -> Any:
    """The step for a filter that a call lacks, which is then not compiled."""
    return cut


def given_filters(params: Params) -> frozenset[str]:
    return frozenset(
        option.param.name for option in OPTIONS[1:] if getattr(params, option.param.name, None) is not None
    )


def aligned_shape(shape: tuple[int, ...], batch: Sequence[Any]) -> tuple[int, ...]:
    """An option's shape as it broadcasts to the batch. It may have the classes' axis too, with length 1."""
    shape = shape[:-1] if len(shape) > len(batch) and shape[-1] == 1 else shape
    return (1,) * (len(batch) - len(shape)) + shape


def _array_names(params: Params) -> list[str]:
    names = (*(option.param.name for option in OPTIONS), BITMASK.name)
    return [name for name in names if getattr(params, name, None) is ARRAY]


def _option_shape(name: str, shape: PartialShape, batch: tuple[int | None, ...]) -> PartialShape:
    if is_known(shape) and not broadcasts_to(aligned_shape(shape, batch), batch):
        raise ArgumentError(f"{name} has shape {shape}, but must have one value for each row: shape {batch}")
    return (batch or (1,)) if shape is None else shape


def _bitmask_shape(shape: PartialShape, data: tuple[int | None, ...]) -> PartialShape:
    if not is_known(data):
        return shape
    wanted = (*data[:-1], -(-data[-1] // WORD_CLASSES))
    if is_known(shape) and not (
        shape and shape[-1] >= wanted[-1] and (shape[:-1] == data[:-1] or math.prod(shape[:-1]) == 1)
    ):
        raise ArgumentError(
            f"bitmask has shape {shape}, but must have a bit for each class: shape {wanted}, or {wanted[-1:]} for all "
            "rows alike"
        )
    return wanted if shape is None else shape


def option_shapes(params: Params, data: PartialShape, given: Shapes, batch: PartialShape = None) -> list[PartialShape]:
    """The shapes of the options that are arrays, and of the bitmask. One that is unknown is given for each row.

    `batch` is the shape to which the options broadcast, if that is not the data's without its classes.
    """
    if data is None:
        return list(given)
    batch = data[:-1] if batch is None else batch
    return [
        _bitmask_shape(shape, data) if name == BITMASK.name else _option_shape(name, shape, batch)
        for name, shape in zip(_array_names(params), given, strict=True)
    ]


def option_types(params: Params, real: DType | None, given: DTypes) -> list[DType | None]:
    """As `option_shapes`, for dtypes."""
    dtypes = dict(zip(_array_names(params), given, strict=True))
    if BITMASK.name in dtypes:
        words = dtypes[BITMASK.name] = dtypes[BITMASK.name] or INT32
        if words not in (INT32, UINT32):
            raise ArgumentTypeError(f"bitmask has dtype {words}, but must be int32, with 32 classes packed in a word")
    return [real if dtype is None else dtype for dtype in dtypes.values()]


def mask_stride(call: Call) -> int:
    """The words from one row's bitmask to the next, or -1 if the call has none."""
    mask = call.input(BITMASK.name)
    return -1 if mask is None else mask.shape[-1] * (mask.size != mask.shape[-1])


def is_rowwise(call: Call) -> bool:
    """Whether the data has a batch, and every other input has the same first axis."""
    data, mask = call.input("data") or call.inputs[0], call.input(BITMASK.name)
    return (
        data.ndim > 1
        and all(spec.ndim >= data.ndim - 1 and spec.shape[0] == data.shape[0] for spec in call.inputs)
        and (mask is None or mask.ndim == data.ndim)
    )
