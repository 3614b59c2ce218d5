"""The cpu's driver. One kernel serves every law: it follows a table that names the stages to call for each tile."""

import math
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from mxsample.engine.cpu import parallel
from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import stack_buffer
from mxsample.engine.cpu.routines import address_of, buffer_at, call
from mxsample.engine.dtypes import FLOAT64, INT64, UINT8, UINT32, UINT64
from mxsample.engine.errors import ArgumentTypeError, MXNetError
from mxsample.engine.kernels.codegen import generate_device_function, generate_function, listed, numbered
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word, device
from mxsample.engine.kernels.precision import calls_through_modules
from mxsample.engine.resources import Layout
from mxsample.ops.random.bits.philox import locate, run_end
from mxsample.ops.random.declare.declaration import MAX_PARAMETERS
from mxsample.ops.random.drivers import cpu_stages
from mxsample.ops.random.drivers.cpu_stages import FINE, LONG_TILE, REASON_SHIFT, ROW_BYTES, TILE, Rows
from mxsample.ops.random.drivers.job import Job, Runner, geometry
from mxsample.ops.random.drivers.program import Program, format_of, program_for

# From this many elements with the same parameters on, they share one start. A formula has more work to share.
_SHORTEST_RUN, _SHORTEST_FORMULA_RUN = 192, 48

# The places in a table. After them come each noise's transform, each operand's gather and axes, and the axes.
(_FILL, _START, _DRAW, _STORE, _OPERANDS, _NOISES, _NOISE_ROWS, _WORDS, _RESULTS) = range(9)
(_GROUP_BITS, _OUT_BYTES, _SAMPLE_BYTES, _RUN, _TILE, _ROW_SIZE, _FORMAT) = range(9, 16)
_LISTS = _FORMAT + 4


@device
def _make_noise(table: Buffer, scratch: Index, key: Word, position: Index, count: Index) -> None:
    words, bits = buffer_at(scratch + table[_WORDS], np.uint64), table[_GROUP_BITS]
    first = position >> bits
    skipped = position - (first << bits)
    blocks = ((skipped + count - 1) >> bits) + 1
    for noise in range(table[_NOISES]):
        call(table[_FILL], (key, first, blocks, noise, words))
        row = scratch + table[_NOISE_ROWS] + noise * ROW_BYTES
        call(table[_LISTS + noise], (words, blocks, row - (skipped << 4 >> bits)))


@device
def _start(table: Buffer, scratch: Index, numbers: Buffer, arrays: Buffer, index: Index, count: Index) -> Index:
    for operand in range(table[_OPERANDS]):
        row, entry = buffer_at(scratch + operand * ROW_BYTES, np.float64), _LISTS + table[_NOISES] + 2 * operand
        if table[entry]:
            call(table[entry], (arrays[operand], table + table[entry + 1], index, count, row))
        else:
            number = numbers[operand]
            for i in range(count):
                row[i] = number
    return call(table[_START], (count, scratch, table + _FORMAT))


@device
def _drive(
    index: Index, stop: Index, table: Buffer, scratch: Index, numbers: Buffer, arrays: Buffer, ends: Any, stream: Any
) -> Index:
    """Returns 0, or FINE less the status of what to refuse. After a refusal it only looks for an earlier reason."""
    (sample, out), (ticket, keys, keying) = ends, stream
    run, row_size, least, started_until = table[_RUN], table[_ROW_SIZE], FINE, 0
    while index < stop:
        end = min(run_end(keying, row_size, index, stop), index + table[_TILE])
        status = FINE
        if index >= started_until:
            started_until = (index // run + 1) * run if run else end
            status = _start(table, scratch, numbers, arrays, index, 1 if run else end - index)
        end = min(end, started_until)
        if min(status, least) == FINE:
            key, position = locate(ticket, keys, keying, row_size, index)
            if table[_SAMPLE_BYTES]:
                source, row = sample + index * table[_SAMPLE_BYTES], scratch + table[_NOISE_ROWS]
                call(table[_LISTS], (source, end - index, row, table + _FORMAT))
            else:
                _make_noise(table, scratch, key, position, end - index)
            target = out + index * table[_OUT_BYTES]
            drawn = scratch + table[_RESULTS] if table[_STORE] else target
            status = call(table[_DRAW], (key, position, end - index, scratch, drawn))
            if table[_STORE] and status == FINE:
                status = call(table[_STORE], (drawn, end - index, target, table + _FORMAT))
        least = min(least, status + index)
        index = end if least == FINE else min(started_until, stop)
    return FINE - least


_NUMBERS, _ARRAYS = numbered("n", MAX_PARAMETERS), numbered("a", MAX_PARAMETERS)
_ENTRY = generate_device_function(
    "drive",
    ["start", "stop", "table", "scratch", *_NUMBERS, *_ARRAYS, "sample", "out", "ticket", "keys", "keying"],
    [
        f"numbers, arrays = stack_buffer(np.float64, {MAX_PARAMETERS}), stack_buffer(np.int64, {MAX_PARAMETERS})",
        *(f"numbers[{slot}], arrays[{slot}] = n{slot}, address_of(a{slot})" for slot in range(MAX_PARAMETERS)),
        "ends, stream = (address_of(sample), address_of(out)), (ticket, keys, keying)",
        "return run(start, stop, table, address_of(scratch), numbers, arrays, ends, stream)",
    ],
    stack_buffer=stack_buffer,
    address_of=address_of,
    run=_drive,
)
_BYTES = BufferOf(UINT8)
_SIGNATURE = (
    *(INT64, INT64, BufferOf(INT64), _BYTES),
    *(*[FLOAT64] * MAX_PARAMETERS, *[_BYTES] * MAX_PARAMETERS),
    *(_BYTES, _BYTES, UINT64, BufferOf(UINT32), INT64),
)


def _table(job: Job, program: Program) -> np.ndarray:
    output, rows = job.output, Rows(program)
    axes = [geometry(operand, output.shape) for operand in job.operands]
    run = math.gcd(output.size, *(1 if stride else length for _, length, stride, *_ in axes))
    constant = run >= (_SHORTEST_FORMULA_RUN if program.is_formula else _SHORTEST_RUN) or run == output.size
    if job.sample is None:
        sources, sample_bytes = [cpu_stages.transform(noise, program.precision) for noise in program.noise], 0
    else:
        sources, sample_bytes = [cpu_stages.widen(job.sample)], job.sample.itemsize
    tile = LONG_TILE if job.law.cpu_batch else TILE * 8 // program.precision.itemsize
    table = [0] * _LISTS + sources
    table[:_FORMAT] = [
        cpu_stages.fill_words(),
        *(cpu_stages.start(program), cpu_stages.draw(program, constant), cpu_stages.store(program, output.dtype)),
        *(len(job.operands), len(program.noise), rows.noise, rows.words, rows.results),
        *(program.group.bit_length() - 1, output.dtype.itemsize, sample_bytes, run * constant),
        *(tile if constant else TILE, job.row_size),
    ]
    table[_FORMAT:_LISTS] = np.array(format_of(output.dtype)).view(INT64)
    place = len(table) + 2 * len(axes)
    for operand, own in zip(job.operands, axes, strict=True):
        table += [cpu_stages.gather(operand.spec.dtype) if operand.spec else 0, place]
        place += len(own)
    return np.array(table + [number for own in axes for number in own], INT64)


def _cost_ns(job: Job, program: Program) -> float:
    """Roughly, of one element."""
    if program.is_formula or job.law.addressed:
        return 3.0
    noise = 0.1 * program.precision.itemsize * len(program.noise) * (2 if job.law.rejects else 1)
    return noise + 0.25 * sum(operand.spec is not None for operand in job.operands)


def _cause(job: Job, error: Exception) -> str:
    for function in (*vars(job.law).values(), *(condition.holds for condition in job.law.conditions)):
        for module, name in calls_through_modules(function, set()):
            return f"{name} is called through its module: write `from {module} import {name}`, and call `{name}(...)`"
    return str(error)


def runner(job: Job) -> Runner:
    program = program_for(job.law, job.output.dtype)

    def refusal(result: int, *values: Any) -> MXNetError:
        reason, index = divmod(FINE - result, 1 << REASON_SHIFT)
        return job.refusal(reason, index, lambda i: np.ravel(values[i])[job.place_in(job.operands[i], index)])

    names = numbered("p", len(job.operands))
    unused = MAX_PARAMETERS - len(names)
    numbers = ["0.0" if operand.spec else f"{name} * 1.0" for name, operand in zip(names, job.operands, strict=True)]
    arrays = [name if operand.spec else "out" for name, operand in zip(names, job.operands, strict=True)]
    operands = listed([*numbers, *["0.0"] * unused, *arrays, *["out"] * unused])
    try:
        table = _table(job, program)
    except NumbaError as error:
        raise ArgumentTypeError(f"the functions of {job.law.name} cannot be compiled: {_cause(job, error)}") from None
    scope = {"drive": compile_kernel(_ENTRY, *_SIGNATURE), "table": table, "refusal": refusal}
    scope |= {"layout": Layout((Rows(program).end, UINT8)), "job": job, "size": job.output.size}
    signature = f"{listed(names)}out, stream, temp" + ", sample" * program.is_formula
    buffers = f"{'sample' if program.is_formula else 'out'}, out"
    work = f"table, temp.private(layout)[0], {operands}{buffers}, stream[0], stream[1], stream[2])"
    cost = _cost_ns(job, program)
    if job.output.size * cost < parallel.THREADING_THRESHOLD_NS:  # Two calls fewer are a fifth of a small draw's time.
        whole = f"drive(0, size, {work}"
    else:
        task = generate_function(
            "draw_part", ["start", "stop", signature], [f"return drive(start, stop, {work}"], scope
        )
        whole, scope["parts"] = f"parts({signature})", parallel.in_parts(task, job.output.size, cost, TILE)
    return generate_function(
        "draw",
        [signature],
        [
            f"try: result = {whole}",
            f"except OverflowError: raise job.too_large(({listed(names)})) from None",
            f"if result: raise refusal(result, {listed(names)})",
        ],
        scope,
    )
