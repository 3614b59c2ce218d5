"""`foreach`, `while_loop` and `cond`: eager, traced and as symbols."""

import json
import tracemalloc

import numpy as onp
import pytest
from jit.agreement import assert_agrees, assert_same, leaves_of
from numpy.testing import assert_allclose, assert_array_equal

import mxsample as mx
from mxsample import autograd, nd, np, npx, sym

CPU = mx.cpu()


def recurrence(F, x, h, w):
    def body(rows, states):
        new = F.tanh(states[0] * w + rows[0]) + F.random.uniform(shape=2) * F.exp(w)
        return [new * rows[1], [states[1]]], [new, states[0] + states[1]]

    return F.contrib.foreach(body, [x, x * 2], [h, h])


def no_outputs(F, x, h, w):
    return F.contrib.foreach(lambda row, state: ([], state * w + F.Dropout(state, mode="always")), x, h)[1]


def no_states(F, x, h, w):
    return F.contrib.foreach(lambda row, states: (row * w * h, []), x, [])[0]


def swapping(F, x, h, w):
    return F.contrib.foreach(lambda row, states: ([w, row, row], [states[1], states[0], w]), x, [h, w * h, h])


def nested(F, x, h, w):
    def outer(row, state):
        stack, last = F.contrib.foreach(lambda r, s: (s * r, F.sin(s * w + row) + F.random.normal(shape=2)), x, state)
        return F.sum(stack, axis=0), last

    return F.contrib.foreach(outer, x, h)


def until(F, x, h, w):
    def step(total, state):
        return [state * w], [total + F.random.uniform(shape=1), F.sin(state * w) + F.sum(x, axis=0)]

    def goes_on(total, state):
        return total + F.random.uniform(0, 0.1, shape=1) < 2

    outputs = F.contrib.while_loop(goes_on, step, [F.zeros(1), h], max_iterations=12)
    return outputs, F.random.normal(shape=2)


def cut_short(F, x, h, w):
    return F.contrib.while_loop(lambda s: F.sum(s) < 1e9, lambda s: (s, s * w + F.random.normal(shape=2)), h, 3)


def branching(F, x, h, w):
    def body(row, state):
        def drawn():
            return [state * F.random.normal(shape=2), F.log(w)]

        first, second = F.contrib.cond(F.random.uniform(shape=1) < 0.5, drawn, lambda: [row * w, state])
        return second, first + second

    return F.contrib.foreach(body, x, h), F.random.uniform(shape=2)


def guarded(F, x, h, w):
    return F.contrib.cond(F.sum(w) < 0, lambda: F.sqrt(-w) * F.random.poisson(-w), lambda: w * h + F.sum(x, axis=0))


PROGRAMS = [recurrence, no_outputs, no_states, swapping, nested, until, cut_short, branching, guarded]


def inputs():
    return nd.arange(10).reshape(5, 2).cos(), nd.array([0.3, -0.6]), nd.array([0.5, 0.8])


def graph_of(program):
    return sym.Group(leaves_of(program(sym, *map(sym.var, "xhw"))))


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_traced_program_equals_the_eager_one(program):
    assert_agrees(lambda *arrays: program(nd, *arrays), *inputs())


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_bound_program_equals_the_eager_one_after_saving(program):
    text, arrays = graph_of(program).tojson(), dict(zip("xhw", inputs(), strict=True))
    assert sym.load_json(text).tojson() == text
    gradients = {name: nd.zeros_like(array) for name, array in arrays.items()}
    executor = sym.load_json(text).bind(CPU, arrays, gradients)
    mx.random.seed(3)
    outputs = executor.forward(True)
    executor.backward()
    state = mx.random.get_state()

    for array in arrays.values():
        array.attach_grad()
    mx.random.seed(3)
    with autograd.record():
        expected = leaves_of(program(nd, *arrays.values()))
    autograd.backward(expected)
    assert_same([outputs, gradients], [expected, [array.grad for array in arrays.values()]])
    assert mx.random.get_state() == state


def test_eager_values():
    stack, total = nd.contrib.foreach(lambda x, s: (x + s, s + 1), nd.arange(3), nd.zeros(1))
    assert (stack.tolist(), total.tolist()) == ([[0], [2], [4]], [3])
    (stack,), states = npx.while_loop(
        lambda a, b: a < 3, lambda a, b: ([a * 2], [a + 1, b + a]), [np.zeros(()), np.ones(2)], 5
    )
    assert (stack.tolist(), states[1].tolist()) == ([0, 2, 4, 0, 0], [4, 4])
    assert npx.cond(lambda a, b: a < b, np.add, np.subtract, [np.ones(1), np.zeros(1)]).item() == 1


@pytest.mark.parametrize("module", [nd, np])
def test_slices_of_a_vector_and_dicts_of_states(module):
    def body(x, state):
        return {"seen": x}, {"count": state["count"] + 1, "sum": state["sum"] + x}

    start = {"sum": module.zeros(2), "count": module.zeros(1)}
    assert_agrees(lambda x: npx.foreach(body, x, start), module.arange(3))


def test_no_steps():
    def function(x):
        looped = npx.while_loop(lambda s: s.sum() < 0, lambda s: (s, s * 2), x, 2)
        return looped, npx.foreach(lambda row, s: (s, s * row), np.ones((0, 2)), x)

    x = np.ones(2)
    x.attach_grad()
    with autograd.record():
        (padding, first), (stack, second) = mx.jit(function)(x)
        total = first + second
    total.backward()
    assert (padding.tolist(), stack.shape, total.tolist(), x.grad.tolist()) == ([[0, 0]] * 2, (0, 2), [2, 2], [2, 2])


def test_inference_reaches_into_a_body_and_back():
    def body(row, state):
        new = sym.FullyConnected(row, num_hidden=4, name="cell") + state
        return new, new

    graph = sym.Group(sym.contrib.foreach(body, sym.var("x"), sym.zeros((0, 4))))
    assert graph.list_arguments() == ["x", "cell_weight", "cell_bias"]
    assert graph.infer_shape(x=(7, 2, 3))[:2] == ([(7, 2, 3), (4, 3), (4,)], [(7, 2, 4), (2, 4)])
    assert graph.infer_shape_partial(x=(7, 0, 3))[1] == [(7, 0, 4), (0, 4)]
    stack, _ = sym.contrib.foreach(lambda row, state: (row * state, state), sym.var("x"), sym.var("s"))
    assert stack.infer_type(x="float64")[0] == [onp.float64] * 2
    assert stack.infer_shape(x=(3,))[1] == [(3, 1)]
    stack, _ = sym.npx.foreach(lambda row, _: (row, []), sym.var("x").as_np_ndarray(), [])
    assert sym.load_json(stack.tojson()).infer_shape(x=(3,))[1] == [(3,)]


def test_a_loop_costs_the_same_for_any_number_of_steps():
    def function(steps):
        return npx.foreach(lambda t, x: ([], x + np.random.normal(size=100)), np.arange(steps), np.zeros(100))[1]

    compiled = mx.jit(function)
    assert len(compiled.trace(10**9).debug_str()) < 2 * len(compiled.trace(2).debug_str())
    compiled.compile(3000)
    tracemalloc.start()
    compiled(3000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * 4


def test_forward_stacks_only_the_states_that_backward_reads():
    def body(row, states):
        return [], [states[0] + sym.var("w") * sym.random.normal(shape=50), sym.sin(states[1])]

    graph = sym.Group(sym.contrib.foreach(body, sym.var("x"), [sym.var("a"), sym.var("b")])[1])
    for wanted, stacks in (("", 0), ("w", 0), ("b", 1)):
        executor = graph.simple_bind(CPU, dict.fromkeys(wanted, "write"), x=(1000,), a=(50,), b=(50,))
        kept = int(executor.debug_str().rpartition(" ")[2].replace(",", ""))
        assert kept // (1000 * 50 * 4) == stacks


def test_a_refusal_names_the_node_and_the_step():
    def body(scale, state):
        return [], state + sym.random.normal(state, scale, name="noise")

    graph = sym.contrib.foreach(body, sym.var("scales"), sym.zeros(2))[1]
    with pytest.raises(ValueError, match=r"node 'noise'.*\[1\] is -1.*step 2"):
        graph.eval(scales=nd.array([[1, 1], [1, 1], [1, -1], [-2, 1]]))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: npx.foreach(lambda r, s: ([], s + x), x, np.zeros(())), r"state 0 is float32\[\] before"),
        (lambda x: npx.foreach(lambda r, s: s, x, x), r"\(outputs, new states\)"),
        (lambda x: npx.foreach(lambda r, s: ([], [s, s]), x, x), "2 arrays for 1"),
        (lambda x: npx.foreach(lambda r, s: ([], s), x, 0.0), "must be arrays"),
        (lambda x: npx.foreach(lambda r, s: ([], s), [x, x[:1]], x), "one length"),
        (lambda x: npx.foreach(lambda r, s: (r.__iadd__(1), s), x, x), "in place"),
        (lambda x: npx.while_loop(lambda s: s[0], lambda s: ([], s), x), "max_iterations"),
        (lambda x: npx.while_loop(lambda s: s, lambda s: ([], s), x, 2), "one element"),
        (lambda x: nd.contrib.cond(x[0], lambda: x, lambda: x[0]), "in else_func"),
        (lambda x: nd.contrib.cond(x[0], lambda: x, lambda: [x, x]), "same number"),
    ],
)
def test_misuse_is_refused(function, message):
    with pytest.raises(mx.MXNetError, match=message):
        mx.jit(function)(np.ones(3))


def test_a_value_cannot_leave_a_body_by_the_side():
    def function(x):
        seen = []
        npx.foreach(lambda row, state: (seen.append(row) or [], state), x, x)
        return seen[0]

    with pytest.raises(mx.MXNetError, match="escaped"):
        mx.jit(function)(np.ones(3))


@pytest.mark.parametrize(
    "damage", [{"in_data_locs": "[7]"}, {"num_outputs": "9"}, {"num_out_data": "0"}, {"remain_locs": "[]"}]
)
def test_a_damaged_file_is_refused(damage):
    graph = json.loads(graph_of(no_states).tojson())
    graph["nodes"][-1]["attrs"] |= damage
    with pytest.raises(ValueError, match="do not fit its subgraphs"):
        sym.load_json(json.dumps(graph))


def test_a_picture_shows_the_bodies(capsys):
    pytest.importorskip("graphviz")
    graph = graph_of(branching)
    source = mx.viz.plot_network(graph, shape={"x": (5, 2), "h": (2,), "w": (2,)}).source
    assert (source.count("subgraph cluster"), source.count("(random)")) == (4, 5)
    mx.viz.print_summary(graph_of(no_states))
    assert "*" not in capsys.readouterr().out


def test_a_traced_loop_runs_on_dask_with_a_stream_for_each_block():
    pytest.importorskip("dask")

    def walk(start):
        return npx.foreach(lambda t, x: ([], x + np.random.normal(size=x.shape)), np.arange(9), start)[1]

    graph, key, state = mx.jit(walk).trace(np.zeros(500)).symbol, mx.random.key(1), mx.random.get_state()
    ends = [
        mx.distributed.run_blocks(graph, {"start": onp.zeros(2000, "float32")}, chunks=500, key=key)[0] for _ in "ab"
    ]
    first, second = (end.compute() for end in ends)
    assert_array_equal(first, second)
    assert (len(set(first[::500])), mx.random.get_state()) == (4, state)
    assert_allclose(first.std(), 3, rtol=0.1)


def test_a_saved_graph_keeps_its_own_numpy_mode():
    unknown = (sym.var("x", shape=(0, 3)) + sym.var("y")).tojson()
    with mx.np_shape():
        empty = sym.var("x", shape=(0, 3)).tojson()
        for text in (unknown, sym.load_json(unknown).tojson()):
            assert sym.load_json(text).infer_shape(y=(2, 3))[1] == [(2, 3)]
    for text in (empty, sym.load_json(empty).tojson()):
        assert sym.load_json(text).simple_bind(CPU).arg_dict["x"].shape == (0, 3)


def test_the_mean_of_a_billion_draws_needs_constant_memory():
    payoff = mx.jit(lambda count: np.maximum(np.random.normal(size=count), 0).mean())
    payoff.compile(10**6)  # The compiler's own memory is not counted.
    tracemalloc.start()
    mean = payoff(10**9).item()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert abs(mean - (2 * onp.pi) ** -0.5) < 1e-4
    assert peak < 32 << 20


@pytest.mark.parametrize("delay", [0, 1])
@pytest.mark.parametrize("loop", ["foreach", "while_loop"])
def test_an_infinite_derivative_in_an_unused_last_state_stays_out_of_the_gradient(delay, loop):
    def draining(level, outflow):
        """The root of 0 is first taken so late that it reaches no output."""

        def body(count, earlier, level):
            lower = np.sqrt(level * level - outflow * (count + delay == 3))
            return earlier if delay else level, [count + 1, level, lower]

        states = [np.zeros(()), level, level]
        if loop == "foreach":
            return npx.foreach(lambda _, states: body(*states), np.arange(4), states)[0]
        return npx.while_loop(lambda count, *_: count < 4, body, states, max_iterations=4)[0]

    level, outflow = np.full(100, 2.0), np.array(4.0)
    assert_agrees(draining, level, outflow)
    assert onp.isfinite([*level.grad.tolist(), outflow.grad.item()]).all()
