"""`mx.default_rng` beside NumPy's own generator, and under SciPy."""

import collections
import copy
import inspect
import itertools
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from exact import assert_counts, assert_follows, assert_independent, assert_neighbours_independent
from processes import run_source
from scipy import stats
from scipy.stats import sampling

import mxsample as mx

METHODS = [name for name in dir(np.random.Generator) if not name.startswith("_") and name != "bit_generator"]
LAWS = {
    "beta": ((0.4, 3), stats.beta(0.4, 3)),
    "binomial": ((40, 0.3), stats.binom(40, 0.3)),
    "chisquare": ((3.5,), stats.chi2(3.5)),
    "exponential": ((2.5,), stats.expon(0, 2.5)),
    "f": ((3, 7), stats.f(3, 7)),
    "gamma": ((2.5, 3), stats.gamma(2.5, 0, 3)),
    "geometric": ((0.2,), stats.geom(0.2)),
    "gumbel": ((1, 2), stats.gumbel_r(1, 2)),
    "hypergeometric": ((30, 50, 20), stats.hypergeom(80, 30, 20)),
    "integers": ((-3, 40), stats.randint(-3, 40)),
    "laplace": ((1, 2), stats.laplace(1, 2)),
    "logistic": ((1, 2), stats.logistic(1, 2)),
    "lognormal": ((1, 0.5), stats.lognorm(0.5, 0, np.e)),
    "logseries": ((0.7,), stats.logser(0.7)),
    "negative_binomial": ((2.5, 0.3), stats.nbinom(2.5, 0.3)),
    "noncentral_chisquare": ((3, 2), stats.ncx2(3, 2)),
    "noncentral_f": ((3, 9, 2), stats.ncf(3, 9, 2)),
    "normal": ((1, 2), stats.norm(1, 2)),
    "pareto": ((3,), stats.lomax(3)),
    "poisson": ((4.5,), stats.poisson(4.5)),
    "power": ((3,), stats.powerlaw(3)),
    "random": ((), stats.uniform()),
    "rayleigh": ((2,), stats.rayleigh(0, 2)),
    "standard_cauchy": ((), stats.cauchy()),
    "standard_exponential": ((), stats.expon()),
    "standard_gamma": ((0.7,), stats.gamma(0.7)),
    "standard_normal": ((), stats.norm()),
    "standard_t": ((4,), stats.t(4)),
    "triangular": ((-1, 0, 3), stats.triang(0.25, -1, 4)),
    "uniform": ((-1, 3), stats.uniform(-1, 4)),
    "vonmises": ((0, 2), stats.vonmises(2)),
    "wald": ((2, 3), stats.invgauss(2 / 3, 0, 3)),
    "weibull": ((1.5,), stats.weibull_min(1.5)),
    "zipf": ((4.5,), stats.zipf(4.5)),
}
WORDS = np.array(["ash", "elm", "fir", "oak"])
TABLE = np.arange(24.0).reshape(2, 3, 4)


@pytest.fixture
def rng():
    return mx.default_rng(0)


def form(result):
    return type(result), np.shape(result), np.asarray(result).dtype.kind, getattr(result, "dtype", None)


def outcome(generator, name, *arguments, **keywords):
    """The result's form, or the built-in class of the error."""
    try:
        return form(getattr(generator, name)(*copy.deepcopy(arguments), **copy.deepcopy(keywords)))
    except (ValueError, TypeError, NotImplementedError) as error:
        return next(kind for kind in (ValueError, TypeError, NotImplementedError) if isinstance(error, kind))


def assert_as_numpy(name, *arguments, **keywords):
    expected, rng = outcome(np.random.default_rng(0), name, *arguments, **keywords), mx.default_rng(0)
    for _ in range(3):  # Later calls take quicker paths.
        assert outcome(rng, name, *arguments, **keywords) == expected, (name, arguments, keywords)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="NumPy's methods have no signatures yet")
@pytest.mark.parametrize("name", sorted({*METHODS} - {"spawn"}))
def test_every_method_is_ours_and_has_numpys_signature(name, rng):
    def parameters(cls):
        return [(p.name, p.kind, p.default) for p in inspect.signature(getattr(cls, name)).parameters.values()]

    assert name in vars(type(rng))
    assert parameters(type(rng)) == parameters(np.random.Generator)


@pytest.mark.parametrize("name", LAWS)
def test_a_law_is_numpys(name, rng):
    arguments, law = LAWS[name]
    assert_follows(getattr(rng, name)(*arguments, size=20_000), law)
    for size in ((), 0, 3, [2, 3], np.int32(2), -1):
        assert_as_numpy(name, *arguments, size=size)


# One kernel serves every law's single draws. These have each kind of noise, rejection, and bits of their own.
@pytest.mark.parametrize("name", ["random", "normal", "standard_gamma", "beta", "poisson", "integers"])
def test_a_single_number_is_the_first_of_an_array(name):
    (arguments, _), (singly, in_arrays) = LAWS[name], (getattr(mx.default_rng(1), name) for _ in range(2))
    assert [singly(*arguments) for _ in range(300)] == [in_arrays(*arguments, size=3)[0] for _ in range(300)]
    assert_as_numpy(name, *arguments)
    for first in arguments[:1]:
        for given in ([first] * 3, np.array(first), np.array([first])[0], pd.Series([first] * 3)):
            for size in (None, (2, 3), 2):
                assert_as_numpy(name, given, *arguments[1:], size=size)


def test_single_draws_follow_parameters_that_keep_changing(rng):
    shapes = np.linspace(0.5, 9, 4000)
    assert_follows(np.array([rng.gamma(shape, 2) for shape in shapes]), stats.gamma(shapes, 0, 2))
    assert_follows(np.array([rng.normal(shape, shape) for shape in shapes]), stats.norm(shapes, shapes))
    assert_follows(np.array([rng.poisson(shape**3) for shape in shapes]), stats.poisson(shapes**3))


def test_one_call_is_independent_of_the_next(rng):
    assert_neighbours_independent([rng.random() for _ in range(20_000)], lags=(1, 2))
    assert_neighbours_independent(np.concatenate([rng.random(4) for _ in range(5000)]), lags=(1, 4))


def call(name, *arguments, **keywords):
    return pytest.param(name, arguments, keywords, id=name)


@pytest.mark.parametrize(
    ("name", "arguments", "keywords"),
    [
        *(call("integers", 2, dtype=dtype) for dtype in (int, bool, "uint8", np.bool_, float)),
        call("integers", 0, 2**64 - 1, 3, np.uint64, True),
        call("integers", 0, [2**64 - 1, 5], None, np.uint64, True),
        call("integers", np.array([127], np.int8), dtype=np.int8, endpoint=True),
        call("integers", 0, 257, dtype=np.uint8),
        call("integers", 5, 5),
        call("integers", 0, 0, 0),
        call("integers", 10.0),
        call("integers", [[1], [2]], [5, 6, 7]),
        *(call(name, 3, np.float32) for name in ("random", "standard_normal", "standard_exponential")),
        call("random", None, np.float32),
        call("random", 3, np.float16),
        call("random", 3, out=np.zeros(4)),
        call("random", out=np.zeros(4, np.float32)),
        call("random", out=np.zeros((2, 3), order="F")),
        call("standard_gamma", [1, 2, 3], out=np.zeros((2, 3))),
        *(call("choice", *arguments) for arguments in [(5,), (5, ()), (0,), (0, 0), (-1,), (2.5,), ([], 0), ([],)]),
        *(call("choice", a, size) for a in (WORDS, [None, None], TABLE, range(4)) for size in (None, (), (2, 2))),
        *(call("choice", TABLE, size, axis=-1, p=[0.1, 0.2, 0.3, 0.4]) for size in (None, (2, 5))),
        *(call("choice", 3, 2, False, p) for p in ([0.5, 0.5, 0], [1, 0, 0], [1, 1, 1], [0.5, 0.5], [1.5, -0.5, 0])),
        call("choice", 3, p=np.full(3, 1 / 3, np.float32)),
        call("choice", 3, 4, False),
        *(call("permutation", x) for x in (0, 5, 500, np.int16(500), WORDS, [1.5, 2], TABLE[:0], "ab")),
        call("permutation", TABLE, 3),
        *(call("permuted", x, axis=axis) for x in (TABLE, WORDS, TABLE[:, :0]) for axis in (None, 0, -1)),
        call("permuted", TABLE, out=TABLE.astype(np.float32)),
        *(call("shuffle", x) for x in ((1, 2), np.array(1), [], 3)),
        call("shuffle", [1, 2], 1),
        *(call("bytes", length) for length in (0, 13)),
        call("multinomial", 5, [0.2, 0.8]),
        call("multinomial", [[5], [6]], [[0.2, 0.8]] * 3, (4, 2, 3)),
        call("multinomial", 5, [0.7, 0.7, 0.1]),
        call("dirichlet", [1, 2, 0], (2, 4)),
        call("multivariate_normal", [0, 1], [[2, 1], [1, 2]], (2, 4), method="cholesky"),
        call("multivariate_normal", [0, 1], [[1, 2], [2, 1]], check_valid="ignore"),
        call("multivariate_normal", [0, 1], [[1, 2], [2, 1]], check_valid="raise"),
        call("multivariate_hypergeometric", [5, 6, 7], 4, (2, 4), "count"),
        call("multivariate_hypergeometric", [5, 6, 7], 19),
        *(call(name, 0) for name in ("gamma", "standard_gamma", "poisson")),
        *(call(name, 0, 2) for name in ("exponential", "weibull", "rayleigh")),
        *(
            call(name, 1, 0, 2)
            for name in ("normal", "gamma", "laplace", "logistic", "gumbel", "lognormal", "binomial")
        ),
        *(call(name, 1, 1, 2) for name in ("uniform", "binomial", "negative_binomial")),
        *(call(name, 1, -1) for name in ("normal", "gamma", "beta", "uniform")),
        call("normal", "one"),
    ],
)
def test_results_and_errors_have_numpys_form(name, arguments, keywords):
    assert_as_numpy(name, *arguments, **keywords)


def test_out_is_filled(rng):
    for out in (np.zeros((50, 100)), np.zeros((50, 100), np.float32, "F")):
        assert rng.standard_normal(dtype=out.dtype, out=out) is out
        assert_follows(out, stats.norm())


def test_a_shape_of_zero_gives_zero(rng):
    for drawn in (rng.gamma([0, 2], 3, (3000, 2)) / 3, rng.standard_gamma([0, 2], out=np.ones((3000, 2)))):
        assert not drawn[:, 0].any()
        assert_follows(drawn[:, 1], stats.gamma(2))


def test_a_nan_is_refused_with_its_place(rng):
    with pytest.raises(mx.MXNetError, match=r"scale\[1\] is nan"):
        rng.normal(0, [1, np.nan])
    for _ in range(3):
        with pytest.raises(mx.MXNetError, match="loc is nan"):
            rng.normal(np.nan)


def test_bytes_and_choices_are_uniform_or_weighted(rng):
    assert_counts(np.bincount(np.frombuffer(rng.bytes(50_001), np.uint8)), np.ones(256))
    assert_counts(np.unique(rng.choice(WORDS, 9000, p=[0.1, 0.2, 0.3, 0.4]), return_counts=True)[1], [1, 2, 3, 4])
    assert sorted(rng.choice(WORDS, 4, replace=False)) == list(WORDS)
    assert_follows(rng.integers([3] * 5000, 6, endpoint=True), stats.randint(3, 7))


def assert_all_orders_alike(orders, items):
    counts = collections.Counter(map(tuple, orders))
    assert counts.keys() == set(itertools.permutations(items))
    assert_counts(list(counts.values()), np.ones(len(counts)))


@pytest.mark.parametrize("dtype", ["uint8", ">f4", "M8[s]", "complex128", "U3", "T", object])
def test_every_order_is_equally_likely_for_any_dtype(dtype, rng):
    items = np.arange(3).astype(dtype)
    rows = np.tile(items, (600, 1))
    assert_all_orders_alike(rng.permuted(rows, axis=1), items)
    assert_all_orders_alike(rng.permuted(rows.T, axis=0).T, items)
    assert_all_orders_alike([rng.permutation(items[:, None])[:, 0] for _ in range(300)], items)
    column = rows.copy().reshape(-1)
    rng.shuffle(column[::-1])
    triples = collections.Counter(map(tuple, column.reshape(-1, 3)))
    assert_counts([triples[triple] for triple in itertools.product(items, repeat=3)], np.ones(27))
    assert collections.Counter(column) == dict.fromkeys(items, 600)


def test_slices_masks_and_sequences_are_shuffled_whole(rng):
    for axis in range(3):
        table = TABLE.copy()
        rng.shuffle(table, axis)
        np.testing.assert_array_equal(np.sort(table, axis), TABLE)
    masked = np.ma.masked_less(np.arange(500), 10)
    rng.shuffle(masked)
    assert sorted(masked.compressed()) == list(range(10, 500)) != list(masked.compressed())
    for items in ([[index] for index in range(50)], collections.deque(range(50))):
        before = list(items)
        rng.shuffle(items)
        assert sorted(items) == before != list(items)
    lines = rng.permuted(np.tile(np.arange(3000), (2, 1)), axis=1)
    np.testing.assert_array_equal(np.sort(lines), [np.arange(3000)] * 2)
    assert_independent(*lines)


def draws(rng):
    return [rng.random(), *rng.normal(size=3), rng.normal(), rng.poisson(9), rng.bit_generator.random_raw()]


def test_it_takes_numpys_seeds():
    seeds = [0, 2**200, [1, 2], np.arange(3), np.random.SeedSequence(5), np.random.Philox(1), np.random.RandomState(1)]
    streams = [draws(mx.default_rng(copy.deepcopy(seed))) for seed in [*seeds, np.random.default_rng(1)] * 2]
    assert streams[:8] == streams[8:]
    assert len({stream[0] for stream in streams} | {mx.default_rng().random() for _ in range(2)}) == 10
    with pytest.raises(ValueError, match="negative"):
        mx.default_rng(-1)
    rng = mx.default_rng(1)
    assert mx.default_rng(rng) is np.random.default_rng(rng) is rng


def test_its_state_is_its_own_and_can_be_saved_midway(rng):
    before = mx.random.get_state()
    draws(rng)
    state, copies = rng.bit_generator.state, [pickle.loads(pickle.dumps(rng)), copy.deepcopy(rng), mx.default_rng(9)]
    expected = [draws(rng) for _ in range(40)]
    rng.bit_generator.state = state
    copies[2].bit_generator.state = json.loads(json.dumps(state))
    for other in (rng, *copies):
        assert [draws(other) for _ in range(40)] == expected
    assert mx.random.get_state() == before


def test_children_and_the_bit_generator_have_streams_of_their_own(rng):
    jumped = type(rng)(rng.bit_generator.jumped())
    streams = [each.random(5000) for each in (*rng.spawn(2), jumped, np.random.Generator(rng.bit_generator), rng)]
    for pair in itertools.combinations(streams, 2):
        assert_independent(*pair)
    np.testing.assert_array_equal(streams[0], mx.default_rng(0).spawn(1)[0].random(5000))
    np.testing.assert_array_equal(streams[-1], mx.default_rng(0).random(5000))


def test_threads_never_repeat_each_other(rng):
    with ThreadPoolExecutor(4) as threads:
        parts = threads.map(lambda _: [x for _ in range(3000) for x in (rng.random(), *rng.random(2))], range(4))
        assert len({number for part in parts for number in part}) == 36_000


def test_the_callers_modes_do_not_reach_it(rng):
    with mx.autograd.record(), mx.gpu(0):
        drawn = rng.normal([1.0, 2.0])
    np.testing.assert_array_equal(drawn, mx.default_rng(0).normal([1.0, 2.0]))


def test_scipy_takes_it(rng):
    for law in (stats.norm(1, 2), stats.gamma(3), stats.poisson(4), stats.fisk(3)):
        assert_follows(law.rvs(5000, random_state=rng), law)
    np.testing.assert_array_equal(
        stats.norm.rvs(size=5, random_state=mx.default_rng(1)), mx.default_rng(1).normal(size=5)
    )

    def results():
        rng = mx.default_rng(2)
        error = stats.bootstrap((np.arange(100.0),), np.mean, n_resamples=500, rng=rng).standard_error
        assert error == pytest.approx(2.887, rel=0.15)
        urn = sampling.DiscreteAliasUrn([0.5, 0.5], random_state=rng)
        return [
            error,
            *stats.qmc.Sobol(2, rng=rng).random(1)[0],
            *urn.rvs(20),
            stats.wishart.rvs(3, 1, random_state=rng),
        ]

    assert results() == results()


def test_a_law_that_is_registered_later_becomes_a_method():
    source = """
        import mxsample as mx
        from mxsample.extend import POSITIVE, Distribution, Parameter

        def draw(uniform, width):
            return 10 + width * uniform

        def slope(x, width):
            return (x - 10) / width

        rng = mx.default_rng(0)
        parameters = (Parameter("width", POSITIVE),)
        mx.register_distribution(Distribution("beyond_ten", "Draw.", parameters, draw, derivative=slope))
        drawn = rng.beyond_ten(width=2, size=1000)
        print(drawn.dtype, round(drawn.min()), round(drawn.max()), type(rng.beyond_ten(2)).__name__)
    """
    assert run_source(source).split() == ["float64", "10", "12", "float"]
