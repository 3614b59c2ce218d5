import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mxsample as mx
from mxsample import nd
from mxsample.engine.cpu import parallel
from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.cpu.tiling import SMALLEST_TILED_SIZE
from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.kernels.language import BufferOf
from mxsample.engine.resources import TempSpace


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


def _add_up(start, stop, whole, short, single, out, double, flag):
    for i in range(start, stop):
        out[i] += (whole >> np.uint64(60)) + short * single + double + flag
    return 7 if start <= 4321 < stop else 1


def _compiled_add_up():
    kinds = map(np.dtype, ("int64", "int64", "uint64", "int32", "float32"))
    return compile_kernel(_add_up, *kinds, BufferOf(np.dtype("float64")), np.dtype("float64"), np.dtype("bool"))


def test_threads_that_share_compiled_kernels_at_once_each_get_every_part(monkeypatch):
    def call_often(number):
        out = np.zeros(20_000 + number)
        kernel = in_parts(_compiled_add_up(), out.size, 10, 16)
        statuses = {kernel(2**64 - 1, -3, 0.5, out, number, True) for _ in range(300)}
        return statuses, set(out / 300 - number)

    monkeypatch.setattr(parallel, "_run_parts", None)
    with mx.compile_now(), ThreadPoolExecutor(3) as callers:
        assert list(callers.map(call_often, range(3))) == [({7}, {14.5})] * 3


def _through_scratch(start, stop, rounds, out, scratch):
    for index in range(start, stop):
        for place in range(rounds):
            scratch[place] = index
        for place in range(rounds):
            out[index] += scratch[rounds - 1 - place]


@pytest.mark.parametrize("threads", [2, 5])
def test_each_thread_has_scratch_memory_of_its_own(monkeypatch, threads):
    compiled = compile_kernel(_through_scratch, INT64, INT64, INT64, BufferOf(FLOAT64), BufferOf(FLOAT64))
    monkeypatch.setattr(parallel, "_run_parts", lambda *arguments: pytest.fail("the parts waited for the GIL"))
    mx.set_num_threads(threads)
    run, out, temp = parallel.with_scratch(compiled, 1000, 1000, 1, 500, 500), np.zeros(1000), TempSpace()
    with mx.compile_now():
        for _ in range(100):
            run(temp, out)
    np.testing.assert_array_equal(out, 100 * 500 * np.arange(1000))


def test_an_argument_that_does_not_fit_is_refused_as_by_the_kernel_itself():
    with mx.compile_now(), pytest.raises(OverflowError):
        in_parts(_compiled_add_up(), 100, 1000)(0, 2**70, 0.0, np.zeros(100), 0.0, True)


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
