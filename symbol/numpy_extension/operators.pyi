# Generated from the registry by `make generate`. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence
from typing import Any
from numpy.typing import DTypeLike
from mxsample.engine.context import Context
from mxsample.symbol.symbol import Symbol
from mxsample.symbol.numpy.symbol import NumpySymbol
def activation(data: Symbol | None = None, act_type: str | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """An activation function, applied to each element.

    act_type: The function.
    """
def add_n(*data: Symbol | Sequence[Symbol], name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """The sum of arrays of one shape."""
def arange_like(data: Symbol | None = None, start: float | None = 0, step: float | None = 1, repeat: int | None = 1, ctx: Context | str | None = None, axis: int | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, device: Context | str | None = None, **kwargs: Any) -> NumpySymbol:
    """Values from `start` at intervals of `step`, in the shape of `data` or with the length of one of its axes.

    repeat: How many times each value occurs.
    ctx: The device of the result.
    """
def batch_dot(lhs: Symbol | None = None, rhs: Symbol | None = None, transpose_a: bool | None = False, transpose_b: bool | None = False, forward_stype: str | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """The matrix products over the last two axes. The axes before them broadcast.

    transpose_a: Whether to transpose `lhs` first.
    transpose_b: Whether to transpose `rhs` first.
    forward_stype: Arrays are always dense.
    """
def batch_flatten(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """`data` as a matrix, with the first axis kept and the others merged."""
def batch_norm(data: Symbol | None = None, gamma: Symbol | None = None, beta: Symbol | None = None, moving_mean: Symbol | None = None, moving_var: Symbol | None = None, eps: float | None = 0.001, momentum: float | None = 0.9, fix_gamma: bool | None = True, use_global_stats: bool | None = False, output_mean_var: bool | None = False, axis: int | None = 1, cudnn_off: bool | None = False, min_calib_range: float | None = None, max_calib_range: float | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """Each channel of `data` brought to mean 0 and variance 1, then times `gamma` and plus `beta`.

    In training it uses the batch's statistics, and moves `moving_mean` and `moving_var` towards them in place.
    Otherwise it uses those two, which get no gradient. See Ioffe and Szegedy, "Batch normalization" (2015).

    eps: What is added to the variance.
    momentum: The share of the moving statistics that a call keeps.
    fix_gamma: Whether to take `gamma` as 1.
    use_global_stats: Whether to use the moving statistics in training too.
    output_mean_var: Whether to return the means and the inverse deviations too.
    axis: The axis of the channels.
    cudnn_off: Accepted for MXNet's sake, and ignored.
    min_calib_range: Accepted for MXNet's sake, and ignored.
    max_calib_range: Accepted for MXNet's sake, and ignored.
    """
def broadcast_like(lhs: Symbol | None = None, rhs: Symbol | None = None, lhs_axes: int | Sequence[int] | None = None, rhs_axes: int | Sequence[int] | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """`lhs` broadcast to the shape of `rhs`, or along `lhs_axes` to the lengths of `rhs_axes`."""
def cast(data: Symbol | None = None, dtype: DTypeLike | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """`data` converted to `dtype`. Conversion to an integer rounds towards zero.

    dtype: The dtype of the result.
    """
def constraint_check(data: Symbol | None = None, msg: str | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """Refuse `data` with the message `msg`, unless every element is true. The result is a single True.

    msg: The message of the refusal.
    """
def digamma(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """The derivative of `gammaln` at each element."""
def dropout(data: Symbol | None = None, p: float | None = 0.5, mode: str | None = 'training', axes: int | Sequence[int] | None = ..., cudnn_off: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, **kwargs: Any) -> NumpySymbol:
    """In training, set each element to 0 with probability `p`, and divide the others by `1 - p`.

    Otherwise it is the identity, and draws nothing. See Srivastava and others, "Dropout: a simple way to prevent
    neural networks from overfitting" (2014).

    p: The share to drop.
    mode: When to drop.
    axes: The axes along which elements are dropped or kept together.
    cudnn_off: Accepted for MXNet's sake, and ignored.
    """
def embedding(data: Symbol | None = None, weight: Symbol | None = None, input_dim: int | None = ..., output_dim: int | None = ..., dtype: DTypeLike | None = None, sparse_grad: bool | None = False, mode: str | None = 'raise', name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """The row of `weight` for each index in `data`.

    input_dim: The number of rows of `weight`.
    output_dim: The length of each row.
    dtype: The dtype that a graph infers for `weight`: float32 by default.
    sparse_grad: Ignored: the gradient is always dense.
    mode: What becomes of an index that is out of range.
    """
def erf(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """The error function of each element."""
def erfinv(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """The inverse of `erf` at each element."""
def fully_connected(data: Symbol | None = None, weight: Symbol | None = None, bias: Symbol | None = None, num_hidden: int | None = ..., no_bias: bool | None = False, flatten: bool | None = True, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """A dense layer: `data` times the transpose of `weight`, plus `bias`.

    num_hidden: The number of outputs for each row.
    no_bias: Whether there is no bias.
    flatten: Whether all axes but the first are the features, or only the last.
    """
def gamma(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """The gamma function of each element."""
def gammaln(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """log(|gamma(x)|) for each element."""
def gather_nd(data: Symbol | None = None, indices: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """The elements or slices of `data` whose coordinates run along the first axis of `indices`."""
def layer_norm(data: Symbol | None = None, gamma: Symbol | None = None, beta: Symbol | None = None, axis: int | None = -1, eps: float | None = 1e-05, output_mean_var: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """`data` brought to mean 0 and variance 1 along an axis, then times `gamma` and plus `beta` along it.

    axis: The axis to normalise along.
    eps: What is added to the variance.
    output_mean_var: Whether to return the means and the standard deviations too.
    """
def leaky_relu(data: Symbol | None = None, gamma: Symbol | None = None, act_type: str | None = 'leaky', slope: float | None = 0.25, lower_bound: float | None = 0.125, upper_bound: float | None = 0.334, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """x where x > 0, and elsewhere slope * x ('leaky'), gamma * x ('prelu') or slope * (exp(x) - 1) ('elu'); or the 'selu' or 'gelu' of x. 'rrelu' has the mean of its bounds as its slope, and only predicts.

    act_type: The function.
    slope: The factor below 0, for 'leaky' and 'elu'.
    """
def log_softmax(data: Symbol | None = None, axis: int | None = -1, temperature: float | None = 1.0, dtype: DTypeLike | None = None, use_length: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """The logarithm of `softmax`, without its underflow.

    axis: The axis along which the probabilities sum to 1.
    temperature: What the scores are divided by.
    dtype: The dtype of the result.
    use_length: Whether `length` says how many scores of each row count.
    """
def logsumexp(data: Symbol | None = None, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """log(sum(exp(data))) over the given axes, without overflow.

    axis: The axes to reduce: all by default.
    keepdims: Whether the reduced axes stay, with length 1.
    """
def masked_log_softmax(data: Symbol | None = None, mask: Symbol | None = None, axis: int | None = -1, temperature: float | None = 1.0, normalize: bool | None = True, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """`log_softmax` over the scores at which `mask` is true. The others have probability 0.

    axis: The axis along which the probabilities sum to 1.
    temperature: What the scores are divided by.
    normalize: Ignored: the scores are always shifted.
    """
def masked_softmax(data: Symbol | None = None, mask: Symbol | None = None, axis: int | None = -1, temperature: float | None = 1.0, normalize: bool | None = True, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """`softmax` over the scores at which `mask` is true. The others have probability 0.

    axis: The axis along which the probabilities sum to 1.
    temperature: What the scores are divided by.
    normalize: Ignored: the scores are always shifted.
    """
def norm(data: Symbol | None = None, ord: int | None = 2, axis: int | Sequence[int] | None = None, out_dtype: DTypeLike | None = None, keepdims: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """The L1 or L2 norm over the given axes.

    ord: The order of the norm.
    axis: The axes to reduce: all by default.
    out_dtype: The dtype of the result.
    keepdims: Whether the reduced axes stay, with length 1.
    """
def one_hot(indices: Symbol | None = None, depth: int | None = ..., on_value: float | None = 1.0, off_value: float | None = 0.0, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """A row for each index, with `on_value` at that index. An index out of range leaves its row all `off_value`.

    depth: The length of a row.
    on_value: The value at the index.
    off_value: The value elsewhere.
    dtype: The dtype of the result: float32 by default.
    """
def pad(data: Symbol | None = None, mode: str | None = ..., pad_width: int | Sequence[int] | None = ..., constant_value: float | None = 0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """`data` with margins that hold a constant, or repeat or mirror its edges.

    mode: What the margins hold.
    pad_width: The widths before and after each axis, in turn.
    """
def pick(data: Symbol | None = None, index: Symbol | None = None, axis: int | None = -1, keepdims: bool | None = False, mode: str | None = 'raise', name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """One element of each line of `data` along an axis, at that line's `index`.

    axis: The axis, or None to flatten `data`.
    keepdims: Whether the reduced axes stay, with length 1.
    mode: What becomes of an index that is out of range.
    """
def relu(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """max(x, 0) for each element."""
def reshape(a: Symbol | None = None, newshape: int | Sequence[int] | None = ..., reverse: bool | None = False, order: str | None = 'C', name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """`a` in a new shape. In `newshape`, -1 is worked out, -2 keeps a length, -3 drops a length of 1, -4 keeps all the remaining lengths, -5 merges two axes, and -6 splits one into the next two numbers.

    reverse: Whether the codes are matched to the axes from the right.
    """
def reshape_like(lhs: Symbol | None = None, rhs: Symbol | None = None, lhs_begin: int | None = None, lhs_end: int | None = None, rhs_begin: int | None = None, rhs_end: int | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """`lhs` in the shape of `rhs`, or with a range of its axes replaced by a range of those of `rhs`."""
def scalar_poisson(lam: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the Poisson law of mean `lam`.

    Small means are drawn by inversion, and others by the transformed rejection of Hörmann, "The generation of
    binomial random variates" (1993).

    The parameters are numbers.

    lam: The rate.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def sequence_last(data: Symbol | None = None, sequence_length: Symbol | None = None, use_sequence_length: bool | None = False, axis: int | None = 0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """The last step of each sequence.

    use_sequence_length: Whether the lengths are given, or all full.
    axis: The axis of time. The other is the batch's.
    """
def sequence_mask(data: Symbol | None = None, sequence_length: Symbol | None = None, use_sequence_length: bool | None = False, value: float | None = 0, axis: int | None = 0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """`data` with `value` after each sequence's end.

    use_sequence_length: Whether the lengths are given, or all full.
    axis: The axis of time. The other is the batch's.
    """
def sequence_reverse(data: Symbol | None = None, sequence_length: Symbol | None = None, use_sequence_length: bool | None = False, axis: int | None = 0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """Each sequence backwards, with what follows its end in place.

    use_sequence_length: Whether the lengths are given, or all full.
    axis: The axis of time. The other is the batch's.
    """
def shape_array(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """The shape of `data`, as an int64 array."""
def sigmoid(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """1 / (1 + exp(-x)) for each element."""
def size_array(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """The number of elements of `data`, as an int64 array."""
def slice(data: Symbol | None = None, begin: int | Sequence[int | None] | None = ..., end: int | Sequence[int | None] | None = ..., step: int | Sequence[int | None] | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """`data[begin[0]:end[0]:step[0], begin[1]:end[1]:step[1], ...]`.

    begin: The first index along each of the leading axes.
    end: The index to stop before along each.
    step: The step along each: 1 by default.
    """
def slice_channel(data: Symbol | None = None, num_outputs: int | None = ..., axis: int | None = 1, squeeze_axis: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """`data` in equal parts along an axis.

    num_outputs: How many parts.
    axis: The axis to split.
    squeeze_axis: Whether the parts, each of length 1, lose that axis.
    """
def slice_like(data: Symbol | None = None, shape_like: Symbol | None = None, axes: int | Sequence[int] | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """The start of `data`, cut to the lengths of `shape_like`.

    axes: The axes to cut: all by default.
    """
def smooth_l1(data: Symbol | None = None, scalar: float | None = 1.0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """(s x)**2 / 2 where |x| < 1 / s**2, and |x| - 0.5 / s**2 elsewhere.

    scalar: s.
    """
def softmax(data: Symbol | None = None, length: Symbol | None = None, axis: int | None = -1, temperature: float | None = 1.0, dtype: DTypeLike | None = None, use_length: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """Probabilities in proportion to exp(data / temperature).

    axis: The axis along which the probabilities sum to 1.
    temperature: What the scores are divided by.
    dtype: The dtype of the result.
    use_length: Whether `length` says how many scores of each row count.
    """
def softmin(data: Symbol | None = None, axis: int | None = -1, temperature: float | None = 1.0, dtype: DTypeLike | None = None, use_length: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """Probabilities in proportion to exp(-data / temperature).

    axis: The axis along which the probabilities sum to 1.
    temperature: What the scores are divided by.
    dtype: The dtype of the result.
    use_length: Whether `length` says how many scores of each row count.
    """
def softsign(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """x / (1 + |x|) for each element."""
def stop_gradient(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """`data`, through which no gradient passes."""
def tensor_poisson(lam: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the Poisson law of mean `lam`.

    Small means are drawn by inversion, and others by the transformed rejection of Hörmann, "The generation of
    binomial random variates" (1993).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    lam: The rate.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def topk(data: Symbol | None = None, axis: int | None = -1, k: int | None = 1, ret_typ: str | None = 'indices', is_ascend: bool | None = False, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> NumpySymbol:
    """The `k` largest or smallest elements along an axis, in order.

    axis: The axis, or None to flatten `data`.
    k: How many, or 0 for all.
    ret_typ: What to return. 'both' is the values and then the indices, and 'mask' has ones at the indices.
    is_ascend: Whether to take the smallest.
    dtype: The dtype of the indices.
    """
