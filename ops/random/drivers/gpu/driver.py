"""The gpu's driver: one launch checks, draws and stores. A thread takes the neighbours that share a Philox block."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel as compile_for_host
from mxsample.engine.dtypes import FLOAT64, INT64, UINT32, UINT64
from mxsample.engine.gpu import threads
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.refusals import FLAG, refuse
from mxsample.engine.kernels.broadcasting import geometry, offset_of
from mxsample.engine.kernels.codegen import generate_device_function, indented, listed, numbered, unpack
from mxsample.engine.kernels.language import BufferOf
from mxsample.ops.random.bits.philox import locate, philox
from mxsample.ops.random.drivers.job import Job, Runner
from mxsample.ops.random.drivers.program import (
    MAX_ATTEMPTS,
    OVERFLOWED,
    STUCK,
    Program,
    format_of,
    program_for,
    rules_of,
)

_MAX_BLOCKS = 8192  # Several groups for each thread, so that a start from numbers is shared.


def _pick(names: list[str], place: str) -> str:
    return " else ".join([*(f"{name} if {place} == {index}" for index, name in enumerate(names[:-1])), names[-1]])


def _check(program: Program) -> list[str]:
    """Source that skips an element whose parameters it refuses."""
    blamed = [f"p{rule.blamed}" for rule in rules_of(program.law)]
    if not blamed:
        return []
    refusal = [f"refuse(flag, reason, index, {_pick(blamed, 'reason - 1')})", "continue"]
    return [f"reason = check({listed(program.parameters)}largest)", "if reason != 0:", *indented(refusal)]


def _start(program: Program) -> list[str]:
    """Source that sets the state."""
    lines = [f"{name} = state[{place}]" for place, name in enumerate(program.state)]
    return [f"state = start({listed(program.parameters)}epsilon, finest)", *lines] if lines else []


def _draw(program: Program) -> list[str]:
    """Source that sets x to the draw for element `index`."""
    lines, state = ["key, position = locate(ticket, keys, keying, row_size, index)"], listed(program.state)
    if program.is_formula:
        return [f"x = attempt(np.float64(sample[index]), {state})"]
    groups = [numbered(f"z{index}_", program.group) for index in range(len(program.noise))]
    if groups:
        lines += [f"lane = position & {program.group - 1}", "if index == first or lane == 0:"]
    for index, (noise, group) in enumerate(zip(program.noise, groups, strict=True)):
        lines.append(f"    w0, w1, w2, w3 = philox(key, position >> {program.group.bit_length() - 1}, {index}, 0)")
        count = noise.values * 4 // program.group
        for part in range(4 // count):
            words = listed(numbered("w", 4)[part * count : (part + 1) * count])
            lines.append("    " + unpack(group[part * noise.values :][: noise.values], f"noise{index}({words})"))
    sources = ["key", "position"] if program.law.addressed else [_pick(group, "lane") for group in groups]
    lines.append(f"x = attempt({listed(sources)}{state})")
    if program.law.rejects:
        lines += ["number = 1", f"while x != x and number < {MAX_ATTEMPTS}:"]
        lines += [f"    x = again(key, position, number, {state})", "    number += 1"]
        lines += ["if x != x:", f"    refuse(flag, {STUCK}, index, 0.0)"]
    if program.law.discrete:
        lines += ["if not lowest <= x <= largest:", f"    refuse(flag, {OVERFLOWED}, index, 0.0)", "    continue"]
    return lines


@functools.cache
def _kernel(program: Program, arrays: tuple[bool, ...]) -> Any:
    group, zero = program.group, f"np.{program.precision}(0)"
    results = numbered("x", group)
    loads = [f"p{i} = np.float64(a{i}[offset_of(axes{i}, index)])" for i, is_array in enumerate(arrays) if is_array]
    element = [*loads, *_check(program), *_start(program)] if loads else []
    element += [*_draw(program), *(f"{name} = x if index == first + {i} else {name}" for i, name in enumerate(results))]
    noise = [name for index in range(len(program.noise)) for name in numbered(f"z{index}_", group)]
    per_group = [
        *(f"{name} = {zero}" for name in (*results, *noise)),
        f"for index in range(first, min(first + {group}, size)):",
        *indented(element),
        f"if first + {group} <= size:",
        f"    store_group(out, first, ({listed(results)}))",
        "else:",
        "    for index in range(first, size):",
        f"        out[index] = {_pick(results, 'index - first')}",
    ]
    body = [] if loads else _start(program)
    body += [f"for first in range(grid_index() * {group}, size, grid_stride() * {group}):", *indented(per_group)]
    operands = [
        name for i, is_array in enumerate(arrays) for name in ([f"a{i}", f"axes{i}"] if is_array else [f"p{i}"])
    ]
    constants = ["size", "row_size", "lowest", "largest", "epsilon", "finest"]
    last = ["flag", *["sample"] * program.is_formula]
    scope = {name: getattr(threads, name) for name in ("grid_index", "grid_stride", "store_group")}
    scope |= {name: getattr(program, name) for name in ("check", "start", "attempt", *["again"] * program.law.rejects)}
    scope |= {f"noise{index}": item.from_words(program.precision) for index, item in enumerate(program.noise)}
    scope |= {"offset_of": offset_of, "locate": locate, "philox": philox, "refuse": refuse}
    return generate_device_function(
        program.law.name, [*operands, *constants, "out", "ticket", "keys", "keying", *last], body, **scope
    )


def host_check(job: Job) -> Callable[..., None]:
    """`check(*numbers)`, for a job whose operands are all floats. It runs on the host, so nothing has to wait."""
    reason_for = compile_for_host(program_for(job.law, job.output.dtype).check, *[FLOAT64] * (len(job.operands) + 1))
    largest = format_of(job.output.dtype)[1]

    def check(*numbers: float) -> None:
        if reason := reason_for(*numbers, largest):
            raise job.refusal(reason, 0, numbers.__getitem__)

    return check


def may_refuse_a_draw(job: Job) -> bool:
    """Whether a job's kernel may refuse though its parameters are valid."""
    law, dtype = job.law, job.output.dtype
    if law.cannot_fail:
        return law.discrete and format_of(dtype)[1] < format_of(INT64)[1]
    return law.discrete or law.rejects


def runner(job: Job) -> Runner:
    output, backend = job.output, job.backend
    program, arrays = program_for(job.law, output.dtype), tuple(operand.spec is not None for operand in job.operands)
    launch = compile_kernel(
        _kernel(program, arrays),
        *(kind for o in job.operands for kind in ([BufferOf(o.spec.dtype), BufferOf(INT64)] if o.spec else [FLOAT64])),
        *(INT64, INT64, *[FLOAT64] * 4, BufferOf(output.dtype), UINT64, BufferOf(UINT32), INT64, FLAG),
        *([BufferOf(job.sample)] if job.sample is not None else []),
    )
    axes = [o.spec and backend.from_host(np.array(geometry(o.shape, output.shape), INT64)) for o in job.operands]
    blocks = min(threads.blocks_for(output.size, threads.THREADS * program.group), _MAX_BLOCKS)
    constants = (output.size, job.row_size, *format_of(output.dtype))
    has_rules = any(rules_of(job.law))
    check = host_check(job) if has_rules and not any(arrays) else None
    waits = may_refuse_a_draw(job) or (has_rules and check is None)
    unwatched = None if waits else backend.empty((1,), UINT64)

    def explain(reason: int, index: int, value: float) -> Any:
        return job.refusal(reason, index, lambda operand: value)

    def run(*arguments: Any) -> None:
        values, (out, stream, _, *sample) = arguments[: len(axes)], arguments[len(axes) :]
        try:
            pairs = [[float(value)] if own is None else [value, own] for value, own in zip(values, axes, strict=True)]
        except OverflowError:
            raise job.too_large(values) from None
        operands = [item for pair in pairs for item in pair]
        if check is not None:
            check(*operands)
        flag = backend.watch(explain) if waits else unwatched
        launch(blocks, threads.THREADS, *operands, *constants, out, *stream, flag, *sample)

    return run
