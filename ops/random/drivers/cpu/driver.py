"""The cpu's driver. One loop serves every law: for each tile of a job, it calls the stages that a plan names."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from mxsample.engine.cpu import parallel
from mxsample.engine.cpu.background import LOOKED_FOR_NS, Compilation, compiler_lock
from mxsample.engine.cpu.compiler import compile_kernel, compile_routine
from mxsample.engine.cpu.intrinsics import stack_buffer
from mxsample.engine.cpu.routines import address_of, buffer_at, call
from mxsample.engine.dtypes import FLOAT64, INT64, UINT8, UINT64, DType
from mxsample.engine.errors import ArgumentTypeError, MXNetError
from mxsample.engine.kernels.broadcasting import endless, geometry, repeats
from mxsample.engine.kernels.codegen import generate_device_function, generate_function, listed, numbered
from mxsample.engine.kernels.devices import STREAM, record_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word, device
from mxsample.engine.kernels.precision import calls_through_modules
from mxsample.engine.resources import ROW_KEYS
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.noise import CENTRED, UNIFORM
from mxsample.ops.random.bits.philox import locate, run_end
from mxsample.ops.random.distribution import Distribution
from mxsample.ops.random.drivers.cpu import stages
from mxsample.ops.random.drivers.cpu.stages import FINE, LONG_TILE, REASON_SHIFT, ROW_BYTES, TILE, Rows
from mxsample.ops.random.drivers.job import Job, Runner
from mxsample.ops.random.drivers.program import Program, format_of, program_for

# From this many elements with the same parameters on, they share one start. A formula has more work to share.
_SHORTEST_RUN, _SHORTEST_FORMULA_RUN = 192, 48
_SHORTEST_REPEATED = 4  # From this many on, a start is copied to them.
_ROW_NS = 0.25  # For an element of an operand or of the state.
_WIDEST_TURN = 32  # The most elements in one turn of a stage's loop, with AVX2.
_PLACES = 1 << REASON_SHIFT
_MOST_STOOD_IN = 500_000
_SCRATCH_STEP = 1 << 15  # Laws whose scratch memory rounds up to one size share an entry point.


_PLAN = record_of(
    *(
        "drive",
        "fill_words",
        "start",
        "draw",
        "store",
        "widen",
        "repeat",
    ),  # Routines. The last three are 0 if not needed.
    *("transforms", "gathers", "format"),  # The addresses of a routine for each noise and operand, and of `format_of`.
    *("noise_rows", "word_row", "result_row"),  # Where they start in scratch memory.
    *("operands", "noises", "group_bits", "out_bytes", "sample_bytes", "tile", "constant"),
)
"""What all calls of a law share, if their dtypes are the same."""
_CALL = record_of("run", "period", "row_size", "sample", "out", "scratch", "keys", "keying", ticket=UINT64)
"""One call. Parameters stay the same for `run` elements at a time, and the operands' axes count those runs. They come
again after `period` elements, or that is 0. Arrays are given by their address."""
_OPERAND = record_of("array", "axes", number=FLOAT64)


@device
def _make_noise(plan: Any, scratch: Index, key: Word, position: Index, count: Index) -> None:
    words, first = buffer_at(scratch + plan.word_row, np.uint64), position >> plan.group_bits
    skipped = position - (first << plan.group_bits)
    blocks = ((skipped + count - 1) >> plan.group_bits) + 1
    for noise in range(plan.noises):
        call(plan.fill_words, (key, first, blocks, noise, words))
        row = scratch + plan.noise_rows + noise * ROW_BYTES - (skipped << 4 >> plan.group_bits)
        call(buffer_at(plan.transforms, np.int64)[noise], (words, blocks, row))


@device
def _start(plan: Any, scratch: Index, operands: Buffer, index: Index, count: Index) -> Index:
    """Set the state of `count` runs, from that of number `index` on."""
    for place in range(plan.operands):
        row, gather = buffer_at(scratch + place * ROW_BYTES, np.float64), buffer_at(plan.gathers, np.int64)[place]
        if gather:
            call(gather, (operands[place].array, operands[place].axes, index, count, row))
        else:
            number = operands[place].number
            for i in range(count):
                row[i] = number
    return call(plan.start, (count, scratch, plan.format))


def _drive(index: Index, stop: Index, plans: Buffer, calls: Buffer, operands: Buffer) -> Index:
    """Returns 0, or FINE less the status of what to refuse. After a refusal it only looks for an earlier reason."""
    plan, given = plans[0], calls[0]
    scratch, run, least, started_until = given.scratch, given.run, FINE, 0
    period = given.period if given.keying != ROW_KEYS else 0
    last = min(index + period, stop) if period else stop
    while index < last:
        end = min(run_end(given.keying, given.row_size, index, last), index + plan.tile)
        status = FINE
        if index >= started_until:
            number = index // run
            started_until = (number + 1) * run if plan.constant else end
            status = _start(plan, scratch, operands, number, (started_until - 1) // run + 1 - number)
            if status != FINE:
                least = min(least, (status & -_PLACES) + max((number + (status & (_PLACES - 1))) * run, index))
            elif plan.repeat:
                call(plan.repeat, (scratch, end - index, run, index - number * run))
        first, end = index, min(end, started_until)
        while first < stop and status == FINE and (least == FINE or period):  # One state serves a tile in each period.
            count = min(end - index, stop - first)
            key, position = locate(given.ticket, buffer_at(given.keys, np.uint32), given.keying, given.row_size, first)
            if plan.widen:
                sample = given.sample + first * plan.sample_bytes
                call(plan.widen, (sample, count, scratch + plan.noise_rows, plan.format))
            else:
                _make_noise(plan, scratch, key, position, count)
            target = given.out + first * plan.out_bytes
            drawn = scratch + plan.result_row if plan.store else target
            status = call(plan.draw, (key, position, count, scratch, drawn))
            if plan.store and status == FINE:
                status = call(plan.store, (drawn, count, target, plan.format))
            least, first = min(least, status + first), first + period if period else stop
        index = end if least == FINE else min(started_until, stop)
    return FINE - least


@functools.cache
def _entry(arrays: tuple[bool, ...], is_formula: bool, scratch_bytes: int) -> Callable[..., int]:
    """The kernel that Python calls, which puts its arguments into the records that `_drive` takes."""
    integers, memory = BufferOf(INT64), BufferOf(UINT8)
    types: dict[str, Any] = {"start": INT64, "stop": INT64, "plans": BufferOf(_PLAN)}
    types |= dict.fromkeys(("run", "period", "row_size"), INT64)
    body = [f"calls, operands = stack_buffer(CALL, 1), stack_buffer(OPERAND, {len(arrays) + 1})"]
    for place, is_array in enumerate(arrays):
        fields = {"array": memory, "axes": integers} if is_array else {"number": FLOAT64}
        types |= {f"{field}{place}": kind for field, kind in fields.items()}
        body += [f"operands[{place}].{field} = {'address_of' * is_array}({field}{place})" for field in fields]
    types |= dict.fromkeys(["sample"] * is_formula + ["out"], memory)
    types |= dict(zip(("ticket", "keys", "keying"), STREAM, strict=True))
    for field in filter(types.__contains__, _CALL.names or ()):
        body.append(f"calls[0].{field} = {'address_of' * isinstance(types[field], BufferOf)}({field})")
    body.append(f"calls[0].scratch = address_of(stack_buffer(np.uint8, {scratch_bytes}))")
    body.append("return call(plans[0].drive, (start, stop, plans, calls, operands))")
    scope = {"stack_buffer": stack_buffer, "address_of": address_of, "call": call, "CALL": _CALL, "OPERAND": _OPERAND}
    return compile_kernel(generate_device_function("enter", types, body, **scope), *types.values())


def _plan(
    program: Program,
    operands: tuple[DType | None, ...],
    out: DType,
    sample: DType | None,
    constant: bool,
    repeats_states: bool,
) -> tuple[np.ndarray, ...]:
    """The record, and then the arrays whose addresses it holds."""
    rows, noises = Rows(program), () if program.is_formula else program.noise
    lists = {
        "transforms": np.array([stages.transform(noise, program.precision) for noise in noises], INT64),
        "gathers": np.array([0 if dtype is None else stages.gather(dtype) for dtype in operands], INT64),
        "format": np.array(format_of(out)),
    }
    longest = LONG_TILE if program.law.cpu_batch else TILE * 8 // program.precision.itemsize
    fields = {name: array.ctypes.data for name, array in lists.items()} | {
        "drive": compile_routine(_drive, INT64, INT64, *map(BufferOf, (_PLAN, _CALL, _OPERAND))),
        "fill_words": stages.fill_words() if noises else 0,
        "start": stages.start(program, constant),
        "draw": 0 if program.law.cpu_batch else stages.draw(program, constant),
        "store": stages.store(program, out),
        "widen": 0 if sample is None else stages.widen(sample, program.precision),
        "repeat": stages.repeat(program) if repeats_states else 0,
        "constant": constant,
        "noise_rows": rows.noise,
        "word_row": rows.words,
        "result_row": rows.results,
        "operands": len(operands),
        "noises": len(noises),
        "group_bits": program.group.bit_length() - 1,
        "out_bytes": out.itemsize,
        "sample_bytes": 0 if sample is None else sample.itemsize,
        "tile": longest if constant else TILE,
    }
    return np.array([tuple(fields[name] for name in _PLAN.names or ())], _PLAN), *lists.values()


class _BatchRoutine:
    """Puts a law's batch routine into a plan. That takes seconds to compile, so its scalar draw stands in at first."""

    def __init__(self, plan: np.ndarray, program: Program, constant: bool) -> None:
        def install() -> bool:
            plan["draw"] = stages.draw(program, constant)
            return True

        self.compilation, self.drawn = Compilation(install), 0
        if not self.compilation.after(LOOKED_FOR_NS):
            stand_in = stages.draw(program, constant, batched=False)
            with compiler_lock:
                plan["draw"] = plan["draw"] if self.compilation.result else stand_in

    def waiting(self, kernel: Runner) -> Runner:
        """The kernel, which waits for the routine once the stand-in has had much to do."""

        def draw(*arguments: Any) -> None:
            if not self.compilation.result:
                self.compilation.after(math.inf if self.drawn > _MOST_STOOD_IN else 0)
                self.drawn += arguments[-3].size
            kernel(*arguments)

        return kernel if self.compilation.result else draw


def _cost_ns(program: Program) -> float:
    """Roughly, of one element's draw."""
    if program.is_formula or program.law.addressed:
        return 3.0
    noise = sum(0.1 if each in (CENTRED, UNIFORM) else 0.2 for each in program.noise)
    return noise * program.precision.itemsize * (2 if program.law.rejects else 1)


def _cause(law: Distribution, error: Exception) -> str:
    for function in (*vars(law).values(), *(condition.holds for condition in law.conditions)):
        for module, name in calls_through_modules(function, set()):
            return f"{name} is called through its module: write `from {module} import {name}`, and call `{name}(...)`"
    return str(error)


def _on_threads(entry: Callable[..., int], size: int, cost_ns: float) -> Callable[..., int]:
    parts = parallel.in_parts(entry, size, cost_ns, TILE)
    return lambda start, stop, *arguments: parts(*arguments)


def _refusal(job: Job, result: int, out: Array, *values: Any) -> MXNetError:
    job, (reason, index) = job.for_arrays(out, values), divmod(FINE - result, 1 << REASON_SHIFT)
    return job.refusal(reason, index, lambda i: np.ravel(values[i])[job.place_in(job.operands[i], index)])


@functools.cache
def _runner_maker(
    law: Distribution, out: DType, sample: DType | None, constant: bool, repeats_states: bool, *operands: DType | None
) -> Callable[..., Runner]:
    """All the work that does not depend on shapes. The result takes the job, its sizes, and each array's axes."""
    program, arrays = program_for(law, out), tuple(dtype is not None for dtype in operands)
    try:
        plan = _plan(program, operands, out, sample, constant, repeats_states)
        batch = law.cpu_batch and _BatchRoutine(plan[0], program, constant)
    except NumbaError as error:
        raise ArgumentTypeError(f"the functions of {law.name} cannot be compiled: {_cause(law, error)}") from None
    entry = _entry(arrays, program.is_formula, -(-Rows(program).end // _SCRATCH_STEP) * _SCRATCH_STEP)
    names, last = numbered("p", len(operands)), ["sample"] * program.is_formula
    axes = [f"{name}_axes" for name, is_array in zip(names, arrays, strict=True) if is_array]
    passed = [f"{name}, {name}_axes" if f"{name}_axes" in axes else f"{name} * 1.0" for name in names]
    body = [
        f"cost = {_cost_ns(program)} + {_ROW_NS * (len(axes) + len(program.state))} / (size if period else run)",
        # From twice its own threshold on, sharing gains even if a worker has to be woken.
        "threshold = min(parallel.THREADING_THRESHOLD_NS, 2 * parallel.SHARING_THRESHOLD_NS)",
        "launch = entry if size * cost < threshold else on_threads(entry, size, cost)",
        f"def draw({listed([*names, 'out', 'stream', 'temp', *last])}):",
        "    ticket, keys, keying = stream",
        f"    try: result = launch(0, size, plan, run, period, row_size, "
        f"{listed([*passed, *last])}out, ticket, keys, keying)",
        f"    except OverflowError: raise job.too_large(({listed(names)})) from None",
        f"    if result: raise refusal(job, result, out, {listed(names)})",
        "return waiting(draw)" if batch else "return draw",
    ]
    scope = {
        "entry": entry,
        "plan": plan[0],
        "kept_alive": plan,
        "parallel": parallel,
        "on_threads": _on_threads,
        "refusal": _refusal,
    }
    scope |= {"waiting": batch.waiting} if batch else {}
    return generate_function(f"prepare_{law.name}", ["job", "size", "row_size", "run", "period", *axes], body, scope)


def _of_runs(axes: list[int], run: int) -> list[int]:
    """An operand's geometry in an output that has one element for each run."""
    count, length, stride, *rest = axes
    return [count, *rest, 1, 0] if length == run else [count, length // run, stride, *rest]


def _period_of(geometries: list[list[int]], size: int) -> int:
    """A length after which all parameters come again, if that is several times. Its tiles fill whole vectors."""
    ends = (max((axis for axis in range(2, len(own), 2) if own[axis]), default=0) for own in geometries)
    period = max(math.prod(own[1:end:2]) for own, end in zip(geometries, ends, strict=True))
    if period < TILE // 2:
        period = math.lcm(period, _WIDEST_TURN)
        period *= max(TILE // period, 1)
    return period if 2 * period <= size else 0


def runner(job: Job) -> Runner:
    output, dtypes = job.output, [operand.spec and operand.spec.dtype for operand in job.operands]
    geometries = [geometry(operand.shape, output.shape) for operand in job.operands if operand.spec]
    run = math.gcd(output.size, *map(repeats, geometries))
    constant = run == output.size or run >= (_SHORTEST_RUN if job.sample is None else _SHORTEST_FORMULA_RUN)
    period, run = (
        0 if constant else _period_of(geometries, output.size),
        run if constant or run >= _SHORTEST_REPEATED else 1,
    )
    axes = [np.array(_of_runs(own, run), INT64) for own in geometries]
    make = _runner_maker(job.law, output.dtype, job.sample, constant, run > 1 and not constant, *dtypes)
    kernel: Any = make(job, output.size, job.row_size, run, period, *axes)
    kernel.is_quiet = True
    kernel.at_size = lambda size: make(job, size, 1, max(size * constant, 1), 0, *map(endless, axes))
    return kernel
