"""Filtered draws from narrow rows on the cpu, a tile at a time. They are the draws of `filtered`, bit for bit.

Both the filters and the race take a row's classes in order, by one pass through the tile for each class that they need.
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
from mxsample.ops.random.categorical.cpu.any_dtype import copy, store_indices, store_reals
from mxsample.ops.random.categorical.cpu.inverse import BATCH, BATCH_ROOM, fill_uniforms, take_logarithms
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
    SLACK,
    SUMMARY_SIZE,
    Switch,
    exponential_of,
    join_pool,
    masked_value,
    race_key,
    race_uniform,
    score_of,
    sharpness_of,
    value_of,
)

# The entries of a tile's `laws`. From FLOOR on they are its summaries.
SHARPNESS, TOP_K, TOP_P, MIN_P, LEAST, FLOOR, LAST, PEAK, TOTAL = range(9)
_LAWS_ROOM = (TOTAL + 1) * STRIP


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
def _new_tile(classes: Index, is_logits: bool) -> Tile:
    return Tile(
        stack_buffer(np.float64, TILE_ROOM), stack_buffer(np.float64, TILE_ROOM), stack_buffer(np.float64, TILE_ROOM),
        stack_buffer(np.float64, TILE_ROOM), stack_buffer(np.float64, _LAWS_ROOM), classes, is_logits,
    )  # fmt: skip


@device_routine
def _read_options(options: Buffer, stride: Index, rows: Index, laws: Buffer) -> None:
    for lane in range(STRIP):
        own, law = options + min(lane, rows - 1) * stride, laws + lane
        law[SHARPNESS * STRIP], law[TOP_K * STRIP] = sharpness_of(own[0]), own[1] if own[0] > 0 else 1.0
        law[TOP_P * STRIP], law[MIN_P * STRIP] = own[2], own[3]


@device_routine
def _weigh(tile: Tile) -> bool:
    """Find the peaks, and the scores and weights as `rows` does. Returns whether all rows can be drawn from."""
    classes, masked, sharpness = tile.classes, masked_value(tile.is_logits), entry(tile.laws, SHARPNESS)
    peak = spread(masked)
    valid = peak == masked
    for index in range(classes):
        value = entry(tile.values, index)
        peak = where(value > peak, value, peak)
        valid &= value >= masked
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
        weight = exponential(score)
        if not tile.is_logits:
            weight = where(sharpness == 1, entry(tile.values, index) / peak, weight)
        set_entry(tile.weights, index, weight)
    return in_all(valid & (peak > masked) & (peak < INFINITY))


@device_routine
def _drop(tile: Tile, floor: Lanes, last: Lanes) -> None:
    """Mask the classes that a cut does not keep, and record it."""
    set_entry(tile.laws, FLOOR, floor)
    set_entry(tile.laws, LAST, last)
    for index in range(tile.classes):
        value = entry(tile.values, index)
        kept = (value > floor) | ((value == floor) & (last >= index))
        # Written as choices between the old and the new, these would become masked stores, which are slow on AMD.
        set_entry(tile.values, index, lesser(value, where(kept, INFINITY, masked_value(tile.is_logits))))
        set_entry(tile.weights, index, entry(tile.weights, index) * where(kept, 1.0, 0.0))


@device_routine
def _cut(tile: Tile, need: Lanes, weighted: Switch) -> None:
    """Keep the first classes whose number, or weight, reaches `need`. A row that needs 0 stays as it is."""
    floor, last, mass = entry(tile.laws, FLOOR), entry(tile.laws, LAST), spread(0)
    short = mass < need
    copy(tile.values, tile.spare, tile.classes * STRIP)
    while in_any(short):
        top, place, index = spread(-INFINITY), spread(0), spread(0)
        for number in range(tile.classes):
            value = entry(tile.spare, number)
            top, place, index = where(value > top, value, top), where(value > top, index, place), index + 1
        fill_entries(tile.spare, place, -INFINITY)
        short &= top > masked_value(tile.is_logits)
        floor, last = where(short, top, floor), where(short, place, last)
        mass += look_up_entries(tile.weights, place) if weighted else spread(1)
        short &= mass < need
    _drop(tile, floor, last)


@device
def _keep_first(tile: Tile) -> None:
    """Apply top-k, which is all that a temperature of 0 needs."""
    set_entry(tile.laws, FLOOR, spread(masked_value(tile.is_logits)))
    set_entry(tile.laws, LAST, spread(-1))
    top_k = entry(tile.laws, TOP_K)
    if in_any(top_k < tile.classes):
        _cut(tile, where(top_k < tile.classes, top_k, 0.0), np.bool_(False))


@device_routine
def _keep_filtered(tile: Tile) -> None:
    _keep_first(tile)
    laws, top_p = tile.laws, entry(tile.laws, TOP_P)
    if in_any(top_p < 1):
        total = accumulate(tile.weights, tile.classes, tile.spare)[0]
        _cut(tile, where(top_p < 1, top_p * SLACK * total, 0.0), np.bool_(True))
    if in_any(entry(laws, MIN_P) > 0):
        for lane in range(STRIP):
            law = laws + lane
            law[LEAST * STRIP] = value_of(
                law[MIN_P * STRIP] * SLACK, law[PEAK * STRIP], law[SHARPNESS * STRIP], tile.is_logits
            )
        least, floor = entry(laws, LEAST), entry(laws, FLOOR)
        _drop(tile, where(least > floor, least, floor), where(least > floor, spread(tile.classes), entry(laws, LAST)))


@device
def _summarise(laws: Buffer, rows: Index, summary: Buffer) -> None:
    for lane in range(rows):
        for part in range(SUMMARY_SIZE):
            summary[lane * SUMMARY_SIZE + part] = laws[(FLOOR + part) * STRIP + lane]


@functools.cache
def with_replacement(has_filter: bool) -> Any:
    keep = _keep_filtered if has_filter else _keep_first

    def draw_filtered_tiles(
        start: Index, stop: Index, classes: Index, draws: Index, row_size: Index, data_code: Index, code: Index,
        stride: Index, is_logits: bool, get_prob: bool, data: Buffer, options: Buffer, indices: Buffer,
        log_probabilities: Buffer, summary: Buffer, ticket: Word, keys: Buffer, keying: Index,
    ) -> Index:  # fmt: skip
        tile = _new_tile(classes, is_logits)
        uniforms, picks = stack_buffer(np.float64, BATCH_ROOM), stack_buffer(np.float64, BATCH)
        scores, totals = stack_buffer(np.float64, BATCH), stack_buffer(np.float64, BATCH)
        for begin in range(start, stop, rows_per_batch(draws)):
            end = min(begin + rows_per_batch(draws), stop)
            count = (end - begin) * draws
            fill_uniforms(ticket, keys, keying, row_size, begin * draws, count, uniforms)
            for first in range(begin, end, STRIP):
                if stride or first == start:
                    _read_options(options + first * stride, stride, stop - first, tile.laws)
                load_tile(data, data_code, first, stop, classes, tile.values)
                if not _weigh(tile):
                    return 1
                keep(tile)
                total, place = accumulate(tile.weights, classes, tile.spare)[0], (first - begin) * draws
                invert_tile(tile.spare, classes, draws, uniforms + place, picks + place)
                if get_prob:
                    set_entry(tile.laws, TOTAL, total)
                    _summarise(tile.laws, min(STRIP, stop - first), summary + first * SUMMARY_SIZE)
                    read_picks(tile.scores, total, draws, picks + place, scores + place, totals + place)
            store_indices(indices, code, begin * draws, count, picks)
            if get_prob:
                _store_logs(scores, totals, count, log_probabilities, data_code, begin * draws)
        return 0

    return draw_filtered_tiles


@device
def _store_logs(scores: Buffer, totals: Buffer, count: Index, logs: Buffer, code: Index, first: Index) -> None:
    take_logarithms(totals, count)
    for place in range(count):
        scores[place] -= totals[place]
    store_reals(logs, code, first, count, scores)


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
    keep = _keep_filtered if has_filter else _keep_first

    def draw_distinct_tiles(
        start: Index, stop: Index, classes: Index, draws: Index, races: Index, data_code: Index, code: Index,
        stride: Index, is_logits: bool, get_prob: bool, data: Buffer, options: Buffer, indices: Buffer,
        log_probabilities: Buffer, summary: Buffer, ticket: Word, keys: Buffer, keying: Index,
    ) -> Index:  # fmt: skip
        tile, picks = _new_tile(classes, is_logits), stack_buffer(np.float64, TILE_ROOM)
        scores, totals = stack_buffer(np.float64, TILE_ROOM), stack_buffer(np.float64, TILE_ROOM)
        own_keys, own_races = stack_buffer(np.uint64, STRIP), stack_buffer(np.int64, STRIP)
        for first in range(start, stop, STRIP):
            rows = min(STRIP, stop - first)
            if stride or first == start:
                _read_options(options + first * stride, stride, rows, tile.laws)
            load_tile(data, data_code, first, stop, classes, tile.values)
            if not _weigh(tile):
                return 1
            keep(tile)
            for lane in range(STRIP):
                own_keys[lane], own_races[lane] = locate(ticket, keys, keying, races, first + min(lane, rows - 1))
            _enter(tile, own_keys, own_races)
            set_entry(totals, 0, _run_race(tile, draws, picks))
            for lane in range(rows):
                if totals[lane] < draws:
                    return shortfall(first + lane, draws, np.int64(totals[lane]))
            store_indices(indices, code, first * draws, rows * draws, picks)
            if get_prob:
                _unwind(tile, draws, picks, scores, totals)
                _summarise(tile.laws, rows, summary + first * SUMMARY_SIZE)
                _store_logs(scores, totals, rows * draws, log_probabilities, data_code, first * draws)
        return 0

    return draw_distinct_tiles
