"""Random programs of views, writes, resets and backward passes: each gradient is right or refused.

A NumPy model runs each program at once for the variable and for its finite differences, along a last axis of lanes.
"""

import collections
import dataclasses

import numpy as np
import pytest

import mxsample as mx
from mxsample import autograd, nd

SIZE, STEP = 4, 1e-6
OFFSETS = np.hstack([np.zeros((SIZE, 1)), STEP * np.eye(SIZE), -STEP * np.eye(SIZE)])
KEYS = [slice(None), slice(0, 2), slice(1, 3), slice(2, None), slice(None, None, 2), slice(1, 2), [0, -1], [-1, 0, 0]]


@dataclasses.dataclass(eq=False)
class Pair:
    """One of our arrays and its model."""

    array: nd.NDArray
    lanes: np.ndarray
    family: list
    """Those that were cut from one array, which tell each other of recorded writes."""
    is_blind: bool = False
    """Whether it is an unrecorded view, and so a constant until the next recorded write."""

    def __post_init__(self):
        self.family.append(self)

    def read(self):
        return self.lanes if autograd.is_recording() and not self.is_blind else constant(self.lanes)


def constant(lanes):
    return np.repeat(lanes[:, :1], lanes.shape[1], 1)


class Program:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        values = self.rng.uniform(0.5, 1.5, SIZE)
        self.x = Pair(nd.array(values, dtype="float64"), values[:, None] + OFFSETS, [])
        self.x.array.attach_grad()
        self.pairs = [self.fresh(SIZE), self.fresh(SIZE)]
        np.from_dlpack(self.pairs[0].array)  # One buffer is shared from the start.

    def fresh(self, size):
        values = self.rng.uniform(0.5, 1.5, size)
        return Pair(nd.array(values, dtype="float64"), np.repeat(values[:, None], OFFSETS.shape[1], 1), [])

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def source(self, size):
        """An array of this size, and the values that an operator reads from it."""
        pair = self.pick([pair for pair in (*self.pairs, self.x, self.x) if len(pair.lanes) >= size])
        return pair.array if len(pair.lanes) == size else pair.array[:size], pair.read()[:size].copy()

    def compute(self):
        size = self.pick([2, SIZE])
        (a, a_lanes), (b, b_lanes) = self.source(size), self.source(size)
        self.pairs.append(Pair(nd.sin(a) * b, np.sin(a_lanes) * b_lanes, []))

    def view(self):
        pair, key = self.pick(self.pairs), self.pick([*KEYS, "reshape", "reshape", "class"])
        if isinstance(key, str):
            array = pair.array.reshape(-1) if key == "reshape" else pair.array.as_np_ndarray().as_nd_ndarray()
            is_recorded, key = autograd.is_recording() or key == "class", slice(None)
        else:
            array, is_recorded = pair.array[key], autograd.is_recording()
        if array.size and np.shares_memory(array._data, pair.array._data):
            self.pairs.append(Pair(array, pair.lanes[key], pair.family, pair.is_blind or not is_recorded))
        elif array.size:
            self.pairs.append(Pair(array, pair.read()[key].copy(), []))

    def written(self, pair, key, lanes, stamp_before):
        pair.lanes[key] = lanes
        stamp = pair.array._stamp
        if len(stamp) > 1 and stamp[1].recorded_at > stamp_before:
            for other in pair.family:
                other.is_blind = False

    def assign(self):
        pair, key = self.pick(self.pairs), self.pick(KEYS)
        if size := len(pair.lanes[key]):
            (value, lanes), before = self.source(size), pair.array._stamp[0]
            pair.array[key] = value * 2
            self.written(pair, key, lanes * 2, before)

    def write_out(self):
        pair = self.pick(self.pairs)
        (value, lanes), before, old = self.source(len(pair.lanes)), pair.array._stamp[0], pair.read()
        if self.rng.random() < 0.5:
            nd.sin(value, out=pair.array)
            self.written(pair, ..., np.sin(lanes), before)
        else:
            pair.array *= value
            self.written(pair, ..., old * lanes, before)

    def reset(self):
        pair, key, number = self.pick(self.pairs), self.pick(KEYS), self.rng.uniform(0.5, 1.5)
        before, way = pair.array._stamp[0], self.pick(["itself", "itself", "detached", "foreign"])
        if way == "foreign":
            np.from_dlpack(pair.array.detach())[key] = number
        else:
            (pair.array if way == "itself" else pair.array.detach())[key] = number
        self.written(pair, key, number, before)

    def check(self):
        pair = self.pick(self.pairs)
        weights = self.fresh(len(pair.lanes))
        with autograd.record():
            loss = (pair.array * weights.array).sum() + self.x.array.sum()
            lanes = (pair.read() * weights.lanes).sum(0) + self.x.lanes.sum(0)
        np.testing.assert_allclose(loss.asscalar(), lanes[0])
        retain = self.rng.random() < 0.6
        if self.rng.random() < 0.5:
            (gradient,) = autograd.grad(loss, [self.x.array], retain_graph=retain)
        else:
            loss.backward(retain_graph=retain)
            gradient = self.x.array.grad
        expected = (lanes[1 : SIZE + 1] - lanes[SIZE + 1 :]) / (2 * STEP)
        np.testing.assert_allclose(gradient.asnumpy(), expected, rtol=1e-5, atol=1e-6)
        return "constant" if np.allclose(expected, 1) else "right"


def run(seed, outcomes):
    program = Program(seed)
    for _ in range(25):
        step = program.pick(["compute", "view", "view", "assign", "assign", "write_out", "reset", "check", "check"])
        try:
            with autograd.record() if program.rng.random() < 0.65 else autograd.pause():
                outcomes[getattr(program, step)()] += 1
        except mx.MXNetError:
            outcomes["refused" if step == "check" else None] += 1


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_a_gradient_is_right_or_refused(first):
    outcomes = collections.Counter()
    for seed in range(first, first + 100):
        run(seed, outcomes)
    assert outcomes["right"] > 2 * outcomes["refused"] > 0
