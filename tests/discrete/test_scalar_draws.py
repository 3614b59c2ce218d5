"""What makes the scalar draws exact, checked more finely than any sample could, and that batches give the same."""

import functools

import mpmath
import numpy as np
import pytest
from processes import run_source
from scipy import stats

import mxsample as mx
from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.dtypes import FLOAT64, INT64, UINT64
from mxsample.engine.kernels.language import BufferOf
from mxsample.engine.kernels.precision import specialise
from mxsample.ops.random.bits.words import integer_below
from mxsample.ops.random.declare.registration import DISTRIBUTIONS
from mxsample.ops.random.discrete import variates
from mxsample.ops.random.discrete.variates import BINOMIAL, INVERSION_LIMIT, POISSON, SUBSTREAM, propose, sure_below

REALS = BufferOf(FLOAT64)
MEANS = [*np.linspace(INVERSION_LIMIT, INVERSION_LIMIT + 3, 31), *np.geomspace(44, 1e15, 60)]
# Nearer the ends, the candidates are so far out that their masses vanish beside the hat.
UNIFORMS = np.linspace(-0.49999, 0.49999, 20_001)


@functools.cache
def prober(variate):
    shape, log_mass = variates.poisson_shape if variate is POISSON else variates.binomial_shape, variate.log_mass

    def probe(count, n, p, uniforms, out):
        for i in range(count):
            k, hat = propose(uniforms[i], n * p, shape(p))
            out[i], out[count + i], out[2 * count + i] = k, hat, log_mass(k, (n, p))
            out[3 * count + i] = sure_below(uniforms[i], n * p, shape(p))

    return compile_kernel(probe, INT64, FLOAT64, FLOAT64, REALS, REALS)


def probe(n, p, uniforms=UNIFORMS):
    """For each uniform: the candidate, the hat, the logarithm of the mass, and the squeeze."""
    out = np.empty((4, len(uniforms)))
    prober(POISSON if p == 1 else BINOMIAL)(len(uniforms), n, p, uniforms, out)
    return out


@pytest.mark.parametrize("p", [1, 0.5, 0.49, 0.4, 0.3, 0.2, 0.1, 0.02, 1e-4, 1e-12])
def test_the_mass_lies_between_the_squeeze_and_the_hat(p):
    for mean in MEANS:
        n = mean if p == 1 else np.ceil(mean / p)
        if n <= variates.LARGEST_COUNT:
            _, hat, log_mass, squeeze = probe(n, p)
            accepted = np.exp(log_mass) / hat
            # The margin covers what the ratio can change by between two of the uniforms.
            assert accepted.max() < 0.9995, (n, p)
            assert (accepted >= 1.0005 * squeeze).all(), (n, p)
            assert accepted.mean() > 0.75


@pytest.mark.parametrize(("n", "p"), [(40.3, 1), (777.7, 1), (81, 0.5), (4321, 0.01), (5000, 0.4)])
def test_the_accepted_candidates_have_the_exact_masses(n, p):
    """The hat is the inverse of the slope of the candidates, so a candidate's uniforms times its chance is its mass."""
    candidates, hat, log_mass, _ = probe(n, p, (np.arange(2_000_000) + 0.5) / 2_000_000 - 0.5)
    near = (candidates >= 0) & (candidates < 10_000)
    masses = np.bincount(candidates[near].astype(int), (np.exp(log_mass) / hat)[near])
    law = stats.poisson(n) if p == 1 else stats.binom(n, p)
    np.testing.assert_allclose(masses / masses.sum(), law.pmf(np.arange(len(masses))), atol=1e-6)


@pytest.mark.parametrize(
    ("n", "p"), [(40, 1), (1e6, 1), (4e15, 1), (80, 0.5), (1e9, 0.25), (4e15, 0.5), (2.0**51, 2.0**-45)]
)
def test_the_acceptance_test_keeps_its_precision(n, p):
    candidates, _, log_mass, _ = probe(n, p, np.linspace(-0.47, 0.47, 25))

    def exact(k):
        if p == 1:
            return k * mpmath.log(n) - mpmath.loggamma(k + 1)
        return k * mpmath.log(mpmath.mpf(p) / (1 - p)) - mpmath.loggamma(k + 1) - mpmath.loggamma(n - k + 1)

    with mpmath.workdps(50):
        expected = [float(exact(mpmath.mpf(k)) - exact(mpmath.mpf(candidates[12]))) for k in candidates]
    np.testing.assert_allclose(log_mass - log_mass[12], expected, atol=2e-12 + 2e-15 * np.sqrt(n * p), rtol=0)


_draw_poisson = POISSON.draw


def one_by_one(key, count, rate, out):
    for position in range(count):
        out[position] = _draw_poisson(key, position, SUBSTREAM, (rate, 1.0))


@pytest.mark.parametrize("rate", [0.003, 7, 39.5, 41, 1e9])
def test_batches_give_what_the_scalar_draw_gives(rate):
    key, expected = mx.random.key(0), np.empty(100_000)
    kernel = compile_kernel(one_by_one, UINT64, INT64, FLOAT64, REALS)
    kernel(int(key.asnumpy().view(np.uint64)[0]), len(expected), rate, expected)
    np.testing.assert_array_equal(mx.nd.random.poisson(rate, len(expected), "int64", key=key).asnumpy(), expected)


def test_the_tail_beyond_the_table_is_drawn():
    """The table of this rate holds only 0, since all else has a mass of less than 2**-24."""
    ones = sum(int(mx.nd.random.poisson(5e-8, 10**7, dtype="uint8").asnumpy().sum()) for _ in range(40))
    assert 3 <= ones <= 45  # 20 are expected.


def below_a_thousand(key, position, low):
    return low + np.float64(integer_below(key, position, np.uint64(1000)))


@pytest.mark.parametrize(
    ("draw", "value", "sampler"),
    [
        (DISTRIBUTIONS["bernoulli"].draw, 0.3, lambda **rest: mx.nd.random.bernoulli(0.3, **rest)),
        (DISTRIBUTIONS["bernoulli_by_logit"].draw, 0.7, lambda **rest: mx.nd.random.bernoulli(logit=0.7, **rest)),
        (below_a_thousand, -3.0, lambda **rest: mx.nd.random.randint(-3, 997, **rest)),
    ],
)
def test_tuned_samplers_give_what_their_scalar_functions_draw(draw, value, sampler):
    key, kernel = mx.random.key(0), compile_kernel(specialise(draw), UINT64, INT64, FLOAT64)
    expected = [kernel(int(key.asnumpy().view(np.uint64)[0]), position, value) for position in range(999)]
    np.testing.assert_array_equal(sampler(shape=999, key=key).asnumpy(), expected)


def test_the_stand_in_of_a_first_draw_gives_what_the_batch_routine_does(tmp_path):
    source = """
        import mxsample as mx

        key = mx.random.key(0)
        first, later = (mx.nd.random.binomial([30, 2**24 + 3], 0.9, 300_000, key=key).asnumpy() for _ in range(2))
        assert (first == later).all()
        print(first.mean(axis=1, dtype="float64").round()[0])
    """
    assert run_source(source, MXSAMPLE_CACHE_DIR=tmp_path).split() == ["27.0"]
