"""Ordinary array code under `mx.jit`."""

import math
from functools import partial

import mxsample as mx
from benchmarks import computations as given
from benchmarks.computations import FREEDOM, INFECTION, MUTATION, POPULATION, RATE, RECOVERY, SPOT, STRIKE, VOLATILITY
from mxsample import np, npx


def european(paths):
    @mx.jit
    def price():
        z = np.random.normal(size=paths)
        return np.maximum(SPOT * np.exp(0.03 + VOLATILITY * z) - STRIKE, 0).mean()

    return price


def _asian_price(paths, steps, volatility):
    drift, spread = (RATE - volatility**2 / 2) / steps, volatility / math.sqrt(steps)

    def day(_, state):
        price, total = state
        price = price * np.exp(drift + spread * np.random.normal(size=paths))
        return [], [price, total + price]

    _, (_, total) = npx.foreach(day, np.arange(steps), [np.full(paths, SPOT), np.zeros(paths)])
    return np.maximum(total / steps - STRIKE, 0).mean()


def asian(paths, steps):
    return partial(mx.jit(_asian_price), paths, steps, np.array(VOLATILITY))


def _gradient(function, variable):
    variable.attach_grad()

    def call():
        with mx.autograd.record():
            result = function(variable)
        result.backward()
        return variable.grad

    return call


def asian_vega(paths, steps):
    return _gradient(partial(mx.jit(_asian_price), paths, steps), np.array(VOLATILITY))


def metropolis(chains, steps):
    def log_density(x, y):
        return -0.5 * x**2 - 2 * (y - x**2) ** 2

    def move(_, state):
        x, y, density = state
        new_x, new_y = x + np.random.normal(0, 0.5, size=chains), y + np.random.normal(0, 0.5, size=chains)
        new_density = log_density(new_x, new_y)
        accept = np.log(np.random.uniform(size=chains)) < new_density - density
        x, y = np.where(accept, new_x, x), np.where(accept, new_y, y)
        return [x, y], [x, y, np.where(accept, new_density, density)]

    @mx.jit
    def sample(x, y):
        return npx.foreach(move, np.arange(steps), [x, y, log_density(x, y)])[0]

    return partial(sample, np.zeros(chains), np.zeros(chains))


def particle_filter(particles, steps):
    def step(seen, x):
        x = 0.9 * x + np.random.normal(0, 0.5, size=particles)
        weights = np.exp(-0.5 * (seen - x) ** 2)
        return np.log(weights.mean()), np.take(x, mx.nd.random.categorical(weights, shape=particles))

    @mx.jit
    def log_likelihood(series):
        return npx.foreach(step, series, np.random.normal(size=particles))[0].sum()

    return partial(log_likelihood, np.array(given.observations(steps)))


def epidemic(towns, steps):
    def day(_, state):
        well, ill = state
        infected = np.random.binomial(well, 1 - np.exp(-INFECTION / POPULATION * ill), dtype="float32")
        recovered = np.random.binomial(ill, RECOVERY, dtype="float32")
        return [], [well - infected, ill + infected - recovered]

    @mx.jit
    def spared(ill):
        return npx.foreach(day, np.arange(steps), [POPULATION - ill, ill])[1][0]

    return partial(spared, np.full(towns, given.FIRST_CASES))


def elbo_gradient(draws, size):
    means, data = np.zeros(size), np.array(given.observations(size))

    @mx.jit
    def likelihood(scales):
        z = np.random.normal(means, scales, size=(draws, size))
        return (-(FREEDOM + 1) / 2 * np.log1p((data - z) ** 2 / FREEDOM)).mean()

    return _gradient(likelihood, np.ones(size))


def markov_chains(chains, steps):
    transitions, rewards = map(np.array, given.chain())

    def step(_, states):
        states = mx.nd.random.categorical(np.take(transitions, states, axis=0)).as_np_ndarray()
        return np.take(rewards, states).mean(), states

    @mx.jit
    def mean_rewards(states):
        return npx.foreach(step, np.arange(steps), states)[0]

    return partial(mean_rewards, np.zeros(chains, dtype="int32"))


def wright_fisher(size, steps):
    def generation(_, traits):
        parents = mx.nd.random.categorical(np.exp(-0.5 * traits**2), shape=size)
        traits = np.take(traits, parents) + np.random.normal(0, MUTATION, size=size)
        return (traits**2).mean(), traits

    @mx.jit
    def variances(traits):
        return npx.foreach(generation, np.arange(steps), traits)[0]

    return partial(variances, np.zeros(size))
