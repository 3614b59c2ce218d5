"""Our functions as operators of `torch.library`, which PyTorch's autograd, compiler and exporter can work with.

An argument of ours may be a number or a tensor, which no schema can say. So every operator has the same one: the call's
tensors, its symbolic sizes, and JSON text that says where those go among the other arguments. The results come
last first, since `opcheck` fails on an operator that returns an integer tensor before a floating one.
"""

import json
from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import torch

from mxsample.engine.errors import ArgumentTypeError, UnsupportedError
from mxsample.pytorch import bfloat16, calls
from mxsample.pytorch.calls import Arguments, Function
from mxsample.pytorch.outlines import empty_results
from mxsample.pytorch.tensors import CPU, PLAIN_TENSORS, as_tensor, device_of, is_observed

_SCHEMA = "Tensor[] tensors, SymInt[] sizes, str arguments, Device device"
_SHAPES = ("shape", "size")
_library = torch.library.Library("mxsample", "DEF")
_functions: dict[str, Function] = {}


def encode(arguments: Arguments, sizes_are_unnamed: bool) -> tuple[list[torch.Tensor], list[Any], str]:
    tensors: list[torch.Tensor] = []
    sizes: list[torch.SymInt] = []

    def plain(value: Any, is_shape: bool) -> Any:
        if isinstance(value, torch.Tensor):
            tensors.append(value)
            return {"tensor": len(tensors) - 1}
        if isinstance(value, torch.SymInt) and is_shape:
            sizes.append(value)
            return {"size": len(sizes) - 1}
        if isinstance(value, list | tuple | range):
            return [plain(item, is_shape) for item in value]
        if isinstance(value, torch.dtype):
            return str(value).removeprefix("torch.")
        if isinstance(value, np.dtype | type):
            return np.dtype(value).name
        if isinstance(value, torch.SymInt | np.integer):
            return int(value)
        if isinstance(value, torch.SymFloat | np.floating):
            return float(value)
        if value is None or isinstance(value, int | float | str):
            return value
        raise ArgumentTypeError(
            f"{value!r:.100} cannot be an argument of a PyTorch operator: pass a tensor or a number"
        )

    pairs = [
        (name, plain(value, name in _SHAPES or (sizes_are_unnamed and isinstance(name, int))))
        for name, value in arguments.items()
    ]
    return tensors, sizes, json.dumps(pairs)


def _decode(tensors: Sequence[torch.Tensor], sizes: Sequence[Any], text: str) -> Arguments:
    def look_up(place: dict[str, int]) -> Any:
        return tensors[place["tensor"]] if "tensor" in place else sizes[place["size"]]

    return dict(json.loads(text, object_hook=look_up))


def _like_out(out: Any) -> list[torch.Tensor]:
    """An operator may not change its inputs, so `out` only lends its shape and dtype."""
    targets = out if isinstance(out, list) else [out]
    return [torch.empty_like(target, memory_format=torch.contiguous_format) for target in targets]


def _run(function: Function, tensors: Any, sizes: Any, text: str, device: torch.device) -> list[torch.Tensor]:
    if device.type == "meta":  # With no tensor among its arguments, PyTorch cannot tell.
        return _outline(function, tensors, sizes, text, device)
    arguments, is_rounded = bfloat16.in_float32(function, _decode(tensors, sizes, text))
    if "out" in arguments:
        targets = _like_out(arguments["out"])
        arguments["out"] = targets if isinstance(arguments["out"], list) else targets[0]
    results = calls.forward(function, arguments, device_of(device))
    if is_rounded and results[0].dtype is torch.float32:
        results[0] = bfloat16.rounded(function, arguments, results[0])
    return results[::-1]


def _outline(function: Function, tensors: Any, sizes: Any, text: str, device: torch.device) -> list[torch.Tensor]:
    given = _decode(tensors, sizes, text)
    if "out" in given:
        return _like_out(given["out"])[::-1]
    arguments, is_rounded = bfloat16.in_float32(function, given)
    results = empty_results(function, arguments, device)
    if is_rounded and results[0].dtype is torch.float32:
        results[0] = results[0].bfloat16()
    return results[::-1]


def _remember(ctx: Any, inputs: Any, output: Any = None) -> None:
    ctx.save_for_backward(*inputs[0])
    ctx.others = inputs[1:]
    ctx.set_materialize_grads(False)


def _pull_back(work: Any, name: str, ctx: Any, heads: Sequence[Any], wanted: Sequence[bool]) -> list[Any]:
    gradients = iter(work(name, list(ctx.saved_tensors), *ctx.others, list(heads)[::-1], list(wanted)))
    return [next(gradients) if is_wanted else None for is_wanted in wanted]


def register(function: Function) -> None:
    """Make the operator `torch.ops.mxsample.<name>`."""

    def backward(ctx: Any, heads: Sequence[Any]) -> Any:
        gradients = _pull_back(_backward_operator, function.name, ctx, heads, ctx.needs_input_grad[0])
        return gradients, *_no_gradients(ctx)[1:]

    _functions[function.name] = function
    _register(function.name, _SCHEMA, partial(_run, function), partial(_outline, function), backward, _remember)


def _names_of(text: str, wanted: Sequence[bool]) -> list[Any]:
    """Those of the arguments that are the wanted tensors, and None for one that is in a list."""
    name_of = {value["tensor"]: key for key, value in json.loads(text) if isinstance(value, dict) and "tensor" in value}
    return [name_of.get(index) for index, is_wanted in enumerate(wanted) if is_wanted]


def _recorded(function: Function, wanted: Any, tensors: Any, sizes: Any, text: str, device: Any) -> Any:
    """The call's Recording, if it is worth keeping. Under a checkpoint it would hold the memory that is to be saved."""
    is_checkpointed = torch._C._autograd._top_saved_tensors_default_hooks(False) is not None
    if is_checkpointed or device is not CPU or not any(wanted) or any(t.dtype is torch.bfloat16 for t in tensors):
        return None
    arguments, names = _decode(tensors, sizes, text), _names_of(text, wanted)
    is_plain = None not in names and "out" not in arguments and arguments.get("dtype") != "bfloat16"
    return calls.Recording(function, arguments, device, names) if is_plain else None


class _Undispatched(torch.autograd.Function):
    """An operator and its gradient, without the dispatcher, which would double the time of a small call.

    The first backward uses what forward recorded, unless a result has been changed. Any other makes the draw again.
    """

    @staticmethod
    def forward(ctx: Any, function: Function, others: Any, *tensors: torch.Tensor) -> Any:
        ctx.function, ctx.recording = function, _recorded(function, ctx.needs_input_grad[2:], tensors, *others)
        _remember(ctx, (tensors, *others))
        if ctx.recording is None:
            return tuple(_run(function, tensors, *others))
        results = tuple(map(as_tensor, ctx.recording.results[::-1]))
        ctx.watched = [result.detach() for result in results]  # They count the changes too, and hold no graph.
        return results

    @staticmethod
    def backward(ctx: Any, *heads: Any) -> Any:
        recording, watched = vars(ctx).pop("recording", None), vars(ctx).pop("watched", ())
        work: Any = _backward_operator
        if _are_unobserved(heads) and not torch.is_grad_enabled():
            work = partial(_gradients, recording=None if any(result._version for result in watched) else recording)
        return None, None, *_pull_back(work, ctx.function.name, ctx, heads, ctx.needs_input_grad[2:])


def _are_unobserved(tensors: Sequence[Any]) -> bool:
    return not is_observed() and all(tensor is None or type(tensor) in PLAIN_TENSORS for tensor in tensors)


def call(function: Function, tensors: list[torch.Tensor], *others: Any) -> Sequence[torch.Tensor]:
    """The results of its operator, in their own order."""
    if _are_unobserved(tensors):
        return _Undispatched.apply(function, others, *tensors)[::-1]
    return getattr(torch.ops.mxsample, function.name).default(tensors, *others)[::-1]


def _no_gradients(ctx: Any) -> list[Any]:
    return [[None] * len(needs) if isinstance(needs, list) else None for needs in ctx.needs_input_grad]


def _register(name: str, schema: str, run: Any, outline: Any, backward: Any, remember: Any) -> None:
    _library.define(f"{name}({schema}) -> Tensor[]", tags=(torch.Tag.pt2_compliant_tag,))
    _library.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"mxsample::{name}", outline, lib=_library)
    torch.library.register_autograd(f"mxsample::{name}", backward, setup_context=remember, lib=_library)


def _gradients(
    name: str, tensors: Any, sizes: Any, text: str, device: Any, heads: Any, wanted: Any, recording: Any = None
) -> Any:
    """Without a recording, the key makes the same draw again."""
    if recording is None:
        function, names = _functions[name], _names_of(text, wanted)
        if None in names:
            raise ArgumentTypeError(f"{name}: no gradient reaches a tensor in a list: join them with torch.stack")
        arguments, _ = bfloat16.in_float32(function, _decode(list(map(bfloat16.widened, tensors)), sizes, text))
        recording = calls.Recording(function, arguments, device_of(device), names)
    gradients = recording.gradients(list(map(bfloat16.widened, heads)))
    return [gradient.to(tensor.dtype) for tensor, gradient in zip(compress(tensors, wanted), gradients, strict=True)]


def _empty_gradients(name: str, tensors: Any, sizes: Any, text: str, device: Any, heads: Any, wanted: Any) -> Any:
    return _like_out(list(compress(tensors, wanted)))


def _refuse_second_gradient(ctx: Any, heads: Any) -> Any:
    raise UnsupportedError("the gradients of mxsample.pytorch cannot be differentiated again")


_register(
    "_gradients",
    f"str name, {_SCHEMA}, Tensor?[] heads, bool[] wanted",
    _gradients,
    _empty_gradients,
    _refuse_second_gradient,
    None,
)
_backward_operator = torch.ops.mxsample._gradients.default
