"""A law's density and derivatives. Each is a law without noise whose first operand is x, so the same drivers serve."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from mxsample.engine.codegen import listed
from mxsample.engine.dtypes import FLOAT32, FLOATS, DType, promote
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import broadcast, shape_from, type_from
from mxsample.engine.params import BOOLEAN, COUNT, NUMBER, Param, Params, Role, one_of
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values
from mxsample.engine.resources import TEMP_SPACE, TICKET
from mxsample.engine.spec import Shape, Spec
from mxsample.ops.random.laws.declaration import FINITE, LOCATION, POSITIVE, SCALE, Distribution, Parameter
from mxsample.ops.random.laws.elementary import INFINITY, exp
from mxsample.ops.random.laws.job import Job, Operand, runner
from mxsample.ops.random.laws.precision import generate, numbered
from mxsample.ops.random.laws.program import unpack

_X = Parameter("sample", None)


def _formula(law: Distribution, parameters: Sequence[Parameter], body: list[str], **parts: Any) -> Distribution:
    scope = {"log_density": law.log_density, "score": law.score, "derivative": law.derivative}
    draw = generate("formula", ["x", *numbered("p", len(parameters))], body, exp=exp, INFINITY=INFINITY, **scope)
    return Distribution(law.name, "", (_X, *parameters), draw, noise=(), **parts)


def _unchecked(law: Distribution) -> list[Parameter]:
    return [dataclasses.replace(parameter, domain=None) for parameter in law.parameters]


def _arguments(law: Distribution) -> str:
    return listed(numbered("p", len(law.parameters)))


def _find_log_density(law: Distribution) -> list[str]:
    """Source that sets `point` to a valid argument for the law's functions, and `value` to the log-density at x."""
    return [
        "inside = (abs(x) < INFINITY)" + " & (np.floor(x) == x)" * law.discrete,
        "point = x if inside else 0.0",
        f"value = np.float64(log_density(point, {_arguments(law)}))",
        "value = value if inside else (-INFINITY if x == x else x)",
    ]


@functools.cache
def density(law: Distribution, is_log: bool) -> Distribution:
    # A limit law has no density, and a density's dtype does not limit its parameters.
    domains = {SCALE: POSITIVE, LOCATION: FINITE}
    parameters = [dataclasses.replace(p, domain=domains.get(p.domain, p.domain)) for p in law.parameters]
    conditions = tuple(
        dataclasses.replace(
            condition,
            holds=generate(
                "holds",
                ["x", *numbered("p", len(parameters))],
                [f"return inner({_arguments(law)})"],
                inner=condition.holds,
            ),
        )
        for condition in law.conditions
    )
    body = [*_find_log_density(law), "return value" if is_log else "return exp(value)"]
    return _formula(law, parameters, body, conditions=conditions)


@functools.cache
def _density_slope(law: Distribution, by: int, is_log: bool) -> Distribution:
    slopes = numbered("d", len(law.parameters) + 1)[law.discrete :]
    body = [
        *_find_log_density(law),
        unpack(slopes, f"score(point, {_arguments(law)})"),
        f"return 0.0 if value == -INFINITY else d{by} * {'(1.0 if x == x else x)' if is_log else 'exp(value)'}",
    ]
    return _formula(law, _unchecked(law), body)


@functools.cache
def _draw_slope(law: Distribution, by: int) -> Distribution:
    slopes = numbered("d", len(law.parameters) + 1)[1:]
    return _formula(law, _unchecked(law), [unpack(slopes, f"derivative(x, {_arguments(law)})"), f"return d{by}"])


def input_names(law: Distribution) -> list[str]:
    return [parameter.input_name or parameter.name for parameter in law.parameters]


def operand_params(law: Distribution) -> list[Param]:
    """The parameters as operands without defaults, as `_sample_X` and the densities take them."""
    pairs = zip(input_names(law), law.parameters, strict=True)
    return [Param(name, NUMBER, doc=parameter.doc, role=Role.OPERAND) for name, parameter in pairs]


def example_values(parameter: Parameter, shape: Shape, dtype: str = "float32") -> Values:
    return Values(shape, *parameter.example, dtype, whole=parameter.domain.whole)


def formula_kernel(formula: Distribution, call: Call, x: Spec, operands: Sequence[Operand], output: Spec) -> Kernel:
    """`kernel(x, *operands, out, temp)`."""
    run, stream = runner(Job(formula, (Operand("sample", x), *operands), output)), (0, call.backend.no_keys, TICKET)
    return lambda *arguments: run(*arguments[:-1], stream, arguments[-1])


def _compute(law: Distribution, formula_of: Any, trailing_of: Any) -> dict[str, Any]:
    def compute(call: Call) -> Kernel:
        operands = [Operand(name, call.input(name), trailing_of(call)) for name in input_names(law)]
        return formula_kernel(formula_of(call.params), call, call.inputs[0], operands, call.output)

    return {"cpu": compute, "gpu": compute, "resources": (TEMP_SPACE,), "inputs": ("sample",)}


def _examples(law: Distribution, **params: Any) -> tuple[Example, ...]:
    arrays = {name: example_values(p, (3,)) for name, p in zip(input_names(law), law.parameters, strict=True)}
    return (Example(Values((3, 4), *law.sample_example, whole=law.discrete), **arrays, **params),)


def _check_axes(sample: Shape, batch: Shape, trailing: int) -> Shape:
    leading = sample[: len(sample) - trailing] if trailing <= len(sample) else None
    if leading is None or len(batch) > len(leading) or broadcast(batch, leading) != leading:
        raise ArgumentError(f"sample has shape {sample}, which must start with the parameters' shape, {batch}")
    return sample


def slope_operator(law: Distribution) -> Operator:
    """The operator that every gradient of a law's draws and densities is built on."""

    def formula_of(params: Params) -> Distribution:
        first = int(params.of == "draw" or law.discrete)
        if not first <= params.by <= len(law.parameters):
            raise ArgumentError(f"by is {params.by}, but must be from {first} to {len(law.parameters)}")
        if params.of == "draw":
            return _draw_slope(law, params.by)
        return _density_slope(law, params.by, params.of == "log_density")

    quantities = ["draw"] * callable(law.derivative) + ["log_density", "density"] * (law.score is not None)
    return Operator(
        f"_backward_{law.name}_law",
        doc=f"For each element of `sample`, one derivative of a draw from the {law.name} law, or of its density.",
        params=(
            *operand_params(law),
            Param("of", one_of(*quantities), doc="What to differentiate."),
            Param("by", COUNT, doc="0 for the sample, or the place of a parameter counted from 1."),
            Param("trailing", COUNT, 0, "The number of axes of `sample` after those of the parameters."),
        ),
        infer_shape=shape_from(lambda params, x, *shapes: _check_axes(x, broadcast(*shapes), params.trailing)),
        infer_type=type_from(lambda params, *dtypes: promote(FLOAT32, *dtypes[law.discrete :])),
        examples=_examples(law, of=quantities[0], by=1, trailing=1),
        **_compute(law, formula_of, lambda call: call.params.trailing),
    )


def summed_to(gradient: Entry, operand: Entry, trailing: int) -> Entry:
    """Sum over the axes that an operand lacks. The gradient pass would align it with the last axes instead."""
    padded = operand.shape + (1,) * trailing
    return gradient if gradient.spec.size == operand.spec.size else apply("_sum_to", gradient, shape=padded)


def slopes(law: Distribution, of: str, head: Entry, x: Entry, values: Sequence[Any], trailing: int) -> Any:
    """A function from `by` to the head gradient times that derivative."""
    operands = dict(zip(input_names(law), values, strict=True))
    return lambda by: head * apply(f"_backward_{law.name}_law", x, **operands, of=of, by=by, trailing=trailing)


def operand_gradients(slope: Any, values: Sequence[Any], trailing: int) -> list[Entry | None]:
    """The gradient of each operand that is an array."""
    return [
        summed_to(slope(by), value, trailing) if value.needs_grad else None
        for by, value in enumerate(values, 1)
        if isinstance(value, Entry)
    ]


def density_operator(law: Distribution) -> Operator:
    def trailing_of(specs: Sequence[Spec]) -> int:
        return specs[0].ndim - max((spec.ndim for spec in specs[1:]), default=0)

    def shape(params: Params, sample: Shape, *shapes: Shape) -> Shape:
        batch = broadcast(*shapes)
        return _check_axes(sample, batch, max(len(sample) - len(batch), 0))

    def dtype(params: Params, sample: DType, *dtypes: DType) -> DType:
        return sample if sample in FLOATS else likelihood_dtype(dtypes)

    def gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
        sample, values = node.inputs[0], [node.argument(name) for name in input_names(law)]
        trailing = trailing_of([entry.spec for entry in node.inputs])
        slope = slopes(law, "log_density" if node.params.is_log else "density", heads[0], sample, values, trailing)
        by_sample = slope(0) if sample.needs_grad and not law.discrete else None
        return [by_sample, *operand_gradients(slope, values, trailing)]

    return Operator(
        f"_random_pdf_{law.name}",
        aliases=(f"random_pdf_{law.name}",),
        doc=f"""The {"mass" if law.discrete else "density"} of the {law.name} law at `sample`: 0 outside its support.

        The parameters broadcast together, to the first axes of `sample`. {law.density_doc}
        """,
        params=(*operand_params(law), Param("is_log", BOOLEAN, False, "Whether to return its natural logarithm.")),
        infer_shape=shape_from(shape),
        infer_type=type_from(dtype),
        gradient=gradient if law.score is not None else None,
        refuses_late=True,
        examples=_examples(law, is_log=True),
        **_compute(law, lambda params: density(law, params.is_log), lambda call: trailing_of(call.inputs)),
    )


def likelihood_dtype(dtypes: Sequence[DType]) -> DType:
    """The parameters' float dtype, if they have one."""
    return promote(*[dtype for dtype in dtypes if dtype in FLOATS] or [FLOAT32])
