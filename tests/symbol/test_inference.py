import numpy as np
import pytest

import mxsample as mx
from mxsample import nd, sym


def test_shapes_flow_forwards_to_weights_and_outputs(policy):
    assert policy.infer_shape(x=(8, 4)) == ([(8, 4), (5, 4), (5,), (3, 5), (3,)], [(8,), (8,)], [])
    assert policy.infer_shape((8, 4)) == policy.infer_shape(x=(8, 4))


def test_too_few_shapes_give_a_warning_and_nothing(policy):
    with pytest.warns(UserWarning, match="shape of x, hidden_weight"):
        assert policy.infer_shape() == (None, None, None)


def test_what_is_unknown_is_spelled_as_the_mode_says(x, y):
    assert (x + y).infer_shape_partial() == ([(), ()], [()], [])
    assert (x + y).infer_shape_partial(x=(2, 0)) == ([(2, 0), (2, 0)], [(2, 0)], [])
    with mx.np_shape():
        assert (x + y).infer_shape_partial() == ([None, None], [None], [])
        assert (x + y).infer_shape_partial(x=(-1, 0)) == ([(-1, 0), (-1, 0)], [(-1, 0)], [])
        assert (x + y).infer_shape(x=()) == ([(), ()], [()], [])


@pytest.mark.parametrize(
    ("first", "layer", "second", "expected"),
    [
        ((0, 10), lambda a: a, (12, 0), (12, 10)),
        ((0, 10), lambda a: sym.FullyConnected(a, num_hidden=21), (5, 0), (5, 10)),
        ((0, 10), lambda a: sym.split(a, num_outputs=10, squeeze_axis=True)[1], (5,), (5, 10)),
        ((0, 15, 0), lambda a: sym.split(a, num_outputs=3)[1], (3, 5, 2), (3, 15, 2)),
        ((0, 10), lambda a: sym.concat(a, sym.var("b", shape=(0, 5))), (2, 0), (2, 10)),
        (None, lambda a: a.softmax().exp() * 2, (4, 3), (4, 3)),
    ],
)
def test_shapes_flow_backwards(first, layer, second, expected):
    total = layer(sym.var("a", shape=first)) + sym.var("c", shape=second)
    assert total.infer_shape()[0][0] == expected


def test_shapes_flow_between_sampler_parameters_but_not_through_a_broadcast(x, y):
    assert sym.random.normal(x, y, shape=4).infer_shape(x=(2,)) == ([(2,), (2,)], [(2, 4)], [])
    assert sym.broadcast_add(x, y).infer_shape_partial(x=(2, 3)) == ([(2, 3), ()], [()], [])


def test_a_weight_used_before_its_layer_is_inferred(x, y):
    penalised = y.abs().sum() + sym.FullyConnected(x, y, num_hidden=1, no_bias=True).sum()
    assert penalised.infer_shape(x=(8, 13))[0] == [(1, 13), (8, 13)]


@pytest.mark.parametrize("source", [lambda: sym.zeros((0, 3)), lambda: sym.ones((-1, 3)), sym.random.uniform])
def test_a_neighbour_fixes_an_open_shape(source, x):
    assert (source() + x).eval(x=nd.ones((2, 3)))[0].shape == (2, 3)


def test_a_given_shape_overrides_the_declared_one():
    total = sym.var("a", shape=(2, 3)) + sym.var("b")
    assert (total.infer_shape()[1], total.infer_shape(a=(5, 6))[1]) == ([(2, 3)], [(5, 6)])


@pytest.mark.parametrize(
    ("shapes", "error", "message"),
    [
        ({"x": (2, 3), "y": (3, 3)}, ValueError, r"elemwise_add \(node 'total'\).*\(2, 3\).*\(3, 3\)"),
        ({"z": (2,)}, ValueError, "no variable 'z'"),
        ({"x": [2]}, TypeError, "must be a tuple"),
        ({"x": (2, -3)}, ValueError, "negative"),
    ],
)
def test_bad_shapes_are_refused(shapes, error, message, x, y):
    with pytest.raises(error, match=message):
        sym.elemwise_add(x, y, name="total").infer_shape(**shapes)


def test_an_index_dtype_too_narrow_is_refused_in_shape_inference(x):
    with pytest.raises(mx.MXNetError, match="uint8"):
        sym.random.categorical(x, dtype="uint8").infer_shape(x=(300,))


def test_weights_follow_the_dtype_of_the_data(policy):
    assert policy.infer_type(x="float64") == ([np.float64] * 5, [np.int32, np.float64], [])
    with pytest.warns(UserWarning, match="dtype of x"):
        assert policy.infer_type() == (None, None, None)


def test_dtypes_after_a_cast_need_no_hint(x):
    loss = sym.SoftmaxOutput(sym.FullyConnected(x.astype("float32"), num_hidden=2))
    assert loss.infer_type_partial() == ([None, np.float32, np.float32, np.float32], [np.float32], [])
    assert loss.infer_type(x=np.float16)[0] == [np.float16, np.float32, np.float32, np.float32]


def test_indices_do_not_pass_their_dtype_to_a_table(x):
    assert sym.Embedding(x, input_dim=3, output_dim=2).infer_type(x="int32")[:2] == (
        [np.int32, np.float32],
        [np.float32],
    )


def test_mixed_dtypes_are_promoted_as_in_a_run(x, y):
    assert (x + y).infer_type(x="int32", y="float16")[1] == [np.float16]


def test_a_key_needs_no_hint(x):
    draws = sym.random.categorical(x, get_prob=False, key=sym.var("key"))
    key = draws.simple_bind(mx.cpu(), x=(2, 3)).arg_dict["key"]
    assert (key.shape, key.dtype) == ((2,), np.uint32)


def test_simple_bind_allocates_what_is_asked(policy):
    executor = policy.simple_bind(mx.cpu(), {"scores_bias": "add"}, {"x": "float64"}, x=(8, 4))
    assert (executor.arg_dict["hidden_weight"].shape, executor.arg_dict["hidden_weight"].dtype) == ((5, 4), np.float64)
    assert [name for name, gradient in executor.grad_dict.items() if gradient is not None] == ["scores_bias"]
    assert policy._simple_bind(mx.cpu(), x=(0, 4)).forward()[0].shape == (0,)
    with pytest.raises(RuntimeError, match="shape of x"):
        policy.simple_bind(mx.cpu())


def test_simple_bind_shares_named_weights(policy):
    first = policy.simple_bind(mx.cpu(), x=(8, 4))
    second = policy.simple_bind(mx.cpu(), shared_arg_names=["hidden_weight"], shared_exec=first, x=(2, 4))
    assert second.arg_dict["hidden_weight"] is first.arg_dict["hidden_weight"]
    assert second.grad_dict["hidden_weight"] is first.grad_dict["hidden_weight"]
    assert second.arg_dict["hidden_bias"] is not first.arg_dict["hidden_bias"]
