"""Whatever a sampler is given, it ends, with a clean refusal or with draws that are numbers."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import mxsample as mx
from mxsample import nd
from mxsample.ops.random.declare.registration import DISTRIBUTIONS
from mxsample.ops.random.front import NAMESPACES

INF = math.inf
HOSTILE = [math.nan, INF, -INF, 0.0, -0.0, -1.0, 5e-324, 1e-40, 1e-5, 0.5, 1.0, 2.0, 7.0, 1e15, 3e38, 1e300, -1.7e308]
ELEMENTWISE = [
    name for name, law in DISTRIBUTIONS.items() if name in NAMESPACES["random"] and law.log_density and not law.event
]
OTHERS = {
    "dirichlet": (1, lambda alpha, shape: nd.random.dirichlet(alpha, shape)),
    "gumbel_softmax": (2, lambda logits, heat, shape: nd.random.gumbel_softmax(logits, heat, True, shape)),
    "multivariate_normal": (2, lambda mean, cov, shape: nd.random.multivariate_normal(mean, cov, shape)),
    "categorical": (1, lambda data, shape: nd.random.categorical(data, shape)),
    "multinomial": (2, lambda n, p, shape: nd.random.multinomial(n=n, p=p, shape=shape)),
    "choice": (1, lambda p, shape: mx.np.random.choice(2, shape, p=p)),
    "resample": (1, lambda weights, shape: nd.random.resample(weights, 3)),
    "rand_zipfian": (1, lambda classes, shape: nd.contrib.rand_zipfian(classes, 2, 10)[0]),
}
REARRANGING = ["shuffle", "permutation"]

numbers = st.sampled_from(HOSTILE)
shapes = st.sampled_from([None, (), 0, 3, (2, 0), (2, 2)])
blocks = arrays.arrays(
    np.float64, st.sampled_from([(0,), (1,), (2,), (2, 0), (0, 2), (0, 0), (2, 2)]), elements=numbers
)
operands = numbers | blocks


def outcome(function, *arguments, **keywords):
    """The draws, or None for a refusal, which must blame the input and not a loop that could not end."""
    try:
        draws = function(*arguments, **keywords).asnumpy()
    except mx.MXNetError as error:
        assert isinstance(error, ValueError | TypeError) and "rejected" not in str(error), error
        return None
    assert not np.isnan(draws).any()
    return draws


def test_no_sampler_is_left_out():
    ours = {name for space in NAMESPACES.values() for name, f in space.items() if f.__module__.startswith("mxsample")}
    spellings = {"rand", "randn", "uniform_n", "normal_n", *(name for name in ours if name.endswith("_like"))}
    no_samplers = {"sobol", "key", "split", "fold_in", "filter_probs", "refused_rows", "warm_up"}
    no_samplers |= {"Table", "verify_draft"}  # They take no batch of parameters, and have tests of their own.
    assert ours - spellings - no_samplers - set(DISTRIBUTIONS) <= {*OTHERS, *REARRANGING}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ELEMENTWISE)
def test_every_combination_of_hostile_numbers(name, dtype):
    law, function = DISTRIBUTIONS[name], getattr(nd.random, name)
    dtype = "int64" if name == "randint" else dtype
    pool = HOSTILE if len(law.parameters) < 3 else [math.nan, INF, -INF, 0.0, -1.0, 5e-324, 2.0, 3e38, -1e300, 1e308]
    accepted = 0
    for parameters in itertools.product(pool, repeat=len(law.parameters)):
        draws = outcome(function, *parameters, shape=20, dtype=dtype)
        assert draws is None or not np.isnan(parameters).any(), parameters
        accepted += draws is not None
    assert accepted


@pytest.mark.parametrize("name", ELEMENTWISE)
@settings(max_examples=30)
@given(data=st.data(), shape=shapes)
def test_elementwise_samplers(name, data, shape):
    parameters = [data.draw(operands) for _ in DISTRIBUTIONS[name].parameters]
    draws = outcome(getattr(nd.random, name), *parameters, shape=shape)
    assert draws is None or not draws.size or not any(np.isnan(parameter).any() for parameter in parameters)


@pytest.mark.parametrize("name", OTHERS)
@settings(max_examples=100)
@given(data=st.data(), shape=shapes)
def test_other_samplers(name, data, shape):
    count, function = OTHERS[name]
    parameters = [data.draw(operands) for _ in range(count)]
    draws = outcome(function, *parameters, shape)
    if name != "rand_zipfian":  # Its draws do not depend on the classes.
        assert draws is None or not draws.size or not any(np.isnan(parameter).any() for parameter in parameters)


@pytest.mark.parametrize("name", REARRANGING)
@given(block=blocks)
def test_rearranging_keeps_any_values(name, block):
    result = getattr(nd.random, name)(block).asnumpy()
    np.testing.assert_array_equal(np.sort(result, None), np.sort(block, None))


WITH_SERIES = {
    **{name: [[parameter.example[1]] * 2 for parameter in DISTRIBUTIONS[name].parameters] for name in ELEMENTWISE},
    "dirichlet": [[0.5, 2]],
    "gumbel_softmax": [[0.5, 2], 0.5],
    "multivariate_normal": [[0.5, 2], np.eye(2)],
    "multinomial": [7, [0.5, 2]],
}


@pytest.mark.parametrize("name", [name for name, parameters in WITH_SERIES.items() if parameters])
def test_a_series_is_an_array_and_a_mask_is_never_dropped(name):
    def draws(convert):
        arguments = [convert(value) if isinstance(value, list) else value for value in WITH_SERIES[name]]
        return getattr(nd.random, name)(*arguments, shape=3, key=mx.random.key(0)).asnumpy()

    np.testing.assert_array_equal(draws(lambda values: pd.Series(values, index=[7, 3])), draws(np.array))
    with pytest.raises(mx.MXNetError, match="mask"):
        draws(lambda values: np.ma.array(values, mask=[False, True]))


@pytest.mark.parametrize(
    ("call", "listed"),
    [
        (lambda: nd.random.normal([0], 1, axis=0), "normal: .* are: loc, scale, shape"),
        (lambda: mx.np.random.gamma(1, axis=0), "gamma: .* are: shape, scale, size"),
        (lambda: nd.random.bernoulli([0.5], axis=0), "^bernoulli: .* are: prob, shape"),
        (lambda: nd.random.gumbel_softmax([0.5], axis=0), "^gumbel_softmax: .* are: logits, temperature, hard"),
        (lambda: mx.np.random.multivariate_normal([0], [[1]], axis=0), "are: mean, cov, size"),
    ],
)
def test_a_hint_names_the_arguments_of_the_function_that_was_called(call, listed):
    with pytest.raises(TypeError, match=listed):
        call()
