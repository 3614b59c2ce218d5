"""Lists, and the arrays and functions of other libraries: nothing is silently rounded, dropped or left unchanged."""

import copy

import numpy as np
import pandas as pd
import pytest
import scipy.special
import torch

import mxsample as mx
from mxsample import autograd, nd

BIG = 2**24 + 1


@pytest.fixture
def x():
    array = nd.array([1.0, 2.0])
    array.attach_grad()
    return array


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: mx.np.array([BIG], dtype="int64") + [1], np.array([BIG + 1])),  # noqa: RUF005
        (lambda: mx.np.array([200], dtype="uint8") + [100], np.array([300])),  # noqa: RUF005
        (lambda: mx.np.array([2**63], dtype="uint64") + [1], np.array([2**63 + 1], np.uint64)),  # noqa: RUF005
        (lambda: nd.array([BIG], dtype="int32").__iadd__([1]), np.array([BIG + 1], np.int32)),
        (lambda: nd.dot([1, 1], nd.array([BIG, 1], dtype="int64")), np.array([BIG + 1])),
        (lambda: [0.1] * nd.ones(1, dtype="float64"), np.array([0.1])),
        (lambda: nd.broadcast_mul([0.1], np.ones(1)), np.array([0.1])),
        (lambda: nd.concat(nd.ones(1, dtype="float64"), [0.1], dim=0), np.array([1, 0.1])),
        (lambda: nd.cast([0.1], "float64"), np.array([0.1])),
        (lambda: nd.cast([float(BIG)], "int64"), np.array([BIG])),
        (lambda: nd.negative([0.1], out=nd.ones(1, dtype="float64")), np.array([-0.1])),
        (lambda: mx.np.sum([0.1], dtype="float64"), np.array(0.1)),
        (lambda: mx.np.outer([0.1], np.ones(1)), np.array([[0.1]])),
        (lambda: mx.np.array([BIG], dtype="int64") == [float(BIG)], np.array([True])),
        (lambda: (mx.sym.var("a") + mx.sym.var("b")).eval(a=[0.1], b=np.zeros(1))[0], np.array([0.1])),
        (lambda: nd.ones(1) + [0.1], np.float32([1]) + np.float32(0.1)),  # noqa: RUF005
    ],
)
def test_a_list_does_not_pass_through_float32_on_its_way_to_a_wider_dtype(call, expected):
    np.testing.assert_array_equal(call().asnumpy(), expected, strict=True)


def test_a_sampler_draws_from_the_digits_of_a_list():
    mx.random.seed(0)
    draws, log_prob = nd.random.categorical(logits=[-1e8, -1e8 + 3], shape=20_000, get_prob=True)
    assert draws.asnumpy().mean() == pytest.approx(scipy.special.expit(3), abs=0.006)
    assert log_prob.dtype == np.float32


@pytest.mark.parametrize(
    "call",
    [
        lambda values: nd.random.normal(values, values),
        lambda values: nd.random.poisson(values),
        lambda values: nd.random.bernoulli(values),
        lambda values: nd.random.categorical(values, shape=9),
        lambda values: mx.np.random.choice(values, 9, p=values),
        lambda values: mx.np.random.dirichlet(values),
        lambda values: mx.np.random.multinomial(9, values),
        lambda values: nd.ones(2) * values,
        lambda values: nd.exp(values),
        lambda values: mx.np.array(values),
    ],
)
def test_a_series_stands_for_its_values_and_a_mask_is_refused(call):
    values, results = np.array([0.25, 0.75]), []
    for given in (values, pd.Series(values, index=["b", "a"]), np.ma.array(values, mask=False)):
        mx.random.seed(0)
        results.append(call(given).asnumpy())
        np.testing.assert_array_equal(results[-1], results[0], strict=True)
    with pytest.raises(mx.MXNetError, match="masked"):
        call(np.ma.array(values, mask=[True, False]))


@pytest.mark.parametrize(
    "call", [nd.array, mx.np.median, nd.from_numpy, nd.from_dlpack, lambda masked: nd.exp([masked, masked])]
)
def test_no_conversion_drops_a_mask(call):
    with pytest.raises(mx.MXNetError, match="masked"):
        call(np.ma.array([1.0, 2.0], mask=[True, False]))


@pytest.mark.parametrize("scope", [autograd.pause, autograd.record])
def test_foreign_state_is_changed_in_place_or_refused(scope):
    weight, memory = nd.ones(2), np.zeros(4, np.float32)
    with scope():
        nd.sgd_mom_update(weight, weight, memory[:2], lr=1)
        for state in (memory[::2], [0.0, 0.0], pd.Series(memory[:2]), np.broadcast_to(memory[:2], 2)):
            with pytest.raises(mx.MXNetError, match="changed in place"):
                nd.sgd_mom_update(weight, weight, state, lr=1)
    assert memory.tolist() == [-1, -1, 0, 0]


def test_read_only_memory_is_not_written(tmp_path):
    np.ones(4, np.float32).tofile(tmp_path / "data")
    mapped = np.memmap(tmp_path / "data", np.float32, "r")
    for source in (mapped, mapped.__dlpack__(max_version=(1, 0))):
        array = nd.from_dlpack(source)
        for write in (lambda a: a.__iadd__(1), lambda a: a.__setitem__(0, 2), lambda a: nd.random.normal(out=a[1:])):
            with pytest.raises(mx.MXNetError, match="read-only"):
                write(array)


def test_overlap_is_found_by_address():
    tensor = torch.arange(10_000.0)
    nd.random.shuffle(tensor, out=nd.from_dlpack(tensor))
    assert tensor.sort().values.tolist() == list(range(10_000)) != tensor.tolist()


@pytest.mark.parametrize(
    "call", [np.exp, np.asarray, np.median, scipy.special.expit, torch.as_tensor, torch.exp, pd.Series, np.from_dlpack]
)
def test_a_foreign_function_does_not_cut_the_tape_silently(x, call):
    with autograd.record():
        call(x.detach())
        try:
            y = (call(x) * x).sum()
        except mx.MXNetError as error:
            assert "recorded array" in str(error)
            return
    with pytest.raises(mx.MXNetError, match="no gradient"):
        y.backward()


def test_a_recorded_array_is_not_taken_for_a_parameter(x):
    with autograd.record(), pytest.raises(mx.MXNetError, match="recorded array"):
        nd.clip(x, x[0], 9)


def test_a_deep_copy_does_not_cut_the_tape_silently(x):
    with autograd.record():
        assert copy.deepcopy(x).grad is None
        with pytest.raises(mx.MXNetError, match="recorded array"):
            copy.deepcopy(x * 2)


def test_what_passes_no_gradient_may_be_read_while_recording(x):
    with autograd.record():
        assert np.asarray(nd.random.poisson(x) + 1).shape == np.shape(x) == (2,)
        assert np.asarray(x > 1).tolist() == [0, 1]


def test_numpys_functions_take_ndarrays(x):
    assert (np.mean(x), np.sum(x), np.std(x), np.max(x)) == (1.5, 3, 0.5, 2)
    with autograd.record():
        y = np.mean(x * x)
    y.backward()
    assert x.grad.tolist() == [1, 2]


def test_pytorch_takes_ndarrays(x):
    tensor, columns = torch.arange(6.0).reshape(2, 3), nd.array([2, 0], dtype="int32")
    assert tensor[torch.arange(2), columns].tolist() == [2, 3]
    assert isinstance(torch.ones(2) * x, nd.NDArray)
    for scope in (autograd.pause, autograd.record):
        with scope(), pytest.raises((TypeError, ValueError, RuntimeError)):
            torch.tensor([x, x])
