"""bfloat16. Index draws read such logits as they are. All else works in float32, and its result is then rounded."""

import math
from typing import Any

import torch

from mxsample.ops.random.declare.registration import DISTRIBUTIONS
from mxsample.pytorch.calls import WHOLE_NUMBERS, Arguments, Function, real_dtype_of

_READERS = ("categorical", "filter_probs", "multinomial", "refused_rows", "verify_draft")
_LARGEST = torch.finfo(torch.bfloat16).max


def is_read_as_it_is(function: str, argument: Any) -> bool:
    return argument == "logits" and function in _READERS


def _is_bfloat16(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.dtype is torch.bfloat16


def widened(value: Any) -> Any:
    return value.float() if _is_bfloat16(value) else value


def in_float32(function: Function, arguments: Arguments) -> tuple[Arguments, bool]:
    """The arguments to call it with, and whether its first result, if that is float32, is to be rounded."""
    wide = {
        name: value if is_read_as_it_is(function.name, name) else widened(value) for name, value in arguments.items()
    }
    if function.name in WHOLE_NUMBERS:
        return wide | {"out": arguments["out"]} if "out" in arguments else wide, False
    if arguments.get("dtype") == "bfloat16":
        return wide | {"dtype": "float32"}, True
    if "out" in arguments:
        return wide, _is_bfloat16(arguments["out"])
    return wide, arguments.get("dtype") is None and real_dtype_of(arguments.values()) is torch.bfloat16


def _inward(bound: Any, is_excluded: bool, direction: float, device: torch.device) -> torch.Tensor:
    """The nearest bfloat16 to a bound on the side of the support."""
    exact = torch.as_tensor(bound, dtype=torch.float64, device=device)
    near = exact.bfloat16()
    beyond = (near.double() - exact) * direction
    outside = beyond <= 0 if is_excluded else beyond < 0
    inside = torch.where(outside, near.nextafter(torch.full_like(near, direction * math.inf)), near)
    return inside.clamp(-_LARGEST, _LARGEST)


def rounded(function: Function, arguments: Arguments, draws: torch.Tensor) -> torch.Tensor:
    """To the nearest bfloat16 within the law's support: `uniform` never gives `high`, nor `beta` 1."""
    nearest = draws.bfloat16()
    law = DISTRIBUTIONS.get(function.name.removesuffix("_like"))
    if law is None or law.bounds is None or law.event:
        return nearest
    names = function.positional[function.name.endswith("_like") :][: len(law.parameters)]
    given = [arguments.get(name, function.signature.parameters[name].default) for name in names]
    values = torch.broadcast_tensors(
        *(torch.as_tensor(each, dtype=torch.float64, device=draws.device) for each in given)
    )
    ends = law.bounds(*(value.reshape(value.shape + (1,) * (draws.ndim - value.ndim)) for value in values))
    low = _inward(ends[0], law.excludes_low, 1, draws.device)
    high = _inward(ends[1], law.excludes_high, -1, draws.device)
    if (low <= high).all():
        return nearest.clamp_(low, high)
    return torch.where(low <= high, nearest.clamp(low, high), nearest)
