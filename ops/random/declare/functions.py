"""A law's public functions. They are generated, so that they have real signatures and cost next to nothing."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.kernels.codegen import generate_function, listed
from mxsample.engine.params import REQUIRED
from mxsample.ops.random.declare.declaration import Distribution
from mxsample.ops.random.declare.operators import numpy_names, numpy_operator_name
from mxsample.ops.random.front import Front

Function = Callable[..., Any]

# MXNet's versions of these have no dtype, so their next positional argument is the context.
_WITHOUT_POSITIONAL_DTYPE = ("logistic", "gumbel", "exponential", "rayleigh", "weibull", "pareto", "power", "f")
_FOLLOWING_THE_DTYPE_MODE = ("uniform", "normal", "lognormal", "gamma", "beta", "chisquare", "f")
_NUMBERS = (float, int, np.generic, type(None))


def is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS) or (isinstance(value, np.ndarray) and value.ndim == 0)


def default_dtype(F: Front, out: Any) -> str | None:
    """float64 after `npx.set_np(dtype=True)`, for the samplers that MXNet lets follow it."""
    return "float64" if out is None and F.array_class._prefers_float64() else None  # type: ignore[attr-defined]


def _function(law: Distribution, name: str, arguments: Sequence[str], body: list[str], doc: str) -> Function:
    scope = {f"_default{index}": parameter.default for index, parameter in enumerate(law.parameters)}
    scope |= {"_is_number": is_number, "_default_dtype": default_dtype}
    function = generate_function(name, ["F", *arguments, "**kwargs"], body, scope)
    function.__module__, function.__doc__ = __name__, f"{law.doc.strip()}\n\n{doc}"
    return function


def _declared(law: Distribution, names: Sequence[str], numpy: bool = False) -> list[str]:
    return [
        name if parameter.default is REQUIRED or (numpy and parameter.numpy_required) else f"{name}=_default{index}"
        for index, (name, parameter) in enumerate(zip(names, law.parameters, strict=True))
    ]


def _keywords(law: Distribution) -> tuple[list[str], str]:
    """The keyword-only arguments, and source that passes them on."""
    if law.discrete and law.log_density is not None:  # MXNet's graphs have no such attribute, so False is left unset.
        return ["get_prob=False", "key=None"], "get_prob=get_prob or None, key=key, **kwargs"
    return ["key=None"], "key=key, **kwargs"


def _describe(law: Distribution, names: Sequence[str]) -> str:
    pairs = zip(names, law.parameters, strict=True)
    return "".join(f"\n    {name} ({p.domain.text})" + (f": {p.doc}" if p.doc else "") for name, p in pairs)


def mxnet_function(law: Distribution) -> Function:
    names, (keywords, passed) = [parameter.name for parameter in law.parameters], _keywords(law)
    tests = [f"({name}.__class__ is float or {name}.__class__ is int or _is_number({name}))" for name in names]
    body = [
        f" if {' and '.join(tests) or True}:",
        "  if shape is None and out is None and not F.symbolic: shape = 1",
        f"  return F._random_{law.name}({listed(names)}shape, ctx, dtype, out=out, {passed})",
        f" return F._sample_{law.name}({listed(names)}shape, dtype, ctx, out=out, {passed})",
    ]
    arguments = [*_declared(law, names), "shape=None", "dtype=None", "ctx=None", "out=None", "*", *keywords]
    doc = "The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes."
    return _function(law, law.name, arguments, body, doc + _describe(law, names))


def like_function(law: Distribution) -> Function:
    names = [parameter.name for parameter in law.parameters]
    body = [f" return F._random_{law.name}_like(data, {listed(names)}out=out, key=key, **kwargs)"]
    doc = "The parameters are numbers, and the result has the shape and the dtype of `data`." + _describe(law, names)
    return _function(law, f"{law.name}_like", ["data", *_declared(law, names), "out=None", "*", "key=None"], body, doc)


def numpy_function(law: Distribution, batched: bool = False) -> Function:
    name, names, (keywords, passed) = law.numpy_name or law.name, numpy_names(law), _keywords(law)
    size, suffix = ("batch_shape", "_n") if batched else ("size", "")
    tail = ["ctx=None", "out=None", "*"]
    tail.insert(3 if name in _WITHOUT_POSITIONAL_DTYPE else 0, "dtype=None")
    body = [" if dtype is None: dtype = _default_dtype(F, out)"] * (name in _FOLLOWING_THE_DTYPE_MODE)
    body += [f" return F.{numpy_operator_name(law)}{suffix}({listed(names)}{size}, ctx, dtype, out=out, {passed})"]
    place = "`batch_shape` goes before their axes." if batched else "`size` is the shape of the whole result."
    doc = f"The parameters are numbers or arrays, and broadcast together. {place}{_describe(law, names)}"
    return _function(law, name + suffix, [*_declared(law, names, True), f"{size}=None", *tail, *keywords], body, doc)
