"""Compiling kernels for the cpu, through a disk cache. Importing this module imports Numba."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from llvmlite import binding

from mxsample.engine.collector import without_collecting
from mxsample.engine.cpu import background, pipeline
from mxsample.engine.cpu.fingerprint import fingerprint
from mxsample.engine.files import cache_directory, write_atomically

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_loaded: dict[str, Any] = {}
compiled_kernels: dict[Callable[..., Any], Any] = {}
"""Numba's record of each result of `compile_kernel`."""


def compile_kernel(function: Callable[..., Any], *signature: Any) -> Callable[..., Any]:
    """Machine code for `function`, whose arguments are `BufferOf(dtype)` for an array and a dtype for a scalar.

    The result releases the GIL and checks nothing: each buffer must be a C-contiguous NumPy array of its dtype. Make
    specialised functions in a factory under `functools.cache`, so that each is hashed once.
    """
    result = _compile(function, signature, True)
    compiled_kernels[result.entry_point] = result
    return result.entry_point


def compile_routine(function: Callable[..., Any], *signature: Any) -> int:
    """As `compile_kernel`, but the result is an address at which other kernels call it, by Numba's convention."""
    result = _compile(function, signature, False)
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


@functools.cache
def _compile(function: Callable[..., Any], signature: tuple[Any, ...], for_python: bool) -> Any:
    name = f"{function.__name__}-{fingerprint((function, signature, for_python, pipeline.toolchain()))[:32]}"
    job = cache_directory() / name, function, signature, for_python
    payload = None if name in _loaded else _read(job[0]) or background.delegate(lambda: pipeline.pickled(job))
    with pipeline.compiling():
        if name not in _loaded:
            _loaded[name] = pipeline.restore(payload) if payload else build_and_save(*job)[0]
        return _loaded[name]


def _checksum(path: Path, payload: bytes) -> bytes:
    """Damaged machine code would crash every process that loads it, and so would another kernel's under this name."""
    return hashlib.sha256(path.name.encode() + payload).digest()


def _read(path: Path) -> bytes | None:
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    checksum, payload = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
    return payload if checksum == _checksum(path, payload) else None


def _without_bitcode(result: Any) -> tuple[Any, ...]:
    """What Numba saves of a kernel. It adds bitcode for inlining, which takes longer to load than the machine code.

    Nothing inlines a kernel, so empty functions do: Numba then reads only the names of its entry points from them.
    """
    (name, kind, (machine_code, _)), description, *rest = result._reduce()
    entries = description.llvm_func_name, description.llvm_cpython_wrapper_name
    stubs = binding.parse_assembly("".join(f'define void @"{entry}"() {{ret void}}\n' for entry in entries))
    return (name, kind, (machine_code, stubs.as_bitcode())), description, *rest


def build_and_save(path: Path, function: Any, signature: tuple[Any, ...], for_python: bool) -> tuple[Any, bytes | None]:
    """A new kernel, and its bytes. One that holds addresses of this process has none."""
    with without_collecting():
        result = pipeline.build(function, *signature, for_python=for_python)
    if result.library.has_dynamic_globals:
        return result, None
    payload = pipeline.pickled(_without_bitcode(result))
    with contextlib.suppress(OSError):  # A kernel that cannot be saved still runs.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with write_atomically(path) as file:
            file.write(_checksum(path, payload) + payload)
    return result, payload
