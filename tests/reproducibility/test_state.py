import json
import pickle

import numpy as np
import pytest
from processes import output_of, run_source, start_python
from scipy import stats

import mxsample as mx


def draw(count=4):
    return mx.random.randint(0, 2**30, count).asnumpy().tolist()


@pytest.mark.parametrize("store", [pickle, json])
def test_a_stored_state_resumes_the_run(store):
    draw()
    stored = store.dumps(mx.random.get_state())
    expected = [draw(), draw(1000)]
    mx.random.seed(1)
    mx.random.set_state(store.loads(stored))
    assert [draw(), draw(1000)] == expected


def test_a_state_resumes_in_another_process():
    source = f"""
        import mxsample as mx
        mx.random.set_state({mx.random.get_state()})
        print(mx.random.randint(0, 2**30, 4).asnumpy().tolist())
    """
    assert json.loads(run_source(source)) == draw()


def test_unseeded_processes_differ():
    processes = [start_python("-c", "import mxsample as mx; print(mx.random.get_state())") for _ in range(2)]
    assert len(set(map(output_of, processes))) == 2


def test_any_integer_is_a_seed():
    def first_draw(seed, *place):
        mx.random.seed(seed, *place)
        return tuple(draw())

    assert len({first_draw(seed) for seed in (0, 1, -1, 2**32, 2**64, 2**64 + 1, 10**50)}) == 7
    assert first_draw(3) == first_draw(np.uint8(3)) == first_draw(3, mx.cpu()) == first_draw(3, "all")


def test_neighbouring_seeds_are_unrelated():
    digits = []
    for seed in range(4000):
        mx.random.seed(seed)
        digits.append([draw(1)[0] % 4, draw(1)[0] % 4])
    cells = np.reshape(digits, (-1, 4)) @ [64, 16, 4, 1]
    assert stats.chisquare(np.bincount(cells, minlength=256)).pvalue > 1e-4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mx.random.seed(1.0), "must be an int"),
        (lambda: mx.random.seed(None), "must be an int"),
        (lambda: mx.random.seed(np.arange(2)), "must be an int"),
        (lambda: mx.random.seed(1, "gpu0"), "context"),
        (lambda: mx.random.set_state(7), "result of get_state"),
        (lambda: mx.random.set_state(np.random.default_rng(0).bit_generator.state), "result of get_state"),
        (lambda: mx.random.set_state({"version": 2}), "version 2"),
        (lambda: mx.random.set_state({"version": 1, "key": 1}), "forks is None"),
        (lambda: mx.random.set_state({"version": 1, "key": 2**64, "forks": 0}), "64 bits"),
        # What JavaScript's JSON makes of a large integer.
        (lambda: mx.random.set_state({"version": 1, "key": 1.2e19, "forks": 0}), "64 bits"),
    ],
)
def test_a_refusal_leaves_the_generator_as_it_was(call, message):
    before = mx.random.get_state()
    with pytest.raises(ValueError, match=message) as refusal:
        call()
    assert isinstance(refusal.value, mx.MXNetError)
    assert mx.random.get_state() == before
