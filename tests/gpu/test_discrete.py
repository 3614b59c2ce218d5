"""The discrete samplers give the cpu's draws on the gpu, on every branch, and refuse what the cpu refuses."""

import numpy as np
import pytest
from gpu.compare import same_on_both, same_refusal

import mxsample as mx
from mxsample import nd

RNG = np.random.default_rng(0)
SIZES, CHANCES = np.ceil(10 ** RNG.uniform(0, 3, 3000)), RNG.uniform(0.01, 1, 3000)
SIZES[::9] = 10 ** RNG.integers(4, 12, SIZES[::9].size)
NAN = float("nan")


def array(values, dtype="float64"):
    return nd.array(np.asarray(values, dtype), dtype=dtype)


def with_every_keying(draw, rows):
    """The draws from the generator, from a key for each row, and as a shard whose positions pass 2**32."""
    keys = None, mx.random.split(mx.random.key(1), rows), array([5, 6, 2**32 - 1, 0], "uint32")
    return [draw(key) for key in keys]


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("poisson", [SIZES * CHANCES]),
        ("binomial", [SIZES, CHANCES]),
        ("negative_binomial", [SIZES / 3, CHANCES]),
        ("geometric", [CHANCES**7]),
        ("hypergeometric", [SIZES, SIZES[::-1], np.floor(SIZES * CHANCES)]),
    ],
)
def test_laws(name, parameters):
    def draw(key):
        return getattr(nd.random, name)(*map(array, parameters), shape=3, dtype="int64", key=key)

    same_on_both(lambda: with_every_keying(draw, len(SIZES)))


@pytest.mark.parametrize(("rows", "classes", "shape"), [(3000, 3, None), (40, 21, 7), (3, 1025, None), (1, 1, 5)])
def test_counts(rows, classes, shape):
    weights = RNG.random((rows, classes)) ** 5 * (np.arange(classes) % 7 != 2)
    weights[0] = weights[0] / weights[0].max() * 1.7e308  # Its total overflows.

    def draw(key):
        return nd.random.multinomial(array(SIZES[:rows]), array(weights), shape, "int64", key=key)

    same_on_both(lambda: with_every_keying(draw, rows))


def test_urns():
    colors = np.floor(10 ** np.random.default_rng(0).uniform(-0.5, 3, (40, 7)))

    def draw(key):
        return nd.random.multivariate_hypergeometric(array(colors), array(colors.sum(1) // 3), 3, "int64", key=key)

    same_on_both(lambda: with_every_keying(draw, len(colors)))


@pytest.mark.parametrize("n", [0, 3, 4, 4 * 10**15])
def test_counts_by_numpys_rule(n):
    pvals = [[0.2, 0.2, 0.1], [0.5, 0.499999, 0], [0, 0, 0]]
    same_on_both(lambda: mx.np.random.multinomial(n, array(pvals), (99, 3), get_prob=True))


@pytest.mark.parametrize(("name", "shape"), [("prob", None), ("prob", 5), ("logit", 5)])
def test_bernoulli(name, shape):
    """Some of these draws tie in their first 16 bits."""
    values = RNG.random((101, 601), np.float32) * (1 if name == "prob" else -2)

    def draw(key):
        return nd.random.bernoulli(**{name: array(values, "float32")}, shape=shape, key=key)

    same_on_both(lambda: with_every_keying(draw, len(values)), tolerance=0)


@pytest.mark.parametrize("axes", [(), (1,)])
def test_dropout(axes):
    data = RNG.random((9, 5, 33))
    same_on_both(lambda: with_every_keying(lambda key: nd.Dropout(nd.array(data), 0.3, "always", axes, key=key), 9), 0)


@pytest.mark.parametrize("span", [1, 1000, 8000, 8193, 2**31 + 1, 2**32, 2**32 + 1, 3 * 2**61, 2**64])
def test_randint(span):
    low = -span // 2
    same_on_both(
        lambda: with_every_keying(lambda key: nd.random.randint(low, low + span, (9, 301), "int64", key=key), 9)
    )


def test_randint_of_arrays():
    high = np.append(SIZES[:50].astype(np.int64), 3 * 2**61)
    same_on_both(lambda: with_every_keying(lambda key: nd.random.randint(-3, high, 41, "int64", key=key), len(high)))


@pytest.mark.parametrize("length", [0, 1, 2, 5000, 2**17 + 1])
def test_shuffle(length):
    same_on_both(lambda: [nd.random.permutation(length), nd.random.shuffle(nd.arange(2 * length).reshape((length, 2)))])


def test_unique_zipfian():
    same_on_both(lambda: nd._internal._sample_unique_zipfian(range_max=500, shape=(70, 200)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nd.random.poisson(array([1, NAN, -1]), 3, "int64"), "lam[1] is nan"),
        (lambda: nd.random.binomial(array([3, 2.5]), array([0.5, 0.5]), 3, "int64"), "n[1] is 2.5"),
        (lambda: nd.random.negative_binomial(array([3, 3]), array([0.5, NAN]), 3, "int64"), "p[1] is nan"),
        (lambda: nd.random.multinomial(array([9, -1]), array([1, 1]), 3, "int64"), "n[1] is -1"),
        (lambda: nd.random.multinomial(999, array([[1, 1], [NAN, -1]]), 3, "int64"), "p[1, 0] is nan"),
        (lambda: nd.random.multinomial(9, array([[1, 1], [0, 0]]), 3, "int64"), "p[1, :] sums to 0"),
        (lambda: nd.random.multinomial(9, array([[1, 1], [0, 0]]), 0, "int64"), "p[1, :] sums to 0"),
        (lambda: mx.np.random.multinomial(9, array([0.5, 0.3, 0.9])), "pvals sums to 1.7"),
        (lambda: nd.random.bernoulli(nd.array([0.5, 1.5, NAN]), 3), "prob[1] is 1.5"),
        (lambda: nd.random.bernoulli(logit=nd.array([0.5, NAN]), shape=3), "logit[1] is nan"),
        (lambda: nd.random.randint(3, [4, 3, 0], 2, "int64"), "high is 3 at [1]"),
        (lambda: nd.random.randint(0, array([4, 0.5]), 2, "int64"), "high[1] is 0.5"),
    ],
)
def test_refusals(call, message):
    assert message in same_refusal(call)


@pytest.mark.parametrize(("classes", "scale"), [(4096, 1), (4097, 1e305), (9001, 1e-320)])
def test_counts_of_rows_that_spread_over_many_blocks(classes, scale):
    weights = np.random.default_rng(0).integers(0, 9, (3, classes)) * scale
    totals = np.array([10**9, classes + 1, classes], "int64")
    (counts,) = same_on_both(
        lambda: nd.random.multinomial(array(totals, "int64"), array(weights, "float64"), 2, "int64")
    )
    assert (counts.sum(-1) == totals[:, None]).all()
    same_on_both(lambda: mx.np.random.multinomial(10**6, np.full(classes, 0.5 / classes)))
    assert "sums to 0" in same_refusal(lambda: nd.random.multinomial(9, array(weights * 0), 1, "int64"))
