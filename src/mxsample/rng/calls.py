"""Calling samplers on NumPy's arrays and on numbers, with a *ticket*: a key as a 64-bit integer."""

import contextvars
import functools
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.caches import BoundedCache
from mxsample.engine.context import HOST
from mxsample.engine.dtypes import CODE_OF_DTYPE, INT64, UINT32, UINT64
from mxsample.engine.errors import MXNetError
from mxsample.engine.kernels.codegen import generate_function, listed, numbered
from mxsample.engine.prepare import infer_specs, prepare, values_of
from mxsample.engine.registry import get_op
from mxsample.engine.resources import TICKET
from mxsample.engine.signature import public_params
from mxsample.ndarray.base import as_array, wrap
from mxsample.ndarray.ndarray import NDArray
from mxsample.ops.random.bits.words import integer_below
from mxsample.ops.random.declare.registration import DISTRIBUTIONS
from mxsample.ops.random.distribution import Distribution
from mxsample.ops.random.front import NAMESPACES, Front

Sampler = Callable[..., Any]
"""`sampler(F, *operands, key=, ...)`, as the functions of `np.random` are written."""

SAMPLERS = NAMESPACES["np"]
NUMBERS = frozenset({int, float, np.float64})
"""The classes of parameter that a kernel takes as they are."""

# Its operators run nothing: each returns itself and its arguments.
_DESCRIBING = Front(NDArray, lambda name: lambda *arguments, **keywords: (get_op(name), arguments, keywords))


class _Key(threading.local):
    """A key array, and its memory as the one integer that each call writes anew."""

    def __init__(self) -> None:
        words = np.zeros(2, UINT32)
        self.pair = wrap(NDArray, words, HOST), words.view("<u8").data


_key = _Key()


def _operand(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    array = np.asanyarray(value)
    if not array.ndim:
        return array.item()
    if array.__class__ is np.ndarray and array.dtype in CODE_OF_DTYPE and array.flags.carray:
        return wrap(NDArray, array, HOST)
    return as_array(NDArray, array, HOST, "a parameter")


def _call(ticket: int, sampler: Sampler, operands: Sequence[Any], keywords: dict[str, Any]) -> np.ndarray:
    key, memory = _key.pair
    arrays = list(map(_operand, operands))
    memory[0] = ticket
    if "out" in keywords:
        keywords["out"] = wrap(NDArray, keywords["out"], HOST)
    return sampler(NDArray._front, *arrays, key=key, **keywords)._data


def draw(ticket: int, sampler: Sampler, *operands: Any, **keywords: Any) -> np.ndarray:
    """Any call. An empty context keeps the caller's recording, tracing and default device away from it."""
    return contextvars.Context().run(_call, ticket, sampler, operands, keywords)


def _bind_kernel(name: str, dtype: str, size: Any, numbers: tuple[Any, ...]) -> Callable[..., np.ndarray] | None:
    """A function of `(ticket, *numbers)`, if the sampler does no more than hand its numbers to one operator."""
    op, arguments, keywords = SAMPLERS[name](_DESCRIBING, *numbers, size=size, dtype=dtype)
    given = dict(zip([*op.inputs, *(param.name for param in public_params(op))], arguments, strict=False)) | keywords
    params = op.parse({name: value for name, value in given.items() if value is not None})
    if op.input_names(params) or values_of(op, params) != numbers or op.count_outputs(params) > 1:
        return None
    (output,) = specs = infer_specs(op, params, (), HOST)
    prepared, values = prepare(op, params, (), specs), numbered("number", len(numbers))
    scope = {"empty": prepared.backend.empty, "shape": output.shape, "dtype": output.dtype, "kernel": prepared.kernel}
    scope |= {"no_keys": prepared.backend.no_keys, "temp": prepared.backend.temp, "MXNetError": MXNetError}
    body = [
        "out = empty(shape, dtype)",
        f"try: kernel({listed([*values, 'out', f'(ticket, no_keys, {TICKET})', *['temp'] * len(prepared.temp)])})",
        f"except MXNetError as error: raise error.within({name!r}) from None",
        "return out",
    ]
    return generate_function(f"draw_{name}", ["ticket", *values], body, scope)


_kernels: BoundedCache[Callable[..., np.ndarray] | None] = BoundedCache(1024)


def _draw_unbound(ticket: int, name: str, dtype: str, size: Any, *numbers: Any) -> Any:
    drawn = draw(ticket, SAMPLERS[name], *numbers, size=size, dtype=dtype)
    if size.__class__ is int or (size.__class__ is tuple and all(length.__class__ is int for length in size)):
        key = (name, dtype, size, *map(type, numbers))
        # Only a size that comes again is worth the binding.
        _kernels.put(key, _bind_kernel(name, dtype, size, numbers) if key in _kernels else None)
    return drawn.item() if size is None else drawn


def _leave_to_operator(ticket: int, *numbers: Any) -> float:
    return math.nan


def law_named(name: str) -> Distribution | None:
    """The declaration behind a function of `np.random`."""
    return next((law for law in DISTRIBUTIONS.values() if (law.numpy_name or law.name) == name), None)


def _single_kernel(name: str, dtype: str) -> Callable[..., float]:
    from mxsample.ops.random.drivers.cpu.single import has_single_draw, single_draw  # It imports Numba.

    law = law_named(name)
    return single_draw(law, np.dtype(dtype)) if law and has_single_draw(law) else _leave_to_operator


@functools.cache
def number_drawer(name: str, dtype: str, count: int) -> Callable[..., Any]:
    """A function of `(ticket, size, *numbers)` for a sampler with `count` parameters, which must be among NUMBERS.

    It goes straight to a kernel, and with no size it gives a Python number. Refusals come from the usual path.
    """

    def first_single(ticket: int, *numbers: Any) -> float:
        scope["single"] = _single_kernel(name, dtype)
        return scope["single"](ticket, *numbers)

    numbers = numbered("number", count)
    body = [
        "if size is None:",
        f"    try: drawn = single(ticket, {listed(f'{number} * 1.0' for number in numbers)})",
        "    except OverflowError: drawn = nan",
        f"    if drawn == drawn: return {'drawn' if np.dtype(dtype).kind == 'f' else 'int(drawn)'}",
        "else:",
        f"    try: kernel = kernels.get((name, dtype, size, {listed(f'{number}.__class__' for number in numbers)}))",
        "    except TypeError: kernel = None",
        f"    if kernel: return kernel(ticket, {listed(numbers)})",
        f"return unbound(ticket, name, dtype, size, {listed(numbers)})",
    ]
    scope: dict[str, Any] = {
        "name": name,
        "dtype": dtype,
        "nan": math.nan,
        "kernels": _kernels,
        "unbound": _draw_unbound,
    }
    scope["single"] = first_single if dtype in ("float64", "int64") else _leave_to_operator
    return generate_function(f"draw_{name}", ["ticket", "size", *numbers], body, scope)


@functools.cache
def integer_kernel() -> Callable[[int, int, int], int]:
    """`(ticket, 0, span)` gives an integer below `span`, which is from 1 to 2**64 - 1."""
    from mxsample.engine.cpu.compiler import compile_kernel

    return compile_kernel(integer_below, UINT64, INT64, UINT64)
