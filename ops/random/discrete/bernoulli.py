"""Bernoulli draws, from probabilities or from logits."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from mxsample.engine.dtypes import FLOAT32
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import DTypes
from mxsample.engine.kernels.devices import exact_list, on_device, row_size_of
from mxsample.engine.kernels.language import Index, Real, Word
from mxsample.engine.kernels.validation import PROBABILITY, checker
from mxsample.engine.params import BOOLEAN, DTYPE, REAL, Param, Params, Role
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.resources import RANDOM, TEMP_SPACE
from mxsample.ops.random.declare import formulas
from mxsample.ops.random.declare.declaration import Distribution, Parameter
from mxsample.ops.random.declare.formulas import likelihood_dtype
from mxsample.ops.random.declare.functions import is_number
from mxsample.ops.random.declare.operators import CTX, GET_PROB
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.discrete.batches import APPENDED, SIZE, aligned, shape_of_draws, spread, summed
from mxsample.ops.random.discrete.bernoulli_digits import LOGIT, Coins, comes_up, four_digits
from mxsample.ops.random.discrete.masses import log1p, log_chance
from mxsample.ops.random.discrete.variates import exp
from mxsample.ops.random.drivers.job import Operand
from mxsample.ops.random.front import Front, sampler


def _select_inputs(params: Params) -> tuple[str, ...]:
    if params.prob is not None and params.logit is not None:
        raise ArgumentError("pass either prob or logit, but not both")
    return ("data",) if params.prob is None and params.logit is None else ()


def _type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    given = inputs[0] if inputs else FLOAT32
    return inputs, [params.dtype or FLOAT32, None if given is None else likelihood_dtype([given])][: len(outputs)]


def _draw(key: Word, position: Index, prob: Real) -> Real:
    return 1.0 if comes_up(four_digits(key, position), key, position, prob, 0) else 0.0


def _log_density(x: Real, prob: Real) -> Real:
    chance = log_chance(prob if x > 0 else 1 - prob, 1 - prob if x > 0 else prob)
    return chance if (x >= 0) & (x <= 1) else -math.inf


def _score(x: Real, prob: Real) -> Real:
    return 1 / (prob + (x - 1))


def _log_sigmoid(x: Real, logit: Real) -> Real:
    return min(logit if x > 0 else -logit, 0.0) - log1p(exp(-abs(logit)))


_LAW = register_distribution(
    Distribution(
        "bernoulli",
        "Draw 1 with the probability `prob`, and otherwise 0.",
        (Parameter("prob", PROBABILITY, doc="The probability of a 1."),),
        _draw,
        addressed=True,
        discrete=True,
        log_density=_log_density,
        score=_score,
        sample_example=(0, 2),
        forms=("density",),
    )
)
_LOGIT_LAW = dataclasses.replace(_LAW, parameters=(Parameter("logit", LOGIT),), log_density=_log_sigmoid)


def _compute(call: Call) -> Kernel:
    params, out, data = call.params, call.output, call.input("data")
    is_logit = params.is_logit if data else params.prob is None
    shape = aligned(params, data.shape if data else (), out.shape)
    coins = Coins(out, row_size_of(out), data, spread(call.xp, shape, out.shape), is_logit)
    chosen = 0 if data else int(is_logit)
    if not out.size:
        check = checker(call, coins.name, data, coins.domain)
        return lambda *arguments: check(arguments[chosen])
    toss = on_device(call.backend.ctx, __package__, "bernoulli").toss_coins(call, coins)
    if not params.get_prob:
        return lambda *arguments: toss(arguments[chosen], 1.0, arguments[-3], arguments[-2])
    operand = Operand(coins.name, data, shape if data else None)
    log_density = formulas.density(_LOGIT_LAW if is_logit else _LAW, True)
    rate = formulas.formula_kernel(log_density, call, out, [operand], call.outputs[1])

    def kernel(*arguments: Any) -> None:
        draws, log_probability, stream, temp = arguments[-4:]
        toss(arguments[chosen], 1.0, draws, stream)
        rate(draws, arguments[chosen], log_probability, temp)

    return kernel


def _gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    if not node.params.get_prob or heads[1].is_zero or not _select_inputs(node.params):
        return [None] * len(node.inputs)
    data = node.inputs[0]
    shape = aligned(node.params, data.shape, node.output.shape)
    chance, drawn = data.reshape(shape), node.output.astype(heads[1].dtype)
    if node.params.is_logit:
        sign = 2 * drawn - 1
        return [summed(heads[1] * sign * apply("sigmoid", -sign * chance), shape, data)]
    return [summed(heads[1] / (chance + (drawn - 1)), shape, data)]


def _register(name: str, shape: Param, examples: tuple[Example, ...], aliases: tuple[str, ...] = ()) -> None:
    register(
        Operator(
            name,
            aliases=aliases,
            doc="""Draw 1 with the probability `prob`, or `sigmoid(logit)`, and otherwise 0.

            With neither of those numbers, `data` holds the probabilities, or the logits if `is_logit` is set. The
            comparison is exact (Knuth and Yao, "The complexity of nonuniform random number generation", 1976).
            """,
            select_inputs=_select_inputs,
            params=(
                Param("prob", REAL, None, "The probability of a 1.", Role.VALUE),
                Param("logit", REAL, None, "The logarithm of the odds of a 1.", Role.VALUE),
                Param("is_logit", BOOLEAN, False, "Whether `data` holds logits."),
                shape,
                CTX,
                Param("dtype", DTYPE, None, "The dtype of the draws, by default float32."),
                GET_PROB,
            ),
            num_outputs=lambda params: 1 + params.get_prob,
            infer_shape=shape_of_draws,
            infer_type=_type,
            resources=(RANDOM, TEMP_SPACE),
            refuses_late=lambda call: bool(call.inputs),
            gradient=_gradient,
            cpu=_compute,
            gpu=_compute,
            examples=examples,
        )
    )


_register(
    "_npi_bernoulli",
    SIZE,
    (Example(prob=0.4, size=(5, 7)), Example(Values((3, 1), -2, 2), is_logit=True, size=(2, 3, 9), get_prob=True)),
)
_register(
    "_sample_bernoulli",
    APPENDED,
    (Example(prob=0.4, shape=(5, 7)), Example(Values((2, 3)), shape=9, get_prob=True)),
    aliases=("sample_bernoulli", "_random_bernoulli", "random_bernoulli"),
)


def _chances(prob: Any, logit: Any) -> tuple[Any, Any, Any, bool]:
    """The first four arguments of the operators."""
    if (prob is None) == (logit is None):
        raise ArgumentError("bernoulli: pass exactly one of prob and logit")
    given = logit if prob is None else prob
    return (None, prob, logit, prob is None) if is_number(given) else (exact_list(given), None, None, prob is None)


@sampler("npx", "np", name="bernoulli")
def npx_bernoulli(
    F: Front,
    prob: Any = None,
    logit: Any = None,
    size: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
    *,
    get_prob: bool = False,
    key: Any = None,
    **kwargs: Any,
) -> Any:
    """Draw 1 with the probability `prob`, or `sigmoid(logit)`, which broadcasts to `size`, and otherwise 0.

    `get_prob=True` adds the log-probability of each draw.
    """
    return F._npi_bernoulli(*_chances(prob, logit), size, ctx, dtype, get_prob or None, out=out, key=key, **kwargs)


@sampler("random")
def bernoulli(
    F: Front,
    prob: Any = None,
    shape: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
    *,
    logit: Any = None,
    get_prob: bool = False,
    key: Any = None,
    **kwargs: Any,
) -> Any:
    """Draw 1 with the probability `prob`, or `sigmoid(logit)`, and otherwise 0: `shape` draws for each element.

    `get_prob=True` adds the log-probability of each draw.
    """
    chances = _chances(prob, logit)
    if shape is None and out is None and chances[0] is None and not F.symbolic:
        shape = 1
    return F._sample_bernoulli(*chances, shape, ctx, dtype, get_prob or None, out=out, key=key, **kwargs)
