"""Filtered draws from narrow rows on the cpu, a tile at a time. They are the draws of `filtered`, bit for bit.

The race, and top-k for a small k, make one pass through the tile for each class that they take. Other cuts bisect.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from mxsample.engine.cpu.intrinsics import stack_buffer
from mxsample.engine.cpu.lanes import (
    Lanes,
    entry,
    every,
    exponential,
    fill_entries,
    greater,
    in_all,
    in_any,
    lesser,
    look_up_entries,
    set_entry,
    set_every,
    spread,
    where,
)
from mxsample.engine.cpu.vectors import STRIP
from mxsample.engine.kernels.language import Buffer, Index, Word, device, device_routine
from mxsample.ops.random.bits.philox import join_words, locate, philox
from mxsample.ops.random.categorical.cpu.any_dtype import copy, store_indices
from mxsample.ops.random.categorical.cpu.inverse import BATCH, BATCH_ROOM, fill_uniforms, take_logarithms
from mxsample.ops.random.categorical.cpu.jobs import read_job
from mxsample.ops.random.categorical.cpu.race import shortfall
from mxsample.ops.random.categorical.cpu.tiles import (
    TILE_ROOM,
    accumulate,
    invert_tile,
    load_tile,
    read_picks,
    rows_per_batch,
)
from mxsample.ops.random.categorical.definition import (
    BYTE_SUBSTREAM,
    INFINITY,
    LARGEST,
    SUMMARY_SIZE,
    Switch,
    exponential_of,
    join_pool,
    masked_value,
    race_key,
    race_uniform,
    score_of,
    value_of,
)
from mxsample.ops.random.categorical.options import filtering, filters_of, unchanged

# The entries of a tile's `laws`. From FLOOR on they are its summaries.
SHARPNESS, COUNT, SHARE, RATIO, LEAST, FLOOR, LAST, PEAK, TOTAL = range(9)
_LAWS_ROOM = (TOTAL + 1) * STRIP
_MOST_TAKEN = 12


class Tile(NamedTuple):
    """Four tables with an entry for each class, and one with an entry for each of the names above."""

    values: Buffer
    scores: Buffer
    weights: Buffer
    spare: Buffer
    laws: Buffer
    classes: Index
    is_logits: bool


@device
def _new_tile(classes: Index, is_logits: bool, keeps_scores: Switch) -> Tile:
    """Scores that are not kept are overwritten by the weights: two tables fit the first-level cache far more often."""
    values, weights = stack_buffer(np.float64, TILE_ROOM), stack_buffer(np.float64, TILE_ROOM)
    scores, spare = stack_buffer(np.float64, TILE_ROOM), stack_buffer(np.float64, TILE_ROOM)
    laws = stack_buffer(np.float64, _LAWS_ROOM)
    return Tile(values, scores if keeps_scores else weights, weights, spare, laws, classes, is_logits)


@device_routine
def _read_options(options: Buffer, stride: Index, rows: Index, laws: Buffer) -> None:
    for lane in range(STRIP):
        own, law = options + min(lane, rows - 1) * stride, laws + lane
        filters = filters_of(own[0], own[1], own[2], own[3])
        law[SHARPNESS * STRIP], law[COUNT * STRIP], law[SHARE * STRIP], law[RATIO * STRIP] = filters


@device_routine
def _weigh(tile: Tile) -> bool:
    """Find the peaks, and the scores and weights as `rows` does. Returns whether all rows can be drawn from."""
    classes, masked, sharpness = tile.classes, masked_value(tile.is_logits), entry(tile.laws, SHARPNESS)
    peak, faults = spread(masked), spread(0)
    for index in range(classes):
        value = entry(tile.values, index)
        peak = where(value > peak, value, peak)
        faults += where(value >= masked, 0.0, 1.0)
    set_entry(tile.laws, PEAK, peak)
    logits, top = tile.values, peak
    if not tile.is_logits:
        logits = tile.scores
        set_entry(tile.values, classes, peak)
        copy(tile.values, logits, (classes + 1) * STRIP)
        take_logarithms(logits, (classes + 1) * STRIP)
        top = entry(logits, classes)
    for index in range(classes):
        score = (entry(logits, index) - top) * sharpness
        set_entry(tile.scores, index, where(score > -LARGEST, score, -LARGEST))
    for index in range(classes):
        weight = exponential(entry(tile.scores, index))
        if not tile.is_logits:
            weight = where(sharpness == 1, entry(tile.values, index) / peak, weight)
        set_entry(tile.weights, index, weight)
    return in_all((faults == 0) & (peak > masked) & (peak < INFINITY))


Cut = tuple[Lanes, Lanes]
"""Each row's floor and last."""


@device
def _keep(tile: Tile, index: Index, kept: Lanes) -> None:
    # Written as choices between the old and the new, these would become masked stores, which are slow on AMD.
    lowered = entry(tile.values, index) + where(kept, 0.0, -INFINITY)
    set_entry(tile.values, index, greater(lowered, spread(masked_value(tile.is_logits))))
    set_entry(tile.weights, index, entry(tile.weights, index) * where(kept, 1.0, 0.0))


@device_routine
def _drop(tile: Tile, floor: Lanes, last: Lanes) -> Cut:
    """Mask the classes that a cut does not keep. Flags are joined as numbers, since AVX2 would first pack them."""
    for index in range(tile.classes):
        value = entry(tile.values, index)
        _keep(
            tile,
            index,
            where(value > floor, 2.0, 0.0) + where(value == floor, 1.0, 0.0) > where(last >= index, 0.0, 1.0),
        )
    return floor, last


@device_routine
def _take_first(tile: Tile, cut: Cut, count: Lanes) -> Cut:
    """Top-k by taking the classes one after another."""
    floor, last = cut
    short, taken = count < tile.classes, 0
    if not in_any(short):
        return cut
    copy(tile.values, tile.spare, tile.classes * STRIP)
    while in_any(short):
        top, place, index = spread(-INFINITY), spread(0), spread(0)
        for number in range(tile.classes):
            value = entry(tile.spare, number)
            top, place, index = where(value > top, value, top), where(value > top, index, place), index + 1
        fill_entries(tile.spare, place, -INFINITY)
        short &= top > masked_value(tile.is_logits)
        floor, last, taken = where(short, top, floor), where(short, place, last), taken + 1
        short &= count > taken
    return _drop(tile, floor, last)


@device_routine
def _bisect(tile: Tile, cut: Cut, masses: Buffer, need: Lanes) -> Cut:
    """Keep the first classes whose entries in `masses` reach `need`. A row that needs 0 stays as it is.

    The floor lies from `low` to `high`, one of which moves to the pivot. Once few values are likely to be left between
    them, it moves on to the value next to the pivot, which costs more but makes them meet.
    """
    masked, above = spread(masked_value(tile.is_logits)), spread(0)
    low, high = spread(INFINITY), entry(tile.laws, PEAK)
    for index in range(tile.classes):
        low = lesser(where(entry(tile.values, index) > masked, entry(tile.values, index), INFINITY), low)
    low = where(need > 0, low, high)
    between = tile.classes
    while in_any(low < high):
        pivot = low * 0.5 + high * 0.5
        pivot = where((pivot > low) & (pivot < high), pivot, low)
        mass, next_up, next_down, between = spread(0), pivot, pivot, between >> 1
        for index in range(tile.classes):
            mass += where(entry(tile.values, index) > pivot, entry(masses, index), 0.0)
        if not between:
            next_up, next_down = high, low
            for index in range(tile.classes):
                value = entry(tile.values, index)
                next_up = lesser(where(value > pivot, value, INFINITY), next_up)
                next_down = greater(where(value > pivot, -INFINITY, value), next_down)
        low, high, above = (
            where(mass < need, low, next_up),
            where(mass < need, next_down, high),
            where(mass < need, mass, above),
        )
    last = cut[1]
    for index in range(tile.classes):
        is_taken = (entry(tile.values, index) == low) & (above < need)
        last, above = where(is_taken, spread(index), last), above + where(is_taken, entry(masses, index), 0.0)
    return _drop(tile, where(need > 0, low, cut[0]), last)


@device
def _by_count(tile: Tile, cut: Cut, count: Lanes) -> Cut:
    if not in_any((count > _MOST_TAKEN) & (count < tile.classes)):
        return _take_first(tile, cut, count)
    for index in range(tile.classes):
        set_entry(tile.spare, index, spread(1))
    return _bisect(tile, cut, tile.spare, where(count < tile.classes, count, 0.0))


@device
def _by_share(tile: Tile, cut: Cut, share: Lanes) -> Cut:
    if not in_any(share < 1):
        return cut
    total = spread(0)
    for index in range(tile.classes):
        total += entry(tile.weights, index)
    return _bisect(tile, cut, tile.weights, where(share < 1, share * total, 0.0))


@device
def _by_ratio(tile: Tile, cut: Cut, ratio: Lanes) -> Cut:
    if not in_any(ratio > 0):
        return cut
    for lane in range(STRIP):
        law = tile.laws + lane
        law[LEAST * STRIP] = value_of(law[RATIO * STRIP], law[PEAK * STRIP], law[SHARPNESS * STRIP], tile.is_logits)
    least = entry(tile.laws, LEAST)
    for index in range(tile.classes):
        _keep(tile, index, entry(tile.values, index) >= least)
    return greater(least, cut[0]), where(least > cut[0], spread(tile.classes), cut[1])


@functools.cache
def _opening(has_filter: bool) -> Any:
    keep = filtering(_by_count, _by_share, _by_ratio) if has_filter else filtering(_take_first, unchanged, unchanged)

    @device
    def open_tile(tile: Tile, data: Buffer, rows: Index) -> bool:
        """Load, weigh and filter the first rows of the data. Returns whether all can be drawn from."""
        load_tile(data, rows, tile.classes, tile.values)
        if not _weigh(tile):
            return False
        laws, no_cut = tile.laws, (spread(masked_value(tile.is_logits)), spread(-1))
        floor, last = keep(
            tile, no_cut, (entry(laws, SHARPNESS), entry(laws, COUNT), entry(laws, SHARE), entry(laws, RATIO))
        )
        set_entry(laws, FLOOR, floor)
        set_entry(laws, LAST, last)
        return True

    return open_tile


@device
def _summarise(laws: Buffer, rows: Index, summary: Buffer) -> None:
    for lane in range(rows):
        for part in range(SUMMARY_SIZE):
            summary[lane * SUMMARY_SIZE + part] = laws[(FLOOR + part) * STRIP + lane]


@functools.cache
def with_replacement(has_filter: bool) -> Any:
    open_tile = _opening(has_filter)

    def draw_filtered_tiles(
        start: Index, stop: Index, numbers: Buffer, data: Buffer, indices: Buffer, logs: Buffer,
        options: Buffer, bitmask: Buffer, summary: Buffer, raw_summary: Buffer,
        ticket: Word, keys: Buffer, keying: Index, memory: Buffer,
    ) -> Index:  # fmt: skip
        job = read_job(numbers)
        classes, draws, stride, start, stop = job.classes, job.draws, job.stride, start // job.draws, stop // job.draws
        tile = _new_tile(classes, job.is_logits != 0, job.get_prob != 0)
        uniforms, picks = stack_buffer(np.float64, BATCH_ROOM), stack_buffer(np.float64, BATCH)
        scores, totals = stack_buffer(np.float64, BATCH), stack_buffer(np.float64, BATCH)
        for begin in range(start, stop, rows_per_batch(draws)):
            end = min(begin + rows_per_batch(draws), stop)
            count = (end - begin) * draws
            fill_uniforms(ticket, keys, keying, job.row_size, begin * draws, count, uniforms)
            for first in range(begin, end, STRIP):
                if stride or first == start:
                    _read_options(options + first * stride, stride, stop - first, tile.laws)
                if not open_tile(tile, data + (first - job.first_row) * classes, stop - first):
                    return 1
                total, place = accumulate(tile.weights, classes, tile.weights)[0], (first - begin) * draws
                invert_tile(tile.weights, classes, draws, uniforms + place, picks + place)
                if job.get_prob:
                    set_entry(tile.laws, TOTAL, total)
                    _summarise(tile.laws, min(STRIP, stop - first), summary + first * SUMMARY_SIZE)
                    read_picks(tile.scores, total, draws, picks + place, scores + place, totals + place)
            store_indices(indices, job.index_code, begin * draws, count, picks)
            if job.get_prob:
                _store_logs(scores, totals, count, logs + begin * draws)
        return 0

    return draw_filtered_tiles


@device
def _store_logs(scores: Buffer, totals: Buffer, count: Index, logs: Buffer) -> None:
    take_logarithms(totals, count)
    for place in range(count):
        logs[place] = scores[place] - totals[place]


@device_routine
def _enter(tile: Tile, keys: Buffer, races: Buffer) -> None:
    """Replace the scores by the race's keys, -inf if masked, and the weights by its times."""
    low, high, times = stack_buffer(np.uint64, STRIP), stack_buffer(np.uint64, STRIP), tile.weights
    for index in range(tile.classes):
        for lane in range(0 if index & 15 else STRIP):
            word0, word1, word2, word3 = philox(keys[lane], races[lane], BYTE_SUBSTREAM, index >> 4)
            low[lane], high[lane] = join_words(word0, word1), join_words(word2, word3)
        words, shift = high if index & 8 else low, np.uint64((index & 7) * 8)
        for lane in range(STRIP):
            byte = (words[lane] >> shift) & np.uint64(255)
            times[index * STRIP + lane] = race_uniform(keys[lane], races[lane], index, byte)
    for element in range(tile.classes * STRIP):
        times[element] = exponential_of(times[element])
    masked = masked_value(tile.is_logits)
    for element in range(tile.classes * STRIP):
        key = race_key(tile.scores[element], times[element])
        tile.scores[element] = min(key, INFINITY if tile.values[element] > masked else -INFINITY)


@device
def _run_race(tile: Tile, draws: Index, picks: Buffer) -> Lanes:
    """Write the winners, `draws` for each lane in turn. Returns how many of them are not masked."""
    possible = spread(0)
    for draw in range(draws):
        top, best, place, index = spread(-INFINITY), spread(0), spread(0), spread(0)
        for number in range(tile.classes):
            key, time = entry(tile.scores, number), entry(tile.weights, number)
            ahead = (key > top) | ((key == top) & (time < best))
            top, best, place = where(key > top, key, top), where(ahead, time, best), where(ahead, index, place)
            index += 1
        fill_entries(tile.scores, place, -INFINITY)
        set_every(picks + draw, draws, place)
        possible = where(top > -INFINITY, possible + 1, possible)
    return possible


@device_routine
def _unwind(tile: Tile, draws: Index, picks: Buffer, scores: Buffer, totals: Buffer) -> None:
    """Leave in `laws` the pools that were not drawn. Write each draw's score in its pool, and that pool's total."""
    masked, laws = masked_value(tile.is_logits), tile.laws
    for draw in range(draws):
        places = every(picks + draw, draws)
        set_every(scores + draw, draws, look_up_entries(tile.values, places))
        fill_entries(tile.values, places, masked)
    _weigh(tile)
    total = accumulate(tile.weights, tile.classes, tile.spare)[0]
    set_entry(laws, TOTAL, where(entry(laws, PEAK) > masked, total, 0.0))
    pool_peaks, pool_totals = stack_buffer(np.float64, STRIP), stack_buffer(np.float64, STRIP)
    drawn, sharpness = stack_buffer(np.float64, STRIP), laws + SHARPNESS * STRIP
    set_entry(pool_peaks, 0, entry(laws, PEAK))
    set_entry(pool_totals, 0, entry(laws, TOTAL))
    for draw in range(draws - 1, -1, -1):
        set_entry(drawn, 0, every(scores + draw, draws))
        for lane in range(STRIP):
            peak, mass = join_pool(drawn[lane], pool_peaks[lane], pool_totals[lane], sharpness[lane], tile.is_logits)
            pool_peaks[lane], pool_totals[lane] = peak, mass
            drawn[lane] = score_of(drawn[lane], peak, sharpness[lane], tile.is_logits)
        set_every(scores + draw, draws, entry(drawn, 0))
        set_every(totals + draw, draws, entry(pool_totals, 0))


@functools.cache
def without_replacement(has_filter: bool) -> Any:
    open_tile = _opening(has_filter)

    def draw_distinct_tiles(
        start: Index, stop: Index, numbers: Buffer, data: Buffer, indices: Buffer, logs: Buffer,
        options: Buffer, bitmask: Buffer, summary: Buffer, raw_summary: Buffer,
        ticket: Word, keys: Buffer, keying: Index, memory: Buffer,
    ) -> Index:  # fmt: skip
        job = read_job(numbers)
        classes, draws, stride, start, stop = job.classes, job.draws, job.stride, start // job.draws, stop // job.draws
        tile, picks = _new_tile(classes, job.is_logits != 0, np.bool_(True)), stack_buffer(np.float64, TILE_ROOM)
        scores, totals = stack_buffer(np.float64, TILE_ROOM), stack_buffer(np.float64, TILE_ROOM)
        own_keys, own_races = stack_buffer(np.uint64, STRIP), stack_buffer(np.int64, STRIP)
        for first in range(start, stop, STRIP):
            rows = min(STRIP, stop - first)
            if stride or first == start:
                _read_options(options + first * stride, stride, rows, tile.laws)
            if not open_tile(tile, data + (first - job.first_row) * classes, stop - first):
                return 1
            for lane in range(STRIP):
                own_keys[lane], own_races[lane] = locate(
                    ticket, keys, keying, job.row_size, first + min(lane, rows - 1)
                )
            _enter(tile, own_keys, own_races)
            set_entry(totals, 0, _run_race(tile, draws, picks))
            for lane in range(rows):
                if totals[lane] < draws:
                    return shortfall(first + lane, draws, np.int64(totals[lane]))
            store_indices(indices, job.index_code, first * draws, rows * draws, picks)
            if job.get_prob:
                _unwind(tile, draws, picks, scores, totals)
                _summarise(tile.laws, rows, summary + first * SUMMARY_SIZE)
                _store_logs(scores, totals, rows * draws, logs + first * draws)
        return 0

    return draw_distinct_tiles
