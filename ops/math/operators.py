"""Special functions as elementwise operators. Each works in float64, and has derivatives of every order."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from mxsample.engine.dtypes import FLOAT32, FLOAT64, promote
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import broadcast, shape_from, type_from
from mxsample.engine.kernels.codegen import generate_device_function, listed, numbered
from mxsample.engine.kernels.language import BufferOf, Real
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.kernels.precision import arity, specialise
from mxsample.engine.params import INTEGER_TUPLE, Param
from mxsample.engine.prepare import Call
from mxsample.engine.regions.terms import Apply, Operand, Term
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.spec import Array
from mxsample.ops.math import circular, incomplete, normal
from mxsample.ops.math.differentiation import derivative
from mxsample.ops.math.elementary import log
from mxsample.ops.math.special import LOG_ROOT_TWO_PI, digamma_excess, stirling_error

_DEAREST_FUSED_NS = 100  # A function with loops would keep the rest of a generated kernel from vectorising.
_BY = Param("by", INTEGER_TUPLE, (), "The places of the inputs by which to differentiate it, in turn.")


def _differentiated(function: Any, by: tuple[int, ...]) -> Any:
    return functools.reduce(derivative, by, specialise(function))


@functools.cache
def _element(function: Any, by: tuple[int, ...]) -> Any:
    names = numbered("x", arity(function))
    body = [f"out[index] = function({listed(f'{name}[index]' for name in names)})"]
    return generate_device_function("element", ["index", *names, "out"], body, function=_differentiated(function, by))


def _compute(function: Any, cost_ns: float, call: Call) -> Kernel:
    """Every array is made whole and float64 first, so that one compiled loop serves all shapes and dtypes."""
    shape, size, count = call.output.shape, call.output.size, len(call.inputs)
    if not set(call.params.by) <= set(range(count)):
        raise ArgumentError(f"by is {call.params.by}, but must have only places from 0 to {count - 1}")
    run = for_each(call, _element(function, call.params.by), size, cost_ns, *[BufferOf(FLOAT64)] * (count + 1))

    def kernel(*arrays: Array) -> None:
        wide = [x if x.dtype == FLOAT64 and x.size == size else call.backend.empty(shape, FLOAT64) for x in arrays]
        for given, whole in zip(arrays[:count], wide, strict=False):
            if whole is not given:
                whole[...] = given
        run(*wide)
        if wide[-1] is not arrays[-1]:
            arrays[-1][...] = wide[-1]

    return kernel if size else lambda *arrays: None


def define_special(
    function: Any, cost_ns: float, *example: tuple[float, float], slope: Callable[[Entry, Entry], Entry] | None = None
) -> None:
    """Register a scalar function as the operator `_special_NAME`. `example` has a range for each argument.

    A function of one argument x may give its derivative as `slope(x, result)`, which saves compiling that.
    """
    name = f"_special_{function.__name__}"

    def gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
        def by_input(place: int) -> Entry:
            if slope is not None and not node.params.by:
                return slope(node.inputs[0], node.output)
            return apply(name, *node.inputs, by=tuple(sorted((*node.params.by, place))))

        return [heads[0] * by_input(place) if entry.needs_grad else None for place, entry in enumerate(node.inputs)]

    def formula(call: Call, *operands: Operand) -> list[Term] | None:
        if cost_ns > _DEAREST_FUSED_NS:
            return None
        value = Apply(_differentiated(function, call.params.by), [x.elements(FLOAT64) for x in operands], FLOAT64)
        return [value.astype(call.output.dtype)]

    compute = functools.partial(_compute, function, cost_ns)
    register(
        Operator(
            name,
            doc=function.__doc__,
            inputs=function.__code__.co_varnames[: arity(function)],
            params=(_BY,),
            infer_shape=shape_from(lambda params, *shapes: broadcast(*shapes)),
            infer_type=type_from(lambda params, *dtypes: promote(FLOAT32, *dtypes)),
            cpu=compute,
            gpu=compute,
            gradient=gradient,
            formula=formula,
            examples=(Example(*(Values((3,), *ends) for ends in example)),),
        )
    )


def gamma_entropy(a: Real) -> Real:
    """The entropy of the gamma law of scale 1, written so that nothing cancels for a large shape."""
    return 0.5 * log(a) + LOG_ROOT_TWO_PI + stirling_error(a) + (1 - a) * digamma_excess(a)


def _bell(x: Entry) -> Entry:
    return apply("exp", x * x * -0.5) / math.sqrt(2 * math.pi)


_SHAPES, _SHARES = (1.0, 3.0), (0.2, 0.8)
define_special(normal.ndtr, 5, (-2, 2), slope=lambda x, y: _bell(x))
define_special(normal.ndtri, 25, _SHARES, slope=lambda x, y: 1 / _bell(y))
define_special(normal.mills, 3, _SHAPES, slope=lambda x, y: x * y - 1)
define_special(circular.bessel_gap, 10, _SHAPES)
define_special(circular.log_scaled_bessel, 10, _SHAPES, slope=lambda x, y: -apply("_special_bessel_gap", x))
define_special(gamma_entropy, 15, _SHAPES)
define_special(incomplete.gammainc, 400, _SHAPES, _SHAPES)
define_special(incomplete.gammaincc, 400, _SHAPES, _SHAPES)
define_special(incomplete.betainc, 600, _SHAPES, _SHAPES, _SHARES, _SHARES)
