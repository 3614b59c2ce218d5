"""A search for slow inputs: each seed draws other samplers, interfaces, sizes, parameters, dtypes and kinds of data.

`python -m benchmarks --suite cliffs --seed 7` lists the worst ratios last. No bulk call should be under 1.5x.
"""

import math
from functools import partial

import numpy as np

from benchmarks import results
from benchmarks.index_draws import Categorical, Decoding, WithoutReplacement
from benchmarks.interfaces import Through, through_graph, through_jit, through_pytorch
from benchmarks.suites.distributions import numpy_spellings
from benchmarks.workload import Spelled, softmax

TITLE = "The worst of a search for cliffs"
INTERFACES = {"nd": lambda mx: mx, "pytorch": through_pytorch, "sym": through_graph, "jit": through_jit}
KINDS = ("flat", "peaked", "tied", "sorted", "sparse")
_PEERS = ("vsl", "numpy", "torch")

# The range of each parameter, from which numbers are drawn evenly in the logarithm. Ints are whole.
LOCATION, SCALE, SHAPE, DEGREES, CHANCE = (0.01, 100.0), (0.01, 100.0), (0.05, 300.0), (1.0, 300.0), (0.001, 0.99)
LAWS = {
    **dict.fromkeys(("normal", "logistic", "gumbel", "laplace", "wald"), (LOCATION, SCALE)),
    **dict.fromkeys(("exponential", "rayleigh"), (SCALE,)),
    **dict.fromkeys(("weibull", "pareto", "power"), ((0.5, 50.0),)),
    **dict.fromkeys(("chisquare", "standard_t"), (DEGREES,)),
    **dict.fromkeys(("geometric", "logseries"), (CHANCE,)),
    "uniform": ((0.01, 1.0), (2.0, 100.0)),
    "lognormal": ((0.01, 3.0), (0.01, 2.0)),
    "gamma": (SHAPE, SCALE),
    "beta": (SHAPE, SHAPE),
    "f": (DEGREES, DEGREES),
    "standard_cauchy": (),
    "truncated_normal": ((0.01, 1.0), (0.5, 3.0), (0.01, 2.0), (2.5, 10.0)),
    "triangular": ((0.01, 1.0), (1.0, 2.0), (2.0, 9.0)),
    "vonmises": ((0.01, 3.0), (0.01, 1000.0)),
    "noncentral_chisquare": ((0.2, 100.0), SCALE),
    "noncentral_f": (DEGREES, DEGREES, SCALE),
    "poisson": ((0.01, 1e6),),
    "binomial": ((1, 10**6), CHANCE),
    "negative_binomial": ((0.1, 1000.0), (0.01, 0.99)),
    "hypergeometric": ((200, 10**5), (200, 10**5), (1, 400)),
    "zipf": ((1.8, 8.0),),
    "randint": ((1, 10), (11, 2**31 - 1)),
}
_WHOLE = ("poisson", "binomial", "negative_binomial", "geometric", "logseries", "hypergeometric", "zipf", "randint")


def spread(rng, low, high, shape=None):
    values = np.exp(rng.uniform(math.log(low), math.log(high), shape))
    whole = isinstance(low, int)
    return (round(values) if whole else float(values)) if shape is None else values.round() if whole else values


def pick(rng, options):
    return list(options)[rng.integers(len(options))]


def matrix_shape(rng, fewest=2, most=300_000):
    size = spread(rng, 50_000, 4_000_000)
    columns = spread(rng, fewest, min(most, size))
    return max(size // columns, 1), columns


def scores(kind, dtype, *shape):
    rng = np.random.default_rng(0)
    values = rng.standard_normal(shape) * {"flat": 0.3, "peaked": 8}.get(kind, 2)
    if kind == "sparse":
        values[..., 1:][rng.random(values[..., 1:].shape) < 0.95] = -np.inf
    return (values.round() if kind == "tied" else np.sort(values) if kind == "sorted" else values).astype(dtype)


def weights(kind, dtype, *shape):
    return softmax(scores(kind, "float64", *shape)).astype(dtype)


def through_any(rng, workload):
    name = pick(rng, INTERFACES)
    row = Through(workload, INTERFACES[name], _PEERS)
    row.description += f", through {name}"
    return row


def law(name, rng):
    (rows, columns), form = matrix_shape(rng, most=3000), pick(rng, ("numbers", "arrays", "rows", "columns"))
    dtype = pick(rng, ("int32", "int64") if name in _WHOLE else ("float32", "float64"))
    ranges = [sorted(spread(rng, *limits) for _ in range(2)) for limits in LAWS[name]]
    size, interface = (rows // 4 + 1, columns), pick(rng, ("np", "default_rng"))
    shape = {"numbers": None, "arrays": size, "rows": (size[0], 1), "columns": (columns,)}[form]
    interface = interface if dtype.endswith("64") else "np"

    def values():
        if shape is None:
            return [low for low, _ in ranges]
        source, dtypes = np.random.default_rng(0), {int: "int64", float: "float64" if name in _WHOLE else dtype}
        return [spread(source, low, high, shape).astype(dtypes[type(low)]) for low, high in ranges]

    def ours(mx):
        if interface == "default_rng":
            return partial(getattr(mx.default_rng(0), "integers" if name == "randint" else name), *values(), size)
        given = [value if shape is None else mx.np.array(value, dtype=value.dtype) for value in values()]
        return partial(getattr(mx.np.random, name), *given, size=size, dtype=dtype)

    def on_numpy(generator):
        if name == "randint":
            return partial(generator.integers, *values(), size, dtype)
        return numpy_spellings(generator, name, values(), size, dtype)

    shown = ", ".join(f"{low:.3g}" + f" to {high:.3g}" * bool(shape) for low, high in ranges)
    return Spelled(f"{size} {dtype} from {form}: {shown}, through {interface}", mxsample=ours, numpy=on_numpy)


def categorical(rng):
    (rows, classes), kind, dtype = matrix_shape(rng), pick(rng, KINDS), pick(rng, ("float32", "float32", "float64"))
    draws = pick(rng, (1, spread(rng, 2, max(2_000_000 // rows, 3))))
    row = Categorical(min(rows, 2000) if draws > 1 else rows, classes, draws, partial(weights, kind, dtype))
    row.description += f", {kind} {dtype}"
    return through_any(rng, row)


def decoding(rng):
    shape, kind = matrix_shape(rng, fewest=8), pick(rng, KINDS)
    filters = {"top_k": spread(rng, 1, shape[1] - 1), "top_p": round(rng.uniform(0.1, 0.99), 2), "min_p": 0.05}
    name, temperature = pick(rng, [None, *filters]), round(spread(rng, 0.3, 2.0), 2)
    description, make = f"{shape} {kind} logits, temperature {temperature}", partial(scores, kind, "float32", *shape)
    return through_any(rng, Decoding(description, make, temperature, **({name: filters[name]} if name else {})))


def without_replacement(rng):
    classes = spread(rng, 20_000, 2_000_000)
    return through_any(rng, WithoutReplacement(spread(rng, 2, classes // 2), classes))


def like_numpy(description, make):
    """`make(generator)` is the call, on NumPy's generator or on ours."""
    return Spelled(f"{description}, through default_rng", mxsample=lambda mx: make(mx.default_rng(0)), numpy=make)


def multinomial(rng):
    (rows, classes), n, kind = matrix_shape(rng, most=30_000), spread(rng, 1, 10**8), pick(rng, KINDS)
    shape, rows = pick(rng, ((classes,), (rows // 8 + 1, classes))), rows // 8 + 1
    description = f"n = {n:,}, {rows:,} rows from {shape} {kind} weights"
    return like_numpy(description, lambda each: partial(each.multinomial, n, weights(kind, "float64", *shape), rows))


def dirichlet(rng):
    (rows, classes), ends = matrix_shape(rng, most=30_000), sorted(spread(rng, *SHAPE) for _ in range(2))
    alpha, rows = spread(rng, *ends, classes), rows // 8 + 1
    description = f"{rows:,} x {classes:,}, alpha {ends[0]:.3g} to {ends[1]:.3g}"
    return like_numpy(description, lambda each: partial(each.dirichlet, alpha, rows))


def multivariate_normal(rng):
    rows, length = matrix_shape(rng, most=500)
    mean, cov, rows = np.ones(length), np.eye(length) + 0.5, rows // 4 + 1
    return like_numpy(
        f"{rows:,} x {length}", lambda each: partial(each.multivariate_normal, mean, cov, rows, method="cholesky")
    )


def choice(rng):
    classes, replace, is_weighted = spread(rng, 20_000, 10**6), pick(rng, (True, False)), pick(rng, (True, False))
    draws = spread(rng, 10_000, 10**6 if replace else classes)

    def make(each):
        return partial(
            each.choice, classes, draws, replace, weights("tied", "float64", classes) if is_weighted else None
        )

    return like_numpy(f"{draws:,} of {classes:,}, replace={replace}{', weighted' * is_weighted}", make)


def reordering(rng):
    name, dtype = pick(rng, ("permutation", "permuted")), pick(rng, ("uint8", "float32", "float64"))
    shape = matrix_shape(rng)
    shape, axis = pick(rng, (((math.prod(shape),), 0), (shape, 0), (shape, 1)))
    description = f"{name} of {shape} {dtype} along axis {axis}"
    return like_numpy(description, lambda each: partial(getattr(each, name), np.ones(shape, dtype), axis=axis))


def bernoulli(rng):
    size, kind, dtype = spread(rng, 20_000, 4_000_000), pick(rng, KINDS), pick(rng, ("float32", "float64"))

    def chances():
        return 1 / (1 + np.exp(-scores(kind, dtype, size)))

    row = Spelled(
        f"{size:,} {kind} {dtype} probabilities",
        mxsample=lambda mx: partial(mx.nd.random.bernoulli, mx.nd.array(chances(), dtype=dtype)),
        numpy=lambda generator: partial(lambda p: generator.random(size, dtype) < p, chances()),
    )
    return through_any(rng, row)


SEARCHES = {
    **{name: (partial(law, name), 1) for name in LAWS},
    **{search.__name__: (search, 5) for search in (categorical, decoding)},
    **{search.__name__: (search, 2) for search in (without_replacement, multinomial, dirichlet, multivariate_normal)},
    **{search.__name__: (search, 2) for search in (choice, reordering, bernoulli)},
}
"""Each function that draws a row, and how many rows of it a seed has."""


def rows(seed=None):
    found = {}
    for name, (search, count) in SEARCHES.items():
        rng = np.random.default_rng([seed or 0, *name.encode()])
        for index in range(count):
            found[f"{name}-{index}"] = row = search(rng)
            row.share = 0.3
    return found


def summary(rows):
    worst = sorted(rows, key=lambda row: row.ratio)[:10]
    mean = f"Over all {len(rows)} rows, the geometric mean is {results.geometric_mean(rows):.1f}x."
    return f"{results.summary(worst, with_mean=False)}\n\n{mean}"
