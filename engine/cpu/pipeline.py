"""How Numba turns a kernel into machine code. This file is part of the name of every cached kernel."""

import contextlib
import functools
import pickle
import sys
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numba
import numpy as np
from numba.core import codegen, compiler, config, registry, serialize
from numba.core.compiler_lock import global_compiler_lock

from mxsample.engine.cpu import buffers, intrinsics, passes, runtime
from mxsample.engine.cpu.background import compiler_lock
from mxsample.engine.cpu.fingerprint import fingerprint, hash_file
from mxsample.engine.kernels.language import BufferOf, Primitive, is_device_function, rebind

# No fastmath: it would drop the checks for NaN, and let the vector width change a sum. No NRT: kernels never allocate.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "boundscheck": False}


def _translate(value: Any) -> Any:
    if is_device_function(value):
        return _device_function(value)
    return getattr(intrinsics, value.name) if isinstance(value, Primitive) else value


class _WideLibrary(codegen.JITCodeLibrary):
    """Code that uses AVX-512 in full. On Intel's processors LLVM otherwise keeps to half its width."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:  # llvmlite's own `add` takes only the attributes that it knows.
                set.add(function.attributes, '"prefer-vector-width"="512"')
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """As Numba's, which also builds a pipeline for each function that is only declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                manager, builder = self._codegen._function_pass_manager()
                manager.run(function, builder)


class _LinkedLibrary(_WideLibrary):
    """A device function, which is only ever linked into a kernel.

    Numba would optimise it and make machine code for it as well, and so once more for every level of calls above it.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """Numba asks it only to store a pointer in the machine code, for the Python wrapper that there is not."""
        return SimpleNamespace(set_env=lambda name, environment: None)


class _KernelCompiler(passes.Compiler):
    def __init__(self, typing: Any, target: Any, unset: None, *rest: Any) -> None:
        library = _WideLibrary(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)


class _DeviceCompiler(passes.Compiler):
    def __init__(self, typing: Any, target: Any, unset: None, *rest: Any) -> None:
        super().__init__(typing, target, _LinkedLibrary(target.codegen(), "device"), *rest)


def _jit(function: Any, digest: str, **options: Any) -> Any:
    copy = rebind(function, _translate)
    # Numba links by name, and a cached kernel brings its names from another process: they must say what they hold.
    copy.__qualname__ = f"{function.__name__}_{digest[:24]}"
    return numba.njit(copy, **_OPTIONS, **options)


@functools.cache
def _device_function(function: Any) -> Any:
    options = {"forceinline": function.device_inline, "no_cpython_wrapper": True}
    return _jit(function, fingerprint(function), pipeline_class=_DeviceCompiler, **options)


@functools.cache
def toolchain() -> tuple[Any, ...]:
    processor = registry.cpu_target.target_context.codegen().magic_tuple()
    sources = [hash_file(path) for path in (__file__, buffers.__file__, intrinsics.__file__, passes.__file__)]
    settings = int(config.OPT), config.LOOP_VECTORIZE, config.SLP_VECTORIZE, config.BOUNDSCHECK, config.USING_SVML
    return sys.version, numba.__version__, np.__version__, processor, settings, *sources


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Kernels cannot run as Python, so NUMBA_DISABLE_JIT, which is for debugging a program's own, passes them by."""
    with compiler_lock, global_compiler_lock:
        runtime.install()
        disabled, config.DISABLE_JIT = config.DISABLE_JIT, False
        try:
            yield
        finally:
            config.DISABLE_JIT = disabled


def _numba_type(argument: Any) -> Any:
    return buffers.Pointer(argument.dtype) if isinstance(argument, BufferOf) else numba.from_dtype(np.dtype(argument))


@compiling()
def build(function: Callable[..., Any], *signature: Any, for_python: bool = True) -> Any:
    """Numba's result of compiling a kernel afresh. `build(...).library.get_asm_str()` shows its machine code."""
    types = tuple(map(_numba_type, signature))
    dispatcher = _jit(
        function,
        fingerprint((function, signature, for_python)),
        pipeline_class=_KernelCompiler,
        nogil=True,
        no_cpython_wrapper=not for_python,
    )
    dispatcher.compile(types)
    return dispatcher.overloads[types]


def pickled(value: Any) -> bytes:
    """With Numba's pickler, which takes generated functions too."""
    return serialize.dumps(value)


def restore(payload: bytes) -> Any:
    """The result of `build` whose `_reduce()` was pickled."""
    return compiler.CompileResult._rebuild(registry.cpu_target.target_context, *pickle.loads(payload))
