"""What `mx.jit` takes and returns, and the graph that it makes."""

import collections
import copy
import dataclasses
import math
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as onp
import pytest
from jit.agreement import assert_agrees, assert_same, counted
from numpy.testing import assert_allclose, assert_array_equal
from processes import run_source

import mxsample as mx
from mxsample import autograd, nd, np, npx, sym

Pair = collections.namedtuple("Pair", "left right")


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
