# Generated from the registry by `make generate`. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence
from typing import Any
from numpy.typing import DTypeLike
from mxsample.engine.context import Context
from mxsample.symbol.symbol import Symbol
def __getattr__(name: str) -> Any: ...
def Activation(data: Symbol | None = None, act_type: str | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """An activation function, applied to each element.

    act_type: The function.
    """
def BatchNorm(data: Symbol | None = None, gamma: Symbol | None = None, beta: Symbol | None = None, moving_mean: Symbol | None = None, moving_var: Symbol | None = None, eps: float | None = 0.001, momentum: float | None = 0.9, fix_gamma: bool | None = True, use_global_stats: bool | None = False, output_mean_var: bool | None = False, axis: int | None = 1, cudnn_off: bool | None = False, min_calib_range: float | None = None, max_calib_range: float | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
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
def BlockGrad(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data`, through which no gradient passes."""
stop_gradient = BlockGrad
def Cast(data: Symbol | None = None, dtype: DTypeLike | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` converted to `dtype`. Conversion to an integer rounds towards zero.

    dtype: The dtype of the result.
    """
cast = Cast
def Concat(*data: Symbol | Sequence[Symbol], dim: int | None = 1, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The arrays joined along an axis that they have.

    dim: The axis.
    """
concat = Concat
def Dropout(data: Symbol | None = None, p: float | None = 0.5, mode: str | None = 'training', axes: int | Sequence[int] | None = ..., cudnn_off: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, **kwargs: Any) -> Symbol:
    """In training, set each element to 0 with probability `p`, and divide the others by `1 - p`.

    Otherwise it is the identity, and draws nothing. See Srivastava and others, "Dropout: a simple way to prevent
    neural networks from overfitting" (2014).

    p: The share to drop.
    mode: When to drop.
    axes: The axes along which elements are dropped or kept together.
    cudnn_off: Accepted for MXNet's sake, and ignored.
    """
def Embedding(data: Symbol | None = None, weight: Symbol | None = None, input_dim: int | None = ..., output_dim: int | None = ..., dtype: DTypeLike | None = None, sparse_grad: bool | None = False, mode: str | None = 'raise', name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The row of `weight` for each index in `data`.

    input_dim: The number of rows of `weight`.
    output_dim: The length of each row.
    dtype: The dtype that a graph infers for `weight`: float32 by default.
    sparse_grad: Ignored: the gradient is always dense.
    mode: What becomes of an index that is out of range.
    """
def Flatten(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` as a matrix, with the first axis kept and the others merged."""
flatten = Flatten
def FullyConnected(data: Symbol | None = None, weight: Symbol | None = None, bias: Symbol | None = None, num_hidden: int | None = ..., no_bias: bool | None = False, flatten: bool | None = True, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """A dense layer: `data` times the transpose of `weight`, plus `bias`.

    num_hidden: The number of outputs for each row.
    no_bias: Whether there is no bias.
    flatten: Whether all axes but the first are the features, or only the last.
    """
def L2Normalization(data: Symbol | None = None, eps: float | None = 1e-10, mode: str | None = 'instance', name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` divided by its Euclidean norm.

    eps: What is added to the sum of squares.
    mode: The norm is over all axes but the first, over the second, or over all but the first two.
    """
def LayerNorm(data: Symbol | None = None, gamma: Symbol | None = None, beta: Symbol | None = None, axis: int | None = -1, eps: float | None = 1e-05, output_mean_var: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` brought to mean 0 and variance 1 along an axis, then times `gamma` and plus `beta` along it.

    axis: The axis to normalise along.
    eps: What is added to the variance.
    output_mean_var: Whether to return the means and the standard deviations too.
    """
def LeakyReLU(data: Symbol | None = None, gamma: Symbol | None = None, act_type: str | None = 'leaky', slope: float | None = 0.25, lower_bound: float | None = 0.125, upper_bound: float | None = 0.334, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """x where x > 0, and elsewhere slope * x ('leaky'), gamma * x ('prelu') or slope * (exp(x) - 1) ('elu'); or the 'selu' or 'gelu' of x. 'rrelu' has the mean of its bounds as its slope, and only predicts.

    act_type: The function.
    slope: The factor below 0, for 'leaky' and 'elu'.
    """
def LinearRegressionOutput(data: Symbol | None = None, label: Symbol | None = None, grad_scale: float | None = 1.0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data`, with the gradient of half the squared error, as a loss against `label`.

    grad_scale: What the gradient is multiplied by.
    """
def LogisticRegressionOutput(data: Symbol | None = None, label: Symbol | None = None, grad_scale: float | None = 1.0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`sigmoid(data)`, with the gradient of the log loss, as a loss against `label`.

    grad_scale: What the gradient is multiplied by.
    """
def MAERegressionOutput(data: Symbol | None = None, label: Symbol | None = None, grad_scale: float | None = 1.0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data`, with the gradient of the absolute error, as a loss against `label`.

    grad_scale: What the gradient is multiplied by.
    """
def MakeLoss(data: Symbol | None = None, grad_scale: float | None = 1.0, valid_thresh: float | None = 0.0, normalization: str | None = 'null', name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data`, as a loss: its gradient is `grad_scale` whatever the head gradient.

    grad_scale: What the gradient is multiplied by.
    valid_thresh: What an element must exceed to count.
    normalization: What the gradient is divided by: nothing, the number of rows, or the number of elements that count.
    """
def Pad(data: Symbol | None = None, mode: str | None = ..., pad_width: int | Sequence[int] | None = ..., constant_value: float | None = 0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` with margins that hold a constant, or repeat or mirror its edges.

    mode: What the margins hold.
    pad_width: The widths before and after each axis, in turn.
    """
pad = Pad
def Reshape(data: Symbol | None = None, shape: int | Sequence[int] | None = None, reverse: bool | None = False, target_shape: int | Sequence[int] | None = ..., keep_highest: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` in a new shape. In `shape`, 0 keeps a length, -1 is worked out from the others, -2 keeps all the remaining lengths, -3 merges two axes, and -4 splits one into the next two numbers.

    reverse: Whether the codes are matched to the axes from the right.
    target_shape: The old spelling of `shape`, in which 0 is worked out.
    keep_highest: Whether `target_shape` keeps the first length.
    """
reshape = Reshape
def SequenceLast(data: Symbol | None = None, sequence_length: Symbol | None = None, use_sequence_length: bool | None = False, axis: int | None = 0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The last step of each sequence.

    use_sequence_length: Whether the lengths are given, or all full.
    axis: The axis of time. The other is the batch's.
    """
def SequenceMask(data: Symbol | None = None, sequence_length: Symbol | None = None, use_sequence_length: bool | None = False, value: float | None = 0, axis: int | None = 0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` with `value` after each sequence's end.

    use_sequence_length: Whether the lengths are given, or all full.
    axis: The axis of time. The other is the batch's.
    """
def SequenceReverse(data: Symbol | None = None, sequence_length: Symbol | None = None, use_sequence_length: bool | None = False, axis: int | None = 0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """Each sequence backwards, with what follows its end in place.

    use_sequence_length: Whether the lengths are given, or all full.
    axis: The axis of time. The other is the batch's.
    """
def SliceChannel(data: Symbol | None = None, num_outputs: int | None = ..., axis: int | None = 1, squeeze_axis: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` in equal parts along an axis.

    num_outputs: How many parts.
    axis: The axis to split.
    squeeze_axis: Whether the parts, each of length 1, lose that axis.
    """
split = SliceChannel
def SoftmaxActivation(data: Symbol | None = None, mode: str | None = 'instance', name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`softmax` over the last axis ('instance'), or over axis 1 ('channel')."""
def SoftmaxOutput(data: Symbol | None = None, label: Symbol | None = None, grad_scale: float | None = 1.0, ignore_label: float | None = -1.0, multi_output: bool | None = False, use_ignore: bool | None = False, preserve_shape: bool | None = False, normalization: str | None = 'null', out_grad: bool | None = False, smooth_alpha: float | None = 0.0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`softmax(data)`, as a loss: its gradient is that of the cross entropy with `label`, classes or probabilities.

    grad_scale: What the gradient is multiplied by.
    ignore_label: The label that `use_ignore` skips.
    multi_output: Whether the classes are axis 1, with a label for each later position.
    use_ignore: Whether `ignore_label` gives no gradient.
    preserve_shape: Whether the classes are the last axis, or all but the first.
    normalization: What the gradient is divided by: nothing, the number of rows, or the number of elements that count.
    out_grad: Whether the gradient is multiplied by the head gradient.
    smooth_alpha: The share of a label's probability that goes to the other classes.
    """
Softmax = SoftmaxOutput
def SwapAxis(data: Symbol | None = None, dim1: int | None = 0, dim2: int | None = 0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` with two axes exchanged.

    dim1: One axis.
    dim2: The other.
    """
swapaxes = SwapAxis
def identity(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """A copy of `data`."""
def linalg_det(A: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The determinant of each matrix."""
def linalg_gemm(A: Symbol | None = None, B: Symbol | None = None, C: Symbol | None = None, transpose_a: bool | None = False, transpose_b: bool | None = False, alpha: float | None = 1.0, beta: float | None = 1.0, axis: int | None = -2, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The matrix products `alpha A B`, plus `beta C`.

    transpose_a: Whether to transpose `A` first.
    transpose_b: Whether to transpose `B` first.
    alpha: The factor of the product.
    beta: The factor of `C`.
    axis: The axis of the matrices' rows. The last holds their columns.
    """
def linalg_gemm2(A: Symbol | None = None, B: Symbol | None = None, transpose_a: bool | None = False, transpose_b: bool | None = False, alpha: float | None = 1.0, axis: int | None = -2, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The matrix products `alpha A B`.

    transpose_a: Whether to transpose `A` first.
    transpose_b: Whether to transpose `B` first.
    alpha: The factor of the product.
    axis: The axis of the matrices' rows. The last holds their columns.
    """
def linalg_inverse(A: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The inverse of each matrix."""
def linalg_potrf(A: Symbol | None = None, lower: bool | None = True, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The Cholesky factor of each positive definite matrix, of which only the factor's own triangle is read.

    lower: Whether the triangle is the lower one, or else the upper.
    """
def linalg_potri(A: Symbol | None = None, lower: bool | None = True, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The inverse of the matrix whose Cholesky factor is `A`.

    lower: Whether the triangle is the lower one, or else the upper.
    """
def linalg_slogdet(A: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The sign of each matrix's determinant, and the logarithm of its absolute value."""
def linalg_solve(A: Symbol | None = None, B: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The solution `X` of `A X = B`, for each square `A`."""
def linalg_sumlogdiag(A: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The sum of the logarithms of each matrix's diagonal."""
def linalg_svdvals(A: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The singular values of each matrix, largest first."""
def linalg_syrk(A: Symbol | None = None, transpose: bool | None = False, alpha: float | None = 1.0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The product of each matrix and its transpose, `alpha A A.T`.

    transpose: Whether the product is `alpha A.T A`.
    alpha: The factor of the product.
    """
def linalg_trmm(A: Symbol | None = None, B: Symbol | None = None, transpose: bool | None = False, rightside: bool | None = False, lower: bool | None = True, alpha: float | None = 1.0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The product `alpha A B`, for each triangular `A`.

    transpose: Whether to transpose `A` first.
    rightside: Whether `A` is the right factor.
    lower: Whether the triangle is the lower one, or else the upper.
    alpha: The factor of `B`.
    """
def linalg_trsm(A: Symbol | None = None, B: Symbol | None = None, transpose: bool | None = False, rightside: bool | None = False, lower: bool | None = True, alpha: float | None = 1.0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The solution `X` of `A X = alpha B`, for each triangular `A`. Each column takes time in proportion to `A`'s size.

    transpose: Whether to transpose `A` first.
    rightside: Whether `A` is the right factor.
    lower: Whether the triangle is the lower one, or else the upper.
    alpha: The factor of `B`.
    """
def cumsum(a: Symbol | None = None, axis: int | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The running sums along an axis.

    axis: The axis: by default, the array is flattened.
    dtype: The dtype of the result.
    """
def logaddexp(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """log(exp(`lhs`) + exp(`rhs`)), broadcast."""
def random_beta(a: float | None = 1, b: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the beta law, whose mean is a / (a + b), as one gamma variate's share of two.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers.

    a: The first shape.
    b: The second shape.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_binomial(n: float | None = 1, p: float | None = 0.5, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw the number of successes in `n` trials, each of which succeeds with probability `p`.

    Small means are drawn by inversion, and others by the transformed rejection of Hörmann, "The generation of
    binomial random variates" (1993).

    The parameters are numbers.

    n: The number of trials.
    p: The probability of a success.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def random_chisquare(df: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the chi-square law, whose mean is `df`.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers.

    df: The degrees of freedom.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_exponential(lam: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the exponential law whose mean is 1 / lam, by inversion.

    The parameters are numbers.

    lam: The rate.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_f(dfnum: float | None = 1, dfden: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the F law, as a ratio of gamma variates.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers.

    dfnum: The numerator's degrees of freedom.
    dfden: The denominator's degrees of freedom.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_gamma(alpha: float | None = 1, beta: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the gamma law, whose mean is its shape times its scale.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers.

    alpha: The shape.
    beta: The scale.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_generalized_negative_binomial(mu: float | None = 1, alpha: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the negative binomial law of mean `mu` and variance `mu + alpha * mu**2`.

    Small means are drawn by inversion, and others as a Poisson variate whose rate is a gamma variate
    (Devroye, "Non-uniform random variate generation", 1986, chapter X).

    The parameters are numbers.

    mu: The mean.
    alpha: The dispersion. At 0 the law is Poisson's.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def random_geometric(p: float | None = ..., shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw the number of trials up to and including the first success, whose probability is `p`.

    It is an exponential variate, rounded up (Devroye, "Non-uniform random variate generation", 1986, chapter X).

    The parameters are numbers.

    p: The probability of a success.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def random_gumbel(loc: float | None = 0, scale: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the Gumbel law of maxima, whose mean is loc + 0.5772 scale, by inversion.

    The parameters are numbers.

    loc: The location.
    scale: The scale.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_hypergeometric(ngood: float | None = ..., nbad: float | None = ..., nsample: float | None = ..., shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw the number of good items among `nsample`, taken without replacement from `ngood + nbad`.

    Small means are drawn by inversion, and others as in Stadlober, "The ratio of uniforms approach for generating discrete
    random variates" (1990).

    The parameters are numbers.

    ngood: The number of good items.
    nbad: The number of bad items.
    nsample: The number of items taken.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def random_kumaraswamy(a: float | None = ..., b: float | None = ..., shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from Kumaraswamy's law, whose distribution function is 1 - (1 - x**a)**b from 0 to 1, by inversion.

    The parameters are numbers.

    a: The first shape.
    b: The second shape.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_laplace(loc: float | None = 0, scale: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the Laplace law, whose variance is 2 scale**2, by inversion.

    The parameters are numbers.

    loc: The location.
    scale: The scale.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_loggamma(alpha: float | None = ..., shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw the logarithm of a gamma variate of scale 1, which does not underflow for a small shape.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers.

    alpha: The shape.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_logistic(loc: float | None = 0, scale: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the logistic law, whose variance is (pi scale)**2 / 3, by inversion.

    The parameters are numbers.

    loc: The location.
    scale: The scale.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_lognormal(mean: float | None = 0, sigma: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the lognormal law, as the exponential of a normal draw.

    The parameters are numbers.

    mean: The mean of the logarithm.
    sigma: The standard deviation of the logarithm.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_logseries(p: float | None = ..., shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw a whole number k from 1 on, with probability in proportion to p**k / k.

    It is a geometric variate of random chance: Kemp, "Efficient generation of logarithmically distributed pseudo-random
    variables" (1981).

    The parameters are numbers.

    p: The shape.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def random_negative_binomial(k: float | None = 1, p: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw the number of failures before `k` successes, whose probability is `p`.

    Small means are drawn by inversion, and others as a Poisson variate whose rate is a gamma variate
    (Devroye, "Non-uniform random variate generation", 1986, chapter X).

    The parameters are numbers.

    k: It need not be whole.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def random_noncentral_chisquare(df: float | None = ..., nonc: float | None = ..., shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the noncentral chi-square law, whose mean is df + nonc.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers.

    df: The degrees of freedom.
    nonc: The noncentrality.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_noncentral_f(dfnum: float | None = ..., dfden: float | None = ..., nonc: float | None = ..., shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the F law whose numerator is a noncentral chi-square variate.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers.

    dfnum: The numerator's degrees of freedom.
    dfden: The denominator's degrees of freedom.
    nonc: The noncentrality.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_normal(loc: float | None = 0, scale: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the normal law.

    The method is that of Box and Muller, "A note on the generation of random normal deviates" (1958).

    The parameters are numbers.

    loc: The mean.
    scale: The standard deviation.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
normal = random_normal
def random_pareto(a: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the Pareto law that starts at 0 (the Lomax law), whose mean is 1 / (a - 1), by inversion.

    The parameters are numbers.

    a: The shape.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_pdf_bernoulli(sample: Symbol | None = None, prob: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The mass of the bernoulli law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    prob: The probability of a 1.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_bernoulli_by_logit(sample: Symbol | None = None, logit: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The mass of the bernoulli_by_logit law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    logit: The logarithm of the odds of a 1.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_beta(sample: Symbol | None = None, a: float | Symbol | None = ..., b: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the beta law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    a: The first shape.
    b: The second shape.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_binomial(sample: Symbol | None = None, n: float | Symbol | None = ..., p: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The mass of the binomial law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    n: The number of trials.
    p: The probability of a success.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_chisquare(sample: Symbol | None = None, df: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the chisquare law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    df: The degrees of freedom.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_dirichlet(sample: Symbol | None = None, alpha: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the dirichlet law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`. A vector's sum is not checked, but the density is 0 if a component is outside [0, 1].

    alpha: The shapes.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_exponential(sample: Symbol | None = None, lam: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the exponential law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    lam: The rate.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_exponential_by_scale(sample: Symbol | None = None, scale: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the exponential_by_scale law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    scale: The scale.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_f(sample: Symbol | None = None, dfnum: float | Symbol | None = ..., dfden: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the f law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    dfnum: The numerator's degrees of freedom.
    dfden: The denominator's degrees of freedom.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_gamma(sample: Symbol | None = None, alpha: float | Symbol | None = ..., beta: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the gamma law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`. As in MXNet, `beta` is here the rate, and not the scale.

    alpha: The shape.
    beta: The rate.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_gamma_by_scale(sample: Symbol | None = None, alpha: float | Symbol | None = ..., beta: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the gamma_by_scale law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    alpha: The shape.
    beta: The scale.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_generalized_negative_binomial(sample: Symbol | None = None, mu: float | Symbol | None = ..., alpha: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The mass of the generalized_negative_binomial law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    mu: The mean.
    alpha: The dispersion. At 0 the law is Poisson's.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_geometric(sample: Symbol | None = None, p: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The mass of the geometric law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    p: The probability of a success.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_gumbel(sample: Symbol | None = None, loc: float | Symbol | None = ..., scale: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the gumbel law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    loc: The location.
    scale: The scale.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_hypergeometric(sample: Symbol | None = None, ngood: float | Symbol | None = ..., nbad: float | Symbol | None = ..., nsample: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The mass of the hypergeometric law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    ngood: The number of good items.
    nbad: The number of bad items.
    nsample: The number of items taken.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_kumaraswamy(sample: Symbol | None = None, a: float | Symbol | None = ..., b: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the kumaraswamy law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    a: The first shape.
    b: The second shape.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_laplace(sample: Symbol | None = None, loc: float | Symbol | None = ..., scale: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the laplace law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    loc: The location.
    scale: The scale.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_loggamma(sample: Symbol | None = None, alpha: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the loggamma law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    alpha: The shape.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_logistic(sample: Symbol | None = None, loc: float | Symbol | None = ..., scale: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the logistic law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    loc: The location.
    scale: The scale.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_lognormal(sample: Symbol | None = None, mean: float | Symbol | None = ..., sigma: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the lognormal law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    mean: The mean of the logarithm.
    sigma: The standard deviation of the logarithm.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_logseries(sample: Symbol | None = None, p: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The mass of the logseries law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    p: The shape.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_multinomial(sample: Symbol | None = None, n: float | Symbol | None = ..., p: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The mass of the multinomial law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    n: The number of trials.
    p: An array with the classes' weights along its last axis.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_multivariate_hypergeometric(sample: Symbol | None = None, colors: float | Symbol | None = ..., nsample: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The mass of the multivariate_hypergeometric law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    colors: How many items of each colour the urn has.
    nsample: The number of items taken.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_multivariate_normal(sample: Symbol | None = None, mean: float | Symbol | None = ..., cov: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the multivariate_normal law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    mean: The means, along the last axis.
    cov: Positive definite covariances, in the last two axes.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_negative_binomial(sample: Symbol | None = None, k: float | Symbol | None = ..., p: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The mass of the negative_binomial law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    k: It need not be whole.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_noncentral_chisquare(sample: Symbol | None = None, df: float | Symbol | None = ..., nonc: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the noncentral_chisquare law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    df: The degrees of freedom.
    nonc: The noncentrality.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_noncentral_f(sample: Symbol | None = None, dfnum: float | Symbol | None = ..., dfden: float | Symbol | None = ..., nonc: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the noncentral_f law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    dfnum: The numerator's degrees of freedom.
    dfden: The denominator's degrees of freedom.
    nonc: The noncentrality.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_normal(sample: Symbol | None = None, mu: float | Symbol | None = ..., sigma: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the normal law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    mu: The mean.
    sigma: The standard deviation.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_pareto(sample: Symbol | None = None, a: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the pareto law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    a: The shape.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_poisson(sample: Symbol | None = None, lam: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The mass of the poisson law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    lam: The rate.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_power(sample: Symbol | None = None, a: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the power law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    a: The shape.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_randint(sample: Symbol | None = None, low: float | Symbol | None = ..., high: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The mass of the randint law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    low: The least value.
    high: One more than the greatest value.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_rayleigh(sample: Symbol | None = None, scale: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the rayleigh law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    scale: The scale.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_standard_cauchy(sample: Symbol | None = None, is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the standard_cauchy law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    is_log: Whether to return its natural logarithm.
    """
def random_pdf_standard_t(sample: Symbol | None = None, df: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the standard_t law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    df: The degrees of freedom.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_triangular(sample: Symbol | None = None, left: float | Symbol | None = ..., mode: float | Symbol | None = ..., right: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the triangular law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    left: The least value.
    mode: The peak.
    right: The greatest value.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_truncated_normal(sample: Symbol | None = None, loc: float | Symbol | None = ..., scale: float | Symbol | None = ..., low: float | Symbol | None = ..., high: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the truncated_normal law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    loc: The mean before truncation.
    scale: The standard deviation before truncation.
    low: The least value.
    high: The greatest value.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_uniform(sample: Symbol | None = None, low: float | Symbol | None = ..., high: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the uniform law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    low: The least value.
    high: The upper limit.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_vonmises(sample: Symbol | None = None, mu: float | Symbol | None = ..., kappa: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the vonmises law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    mu: The mode.
    kappa: The concentration.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_wald(sample: Symbol | None = None, mean: float | Symbol | None = ..., scale: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the wald law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    mean: The mean.
    scale: The shape, often called lambda.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_weibull(sample: Symbol | None = None, a: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The density of the weibull law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    a: The shape.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_zipf(sample: Symbol | None = None, a: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The mass of the zipf law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    a: The exponent.
    is_log: Whether to return its natural logarithm.
    """
def random_pdf_zipfian(sample: Symbol | None = None, range_max: float | Symbol | None = ..., is_log: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The mass of the zipfian law at `sample`: 0 outside its support.

    The parameters broadcast together, to the first axes of `sample`.

    range_max: The number of classes.
    is_log: Whether to return its natural logarithm.
    """
def random_poisson(lam: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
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
def random_power(a: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the law with density a x**(a - 1) from 0 to 1, by inversion.

    The parameters are numbers.

    a: The shape.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_randint(low: int | Symbol | None = ..., high: int | Symbol | None = ..., shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw integers uniformly from `low` up to, but not including, `high`.

    There is no modulo bias: see Lemire, "Fast random integer generation in an interval" (2019).

    low: The least value.
    high: One more than the greatest value.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    ctx: The context of the result.
    dtype: The dtype of the result, by default int32.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def random_rayleigh(scale: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the Rayleigh law, whose mode is `scale`, by inversion.

    The parameters are numbers.

    scale: The scale.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_sobol(n: int | None = ..., d: int | None = ..., scramble: bool | None = True, start: int | None = 0, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """`n` points of Sobol's sequence in the unit cube of `d` dimensions, as the rows of a matrix.

    Directions: Joe and Kuo, "Constructing Sobol sequences with better two-dimensional projections" (2008).

    n: The number of points. A power of 2 fills the cube most evenly.
    d: The number of dimensions.
    scramble: Whether to randomise the sequence, so that each point is uniform.
    start: The number of the first point.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def random_standard_cauchy(shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the Cauchy law with median 0 and quartiles -1 and 1, by inversion.

    The parameters are numbers.

    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_standard_t(df: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from Student's t law, as a normal variate over the root of a gamma variate.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers.

    df: The degrees of freedom.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_triangular(left: float | None = ..., mode: float | None = ..., right: float | None = ..., shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the law whose density rises in a line from `left` to `mode` and falls to `right`, by inversion.

    The parameters are numbers.

    left: The least value.
    mode: The peak.
    right: The greatest value.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_truncated_normal(loc: float | None = 0, scale: float | None = 1, low: float | None = -2, high: float | None = 2, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the normal law, given that the draw is from `low` to `high`. Those are not in standard units.

    The method is rejection from a normal or a truncated exponential: Robert, "Simulation of truncated normal variables"
    (1995).

    The parameters are numbers.

    loc: The mean before truncation.
    scale: The standard deviation before truncation.
    low: The least value.
    high: The greatest value.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_uniform(low: float | None = 0, high: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw uniformly from `low` up to `high`. No draw is `high` itself, even after rounding, unless `low` is too.

    The parameters are numbers.

    low: The least value.
    high: The upper limit.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
uniform = random_uniform
def random_vonmises(mu: float | None = ..., kappa: float | None = ..., shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw an angle from -pi to pi, from the von Mises law. Its density takes any angle.

    The method is that of Best and Fisher, "Efficient simulation of the von Mises distribution" (1979).

    The parameters are numbers.

    mu: The mode.
    kappa: The concentration.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_wald(mean: float | None = ..., scale: float | None = ..., shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the Wald (inverse Gaussian) law, whose variance is mean**3 / scale.

    The method is that of Michael, Schucany and Haas, "Generating random variates using transformations with multiple
    roots" (1976).

    The parameters are numbers.

    mean: The mean.
    scale: The shape, often called lambda.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_weibull(a: float | None = 1, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the Weibull law of scale 1, by inversion.

    The parameters are numbers.

    a: The shape.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    """
def random_zipf(a: float | None = ..., shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw a whole number k from 1 up to 2**63, with probability in proportion to k**-a.

    The method is rejection (Devroye, "Non-uniform random variate generation", 1986, chapter X). Draws above 2**53 are
    rounded as a float64 rounds.

    The parameters are numbers.

    a: The exponent.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def random_zipfian(range_max: float | None = ..., shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw classes below `range_max` from the log-uniform law.

    Class c has the probability log((c + 2) / (c + 1)) / log(range_max + 1), and is drawn by inversion.

    The parameters are numbers.

    range_max: The number of classes.
    shape: The shape of the result.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def ravel_multi_index(data: Symbol | None = None, shape: int | Sequence[int] | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The position in C order of each element whose coordinates are a column of `data`.

    shape: The shape of the indexed array. Its first length may be -1, for no limit.
    """
def sample_bernoulli(data: Symbol | None = None, prob: float | None = None, logit: float | None = None, is_logit: bool | None = False, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw 1 with the probability `prob`, or `sigmoid(logit)`, and otherwise 0.

    The comparison is exact (Knuth and Yao, "The complexity of nonuniform random number generation", 1976).

    With neither of those numbers, `data` holds the probabilities, or the logits if `is_logit` is set.

    prob: The probability of a 1.
    logit: The logarithm of the odds of a 1.
    is_logit: Whether `data` holds logits.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    ctx: The context of the result.
    dtype: The dtype of the result, by default float32.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
random_bernoulli = sample_bernoulli
def sample_beta(a: float | Symbol | None = ..., b: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the beta law, whose mean is a / (a + b), as one gamma variate's share of two.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    a: The first shape.
    b: The second shape.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_binomial(n: float | Symbol | None = ..., p: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw the number of successes in `n` trials, each of which succeeds with probability `p`.

    Small means are drawn by inversion, and others by the transformed rejection of Hörmann, "The generation of
    binomial random variates" (1993).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    n: The number of trials.
    p: The probability of a success.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def sample_categorical(data: Symbol | None = None, shape: int | Sequence[int] | None = None, get_prob: bool | None = False, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, **kwargs: Any) -> Symbol:
    """Draw class indices from each row of `data`, which has non-negative weights along its last axis.

    The result has the shape `data.shape[:-1] + shape`, or (1,) if that is empty. A draw is the inverse CDF of a
    53-bit uniform, found through block sums or, for many draws, a guide table (Chen and Asau, "On generating
    random variates from an empirical distribution", 1974).

    shape: The shape of the draws from each row.
    get_prob: Whether a second output gives the natural logarithm of each draw's probability.
    dtype: The dtype of the indices.
    """
def sample_chisquare(df: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the chi-square law, whose mean is `df`.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    df: The degrees of freedom.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_dirichlet(alpha: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw probability vectors from the Dirichlet law, as the softmax of the logarithms of gamma variates.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    alpha: The shapes.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_exponential(lam: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, reparameterize: bool | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the exponential law whose mean is 1 / lam, by inversion.

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    lam: The rate.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    reparameterize: True gives the parameters the draws' gradient. False makes the draws constants, as in MXNet. By default it follows `mx.random.set_reparameterize`.
    """
def sample_f(dfnum: float | Symbol | None = ..., dfden: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the F law, as a ratio of gamma variates.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    dfnum: The numerator's degrees of freedom.
    dfden: The denominator's degrees of freedom.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_gamma(alpha: float | Symbol | None = ..., beta: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, reparameterize: bool | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the gamma law, whose mean is its shape times its scale.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    alpha: The shape.
    beta: The scale.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    reparameterize: True gives the parameters the draws' gradient. False makes the draws constants, as in MXNet. By default it follows `mx.random.set_reparameterize`.
    """
def sample_generalized_negative_binomial(mu: float | Symbol | None = ..., alpha: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the negative binomial law of mean `mu` and variance `mu + alpha * mu**2`.

    Small means are drawn by inversion, and others as a Poisson variate whose rate is a gamma variate
    (Devroye, "Non-uniform random variate generation", 1986, chapter X).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    mu: The mean.
    alpha: The dispersion. At 0 the law is Poisson's.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def sample_geometric(p: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw the number of trials up to and including the first success, whose probability is `p`.

    It is an exponential variate, rounded up (Devroye, "Non-uniform random variate generation", 1986, chapter X).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    p: The probability of a success.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def sample_gumbel(loc: float | Symbol | None = ..., scale: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the Gumbel law of maxima, whose mean is loc + 0.5772 scale, by inversion.

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    loc: The location.
    scale: The scale.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_hypergeometric(ngood: float | Symbol | None = ..., nbad: float | Symbol | None = ..., nsample: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw the number of good items among `nsample`, taken without replacement from `ngood + nbad`.

    Small means are drawn by inversion, and others as in Stadlober, "The ratio of uniforms approach for generating discrete
    random variates" (1990).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    ngood: The number of good items.
    nbad: The number of bad items.
    nsample: The number of items taken.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def sample_kumaraswamy(a: float | Symbol | None = ..., b: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from Kumaraswamy's law, whose distribution function is 1 - (1 - x**a)**b from 0 to 1, by inversion.

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    a: The first shape.
    b: The second shape.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_laplace(loc: float | Symbol | None = ..., scale: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the Laplace law, whose variance is 2 scale**2, by inversion.

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    loc: The location.
    scale: The scale.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_loggamma(alpha: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw the logarithm of a gamma variate of scale 1, which does not underflow for a small shape.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    alpha: The shape.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_logistic(loc: float | Symbol | None = ..., scale: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the logistic law, whose variance is (pi scale)**2 / 3, by inversion.

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    loc: The location.
    scale: The scale.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_lognormal(mean: float | Symbol | None = ..., sigma: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the lognormal law, as the exponential of a normal draw.

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    mean: The mean of the logarithm.
    sigma: The standard deviation of the logarithm.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_logseries(p: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw a whole number k from 1 on, with probability in proportion to p**k / k.

    It is a geometric variate of random chance: Kemp, "Efficient generation of logarithmically distributed pseudo-random
    variables" (1981).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    p: The shape.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def sample_multinomial(*args: Any, **kwargs: Any) -> Symbol:
    """Index draws from one symbol, as in MXNet 1.x, or count draws from `(n, p)`, as in 2.0."""
def sample_multivariate_hypergeometric(colors: float | Symbol | None = ..., nsample: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw how many items of each colour are among `nsample`, taken without replacement from an urn.

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    colors: How many items of each colour the urn has.
    nsample: The number of items taken.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def sample_negative_binomial(k: float | Symbol | None = ..., p: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw the number of failures before `k` successes, whose probability is `p`.

    Small means are drawn by inversion, and others as a Poisson variate whose rate is a gamma variate
    (Devroye, "Non-uniform random variate generation", 1986, chapter X).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    k: It need not be whole.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def sample_noncentral_chisquare(df: float | Symbol | None = ..., nonc: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the noncentral chi-square law, whose mean is df + nonc.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    df: The degrees of freedom.
    nonc: The noncentrality.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_noncentral_f(dfnum: float | Symbol | None = ..., dfden: float | Symbol | None = ..., nonc: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the F law whose numerator is a noncentral chi-square variate.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    dfnum: The numerator's degrees of freedom.
    dfden: The denominator's degrees of freedom.
    nonc: The noncentrality.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_normal(mu: float | Symbol | None = ..., sigma: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, reparameterize: bool | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the normal law.

    The method is that of Box and Muller, "A note on the generation of random normal deviates" (1958).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    mu: The mean.
    sigma: The standard deviation.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    reparameterize: True gives the parameters the draws' gradient. False makes the draws constants, as in MXNet. By default it follows `mx.random.set_reparameterize`.
    """
def sample_pareto(a: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the Pareto law that starts at 0 (the Lomax law), whose mean is 1 / (a - 1), by inversion.

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    a: The shape.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_poisson(lam: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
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
def sample_power(a: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the law with density a x**(a - 1) from 0 to 1, by inversion.

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    a: The shape.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_rayleigh(scale: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the Rayleigh law, whose mode is `scale`, by inversion.

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    scale: The scale.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_standard_cauchy(shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the Cauchy law with median 0 and quartiles -1 and 1, by inversion.

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_standard_t(df: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from Student's t law, as a normal variate over the root of a gamma variate.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    df: The degrees of freedom.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_triangular(left: float | Symbol | None = ..., mode: float | Symbol | None = ..., right: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the law whose density rises in a line from `left` to `mode` and falls to `right`, by inversion.

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    left: The least value.
    mode: The peak.
    right: The greatest value.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_truncated_normal(loc: float | Symbol | None = ..., scale: float | Symbol | None = ..., low: float | Symbol | None = ..., high: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the normal law, given that the draw is from `low` to `high`. Those are not in standard units.

    The method is rejection from a normal or a truncated exponential: Robert, "Simulation of truncated normal variables"
    (1995).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    loc: The mean before truncation.
    scale: The standard deviation before truncation.
    low: The least value.
    high: The greatest value.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_uniform(low: float | Symbol | None = ..., high: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, reparameterize: bool | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw uniformly from `low` up to `high`. No draw is `high` itself, even after rounding, unless `low` is too.

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    low: The least value.
    high: The upper limit.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    reparameterize: True gives the parameters the draws' gradient. False makes the draws constants, as in MXNet. By default it follows `mx.random.set_reparameterize`.
    """
def sample_vonmises(mu: float | Symbol | None = ..., kappa: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw an angle from -pi to pi, from the von Mises law. Its density takes any angle.

    The method is that of Best and Fisher, "Efficient simulation of the von Mises distribution" (1979).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    mu: The mode.
    kappa: The concentration.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_wald(mean: float | Symbol | None = ..., scale: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the Wald (inverse Gaussian) law, whose variance is mean**3 / scale.

    The method is that of Michael, Schucany and Haas, "Generating random variates using transformations with multiple
    roots" (1976).

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    mean: The mean.
    scale: The shape, often called lambda.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_weibull(a: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw from the Weibull law of scale 1, by inversion.

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    a: The shape.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    """
def sample_zipf(a: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw a whole number k from 1 up to 2**63, with probability in proportion to k**-a.

    The method is rejection (Devroye, "Non-uniform random variate generation", 1986, chapter X). Draws above 2**53 are
    rounded as a float64 rounds.

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    a: The exponent.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def sample_zipfian(range_max: float | Symbol | None = ..., shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, get_prob: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """Draw classes below `range_max` from the log-uniform law.

    Class c has the probability log((c + 2) / (c + 1)) / log(range_max + 1), and is drawn by inversion.

    The parameters broadcast together, and each of their elements gets draws of `shape`.

    range_max: The number of classes.
    shape: The shape of the draws for each element of the parameters, whose axes come first.
    dtype: The dtype of the result, by default float32.
    ctx: The context of the result.
    get_prob: Whether to return the draws' log-likelihoods too.
    """
def shuffle(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, key: Symbol | None = None, **kwargs: Any) -> Symbol:
    """A copy of `data` in random order along its first axis. Every order is equally likely.

    Fisher-Yates within random buckets: Sanders, "Random permutations on distributed, external and hierarchical
    memory" (1998).
    """
def unravel_index(data: Symbol | None = None, shape: int | Sequence[int] | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The coordinates, along a new first axis, of the elements at these positions in C order.

    shape: The shape of the indexed array. Its first length may be -1, for no limit.
    """
def abs(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The magnitude of each element."""
def adam_update(weight: Symbol | None = None, grad: Symbol | None = None, mean: Symbol | None = None, var: Symbol | None = None, lr: float | None = ..., beta1: float | None = 0.9, beta2: float | None = 0.999, epsilon: float | None = 1e-08, wd: float | None = 0.0, rescale_grad: float | None = 1.0, clip_gradient: float | None = -1.0, lazy_update: bool | None = True, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The weights after a step of Adam (Kingma and Ba, 2015), whose correction of bias the caller puts into `lr`. It updates mean and var in place.

    lr: The learning rate.
    beta1: The decay of the first moment.
    beta2: The decay of the second moment.
    epsilon: What keeps the divisor above 0.
    wd: The weight decay.
    rescale_grad: What the gradient is multiplied by.
    clip_gradient: The largest magnitude of the rescaled gradient, or a negative number for no limit.
    lazy_update: Ignored: arrays are always dense.
    """
def add_n(*data: Symbol | Sequence[Symbol], name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The sum of arrays of one shape."""
ElementWiseSum = add_n
def arccos(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The inverse cosine of each element."""
def arccosh(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The inverse hyperbolic cosine of each element."""
def arcsin(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The inverse sine of each element."""
def arcsinh(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The inverse hyperbolic sine of each element."""
def arctan(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The inverse tangent of each element."""
def arctanh(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The inverse hyperbolic tangent of each element."""
def argmax(data: Symbol | None = None, axis: int | None = None, keepdims: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The index of the first maximum along an axis.

    axis: By default, `data` is flattened.
    keepdims: Whether the reduced axes stay, with length 1.
    """
def argmax_channel(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The index of the first maximum along axis 1."""
def argmin(data: Symbol | None = None, axis: int | None = None, keepdims: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The index of the first minimum along an axis.

    axis: By default, `data` is flattened.
    keepdims: Whether the reduced axes stay, with length 1.
    """
def argsort(data: Symbol | None = None, axis: int | None = -1, is_ascend: bool | None = True, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The indices that put `data` in order along an axis.

    axis: The axis, or None to flatten `data`.
    is_ascend: Whether the smallest comes first.
    dtype: The dtype of the indices.
    """
def batch_dot(lhs: Symbol | None = None, rhs: Symbol | None = None, transpose_a: bool | None = False, transpose_b: bool | None = False, forward_stype: str | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The matrix products over the last two axes. The axes before them broadcast.

    transpose_a: Whether to transpose `lhs` first.
    transpose_b: Whether to transpose `rhs` first.
    forward_stype: Arrays are always dense.
    """
def batch_take(a: Symbol | None = None, indices: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """One element of each row of `a`, at that row's index."""
def broadcast_add(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`lhs` + `rhs`, broadcast."""
broadcast_plus = broadcast_add
def broadcast_axis(data: Symbol | None = None, axis: int | Sequence[int] | None = ..., size: int | Sequence[int] | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` repeated along axes of length 1.

    axis: The axes.
    size: Their new lengths.
    """
broadcast_axes = broadcast_axis
def broadcast_div(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`lhs` / `rhs`, broadcast."""
def broadcast_equal(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """1 where `lhs` == `rhs` and 0 elsewhere, broadcast."""
def broadcast_greater(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """1 where `lhs` > `rhs` and 0 elsewhere, broadcast."""
def broadcast_greater_equal(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """1 where `lhs` >= `rhs` and 0 elsewhere, broadcast."""
def broadcast_hypot(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The hypotenuse of sides `lhs` and `rhs`, broadcast."""
def broadcast_lesser(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """1 where `lhs` < `rhs` and 0 elsewhere, broadcast."""
def broadcast_lesser_equal(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """1 where `lhs` <= `rhs` and 0 elsewhere, broadcast."""
def broadcast_like(lhs: Symbol | None = None, rhs: Symbol | None = None, lhs_axes: int | Sequence[int] | None = None, rhs_axes: int | Sequence[int] | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`lhs` broadcast to the shape of `rhs`, or along `lhs_axes` to the lengths of `rhs_axes`."""
def broadcast_logical_and(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """1 where both `lhs` and `rhs` are non-zero and 0 elsewhere, broadcast."""
def broadcast_logical_or(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """1 where `lhs` or `rhs` is non-zero and 0 elsewhere, broadcast."""
def broadcast_logical_xor(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """1 where just one of `lhs` and `rhs` is non-zero and 0 elsewhere, broadcast."""
def broadcast_maximum(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The larger of `lhs` and `rhs`, broadcast."""
def broadcast_minimum(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The smaller of `lhs` and `rhs`, broadcast."""
def broadcast_mod(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`lhs` % `rhs`, with the divisor's sign, or 0 for a divisor of 0, broadcast."""
def broadcast_mul(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`lhs` * `rhs`, broadcast."""
def broadcast_not_equal(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """1 where `lhs` != `rhs` and 0 elsewhere, broadcast."""
def broadcast_power(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`lhs` ** `rhs`, broadcast."""
def broadcast_sub(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`lhs` - `rhs`, broadcast."""
broadcast_minus = broadcast_sub
def broadcast_to(data: Symbol | None = None, shape: int | Sequence[int] | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` broadcast to `shape`, in which 0 keeps a length."""
def cbrt(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The cube root of each element."""
def ceil(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The smallest integer not below each element."""
def clip(data: Symbol | None = None, a_min: float | None = None, a_max: float | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` with what lies below `a_min` raised to it, and what lies above `a_max` lowered to it."""
def cos(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The cosine of each element."""
def cosh(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The hyperbolic cosine of each element."""
def cumprod(a: Symbol | None = None, axis: int | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The running products along an axis.

    axis: The axis: by default, the array is flattened.
    dtype: The dtype of the result.
    """
def degrees(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The angle in degrees, from radians, of each element."""
def depth_to_space(data: Symbol | None = None, block_size: int | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """Channels spread over square blocks.

    block_size: The side of a block.
    """
def diag(data: Symbol | None = None, k: int | None = 0, axis1: int | None = 0, axis2: int | None = 1, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """A diagonal of `data`, or the matrix whose diagonal a vector is.

    k: The diagonal: 0 is the main one, and positive ones lie above it.
    axis1: The axis of rows.
    axis2: That of columns.
    """
def digamma(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The derivative of `gammaln` at each element."""
def dot(lhs: Symbol | None = None, rhs: Symbol | None = None, transpose_a: bool | None = False, transpose_b: bool | None = False, forward_stype: str | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The sum of products over the last axis of `lhs` and the first of `rhs`, or the other end of a transposed one.

    transpose_a: Whether to transpose `lhs` first.
    transpose_b: Whether to transpose `rhs` first.
    forward_stype: Arrays are always dense.
    """
def elemwise_add(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`lhs` + `rhs`, for arrays of one shape."""
def elemwise_div(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`lhs` / `rhs`, for arrays of one shape."""
def elemwise_mul(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`lhs` * `rhs`, for arrays of one shape."""
def elemwise_sub(lhs: Symbol | None = None, rhs: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`lhs` - `rhs`, for arrays of one shape."""
def erf(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The error function of each element."""
def erfinv(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The inverse of `erf` at each element."""
def exp(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """e to the power of each element."""
def expand_dims(data: Symbol | None = None, axis: int | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` with a new axis of length 1.

    axis: The position of the new axis in the result.
    """
def expm1(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """exp(x) - 1, accurate near 0, for each element."""
def fix(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The integer part of each element."""
def floor(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The largest integer not above each element."""
def gamma(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The gamma function of each element."""
def gammaln(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """log(|gamma(x)|) for each element."""
def gather_nd(data: Symbol | None = None, indices: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The elements or slices of `data` whose coordinates run along the first axis of `indices`."""
def hard_sigmoid(data: Symbol | None = None, alpha: float | None = 0.2, beta: float | None = 0.5, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """alpha * x + beta, clipped to between 0 and 1.

    alpha: The slope.
    beta: The value at 0.
    """
def log(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The natural logarithm of each element."""
def log10(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The base-10 logarithm of each element."""
def log1p(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """log(1 + x), accurate near 0, for each element."""
def log2(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The base-2 logarithm of each element."""
def log_sigmoid(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """log(sigmoid(x)) for each element."""
def log_softmax(data: Symbol | None = None, axis: int | None = -1, temperature: float | None = 1.0, dtype: DTypeLike | None = None, use_length: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The logarithm of `softmax`, without its underflow.

    axis: The axis along which the probabilities sum to 1.
    temperature: What the scores are divided by.
    dtype: The dtype of the result.
    use_length: Whether `length` says how many scores of each row count.
    """
def logical_not(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """1 for a zero and 0 for anything else, for each element."""
def logsumexp(data: Symbol | None = None, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """log(sum(exp(data))) over the given axes, without overflow.

    axis: The axes to reduce: all by default.
    keepdims: Whether the reduced axes stay, with length 1.
    """
def make_loss(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data`, as a loss: its gradient is 1 whatever the head gradient."""
def masked_log_softmax(data: Symbol | None = None, mask: Symbol | None = None, axis: int | None = -1, temperature: float | None = 1.0, normalize: bool | None = True, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`log_softmax` over the scores at which `mask` is true. The others have probability 0.

    axis: The axis along which the probabilities sum to 1.
    temperature: What the scores are divided by.
    normalize: Ignored: the scores are always shifted.
    """
def masked_softmax(data: Symbol | None = None, mask: Symbol | None = None, axis: int | None = -1, temperature: float | None = 1.0, normalize: bool | None = True, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`softmax` over the scores at which `mask` is true. The others have probability 0.

    axis: The axis along which the probabilities sum to 1.
    temperature: What the scores are divided by.
    normalize: Ignored: the scores are always shifted.
    """
def max(data: Symbol | None = None, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The maximum over the given axes.

    axis: The axes to reduce: all by default.
    keepdims: Whether the reduced axes stay, with length 1.
    exclude: Whether to reduce the axes that are not in `axis`.
    """
max_axis = max
def mean(data: Symbol | None = None, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The mean over the given axes.

    axis: The axes to reduce: all by default.
    keepdims: Whether the reduced axes stay, with length 1.
    exclude: Whether to reduce the axes that are not in `axis`.
    """
def min(data: Symbol | None = None, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The minimum over the given axes.

    axis: The axes to reduce: all by default.
    keepdims: Whether the reduced axes stay, with length 1.
    exclude: Whether to reduce the axes that are not in `axis`.
    """
min_axis = min
def mish(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """x tanh(log(1 + exp(x))) for each element."""
def moments(data: Symbol | None = None, axes: int | Sequence[int] | None = None, keepdims: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The mean and the variance over the given axes.

    axes: The axes to reduce: all by default.
    keepdims: Whether the reduced axes stay, with length 1.
    """
def nag_mom_update(weight: Symbol | None = None, grad: Symbol | None = None, mom: Symbol | None = None, lr: float | None = ..., momentum: float | None = 0.0, wd: float | None = 0.0, rescale_grad: float | None = 1.0, clip_gradient: float | None = -1.0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The weights after a step of gradient descent with Nesterov's momentum. It updates mom in place.

    lr: The learning rate.
    momentum: The share of the last step that is kept.
    wd: The weight decay.
    rescale_grad: What the gradient is multiplied by.
    clip_gradient: The largest magnitude of the rescaled gradient, or a negative number for no limit.
    """
def nanprod(data: Symbol | None = None, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The product of all but NaNs over the given axes.

    axis: The axes to reduce: all by default.
    keepdims: Whether the reduced axes stay, with length 1.
    exclude: Whether to reduce the axes that are not in `axis`.
    """
def nansum(data: Symbol | None = None, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The sum of all but NaNs over the given axes.

    axis: The axes to reduce: all by default.
    keepdims: Whether the reduced axes stay, with length 1.
    exclude: Whether to reduce the axes that are not in `axis`.
    """
def negative(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The negative of each element."""
def norm(data: Symbol | None = None, ord: int | None = 2, axis: int | Sequence[int] | None = None, out_dtype: DTypeLike | None = None, keepdims: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The L1 or L2 norm over the given axes.

    ord: The order of the norm.
    axis: The axes to reduce: all by default.
    out_dtype: The dtype of the result.
    keepdims: Whether the reduced axes stay, with length 1.
    """
def one_hot(indices: Symbol | None = None, depth: int | None = ..., on_value: float | None = 1.0, off_value: float | None = 0.0, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """A row for each index, with `on_value` at that index. An index out of range leaves its row all `off_value`.

    depth: The length of a row.
    on_value: The value at the index.
    off_value: The value elsewhere.
    dtype: The dtype of the result: float32 by default.
    """
def ones_like(data: Symbol | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """An array of ones with the shape of `data`, and by default its dtype.

    ctx: The device of the result.
    dtype: By default, that of `data`.
    """
def pick(data: Symbol | None = None, index: Symbol | None = None, axis: int | None = -1, keepdims: bool | None = False, mode: str | None = 'raise', name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """One element of each line of `data` along an axis, at that line's `index`.

    axis: The axis, or None to flatten `data`.
    keepdims: Whether the reduced axes stay, with length 1.
    mode: What becomes of an index that is out of range.
    """
choose_element_0index = pick
def prod(data: Symbol | None = None, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The product over the given axes.

    axis: The axes to reduce: all by default.
    keepdims: Whether the reduced axes stay, with length 1.
    exclude: Whether to reduce the axes that are not in `axis`.
    """
def radians(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The angle in radians, from degrees, of each element."""
def rcbrt(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """1 / cbrt(x) for each element."""
def reciprocal(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """1 divided by each element."""
def relu(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """max(x, 0) for each element."""
def repeat(data: Symbol | None = None, repeats: int | None = ..., axis: int | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` with each element or slice repeated where it stands.

    repeats: How many copies of each.
    axis: The axis: by default, `data` is flattened.
    """
def reshape_like(lhs: Symbol | None = None, rhs: Symbol | None = None, lhs_begin: int | None = None, lhs_end: int | None = None, rhs_begin: int | None = None, rhs_end: int | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`lhs` in the shape of `rhs`, or with a range of its axes replaced by a range of those of `rhs`."""
def reverse(data: Symbol | None = None, axis: int | Sequence[int] | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` in reverse order along the given axes.

    axis: The axes: all by default.
    """
flip = reverse
def rint(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The nearest integer, with halves going down, to each element."""
def rmsprop_update(weight: Symbol | None = None, grad: Symbol | None = None, n: Symbol | None = None, lr: float | None = ..., gamma1: float | None = 0.95, epsilon: float | None = 1e-08, wd: float | None = 0.0, rescale_grad: float | None = 1.0, clip_gradient: float | None = -1.0, clip_weights: float | None = -1.0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The weights after a step of RMSProp. It updates n in place.

    lr: The learning rate.
    gamma1: The decay of the mean square.
    epsilon: What keeps the divisor above 0.
    wd: The weight decay.
    rescale_grad: What the gradient is multiplied by.
    clip_gradient: The largest magnitude of the rescaled gradient, or a negative number for no limit.
    clip_weights: The largest magnitude of a weight, or a negative number for no limit.
    """
def rmspropalex_update(weight: Symbol | None = None, grad: Symbol | None = None, n: Symbol | None = None, g: Symbol | None = None, delta: Symbol | None = None, lr: float | None = ..., gamma1: float | None = 0.95, gamma2: float | None = 0.9, epsilon: float | None = 1e-08, wd: float | None = 0.0, rescale_grad: float | None = 1.0, clip_gradient: float | None = -1.0, clip_weights: float | None = -1.0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The weights after a step of centred RMSProp (Graves, 2013). It updates n and g and delta in place.

    lr: The learning rate.
    gamma1: The decay of the mean and of the mean square.
    gamma2: The share of the last step that is kept.
    epsilon: What keeps the divisor above 0.
    wd: The weight decay.
    rescale_grad: What the gradient is multiplied by.
    clip_gradient: The largest magnitude of the rescaled gradient, or a negative number for no limit.
    clip_weights: The largest magnitude of a weight, or a negative number for no limit.
    """
def round(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The nearest integer, with halves going away from 0, to each element."""
def rsqrt(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """1 / sqrt(x) for each element."""
def scatter_nd(data: Symbol | None = None, indices: Symbol | None = None, shape: int | Sequence[int] | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """Zeros of `shape`, with the values of `data` at the coordinates along the first axis of `indices`. Of those for one place, the last counts.

    shape: The shape of the result.
    """
def sgd_mom_update(weight: Symbol | None = None, grad: Symbol | None = None, mom: Symbol | None = None, lr: float | None = ..., momentum: float | None = 0.0, wd: float | None = 0.0, rescale_grad: float | None = 1.0, clip_gradient: float | None = -1.0, lazy_update: bool | None = True, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The weights after a step of gradient descent with momentum. It updates mom in place.

    lr: The learning rate.
    momentum: The share of the last step that is kept.
    wd: The weight decay.
    rescale_grad: What the gradient is multiplied by.
    clip_gradient: The largest magnitude of the rescaled gradient, or a negative number for no limit.
    lazy_update: Ignored: arrays are always dense.
    """
def sgd_update(weight: Symbol | None = None, grad: Symbol | None = None, lr: float | None = ..., wd: float | None = 0.0, rescale_grad: float | None = 1.0, clip_gradient: float | None = -1.0, lazy_update: bool | None = True, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The weights after a step of gradient descent.

    lr: The learning rate.
    wd: The weight decay.
    rescale_grad: What the gradient is multiplied by.
    clip_gradient: The largest magnitude of the rescaled gradient, or a negative number for no limit.
    lazy_update: Ignored: arrays are always dense.
    """
def shape_array(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The shape of `data`, as an int64 array."""
def sigmoid(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """1 / (1 + exp(-x)) for each element."""
def sign(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """-1, 0 or 1, by the sign of each element."""
def signsgd_update(weight: Symbol | None = None, grad: Symbol | None = None, lr: float | None = ..., wd: float | None = 0.0, rescale_grad: float | None = 1.0, clip_gradient: float | None = -1.0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The weights after a step of descent along the gradient's signs.

    lr: The learning rate.
    wd: The weight decay.
    rescale_grad: What the gradient is multiplied by.
    clip_gradient: The largest magnitude of the rescaled gradient, or a negative number for no limit.
    """
def sin(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The sine of each element."""
def sinh(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The hyperbolic sine of each element."""
def size_array(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The number of elements of `data`, as an int64 array."""
def slice(data: Symbol | None = None, begin: int | Sequence[int | None] | None = ..., end: int | Sequence[int | None] | None = ..., step: int | Sequence[int | None] | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data[begin[0]:end[0]:step[0], begin[1]:end[1]:step[1], ...]`.

    begin: The first index along each of the leading axes.
    end: The index to stop before along each.
    step: The step along each: 1 by default.
    """
crop = slice
def slice_axis(data: Symbol | None = None, axis: int | None = ..., begin: int | None = ..., end: int | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The part of `data` from `begin` to `end` along one axis.

    axis: The axis.
    begin: The first index.
    end: The index to stop before, or None for the end.
    """
def slice_like(data: Symbol | None = None, shape_like: Symbol | None = None, axes: int | Sequence[int] | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The start of `data`, cut to the lengths of `shape_like`.

    axes: The axes to cut: all by default.
    """
def smooth_l1(data: Symbol | None = None, scalar: float | None = 1.0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """(s x)**2 / 2 where |x| < 1 / s**2, and |x| - 0.5 / s**2 elsewhere.

    scalar: s.
    """
def softmax(data: Symbol | None = None, length: Symbol | None = None, axis: int | None = -1, temperature: float | None = 1.0, dtype: DTypeLike | None = None, use_length: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """Probabilities in proportion to exp(data / temperature).

    axis: The axis along which the probabilities sum to 1.
    temperature: What the scores are divided by.
    dtype: The dtype of the result.
    use_length: Whether `length` says how many scores of each row count.
    """
def softmax_cross_entropy(data: Symbol | None = None, label: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The sum over the rows of -log(softmax(data)) at each row's `label`."""
def softmin(data: Symbol | None = None, axis: int | None = -1, temperature: float | None = 1.0, dtype: DTypeLike | None = None, use_length: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """Probabilities in proportion to exp(-data / temperature).

    axis: The axis along which the probabilities sum to 1.
    temperature: What the scores are divided by.
    dtype: The dtype of the result.
    use_length: Whether `length` says how many scores of each row count.
    """
def softsign(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """x / (1 + |x|) for each element."""
def sort(data: Symbol | None = None, axis: int | None = -1, is_ascend: bool | None = True, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` in order along an axis.

    axis: The axis, or None to flatten `data`.
    is_ascend: Whether the smallest comes first.
    """
def space_to_depth(data: Symbol | None = None, block_size: int | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """Square blocks gathered into channels.

    block_size: The side of a block.
    """
def sqrt(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The square root of each element."""
def square(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The square of each element."""
def squeeze(data: Symbol | None = None, axis: int | Sequence[int] | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` without axes of length 1. One axis always stays.

    axis: The axes to remove: by default, all that can be.
    """
def stack(*data: Symbol | Sequence[Symbol], axis: int | None = 0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """Arrays of one shape, joined along a new axis.

    axis: The position of the new axis in the result.
    """
def sum(data: Symbol | None = None, axis: int | Sequence[int] | None = None, keepdims: bool | None = False, exclude: bool | None = False, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The sum over the given axes.

    axis: The axes to reduce: all by default.
    keepdims: Whether the reduced axes stay, with length 1.
    exclude: Whether to reduce the axes that are not in `axis`.
    """
sum_axis = sum
def take(a: Symbol | None = None, indices: Symbol | None = None, axis: int | None = 0, mode: str | None = 'raise', name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The slices of `a` along an axis at `indices`, whose axes take the place of that one.

    axis: The axis.
    mode: What becomes of an index that is out of range.
    """
def tan(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The tangent of each element."""
def tanh(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The hyperbolic tangent of each element."""
def tile(data: Symbol | None = None, reps: int | Sequence[int] | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The whole of `data`, repeated along each axis.

    reps: How many copies lie along each of the last axes.
    """
def topk(data: Symbol | None = None, axis: int | None = -1, k: int | None = 1, ret_typ: str | None = 'indices', is_ascend: bool | None = False, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The `k` largest or smallest elements along an axis, in order.

    axis: The axis, or None to flatten `data`.
    k: How many, or 0 for all.
    ret_typ: What to return. 'both' is the values and then the indices, and 'mask' has ones at the indices.
    is_ascend: Whether to take the smallest.
    dtype: The dtype of the indices.
    """
def transpose(data: Symbol | None = None, axes: int | Sequence[int] | None = ..., name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`data` with its axes in another order.

    axes: The old axis for each new one: by default they are reversed.
    """
def trunc(data: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The integer part of each element."""
def where(condition: Symbol | None = None, x: Symbol | None = None, y: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """`x` where `condition` is not zero, and `y` elsewhere. `condition` has their shape, or one value for each row."""
def zeros_like(data: Symbol | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, attr: dict[str, str] | None = None, *, device: Context | str | None = None, **kwargs: Any) -> Symbol:
    """An array of zeros with the shape of `data`, and by default its dtype.

    ctx: The device of the result.
    dtype: By default, that of `data`.
    """
__all__ = ['Activation', 'BatchNorm', 'BlockGrad', 'Cast', 'Concat', 'Dropout', 'ElementWiseSum', 'Embedding',
    'Flatten', 'FullyConnected', 'L2Normalization', 'LayerNorm', 'LeakyReLU', 'LinearRegressionOutput',
    'LogisticRegressionOutput', 'MAERegressionOutput', 'MakeLoss', 'Pad', 'Reshape', 'SequenceLast', 'SequenceMask',
    'SequenceReverse', 'SliceChannel', 'Softmax', 'SoftmaxActivation', 'SoftmaxOutput', 'SwapAxis', 'abs',
    'adam_update', 'add_n', 'arccos', 'arccosh', 'arcsin', 'arcsinh', 'arctan', 'arctanh', 'argmax', 'argmax_channel',
    'argmin', 'argsort', 'batch_dot', 'batch_take', 'broadcast_add', 'broadcast_axes', 'broadcast_axis',
    'broadcast_div', 'broadcast_equal', 'broadcast_greater', 'broadcast_greater_equal', 'broadcast_hypot',
    'broadcast_lesser', 'broadcast_lesser_equal', 'broadcast_like', 'broadcast_logical_and', 'broadcast_logical_or',
    'broadcast_logical_xor', 'broadcast_maximum', 'broadcast_minimum', 'broadcast_minus', 'broadcast_mod',
    'broadcast_mul', 'broadcast_not_equal', 'broadcast_plus', 'broadcast_power', 'broadcast_sub', 'broadcast_to',
    'cast', 'cbrt', 'ceil', 'choose_element_0index', 'clip', 'concat', 'cos', 'cosh', 'crop', 'cumprod', 'cumsum',
    'degrees', 'depth_to_space', 'diag', 'digamma', 'dot', 'elemwise_add', 'elemwise_div', 'elemwise_mul',
    'elemwise_sub', 'erf', 'erfinv', 'exp', 'expand_dims', 'expm1', 'fix', 'flatten', 'flip', 'floor', 'gamma',
    'gammaln', 'gather_nd', 'hard_sigmoid', 'identity', 'linalg_det', 'linalg_gemm', 'linalg_gemm2', 'linalg_inverse',
    'linalg_potrf', 'linalg_potri', 'linalg_slogdet', 'linalg_solve', 'linalg_sumlogdiag', 'linalg_svdvals',
    'linalg_syrk', 'linalg_trmm', 'linalg_trsm', 'log', 'log10', 'log1p', 'log2', 'log_sigmoid', 'log_softmax',
    'logaddexp', 'logical_not', 'logsumexp', 'make_loss', 'masked_log_softmax', 'masked_softmax', 'max', 'max_axis',
    'mean', 'min', 'min_axis', 'mish', 'moments', 'nag_mom_update', 'nanprod', 'nansum', 'negative', 'norm', 'normal',
    'one_hot', 'ones_like', 'pad', 'pick', 'prod', 'radians', 'random_bernoulli', 'random_beta', 'random_binomial',
    'random_chisquare', 'random_exponential', 'random_f', 'random_gamma', 'random_generalized_negative_binomial',
    'random_geometric', 'random_gumbel', 'random_hypergeometric', 'random_kumaraswamy', 'random_laplace',
    'random_loggamma', 'random_logistic', 'random_lognormal', 'random_logseries', 'random_negative_binomial',
    'random_noncentral_chisquare', 'random_noncentral_f', 'random_normal', 'random_pareto', 'random_pdf_bernoulli',
    'random_pdf_bernoulli_by_logit', 'random_pdf_beta', 'random_pdf_binomial', 'random_pdf_chisquare',
    'random_pdf_dirichlet', 'random_pdf_exponential', 'random_pdf_exponential_by_scale', 'random_pdf_f',
    'random_pdf_gamma', 'random_pdf_gamma_by_scale', 'random_pdf_generalized_negative_binomial', 'random_pdf_geometric',
    'random_pdf_gumbel', 'random_pdf_hypergeometric', 'random_pdf_kumaraswamy', 'random_pdf_laplace',
    'random_pdf_loggamma', 'random_pdf_logistic', 'random_pdf_lognormal', 'random_pdf_logseries',
    'random_pdf_multinomial', 'random_pdf_multivariate_hypergeometric', 'random_pdf_multivariate_normal',
    'random_pdf_negative_binomial', 'random_pdf_noncentral_chisquare', 'random_pdf_noncentral_f', 'random_pdf_normal',
    'random_pdf_pareto', 'random_pdf_poisson', 'random_pdf_power', 'random_pdf_randint', 'random_pdf_rayleigh',
    'random_pdf_standard_cauchy', 'random_pdf_standard_t', 'random_pdf_triangular', 'random_pdf_truncated_normal',
    'random_pdf_uniform', 'random_pdf_vonmises', 'random_pdf_wald', 'random_pdf_weibull', 'random_pdf_zipf',
    'random_pdf_zipfian', 'random_poisson', 'random_power', 'random_randint', 'random_rayleigh', 'random_sobol',
    'random_standard_cauchy', 'random_standard_t', 'random_triangular', 'random_truncated_normal', 'random_uniform',
    'random_vonmises', 'random_wald', 'random_weibull', 'random_zipf', 'random_zipfian', 'ravel_multi_index', 'rcbrt',
    'reciprocal', 'relu', 'repeat', 'reshape', 'reshape_like', 'reverse', 'rint', 'rmsprop_update',
    'rmspropalex_update', 'round', 'rsqrt', 'sample_bernoulli', 'sample_beta', 'sample_binomial', 'sample_categorical',
    'sample_chisquare', 'sample_dirichlet', 'sample_exponential', 'sample_f', 'sample_gamma',
    'sample_generalized_negative_binomial', 'sample_geometric', 'sample_gumbel', 'sample_hypergeometric',
    'sample_kumaraswamy', 'sample_laplace', 'sample_loggamma', 'sample_logistic', 'sample_lognormal',
    'sample_logseries', 'sample_multinomial', 'sample_multivariate_hypergeometric', 'sample_negative_binomial',
    'sample_noncentral_chisquare', 'sample_noncentral_f', 'sample_normal', 'sample_pareto', 'sample_poisson',
    'sample_power', 'sample_rayleigh', 'sample_standard_cauchy', 'sample_standard_t', 'sample_triangular',
    'sample_truncated_normal', 'sample_uniform', 'sample_vonmises', 'sample_wald', 'sample_weibull', 'sample_zipf',
    'sample_zipfian', 'scatter_nd', 'sgd_mom_update', 'sgd_update', 'shape_array', 'shuffle', 'sigmoid', 'sign',
    'signsgd_update', 'sin', 'sinh', 'size_array', 'slice', 'slice_axis', 'slice_like', 'smooth_l1', 'softmax',
    'softmax_cross_entropy', 'softmin', 'softsign', 'sort', 'space_to_depth', 'split', 'sqrt', 'square', 'squeeze',
    'stack', 'stop_gradient', 'sum', 'sum_axis', 'swapaxes', 'take', 'tan', 'tanh', 'tile', 'topk', 'transpose',
    'trunc', 'uniform', 'unravel_index', 'where', 'zeros_like']
