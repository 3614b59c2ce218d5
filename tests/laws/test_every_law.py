"""What holds for every registered law: its draws agree with its density, which is finite at each of them."""

import contextlib
import itertools
import math

import numpy as np
import pytest
from exact import assert_counts, assert_mean
from laws.families import variables

import mxsample as mx
from mxsample import autograd, nd
from mxsample.engine.kernels.validation import POSITIVE
from mxsample.engine.registry import find_op
from mxsample.ndarray.eager import function
from mxsample.ops.random.declare.registration import DISTRIBUTIONS
from mxsample.ops.random.declare.spelling import spelling_of

LAWS = {name: law for name, law in DISTRIBUTIONS.items() if law.has_density}
SCALAR = [name for name, law in LAWS.items() if not law.event]
CONTINUOUS = [name for name in SCALAR if not LAWS[name].discrete]
ADAPTED = {
    "bernoulli": nd.random.bernoulli,
    "bernoulli_by_logit": lambda logit, **rest: nd.random.bernoulli(logit=logit, **rest),
    "randint": lambda *bounds, **rest: nd.random.randint(*bounds, **rest | {"dtype": "int64"}),
}

SIZES = [1e-30, 1e-10, 1e-3, 0.05, 0.3, 1, 2.5, 40, 1e4, 1e10, 1e30]


def draws_of(name, *parameters, shape=None, dtype=None):
    spelling = spelling_of(LAWS[name])
    if name in ADAPTED or find_op(f"_sample_{spelling.stem}"):
        sampler = ADAPTED.get(name) or function(f"_sample_{spelling.stem}", nd.NDArray)
        return sampler(*parameters, shape=shape, dtype=dtype)
    return function(spelling.numpy_operator, nd.NDArray)(*parameters, size=shape, dtype=dtype)


def log_density_of(name, sample, *parameters):
    return function(f"_npi_{name}_log_prob", nd.NDArray)(sample, *parameters)


def typical(parameter):
    """Never 1, at which a scale and a rate are alike."""
    value = 0.2 * parameter.example[0] + 0.8 * parameter.example[1]
    return math.floor(value) if parameter.domain.whole else value


@pytest.mark.parametrize("name", SCALAR)
def test_draws_follow_the_declared_density(name):
    parameters = [typical(parameter) for parameter in LAWS[name].parameters]
    pilot, draws = (draws_of(name, *parameters, shape=count, dtype="float64").asnumpy() for count in (400, 20_000))

    def density(x):
        return np.exp(log_density_of(name, x.astype(np.float64), *parameters).asnumpy())

    if LAWS[name].discrete:
        values = np.unique(pilot)[:12]
        counts, masses = (draws == values[:, None]).sum(1), density(values)
    else:
        edges, (nodes, weights) = np.quantile(pilot, np.linspace(0.05, 0.95, 19)), np.polynomial.legendre.leggauss(16)
        halves = np.diff(edges) / 2
        counts, masses = (
            np.histogram(draws, edges)[0],
            density(edges[:-1, None] + np.outer(halves, nodes + 1)) @ weights,
        )
        masses *= halves
    rest = 1 - masses.sum()
    assert rest > -1e-9
    assert_counts(np.append(counts, draws.size - counts.sum()), np.append(masses, max(rest, 0)))


@pytest.mark.parametrize("name", [name for name, law in LAWS.items() if law.event])
def test_the_score_of_a_vector_law_has_mean_zero(name):
    law, count = LAWS[name], 20_000
    rows = [typical(p) * (np.array([1, 2, 3]) if p.axes else 1) for p in law.parameters]
    marked = variables([np.tile(row, (count, 1)) if np.ndim(row) else np.full(count, row) for row in rows])
    draws = draws_of(name, *marked, dtype="float64")
    with autograd.record():
        log_density = log_density_of(name, draws, *marked)
    log_density.backward()
    assert np.isfinite(log_density.asnumpy()).all()
    for parameter, variable in zip(law.parameters, marked, strict=True):
        for column in () if parameter.domain.whole else variable.grad.asnumpy().reshape(count, -1).T:
            assert_mean(column, 0)


def accepted_rows(name, dtype, values_of):
    """Some combinations of each parameter's values that the law takes, and for which it has a density."""
    domains, rows = [parameter.domain for parameter in LAWS[name].parameters], []
    combinations = list(itertools.product(*([v for v in values_of(d) if d.low <= v <= d.high] for d in domains)))
    for place in np.random.default_rng(0).permutation(len(combinations))[:400]:
        row = [np.full((1, 1), value, np.float64) for value in combinations[place]]
        with contextlib.suppress(mx.MXNetError):
            log_density_of(name, draws_of(name, *row, shape=None if row else 1, dtype=dtype).astype("float64"), *row)
            rows.append(combinations[place])
    return np.array(rows, np.float64).reshape(len(rows), -1)


def at_own_draws(name, rows, dtype):
    """The draws, their float64 log-densities, and those's gradients to the draws and to each parameter."""
    columns = [np.repeat(column[:, None], 64, 1) for column in rows.T]
    draws = draws_of(name, *columns, shape=None if columns else (1, 64), dtype=dtype).astype("float64")
    marked = variables(columns)
    draws.attach_grad()
    with autograd.record():
        log_density = log_density_of(name, draws, *marked)
    log_density.backward()
    return [array.asnumpy() for array in (draws, log_density, draws.grad, *(variable.grad for variable in marked))]


def assert_finite(name, rows, arrays):
    draws, law = arrays[0], LAWS[name]
    # A location or a scale can make a law too narrow for a dtype. Its density is then beyond every float at the one
    # value to which all its draws round. Shapes have no such excuse.
    is_unresolved = (draws == draws[:, :1]).all(1) & any(p.domain.in_output_units for p in law.parameters)
    is_unresolved &= law.name not in ("gamma", "rayleigh")
    if name == "kumaraswamy":  # Its slope by x is about b / (x log(x)), which for a large b is beyond every float too.
        arrays[2] = np.where(draws < 1e-290, 0, arrays[2])
    found = [
        (place, rows[row].tolist(), float(draws[row][~np.isfinite(array[row])][0]))
        for place, array in enumerate(arrays)
        for row in np.flatnonzero(~np.isfinite(array).all(1) & ~is_unresolved)
    ]
    assert not found, f"{name}: {len(found)} of (result, parameters, draw), as {found[:: len(found) // 6 + 1]}"


def whole_range(domain):
    """Up to where a derivative, such as that of a shape's logarithm or of z**2 by a scale, is itself beyond float64."""
    return [0, *SIZES, *(-size for size in SIZES[::3]), *[1e-300, 1e-100, 1e100] * (domain is POSITIVE)]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", CONTINUOUS)
def test_own_draws_have_a_finite_log_density_and_gradient(name, dtype):
    rows = accepted_rows(name, dtype, whole_range)
    assert_finite(name, rows, at_own_draws(name, rows, dtype))


@pytest.mark.parametrize("name", CONTINUOUS)
def test_the_whole_gradient_of_an_entropy_estimate_is_finite_in_float32(name):
    rows = accepted_rows(name, "float32", lambda domain: [-1, 0, 1e-3, 0.05, 0.3, 1, 2.5, 40])
    marked = variables([np.repeat(column[:, None], 64, 1) for column in rows.T], "float32")
    with autograd.record():
        draws = draws_of(name, *marked, shape=None if marked else (1, 64))
        log_density = log_density_of(name, draws, *marked)
    if marked:
        log_density.backward()
    assert_finite(name, rows, [array.asnumpy() for array in (draws, log_density, *(each.grad for each in marked))])
