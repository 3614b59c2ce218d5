"""What a user's declaration gives, and how a faulty one is refused."""

import dataclasses

import numpy as np
import pytest
from exact import assert_follows, assert_independent, assert_neighbours_independent
from scipy import stats

import mxsample as mx
from mxsample import nd
from mxsample.engine import registry
from mxsample.extend import (
    CENTRED,
    FINITE,
    NORMAL,
    POSITIVE,
    RANDOM,
    SCALE,
    UNIFORM,
    Affine,
    Condition,
    Distribution,
    Domain,
    Example,
    Parameter,
    Values,
    apply,
    noise_source,
    same_shape,
)
from mxsample.ops.random.declare.registration import DISTRIBUTIONS
from mxsample.ops.random.front import NAMESPACES


def under_a_semicircle(t, u, radius):
    return 2 * t * radius if 4 * t * t + u * u < 1 and radius != 7 else np.nan


RADIUS = Parameter("radius", SCALE, 1, standard=1)
SEMICIRCLE = Distribution(
    "semicircle",
    "Draw from Wigner's semicircle law, by rejection.",
    (RADIUS,),
    under_a_semicircle,
    (CENTRED, UNIFORM),
    rejects=True,
    derivative=Affine(lambda head, z: (head * z,)),
)


@pytest.fixture(autouse=True)
def forget_registrations(monkeypatch):
    monkeypatch.setattr(registry, "_operators", dict(registry._operators))
    tables = [(table, dict(table)) for table in (DISTRIBUTIONS, *NAMESPACES.values(), vars(nd.random))]
    yield
    for table, before in tables:
        for name in table.keys() - before.keys():
            del table[name]


def test_a_rejection_sampler_gets_its_retries_and_its_contracts():
    mx.register_distribution(SEMICIRCLE)
    draws = nd.random.semicircle(3, shape=100_000)
    assert_follows(draws, stats.semicircular(scale=3))
    assert_neighbours_independent(draws)
    mx.test_utils.check_operator("_sample_semicircle")
    with pytest.raises(mx.MXNetError, match=r"the draw at \[1\] was rejected 4096 times"):
        nd.random.semicircle([1, 7])


def too_few(t, u):
    return t


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": "normal"}, "is taken"),
        ({"name": "os; x"}, "cannot be a name"),
        ({"numpy_name": "gamma"}, "is taken"),
        *(({part: name}, "reserved") for part in ("name", "numpy_name") for name in ("seed", "get_state", "set_state")),
        ({"doc": ""}, "add doc="),
        ({"forms": ("all",)}, "forms is"),
        ({"parameters": (Parameter("shape", POSITIVE),)}, "reserved"),
        ({"parameters": (RADIUS, RADIUS)}, "two parameters"),
        ({"parameters": (Parameter("radius", None),)}, "add a domain"),
        ({"parameters": (RADIUS, Parameter("other", POSITIVE))}, "add a default to other"),
        ({"parameters": (Parameter("radius", Domain(5, 6, "from 5 to 6")),)}, "add example="),
        ({"parameters": tuple(Parameter(name, POSITIVE) for name in "abcdefg")}, "the limit is 6"),
        ({"parameters": (Parameter("radius", SCALE),)}, "add standard="),
        ({"noise": ()}, "add noise="),
        ({"draw": too_few}, r"draw must be a Python function of \(centred, uniform, radius\)"),
        ({"draw": lambda t, u, radius: t}, "write it with def"),
        ({"event": "k"}, "add axes='k'"),
        ({"event": "K!"}, "letters or digits"),
        ({"event": "2"}, "drop standard="),
        ({"combine": too_few}, "add event="),
        ({"often_zero": "t"}, "must name an argument"),
        ({"derivative": None}, "add derivative="),
        ({"discrete": True}, "no derivative"),
        ({"score": too_few}, "add log_density="),
        ({"conditions": (Condition(too_few, "width", "wide"),)}, "blames 'width'"),
    ],
)
def test_a_faulty_declaration_is_refused_and_leaves_nothing(changes, message):
    before = len(registry._operators), len(DISTRIBUTIONS), *map(len, NAMESPACES.values())
    with pytest.raises(mx.MXNetError, match=message):
        mx.register_distribution(dataclasses.replace(SEMICIRCLE, **changes))
    assert (len(registry._operators), len(DISTRIBUTIONS), *map(len, NAMESPACES.values())) == before


def with_a_list(t, u, radius):
    return sum([t, u]) * str(radius)


def test_a_function_that_cannot_be_compiled_is_refused_at_its_first_call():
    mx.register_distribution(dataclasses.replace(SEMICIRCLE, name="listed", draw=with_a_list))
    with pytest.raises(mx.MXNetError, match="listed cannot be compiled"):
        nd.random.listed()


def halved(t):
    return mx.extend.log(t) / 2


def through_a_module(t, u, radius):
    return halved(np.abs(u)) * radius


def test_a_helper_that_is_called_through_its_module_gets_advice():
    mx.register_distribution(dataclasses.replace(SEMICIRCLE, name="dotted", draw=through_a_module))
    with pytest.raises(mx.MXNetError, match=r"write `from mxsample\.extend import log`"):
        nd.random.dotted()


def flat(x, radius):
    return -radius


def test_a_density_without_a_score_is_differentiated():
    mx.register_distribution(dataclasses.replace(SEMICIRCLE, name="scoreless", log_density=flat))
    radius = nd.ones(1)
    radius.attach_grad()
    with mx.autograd.record():
        density = nd.random_pdf_scoreless(nd.zeros(1), radius)
    density.backward()
    assert radius.grad.asscalar() == -density.asscalar()


def lengths(vectors):
    return apply("sum", vectors * vectors, axis=-1, keepdims=True) ** 0.5


def onto_the_sphere(z, centre, radius, dtype):
    return centre + radius * z / lengths(z)


def test_a_vector_law_gets_its_shapes_checks_and_gradients():
    parameters = (Parameter("centre", FINITE, axes="k"), Parameter("radius", POSITIVE, 1))
    doc = "Draw uniformly from a sphere."
    mx.register_distribution(
        Distribution("sphere", doc, parameters, noise=(NORMAL,), event="k", combine=onto_the_sphere)
    )
    points = nd.random.sphere([0, 0, 5], [1, 2], shape=20_000).asnumpy()
    assert points.shape == (2, 20_000, 3) and mx.np.random.sphere(np.ones((4, 2)), size=(5, 4)).shape == (5, 4, 2)
    assert_follows(points[1, :, 2], stats.uniform(3, 4))  # Archimedes' theorem.
    for name in ("_sample_sphere", "_npi_sphere"):
        mx.test_utils.check_operator(name)
    for arguments, message in (([[0, np.nan]], r"centre\[1\] is nan"), ([[0], -1], "radius is -1"), ([0], "no axes")):
        with pytest.raises(ValueError, match=message):
            nd.random.sphere(*arguments)


def spacing(e, scales):
    return e * scales


def spacing_derivative(x, scales):
    return x / scales


def running_sums(spacings, scales, dtype):
    return apply("_npi_cumsum", spacings, axis=-1)


def log_density_of_times(x, scales):
    before = apply("_npi_cumsum", apply("ones_like", x), axis=-1) - 1
    gaps = x - apply("_npi_roll", x, shift=1, axis=-1) * apply("sign", before)
    return -apply("sum", gaps / scales + apply("log", scales), axis=-1)


def test_a_vector_law_with_scalar_components_and_a_density():
    mx.register_distribution(
        Distribution(
            "arrivals",
            "Draw the times of events between which are exponential waits.",
            (Parameter("scales", POSITIVE, axes="k"),),
            spacing,
            (mx.extend.EXPONENTIAL,),
            derivative=spacing_derivative,
            event="k",
            combine=running_sums,
            log_density=log_density_of_times,
        )
    )
    times = nd.random.arrivals([2, 2, 2], shape=20_000, dtype="float64")
    assert_follows(times[:, 2], stats.gamma(3, scale=2))
    expected = -times.asnumpy()[:, 2] / 2 - 3 * np.log(2)
    np.testing.assert_allclose(nd.random_pdf_arrivals(times, [2, 2, 2], is_log=True).asnumpy(), expected)
    for name in ("_sample_arrivals", "_random_pdf_arrivals"):
        mx.test_utils.check_operator(name)


def test_an_operator_draws_from_its_stream():
    def compute(call):
        draw = noise_source(call, NORMAL, UNIFORM)

        def kernel(data, jittered, uniforms, stream):
            z, uniforms[...] = draw(stream)
            jittered[...] = data + z

        return kernel

    parts = {"infer_shape": same_shape, "num_outputs": 2, "cpu": compute, "examples": [Example(Values((4, 3)))]}
    mx.test_utils.check_operator(mx.register_op("jitter", doc="Adds noise.", resources=[RANDOM], **parts))
    jittered, uniforms = nd.op.jitter(nd.ones(50_000))
    assert_follows(jittered, stats.norm(1))
    assert_follows(uniforms, stats.uniform())
    assert_independent(jittered.asnumpy(), uniforms.asnumpy())
    mx.register_op("streamless", doc="Forgets its resource.", **parts)
    with pytest.raises(ValueError, match=r"add resources=\[RANDOM\]"):
        nd.op.streamless(nd.ones(2))
