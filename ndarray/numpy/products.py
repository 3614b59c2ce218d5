"""The functions of `mx.np` that multiply and sum. Each comes down to the matrix product, and so has its gradient."""

import collections
import math
import re
from collections.abc import Hashable, Sequence
from typing import Any

from mxsample.engine.errors import ArgumentError
from mxsample.ndarray.arithmetic import is_number
from mxsample.ndarray.numpy import reductions
from mxsample.ndarray.numpy.dispatch import front_of, into, shaped
from mxsample.ndarray.numpy.elementwise import multiply
from mxsample.ndarray.numpy.shapes import broadcast_to, diagonal, ravel, reshape, transpose

__all__ = ["dot", "einsum", "inner", "matmul", "outer", "tensordot", "trace", "vdot"]

Labelled = tuple[Any, list[Hashable]]
"""An array, and a label for each of its axes."""


def matmul(a: Any, b: Any, out: Any = None) -> Any:
    """The matrix product. Axes before the last two are batches, which broadcast."""
    return front_of(a, b)._npi_matmul(a, b, out=out)


def dot(a: Any, b: Any, out: Any = None) -> Any:
    """The sum of products over the last axis of `a` and the last but one of `b`, or its only one."""
    return multiply(a, b, out) if is_number(a) or is_number(b) else front_of(a, b)._npi_dot(a, b, out=out)


def vdot(a: Any, b: Any) -> Any:
    """The dot product of the flattened arrays."""
    return dot(ravel(a), ravel(b))


def outer(a: Any, b: Any, out: Any = None) -> Any:
    """The matrix of products of each element of `a` with each of `b`."""
    return multiply(reshape(a, (-1, 1)), ravel(b), out)


def inner(a: Any, b: Any) -> Any:
    """The sum of products over the last axes."""
    is_scalar = not front_of(a, b).symbolic and 0 in (shaped(a).ndim, shaped(b).ndim)
    return multiply(a, b) if is_scalar else tensordot(a, b, (-1, -1))


def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, out: Any = None) -> Any:
    """The sum along a diagonal."""
    return reductions.sum(diagonal(a, offset, axis1, axis2), -1, out=out)


def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    """The sum of products over pairs of axes: two sequences, or the last `axes` of `a` with the first of `b`."""
    mine, theirs = (tuple(range(-axes, 0)), tuple(range(axes))) if is_number(axes) else axes
    return front_of(a, b)._npi_tensordot(a, b, mine, theirs)


def _arranged(operand: Labelled, labels: Sequence[Hashable]) -> Any:
    array, own = operand
    return array if own == list(labels) else transpose(array, [own.index(label) for label in labels])


def _contracted(left: Labelled, right: Labelled, kept: set[Any]) -> Labelled:
    """The product of two arrays, summed over the labels that they share and that are not `kept`."""
    length = dict(zip(left[1] + right[1], left[0].shape + right[0].shape, strict=True))
    batch = [label for label in left[1] if label in right[1] and label in kept]
    summed = [label for label in left[1] if label in right[1] and label not in kept]
    rows = [label for label in left[1] if label not in right[1]]
    columns = [label for label in right[1] if label not in left[1]]

    def matrices(operand: Labelled, *groups: list[Hashable]) -> Any:
        arranged = _arranged(operand, [label for group in groups for label in group])
        return reshape(arranged, [math.prod(length[label] for label in group) for group in groups])

    product = matmul(matrices(left, batch, rows, summed), matrices(right, batch, summed, columns))
    labels = batch + rows + columns
    return reshape(product, [length[label] for label in labels]), labels


def _labels(term: str, ndim: int) -> list[Hashable]:
    """A term's letters, with -1, -2, ... for the axes of its ellipsis, counted from the right."""
    before, dots, after = term.partition("...")
    hidden = ndim - len(before) - len(after)
    if not re.fullmatch("[a-zA-Z]*", before + after) or hidden < 0 or (hidden and not dots):
        raise ArgumentError(f"einsum: the term {term!r} does not fit an array of {ndim} dimensions")
    return [*before, *range(-hidden, 0), *after]


def _parsed(subscripts: str, arrays: Sequence[Any]) -> tuple[list[Labelled], list[Hashable]]:
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(arrays):
        raise ArgumentError(f"einsum: {subscripts!r} has {len(terms)} terms, but there are {len(arrays)} arrays")
    operands = [(array, _labels(term, array.ndim)) for term, array in zip(terms, arrays, strict=True)]
    counts = collections.Counter(label for _, labels in operands for label in labels)
    hidden = sum(isinstance(label, int) for label in counts)
    if not arrow:
        output = "..." + "".join(sorted(label for label in counts if isinstance(label, str) and counts[label] == 1))
    result = _labels(output, len(output.replace("...", "")) + hidden)
    if len(set(result)) < len(result) or not counts.keys() >= set(result):
        raise ArgumentError(f"einsum: each letter of the output {output!r} must occur once there, and in an input")
    return operands, result


def _without_repeats(operand: Labelled, length: dict[Hashable, int]) -> Labelled:
    """An operand broadcast to the lengths of its labels, and cut down to the diagonal wherever a label repeats."""
    array, labels = operand
    shape = tuple(length[label] for label in labels)
    array = array if array.shape == shape else broadcast_to(array, shape)
    for label in dict.fromkeys(labels):
        while labels.count(label) > 1:
            first = labels.index(label)
            second = labels.index(label, first + 1)
            array = diagonal(array, 0, first, second)
            labels = [*labels[:first], *labels[first + 1 : second], *labels[second + 1 :], label]
    return array, labels


def einsum(subscripts: str, *operands: Any, out: Any = None, optimize: Any = False) -> Any:
    """Einstein summation. The operands are multiplied from left to right, whatever `optimize` says."""
    like = next((operand for operand in operands if hasattr(operand, "_spec")), None)
    labelled, output = _parsed(subscripts, [shaped(operand, like) for operand in operands])
    length: dict[Hashable, int] = {}
    for array, labels in labelled:
        length |= {label: size for label, size in zip(labels, array.shape, strict=True) if length.get(label, 1) == 1}
    remaining = [_without_repeats(operand, length) for operand in labelled]

    def summed(operand: Labelled, needed: set[Hashable]) -> Labelled:
        array, labels = operand
        axes = tuple(axis for axis, label in enumerate(labels) if label not in needed)
        return reductions.sum(array, axes, array.dtype), [label for label in labels if label in needed]

    def needed() -> set[Hashable]:
        return set(output).union(*(labels for _, labels in remaining))

    total = summed(remaining.pop(0), needed())
    while remaining:
        following = summed(remaining.pop(0), needed() | set(total[1]))
        total = _contracted(total, following, needed())
    return into(out, _arranged(total, output))
