"""Many binomial or Poisson variates at once on the cpu, with the values that `Variate.draw` gives one by one.

The draws wait in lanes. Each attempt is one vectorised loop over the lanes, after which the rejected ones close ranks.
"""

import functools
from typing import Any

import numpy as np

from mxsample.engine.cpu.intrinsics import stack_buffer
from mxsample.engine.kernel import Buffer, Index, Real, Word, device, device_routine
from mxsample.ops.random.discrete.variates import (
    BINOMIAL,
    INVERSION_LIMIT,
    LAST_STEP,
    POISSON,
    REJECTED,
    SUBSTREAM,
    Variate,
    gamma_attempt,
    inversion_uniform,
    next_mass,
)
from mxsample.ops.random.discrete.words import fill_blocks
from mxsample.ops.random.index.cpu_vectors import view

LANES = 512
_GROUP = 32  # Lanes that take the steps of inversion together, until the last has its value.
_STEPS = 8  # Steps between two looks at whether it has.
_ROOM = LANES + _GROUP
_STATES = 4 * _ROOM
QUEUE = 3 * _ROOM
"""The float64s of a queue, which holds the lanes' positions, then their n and then their p."""

_GUIDE_BITS = 9
_GUIDE, _TABLE, _WORDS = 1 << _GUIDE_BITS, LAST_STEP + 2, 512
SHORTEST_TABLE_RUN = 64


@device
def put(queue: Buffer, lane: Index, position: Index, n: Real, p: Real) -> None:
    view(queue, np.int64)[lane] = position
    queue[_ROOM + lane] = n
    queue[2 * _ROOM + lane] = p


@device
def _get(queue: Buffer, lane: Index) -> tuple[Index, Real, Real]:
    return view(queue, np.int64)[lane], queue[_ROOM + lane], queue[2 * _ROOM + lane]


def _inversion(start: Any) -> Any:
    @device
    def attempt_all(key: Word, substream: Index, attempt: Index, count: Index, queue: Buffer, drawn: Buffer) -> None:
        uniforms, masses = stack_buffer(np.float64, _GROUP), stack_buffer(np.float64, _GROUP)
        totals, lasts = stack_buffer(np.float64, _GROUP), stack_buffer(np.float64, _GROUP)
        slopes, offsets = stack_buffer(np.float64, _GROUP), stack_buffer(np.float64, _GROUP)
        values = stack_buffer(np.int64, _GROUP)
        for first in range(0, count, _GROUP):
            for i in range(_GROUP):
                position, n, p = _get(queue, first + i)
                uniforms[i] = inversion_uniform(key, position, substream, attempt)
                masses[i], slopes[i], offsets[i], lasts[i] = start(n, p)
                totals[i] = masses[i]
                values[i] = 0
            for done in range(0, LAST_STEP + 1, _STEPS):
                unfinished = 0
                for i in range(_GROUP):
                    u, mass, total, value = uniforms[i], masses[i], totals[i], values[i]
                    for step in range(_STEPS):
                        value += u >= total
                        mass = next_mass(mass, slopes[i], offsets[i], done + step + 1)
                        total += mass
                    masses[i], totals[i], values[i] = mass, total, value
                    unfinished += u >= total
                if unfinished == 0:
                    break
            for i in range(_GROUP):
                k = np.float64(np.int32(values[i]))
                drawn[first + i] = k if k <= lasts[i] else REJECTED

    return attempt_all


def _rejection(attempt_one: Any) -> Any:
    @device
    def attempt_all(key: Word, substream: Index, attempt: Index, count: Index, queue: Buffer, drawn: Buffer) -> None:
        for lane in range((count + 7) & -8):
            position, n, p = _get(queue, lane)
            drawn[lane] = attempt_one(key, position, substream, attempt, n, p)

    return attempt_all


@functools.cache
def drain(variate: Variate) -> Any:
    """`run(key, substream, count, queue, out, origin)` sets `out[position - origin]` for each of a queue's lanes."""
    invert, reject = _inversion(variate.start), _rejection(variate.attempt)

    @device_routine
    def run(key: Word, substream: Index, count: Index, queue: Buffer, out: Buffer, origin: Index) -> None:
        other, drawn = stack_buffer(np.float64, QUEUE), stack_buffer(np.float64, _ROOM)
        rejected = stack_buffer(np.int64, _ROOM)
        small = 0
        for lane in range(count):
            position, n, p = _get(queue, lane)
            small += n * p < INVERSION_LIMIT
        if 0 < small < count:
            small = 0
            for lane in range(count):
                position, n, p = _get(queue, lane)
                put(other, lane - small, position, n, p)
                put(queue, small, position, n, p)
                small += n * p < INVERSION_LIMIT
        for inverts in range(2):
            lanes = queue if inverts or small == 0 else other
            waiting, attempt = small if inverts else count - small, 0
            while waiting:
                for lane in range(waiting, waiting + _GROUP):  # Whole vectors leave no slow remainder loop.
                    put(lanes, lane, 0, 0.0, 0.0)
                if inverts:
                    invert(key, substream, attempt, waiting, lanes, drawn)
                else:
                    reject(key, substream, attempt, waiting, lanes, drawn)
                left = 0
                for lane in range(waiting):
                    out[_get(lanes, lane)[0] - origin] = drawn[lane]
                    rejected[left] = lane
                    left += drawn[lane] < 0.0
                for lane in range(left):
                    position, n, p = _get(lanes, rejected[lane])
                    put(lanes, lane, position, n, p)
                waiting, attempt = left, attempt + 1

    return run


@functools.cache
def look_up(variate: Variate) -> Any:
    """`run(key, position, count, n, p, out)`: inversion for consecutive positions with one small mean.

    The CDF is summed once, and searched through a guide table. It returns False if any draw needs a second attempt.
    """
    start = variate.start

    @device
    def run(key: Word, position: Index, count: Index, n: Real, p: Real, out: Buffer) -> bool:
        edges, guide = stack_buffer(np.int64, _TABLE), stack_buffer(np.uint8, _GUIDE)
        words, values = stack_buffer(np.uint64, _WORDS), stack_buffer(np.int32, _WORDS)
        mass, a, b, last = start(n, p)
        total, size, cell = mass, 0, 0
        while size <= last and cell <= _GUIDE:
            edges[size] = np.int64(np.ceil(total * 2.0**53))
            while cell << (53 - _GUIDE_BITS) < edges[size] and cell < _GUIDE:
                guide[cell] = size
                cell += 1
            cell += total >= 1.0
            size += 1
            mass = next_mass(mass, a, b, size)
            total += mass
        edges[size] = 2**53
        greatest = np.int32(0)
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

    return run


@functools.cache
def fill(variate: Variate) -> Any:
    """`run(key, position, count, stride, n, p, out)` draws at consecutive positions."""
    by_table, by_lanes = look_up(variate), drain(variate)

    @device
    def run(key: Word, position: Index, count: Index, stride: Index, n: Buffer, p: Buffer, out: Buffer) -> None:
        is_tabled = stride == 0 and count >= SHORTEST_TABLE_RUN and n[0] * p[0] < INVERSION_LIMIT
        if not (is_tabled and by_table(key, position, count, n[0], p[0], out)):
            queue = stack_buffer(np.float64, QUEUE)
            for first in range(0, count, LANES):
                length = min(count - first, LANES)
                for i in range(first, first + length):
                    put(queue, i - first, position + i, n[i * stride], p[i * stride])
                by_lanes(key, SUBSTREAM, length, queue, out, position)

    return run


_poisson, _binomial = fill(POISSON), fill(BINOMIAL)


@device
def fill_poisson(key: Word, position: Index, count: Index, stride: Index, rates: Buffer, out: Buffer) -> None:
    ones = stack_buffer(np.float64, LANES)
    for i in range(count if stride else 1):
        ones[i] = 1.0
    _poisson(key, position, count, stride, rates, ones, out)


@device
def fill_binomial(
    key: Word, position: Index, count: Index, stride: Index, n: Buffer, p: Buffer, counts_failures: Buffer, out: Buffer
) -> None:
    _binomial(key, position, count, stride, n, p, out)
    for i in range(count if stride or counts_failures[0] > 0.0 else 0):
        out[i] = n[i * stride] - out[i] if counts_failures[i * stride] > 0.0 else out[i]


@device
def fill_mixture(
    key: Word, position: Index, count: Index, stride: Index, a: Buffer, b: Buffer, c: Buffer, d: Buffer, out: Buffer
) -> None:
    """The four buffers are the state of the gamma law."""
    rates, waiting = stack_buffer(np.float64, LANES), stack_buffer(np.int64, _ROOM)
    states, drawn = stack_buffer(np.float64, _STATES), stack_buffer(np.float64, _ROOM)
    for first in range(0, count, LANES):
        length = min(count - first, LANES)
        for i in range(length):
            waiting[i] = i
        left, attempt = length, 0
        while left:
            for lane in range(4):
                waiting[left + lane] = 0
            for lane in range((left + 3) & -4):
                i = (first + waiting[lane]) * stride
                states[lane], states[_ROOM + lane], states[2 * _ROOM + lane], states[3 * _ROOM + lane] = (
                    a[i],
                    b[i],
                    c[i],
                    d[i],
                )
            for lane in range((left + 3) & -4):
                state = states[lane], states[_ROOM + lane], states[2 * _ROOM + lane], states[3 * _ROOM + lane]
                drawn[lane] = gamma_attempt(
                    key, position + first + waiting[lane], attempt, state[0], state[1], state[2], state[3]
                )
            tried, left, attempt = left, 0, attempt + 1
            for lane in range(tried):
                rates[waiting[lane]], waiting[left] = drawn[lane], waiting[lane]
                left += drawn[lane] != drawn[lane]
        fill_poisson(key, position + first, length, 1, rates, out + first)
