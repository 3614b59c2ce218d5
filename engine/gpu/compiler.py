"""Compiling kernels for the gpu with NVRTC, through a disk cache, and launching them."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT16
from mxsample.engine.files import cache_directory, write_atomically
from mxsample.engine.gpu import backend
from mxsample.engine.gpu.prelude import PRELUDE
from mxsample.engine.gpu.threads import THREADS
from mxsample.engine.kernels.codegen import generate_device_function, listed, numbered
from mxsample.engine.kernels.language import BufferOf, device

# Nothing is contracted and subnormals are kept, as on the cpu. cupy.RawKernel always flushes them, so it is not used.
OPTIONS = ("--std=c++17", "--fmad=false", "--ftz=false")


def _ungrouped(function: Callable[..., Any], signature: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...]]:
    """A kernel that takes the items of each tuple in `signature` one by one, as CUDA passes them; and its signature."""
    types: dict[str, Any] = {}
    passed = []
    for name, item in zip(function.__code__.co_varnames, signature, strict=False):
        if isinstance(item, tuple):
            names = numbered(f"{name}_", len(item))
            types.update(zip(names, item, strict=True))
            passed.append(f"({listed(names)})")
        else:
            types[name] = item
            passed.append(name)
    kernel = generate_device_function(function.__name__, types, [f"_body({listed(passed)})"], _body=device(function))
    return kernel, tuple(types.values())


class Launch:
    """`launch(blocks, threads, *arguments)` queues a kernel on the current stream. An empty grid does nothing."""

    def __init__(self, function: Callable[..., Any], signature: tuple[Any, ...], max_threads: int) -> None:
        from mxsample.engine.gpu.translate import translate

        if any(isinstance(item, tuple) for item in signature):
            function, signature = _ungrouped(function, signature)
        self.name = f"mxsample_{function.__name__}"
        self.source = translate(function, signature, self.name, max_threads)
        # CuPy passes a number by its own type, whatever the kernel declares.
        self._scalars = [
            (index, np.float32 if item == FLOAT16 else np.dtype(item).type)
            for index, item in enumerate(signature)
            if not isinstance(item, BufferOf)
        ]
        self._cuda = backend.import_cupy().cuda
        self._loaded: dict[int, Any] = {}

    def __call__(self, blocks: int, threads: int, *arguments: Any) -> None:
        if blocks:
            typed = list(arguments)
            for index, convert in self._scalars:
                typed[index] = convert(typed[index])
            device = self._cuda.runtime.getDevice()
            (self._loaded.get(device) or self._load(device))((blocks,), (threads,), typed)

    def _load(self, device: int) -> Any:
        module = self._cuda.Module()
        module.load(self._binary(device))
        function = self._loaded[device] = module.get_function(self.name)
        return function

    def _binary(self, device: int) -> bytes:
        source = PRELUDE + self.source
        toolchain = OPTIONS, self._cuda.nvrtc.getVersion(), self._cuda.Device(device).compute_capability
        path = cache_directory() / f"{self.name}-{hashlib.sha256(f'{toolchain}{source}'.encode()).hexdigest()[:32]}"
        with contextlib.suppress(OSError):
            return path.read_bytes()
        binary, _ = self._cuda.compiler.compile_using_nvrtc(source, OPTIONS)
        with contextlib.suppress(OSError):  # A kernel that cannot be saved still runs.
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with write_atomically(path) as file:
                file.write(binary)
        return binary


@functools.cache
def compile_kernel(function: Callable[..., Any], *signature: Any, max_threads: int = THREADS) -> Launch:
    """The launcher of `function`, whose arguments are `BufferOf(dtype)` for an array and a dtype for a scalar.

    A tuple of those is a group of arguments: `function` gets it as one tuple, and the launcher takes its items in turn.

    It checks nothing: each buffer must be a C-contiguous CuPy array of its dtype, on the current device. A block may
    have up to `max_threads`. Make specialised functions in a factory under `functools.cache`.
    """
    return Launch(function, signature, max_threads)
