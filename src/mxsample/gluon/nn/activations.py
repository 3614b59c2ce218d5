"""Activation functions as blocks."""

from typing import Any

from mxsample import initializer
from mxsample.engine.errors import ArgumentError
from mxsample.engine.registry import get_op
from mxsample.gluon.hybrid import HybridBlock

__all__ = ["ELU", "GELU", "SELU", "Activation", "LeakyReLU", "PReLU", "SiLU", "Swish"]


class Activation(HybridBlock):
    """A function that the operator `Activation` knows, such as "relu", "sigmoid", "tanh" or "softrelu"."""

    def __init__(self, activation: str, **kwargs: Any) -> None:
        self._act_type = get_op("Activation").parse({"act_type": activation}).act_type
        super().__init__(**kwargs)

    def _alias(self) -> str:
        return self._act_type

    _described = _alias

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x._front.Activation(x, self._act_type, name="fwd")


class LeakyReLU(HybridBlock):
    """`x` above 0, and `alpha * x` below."""

    def __init__(self, alpha: float, **kwargs: Any) -> None:
        if not alpha >= 0:
            raise ArgumentError(f"alpha is {alpha}, but must be 0 or more")
        super().__init__(**kwargs)
        self._alpha = alpha

    def _described(self) -> str:
        return str(self._alpha)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x._front.LeakyReLU(x, act_type="leaky", slope=self._alpha, name="fwd")


class PReLU(HybridBlock):
    """A LeakyReLU that learns its slope: one, or one for each of `in_channels`."""

    def __init__(self, alpha_initializer: Any = None, in_channels: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.alpha = self.params.get(
            "alpha", shape=(in_channels,), init=alpha_initializer or initializer.Constant(0.25)
        )

    def hybrid_forward(self, F: Any, x: Any, alpha: Any) -> Any:
        return x._front.LeakyReLU(x, alpha, act_type="prelu", name="fwd")


class ELU(HybridBlock):
    """`x` above 0, and `alpha * (exp(x) - 1)` below."""

    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x._front.LeakyReLU(x, act_type="elu", slope=self._alpha)


class SELU(HybridBlock):
    """An ELU scaled so that it keeps mean 0 and variance 1 (Klambauer and others, 2017)."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x._front.LeakyReLU(x, act_type="selu", name="fwd")


class GELU(HybridBlock):
    """`x` times the standard normal distribution function of `x`."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x._front.LeakyReLU(x, act_type="gelu", name="fwd")


class Swish(HybridBlock):
    """`x * sigmoid(beta * x)`."""

    def __init__(self, beta: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._beta = beta

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x * x._front.sigmoid(x if self._beta == 1 else self._beta * x, name="fwd")


class SiLU(Swish):
    """`x * sigmoid(x)`."""
