"""The samplers' public functions, each written once for arrays and for symbols.

A function takes a `Front` as its first argument, `F`, and calls operators through it. Each of `nd.random`,
`sym.random`, `np.random` and their kin binds the functions of its namespace to its own front.
"""

import contextlib
import functools
import inspect
import numbers
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.graph import HINTS

Function = TypeVar("Function", bound=Callable[..., Any])


class Front:
    """`F.name` is the operator function of that name, for one kind of array: NDArray, np.ndarray or Symbol."""

    def __init__(self, array_class: type, function_of: Callable[[str], Any], symbolic: bool = False) -> None:
        self.array_class, self.symbolic, self._function_of = array_class, symbolic, function_of

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        function = self.__dict__[name] = self._function_of(name)
        return function


NAMESPACES: dict[str, dict[str, Callable[..., Any]]] = {"random": {}, "np": {}, "npx": {}, "contrib": {}}
"""By name, the functions of {nd,sym}.random, [sym.]np.random, [sym.]npx.random and {nd,sym}.contrib."""


MAKERS: dict[Callable[..., Any], Callable[[Front], Callable[..., Any]]] = {}
"""For a generated function, what generates it anew for one front of arrays. That is quicker than to be passed `F`."""


def sampler(*namespaces: str, name: str | None = None) -> Callable[[Function], Function]:
    """Publish `function(F, ...)` in some of the NAMESPACES, under its own name or under `name`."""

    def publish(function: Function) -> Function:
        public_name = name or function.__name__
        for namespace in namespaces:
            if public_name in NAMESPACES[namespace]:
                raise ArgumentError(f"there is already a sampler {public_name!r}: choose another name")
        for namespace in namespaces:
            NAMESPACES[namespace][public_name] = function
        function.__name__ = public_name
        return function

    return publish


def bind_sampler(namespace: str, name: str, front: Front) -> Callable[..., Any] | None:
    """The public function of that name with `front` bound to it, if there is one."""
    function = NAMESPACES[namespace].get(name)
    if function is None:
        return None
    make = None if front.symbolic else MAKERS.get(function)
    bound: Any = make(front) if make else functools.partial(function, front)
    bound.__signature__ = inspect.signature(bound)
    bound.__name__ = bound.__qualname__ = name
    bound.__doc__ = function.__doc__
    return bound


def publish_samplers(scope: dict[str, Any], namespace: str, front: Front) -> tuple[Any, Any]:
    """The `__getattr__` and `__dir__` of a module, whose globals are `scope`, that offers one namespace."""

    def get(name: str) -> Any:
        bound = bind_sampler(namespace, name, front)
        if bound is None:
            raise AttributeError(f"{scope['__name__']} has no attribute {name!r}")
        bound.__module__ = scope["__name__"]  # Pickle finds it by that.
        return scope.setdefault(name, bound)

    return get, lambda: sorted(NAMESPACES[namespace])


def check_keywords(function: Callable[..., Any], keywords: Iterable[str]) -> None:
    """Refuse a keyword that a sampler lacks, before its operator does so and lists parameters of its own."""
    for name in keywords:
        if name not in ("name", "attr", "ctx", "device", *HINTS) and not name.startswith("__"):
            own = list(inspect.signature(function).parameters.values())[1:]
            known = ", ".join(each.name for each in own if each.kind is not each.VAR_KEYWORD)
            raise ArgumentTypeError(
                f"{function.__name__}: there is no parameter {name!r:.100}; the parameters are: {known}"
            )


def is_shape(value: Any) -> bool:
    """Whether the second argument of `multinomial` is a shape, and not `p`: None, an int or a sequence of ints."""
    items = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return all(isinstance(item, numbers.Integral) for item in items)


def exact_list(value: Any) -> Any:
    """A list as a float64 array, which an operator does not round to float32. A bad list is left for it to refuse."""
    if isinstance(value, (list, tuple)):
        with contextlib.suppress(TypeError, ValueError):
            return np.array(value, np.float64)
    return value
