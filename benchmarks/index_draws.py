"""Workloads that draw indices: from probabilities, from logits with filters, and without replacement."""

import numpy as np

from benchmarks.workload import Workload, jitted, probabilities, softmax


def torch_inverse_cdf(torch, weights, draws=1):
    totals = weights.cumsum(-1)
    targets = torch.rand(len(totals), draws) * totals[:, -1:]
    return torch.searchsorted(totals, targets).clamp_(max=totals.shape[1] - 1)


def numpy_inverse_cdf(rng, weights):
    totals = weights.cumsum(-1)
    return (totals > rng.random((len(totals), 1), np.float32) * totals[:, -1:]).argmax(-1)


def jax_inverse_cdf(jax, key, weights, draws=1):
    totals = weights.cumsum(-1)
    return jax.vmap(jax.numpy.searchsorted)(totals, jax.random.uniform(key, (len(totals), draws)) * totals[:, -1:])


class Categorical(Workload):
    def __init__(self, rows, classes, draws=1, make=probabilities):
        self.description = f"{rows:,} x {classes:,}, {draws:,} a row"
        self.rows, self.classes, self.draws, self.make = rows, classes, draws, make

    def weights(self):
        return self.make(self.rows, self.classes)

    def mxsample(self, mx):
        weights, draws = self.weights(), self.draws
        data, multinomial = mx.nd.array(weights, dtype=weights.dtype), mx.nd.random.multinomial
        yield "", (lambda: multinomial(data)) if draws == 1 else lambda: multinomial(data, shape=draws)

    mxnet = mxsample

    def numpy(self, rng):
        from scipy.stats.sampling import DiscreteGuideTable

        weights, draws = self.weights(), self.draws
        if draws == 1:
            yield "cumsum + argmax", lambda: numpy_inverse_cdf(rng, weights)
        else:
            yield "guide table", lambda: [DiscreteGuideTable(row, random_state=rng).rvs(draws) for row in weights]
        if self.rows <= 1000:
            yield "searchsorted", lambda: [row.searchsorted(rng.random(draws, np.float32)) for row in weights.cumsum(1)]

    def torch(self, torch):
        weights = torch.from_numpy(self.weights())
        yield "cumsum + searchsorted", lambda: torch_inverse_cdf(torch, weights, self.draws)
        yield "multinomial", lambda: torch.multinomial(weights, self.draws, replacement=True)

    def jax(self, jax):
        call = jitted(jax, lambda key, weights: jax_inverse_cdf(jax, key, weights, self.draws), self.weights())
        yield "cumsum + searchsorted", call


class CategoricalBackward(Workload):
    def __init__(self, rows, classes):
        self.description = f"{rows:,} x {classes:,}, `get_prob` and backward"
        self.shape = rows, classes

    def mxsample(self, mx):
        data = mx.nd.array(probabilities(*self.shape))
        data.attach_grad()

        def step():
            with mx.autograd.record():
                _, log_prob = mx.nd.random.multinomial(data, get_prob=True)
            log_prob.backward()

        yield "", step

    mxnet = mxsample

    def torch(self, torch):
        data = torch.from_numpy(probabilities(*self.shape)).requires_grad_()

        def step():
            data.grad = None
            data.gather(1, torch_inverse_cdf(torch, data.detach())).log().sum().backward()

        yield "searchsorted, gather, log", step

    def jax(self, jax):
        def log_prob(key, data):
            draws = jax_inverse_cdf(jax, key, jax.lax.stop_gradient(data))
            return jax.numpy.log(jax.numpy.take_along_axis(data, draws, 1)).sum()

        yield "value_and_grad", jitted(jax, jax.value_and_grad(log_prob, 1), probabilities(*self.shape))


class Decoding(Workload):
    """One token from each row of `make()`, with a temperature and at most one filter."""

    def __init__(self, description, make, temperature=0.8, **filters):
        self.description = ", ".join([description, *(f"{name} {value}" for name, value in filters.items())])
        self.make, self.temperature, self.filters = make, temperature, filters
        self.top_k, self.top_p, self.min_p = map(filters.get, ("top_k", "top_p", "min_p"))
        if not filters:
            self.mxnet = self.softmax_then_draw

    def mxsample(self, mx):
        logits = mx.nd.array(self.make())
        yield "", lambda: mx.nd.random.categorical(logits=logits, temperature=self.temperature, **self.filters)

    def softmax_then_draw(self, mx):
        logits = mx.nd.array(self.make())
        yield "", lambda: mx.nd.random.multinomial(mx.nd.softmax(logits, temperature=self.temperature))

    def numpy(self, rng):
        logits = self.make()
        rows = np.arange(len(logits))

        def plain():
            scaled = logits / self.temperature
            scaled -= scaled.max(-1, keepdims=True)
            weights = np.exp(scaled, out=scaled)
            return numpy_inverse_cdf(rng, weights * (weights >= self.min_p) if self.min_p else weights)

        def top_k():
            kept = np.argpartition(logits, -self.top_k)[:, -self.top_k :]
            return kept[rows, numpy_inverse_cdf(rng, softmax(np.take_along_axis(logits, kept, 1) / self.temperature))]

        def top_p():
            # Sorting values alone is several times faster than argsort. The drawn value then finds its class.
            ordered = np.sort(logits)[:, ::-1]
            totals = np.exp((ordered - ordered[:, :1]) / self.temperature).cumsum(-1)
            mass = totals[rows, (totals >= self.top_p * totals[:, -1:]).argmax(-1)]
            rank = (totals > (rng.random(len(rows), np.float32) * mass)[:, None]).argmax(-1)
            return (logits == ordered[rows, rank][:, None]).argmax(-1)

        yield ("argpartition", top_k) if self.top_k else ("sort + cumsum", top_p) if self.top_p else ("cumsum", plain)

    def torch(self, torch):
        logits = torch.from_numpy(self.make())

        def plain():
            weights = (logits / self.temperature).softmax(-1)
            if self.min_p:
                weights *= weights >= self.min_p * weights.amax(-1, keepdim=True)
            return torch_inverse_cdf(torch, weights)

        def top_k():
            values, kept = logits.topk(self.top_k, sorted=False)
            return kept.gather(1, torch.multinomial((values / self.temperature).softmax(-1), 1))

        def top_p():
            weights, order = (logits / self.temperature).softmax(-1).sort(descending=True)
            return order.gather(1, torch_inverse_cdf(torch, weights * (weights.cumsum(-1) - weights < self.top_p)))

        yield ("topk", top_k) if self.top_k else ("sort", top_p) if self.top_p else ("softmax + searchsorted", plain)

    def jax(self, jax):
        def draw(key, logits):
            if self.top_k:
                logits, kept = jax.lax.top_k(logits, self.top_k)
            weights = jax.nn.softmax(logits / self.temperature)
            if self.top_p:
                kept = jax.numpy.argsort(weights, descending=True, stable=False)
                weights = jax.numpy.take_along_axis(weights, kept, 1)
                weights *= weights.cumsum(-1) - weights < self.top_p
            if self.min_p:
                weights *= weights >= self.min_p * weights.max(-1, keepdims=True)
            draws = jax_inverse_cdf(jax, key, weights)
            return jax.numpy.take_along_axis(kept, draws, 1) if self.top_k or self.top_p else draws

        yield "", jitted(jax, draw, self.make())


class WithoutReplacement(Workload):
    def __init__(self, draws, classes):
        self.description = f"{draws:,} of {classes:,} weights"
        self.draws, self.classes = draws, classes

    def mxsample(self, mx):
        weights = mx.nd.array(probabilities(self.classes))
        yield "", lambda: mx.nd.random.categorical(weights, shape=self.draws, replace=False)

    def numpy(self, rng):
        weights = probabilities(self.classes)

        def race():
            times = rng.standard_exponential(self.classes, np.float32) / weights
            first = np.argpartition(times, self.draws - 1)[: self.draws]
            return first[times[first].argsort()]

        yield "exponential race", race
        yield "choice", lambda: rng.choice(self.classes, self.draws, replace=False, p=weights)

    def torch(self, torch):
        weights = torch.from_numpy(probabilities(self.classes))
        yield "rand, log, topk", lambda: torch.rand(self.classes).log_().div_(weights).topk(self.draws).indices
        yield "multinomial", lambda: torch.multinomial(weights, self.draws)

    def jax(self, jax):
        def draw(key, weights):
            return jax.random.choice(key, self.classes, (self.draws,), replace=False, p=weights)

        yield "choice", jitted(jax, draw, probabilities(self.classes))
