import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mxsample as mx
from mxsample import nd
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.cpu.tiling import SMALLEST_TILED_SIZE


@pytest.fixture(autouse=True)
def three_threads():
    before = mx.get_num_threads()
    mx.set_num_threads(3)
    yield
    mx.set_num_threads(before)


@given(st.integers(0, 5000), st.sampled_from([1, 1e3, 1e6]), st.integers(1, 64))
def test_parts_cover_the_range_once(count, cost, multiple):
    parts = []
    in_parts(lambda start, stop: parts.append((start, stop)), count, cost, multiple)()
    assert [index for start, stop in sorted(parts) for index in range(start, stop)] == list(range(count))
    assert all(start % multiple == 0 for start, _ in parts)


def test_parts_run_on_several_threads_at_once():
    everyone = threading.Barrier(3, timeout=60)
    assert in_parts(lambda start, stop: everyone.wait(), 3, 1e9)() == 2


def test_an_error_in_a_part_reaches_the_caller():
    def task(start, stop):
        if start == 5:
            raise KeyError(start)

    with pytest.raises(KeyError, match="5"):
        in_parts(task, 9, 1e9)()


@pytest.mark.parametrize("count", [0, -1, 1.5, "2", 10**6])
def test_a_bad_number_of_threads_is_refused(count):
    with pytest.raises(ValueError, match="set_num_threads"):
        mx.set_num_threads(count)


ROWS = SMALLEST_TILED_SIZE // 100 + 7


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((ROWS, 101), (ROWS, 101)),
        ((ROWS, 101), (1, 1)),
        ((ROWS, 101), (101,)),
        ((ROWS, 1), (1, 101)),
        ((601, 601), (601,)),
        ((1, ROWS, 101), (ROWS, 1)),
        ((3, ROWS * 101), (3, 1)),
    ],
)
def test_a_tiled_call_broadcasts_as_a_whole_one(left, right):
    rng = np.random.default_rng(0)
    a, b = rng.random(left, np.float32), rng.random(right, np.float32)
    np.testing.assert_array_equal(nd.broadcast_sub(nd.array(a), nd.array(b)).asnumpy(), a - b)


def test_workers_raise_no_floating_point_warnings():
    assert np.isneginf(nd.log(nd.zeros(1 << 22)).asnumpy()).all()
