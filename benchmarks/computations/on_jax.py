"""`jax.jit` and `lax.scan`, with each of JAX's two generators. Every call reuses one key."""

import functools
import math

import jax
import jax.numpy as jnp
from jax import lax, random

from benchmarks import computations as given
from benchmarks.computations import FREEDOM, INFECTION, MUTATION, POPULATION, RATE, RECOVERY, SPOT, STRIKE, VOLATILITY


def _calls(function, *arrays, label=""):
    def call(*arguments):
        return jax.block_until_ready(compiled(*arguments))

    compiled, arrays = jax.jit(function), list(map(jnp.asarray, arrays))
    keys = {name: random.key(0, impl=name) for name in ("threefry2x32", "rbg")}
    return {name + label: functools.partial(call, key, *arrays) for name, key in keys.items()}


def european(paths):
    def price(key):
        return jnp.maximum(SPOT * jnp.exp(0.03 + VOLATILITY * random.normal(key, paths)) - STRIKE, 0).mean()

    return _calls(price)


def _asian_price(paths, steps, key, volatility):
    drift, spread = (RATE - volatility**2 / 2) / steps, volatility / math.sqrt(steps)

    def day(state, key):
        price = state[0] * jnp.exp(drift + spread * random.normal(key, paths))
        return (price, state[1] + price), None

    (_, total), _ = lax.scan(day, (jnp.full(paths, SPOT, "float32"), jnp.zeros(paths)), random.split(key, steps))
    return jnp.maximum(total / steps - STRIKE, 0).mean()


def asian(paths, steps):
    return _calls(functools.partial(_asian_price, paths, steps), VOLATILITY)


def asian_vega(paths, steps):
    return _calls(jax.grad(functools.partial(_asian_price, paths, steps), 1), VOLATILITY)


def metropolis(chains, steps):
    def log_density(x, y):
        return -0.5 * x**2 - 2 * (y - x**2) ** 2

    def noise(key, *shape):
        first, second = random.split(key)
        return 0.5 * random.normal(first, (*shape, 2, chains)), jnp.log(random.uniform(second, (*shape, chains)))

    def move(state, drawn):
        (x, y, _), (jump, level) = state, drawn
        new = x + jump[0], y + jump[1], log_density(x + jump[0], y + jump[1])
        state = tuple(jnp.where(level < new[2] - state[2], *pair) for pair in zip(new, state, strict=True))
        return state, state[:2]

    def sample(key, x):
        return lax.scan(
            lambda state, key: move(state, noise(key)), (x, x, log_density(x, x)), random.split(key, steps)
        )[1]

    def drawn_first(key, x):
        return lax.scan(move, (x, x, log_density(x, x)), noise(key, steps))[1]

    return _calls(sample, jnp.zeros(chains)) | _calls(drawn_first, jnp.zeros(chains), label=", all noise drawn first")


def particle_filter(particles, steps):
    def step(x, inputs):
        (first, second), seen = inputs
        x = 0.9 * x + 0.5 * random.normal(first, particles)
        weights = jnp.exp(-0.5 * (seen - x) ** 2)
        return random.choice(second, x, (particles,), p=weights), jnp.log(weights.mean())

    def log_likelihood(key, series):
        first, rest = random.split(key)
        return lax.scan(step, random.normal(first, particles), (random.split(rest, (steps, 2)), series))[1].sum()

    return _calls(log_likelihood, given.observations(steps))


def epidemic(towns, steps):
    def day(state, keys):
        well, ill = state
        infected = random.binomial(keys[0], well, 1 - jnp.exp(-INFECTION / POPULATION * ill))
        return (well - infected, ill + infected - random.binomial(keys[1], ill, RECOVERY)), None

    def spared(key, ill):
        return lax.scan(day, (POPULATION - ill, ill), random.split(key, (steps, 2)))[0][0]

    return _calls(spared, jnp.full(towns, given.FIRST_CASES, "float32"))


def elbo_gradient(draws, size):
    def likelihood(key, scales, means, data):
        z = means + scales * random.normal(key, (draws, size))
        return (-(FREEDOM + 1) / 2 * jnp.log1p((data - z) ** 2 / FREEDOM)).mean()

    return _calls(jax.grad(likelihood, 1), jnp.ones(size), jnp.zeros(size), given.observations(size))


def markov_chains(chains, steps):
    def mean_rewards(key, transitions, rewards):
        def step(states, key):
            totals = transitions[states].cumsum(1)
            states = (totals[:, :-1] <= random.uniform(key, (chains, 1)) * totals[:, -1:]).sum(1)
            return states, rewards[states].mean()

        return lax.scan(step, jnp.zeros(chains, "int32"), random.split(key, steps))[1]

    return _calls(mean_rewards, *given.chain())


def wright_fisher(size, steps):
    def generation(traits, keys):
        traits = random.choice(keys[0], traits, (size,), p=jnp.exp(-0.5 * traits**2))
        traits += MUTATION * random.normal(keys[1], size)
        return traits, (traits**2).mean()

    return _calls(lambda key, traits: lax.scan(generation, traits, random.split(key, (steps, 2)))[1], jnp.zeros(size))
