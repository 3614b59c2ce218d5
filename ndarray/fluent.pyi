# Generated from the registry by `make generate`. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence
from typing import Any, Self
from numpy.typing import ArrayLike, DTypeLike
from mxsample.engine.context import Context
from mxsample.ndarray.base import ArrayBase
from mxsample.ndarray.ndarray import NDArray
class FluentMethods(ArrayBase):
    __slots__ = ()
    def abs(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The magnitude of each element."""
    def arccos(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The inverse cosine of each element."""
    def arccosh(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The inverse hyperbolic cosine of each element."""
    def arcsin(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The inverse sine of each element."""
    def arcsinh(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The inverse hyperbolic sine of each element."""
    def arctan(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The inverse tangent of each element."""
    def arctanh(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The inverse hyperbolic tangent of each element."""
    def argmax(self, axis: int | None = None, keepdims: bool | None = False, out: NDArray | None = None, name: str | None = None) -> Self:
        """The index of the first maximum along an axis."""
    def argmax_channel(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The index of the first maximum along axis 1."""
    def argmin(self, axis: int | None = None, keepdims: bool | None = False, out: NDArray | None = None, name: str | None = None) -> Self:
        """The index of the first minimum along an axis."""
    def argsort(self, axis: int | None = -1, is_ascend: bool | None = True, dtype: DTypeLike | None = None, out: NDArray | None = None, name: str | None = None) -> Self:
        """The indices that put `data` in order along an axis."""
    def broadcast_axes(self, axis: int | Sequence[int] | None = ..., size: int | Sequence[int] | None = None, out: NDArray | None = None, name: str | None = None) -> Self:
        """`data` repeated along axes of length 1."""
    def broadcast_like(self, rhs: ArrayLike, lhs_axes: int | Sequence[int] | None = None, rhs_axes: int | Sequence[int] | None = None, out: NDArray | None = None, name: str | None = None) -> Self:
        """`lhs` broadcast to the shape of `rhs`, or along `lhs_axes` to the lengths of `rhs_axes`."""
    def broadcast_to(self, shape: int | Sequence[int] | None = None, out: NDArray | None = None, name: str | None = None) -> Self:
        """`data` broadcast to `shape`, in which 0 keeps a length."""
    def cbrt(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The cube root of each element."""
    def ceil(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The smallest integer not below each element."""
    def clip(self, a_min: float | None = None, a_max: float | None = None, out: NDArray | None = None, name: str | None = None) -> Self:
        """`data` with what lies below `a_min` raised to it, and what lies above `a_max` lowered to it."""
    def cos(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The cosine of each element."""
    def cosh(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The hyperbolic cosine of each element."""
    def degrees(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The angle in degrees, from radians, of each element."""
    def depth_to_space(self, block_size: int | None, out: NDArray | None = None, name: str | None = None) -> Self:
        """Channels spread over square blocks."""
    def diag(self, k: int | None = 0, axis1: int | None = 0, axis2: int | None = 1, out: NDArray | None = None, name: str | None = None) -> Self:
        """A diagonal of `data`, or the matrix whose diagonal a vector is."""
    def exp(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """e to the power of each element."""
    def expm1(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """exp(x) - 1, accurate near 0, for each element."""
    def fix(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The integer part of each element."""
    def flip(self, axis: int | Sequence[int] | None = None, out: NDArray | None = None, name: str | None = None) -> Self:
        """`data` in reverse order along the given axes."""
    def floor(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The largest integer not above each element."""
    def log(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The natural logarithm of each element."""
    def log10(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The base-10 logarithm of each element."""
    def log1p(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """log(1 + x), accurate near 0, for each element."""
    def log2(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The base-2 logarithm of each element."""
    def log_softmax(self, axis: int | None = -1, temperature: float | None = 1.0, dtype: DTypeLike | None = None, use_length: bool | None = False, out: NDArray | None = None, name: str | None = None) -> Self:
        """The logarithm of `softmax`, without its underflow."""
    def max(self, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, out: NDArray | None = None, name: str | None = None) -> Self:
        """The maximum over the given axes."""
    def mean(self, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, out: NDArray | None = None, name: str | None = None) -> Self:
        """The mean over the given axes."""
    def min(self, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, out: NDArray | None = None, name: str | None = None) -> Self:
        """The minimum over the given axes."""
    def nanprod(self, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, out: NDArray | None = None, name: str | None = None) -> Self:
        """The product of all but NaNs over the given axes."""
    def nansum(self, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, out: NDArray | None = None, name: str | None = None) -> Self:
        """The sum of all but NaNs over the given axes."""
    def norm(self, ord: int | None = 2, axis: int | Sequence[int] | None = None, out_dtype: DTypeLike | None = None, keepdims: bool | None = False, out: NDArray | None = None, name: str | None = None) -> Self:
        """The L1 or L2 norm over the given axes."""
    def one_hot(self, depth: int | None, on_value: float | None = 1.0, off_value: float | None = 0.0, dtype: DTypeLike | None = None, out: NDArray | None = None, name: str | None = None) -> Self:
        """A row for each index, with `on_value` at that index. An index out of range leaves its row all `off_value`."""
    def ones_like(self, ctx: Context | str | None = None, dtype: DTypeLike | None = None, out: NDArray | None = None, name: str | None = None, *, device: Context | str | None = None) -> Self:
        """An array of ones with the shape of `data`, and by default its dtype."""
    def pad(self, mode: str | None, pad_width: int | Sequence[int] | None, constant_value: float | None = 0, out: NDArray | None = None, name: str | None = None) -> Self:
        """`data` with margins that hold a constant, or repeat or mirror its edges."""
    def pick(self, index: ArrayLike, axis: int | None = -1, keepdims: bool | None = False, mode: str | None = 'raise', out: NDArray | None = None, name: str | None = None) -> Self:
        """One element of each line of `data` along an axis, at that line's `index`."""
    def prod(self, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, out: NDArray | None = None, name: str | None = None) -> Self:
        """The product over the given axes."""
    def radians(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The angle in radians, from degrees, of each element."""
    def rcbrt(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """1 / cbrt(x) for each element."""
    def reciprocal(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """1 divided by each element."""
    def relu(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """max(x, 0) for each element."""
    def repeat(self, repeats: int | None, axis: int | None = None, out: NDArray | None = None, name: str | None = None) -> Self:
        """`data` with each element or slice repeated where it stands."""
    def reshape_like(self, rhs: ArrayLike, lhs_begin: int | None = None, lhs_end: int | None = None, rhs_begin: int | None = None, rhs_end: int | None = None, out: NDArray | None = None, name: str | None = None) -> Self:
        """`lhs` in the shape of `rhs`, or with a range of its axes replaced by a range of those of `rhs`."""
    def rint(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The nearest integer, with halves going down, to each element."""
    def round(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The nearest integer, with halves going away from 0, to each element."""
    def rsqrt(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """1 / sqrt(x) for each element."""
    def shape_array(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The shape of `data`, as an int64 array."""
    def sigmoid(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """1 / (1 + exp(-x)) for each element."""
    def sign(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """-1, 0 or 1, by the sign of each element."""
    def sin(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The sine of each element."""
    def sinh(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The hyperbolic sine of each element."""
    def size_array(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The number of elements of `data`, as an int64 array."""
    def slice(self, begin: int | Sequence[int | None] | None, end: int | Sequence[int | None] | None, step: int | Sequence[int | None] | None = ..., out: NDArray | None = None, name: str | None = None) -> Self:
        """`data[begin[0]:end[0]:step[0], begin[1]:end[1]:step[1], ...]`."""
    def slice_axis(self, axis: int | None, begin: int | None, end: int | None = None, out: NDArray | None = None, name: str | None = None) -> Self:
        """The part of `data` from `begin` to `end` along one axis."""
    def slice_like(self, shape_like: ArrayLike, axes: int | Sequence[int] | None = ..., out: NDArray | None = None, name: str | None = None) -> Self:
        """The start of `data`, cut to the lengths of `shape_like`."""
    def softmax(self, length: ArrayLike | None = None, axis: int | None = -1, temperature: float | None = 1.0, dtype: DTypeLike | None = None, use_length: bool | None = False, out: NDArray | None = None, name: str | None = None) -> Self:
        """Probabilities in proportion to exp(data / temperature)."""
    def softmin(self, axis: int | None = -1, temperature: float | None = 1.0, dtype: DTypeLike | None = None, use_length: bool | None = False, out: NDArray | None = None, name: str | None = None) -> Self:
        """Probabilities in proportion to exp(-data / temperature)."""
    def sort(self, axis: int | None = -1, is_ascend: bool | None = True, out: NDArray | None = None, name: str | None = None) -> Self:
        """`data` in order along an axis."""
    def space_to_depth(self, block_size: int | None, out: NDArray | None = None, name: str | None = None) -> Self:
        """Square blocks gathered into channels."""
    def split(self, num_outputs: int | None, axis: int | None = 1, squeeze_axis: bool | None = False, out: NDArray | Sequence[NDArray] | None = None, name: str | None = None) -> Self | Any:
        """`data` in equal parts along an axis."""
    def sqrt(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The square root of each element."""
    def square(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The square of each element."""
    def sum(self, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, out: NDArray | None = None, name: str | None = None) -> Self:
        """The sum over the given axes."""
    def swapaxes(self, dim1: int | None = 0, dim2: int | None = 0, out: NDArray | None = None, name: str | None = None) -> Self:
        """`data` with two axes exchanged."""
    def take(self, indices: ArrayLike, axis: int | None = 0, mode: str | None = 'raise', out: NDArray | None = None, name: str | None = None) -> Self:
        """The slices of `a` along an axis at `indices`, whose axes take the place of that one."""
    def tan(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The tangent of each element."""
    def tanh(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The hyperbolic tangent of each element."""
    def tile(self, reps: int | Sequence[int] | None, out: NDArray | None = None, name: str | None = None) -> Self:
        """The whole of `data`, repeated along each axis."""
    def topk(self, axis: int | None = -1, k: int | None = 1, ret_typ: str | None = 'indices', is_ascend: bool | None = False, dtype: DTypeLike | None = None, out: NDArray | Sequence[NDArray] | None = None, name: str | None = None) -> Self | Any:
        """The `k` largest or smallest elements along an axis, in order."""
    def trunc(self, out: NDArray | None = None, name: str | None = None) -> Self:
        """The integer part of each element."""
    def zeros_like(self, ctx: Context | str | None = None, dtype: DTypeLike | None = None, out: NDArray | None = None, name: str | None = None, *, device: Context | str | None = None) -> Self:
        """An array of zeros with the shape of `data`, and by default its dtype."""
FLUENT_METHODS: tuple[str, ...]
def add_fluent_methods(cls: type[FluentMethods]) -> None: ...
