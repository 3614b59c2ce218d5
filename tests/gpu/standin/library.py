"""The stand-in for the `cupy` module: two devices, whose kernels run on the host."""

import math
import types
from unittest import mock

import cupy
import numpy as np
from cupy_backends.cuda.libs import nvrtc
from gpu.standin import shim
from gpu.standin.arrays import check_call, counterpart, ndarray, state, unwrap, wrap

DEVICES = 2
CAPACITY = 4 << 30
_ALIGNMENT = 512


class _Pool:
    """It counts all that was allocated since it was last emptied, as if it kept it."""

    held = 0

    def total_bytes(self):
        return self.held

    def free_all_blocks(self):
        self.held = 0


_pool = _Pool()


def empty(shape, dtype=float):
    """Aligned as on a device, and full of rubbish."""
    dtype = np.dtype(dtype)
    size = math.prod(shape if isinstance(shape, tuple | list) else (shape,)) * dtype.itemsize
    if size > CAPACITY:
        raise cupy.cuda.memory.OutOfMemoryError(size, 0)
    _pool.held += size
    memory = np.full(size + _ALIGNMENT, 0x7B, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return ndarray(memory[start : start + size].view(dtype).reshape(shape))


def _upload(real, implementation):
    def upload(source, *arguments, **keywords):
        check_call(real, source, *arguments, **keywords)
        keywords.pop("blocking", None)
        if isinstance(source, ndarray):
            return wrap(implementation(unwrap(source), *arguments, **keywords), [source])
        host = implementation(source, *arguments, **keywords)
        if host.dtype.kind not in "biuf":
            raise ValueError(f"Unsupported dtype {host.dtype}")
        result = empty(host.shape, host.dtype)
        result.set(host)
        return result

    return upload


def _set_device(device):
    assert 0 <= device < DEVICES
    state.device = device


class Device:
    mem_info = CAPACITY, CAPACITY
    # It is part of the name under which a kernel is cached, so a host binary is never taken for a device's.
    compute_capability = f"host {shim.VERSION}"

    def __init__(self, device=None):
        self.id = state.device if device is None else device

    def synchronize(self):
        state.waits += 1


def _current_stream(device=-1):
    return types.SimpleNamespace(ptr=state.stream, synchronize=Device().synchronize)


def compile_for_sm90(source, options):
    # This is CuPy's own path to NVRTC, but for the one step that asks the driver about the device.
    with mock.patch.object(cupy.cuda.compiler, "_get_arch_for_options_for_nvrtc", lambda _: ("-arch=sm_90", "cubin")):
        return cupy.cuda.compiler.compile_using_nvrtc(source, options)[0]


def compile_using_nvrtc(source, options):
    """Compile for sm_90, as an H100 would, to see that it compiles; and then for the host, to run it."""
    assert compile_for_sm90(source, options).startswith(b"\x7fELF")
    return shim.compile_for_host(source), None


class Namespace:
    """The names that are given, and NumPy's version of any other. Each must exist in CuPy."""

    def __init__(self, path, **given):
        self._path, self._real = path, cupy
        for name in path.split(".")[:-1]:
            self._real = getattr(self._real, name)
        assert all(hasattr(self._real, name) for name in given)
        vars(self).update(given)

    def __getattr__(self, name):
        if isinstance(getattr(self._real, name), types.ModuleType):
            return Namespace(f"{self._path}{name}.")
        return counterpart(self._path + name)


standin = Namespace(
    "",
    ndarray=ndarray,
    get_default_memory_pool=lambda: _pool,
    empty=empty,
    empty_like=lambda like, dtype=None, shape=None: empty(like.shape if shape is None else shape, dtype or like.dtype),
    array=_upload(cupy.array, np.array),
    asarray=_upload(cupy.asarray, np.asarray),
    asnumpy=lambda array: array.get(),
    from_dlpack=lambda array: array[...],
    may_share_memory=lambda first, second: np.may_share_memory(first._host, second._host),
    cuda=Namespace(
        "cuda.",
        Device=Device,
        Module=shim.Module,
        alloc_pinned_memory=shim.alloc_pinned_memory,
        get_current_stream=_current_stream,
        memory=Namespace("cuda.memory.", OutOfMemoryError=cupy.cuda.memory.OutOfMemoryError),
        compiler=Namespace("cuda.compiler.", compile_using_nvrtc=compile_using_nvrtc),
        nvrtc=nvrtc,
        runtime=Namespace(
            "cuda.runtime.", getDeviceCount=lambda: DEVICES, getDevice=lambda: state.device, setDevice=_set_device
        ),
    ),
)
