"""One law, evaluated for every element of one output: all that a device's driver is told."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mxsample.engine.backend import Backend, backend_of
from mxsample.engine.dtypes import INT64, DType
from mxsample.engine.errors import ArgumentError, MXNetError, bad_element
from mxsample.engine.inference import broadcast
from mxsample.engine.kernels.broadcasting import geometry, offset_of
from mxsample.engine.kernels.devices import on_device
from mxsample.engine.kernels.language import Real
from mxsample.engine.kernels.validation import checker
from mxsample.engine.resources import TICKET
from mxsample.engine.spec import Array, Shape, Spec, spec_of
from mxsample.ops.random.distribution import Distribution, Tuned
from mxsample.ops.random.drivers.program import MAX_ATTEMPTS, OVERFLOWED, STUCK, rules_of

Runner = Callable[..., None]
"""`run(*operands, out, stream, temp)`, where an operand is a number or an array. A formula takes its sample last."""


class Operand(NamedTuple):
    """The value of one parameter."""

    name: str
    """What a refusal calls it."""
    spec: Spec | None = None
    """None for a number."""
    shape: Shape = ()
    """The array's shape, with axes of length 1 inserted so that it broadcasts against the output."""
    argument: str = ""
    """What the operator calls it."""


class Job(NamedTuple):
    law: Distribution
    operands: tuple[Operand, ...]
    output: Spec
    sample: DType | None = None
    """For a formula, the dtype of its sample, which has the output's shape."""

    @property
    def backend(self) -> Backend:
        return backend_of(self.output.ctx)

    @property
    def row_size(self) -> int:
        """The number of elements for each index of the first axis."""
        return math.prod(self.output.shape[1:]) or 1

    @property
    def draws(self) -> Shape:
        """The output's shape without the axes of one draw."""
        return self.output.shape[: self.output.ndim - len(self.law.event)]

    def geometry(self, place: int) -> list[int]:
        """How that operand's numbers, vectors or matrices broadcast to the `draws`."""
        shape, own = self.operands[place].shape, max(len(self.law.parameters[place].axes), len(self.law.event))
        return geometry(shape[: max(len(shape) - own, 0)], self.draws)

    def axes(self, place: int) -> Array:
        """`geometry`, on the job's device."""
        return self.backend.from_host(np.array(self.geometry(place), INT64))

    def for_arrays(self, out: Array, values: Sequence[Any]) -> "Job":
        """The job of a kernel that `at_size` has made from this one's, given the arrays that it got."""
        if out.shape == self.output.shape:
            return self
        operands = [
            operand._replace(spec=spec_of(value.shape, value.dtype, self.output.ctx), shape=value.shape)
            if operand.spec
            else operand
            for operand, value in zip(self.operands, values, strict=True)
        ]
        return self._replace(operands=tuple(operands), output=spec_of(out.shape, out.dtype, self.output.ctx))

    def place_in(self, operand: Operand, index: int) -> int:
        return int(offset_of(geometry(operand.shape, self.output.shape), index))

    def refusal(self, reason: int, index: int, value_of: Callable[[int], Any]) -> MXNetError:
        """The error for element `index` of the output. `value_of(i)` gives the value of operand i there."""
        if reason in (OVERFLOWED, STUCK):
            draw = f"the draw at {[int(i) for i in np.unravel_index(index, self.output.shape)]}"
            if reason == OVERFLOWED:
                return ArgumentError(f"{draw} does not fit dtype {self.output.dtype}: choose a wider one")
            return ArgumentError(f"{draw} was rejected {MAX_ATTEMPTS} times: its draw function must accept more often")
        rule = list(rules_of(self.law))[reason - 1]
        operand, value = self.operands[rule.blamed], value_of(rule.blamed)
        shape, value = (operand.spec.shape, operand.spec.dtype.type(value)) if operand.spec else ((), float(value))
        text = rule.text.replace("{dtype}", str(self.output.dtype))
        return bad_element(operand.name, shape, self.place_in(operand, index), str(value), text)

    def too_large(self, values: Sequence[Any]) -> MXNetError:
        """The error for a Python int that no float holds."""
        sizes = [abs(value) if isinstance(value, int) else 0 for value in values]
        return ArgumentError(f"{self.operands[sizes.index(max(sizes))].name} is too large for a float64")


def tuned(package: str | None, module: str, function: str) -> dict[str, Any]:
    """A declaration's `cpu` and `gpu`, which are the functions of one name in `<package>.cpu` and `<package>.gpu`."""

    def make(job: Job) -> Any:
        return getattr(on_device(job.output.ctx, package, module), function)(job)

    return {"cpu": make, "gpu": make}


def tuned_for(job: Job) -> Tuned | None:
    return job.law.gpu if job.output.ctx.device_type == "gpu" else job.law.cpu


def driver_for(job: Job) -> Any:
    """The module whose loop runs any declaration on the job's device."""
    return on_device(job.output.ctx, __package__, "driver")


def runner(job: Job) -> Runner:
    """The kernel for a job, on its output's device."""
    if job.output.size:
        return (tuned_for(job) or driver_for(job).runner)(job)
    check, count = checks_of(job), len(job.operands)  # No result is wanted, but bad parameters are refused.
    return lambda *arguments: check(*arguments[:count])


def _no_draw(uniform: Real) -> Real:
    return 0.0


@functools.cache
def _only_checks(law: Distribution, kept: tuple[int, ...]) -> Distribution:
    """A law that draws nothing of use, but refuses what `law` does of the parameters at these places."""
    conditions = law.conditions if len(kept) == len(law.parameters) else ()
    parameters = tuple(dataclasses.replace(law.parameters[place], axes="") for place in kept)
    return Distribution(law.name, "", parameters, _no_draw, conditions=conditions)


def checks_of(job: Job) -> Callable[..., None]:
    """`check(*operands)`, which refuses what the law does not accept and draws nothing."""
    law, backend = job.law, job.backend
    if law.checker is not None:
        return law.checker(job)
    if not law.conditions and not any(p.domain and p.domain.in_output_units for p in law.parameters):
        return domain_checks(job, [parameter.domain for parameter in law.parameters])
    kept = tuple(place for place, operand in enumerate(job.operands) if 0 not in operand.shape)
    operands = tuple(job.operands[place] for place in kept)
    spare = spec_of(broadcast(*(operand.shape for operand in operands)), job.output.dtype, job.output.ctx)
    run, stream = runner(Job(_only_checks(law, kept), operands, spare)), (0, backend.no_keys, TICKET)

    def check(*values: Any) -> None:
        run(*(values[place] for place in kept), backend.empty(spare.shape, spare.dtype), stream, backend.temp)

    return check


def domain_checks(job: Job, domains: Sequence[Any]) -> Callable[..., None]:
    """`check(*operands)`, for a domain of each. None accepts anything."""
    checks = [
        (place, checker(job, operand.name, operand.spec, domain))
        for place, (operand, domain) in enumerate(zip(job.operands, domains, strict=True))
        if domain is not None
    ]

    def check(*values: Any) -> None:
        for place, check_one in checks:
            check_one(values[place])

    return check
