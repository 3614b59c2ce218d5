"""Running one of our functions, forward or backward, on arguments that hold tensors."""

import contextvars
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from mxsample import autograd
from mxsample.engine.backend import backend_of
from mxsample.engine.dtypes import INT32, UINT32
from mxsample.ndarray.base import wrap
from mxsample.ndarray.ndarray import NDArray
from mxsample.ndarray.tape import mark_of
from mxsample.ops.random.declare.registration import DISTRIBUTIONS
from mxsample.pytorch.tensors import CPU, as_array, as_tensor, on_stream_of, our_dtype

Arguments = dict[Any, Any]
"""A call's arguments by name. Those of a function such as `randn(*shape)` that have no name are under 0, 1, ..."""
KEY_RANGE = -(2**31), 2**31
"""A key is drawn as two int32s, since few of PyTorch's own operators take uint32."""
WHOLE_NUMBERS = {"categorical", "multinomial", "multivariate_hypergeometric", "randint", "resample", "verify_draft"}
"""The samplers of indices and of counts with a total, which no rounding may touch."""


def real_dtype_of(values: Iterable[Any]) -> torch.dtype | None:
    """What PyTorch promotes the floating tensors among them to. Those with no axes count only if there is no other."""
    reals = [value for value in values if isinstance(value, torch.Tensor) and value.is_floating_point()]
    dtypes = [tensor.dtype for tensor in reals if tensor.ndim] or [tensor.dtype for tensor in reals]
    return functools.reduce(torch.promote_types, dtypes) if dtypes else None


class Function:
    """A sampler or a density. `body(F, ...)` is written as the functions of `nd.random` are."""

    def __init__(self, name: str, body: Callable[..., Any], signature: inspect.Signature) -> None:
        self.name, self.body, self.signature = name, body, signature
        parameters = signature.parameters.values()
        self.positional = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
        self.takes_unnamed = any(each.kind is each.VAR_POSITIONAL for each in parameters)
        self.draws = self.takes_unnamed or ("key" in signature.parameters and "key" not in self.positional)
        places = [place for place, name in enumerate(self.positional) if name in ("ctx", "out")]
        self.before_out = 3 if self.takes_unnamed else min(places, default=len(self.positional))
        """So many positional arguments include neither `ctx` nor `out`."""
        self.follows_parameters = name in DISTRIBUTIONS.keys() - WHOLE_NUMBERS | {"randn", "gumbel_softmax"}
        """Whether, as in PyTorch, its draws have the dtype of its parameters unless it is given one."""

    def call(self, front: Any, arguments: Arguments) -> list[Any]:
        """Its results, as a list even if there is one. It takes `arguments` apart."""
        unnamed: list[Any] = []
        while len(unnamed) in arguments:
            unnamed.append(arguments.pop(len(unnamed)))
        results = self.body(front, *unnamed, **arguments)
        return list(results) if isinstance(results, list | tuple) else [results]


def converted(arguments: Arguments, array_of: Callable[[torch.Tensor], Any]) -> Arguments:
    ours = {}
    for name, value in arguments.items():
        if isinstance(value, torch.Tensor):
            value = array_of(value)
        elif isinstance(value, torch.dtype):
            value = our_dtype(value)
        elif name == "out" and isinstance(value, list | tuple):
            value = list(map(array_of, value))
        ours[name] = value
    return ours


def _as_arrays(arguments: Arguments) -> Arguments:
    arrays = converted(arguments, as_array)
    key = arrays.get("key")
    if key.__class__ is NDArray and key._spec.dtype == INT32:
        arrays["key"] = wrap(NDArray, key._data.view(UINT32), key._spec.ctx)
    return arrays


def _on_device(work: Callable[..., Any], device: torch.device, *arguments: Any) -> Any:
    with on_stream_of(device):
        return work(*arguments)


def _isolated(work: Callable[..., Any], device: torch.device, *arguments: Any) -> Any:
    """An empty context keeps the caller's own use of mxsample, such as its recording, away from the work."""
    if device is CPU:
        return contextvars.Context().run(work, *arguments)
    return contextvars.Context().run(_on_device, work, device, *arguments)


def _forward(function: Function, arguments: Arguments) -> list[torch.Tensor]:
    return list(map(as_tensor, function.call(NDArray._front, _as_arrays(arguments))))


def forward(function: Function, arguments: Arguments, device: torch.device) -> list[torch.Tensor]:
    return _isolated(_forward, device, function, arguments)


class Recording:
    """A call on our own tape, which gives the gradients of the arguments with some names, once."""

    def __init__(self, function: Function, arguments: Arguments, device: torch.device, names: Sequence[Any]) -> None:
        self.device = device
        _isolated(self._record, device, function, arguments, names)

    def _record(self, function: Function, arguments: Arguments, names: Sequence[Any]) -> None:
        arrays = _as_arrays(arguments)
        self.variables = [arrays[name] for name in names]
        specs = [variable._spec for variable in self.variables]
        self.buffers = [wrap(NDArray, backend_of(spec.ctx).empty(spec.shape, spec.dtype), spec.ctx) for spec in specs]
        autograd.mark_variables(self.variables, self.buffers)
        if "reparameterize" in function.signature.parameters and arrays.get("reparameterize") is None:
            arrays["reparameterize"] = True
        with autograd.record():
            self.results = function.call(NDArray._front, arrays)

    def _pull_back(self, heads: Sequence[Any]) -> list[torch.Tensor]:
        used = [(result, as_array(head)) for result, head in zip(self.results, heads, strict=True) if head is not None]
        if used:
            autograd.backward([result for result, _ in used], [head for _, head in used])
        return [
            as_tensor(gradient) if (mark := mark_of(variable)) and mark.fresh else as_tensor(gradient).zero_()
            for variable, gradient in zip(self.variables, self.buffers, strict=True)
        ]

    def gradients(self, heads: Sequence[Any]) -> list[torch.Tensor]:
        return _isolated(self._pull_back, self.device, heads)
