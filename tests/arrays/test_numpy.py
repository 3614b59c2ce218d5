"""`mx.np` against NumPy: each case is a function of the module and of its arrays a, b, v and w."""

import inspect

import numpy as onp
import pytest

import mxsample as mx
from mxsample import autograd, nd, np, npx
from mxsample.ndarray.numpy import elementwise, fallback

RANDOM = onp.random.default_rng(0)
INPUTS = {
    name: RANDOM.uniform(0.1, 0.9, shape) for name, shape in {"a": (2, 3, 4), "b": (4, 4), "v": (4,), "s": ()}.items()
}

SMOOTH = [
    lambda np, a: np.sum(a),
    lambda np, a: a.sum((0, -1), keepdims=True),
    lambda np, a: np.sum(a, 1, initial=2),
    lambda np, a: a.prod(-1) + a.mean(2) + a.std(-1, ddof=1) + a.var(2),
    lambda np, a: a.max(0) - np.amin(a, 0, initial=0.3),
    lambda np, a: np.nansum(a, 0) * np.nanprod(a, 0),
    lambda np, s: s.sum() + s.max() + s.mean(),
    lambda np, a: a.cumsum(),
    lambda np, a: np.cumsum(a, -2),
    lambda np, a, v: np.average(a, -1, v),
    lambda np, b, v: np.average(b, 0, v, returned=True),
    lambda np, a: np.average(a, weights=a),
    lambda np, a: np.average(a, 1, returned=True),
    lambda np, a: np.diff(a, 2),
    lambda np, a, s: np.diff(a, axis=0, prepend=s, append=a),
    lambda np, a: np.sort(a, 1),
    lambda np, a: np.sort(a, None),
    lambda np, a: np.clip(a, 0.3, 0.6) + a.clip(0.4) + a.clip(max=0.4),
    lambda np, a, v, s: np.clip(a, v * 0.3, s),
    lambda np, a, v: np.where(a > 0.5, a, v) + np.where(v > 0.5, 2, a) + np.where(v > 0.5, a, -1.5),
    lambda np, v: np.nan_to_num(v),
    lambda np, a: a.reshape(4, -1),
    lambda np, s: s.reshape(1, 1).reshape(()),
    lambda np, a: np.reshape(a[:0], (3, 0)),
    lambda np, a: a.flatten() + np.ravel(a),
    lambda np, a: a[:1, :1, :1].squeeze(),
    lambda np, a: np.squeeze(a[:1, :1], 1),
    lambda np, v, s: (np.expand_dims(v, (0, -1)), np.expand_dims(s, 0)),
    lambda np, a, s: (a.T, s.T, a.transpose(), a.transpose(1, 0, 2), a.transpose((0, -1, 1)), a.mT),
    lambda np, a: (a.swapaxes(0, -1), np.moveaxis(a, (0, 1), (-1, 0))),
    lambda np, a, s: (np.flip(a), np.flip(a, (0, 2)), np.flipud(a), np.fliplr(a), np.flip(s)),
    lambda np, a: (np.roll(a, 2), np.roll(a, (1, -1), (0, 2))),
    lambda np, a, v: np.broadcast_arrays(a, v),
    lambda np, s: np.broadcast_to(s, (2, 1)),
    lambda np, v: (*np.meshgrid(v, v[:2], v[:3]), *np.meshgrid(v, v[:2], indexing="ij", sparse=True)),
    lambda np, v, s: (np.tile(v, (2, 2)), np.tile(s, 3), v.repeat(2), np.repeat(s, 2)),
    lambda np, a: (np.repeat(a, [2, 0, 1], 1), a.repeat(2, -1)),
    lambda np, a: (a.take([5, -1]), a.take(1, 2), np.take(a, [[9]], 1, mode="wrap"), a.take([9], -1, mode="clip")),
    lambda np, b: (np.pad(b, 1), np.pad(b, ((1, 0), (0, 2)), constant_values=3)),
    lambda np, b: [np.pad(b, (1, 2), mode) for mode in ("edge", "reflect", "symmetric", "wrap")],
    lambda np, a, b, v: (np.tril(a), np.triu(b, 1), np.diag(v, -1), np.diag(b, 1), a.diagonal(1, 2, 1), b.trace()),
    lambda np, a: (np.concatenate([a, a[:1]]), np.concatenate((a, a), -1), np.concatenate(a)),
    lambda np, a, v, s: (np.concatenate([a, v], None), np.append(v, s), np.stack([s, s]), np.stack([v, v], -1)),
    lambda np, b, v, s: (np.vstack([b, v]), np.hstack([v, s]), np.hstack([b, b]), np.dstack([v, v])),
    lambda np, b, v: np.column_stack([b, v]),
    lambda np, b, v, s: (np.atleast_1d(s), *np.atleast_2d(s, v), *np.atleast_3d(s, v, b)),
    lambda np, a: (*np.split(a, 2), *np.split(a, 1), *np.split(a, [1, 1, 9], -1), *np.array_split(a, 3, 2)),
    lambda np, a, v: (*np.vsplit(a, 2), *np.hsplit(a, 3), *np.hsplit(v, [1]), *np.dsplit(a, 2)),
    lambda np, a, b, v, s: (a @ b, v @ b, a @ v, v @ v, np.dot(a, b), v.dot(v), np.dot(s, v), np.dot(2, v)),
    lambda np, a, b, v, s: (np.vdot(b, b), np.outer(b, v), np.inner(a, b), np.inner(s, v)),
    lambda np, a, b, v: (np.tensordot(a, b, 1), np.tensordot(v, v, 0), np.tensordot(a, a, ([0, 2], [0, -1]))),
    lambda np, a, b: (np.einsum("bij,jk->kbi", a, b), np.einsum("...j,kj", a, b), np.einsum("ijk,ijl->l", a, a)),
    lambda np, b, v, s: (np.einsum("ii", b), np.einsum("ii,i->i", b, v), np.einsum("ji", b), np.einsum(",i", s, v)),
    lambda np, a, b, v: (np.einsum("i,ij,j", v, b, v), np.einsum("...i,...i->...", a, a[0, :1])),
    lambda np, a: (np.linalg.norm(a), np.linalg.norm(a, keepdims=True), np.linalg.norm(a, "fro", (1, 2))),
    lambda np, a, v: [np.linalg.norm(x, order, -1) for x in (a, v) for order in (None, 1, 2, 3, np.inf, -np.inf)],
    lambda np, b: (np.delete(b, 1, 0), np.insert(b, 1, np.inf, 1)[:, 2:], np.insert(b, 0, 2.5), np.rot90(b)),
    lambda np, b, v: (np.diagflat(v, 1), np.resize(v, (3, 3)), np.take_along_axis(b, np.argsort(b)[:, :2], 1)),
    lambda np, v, s: np.linspace(v, s, 3, axis=1, dtype="float64"),
    lambda np, v: np.full((2, 4), v),
]
WITHOUT_GRADIENT = [
    lambda np, a: (a.argmax(), a.argmin(1), np.argmax(a, -1, keepdims=True), a.argsort(), np.argsort(a, None)),
    lambda np, a: ((a > 0.2).all(0), (a > 0.8).any(), (a > 0.5).sum(), ~(a > 0.5) & (a < 0.7) | (a > 0.8)),
    lambda np, a: (np.round(a * 9), a.round(2), np.around(a * 1000, -1), np.diff(a > 0.5)),
    lambda np, v: np.nan_to_num(v * np.array([np.nan, np.inf, -np.inf, 1], "float64"), posinf=7),
    lambda np, a: (*np.nonzero(a > 0.5), *np.where(a > 0.5), *(a > 0.5).nonzero(), np.argwhere(a > 0.8)),
    lambda np, a: (*np.unique((a * 5).astype("int64"), return_counts=True), *np.histogram(a, 3, (0, 1))),
    lambda np, a: (np.median(a, 1), np.percentile(a, [10, 50]), np.bincount(a.argmax(0).ravel(), minlength=3)),
    lambda np, b, v: (np.cov(b), np.isclose(b, v), np.searchsorted(np.sort(v), b), np.pad(v, 1, "mean")),
    lambda np, b, v: (np.linalg.inv(b), *np.linalg.slogdet(b), np.linalg.solve(b, v), np.linalg.norm(b, 2)),
    lambda np, a: (np.zeros_like(a), np.ones_like(a, "int8"), np.full_like(a, 2), a.argmax(0) << 2),
    lambda np: (np.eye(2, 3, 1, "int8"), np.eye(2, 0, dtype="int8"), np.identity(2, bool), np.tri(3, 2, -1, "int8")),
    lambda np: (np.arange(5, 1, -2, "int32"), np.logspace(0, 2, 3, dtype="float64"), np.indices((2, 3), "int64")),
    lambda np: (np.zeros((), bool), np.ones((2, 0), "uint8"), np.full(2, True), np.array(onp.int8(3))),
]


def spelling(case):
    return inspect.getsource(case).split(":", 1)[1].strip(" ,\n")[:70]


def results(case, module, arrays):
    returned = case(module, *(arrays[name] for name in list(inspect.signature(case).parameters)[1:]))
    return list(returned) if isinstance(returned, list | tuple) else [returned]


def check_values(case, arrays):
    ours = results(case, np, arrays)
    for result, expected in zip(ours, results(case, onp, INPUTS), strict=True):
        assert type(result) is np.ndarray
        onp.testing.assert_allclose(result.asnumpy(), expected, rtol=1e-10, strict=True)
    return ours


def check_gradient(case):
    """Along one random direction, against a central difference of NumPy's function."""
    arrays = {name: np.array(values) for name, values in INPUTS.items()}
    for array in arrays.values():
        array.attach_grad()
    with autograd.record():
        ours = check_values(case, arrays)
    random = onp.random.default_rng(1)
    heads = [onp.asarray(random.normal(size=result.shape)) for result in ours]
    autograd.backward(ours, [np.array(head) for head in heads])
    direction = {name: random.normal(size=values.shape) for name, values in INPUTS.items()}

    def total(step):
        moved = {name: onp.asarray(values + step * direction[name]) for name, values in INPUTS.items()}
        return sum((head * result).sum() for head, result in zip(heads, results(case, onp, moved), strict=True))

    derivative = sum((array.grad.asnumpy() * direction[name]).sum() for name, array in arrays.items())
    assert derivative == pytest.approx((total(1e-6) - total(-1e-6)) / 2e-6, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("case", SMOOTH + WITHOUT_GRADIENT, ids=spelling)
def test_values_shapes_and_dtypes_are_numpys(case):
    check_values(case, {name: np.array(values) for name, values in INPUTS.items()})


@pytest.mark.parametrize("case", SMOOTH, ids=spelling)
def test_gradients(case):
    check_gradient(case)


@pytest.mark.parametrize("name", [name for name in elementwise.__all__ if isinstance(getattr(onp, name, 0), onp.ufunc)])
def test_each_ufunc_on_arrays_and_numbers(name):
    ours, theirs = getattr(np, name), getattr(onp, name)
    dtype = "int64" if name.startswith(("bitwise", "invert")) else "float64"
    x, y = onp.array([[-2.5], [0.5], [3]]).astype(dtype), onp.array([3, -1.5, 0.5, 2]).astype(dtype)
    for operands in [(x,), (x.item(2),)] if theirs.nin == 1 else [(x, y), (x, 3), (3, y), (2, 3)]:
        with onp.errstate(all="ignore"):
            result, expected = (
                ours(*(np.array(item) if onp.ndim(item) else item for item in operands)),
                theirs(*operands),
            )
        onp.testing.assert_allclose(onp.asarray(result), expected, rtol=1e-12, strict=True)


def test_every_borrowed_name_is_in_numpy():
    assert all(callable(getattr(onp, name)) for name in fallback.BORROWED)
    assert all(callable(getattr(onp.linalg, name)) for name in dir(np.linalg))


def test_a_function_without_a_gradient_may_be_called_while_recording_but_not_differentiated():
    x = np.array([1, 2, 4])
    x.attach_grad()
    with autograd.record():
        median, picked = np.median(x), x[np.nonzero(x > 1)].sum()
    picked.backward()
    assert x.grad.tolist() == [0, 1, 1] and median.item() == 2
    with pytest.raises(NotImplementedError, match="median has no gradient"):
        median.backward()


def test_default_dtypes_are_mxnets():
    made = [np.array([1]), np.array(True), np.zeros(1), np.full(1, 3), np.arange(2), np.linspace(0, 1), np.eye(1)]
    assert {x.dtype for x in [*made, np.where(np.ones(1), 1, 0), np.ones(1, "int32").mean()]} == {onp.dtype("float32")}
    assert [np.array(onp.ones(1, dtype)).dtype for dtype in ("int64", ">f8")] == ["int64", "float64"]


def test_repr_and_str_are_mxnets():
    arrays = [np.array([[1, 2], [3, 4]]), np.array(1, "int32"), np.array([1]) > 0, np.zeros((0, 3))]
    assert list(map(repr, arrays)) == [
        "array([[1., 2.],\n       [3., 4.]])",
        "array(1, dtype=int32)",
        "array([ True])",
        "array([], shape=(0, 3))",
    ]
    assert (str(arrays[0][0]), f"{arrays[0][0, 0]}", f"{arrays[1]:03d}") == ("[1. 2.]", "1.0", "001")


def test_out_and_lists_and_ndarrays():
    out = np.zeros(2)
    assert np.add(nd.ones(2), [1, 2], out=out) is out and out.tolist() == [2, 3]
    assert np.median(np.eye(2), 0, out=out) is out and np.einsum("ii->i", np.eye(2) * 4, out=out).tolist() == [4, 4]
    assert type(np.sum(nd.ones(2))) is type(np.vstack([[1], nd.ones(1)])) is type(np.exp([1])) is np.ndarray
    assert np.asarray(out) is out and np.shares_memory(out, out[1:]) and not np.shares_memory(out[:1], out[1:])
    assert (np.shape([[1, 2]]), np.ndim(1), np.size(out), np.result_type(out, "int64")) == ((1, 2), 0, 2, "float32")


@pytest.mark.parametrize(
    "attempt",
    [
        lambda x: x.reshape(5),
        lambda x: x.reshape(3, 2, order="F"),
        lambda x: x.sum(2),
        lambda x: x.astype("int32", casting="safe"),
        lambda x: np.concatenate([]),
        lambda x: np.stack(3),
        lambda x: np.split(x, 2, 1),
        lambda x: np.split(x, 0),
        lambda x: np.array_split(x, 0),
        lambda x: np.take(x, [6]),
        lambda x: np.repeat(x, [1, -1], 0),
        lambda x: np.moveaxis(x, (0, 1), 0),
        lambda x: np.pad(x, (1, 2, 3)),
        lambda x: np.where(x, 1),
        lambda x: np.clip(x, None, None),
        lambda x: np.average(x, 0, [1, 2, 3]),
        lambda x: np.einsum("ij,jk", x, x),
        lambda x: np.einsum("i", x),
        lambda x: np.einsum("ij->k", x),
        lambda x: np.linalg.inv(x),
        lambda x: np.median(x, 3),
        lambda x: np.broadcast_arrays(x, x.T),
        lambda x: np.exp("a"),
    ],
    ids=spelling,
)
def test_bad_input_is_refused(attempt):
    with pytest.raises(mx.MXNetError):
        attempt(np.ones((2, 3)))


def test_npx_has_the_layers_for_np_arrays():
    x = np.array([[0, 2], [3, 0]])
    made = [npx.softmax(x), npx.one_hot(x[0], 3), npx.pick(x, np.array([1, 0])), npx.gammaln(x + 1), npx.nonzero(x)]
    assert {type(result) for result in made} == {np.ndarray}
    assert made[2].tolist() == [2, 3] and made[4].tolist() == [[0, 1], [1, 0]]
    assert all(getattr(npx, name) is not None for name in dir(npx) if not name.startswith("_"))
    assert nd.np.exp is np.exp and nd.npx.relu is npx.relu
