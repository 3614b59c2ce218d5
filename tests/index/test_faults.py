"""Index draws at the limits of a dtype and of memory, and the words of their refusals."""

import functools
import tracemalloc

import numpy as np
import pytest
from index_reference import array, softmax

import mxsample as mx
from mxsample import autograd, nd

categorical = nd.random.categorical


@pytest.mark.parametrize("options", [{}, {"top_p": 1}, {"replace": False}], ids=str)
def test_a_float16_gradient_that_would_overflow_is_refused(options):
    logits = array(np.random.default_rng(0).standard_normal((16, 50_257)), "float16")
    logits.attach_grad()
    with autograd.record():
        _, log_prob = categorical(nd.softmax(logits), get_prob=True, key=mx.random.key(0), **options)
    with pytest.raises(ValueError, match=r"data\[\d+, \d+\] is .*float16: pass logits="):
        log_prob.backward()
    with autograd.record():
        drawn, log_prob = categorical(logits=logits, get_prob=True, **options)
    log_prob.backward()
    expected = -softmax(logits.asnumpy().astype(np.float64))
    expected[np.arange(16), drawn.asnumpy()] += 1
    np.testing.assert_allclose(logits.grad.asnumpy(), expected, atol=1e-3)


def test_a_list_of_logits_keeps_its_digits():
    drawn = categorical(logits=[-1e8, -1e8 + 3], shape=20_000, key=mx.random.key(0))
    assert drawn.asnumpy().mean() == pytest.approx(1 / (1 + np.exp(-3)), abs=0.006)


@pytest.mark.parametrize("options", [{}, {"temperature": 1}], ids=str)
@pytest.mark.parametrize("shape", [(2**20, 4), (2**10, 2**12), (32, 2**17)])
def test_integer_weights_are_not_widened_all_at_once(shape, options, request):
    # Another thread might take its first part, and with it its temp space, only in the call that is measured.
    request.addfinalizer(functools.partial(mx.set_num_threads, mx.get_num_threads()))
    mx.set_num_threads(1)
    counts, key = np.random.default_rng(0).integers(1, 200, shape, np.uint8), mx.random.key(1)
    dtype = "uint8" if shape[1] < 256 else "int32"
    expected = categorical(counts.astype(np.float64), dtype=dtype, key=key, **options)
    categorical(counts, dtype=dtype, key=key, **options)
    tracemalloc.start()
    drawn = categorical(counts, dtype=dtype, key=key, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < counts.size + 2**21
    np.testing.assert_array_equal(drawn.asnumpy(), expected.asnumpy())


def test_hints_name_the_arguments_of_the_caller():
    with pytest.raises(TypeError, match=r"choice: there is no parameter 'axis'.*: a, size, replace, p, ctx, out, key$"):
        mx.np.random.choice(3, axis=0)
    for function in (categorical, nd.random.filter_probs, nd.random.multinomial, mx.npx.random.categorical):
        with pytest.raises(TypeError, match=r"no parameter 'topk'.* logits, temperature, top_k"):
            function(nd.ones(3), topk=2)
    for population in ("abc", [[1], [2, 3]]):
        with pytest.raises(TypeError, match="choice: a must be an array of numbers or an int"):
            mx.np.random.choice(population)


@pytest.mark.parametrize("name", ["data", "logits"])
def test_a_row_whose_length_keeps_changing(name):
    values = np.random.default_rng(0).random(140_000, np.float32)
    for classes in (5, 1, 16, 17, 256, 257, 3000, 131_072, 140_000, 9):
        mx.random.seed(classes)
        drawn, logs = categorical(**{name: values[:classes]}, shape=3, get_prob=True)
        mx.random.seed(classes)
        expected = categorical(**{name: np.tile(values[:classes], (2, 1))}, shape=3, get_prob=True)
        assert drawn.tolist() == expected[0][0].tolist() and logs.tolist() == expected[1][0].tolist()
        mx.random.seed(classes)
        assert categorical(**{name: values[:classes]}).tolist() == drawn.tolist()[:1]
    with pytest.raises(ValueError, match=rf"{name}\[20\] is nan"):
        categorical(**{name: np.float32([1] * 20 + [np.nan])}, shape=3, get_prob=True)
    categorical(**{name: values[:10]}, dtype="uint8")
    with pytest.raises(ValueError, match="holds at most 255 classes"):
        categorical(**{name: values[:300]}, dtype="uint8")
