import numpy as onp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import mxsample as mx
from mxsample import autograd, nd, np

SHAPES = arrays.array_shapes(min_dims=1, max_dims=4, max_side=4)


def numbered(shape):
    return onp.arange(onp.prod(shape, dtype=int), dtype="float32").reshape(shape)


@st.composite
def mixed_keys(draw, shape):
    """Ints, slices, new axes, index arrays that broadcast together, and masks."""
    items = []
    for length in shape:
        positions = st.integers(-length, length - 1)
        items += draw(st.sampled_from([[], [], [None]]))
        items.append(
            draw(
                positions
                | st.slices(length)
                | st.lists(positions, min_size=2, max_size=2)
                | arrays.arrays("int32", (3, 1), elements=positions)
                | st.just(onp.arange(length) == length - 1)
            )
        )
    first, last = sorted(draw(st.tuples(*[st.integers(0, len(items))] * 2)))
    return tuple(draw(st.sampled_from([items, items[:first], [*items[:first], ..., *items[last:]]])))


CASES = SHAPES.flatmap(
    lambda shape: st.tuples(st.just(shape), arrays.basic_indices(shape, allow_newaxis=True) | mixed_keys(shape))
)


def with_our_arrays(key):
    def ours(item):
        if not isinstance(item, onp.ndarray):
            return item
        return np.array(item, dtype=bool if item.dtype == bool else "float32")

    return tuple(map(ours, key)) if isinstance(key, tuple) else key


@settings(max_examples=200)
@given(CASES)
def test_reading_follows_numpy(case):
    shape, key = case
    expected = numbered(shape)[key]
    for spelling in (key, with_our_arrays(key)):
        onp.testing.assert_array_equal(np.array(numbered(shape))[spelling].asnumpy(), expected, strict=True)
        onp.testing.assert_array_equal(
            nd.array(numbered(shape))[spelling].asnumpy(), onp.atleast_1d(expected), strict=True
        )


@settings(max_examples=100)
@given(CASES, st.sampled_from([float, onp.array, onp.ndarray.tolist, nd.array, np.array]))
def test_writing_follows_numpy(case, kind):
    shape, key = case
    expected, ours = numbered(shape), nd.array(numbered(shape))
    value = -1 - numbered(expected[key].shape)
    value = onp.array(-7.0) if kind is float or not value.size else onp.asarray(value)
    expected[key] = value
    ours[with_our_arrays(key)] = kind(value)
    onp.testing.assert_array_equal(ours.asnumpy(), expected)


@settings(max_examples=100)
@given(CASES)
def test_the_gradient_of_a_selection_adds_up_repeats(case):
    shape, key = case
    x = np.array(numbered(shape))
    x.attach_grad()
    with autograd.record():
        y = x[with_our_arrays(key)]
    onp.testing.assert_array_equal(y.asnumpy(), numbered(shape)[key], strict=True)
    head = numbered(y.shape) + 1
    y.backward(np.array(head))
    expected = onp.bincount(numbered(shape)[key].astype(int).ravel(), head.ravel(), x.size)
    onp.testing.assert_array_equal(x.grad.asnumpy().ravel(), expected)


@pytest.mark.parametrize(
    ("key", "is_view"),
    [
        (1, True),
        (slice(1, 3), True),
        ((1, slice(1, 3)), True),
        ((2, 3), True),
        ((None, ..., None), True),
        (onp.int64(1), True),
        ((slice(None), 1), False),
        (slice(None, None, 2), False),
        ([1], False),
        (onp.array(1), False),
    ],
)
@pytest.mark.parametrize("front", [nd, np])
def test_a_contiguous_basic_selection_is_a_view(front, key, is_view):
    x = front.zeros((3, 4))
    x[key][...] = 1
    assert x.asnumpy().any() == is_view


def test_one_element_is_a_vector_until_numpy_shapes_are_on():
    x = nd.ones(3)
    x.attach_grad()
    for scope in (autograd.pause, autograd.record):
        with scope():
            assert x[0].shape == (1,)
            with mx.util.np_shape():
                assert x[0].shape == ()


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize(
    "key",
    [3, -4, 10**30, (0, 4), (0, 0, 0), [0, 3], [[0], [-4]], [onp.nan], [1e30], onp.array([2**64 - 1], "uint64"),
     [True, False], (..., onp.ones(3, bool)), 1.0, "a", (..., ...), ([0, 1], [0, 1, 2]), slice(0.5, 2), {0}],
    ids=repr,
)  # fmt: skip
def test_a_bad_key_is_refused_and_nothing_is_written(key, recorded):
    x, target, value = nd.zeros((3, 4)), nd.zeros((3, 4)), nd.ones(1)
    x.attach_grad(), value.attach_grad()
    with autograd.record() if recorded else autograd.pause():
        for attempt in (lambda: x[key], lambda: target.__setitem__(key, value)):
            with pytest.raises(IndexError) as refusal:
                attempt()
            assert isinstance(refusal.value, mx.MXNetError)
    assert not target.asnumpy().any()


@pytest.mark.parametrize("value", [nd.ones(3), onp.ones((2, 4)), [[1], [1, 2]], "1", None, 300, onp.nan, 1j], ids=repr)
def test_a_bad_value_is_refused(value):
    x = nd.zeros((3, 4), dtype="uint8")
    with pytest.raises(mx.MXNetError):
        x[0] = value
    assert not x.asnumpy().any()


def test_a_selection_larger_than_memory_is_refused_at_once():
    rows = onp.zeros(10**6, int)
    with pytest.raises(MemoryError, match="needs"):
        nd.zeros((2, 2, 100))[rows[:, None], rows]


def test_overlapping_parts_are_copied_as_if_at_once():
    x = nd.arange(5)
    x[1:] = x[:-1]
    x[1:] += x[:-1]
    assert x.tolist() == [0, 0, 1, 3, 5]


def test_a_number_too_large_for_the_dtype_becomes_infinite_without_a_warning():
    x = nd.zeros(2, dtype="float16")
    x[0], x[1:] = 1e6, onp.array([-1e300])
    assert x.tolist() == [onp.inf, -onp.inf]


def test_gradients_flow_through_a_buffer_that_is_filled_while_recording():
    x = nd.array([1, 2, 3])
    x.attach_grad()
    with autograd.record():
        buffer = nd.zeros((3, 3))
        buffer[0] = x
        buffer[[1, 1]] = nd.stack(x * 100, x * 2)
        buffer[0, 0] = 5
        total = buffer.sum()
    total.backward()
    assert buffer.tolist() == [[5, 2, 3], [2, 4, 6], [0, 0, 0]]
    assert x.grad.tolist() == [2, 3, 3]


def test_a_recorded_array_cannot_be_assigned_to():
    x = nd.ones(3)
    x.attach_grad()
    with autograd.record():
        for target in (x, x * 2):
            with pytest.raises(mx.MXNetError, match="being recorded"):
                target[0] = 1


@pytest.mark.parametrize("key", [0, (0, slice(1)), [0], onp.array([True, False])], ids=repr)
@pytest.mark.parametrize(
    "view", [lambda x: x, lambda x: x[:], nd.NDArray.detach, nd.NDArray.as_np_ndarray, lambda x: x.reshape(2, 2)]
)
def test_backward_notices_an_assignment_through_any_view(view, key):
    x = nd.ones((2, 2))
    x.attach_grad()
    with autograd.record():
        y = x * x
    view(x)[key] = 3
    with pytest.raises(mx.MXNetError, match="changed in place"):
        y.backward()


def test_changing_an_index_array_does_not_change_the_gradient():
    x, rows = nd.zeros(3), onp.array([0])
    x.attach_grad()
    with autograd.record():
        y = x[rows]
    rows[0] = 2
    y.backward()
    assert x.grad.tolist() == [1, 0, 0]
