"""A generator's method for each sampler of `np.random` that has parameters and then `size`, users' laws included."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.kernels.codegen import generate_function, listed
from mxsample.rng.calls import NUMBERS, SAMPLERS, draw, number_drawer
from mxsample.rng.state import PCG64

# A single draw of these is `loc + scale *` one with the default parameters, so that one pool serves all parameters.
_SCALED = ("exponential", "gumbel", "laplace", "logistic", "normal", "rayleigh")
_FAR_FROM_OVERFLOW = 1e150
# NumPy lets the shape of these be 0, and the draw is then 0.
_VANISHING = ("gamma", "weibull")

_drawer = functools.cache(number_drawer)


def has_zero_shape(name: str, operands: tuple[Any, ...]) -> bool:
    return name in _VANISHING and not np.all(operands[0])


def draw_law(bits: PCG64, name: str, dtype: str, size: Any, *operands: Any) -> Any:
    """An array, or a Python number if there is no size and no parameter has axes."""
    if has_zero_shape(name, operands):
        is_zero = np.asarray(operands[0]) == 0
        drawn = draw_law(bits, name, dtype, size, operands[0] + is_zero, *operands[1:])
        return np.where(is_zero, 0, drawn) if isinstance(drawn, np.ndarray) else 0.0
    operands = tuple(operand.item() if isinstance(operand, np.generic) else operand for operand in operands)
    if NUMBERS.issuperset(map(type, operands)):
        return _drawer(name, dtype, len(operands))(bits, size, *operands)
    drawn = draw(bits, SAMPLERS[name], *operands, size=size, dtype=dtype)
    return drawn.item() if size is None and not drawn.ndim else drawn


def _scaled_lines(parameters: list[inspect.Parameter]) -> list[str]:
    loc, standard = "loc" if len(parameters) == 2 else "0.0", listed(parameter.default for parameter in parameters)
    return [
        f" if size is None and 0 < scale < {_FAR_FROM_OVERFLOW} > {loc} > -{_FAR_FROM_OVERFLOW}:",
        f"  return float({loc} + scale * _drawer(self._bits, None, {standard}))",
    ]


def method_for(name: str) -> Callable[..., Any] | None:
    """Draws are float64, or int64 if the sampler offers their log-probability, as every discrete one does."""
    sampler = SAMPLERS.get(name)
    signature = inspect.signature(sampler).parameters if sampler else {}
    if "size" not in signature or "dtype" not in signature:
        return None
    parameters = list(signature.values())[1 : list(signature).index("size")]
    names, dtype = [parameter.name for parameter in parameters], "int64" if "get_prob" in signature else "float64"
    scope = {"_NUMBERS": NUMBERS, "_drawer": _drawer(name, dtype, len(names)), "_draw_law": draw_law}
    scope |= {f"_default_{parameter.name}": parameter.default for parameter in parameters}
    declared = [p.name if p.default is p.empty else f"{p.name}=_default_{p.name}" for p in parameters]
    tests = [f"{name}.__class__ in _NUMBERS" for name in names] + names[:1] * (name in _VANISHING)
    body = [
        f"if {' and '.join(tests) or True}:",
        *(_scaled_lines(parameters) if name in _SCALED else ()),
        f" return _drawer(self._bits, size, {listed(names)})",
        f"return _draw_law(self._bits, {name!r}, {dtype!r}, size, {listed(names)})",
    ]
    method = generate_function(name, ["self", *declared, "size=None"], body, scope)
    method.__doc__ = sampler.__doc__
    return method
