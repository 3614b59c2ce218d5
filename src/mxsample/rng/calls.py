"""Calling samplers on NumPy's arrays and on numbers, with keys from a generator's own counter."""

import contextvars
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.caches import BoundedCache
from mxsample.engine.context import cpu
from mxsample.engine.dtypes import UINT32
from mxsample.engine.errors import MXNetError
from mxsample.engine.kernels.codegen import generate_function, listed, numbered
from mxsample.engine.prepare import infer_specs, prepare, values_of
from mxsample.engine.registry import get_op
from mxsample.engine.resources import TICKET
from mxsample.engine.signature import public_params
from mxsample.ndarray.base import as_array, wrap
from mxsample.ndarray.ndarray import NDArray
from mxsample.ops.random.front import NAMESPACES, Front
from mxsample.rng.state import PCG64

Sampler = Callable[..., Any]
"""`sampler(F, *operands, key=, ...)`, as the functions of `np.random` are written."""

SAMPLERS = NAMESPACES["np"]
NUMBERS = frozenset({int, float, np.float64})
"""The classes of parameter that a kernel takes as they are."""

_CPU = cpu()
_MOST_POOLS, _FIRST_POOL, _LATER_POOLS = 64, 16, 256
# Its operators run nothing: each returns itself and its arguments.
_DESCRIBING = Front(NDArray, lambda name: lambda *arguments, **keywords: (get_op(name), arguments, keywords))


def _operand(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    array = np.asanyarray(value)
    return as_array(NDArray, array, _CPU, "a parameter") if array.ndim else array.item()


def _call(sampler: Sampler, ticket: int, operands: Sequence[Any], keywords: dict[str, Any]) -> np.ndarray:
    key = wrap(NDArray, np.array((ticket & 0xFFFFFFFF, ticket >> 32), UINT32), _CPU)
    if "out" in keywords:
        keywords["out"] = wrap(NDArray, keywords["out"], _CPU)
    return sampler(NDArray._front, *map(_operand, operands), key=key, **keywords)._data


def draw(bits: PCG64, sampler: Sampler, *operands: Any, **keywords: Any) -> np.ndarray:
    """Any call. An empty context keeps the caller's recording, tracing and default device away from it."""
    return contextvars.Context().run(_call, sampler, bits.tickets.take(), operands, keywords)


def _bind_kernel(name: str, dtype: str, size: Any, numbers: tuple[Any, ...]) -> Callable[..., Any] | None:
    """A function of `(ticket, *numbers)`, if the sampler does no more than hand its numbers to one operator."""
    op, arguments, keywords = SAMPLERS[name](_DESCRIBING, *numbers, size=size, dtype=dtype)
    given = dict(zip([*op.inputs, *(param.name for param in public_params(op))], arguments, strict=False)) | keywords
    params = op.parse({name: value for name, value in given.items() if value is not None})
    if op.input_names(params) or values_of(op, params) != numbers or op.count_outputs(params) > 1:
        return None
    (output,) = specs = infer_specs(op, params, (), _CPU)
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


_kernels: BoundedCache[Callable[..., Any] | None] = BoundedCache(1024)


def _draw_numbers(bits: PCG64, name: str, dtype: str, size: Any, numbers: tuple[Any, ...]) -> np.ndarray:
    drawn = draw(bits, SAMPLERS[name], *numbers, size=size, dtype=dtype)
    if size.__class__ is int or (size.__class__ is tuple and all(length.__class__ is int for length in size)):
        key = (name, dtype, size, *map(type, numbers))
        # Only a size that comes again is worth the binding.
        _kernels.put(key, _bind_kernel(name, dtype, size, numbers) if key in _kernels else None)
    return drawn


def _refill(bits: PCG64, call: tuple[Any, ...], is_first: bool, drawer: Callable[..., Any]) -> Any:
    pool = drawer(bits, _FIRST_POOL if is_first else _LATER_POOLS, *call[2:]).tolist()
    number = pool.pop()
    bits.pools[call] = pool
    return number


def number_drawer(name: str, dtype: str, count: int) -> Callable[..., Any]:
    """A function of `(bits, size, *numbers)` for a sampler with `count` parameters, which must be among NUMBERS.

    It goes straight to the kernel. With no size it gives a Python number. A kernel's call costs more than NumPy's whole
    draw of one, so once the same parameters have come twice, numbers are drawn ahead into a pool.
    """
    numbers = listed(numbered("number", count))
    classes = listed(f"{number}.__class__" for number in numbered("number", count))
    body = [
        "is_single = size is None",
        "if is_single:",
        f" call, pools = (name, dtype, {numbers}), bits.pools",
        " pool = pools.get(call)",
        " if pool is not None:",
        "  try:",
        "   if pool: return pool.pop()",
        "  except IndexError: pass  # Another thread took the last.",
        "  return refill(bits, call, pool is False, drawer)",
        f" if len(pools) >= {_MOST_POOLS}: pools.clear()",
        " size = 1",
        f"try: kernel = kernels.get((name, dtype, size, {classes}))",
        "except TypeError: kernel = None",
        f"out = kernel(bits.tickets.take(), {numbers}) if kernel else unbound(bits, name, dtype, size, ({numbers}))",
        "if not is_single: return out",
        "pools[call] = False",
        "return out.item()",
    ]
    scope: dict[str, Any] = {"name": name, "dtype": dtype, "kernels": _kernels}
    scope |= {"unbound": _draw_numbers, "refill": _refill}
    scope["drawer"] = generate_function(f"draw_{name}", ["bits", "size", numbers], body, scope)
    return scope["drawer"]
