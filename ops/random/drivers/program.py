"""A declaration's scalar functions, joined into the few that both devices' drivers call.

The j-th noise of a first attempt comes from sub-stream j, where a Philox block serves a group of neighbouring
positions. A later attempt packs all its noise into the blocks whose number is the position.
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, FLOAT64, DType
from mxsample.engine.kernels.codegen import generate_device_function, listed, numbered, unpack
from mxsample.engine.kernels.language import Real, device
from mxsample.engine.kernels.precision import real, specialise
from mxsample.ops.random.bits.noise import SAMPLE
from mxsample.ops.random.bits.philox import philox
from mxsample.ops.random.distribution import Distribution
from mxsample.ops.random.drivers.rounding import inward_rounding

MAX_ATTEMPTS = 4096
OVERFLOWED, STUCK = 100, 101
"""Reasons for a refusal. Those from 1 up are the places of `rules_of`."""

Format = tuple[float, float, float, float]
"""A dtype's least and greatest values, its spacing at 1, and its finest spacing."""


@functools.cache
def format_of(dtype: DType) -> Format:
    if dtype.kind == "f":
        info = np.finfo(dtype)
        return float(info.min), float(info.max), float(info.eps), float(info.smallest_subnormal)
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return float(least), float(most) if most < 2**53 else math.nextafter(most, 0), 0.0, 1.0


@device
def clamp(x: Real, least: Real, most: Real) -> Real:
    """NaN stays NaN."""
    raised = least if x < least else x
    return most if raised > most else raised


@dataclass(frozen=True)
class Requirement:
    """One check of the parameters, as source in p0, p1, ... and `largest`, and what its refusal says."""

    source: str
    blamed: int
    text: str


def rules_of(law: Distribution) -> Iterator[Requirement]:
    for index, parameter in enumerate(law.parameters):
        domain, value = parameter.domain, f"p{index}"
        if domain is not None:
            whole = f" & (np.floor({value}) == {value})" * domain.whole
            yield Requirement(f"({value} >= low{index}) & ({value} <= high{index}){whole}", index, domain.text)
            if domain.in_output_units:
                yield Requirement(f"abs({value}) <= largest", index, "within the range of {dtype}")
    names = [parameter.name for parameter in law.parameters]
    for index, condition in enumerate(law.conditions):
        source = f"holds{index}({listed(numbered('p', len(names)))})"
        yield Requirement(source, names.index(condition.blamed), condition.text)


class Program:
    """The device functions of one law, in one precision. Its state is the law's, followed by the bounds if it has any.

    - `check(*parameters, largest)` is 0, or the reason to refuse them.
    - `start(*parameters, epsilon, finest)` is the state, as a tuple.
    - `attempt(*noise, *state)`, or `attempt(key, position, *state)` for an addressed law, is a draw or NaN.
    - `again(key, position, attempt, *state)` is a later attempt.
    """

    def __init__(self, law: Distribution, precision: DType, rounds_to: DType | None) -> None:
        """`rounds_to` is the dtype of a continuous law's draws, within whose finite range they are kept."""
        self.law, self.precision, self.rounds_to = law, precision, rounds_to
        self.largest = format_of(FLOAT64 if rounds_to is None else rounds_to)[1]
        self.is_formula = SAMPLE in law.noise
        self.noise = () if law.addressed else law.noise
        self.group = 16 // precision.itemsize
        self.parameters = numbered("p", len(law.parameters))
        self.own_state = numbered("s", law.num_states)
        self.state = self.own_state + ["least", "most"] * (law.bounds is not None)
        self.check, self.start, self.attempt = self._check(), self._start(), self._attempt()

    def _check(self) -> Any:
        scope: dict[str, Any] = {f"holds{index}": item.holds for index, item in enumerate(self.law.conditions)}
        for index, parameter in enumerate(self.law.parameters):
            if parameter.domain is not None:
                scope |= {f"low{index}": float(parameter.domain.low), f"high{index}": float(parameter.domain.high)}
        steps = [f"reason = reason if {rule.source} else {place}" for place, rule in enumerate(rules_of(self.law), 1)]
        body = ["reason = 0", *reversed(steps), "return reason"]
        return specialise(generate_device_function("check", [*self.parameters, "largest"], body, **scope))

    def _start(self) -> Any:
        # The sum turns -0.0 into 0.0: every domain with 0 has both, and 1 / -0.0 would be far outside.
        law, parameters = self.law, ", ".join(f"{name} + 0.0" for name in self.parameters)
        body = [unpack(self.own_state, f"setup({parameters})" if law.setup else parameters)] * bool(self.own_state)
        if law.bounds is not None:
            # Where the dtype is known, constant bounds are rounded by the compiler.
            steps = "epsilon, finest" if self.rounds_to is None else "{2!r}, {3!r}".format(*format_of(self.rounds_to))
            body += [
                f"low, high = bounds({parameters})",
                f"above = round_low(np.float64(low), {steps}) if low > -LARGEST else -LARGEST",
                f"below = round_high(np.float64(high), {steps}) if high <= LARGEST else LARGEST",
                # If the dtype has no value between the bounds, the nearest one must do.
                "least = np.float64(low) if above > below else above",
                "most = np.float64(low) if above > below else below",
            ]
        body.append(f"return ({listed(f'np.{self.precision}({name})' for name in self.state)})")
        scope: dict[str, Any] = {"setup": law.setup, "bounds": law.bounds, "LARGEST": self.largest}
        scope["round_low"], scope["round_high"] = inward_rounding(self.rounds_to, law.excludes_low, law.excludes_high)
        return specialise(generate_device_function("start", [*self.parameters, "epsilon", "finest"], body, **scope))

    def _attempt(self) -> Any:
        sources = ["key", "position"] if self.law.addressed else numbered("z", len(self.noise))
        body = [f"x = real(draw({listed([*sources, *self.own_state])}))"]
        if self.law.bounds is not None:
            body.append("x = clamp(x, least, most)")
        elif self.rounds_to is not None:
            body.append(f"x = clamp(x, real({-self.largest!r}), real({self.largest!r}))")
        function = generate_device_function(
            "attempt", [*sources, *self.state], [*body, "return x"], draw=self.law.draw, real=real, clamp=clamp
        )
        return specialise(function, self.precision)

    @functools.cached_property
    def again(self) -> Any:
        body, scope, used = [], {"philox": philox, "attempt_with": self.attempt}, 0
        for index, noise in enumerate(self.noise):
            count = noise.values * self.precision.itemsize // 4
            first = -(-used // count) * count
            if first % 4 == 0:
                body.append(f"w0, w1, w2, w3 = philox(key, position, {first // 4}, attempt)")
            words = listed(f"w{word % 4}" for word in range(first, first + count))
            body.append(unpack([f"z{index}", "unused"][: noise.values], f"noise{index}({words})"))
            scope[f"noise{index}"], used = noise.from_words(self.precision), first + count
        body.append(f"return attempt_with({listed([*numbered('z', len(self.noise)), *self.state])})")
        return generate_device_function("again", ["key", "position", "attempt", *self.state], body, **scope)


_programs = functools.cache(Program)


def program_for(law: Distribution, dtype: DType) -> Program:
    """The program that gives results of `dtype`."""
    precision = FLOAT32 if law.float32 and dtype.kind == "f" and dtype != FLOAT64 else FLOAT64
    return _programs(law, precision, None if law.discrete or law.event or SAMPLE in law.noise else dtype)
