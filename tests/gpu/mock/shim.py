"""Building CUDA kernels with g++, and launching them on the host through runtime.cpp.

Our kernels are built with checks on every access to memory. CuPy's are trusted, and built for the least time.
"""

import ctypes
import functools
import itertools
import math
import re
import threading

import cupy
import numpy as np
from gpu.mock.building import HERE, library

from mxsample.engine.gpu.compiler import OPTIONS
from mxsample.engine.gpu.prelude import PRELUDE

_CUDA, _CUPY = ((HERE / name).read_text() for name in ("cuda.h", "cupy.h"))
_COMMON = "-ffp-contract=off -fno-strict-aliasing -fno-builtin -fno-exceptions -fno-threadsafe-statics -w"
# g++ calls runtime.cpp before each access to memory. Constants stay out of tables, which would look like stray reads.
_CHECKED = "-fsanitize=kernel-address --param=asan-instrumentation-with-call-threshold=0 --param=asan-globals=0"
# It also calls runtime.cpp at arithmetic that C++ leaves undefined, where a device and the host do differ.
_DEFINED = "-fsanitize=signed-integer-overflow,shift-exponent,float-cast-overflow"
_DTYPES = {
    "bool": "?",
    "signed char": "b",
    "unsigned char": "B",
    "short": "h",
    "unsigned short": "H",
    "int": "i",
    "unsigned int": "I",
    "long long": "q",
    "unsigned long long": "Q",
    "Half": "e",
    "float": "f",
    "double": "d",
}
_HEADING = re.compile(r"__global__ __launch_bounds__\((\d+), \d+\) void (\w+)\((.*)\) \{")
_SHARED = re.compile(r"__shared__ (.+) (\w+)\[(\d+)\]")
_one_at_a_time = threading.Lock()
_next_launch = threading.local()
pinned = {}
"""The end of each block of page-locked host memory, by its start. Any kernel may use these."""


class KernelError(AssertionError):
    """A kernel did something that is undefined on a device."""


@functools.cache
def _runtime():
    runtime = library((HERE / "runtime.cpp").read_text(), "-O2 -fno-exceptions", mode=ctypes.RTLD_GLOBAL)
    runtime.shim_launch.restype = ctypes.c_char_p
    return runtime


def most_read_by_a_block(work):
    """The most bytes of global memory that one block of one of our kernels reads during `work`."""
    most = ctypes.c_size_t.in_dll(_runtime(), "shim_most_read")
    most.value = 0
    work()
    return most.value


def _check_syntax(source):
    """NVRTC's own front end must accept what g++ is about to."""
    program = cupy.cuda.compiler._NVRTCProgram(source, "kernel.cu")
    try:
        cupy.cuda.nvrtc.compileProgram(
            program.ptr, (*OPTIONS, "-arch=compute_90", "--fdevice-syntax-only", "--minimal")
        )
    except cupy.cuda.nvrtc.NVRTCError:
        raise KernelError(cupy.cuda.nvrtc.getProgramLog(program.ptr)) from None


def _build_ours(source, ending):
    sites = itertools.count()

    def allocated(match):
        return f"{match[1]} *{match[2]} = ({match[1]} *)shim_shared({next(sites)}, sizeof({match[1]}[{match[3]}]))"

    shared = sum(np.dtype(_DTYPES[ctype]).itemsize * int(length) for ctype, _, length in _SHARED.findall(source))
    assert shared <= 48 << 10, f"a kernel may have 48 KiB of shared memory, but this has {shared} bytes"
    body = _SHARED.sub(allocated, source.removeprefix(PRELUDE))
    header, options = f"{_CUDA}{PRELUDE}\nDEFINE_HALF\n", f"-Og {_COMMON} {_CHECKED} {_DEFINED}"
    return library(body + ending, options, header, before_building=lambda: _check_syntax(source))


def _build_cupys(source, ending):
    body = re.sub(r"#include [<\"]cupy/(complex|carray|atomics|float16)\.cuh.", "", source)
    body = re.sub(r"extern __shared__ (.+)\[\]", r"__shared__ \1[49152]", body)
    body = re.sub(r"(static )?__shared__", "static __attribute__((aligned(16)))", body)  # Blocks run one at a time.
    if "threadIdx.y" in body:  # The runtime has one dimension, which such a kernel cuts into rows.
        body = re.sub(r"\b(threadIdx|blockIdx)\.([xy])", lambda m: f"({m[1]}.x {'%/'[m[2] == 'y']} {m[1]}_width)", body)
        body = f"unsigned threadIdx_width, blockIdx_width;\n{body}"
    return library(body + ending, f"-O0 {_COMMON}", _CUDA + _CUPY)


class Kernel:
    def __init__(self, source, name):
        _runtime()
        self.name, self.is_ours = name, source.startswith(PRELUDE)
        self.library = (_build_ours if self.is_ours else _build_cupys)(source, f"\nENTRY({name})\n")
        sizes = (ctypes.c_int * 256)()
        self.sizes = sizes[: self.library.measure(sizes)]

    def bind(self, grid, block, arguments):
        """The launch, with its own copy of the arguments, to which the driver was given an array of pointers."""
        blocks, threads = math.prod(grid), math.prod(block)
        if hasattr(self.library, "threadIdx_width"):
            for name, shape in (("blockIdx_width", grid), ("threadIdx_width", block)):
                ctypes.c_uint.in_dll(self.library, name).value = shape[0]
        else:
            assert (blocks, threads) == (grid[0], block[0]), f"the shim cannot launch {self.name}"
        assert 0 < blocks < 2**31 and 0 < threads <= 1024, f"{self.name}: {blocks} blocks of {threads}"
        pointers = ctypes.c_void_p * len(self.sizes)
        values = list(map(ctypes.string_at, pointers.from_address(arguments), self.sizes))
        bounds = [*_next_launch.bounds, *itertools.chain(*pinned.items())] if self.is_ours else []
        return functools.partial(self._run, blocks, threads, (ctypes.c_char_p * len(values))(*values), bounds)

    def _run(self, blocks, threads, values, bounds):
        with _one_at_a_time:
            ends = (ctypes.c_size_t * len(bounds))(*bounds)
            failure = _runtime().shim_launch(self.library.entry, blocks, threads, values, ends, len(bounds) // 2)
        if failure:
            raise KernelError(f"{self.name}, {failure.decode()}")


kernel = functools.cache(Kernel)


class CheckedModule:
    """`cupy.cuda.Module` for our kernels. Its functions check what a device takes on trust, and then call CuPy's."""

    def load(self, image):
        self.module = cupy.cuda.function.Module()
        self.module.load(image)
        max_threads, self.name, parameters = _HEADING.search(image.decode()).groups()
        self.max_threads = int(max_threads)
        self.parameters = [parameter.rsplit(" ", 1) for parameter in parameters.split(", ")]

    def get_function(self, name):
        return functools.partial(self._launch, self.module.get_function(name))

    def _launch(self, function, grid, block, arguments):
        assert block[0] <= self.max_threads, f"{self.name}: blocks of {block[0]} threads"
        assert len(arguments) == len(self.parameters), f"{self.name} takes {len(self.parameters)} arguments"
        _next_launch.bounds = []
        for (ctype, name), argument in zip(self.parameters, arguments, strict=True):
            wanted = cupy.ndarray if ctype.endswith("*") else np.generic
            dtype, where = np.dtype(_DTYPES[ctype.rstrip("*")]), f"{self.name}: {name[:-1]}"
            assert isinstance(argument, wanted), f"{where} is a {type(argument)}, but must be a {wanted}"
            assert argument.dtype == dtype, f"{where} has dtype {argument.dtype}, but must have {dtype}"
            if wanted is cupy.ndarray and argument.size:
                assert argument.flags.c_contiguous, f"{where} is not contiguous"
                assert argument.data.device_id == cupy.cuda.runtime.getDevice(), f"{where} is on another device"
                _next_launch.bounds += [argument.data.ptr, argument.data.ptr + argument.nbytes]
        function(grid, block, arguments)
