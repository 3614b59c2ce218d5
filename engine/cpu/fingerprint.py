"""A hash of everything that goes into a kernel's machine code, so that the disk cache can never be stale."""

import functools
import hashlib
import types
from pathlib import Path
from typing import Any

import numpy as np

from mxsample.engine.kernels.language import free_values


@functools.cache
def hash_file(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def fingerprint(value: Any) -> str:
    """Covers a function's code, and the constants and functions that it names or closes over, at any depth."""
    return hashlib.sha256(_describe(value).encode()).hexdigest()


@functools.cache
def _describe_function(function: types.FunctionType) -> str:
    named, enclosed = free_values(function)
    # Loading a cached kernel imports the module that it came from, so one that has moved is another kernel.
    own = function.__module__, function.__code__, function.__dict__.get("device_inline")
    return fingerprint((*own, *named.items(), *enclosed))


def _describe(value: Any) -> str:
    if isinstance(value, types.FunctionType):
        return _describe_function(value)
    if isinstance(value, types.CodeType):
        return _describe((value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_freevars))
    if isinstance(value, tuple):
        return f"({', '.join(map(_describe, value))})"
    if isinstance(value, np.ndarray | np.generic):
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, types.ModuleType):
        return value.__name__
    if hasattr(value, "_defn"):  # A Numba intrinsic generates code, so its whole file counts.
        enclosed = [cell for cell in free_values(value._defn)[1] if not callable(cell) or hasattr(cell, "bitwidth")]
        return _describe((value._name, hash_file(value._defn.__code__.co_filename), *enclosed))
    return repr(value)
