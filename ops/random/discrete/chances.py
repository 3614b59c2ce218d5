"""The array formulas of the laws of repeated trials, written once for a chance given as a probability or as a logit."""

import math
from collections.abc import Callable
from typing import Any

Formulas = dict[str, Any]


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
