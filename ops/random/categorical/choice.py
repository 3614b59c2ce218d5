"""`np.random.choice`, whose compute function hands each form of the call to the sampler that does that job."""

import dataclasses
import numbers
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, INT64
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.inference import DTypes, Shapes
from mxsample.engine.params import BOOLEAN, CONTEXT, COUNT, SHAPE, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, get_op, register
from mxsample.engine.resources import RANDOM, TEMP_SPACE, Stream, TempSpace
from mxsample.engine.spec import Array, Spec, spec_of
from mxsample.ops.random.categorical.filtered import REPLACE, check_distinct_draws, check_one_key
from mxsample.ops.random.categorical.rules import do_nothing, on_first_use, rename_input
from mxsample.ops.random.front import Front, sampler
from mxsample.ops.random.permutation.shuffle import LONGEST_WITHOUT_BUCKETS

_DENSE_SHARE = 8
"""Distinct uniform draws of more than one class in so many are the start of a permutation. Fewer skip the repeats
among `definition.candidate`s, so that their cost does not grow with the classes."""
_SHORT_START = 2**17
"""So many draws lie in the first few buckets of a permutation, and the others need not be made."""
_LISTS, _NUMBERS = (list, tuple, range), (int, numbers.Number)  # An abstract class alone is slow to test.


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
    draws = int(np.prod(params.size, dtype=object))
    if classes == 0 and draws:
        raise ArgumentError("a is empty, but must have something to choose from")
    if classes is not None and not params.replace:
        check_distinct_draws(draws, classes)
    return inputs, [params.size]


def _type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    return [FLOAT32 if dtype is None else dtype for dtype in inputs], [INT64]


def _kernel_of(name: str, call: Call, inputs: tuple[Spec, ...], output: Spec, **given: Any) -> Kernel:
    op = get_op(name)
    params = Params(**vars(op.parse(given)), weighted=call.params.weighted)
    inner = dataclasses.replace(call, op=op, params=params, inputs=inputs, outputs=(output,))
    return getattr(op, call.output.ctx.device_type)(inner)


def _weighted(call: Call) -> Kernel:
    arguments = call, call.inputs[-1:], call.output
    if call.params.replace:
        draw = _kernel_of("_sample_categorical", *arguments, shape=call.output.shape, dtype=INT64)
        return lambda *passed: draw(*passed[-4:])
    race = _kernel_of("_sample_filtered", *arguments, shape=call.output.shape, dtype=INT64, replace=False)
    return lambda *passed: race(passed[-4], None, None, None, None, *passed[-3:])


def _uniform(call: Call, classes: int) -> Kernel:
    """A kernel of the output, the stream and temp space."""
    output, on_gpu = call.output, call.output.ctx.device_type == "gpu"
    if call.params.replace or output.size == 1:
        draw = _kernel_of("_random_randint", call, (), output, low=0, high=classes, shape=output.shape, dtype=INT64)
        return lambda *passed: draw(0, classes, *passed)
    check_one_key(call)
    if output.size * _DENSE_SHARE <= classes:
        distinct = on_first_use("gpu.compute" if on_gpu else "cpu.distinct", "distinct_integers")(call)
        return lambda *passed: distinct(classes, *passed)
    whole = spec_of((classes,), INT64, output.ctx)
    if not on_gpu and classes > LONGEST_WITHOUT_BUCKETS and output.size <= _SHORT_START:
        return on_first_use("cpu.distinct", "first_buckets")(dataclasses.replace(call, outputs=(whole, output)))
    call.backend.check_fits(whole)
    permute = _kernel_of("_random_permutation", call, (), whole, length=classes)

    def start_of_permutation(out: Array, stream: Stream, temp: TempSpace) -> None:
        order = call.backend.empty(whole.shape, INT64)
        permute(order, stream, temp)
        out.reshape(-1)[:] = order[: output.size]

    return start_of_permutation


def _compute(call: Call) -> Kernel:
    classes = call.inputs[0].shape[0] if call.params.a is None else call.params.a
    if call.params.weighted and classes:
        return _weighted(call)
    if not call.output.size:
        return do_nothing
    draw = _uniform(call, classes)
    return (lambda population, *passed: draw(*passed)) if call.inputs else draw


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
            Param(
                "a",
                COUNT.where(lambda classes: classes < 2**63, "a whole number from 0 to 2**63 - 1"),
                None,
                "The number of classes, unless there is a `population`.",
            ),
            Param("size", SHAPE, (), "The shape of the result."),
            REPLACE,
            Param("weighted", BOOLEAN, False, "Whether there is an input `p`."),
            Param("ctx", CONTEXT, None, "The context of the result."),
        ),
        infer_shape=_shape,
        infer_type=_type,
        resources=(RANDOM, TEMP_SPACE),
        refuses_late=lambda call: call.params.weighted,
        gradient=zero_gradient,
        cpu=_compute,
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


def _exact(name: str, value: Any) -> Any:
    """A list as NumPy reads it, since an operator would round it to float32."""
    if not isinstance(value, _LISTS):
        return value
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ArgumentTypeError(f"choice: {name} must be an array of numbers ({error})") from None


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
    p, weighted = _exact("p", p), p is not None
    if a.__class__ is not int and not F.symbolic and getattr(a, "shape", None) == ():
        a = a.item()
    if isinstance(a, _NUMBERS):
        return F._npi_choice(None, p, a, size, replace, weighted, ctx, out=out, key=key, **kwargs)
    a, name = _exact("a", a), kwargs.pop("name", None)
    if out is not None and size is None:
        size = out.shape[: out.ndim + 1 - np.ndim(a)]
    try:
        indices = F._npi_choice(a, p, None, size, replace, weighted, ctx, key=key, **kwargs)
    except MXNetError as error:
        rename_input(error, "population", "a")
        raise
    return F.take(a, indices, out=out, name=name)
