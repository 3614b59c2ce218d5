"""A law's density and derivatives. Each is a law whose draw takes a sample in place of noise, so one driver serves."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from mxsample.engine.dtypes import FLOAT32, FLOATS, DType, promote
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import broadcast, shape_from, type_from
from mxsample.engine.kernels.codegen import generate_device_function, listed, numbered, unpack
from mxsample.engine.kernels.validation import FINITE, LOCATION, POSITIVE, SCALE
from mxsample.engine.params import BOOLEAN, COUNT, NUMBER, Param, Params, Role, one_of
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values
from mxsample.engine.resources import TEMP_SPACE, TICKET
from mxsample.engine.spec import Shape, Spec
from mxsample.ops.math.elementary import INFINITY, exp
from mxsample.ops.random.bits.noise import SAMPLE
from mxsample.ops.random.declare.declaration import Distribution, Parameter
from mxsample.ops.random.drivers.job import Job, Operand, runner

IS_LOG = Param("is_log", BOOLEAN, False, "Whether to return its natural logarithm.")
ADD_SCORE = "add score= to the Distribution, a function that gives the derivatives of its log_density"


def _formula(law: Distribution, parameters: Sequence[Parameter], body: list[str], **parts: Any) -> Distribution:
    scope = {"log_density": law.log_density, "score": law.score, "derivative": law.derivative}
    draw = generate_device_function(
        "formula", ["x", *numbered("p", len(parameters))], body, exp=exp, INFINITY=INFINITY, **scope
    )
    return Distribution(law.name, "", tuple(parameters), draw, (SAMPLE,), **parts)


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
    body = [*_find_log_density(law), "return value" if is_log else "return exp(value)"]
    return _formula(law, parameters, body, conditions=law.conditions)


@functools.cache
def _log_density_slope(law: Distribution, by: int) -> Distribution:
    slopes = numbered("d", len(law.parameters) + 1)[law.discrete :]
    body = [
        *_find_log_density(law),
        unpack(slopes, f"score(point, {_arguments(law)})"),
        f"return 0.0 if value == -INFINITY else d{by} if x == x else x",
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
    run, stream = runner(Job(formula, tuple(operands), output, x.dtype)), (0, call.backend.no_keys, TICKET)
    return lambda sample, *arguments: run(*arguments[:-1], stream, arguments[-1], sample)


def _compute(law: Distribution, formula_of: Any, operands_of: Any) -> dict[str, Any]:
    def compute(call: Call) -> Kernel:
        operands = operands_of(call, [(name, call.input(name)) for name in input_names(law)])
        return formula_kernel(formula_of(call.params), call, call.inputs[0], operands, call.output)

    return {"cpu": compute, "gpu": compute, "resources": (TEMP_SPACE,), "inputs": ("sample",)}


def _examples(law: Distribution, shape: Shape, **params: Any) -> tuple[Example, ...]:
    arrays = {name: example_values(p, shape) for name, p in zip(input_names(law), law.parameters, strict=True)}
    return (Example(Values((3, 4), *law.sample_example, whole=law.discrete), **arrays, **params),)


def broadcasts_to(shape: Sequence[Any], target: Sequence[Any]) -> bool:
    pairs = zip(shape[::-1], target[::-1], strict=False)
    return len(shape) <= len(target) and all(old in (1, new, None) or new is None for old, new in pairs)


def _shape_of_sample(sample: Shape, batch: Shape, axes: Shape) -> Shape:
    if not broadcasts_to(batch, axes):
        raise ArgumentError(f"the parameters have shape {batch}, which does not broadcast to sample's axes {axes}")
    return sample


def slope_operator(law: Distribution) -> Operator:
    """The operator that every gradient of a law's draws and densities is built on."""

    def formula_of(params: Params) -> Distribution:
        first = int(params.of == "draw" or law.discrete)
        if not first <= params.by <= len(law.parameters):
            raise ArgumentError(f"by is {params.by}, but must be from {first} to {len(law.parameters)}")
        return (_draw_slope if params.of == "draw" else _log_density_slope)(law, params.by)

    quantities = ["draw"] * callable(law.derivative) + ["log_density"] * (law.score is not None)
    return Operator(
        f"_backward_{law.name}_law",
        doc=f"For each element of `sample`, one derivative of a draw from the {law.name} law, or of its log-density.",
        params=(
            *operand_params(law),
            Param("of", one_of(*quantities), doc="What to differentiate."),
            Param("by", COUNT, doc="0 for the sample, or the place of a parameter counted from 1."),
        ),
        infer_shape=shape_from(lambda params, x, *shapes: _shape_of_sample(x, broadcast(*shapes), x)),
        infer_type=type_from(lambda params, *dtypes: promote(FLOAT32, *dtypes[law.discrete :])),
        examples=_examples(law, (3, 1), of=quantities[0], by=min(len(law.parameters), 1)),
        **_compute(law, formula_of, lambda call, pairs: [Operand(*pair) for pair in pairs]),
    )


def aligned_values(values: Sequence[Any], shapes: Sequence[Shape]) -> list[Any]:
    """A node's operands, with each entry in its aligned shape."""
    return [v.reshape(shape) if isinstance(v, Entry) else v for v, shape in zip(values, shapes, strict=True)]


def slopes(law: Distribution, of: str, head: Entry, x: Entry, values: Sequence[Any]) -> Any:
    """A function from `by` to the head gradient times that derivative. The values are aligned."""
    operands = dict(zip(input_names(law), values, strict=True))
    return lambda by: head * apply(f"_backward_{law.name}_law", x, **operands, of=of, by=by)


def operand_gradients(slope: Any, values: Sequence[Any]) -> list[Entry | None]:
    """The gradient of each aligned value that is an array. The gradient pass could not tell which axes to sum."""

    def summed(gradient: Entry, value: Entry) -> Entry:
        return gradient if gradient.spec.size == value.spec.size else apply("_sum_to", gradient, shape=value.shape)

    return [
        summed(slope(by), value) if value.needs_grad else None
        for by, value in enumerate(values, 1)
        if isinstance(value, Entry)
    ]


def _left_aligned(sample: Spec, specs: Sequence[Spec | None]) -> list[Shape]:
    trailing = (1,) * (sample.ndim - max((spec.ndim for spec in specs if spec), default=0))
    return [spec.shape + trailing if spec else () for spec in specs]


def density_operator(law: Distribution) -> Operator:
    def operands_of(call: Call, pairs: list[tuple[str, Spec | None]]) -> list[Operand]:
        shapes = _left_aligned(call.inputs[0], [spec for _, spec in pairs])
        return [Operand(*pair, shape) for pair, shape in zip(pairs, shapes, strict=True)]

    def shape(params: Params, sample: Shape, *shapes: Shape) -> Shape:
        batch = broadcast(*shapes)
        return _shape_of_sample(sample, batch, sample[: len(batch)])

    def gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
        sample, values = node.inputs[0], [node.argument(name) for name in input_names(law)]
        values = aligned_values(values, _left_aligned(sample.spec, [getattr(v, "spec", None) for v in values]))
        head = heads[0] if node.params.is_log else heads[0] * node.output
        slope = slopes(law, "log_density", head, sample, values)
        by_sample = slope(0) if sample.needs_grad and not law.discrete else None
        return [by_sample, *operand_gradients(slope, values)]

    return Operator(
        f"_random_pdf_{law.name}",
        aliases=(f"random_pdf_{law.name}",),
        doc=f"""The {"mass" if law.discrete else "density"} of the {law.name} law at `sample`: 0 outside its support.

        The parameters broadcast together, to the first axes of `sample`. {law.density_doc}
        """,
        params=(*operand_params(law), IS_LOG),
        infer_shape=shape_from(shape),
        infer_type=type_from(density_dtype),
        gradient=gradient if law.score is not None else None,
        gradient_advice=ADD_SCORE,
        refuses_late=True,
        examples=_examples(law, (3,), is_log=True),
        **_compute(law, lambda params: density(law, params.is_log), operands_of),
    )


def density_dtype(params: Params, sample: DType, *dtypes: DType) -> DType:
    return sample if sample in FLOATS else likelihood_dtype(dtypes)


def likelihood_dtype(dtypes: Sequence[DType]) -> DType:
    """The parameters' float dtype, if they have one."""
    return promote(*[dtype for dtype in dtypes if dtype in FLOATS] or [FLOAT32])
