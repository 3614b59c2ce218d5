"""What every class owes to shapes, array types, keys and `mx.jit`."""

import pickle

import numpy as np
import pytest
from probability.cases import CASES, P, arrays, inputs, statistic

import mxsample as mx
from mxsample import autograd

every_class = pytest.mark.parametrize("name", CASES)


def test_no_class_is_left_out():
    classes = {
        name for name in P.__all__ if isinstance(kind := getattr(P, name), type) and issubclass(kind, P.Distribution)
    }
    assert classes - {"Distribution", "ExponentialFamily"} == {name.partition("-")[0] for name in CASES}


@every_class
def test_shapes(name):
    law = CASES[name].make(*arrays(inputs(name), "float32"))
    event, sized = law.event_shape, law.event_shape[: law._sized_event_axes]
    assert (law.batch_shape, law.event_dim) == ((2,), len(event))
    assert law.sample().shape == law.sample_n().shape == (2, *event)
    assert law.sample((4, 2, *sized)).shape == law.sample_n(4).shape == (4, 2, *event)
    assert law.sample_n((0, 3)).shape == (0, 3, 2, *event)
    one = law.sample()[0]
    assert law.log_prob(one).shape == (2,)
    assert law.log_prob(mx.np.stack([one] * 3)[:, None]).shape == (3, 2)
    wider = law.broadcast_to((3, 2, *sized))
    assert wider.batch_shape == (3, 2) and wider.sample().shape == (3, 2, *event)
    np.testing.assert_allclose(wider.log_prob(one).asnumpy(), [law.log_prob(one).asnumpy()] * 3, rtol=1e-5, atol=1e-6)
    with pytest.raises(ValueError, match="sample_n puts new axes in front"):
        law.sample((5, *sized))
    if law.has_enumerate_support:
        np.testing.assert_allclose(law.pdf(law.enumerate_support()).sum(0).asnumpy(), 1, rtol=1e-6)


def results(case, key, *values):
    law = case.make(*values)
    draws = law.sample_n(3, key=key)
    statistics = [statistic(law, what) for what in ("entropy", "mean", "variance") if what not in case.lacks]
    return [draws, law.log_prob(draws), *law.sample_and_log_prob(key=key), *statistics]


def with_gradients(function, values):
    with autograd.record():
        found = function(mx.random.key(1).as_in_context(values[0].context), *values)
        total = found[1].sum() + found[3].sum()
    total.backward()
    return [array.asnumpy() for array in (*found, *(value.grad for value in values))]


@every_class
def test_a_traced_function_gives_what_the_eager_one_does(name):
    def function(key, *values):
        return results(CASES[name], key, *values)

    eager, traced = (with_gradients(each, arrays(inputs(name))) for each in (function, mx.jit(function)))
    for first, second in zip(eager, traced, strict=True):
        np.testing.assert_allclose(second, first, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if hasattr(case, "exact")])
def test_ndarrays_give_ndarrays_and_objects_pickle(name):
    key, values = mx.random.key(2), arrays(inputs(name))
    legacy = results(CASES[name], key, *(value.as_nd_ndarray() for value in values))
    for first, second in zip(legacy, results(CASES[name], key, *values), strict=True):
        assert (type(first), type(second)) == (mx.nd.NDArray, mx.np.ndarray)
        np.testing.assert_array_equal(first.asnumpy(), second.asnumpy())
    copied = pickle.loads(pickle.dumps(CASES[name].make(*values)))
    np.testing.assert_array_equal(copied.sample_n(3, key=key).asnumpy(), legacy[0].asnumpy())
