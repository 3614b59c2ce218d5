"""Draws without replacement from one row, for cpu kernels. `definition` states the race."""

import math

import numpy as np

from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.cpu.routines import interleave_loops_above
from mxsample.engine.kernels.language import Buffer, Index, Real, Word, device, device_routine
from mxsample.ops.random.bits.philox import join_words, philox
from mxsample.ops.random.categorical.cpu.blocks import (
    block_top,
    bytes_up_to,
    count_lanes,
    lanes_above,
    lanes_from,
    list_lanes,
)
from mxsample.ops.random.categorical.cpu.filters import sample_rank, total_of, value_at
from mxsample.ops.random.categorical.cpu.inverse import count_blocks
from mxsample.ops.random.categorical.cpu.rows import (
    Law,
    Row,
    Space,
    block_at,
    fetch,
    gather,
    rounded_up,
    score,
    score_at,
    weigh,
)
from mxsample.ops.random.categorical.cpu.select import end_list, greatest, scattered
from mxsample.ops.random.categorical.definition import (
    BLOCK,
    BYTE_SUBSTREAM,
    INFINITY,
    exponential_of,
    join_pool,
    log,
    masked_value,
    race_key,
    race_uniform,
)

_LOWEST_THRESHOLD = -600.0  # Below it, weights could underflow while their classes are still in the race.
_MOST_DRAWS = 2**62
_MOST_UNWEIGHED = 10  # To enter more of a block's classes costs more than to weigh them all.
CHUNK = 16 * BLOCK


@device
def shortfall(row: Index, draws: Index, possible: Index) -> Index:
    """The status of a kernel that met a row with too few classes. That of the first such row is the greatest."""
    return _MOST_DRAWS - row * draws - possible


def read_shortfall(status: int, draws: int) -> tuple[int, int]:
    """The row, and how many classes it has."""
    return divmod(_MOST_DRAWS - status, draws)


@device
def _fill_leading_bytes(key: Word, race: Index, classes: Index, leading: Buffer) -> None:
    """Each class's `definition.leading_byte`."""
    words = view(leading, np.uint64)
    for number in range(count_blocks(classes) * 4):
        word0, word1, word2, word3 = philox(key, race, BYTE_SUBSTREAM, number)
        words[2 * number], words[2 * number + 1] = join_words(word0, word1), join_words(word2, word3)
    interleave_loops_above()


@device_routine
def enter(key: Word, race: Index, count: Index, law: Law, space: Space) -> None:
    """Make `weights` the list of the candidates' keys, -inf if masked, and `spare_weights` that of their times.

    Each step has its own loop, since the processor cannot overlap the turns of one that is much longer. A chunk stays
    in the cache from one loop to the next.
    """
    masked, leading = masked_value(law.is_logits), stack_buffer(np.int32, CHUNK)
    for first in range(0, count, CHUNK):
        values, members, length = space.values + first, space.members + first, min(count - first, CHUNK)
        keys, times = space.weights + first, space.spare_weights + first
        for place in range(length):
            leading[place] = view(space.order, np.uint8)[members[place]]
        for place in range(rounded_up(length)):
            times[place] = race_uniform(key, race, np.int64(members[place]), leading[place])
        for place in range(rounded_up(length)):
            times[place], keys[place] = exponential_of(times[place]), values[place]
        score(keys, length, law)
        for place in range(rounded_up(length)):
            keys[place] = min(race_key(keys[place], times[place]), INFINITY if values[place] > masked else -INFINITY)
    end_list(space.weights, count)


@device
def _guess_threshold(key: Word, race: Index, draws: Index, row: Row, law: Law, space: Space) -> Real:
    """A key that a few times `draws` classes reach, from a race among a sample. It is seldom too high."""
    if row.classes <= BLOCK or draws * 2 > row.classes:
        return -INFINITY
    sampled = rounded_up(np.int64(1.5 * math.sqrt(row.classes)) - 1)
    for number in range(sampled):
        space.members[number] = scattered(number, row.classes)
    fetch(row, sampled, space)
    enter(key, race, sampled, law, space)
    return greatest(space.weights, sampled, sample_rank(draws, sampled, row.classes), space.spare)[0]


@device
def _gather_contenders(threshold: Real, row: Row, law: Law, space: Space) -> Index:
    """Make candidates of all the classes whose leading bytes let their keys reach `threshold`, and of few others."""
    masked, blocks = masked_value(law.is_logits), count_blocks(row.classes)
    if threshold < _LOWEST_THRESHOLD:
        return gather(row, law.is_logits, masked, np.int64(0), space)
    reach = 256.001 * math.exp(-threshold)  # A class is out if its byte exceeds its weight times this.
    light = value_at(1 / reach, law)
    weigh(space.tops, blocks, law, space.spare)
    count, margins = 0, stack_buffer(np.float64, BLOCK)
    for block in range(blocks):
        source, leading = block_at(row, block), view(space.order, np.uint8) + block * BLOCK
        limit = np.uint8(np.int64(min(space.spare[block] * reach, 255.0)))
        lanes = bytes_up_to(leading, np.uint8(0)) | (bytes_up_to(leading, limit) & lanes_from(source, light))
        if count_lanes(lanes) > _MOST_UNWEIGHED:
            weigh(source, np.int64(BLOCK), law, margins)
            for lane in range(BLOCK):
                margins[lane] = margins[lane] * reach - np.float64(np.int32(leading[lane]))
            lanes &= lanes_from(margins, 0.0)
        count += list_lanes(lanes & lanes_above(source, masked), block * BLOCK, space.members + count)
    fetch(row, count, space)
    return count


@device
def run_race(
    key: Word, race: Index, draws: Index, count: Index, row: Row, law: Law, space: Space
) -> tuple[Index, Real]:
    """Enter `count` candidates, or if that is 0 the whole row. Returns their count, and the least key that is drawn.

    That key is -inf if there are too few.
    """
    whole = count == 0
    _fill_leading_bytes(key, race, row.classes, space.order)
    threshold = _guess_threshold(key, race, draws, row, law, space) if whole else -INFINITY
    while True:
        if whole:
            count = _gather_contenders(threshold, row, law, space)
        enter(key, race, count, law, space)
        least = greatest(space.weights, count, draws, space.spare)[0]
        if least >= threshold:
            return count, least
        threshold = least


@device_routine
def pool_of(count: Index, law: Law, space: Space) -> tuple[Real, Real]:
    """The pool of the unmasked candidates."""
    peak = masked = masked_value(law.is_logits)
    for lane in range(BLOCK):
        space.values[count + lane] = masked
    for first in range(0, count, BLOCK):
        peak = max(peak, block_top(space.values + first, masked)[0])
    if peak == masked:
        return peak, 0.0
    weigh(space.values, count, Law(peak, law.sharpness, law.is_logits), space.weights)
    return peak, total_of(space.weights, count, space.ends)


@device_routine
def unwind(values: Buffer, draws: Index, peak: Real, total: Real, law: Law, peaks: Buffer, totals: Buffer) -> None:
    """The pool from which each of the drawn `values` came, from the pool that was left."""
    for draw in range(draws - 1, -1, -1):
        peak, total = join_pool(values[draw], peak, total, law.sharpness, law.is_logits)
        peaks[draw], totals[draw] = peak, total


@device_routine
def log_share(value: Real, peak: Real, total: Real, law: Law) -> Real:
    return score_at(value, Law(peak, law.sharpness, law.is_logits)) - log(total)
