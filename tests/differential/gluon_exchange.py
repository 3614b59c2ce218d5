"""Models that one library saves and another loads. As a script: `save` or `load` in MXNet, and a folder."""

import sys

import numpy as np

X = np.linspace(-1, 2, 24, dtype="float32").reshape(3, 2, 4) ** 2


def models(mx):
    nn, rnn = mx.gluon.nn, mx.gluon.rnn
    layers = {
        "dense": [nn.Dense(5, "tanh"), nn.BatchNorm(), nn.Dropout(0.5), nn.PReLU(), nn.LayerNorm(), nn.Dense(2)],
        "lookup": [nn.Embedding(5, 2), nn.Flatten(), nn.ELU(), nn.Swish()],
        "lstm": [rnn.LSTM(3, 2, dropout=0.5, bidirectional=True), nn.Dense(2, flatten=False)],
        "gru": [rnn.GRU(2, layout="NTC"), rnn.RNN(2, activation="tanh")],
    }
    for name, blocks in layers.items():
        net = nn.HybridSequential()
        net.add(*blocks)
        yield name, net


def inputs(mx, examples=3):
    return (mx.np if mx.is_np_array() else mx.nd).array(X[:examples])


def save(mx, folder):
    for name, net in models(mx):
        net.initialize(mx.init.Uniform(0.5))
        net.hybridize()
        with mx.autograd.record():
            y = net(inputs(mx))
        y.backward()
        np.save(f"{folder}/{name}.npy", net(inputs(mx)).asnumpy())
        net.save_parameters(f"{folder}/{name}.params")
        net.export(f"{folder}/{name}")


def load(mx, folder):
    for name, net in models(mx):
        net.load_parameters(f"{folder}/{name}.params")
        graph = mx.gluon.SymbolBlock.imports(f"{folder}/{name}-symbol.json", "data", f"{folder}/{name}-0000.params")
        for block in (net, graph):
            np.testing.assert_allclose(
                block(inputs(mx)).asnumpy(), np.load(f"{folder}/{name}.npy"), atol=1e-5, err_msg=name
            )
        np.testing.assert_allclose(
            graph(inputs(mx, 2)).asnumpy(), net(inputs(mx, 2)).asnumpy(), atol=1e-5, err_msg=name
        )


if __name__ == "__main__":
    import mxnet

    {"save": save, "load": load}[sys.argv[1]](mxnet, sys.argv[2])
