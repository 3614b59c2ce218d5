"""What a server needs of a draw: options that are off, bitmasks, bfloat16 and raw log-probabilities."""

from unittest import mock

import numpy as np
import pytest
import torch
from index_reference import array, as_bfloat16, log_probabilities, logits_of_every_kind, packed, softmax

import mxsample as mx
from mxsample import autograd, nd, sym
from mxsample.engine import caches
from mxsample.engine.cpu import compiler

categorical, filter_probs = nd.random.categorical, nd.random.filter_probs
KEY = mx.random.key(3)
OPTIONS = [{}, {"top_p": 0.8}, {"top_k": 9, "min_p": 0.01}, {"shape": 30}, {"shape": 2, "replace": False}]


def assert_same(ours, theirs):
    for got, expected in zip(ours, theirs, strict=True):
        assert got.dtype == expected.dtype
        np.testing.assert_allclose(got.asnumpy(), expected.asnumpy(), rtol=1e-6, atol=1e-12)


def rows_and_mask(classes):
    rng = np.random.default_rng(classes)
    allowed = rng.random((6, classes)) < np.array([[0.9], [0.5], [0.01], [0.3], [0.3], [1]])
    allowed[:, [1, -1]] = True
    return 2 * rng.standard_normal((6, classes), np.float32), allowed


@pytest.mark.parametrize("classes", [40, 1000])
def test_top_k_of_zero_or_minus_one_is_off(classes):
    logits = array(logits_of_every_kind(classes))
    for top_k in (0, -1, [0, -1] * 6):
        assert_same([filter_probs(logits=logits, top_k=top_k)], [filter_probs(logits=logits)])
    drawn = [categorical(logits=logits, top_k=k, top_p=0.9, key=KEY) for k in ([0, 3, -1] * 4, [classes, 3, 10**6] * 4)]
    assert_same(drawn[:1], drawn[1:])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("classes", [10, 1000])
def test_an_option_is_met_to_the_rounding_of_its_dtype(dtype, classes):
    shares = np.arange(1, 11) / 10
    for top_p in (shares.astype(dtype), array(shares, dtype)):
        kept = (filter_probs(nd.ones((10, classes)), top_p=top_p).asnumpy() > 0).sum(1)
        np.testing.assert_allclose(kept, shares * classes, atol=0.5)
    weights = array(np.tile(np.arange(1.0, 11), (10, 1)))
    kept = (filter_probs(weights, min_p=array(shares, dtype)).asnumpy() > 0).sum(1)
    assert kept.tolist() == list(range(10, 0, -1))
    assert (filter_probs(nd.ones(10), top_p=np.dtype(dtype).type(0.3)).asnumpy() > 0).sum() == 3


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("classes", [31, 64, 1001])
def test_a_bitmask_masks_as_minus_infinity_does(classes, options):
    logits, allowed = rows_and_mask(classes)
    options = {"get_prob": True, "key": KEY, **options}
    for name, values, masked in (("logits", logits, -np.inf), ("data", np.exp(logits), 0)):
        for mask in (allowed, allowed[1]):
            expected = categorical(**{name: np.where(mask, values, np.float32(masked))}, **options)
            spoiled = np.where(mask, values, np.float32(np.nan))
            assert_same(categorical(**{name: spoiled}, bitmask=packed(mask), **options), expected)
    wider = np.pad(packed(allowed), ((0, 0), (0, 3)), constant_values=-1)
    np.testing.assert_array_equal(filter_probs(logits=logits, bitmask=wider).asnumpy() > 0, allowed)


def test_bad_bitmasks_are_refused():
    logits, allowed = rows_and_mask(100)
    mask = packed(allowed)
    for bad, message in [
        (mask[:, :3], r"bitmask has shape \(6, 3\), but must have a bit for each class: shape \(6, 4\)"),
        (mask[:5], r"bitmask has shape \(5, 4\)"),
        (allowed, "bitmask has dtype bool"),
        (7, "bitmask is 7"),
        (mask * np.int32(np.arange(6) != 2)[:, None], r"masked logits\[2, :\] is all -inf"),
    ]:
        with pytest.raises(mx.MXNetError, match=message):
            categorical(logits=logits, bitmask=bad)


@pytest.mark.parametrize(("classes", "options"), [(20, {}), (1001, {"top_p": 0.9, "top_k": 0}), (1001, {"shape": 30})])
def test_bfloat16_gives_the_draws_of_its_float32(classes, options):
    logits, allowed = rows_and_mask(classes)
    short, widened = as_bfloat16(logits.repeat(3, 0))
    for extra in ({}, {"bitmask": packed(allowed[0]), "get_raw_prob": True})[: 1 + (classes > 20)]:
        given = {"get_prob": True, "key": KEY, **options, **extra}
        assert_same(categorical(logits=short, **given), categorical(logits=widened, **given))
    logits[4, 7] = np.nan
    with pytest.raises(ValueError, match=r"logits\[4, 7\] is nan"):
        categorical(logits=as_bfloat16(logits.repeat(1, 0))[0], **options)


@pytest.mark.parametrize("options", [*OPTIONS, {"temperature": 0}], ids=str)
@pytest.mark.parametrize("classes", [31, 1001])
def test_raw_log_probabilities_ignore_every_option(classes, options):
    logits, allowed = rows_and_mask(classes)
    options = {"temperature": 0.6, "shape": 1, "key": KEY, "bitmask": packed(allowed), **options}
    for name, values in (("logits", logits), ("data", np.exp(logits))):
        *usual, raw = categorical(**{name: values}, get_prob=True, get_raw_prob=True, **options)
        assert_same(usual, categorical(**{name: values}, get_prob=True, **options))
        assert_same([usual[0], raw], categorical(**{name: values}, get_raw_prob=True, **options))
        np.testing.assert_allclose(raw.asnumpy(), log_probabilities(np.float64(logits), usual[0].asnumpy()), atol=2e-6)


def test_gradients_with_a_bitmask_and_of_the_raw_log_probability():
    values, allowed = rows_and_mask(40)
    logits = array(values)
    logits.attach_grad()
    with autograd.record():
        drawn, log_prob, raw = categorical(logits=logits, bitmask=packed(allowed), get_prob=True, get_raw_prob=True)
        (log_prob + 2 * raw).backward()
    expected = 3 * np.eye(40)[drawn.asnumpy()] - softmax(np.where(allowed, values, -np.inf)) - 2 * softmax(values)
    np.testing.assert_allclose(logits.grad.asnumpy(), expected, atol=2e-6)


def test_a_saved_graph_keeps_its_bitmask():
    logits, allowed = rows_and_mask(300)
    graph = sym.random.categorical(logits=sym.var("x"), bitmask=sym.var("m"), get_raw_prob=True, key=sym.var("k"))
    loaded = sym.load_json(graph.tojson()).eval(x=array(logits), m=array(packed(allowed)), k=KEY)
    assert_same(loaded, categorical(logits=logits, bitmask=packed(allowed), get_prob=True, get_raw_prob=True, key=KEY))
    assert graph.infer_shape(x=(6, 300), k=(2,))[0][1] == (6, 10)


def test_a_tensor_of_bfloat16_is_not_copied():
    tensor = torch.randn(8, 50_000, generator=torch.Generator().manual_seed(0)).bfloat16()
    expected = categorical(logits=tensor.float(), top_p=0.9, top_k=0, get_prob=True, key=KEY)
    with mock.patch.object(torch.Tensor, "float", side_effect=AssertionError):
        assert_same(categorical(logits=tensor, top_p=0.9, top_k=0, get_prob=True, key=KEY), expected)


def test_a_refusal_lists_every_row_at_fault():
    logits, allowed = rows_and_mask(300)
    allowed[4], logits[1, 1], logits[3, ~allowed[3]] = False, np.nan, np.nan
    given = {"logits": logits, "bitmask": packed(allowed), "top_p": [0.5, 1, 1, 1, 1, 1.5]}
    assert nd.random.refused_rows(**given).tolist() == [False, True, False, False, True, True]
    for arguments, rows in [
        (given, [1, 4, 5]),
        (given | {"get_raw_prob": True}, [1, 3, 4, 5]),
        ({"data": [[1, 0], [0, 0], [-1, 2]]}, [1, 2]),
        ({"data": [[1, 1], [0, 1]], "shape": 2, "replace": False}, [1]),
        (given | {"top_k": -2}, []),
    ]:
        with pytest.raises(ValueError) as caught:
            categorical(**arguments)
        assert list(caught.value.rows) == rows


def test_nothing_is_compiled_after_a_warm_up():
    logits, allowed = rows_and_mask(1001)
    state = mx.random.get_state()
    nd.random.warm_up(logits)
    assert mx.random.get_state() == state
    caches.clear_all()
    compiled = compiler._compile.cache_info().currsize
    categorical(logits=logits[:2], top_p=np.float32([0.9, 1]), top_k=[5, 0], bitmask=packed(allowed[:2]))
    categorical(logits=logits[0], temperature=0, min_p=0.1, get_raw_prob=True)
    with pytest.raises(ValueError):
        categorical(logits=logits, top_p=0.9, bitmask=packed(allowed) * 0)
    assert compiler._compile.cache_info().currsize == compiled


def test_a_warm_up_with_a_draft_covers_its_verification():
    logits, allowed = (each.reshape(2, 3, -1) for each in rows_and_mask(1001))
    draft, probs = np.int32([[1, 1], [1, -1]]), np.ones((2, 2, 1001), np.float32)
    compiler._compile.cache_clear()
    caches.clear_all()
    nd.random.warm_up(logits, draft, probs)
    compiled = compiler._compile.cache_info().currsize
    for options in ({}, {"top_k": [5, 0], "temperature": 0.3, "bitmask": packed(allowed)}):
        nd.random.verify_draft(draft, logits=logits, draft_probs=probs, **options)
    assert compiler._compile.cache_info().currsize == compiled
