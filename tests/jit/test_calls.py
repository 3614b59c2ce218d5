"""What `mx.jit` takes, returns and closes over."""

import collections
import copy
import dataclasses
import functools
import math
import pickle
import queue
import threading
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as onp
import pytest
from jit.agreement import assert_agrees, assert_same
from numpy.testing import assert_allclose, assert_array_equal
from processes import run_source

import mxsample as mx
from mxsample import autograd, nd, np, npx, sym

Pair = collections.namedtuple("Pair", "left right")


def counted(function):
    """The compiled function, and a list with an item for each time that it was traced."""
    traces = []

    @functools.wraps(function)
    def counting(*args, **kwargs):
        traces.append(None)
        return function(*args, **kwargs)

    return mx.jit(counting), traces


def test_it_traces_once_for_each_signature():
    double, traces = counted(lambda x, factor=2: x * factor)
    calls = [(nd.ones(2),), (nd.ones(3),), (np.ones(2),), (nd.ones(2, dtype="float64"),)]
    calls += [(nd.ones(2), factor) for factor in (3, 3.0, 0.0, -0.0, float("nan"))]
    for args in calls * 3:
        found, expected = double(*args), args[0] * (args[1:] or [2])[0]
        assert (type(found), found.asnumpy().tobytes()) == (type(expected), expected.asnumpy().tobytes())
    assert len(traces) == len(calls) - 2  # The second float's graph serves all floats.


@pytest.mark.parametrize(
    ("function", "most_traces"),
    [
        (lambda x, s, t: (1 - s) * x / (s**2 + 1) - s + x * math.sqrt(t), 2),
        (lambda x, s, t: x.copy().__imul__(-s) if s > 0.35 else t - x, 3),
        (lambda x, s, t: npx.foreach(lambda row, total: ([], total * s + row), x, np.zeros(()))[1], 2),
        (lambda x, s, t: x.as_nd_ndarray().astype("float64") * s + isinstance(s, float), 2),
        (lambda x, s, t: np.random.normal(x, s) + np.random.normal(0, s, size=2), 7),
        (lambda x, s, t: x * onp.sqrt(s) + (x > s) + x**s + np.full(2, s) + np.array([s, t]), 7),
        (lambda x, s, t: x.astype("int32") * s + round(s * 10) + len(f"{s:.3}") + np.arange(s, s + 1.5), 7),
        (lambda x, s, t: x * type(s)(2), 14),
    ],
)
def test_a_float_that_changes_needs_no_more_traces_where_it_only_meets_arithmetic(function, most_traces):
    (compiled, traces), x = counted(function), np.array([0.25, 2])
    for step in range(7):
        found = []
        for each in (compiled, function):
            mx.random.seed(step)
            found.append(each(x, step / 10, 2.0))
        assert_same(*found, tolerance=1e-6)
    assert len(traces) <= most_traces


def test_a_changing_float_may_be_returned_and_scales_a_gradient():
    advance, traces = counted(lambda x, time: (x * time, time + 0.5))
    x, time = np.ones(1), 1.0
    x.attach_grad()
    for _ in range(4):
        with autograd.record():
            y, time = advance(x, time)
        y.backward()
    assert (time, type(time), x.grad.item(), len(traces)) == (3, float, 2.5, 2)
    assert advance.trace(x, 7.0).symbol.list_inputs() == ["x"]


def test_arguments_and_results_nest():
    def function(tree, *rest, scale, name="x"):
        return {"sum": tree["a"][0] + tree["a"][1].left, name: (Pair(rest[0] * scale, None), [tree["b"], 7])}

    one = np.ones(2)
    found = mx.jit(function)({"a": [one, Pair(one * 2, None)], "b": "text"}, one, scale=one * 5, name="y")
    assert found["sum"].tolist() == [3, 3]
    assert found["y"][0].left.tolist() == [5, 5]
    assert (type(found["y"][0]), found["y"][0].right, found["y"][1]) == (Pair, None, ["text", 7])


@dataclasses.dataclass(frozen=True)
class Particle:
    position: np.ndarray
    mass: float


def test_dataclasses_nest_too():
    move, traces = counted(lambda particle: dataclasses.replace(particle, position=particle.position + particle.mass))
    moved = move(move(Particle(np.zeros(1), 2.0)))
    assert (moved.position.item(), moved.mass, len(traces)) == (4, 2.0, 1)


def test_lists_of_traced_arrays_and_copies():
    assert_agrees(lambda x: (np.array([[x[1], 2], [x[0], x[0]]]), copy.deepcopy(x)), np.arange(2), gradients=False)


def test_an_array_too_large_for_memory_can_be_traced():
    trace = mx.jit(lambda: np.exp(np.random.normal(size=10**12)).mean()).trace()
    assert trace.symbol.infer_shape()[1] == [()]
    with pytest.raises(MemoryError):
        np.random.normal(size=10**12)


def test_a_function_may_have_no_arguments_and_no_results():
    assert_agrees(lambda: nd.random.normal(shape=3), gradients=False)
    assert mx.jit(lambda: None)() is None
    assert mx.jit(lambda x: x.shape)(nd.ones((2, 3))) == (2, 3)


def test_results_are_new_arrays():
    x = nd.ones(2)
    same = mx.jit(lambda x: (x, x, nd.zeros(2)))
    first, second, zeros = same(x)
    first += 1
    zeros += 1
    assert [a.tolist() for a in (x, second, same(x)[2])] == [[1, 1], [1, 1], [0, 0]]


def test_other_libraries_arrays_are_arguments():
    double, traces = counted(lambda x: x * 2)
    assert [double(onp.full(2, value)).tolist() for value in (1.0, 2.0)] == [[2, 2], [4, 4]]
    assert len(traces) == 1


def test_draws_that_nobody_uses_still_move_the_generator():
    def function(x):
        nd.random.uniform(shape=2)
        result = x + nd.random.normal(shape=2)
        nd.random.poisson(3, shape=2)
        return result

    assert_agrees(function, nd.ones(2))


def test_a_key_leaves_the_generator_alone():
    def function(key, x):
        first, second = mx.random.split(key)
        return np.random.normal(x, 1, key=first) * np.random.gamma(x, key=mx.random.fold_in(second, 3))

    assert_agrees(function, mx.random.key(3), np.ones(4))


def test_train_mode_is_part_of_the_signature():
    drop = assert_agrees(lambda x: nd.Dropout(x), nd.ones(64))
    assert drop(nd.ones(64)).min().asscalar() == 1


def test_it_nests():
    inner = mx.jit(lambda x: np.sin(x) + np.random.uniform(size=3))
    assert_agrees(lambda x: inner(inner(x) * 2), np.ones(3))


def test_threads_trace_once_and_never_repeat_each_other():
    draw, traces = counted(lambda x: np.stack([x + np.random.uniform(size=500, dtype="float64") for _ in range(2)]))
    barrier = threading.Barrier(4)

    def work(offset):
        barrier.wait(30)
        return onp.array([draw(np.full(500, offset, dtype="float64")).asnumpy() - offset for _ in range(50)])

    with ThreadPoolExecutor(4) as pool:
        found = onp.array(list(pool.map(work, range(4))))
    assert len(traces) == 1
    assert 0 <= found.min() <= found.max() <= 1
    assert len(set(found[..., 0].round(12).flat)) == 400


def test_other_threads_run_as_usual_while_one_traces():
    outside = nd.ones(2)

    def function(x):
        with ThreadPoolExecutor(1) as pool:
            return x * pool.submit(lambda: float((outside + 1).sum())).result()

    assert mx.jit(function)(nd.ones(1)).asscalar() == 4


# What it closes over


def test_an_array_is_read_afresh_and_gets_its_gradient():
    weight = np.array([[1.0, 2.0], [3.0, 4.0]])
    function = assert_agrees(lambda x: x * (weight * 2)[0] + weight.T.reshape(4)[1:3], np.ones(2), closed_over=[weight])
    weight[:] = 0
    assert function(np.ones(2)).tolist() == [0, 0]


SCALE = nd.ones(1)


def test_a_replaced_array_is_seen_without_another_trace(monkeypatch):
    local, table, holder = nd.ones(1), {"rows": [nd.ones(1)]}, types.SimpleNamespace(weight=nd.ones(1))

    def helper():
        return local * SCALE

    product, traces = counted(lambda: helper() * table["rows"][0] * holder.weight)
    assert product().asscalar() == 1
    local, table["rows"], holder.weight = nd.array([2]), [nd.array([3])], nd.array([5])
    monkeypatch.setitem(globals(), "SCALE", nd.array([7]))
    assert (product().asscalar(), len(traces)) == (210, 1)
    local = nd.array([1, 2])
    assert (product().tolist(), len(traces)) == ([105, 210], 2)


def test_two_names_for_one_array_may_part():
    first = second = nd.ones(1)
    function = mx.jit(lambda: first + 10 * second)
    function()
    second = nd.zeros(1)
    assert function().asscalar() == 1


class Model:
    activation = staticmethod(nd.relu)

    def __init__(self):
        self.layers, self.rate = [nd.array([2])], 1

    def scaled(self, x):
        return x * self.rate

    @mx.jit
    def __call__(self, x):
        for layer in self.layers:
            x = x * layer
        return self.activation(self.scaled(x))


def test_a_method_follows_its_object(monkeypatch):
    model, other, one = Model(), Model(), nd.ones(1)
    assert model(one).asscalar() == 2
    model.rate = 3
    assert (model(one).asscalar(), other(one).asscalar()) == (6, 2)
    model.layers.append(nd.array([-1]))
    assert model(one).asscalar() == 0
    monkeypatch.setattr(Model, "activation", staticmethod(nd.abs))
    assert model(one).asscalar() == 6


def test_a_changed_number_is_seen():
    rate = 2
    function = mx.jit(lambda x: x * rate)
    function(nd.ones(1))
    rate = 3
    assert function(nd.ones(1)).asscalar() == 3


@pytest.mark.parametrize("use", [lambda a: a, nd.array, lambda a: a * 1, lambda a: a[0], lambda a: a[::-1]])
def test_a_numpy_array_is_never_stale(use):
    table = onp.ones(2)
    function = mx.jit(lambda x: x * use(table))
    function(nd.ones(2))
    table[:] = 2
    assert function(nd.ones(2)).tolist() == [2, 2]
    table = onp.full(2, 3.0)
    assert function(nd.ones(2)).tolist() == [3, 3]


def test_it_keeps_no_argument_alive():
    function, x = mx.jit(lambda x: x.sum()), np.ones(3)
    function(x)
    memory = weakref.ref(x._data)
    del x
    assert memory() is None


# Refusals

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
    with pytest.raises(ValueError, match=rf"test_calls.py:{line}.*scale\[1\] is -1"):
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


# The graph


def test_the_graph_is_a_symbol_that_draws_the_same(tmp_path):
    weight = np.array([1.0, 2.0])

    def function(start, rates):
        np.random.uniform(size=2)

        def body(t, x):
            np.random.uniform(size=2)
            x[0] = 1
            return x.sum(), x * weight.detach() + np.random.normal(0, rates["noise"], size=2)

        return npx.foreach(body, np.arange(3), start)

    args = np.ones(2), {"noise": np.array(0.5)}
    trace = mx.jit(function).trace(*args)
    assert sorted(trace.arrays) == ["rates_noise", "start", "weight"]
    trace.symbol.save(tmp_path / "graph.json")
    for symbol in (
        trace.symbol,
        sym.load(tmp_path / "graph.json").as_np_ndarray(),
        pickle.loads(pickle.dumps(trace.symbol)),
    ):
        mx.random.seed(1)
        found = symbol.eval(**trace.arrays)
        mx.random.seed(1)
        assert_same(found, function(*args))
    assert trace.symbol.infer_shape()[1] == [(3,), (2,)]


def test_compiling_has_no_effect():
    total = nd.zeros(2)

    def function(x):
        total[:] += x * nd.random.uniform(shape=2)

    state = mx.random.get_state()
    compiled, traces = counted(function)
    compiled.compile(nd.ones(2))
    assert (total.tolist(), mx.random.get_state()) == ([0, 0], state)
    compiled(nd.ones(2))
    assert (len(traces), total.min().asscalar() > 0) == (1, True)


@mx.jit
def doubled(x):
    """Twice x."""
    return 2 * x


def test_it_looks_like_its_function_and_pickles():
    assert (doubled.__name__, doubled.__doc__) == ("doubled", "Twice x.")
    assert pickle.loads(pickle.dumps(doubled)) is doubled
    assert_array_equal(pickle.loads(pickle.dumps(mx.jit(abs)))(-nd.ones(1)).asnumpy(), [1])


def test_eval_is_recorded_and_traced():
    graph = sym.var("a") * 3 + sym.random.uniform(shape=1)
    x = nd.ones(1)
    x.attach_grad()
    with autograd.record():
        y = graph.eval(a=x)[0] + x
    y.backward()
    assert_allclose(x.grad.asnumpy(), [4])
    assert_agrees(lambda x: graph.eval(a=x * x), x)


def test_a_scripts_function_pickles():
    source = """
        import pickle
        import mxsample as mx

        @mx.jit
        def scaled(x, *, factor=3):
            return x * factor

        print(pickle.loads(pickle.dumps(scaled))(mx.np.ones(1)).item())
    """
    assert float(run_source(source)) == 3


@pytest.mark.parametrize("length", [3, 300])
def test_a_changed_list_of_numbers_is_seen(length):
    numbers = [1.0] * length
    total = mx.jit(lambda: np.array(numbers).sum())
    total()
    numbers[-1] = 2.0
    assert total().item() == length + 1
