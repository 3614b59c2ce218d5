"""Binding the samplers' public functions, which are written once for arrays and symbols, to symbols."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import mxsample.ops  # noqa: F401 (registers the samplers)
from mxsample.ops.random.front import NAMESPACES, Front, bind_sampler
from mxsample.symbol.compose import function
from mxsample.symbol.symbol import Symbol


def _front(cls: type[Symbol], sampler: str) -> Front:
    def function_of(operator: str) -> Callable[..., Any]:
        # MXNet names these nodes after the sampler's function, and all others after their operator.
        if operator == f"_random_{sampler}" and sampler.endswith("_like"):
            return function(operator, cls, sampler)
        if (sampler, operator) == ("multinomial", "_sample_categorical"):
            return function(operator, cls, "_sample_multinomial")
        return function(operator, cls, operator.removesuffix("_by_scale").lower())

    return Front(cls, function_of, symbolic=True)


def _without_out(bound: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(bound)
    out = signature.parameters.get("out")
    if out is None:
        return bound
    position = list(signature.parameters).index("out") if out.kind is out.POSITIONAL_OR_KEYWORD else None

    @functools.wraps(bound)
    def sampler(*args: Any, **kwargs: Any) -> Any:
        if position is not None and len(args) > position:
            args = (*args[:position], None, *args[position:])
        return bound(*args, **kwargs)

    kept = [parameter for parameter in signature.parameters.values() if parameter is not out]
    vars(sampler)["__signature__"] = signature.replace(parameters=kept)
    return sampler


def publish_symbolic(scope: dict[str, Any], namespace: str, cls: type[Symbol]) -> tuple[Any, Any]:
    """The `__getattr__` and `__dir__` of a module, whose globals are `scope`, that offers one namespace of samplers."""

    def get(name: str) -> Any:
        bound = bind_sampler(namespace, name, _front(cls, name))
        if bound is None:
            raise AttributeError(f"{scope['__name__']} has no attribute {name!r}")
        return scope.setdefault(name, _without_out(bound))

    return get, lambda: sorted(NAMESPACES[namespace])
