"""Random programs with loops, branches and draws, each made from a seed.

All their values stay small, so that rounding neither grows nor, except very rarely, flips a comparison.
"""

import random

from mxsample import nd, np, npx

LANES = 5


def _gathered(a, b):
    return np.take(a, nd.random.categorical(logits=b.detach(), shape=LANES))


def _scored(a, b):
    index, log_prob = nd.random.categorical(logits=a, shape=LANES, get_prob=True)
    return np.tanh(b[index] * log_prob)


MOVES = [
    lambda a, b: (a + b) / 2,
    lambda a, b: np.tanh(a * b + 0.5),
    lambda a, b: np.sin(a) * np.exp(-np.abs(b)),
    lambda a, b: np.where(np.random.uniform(size=LANES, ctx=a.ctx) < 0.5, a, b),
    lambda a, b: a - b.mean(),
    lambda a, b: np.tanh(a * b[0]),
    lambda a, b: np.cos((a[:, None] * b).sum(axis=0)),
    lambda a, b: a.detach() * np.cos(b),
    lambda a, b: np.ones(LANES, ctx=a.ctx) * 0.5,
    lambda a, b: a[::-1] * npx.softmax(b),
    lambda a, b: np.sin(np.random.normal(a, 1 + b * b)),
    lambda a, b: a * np.random.normal(size=LANES, ctx=a.ctx) / 2,
    lambda a, b: np.tanh(np.random.gamma(2 + np.sin(a))),
    lambda a, b: b * np.random.poisson(2.0, size=LANES, ctx=a.ctx, dtype="float32") / 4,
    lambda a, b: npx.dropout(a, 0.3, mode="always") / 2,
    _gathered,
    _scored,
]


def _block(rng, values, depth, count):
    """`count` of the values that some random statements leave. Any of the others may go unused."""
    values = list(values)
    for _ in range(rng.randint(1, 4)):
        if depth and rng.random() < 0.5:
            values += rng.choice([_foreach, _foreach, _while_loop, _cond])(rng, values, depth - 1)
        else:
            values.append(rng.choice(MOVES)(rng.choice(values[-3:]), rng.choice(values)))
    return [rng.choice(values[-4:]) for _ in range(count)]


def _function(rng, values, depth, count):
    """A function that runs the same statements on each call, on its arguments and on what it closes over."""
    seed, outer = rng.random(), list(values)
    return lambda *own: _block(random.Random(seed), [*outer, *own], depth, count)


def _foreach(rng, values, depth):
    stacks, states = rng.randint(0, 2), rng.choices(values, k=rng.randint(0, 3))
    step, data = _function(rng, values, depth, stacks + len(states)), np.stack(rng.choices(values, k=rng.randint(1, 4)))

    def body(row, states):
        results = step(row, *states)
        return results[:stacks], results[stacks:]

    outputs, states = npx.foreach(body, data, states)
    return [*(output.mean(axis=0) for output in outputs), *states]


def _while_loop(rng, values, depth):
    states, step = rng.choices(values, k=2), _function(rng, values, depth, 3)

    def func(time, *states):
        output, *states = step(*states)
        return output, [time + np.random.uniform(ctx=time.ctx), *states]

    start = [np.zeros((), ctx=states[0].ctx), *states]
    output, states = npx.while_loop(lambda time, *_: time < 1, func, start, rng.randint(1, 4))
    return [output.mean(axis=0), *states[1:]]


def _cond(rng, values, depth):
    ways = [_function(rng, values, depth, 2) for _ in range(2)]
    return npx.cond(lambda *_: np.random.uniform(ctx=values[0].ctx) < 0.5, *ways, rng.choices(values, k=1))


def program(seed, depth=2):
    """A function of two vectors."""

    def function(x, y):
        rng = random.Random(seed)
        return _block(rng, [x, y, *_foreach(rng, [x, y], depth - 1)], depth, 3)

    return function


def arguments(ctx=None):
    return np.cos(np.arange(LANES, ctx=ctx)), np.linspace(-0.9, 0.7, LANES, ctx=ctx)
