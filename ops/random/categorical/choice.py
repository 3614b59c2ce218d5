"""`np.random.choice`, whose compute function hands each form of the call to the sampler that does that job."""

import contextlib
import dataclasses
import functools
import math
import numbers
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, INT64
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.inference import DTypes, Shapes
from mxsample.engine.params import BOOLEAN, COUNT, SHAPE, Param, Params, Role
from mxsample.engine.prepare import Call
from mxsample.engine.regions.terms import ArrayOperand, NumberOperand, Term
from mxsample.engine.registry import Example, Kernel, Operator, Values, do_nothing, get_op, register
from mxsample.engine.resources import RANDOM, TEMP_SPACE, Stream, TempSpace
from mxsample.engine.spec import Array, spec_of
from mxsample.ops.random.categorical.options import NO_OPTIONS
from mxsample.ops.random.categorical.rules import REPLACE, check_distinct_draws, check_one_key, delegated, on_first_use
from mxsample.ops.random.declare.binding import CTX
from mxsample.ops.random.discrete.integers import term_between
from mxsample.ops.random.front import Front, check_keywords, sampler
from mxsample.ops.random.tickets import key_term

_DENSE_SHARE = Param(
    "dense_share", COUNT.where(lambda share: share >= 2, "a whole number, 2 or more"), 8,
    "Distinct draws of more than one class in so many are the start of a permutation.",
)  # fmt: skip
"""Fewer skip the repeats among `definition.candidate`s, so that their cost does not grow with the classes."""
_SHORT_START = 2**17
"""So many draws lie in the first few buckets of a permutation, and the others need not be made."""
_NUMBERS = (int, numbers.Number)  # An abstract class alone is slow to test.


def _inputs(params: Params) -> list[str]:
    return ["population"] * (params.a is None) + ["p"] * params.weighted


def _shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    inputs, classes = list(inputs), params.a
    if classes is None and inputs[0] is not None:
        if not inputs[0]:
            raise ArgumentError("a has no axes, but must be an int or an array with at least one")
        classes = inputs[0][0]
    if params.weighted:
        inputs[-1] = (classes,)
    if classes is not None:
        _check_population(classes, math.prod(params.size), params.replace)
    return inputs, [params.size]


def _check_population(classes: int, draws: int, replace: bool) -> None:
    if classes == 0 and draws:
        raise ArgumentError("a is empty, but must have something to choose from")
    if not replace:
        check_distinct_draws(draws, classes)


def _type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    return [FLOAT32 if dtype is None else dtype for dtype in inputs], [INT64]


def _weighted(call: Call) -> Kernel:
    arguments = call, call.inputs[-1:], call.outputs
    given: dict[str, Any] = {"shape": call.output.shape, "dtype": INT64, "weights_name": "p"}
    if call.params.replace:
        draw = delegated("_sample_categorical", *arguments, **given)
        return lambda *passed: draw(*passed[-4:])
    race = delegated("_sample_filtered", *arguments, replace=False, **given)
    return lambda *passed: race(passed[-4], *NO_OPTIONS, *passed[-3:])


def _routine(call: Call) -> Any:
    params, op = call.params, get_op("_sample_categorical")
    if not (params.weighted and params.replace and params.a):
        return None
    return op.routine and op.routine(
        dataclasses.replace(call, op=op, params=op.parse({"shape": params.size, "dtype": INT64}))
    )


def _start_of_permutation(call: Call) -> Kernel:
    if call.output.ctx.device_type != "gpu" and call.output.size <= _SHORT_START:
        return on_first_use("distinct", "first_buckets")(call)

    def kernel(classes: int, out: Array, stream: Stream, temp: TempSpace) -> None:
        whole = spec_of((classes,), INT64, call.output.ctx)
        call.backend.check_fits(whole)
        order = call.backend.empty(whole.shape, INT64)
        delegated("_random_permutation", call, (), (whole,), length=classes)(order, stream, temp)
        out.reshape(-1)[:] = order[: out.size]

    return kernel


def _uniform(call: Call) -> Kernel:
    """`kernel(classes, out, stream, temp)`. It serves any number of classes, so a new one prepares nothing."""
    draws, replace = call.output.size, call.params.replace
    if not draws:
        return do_nothing
    if replace or draws == 1:
        randint = delegated(
            "_random_randint", call, (), call.outputs, low=0, high=1, shape=call.output.shape, dtype=INT64
        )

        def with_replacement(classes: int, out: Array, stream: Stream, temp: TempSpace) -> None:
            if not classes:
                _check_population(classes, draws, replace)
            randint(0, classes, out, stream, temp)

        return with_replacement
    check_one_key(call)
    share = getattr(call.params, _DENSE_SHARE.name, _DENSE_SHARE.default)
    sparse = functools.cache(lambda: on_first_use("distinct", "distinct_integers")(call))
    dense = functools.cache(lambda: _start_of_permutation(call))

    def distinct(classes: int, out: Array, stream: Stream, temp: TempSpace) -> None:
        if classes < draws:
            _check_population(classes, draws, replace)
        (sparse if draws * share <= classes else dense)()(classes, out, stream, temp)

    return distinct


def _uniform_formula(call: Call, classes: NumberOperand, key: ArrayOperand) -> list[Term] | None:
    return [term_between(0, classes.value, key_term(key), call.output)] if call.params.replace else None


def _compute(call: Call) -> Kernel:
    classes = call.inputs[0].shape[0] if call.params.a is None else call.params.a
    if call.params.weighted and classes:
        return _weighted(call)
    draw = _uniform(call)
    return lambda *passed: draw(classes, *passed[-3:])


_CLASSES = COUNT.where(lambda classes: classes < 2**63, "a whole number from 0 to 2**63 - 1")
_SIZE = Param("size", SHAPE, (), "The shape of the result.")

register(
    Operator(
        "_npi_choice_below",
        doc="The uniform draws of `_npi_choice` below the number `a`, which may change from call to call at no cost.",
        inputs=(),
        params=(Param("a", _CLASSES, doc="The number of classes.", role=Role.VALUE), _SIZE, REPLACE, _DENSE_SHARE, CTX),
        infer_shape=lambda params, inputs, outputs: ([], [params.size]),
        infer_type=_type,
        resources=(RANDOM, TEMP_SPACE),
        gradient=zero_gradient,
        formula=_uniform_formula,
        cpu=_uniform,
        gpu=_uniform,
        examples=(
            Example(a=7, size=(3, 4)),
            Example(a=1000, size=9, replace=False),
            Example(a=9, size=5, replace=False),
        ),
    )
)
register(
    Operator(
        "_npi_choice",
        doc="""Draw int64 indices below `a`, or along the first axis of `population`: uniformly, or by the weights `p`.

        Weighted draws are those of `_sample_categorical` and `_sample_filtered`, and uniform ones those of `randint`.
        Distinct uniform draws skip repeats or, if they are many, are the start of a `permutation`.
        """,
        inputs=("population", "p"),
        select_inputs=_inputs,
        params=(
            Param("a", _CLASSES, None, "The number of classes, unless there is a `population`."),
            _SIZE,
            REPLACE,
            Param("weighted", BOOLEAN, False, "Whether there is an input `p`."),
            CTX,
        ),
        infer_shape=_shape,
        infer_type=_type,
        resources=(RANDOM, TEMP_SPACE),
        refuses_late=lambda call: call.params.weighted,
        gradient=zero_gradient,
        cpu=_compute,
        routine=_routine,
        gpu=_compute,
        examples=(
            Example(a=7, size=(3, 4)),
            Example(a=1000, size=9, replace=False),
            Example(Values((6, 2)), size=5, replace=False),
            Example(Values((9, 2)), Values((9,)), size=20, weighted=True),
            Example(Values((9, 2)), Values((9,)), size=4, weighted=True, replace=False),
        ),
    )
)


def _population(F: Front, a: Any) -> Any:
    """`a` as an array. A list is read as NumPy reads it, since an operator would round it to float32."""
    if hasattr(a, "list_outputs" if F.symbolic else "__dlpack__") and not isinstance(a, np.ndarray):
        return a
    with contextlib.suppress(ValueError):
        if not F.symbolic and (array := np.asanyarray(a)).dtype.kind in "biuf":
            return array
    wanted = "a Symbol" if F.symbolic else "an array of numbers"
    raise ArgumentTypeError(f"choice: a must be {wanted} or an int, but is {a!r:.100}")


@sampler("random", "np")
def choice(
    F: Front,
    a: Any,
    size: Any = None,
    replace: bool = True,
    p: Any = None,
    ctx: Any = None,
    out: Any = None,
    *,
    key: Any = None,
    **kwargs: Any,
) -> Any:
    """Draw int64s below the int `a`, or entries of the array `a` along its first axis.

    `p` has a weight for each, and is divided by its total; without it all are equally likely. `replace=False` gives
    distinct entries, in the order of drawing.
    """
    if kwargs:
        check_keywords(choice, kwargs)
    if a.__class__ is not int and not F.symbolic and getattr(a, "shape", None) == ():
        a = a.item()
    if isinstance(a, _NUMBERS):
        if p is None and not F.symbolic:
            return F._npi_choice_below(a, size, replace, None, ctx, out, key=key, **kwargs)
        return F._npi_choice(None, p, a, size, replace, p is not None, ctx, out=out, key=key, **kwargs)
    a, name = _population(F, a), kwargs.pop("name", None)
    if out is not None and size is None:
        size = out.shape[: out.ndim + 1 - np.ndim(a)]
    indices = F._npi_choice(a, p, None, size, replace, p is not None, ctx, key=key, **kwargs)
    return F.take(a, indices, out=out, name=name)
