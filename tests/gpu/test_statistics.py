"""The gpu's draws against their exact laws. The mock takes few, since the other tests hold it to the cpu's."""

import numpy as np
import pytest
from exact import assert_counts, assert_follows, assert_neighbours_independent
from gpu.devices import ON_DEVICE
from index_reference import array, count_orders, filtered_scores, logits_of_every_kind, softmax
from scipy import stats

from mxsample import nd

DRAWS = 2_000_000 if ON_DEVICE else 20_000


@pytest.fixture(autouse=True)
def on_gpu(gpu):
    with gpu:
        yield


@pytest.mark.parametrize(
    ("name", "parameters", "law"),
    [
        ("uniform", (-1, 3), stats.uniform(-1, 4)),
        ("normal", (1, 2), stats.norm(1, 2)),
        ("exponential", (3,), stats.expon(0, 3)),
        ("gamma", (0.4, 2), stats.gamma(0.4, 0, 2)),
        ("beta", (2, 0.5), stats.beta(2, 0.5)),
        ("poisson", (3,), stats.poisson(3)),
        ("poisson", (300,), stats.poisson(300)),
        ("binomial", (100, 0.3), stats.binom(100, 0.3)),
        ("randint", (-5, 1000), stats.randint(-5, 1000)),
    ],
)
def test_laws(name, parameters, law):
    draws = getattr(nd.random, name)(*parameters, shape=DRAWS).asnumpy()
    assert_follows(draws, law)
    assert_neighbours_independent(draws)


@pytest.mark.parametrize("options", [{}, {"top_k": 20}, {"top_p": 0.8}, {"min_p": 0.05}], ids=str)
def test_index_draws(options):
    logits = logits_of_every_kind(300)[3:4]
    drawn, _ = nd.random.categorical(logits=array(logits), shape=DRAWS, get_prob=True, **options)
    assert_counts(np.bincount(drawn.asnumpy()[0], minlength=300), softmax(filtered_scores(logits, **options)))


def test_orders_without_replacement():
    weights = np.float32([1, 0, 2, 3])
    drawn = nd.random.categorical(array(np.tile(weights, (DRAWS // 20, 1))), shape=2, replace=False)
    assert_counts(*count_orders(drawn.asnumpy(), weights))


def test_counts():
    weights = np.float32([1, 0, 2, 3, 4])
    counts = nd.random.multinomial(50, array(weights), DRAWS // 10).asnumpy()
    assert (counts.sum(1) == 50).all()
    assert_follows(counts[:, 3], stats.binom(50, 0.3))
