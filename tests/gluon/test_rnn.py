"""The layers' values are held to MXNet's saved ones in test_hybridize.py. Here the cells are held to the layers."""

import numpy as np
import pytest

import mxsample as mx
from mxsample import autograd, nd
from mxsample.gluon import rnn

X = np.sin(np.arange(24, dtype="float32")).reshape(4, 3, 2)


def outputs_and_gradient(run):
    x = nd.array(X)
    x.attach_grad()
    with autograd.record():
        outputs, states = run(x)
        loss = (outputs**2).sum() + sum(state.sum() for state in states)
    loss.backward()
    return np.concatenate([array.asnumpy().ravel() for array in (outputs, loss, x.grad)])


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize(
    ("layer_class", "cell_class"),
    [(rnn.LSTM, rnn.LSTMCell), (rnn.GRU, rnn.GRUCell), (rnn.RNN, lambda size: rnn.RNNCell(size, "relu"))],
)
def test_unrolled_cells_equal_the_layer(tmp_path, layer_class, cell_class, hybrid):
    layer, stack = layer_class(3, 2, bidirectional=True), rnn.SequentialRNNCell()
    layer.initialize(mx.init.Uniform(0.6))
    expected = outputs_and_gradient(lambda x: layer(x, layer.begin_state(3)))
    stack.add(*(rnn.BidirectionalCell(cell_class(3), cell_class(3)) for _ in range(2)))
    layer.save_parameters(tmp_path / "layer")
    stack.load_dict({name.removeprefix("_unfused."): array for name, array in nd.load(tmp_path / "layer").items()})
    stack.hybridize(hybrid)
    for lengths in (None, nd.full(3, 4)):  # With lengths, the cells take one step at a time.
        found = outputs_and_gradient(lambda x, lengths=lengths: stack.unroll(4, x, None, "TNC", True, lengths))
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


def test_each_example_stops_at_its_valid_length():
    cell = rnn.BidirectionalCell(rnn.LSTMCell(2), rnn.GRUCell(2))
    cell.initialize(mx.init.Uniform(0.6))
    outputs, states = cell.unroll(3, nd.array(X), valid_length=nd.array([3, 2, 1, 3]), merge_outputs=True)
    alone, alone_states = cell.unroll(2, [nd.array(X[1:2, step]) for step in range(2)])
    np.testing.assert_allclose(outputs[1].asnumpy(), [*(step[0].asnumpy() for step in alone), np.zeros(4)], atol=1e-6)
    np.testing.assert_allclose([s[1].asnumpy() for s in states], [s[0].asnumpy() for s in alone_states], atol=1e-6)


def test_zoneout_keeps_its_share_of_the_old_state():
    cell = rnn.ZoneoutCell(rnn.RNNCell(500), zoneout_states=0.3)
    cell.initialize()
    with autograd.train_mode():
        _, (state,) = cell(nd.ones((20, 1)), [nd.full((20, 500), 7)])
    assert (state == 7).mean().item() == pytest.approx(0.3, abs=0.02)


def test_dropout_between_layers_acts_only_in_training():
    layer, x = rnn.GRU(3, 2, dropout=0.5), nd.array(X)
    layer.initialize()
    assert layer(x).tolist() == layer(x).tolist()
    with autograd.train_mode():
        assert layer(x).tolist() != layer(x).tolist()


def test_wrong_states_and_lengths_are_refused():
    layer, cell = rnn.LSTM(3), rnn.GRUCell(3)
    layer.initialize()
    with pytest.raises(ValueError, match=r"need \[\(1, 3, 3\), \(1, 3, 3\)\]"):
        layer(nd.array(X), layer.begin_state(4))
    with pytest.raises(ValueError, match="have 3 steps"):
        cell.unroll(4, nd.array(X))
