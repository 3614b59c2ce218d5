"""The basic layers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mxsample.engine.dtypes import as_dtype
from mxsample.engine.inference import normalize_axis
from mxsample.gluon.hybrid import HybridBlock, ops_of
from mxsample.gluon.nn.activations import Activation
from mxsample.gluon.parameter import Parameter

__all__ = ["BatchNorm", "Dense", "Dropout", "Embedding", "Flatten", "LayerNorm"]


class Dense(HybridBlock):
    """`activation(x @ weight.T + bias)`. With `flatten` each example is one row; without, the last axis is used."""

    def __init__(
        self,
        units: int,
        activation: str | None = None,
        use_bias: bool = True,
        flatten: bool = True,
        dtype: DTypeLike = "float32",
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_units: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._units, self._in_units, self._flatten = units, in_units, flatten
        get, common = self.params.get, {"dtype": dtype, "allow_deferred_init": True}
        self.weight = get("weight", shape=(units, in_units), init=weight_initializer, **common)
        self.bias = get("bias", shape=(units,), init=bias_initializer, **common) if use_bias else None
        with self.name_scope():
            self.act = None if activation is None else Activation(activation, prefix=f"{activation}_")

    def _described(self) -> str:
        return f"{self.weight.shape[1] or None} -> {self._units}, {self.act or 'linear'}"

    def infer_shape(self, x: Any, *args: Any) -> None:
        self.weight.shape = self._units, math.prod(x.shape[1:]) if self._flatten else x.shape[-1]

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        y = ops_of(x).FullyConnected(x, weight, bias, self._units, bias is None, self._flatten, name="fwd")
        return y if self.act is None else self.act(y)


class Embedding(HybridBlock):
    """The row of a learned table for each index. The gradient is dense, whatever `sparse_grad` says."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: DTypeLike = "float32",
        weight_initializer: Any = None,
        sparse_grad: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._input_dim, self._output_dim = input_dim, output_dim
        self.weight = self.params.get("weight", shape=(input_dim, output_dim), init=weight_initializer, dtype=dtype)

    def _described(self) -> str:
        return f"{self._input_dim} -> {self._output_dim}, {as_dtype(self.weight.dtype)}"

    def hybrid_forward(self, F: Any, x: Any, weight: Any) -> Any:
        return ops_of(x).Embedding(x, weight, self._input_dim, self._output_dim, self.weight.dtype, name="fwd")


class Dropout(HybridBlock):
    """In training, sets the share `rate` of the elements to 0 and scales up the others. `axes` share one mask."""

    def __init__(self, rate: float, axes: Sequence[int] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._rate, self._axes = rate, tuple(axes)

    def _described(self) -> str:
        return f"p = {self._rate}, axes={self._axes}"

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return ops_of(x).Dropout(x, self._rate, axes=self._axes, name="fwd") if self._rate else x


class Flatten(HybridBlock):
    """Each example as one row."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return ops_of(x).Flatten(x)


class _Normalization(HybridBlock):
    """A layer whose parameters each have one element for each position along an axis."""

    def __init__(self, axis: int, epsilon: float, in_channels: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._axis, self._epsilon, self._in_channels = axis, epsilon, in_channels

    def _vector(self, name: str, init: Any, is_learned: bool) -> Parameter:
        request = "write" if is_learned else "null"
        return self.params.get(name, grad_req=request, shape=self._in_channels, init=init, allow_deferred_init=True)

    def _described(self) -> str:
        return f"axis={self._axis}, eps={self._epsilon}, in_channels={self.params.get('gamma').shape[0] or None}"

    def infer_shape(self, x: Any, *args: Any) -> None:
        for param in self._reg_params.values():
            param.shape = x.shape[normalize_axis(self._axis, x.ndim)]


class BatchNorm(_Normalization):
    """Normalises each channel over the batch in training, and otherwise by the running statistics that it keeps."""

    def __init__(
        self,
        axis: int = 1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(axis, epsilon, in_channels, **kwargs)
        self._kwargs = {"momentum": momentum, "fix_gamma": not scale, "use_global_stats": use_global_stats}
        self.gamma = self._vector("gamma", gamma_initializer, scale)
        self.beta = self._vector("beta", beta_initializer, center)
        self.running_mean = self._vector("running_mean", running_mean_initializer, False)
        self.running_var = self._vector("running_var", running_variance_initializer, False)
        for param in self._reg_params.values():  # Setting grad_req on a whole model must not reach these.
            param._differentiable = param.grad_req != "null"

    def cast(self, dtype: DTypeLike) -> None:
        """Its parameters are never narrower than float32."""
        super().cast(np.promote_types(as_dtype(dtype), np.float32))

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any) -> Any:
        arrays = x, gamma, beta, running_mean, running_var
        return ops_of(x).BatchNorm(*arrays, eps=self._epsilon, axis=self._axis, name="fwd", **self._kwargs)


class LayerNorm(_Normalization):
    """Normalises each example along `axis`."""

    def __init__(
        self,
        axis: int = -1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(axis, epsilon, in_channels, **kwargs)
        self.gamma = self._vector("gamma", gamma_initializer, scale)
        self.beta = self._vector("beta", beta_initializer, center)

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        return ops_of(x).LayerNorm(x, gamma, beta, self._axis, self._epsilon)
