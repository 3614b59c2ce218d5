"""Tensors as NDArrays and back, in the same memory, and PyTorch's names for dtypes and devices."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad

from mxsample.engine.backend import backend_of
from mxsample.engine.context import HOST, Context, gpu
from mxsample.engine.dtypes import BFLOAT16, CODE_OF_DTYPE, DType
from mxsample.engine.errors import ArgumentTypeError, UnsupportedError
from mxsample.ndarray.base import wrap
from mxsample.ndarray.ndarray import NDArray

CPU = torch.device("cpu")
PLAIN_TENSORS = (torch.Tensor, torch.nn.Parameter)
TORCH_DTYPES = {dtype: getattr(torch, dtype.name) for dtype in CODE_OF_DTYPE} | {BFLOAT16: torch.bfloat16}
_OUR_DTYPES = {theirs: ours for ours, theirs in TORCH_DTYPES.items()}


def is_observed() -> bool:
    """Whether some tracer or mode of PyTorch's has to see each operator that runs."""
    return bool(
        torch._C._len_torch_dispatch_stack()
        or torch._C._is_torch_function_mode_enabled()
        or torch._C._get_tracing_state()
        or torch._C._are_functorch_transforms_active()
        or forward_ad._current_level >= 0
    )


def our_dtype(dtype: torch.dtype) -> DType:
    if dtype not in _OUR_DTYPES:
        raise ArgumentTypeError(f"{dtype} is not a supported dtype")
    return _OUR_DTYPES[dtype]


def device_of(place: Any) -> torch.device:
    """The device that a context, a device or its name stands for. A CUDA device gets its number."""
    if isinstance(place, Context):
        return torch.device("cuda", place.device_id) if place.device_type == "gpu" else CPU
    device = torch.device(place)
    if device.type == "cuda" and device.index is None:
        return torch.device("cuda", torch.cuda.current_device())
    return CPU if device.type == "cpu" else device


@contextlib.contextmanager
def on_stream_of(device: torch.device) -> Iterator[None]:
    """Make a CUDA device our default, and queue our work on PyTorch's current stream there."""
    if device.type != "cuda":
        raise UnsupportedError(f"the tensors are on {device}, but must be on the CPU or on a CUDA device")
    cuda = backend_of(gpu(device.index)).xp.cuda
    stream = torch.cuda.current_stream(device)
    with gpu(device.index), torch.cuda.device(device), cuda.Device(device.index), cuda.Stream.from_external(stream):
        yield


def as_array(tensor: torch.Tensor) -> NDArray:
    """It is copied only if it is not contiguous."""
    dtype = our_dtype(tensor.dtype)
    if tensor.requires_grad:
        tensor = tensor.detach()
    if dtype is BFLOAT16:
        tensor = tensor.view(torch.uint16)
    if tensor.is_cpu:
        ctx, data = HOST, tensor.numpy()
        if not (data.flags.c_contiguous and data.flags.aligned):
            data = np.array(data, order="C")
    else:
        ctx = gpu(tensor.device.index)
        data = backend_of(ctx).xp.from_dlpack(tensor.contiguous())
    return wrap(NDArray, data.view(BFLOAT16) if dtype is BFLOAT16 else data, ctx)


def as_tensor(array: NDArray) -> torch.Tensor:
    data = array._data
    return torch.from_numpy(data) if data.__class__ is np.ndarray else torch.from_dlpack(data)
