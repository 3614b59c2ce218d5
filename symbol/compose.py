"""The symbolic function of each operator, which adds a node to a graph."""

import functools
from collections.abc import Callable, Sequence
from inspect import Parameter, Signature
from typing import Any

from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.graph import HINTS, Entry, Node
from mxsample.engine.params import ARRAY
from mxsample.engine.registry import Operator, get_op
from mxsample.engine.signature import default_of, docstring, public_params
from mxsample.ndarray.base import is_array_like
from mxsample.symbol.nodes import (
    is_annotation,
    is_input_when_absent,
    parameters_among,
    parse_parameters,
    stored_attributes,
    visible_outputs,
)
from mxsample.symbol.scopes import current_attr_scope, current_name_manager


class SymbolBase:
    """The state of a Symbol: some outputs of a graph."""

    __slots__ = ("__weakref__", "_entries")

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = tuple(entries)


def single_entry(argument: str, symbol: Any) -> Entry:
    if not isinstance(symbol, SymbolBase):
        raise ArgumentTypeError(
            f"{argument} is of type {type(symbol).__name__}, but must be a Symbol: bind arrays to a sym.var"
        )
    if len(symbol._entries) != 1:
        raise ArgumentError(f"{argument} has {len(symbol._entries)} outputs, but must have one: index it to choose")
    return symbol._entries[0]


def _take_attributes(keywords: dict[str, Any]) -> dict[str, str]:
    """Remove from a call's keywords those that become attributes as they are, and add those of the open scopes."""
    attributes = current_attr_scope().get(keywords.pop("attr", None))
    for key in [key for key in keywords if key in HINTS or is_annotation(key)]:
        if (value := keywords.pop(key)) is not None:
            attributes[key] = str(value)
    return attributes and stored_attributes(attributes)


def _take_inputs(op: Operator, keywords: dict[str, Any]) -> dict[str, Entry]:
    """Remove the symbols from a call's keywords, and leave in their place the parameters that announce them."""
    names = [*(() if op.variadic else op.inputs), *["key"] * op.is_random]
    inputs = {name: single_entry(name, symbol) for name in names if (symbol := keywords.pop(name, None)) is not None}
    for name in op.operand_names:
        value = keywords.get(name)
        if isinstance(value, SymbolBase) or is_array_like(value):
            inputs[name], keywords[name] = single_entry(name, value), ARRAY
        elif value is None and is_input_when_absent(op.param_named[name]):
            keywords[name] = ARRAY
    if "key" in inputs:
        keywords["keyed"] = True
    return inputs


def _given_parameters(op: Operator, keywords: dict[str, Any]) -> dict[str, Any]:
    if "device" in keywords and "ctx" in op.param_named:
        keywords["ctx"] = keywords.pop("device") or keywords.get("ctx")
    if keywords.pop("out", None) is not None:
        raise ArgumentTypeError("a symbol takes no out=: use the symbol that the call returns")
    given = {}
    for name, value in keywords.items():
        param = op.param_named.get(name)
        if param is None and not (value is None and name in ("ctx", "device")):
            raise op.unknown_parameter(name)
        if isinstance(value, SymbolBase):
            raise ArgumentTypeError(f"{name} is a Symbol, but must be {op.param_named[name].kind.expected}")
        if param is not None and (value is not None or (param.nullable and default_of(param) is not None)):
            given[name] = value
    return given


def add_node(op: Operator, hint: str, arrays: Sequence[Any], keywords: dict[str, Any]) -> Node:
    """The node for one call. `arrays` are a variadic operator's. An input that is left out becomes a new variable."""
    name = keywords.pop("name", None)
    if name is not None and not isinstance(name, str):
        raise ArgumentTypeError(f"name is {name!r:.200}, but must be a string")
    attributes = _take_attributes(keywords)
    inputs = _take_inputs(op, keywords)
    if op.variadic:
        arrays = list(arrays)
        while f"arg{len(arrays)}" in keywords:
            arrays.append(keywords.pop(f"arg{len(arrays)}"))
        inputs |= {f"arg{index}": single_entry(f"input {index}", symbol) for index, symbol in enumerate(arrays)}
        keywords["num_args"] = len(arrays)
    given = _given_parameters(op, keywords)
    params, texts, input_names = parse_parameters(op, parameters_among(op, attributes) | given if attributes else given)
    for unused in inputs.keys() - input_names:
        raise ArgumentTypeError(f"{unused} is not used with these parameters")

    attributes |= texts
    name = current_name_manager().get(name, hint)
    entries = [
        inputs.get(input_name) or Node(None, name=f"{name}_{input_name}", attrs=dict(attributes)).output
        for input_name in input_names
    ]
    return Node(op, params, tuple(entries), name=name, attrs=attributes)


def signature_of(op: Operator) -> Signature:
    """As in `nd`, with `attr` in the place of `out`."""
    inputs = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None) for name in op.inputs]
    kind = Parameter.KEYWORD_ONLY if op.variadic else Parameter.POSITIONAL_OR_KEYWORD
    return Signature(
        [
            *([Parameter("data", Parameter.VAR_POSITIONAL)] if op.variadic else inputs),
            *(Parameter(param.name, kind, default=default_of(param)) for param in public_params(op)),
            *(Parameter(name, kind, default=None) for name in ("name", "attr")),
            *[Parameter("key", Parameter.KEYWORD_ONLY, default=None)] * op.is_random,
            Parameter("kwargs", Parameter.VAR_KEYWORD),
        ]
    )


def _named(positional_names: Sequence[str], args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    if len(args) > len(positional_names):
        raise ArgumentTypeError(f"it takes at most {len(positional_names)} positional arguments, but got {len(args)}")
    for name, value in zip(positional_names, args, strict=False):
        if name in kwargs:
            raise ArgumentTypeError(f"{name} is given both by position and by name")
        kwargs[name] = value
    return kwargs


def function(name: str, cls: type, hint: str | None = None) -> Callable[..., Any]:
    """The operator as a function of symbols that returns a `cls`. It names its nodes after `hint`, or else `name`."""
    return _function(get_op(name), name, cls, hint or name.lower())


@functools.cache
def _function(op: Operator, name: str, cls: type, hint: str) -> Callable[..., Any]:
    signature = signature_of(op)
    positional_names = [key for key, item in signature.parameters.items() if item.kind is item.POSITIONAL_OR_KEYWORD]

    def compose(*args: Any, **kwargs: Any) -> Any:
        try:
            if op.variadic:
                arrays = args[0] if len(args) == 1 and isinstance(args[0], list | tuple) else args
                return cls(visible_outputs(add_node(op, hint, arrays, kwargs)))
            return cls(visible_outputs(add_node(op, hint, (), _named(positional_names, args, kwargs))))
        except MXNetError as error:
            raise error.within(op.name) from None

    vars(compose)["__signature__"] = signature
    compose.__name__ = compose.__qualname__ = name
    compose.__doc__, compose.__module__ = docstring(op), "mxsample.symbol"
    return compose
