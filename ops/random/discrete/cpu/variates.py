"""Many variates at once on the cpu, with the values that the functions of `variates` give one by one.

The draws wait in lanes. An attempt is a few vectorised loops over the lanes, each short enough for the processor to
overlap its turns, after which the rejected ones close ranks.
"""

from typing import Any

import numpy as np

from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.cpu.routines import interleave_loops_above
from mxsample.engine.kernels.language import Buffer, Index, Real, Word, device, device_routine, float64_bits
from mxsample.ops.random.bits.cpu import fill_blocks
from mxsample.ops.random.bits.philox import LOW_WORD, WORD_BITS, uniform53
from mxsample.ops.random.discrete.hypergeometric import LEAST_CELL
from mxsample.ops.random.discrete.variates import (
    BINOMIAL,
    LAST_STEP,
    MIXTURE,
    POISSON,
    REJECTED,
    SUBSTREAM,
    Inversion,
    Law,
    Variate,
    binomial_shape,
    inversion_uniform,
    is_inverted,
    log_positive,
    poisson_shape,
    propose,
    rejection_uniforms,
    sure_below,
    try_rate,
)

LANES = 512
_GROUP = 32  # Lanes that take the steps of inversion together, until the last has its value.
_STEPS = 8  # Steps between two looks at whether it has.
_SPARSEST = 3  # So many words made in bulk cost as much as one made alone.
_ROOM = LANES + _GROUP
QUEUE = 4 * _ROOM
"""The float64s of a queue, which holds the lanes' positions, and then each of their laws' two or three numbers."""

_GUIDE_BITS = 9
_GUIDE, _TABLE, _WORDS = 1 << _GUIDE_BITS, LAST_STEP + 2, 512
_SHORTEST_TABLE_RUN = 64
_TABLED_MASS = 1 - 2.0**-24


@device
def put(queue: Buffer, lane: Index, position: Index, law: Law) -> None:
    view(queue, np.int64)[lane] = position
    for place in range(len(law)):
        queue[(place + 1) * _ROOM + lane] = law[place]


@device
def _position(queue: Buffer, lane: Index) -> Index:
    return view(queue, np.int64)[lane]


@device
def _pair(queue: Buffer, lane: Index) -> Law:
    return queue[_ROOM + lane], queue[2 * _ROOM + lane]


@device
def _triple(queue: Buffer, lane: Index) -> Law:
    return queue[_ROOM + lane], queue[2 * _ROOM + lane], queue[3 * _ROOM + lane]


@device_routine
def _fill_uniforms(key: Word, substream: Index, attempt: Index, count: Index, queue: Buffer, uniforms: Buffer) -> None:
    """Each lane's `inversion_uniform`. Where the lanes lie close, it is quicker to make every word between them."""
    positions, words = view(queue, np.int64), stack_buffer(np.uint64, _ROOM)
    least, most = positions[0] & -2, positions[0]
    for lane in range(count):
        least, most = min(least, positions[lane] & -2), max(most, positions[lane])
    if most - least >= min(_SPARSEST * count, _ROOM):
        for lane in range((count + 7) & -8):
            uniforms[lane] = inversion_uniform(key, positions[lane], substream, attempt)
        return
    fill_blocks(key, least >> 1, ((most - least) >> 1) + 1, substream, 2 * attempt, words)
    own = view(uniforms, np.uint64)
    for lane in range(count):
        own[lane] = words[positions[lane] - least]
    for lane in range(count):
        own[lane] = float64_bits(uniform53(own[lane] & LOW_WORD, own[lane] >> WORD_BITS))


def _inverting(inversion: Inversion, law_of: Any) -> Any:
    start, next_mass, _ = inversion

    @device_routine
    def start_all(lanes: Index, queue: Buffer, masses: Buffer, slopes: Buffer, offsets: Buffer, lasts: Buffer) -> None:
        """LLVM would not interleave stores to rows of one buffer."""
        for i in range(lanes):
            masses[i], slopes[i], offsets[i], lasts[i] = start(law_of(queue, i))
        interleave_loops_above()

    @device
    def invert(key: Word, substream: Index, attempt: Index, count: Index, queue: Buffer, drawn: Buffer) -> None:
        uniforms, masses = stack_buffer(np.float64, _ROOM), stack_buffer(np.float64, _ROOM)
        slopes, offsets = stack_buffer(np.float64, _ROOM), stack_buffer(np.float64, _ROOM)
        lasts = stack_buffer(np.float64, _ROOM)
        totals, values = stack_buffer(np.float64, _GROUP), stack_buffer(np.int64, _GROUP)
        _fill_uniforms(key, substream, attempt, count, queue, uniforms)
        for lane in range(count, count + _GROUP):
            uniforms[lane] = 0.0
        start_all((count + _GROUP - 1) & -_GROUP, queue, masses, slopes, offsets, lasts)
        for first in range(0, count, _GROUP):
            for i in range(_GROUP):
                totals[i], values[i] = masses[first + i], 0
            done, unfinished = 0, 1
            while unfinished and done <= LAST_STEP:
                unfinished = 0
                for i in range(_GROUP):
                    lane = first + i
                    u, mass, total, value = uniforms[lane], masses[lane], totals[i], values[i]
                    for step in range(_STEPS):
                        value += u >= total
                        mass = next_mass(mass, slopes[lane], offsets[lane], law_of(queue, lane), done + step + 1)
                        total += mass
                    masses[lane], totals[i], values[i] = mass, total, value
                    unfinished += u >= total
                done += _STEPS
            for i in range(_GROUP):
                k = np.float64(np.int32(values[i]))
                drawn[first + i] = k if k <= lasts[first + i] else REJECTED

    return invert


def _rejecting(variate: Variate, law_of: Any) -> Any:
    candidate, log_mass = variate.candidate, variate.log_mass

    @device
    def reject(key: Word, substream: Index, attempt: Index, count: Index, queue: Buffer, drawn: Buffer) -> None:
        firsts, heights = stack_buffer(np.float64, _ROOM), stack_buffer(np.float64, _ROOM)
        lanes = (count + 7) & -8
        for lane in range(lanes):
            firsts[lane], heights[lane] = rejection_uniforms(key, _position(queue, lane), substream, attempt)
        for lane in range(lanes):
            firsts[lane], heights[lane] = candidate(firsts[lane], heights[lane], law_of(queue, lane))
        for lane in range(lanes):
            heights[lane] = log_positive(heights[lane])
        for lane in range(lanes):
            drawn[lane] = firsts[lane] if heights[lane] <= log_mass(firsts[lane], law_of(queue, lane)) else REJECTED

    return reject


@device
def _try_rates(key: Word, substream: Index, attempt: Index, count: Index, queue: Buffer, drawn: Buffer) -> None:
    for lane in range((count + 7) & -8):
        drawn[lane] = try_rate(key, _position(queue, lane), attempt, _pair(queue, lane))


def _drain(inversion: Inversion, for_large: Any, law_of: Any) -> Any:
    for_small, is_small = _inverting(inversion, law_of), inversion.applies
    idle = (0.0,) * (3 if law_of is _triple else 2)

    @device
    def separate(count: Index, queue: Buffer, other: Buffer) -> Index:
        """Leave the inverted lanes in the queue and count them. Unless that is none, move the rest to `other`."""
        small = 0
        for lane in range(count):
            small += is_small(law_of(queue, lane))
        if 0 < small < count:
            small = 0
            for lane in range(count):
                position, law = _position(queue, lane), law_of(queue, lane)
                put(other, lane - small, position, law)
                put(queue, small, position, law)
                small += is_small(law)
        return small

    @device_routine
    def drain(key: Word, substream: Index, count: Index, queue: Buffer, out: Buffer, origin: Index) -> None:
        """Set `out[position - origin]` for each of the queue's lanes."""
        other, drawn = stack_buffer(np.float64, QUEUE), stack_buffer(np.float64, _ROOM)
        rejected = stack_buffer(np.int64, _ROOM)
        small = separate(count, queue, other)
        for inverts in range(2):
            lanes = queue if inverts or small == 0 else other
            waiting, attempt = small if inverts else count - small, 0
            while waiting:
                for lane in range(waiting, waiting + _GROUP):  # Whole vectors leave no slow remainder loop.
                    put(lanes, lane, 0, idle)
                if inverts:
                    for_small(key, substream, attempt, waiting, lanes, drawn)
                else:
                    for_large(key, substream, attempt, waiting, lanes, drawn)
                left = 0
                for lane in range(waiting):
                    out[_position(lanes, lane) - origin] = drawn[lane]
                    rejected[left] = lane
                    left += drawn[lane] < 0.0
                for lane in range(left):
                    put(lanes, lane, _position(lanes, rejected[lane]), law_of(lanes, rejected[lane]))
                waiting, attempt = left, attempt + 1

    return drain


drain_binomial = _drain(BINOMIAL.inversion, _rejecting(BINOMIAL, _pair), _pair)
drain_least_cell = _drain(LEAST_CELL.inversion, _rejecting(LEAST_CELL, _triple), _triple)
_drain_poisson = _drain(POISSON.inversion, _rejecting(POISSON, _pair), _pair)
_drain_mixture = _drain(MIXTURE, _try_rates, _pair)
_draw_binomial = BINOMIAL.draw


@device
def drain_binomial_singly(key: Word, substream: Index, count: Index, queue: Buffer, out: Buffer, origin: Index) -> None:
    for lane in range(count):
        out[_position(queue, lane) - origin] = _draw_binomial(
            key, _position(queue, lane), substream, _pair(queue, lane)
        )


def _tabling(inversion: Inversion) -> Any:
    start, next_mass, applies = inversion

    @device_routine
    def look_up(key: Word, position: Index, count: Index, law: Law, out: Buffer) -> bool:
        """Inversion for consecutive positions with one law, whose CDF is summed once and searched through a guide.

        It returns False if that does not apply or pay, or if a draw lies beyond the table.
        """
        if count < _SHORTEST_TABLE_RUN or not applies(law):
            return False
        edges, guide = stack_buffer(np.int64, _TABLE), stack_buffer(np.uint16, _GUIDE)
        words, values = stack_buffer(np.uint64, _WORDS), stack_buffer(np.int32, _WORDS)
        mass, a, b, last = start(law)
        total, size, cell = 0.0, 0, 0
        while size <= last and total < _TABLED_MASS:
            total += mass
            edges[size] = np.int64(np.ceil(total * 2.0**53))
            while cell << (53 - _GUIDE_BITS) < edges[size] and cell < _GUIDE:
                guide[cell] = size
                cell += 1
            size += 1
            mass = next_mass(mass, a, b, law, size)
        edges[size] = 2**53
        greatest: Index = np.int32(0)
        for first in range(-(position & 1), count, _WORDS):
            length = min(count - first, _WORDS)
            fill_blocks(key, (position + first) >> 1, (length + 1) >> 1, SUBSTREAM, 0, words)
            for i in range(length):
                u = np.int64(words[i] >> np.uint64(11))
                k = np.int64(guide[u >> (53 - _GUIDE_BITS)])
                k += u >= edges[k]
                while u >= edges[k]:
                    k += 1
                values[i] = k
            for i in range(max(-first, 0), length):
                out[first + i] = values[i]
                greatest = max(greatest, values[i])
        return greatest < size

    return look_up


@device_routine
def _accept_sure(key: Word, position: Index, count: Index, mean: Real, shape: Real, out: Buffer, rest: Buffer) -> Index:
    """Write the first candidates of consecutive positions with one law. List and count those that may be rejected."""
    firsts, heights = stack_buffer(np.float64, _ROOM), stack_buffer(np.float64, _ROOM)
    for i in range(count):
        firsts[i], heights[i] = rejection_uniforms(key, position + i, SUBSTREAM, 0)
    for i in range(count):
        out[i] = propose(firsts[i], mean, shape)[0]
        heights[i] -= sure_below(firsts[i], mean, shape)
    left = 0
    for i in range(count):
        rest[left] = position + i
        left += heights[i] > 0.0
    return left


def _fill(variate: Variate, shape: Any, drain: Any) -> Any:
    look_up = _tabling(variate.inversion)

    @device
    def fill(key: Word, position: Index, count: Index, stride: Index, n: Buffer, p: Buffer, out: Buffer) -> None:
        is_fixed = stride == 0 and count >= _SHORTEST_TABLE_RUN
        is_small = is_inverted((n[0], p[0]))
        if is_fixed and look_up(key, position, count, (n[0], p[0]), out):
            return
        queue = stack_buffer(np.float64, QUEUE)
        positions, lanes = view(queue, np.int64), 0
        for first in range(0, count, LANES // 2 if is_fixed else LANES):
            length = min(count - first, LANES // 2 if is_fixed else LANES)
            if is_fixed and not is_small:
                at = position + first
                lanes += _accept_sure(key, at, length, n[0] * p[0], shape(p[0]), out + first, positions + lanes)
            else:
                for i in range(length):
                    positions[lanes + i] = position + first + i
                lanes += length
            if lanes > LANES // 2 or first + length == count:
                for i in range(lanes):
                    queue[_ROOM + i], queue[2 * _ROOM + i] = n[i * stride], p[i * stride]
                drain(key, SUBSTREAM, lanes, queue, out, position)
                lanes = 0

    return fill


fill_poisson = _fill(POISSON, poisson_shape, _drain_poisson)
_fill_binomial = _fill(BINOMIAL, binomial_shape, drain_binomial)
_look_up_mixture, _look_up_least_cell = _tabling(MIXTURE), _tabling(LEAST_CELL.inversion)


@device
def fill_binomial(
    key: Word, position: Index, count: Index, stride: Index, n: Buffer, p: Buffer, counts_failures: Buffer, out: Buffer
) -> None:
    _fill_binomial(key, position, count, stride, n, p, out)
    for i in range(count if stride or counts_failures[0] > 0.0 else 0):
        out[i] = n[i * stride] - out[i] if counts_failures[i * stride] > 0.0 else out[i]


@device
def fill_mixture(key: Word, position: Index, count: Index, stride: Index, n: Buffer, p: Buffer, out: Buffer) -> None:
    if stride == 0 and _look_up_mixture(key, position, count, (n[0], p[0]), out):
        return
    queue = stack_buffer(np.float64, QUEUE)
    for first in range(0, count, LANES):
        stop, lanes = min(first + LANES, count), 0
        for i in range(first, stop):
            put(queue, i - first, position + i, (n[i * stride], p[i * stride]))
        _drain_mixture(key, SUBSTREAM, stop - first, queue, out, position)
        for i in range(first, stop):
            put(queue, lanes, position + i, (out[i], 1.0))
            lanes += not is_inverted((n[i * stride], p[i * stride]))
        _drain_poisson(key, SUBSTREAM, lanes, queue, out, position)


@device
def fill_hypergeometric(
    key: Word, position: Index, count: Index, stride: Index,
    row: Buffer, column: Buffer, rest: Buffer, offset: Buffer, sign: Buffer, out: Buffer,
) -> None:  # fmt: skip
    if stride or not _look_up_least_cell(key, position, count, (row[0], column[0], rest[0]), out):
        queue = stack_buffer(np.float64, QUEUE)
        for first in range(0, count, LANES):
            stop = min(first + LANES, count)
            for i in range(first, stop):
                put(queue, i - first, position + i, (row[i * stride], column[i * stride], rest[i * stride]))
            drain_least_cell(key, SUBSTREAM, stop - first, queue, out, position)
    for i in range(count):
        out[i] = offset[i * stride] + sign[i * stride] * out[i]
