"""One side of an exchange of graphs: `python graph_exchange.py LIBRARY write|read FOLDER`, with mxsample or with MXNet.

The writer saves each graph and what it computes. The reader saves what it computes from the writer's graph.
"""

import importlib
import json
import sys
from itertools import chain
from pathlib import Path

import numpy as np


def scanned(S, outer):
    return lambda rows, states: (
        [rows[1] - rows[0], states[0]],
        [states[1] * outer, S.broadcast_add(states[0], rows[0])],
    )


def counting(S, outer):
    return lambda count, x: count < 2.5, lambda count, x: (
        [x * outer],
        [count + 1, x * x],
    )


# The builders get variables for INPUTS. X and Y are x and y as np symbols.
DETERMINISTIC = {
    "arithmetic": lambda S, x, y, **_: (1 - x) * y / 2 + x**2 - 2 / y + (x > y) + x % 0.25 + (x == 1) - abs(-y),
    "functions": lambda S, x, y, **_: S.maximum(x, 0.3) + S.minimum(x, y) + S.hypot(x, 1) + S.add_n(x, y, x),
    "layers": lambda S, x, **_: S.Activation(S.FullyConnected(x, num_hidden=4), act_type="tanh").softmax(temperature=2),
    "losses": lambda S, x, i, **_: S.Group([S.SoftmaxOutput(x, i), S.MakeLoss(x, grad_scale=2), S.BlockGrad(x)]),
    "look-ups": lambda S, x, i, **_: S.Group([x.pick(i), x.take(i, axis=1), S.Embedding(i, input_dim=3, output_dim=2)]),
    "slices": lambda S, x, **_: S.Group([x.slice_axis(1, 1, None), x.slice((None, 1), (1, None)), x.split(3)[1]]),
    "joins": lambda S, x, y, **_: S.Group([S.concat(x, y, dim=0), S.stack(x, y), x.tile((2, 1)), x.repeat(2)]),
    "shapes": lambda S, x, **_: S.Group([x.reshape((0, -1, 1)), x.transpose(), x.flip(1), x.expand_dims(0).squeeze()]),
    "reductions": lambda S, x, **_: S.Group([x.sum(axis=None), x.mean(axis=[0]), x.argmax(axis=1), x.norm()]),
    "order": lambda S, x, **_: S.Group([x.topk(k=2, ret_typ="both"), x.sort(axis=None), x.argsort(axis=0)]),
    "constants": lambda S, **_: S.Group([S.zeros(2), S.full((2,), 1.5), S.arange(3), S.eye(2), S.linspace(0, 1, 3)]),
    "others": lambda S, x, i, **_: S.Group([x.clip(0.2, 0.4), x.astype(np.float64), i.one_hot(3), S.Dropout(x)]),
    "foreach": lambda S, x, y, **_: S.Group([*chain(*S.contrib.foreach(scanned(S, S.exp(y)), [x, y * 2], [y, y + 1]))]),
    "foreach on a vector": lambda S, i, **_: S.contrib.foreach(lambda row, states: (row * 2, []), i, [])[0],
    "foreach without outputs": lambda S, x, **_: S.contrib.foreach(lambda row, s: ([], s * row), x, S.ones(3))[1],
    "while_loop": lambda S, x, y, **_: S.Group([*chain(*S.contrib.while_loop(*counting(S, y), [S.zeros(1), x], 3))]),
    "cond": lambda S, x, y, **_: S.Group(
        S.contrib.cond(S.sum(x.reshape((1, 6)), axis=1) > 9, lambda: [x * y, y], lambda: [y + 1, x * 2])
    ),
    "numpy arithmetic": lambda S, X, Y, **_: (1 - X) * Y / 2 + X**2 - 2 / Y + S.np.exp(X) + S.np.maximum(X, 0.3),
    "numpy reductions": lambda S, X, **_: S.Group([X.sum(axis=1), X.mean(), X.max(axis=0), X.prod(), X.std()]),
    "numpy shapes": lambda S, X, Y, **_: S.Group([X.reshape((3, 2)), S.np.concatenate([X, Y]), S.np.dot(X, Y.T)]),
    "numpy constants": lambda S, **_: S.Group([S.np.zeros((2,)), S.np.ones((2, 1), "int32"), S.np.arange(3)]),
    "npx": lambda S, X, **_: S.Group([S.npx.softmax(X), S.npx.relu(X), S.npx.log_softmax(X, axis=0)]),
}
RANDOM = {
    "multinomial": lambda S, x, **_: S.Group([S.random.multinomial(x, 4), S.sample_multinomial(x, dtype="uint8")]),
    "whole k": lambda S, **_: S.random.negative_binomial(3 if S.__name__ == "mxnet.symbol" else 3.0, 0.5, shape=2),
    "randint": lambda S, **_: S.random.randint(-3, 5, shape=(2, 2)),
    "shuffle": lambda S, x, **_: S.random.shuffle(x),
    "randn": lambda S, **_: S.random.randn(2, 3),
    "zipfian": lambda S, i, **_: S.Group(list(S.contrib.rand_zipfian(i, 4, 10))),
    "density": lambda S, x, i, **_: S.random_pdf_normal(x, i, i + 1, is_log=True),
    "np.randint": lambda S, **_: S.np.random.randint(5, size=(2,)),
    "np.choice": lambda S, **_: S.np.random.choice(5, 3, replace=False),
    "np.choice of an array": lambda S, X, **_: S.np.random.choice(X, 3),
    "npx.bernoulli": lambda S, **_: S.npx.random.bernoulli(0.5, size=(3,)),
    "npx.bernoulli of logits": lambda S, X, **_: S.npx.random.bernoulli(logit=X),
    "npx.normal_n": lambda S, X, **_: S.npx.random.normal_n(X, 1, batch_shape=(4,)),
}
LAWS = {"uniform": 2, "normal": 2, "gamma": 2, "exponential": 1, "poisson": 1, "generalized_negative_binomial": 2}
for name, count in (LAWS | {"negative_binomial": 2}).items():
    RANDOM[name] = lambda S, x, name=name, count=count, **_: S.Group(
        [
            getattr(S.random, name)(*(1, 1)[:count], shape=(2,), dtype="float64"),
            getattr(S.random, name)(*(x, x)[:count], shape=2),
            getattr(S.random, f"{name}_like")(x),
        ]
    )
NUMPY_LAWS = dict.fromkeys(["uniform", "normal", "gamma", "logistic", "gumbel", "lognormal", "beta"], 2)
NUMPY_LAWS |= dict.fromkeys(["exponential", "rayleigh", "weibull", "pareto", "power", "chisquare"], 1)
for name, count in NUMPY_LAWS.items():
    RANDOM[f"np.{name}"] = lambda S, X, name=name, count=count, **_: S.Group(
        [getattr(S.np.random, name)(*(1.0, 2.0)[:count], size=(2,)), getattr(S.np.random, name)(*(X, 2.0)[:count])]
    )
GRAPHS = DETERMINISTIC | RANDOM
COMPOSED_IN_MXNET = {"zipfian", "np.lognormal", "np.beta", "np.chisquare"}
"""MXNet builds these from other operators. Ours is one operator, which it lacks."""

INPUTS = {"x": [[0.2, 0.3, 0.5], [0.6, 0.1, 0.3]], "y": [[0.1, 0.7, 0.2], [0.35, 0.4, 0.25]], "i": [2, 0]}


def results(mx, graph):
    shapes = {name: np.shape(values) for name, values in INPUTS.items() if name in graph.list_arguments()}
    if shapes.keys() == set(graph.list_arguments()):  # MXNet's simple_bind cannot infer through while_loop or cond.
        executor = graph.as_nd_ndarray().bind(mx.cpu(), {name: mx.nd.array(INPUTS[name]) for name in shapes})
    else:
        executor = graph.as_nd_ndarray().simple_bind(mx.cpu(), "null", dict.fromkeys(shapes, "float32"), **shapes)
    for name, array in executor.arg_dict.items():
        array[:] = np.array(INPUTS.get(name, np.cos(np.arange(array.size)).reshape(array.shape)))
    outputs = [output.asnumpy() for output in executor.forward()]
    return [{"shape": y.shape, "dtype": y.dtype.name, "values": y.ravel().tolist()} for y in outputs]


def main(library, role, folder, *names):
    mx = importlib.import_module(library)
    symbols = {name: mx.sym.var(name) for name in INPUTS}
    symbols |= {name.upper(): symbols[name].as_np_ndarray() for name in "xy"}
    found = {}
    for name in names or GRAPHS:
        path = str(Path(folder, f"{name}-symbol.json"))
        mx.set_np_shape(name not in ("while_loop", "cond"))  # MXNet cannot run its own conditions in NumPy mode.
        try:
            if role == "write":
                GRAPHS[name](mx.sym, **symbols).save(path)
            found[name] = results(mx, mx.sym.load(path))
        except Exception as error:
            found[name] = f"{library}: {error!r:.600}"
    Path(folder, f"{role}.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
