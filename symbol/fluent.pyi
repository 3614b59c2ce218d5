# Generated from the registry by `make generate`. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence
from typing import Any, Self
from numpy.typing import DTypeLike
from mxsample.engine.context import Context
from mxsample.symbol.compose import SymbolBase
from mxsample.symbol.symbol import Symbol
class FluentMethods(SymbolBase):
    __slots__ = ()
    def abs(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The magnitude of each element."""
    def arccos(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The inverse cosine of each element."""
    def arccosh(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The inverse hyperbolic cosine of each element."""
    def arcsin(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The inverse sine of each element."""
    def arcsinh(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The inverse hyperbolic sine of each element."""
    def arctan(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The inverse tangent of each element."""
    def arctanh(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The inverse hyperbolic tangent of each element."""
    def argmax(self, axis: int | None = None, keepdims: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The index of the first maximum along an axis."""
    def argmax_channel(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The index of the first maximum along axis 1."""
    def argmin(self, axis: int | None = None, keepdims: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The index of the first minimum along an axis."""
    def argsort(self, axis: int | None = -1, is_ascend: bool | None = True, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The indices that put `data` in order along an axis."""
    def broadcast_axes(self, axis: int | Sequence[int] | None = ..., size: int | Sequence[int] | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """`data` repeated along axes of length 1."""
    def broadcast_like(self, rhs: Symbol | None = None, lhs_axes: int | Sequence[int] | None = None, rhs_axes: int | Sequence[int] | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """`lhs` broadcast to the shape of `rhs`, or along `lhs_axes` to the lengths of `rhs_axes`."""
    def broadcast_to(self, shape: int | Sequence[int] | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """`data` broadcast to `shape`, in which 0 keeps a length."""
    def cbrt(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The cube root of each element."""
    def ceil(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The smallest integer not below each element."""
    def clip(self, a_min: float | None = None, a_max: float | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """`data` with what lies below `a_min` raised to it, and what lies above `a_max` lowered to it."""
    def cos(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The cosine of each element."""
    def cosh(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The hyperbolic cosine of each element."""
    def degrees(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The angle in degrees, from radians, of each element."""
    def depth_to_space(self, block_size: int | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """Channels spread over square blocks."""
    def diag(self, k: int | None = 0, axis1: int | None = 0, axis2: int | None = 1, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """A diagonal of `data`, or the matrix whose diagonal a vector is."""
    def exp(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """e to the power of each element."""
    def expand_dims(self, axis: int | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """`data` with a new axis of length 1."""
    def expm1(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """exp(x) - 1, accurate near 0, for each element."""
    def fix(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The integer part of each element."""
    def flatten(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """`data` as a matrix, with the first axis kept and the others merged."""
    def flip(self, axis: int | Sequence[int] | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """`data` in reverse order along the given axes."""
    def floor(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The largest integer not above each element."""
    def log(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The natural logarithm of each element."""
    def log10(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The base-10 logarithm of each element."""
    def log1p(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """log(1 + x), accurate near 0, for each element."""
    def log2(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The base-2 logarithm of each element."""
    def log_softmax(self, axis: int | None = -1, temperature: float | None = 1.0, dtype: DTypeLike | None = None, use_length: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The logarithm of `softmax`, without its underflow."""
    def max(self, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The maximum over the given axes."""
    def mean(self, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The mean over the given axes."""
    def min(self, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The minimum over the given axes."""
    def nanprod(self, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The product of all but NaNs over the given axes."""
    def nansum(self, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The sum of all but NaNs over the given axes."""
    def norm(self, ord: int | None = 2, axis: int | Sequence[int] | None = None, out_dtype: DTypeLike | None = None, keepdims: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The L1 or L2 norm over the given axes."""
    def one_hot(self, depth: int | None = ..., on_value: float | None = 1.0, off_value: float | None = 0.0, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """A row for each index, with `on_value` at that index. An index out of range leaves its row all `off_value`."""
    def ones_like(self, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, device: Context | str | None = None, **kwargs: Any) -> Self:
        """An array of ones with the shape of `data`, and by default its dtype."""
    def pad(self, mode: str | None = ..., pad_width: int | Sequence[int] | None = ..., constant_value: float | None = 0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """`data` with margins that hold a constant, or repeat or mirror its edges."""
    def pick(self, index: Symbol | None = None, axis: int | None = -1, keepdims: bool | None = False, mode: str | None = 'raise', name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """One element of each line of `data` along an axis, at that line's `index`."""
    def prod(self, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The product over the given axes."""
    def radians(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The angle in radians, from degrees, of each element."""
    def rcbrt(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """1 / cbrt(x) for each element."""
    def reciprocal(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """1 divided by each element."""
    def relu(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """max(x, 0) for each element."""
    def repeat(self, repeats: int | None = ..., axis: int | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """`data` with each element or slice repeated where it stands."""
    def reshape_like(self, rhs: Symbol | None = None, lhs_begin: int | None = None, lhs_end: int | None = None, rhs_begin: int | None = None, rhs_end: int | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """`lhs` in the shape of `rhs`, or with a range of its axes replaced by a range of those of `rhs`."""
    def rint(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The nearest integer, with halves going down, to each element."""
    def round(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The nearest integer, with halves going away from 0, to each element."""
    def rsqrt(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """1 / sqrt(x) for each element."""
    def shape_array(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The shape of `data`, as an int64 array."""
    def sigmoid(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """1 / (1 + exp(-x)) for each element."""
    def sign(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """-1, 0 or 1, by the sign of each element."""
    def sin(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The sine of each element."""
    def sinh(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The hyperbolic sine of each element."""
    def size_array(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The number of elements of `data`, as an int64 array."""
    def slice(self, begin: int | Sequence[int | None] | None = ..., end: int | Sequence[int | None] | None = ..., step: int | Sequence[int | None] | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """`data[begin[0]:end[0]:step[0], begin[1]:end[1]:step[1], ...]`."""
    def slice_axis(self, axis: int | None = ..., begin: int | None = ..., end: int | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The part of `data` from `begin` to `end` along one axis."""
    def slice_like(self, shape_like: Symbol | None = None, axes: int | Sequence[int] | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The start of `data`, cut to the lengths of `shape_like`."""
    def softmax(self, length: Symbol | None = None, axis: int | None = -1, temperature: float | None = 1.0, dtype: DTypeLike | None = None, use_length: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """Probabilities in proportion to exp(data / temperature)."""
    def softmin(self, axis: int | None = -1, temperature: float | None = 1.0, dtype: DTypeLike | None = None, use_length: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """Probabilities in proportion to exp(-data / temperature)."""
    def sort(self, axis: int | None = -1, is_ascend: bool | None = True, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """`data` in order along an axis."""
    def space_to_depth(self, block_size: int | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """Square blocks gathered into channels."""
    def split(self, num_outputs: int | None = ..., axis: int | None = 1, squeeze_axis: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """`data` in equal parts along an axis."""
    def sqrt(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The square root of each element."""
    def square(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The square of each element."""
    def squeeze(self, axis: int | Sequence[int] | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """`data` without axes of length 1. One axis always stays."""
    def sum(self, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The sum over the given axes."""
    def swapaxes(self, dim1: int | None = 0, dim2: int | None = 0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """`data` with two axes exchanged."""
    def take(self, indices: Symbol | None = None, axis: int | None = 0, mode: str | None = 'raise', name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The slices of `a` along an axis at `indices`, whose axes take the place of that one."""
    def tan(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The tangent of each element."""
    def tanh(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The hyperbolic tangent of each element."""
    def tile(self, reps: int | Sequence[int] | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The whole of `data`, repeated along each axis."""
    def topk(self, axis: int | None = -1, k: int | None = 1, ret_typ: str | None = 'indices', is_ascend: bool | None = False, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The `k` largest or smallest elements along an axis, in order."""
    def trunc(self, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Self:
        """The integer part of each element."""
    def zeros_like(self, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, device: Context | str | None = None, **kwargs: Any) -> Self:
        """An array of zeros with the shape of `data`, and by default its dtype."""
