"""The tensor operators that have kernels of their own, in each shape of launch and on awkward values."""

import numpy as np
import pytest
from gpu.compare import assert_close, same_on_both, same_refusal

import mxsample as mx
from mxsample import autograd, nd, npx
from mxsample.engine.dtypes import FLOAT32
from mxsample.engine.registry import operators
from mxsample.test_utils.case import Case

INF, NAN = np.inf, np.nan


def array(values):
    return nd.array(values, dtype=values.dtype)


def scores(*shape, dtype="float32"):
    return (np.random.default_rng(0).normal(size=shape) * 4).astype(dtype)


# A thread, a warp and a block for each line, along rows and along columns.
LINES = [(70, 5, 1), (2, 20, 2100), (5, 333, 1), (2, 70, 3), (5, 2500, 1), (1, 1100, 2)]


@pytest.mark.parametrize("shape", LINES, ids=str)
@pytest.mark.parametrize("function", [nd.softmax, nd.log_softmax, nd.softmin, nd.logsumexp], ids=lambda f: f.__name__)
def test_softmax_and_its_gradient(function, shape):
    def work():
        x = array(scores(*shape))
        x.attach_grad()
        with autograd.record():
            y = function(x, axis=1, **({} if function is nd.logsumexp else {"temperature": 1.5}))
        y.backward(array(scores(*y.shape) / 16))
        return y, x.grad

    same_on_both(work, 2e-5)


@pytest.mark.parametrize("length", [4, 333, 2500])
def test_softmax_of_infinities_and_nans(length):
    rows = scores(8, length)
    rows[0], rows[1, :-1], rows[2, 1], rows[3, 1], rows[4] = -INF, -INF, INF, NAN, -INF
    rows[4, 2], rows[5, 1:3], rows[6, :2], rows[7] = NAN, (INF, NAN), (3e38, -3e38), np.arange(length) * 3
    same_on_both(lambda: [function(array(rows), axis=-1) for function in (nd.softmax, nd.log_softmax, nd.logsumexp)])


@pytest.mark.parametrize("axis", [1, 2])
@pytest.mark.parametrize("shape", [(3, 4, 40), (4, 1), (3, 1, 40), (1,)], ids=str)
def test_a_mask_broadcasts(shape, axis):
    data, mask = scores(3, 4, 40), scores(*shape) > 0
    lengths = np.arange(data.size // data.shape[axis], dtype="int32").reshape(3, -1) % 7

    def work():
        masked = [f(array(data), array(mask), axis=axis) for f in (nd.masked_softmax, nd.masked_log_softmax)]
        return *masked, nd.softmax(array(data), array(lengths), axis=axis, use_length=True)

    same_on_both(work)


@pytest.mark.parametrize(
    ("shape", "k", "dtype", "kind", "ascends"),
    [
        ((9, 7, 2), 3, "float32", "both", False),
        ((9, 7, 2), 3, "int8", "mask", True),
        ((3, 300, 2), 17, "float32", "both", False),
        ((3, 300, 2), 0, "float32", "both", False),
        ((2, 70_000, 1), 600, "float32", "both", False),
        ((2, 9000, 1), 1500, "float64", "both", True),
        ((2, 9000, 1), 40, "int64", "value", False),
        ((2, 9000, 1), 1500, "float16", "mask", False),
        ((2, 500, 1), 9, "uint8", "indices", True),
    ],
    ids=str,
)
def test_topk(shape, k, dtype, kind, ascends):
    data = scores(*shape, dtype="float64")
    data[0] = data[0].round()  # Many ties.
    if np.dtype(dtype).kind == "f":
        data[0, 1:6, 0], data[1, 3, 0] = (NAN, -0.0, INF, -INF, -NAN), NAN
    data = (abs(data) if dtype == "uint8" else data).astype(dtype)
    same_on_both(lambda: nd.topk(array(data), axis=1, k=k, ret_typ=kind, is_ascend=ascends, dtype="int32"), 0)


LOOKUPS = {
    "take": lambda x, at, mode: nd.take(x, at, axis=1, mode=mode),
    "pick": lambda x, at, mode: nd.pick(x, at.reshape(2, 3), axis=1, mode=mode),
    "numpy": lambda x, at, mode: mx.np.take(x.as_np_ndarray(), at.as_np_ndarray(), mode=mode),
}
INDICES = [
    np.float32([0, 4.9, -0.5, -7.5, 3e30, -1e19]),
    np.int64([0, 4, 5, -6, 2**63 - 1, -(2**63)]),
    np.uint8([0, 4, 5, 255, 31, 1]),
]


@pytest.mark.parametrize("indices", INDICES, ids=lambda indices: str(indices.dtype))
@pytest.mark.parametrize("name", LOOKUPS)
def test_indices_out_of_range(name, indices):
    def work(mode):
        x = array(scores(2, 5, 3))
        x.attach_grad()
        with autograd.record():
            y = LOOKUPS[name](x, array(indices), mode)
        y.backward()
        return y, x.grad, npx.one_hot(array(indices).as_np_ndarray(), 5)

    same_on_both(lambda: [*work("clip"), *work("wrap")], 0)
    assert "but must be from" in same_refusal(lambda: work("raise"))


@pytest.mark.parametrize("mode", ["raise", "clip", "wrap"])
def test_an_index_of_nan_is_refused_and_out_is_left_alone(gpu, mode):
    assert "[1] is nan" in same_refusal(lambda: nd.take(nd.arange(3), nd.array([1, NAN]), mode=mode))
    out = nd.full(2, 7, gpu)
    with pytest.raises(IndexError):
        nd.take(nd.arange(3, ctx=gpu), nd.array([1, NAN], gpu), mode=mode, out=out)
    assert out.tolist() == [7, 7]


@pytest.mark.parametrize("length", [0, 4])
def test_the_length_of_a_sequence_is_checked(length):
    same_refusal(lambda: nd.SequenceLast(nd.ones((3, 2)), nd.array([1, length]), use_sequence_length=True))


def test_remainders_and_floored_quotients_are_exact():
    def work():
        left, right = nd.array([1e9, 5, 1, -5, 0.3]), nd.array([7, INF, 0.1, INF, 0])
        results = [left % right, left // right]
        for dtype in ("int64", "int32", "uint8"):
            pair = np.array([[2**60 + 1, np.iinfo(dtype).min, -7, 7], [7, -1, 2, 0]]).astype(dtype)
            a, b = (mx.np.array(row, dtype) for row in pair)
            results += [mx.np.fmod(a, b), a % b, a // b]
        return *results, 1e9 % right

    remainders, quotients, truncated, *_ = same_on_both(work, 0)
    assert (remainders[0], remainders[1], quotients[2], truncated[0]) == (6, 5, 9, 2)


AWKWARD = [0, -0.0, 1, -1, 0.5, -2.5, 3, 1e-40, 100, -100, 1e30, INF, -INF, NAN]


@pytest.mark.parametrize(
    "op", [op for op in operators() if op.elementwise and not op.is_random], ids=lambda op: op.name
)
def test_elementwise_operators_on_awkward_values(op):
    cases = [Case(op, op.examples[0], ctx, is_train=True) for ctx in (mx.cpu(), mx.gpu())]
    columns = np.meshgrid(AWKWARD, AWKWARD)
    arrays = {
        name: columns[place % 2].astype(FLOAT32) if x.dtype == FLOAT32 else np.resize(x, columns[0].shape)
        for place, (name, x) in enumerate(cases[0].arrays.items())
    }
    for ours, theirs in zip(cases[1].run_eagerly(arrays), cases[0].run_eagerly(arrays), strict=True):
        # A float that an integer cannot hold becomes anything.
        if theirs.dtype.kind in "fb":
            assert_close(ours, theirs)
