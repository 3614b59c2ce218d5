"""The array formulas of the laws of repeated trials, written once for a chance given as a probability or as a logit."""

import math
from collections.abc import Callable
from typing import Any

Formulas = dict[str, Any]

_ENTROPY_NODES = 256
_POISSON_LIKE = 1e16  # From this k on, only the mean matters to a law that is not yet bell-shaped.
_BELL_SHAPED = 2e4  # From this product of k and q on, an expansion gives an entropy to nine digits.


class ByProbability:
    """A trial's chance p and its complement q, and their logarithms, in float64."""

    suffix = ""

    def __init__(self, xp: Any, given: Any) -> None:
        self.xp, self.given = xp, xp.wide(given)

    def pair(self) -> tuple[Any, Any]:
        return self.given, 1 - self.given

    def logarithms(self) -> tuple[Any, Any]:
        return self.xp.safe_log(self.given), self.xp.safe_log1p(-self.given)

    def entropy(self) -> Any:
        log_p, log_q = self.logarithms()
        return self.xp.entropy_terms(log_p) + self.xp.entropy_terms(log_q)


class ByLogit(ByProbability):
    suffix = "_by_logit"

    def pair(self) -> tuple[Any, Any]:
        return self.xp.sigmoid(self.given), self.xp.sigmoid(-self.given)

    def logarithms(self) -> tuple[Any, Any]:
        return self.xp.log_sigmoid(self.given), self.xp.log_sigmoid(-self.given)


class ByOdds(ByProbability):
    """From q / p."""

    def pair(self) -> tuple[Any, Any]:
        return 1 / (1 + self.given), self.given / (1 + self.given)

    def logarithms(self) -> tuple[Any, Any]:
        log_p = -self.xp.log1p(self.given)
        return log_p, self.xp.safe_log(self.given) + log_p


def counts(xp: Any, x: Any) -> Any:
    """The greatest count that is at most x, or one beyond every draw."""
    return xp.floor(xp.minimum(xp.wide(x), 1e18))


def _taking(kind: type[ByProbability], support: Callable[..., Any], **formulas: Callable[..., Any]) -> Formulas:
    """The formulas, with their last argument made from the law's last parameter."""

    def adapted(formula: Callable[..., Any]) -> Callable[..., Any]:
        return lambda xp, *arguments: formula(xp, *arguments[:-1], kind(xp, arguments[-1]))

    return {"support": support} | {name: adapted(formula) for name, formula in formulas.items()}


def bernoulli(kind: type[ByProbability]) -> Formulas:
    return _taking(
        kind,
        lambda chance: (0, 1),
        cdf=lambda xp, x, chance: xp.where(x < 0, 0.0, xp.where(x < 1, chance.pair()[1], 1.0)),
        icdf=lambda xp, p, chance: p > chance.pair()[1],
        entropy=lambda xp, chance: chance.entropy(),
        mean=lambda xp, chance: chance.pair()[0],
        variance=lambda xp, chance: math.prod(chance.pair()),
    )


def binomial(kind: type[ByProbability]) -> Formulas:
    def cdf(xp: Any, x: Any, n: Any, chance: ByProbability) -> Any:
        k = counts(xp, x)
        inner = xp.betainc(xp.maximum(n - k, 1), xp.maximum(k + 1, 1), *chance.pair()[::-1])
        return xp.where(k < 0, 0.0, xp.where(k >= n, 1.0, inner))

    def mean(xp: Any, n: Any, chance: ByProbability) -> Any:
        return n * chance.pair()[0]

    def variance(xp: Any, n: Any, chance: ByProbability) -> Any:
        return n * math.prod(chance.pair())

    def entropy(xp: Any, n: Any, chance: ByProbability) -> Any:
        return xp.count_entropy(f"binomial{kind.suffix}", mean(xp, n, chance), variance(xp, n, chance), n, chance.given)

    return _taking(kind, lambda n, chance: (0, n), cdf=cdf, entropy=entropy, mean=mean, variance=variance)


def _mean_log_orders(xp: Any, k: Any, odds: Any) -> Any:
    """The mean of log(C(x + k - 1, x)) over the draws x, by the trapezoidal rule in log(t).

    Malmstén's integral for log(gamma) makes it one over the law's generating function, whose terms have one sign.
    """
    first = xp.constant(-36 - xp.log1p(k * odds + k))
    step = xp.constant(xp.log(40 / xp.clip(k, 1e-30, 1)) - first) / _ENTROPY_NODES
    t, k = xp.exp(first[..., None] + step[..., None] * xp.steps(_ENTROPY_NODES, step)), k[..., None]
    rest = -xp.expm1(-t)
    return step * ((1 + xp.expm1(-k * t) / rest) * xp.expm1(-k * xp.log1p(odds[..., None] * rest))).sum(-1)


def _negative_binomial_entropy(xp: Any, k: Any, chance: ByProbability) -> Any:
    (p, q), k = chance.pair(), xp.wide(k)
    held = xp.minimum(k, _POISSON_LIKE)
    odds = q / p * xp.maximum(k / _POISSON_LIKE, 1)
    exact = held * ByOdds(xp, odds).entropy() * (1 + odds) - _mean_log_orders(xp, held, odds)

    def of_a_bell(size: Any) -> Any:
        """The normal law's, less a twelfth of the squared skewness. The exact terms would cancel."""
        return xp.log(2 * math.pi * math.e * size) / 2 - xp.log(p) - xp.square(1 + q) / size / 12

    return xp.beyond(k * q, _BELL_SHAPED, of_a_bell, exact)


def negative_binomial(kind: type[ByProbability]) -> Formulas:
    def cdf(xp: Any, x: Any, k: Any, chance: ByProbability) -> Any:
        def from_zero(count: Any) -> Any:
            return xp.beyond(k, 0, lambda k: xp.betainc(k, count + 1, *chance.pair()), 1.0)

        return xp.beyond(counts(xp, x), -1, from_zero, 0.0)

    def mean(xp: Any, k: Any, chance: ByProbability) -> Any:
        p, q = chance.pair()
        return k * q / p

    return _taking(
        kind,
        lambda k, chance: (0, math.inf),
        cdf=cdf,
        entropy=_negative_binomial_entropy,
        mean=mean,
        variance=lambda xp, k, chance: mean(xp, k, chance) / chance.pair()[0],
    )


def geometric(kind: type[ByProbability]) -> Formulas:
    return _taking(
        kind,
        lambda chance: (1, math.inf),
        cdf=lambda xp, x, chance: xp.beyond(counts(xp, x), 0, lambda k: -xp.expm1(k * chance.logarithms()[1]), 0.0),
        entropy=lambda xp, chance: chance.entropy() / chance.pair()[0],
        mean=lambda xp, chance: 1 / chance.pair()[0],
        variance=lambda xp, chance: chance.pair()[1] / chance.pair()[0] ** 2,
    )
