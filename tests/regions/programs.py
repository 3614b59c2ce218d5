"""Programs that between them take every path through the kernel generator, and ways to run them."""

import contextlib

import numpy as np

import mxsample as mx
from mxsample import nd
from mxsample.engine import caches, prepare

R, foreach = nd.random, nd.contrib.foreach


def results_of(program, ctx):
    """Its results for one seed, and a draw that shows the state in which it left the generator."""
    table = np.random.default_rng(0).uniform(0.5, 1.5, (40, 3))
    with ctx:
        mx.random.seed(7)
        return [array.asnumpy() for array in (*program(nd.array(table)), R.uniform())]


@contextlib.contextmanager
def kernels_of():
    """Lists the operator of each kernel that runs."""
    names = []

    def observer(call, kernel):
        def observed(*arguments):
            names.append(call.op.name)
            return kernel(*arguments)

        observed.__dict__.update(getattr(kernel, "__dict__", {}))
        return observed

    prepare.observers.append(observer)
    caches.clear_all()
    try:
        yield names
    finally:
        prepare.observers.remove(observer)
        caches.clear_all()


def payoff(table):
    gain = nd.maximum(100 * nd.exp(0.03 + 0.2 * R.normal(shape=300_001)) - 100, 0)
    return gain.mean(), gain.max()


def columns(table):
    z = R.normal(table[:, 0], table[:, 1], shape=70, reparameterize=True)
    return (nd.sin(z) * table[:, 2:]).sum(axis=0), (nd.abs(z) ** 1.5).mean(axis=1)


def other_laws(table):
    rate = R.gamma(table[:, 0] * 3, 2, shape=30, reparameterize=True)
    counts, log_prob = R.poisson(rate, get_prob=True, dtype="int32")
    return counts + 1, log_prob * 2, nd.square(R.exponential(2, shape=(40, 30), dtype="float64"))


def moves(table):
    a, b, c = nd.split(table, 3, axis=1, squeeze_axis=True)
    index = nd.floor(a * 2).astype("int32")
    joined = nd.concat(nd.stack(a * 2, nd.pick(table, index) + b, axis=1), table[:, ::-1] * 3, dim=1)
    return joined + 1, nd.take(c, index - 50, mode="wrap") + nd.take(b, c * 40, mode="clip") + a[index - 2]


def integers(table):
    spans = {"int8": (-100, 100), "int32": (-5, 70_000), "int64": (-(2**40), 2**50)}
    draws = [R.randint(low, high, shape=2500, dtype=dtype) + 1 for dtype, (low, high) in spans.items()]
    draws.append(mx.np.round(mx.np.random.choice(11, 2500) / 2))
    return *draws, nd.take(table[:, 0], R.randint(0, 40, shape=(7, 300))).mean(axis=1)


def few_chains(table):
    def step(_, x):
        proposal = x + 0.5 * R.normal(shape=(5, 2))
        gain = (x**2).sum(axis=1) - (proposal[:, 0] ** 2 + proposal[:, 1] ** 2)
        return x[:, 0], nd.where(nd.log(R.uniform(shape=5)) < gain, proposal, x)

    return foreach(step, nd.zeros(300), table[:5, :2] * 1 + 0)


def many_lanes(table):
    def step(row, states):
        x, y, clock = states
        return x, [y * row[0] + nd.tanh(R.normal(shape=1500) * clock), x, clock + 1]

    path, states = foreach(step, table, [nd.zeros(1500), nd.ones(1500), nd.zeros(1)])
    return path, *states


def wide_lanes(table):
    def step(row, x):
        moved = x + R.uniform(shape=(70, 3)) * row
        return moved.max(axis=1), moved / moved.sum(axis=1, keepdims=True)

    return foreach(step, table, nd.ones((70, 3)))


def regimes(table):
    def step(row, x):
        chances = nd.softmax(row)
        return chances, x + R.gamma(2, shape=20_000) * R.categorical(chances).astype("float32")

    return foreach(step, table, nd.zeros(20_000))


def totals_of_many_lanes(table):
    def step(row, ill):
        ill = R.binomial(ill + 5, 0.5 * row[0] + 0 * ill)
        return ill.mean(), ill

    return foreach(step, table, nd.ones(3000))


def particles(table):
    def step(row, x):
        x = x + R.normal(shape=50)
        weights = nd.softmax(-((x - row[0]) ** 2))
        return nd.log(weights.max()), nd.take(x, R.categorical(weights, shape=50))

    return foreach(step, table, nd.zeros(50))


def resampled(table):
    def step(row, x):
        x = nd.take(x, R.resample(logits=-((x - row[0]) ** 2))) + R.normal(shape=50)
        return R.resample(nd.exp(x), 3, "multinomial"), x

    return foreach(step, table, nd.zeros(50))


def products(table):
    def step(row, state):
        hidden = nd.tanh(nd.FullyConnected(state, table[:17], table[:17, 0], num_hidden=17))
        along, across = nd.dot(hidden, table[:17, 1]), nd.dot(table[:9, 2], hidden)
        mixed = nd.add_n(nd.dot(hidden, table[3:20]), state, nd.dot(hidden, table[:17].T, transpose_b=True))
        return [along, across, nd.dot(row, row), nd.dot(hidden, hidden, transpose_a=True)], nd.sin(mixed)

    outputs, state = foreach(step, table, table[:9])
    return *outputs, state


def masks_and_keys(table):
    def step(number, states):
        x, key = states
        key, other = R.split(R.fold_in(R.fold_in(key, number), -3))[0]
        x = nd.Dropout(x, 0.3, mode="always") + R.bernoulli(logit=x - 1) + R.bernoulli(0.2, shape=1300, key=other)
        return x[:4], [x / 2, key]

    path, states = foreach(step, nd.arange(-3, 9, dtype="int32"), [nd.ones(1300), R.key(1)])
    return path, *states


def lattice(table):
    def step(row, spins):
        field = mx.np.roll(spins, 1, 0) + mx.np.roll(spins, (2, -1), (0, 1)) + row[0]
        chosen = mx.np.random.choice(6, 6, p=mx.np.exp(field[0]))
        return [field.std(), field.var(axis=1, ddof=1)], mx.np.tanh(field[chosen])

    outputs, spins = mx.npx.foreach(step, table.as_np_ndarray(), table.as_np_ndarray()[:12].reshape(6, 6))
    return *outputs, spins


def hidden_markov(table):
    """Rows of a fixed table: narrow ones, and ones of several blocks, many of whose classes are impossible."""
    moves, emissions = table[:3], nd.relu(nd.sin(table[:3, :1] * nd.arange(300).reshape((1, 300))))

    def step(_, states):
        states = R.categorical(nd.take(moves, states))
        return R.categorical(emissions[states], dtype="float32"), states

    return foreach(step, table, nd.zeros(1100, dtype="int32"))


def reactions(table):
    def step(row, x):
        fired = R.categorical(nd.stack(row[0] + 0 * x, x * row[1], 0 * x, x * x / 9, axis=1))
        return fired, x + nd.take(changes, fired)

    changes = nd.array([1, -1, 100, -1])
    return foreach(step, table, nd.ones(3001))


def leapfrog(table):
    """A loop inside the step, whose lanes stay apart."""

    def leap(number, states):
        x, speed = states
        return [], [x + 0.1 * speed, speed - 0.1 * x * number[0] + R.normal(0, 0.01, x.shape)]

    def step(row, x):
        new, _ = foreach(leap, table[:5], [x, R.normal(shape=(300, 3))])[1]
        return [], nd.where(R.uniform(shape=300) < nd.exp(-(new * new).sum(axis=1)), new * row, x)

    return [foreach(step, table, nd.zeros((300, 3)))[1]]


def loops_in_loops(table):
    """Inner loops that stack, that read the step's own arrays, and that end early."""

    def step(row, x):
        path, x = foreach(lambda scale, x: (x, x * scale + R.uniform(shape=70)), row / 2, x)
        total = foreach(lambda earlier, total: ([], total / 2 + earlier), path, x)[1]
        states = nd.contrib.while_loop(lambda t: t.max() < 9, lambda t: ([], [t + R.uniform()]), [total], 99)[1]
        return path, states[0] / 9

    return foreach(step, table, nd.ones(70))


def early_stop(table):
    def step(total):
        return total, [total + R.exponential(shape=1)]

    outputs, states = nd.contrib.while_loop(lambda total: total < 20, step, [nd.zeros(1)], max_iterations=100)
    return outputs, *states


REGIONS = {each.__name__.replace("_", " "): each for each in (payoff, columns, other_laws, integers, moves)}
LOOPS = {
    each.__name__.replace("_", " "): each
    for each in (
        few_chains,
        many_lanes,
        wide_lanes,
        regimes,
        totals_of_many_lanes,
        particles,
        resampled,
        products,
        masks_and_keys,
        lattice,
        hidden_markov,
        reactions,
        leapfrog,
        loops_in_loops,
        early_stop,
    )
}
