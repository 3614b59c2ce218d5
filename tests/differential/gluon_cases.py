"""Uses of Gluon, each a function of the library. As a script, it prints what MXNet makes of them.

MXNet's Python imports this too, so it needs only NumPy. Weights are set from NumPy, since seeds give other draws.
"""

import itertools
import json
import sys
import zlib

import numpy as np

CASES = {}


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "asnumpy"):
        return {"shape": list(value.shape), "values": value.asnumpy().ravel().tolist()}
    return value.item() if isinstance(value, np.generic) else value


def values(name, shape, low=-1, high=1):
    return np.random.RandomState(zlib.crc32(name.encode())).uniform(low, high, shape).astype("float32")


def leaves(value):
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list | tuple) else [value]


def spelled(mx, source):
    """A case is named by its source."""
    scope = {"mx": mx, "nd": mx.nd, "nn": mx.gluon.nn, "rnn": mx.gluon.rnn, "loss": mx.gluon.loss, "np": np}
    return eval(source, scope | {"stack": stack})


def stack(container, *blocks):
    for block in blocks:
        container.add(block)
    return container


def set_weights(mx, block):
    for name, param in block._collect_params_with_prefix().items():
        if param.grad_req != "null" or "running" in name:
            param.set_data(mx.nd.array(values(name, param.shape, 0.2 if "var" in name else -0.7, 0.7)))


def observe_block(mx, source, inputs, hybrid, call=None):
    """Its parameters' names, two passes in training with their gradients, and one in prediction."""
    with mx.name.NameManager():
        block = spelled(mx, source)
    call = call or (lambda mx, block, *arrays: block(*arrays))
    block.initialize()
    block.hybridize(hybrid)
    arrays = [mx.nd.array(array) for array in inputs]
    call(mx, block, *arrays)
    set_weights(mx, block)
    params = block.collect_params()
    seen = {"names": list(params), "paths": sorted(block._collect_params_with_prefix())}
    for turn in range(2):
        arrays[0].attach_grad("null" if "Embedding" in source else "write")
        with mx.autograd.record():
            outputs = leaves(call(mx, block, *arrays))
            total = sum((y * mx.nd.array(values(f"{turn} {i}", y.shape))).sum() for i, y in enumerate(outputs))
        total.backward()
        gradients = [arrays[0].grad, *(param.grad() for param in params.values() if param.grad_req != "null")]
        seen[f"turn {turn}"] = plain([outputs, gradients])
    return seen | {"prediction": call(mx, block, *arrays), "weights": [param.data() for param in params.values()]}


def blocks(sources, *inputs, call=None, label=""):
    for source in map(str.strip, sources.strip().splitlines()):
        for hybrid in (False, True):
            name = f"{source} {label or [array.shape for array in inputs]}{' hybridized' * hybrid}"
            CASES[name] = lambda mx, s=source, h=hybrid: observe_block(mx, s, inputs, h, call)


X, CUBE = values("x", (5, 4), -2, 2), values("cube", (3, 4, 2), -2, 2)
LAYERS = """
    nn.Dense(3)
    nn.Dense(3, "tanh", use_bias=False, flatten=False)
    nn.BatchNorm()
    nn.BatchNorm(axis=-1, momentum=0.5, epsilon=0.1, scale=False)
    nn.BatchNorm(center=False, use_global_stats=True)
    nn.LayerNorm()
    nn.LayerNorm(axis=1, epsilon=0.1, center=False)
    nn.Flatten()
    nn.PReLU(in_channels=4)
    stack(nn.HybridSequential(), nn.Dense(6, "relu"), nn.Dropout(0), nn.BatchNorm(), nn.Dense(2))
"""
blocks(LAYERS, X)
blocks(LAYERS, CUBE)
blocks(
    """
    nn.Activation("relu")
    nn.Activation("sigmoid")
    nn.Activation("softrelu")
    nn.Activation("softsign")
    nn.LeakyReLU(0.1)
    nn.PReLU()
    nn.ELU(0.5)
    nn.GELU()
    nn.Swish(2)
    nn.Lambda("tanh")
    nn.HybridLambda("sigmoid")
    nn.HybridLambda(lambda F, x: F.square(x))
    stack(nn.Sequential(), nn.Dense(3), nn.Lambda(lambda x: x * 2), nn.Dense(2))[1:]
    """,
    X,
)
blocks("nn.SELU()", np.abs(X))  # Below 0, MXNet's gradient is wrong.
blocks("nn.Embedding(6, 3)", np.floor(values("ids", (2, 4), 0, 6)))

SEQUENCE, LENGTHS = values("sequence", (4, 3, 2)), np.array([4.0, 1, 2])


def random_states(mx, block, x, examples):
    """Made of the inputs, so that a gradient flows through them too."""
    zeros = block.begin_state(batch_size=examples, func=mx.nd.zeros)
    return [state + mx.nd.array(values(f"state {i}", state.shape)) * x.mean() for i, state in enumerate(zeros)]


RECURRENT_LAYERS = """
    rnn.RNN(3)
    rnn.RNN(3, 2, "tanh", bidirectional=True)
    rnn.LSTM(3)
    rnn.LSTM(2, num_layers=2, bidirectional=True, input_size=2)
    rnn.GRU(3, 2, dropout=1e-12)
    rnn.GRU(3, bidirectional=True)
"""
blocks(RECURRENT_LAYERS + 'rnn.LSTM(3, layout="NTC")', SEQUENCE)
blocks(
    RECURRENT_LAYERS, SEQUENCE, call=lambda mx, layer, x: layer(x, random_states(mx, layer, x, 3)), label="with states"
)
CELLS = """
    rnn.RNNCell(3)
    rnn.RNNCell(3, "relu")
    rnn.LSTMCell(3)
    rnn.LSTMCell(3, activation="softsign", recurrent_activation="softrelu")
    rnn.GRUCell(3)
    rnn.ResidualCell(rnn.GRUCell(2))
    rnn.ZoneoutCell(rnn.LSTMCell(2))
    stack(rnn.SequentialRNNCell(), rnn.LSTMCell(3), rnn.DropoutCell(1e-12), rnn.GRUCell(2))
"""
blocks(CELLS, SEQUENCE[0], call=lambda mx, cell, x: cell(x, random_states(mx, cell, x, 3)), label="one step")
CELLS += "rnn.BidirectionalCell(rnn.LSTMCell(3), rnn.GRUCell(2))"
blocks(CELLS, SEQUENCE, call=lambda mx, cell, x: cell.unroll(3, x, merge_outputs=False), label="unrolled")
blocks(
    CELLS,
    SEQUENCE,
    LENGTHS,
    call=lambda mx, cell, x, lengths: cell.unroll(4, x, random_states(mx, cell, x, 3), "TNC", True, lengths),
    label="unrolled to lengths",
)

TARGET, WEIGHTS, SHARES = values("target", (5, 4)), values("weights", (5, 1), 0, 2), values("shares", (5, 4), 0.1, 0.9)
LOSSES = """
    loss.L2Loss()
    loss.L2Loss(weight=3, batch_axis=1)
    loss.L1Loss(weight=2)
    loss.HuberLoss()
    loss.HuberLoss(rho=0.5)
    loss.HingeLoss(margin=0.5)
    loss.SquaredHingeLoss()
    loss.LogisticLoss()
    loss.LogisticLoss(label_format="binary", weight=2)
    loss.SigmoidBCELoss()
    loss.SoftmaxCELoss(sparse_label=False)
    loss.PoissonNLLLoss()
"""
blocks(LOSSES, X, TARGET)
blocks(LOSSES, X, TARGET.ravel(), WEIGHTS)
blocks("loss.L2Loss()\nloss.SigmoidBCELoss()", X[:, 0], TARGET[:, :1])
blocks("loss.SigmoidBCELoss()\nloss.SigmoidBCELoss(from_sigmoid=True)", SHARES, SHARES[::-1], WEIGHTS, TARGET[:1] + 2)
blocks("loss.SigmoidBCELoss(from_sigmoid=True)\nloss.KLDivLoss()\nloss.KLDivLoss(False, axis=0)", SHARES, SHARES[::-1])
blocks("loss.PoissonNLLLoss(from_logits=False)", SHARES, np.ceil(SHARES[::-1] * 5))
blocks("loss.SoftmaxCELoss()\nloss.SoftmaxCELoss(from_logits=True)", X, np.array([0, 3, 1, 1, 2.0]), WEIGHTS)
blocks("loss.SoftmaxCELoss(axis=1, weight=2)", CUBE, np.floor(values("classes", (3, 2), 0, 4)))
blocks("loss.TripletLoss(margin=2)", X, TARGET, SHARES)


def observe_optimizer(mx, name, options):
    params = [
        mx.gluon.Parameter(f"p{i}", shape=shape, lr_mult=1 + i, wd_mult=2 - i) for i, shape in enumerate([(3, 2), (4,)])
    ]
    for param in params:
        param.initialize(default_init=mx.init.Constant(mx.nd.array(values(param.name, param.shape))))
    trainer, seen = mx.gluon.Trainer(params, name, spelled(mx, options)), []
    for step in range(5):
        with mx.autograd.record():
            used = params[: 1 + (step != 2)]
            total = sum((p.data() ** 2 * mx.nd.array(values(f"{step}", p.shape, 0, 3))).sum() for p in used)
        total.backward()
        trainer.step(2 + step, ignore_stale_grad=True)
        seen.append(plain([trainer.learning_rate, [param.data() for param in params]]))
    return seen


EVERY_OPTION = "learning_rate=0.05, wd=0.1, clip_gradient=0.3, rescale_grad=2"
SCHEDULED = "learning_rate=0.1, lr_scheduler=mx.lr_scheduler.FactorScheduler(2, 0.5), begin_num_update=1"
for _name, *_own in [
    ("sgd", "momentum=0.8"),
    ("nag", "momentum=0.8"),
    ("adam", "beta1=0.5, beta2=0.9, epsilon=0.01"),
    ("adagrad", "eps=0.1"),
    ("adadelta", "rho=0.5, epsilon=0.01"),
    ("rmsprop", "gamma1=0.7, clip_weights=0.6", "centered=True, gamma2=0.5, epsilon=0.01"),
]:
    for _options in ("", EVERY_OPTION, SCHEDULED, *_own, *(f"{own}, {EVERY_OPTION}" for own in _own)):
        CASES[f"{_name}({_options})"] = lambda mx, n=_name, o=_options: observe_optimizer(mx, n, f"dict({o})")
# With momentum, MXNet's NAG decays the weight that it has just overwritten. The operator's own case covers the decay.
del CASES[f"nag(momentum=0.8, {EVERY_OPTION})"]


def case(function):
    CASES[function.__name__] = function


@case
def losses_that_mxnet_cannot_record(mx):
    x, counts, signs = map(mx.nd.array, (X, np.ceil(SHARES * 5), [1, -1, -1, 1, -1]))
    loss = mx.gluon.loss
    return loss.PoissonNLLLoss(compute_full=True)(x, counts), loss.CosineEmbeddingLoss(margin=0.1)(x, counts, signs)


@case
def dropout(mx):
    """The share that is kept, the value that it gets, and whether the rows share a mask."""
    mx.random.seed(0)
    seen = []
    for axes, hybrid in itertools.product([(), (0,)], [False, True]):
        layer, ones = mx.gluon.nn.Dropout(0.25, axes), mx.nd.ones((2, 50_000))
        layer.hybridize(hybrid)
        with mx.autograd.train_mode():
            y = layer(ones).asnumpy()
        seen.append([(y > 0).mean(), y.max(), (y[0] == y[1]).mean(), layer(ones).asnumpy().min()])
    return {"roughly": seen}


@case
def sgld_less_its_noise(mx):
    """The mean and the deviation of a step."""
    weight, grad = mx.nd.ones((1000, 1000)), mx.nd.full((1000, 1000), 8)
    mx.random.seed(0)
    mx.optimizer.get_updater(mx.optimizer.create("sgld", learning_rate=0.04, wd=1, clip_gradient=4))(0, grad, weight)
    return round(float(weight.asnumpy().mean()), 2), round(float(weight.asnumpy().std()), 2)


@case
def updater_by_name(mx):
    optimizer = mx.optimizer.SGD(learning_rate=0.1, wd=0.5, param_idx2name={0: "a_weight", 1: "a_bias", 2: "b_gamma"})
    optimizer.set_lr_mult({"b_gamma": 3})
    updater, weights = mx.optimizer.get_updater(optimizer), [mx.nd.ones(2) for _ in range(3)]
    for index, weight in enumerate(weights):
        updater(index, mx.nd.ones(2), weight)
    return weights


def sources(lines, observe):
    for source in map(str.strip, lines.strip().splitlines()):
        CASES[source] = lambda mx, source=source: observe(mx, spelled(mx, source))


def observe_schedule(mx, schedule):
    optimizer = mx.optimizer.SGD(learning_rate=0.7, lr_scheduler=schedule)
    return [optimizer.lr_scheduler(update) for update in range(16)]


sources(
    """
    mx.lr_scheduler.FactorScheduler(3, 0.5, 0.1)
    mx.lr_scheduler.FactorScheduler(4, 0.9, base_lr=1, warmup_steps=5, warmup_begin_lr=0.1)
    mx.lr_scheduler.MultiFactorScheduler([2, 7, 8], 0.5, 2, 3, 0.5, "constant")
    mx.lr_scheduler.PolyScheduler(12, 0.5, 3, 0.1, 2)
    mx.lr_scheduler.PolyScheduler(20)
    mx.lr_scheduler.CosineScheduler(12, base_lr=0.5, final_lr=0.1, warmup_steps=3)
    """,
    observe_schedule,
)


def observe_initializer(mx, init):
    """To two digits of their scale: the moments and the bound of the draws, and the products of their rows."""
    mx.random.seed(0)
    np.random.seed(0)
    param = mx.gluon.Parameter("weight", shape=(40, 100, 50))
    param.initialize(default_init=init)
    rows = param.data().asnumpy().astype(float).reshape(40, -1)
    squares = (rows**2).mean()
    overlaps = np.abs(np.triu(rows @ rows.T, 1)).max() / (squares * 5000)
    return {"roughly": [squares**0.5, (rows**4).mean() / squares**2], "orthogonal": bool(overlaps < 1e-4)}


sources(
    """
    mx.init.Uniform()
    mx.init.Uniform(2)
    mx.init.Normal()
    mx.init.Normal(sigma=3)
    mx.init.Xavier()
    mx.init.Xavier("gaussian", "in", 2)
    mx.init.Xavier(factor_type="out", magnitude=2.24)
    mx.init.MSRAPrelu()
    mx.init.MSRAPrelu("in", 0)
    mx.init.Orthogonal(rand_type="normal")
    mx.init.Constant(0.3)
    mx.init.One()
    """,
    observe_initializer,
)


@case
def initializers_by_name(mx):
    seen = {}
    for name in ("a_weight", "a_bias", "a_gamma", "a_beta"):
        mx.init.Constant(5)(mx.init.InitDesc(name), seen.setdefault(name, mx.nd.full(2, 9)))
    mx.init.LSTMBias(2)(mx.init.InitDesc("a_weight"), seen.setdefault("lstm", mx.nd.ones(8)))
    mx.init.Mixed(["b", ".*"], [mx.init.Zero(), mx.init.One()])("b_weight", seen.setdefault("mixed", mx.nd.ones(2)))
    mx.init.Load({"arg:w": mx.nd.arange(2)})("w", seen.setdefault("loaded", mx.nd.ones(2)))
    return seen, json.loads(mx.init.Xavier().dumps()), json.loads(mx.init.MSRAPrelu().dumps())


def observe_metric(classes):
    def observe(mx, metric):
        seen = []
        for size in (7, 12, 5):
            scores = values(f"scores {size}", (size, classes), 0.1, 1)
            labels = np.floor(values(f"labels {size}", (size,), 0, max(classes, 2)))
            preds = scores / scores.sum(1, keepdims=True) if classes > 1 else scores[:, 0]
            metric.update([mx.nd.array(labels)], [mx.nd.array(preds)])
            seen.append(metric.get())
        metric.reset()
        return seen, str(metric)

    return observe


sources(
    """
    mx.metric.Accuracy()
    mx.metric.TopKAccuracy(2)
    mx.metric.CrossEntropy()
    mx.metric.NegativeLogLikelihood()
    mx.metric.Perplexity(None)
    mx.metric.Perplexity(ignore_label=1)
    mx.metric.Loss()
    mx.metric.create(["acc", "ce"])
    mx.metric.np(lambda label, pred: float(label.sum() + pred.max()))
    mx.metric.CustomMetric(lambda label, pred: (label.sum(), len(label)), "mine")
    """,
    observe_metric(4),
)
sources(
    """
    mx.metric.F1()
    mx.metric.F1(average="micro")
    mx.metric.MCC()
    mx.metric.MCC(average="micro")
    """,
    observe_metric(2),
)
sources(
    """
    mx.metric.MAE()
    mx.metric.MSE()
    mx.metric.create("rmse")
    mx.metric.PearsonCorrelation()
    mx.metric.PearsonCorrelation(average="micro")
    """,
    observe_metric(1),
)


@case
def batches(mx):
    data, seen = mx.gluon.data, []
    table, labels = np.arange(14.0).reshape(7, 2), np.arange(7, dtype="int32")
    for last_batch in ("keep", "discard", "rollover"):
        for dataset in (data.ArrayDataset(table, labels), data.ArrayDataset(mx.nd.array(table), mx.nd.array(labels))):
            for each in (dataset, dataset.transform_first(lambda x: x * 2), dataset.shard(2, 1), dataset.take(5)):
                loader = data.DataLoader(each, 3, last_batch=last_batch)
                seen += [[len(loader), [[(np.dtype(x.dtype).name, x) for x in b] for b in loader]] for _ in range(3)]
    return seen


@case
def iterators(mx):
    seen = []
    for handle in ("pad", "discard", "roll_over"):
        iterator = mx.io.NDArrayIter(np.arange(14).reshape(7, 2), np.arange(7), 3, last_batch_handle=handle)
        for _ in range(4):
            seen.append([(batch.data, batch.label, batch.pad) for batch in iterator])
            iterator.reset()
        seen.append([list(description) for description in iterator.provide_data + iterator.provide_label])
    return seen


@case
def utilities(mx):
    arrays = [mx.nd.array(X), mx.nd.array(CUBE)]
    norms = [float(mx.gluon.utils.clip_global_norm(arrays, bound)) for bound in (100, 2)]
    return norms, arrays, mx.gluon.utils.split_data(mx.nd.array(X), 3, even_split=False)


@case
def names_and_sharing(mx):
    nn = mx.gluon.nn
    with mx.name.NameManager():
        outer = nn.Sequential(prefix="outer_")
        with outer.name_scope():
            inner, hidden = nn.HybridSequential(), nn.HybridSequential(prefix="")
            with inner.name_scope():
                inner.add(nn.Dense(2, "relu"), nn.Dense(2, prefix="mine_"), nn.Activation("relu"))
            with hidden.name_scope():
                hidden.add(nn.Dense(2), nn.Dense(2, params=inner[0].params))
            outer.add(inner, hidden, nn.Dense(1))
        twin = nn.Sequential(params=outer.collect_params())
        with twin.name_scope():
            twin.add(nn.Dense(2))
    names = [block.name for block in (*inner, *hidden, *outer, *twin)]
    shares = twin[0].weight is hidden[0].weight
    return (
        names,
        list(outer.collect_params()),
        list(outer.collect_params(".*bias")),
        list(twin.collect_params()),
        shares,
    )


def outcome(mx, observe):
    try:
        return plain(observe(mx))
    except Exception as error:
        return f"MXNet fails: {error!r}"


if __name__ == "__main__":
    import mxnet

    json.dump({name: outcome(mxnet, observe) for name, observe in CASES.items()}, sys.stdout)
