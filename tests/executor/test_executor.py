import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxsample as mx
from mxsample import nd, sym

CPU = mx.cpu()
a, b = sym.var("a"), sym.var("b")


def values(*arrays):
    return [None if array is None else array.asnumpy().tolist() for array in arrays]


def test_arguments_are_shared_and_outputs_are_overwritten():
    x = nd.array([1, 2])
    executor = (a * b).bind(CPU, {"a": x, "b": nd.array([3, 4]), "unused": nd.ones(1)})
    (output,) = executor.outputs
    executor.forward()
    assert values(output) == [[3, 8]]
    x[:] = 10
    assert executor.forward(b=np.array([1, -1]))[0] is output
    assert values(output, executor.arg_dict["b"]) == [[10, -10], [1, -1]]
    assert list(executor.output_dict.values()) == [output]


@pytest.mark.parametrize(
    ("grad_req", "expected"),
    [("write", [[3], [2]]), ("add", [[7], [5]]), (["null", "add"], [[1], [5]]), ({"a": "write"}, [[3], [1]])],
)
def test_gradient_requests(grad_req, expected):
    gradients = [nd.ones(1), nd.ones(1)]
    executor = (a * b).bind(CPU, [nd.array([2]), nd.array([3])], gradients, grad_req)
    executor.forward()
    executor.backward(), executor.backward()
    assert values(*gradients) == expected


def test_an_argument_without_a_gradient_array_shows_none():
    executor = (a * b).bind(CPU, [nd.ones(1), nd.ones(1)], {"b": nd.zeros(1)})
    assert executor.grad_dict["a"] is executor.grad_arrays[0] is None


def test_head_gradients():
    executor = sym.Group([a * 2, sym.exp(a, name="e"), sym.MakeLoss(a * 10)]).simple_bind(CPU, a=(1,))
    executor.forward()
    for heads, expected in [
        (None, 13),
        ([nd.array([2]), nd.array([3]), nd.array([100])], 17),
        ([nd.array([2]), None], 15),
        ({"e_output": nd.array([5])}, 17),
        (None, 13),
    ]:
        executor.backward(heads)
        assert executor.grad_dict["a"].asscalar() == expected
    for heads in ([nd.ones(1)], [nd.ones(1)] * 4, [nd.ones(2)] * 3):
        with pytest.raises(ValueError, match="head gradient"):
            executor.backward(heads)


def test_a_blocked_gradient_is_written_as_zero():
    executor = (sym.BlockGrad(a) + b).bind(CPU, [nd.ones(1), nd.ones(1)], [nd.ones(1) * 9, nd.ones(1) * 9])
    executor.forward()
    executor.backward()
    assert values(*executor.grad_arrays) == [[0], [1]]


def test_tied_weights_sum_their_gradients():
    weight, gradient = nd.array([3]), nd.zeros(1)
    executor = (a * b * 2).bind(CPU, [weight, weight], [gradient, gradient])
    executor.forward()
    executor.backward()
    assert gradient.asscalar() == 12


def test_a_gradient_array_may_be_an_argument():
    x, y = nd.array([2]), nd.array([3])
    executor = (a * b).bind(CPU, [x, y], [x, y])
    executor.forward()
    executor.backward()
    assert values(x, y) == [[3], [2]]


def test_outputs_that_are_variables_constants_or_repeats_have_memory_of_their_own():
    x, doubled = nd.array([1, 2]), a * 2
    executor = sym.Group([a, sym.ones(2), doubled, doubled, sym.reshape(doubled, (2, 1))]).bind(CPU, [x])
    for _ in range(2):
        outputs = executor.forward()
        for output, expected in zip(outputs, [[1, 2], [1, 1], [2, 4], [2, 4], [[2], [4]]], strict=True):
            assert values(output) == [expected]
            output[:] = -1


def test_a_reward_may_be_set_between_forward_and_backward():
    draw, log_likelihood = sym.random.multinomial(sym.softmax(a))
    executor = sym.Group([sym.MakeLoss(log_likelihood * b), draw]).simple_bind(CPU, {"a": "write"}, a=(1, 2), b=(1,))
    drawn = executor.forward()[1].asscalar()
    executor.arg_dict["b"][:] = 4
    executor.backward()
    assert executor.grad_dict["a"][0, int(drawn)].asscalar() == 2


def test_a_graph_draws_what_eager_calls_would():
    def program(F, p):
        first = F.random.uniform(shape=(3,))
        second = F.random.multinomial(p, shape=3, get_prob=False)
        third = F.random.uniform(shape=(3,))
        return [third, first - first, second, first]

    p = nd.array([0.2, 0.3, 0.5])
    executor = sym.Group(program(sym, a)).bind(CPU, [p])
    mx.random.seed(5)
    eager = [values(*program(nd, p)) for _ in range(2)]
    mx.random.seed(5)
    assert [values(*executor.forward()) for _ in range(2)] == eager
    assert eager[0] != eager[1]


def test_a_keyed_draw_takes_no_ticket():
    key, before = mx.random.key(1), mx.random.get_state()
    (drawn,) = sym.random.normal(shape=(4,), key=a).eval(a=key)
    assert values(drawn) == values(nd.random.normal(shape=4, key=key))
    assert mx.random.get_state() == before


def test_is_train_switches_dropout_and_backward_follows():
    executor = sym.Dropout(a, p=0.5).simple_bind(CPU, a=(200,))
    for is_train, levels in [(False, {1}), (True, {0, 2}), (False, {1})]:
        before = mx.random.get_state()
        (output,) = executor.forward(is_train, a=nd.ones(200))
        executor.backward()
        assert set(output.asnumpy()) == levels
        assert values(executor.grad_dict["a"]) == values(output)
        assert (mx.random.get_state() != before) == is_train


def test_auxiliary_states_change_on_each_forward():
    update = sym.sgd_mom_update(a, b, sym.var("mom"), lr=1, momentum=0.5)
    executor = update.bind(CPU, [nd.zeros(1), nd.ones(1)], aux_states={"mom": nd.zeros(1)})
    assert [executor.forward()[0].asscalar() for _ in range(2)] == [-1, -1.5]
    assert executor.aux_dict["mom"].asscalar() == -1.5


def test_a_refusal_names_the_node_and_the_next_run_works():
    executor = sym.random.multinomial(a * 1, name="pick")[1].simple_bind(CPU, a=(2,))
    with pytest.raises(ValueError, match=r"_sample_categorical \(node 'pick'\): data\[1\] is -1"):
        executor.forward(a=[1, -1])
    with pytest.raises(mx.MXNetError, match="run forward first"):
        executor.backward()
    assert executor.forward(a=[0, 1])[0].asscalar() == 0


def test_a_refused_backward_adds_nothing():
    graph = sym.Group([sym.random.multinomial(a)[1], b * 2])
    executor = graph.simple_bind(CPU, "add", a=(2,), b=(1,))
    executor.forward(a=[1, 1])
    with pytest.raises(mx.MXNetError, match="normalise"):
        executor.backward()
    assert values(*executor.grad_arrays) == [[0, 0], [0]]


def test_a_missing_gradient_is_refused_by_backward_alone():
    graph = sym.sgd_update(a, b, lr=1)
    executor = graph.simple_bind(CPU, a=(1,), b=(1,))
    assert values(*executor.forward(a=[3], b=[1])) == [[2]]
    with pytest.raises(mx.MXNetError, match="no gradient"):
        executor.backward()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (({"a": nd.ones(2)},), ValueError, "no array for 'b'"),
        (([nd.ones(2)],), ValueError, "must have 2"),
        (([nd.ones(2), nd.ones(3)],), ValueError, r"\(3,\)"),
        (([nd.ones(2), nd.ones(2, mx.cpu(1))],), ValueError, r"cpu\(1\).*cpu\(0\)"),
        (([nd.ones(2)] * 2, {"a": nd.ones(3)}), ValueError, "gradient of 'a'"),
        (([nd.ones(2)] * 2, {"a": np.ones(2)}), TypeError, "pass an NDArray"),
        (([nd.ones(2)] * 2, None, "wirte"), ValueError, "grad_req"),
    ],
)
def test_a_bad_bind_is_refused(arguments, error, message):
    with pytest.raises(error, match=message) as refusal:
        (a + b).bind(CPU, *arguments)
    assert isinstance(refusal.value, mx.MXNetError)


@pytest.mark.parametrize(("bad", "error"), [({"b": np.ones(3)}, ValueError), ({"c": np.ones(2)}, TypeError)])
def test_a_bad_input_changes_no_argument(bad, error):
    executor = (a + b).simple_bind(CPU, a=(2,))
    with pytest.raises(error, match="forward"):
        executor.forward(a=np.ones(2), **bad)
    assert values(*executor.arg_arrays) == [[0, 0], [0, 0]]


def test_autograd_notices_that_forward_overwrote_an_output():
    executor, x = (a * 2).bind(CPU, [nd.ones(1)]), nd.ones(1)
    x.attach_grad()
    with mx.autograd.record():
        y = x * executor.forward()[0]
    executor.forward()
    with pytest.raises(mx.MXNetError, match="changed in place"):
        y.backward()


def test_copy_params_from():
    executor = (a + b).simple_bind(CPU, a=(1,))
    executor.copy_params_from({"a": nd.array([2], dtype="float64"), "c": nd.ones(1)}, allow_extra_params=True)
    with pytest.raises(ValueError, match="no 'c'"):
        executor.copy_params_from({"b": nd.ones(1), "c": nd.ones(1)})
    assert values(*executor.arg_arrays) == [[2], [0]]


def test_reshape_shares_memory_and_asks_before_it_grows():
    executor = sym.FullyConnected(a, num_hidden=3, name="fc").simple_bind(CPU, a=(5, 4))
    for array in executor.arg_arrays:
        array[:] = 1
    smaller = executor.reshape(a=(2, 4))
    assert_array_equal(smaller.forward()[0].asnumpy(), np.full((2, 3), 5))
    smaller.backward()
    assert_allclose(executor.grad_dict["fc_bias"].asnumpy(), 2)
    with pytest.raises(ValueError, match="allow_up_sizing"):
        executor.reshape(a=(6, 4))
    with pytest.raises(ValueError, match="partial_shaping"):
        executor.reshape(a=(5, 2))
    larger = executor.reshape(allow_up_sizing=True, a=(6, 4))
    assert larger.arg_dict["fc_weight"] is executor.arg_dict["fc_weight"]
    assert_array_equal(larger.forward()[0].asnumpy(), np.ones((6, 3)))
