"""What `mx.jit` refuses, and what a refusal leaves behind."""

import queue
import types

import numpy as onp
import pytest

import mxsample as mx
from mxsample import autograd, nd, np, npx

KEPT, OUTER = [], nd.ones(1)


def draws_with_numpy(x):
    return x + onp.random.normal()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        *((read, "no values") for read in (float, bool, onp.asarray, nd.NDArray.asnumpy, nd.NDArray.asscalar)),
        (lambda x: x * OUTER.asscalar(), "closes over"),
        (lambda x: x.as_np_ndarray()[x.as_np_ndarray() > 0], "where"),
        (lambda x: mx.random.seed(1), "before the call"),
        (draws_with_numpy, "NumPy's or Python's generator"),
        (lambda x: KEPT.append(x + 1), "escaped"),
        (lambda x: autograd.set_training(True), "another mode"),
        (lambda x: x.as_in_context(mx.cpu(1)), "mx.jit"),
    ],
)
def test_what_a_trace_would_lose_is_refused(function, message):
    with pytest.raises(mx.MXNetError, match=message):
        mx.jit(function)(nd.ones(1))
    assert not KEPT
    assert not autograd.is_training()
    assert (nd.ones(1) + 1).asscalar() == 2


def counts_steps():
    state = types.SimpleNamespace(steps=0)

    def function(x):
        state.steps += 1
        return x / state.steps

    return function


def swaps():
    first, second = nd.zeros(1), nd.ones(1)

    def function(x):
        nonlocal first, second
        first, second = second, first
        return x * first

    return function


def iterates():
    batches = iter([nd.zeros(1), nd.ones(1)])
    return lambda x: x * next(batches)


def writes_with_numpy():
    counts = onp.zeros(1)
    return lambda x: counts.__iadd__(1) is None or x


def draws_with_a_generator_object():
    rng = mx.default_rng(0)
    return lambda x: x + rng.normal()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (counts_steps, "changes 'steps' and also reads it"),
        (swaps, "puts another array in"),
        (iterates, "iterator"),
        (writes_with_numpy, "changes the NumPy array 'counts'"),
        (draws_with_a_generator_object, "generator"),
    ],
)
def test_python_state_that_would_go_stale_is_refused(make, message):
    with pytest.raises(mx.MXNetError, match=message):
        mx.jit(make())(nd.ones(1))


def test_counting_traces_is_allowed():
    count, table = 0, {"count": 0}

    @mx.jit
    def function(x):
        nonlocal count
        count += 1
        table["count"] = table["count"] + 1
        return x + 1

    for size in (1, 2, 1, 2):
        function(nd.ones(size))
    assert (count, table["count"]) == (2, 2)


@pytest.mark.parametrize("ending", [lambda x: x, float])
def test_a_refused_trace_leaves_no_stand_in_behind(ending):
    total = first = nd.ones(1)
    holder = types.SimpleNamespace(log=[first])

    def function(x):
        nonlocal total
        total = total + x
        holder.new = x
        holder.log.append({"x": x})
        return ending(x)

    with pytest.raises(mx.MXNetError, match=r"escaped|no values"):
        mx.jit(function)(first)
    assert total is first
    assert (list(vars(holder)), len(holder.log)) == (["log"], 1)


def test_changing_a_container_among_the_arguments_is_refused():
    with pytest.raises(mx.MXNetError, match="changes a list or a dict"):
        mx.jit(lambda state: state.update(x=state["x"] + 1))({"x": nd.ones(1)})


def test_an_array_that_escaped_unseen_says_so():
    box = queue.SimpleQueue()
    mx.jit(lambda x: box.put(x + 1))(nd.ones(1))
    with pytest.raises(mx.MXNetError, match="escaped"):
        box.get() + 1


def test_a_bad_value_names_the_line_and_the_position():
    def function(scale):
        return nd.random.uniform(shape=3) + np.random.normal(0, scale)

    compiled = mx.jit(function)
    line = function.__code__.co_firstlineno + 1
    with pytest.raises(ValueError, match=rf"test_refusals.py:{line}.*scale\[1\] is -1"):
        compiled(np.array([1, -1, 1]))
    assert compiled(np.ones(3)).shape == (3,)
    with pytest.raises(ValueError, match="node 'pick'"):
        mx.jit(lambda p: nd.random.categorical(p, name="pick"))(-nd.ones(2))


def test_a_check_whose_result_is_unused_still_runs():
    def function(x):
        def body(row, total):
            npx.constraint_check(row > 0, "rows must be positive")
            return [], total + row

        return npx.foreach(body, x, np.zeros(()))[1]

    assert mx.jit(function)(np.ones(3)) == 3
    with pytest.raises(ValueError, match=r"rows must be positive.*step 1"):
        mx.jit(function)(np.array([1, -1, 1]))
