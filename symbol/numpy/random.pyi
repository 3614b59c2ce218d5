# Generated from the registry by `make generate`. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence
from typing import Any
from numpy.typing import DTypeLike
from mxsample.engine.context import Context
from mxsample.symbol.numpy.symbol import NumpySymbol
def Table(weights: Any) -> NumpySymbol:
    """Hold a copy of one row of weights, to draw from it and change it at a cost of O(log classes) for each index.

    The result has `sample(shape)`, `log_prob(indices)` and `update(indices, weights)`, and `weights` and `total`. The
    total is always that of the present weights, however many updates came before. All may be 0 until the first draw.
    """
def bernoulli(prob: Any = None, logit: Any = None, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, get_prob: bool = False, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw 1 with the probability `prob`, or `sigmoid(logit)`, which broadcasts to `size`, and otherwise 0.

    `get_prob=True` adds the log-probability of each draw.
    """
def beta(a: Any, b: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the beta law, whose mean is a / (a + b), as one gamma variate's share of two.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        a (finite and above 0): The first shape.
        b (finite and above 0): The second shape.
    """
def binomial(n: Any, p: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw the number of successes in `n` trials, each of which succeeds with probability `p`.

    Small means are drawn by inversion, and others by the transformed rejection of Hörmann, "The generation of
    binomial random variates" (1993).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        n (a whole number from 0 to 4e+15): The number of trials.
        p (from 0 to 1): The probability of a success.
    """
def chisquare(df: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the chi-square law, whose mean is `df`.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        df (finite and above 0): The degrees of freedom.
    """
def choice(a: Any, size: int | Sequence[int] | None = None, replace: bool = True, p: Any = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw int64s below the int `a`, or entries of the array `a` along its first axis.

    `p` has a weight for each, and is divided by its total; without it all are equally likely. `replace=False` gives
    distinct entries, in the order of drawing.
    """
def dirichlet(alpha: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw probability vectors from the Dirichlet law, as the softmax of the logarithms of gamma variates.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        alpha (from 0 to 1e300): The shapes.
    """
def exponential(scale: Any = 1, size: int | Sequence[int] | None = None, ctx: Context | str | None = None, *, dtype: DTypeLike | None = None, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the exponential law whose mean is `scale`, by inversion.

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        scale (finite and 0 or more): The scale.
    """
def f(dfnum: Any, dfden: Any, size: int | Sequence[int] | None = None, ctx: Context | str | None = None, *, dtype: DTypeLike | None = None, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the F law, as a ratio of gamma variates.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        dfnum (finite and above 0): The numerator's degrees of freedom.
        dfden (finite and above 0): The denominator's degrees of freedom.
    """
def gamma(shape: Any, scale: Any = 1, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the gamma law, whose mean is its shape times its scale.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        shape (finite and above 0): The shape.
        scale (finite and 0 or more): The scale.
    """
def generalized_negative_binomial(mu: Any = 1, alpha: Any = 1, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the negative binomial law of mean `mu` and variance `mu + alpha * mu**2`.

    Small means are drawn by inversion, and others as a Poisson variate whose rate is a gamma variate
    (Devroye, "Non-uniform random variate generation", 1986, chapter X).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        mu (from 0 to 4e+15): The mean.
        alpha (finite and 0 or more): The dispersion. At 0 the law is Poisson's.
    """
def geometric(p: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw the number of trials up to and including the first success, whose probability is `p`.

    It is an exponential variate, rounded up (Devroye, "Non-uniform random variate generation", 1986, chapter X).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        p (from 1e-14 to 1): The probability of a success.
    """
def gumbel(loc: Any = 0, scale: Any = 1, size: int | Sequence[int] | None = None, ctx: Context | str | None = None, *, dtype: DTypeLike | None = None, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the Gumbel law of maxima, whose mean is loc + 0.5772 scale, by inversion.

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        loc (finite): The location.
        scale (finite and 0 or more): The scale.
    """
def gumbel_softmax(logits: Any, temperature: Any = 1.0, hard: bool = False, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, *, tau: Any = None, key: Any = None, name: str | None = None, **kwargs: Any) -> NumpySymbol:
    """Draw the softmax of (logits + Gumbel noise) / temperature, along the last axis.

    `logits` has shape B + (K,), where -inf masks a class, and the result has shape B + shape + (K,). `temperature`, or
    `tau`, is a number or one value for each row. With `hard` the result is one-hot, an exact draw from softmax(logits),
    and has the soft draw's gradient. See Jang, Gu and Poole, "Categorical reparameterization with Gumbel-softmax"
    (2017).
    """
def hypergeometric(ngood: Any, nbad: Any, nsample: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw the number of good items among `nsample`, taken without replacement from `ngood + nbad`.

    Small means are drawn by inversion, and others as in Stadlober, "The ratio of uniforms approach for generating discrete
    random variates" (1990).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        ngood (a whole number from 0 to 4e+15): The number of good items.
        nbad (a whole number from 0 to 4e+15): The number of bad items.
        nsample (a whole number from 0 to 4e+15): The number of items taken.
    """
def kumaraswamy(a: Any, b: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from Kumaraswamy's law, whose distribution function is 1 - (1 - x**a)**b from 0 to 1, by inversion.

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        a (from 1e-20 to 1e20): The first shape.
        b (from 1e-20 to 1e20): The second shape.
    """
def laplace(loc: Any = 0, scale: Any = 1, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the Laplace law, whose variance is 2 scale**2, by inversion.

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        loc (finite): The location.
        scale (finite and 0 or more): The scale.
    """
def loggamma(alpha: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw the logarithm of a gamma variate of scale 1, which does not underflow for a small shape.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        alpha (from 1e-30 to 1e20): The shape.
    """
def logistic(loc: Any = 0, scale: Any = 1, size: int | Sequence[int] | None = None, ctx: Context | str | None = None, *, dtype: DTypeLike | None = None, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the logistic law, whose variance is (pi scale)**2 / 3, by inversion.

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        loc (finite): The location.
        scale (finite and 0 or more): The scale.
    """
def lognormal(mean: Any = 0, sigma: Any = 1, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the lognormal law, as the exponential of a normal draw.

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        mean (finite): The mean of the logarithm.
        sigma (finite and 0 or more): The standard deviation of the logarithm.
    """
def logseries(p: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw a whole number k from 1 on, with probability in proportion to p**k / k.

    It is a geometric variate of random chance: Kemp, "Efficient generation of logarithmically distributed pseudo-random
    variables" (1981).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        p (0 or more, and below 1): The shape.
    """
def multinomial(n: Any, pvals: Any, size: int | Sequence[int] | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Share `n` trials among classes with the probabilities `pvals`, as int64 counts of shape `size + (classes,)`.

    The last class gets what a row lacks of 1. `n` and the rows of `pvals` may be batches, which broadcast to `size`.
    `get_prob=True` adds the log-probability of each draw.
    """
def multivariate_hypergeometric(colors: Any, nsample: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw how many items of each colour are among `nsample`, taken without replacement from an urn.

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        colors (a whole number from 0 to 4e+15): How many items of each colour the urn has.
        nsample (a whole number from 0 to 4e+15): The number of items taken.
    """
def multivariate_normal(mean: Any, cov: Any = None, size: int | Sequence[int] | None = None, check_valid: Any = None, tol: Any = None, *, scale_tril: Any = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw normal vectors. `mean` has shape B + (K,), `cov` has B + (K, K), and the result has size + B + (K,).

    `cov` may be singular. In its place, `scale_tril` is a lower triangular matrix L, for the covariance L L.T.
    `check_valid` and `tol` change nothing: a matrix that is no covariance is always refused.
    """
def negative_binomial(n: Any, p: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw the number of failures before `k` successes, whose probability is `p`.

    Small means are drawn by inversion, and others as a Poisson variate whose rate is a gamma variate
    (Devroye, "Non-uniform random variate generation", 1986, chapter X).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        n (finite and 0 or more): It need not be whole.
        p (above 0 and at most 1)
    """
def noncentral_chisquare(df: Any, nonc: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the noncentral chi-square law, whose mean is df + nonc.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        df (from 1e-30 to 1e15): The degrees of freedom.
        nonc (from 0 to 1e15): The noncentrality.
    """
def noncentral_f(dfnum: Any, dfden: Any, nonc: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the F law whose numerator is a noncentral chi-square variate.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        dfnum (from 1e-30 to 1e15): The numerator's degrees of freedom.
        dfden (from 1e-30 to 1e15): The denominator's degrees of freedom.
        nonc (from 0 to 1e15): The noncentrality.
    """
def normal(loc: Any = 0, scale: Any = 1, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the normal law.

    The method is that of Box and Muller, "A note on the generation of random normal deviates" (1958).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        loc (finite): The mean.
        scale (finite and 0 or more): The standard deviation.
    """
def pareto(a: Any, size: int | Sequence[int] | None = None, ctx: Context | str | None = None, *, dtype: DTypeLike | None = None, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the Pareto law that starts at 0 (the Lomax law), whose mean is 1 / (a - 1), by inversion.

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        a (finite and above 0): The shape.
    """
def permutation(x: Any, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """The integers below `x` in random order, or if `x` is an array, a copy of it shuffled along its first axis."""
def poisson(lam: Any = 1, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the Poisson law of mean `lam`.

    Small means are drawn by inversion, and others by the transformed rejection of Hörmann, "The generation of
    binomial random variates" (1993).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        lam (from 0 to 4e+15): The rate.
    """
def power(a: Any, size: int | Sequence[int] | None = None, ctx: Context | str | None = None, *, dtype: DTypeLike | None = None, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the law with density a x**(a - 1) from 0 to 1, by inversion.

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        a (finite and above 0): The shape.
    """
def rand(*size: Any, **kwargs: Any) -> NumpySymbol:
    """Uniform draws from 0 up to 1, with the lengths of `size` as separate arguments."""
def randint(low: Any, high: Any = None, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw integers uniformly from [low, high), or from [0, low) if `high` is unset. The dtype is int64 by default."""
def randn(*size: Any, **kwargs: Any) -> NumpySymbol:
    """Standard normal draws, with the lengths of `size` as separate arguments."""
def rayleigh(scale: Any = 1, size: int | Sequence[int] | None = None, ctx: Context | str | None = None, *, dtype: DTypeLike | None = None, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the Rayleigh law, whose mode is `scale`, by inversion.

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        scale (finite and 0 or more): The scale.
    """
def resample(weights: Any = None, n: int | None = None, method: str = 'systematic', *, logits: Any = None, dtype: DTypeLike | None = None, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw `n` indices from each row of `weights` or of `logits`, as the resampling step of a particle filter does.

    Classes lie along the last axis, and `n` is their number by default. A class appears `n` times its probability on
    average. `method` says how far its count strays from that:

    - "systematic": by less than 1. The indices are sorted.
    - "stratified": by less than 2. The indices are sorted.
    - "residual": it gets the whole part for sure, and the remaining draws are independent.
    - "multinomial": all draws are independent, as in `categorical`.
    """
def shuffle(x: Any, *, key: Any = None) -> NumpySymbol:
    """Shuffle an array or a list in place, along its first axis. A symbol cannot change, so its shuffle is returned."""
def sobol(n: int, d: int, scramble: bool = True, start: int = 0, dtype: DTypeLike | None = None, *, key: Any = None, **more: Any) -> NumpySymbol:
    """`n` points of Sobol's sequence in the unit cube of `d` dimensions, as the rows of a matrix.

    Each call scrambles anew. To go on with a sequence, give the same `key`, and the number of points so far as `start`.
    """
def standard_cauchy(size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the Cauchy law with median 0 and quartiles -1 and 1, by inversion.

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
    """
def standard_t(df: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from Student's t law, as a normal variate over the root of a gamma variate.

    Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        df (finite and above 0): The degrees of freedom.
    """
def triangular(left: Any, mode: Any, right: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the law whose density rises in a line from `left` to `mode` and falls to `right`, by inversion.

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        left (finite): The least value.
        mode (finite): The peak.
        right (finite): The greatest value.
    """
def truncated_normal(loc: Any = 0, scale: Any = 1, low: Any = -2, high: Any = 2, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the normal law, given that the draw is from `low` to `high`. Those are not in standard units.

    The method is rejection from a normal or a truncated exponential: Robert, "Simulation of truncated normal variables"
    (1995).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        loc (finite): The mean before truncation.
        scale (finite and 0 or more): The standard deviation before truncation.
        low (finite or -inf): The least value.
        high (finite or inf): The greatest value.
    """
def uniform(low: Any = 0, high: Any = 1, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw uniformly from `low` up to `high`. No draw is `high` itself, even after rounding, unless `low` is too.

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        low (finite): The least value.
        high (finite): The upper limit.
    """
def vonmises(mu: Any, kappa: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw an angle from -pi to pi, from the von Mises law. Its density takes any angle.

    The method is that of Best and Fisher, "Efficient simulation of the von Mises distribution" (1979).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        mu (from -1e9 to 1e9): The mode.
        kappa (from 0 to 1e30): The concentration.
    """
def wald(mean: Any, scale: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the Wald (inverse Gaussian) law, whose variance is mean**3 / scale.

    The method is that of Michael, Schucany and Haas, "Generating random variates using transformations with multiple
    roots" (1976).

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        mean (from 1e-30 to 1e30): The mean.
        scale (from 1e-30 to 1e30): The shape, often called lambda.
    """
def weibull(a: Any, size: int | Sequence[int] | None = None, ctx: Context | str | None = None, *, dtype: DTypeLike | None = None, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the Weibull law of scale 1, by inversion.

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        a (finite and above 0): The shape.
    """
def zipf(a: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw a whole number k from 1 up to 2**63, with probability in proportion to k**-a.

    The method is rejection (Devroye, "Non-uniform random variate generation", 1986, chapter X). Draws above 2**53 are
    rounded as a float64 rounds.

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        a (above 1, and at most 1e300): The exponent.
    """
def zipfian(range_max: Any, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, get_prob: Any = False, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw classes below `range_max` from the log-uniform law.

    Class c has the probability log((c + 2) / (c + 1)) / log(range_max + 1), and is drawn by inversion.

    The parameters are numbers or arrays, and broadcast together. `size` is the shape of all the draws.
        range_max (a whole number from 1 to 2**40): The number of classes.
    """
