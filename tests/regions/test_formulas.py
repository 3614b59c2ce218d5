"""Every formula gives the bits of its operator's array code, so that no result depends on what has been compiled."""

import itertools

import numpy as np
import pytest
from tiers import compiled, never_compiled

import mxsample as mx
from mxsample import nd
from mxsample.engine.backend import backend_of
from mxsample.engine.kernels.language import BufferOf
from mxsample.engine.prepare import Call, in_mode, infer_specs, prepare, values_of
from mxsample.engine.regions.kernels import kernel_of
from mxsample.engine.regions.region import Region
from mxsample.engine.regions.terms import ArrayOperand, NumberOperand
from mxsample.engine.registry import operators
from mxsample.engine.spec import spec_of

EDGES = [0, -0.0, 1, -1, 0.5, -0.5, 2.5, -7, 1e-40, -1e-30, 1e-9, 30, -90, 88.5, -110, 1e30, np.inf, -np.inf, np.nan]
GROUPS = 4


def columns(dtype):
    """Inputs that hold every pair of edges, and then numbers of all sizes."""
    rng = np.random.default_rng(0)
    if np.dtype(dtype).kind == "i":
        edges, rest = (
            [0, 1, -1, 7, -7, *(np.iinfo(dtype).max, np.iinfo(dtype).min + 1)],
            rng.integers(-99, 99, (5, 2000)),
        )
    else:
        edges, rest = EDGES, rng.standard_normal((5, 2000)) * 10 ** rng.uniform(-3, 2, (5, 2000))
    pairs = np.array(list(itertools.product(edges, edges))).T
    return list(np.concatenate([pairs[[0, 1, 1, 0, 0]], rest], axis=1).astype(dtype))


def calls(arrays):
    """The elementwise examples that have a formula for these arrays, but only one of those that share a kernel."""
    spec, seen = spec_of(arrays[0].shape, arrays[0].dtype, mx.cpu()), set()
    for op in operators():
        for example in op.examples if op.formula and (op.elementwise or op.name == "LeakyReLU") else ():
            params = in_mode(op, op.parse(example.params), False)
            count = len(example.inputs)
            identity = op.name.removeprefix("broadcast"), repr(vars(params))
            if identity in seen or op.is_random or count > len(arrays):
                continue
            seen.add(identity)
            try:
                outputs = infer_specs(op, params, [spec] * count, mx.cpu())
                prepare(op, params, [spec] * count, outputs)
            except mx.MXNetError:  # It is not defined for this dtype.
                continue
            call = Call(op, params, (spec,) * count, outputs, ("write",), backend_of(mx.cpu()))
            operands = [ArrayOperand(place, spec, spec.shape) for place in range(count)]
            if terms := op.formula(call, *operands, *map(NumberOperand, values_of(op, params))):
                yield call, terms


@pytest.mark.parametrize("group", range(GROUPS))
@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
def test_elementwise_formulas(dtype, group):
    arrays, expected, results = columns(dtype), {}, {}
    with never_compiled():
        for number, (call, terms) in enumerate(list(calls(arrays))[group::GROUPS]):
            inputs, out = (
                [array.copy() for array in arrays[: len(call.inputs)]],
                np.empty_like(arrays[0], call.output.dtype),
            )
            prepare(call.op, call.params, call.inputs, call.outputs).run(inputs, values_of(call.op, call.params), [out])
            for place, term in zip([*call.op.mutates, -1], terms, strict=True):
                name = f"{call.op.name}, result {place} of call {number}"
                expected[name], results[name] = [*inputs, out][place], term
    assert len(results) > 15
    found = {name: np.empty_like(array) for name, array in expected.items()}
    arguments = dict(enumerate(arrays)) | found
    signature = {name: BufferOf(array.dtype) for name, array in arguments.items()}
    assert not kernel_of(Region(arrays[0].size, results), signature, backend_of(mx.cpu()))(*arguments.values())
    assert [name for name in found if not np.array_equal(found[name], expected[name], equal_nan=True)] == []


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        *(((length,), 0) for length in (1, 64, 65, 1024, 1025, 300_001)),
        *(((7, length), 1) for length in (3, 100, 5000)),
        *((shape, 0) for shape in ((5, 3), (40, 600), (9000, 3), (70, 2050))),
        ((6, 5, 4), 1),
        ((3, 700, 20), 1),
        *(((45_000, 3), 0), ((3, 2300, 20), 1), ((27, 5000), 1), ((1400, 100), 1)),  # Large enough for threads.
        ((5, 6, 70), (0, 2)),
    ],
)
def test_a_float64_sum_keeps_one_order(shape, axis):
    data = np.random.default_rng(0).standard_normal(shape)
    with never_compiled():
        expected = nd.sum(nd.array(data, dtype="float64"), axis=axis).asnumpy()
    np.testing.assert_allclose(expected.ravel(), data.sum(axis).ravel(), rtol=1e-10)
    with compiled():
        np.testing.assert_array_equal(nd.sum(nd.array(data, dtype="float64"), axis=axis).asnumpy(), expected)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *((name, "float32") for name in ("mean", "nansum", "prod", "max", "std", "any")),
        *(("sum", "int8"), ("min", "uint8"), ("mean", "bool"), ("sum", "float16")),
    ],
)
def test_other_reductions(name, dtype):
    data = (
        np.random.default_rng(0).uniform(0.9, 1.1, (3, 1500))
        if "float" in dtype
        else np.arange(4500).reshape(3, -1) % 7
    )
    data = data.astype(dtype)
    with never_compiled():
        expected = getattr(mx.np, name)(mx.np.array(data, dtype=dtype), axis=1).asnumpy()
    np.testing.assert_allclose(expected, getattr(np, name)(data.astype(float), axis=1), rtol=1e-3)
    with compiled():
        np.testing.assert_array_equal(getattr(mx.np, name)(mx.np.array(data, dtype=dtype), axis=1).asnumpy(), expected)


@pytest.mark.parametrize(
    "shapes", [((500, 3), (3,)), ((3, 1500), (3, 1)), ((4, 1, 300), (5, 1)), ((2, 1, 3, 1), (7, 1, 90))]
)
def test_broadcasts(shapes):
    left, right = (np.random.default_rng(0).standard_normal(shape).astype("float32") for shape in shapes)
    with compiled():
        np.testing.assert_array_equal(nd.broadcast_sub(nd.array(left), nd.array(right)).asnumpy(), left - right)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p", "tanh"])
def test_our_elementary_functions_are_within_four_units_in_the_last_place(name, dtype):
    x = columns(dtype)[0]
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(x.astype(np.longdouble)).astype(dtype)
    found, finite = getattr(nd, name)(nd.array(x, dtype=dtype)).asnumpy(), np.isfinite(exact)
    np.testing.assert_array_equal(found[~finite], exact[~finite])
    np.testing.assert_array_max_ulp(found[finite], exact[finite], 4)
