"""The functions of `sym` that are more than an operator: variables, groups, constants and loading."""

import builtins
import math
import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import DTypeLike

from mxsample.engine.dtypes import CODE_OF_DTYPE, as_dtype
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, UnsupportedError
from mxsample.engine.graph import Node
from mxsample.engine.params import OPTIONAL_INTEGER_TUPLE, Param
from mxsample.ndarray.arithmetic import ND
from mxsample.ndarray.files import loading
from mxsample.symbol.compose import function
from mxsample.symbol.graph_json import from_json
from mxsample.symbol.inference import declared_dtype, declared_shape
from mxsample.symbol.methods import combine
from mxsample.symbol.nodes import is_annotation, stored_attributes
from mxsample.symbol.scopes import current_attr_scope
from mxsample.symbol.symbol import Symbol

__all__ = [
    "Group", "Variable", "arange", "eye", "fromjson", "full", "hypot", "linspace", "load", "load_json", "maximum",
    "minimum", "ones", "pow", "power", "split_v2", "var", "zeros",
]  # fmt: skip

ShapeLike = int | Sequence[int]

_SHAPE = Param("shape", OPTIONAL_INTEGER_TUPLE, None)


def var(
    name: str,
    attr: Mapping[str, str] | None = None,
    shape: int | Sequence[int | None] | None = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    dtype: DTypeLike | None = None,
    init: Any = None,
    stype: str | None = None,
    profiler_scope: str | None = None,
    **kwargs: Any,
) -> Symbol:
    """A variable, to be bound to an array.

    `shape` and `dtype` serve inference when it is told no others. The other options, and any keywords of the form
    `__key__`, are only kept as attributes. `init` is a string, or has a `dumps()` that gives one.
    """
    if not isinstance(name, str):
        raise ArgumentTypeError(f"a variable's name is {name!r:.200}, but must be a string")
    if stype not in (None, "default"):
        raise UnsupportedError(f"stype is {stype!r}, but sparse arrays are not supported")
    for key in kwargs:
        if not is_annotation(key):
            raise ArgumentError(f"a variable has no option {key!r}: an attribute of your own is spelled __{key}__")
    options = {
        "__shape__": None if shape is None else tuple(-1 if size is None else size for size in _SHAPE.parse(shape)),
        "__dtype__": None if dtype is None else CODE_OF_DTYPE[as_dtype(dtype)],
        "__init__": init.dumps() if hasattr(init, "dumps") else init,
        "__storage_type__": None if stype is None else 0,
        "__lr_mult__": lr_mult,
        "__wd_mult__": wd_mult,
        "__profiler_scope__": profiler_scope,
    }
    attributes = {key: str(value) for key, value in (options | kwargs).items() if value is not None}
    node = Node(None, name=name, attrs=stored_attributes(current_attr_scope().get(attr)) | attributes)
    declared_shape(node, zero_is_unknown=False)
    declared_dtype(node)
    return Symbol([node.output])


Variable = var


def Group(symbols: Iterable[Symbol]) -> Symbol:
    """One symbol with all the outputs of several."""
    members = list(symbols) if isinstance(symbols, Iterable) else []
    if not members or not all(isinstance(member, Symbol) for member in members):
        raise ArgumentTypeError(f"Group takes a list of one or more symbols, but got {symbols!r:.200}")
    classes = set(map(type, members))
    return (classes.pop() if len(classes) == 1 else Symbol)([entry for member in members for entry in member._entries])


def load(fname: str | os.PathLike[str]) -> Symbol:
    """The graph in a JSON file that MXNet or `Symbol.save` wrote."""
    with loading(fname, "a graph from ") as file:
        return Symbol(from_json(file.read(), os.fsdecode(fname)))


def load_json(json_str: str) -> Symbol:
    """The graph in a string that `tojson` returned, here or in MXNet."""
    if not isinstance(json_str, str):
        raise ArgumentTypeError(f"json_str is of type {type(json_str).__name__}, but must be a string")
    return Symbol(from_json(json_str, "the string"))


fromjson = load_json


def _create(operator: str, dtype: DTypeLike | None, **params: Any) -> Symbol:
    return function(operator, Symbol)(dtype="float32" if dtype is None else dtype, **params)


def _open_sizes(shape: Any) -> Any:
    """NumPy mode leaves a size to a neighbour with -1, where a node's `shape` has 0."""
    sizes = _SHAPE.parse(shape)
    return tuple(0 if size in (-1, None) else size for size in sizes) if sizes and {-1, None} & set(sizes) else shape


def zeros(shape: ShapeLike, dtype: DTypeLike | None = None, **kwargs: Any) -> Symbol:
    """Zeros, float32 by default. A size of 0 or -1 is that of a neighbour, if one determines it."""
    return _create("_zeros", dtype, shape=_open_sizes(shape), **kwargs)


def ones(shape: ShapeLike, dtype: DTypeLike | None = None, **kwargs: Any) -> Symbol:
    """Ones, as `zeros` gives zeros."""
    return _create("_ones", dtype, shape=_open_sizes(shape), **kwargs)


def full(shape: ShapeLike, val: float, dtype: DTypeLike | None = None, **kwargs: Any) -> Symbol:
    """`val` throughout, as `zeros` gives zeros."""
    return _create("_full", dtype, shape=_open_sizes(shape), value=val, **kwargs)


def eye(N: int, M: int = 0, k: int = 0, dtype: DTypeLike | None = None, **kwargs: Any) -> Symbol:
    """`N` rows and `M` columns, or `N` if that is 0, with ones on diagonal `k`."""
    return _create("_eye", dtype, N=N, M=M, k=k, **kwargs)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool = False,
    name: str | None = None,
    dtype: DTypeLike | None = None,
) -> Symbol:
    """From `start` up to `stop`, or from 0 up to `start`, each value `repeat` times."""
    return _create(
        "_arange", dtype, start=start, stop=stop, step=step, repeat=repeat, infer_range=infer_range, name=name
    )


def linspace(
    start: float, stop: float, num: int, endpoint: bool = True, name: str | None = None, dtype: DTypeLike | None = None
) -> Symbol:
    """`num` evenly spaced values."""
    return _create("_linspace", dtype, start=start, stop=stop, num=num, endpoint=endpoint, name=name)


def split_v2(ary: Symbol, indices_or_sections: ShapeLike, axis: int = 0, squeeze_axis: bool = False) -> Symbol:
    """The parts along an axis: a number of equal ones, or those between the given indices."""
    return ary.split_v2(indices_or_sections, axis, squeeze_axis)


def _combine(name: str, on_numbers: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    both_numbers = isinstance(left, numbers.Real) and isinstance(right, numbers.Real)
    return on_numbers(left, right) if both_numbers else combine(ND[name], left, right)


def power(base: Symbol | float, exp: Symbol | float) -> Any:
    """`base ** exp`, for symbols of one shape or numbers."""
    return _combine("power", builtins.pow, base, exp)


pow = power


def maximum(left: Symbol | float, right: Symbol | float) -> Any:
    """The larger of each pair of elements, for symbols of one shape or numbers."""
    return _combine("maximum", max, left, right)


def minimum(left: Symbol | float, right: Symbol | float) -> Any:
    """The smaller of each pair of elements, for symbols of one shape or numbers."""
    return _combine("minimum", min, left, right)


def hypot(left: Symbol | float, right: Symbol | float) -> Any:
    """The root of the sum of two squares, for symbols of one shape or numbers."""
    return _combine("hypot", math.hypot, left, right)
