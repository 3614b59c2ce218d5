"""A job as terms, so that a law's draws, densities and derivatives join generated kernels with the same bits."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.context import HOST
from mxsample.engine.dtypes import BOOL, FLOAT16, FLOAT64, INT64
from mxsample.engine.kernels.codegen import generate_device_function, listed, numbered, unpack
from mxsample.engine.kernels.devices import on_device
from mxsample.engine.regions.addressing import strided
from mxsample.engine.regions.terms import Apply, Checked, Constant, Load, Place, Term, Tiled, item
from mxsample.ops.random.bits.philox import philox
from mxsample.ops.random.drivers.job import Job, driver_for
from mxsample.ops.random.drivers.program import (
    MAX_ATTEMPTS,
    OVERFLOWED,
    STUCK,
    Program,
    format_of,
    program_for,
    rules_of,
)

_LARGEST_UNTUNED = 128
"""A law that has a tuned kernel is drawn an element at a time only for this many."""
_NOISE_NS_PER_BYTE, _ADDRESSED_NS = 0.25, 8.0


def job_term(job: Job, parameters: Sequence[Term], source: Term) -> Term | None:
    """One element of a job's output. `source` is the key, or for a formula the sample. Parameters are float64."""
    law, dtype, on_gpu = job.law, job.output.dtype, job.output.ctx.device_type == "gpu"
    if law.draw is None or law.event:
        return None
    if law.cpu is not None and law.cpu_batch is None and not on_gpu and job.output.size > _LARGEST_UNTUNED:
        return None
    program = program_for(law, dtype)
    lowest, largest, epsilon, finest = (Constant(number, FLOAT64) for number in format_of(dtype))
    started = Apply(program.start, [*parameters, epsilon, finest], None)
    state = [item(started, place, program.precision) for place in range(len(program.state))]
    reason = _reason(job, program, parameters, largest)

    def checked(value: Term, reason: Term, blamed: Term) -> Term:
        return Checked([value, reason, blamed], value.dtype, lambda why, index, x: job.refusal(why, index, lambda _: x))

    if program.is_formula:
        value: Term = Apply(program.attempt, [source.astype(FLOAT64), *state], program.precision)
    elif on_gpu:
        position = Place(strided([job.output.size], [1]))
        value = Apply(_element(program), [reason or Constant(0, INT64), source, position, *state], program.precision)
    else:
        value = _on_cpu(program, source, state, checked(reason, reason, reason) if reason else Constant(0, INT64))
    if reason is not None:
        choices = [f"{{{rule.blamed + 1}}} if {{0}} == {place}" for place, rule in enumerate(rules_of(law), 1)]
        value = checked(value, reason, Apply(" else ".join([*choices, "0.0"]), [reason, *parameters], FLOAT64))
    if law.discrete or (law.rejects and on_gpu):
        fits = Apply("({0} >= {1}) & ({0} <= {2})" if law.discrete else "{0} == {0}", [value, lowest, largest], BOOL)
        why = Apply(f"0 if {{0}} else {OVERFLOWED} if {{1}} == {{1}} else {STUCK}", [fits, value], INT64)
        value = Apply(f"{{1}} if {{0}} else np.{value.dtype}(0)", [fits, value], value.dtype)
        value = checked(value, why, lowest) if not on_gpu or driver_for(job).may_refuse_a_draw(job) else value
    return value if dtype == FLOAT16 else value.astype(dtype)


def _reason(job: Job, program: Program, parameters: Sequence[Term], largest: Term) -> Term | None:
    """Why the parameters are refused, or 0. For a gpu, numbers are checked now, so that no pass waits for that."""
    if not any(rules_of(job.law)):
        return None
    numbers = [np.float64(term.value) for term in parameters if isinstance(term, Constant)]
    if job.output.ctx.device_type == "gpu" and len(numbers) == len(parameters):
        driver_for(job).host_check(job)(*numbers)
        return None
    return Apply(program.check, [*parameters, largest], INT64)


def _writer(name: str, *details: Any) -> Any:
    def write(*arguments: Any) -> Any:
        return getattr(on_device(HOST, __package__, "terms"), name)(*details, *arguments)

    return write


def _on_cpu(program: Program, key: Term, state: Sequence[Term], reason: Term) -> Term:
    """A draw that always succeeds at once is inlined. Any other is left to the driver's own loop.

    `reason` is checked before that loop, which must not see bad parameters.
    """
    precision, law = program.precision, program.law
    cost, keys = (
        _NOISE_NS_PER_BYTE * precision.itemsize,
        [term.array for term in key.arguments if isinstance(term, Load)],
    )
    noise = [
        Tiled(_writer("write_noise", program, substream), [key], precision, cost, (kind, substream, precision, *keys))
        for substream, kind in enumerate(program.noise)
    ]
    if not (law.rejects or law.addressed or law.often_zero):
        return Apply(program.attempt, [*noise, *state], precision)
    return Tiled(_writer("write_draws", program), [reason, key, *state, *noise], precision, _ADDRESSED_NS)


@functools.cache
def _element(program: Program) -> Any:
    """`(reason, key, position, *state)`: one draw on a gpu. It is NaN if it was rejected too often."""
    law, state, group = program.law, listed(program.state), program.group
    body = [f"if reason != 0: return np.{program.precision}(0)"]
    scope = {"philox": philox, "attempt": program.attempt} | ({"again": program.again} if law.rejects else {})
    for index, noise in enumerate(program.noise):
        count = noise.values * 4 // group
        body.append(f"w0, w1, w2, w3 = philox(key, position >> {group.bit_length() - 1}, {index}, 0)")
        body.append(f"part = (position & {group - 1}) // {noise.values}")
        parts = range(4 // count)
        words = [" else ".join(f"w{p * count + w} if part == {p}" for p in parts) + " else w0" for w in range(count)]
        body.append(unpack([f"z{index}", "second"][: noise.values], f"noise{index}({listed(words)})"))
        body += [f"z{index} = second if (position & 1) == 1 else z{index}"] * (noise.values - 1)
        scope[f"noise{index}"] = noise.from_words(program.precision)
    body.append(
        f"x = attempt({listed(['key', 'position'] if law.addressed else numbered('z', len(program.noise)))}{state})"
    )
    if law.rejects:
        body += ["number = 1", f"while x != x and number < {MAX_ATTEMPTS}:"]
        body += [f"    x = again(key, position, number, {state})", "    number += 1"]
    return generate_device_function(
        "draw_element", ["reason", "key", "position", *program.state], [*body, "return x"], **scope
    )
