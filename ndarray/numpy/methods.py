"""The methods that `mx.np` arrays and `sym.np` symbols share."""

from typing import Any, ClassVar

from mxsample.ndarray.modes import is_np_default_dtype
from mxsample.ndarray.ndarray import sequence_of
from mxsample.ndarray.numpy import elementwise, products, reductions, shapes
from mxsample.ndarray.numpy.dispatch import check_order
from mxsample.ops.random.front import Front


class NumpyMethods:
    __slots__ = ()
    _front: ClassVar[Front]
    _prefers_float64 = staticmethod(is_np_default_dtype)
    """For the samplers of `np.random`, which cannot import the modes."""

    sum, prod, mean, std, var = reductions.sum, reductions.prod, reductions.mean, reductions.std, reductions.var
    max, min, argmax, argmin = reductions.max, reductions.min, reductions.argmax, reductions.argmin
    all, any, cumsum = reductions.all, reductions.any, reductions.cumsum
    sort, argsort = reductions.sort, reductions.argsort
    squeeze, swapaxes, repeat, take, tile = shapes.squeeze, shapes.swapaxes, shapes.repeat, shapes.take, shapes.tile
    ravel = flatten = shapes.ravel
    round = __round__ = elementwise.around
    dot, trace, diagonal = products.dot, products.trace, shapes.diagonal

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Any:
        """`np.clip` of this array."""
        return elementwise.clip(self, min, max, out)

    def reshape(self, *lengths: Any, order: str = "C") -> Any:
        """`np.reshape` of this array. The shape may be one sequence, or spread over the arguments."""
        if order != "C":
            check_order(order)
        return self._front._npi_reshape(self, lengths[0] if len(lengths) == 1 else lengths)

    def transpose(self, *axes: Any) -> Any:
        """`np.transpose` of this array. The axes may be one sequence, or spread over the arguments."""
        return shapes.transpose(self, sequence_of(axes) if axes else None)

    @property
    def T(self) -> Any:
        """A copy with the axes reversed."""
        return shapes.transpose(self)

    def __invert__(self) -> Any:
        return elementwise.invert(self)
