"""A generator's method for each sampler of `np.random` that has parameters and then `size`, users' laws included."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.kernels.codegen import generate_function, listed
from mxsample.rng.calls import NUMBERS, SAMPLERS, draw, law_named, number_drawer

# NumPy lets the shape of these be 0, and the draw is then 0.
_VANISHING = ("gamma", "weibull")


def has_zero_shape(name: str, operands: tuple[Any, ...]) -> bool:
    return name in _VANISHING and not np.all(operands[0])


def draw_law(ticket: int, name: str, dtype: str, size: Any, *operands: Any) -> Any:
    """An array, or a Python number if there is no size and no parameter has axes."""
    if has_zero_shape(name, operands):
        is_zero = np.asarray(operands[0]) == 0
        drawn = draw_law(ticket, name, dtype, size, operands[0] + is_zero, *operands[1:])
        return np.where(is_zero, 0, drawn) if isinstance(drawn, np.ndarray) else 0.0
    operands = tuple(operand.item() if isinstance(operand, np.generic) else operand for operand in operands)
    if NUMBERS.issuperset(map(type, operands)):
        return number_drawer(name, dtype, len(operands))(ticket, size, *operands)
    drawn = draw(ticket, SAMPLERS[name], *operands, size=size, dtype=dtype)
    return drawn.item() if size is None and not drawn.ndim else drawn


def method_for(name: str) -> Callable[..., Any] | None:
    sampler, law = SAMPLERS.get(name), law_named(name)
    signature = inspect.signature(sampler).parameters if sampler else {}
    if "size" not in signature or "dtype" not in signature:
        return None
    parameters = list(signature.values())[1 : list(signature).index("size")]
    names, dtype = [parameter.name for parameter in parameters], "int64" if law and law.discrete else "float64"
    scope = {"_NUMBERS": NUMBERS, "_drawer": number_drawer(name, dtype, len(names)), "_draw_law": draw_law}
    scope |= {f"_default_{parameter.name}": parameter.default for parameter in parameters}
    declared = [p.name if p.default is p.empty else f"{p.name}=_default_{p.name}" for p in parameters]
    tests = [f"{name}.__class__ in _NUMBERS" for name in names] + names[:1] * (name in _VANISHING)
    body = [
        f"if {' and '.join(tests) or True}:",
        f" return _drawer(self._bits.take(), size, {listed(names)})",
        f"return _draw_law(self._bits.take(), {name!r}, {dtype!r}, size, {listed(names)})",
    ]
    method = generate_function(name, ["self", *declared, "size=None"], body, scope)
    method.__doc__ = sampler.__doc__
    return method
