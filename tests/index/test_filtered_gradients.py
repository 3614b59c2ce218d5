"""Gradients through logits, temperature, filters and replace=False, against differences of the float64 reference."""

import numpy as np
import pytest
from index_reference import array, filtered_scores, log_probabilities, softmax

from mxsample import autograd, nd

OPTIONS = [{}, {"top_k": 5}, {"top_p": 0.97}, {"min_p": 0.02}]


def case(name, classes):
    values = np.random.default_rng(classes).standard_normal((3, classes))
    values[0, 2] = -np.inf
    return (values if name == "logits" else np.exp(values)), np.array([0.75, 1.0, 1.5])


def assert_gradients(variables, name, values, temperature, options, loss):
    """Compare with the slopes of `loss(scores)` along random directions, with the kept classes held fixed."""
    kept = filtered_scores(**{name: values}, temperature=temperature, **options) > -np.inf
    data_gradient, temperature_gradient = (variable.grad.asnumpy() for variable in variables)
    assert not data_gradient[~kept].any()

    def at(values, temperature):
        return loss(np.where(kept, filtered_scores(**{name: values}, temperature=temperature), -np.inf))

    rng = np.random.default_rng(0)
    for _ in range(3):
        step, warming = 1e-6 * rng.standard_normal(values.shape) * kept, 1e-6 * rng.standard_normal(3)
        slope = (at(values + step, temperature) - at(values - step, temperature)) / 2
        np.testing.assert_allclose((data_gradient * step).sum(), slope, rtol=1e-4)
        slope = (at(values, temperature + warming) - at(values, temperature - warming)) / 2
        np.testing.assert_allclose(temperature_gradient @ warming, slope, rtol=1e-4)


def marked(*values):
    variables = [array(value, np.float32) for value in values]
    for variable in variables:
        variable.attach_grad()
    return variables


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize("classes", [9, 300])
@pytest.mark.parametrize("name", ["logits", "data"])
def test_log_probabilities(name, classes, replace, options):
    values, temperature = case(name, classes)
    variables, head = marked(values, temperature), np.random.default_rng(1).random((3, 4))
    with autograd.record():
        drawn, log_probability = nd.random.categorical(
            **{name: variables[0]}, temperature=variables[1], shape=4, get_prob=True, replace=replace, **options
        )
    log_probability.backward(nd.array(head))

    def loss(scores):
        return (head * log_probabilities(scores, drawn.asnumpy(), replace)).sum()

    assert_gradients(variables, name, values, temperature, options, loss)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("name", ["logits", "data"])
def test_filter_probs(name, options):
    values, temperature = case(name, 9)
    variables, head = marked(values, temperature), np.random.default_rng(1).random((3, 9))
    with autograd.record():
        probabilities = nd.random.filter_probs(**{name: variables[0]}, temperature=variables[1], **options)
    probabilities.backward(nd.array(head))
    assert_gradients(variables, name, values, temperature, options, lambda scores: (head * softmax(scores)).sum())


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(("rows", "classes"), [(100, 6), (3, 3000)])
def test_logits_have_the_gradient_of_log_softmax_at_each_temperature(rows, classes, dtype):
    values = np.random.default_rng(0).standard_normal((rows, classes)).astype(dtype)
    logits = array(values)
    logits.attach_grad()
    for temperature in (1.0, 0.5, 0.0):
        with autograd.record():
            drawn, log_probability = nd.random.categorical(logits=logits, temperature=temperature, get_prob=True)
        log_probability.backward()
        chosen = drawn.asnumpy()[:, None] == np.arange(classes)
        expected = (chosen - softmax(filtered_scores(values, temperature=temperature))) / (temperature or 1)
        rounding = 20 * np.finfo(dtype).eps
        np.testing.assert_allclose(logits.grad.asnumpy(), expected, rtol=rounding, atol=rounding / 1000)


def test_drawing_every_class_of_far_apart_logits():
    (logits,) = marked([0, -1e4, -1e4, -np.inf])
    with autograd.record():
        drawn, log_probability = nd.random.categorical(logits=logits, shape=3, replace=False, get_prob=True)
    log_probability.backward()
    np.testing.assert_array_equal(logits.grad.asnumpy()[[*drawn.asnumpy(), 3]], [0, 0.5, -0.5, 0])


def test_filters_have_zero_gradient_and_one_temperature_gets_the_sum():
    logits, temperature, each, top_p = marked(case("logits", 9)[0], [0.5], [0.5] * 3, [0.9] * 3)
    for given in (temperature, each):
        with autograd.record():
            nd.random.filter_probs(logits=logits, temperature=given, top_p=top_p).max(axis=1).backward()
    assert not top_p.grad.asnumpy().any()
    np.testing.assert_allclose(temperature.grad.asnumpy(), each.grad.asnumpy().sum(), rtol=1e-5)
