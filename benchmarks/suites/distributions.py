"""Every elementwise and vector law beside NumPy, with gradients and densities beside PyTorch and SciPy.

A row is named LAW, then `-array` if each draw has parameters of its own, and then `-f32`, `-f64` or `-small`.
"""

from functools import partial

import numpy as np

from benchmarks.workload import Spelled, between, logits

LARGE, SMALL = 1_000_000, 32
VARIANTS = {"f32": (LARGE, "float32"), "f64": (LARGE, "float64"), "small": (SMALL, "float32")}

# Each parameter as (a number, and the ends of an array's range).
LOCATION, SCALE, SHAPE, DEGREES = (0.5, -2, 2), (1.5, 0.5, 2), (2.5, 0.3, 9), (5.0, 1, 30)
CHANCE = (0.3, 0.1, 0.9)
LAWS = {
    "uniform": ((-1.0, -2, 0), (2.0, 1, 3)),
    "normal": (LOCATION, SCALE),
    "lognormal": (LOCATION, SCALE),
    "logistic": (LOCATION, SCALE),
    "gumbel": (LOCATION, SCALE),
    "laplace": (LOCATION, SCALE),
    "exponential": (SCALE,),
    "rayleigh": (SCALE,),
    "weibull": (SHAPE,),
    "pareto": (SHAPE,),
    "power": (SHAPE,),
    "gamma": (SHAPE, SCALE),
    "beta": (SHAPE, (0.7, 0.5, 5)),
    "chisquare": (DEGREES,),
    "f": (DEGREES, (12.0, 2, 50)),
    "standard_t": (DEGREES,),
    "standard_cauchy": (),
    "truncated_normal": (LOCATION, SCALE, (-1.0, -3, 0), (3.0, 0.5, 4)),
    "poisson": ((30.0, 0.1, 80),),
    "binomial": ((100, 100, 100), CHANCE),
    "negative_binomial": ((5.0, 0.5, 20), CHANCE),
    "geometric": (CHANCE,),
}


def truncated_by_inversion(rng, loc, scale, low, high, size):
    """NumPy has no such law. This is many times faster than SciPy's `truncnorm`, though it fails in the tails."""
    from scipy.special import ndtr, ndtri

    return loc + scale * ndtri(rng.uniform(ndtr((low - loc) / scale), ndtr((high - loc) / scale), size))


def numpy_spellings(rng, name, values, size, dtype):
    """Its named sampler, which gives float64, and where it has one, a standard sampler in `dtype` and arithmetic."""
    if name == "truncated_normal":
        return partial(truncated_by_inversion, rng, *values, size)
    standard = {
        "uniform": lambda low, high: rng.random(size, dtype) * (high - low) + low,
        "normal": lambda loc, scale: rng.standard_normal(size, dtype) * scale + loc,
        "lognormal": lambda mean, sigma: np.exp(rng.standard_normal(size, dtype) * sigma + mean),
        "exponential": lambda scale: rng.standard_exponential(size, dtype) * scale,
        "gamma": lambda shape, scale: rng.standard_gamma(shape, size, dtype) * scale,
        "weibull": lambda a: rng.standard_exponential(size, dtype) ** (1 / a),
        "power": lambda a: rng.random(size, dtype) ** (1 / a),
        "pareto": lambda a: np.expm1(rng.standard_exponential(size, dtype) / a),
    }
    calls = {"": partial(getattr(rng, name), *values, size)}
    return calls | ({"by hand": partial(standard[name], *values)} if name in standard else {})


def elementwise(name, as_arrays, size, dtype):
    def values():
        if not as_arrays:
            return [number for number, _, _ in LAWS[name]]
        return [between(low, high, size, "int64" if isinstance(n, int) else dtype) for n, low, high in LAWS[name]]

    def ours(mx):
        given = [mx.np.array(value, dtype=value.dtype) if as_arrays else value for value in values()]
        return partial(getattr(mx.np.random, name), *given, size=size, dtype=dtype)

    return Spelled(
        f"{size:,} {dtype}, from {[parameter[1:] if as_arrays else parameter[0] for parameter in LAWS[name]]}",
        mxsample=ours,
        numpy=lambda rng: numpy_spellings(rng, name, values(), size, dtype),
    )


def dirichlet(rows, classes, dtype="float32"):
    alpha = between(0.3, 9, classes, dtype)
    return Spelled(
        f"{rows:,} x {classes:,} {dtype}",
        mxsample=lambda mx: partial(mx.np.random.dirichlet, mx.np.array(alpha, dtype=dtype), rows, dtype),
        numpy=lambda rng: partial(rng.dirichlet, alpha, rows),
    )


def multivariate_normal(rows, length, dtype="float32"):
    mean, cov = np.ones(length, dtype), (np.eye(length) + 0.5).astype(dtype)

    def ours(mx):
        given = [mx.np.array(array, dtype=dtype) for array in (mean, cov)]
        return partial(mx.np.random.multivariate_normal, *given, rows, dtype=dtype)

    return Spelled(
        f"{rows:,} x {length:,} {dtype}",
        mxsample=ours,
        numpy=lambda rng: partial(rng.multivariate_normal, mean, cov, rows, method="cholesky"),
    )


def gumbel_softmax(*shape):
    return Spelled(
        f"logits of shape {shape}",
        mxsample=lambda mx: partial(mx.nd.random.gumbel_softmax, mx.nd.array(logits(*shape)), 0.5),
        torch=lambda torch: partial(torch.nn.functional.gumbel_softmax, torch.from_numpy(logits(*shape)), 0.5),
    )


def gradient(name, torch_name, size=LARGE):
    """A draw for each of an array of parameters, and backward to them all."""

    def arrays():
        return [between(low, high, size) for _, low, high in LAWS[name]]

    def ours(mx):
        values = [mx.np.array(array) for array in arrays()]
        for value in values:
            value.attach_grad()

        def step():
            with mx.autograd.record():
                draws = getattr(mx.np.random, name)(*values)
            draws.backward()

        return step

    def on_torch(torch):
        values = [torch.from_numpy(array).requires_grad_() for array in arrays()]
        law, head = getattr(torch.distributions, torch_name), torch.ones(size)
        return lambda: torch.autograd.grad(law(*values, validate_args=False).rsample(), values, head)

    return Spelled(f"{size:,} draws and their gradients", mxsample=ours, torch=on_torch)


def density(name, torch_name):
    def arrays():
        return [between(0.1, 0.9, (1000, 1000)), *(between(low, high, 1000) for _, low, high in LAWS[name])]

    def ours(mx):
        return partial(getattr(mx.nd, f"random_pdf_{name}"), *map(mx.nd.array, arrays()), is_log=True)

    def on_torch(torch):
        sample, *values = map(torch.from_numpy, arrays())
        law = getattr(torch.distributions, torch_name)
        return lambda: law(*(value[:, None] for value in values), validate_args=False).log_prob(sample)

    return Spelled("1,000 log-densities for each of 1,000 laws", mxsample=ours, torch=on_torch)


ROWS = {
    f"{name}{'-array' * as_arrays}-{variant}": elementwise(name, as_arrays, *VARIANTS[variant])
    for name, parameters in LAWS.items()
    for as_arrays in (False, True)[: 1 + bool(parameters)]
    for variant in VARIANTS
}
ROWS |= {
    "dirichlet-f32": dirichlet(100_000, 10),
    "dirichlet-f64": dirichlet(100_000, 10, "float64"),
    "dirichlet-wide-f32": dirichlet(1000, 1000),
    "dirichlet-small": dirichlet(4, 8),
    "multivariate_normal-f32": multivariate_normal(250_000, 4),
    "multivariate_normal-f64": multivariate_normal(250_000, 4, "float64"),
    "multivariate_normal-wide-f32": multivariate_normal(10_000, 100),
    "multivariate_normal-small": multivariate_normal(8, 4),
    "gumbel_softmax-f32": gumbel_softmax(100_000, 10),
    "gumbel_softmax-wide-f32": gumbel_softmax(1000, 1000),
    "gumbel_softmax-small": gumbel_softmax(4, 8),
    "normal-gradient": gradient("normal", "Normal"),
    "normal-gradient-small": gradient("normal", "Normal", SMALL),
    "gamma-gradient": gradient("gamma", "Gamma"),
    "beta-gradient": gradient("beta", "Beta"),
    "normal-density": density("normal", "Normal"),
    "gamma-density": density("gamma", "Gamma"),
    "beta-density": density("beta", "Beta"),
}
