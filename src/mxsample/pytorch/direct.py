"""The usual call, on plain CPU tensors that need no gradient. It goes straight to our function."""

import contextvars
import threading
from typing import Any

import torch

from mxsample.engine.context import HOST
from mxsample.engine.dtypes import UINT32
from mxsample.ndarray.base import wrap
from mxsample.ndarray.ndarray import NDArray
from mxsample.pytorch.bfloat16 import is_read_as_it_is
from mxsample.pytorch.calls import KEY_RANGE, Function, real_dtype_of
from mxsample.pytorch.tensors import PLAIN_TENSORS, as_array, as_tensor, is_observed, our_dtype

_AS_THEY_ARE = frozenset({int, float, bool, str, type(None)})
_ELSEWHERE = frozenset({"ctx", "device"})


class _Key(threading.local):
    """A tensor and an array on the same two words, which each call fills anew."""

    def __init__(self) -> None:
        with torch.inference_mode(False):
            tensor = torch.zeros(2, dtype=torch.int32, device="cpu")
        self.pair = tensor, wrap(NDArray, tensor.numpy().view(UINT32), HOST)


_key = _Key()


def _converted(function: Function, name: Any, value: Any) -> Any:
    """What our function takes for `value`, or None if the call must go through the operator."""
    kind = value.__class__
    if kind in PLAIN_TENSORS:
        if not value.is_cpu or (value.requires_grad and torch.is_grad_enabled()):
            return None
        if value.dtype is torch.bfloat16 and not is_read_as_it_is(function.name, name):
            return None
        if name == "out" and (value.is_inference() or not value.is_contiguous()):
            return None
        return None if name == "key" and value.dtype is torch.int32 else as_array(value)
    if kind is torch.dtype:
        return None if value is torch.bfloat16 else our_dtype(value)
    if (kind is tuple or kind is torch.Size) and name != "out" and _AS_THEY_ARE.issuperset(map(type, value)):
        return tuple(value)
    return None


def try_directly(function: Function, given: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """The call's result, or None if it is not of the usual kind."""
    if len(given) > function.before_out or not _ELSEWHERE.isdisjoint(keywords) or is_observed():
        return None
    arguments, named, generator = list(given), keywords.copy(), keywords.get("generator")
    for place, value in enumerate(given):
        if value.__class__ not in _AS_THEY_ARE:
            arguments[place] = value = _converted(function, place, value)
            if value is None:
                return None
    if generator is not None and (generator.device.type != "cpu" or "key" in named or not function.draws):
        return None
    named.pop("generator", None)
    for name, value in named.items():
        if value.__class__ not in _AS_THEY_ARE:
            named[name] = value = _converted(function, name, value)
            if value is None:
                return None
    if function.follows_parameters and named.get("dtype") is None is named.get("out"):
        dtype = real_dtype_of([value for value in (*given, *keywords.values()) if value.__class__ not in _AS_THEY_ARE])
        if dtype is not None and dtype is not torch.float32 and "dtype" not in function.positional[: len(given)]:
            named["dtype"] = our_dtype(dtype)
    if function.draws and named.get("key") is None:
        words, named["key"] = _key.pair
        words.random_(*KEY_RANGE, generator=generator)
    results = contextvars.Context().run(function.body, NDArray._front, *arguments, **named)
    out = keywords.get("out")
    if out is not None:
        torch.autograd.graph.increment_version(out)
        return out
    return as_tensor(results) if results.__class__ is NDArray else tuple(map(as_tensor, results))
