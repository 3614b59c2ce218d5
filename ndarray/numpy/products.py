"""The functions of `mx.np` that multiply and sum."""

from typing import Any

from mxsample.ndarray.arithmetic import is_number
from mxsample.ndarray.numpy import reductions
from mxsample.ndarray.numpy.dispatch import all_shaped, front_of, shaped
from mxsample.ndarray.numpy.elementwise import multiply
from mxsample.ndarray.numpy.shapes import diagonal, ravel, reshape

__all__ = ["dot", "einsum", "inner", "matmul", "outer", "tensordot", "trace", "vdot"]


def matmul(a: Any, b: Any, out: Any = None) -> Any:
    """The matrix product. Axes before the last two are batches, which broadcast."""
    return front_of(a, b)._npi_matmul(a, b, out=out)


def dot(a: Any, b: Any, out: Any = None) -> Any:
    """The sum of products over the last axis of `a` and the last but one of `b`, or its only one."""
    return multiply(a, b, out) if is_number(a) or is_number(b) else front_of(a, b)._npi_dot(a, b, out=out)


def _flattened(*operands: Any) -> list[Any]:
    return [ravel(operand) for operand in (operands if front_of(*operands).symbolic else all_shaped(operands))]


def vdot(a: Any, b: Any) -> Any:
    """The dot product of the flattened arrays."""
    return dot(*_flattened(a, b))


def outer(a: Any, b: Any, out: Any = None) -> Any:
    """The matrix of products of each element of `a` with each of `b`."""
    a, b = _flattened(a, b)
    return multiply(reshape(a, (-1, 1)), b, out)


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


def einsum(subscripts: str, *operands: Any, out: Any = None, optimize: Any = False) -> Any:
    """Einstein summation. A large sum is split into matrix products, whatever `optimize` says."""
    return front_of(*operands)._npi_einsum(*operands, subscripts=subscripts, out=out)
