"""One law, evaluated for every element of one output: all that a device's driver is told."""

import functools
import importlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.dtypes import DType
from mxsample.engine.errors import ArgumentError, MXNetError, bad_element
from mxsample.engine.inference import broadcast
from mxsample.engine.kernels.language import Buffer, Index, Real, device
from mxsample.engine.resources import TICKET
from mxsample.engine.spec import Shape, Spec, spec_of
from mxsample.ops.random.declare.declaration import Distribution
from mxsample.ops.random.drivers.program import MAX_ATTEMPTS, OVERFLOWED, STUCK, rules_of

Runner = Callable[..., None]
"""`run(*operands, out, stream, temp)`, where an operand is a number or an array. A formula takes its sample last."""


@dataclass(frozen=True)
class Operand:
    name: str
    spec: Spec | None = None
    """None for a number."""
    aligned: Shape | None = None
    """The array's shape with axes of length 1 inserted, if it needs them to broadcast to the output."""

    @property
    def shape(self) -> Shape:
        return self.aligned or (self.spec.shape if self.spec else ())


def geometry(operand: Operand, output: Shape) -> list[int]:
    """The number of axes, and then each one's length and the operand's stride along it, innermost first.

    Neighbouring axes are merged where they can be, so strides alternate between 0 and not. There are at least two.
    """
    axes: list[list[int]] = []
    stride = 1
    for length, own in zip(output[::-1], operand.shape[::-1] + (1,) * len(output), strict=False):
        if length > 1 and axes and (axes[-1][1] > 0) == (own > 1):
            axes[-1][0] *= length
        elif length > 1:
            axes.append([length, stride if own > 1 else 0])
        stride *= own
    axes += [[1, 0]] * (2 - len(axes))
    return [len(axes), *(number for axis in axes for number in axis)]


@device
def offset_of(axes: Buffer, index: Index) -> Index:
    """The element of an operand, whose `geometry` is `axes`, that broadcasts to element `index` of the output."""
    offset, rest = 0, np.int64(index)
    for axis in range(axes[0]):
        if rest < axes[2 * axis + 1]:
            return offset + rest * axes[2 * axis + 2]
        outer = rest // axes[2 * axis + 1]
        offset += (rest - outer * axes[2 * axis + 1]) * axes[2 * axis + 2]
        rest = outer
    return offset


@dataclass(frozen=True)
class Job:
    law: Distribution
    operands: tuple[Operand, ...]
    output: Spec
    sample: DType | None = None
    """For a formula, the dtype of its sample, which has the output's shape."""

    @property
    def row_size(self) -> int:
        return max(math.prod(self.output.shape[1:]), 1)

    def place_in(self, operand: Operand, index: int) -> int:
        return int(offset_of(geometry(operand, self.output.shape), index))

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


def runner(job: Job) -> Runner:
    """The kernel for a job, on its output's device."""
    if job.output.size == 0:
        return _validator(job)
    # Numba or CuPy is imported only now.
    driver = importlib.import_module(f"{__package__}.{'gpu' if job.output.ctx.device_type == 'gpu' else 'cpu'}")
    return driver.runner(job)


def _unused(uniform: Real) -> Real:
    return 0.0


@functools.cache
def _only_checks(law: Distribution, kept: tuple[int, ...]) -> Distribution:
    """A law that draws nothing of use, but refuses what `law` does of the parameters at these places."""
    conditions = law.conditions if len(kept) == len(law.parameters) else ()
    return Distribution(law.name, "", tuple(law.parameters[place] for place in kept), _unused, conditions=conditions)


def _validator(job: Job) -> Runner:
    """No result is wanted, but bad parameters are refused all the same."""
    count, backend = len(job.operands), backend_of(job.output.ctx)
    kept = tuple(place for place, operand in enumerate(job.operands) if 0 not in operand.shape)
    operands = tuple(job.operands[place] for place in kept)
    spare = spec_of(broadcast(*(operand.shape for operand in operands)), job.output.dtype, job.output.ctx)
    run, stream = runner(Job(_only_checks(job.law, kept), operands, spare)), (0, backend.no_keys, TICKET)

    def validate(*arguments: Any) -> None:
        out, temp = backend.empty(spare.shape, spare.dtype), arguments[count + 2]
        run(*(arguments[place] for place in kept), out, stream, temp)

    return validate
