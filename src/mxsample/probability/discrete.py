"""The distributions of one count. Those with a chance take it as `prob` or as `logit`, and keep it in that form."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from mxsample.engine.dtypes import DType
from mxsample.engine.kernels.validation import FINITE, PROBABILITY, Domain
from mxsample.engine.spec import Shape
from mxsample.ndarray import numpy as np
from mxsample.ndarray.base import ArrayBase
from mxsample.ndarray.numpy.dispatch import ARRAYS
from mxsample.ops.random.declare.registration import DISTRIBUTIONS
from mxsample.ops.random.discrete.chances import ByLogit, ByProbability
from mxsample.probability import arrays as xp
from mxsample.probability import constraint
from mxsample.probability.arrays import Array
from mxsample.probability.constraint import Constraint
from mxsample.probability.declared import Declared
from mxsample.probability.distribution import Distribution, ExponentialFamily, derived, one_of

__all__ = ["Bernoulli", "Binomial", "Geometric", "NegativeBinomial", "Poisson"]

Flag = bool | None
LOGIT = Domain(-math.inf, math.inf, "a number")


class WithAChance(Distribution):
    """It has been given `prob` or `logit`."""

    @derived
    def prob(self) -> Array:
        return xp.sigmoid(self._array("logit"))

    @derived
    def logit(self) -> Array:
        return self._logit()

    def _logit(self) -> Array:
        if "logit" in self.__dict__:
            return self._array("logit")
        log_p, log_q = self._log_chances()
        return log_p - log_q

    def _log_chances(self) -> tuple[Array, Array]:
        """The logarithms of the chance and of its complement, in float64."""
        kind, name = (ByLogit, "logit") if "logit" in self.__dict__ else (ByProbability, "prob")
        return kind(xp, self._array(name)).logarithms()


class _Trials(Declared, WithAChance):
    """Its law's last parameter is a probability. For a logit it follows the law `<law>_by_logit`."""

    def __init__(self, prob: Any, logit: Any, validate_args: Flag, **others: Any) -> None:
        if prob is None:
            self.law, self.names = f"{self.law}_by_logit", (*others, "logit")
        super().__init__(validate_args, **others, **one_of(prob=prob, logit=logit))


class Bernoulli(_Trials, ExponentialFamily):
    """1 with the probability `prob`, or `sigmoid(logit)`, and otherwise 0."""

    law, names, has_enumerate_support = "bernoulli", ("prob",), True
    domains: ClassVar[Mapping[str, Domain]] = {"logit": LOGIT}

    def __init__(self, prob: Any = None, logit: Any = None, validate_args: Flag = None) -> None:
        super().__init__(prob, logit, validate_args)

    def _draw(self, batch: Shape, key: Any, dtype: DType, front: Any = ARRAYS) -> Array:
        (name,), chance = self.names, self.__dict__[self.names[0]]
        if isinstance(chance, ArrayBase):  # The operator is a microsecond nearer than its function.
            return front._npi_bernoulli(chance, None, None, name == "logit", batch, None, dtype, key=key)
        return np.random.bernoulli(**{name: chance}, size=batch, dtype=dtype, key=key)

    def _enumerate(self) -> Array:
        return np.arange(2, dtype=self.dtype, ctx=self._ctx)


class Binomial(_Trials):
    """The number of successes in `n` trials, each with the probability `prob`, or `sigmoid(logit)`."""

    law, names = "binomial", ("n", "prob")
    domains: ClassVar[Mapping[str, Domain]] = {"logit": LOGIT}

    def __init__(self, n: Any = 1, prob: Any = None, logit: Any = None, validate_args: Flag = None) -> None:
        super().__init__(prob, logit, validate_args, n=n)
        self.has_enumerate_support = isinstance(self.__dict__["n"], int | float)

    def _enumerate(self) -> Array:
        if not self.has_enumerate_support:
            raise self._lacks("support that can be enumerated, unless n is one number")
        return np.arange(self.__dict__["n"] + 1, dtype=self.dtype, ctx=self._ctx)


class Geometric(_Trials):
    """The number of failures before the first success, whose probability is `prob`, or `sigmoid(logit)`."""

    law, names = "geometric", ("prob",)
    domains: ClassVar[Mapping[str, Domain]] = {"logit": DISTRIBUTIONS["geometric_by_logit"].parameters[0].domain}

    def __init__(self, prob: Any = None, logit: Any = None, validate_args: Flag = None) -> None:
        super().__init__(prob, logit, validate_args)

    # The law is NumPy's, which counts the success too.

    @property
    def support(self) -> Constraint:
        return constraint.NonNegativeInteger()

    def _sample(self, batch: Shape, key: Any) -> Array:
        return self._draw(batch, key, self.dtype) - 1

    def _rounded(self, draws: Array) -> Array:
        return super()._rounded(draws - 1)

    def _log_prob(self, x: Array) -> Array:
        return self._law_log_prob(x + 1)

    def _cdf(self, x: Array) -> Array:
        return super()._cdf(x + 1)

    def _icdf(self, p: Array) -> Array:
        return super()._icdf(p) - 1

    def _mean(self) -> Array:
        return np.exp(-self._logit())  # Unlike the law's mean less 1, it keeps its digits when it is small.


class NegativeBinomial(Declared, WithAChance):
    """The number of successes before `n` failures, where a success has the probability `prob`, or `sigmoid(logit)`."""

    law, names = "negative_binomial_by_logit", ("n", "logit")
    domains: ClassVar[Mapping[str, Domain]] = {
        "prob": Domain(PROBABILITY.low, math.nextafter(1, 0), "0 or more, and below 1"),
        "logit": Domain(-math.inf, FINITE.high, "finite or -inf"),
    }

    def __init__(self, n: Any, prob: Any = None, logit: Any = None, validate_args: Flag = None) -> None:
        super().__init__(validate_args, n=n, **one_of(prob=prob, logit=logit))

    def _operands(self) -> list[Any]:
        """The law's own chance is that of a failure. As `1 - prob`, a small `prob` would lose its digits."""
        return [self.__dict__["n"], -self._logit()]

    def _check_conditions(self) -> None:
        """The law's condition is the range of its sampler, which refuses by itself."""


class Poisson(Declared, ExponentialFamily):
    """The Poisson distribution with mean `rate`."""

    law, names = "poisson", ("rate",)

    def __init__(self, rate: Any = 1.0, validate_args: Flag = None) -> None:
        super().__init__(validate_args, rate=rate)
