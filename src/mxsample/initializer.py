"""`mx.init`: the ways to give a parameter its first values. All of them draw from `mx.random`'s generator."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from mxsample import ndarray as nd
from mxsample.engine.errors import ArgumentError
from mxsample.named import NamedClasses, check_choice
from mxsample.ndarray import NDArray

_initializers = NamedClasses("initializer")
register, alias = _initializers.register, _initializers.alias

_FIXED_BY_SUFFIX = {"moving_mean": 0, "running_mean": 0, "moving_var": 1, "running_var": 1}


class InitDesc(str):
    """The name of an array to fill. `attrs["__init__"]`, if there is one, is the array's own initializer."""

    attrs: dict[str, Any]
    global_init: Any

    def __new__(cls, name: str, attrs: dict[str, Any] | None = None, global_init: Any = None) -> Self:
        self = super().__new__(cls, name)
        self.attrs, self.global_init = attrs or {}, global_init
        return self


class Initializer:
    """Fills arrays in place. A subclass defines `_init_weight(name, array)`."""

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs
        vars(self).update(kwargs)

    def __call__(self, desc: str, arr: NDArray) -> None:
        """Fill `arr` with the initializer in `desc.attrs`, or else as the end of its name suggests."""
        if own := getattr(desc, "attrs", {}).get("__init__"):
            own = create(own)
            (own._init_weight if isinstance(own, Initializer) else own)(desc, arr)
        elif desc.endswith(suffixes := ("weight", "bias", "gamma", "beta")):
            getattr(self, f"_init_{next(filter(desc.endswith, suffixes))}")(desc, arr)
        elif desc.endswith(tuple(_FIXED_BY_SUFFIX)):
            arr[...] = _FIXED_BY_SUFFIX[next(filter(desc.endswith, _FIXED_BY_SUFFIX))]
        else:
            self._init_default(desc, arr)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _init_weight(name, array)")

    def _init_zero(self, name: str, arr: NDArray) -> None:
        arr[...] = 0

    def _init_one(self, name: str, arr: NDArray) -> None:
        arr[...] = 1

    _init_bias = _init_beta = _init_zero
    _init_gamma = _init_one

    def _init_default(self, name: str, arr: NDArray) -> None:
        raise ArgumentError(f"cannot tell how to fill {name!r}: end its name in weight, bias, gamma or beta")

    def set_verbosity(self, verbose: bool = False, print_func: Any = None) -> Self:
        """Accepted for MXNet's sake, and ignored."""
        return self

    def dumps(self) -> str:
        """The class and its arguments as JSON, which `create` reads."""
        return json.dumps([type(self).__name__.lower(), self._kwargs], default=lambda array: array.tolist())


def create(init: Any, *args: Any, **kwargs: Any) -> Any:
    """The initializer for a name such as "zeros", for a result of `dumps`, or for an initializer itself."""
    if callable(init) and not isinstance(init, type):
        return init
    if isinstance(init, str) and init.startswith("["):
        init, kwargs = json.loads(init)
    return _initializers.create(init, *args, **kwargs)


@alias("zeros")
class Zero(Initializer):
    """Zeros."""

    _init_weight = Initializer._init_zero


@alias("ones")
class One(Initializer):
    """Ones."""

    _init_weight = Initializer._init_one


@register
class Constant(Initializer):
    """A number, or an array that broadcasts to the parameter."""

    value: Any

    def __init__(self, value: Any) -> None:
        super().__init__(value=value)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[...] = self.value


def _fill_uniform(arr: NDArray, bound: float) -> None:
    arr[...] = nd.random.uniform(-bound, bound, arr.shape, _drawn_as(arr), arr.context)


def _fill_normal(arr: NDArray, deviation: float) -> None:
    arr[...] = nd.random.normal(0, deviation, arr.shape, _drawn_as(arr), arr.context)


def _drawn_as(arr: NDArray) -> Any:
    return arr.dtype if np.dtype(arr.dtype).kind == "f" else np.float32


def _check_matrix(initializer: Initializer, name: str, arr: NDArray) -> None:
    if arr.ndim < 2:
        raise ArgumentError(
            f"{type(initializer).__name__} needs two axes or more, but {name!r} has shape {arr.shape}: "
            "give that parameter its own init="
        )


@register
class Uniform(Initializer):
    """Uniform between `-scale` and `scale`."""

    scale: float

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _fill_uniform(arr, self.scale)


@register
class Normal(Initializer):
    """Normal, with mean 0 and standard deviation `sigma`."""

    sigma: float

    def __init__(self, sigma: float = 0.01) -> None:
        super().__init__(sigma=sigma)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _fill_normal(arr, self.sigma)


@register
class Xavier(Initializer):
    """Draws of scale `sqrt(magnitude / fan)` (Glorot and Bengio, 2010). The fan counts inputs, outputs or both."""

    rnd_type: str
    factor_type: str
    magnitude: float

    def __init__(self, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3) -> None:
        check_choice("rnd_type", rnd_type, "uniform", "gaussian")
        check_choice("factor_type", factor_type, "avg", "in", "out")
        super().__init__(rnd_type=rnd_type, factor_type=factor_type, magnitude=magnitude)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _check_matrix(self, name, arr)
        outputs, inputs, *window = arr.shape
        fan = {"avg": (inputs + outputs) / 2, "in": inputs, "out": outputs}[self.factor_type] * math.prod(window)
        (_fill_uniform if self.rnd_type == "uniform" else _fill_normal)(arr, math.sqrt(self.magnitude / fan))


@register
class MSRAPrelu(Xavier):
    """Normal draws for layers before a rectifier of this negative `slope` (He and others, 2015)."""

    def __init__(self, factor_type: str = "avg", slope: float = 0.25) -> None:
        super().__init__("gaussian", factor_type, 2 / (1 + slope**2))
        self._kwargs = {"factor_type": factor_type, "slope": slope}


@register
class Orthogonal(Initializer):
    """`scale` times a random matrix with orthonormal rows or columns (Saxe and others, 2014)."""

    scale: float
    rand_type: str

    def __init__(self, scale: float = 1.414, rand_type: str = "uniform") -> None:
        check_choice("rand_type", rand_type, "uniform", "normal")
        super().__init__(scale=scale, rand_type=rand_type)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        noise = nd.empty((arr.shape[0], math.prod(arr.shape[1:])), dtype="float64")
        (_fill_uniform if self.rand_type == "uniform" else _fill_normal)(noise, 1)
        left, _, right = np.linalg.svd(noise.asnumpy(), full_matrices=False)
        arr[...] = self.scale * (left @ right).reshape(arr.shape)


@register
class LSTMBias(Initializer):
    """Zeros, with `forget_bias` in the second quarter, which is an LSTM's forget gate."""

    forget_bias: float

    def __init__(self, forget_bias: float = 1.0) -> None:
        super().__init__(forget_bias=forget_bias)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[...] = 0
        arr[len(arr) // 4 : len(arr) // 2] = self.forget_bias


class Mixed:
    """Fills each array with the initializer of the first regular expression that matches its name."""

    def __init__(self, patterns: Sequence[str], initializers: Sequence[Callable[[str, NDArray], None]]) -> None:
        if len(patterns) != len(initializers):
            raise ArgumentError(f"there are {len(patterns)} patterns, but {len(initializers)} initializers")
        self.map = list(zip(map(re.compile, patterns), initializers, strict=True))

    def __call__(self, name: str, arr: NDArray) -> None:
        for pattern, init in self.map:
            if pattern.match(name):
                return init(str(name), arr)
        raise ArgumentError(f"no pattern matches {name!r}: end the patterns with '.*'")


class Load:
    """Fills arrays from a dict or a file of arrays, by name, and the others with `default_init`."""

    def __init__(self, param: Any, default_init: Any = None, verbose: bool = False) -> None:
        self.param = without_roles(param if isinstance(param, Mapping) else nd.load(param))
        self.default_init = default_init

    def __call__(self, name: str, arr: NDArray) -> None:
        if name not in self.param:
            if self.default_init is None:
                raise ArgumentError(f"there is no saved array for {name!r}, and no default_init")
            self.default_init(str(name), arr)
        elif self.param[name].shape != arr.shape:
            raise ArgumentError(f"{name!r} has shape {arr.shape}, but the saved array has {self.param[name].shape}")
        else:
            arr[...] = self.param[name]


def without_roles(arrays: Any) -> dict[str, Any]:
    """The arrays of a checkpoint, without the "arg:" or "aux:" that an exported graph puts before each name."""
    if not isinstance(arrays, Mapping) and arrays:
        raise ArgumentError("the arrays have no names, so they cannot be matched to parameters")
    return {re.sub("^(arg|aux):", "", name): array for name, array in dict(arrays).items()}
