"""The distributions of one real number."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from mxsample.engine.dtypes import FLOAT64
from mxsample.engine.kernels.validation import POSITIVE, Domain
from mxsample.engine.spec import Shape
from mxsample.ndarray import numpy as np
from mxsample.ndarray.base import ArrayBase
from mxsample.ndarray.numpy.dispatch import ARRAYS
from mxsample.probability import arrays as xp
from mxsample.probability import constraint
from mxsample.probability.arrays import Array
from mxsample.probability.constraint import Constraint
from mxsample.probability.declared import Declared, LocationScale, Rescaled
from mxsample.probability.distribution import ExponentialFamily, derived, subkey

__all__ = [
    "Beta", "Cauchy", "Chi2", "Exponential", "FisherSnedecor", "Gamma", "Gumbel", "HalfCauchy", "HalfNormal",
    "Kumaraswamy", "Laplace", "LogNormal", "Logistic", "Normal", "Pareto", "StudentT", "TruncatedNormal", "Uniform",
    "VonMises", "Weibull",
]  # fmt: skip

Flag = bool | None
_WIDTH = Domain(POSITIVE.low, math.inf, "above 0")
_ONLY_A_SCALE = {"scale": POSITIVE}


def log_gammas(shape: Array, size: Shape, key: Any) -> Array:
    """The logarithms of gamma variates, in float64."""
    return ARRAYS._npi_loggamma(shape, size, None, FLOAT64, key=key)


def log_exponentials(size: Shape, key: Any, like: Array) -> Array:
    return -ARRAYS._npi_gumbel(0.0, 1.0, size, like.context, FLOAT64, key=key)


def _check_order(*ends: Any) -> None:
    low, high = (xp.floating(end) if isinstance(end, ArrayBase) else end for end in ends)
    constraint.check_domain(high - low, "(high - low)", _WIDTH)


def _logit_and_log_prob(a: Array, b: Array, size: Shape, key: Any) -> tuple[Array, Array]:
    """The logit of a beta variate, and its own log-density."""
    a, b = xp.wide(a), xp.wide(b)
    first, second = log_gammas(a, size, subkey(key, 0)), log_gammas(b, size, subkey(key, 1))
    # The gamma variates' sum is independent of their ratio, so its density divides out.
    of_both = xp.log_prob("loggamma", first, a) + xp.log_prob("loggamma", second, b)
    return first - second, of_both - xp.log_prob("loggamma", np.logaddexp(first, second), a + b)


class Normal(LocationScale, ExponentialFamily):
    """The normal distribution with mean `loc` and standard deviation `scale`."""

    law, names = "normal", ("loc", "scale")

    def __init__(self, loc: Any = 0.0, scale: Any = 1.0, validate_args: Flag = None) -> None:
        super().__init__(validate_args, loc=loc, scale=scale)


class Laplace(LocationScale):
    """The Laplace distribution, whose density falls exponentially on both sides of `loc`."""

    law, names = "laplace", ("loc", "scale")

    def __init__(self, loc: Any = 0.0, scale: Any = 1.0, validate_args: Flag = None) -> None:
        super().__init__(validate_args, loc=loc, scale=scale)


class Logistic(LocationScale):
    """The logistic distribution, whose `cdf` is the sigmoid of `(x - loc) / scale`."""

    law, names = "logistic", ("loc", "scale")

    def __init__(self, loc: Any = 0.0, scale: Any = 1.0, validate_args: Flag = None) -> None:
        super().__init__(validate_args, loc=loc, scale=scale)


class Gumbel(LocationScale):
    """The Gumbel distribution of maxima, with mode `loc`."""

    law, names = "gumbel", ("loc", "scale")

    def __init__(self, loc: Any, scale: Any = 1, validate_args: Flag = None) -> None:
        super().__init__(validate_args, loc=loc, scale=scale)


class Uniform(Declared):
    """The uniform distribution from `low` up to `high`."""

    law, names = "uniform", ("low", "high")

    def __init__(self, low: Any = 0.0, high: Any = 1.0, validate_args: Flag = None) -> None:
        super().__init__(validate_args, low=low, high=high)

    def _check_conditions(self) -> None:
        _check_order(*self._operands())

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        draws = self._draw(batch, key, self.dtype)
        return draws, self._law_log_prob(draws)


class TruncatedNormal(Declared):
    """A normal distribution, given that the draw is from `low` to `high`. Those may be infinite."""

    law, names = "truncated_normal", ("loc", "scale", "low", "high")

    def __init__(
        self, loc: Any = 0.0, scale: Any = 1.0, low: Any = -2.0, high: Any = 2.0, validate_args: Flag = None
    ) -> None:
        super().__init__(validate_args, loc=loc, scale=scale, low=low, high=high)

    def _check_conditions(self) -> None:
        _check_order(*self._operands()[2:])

    def _rounded(self, draws: Array) -> Array:
        """Rounding is monotonic, so it can pass only a bound that the dtype does not hold. That costs one step."""
        rounded, (low, high) = xp.cast(draws, self.dtype), (xp.wide(bound) for bound in self._arrays()[2:])
        step = xp.constant(abs(rounded) * float(np.finfo(self.dtype).eps))
        return rounded + step * (xp.wide(rounded) < low) - step * (xp.wide(rounded) > high)


class Exponential(Declared, ExponentialFamily):
    """The exponential distribution with mean `scale`."""

    law, names = "exponential", ("scale",)

    def __init__(self, scale: Any = 1.0, validate_args: Flag = None) -> None:
        super().__init__(validate_args, scale=scale)

    @derived
    def rate(self) -> Array:
        return 1 / self._array("scale")


class Gamma(Declared, ExponentialFamily):
    """The gamma distribution with mean `shape * scale`."""

    law, names = "gamma", ("shape", "scale")

    def __init__(self, shape: Any, scale: Any = 1.0, validate_args: Flag = None) -> None:
        super().__init__(validate_args, shape=shape, scale=scale)

    def _shape_and_scale(self) -> list[Array]:
        return self._arrays()

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        shape, scale = self._shape_and_scale()
        log_z = log_gammas(shape, batch, key)
        log_x = log_z + np.log(xp.wide(scale))
        return self._rounded(np.exp(log_x)), xp.log_prob("loggamma", log_z, shape) - log_x


class Chi2(Gamma):
    """The chi-square distribution with `df` degrees of freedom."""

    law, names = "chisquare", ("df",)  # type: ignore[assignment]
    scale = 2.0

    def __init__(self, df: Any, validate_args: Flag = None) -> None:
        Declared.__init__(self, validate_args, df=df)

    @derived
    def shape(self) -> Array:
        return self._array("df") / 2

    def _shape_and_scale(self) -> list[Array]:
        return [self._array("df") / 2, self._array("scale")]


class Beta(Declared, ExponentialFamily):
    """The beta distribution with mean `alpha / (alpha + beta)`."""

    law, names = "beta", ("alpha", "beta")

    def __init__(self, alpha: Any, beta: Any, validate_args: Flag = None) -> None:
        super().__init__(validate_args, alpha=alpha, beta=beta)

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        a, b = self._arrays()
        logit, log_prob = _logit_and_log_prob(a, b, batch, key)
        return self._rounded(xp.sigmoid(logit)), log_prob - xp.log_sigmoid(logit) - xp.log_sigmoid(-logit)


class FisherSnedecor(Declared):
    """The F distribution with `df1` and `df2` degrees of freedom."""

    law, names = "f", ("df1", "df2")

    def __init__(self, df1: Any, df2: Any, validate_args: Flag = None) -> None:
        super().__init__(validate_args, df1=df1, df2=df2)

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        a, b = (xp.wide(df) / 2 for df in self._arrays())
        logit, log_prob = _logit_and_log_prob(a, b, batch, key)
        log_x = logit + np.log(b / a)
        return self._rounded(np.exp(log_x)), log_prob - log_x


class Kumaraswamy(Declared):
    """Kumaraswamy's distribution, whose `cdf` is `1 - (1 - x**concentration1)**concentration0`."""

    law, names = "kumaraswamy", ("concentration1", "concentration0")

    def __init__(self, concentration1: Any, concentration0: Any, validate_args: Flag = None) -> None:
        super().__init__(validate_args, concentration1=concentration1, concentration0=concentration0)

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        a, b = map(xp.wide, self._arrays())
        log_rest = -np.exp(log_exponentials(batch, key, a)) / b
        log_x = xp.log1mexp(log_rest) / a
        return self._rounded(np.exp(log_x)), np.log(a * b) + (a - 1) * log_x + (b - 1) * log_rest


class LogNormal(Declared):
    """The distribution of `exp(x)`, where x is `Normal(loc, scale)`."""

    law, names = "lognormal", ("loc", "scale")

    def __init__(self, loc: Any = 0.0, scale: Any = 1.0, validate_args: Flag = None) -> None:
        super().__init__(validate_args, loc=loc, scale=scale)

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        log_x, log_prob = Normal(self._array("loc"), self._array("scale"), False)._sample_and_log_prob(batch, key)
        return self._rounded(np.exp(log_x)), log_prob - log_x


class VonMises(Declared):
    """The von Mises distribution of an angle about `loc`. Draws, `cdf` and `icdf` run from -pi to pi.

    `mean` is the mean direction, and `variance` the circular variance: 1 less the mean of `cos(x - loc)`.
    """

    law, names = "vonmises", ("loc", "concentration")

    def __init__(self, loc: Any, concentration: Any, validate_args: Flag = None) -> None:
        super().__init__(validate_args, loc=loc, concentration=concentration)

    @property
    def support(self) -> Constraint:
        return constraint.Real()


class Cauchy(Rescaled):
    """The Cauchy distribution with median `loc` and quartiles `scale` away. Its mean and variance are NaN."""

    law, names = "standard_cauchy", ()

    def __init__(self, loc: Any = 0.0, scale: Any = 1.0, validate_args: Flag = None) -> None:
        super().__init__(validate_args, loc=loc, scale=scale)


class StudentT(Rescaled):
    """Student's t distribution with `df` degrees of freedom, times `scale`, plus `loc`."""

    law, names = "standard_t", ("df",)

    def __init__(self, df: Any, loc: Any = 0.0, scale: Any = 1.0, validate_args: Flag = None) -> None:
        super().__init__(validate_args, df=df, loc=loc, scale=scale)


class Weibull(Rescaled):
    """The Weibull distribution, whose `cdf` is `1 - exp(-(x / scale)**concentration)`."""

    law, names = "weibull", ("concentration",)
    domains: ClassVar[Mapping[str, Domain]] = _ONLY_A_SCALE

    def __init__(self, concentration: Any, scale: Any = 1.0, validate_args: Flag = None) -> None:
        super().__init__(validate_args, concentration=concentration, scale=scale)

    def _rounded(self, draws: Array) -> Array:
        return xp.positive(draws, self.dtype)

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        power = xp.wide(self._array("concentration"))
        log_e = log_exponentials(batch, key, power)
        log_x = log_e / power + xp.wide(self._log_scale())
        return self._rounded(np.exp(log_x)), log_e - np.exp(log_e) + np.log(power) - log_x


class Pareto(Rescaled):
    """The Pareto distribution, whose `cdf` is `1 - (scale / x)**alpha` from `scale` on."""

    law, names = "pareto", ("alpha",)
    domains: ClassVar[Mapping[str, Domain]] = _ONLY_A_SCALE

    def __init__(self, alpha: Any, scale: Any = 1.0, validate_args: Flag = None) -> None:
        super().__init__(validate_args, alpha=alpha, scale=scale)

    def _frame(self, dtype: Any = None) -> tuple[Array, Array]:
        scale = xp.cast(self._array("scale"), self.dtype)  # So that no draw is rounded to below it.
        return scale, scale

    def _density_operands(self) -> list[Any]:
        return [*self._operands(), *self._frame()]

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        alpha = xp.wide(self._array("alpha"))
        e = np.exp(log_exponentials(batch, key, alpha))
        log_prob = np.log(alpha) - e - e / alpha - self._log_scale()
        return self._rounded(self._placed(np.expm1(np.minimum(e / alpha, 700.0)))), log_prob

    @property
    def support(self) -> Constraint:
        return constraint.GreaterThanEq(self._frame()[0])


class _Half(Rescaled):
    """The absolute value of a law that is symmetric about 0."""

    domains: ClassVar[Mapping[str, Domain]] = _ONLY_A_SCALE
    loc = 0
    _whole: str
    """The law whose density is that of either sign, and which takes a location and a scale."""

    def __init__(self, scale: Any = 1.0, validate_args: Flag = None) -> None:
        super().__init__(validate_args, scale=scale)

    @property
    def support(self) -> Constraint:
        return constraint.NonNegative()

    def _draw(self, batch: Shape, key: Any, dtype: Any, front: Any = ARRAYS) -> Array:
        return abs(super()._draw(batch, key, dtype))

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        draws, log_probs = super()._sample_and_log_prob(batch, key)
        return draws, log_probs + math.log(2)

    def _log_prob(self, x: Array) -> Array:
        return np.where(
            x < 0, -math.inf, xp.log_prob(self._whole, x, self._array("loc"), self._array("scale")) + math.log(2)
        )

    def _cdf(self, x: Array) -> Array:
        return np.maximum(2 * super()._cdf(xp.wide(x)) - 1, 0)

    def _icdf(self, p: Array) -> Array:
        return -super()._icdf((1 - xp.wide(p)) / 2)

    def _entropy(self) -> Array:
        return super()._entropy() - math.log(2)


class HalfNormal(_Half):
    """The absolute value of `Normal(0, scale)`."""

    law, names, _whole = "normal", ("loc", "scale"), "normal"

    def _operands(self) -> list[Any]:
        return [0.0, 1.0]

    def _mean(self) -> Array:
        return self._array("scale") * math.sqrt(2 / math.pi)

    def _variance(self) -> Array:
        return self._array("scale") ** 2 * (1 - 2 / math.pi)


class HalfCauchy(_Half):
    """The absolute value of `Cauchy(0, scale)`. Its mean and variance are infinite."""

    law, names, _whole = "standard_cauchy", (), "rescaled_standard_cauchy"

    def _mean(self) -> Array:
        return math.inf

    _variance = _mean
