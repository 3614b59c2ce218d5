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
from mxsample.ops.random.front import MAKERS, Front, check_keywords

Function = Callable[..., Any]

_NUMBERS = (float, int, np.generic, type(None))


def is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS) or (isinstance(value, np.ndarray) and value.ndim == 0)


def _for_any_front(write: Callable[..., Function]) -> Callable[..., Function]:
    """`write(source, ...)` as what makes a function of `F`, which each front of arrays then has written anew."""

    def make(*arguments: Any, **options: Any) -> Function:
        function = write(_Source(None), *arguments, **options)
        MAKERS[function] = lambda front: write(_Source(front, function), *arguments, **options)
        return function

    return make


class _Source:
    def __init__(self, front: Front | None, unbound: Function | None = None) -> None:
        self.front, self.unbound = front, unbound
        self.scope: dict[str, Any] = {"F": front, "_is_number": is_number}

    def returning(self, operator: str, arguments: Sequence[str], keywords: Sequence[str]) -> list[str]:
        """Source that ends with a call. Passing any keyword slows a small draw, even if it is unset."""
        call, look_up = f"F.{operator}({listed(arguments)}", []
        if self.front is not None:
            look_up, scope = getattr(self.front, operator).inlined(arguments)
            self.scope |= scope
        tests = [f"{name} is False" if name == "get_prob" else f"{name} is None" for name in keywords]
        # MXNet's graphs have no attribute get_prob, so False is left unset.
        passed = [f"{name}={name}{' or None' * (name == 'get_prob')}" for name in keywords]
        plain = [f"if {' and '.join(tests)} and not kwargs:", *indented([*look_up, f"return {call})"])]
        return [*plain, "if kwargs: _check_keywords(kwargs)", f"return {call}{listed(passed)}**kwargs)"]

    def function(self, law: Distribution, name: str, arguments: Sequence[str], body: list[str], doc: str) -> Function:
        self.scope |= {f"_default{index}": parameter.default for index, parameter in enumerate(law.parameters)}
        function = generate_function(name, [*["F"] * (self.front is None), *arguments, "**kwargs"], body, self.scope)
        self.scope["_check_keywords"] = functools.partial(check_keywords, self.unbound or function)
        self.scope["_check_choice"] = REPARAMETERIZE.parse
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


def _describe(law: Distribution, names: Sequence[str]) -> str:
    pairs = zip(names, law.parameters, strict=True)
    return "".join(f"\n    {name} ({p.domain.text})" + (f": {p.doc}" if p.doc else "") for name, p in pairs)


@_for_any_front
def mxnet_function(source: _Source, law: Distribution) -> Function:
    spelling, (keywords, passed) = spelling_of(law), _keywords(law)
    names, choice = spelling.names, [REPARAMETERIZE.name] * spelling.constant_in_mxnet
    tests = [f"({name}.__class__ is float or {name}.__class__ is int or _is_number({name}))" for name in names]
    body = []
    if not law.event:
        with_numbers = [
            "if shape is None and out is None and not F.symbolic: shape = 1",
            *(f"if {name} is not None: _check_choice({name})" for name in choice),
            *source.returning(f"_random_{spelling.stem}", [*names, "shape", "ctx", "dtype"], passed),
        ]
        body += [f"if {' and '.join(tests) or True}:", *indented(with_numbers)]
    body += source.returning(f"_sample_{spelling.stem}", [*names, "shape", "dtype", "ctx", *choice], passed)
    arguments = [*_declared(law, names), "shape=None", "dtype=None", "ctx=None", "out=None", "*", *keywords]
    doc = "The parameters are numbers or arrays, and broadcast together. `shape` goes after their axes"
    doc += f"{', and before those of one draw' * bool(law.event)}.{_describe(law, names)}"
    doc += "".join(f"\n    {name}: {REPARAMETERIZE.doc}" for name in choice)
    return source.function(law, law.name, [*arguments, *(f"{name}=None" for name in choice)], body, doc)


@_for_any_front
def like_function(source: _Source, law: Distribution) -> Function:
    spelling = spelling_of(law)
    names, name = spelling.names, f"{spelling.stem}_like"
    body = source.returning(f"_random_{name}", ["data", *names], ["out", "key"])
    doc = "The parameters are numbers, and the result has the shape and the dtype of `data`." + _describe(law, names)
    return source.function(law, name, ["data", *_declared(law, names), "out=None", "*", "key=None"], body, doc)


@_for_any_front
def numpy_function(source: _Source, law: Distribution, batched: bool = False) -> Function:
    spelling, (keywords, passed) = spelling_of(law), _keywords(law)
    names, (size, suffix) = spelling.numpy, ("batch_shape", "_n") if batched else ("size", "")
    tail = ["ctx=None", "out=None", "*"]
    tail.insert(3 if spelling.dtype_by_keyword else 0, "dtype=None")
    # After npx.set_np(dtype=True), for the samplers that MXNet lets follow it.
    body = ["if dtype is None and out is None and F.array_class._prefers_float64(): dtype = 'float64'"]
    body *= spelling.follows_dtype_mode
    body += [f"if size is None and out is not None: size = out.shape[:-{len(law.event)}]"] * bool(law.event)
    body += source.returning(f"{spelling.numpy_operator}{suffix}", [*names, size, "ctx", "dtype"], passed)
    place = "`batch_shape` goes before their axes." if batched else "`size` is the shape of all the draws."
    doc = f"The parameters are numbers or arrays, and broadcast together. {place}{_describe(law, names)}"
    arguments = [*_declared(law, names, spelling.numpy_required), f"{size}=None", *tail, *keywords]
    return source.function(law, (law.numpy_name or law.name) + suffix, arguments, body, doc)
