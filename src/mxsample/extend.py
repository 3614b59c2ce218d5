"""All that the author of an operator or a distribution needs. docs/extending.md is the guide."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from mxsample import ndarray, symbol
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError, bad_element
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import (
    broadcast_shape,
    declared_type,
    promoted_type,
    same_shape,
    shape_from,
    type_from,
)
from mxsample.engine.kernels.language import device
from mxsample.engine.kernels.precision import real
from mxsample.engine.kernels.validation import FINITE, LOCATION, NON_NEGATIVE, POSITIVE, PROBABILITY, SCALE, Domain
from mxsample.engine.params import (
    BOOLEAN,
    COUNT,
    DTYPE,
    INTEGER,
    INTEGER_TUPLE,
    NUMBER,
    REAL,
    REQUIRED,
    SHAPE,
    TEXT,
    Kind,
    Param,
    Role,
    one_of,
)
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Compute, Example, FGradient, Kernel, Operator, Values, find_op, register
from mxsample.engine.resources import PARALLEL_RANDOM, RANDOM, TEMP_SPACE, Layout, Resource
from mxsample.ops.math.elementary import exp, expm1, log, log1p, sincospi
from mxsample.ops.random.bits.noise import CENTRED, EXPONENTIAL, NORMAL, UNIFORM
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.declare.streams import noise_source
from mxsample.ops.random.distribution import Affine, Condition, Distribution, Parameter, between
from mxsample.ops.tensor.declare import float_type

__all__ = [
    "BOOLEAN",
    "CENTRED",
    "COUNT",
    "DTYPE",
    "EXPONENTIAL",
    "FINITE",
    "INTEGER",
    "INTEGER_TUPLE",
    "LOCATION",
    "NON_NEGATIVE",
    "NORMAL",
    "NUMBER",
    "PARALLEL_RANDOM",
    "POSITIVE",
    "PROBABILITY",
    "RANDOM",
    "REAL",
    "SCALE",
    "SHAPE",
    "TEMP_SPACE",
    "TEXT",
    "UNIFORM",
    "Affine",
    "ArgumentError",
    "Call",
    "Condition",
    "Distribution",
    "Domain",
    "Entry",
    "Example",
    "Kind",
    "Layout",
    "Node",
    "Operator",
    "Param",
    "Parameter",
    "Role",
    "Values",
    "apply",
    "bad_element",
    "between",
    "broadcast_shape",
    "declared_type",
    "device",
    "exp",
    "expm1",
    "float_type",
    "log",
    "log1p",
    "noise_source",
    "one_of",
    "promoted_type",
    "real",
    "register_distribution",
    "register_op",
    "same_shape",
    "shape_from",
    "sincospi",
    "type_from",
    "zero_gradient",
]

_FIELDS = [field.name for field in dataclasses.fields(Operator)]
_SEQUENCES: dict[str, tuple[type, str]] = {
    "aliases": (str, "names"),
    "inputs": (str, "names"),
    "params": (Param, "Params"),
    "resources": (Resource, "RANDOM, PARALLEL_RANDOM and TEMP_SPACE"),
    "requests": (str, '"write", "add" and "null"'),
    "mutates": (int, "positions of inputs"),
    "examples": (Example, "Examples"),
}
_FUNCTIONS = {
    "cpu": "a function that takes the Call and returns the kernel",
    "gpu": "a function that takes the Call and returns the kernel",
    "infer_shape": "a rule such as same_shape, broadcast_shape or shape_from(function)",
    "infer_type": "a rule such as promoted_type, float_type or type_from(function)",
    "gradient": "a function of (node, heads) that returns a gradient for each input, or zero_gradient",
    "rowwise": "a function that takes the Call and returns a bool",
}


def _compute_from(forward: Callable[..., Any]) -> Compute:
    """The compute function, for either device, that stores what `forward(xp, *inputs, **params)` returns."""

    def compute(call: Call) -> Kernel:
        op, xp, outputs = call.op, call.xp, call.outputs
        fixed = {param.name: getattr(call.params, param.name) for param in op.params if param.role is Role.STRUCTURE}
        fixed.pop("num_args", None)
        fixed |= {"is_train": call.params.is_train} if op.uses_train_mode else {}
        passed = [param.name for param in op.value_params]

        def kernel(*arguments: Any) -> None:
            given, targets = arguments[: -len(outputs)], arguments[-len(outputs) :]
            count = len(given) - len(passed)
            result = forward(xp, *given[:count], **dict(zip(passed, given[count:], strict=True)), **fixed)
            results = result if isinstance(result, tuple | list) else [result]
            shapes = [getattr(each, "shape", None) for each in results]
            if shapes != [spec.shape for spec in outputs]:
                expected = [spec.shape for spec in outputs]
                raise ArgumentError(f"forward returned arrays of shapes {shapes}, but infer_shape gives {expected}")
            for target, each in zip(targets, results, strict=True):
                target[...] = each

        return kernel

    return compute


def _checked_gradient(gradient: FGradient) -> FGradient:
    def checked(node: Node, heads: Sequence[Entry]) -> Sequence[Entry | None]:
        assert node.op is not None
        result: Any = gradient(node, heads)
        gradients = [result] if isinstance(result, Entry) or not isinstance(result, list | tuple) else list(result)
        names = node.op.input_names(node.params)[: len(node.inputs) - node.op.is_keyed(node.params)]
        if len(gradients) != len(names) or not all(isinstance(each, Entry | None) for each in gradients):
            raise ArgumentTypeError(
                f"its gradient function returned {result!r:.200}, but must return one entry, or None for zero, "
                f"for each of: {', '.join(names)}"
            )
        return gradients

    return checked


def _parts_from(forward: Callable[..., Any], parts: dict[str, Any]) -> dict[str, Any]:
    """What a `forward` function settles: both devices, the text, and the inputs, which are its other arguments."""
    if not callable(forward):
        raise ArgumentTypeError(f"forward is {forward!r:.100}, but must be a function of (xp, *inputs, **params)")
    for name in parts.keys() & {"cpu", "gpu", "resources", "requests", "mutates"}:
        raise ArgumentError(f"{name}= is for operators with kernels: drop it, or replace forward by cpu= and gpu=")
    signature = inspect.signature(forward)
    params = [param.name for param in parts.get("params", ()) if param.name != "num_args"]
    params += ["is_train"] * bool(parts.get("uses_train_mode"))
    positional = [name for name, item in signature.parameters.items() if item.kind <= item.POSITIONAL_OR_KEYWORD]
    compute = _compute_from(forward)
    inputs = tuple(name for name in positional[1:] if name not in params)
    parts = {"doc": inspect.getdoc(forward) or "", "inputs": inputs, "cpu": compute, "gpu": compute, **parts}
    for name in inputs:
        default = signature.parameters[name].default
        if default is not inspect.Parameter.empty and name in parts["inputs"] and parts.get("select_inputs") is None:
            raise ArgumentTypeError(
                f"{name} has a default, but would be an input, which is required: "
                f"add params=[Param({name!r}, REAL, {default!r:.100})] with the kind that fits, or drop the default"
            )
    if not (parts["inputs"] or params or parts.get("variadic")):
        raise ArgumentTypeError("forward takes no arrays: its first argument is the array module, as in (xp, data)")
    try:
        signature.bind(None, *parts["inputs"], **dict.fromkeys(params))
    except TypeError as error:
        expected = ", ".join(["xp", *parts["inputs"], *params])
        raise ArgumentTypeError(f"forward must take ({expected}), but: {error}") from None
    return parts


def _record(name: str, forward: Callable[..., Any] | None, parts: dict[str, Any]) -> Operator:
    for unknown in parts.keys() - set(_FIELDS):
        raise ArgumentTypeError(f"an operator has no part {unknown!r}; the parts are: {', '.join(_FIELDS[1:])}")
    for part in parts.keys() & _SEQUENCES.keys():
        kind, expected = _SEQUENCES[part]
        items = [parts[part]] if isinstance(parts[part], kind) else parts[part]
        if not isinstance(items, list | tuple) or not all(isinstance(item, kind) for item in items):
            raise ArgumentTypeError(f"{part} is {parts[part]!r:.200}, but must be a list of {expected}")
        parts[part] = tuple(items)
    if forward is not None:
        parts = _parts_from(forward, parts)
    if parts.get("cpu") is None:
        raise ArgumentTypeError(f"add forward=, a function of (xp, *inputs, **params), or cpu=, {_FUNCTIONS['cpu']}")
    if parts.get("infer_shape") is None:
        raise ArgumentTypeError(f"add infer_shape=, {_FUNCTIONS['infer_shape']}")
    for part, expected in _FUNCTIONS.items():
        if not (parts.get(part) is None or callable(parts[part])):
            raise ArgumentTypeError(f"{part} is {parts[part]!r:.100}, but must be {expected}")
    for param in parts.get("params", ()):
        if not isinstance(param.kind, Kind):
            raise ArgumentTypeError(
                f"the kind of {param.name} is {param.kind!r}, but must be one such as REAL or SHAPE"
            )
        if param.default is not REQUIRED:
            param.parse(param.default)
    for word in (name, *parts.get("aliases", ())):
        for module in (ndarray, symbol):
            if isinstance(word, str) and find_op(word) is None and hasattr(module, word):
                raise ArgumentError(f"the name {word!r} is taken by {module.__name__}.{word}: choose another")
    if parts.get("gradient") not in (None, zero_gradient):
        parts["gradient"] = _checked_gradient(parts["gradient"])
    return Operator(name, **{"doc": "", **parts})


def register_op(name: str | Operator, forward: Callable[..., Any] | None = None, **parts: Any) -> Operator:
    """Add an operator to `nd`, `sym`, autograd and saved graphs, and return its record.

    `parts` are the fields of `Operator`, or `name` is a whole one. `infer_shape` is required, and so is one of:

    - `forward(xp, *inputs, **params)`, which returns the result, or a tuple of them, computed with the array module
      `xp`. It serves both devices, names the inputs and gives the docstring. It must not change its inputs.
    - `cpu(call)`, and optionally `gpu(call)`, which return kernels that fill the outputs and may use resources.
    """
    if isinstance(name, Operator):
        name, parts = name.name, {field: getattr(name, field) for field in _FIELDS[1:]} | parts
    try:
        record = _record(name, forward, parts)
    except MXNetError as error:
        raise error.within(f"cannot register {name}") from None
    return register(record)
