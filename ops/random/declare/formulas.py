"""A law's density and derivatives. Each is a law whose draw takes a sample in place of noise, so one driver serves."""

import contextlib
import dataclasses
import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

from mxsample.engine.dtypes import FLOAT16, FLOAT32, FLOAT64, DType
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import same_shape
from mxsample.engine.kernels.codegen import generate_device_function, listed, numbered, unpack
from mxsample.engine.kernels.language import device
from mxsample.engine.kernels.precision import real
from mxsample.engine.kernels.validation import FINITE, LOCATION, POSITIVE, SCALE
from mxsample.engine.prepare import wrapped
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.resources import TICKET
from mxsample.engine.spec import Spec
from mxsample.ops.math.differentiation import derivative
from mxsample.ops.math.elementary import INFINITY, exp
from mxsample.ops.math.narrow import narrow
from mxsample.ops.random.bits.noise import SAMPLE
from mxsample.ops.random.declare.graphs import as_entries, graph_gradients, graph_kernel
from mxsample.ops.random.declare.spelling import spelling_of
from mxsample.ops.random.distribution import Distribution, Graph, Parameter
from mxsample.ops.random.drivers.job import Job, Operand, domain_checks, runner
from mxsample.ops.random.drivers.program import clamp
from mxsample.ops.tensor.declare import define
from mxsample.ops.tensor.formulas import ZERO, from_formula

HEAD = Parameter("head_gradient", None, 1.0, "What the derivative is multiplied by. At 0 the result is 0.")
_SMALLEST_FLAT = 1 << 15  # From this size on, a loop of its own is worth compiling.


def _formula(
    law: Distribution, parameters: Sequence[Parameter], body: list[str], way: str, **parts: Any
) -> Distribution:
    scope: dict[str, Any] = {"log_density": law.log_density, "score": law.score, "derivative": law.derivative}
    scope |= {"is_possible": law.is_possible, "real": real, "exp": exp, "INFINITY": INFINITY, "clamp": clamp}
    draw = generate_device_function("formula", ["x", *numbered("p", len(parameters))], body, **scope)
    draw = narrow(draw) if way == "narrow" else draw
    return Distribution(law.name, "", tuple(parameters), draw, (SAMPLE,), float32=way == "float32", **parts)


def _slope(law: Distribution, body: list[str], way: str) -> Distribution:
    """From source that sets `slope`. Nothing is checked again, and the last parameter is the head gradient."""
    parameters = [*(dataclasses.replace(parameter, domain=None) for parameter in law.parameters), HEAD]
    head = f"p{len(law.parameters)}"
    return _formula(law, parameters, [*body, f"return {head} * (slope if {head} != real(0) else {head})"], way)


def _with_a_density(law: Distribution) -> list[Parameter]:
    """A limit law has no density, and a density's dtype does not limit its parameters."""
    domains = {SCALE: POSITIVE, LOCATION: FINITE}
    return [dataclasses.replace(p, domain=domains.get(p.domain, p.domain)) for p in law.parameters]


def _arguments(law: Distribution) -> str:
    return listed(numbered("p", len(law.parameters)))


def _find_point(law: Distribution) -> list[str]:
    """Source that sets `point` to a valid argument for the law's functions, which is x if that is `inside`."""
    is_whole = " & (np.floor(given) == given)" * law.discrete
    return [
        "given = real(x)",
        f"inside = (abs(given) < real(INFINITY)){is_whole}",
        "point = given if inside else real(0)",
    ]


def _way(law: Distribution, operands: Sequence[Operand], sample: DType, out: DType, may_round: bool = True) -> str:
    """Whether a formula works in "float32", in "float64", or in that but "narrow". A number keeps its precision."""
    if out == FLOAT64 or not all(operand.spec and operand.spec.dtype == FLOAT32 for operand in operands):
        return "float64"
    return "float32" if law.float32_density and may_round else "float64" if sample == FLOAT64 else "narrow"


@functools.cache
def _density(law: Distribution, is_log: bool, way: str) -> Distribution:
    body = [
        *_find_point(law),
        f"value = real(log_density(point, {_arguments(law)}))",
        "value = value if inside else (real(-INFINITY) if given == given else given)",
        "return value" if is_log else "return exp(value)",
    ]
    conditions = tuple(condition for condition in law.conditions if not condition.only_for_draws)
    return _formula(law, _with_a_density(law), body, way, conditions=conditions)


def density(drawing: Job, out: Spec, is_log: bool) -> Job:
    """The job that gives the density of a sample such as `drawing` would give."""
    law, operands, sample = drawing.law, drawing.operands, drawing.output.dtype
    return Job(_density(law, is_log, _way(law, operands, sample, out.dtype, is_log)), operands, out, sample)


@functools.cache
def _log_density_slope(law: Distribution, way: str, by: int, *then: int) -> Distribution:
    slopes, arguments = numbered("d", len(law.parameters) + 1)[law.discrete :], f"(point, {_arguments(law)})"
    if then:
        law = dataclasses.replace(law, score=functools.reduce(derivative, then, law.score))
    test = f"is_possible{arguments}" if law.is_possible else f"log_density{arguments} != real(-INFINITY)"
    body = [
        *_find_point(law),
        "counts = inside" if law.is_possible is True else f"counts = inside & ({test})",
        unpack(slopes, f"score{arguments}"),
        f"slope = real(d{by}) if counts else real(0) if given == given else given",
    ]
    return _slope(law, body, way)


def log_density_slope(
    law: Distribution, operands: Sequence[Operand], sample: DType, out: DType, by: int, *then: int
) -> Distribution:
    return _log_density_slope(law, "float64" if then else _way(law, operands, sample, out), by, *then)


@functools.cache
def draw_slope(law: Distribution, by: int) -> Distribution:
    slopes = numbered("d", len(law.parameters) + 1)[1:]
    # Near the largest float a heavy tail's slope overflows, though its product with the head gradient need not.
    largest = repr(sys.float_info.max)
    body = [
        unpack(slopes, f"derivative(x, {_arguments(law)})"),
        f"slope = clamp(np.float64(d{by}), -{largest}, {largest})",
    ]
    return _slope(law, body, "float64")


def _is_flat(job: Job) -> bool:
    arrays = [operand.spec for operand in job.operands if operand.spec]
    is_plain = all(spec.size == job.output.size and spec.dtype != FLOAT16 for spec in (*arrays, job.output))
    return is_plain and job.sample != FLOAT16 and job.output.ctx.device_type != "gpu"


def formula_kernel(job: Job) -> Kernel:
    """`kernel(sample, *operands, out, temp)`."""
    stream = 0, job.backend.no_keys, TICKET
    general = wrapped(lambda run: lambda x, *rest: run(*rest[:-1], stream, rest[-1], x), runner(job))
    if not job.output.size or not _is_flat(job):
        return general

    def choose(size: int, kernel: Any) -> Kernel:
        if size < _SMALLEST_FLAT:
            return kernel
        from mxsample.ops.random.drivers.cpu.flat import flat_loop  # It imports Numba.

        loop = flat_loop(job, size)

        def flat(*arguments: Any) -> None:
            with contextlib.suppress(OverflowError):  # A number may be an int that no float holds.
                if not loop(*(value * 1.0 if isinstance(value, int) else value for value in arguments[:-1])):
                    return
            kernel(*arguments)  # It words the refusal.

        return flat

    chosen, at_size = choose(job.output.size, general), general.at_size
    chosen.at_size = lambda size: choose(size, at_size(size))  # type: ignore[attr-defined]
    return chosen


def _log_density_graph(law: Distribution, is_log: bool = True) -> Graph:
    def graph(*entries: Entry) -> Entry:
        assert law.log_density is not None
        value = law.log_density(*(entry.astype(FLOAT64) for entry in entries))
        return value if is_log else apply("exp", value)

    return graph


def density_kernel(job: Job, out: Spec, is_log: bool) -> Kernel:
    """`kernel(sample, *operands, out, temp)`, for a sample such as `job` would draw."""
    law, sample = job.law, job.output
    if law.density_kernel is not None:
        return law.density_kernel(job, out, is_log)
    if not law.event:
        return formula_kernel(density(job, out, is_log))
    check = domain_checks(job, [parameter.domain for parameter in _with_a_density(law)])
    run = graph_kernel(_log_density_graph(law, is_log), [Operand("sample", sample, sample.shape), *job.operands], out)

    def kernel(*arguments: Any) -> None:
        check(*arguments[1:-2])
        run(*arguments[:-1])

    return kernel


def slopes(
    law: Distribution, of: str, head: Entry, x: Entry, values: Sequence[Any], **more: Any
) -> Callable[[int], Entry]:
    """A function from `by` to the head gradient times that derivative. The values are aligned."""
    operands = dict(zip(spelling_of(law).inputs, values, strict=True))
    return lambda by: apply(f"_backward_{law.name}_law", x, **operands, head_gradient=head, of=of, by=by, **more)


def wanted(slope: Callable[[int], Entry], values: Sequence[Any], first: int = 1) -> list[Entry | None]:
    """The slope by each of the values that needs a gradient."""
    return [slope(by) if isinstance(v, Entry) and v.needs_grad else None for by, v in enumerate(values, first)]


def log_density_gradients(law: Distribution, head: Entry, x: Entry, values: Sequence[Any]) -> list[Entry | None]:
    """The gradients of x and of each aligned value, from that of the log-density."""
    if not law.event:
        slope = slopes(law, "log_density", head, x, values)
        return [slope(0) if x.needs_grad and not law.discrete else None, *wanted(slope, values)]
    if law.score is None:
        return graph_gradients(_log_density_graph(law), [apply("BlockGrad", x) if law.discrete else x, *values], head)
    return [*[None] * law.discrete, *law.score(head, *as_entries([x, *values], head))]


@device
def _head_times_slope(head: Any, slope: Any) -> Any:
    return head * (slope if head != ZERO else head)


def _product_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    return [times_slope(heads[0], node.inputs[1]), heads[0] * node.inputs[0]]


def times_slope(head: Entry, slope: Entry) -> Entry:
    """Their product, which is 0 where the head gradient is, even if the slope is infinite there."""
    return apply("_times_slope", head, slope)


define(
    "_times_slope",
    "`head * slope`, which is 0 where `head` is, even if `slope` is not finite there.",
    same_shape,
    from_formula(_head_times_slope),
    inputs=("head", "slope"),
    gradient=_product_gradient,
    elementwise=True,
    examples=(Example(Values((2, 3)), Values((2, 3))),),
)
