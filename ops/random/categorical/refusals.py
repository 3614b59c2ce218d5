"""Why a kernel stopped. A cpu kernel only raises a flag, and the `check` functions then find the first fault.

Faults are reported in this order: a bad option, a bad element, a row with no mass, a row with too few classes. In a
backward pass a bad draw comes before a row that is not normalised.
"""

from typing import Any

import numpy as np

from mxsample.engine.errors import ArgumentError, OutOfRangeError, bad_element
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical.definition import GREATEST_TOTAL, LEAST_TOTAL, masked_value, sum_tolerance
from mxsample.ops.random.categorical.rules import probability_dtype

WEIGHT, LOGIT = "a finite weight, 0 or more", "a finite logit, or -inf to mask a class"


def first_true(flags: Array) -> int | None:
    return int(flags.argmax()) if flags.any() else None


def row_name(name: str, shape: tuple[int, ...], row: int) -> str:
    """A row of an array of this shape, as in "data[1, 2, :]"."""
    return f"{name}[{', '.join(map(str, np.unravel_index(row, shape[:-1])))}, :]" if len(shape) > 1 else name


def check_values(name: str, data: Array) -> None:
    """Refuse bad logits or weights, as `name` says which they are."""
    is_logits = name.endswith("logits")
    position = first_true(~((data < np.inf) & (is_logits or data >= 0)))
    if position is not None:
        raise bad_value(name, data.shape, position, probability_dtype(data.dtype).type(data.flat[position]))
    row = first_true(data.max(axis=-1) == masked_value(is_logits))
    if row is not None:
        raise no_mass(name, data.shape, row)


def bad_value(name: str, shape: tuple[int, ...], position: int, value: Any) -> ArgumentError:
    return bad_element(name, shape, position, str(value), LOGIT if name.endswith("logits") else WEIGHT)


def no_mass(name: str, shape: tuple[int, ...], row: int) -> ArgumentError:
    fault = "is all -inf, but must have a finite logit"
    fault = fault if name.endswith("logits") else "sums to 0, but must have a positive weight"
    return ArgumentError(f"{row_name(name, shape, row)} {fault}")


def too_few_classes(name: str, shape: tuple[int, ...], row: int, possible: int, draws: int) -> ArgumentError:
    error = ArgumentError(
        f"{row_name(name, shape, row)} has {possible} possible outcome(s), but must have at least {draws} for "
        f"{draws} draws with replace=False"
    )
    error.rows = [row]
    return error


def rescaled(name: str, weights: Array) -> Array:
    """Refuse bad weights. Good ones come back with each row of an extreme total scaled by a power of two."""
    check_values(name, weights)
    totals = weights.sum(axis=-1, keepdims=True, dtype=np.float64)
    scales = np.where(totals < 2 * LEAST_TOTAL, 2.0**500, np.where(totals > GREATEST_TOTAL / 2, 2.0**-500, 1.0))
    return (weights * scales).astype(weights.dtype)


def bad_draw(shape: tuple[int, ...], position: int, value: Any, classes: int) -> OutOfRangeError:
    return OutOfRangeError(*bad_element("draws", shape, position, value, f"an index below {classes}").args)


def check_draws(draws: Array, classes: int) -> None:
    wide = draws.astype(np.float64)
    position = first_true(~((wide >= 0) & (wide < classes)))
    if position is not None:
        raise bad_draw(draws.shape, position, draws.flat[position], classes)


def unnormalised(shape: tuple[int, ...], row: int, total: float) -> ArgumentError:
    return ArgumentError(
        f"{row_name('data', shape, row)} sums to {total:.6g}, but the gradient of get_prob needs rows that sum to 1: "
        "normalise them (as softmax does), or pass logits="
    )


def first_unnormalised(data: Array) -> ArgumentError:
    """The refusal of a backward pass through the first row that does not sum to 1."""
    totals = data.sum(axis=-1, dtype=np.float64).reshape(-1)
    errors = abs(totals - 1)
    row = first_true(~(errors <= sum_tolerance(data.dtype)))
    row = int(errors.argmax()) if row is None else row
    return unnormalised(data.shape, row, float(totals[row]))
