"""Hand-written Numba loops, parallel wherever the lanes are independent. Gradients are derived by hand."""

import math
from functools import partial

import numpy as np
from numba import njit, prange

from benchmarks import computations as given
from benchmarks.computations import FREEDOM, INFECTION, MUTATION, POPULATION, RATE, RECOVERY, SPOT, STRIKE, VOLATILITY

serial, parallel = njit(fastmath=True, cache=True), njit(parallel=True, fastmath=True, cache=True)
single = np.float32


@parallel
def _european(paths):
    total = 0.0
    for _path in prange(paths):
        total += max(SPOT * math.exp(single(0.03 + VOLATILITY * np.random.standard_normal())) - STRIKE, 0.0)
    return total / paths


@parallel
def _asian(paths, steps, with_vega):
    drift, root, result = (RATE - VOLATILITY**2 / 2) / steps, 1 / math.sqrt(steps), 0.0
    for _path in prange(paths):
        price, total, slope, total_slope = SPOT, 0.0, 0.0, 0.0
        for _ in range(steps):
            z = np.random.standard_normal() * root
            price *= math.exp(single(drift + VOLATILITY * z))
            slope += z - VOLATILITY / steps
            total += price
            total_slope += price * slope
        if total > STRIKE * steps:
            result += total_slope / steps if with_vega else total / steps - STRIKE
    return result / paths


@parallel
def _metropolis(chains, steps):
    xs, ys = np.empty((chains, steps), single), np.empty((chains, steps), single)
    for chain in prange(chains):
        x, y, density = 0.0, 0.0, 0.0
        for step in range(steps):
            new_x, new_y = x + 0.5 * np.random.standard_normal(), y + 0.5 * np.random.standard_normal()
            new_density = -0.5 * new_x**2 - 2 * (new_y - new_x**2) ** 2
            if math.log(single(np.random.random())) < new_density - density:
                x, y, density = new_x, new_y, new_density
            xs[chain, step], ys[chain, step] = x, y
    return xs.T, ys.T


@parallel
def _particle_filter(particles, series):
    x, total = np.random.standard_normal(particles).astype(single), 0.0
    moved, weights = np.empty_like(x), np.empty(particles)
    for seen in series:
        for index in prange(particles):
            moved[index] = 0.9 * x[index] + 0.5 * np.random.standard_normal()
            weights[index] = math.exp(single(-0.5 * (seen - moved[index]) ** 2))
        totals = np.cumsum(weights)
        for index in prange(particles):
            x[index] = moved[np.searchsorted(totals, np.random.random() * totals[-1])]
        total += math.log(totals[-1] / particles)
    return total


@parallel
def _epidemic(towns, steps, first_cases):
    spared = np.empty(towns, single)
    for town in prange(towns):
        well, ill = int(POPULATION) - first_cases, first_cases
        for _ in range(steps):
            infected = np.random.binomial(well, 1 - math.exp(-INFECTION / POPULATION * ill))
            well, ill = well - infected, ill + infected - np.random.binomial(ill, RECOVERY)
        spared[town] = well
    return spared


@parallel
def _elbo_gradient(draws, means, scales, data):
    gradient = np.empty_like(scales)
    for index in prange(len(data)):
        total = 0.0
        for _ in range(draws):
            z = np.random.standard_normal()
            error = data[index] - means[index] - scales[index] * z
            total += error * z / (FREEDOM + error**2)
        gradient[index] = total * (FREEDOM + 1) / (draws * len(data))
    return gradient


@parallel
def _markov_chains(chains, steps, totals, rewards):
    earned = np.empty((chains, steps), single)
    for chain in prange(chains):
        state = 0
        for step in range(steps):
            level, following = np.random.random(), 0
            for other in range(len(rewards) - 1):
                following += totals[state, other] <= level
            state = following
            earned[chain, step] = rewards[state]
    return earned


@serial
def _wright_fisher(size, steps):
    traits, children, totals, variances = (
        np.zeros(size, single),
        np.empty(size, single),
        np.empty(size),
        np.empty(steps),
    )
    for step in range(steps):
        total, squares = 0.0, 0.0
        for index in range(size):
            total += math.exp(single(-0.5) * traits[index] ** 2)
            totals[index] = total
        for index in range(size):
            parent = np.searchsorted(totals, np.random.random() * total)
            children[index] = traits[parent] + MUTATION * np.random.standard_normal()
            squares += children[index] ** 2
        traits, children, variances[step] = children, traits, squares / size
    return variances


def european(paths):
    return partial(_european, paths)


def asian(paths, steps):
    return partial(_asian, paths, steps, False)


def asian_vega(paths, steps):
    return partial(_asian, paths, steps, True)


def metropolis(chains, steps):
    return partial(_metropolis, chains, steps)


def particle_filter(particles, steps):
    return partial(_particle_filter, particles, given.observations(steps))


def epidemic(towns, steps):
    return partial(_epidemic, towns, steps, int(given.FIRST_CASES))


def elbo_gradient(draws, size):
    return partial(_elbo_gradient, draws, np.zeros(size, single), np.ones(size, single), given.observations(size))


def markov_chains(chains, steps):
    transitions, rewards = given.chain()
    return lambda: _markov_chains(chains, steps, transitions.cumsum(1), rewards).mean(0)


def wright_fisher(size, steps):
    return partial(_wright_fisher, size, steps)
