"""The operators that evaluate a law at a sample: its density, and the derivatives on which gradients are built."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from mxsample.engine.dtypes import FLOAT32, FLOAT64, FLOATS, DType, promote
from mxsample.engine.errors import ArgumentError, UnsupportedError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import shape_from, type_from
from mxsample.engine.kernels.broadcasting import broadcasts_to
from mxsample.engine.params import BOOLEAN, COUNT, INTEGER_TUPLE, NUMBER, Param, Params, Role, one_of
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values
from mxsample.engine.resources import TEMP_SPACE
from mxsample.engine.spec import Shape, Spec
from mxsample.ops.math.differentiation import gradient
from mxsample.ops.random.declare import formulas
from mxsample.ops.random.declare.binding import Binding, example_arrays, example_axes, likelihood_dtype, value_params
from mxsample.ops.random.declare.shapes import batch_and_event, batch_of
from mxsample.ops.random.declare.spelling import spelling_of
from mxsample.ops.random.distribution import Distribution
from mxsample.ops.random.drivers.job import Job, Operand

IS_LOG = Param("is_log", BOOLEAN, False, "Whether to return its natural logarithm.")
_HEAD = formulas.HEAD.name
ADD_SCORE = "add score= to the Distribution, a function that gives the derivatives of its log_density"


@dataclasses.dataclass(eq=False)
class AtSample(Binding):
    """An operator of a sample and a law's parameters, with one result for each draw in the sample."""

    batch_first: bool = False
    """Whether the parameters belong to the first axes of the sample, as in MXNet, or to its last, as in NumPy."""

    def batch(self, params: Params, shapes: Sequence[Shape]) -> Shape:
        """That of the parameters, once it is known to agree with the sample."""
        given, sample = self.by_name(params, shapes), shapes[0]
        batch, event = batch_and_event(self.law, self.names, [given.get(name, ()) for name in self.names])
        draws = batch_of(sample, self.law.event)
        if sample[len(draws) :] != event:
            raise ArgumentError(f"sample has shape {sample}, but must end in {event}, as a draw does")
        axes = draws[: len(batch)] if self.batch_first else draws
        if not broadcasts_to(batch, axes):
            raise ArgumentError(f"the parameters have shape {batch}, which does not broadcast to sample's axes {axes}")
        return batch

    def shape(self, params: Params, *shapes: Shape) -> Shape:
        self.batch(params, shapes)
        return batch_of(shapes[0], self.law.event) or (1,) * (self.batch_first and bool(self.law.event))

    def draw_job(self, params: Params, inputs: Sequence[Spec]) -> Job:
        """The job that would have drawn the sample."""
        sample, batch = inputs[0], self.batch(params, [spec.shape for spec in inputs])
        inserted = (sample.ndim - len(self.law.event) - len(batch)) * self.batch_first
        return Job(self.law, self.operands(params, inputs, inserted), sample)

    def shared_parts(self, *params: Param, batch: Shape, **example: Any) -> dict[str, Any]:
        law = self.law
        sample = Values((3, 4, *example_axes(law.event)), *law.sample_example, whole=law.discrete)
        operands = [dataclasses.replace(p, kind=NUMBER) for p in value_params(law, self.names, Role.OPERAND, False)]
        return {
            "inputs": ("sample",),
            "params": (*operands, *params),
            "infer_shape": shape_from(self.shape),
            "resources": (TEMP_SPACE,),
            "examples": (Example(sample, **example_arrays(law, self.names, batch), **example),),
        }


class Density(AtSample):
    def job(self, params: Params, inputs: Sequence[Spec], output: Spec) -> Job:
        job = self.draw_job(params, inputs)
        return job if self.law.event else formulas.density(job, output, getattr(params, "is_log", True))

    def dtype(self, params: Params, sample: DType, *dtypes: DType) -> DType:
        if self.law.event and self.law.discrete:
            return likelihood_dtype([sample, dtypes[-1]] if dtypes else [sample])
        return sample if sample in FLOATS else likelihood_dtype(dtypes)

    def compute(self, call: Call) -> Kernel:
        is_log = getattr(call.params, "is_log", True)
        return formulas.density_kernel(self.draw_job(call.params, call.inputs), call.output, is_log)

    def gradient(self, node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
        job, head = self.draw_job(node.params, [entry.spec for entry in node.inputs]), heads[0]
        if not getattr(node.params, "is_log", True):
            head = formulas.times_slope(head, node.output)
        elif self.law.event:  # Nothing has a gradient outside the support.
            head = head * apply("_greater_scalar", node.output, scalar=-math.inf)
        by_sample, *rest = formulas.log_density_gradients(self.law, head, node.inputs[0], self.values(node, job))
        return self.input_gradients(node, job, rest, sample=by_sample)

    def density_operator(self, name: str, doc: str, *params: Param, **parts: Any) -> Operator:
        law = self.law
        parts = self.shared_parts(*params, batch=(3,) if self.batch_first else (3, 1), **parts.pop("example")) | parts
        return self.operator(
            name,
            self.compute,
            doc=f"{doc} {law.density_doc}".strip(),
            infer_type=type_from(self.dtype),
            gradient=self.gradient if law.score is not None or law.event else None,
            gradient_advice=ADD_SCORE,
            refuses_late=True,
            **parts,
        )


def density_operator(law: Distribution, **parts: Any) -> Operator:
    """`random_pdf_X`."""
    spelling = spelling_of(law)
    quantity = "mass" if law.discrete else "density"
    doc = f"""The {quantity} of the {spelling.density} law at `sample`: 0 outside its support.

        The parameters broadcast together, to the first axes of `sample`."""
    name = f"random_pdf_{spelling.density}"
    binding = Density(law, spelling.inputs, batch_first=True)
    return binding.density_operator(f"_{name}", doc, IS_LOG, aliases=(name,), example={"is_log": True}, **parts)


def log_prob_operator(law: Distribution, name: str = "", **parts: Any) -> Operator:
    """`_npi_X_log_prob`."""
    doc = f"The log-density of the {law.name} law at `sample`, to whose shape the parameters broadcast as in NumPy."
    binding = Density(law, [parameter.name for parameter in law.parameters])
    return binding.density_operator(name or f"_npi_{law.name}_log_prob", doc, example={}, **parts)


class Slope(AtSample):
    def dtype(self, params: Params, *dtypes: DType) -> DType:
        """A draw in a heavy tail has a slope beyond its own dtype. A vector's components, without a density, do not."""
        is_wide = params.of == "draw" and self.law.has_density
        return FLOAT64 if is_wide else promote(FLOAT32, *dtypes[self.law.discrete :])

    def job(self, params: Params, inputs: Sequence[Spec], output: Spec) -> Job:
        law, first = self.law, int(params.of == "draw" or self.law.discrete)
        for by in (params.by, *params.then):
            if not first <= by <= len(law.parameters):
                raise ArgumentError(f"by is {by}, but must be from {first} to {len(law.parameters)}")
        if params.of == "draw" and params.then:
            raise _no_second_derivative(law)
        head, sample = self.by_name(params, inputs).get(_HEAD), inputs[0].dtype
        if head is not None and not broadcasts_to(head.shape, inputs[0].shape):
            raise ArgumentError(f"{_HEAD} has shape {head.shape}, which does not broadcast to {inputs[0].shape}")
        operands = (*self.operands(params, inputs, 0), Operand(_HEAD, head, head.shape if head else (), _HEAD))
        if params.of == "draw":
            return Job(formulas.draw_slope(law, params.by), operands, output, sample)
        formula = formulas.log_density_slope(law, operands, sample, output.dtype, params.by, *params.then)
        return Job(formula, operands, output, sample)

    def compute(self, call: Call) -> Kernel:
        return formulas.formula_kernel(self.job(call.params, call.inputs, call.output))

    def gradient(self, node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
        """The score by the latest argument is the one to differentiate: that by x often has special cases."""
        law, params, sample = self.law, node.params, node.inputs[0]
        if params.of == "draw":
            raise _no_second_derivative(law)
        job = self.draw_job(params, [entry.spec for entry in node.inputs])
        values, head = self.values(node, job), node.argument(_HEAD)
        both = heads[0] * head
        is_whole = [law.discrete, *(parameter.domain.whole for parameter in law.parameters)]

        def slope(place: int) -> Any:
            if is_whole[place] or is_whole[params.by]:
                return None
            by, *then = sorted((params.by, *params.then, place), reverse=True)
            return formulas.slopes(law, "log_density", both, sample, values, then=tuple(then))(by)

        by_sample, *rest = formulas.wanted(slope, [sample, *values], first=0)
        same = formulas.slopes(law, "log_density", heads[0], sample, values, then=params.then)
        (by_head,) = formulas.wanted(same, [head], first=params.by)
        return self.input_gradients(node, job, rest, sample=by_sample, **{_HEAD: by_head})


def _no_second_derivative(law: Distribution) -> UnsupportedError:
    return UnsupportedError(f"it has no gradient: the draws of the {law.name} law have only a first derivative")


def _slope_example(binding: Slope, of: str) -> Example:
    """Each float array in it costs the registry's tests a kernel for a second derivative, so only the sample is one.

    A score that was itself made by differentiation is so slow to compile twice over that it gets integers.
    """
    law = binding.law
    is_derived = getattr(law.score, "__name__", "") == gradient.__name__
    sample = Values((3, 4), 1, 3, "int32") if is_derived else Values((3, 4), *law.sample_example, whole=law.discrete)
    numbers = {name: p.example[1] for name, p in zip(binding.names, law.parameters, strict=True)}
    return Example(sample, **numbers, of=of, by=len(numbers))


def slope_operator(law: Distribution) -> Operator:
    """The operator that every gradient of a scalar law's draws and densities is built on."""
    quantities = ["draw"] * callable(law.derivative) + ["log_density"] * (law.score is not None)
    of = Param("of", one_of(*quantities), doc="What to differentiate.")
    by = Param("by", COUNT, doc="0 for the sample, or the place of a parameter counted from 1.")
    then = Param("then", INTEGER_TUPLE, (), "The places by which a log-density is differentiated further.")
    head = Param(_HEAD, NUMBER, formulas.HEAD.default, formulas.HEAD.doc, Role.OPERAND)
    binding = Slope(law, spelling_of(law).inputs)
    return binding.operator(
        f"_backward_{law.name}_law",
        binding.compute,
        doc=f"For each element of `sample`, one derivative of a draw from the {law.name} law, or of its log-density.",
        infer_type=type_from(binding.dtype),
        gradient=binding.gradient if law.score is not None else None,
        **binding.shared_parts(head, of, by, then, batch=()) | {"examples": (_slope_example(binding, quantities[-1]),)},
    )
