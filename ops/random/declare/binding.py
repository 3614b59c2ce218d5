"""What all the operators of a law share: which of their arguments are the law's parameters."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from mxsample.engine.dtypes import FLOAT32, FLOAT64, FLOATS, DType, promote
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.kernels.codegen import generate_function, listed, numbered
from mxsample.engine.params import ARRAY, CONTEXT, INTEGER, NUMBER, REQUIRED, Param, Params, Role
from mxsample.engine.prepare import Call, wrapped
from mxsample.engine.regions.terms import Term
from mxsample.engine.registry import Kernel, Operator, Values
from mxsample.engine.spec import Shape, Spec
from mxsample.ops.random.declare.shapes import aligned
from mxsample.ops.random.distribution import Distribution
from mxsample.ops.random.drivers.job import Job, Operand
from mxsample.ops.random.drivers.terms import job_term
from mxsample.ops.random.tickets import key_term

CTX = Param("ctx", CONTEXT, None, "The context of the result.")


@functools.cache
def _passing_on(given: tuple[str, ...], passed: tuple[str, ...]) -> Callable[[Kernel], Kernel]:
    body = [f"return lambda {listed(given)}: kernel({listed(passed)})"]
    return generate_function("passing_on", ["kernel"], body, {})


@dataclasses.dataclass(eq=False)
class Binding(abc.ABC):
    """The parts of one operator. An adapter for one of MXNet's overrides the methods in which that differs."""

    law: Distribution
    names: Sequence[str]
    """What the operator calls the law's parameters."""
    op: Operator = dataclasses.field(init=False)

    def resolve(self, params: Params) -> tuple[Distribution, Sequence[str]]:
        """The law of a call, and the arguments that hold its parameters."""
        return self.law, self.names

    def by_name(self, params: Params, inputs: Sequence[Any]) -> dict[str, Any]:
        """Something of each input, such as its shape, by the input's name."""
        return dict(zip(self.op.input_names(params), inputs, strict=False)) if inputs else {}

    def operands(self, params: Params, inputs: Sequence[Spec], inserted: int) -> tuple[Operand, ...]:
        """For draws that have `inserted` axes after the batch."""
        (law, names), specs = self.resolve(params), self.by_name(params, inputs)
        return tuple(
            Operand(name, spec, aligned(law, place, spec.shape, inserted) if spec else (), name)
            for place, name in enumerate(names)
            for spec in [specs.get(name)]
        )

    @abc.abstractmethod
    def job(self, params: Params, inputs: Sequence[Spec], output: Spec) -> Job:
        """The job that gives the first output."""

    def values(self, node: Node, job: Job) -> list[Any]:
        """A node's operands: numbers, and entries in their aligned shapes."""
        return [
            value.reshape(operand.shape) if isinstance(value, Entry) else value
            for operand in job.operands
            for value in [node.argument(operand.argument)]
        ]

    def input_gradients(self, node: Node, job: Job, gradients: Sequence[Entry | None], **others: Any) -> list[Any]:
        """From the operands' gradients. The gradient pass could not tell over which axes to sum them."""
        for operand, gradient in zip(job.operands, gradients, strict=True):
            if gradient is not None and operand.spec is not None:
                fits = gradient.spec.size == operand.spec.size
                others[operand.argument] = gradient if fits else apply("_sum_to", gradient, shape=operand.shape)
        return [others.get(name) for name in self.op.input_names(node.params)]

    def argument_names(self, call: Call) -> list[str]:
        """Those of the arguments that the operator's kernel takes before its outputs."""
        op = self.op
        inputs = op.select_inputs(call.params) if op.select_inputs else op.inputs
        return [*inputs, *(param.name for param in op.value_params)]

    def taking_all_arguments(self, call: Call, names: Sequence[str], kernel: Kernel) -> Kernel:
        """The operator's kernel, from one that takes only the named arguments before its outputs."""
        given = self.argument_names(call)
        if given == list(names):
            return kernel
        outputs = [*numbered("out", len(call.outputs)), "stream", "temp"]
        return wrapped(_passing_on((*given, *outputs), (*names, *outputs)), kernel)

    def formula(self, call: Call, *operands: Any) -> list[Term] | None:
        """The outputs as terms. The last operand of a draw is its key, and the first of anything else the sample."""
        job = self.job(call.params, call.inputs, call.output)
        if job.law.event:
            return None
        given = dict(zip(self.argument_names(call), operands, strict=False))
        parameters = [given[operand.argument].elements(FLOAT64, operand.shape) for operand in job.operands]
        term = job_term(job, parameters, key_term(operands[-1]) if job.sample is None else operands[0].elements())
        others = None if term is None else self.other_terms(call, job, term, parameters)
        return None if term is None or others is None else [term, *others]

    def other_terms(self, call: Call, job: Job, first: Term, parameters: Sequence[Term]) -> list[Term] | None:
        return [] if len(call.outputs) == 1 else None

    def operator(self, name: str, compute: Callable[[Call], Kernel], **parts: Any) -> Operator:
        aliases = (*parts.pop("aliases", ()), *self.law.aliases.get(name, ()))
        self.op = Operator(name, aliases=aliases, cpu=compute, gpu=compute, formula=self.formula, **parts)
        return self.op


def has_arrays(params: Params, names: Sequence[str]) -> bool:
    return any(getattr(params, name, ARRAY) is ARRAY for name in names)


def likelihood_dtype(dtypes: Sequence[DType]) -> DType:
    """The parameters' float dtype, if they have one."""
    return promote(*[dtype for dtype in dtypes if dtype in FLOATS] or [FLOAT32])


def value_params(law: Distribution, names: Sequence[str], role: Role, defaults: bool = True) -> list[Param]:
    return [
        Param(name, INTEGER if p.integer else NUMBER, p.default if defaults else REQUIRED, p.doc, role)
        for name, p in zip(names, law.parameters, strict=True)
    ]


def example_axes(axes: str) -> Shape:
    return tuple(int(axis) if axis.isdecimal() else 3 for axis in axes)


def example_arrays(law: Distribution, names: Sequence[str], batch: Shape) -> dict[str, Values]:
    return {
        name: Values(batch + example_axes(p.axes), *p.example, whole=p.domain.whole)
        for name, p in zip(names, law.parameters, strict=True)
    }
