"""The functions of `nd` that are more than an operator."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.context import Context
from mxsample.engine.errors import ArgumentError
from mxsample.engine.gpu.backend import num_gpus
from mxsample.engine.inference import normalize_axis
from mxsample.engine.params import INTEGER_TUPLE, Param
from mxsample.ndarray.arithmetic import ND, is_number, sign
from mxsample.ndarray.ndarray import NDArray
from mxsample.ops.tensor.declare import distinct_axes

__all__ = [
    "add", "concatenate", "divide", "equal", "greater", "greater_equal", "histogram", "lesser", "lesser_equal",
    "logical_and", "logical_or", "logical_xor", "maximum", "minimum", "modulo", "moveaxis", "multiply", "not_equal",
    "onehot_encode", "power", "reset_arrays", "split_v2", "subtract", "true_divide", "waitall", "where",
]  # fmt: skip

_F = NDArray._front


def _binary(name: str, doc: str, ufunc: str = "") -> Callable[..., Any]:
    binary = ND[ufunc or name]
    method = sign(binary)
    on_numbers = pow if name == "power" else lambda *numbers: getattr(np, ufunc or name)(*numbers).item()

    def function(lhs: Any, rhs: Any) -> Any:
        if lhs.__class__ is NDArray:
            return method(lhs, rhs)
        if is_number(lhs) and is_number(rhs):
            return on_numbers(lhs, rhs) + 0  # A truth value becomes 1 or 0.
        return binary.apply(_F, lhs, rhs)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{doc}. Each operand is an array or a number, and arrays broadcast."
    return function


add = _binary("add", "`lhs + rhs`")
subtract = _binary("subtract", "`lhs - rhs`")
multiply = _binary("multiply", "`lhs * rhs`")
divide = true_divide = _binary("divide", "`lhs / rhs`")
modulo = _binary("modulo", "`lhs % rhs`", "mod")
power = _binary("power", "`lhs ** rhs`")
maximum = _binary("maximum", "The larger of each pair of elements")
minimum = _binary("minimum", "The smaller of each pair of elements")
equal = _binary("equal", "1 where `lhs == rhs`, and 0 elsewhere")
not_equal = _binary("not_equal", "1 where `lhs != rhs`, and 0 elsewhere")
greater = _binary("greater", "1 where `lhs > rhs`, and 0 elsewhere")
greater_equal = _binary("greater_equal", "1 where `lhs >= rhs`, and 0 elsewhere")
lesser = _binary("lesser", "1 where `lhs < rhs`, and 0 elsewhere", "less")
lesser_equal = _binary("lesser_equal", "1 where `lhs <= rhs`, and 0 elsewhere", "less_equal")
logical_and = _binary("logical_and", "1 where both are non-zero, and 0 elsewhere")
logical_or = _binary("logical_or", "1 where either is non-zero, and 0 elsewhere")
logical_xor = _binary("logical_xor", "1 where just one is non-zero, and 0 elsewhere")


def where(condition: Any = None, x: Any = None, y: Any = None, out: Any = None, name: Any = None) -> Any:
    """`x` where `condition` is not zero, and `y` elsewhere. Each of the two is a number or an array of one shape.

    `condition` has that shape too, or one value for each row.
    """
    if is_number(x) and is_number(y):
        return _F._npi_where_scalar2(condition, x, y, out=out)
    if not (is_number(x) or is_number(y)):
        return _F.where(condition, x, y, out=out)
    choose, array, number = (_F._npi_where_lscalar, y, x) if is_number(x) else (_F._npi_where_rscalar, x, y)
    shape, given = (value.shape if hasattr(value, "shape") else np.shape(value) for value in (array, condition))
    if given != shape:
        if given != shape[:1]:
            raise ArgumentError(f"where: condition has shape {given}, but must have shape {shape} or {shape[:1]}")
        condition = _F._view(condition, shape=given + (1,) * (len(shape) - 1))
    return choose(condition, array, number, out=out)


def concatenate(arrays: Sequence[NDArray], axis: int = 0, always_copy: bool = True) -> NDArray:
    """`concat` of a list. Without `always_copy`, a list of one gives that array itself."""
    return arrays[0] if len(arrays) == 1 and not always_copy else _F.Concat(*arrays, dim=axis)


def moveaxis(tensor: NDArray, source: int | Sequence[int], destination: int | Sequence[int]) -> Any:
    """A copy with some axes moved, and the others in their order."""
    sources, destinations = (
        distinct_axes(Param(name, INTEGER_TUPLE).parse(axes), tensor.ndim, name)
        for name, axes in (("source", source), ("destination", destination))
    )
    if len(sources) != len(destinations):
        raise ArgumentError(f"moveaxis: there are {len(sources)} sources, but {len(destinations)} destinations")
    moved, others = dict(zip(destinations, sources, strict=True)), (a for a in range(tensor.ndim) if a not in sources)
    return tensor.transpose([moved[axis] if axis in moved else next(others) for axis in range(tensor.ndim)])


def split_v2(ary: NDArray, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False) -> Any:
    """The parts along an axis: a number of equal ones, or those between the given indices."""
    return ary.split_v2(indices_or_sections, axis, squeeze_axis)


def onehot_encode(indices: NDArray, out: NDArray) -> NDArray:
    """`one_hot` into a matrix, whose width is the depth."""
    return _F.one_hot(indices, out.shape[-1], out=out)


def histogram(a: NDArray, bins: Any = 10, range: tuple[float, float] | None = None) -> tuple[NDArray, NDArray]:
    """The int64 count in each bin, and the bins' edges. `bins` is a number of equal bins, or an array of edges."""
    from mxsample.ndarray.numpy.fallback import borrowed  # Its package imports this module.

    counts, edges = borrowed("histogram")(a, bins, range)
    return counts.as_nd_ndarray(), edges.as_nd_ndarray()


def waitall() -> None:
    """Wait until every device has finished its work. A cpu call has finished by the time it returns."""
    for ctx in list(Context._instances.values()):  # Only the devices that the program has named.
        if ctx.device_type == "gpu" and ctx.device_id < num_gpus():
            backend_of(ctx).synchronize()


def reset_arrays(*data: NDArray, num_arrays: int | None = None) -> None:
    """Fill each array with zeros, in place."""
    if num_arrays not in (None, len(data)):
        raise ArgumentError(f"reset_arrays: num_arrays is {num_arrays}, but there are {len(data)} arrays")
    for array in data:
        array[...] = 0


def boolean_mask(data: NDArray, index: NDArray, axis: int = 0) -> NDArray:
    """The parts of `data` along `axis` whose `index` is not 0. Values decide its shape, so it cannot be in a graph."""
    if index.shape != (data.shape[normalize_axis(axis, data.ndim)],):
        raise ArgumentError(f"boolean_mask: index has shape {index.shape}, which is not axis {axis} of {data.shape}")
    return data._front.take(data, np.flatnonzero(index.asnumpy()), axis)
