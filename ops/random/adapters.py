"""The operators and functions whose arguments are not simply a law's parameters, mostly because MXNet's are not."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT32, INT64, DType
from mxsample.engine.errors import ArgumentError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.graph import Entry, Node
from mxsample.engine.inference import DTypes, Shapes
from mxsample.engine.kernels.broadcasting import broadcasts_to
from mxsample.engine.kernels.language import Real
from mxsample.engine.kernels.validation import POSITIVE, Domain
from mxsample.engine.params import ARRAY, BOOLEAN, REAL, REAL_TUPLE, Param, Params, Role
from mxsample.engine.prepare import Call
from mxsample.engine.regions.terms import Term
from mxsample.engine.registry import Example, Kernel, Values, register
from mxsample.engine.resources import RANDOM, TEMP_SPACE
from mxsample.engine.spec import Spec, spec_of
from mxsample.ops.math.elementary import INFINITY, log
from mxsample.ops.math.special import scaled_product
from mxsample.ops.random.continuous.gamma import gamma, gamma_log_density_of_ratio, gamma_score_by_shape
from mxsample.ops.random.continuous.location_scale import exponential, normal, uniform
from mxsample.ops.random.declare.binding import CTX, likelihood_dtype, value_params
from mxsample.ops.random.declare.densities import density_operator, slope_operator
from mxsample.ops.random.declare.forms import Form, components_of, numpy_operator, sample_operator
from mxsample.ops.random.declare.functions import is_number, numpy_function
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.declare.reparameterization import REPARAMETERIZE
from mxsample.ops.random.declare.shapes import Sizing
from mxsample.ops.random.discrete.bernoulli import bernoulli, bernoulli_by_logit
from mxsample.ops.random.discrete.integers import log_probability_of_draws, randint, term_between
from mxsample.ops.random.distribution import Distribution, Parameter
from mxsample.ops.random.drivers.job import Job, Operand
from mxsample.ops.random.front import NAMESPACES, Front, check_keywords, exact_list, sampler
from mxsample.ops.random.tickets import key_term
from mxsample.ops.random.vector.counts import multinomial, multinomial_filling_last
from mxsample.ops.random.vector.simplex import dirichlet, gumbel_softmax, hard_gumbel_softmax

# Other ways to give the shape of uniform and normal draws.

for _law in (uniform, normal):
    register(numpy_operator(_law, f"_npi_{_law.name}_n", Sizing.PREFIXED))
    sampler("npx")(numpy_function(_law, batched=True))
_np_uniform, _np_normal = NAMESPACES["np"]["uniform"], NAMESPACES["np"]["normal"]


def _shape_from(lengths: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """For lengths that were given one by one, or as one sequence."""
    if not lengths and keywords.get("out") is not None:
        return None
    return lengths[0] if len(lengths) == 1 else lengths


@sampler("random")
def randn(
    F: Front, *shape: Any, loc: Any = 0, scale: Any = 1, reparameterize: bool | None = None, **kwargs: Any
) -> Any:
    """`normal`, with the lengths of `shape` as separate arguments. It takes `dtype`, `ctx`, `out` and `key` too."""
    if is_number(loc) and is_number(scale):
        REPARAMETERIZE.parse(reparameterize)
        return F._random_normal(loc, scale, _shape_from(shape, kwargs), **kwargs)
    return F._sample_normal(loc, scale, _shape_from(shape, kwargs), reparameterize=reparameterize, **kwargs)


@sampler("np", name="randn")
def np_randn(F: Front, *size: Any, **kwargs: Any) -> Any:
    """Standard normal draws, with the lengths of `size` as separate arguments."""
    return _np_normal(F, 0, 1, _shape_from(size, kwargs), **kwargs)


@sampler("np")
def rand(F: Front, *size: Any, **kwargs: Any) -> Any:
    """Uniform draws from 0 up to 1, with the lengths of `size` as separate arguments."""
    return _np_uniform(F, 0, 1, _shape_from(size, kwargs), **kwargs)


# MXNet's exponential operators and its gamma density take a rate, where its functions take a scale. A detour through
# 1 / rate would spoil the gradient, so these are laws of their own.


def _inverse(lam: Real) -> Real:
    return 1 / lam


def _rate_derivative(x: Real, lam: Real) -> Real:
    return -x / lam


def _rate_log_density(x: Real, lam: Real) -> Real:
    return log(lam) - lam * x if x >= 0 and lam * x != INFINITY else -INFINITY


def _rate_score(x: Real, lam: Real) -> tuple[Real, Real]:
    return -lam, 1 / lam - x


register_distribution(
    dataclasses.replace(
        exponential,
        name="exponential_by_rate",
        doc="Draw from the exponential law whose mean is 1 / lam, by inversion.",
        parameters=(Parameter("lam", Domain(math.ulp(0.0), INFINITY, "above 0"), 1, "The rate.", (0.5, 1.5)),),
        setup=_inverse,
        derivative=_rate_derivative,
        log_density=_rate_log_density,
        score=_rate_score,
        float32_density=False,
        forms=("operators", "density"),
    )
)


def _gamma_rate_log_density(x: Real, alpha: Real, rate: Real) -> Real:
    return gamma_log_density_of_ratio(x, alpha, scaled_product(x, rate))


def _gamma_rate_score(x: Real, alpha: Real, rate: Real) -> tuple[Real, Real, Real]:
    by_x = ((alpha - 1) / x if alpha != 1 else 0.0) - rate
    return by_x, gamma_score_by_shape(x, alpha, scaled_product(x, rate)), alpha / rate - x


_GAMMA_BY_RATE = Distribution(
    "gamma_by_rate",
    "",
    (gamma.parameters[0], Parameter("rate", POSITIVE, doc="The rate.", example=(0.5, 1.5))),
    log_density=_gamma_rate_log_density,
    score=_gamma_rate_score,
    density_doc="As in MXNet, `beta` is here the rate, and not the scale.",
)
register(density_operator(_GAMMA_BY_RATE))
register(slope_operator(_GAMMA_BY_RATE))


class _Bernoulli(Form):
    """The parameter is the number `prob`, the number `logit`, or the input `data`, which `is_logit` describes."""

    def resolve(self, params: Params) -> tuple[Distribution, Sequence[str]]:
        if params.prob is None and params.logit is None:
            return bernoulli_by_logit if params.is_logit else bernoulli, ("data",)
        if params.prob is not None and params.logit is not None:
            raise ArgumentError("pass either prob or logit, but not both")
        return (bernoulli, ("prob",)) if params.logit is None else (bernoulli_by_logit, ("logit",))

    def operands(self, params: Params, inputs: Sequence[Spec], inserted: int) -> tuple[Operand, ...]:
        return (
            super().operands(params, inputs, inserted)[0]._replace(name=self.resolve(params)[0].parameters[0].name),
        )


def _register_bernoulli(name: str, form: Form, *examples: Example, aliases: Sequence[str] = ()) -> None:
    params = (
        Param("prob", REAL, None, "The probability of a 1.", Role.VALUE),
        Param("logit", REAL, None, "The logarithm of the odds of a 1.", Role.VALUE),
        Param("is_logit", BOOLEAN, False, "Whether `data` holds logits."),
    )
    register(
        form.draw_operator(
            name,
            "With neither of those numbers, `data` holds the probabilities, or the logits if `is_logit` is set.",
            (*params, form.size_param, CTX, form.dtype_param),
            *examples,
            aliases=aliases,
            inputs=("data",),
            select_inputs=lambda params: ["data"] * ("data" in form.resolve(params)[1]),
            resources=(RANDOM, TEMP_SPACE),
        )
    )


_register_bernoulli(
    "_npi_bernoulli",
    _Bernoulli(bernoulli, ("prob",), Sizing.WHOLE),
    Example(prob=0.4, size=(5, 7)),
    Example(Values((3, 1), -2, 2), is_logit=True, size=(2, 3, 9), get_prob=True),
)
_register_bernoulli(
    "_sample_bernoulli",
    _Bernoulli(bernoulli, ("prob",), leaves_shape_open=True),
    Example(prob=0.4, shape=(5, 7)),
    Example(Values((2, 3)), shape=9, get_prob=True),
    aliases=("sample_bernoulli", "_random_bernoulli", "random_bernoulli"),
)


def _chances(prob: Any, logit: Any) -> tuple[Any, Any, Any, bool]:
    """The first four arguments of those operators."""
    if (prob is None) == (logit is None):
        raise ArgumentError("bernoulli: pass exactly one of prob and logit")
    given = logit if prob is None else prob
    return (None, prob, logit, prob is None) if is_number(given) else (exact_list(given), None, None, prob is None)


@sampler("npx", "np", name="bernoulli")
def npx_bernoulli(
    F: Front, prob: Any = None, logit: Any = None, size: Any = None, dtype: Any = None, ctx: Any = None,
    out: Any = None, *, get_prob: bool = False, key: Any = None, **kwargs: Any,
) -> Any:  # fmt: skip
    """Draw 1 with the probability `prob`, or `sigmoid(logit)`, which broadcasts to `size`, and otherwise 0.

    `get_prob=True` adds the log-probability of each draw.
    """
    check_keywords(npx_bernoulli, kwargs)
    return F._npi_bernoulli(*_chances(prob, logit), size, ctx, dtype, get_prob or None, out=out, key=key, **kwargs)


@sampler("random", name="bernoulli")
def nd_bernoulli(
    F: Front, prob: Any = None, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None,
    *, logit: Any = None, get_prob: bool = False, key: Any = None, **kwargs: Any,
) -> Any:  # fmt: skip
    """Draw 1 with the probability `prob`, or `sigmoid(logit)`, and otherwise 0: `shape` draws for each element.

    `get_prob=True` adds the log-probability of each draw.
    """
    check_keywords(nd_bernoulli, kwargs)
    chances = _chances(prob, logit)
    if shape is None and out is None and chances[0] is None and not F.symbolic:
        shape = 1
    return F._sample_bernoulli(*chances, shape, ctx, dtype, get_prob or None, out=out, key=key, **kwargs)


class _Randint(Form):
    def formula(self, call: Call, *operands: Any) -> list[Term] | None:
        if call.inputs or len(call.outputs) > 1:
            return None
        return [term_between(operands[0].value, operands[1].value, key_term(operands[-1]), call.output)]

    def likelihood_kernel(self, job: Job, out: Spec) -> Kernel:
        return log_probability_of_draws(job, out)


def _register_randint(name: str, form: Form, *examples: Example, aliases: Sequence[str] = ()) -> None:
    params = (*value_params(randint, form.names, Role.OPERAND), form.size_param, CTX, form.dtype_param)
    register(form.draw_operator(name, "", params, *examples, aliases=aliases, gradient=zero_gradient))


_register_randint(
    "_random_randint",
    _Randint(randint, ("low", "high"), dtype=INT32, leaves_shape_open=True),
    Example(low=-3, high=1000, shape=(5, 7)),
    Example(low=-(2**61), high=2**62, shape=(5, 7), dtype="int64", get_prob=True),
    Example(low=-3, high=Values((3,), 5, 900, "int32"), shape=7, dtype="int64"),
    aliases=("random_randint", "_npi_random_randint"),
)
_register_randint(
    "_npi_randint",
    _Randint(randint, ("low", "high"), Sizing.WHOLE, INT64),
    Example(low=-3, high=Values((3,), 5, 900, "int32"), size=(7, 3)),
)


@sampler("random", name="randint")
def nd_randint(
    F: Front, low: Any, high: Any, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None,
    *, key: Any = None, **kwargs: Any,
) -> Any:  # fmt: skip
    """Draw integers uniformly from `low` up to, but not including, `high`. The dtype is int32 by default."""
    if shape is None and out is None and not F.symbolic and is_number(low) and is_number(high):
        shape = 1
    return F._random_randint(low, high, shape=shape, dtype=dtype, ctx=ctx, out=out, key=key, **kwargs)


@sampler("np", name="randint")
def np_randint(
    F: Front, low: Any, high: Any = None, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None,
    *, key: Any = None, **kwargs: Any,
) -> Any:  # fmt: skip
    """Draw integers uniformly from [low, high), or from [0, low) if `high` is unset. The dtype is int64 by default."""
    if high is None:
        low, high = 0, low
    if not (is_number(low) and is_number(high)):
        return F._npi_randint(low, high, size, ctx, dtype, out=out, key=key, **kwargs)
    if out is None:
        size, dtype = () if size is None else size, INT64 if dtype is None else dtype
    return F._random_randint(low, high, shape=size, dtype=dtype, ctx=ctx, out=out, key=key, **kwargs)


class _Counts(Form):
    def default_dtype(self, params: Params, inputs: DTypes) -> DType | None:
        """That of a floating `n`."""
        if params.n is not ARRAY:
            return self.dtype
        return None if inputs[0] is None else likelihood_dtype([inputs[0]])


class _NumpyCounts(Form):
    """The probabilities are the input `data`, or else the constant list `pvals`."""

    def operand_shapes(self, params: Params, inputs: Shapes) -> list[Any]:
        n, data = super().operand_shapes(params, inputs)
        if params.pvals is None and data == ():
            raise ArgumentError("pvals has no axes, but must have the classes along its last")
        return [n, data if params.pvals is None else (len(params.pvals),)]

    def second_dtype(self, params: Params, inputs: DTypes, dtype: DType | None) -> DType | None:
        return super().second_dtype(params, inputs, dtype) if params.pvals is None else FLOAT64

    def job(self, params: Params, inputs: Sequence[Spec], output: Spec) -> Job:
        n, data = self.operands(params, inputs, 0)
        if params.pvals is not None:
            data = Operand("", spec_of(output.shape[-1:], FLOAT64, output.ctx), output.shape[-1:])
        return Job(self.law, (n, data._replace(name="pvals")), output)

    def compute(self, call: Call) -> Kernel:
        if call.params.pvals is None:
            return super().compute(call)
        kernel = self.kernel(call, self.job(call.params, call.inputs, call.output))
        pvals = call.backend.from_host(np.array(call.params.pvals, FLOAT64))
        return lambda n, *rest: kernel(n, pvals, *rest)

    def gradient(self, node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
        return super().gradient(node, heads) if node.params.pvals is None else zero_gradient(node, heads)


_N, _P = value_params(multinomial, ("n", "p"), Role.OPERAND)
_form: Form = _Counts(multinomial, ("n", "p"))
register(
    _form.draw_operator(
        "_sample_multinomial",
        "The result has the shape `batch + shape + (classes,)`, where `n` and `p.shape[:-1]` broadcast to the batch.",
        (
            _N,
            _P,
            _form.size_param,
            CTX,
            dataclasses.replace(_form.dtype_param, doc="By default a floating `n`'s, or float32."),
        ),
        Example(n=np.array([5, 700], np.float32), p=Values((2, 3))),
        Example(n=100, p=Values((2, 5)), shape=3, get_prob=True),
        aliases=("sample_multinomial", "_npx__random_multinomial"),
    )
)
_form = _NumpyCounts(multinomial_filling_last, ("n", "data"), Sizing.WHOLE, INT64)
_PVALS = Param("pvals", REAL_TUPLE, None, "The probabilities, if they are not an input.")
register(
    _form.draw_operator(
        "_npi_multinomial",
        "The probabilities are the list `pvals`, or the last axis of `data`. The result has `size + (classes,)`.",
        (_N, _PVALS, _form.size_param, CTX, _form.dtype_param),
        Example(n=50, pvals=(0.25, 0.25, 0.125), size=(4, 2)),
        Example(Values((2, 3), 0.1, 0.3), n=np.array([5, 700], np.float32), dtype="float32", get_prob=True),
        inputs=("data",),
        select_inputs=lambda params: ["data"] * (params.pvals is None),
        resources=(RANDOM, TEMP_SPACE),
    )
)


@sampler("npx", name="multinomial")
def npx_multinomial(
    F: Front, n: Any, p: Any, shape: Any = None, ctx: Any = None, dtype: Any = None, out: Any = None,
    name: str | None = None, **kwargs: Any,
) -> Any:  # fmt: skip
    """Share `n` trials among the classes of each row of weights `p`, as `nd.random.multinomial(n, p)` does."""
    return F._npx__random_multinomial(n, p, shape, ctx, dtype, out=out, name=name, **kwargs)


@sampler("np", name="multinomial")
def np_multinomial(F: Front, n: Any, pvals: Any, size: Any = None, *, key: Any = None, **kwargs: Any) -> Any:
    """Share `n` trials among classes with the probabilities `pvals`, as int64 counts of shape `size + (classes,)`.

    The last class gets what a row lacks of 1. `n` and the rows of `pvals` may be batches, which broadcast to `size`.
    `get_prob=True` adds the log-probability of each draw.
    """
    pvals = exact_list(pvals)
    if F.symbolic and isinstance(pvals, np.ndarray) and pvals.ndim == 1:
        return F._npi_multinomial(None, n, pvals, size, key=key, **kwargs)
    return F._npi_multinomial(pvals, n, None, size, key=key, **kwargs)


class _Relaxed(Form):
    """The temperature is one value, in any number of axes, or one for each row. It never adds to the batch."""

    def operand_shapes(self, params: Params, inputs: Shapes) -> list[Any]:
        logits, peak, temperature = super().operand_shapes(params, inputs)
        if logits and temperature and set(temperature) - {1, None} and not broadcasts_to(temperature, logits[:-1]):
            raise ArgumentError(f"temperature has shape {temperature}, but must have one value a row: {logits[:-1]}")
        return [logits, peak, temperature and ()]

    def operands(self, params: Params, inputs: Sequence[Spec], inserted: int) -> tuple[Operand, ...]:
        *others, temperature = super().operands(params, inputs, inserted)
        return *others, temperature._replace(shape=()) if set(temperature.shape) <= {1} else temperature


_RELAXED = Example(logits=Values((2, 3)), greatest_logit=Values((2, 1)), temperature=Values((2,), 0.5, 1), shape=4)
_CONSTANT = Example(
    logits=np.array([[0, 1, 2]], np.float32), greatest_logit=np.array([[2]], np.float32), temperature=0.5, shape=4
)
register(sample_operator(gumbel_softmax, "_sample_gumbel_softmax", _RELAXED, kind=_Relaxed))
register(sample_operator(hard_gumbel_softmax, "_sample_hard_gumbel_softmax", _CONSTANT, kind=_Relaxed))


@sampler("random", "np", "npx", name="gumbel_softmax")
def draw_gumbel_softmax(
    F: Front, logits: Any, temperature: Any = 1.0, hard: bool = False, shape: Any = None, dtype: Any = None,
    out: Any = None, *, tau: Any = None, key: Any = None, name: str | None = None, **kwargs: Any,
) -> Any:  # fmt: skip
    """Draw the softmax of (logits + Gumbel noise) / temperature, along the last axis.

    `logits` has shape B + (K,), where -inf masks a class, and the result has shape B + shape + (K,). `temperature`, or
    `tau`, is a number or one value for each row. With `hard` the result is one-hot, an exact draw from softmax(logits),
    and has the soft draw's gradient. See Jang, Gu and Poole, "Categorical reparameterization with Gumbel-softmax"
    (2017).
    """
    check_keywords(draw_gumbel_softmax, kwargs)
    logits = exact_list(logits)
    peak = F.BlockGrad(F.max(logits, axis=-1, keepdims=True))
    operator = F._sample_hard_gumbel_softmax if hard else F._sample_gumbel_softmax
    return operator(
        logits, peak, temperature if tau is None else tau, shape, dtype, out=out, name=name, key=key, **kwargs
    )


# Graphs that version 0.1.0 saved draw the scores in one node, and take their softmax in the next.
register(sample_operator(components_of(dirichlet), "_sample_dirichlet_scores"))
register(numpy_operator(components_of(dirichlet), "_npi_dirichlet_scores", Sizing.PREFIXED))
register(sample_operator(components_of(gumbel_softmax), "_gumbel_softmax_scores", _RELAXED, kind=_Relaxed))
