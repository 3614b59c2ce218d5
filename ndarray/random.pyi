# Generated from the registry by `make generate`. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence
from typing import Any
from numpy.typing import DTypeLike
from mxsample.engine.context import Context
from mxsample.ndarray.ndarray import NDArray
def Table(weights: Any) -> NDArray:
    """Hold a copy of one row of weights, to draw from it and change it at a cost of O(log classes) for each index.

    The result has `sample(shape)`, `log_prob(indices)` and `update(indices, weights)`, and `weights` and `total`. The
    total is always that of the present weights, however many updates came before. All may be 0 until the first draw.
    """
def bernoulli(prob: Any = None, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, logit: Any = None, get_prob: bool = False, key: Any = None, **kwargs: Any) -> NDArray | Any:
    """Draw 1 with the probability `prob`, or `sigmoid(logit)`, and otherwise 0: `shape` draws for each element.

    `get_prob=True` adds the log-probability of each draw.
    """
def beta(a: Any = 1, b: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the beta law, whose mean is a / (a + b), as one gamma variate's share of two.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        a (finite and above 0): The first shape.
        b (finite and above 0): The second shape.
    """
def beta_like(data: Any, a: Any = 1, b: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the beta law, whose mean is a / (a + b), as one gamma variate's share of two.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        a (finite and above 0): The first shape.
        b (finite and above 0): The second shape.
    """
def binomial(n: Any = 1, p: Any = 0.5, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NDArray | Any:
    """Draw the number of successes in `n` trials, each of which succeeds with probability `p`.

    Small means are drawn by inversion, and others by the transformed rejection of Hörmann, "The generation of
    binomial random variates" (1993).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        n (a whole number from 0 to 4e+15): The number of trials.
        p (from 0 to 1): The probability of a success.
    """
def binomial_like(data: Any, n: Any = 1, p: Any = 0.5, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw the number of successes in `n` trials, each of which succeeds with probability `p`.

    Small means are drawn by inversion, and others by the transformed rejection of Hörmann, "The generation of
    binomial random variates" (1993).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        n (a whole number from 0 to 4e+15): The number of trials.
        p (from 0 to 1): The probability of a success.
    """
def categorical(data: Any = None, shape: int | Sequence[int] | None = None, get_prob: bool | None = None, out: Any = None, dtype: DTypeLike | None = None, *, logits: Any = None, temperature: Any = None, top_k: Any = None, top_p: Any = None, min_p: Any = None, bitmask: Any = None, replace: bool = True, get_raw_prob: bool = False, key: Any = None, **kwargs: Any) -> NDArray | Any:
    """Draw class indices from each row of the weights `data`, or of `logits`. Classes lie along the last axis.

    The result has the shape `batch + shape`, and `dtype` is int32 by default. `get_prob`, which is on by default for
    symbols only, adds a second result: the natural logarithm of each draw's probability, which has a gradient.

    These apply in this order, and each is a number or an array with one value for each row:

    - `temperature` divides the logits, or raises the weights to the power `1 / temperature`. 0 is argmax.
    - `top_k` keeps the k likeliest classes. 0 and -1 keep all.
    - `top_p` keeps the fewest likeliest classes whose share of what is left reaches p.
    - `min_p` keeps the classes that are at least `min_p` times as likely as the likeliest.

    Among equal classes, the lower index is kept first. A logit of -inf masks its class, and so does a 0 in `bitmask`,
    whose int32 words hold a bit for each class. `get_raw_prob` adds a last result: each draw's log-probability under
    the row as it was given, before the temperature, the bitmask and the filters.

    `replace=False` gives distinct indices in the order of drawing; a log-probability is then conditional on the draws
    before it. `key`, one key or one for each row, takes the place of the global generator.

    If the call is refused for the values of some rows or their options, the error's `rows` lists them all.
    """
def chisquare(df: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the chi-square law, whose mean is `df`.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        df (finite and above 0): The degrees of freedom.
    """
def chisquare_like(data: Any, df: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the chi-square law, whose mean is `df`.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        df (finite and above 0): The degrees of freedom.
    """
def choice(a: Any, size: int | Sequence[int] | None = None, replace: bool = True, p: Any = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw int64s below the int `a`, or entries of the array `a` along its first axis.

    `p` has a weight for each, and is divided by its total; without it all are equally likely. `replace=False` gives
    distinct entries, in the order of drawing.
    """
def dirichlet(alpha: Any, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw probability vectors from the Dirichlet law, as the softmax of the logarithms of gamma variates.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes, and before those of one draw.
        alpha (from 0 to 1e300): The shapes.
    """
def exponential(scale: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, reparameterize: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the exponential law whose mean is `scale`, by inversion.

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        scale (finite and 0 or more): The scale.
        reparameterize: True gives the parameters the draws' gradient. False makes the draws constants, as in MXNet. By default it follows `mx.random.set_reparameterize`.
    """
def exponential_like(data: Any, lam: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the exponential law whose mean is 1 / lam, by inversion.

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        lam (above 0): The rate.
    """
def f(dfnum: Any = 1, dfden: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the F law, as a ratio of gamma variates.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        dfnum (finite and above 0): The numerator's degrees of freedom.
        dfden (finite and above 0): The denominator's degrees of freedom.
    """
def f_like(data: Any, dfnum: Any = 1, dfden: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the F law, as a ratio of gamma variates.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        dfnum (finite and above 0): The numerator's degrees of freedom.
        dfden (finite and above 0): The denominator's degrees of freedom.
    """
def filter_probs(data: Any = None, *, logits: Any = None, temperature: Any = None, top_k: Any = None, top_p: Any = None, min_p: Any = None, bitmask: Any = None, out: Any = None, **kwargs: Any) -> NDArray:
    """The probabilities from which `categorical` draws with these arguments. A class that is not kept has exactly 0."""
def fold_in(key: Any, i: Any, **kwargs: Any) -> NDArray:
    """A new key from `key` and the integer `i`, such as a step number. Batches of either broadcast together."""
def gamma(alpha: Any = 1, beta: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, reparameterize: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the gamma law, whose mean is its shape times its scale.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        alpha (finite and above 0): The shape.
        beta (finite and 0 or more): The scale.
        reparameterize: True gives the parameters the draws' gradient. False makes the draws constants, as in MXNet. By default it follows `mx.random.set_reparameterize`.
    """
def gamma_like(data: Any, alpha: Any = 1, beta: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the gamma law, whose mean is its shape times its scale.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        alpha (finite and above 0): The shape.
        beta (finite and 0 or more): The scale.
    """
def generalized_negative_binomial(mu: Any = 1, alpha: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NDArray | Any:
    """Draw from the negative binomial law of mean `mu` and variance `mu + alpha * mu**2`.

    Small means are drawn by inversion, and others as a Poisson variate whose rate is a gamma variate
    (Devroye, "Non-uniform random variate generation", 1986, chapter X).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        mu (from 0 to 4e+15): The mean.
        alpha (finite and 0 or more): The dispersion. At 0 the law is Poisson's.
    """
def generalized_negative_binomial_like(data: Any, mu: Any = 1, alpha: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the negative binomial law of mean `mu` and variance `mu + alpha * mu**2`.

    Small means are drawn by inversion, and others as a Poisson variate whose rate is a gamma variate
    (Devroye, "Non-uniform random variate generation", 1986, chapter X).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        mu (from 0 to 4e+15): The mean.
        alpha (finite and 0 or more): The dispersion. At 0 the law is Poisson's.
    """
def geometric(p: Any, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NDArray | Any:
    """Draw the number of trials up to and including the first success, whose probability is `p`.

    It is an exponential variate, rounded up (Devroye, "Non-uniform random variate generation", 1986, chapter X).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        p (from 1e-14 to 1): The probability of a success.
    """
def geometric_like(data: Any, p: Any, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw the number of trials up to and including the first success, whose probability is `p`.

    It is an exponential variate, rounded up (Devroye, "Non-uniform random variate generation", 1986, chapter X).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        p (from 1e-14 to 1): The probability of a success.
    """
def gumbel(loc: Any = 0, scale: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the Gumbel law of maxima, whose mean is loc + 0.5772 scale, by inversion.

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        loc (finite): The location.
        scale (finite and 0 or more): The scale.
    """
def gumbel_like(data: Any, loc: Any = 0, scale: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the Gumbel law of maxima, whose mean is loc + 0.5772 scale, by inversion.

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        loc (finite): The location.
        scale (finite and 0 or more): The scale.
    """
def gumbel_softmax(logits: Any, temperature: Any = 1.0, hard: bool = False, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, out: Any = None, *, tau: Any = None, key: Any = None, name: str | None = None, **kwargs: Any) -> NDArray:
    """Draw the softmax of (logits + Gumbel noise) / temperature, along the last axis.

    `logits` has shape B + (K,), where -inf masks a class, and the result has shape B + shape + (K,). `temperature`, or
    `tau`, is a number or one value for each row. With `hard` the result is one-hot, an exact draw from softmax(logits),
    and has the soft draw's gradient. See Jang, Gu and Poole, "Categorical reparameterization with Gumbel-softmax"
    (2017).
    """
def hypergeometric(ngood: Any, nbad: Any, nsample: Any, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NDArray | Any:
    """Draw the number of good items among `nsample`, taken without replacement from `ngood + nbad`.

    Small means are drawn by inversion, and others as in Stadlober, "The ratio of uniforms approach for generating discrete
    random variates" (1990).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        ngood (a whole number from 0 to 4e+15): The number of good items.
        nbad (a whole number from 0 to 4e+15): The number of bad items.
        nsample (a whole number from 0 to 4e+15): The number of items taken.
    """
def hypergeometric_like(data: Any, ngood: Any, nbad: Any, nsample: Any, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw the number of good items among `nsample`, taken without replacement from `ngood + nbad`.

    Small means are drawn by inversion, and others as in Stadlober, "The ratio of uniforms approach for generating discrete
    random variates" (1990).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        ngood (a whole number from 0 to 4e+15): The number of good items.
        nbad (a whole number from 0 to 4e+15): The number of bad items.
        nsample (a whole number from 0 to 4e+15): The number of items taken.
    """
def key(seed: Any, ctx: Context | str | None = None, **kwargs: Any) -> NDArray:
    """A key: a uint32 array of shape (2,) that, passed as `key=`, makes any sampler a pure function.

    `seed` is any integer. A list or an array of seeds gives a key for each, with the shape `seed.shape + (2,)`.
    """
def kumaraswamy(a: Any, b: Any, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from Kumaraswamy's law, whose distribution function is 1 - (1 - x**a)**b from 0 to 1, by inversion.

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        a (from 1e-20 to 1e20): The first shape.
        b (from 1e-20 to 1e20): The second shape.
    """
def kumaraswamy_like(data: Any, a: Any, b: Any, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from Kumaraswamy's law, whose distribution function is 1 - (1 - x**a)**b from 0 to 1, by inversion.

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        a (from 1e-20 to 1e20): The first shape.
        b (from 1e-20 to 1e20): The second shape.
    """
def laplace(loc: Any = 0, scale: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the Laplace law, whose variance is 2 scale**2, by inversion.

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        loc (finite): The location.
        scale (finite and 0 or more): The scale.
    """
def laplace_like(data: Any, loc: Any = 0, scale: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the Laplace law, whose variance is 2 scale**2, by inversion.

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        loc (finite): The location.
        scale (finite and 0 or more): The scale.
    """
def loggamma(alpha: Any, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw the logarithm of a gamma variate of scale 1, which does not underflow for a small shape.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        alpha (from 1e-30 to 1e20): The shape.
    """
def loggamma_like(data: Any, alpha: Any, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw the logarithm of a gamma variate of scale 1, which does not underflow for a small shape.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        alpha (from 1e-30 to 1e20): The shape.
    """
def logistic(loc: Any = 0, scale: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the logistic law, whose variance is (pi scale)**2 / 3, by inversion.

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        loc (finite): The location.
        scale (finite and 0 or more): The scale.
    """
def logistic_like(data: Any, loc: Any = 0, scale: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the logistic law, whose variance is (pi scale)**2 / 3, by inversion.

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        loc (finite): The location.
        scale (finite and 0 or more): The scale.
    """
def lognormal(mean: Any = 0, sigma: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the lognormal law, as the exponential of a normal draw.

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        mean (finite): The mean of the logarithm.
        sigma (finite and 0 or more): The standard deviation of the logarithm.
    """
def lognormal_like(data: Any, mean: Any = 0, sigma: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the lognormal law, as the exponential of a normal draw.

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        mean (finite): The mean of the logarithm.
        sigma (finite and 0 or more): The standard deviation of the logarithm.
    """
def logseries(p: Any, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NDArray | Any:
    """Draw a whole number k from 1 on, with probability in proportion to p**k / k.

    It is a geometric variate of random chance: Kemp, "Efficient generation of logarithmically distributed pseudo-random
    variables" (1981).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        p (0 or more, and below 1): The shape.
    """
def logseries_like(data: Any, p: Any, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw a whole number k from 1 on, with probability in proportion to p**k / k.

    It is a geometric variate of random chance: Kemp, "Efficient generation of logarithmically distributed pseudo-random
    variables" (1981).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        p (0 or more, and below 1): The shape.
    """
def multinomial(*args: Any, **kwargs: Any) -> NDArray | Any:
    """Draw class indices from one array, as MXNet 1.x does, or counts from `(n, p)`, as 2.0 does.

    `multinomial(data, shape, get_prob, out, dtype, ...)` is `categorical`, with all of its keywords.

    `multinomial(n, p, shape, dtype, ctx, out, get_prob=False, key=None)` shares `n` trials among the classes of each
    row of weights `p`, and has the shape `batch + shape + (classes,)`.

    A second positional argument that is an int or a sequence of ints is always a shape. Symbols take no `out`.
    """
def multivariate_hypergeometric(colors: Any, nsample: Any, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NDArray | Any:
    """Draw how many items of each colour are among `nsample`, taken without replacement from an urn.

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes, and before those of one draw.
        colors (a whole number from 0 to 4e+15): How many items of each colour the urn has.
        nsample (a whole number from 0 to 4e+15): The number of items taken.
    """
def multivariate_normal(mean: Any, cov: Any = None, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, scale_tril: Any = None, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw normal vectors. `mean` has shape B + (K,), `cov` has B + (K, K), and the result has B + shape + (K,).

    The batches broadcast together. `cov` must be symmetric and positive semi-definite, and may be singular. In its
    place, `scale_tril` is a lower triangular matrix L, for the covariance L L.T.
    """
def negative_binomial(k: Any = 1, p: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NDArray | Any:
    """Draw the number of failures before `k` successes, whose probability is `p`.

    Small means are drawn by inversion, and others as a Poisson variate whose rate is a gamma variate
    (Devroye, "Non-uniform random variate generation", 1986, chapter X).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        k (finite and 0 or more): It need not be whole.
        p (above 0 and at most 1)
    """
def negative_binomial_like(data: Any, k: Any = 1, p: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw the number of failures before `k` successes, whose probability is `p`.

    Small means are drawn by inversion, and others as a Poisson variate whose rate is a gamma variate
    (Devroye, "Non-uniform random variate generation", 1986, chapter X).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        k (finite and 0 or more): It need not be whole.
        p (above 0 and at most 1)
    """
def noncentral_chisquare(df: Any, nonc: Any, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the noncentral chi-square law, whose mean is df + nonc.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        df (from 1e-30 to 1e15): The degrees of freedom.
        nonc (from 0 to 1e15): The noncentrality.
    """
def noncentral_chisquare_like(data: Any, df: Any, nonc: Any, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the noncentral chi-square law, whose mean is df + nonc.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        df (from 1e-30 to 1e15): The degrees of freedom.
        nonc (from 0 to 1e15): The noncentrality.
    """
def noncentral_f(dfnum: Any, dfden: Any, nonc: Any, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the F law whose numerator is a noncentral chi-square variate.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        dfnum (from 1e-30 to 1e15): The numerator's degrees of freedom.
        dfden (from 1e-30 to 1e15): The denominator's degrees of freedom.
        nonc (from 0 to 1e15): The noncentrality.
    """
def noncentral_f_like(data: Any, dfnum: Any, dfden: Any, nonc: Any, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the F law whose numerator is a noncentral chi-square variate.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        dfnum (from 1e-30 to 1e15): The numerator's degrees of freedom.
        dfden (from 1e-30 to 1e15): The denominator's degrees of freedom.
        nonc (from 0 to 1e15): The noncentrality.
    """
def normal(loc: Any = 0, scale: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, reparameterize: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the normal law.

    The method is that of Box and Muller, "A note on the generation of random normal deviates" (1958).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        loc (finite): The mean.
        scale (finite and 0 or more): The standard deviation.
        reparameterize: True gives the parameters the draws' gradient. False makes the draws constants, as in MXNet. By default it follows `mx.random.set_reparameterize`.
    """
def normal_like(data: Any, loc: Any = 0, scale: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the normal law.

    The method is that of Box and Muller, "A note on the generation of random normal deviates" (1958).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        loc (finite): The mean.
        scale (finite and 0 or more): The standard deviation.
    """
def pareto(a: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the Pareto law that starts at 0 (the Lomax law), whose mean is 1 / (a - 1), by inversion.

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        a (finite and above 0): The shape.
    """
def pareto_like(data: Any, a: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the Pareto law that starts at 0 (the Lomax law), whose mean is 1 / (a - 1), by inversion.

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        a (finite and above 0): The shape.
    """
def permutation(x: Any, *, key: Any = None, **kwargs: Any) -> NDArray:
    """The integers below `x` in random order, or if `x` is an array, a copy of it shuffled along its first axis."""
def poisson(lam: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NDArray | Any:
    """Draw from the Poisson law of mean `lam`.

    Small means are drawn by inversion, and others by the transformed rejection of Hörmann, "The generation of
    binomial random variates" (1993).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        lam (from 0 to 4e+15): The rate.
    """
def poisson_like(data: Any, lam: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the Poisson law of mean `lam`.

    Small means are drawn by inversion, and others by the transformed rejection of Hörmann, "The generation of
    binomial random variates" (1993).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        lam (from 0 to 4e+15): The rate.
    """
def power(a: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the law with density a x**(a - 1) from 0 to 1, by inversion.

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        a (finite and above 0): The shape.
    """
def power_like(data: Any, a: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the law with density a x**(a - 1) from 0 to 1, by inversion.

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        a (finite and above 0): The shape.
    """
def randint(low: Any, high: Any, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw integers uniformly from `low` up to, but not including, `high`. The dtype is int32 by default."""
def randn(*shape: Any, loc: Any = 0, scale: Any = 1, reparameterize: bool | None = None, **kwargs: Any) -> NDArray:
    """`normal`, with the lengths of `shape` as separate arguments. It takes `dtype`, `ctx`, `out` and `key` too."""
def rayleigh(scale: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the Rayleigh law, whose mode is `scale`, by inversion.

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        scale (finite and 0 or more): The scale.
    """
def rayleigh_like(data: Any, scale: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the Rayleigh law, whose mode is `scale`, by inversion.

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        scale (finite and 0 or more): The scale.
    """
def refused_rows(data: Any = None, *, logits: Any = None, temperature: Any = None, top_k: Any = None, top_p: Any = None, min_p: Any = None, bitmask: Any = None, **kwargs: Any) -> NDArray:
    """A bool for each row: whether `categorical` would refuse these arguments for that row's values or options."""
def resample(weights: Any = None, n: int | None = None, method: str = 'systematic', *, logits: Any = None, dtype: DTypeLike | None = None, out: Any = None, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw `n` indices from each row of `weights` or of `logits`, as the resampling step of a particle filter does.

    Classes lie along the last axis, and `n` is their number by default. A class appears `n` times its probability on
    average. `method` says how far its count strays from that:

    - "systematic": by less than 1. The indices are sorted.
    - "stratified": by less than 2. The indices are sorted.
    - "residual": it gets the whole part for sure, and the remaining draws are independent.
    - "multinomial": all draws are independent, as in `categorical`.
    """
def shuffle(data: Any, *, key: Any = None, **kwargs: Any) -> NDArray:
    """A copy of `data` in random order along its first axis."""
def sobol(n: int, d: int, scramble: bool = True, start: int = 0, dtype: DTypeLike | None = None, *, key: Any = None, **more: Any) -> NDArray:
    """`n` points of Sobol's sequence in the unit cube of `d` dimensions, as the rows of a matrix.

    Each call scrambles anew. To go on with a sequence, give the same `key`, and the number of points so far as `start`.
    """
def split(key: Any, n: int = 2, **kwargs: Any) -> NDArray:
    """`n` new keys, one a row, independent of each other and of `key`. Row `j` does not depend on `n`."""
def standard_cauchy(shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the Cauchy law with median 0 and quartiles -1 and 1, by inversion.

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
    """
def standard_cauchy_like(data: Any, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the Cauchy law with median 0 and quartiles -1 and 1, by inversion.

    The parameters are numbers, and the result has the shape and the dtype of `data`.
    """
def standard_t(df: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from Student's t law, as a normal variate over the root of a gamma variate.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        df (finite and above 0): The degrees of freedom.
    """
def standard_t_like(data: Any, df: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from Student's t law, as a normal variate over the root of a gamma variate.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        df (finite and above 0): The degrees of freedom.
    """
def triangular(left: Any, mode: Any, right: Any, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the law whose density rises in a line from `left` to `mode` and falls to `right`, by inversion.

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        left (finite): The least value.
        mode (finite): The peak.
        right (finite): The greatest value.
    """
def triangular_like(data: Any, left: Any, mode: Any, right: Any, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the law whose density rises in a line from `left` to `mode` and falls to `right`, by inversion.

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        left (finite): The least value.
        mode (finite): The peak.
        right (finite): The greatest value.
    """
def truncated_normal(loc: Any = 0, scale: Any = 1, low: Any = -2, high: Any = 2, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the normal law, given that the draw is from `low` to `high`. Those are not in standard units.

    The method is rejection from a normal or a truncated exponential: Robert, "Simulation of truncated normal variables"
    (1995).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        loc (finite): The mean before truncation.
        scale (finite and 0 or more): The standard deviation before truncation.
        low (finite or -inf): The least value.
        high (finite or inf): The greatest value.
    """
def truncated_normal_like(data: Any, loc: Any = 0, scale: Any = 1, low: Any = -2, high: Any = 2, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the normal law, given that the draw is from `low` to `high`. Those are not in standard units.

    The method is rejection from a normal or a truncated exponential: Robert, "Simulation of truncated normal variables"
    (1995).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        loc (finite): The mean before truncation.
        scale (finite and 0 or more): The standard deviation before truncation.
        low (finite or -inf): The least value.
        high (finite or inf): The greatest value.
    """
def uniform(low: Any = 0, high: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, reparameterize: Any = None, **kwargs: Any) -> NDArray:
    """Draw uniformly from `low` up to `high`. No draw is `high` itself, even after rounding, unless `low` is too.

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        low (finite): The least value.
        high (finite): The upper limit.
        reparameterize: True gives the parameters the draws' gradient. False makes the draws constants, as in MXNet. By default it follows `mx.random.set_reparameterize`.
    """
def uniform_like(data: Any, low: Any = 0, high: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw uniformly from `low` up to `high`. No draw is `high` itself, even after rounding, unless `low` is too.

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        low (finite): The least value.
        high (finite): The upper limit.
    """
def verify_draft(draft: Any, data: Any = None, *, logits: Any = None, draft_probs: Any = None, temperature: Any = None, top_k: Any = None, top_p: Any = None, min_p: Any = None, bitmask: Any = None, key: Any = None, **kwargs: Any) -> NDArray:
    """Check tokens that a cheap model guessed against the target model, for speculative decoding.

    `draft` has the shape `batch + (k,)`, with -1 after the end of a shorter draft. The target's `logits`, or its
    weights `data`, have the shape `batch + (k + 1, classes)`: a row for each draft token and one for the token after.
    `draft_probs`, of shape `batch + (k, classes)`, holds the weights from which the draft was drawn. Leave it out if
    the draft was chosen without chance.

    Returns `(tokens, accepted)`. A sequence's `k + 1` tokens are its `accepted` draft tokens, one new token, and then
    -1. They have the law of `categorical` with these options, each of which is a number or one for each sequence.
    """
def vonmises(mu: Any, kappa: Any, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw an angle from -pi to pi, from the von Mises law. Its density takes any angle.

    The method is that of Best and Fisher, "Efficient simulation of the von Mises distribution" (1979).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        mu (from -1e9 to 1e9): The mode.
        kappa (from 0 to 1e30): The concentration.
    """
def vonmises_like(data: Any, mu: Any, kappa: Any, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw an angle from -pi to pi, from the von Mises law. Its density takes any angle.

    The method is that of Best and Fisher, "Efficient simulation of the von Mises distribution" (1979).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        mu (from -1e9 to 1e9): The mode.
        kappa (from 0 to 1e30): The concentration.
    """
def wald(mean: Any, scale: Any, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the Wald (inverse Gaussian) law, whose variance is mean**3 / scale.

    The method is that of Michael, Schucany and Haas, "Generating random variates using transformations with multiple
    roots" (1976).

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        mean (from 1e-30 to 1e30): The mean.
        scale (from 1e-30 to 1e30): The shape, often called lambda.
    """
def wald_like(data: Any, mean: Any, scale: Any, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the Wald (inverse Gaussian) law, whose variance is mean**3 / scale.

    The method is that of Michael, Schucany and Haas, "Generating random variates using transformations with multiple
    roots" (1976).

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        mean (from 1e-30 to 1e30): The mean.
        scale (from 1e-30 to 1e30): The shape, often called lambda.
    """
def warm_up(logits: Any, draft: Any = None, draft_probs: Any = None) -> None:
    """Compile what `categorical` needs to draw one token a row from such logits, so that no request waits for it.

    Pass logits of the shape, dtype and device that the model gives. That covers every option, as a number or as a
    float32 array (`top_k`: int32 or int64), with a bitmask and log-probabilities too. The generator is left as it is.

    With a `draft`, and `draft_probs` if the server has them, it does the same for `verify_draft` instead.
    """
def weibull(a: Any = 1, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the Weibull law of scale 1, by inversion.

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        a (finite and above 0): The shape.
    """
def weibull_like(data: Any, a: Any = 1, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw from the Weibull law of scale 1, by inversion.

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        a (finite and above 0): The shape.
    """
def zipf(a: Any, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NDArray | Any:
    """Draw a whole number k from 1 up to 2**63, with probability in proportion to k**-a.

    The method is rejection (Devroye, "Non-uniform random variate generation", 1986, chapter X). Draws above 2**53 are
    rounded as a float64 rounds.

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        a (above 1, and at most 1e300): The exponent.
    """
def zipf_like(data: Any, a: Any, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw a whole number k from 1 up to 2**63, with probability in proportion to k**-a.

    The method is rejection (Devroye, "Non-uniform random variate generation", 1986, chapter X). Draws above 2**53 are
    rounded as a float64 rounds.

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        a (above 1, and at most 1e300): The exponent.
    """
def zipfian(range_max: Any, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, out: Any = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NDArray | Any:
    """Draw classes below `range_max` from the log-uniform law.

    Class c has the probability log((c + 2) / (c + 1)) / log(range_max + 1), and is drawn by inversion.

    The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes.
        range_max (a whole number from 1 to 2**40): The number of classes.
    """
def zipfian_like(data: Any, range_max: Any, out: Any = None, *, key: Any = None, **kwargs: Any) -> NDArray:
    """Draw classes below `range_max` from the log-uniform law.

    Class c has the probability log((c + 2) / (c + 1)) / log(range_max + 1), and is drawn by inversion.

    The parameters are numbers, and the result has the shape and the dtype of `data`.
        range_max (a whole number from 1 to 2**40): The number of classes.
    """
