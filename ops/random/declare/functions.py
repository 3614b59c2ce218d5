"""A law's public functions. They are generated, so that they have real signatures and cost next to nothing."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.kernels.codegen import generate_function, indented, listed
from mxsample.engine.params import REQUIRED
from mxsample.ops.random.declare.reparameterization import REPARAMETERIZE
from mxsample.ops.random.declare.spelling import spelling_of
from mxsample.ops.random.distribution import Distribution
from mxsample.ops.random.front import Front, check_keywords

Function = Callable[..., Any]

_NUMBERS = (float, int, np.generic, type(None))


def is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS) or (isinstance(value, np.ndarray) and value.ndim == 0)


def default_dtype(F: Front, out: Any) -> str | None:
    """float64 after `npx.set_np(dtype=True)`, for the samplers that MXNet lets follow it."""
    return "float64" if out is None and F.array_class._prefers_float64() else None  # type: ignore[attr-defined]


def _function(law: Distribution, name: str, arguments: Sequence[str], body: list[str], doc: str) -> Function:
    scope = {f"_default{index}": parameter.default for index, parameter in enumerate(law.parameters)}
    scope |= {"_is_number": is_number, "_default_dtype": default_dtype, "_check_choice": REPARAMETERIZE.parse}
    function = generate_function(name, ["F", *arguments, "**kwargs"], body, scope)
    scope["_check_keywords"] = functools.partial(check_keywords, function)
    function.__module__, function.__doc__ = __name__, f"{law.doc.strip()}\n\n{doc}"
    return function


def _declared(law: Distribution, names: Sequence[str], required: int = 0) -> list[str]:
    return [
        name if parameter.default is REQUIRED or index < required else f"{name}=_default{index}"
        for index, (name, parameter) in enumerate(zip(names, law.parameters, strict=True))
    ]


def _keywords(law: Distribution) -> tuple[list[str], list[str]]:
    """The keyword-only arguments, and the names of those that the operator gets by keyword."""
    offers_prob = law.discrete and law.has_density
    return [*["get_prob=False"] * offers_prob, "key=None"], ["out", *["get_prob"] * offers_prob, "key"]


def _returning(call: str, keywords: Sequence[str]) -> list[str]:
    """Source that ends a call with these keywords. Passing any slows a small draw, even if they are unset."""
    tests = [f"{name} is False" if name == "get_prob" else f"{name} is None" for name in keywords]
    # MXNet's graphs have no attribute get_prob, so False is left unset.
    passed = [f"{name}={name}{' or None' * (name == 'get_prob')}" for name in keywords]
    plain = f"if {' and '.join(tests)} and not kwargs: return {call})"
    return [plain, "if kwargs: _check_keywords(kwargs)", f"return {call}{listed(passed)}**kwargs)"]


def _describe(law: Distribution, names: Sequence[str]) -> str:
    pairs = zip(names, law.parameters, strict=True)
    return "".join(f"\n    {name} ({p.domain.text})" + (f": {p.doc}" if p.doc else "") for name, p in pairs)


def mxnet_function(law: Distribution) -> Function:
    spelling, (keywords, passed) = spelling_of(law), _keywords(law)
    names, choice = spelling.names, [REPARAMETERIZE.name] * spelling.constant_in_mxnet
    tests = [f"({name}.__class__ is float or {name}.__class__ is int or _is_number({name}))" for name in names]
    with_numbers = [
        "if shape is None and out is None and not F.symbolic: shape = 1",
        *(f"if {name} is not None: _check_choice({name})" for name in choice),
        *_returning(f"F._random_{spelling.stem}({listed(names)}shape, ctx, dtype, ", passed),
    ]
    body = [] if law.event else [f"if {' and '.join(tests) or True}:", *indented(with_numbers)]
    body += _returning(f"F._sample_{spelling.stem}({listed(names)}shape, dtype, ctx, {listed(choice)}", passed)
    arguments = [*_declared(law, names), "shape=None", "dtype=None", "ctx=None", "out=None", "*", *keywords]
    doc = "The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes"
    doc += f"{', and before those of one draw' * bool(law.event)}.{_describe(law, names)}"
    doc += "".join(f"\n    {name}: {REPARAMETERIZE.doc}" for name in choice)
    return _function(law, law.name, [*arguments, *(f"{name}=None" for name in choice)], body, doc)


def like_function(law: Distribution) -> Function:
    spelling = spelling_of(law)
    names, name = spelling.names, f"{spelling.stem}_like"
    body = _returning(f"F._random_{name}(data, {listed(names)}", ["out", "key"])
    doc = "The parameters are numbers, and the result has the shape and the dtype of `data`." + _describe(law, names)
    return _function(law, name, ["data", *_declared(law, names), "out=None", "*", "key=None"], body, doc)


def numpy_function(law: Distribution, batched: bool = False) -> Function:
    spelling, (keywords, passed) = spelling_of(law), _keywords(law)
    names, (size, suffix) = spelling.numpy, ("batch_shape", "_n") if batched else ("size", "")
    tail = ["ctx=None", "out=None", "*"]
    tail.insert(3 if spelling.dtype_by_keyword else 0, "dtype=None")
    body = ["if dtype is None: dtype = _default_dtype(F, out)"] * spelling.follows_dtype_mode
    body += [f"if size is None and out is not None: size = out.shape[:-{len(law.event)}]"] * bool(law.event)
    body += _returning(f"F.{spelling.numpy_operator}{suffix}({listed(names)}{size}, ctx, dtype, ", passed)
    place = "`batch_shape` goes before their axes." if batched else "`size` is the shape of all the draws."
    doc = f"The parameters are numbers or arrays, and broadcast together. {place}{_describe(law, names)}"
    arguments = [*_declared(law, names, spelling.numpy_required), f"{size}=None", *tail, *keywords]
    return _function(law, (law.numpy_name or law.name) + suffix, arguments, body, doc)
