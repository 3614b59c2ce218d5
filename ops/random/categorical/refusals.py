"""Why a kernel stopped. A cpu kernel only raises a flag, and the `check` functions then find the first fault.

Faults are reported in this order: a bad option, a bad element, a row with no mass, a row with too few classes. In a
backward pass a bad draw comes before a row that is not normalised.
"""

from typing import Any

import numpy as np

from mxsample.engine.errors import ArgumentError, OutOfRangeError, bad_element
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical.definition import GREATEST_TOTAL, LEAST_TOTAL, sum_tolerance

WEIGHT, LOGIT = "a finite weight, 0 or more", "a finite logit, or -inf to mask a class"


def first_true(flags: Array) -> int | None:
    return int(flags.argmax()) if flags.any() else None


def row_name(name: str, shape: tuple[int, ...], row: int) -> str:
    """A row of an array of this shape, as in "data[1, 2, :]"."""
    return f"{name}[{', '.join(map(str, np.unravel_index(row, shape[:-1])))}, :]" if len(shape) > 1 else name


def check_elements(name: str, array: Array, valid: Array, requirement: str) -> None:
    position = first_true(~valid)
    if position is not None:
        value = array.dtype.type(array.reshape(-1)[position].item())
        raise bad_element(name, array.shape, position, str(value), requirement)


def check_weights(name: str, weights: Array) -> None:
    check_elements(name, weights, (weights >= 0) & (weights < np.inf), WEIGHT)
    row = first_true(weights.max(axis=-1) == 0)
    if row is not None:
        raise no_mass(name, weights.shape, row)


def check_values(name: str, data: Array) -> None:
    """Refuse bad logits or weights, as `name` says which they are."""
    if name != "logits":
        return check_weights(name, data)
    check_elements(name, data, data < np.inf, LOGIT)
    row = first_true(data.max(axis=-1) == -np.inf)
    if row is not None:
        raise no_mass(name, data.shape, row)


def no_mass(name: str, shape: tuple[int, ...], row: int) -> ArgumentError:
    fault = (
        "is all -inf, but must have a finite logit"
        if name == "logits"
        else "sums to 0, but must have a positive weight"
    )
    return ArgumentError(f"{row_name(name, shape, row)} {fault}")


def too_few_classes(name: str, shape: tuple[int, ...], row: int, possible: int, draws: int) -> ArgumentError:
    return ArgumentError(
        f"{row_name(name, shape, row)} has {possible} possible outcome(s), but must have at least {draws} for "
        f"{draws} draws with replace=False"
    )


def rescaled(xp: Any, name: str, weights: Array) -> Array:
    """Refuse bad weights. Good ones come back with each row of an extreme total scaled by a power of two."""
    check_weights(name, weights)
    totals = weights.sum(axis=-1, keepdims=True, dtype=np.float64)
    scales = xp.where(totals < 2 * LEAST_TOTAL, 2.0**500, xp.where(totals > GREATEST_TOTAL / 2, 2.0**-500, 1.0))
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
