"""The steps of the inverse CDF on one row of weights, for cpu kernels. `definition` states the order of the sums.

`ends[b]` is the cumulative weight before block `b`, so `ends[blocks]` is the total.
"""

import numpy as np

from mxsample.engine.cpu.intrinsics import prefetch, stack_buffer, view
from mxsample.engine.cpu.lanes import COLUMNS, entry, set_entry, spread, transpose, where
from mxsample.engine.cpu.vectors import STRIP
from mxsample.engine.kernels.language import Buffer, Index, Real, Word, device, device_routine, float64_bits
from mxsample.ops.random.bits.cpu import fill_blocks
from mxsample.ops.random.bits.philox import LOW_WORD, WORD_BITS, locate, run_end, uniform53
from mxsample.ops.random.categorical.cpu.blocks import GROUP, fold_block, fold_group
from mxsample.ops.random.categorical.definition import BLOCK, NARROW, Switch, log, uniform_pair

BATCH = 1024
"""How many uniforms are made at a time."""
BATCH_ROOM = BATCH + 2
AHEAD = 32
"""How many blocks before its turn a block is fetched from memory."""
QUEUED = 64
"""Few enough draws that the first one's row is still in the cache once the last one's is summed."""
FINE, LARGEST_FINE = 64, 1 << 17
"""The cells for each class in a fine guide, and the most in all that stay in the cache."""
_WALK_ROOM = COLUMNS * STRIP


@device
def count_blocks(classes: Index) -> Index:
    return (classes + BLOCK - 1) // BLOCK


@device_routine
def fill_uniforms(
    ticket: Word, keys: Buffer, keying: Index, row_size: Index, first: Index, count: Index, uniforms: Buffer
) -> None:
    """The uniforms of `count` draws from number `first` on. One more element may be overwritten."""
    done = 0
    while done < count:
        key, position = locate(ticket, keys, keying, row_size, first + done)
        end = run_end(keying, row_size, first + done, first + count) - first
        if position & 1:
            uniforms[done] = uniform_pair(key, position >> 1)[1]
            done += 1
            position += 1
        words = view(uniforms + done, np.uint64)
        fill_blocks(key, position >> 1, (end - done + 1) >> 1, np.int64(0), np.int64(0), words)
        for place in range(end - done):
            words[place] = float64_bits(uniform53(words[place] & LOW_WORD, words[place] >> WORD_BITS))
        done = end


@device_routine
def take_logarithms(values: Buffer, count: Index) -> None:
    for place in range(count):
        values[place] = log(values[place])


@device_routine
def _has_negative(row: Buffer, start: Index, stop: Index) -> bool:
    negative = False
    for block in range(start, stop):
        negative |= fold_block(row + block * BLOCK, 0)[1]
    return negative


@device_routine
def sum_blocks(start: Index, stop: Index, row: Buffer, classes: Index, ends: Buffer, cumulative: Switch) -> bool:
    """Put the sum of each block from `start` to `stop`, or the running total, after it in `ends`.

    Returns whether a weight is negative. NaN and infinity show in the sums. A narrow row is taken whole, and always
    gets running totals.
    """
    negative = False
    total = 0.0
    if classes <= NARROW:
        for index in range(classes):
            total += row[index]
            negative |= row[index] < 0
            ends[(index >> 6) + 1] = total
        return negative
    whole, block, masses = min(stop, classes // BLOCK), start, stack_buffer(np.float64, GROUP)
    while block + GROUP <= whole:
        negative |= fold_group(row + block * BLOCK, masses)
        for member in range(GROUP):
            prefetch(row + (block + member + AHEAD) * BLOCK, BLOCK)
            total += masses[member]
            ends[block + member + 1] = total if cumulative else masses[member]
        block += GROUP
    negative = negative and _has_negative(row, start, block)
    while block < stop:
        if block < whole:
            mass, flagged = fold_block(row + block * BLOCK, 0)
        else:
            mass, flagged = fold_block(row + (classes - BLOCK), stop * BLOCK - classes)
        negative |= flagged
        total += mass
        block += 1
        ends[block] = total if cumulative else mass
    return negative


@device
def _last_positive(row: Buffer, stop: Index) -> Index:
    index = stop - 1
    while index > 0 and not row[index] > 0:
        index -= 1
    return index


@device
def find_block(classes: Index, ends: Buffer, target: Real) -> Index:
    block = 0
    span = count_blocks(classes)
    while span > 1:
        half = span >> 1
        block += half * (ends[block + half] <= target)
        span -= half
    return block


@device
def scan(row: Buffer, classes: Index, ends: Buffer, target: Real) -> Index:
    """The class at cumulative weight `target`, by a binary search for its block and a walk through that."""
    block = find_block(classes, ends, target)
    running = ends[block]
    stop = min(block * BLOCK + BLOCK, classes)
    index = block * BLOCK
    while index < stop:
        running += row[index]
        if running > target:
            return index
        index += 1
    return _last_positive(row, stop)


@device_routine
def tabulate(row: Buffer, classes: Index, ends: Buffer, table: Buffer, guide: Buffer, cells: Index) -> None:
    """Write each class's cumulative weight, and where to start looking in each of `cells` parts of the total."""
    blocks = count_blocks(classes)
    density = cells / ends[blocks]
    for cell in range(cells + 2):
        guide[cell] = 0
    for block in range(blocks):
        running, end = ends[block], ends[block + 1]
        stop = min(block * BLOCK + BLOCK, classes)
        last = stop - 1
        while last > block * BLOCK and not row[last] > 0:
            last -= 1
        for index in range(block * BLOCK, stop):
            running += row[index]
            cumulative = running if (running < end) & (index < last) else end
            table[index] = cumulative
            guide[np.int64(cumulative * density) + 1] += 1
    passed = np.int64(0)
    for cell in range(cells + 2):  # A running sum, since LLVM may turn a running maximum into branches.
        passed += np.int64(guide[cell])
        guide[cell] = passed


@device
def look_up(table: Buffer, guide: Buffer, density: Real, target: Real, is_fine: bool) -> Index:
    """What `scan` gives, through the arrays of `tabulate`. In a guide that `is_fine`, few cells hold a class's end."""
    cell = guide + np.int64(target * density)
    index = np.int64(cell[0])
    if not is_fine:  # The first steps are too likely for a branch, which would mispredict.
        index += table[index] <= target
        index += table[index] <= target
    elif cell[0] == cell[1]:
        return index
    while table[index] <= target:
        index += 1
    return index


@device_routine
def invert(
    row: Buffer, classes: Index, ends: Buffer, table: Buffer, guide: Buffer, cells: Index,
    uniforms: Buffer, count: Index, picks: Buffer,
) -> None:  # fmt: skip
    """The class of each uniform, in a row that is summed, and tabulated unless `cells` is 0."""
    total = ends[count_blocks(classes)]
    density = cells / total
    if cells >= FINE * classes:
        for draw in range(count):
            picks[draw] = look_up(table, guide, density, uniforms[draw] * total, True)
    elif cells:
        for draw in range(count):
            picks[draw] = look_up(table, guide, density, uniforms[draw] * total, False)
    else:
        for draw in range(count):
            picks[draw] = scan(row, classes, ends, uniforms[draw] * total)


@device
def first_end(room: Index, row: Index) -> Index:
    """Where a row's `ends` start among those of the last QUEUED rows, which are `room` apart."""
    return (row & (QUEUED - 1)) * room


@device_routine
def invert_together(
    data: Buffer, classes: Index, rows: Buffer, all_ends: Buffer, room: Index,
    uniforms: Buffer, count: Index, picks: Buffer,
) -> None:  # fmt: skip
    """What `scan` gives for up to QUEUED draws, each from its own row of at least BLOCK classes.

    A strip of draws walk through their blocks side by side, with no branch to mispredict. So as to stay in its row, the
    walk through a last block starts in the block before, and skips those classes.
    """
    offsets, table = stack_buffer(np.int64, QUEUED), stack_buffer(np.float64, _WALK_ROOM)
    befores, targets = stack_buffer(np.float64, QUEUED), stack_buffer(np.float64, QUEUED)
    skips, steps = stack_buffer(np.float64, QUEUED), stack_buffer(np.float64, QUEUED)
    for place in range(count):
        offsets[place] = first_end(room, rows[place])
        targets[place] = uniforms[place] * all_ends[offsets[place] + count_blocks(classes)]
    span = count_blocks(classes)
    while span > 1:  # As `find_block`, but one step for all draws at a time, so that none waits for its last.
        half = span >> 1
        for place in range(count):
            # The sign bit stands in for a comparison, which LLVM would make into a branch.
            beyond = np.int64(float64_bits(targets[place] - all_ends[offsets[place] + half])) >> 63
            offsets[place] += half + (-half & beyond)
        span -= half
    for place in range(count):
        begin = (offsets[place] - first_end(room, rows[place])) * BLOCK
        picks[place] = min(begin, classes - BLOCK)
        befores[place], skips[place] = all_ends[offsets[place]], begin - picks[place]
        offsets[place] = rows[place] * classes + picks[place]
    for place in range(count, (count + STRIP - 1) & -STRIP):
        offsets[place], befores[place], targets[place], skips[place] = offsets[0], 0.0, 0.0, 0.0
    for strip in range((count + STRIP - 1) // STRIP):
        running, target, skipped, passed = entry(befores, strip), entry(targets, strip), entry(skips, strip), spread(0)
        for start in range(0, BLOCK, COLUMNS):
            transpose(data + start, offsets + strip * STRIP, table)
            for column in range(COLUMNS):
                running += where(skipped <= column, entry(table, column), 0.0)
                passed += where(running <= target, 1.0, 0.0)
            skipped = skipped - COLUMNS
        set_entry(steps, strip, passed)
    for place in range(count):
        step = np.int64(steps[place])
        picks[place] += step if step < BLOCK else _last_positive(data + offsets[place], BLOCK)
