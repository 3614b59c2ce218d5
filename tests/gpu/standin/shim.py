"""Compiling generated CUDA with g++, and launching it on the host through runtime.cpp."""

import ctypes
import functools
import hashlib
import itertools
import re
import subprocess
import tempfile
import threading
import weakref
from pathlib import Path

import numpy as np
from gpu.standin.arrays import ndarray, on_current_device

from mxsample.engine.files import cache_directory, write_atomically

HERE = Path(__file__).parent
VERSION = hashlib.sha256(b"".join((HERE / name).read_bytes() for name in ("cuda.h", "runtime.cpp", "shim.py")))
VERSION = VERSION.hexdigest()[:16]

# g++ calls runtime.cpp before each access to memory. Constants stay out of tables, which would look like stray reads.
_CHECKED = "-fsanitize=kernel-address --param=asan-instrumentation-with-call-threshold=0 --param=asan-globals=0"
# It also calls runtime.cpp at arithmetic that C++ leaves undefined, where a device and the host do differ.
_DEFINED = "-fsanitize=signed-integer-overflow,shift-exponent,float-cast-overflow"
_KERNEL_OPTIONS = f"-O1 -ffp-contract=off -fno-strict-aliasing -fno-builtin -w {_CHECKED} {_DEFINED}"
_DTYPES = {
    "bool": "?",
    "signed char": "b",
    "unsigned char": "B",
    "short": "h",
    "unsigned short": "H",
    "int": "i",
    "unsigned int": "I",
    "long long": "l",
    "unsigned long long": "L",
    "Half": "e",
    "float": "f",
    "double": "d",
}
_HEADING = re.compile(r"__global__ __launch_bounds__\((\d+)\) void (\w+)\((.*)\) \{")
_one_at_a_time = threading.Lock()
_pinned = weakref.WeakValueDictionary()


class KernelError(AssertionError):
    """A kernel did something that is undefined on a device."""


def _build(source, options):
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "library.so")
        command = ["g++", "-std=c++17", "-shared", "-fPIC", "-pipe", "-nodefaultlibs", *options.split(), "-xc++", "-"]
        command += ["-o", library, "-lm", "-lgcc", "-lc"]
        result = subprocess.run(command, input=source, capture_output=True, text=True)
        assert not result.returncode, result.stderr[:4000]
        return library.read_bytes()


def _load(binary, mode=ctypes.RTLD_LOCAL):
    # The loader knows a library by its name, so the name must follow the contents.
    with tempfile.NamedTemporaryFile(suffix=f"{hashlib.sha256(binary).hexdigest()}.so") as file:
        file.write(binary)
        file.flush()
        return ctypes.CDLL(file.name, mode)


@functools.cache
def _runtime():
    path = cache_directory() / f"shim-{VERSION}"
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with write_atomically(path) as file:
            file.write(_build((HERE / "runtime.cpp").read_text(), "-O2 -fno-exceptions"))
    library = _load(path.read_bytes(), ctypes.RTLD_GLOBAL)
    library.shim_launch.restype = ctypes.c_char_p
    return library


def alloc_pinned_memory(size):
    """Host memory that any kernel may use, for as long as the host holds on to it."""
    memory = np.full(size, 0x7B, np.uint8)
    _pinned[memory.ctypes.data] = memory
    return memory


def compile_for_host(source):
    """A shared library with the one kernel in `source`."""
    heading = _HEADING.search(source)
    types = [parameter.rsplit(" ", 1)[0] for parameter in heading[3].split(", ")]
    sites = itertools.count()
    source = re.sub(
        r"__shared__ (.+) (\w+)\[(\d+)\]",
        lambda match: (
            f"{match[1]} *{match[2]} = ({match[1]} *)shim_shared({next(sites)}, sizeof({match[1]}[{match[3]}]))"
        ),
        source,
    )
    arguments = ", ".join(f"*({name} *)values[{index}]" for index, name in enumerate(types))
    ending = f"""
        DEFINE_HALF
        extern "C" const char heading[] = "{heading[0]}";
        extern "C" __attribute__((no_sanitize_address)) void entry(void **values) {{ {heading[2]}({arguments}); }}
    """
    return _build((HERE / "cuda.h").read_text() + source + ending, _KERNEL_OPTIONS)


class Function:
    """Stands in for `cupy.cuda.Function`, and checks what a device would take on trust."""

    launches = 0

    def __init__(self, binary):
        _runtime()
        self.library = _load(binary)
        heading = ctypes.string_at(ctypes.addressof(ctypes.c_char.in_dll(self.library, "heading"))).decode()
        max_threads, self.name, parameters = _HEADING.search(heading).groups()
        self.max_threads = int(max_threads)
        self.parameters = [parameter.rsplit(" ", 1) for parameter in parameters.split(", ")]

    def __call__(self, grid, block, arguments):
        (blocks,), (threads,) = grid, block
        assert 0 < blocks < 2**31 and 0 < threads <= self.max_threads, f"{self.name}: {blocks} blocks of {threads}"
        assert len(arguments) == len(self.parameters), f"{self.name} takes {len(self.parameters)} arguments"
        values, bounds = [], []
        for (ctype, name), argument in zip(self.parameters, arguments, strict=True):
            wanted = ndarray if ctype.endswith("*") else np.generic
            dtype, where = np.dtype(_DTYPES[ctype.rstrip("*")]), f"{self.name}: {name[:-1]}"
            assert isinstance(argument, wanted), f"{where} is a {type(argument)}, but must be a {wanted}"
            assert argument.dtype == dtype, f"{where} has dtype {argument.dtype}, but must have {dtype}"
            if wanted is ndarray:
                host = on_current_device(argument)
                assert host.flags.c_contiguous, f"{where} is not contiguous"
                argument = np.uintp(host.ctypes.data)
                bounds += [argument, argument + np.uintp(host.nbytes)]
            values.append(np.array(argument))
        for address, memory in list(_pinned.items()):
            bounds += [address, address + memory.nbytes]
        pointers, bounds = np.array([value.ctypes.data for value in values], np.uintp), np.array(bounds, np.uintp)
        with _one_at_a_time:
            Function.launches += 1
            failure = _runtime().shim_launch(
                self.library.entry, int(blocks), int(threads), pointers.ctypes, bounds.ctypes, len(bounds) // 2
            )
        if failure:
            raise KernelError(f"{self.name}, {failure.decode()}")


class Module:
    def load(self, binary):
        assert type(binary) is bytes
        self.function = Function(binary)

    def get_function(self, name):
        assert name == self.function.name
        return self.function
