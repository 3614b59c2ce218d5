"""The operators that are also methods: `x.sum(axis=1)` is `nd.sum(x, axis=1)`."""

from typing import Any

from mxsample.ndarray.base import ArrayBase

_SAME_NAME = """
    abs arccos arccosh arcsin arcsinh arctan arctanh argmax argmax_channel argmin argsort broadcast_axes broadcast_like
    broadcast_to cbrt ceil clip cos cosh degrees depth_to_space diag exp expand_dims expm1 fix flatten flip floor log
    log10 log1p log2 log_softmax max mean min nanprod nansum norm one_hot ones_like pad pick prod radians rcbrt
    reciprocal relu repeat reshape_like rint round rsqrt shape_array sigmoid sign sin sinh size_array slice slice_axis
    slice_like softmax softmin sort space_to_depth split sqrt square squeeze sum swapaxes take tan tanh tile topk trunc
    zeros_like
"""
FLUENT_METHODS = tuple(_SAME_NAME.split())


class FluentMethods(ArrayBase):
    __slots__ = ()


class _Fluent:
    """Stands in a class until its first use, and then puts the operator's own function there."""

    def __init__(self, cls: Any, name: str) -> None:
        self.cls, self.name = cls, name

    def __get__(self, array: Any, owner: type) -> Any:
        function = getattr(self.cls._front, self.name)
        setattr(self.cls, self.name, function)
        return function.__get__(array, owner)


def add_fluent_methods(cls: type[FluentMethods]) -> None:
    """Give a class each of the methods that is not written out in it, or in a mixin of its own."""
    own = [cls, *(base for base in cls.__bases__ if not issubclass(base, FluentMethods))]
    for name in set(FLUENT_METHODS).difference(*map(vars, own)):
        setattr(cls, name, _Fluent(cls, name))
