"""The public functions, which settle where a call runs, its key and `out=`, and then call its operator."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad

from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError, UnsupportedError
from mxsample.engine.registry import operator_names
from mxsample.ndarray.ndarray import NDArray
from mxsample.ops.random.front import NAMESPACES
from mxsample.pytorch import operators
from mxsample.pytorch.calls import KEY_RANGE, Arguments, Function, real_dtype_of
from mxsample.pytorch.direct import try_directly
from mxsample.pytorch.tensors import device_of


def function_names() -> list[str]:
    samplers = [name for name in NAMESPACES["random"] if name not in ("Table", "warm_up")]  # They return no arrays.
    return [*samplers, *(name for name in operator_names() if name.startswith("random_pdf_"))]


def _function_named(name: str) -> Function:
    if name in NAMESPACES["random"]:
        body = NAMESPACES["random"][name]
        return Function(name, body, inspect.signature(functools.partial(body, None)))

    def density(front: Any, *arguments: Any, **keywords: Any) -> Any:
        return getattr(front, name)(*arguments, **keywords)

    density.__doc__ = getattr(NDArray._front, name).__doc__
    return Function(name, density, inspect.signature(getattr(NDArray._front, name)))


def _bind(function: Function, given: tuple[Any, ...], keywords: dict[str, Any]) -> Arguments:
    names: Any = range(len(given)) if function.takes_unnamed else function.positional
    if len(given) > len(names) or (function.takes_unnamed and any(map(torch.is_tensor, given[2:]))):
        raise ArgumentTypeError("there are too many positional arguments: pass the last ones by name")
    arguments = dict(zip(names, given, strict=False), **keywords)
    if len(arguments) < len(given) + len(keywords):
        raise ArgumentTypeError("an argument is given both by position and by name")
    return arguments


def _device_for(arguments: Arguments, generator: torch.Generator | None) -> torch.device:
    """It takes `ctx` and `device` out. As in PyTorch, a CPU tensor with no axes goes with tensors on any device."""
    places = [arguments.pop("device", None), arguments.pop("ctx", None)]
    tensors = [value for value in arguments.values() if isinstance(value, torch.Tensor)]
    places += [tensor.device for tensor in tensors if tensor.ndim or not tensor.is_cpu]
    places += [generator and generator.device, *(tensor.device for tensor in tensors)]
    place = next((place for place in places if place is not None), None)
    return device_of(torch.get_default_device() if place is None else place)


def _placed(name: Any, value: Any, device: torch.device) -> Any:
    if isinstance(value, np.ndarray | NDArray):
        return torch.tensor(np.asarray(value), device=device)
    if isinstance(value, torch.Tensor) and value.device != device:
        if value.ndim:
            raise ArgumentError(f"{name} is on {value.device}, but the call is on {device}: move it with to()")
        return value.to(device)
    return value


def _through_operator(function: Function, arguments: Arguments) -> Any:
    generator, out = arguments.pop("generator", None), arguments.get("out")
    targets = list(out) if isinstance(out, list | tuple) else [] if out is None else [out]
    if not all(map(torch.is_tensor, targets)):
        raise ArgumentTypeError("out must be a tensor, or a list of them")
    device = _device_for(arguments, generator)
    arguments = {name: _placed(name, value, device) for name, value in arguments.items() if name != "out" or targets}
    if function.follows_parameters and not targets and arguments.get("dtype") is None:
        arguments["dtype"] = real_dtype_of(arguments.values())
    if function.draws and arguments.get("key") is None:
        arguments["key"] = torch.randint(*KEY_RANGE, (2,), dtype=torch.int32, generator=generator, device=device)
    elif generator is not None:
        raise ArgumentTypeError(f"generator has no use {'beside key' if function.draws else 'here'}")

    tensors, sizes, text = operators.encode(arguments, function.name == "randn")
    if targets and torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        raise ArgumentError("a call with out= has no gradient, but one of its tensors requires one")
    if forward_ad._current_level >= 0 and any(forward_ad.unpack_dual(each).tangent is not None for each in tensors):
        raise UnsupportedError("it has no forward-mode derivative")
    results = operators.call(function, tensors, sizes, text, device)
    for target, result in zip(targets, results, strict=False):
        target.copy_(result)
    return out if targets else results[0] if len(results) == 1 else tuple(results)


@functools.cache
def public_function(name: str) -> Callable[..., Any]:
    function = _function_named(name)
    operators.register(function)

    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            result = try_directly(function, arguments, keywords)
            if result is None:
                return _through_operator(function, _bind(function, arguments, keywords))
        except MXNetError as error:
            raise error.within(name) from None
        return result

    def public(*arguments: Any, **keywords: Any) -> Any:
        if torch.compiler.is_dynamo_compiling():  # The compiler then runs our Python, and keeps only the operators.
            return torch._dynamo.nonstrict_trace(call)(*arguments, **keywords)
        return call(*arguments, **keywords)

    *parameters, last = function.signature.parameters.values()
    added = [inspect.Parameter("generator", last.KEYWORD_ONLY, default=None)] * function.draws
    parameters += [*added, last] if last.kind is last.VAR_KEYWORD else [last, *added]
    public.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    public.__name__ = public.__qualname__ = name
    public.__module__, public.__doc__ = "mxsample.pytorch", function.body.__doc__
    return public
