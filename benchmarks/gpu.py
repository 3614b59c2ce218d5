"""Times the headline rows on gpu(0) beside PyTorch and CuPy, with device events, at their sizes and larger."""

import argparse
import fnmatch
import functools
import importlib.util
import math
import statistics
import sys
from functools import partial

import numpy as np

import mxsample as mx
from benchmarks.index_draws import Categorical, CategoricalBackward, Decoding, WithoutReplacement
from benchmarks.results import Row, describe_ratio, geometric_mean, markdown, milliseconds
from benchmarks.suites import headline
from benchmarks.workload import between, logits, probabilities
from mxsample.engine.gpu import backend

LIBRARIES = {"mxsample": "mxsample", "torch": "PyTorch", "cupy": "CuPy"}
_BUDGET_SECONDS, _SHORTEST_SAMPLE_SECONDS, _FEWEST_SAMPLES = 0.2, 2e-3, 3


class TorchOn:
    """The `torch` module, but its new tensors are on one device. `set_default_device` would slow each of its calls."""

    def __init__(self, torch, device):
        vars(self).update(vars(torch))
        self.from_numpy = lambda array: torch.from_numpy(array).to(device)
        for name in ("arange", "empty", "full", "rand", "randint", "randn", "randperm"):
            setattr(self, name, partial(getattr(torch, name), device=device))


def cupy_inverse_cdf(cupy, rng, weights, draws=1):
    totals = weights.cumsum(-1)
    targets = rng.random((len(totals), draws), np.float32) * totals[:, -1:]
    if draws == 1:
        return (totals > targets).argmax(-1)
    if len(totals) == 1:
        return cupy.searchsorted(totals[0], targets[0])
    # CuPy searches one sorted array, so each row is lifted above the last.
    rows = cupy.arange(len(totals))[:, None]
    return cupy.searchsorted((totals + 2.0 * rows).ravel(), targets + 2.0 * rows) - rows * totals.shape[1]


def cupy_categorical(row, cupy, rng):
    return {"cumsum": partial(cupy_inverse_cdf, cupy, rng, cupy.asarray(row.weights()), row.draws)}


def cupy_decoding(row, cupy, rng):
    data = cupy.asarray(row.make())

    def draw():
        kept = cupy.argsort(-data, -1)[:, : row.top_k] if row.top_k or row.top_p else None
        scores = data if kept is None else cupy.take_along_axis(data, kept, 1)
        weights = cupy.exp((scores - scores.max(-1, keepdims=True)) / row.temperature)
        if row.top_p:
            totals = weights.cumsum(-1)
            weights *= totals - weights < row.top_p * totals[:, -1:]
        drawn = cupy_inverse_cdf(cupy, rng, weights)
        return drawn if kept is None else cupy.take_along_axis(kept, drawn[:, None], 1)

    return {"sort + cumsum" if row.top_k or row.top_p else "cumsum": draw}


def cupy_race(row, cupy, rng):
    weights = cupy.asarray(probabilities(row.classes))
    return {"race": lambda: (rng.standard_exponential(row.classes, np.float32) / weights).argsort()[: row.draws]}


def cupy_counts(row, cupy, rng):
    return {"": partial(cupy.random.multinomial, row.n, cupy.asarray(row.weights()), row.rows)}


def torch_counts(row, torch):
    weights = torch.from_numpy(row.weights())
    shares = (weights / weights.flip(0).cumsum(0).flip(0)).clamp(max=1)

    def by_binomials():
        left, counts = torch.full((row.rows,), float(row.n), dtype=weights.dtype), []
        for share in shares:
            counts.append(torch.binomial(left, share.expand(row.rows)))
            left = left - counts[-1]
        return torch.stack(counts, 1)

    yield "binomials", by_binomials
    yield "Multinomial", partial(torch.distributions.Multinomial(row.n, weights.float()).sample, (row.rows,))


def cupy_laws(size):
    """Both of CuPy's interfaces, which have different kernels, for the rows of `fixed_laws(size)` and Bernoulli."""

    def both(name, *parameters, count=size, older=None, **keywords):
        def spellings(row, cupy, rng):
            given = [cupy.asarray(value()) if callable(value) else value for value in parameters]
            calls = {"Generator": getattr(rng, name), "RandomState": getattr(cupy.random, older or name)}
            return {way: partial(call, *given, size=count, **keywords) for way, call in calls.items()}

        return spellings

    def bernoulli(row, cupy, rng):
        p = cupy.asarray(between(0, 1, 4 * size))
        return {"Generator": lambda: rng.random(p.size, np.float32) < p, "RandomState": lambda: uniform(cupy, p) < p}

    def uniform(cupy, like):
        return cupy.random.random(like.size, np.float32)

    bulk = partial(both, count=4 * size, dtype=np.float32)
    return {
        "bernoulli": bernoulli,
        "uniform": bulk("random"),
        "normal": bulk("standard_normal"),
        "exponential": bulk("standard_exponential"),
        "gamma": both("standard_gamma", 2.5, dtype=np.float32),
        "gamma-array": both("standard_gamma", partial(between, 0.3, 9, size), dtype=np.float32),
        "poisson": both("poisson", 30),
        "poisson-array": both("poisson", partial(between, 0.1, 80, size)),
        "binomial": both("binomial", 100, 0.3),
        "randint": bulk("integers", 0, 1000, older="randint", dtype=np.int32),
        "shuffle": lambda row, cupy, rng: {"": partial(cupy.random.permutation, cupy.arange(size, dtype=np.float32))},
    }


def rows_at(scale):
    """The headline rows with `scale` times as many rows or draws, each with its CuPy spellings or None."""

    def scaled(count):
        return max(round(count * scale), 1)

    size, once = scaled(headline.M), functools.lru_cache(1)
    categorical = partial(Categorical, make=once(probabilities))
    decoding = partial(Decoding, "", once(partial(logits, scaled(64), 50_257)))
    laws, cupy_law = {"bernoulli": headline.bernoulli(4 * size), **headline.fixed_laws(size)}, cupy_laws(size)
    laws["gamma"].torch = lambda torch: [("", partial(torch._standard_gamma, torch.full((size,), 2.5)))]
    counts = {
        "counts-small-n": headline.Counts(100, 20, scaled(100_000)),
        "counts-large-n": headline.Counts(headline.M, 1000, scaled(200)),
    }
    for row in counts.values():
        row.torch = partial(torch_counts, row)
    rows = {
        "categorical-vocabulary": (categorical(scaled(64), 50_257), cupy_categorical),
        "categorical-wide": (categorical(scaled(4096), 1000), cupy_categorical),
        "categorical-narrow": (categorical(scaled(65_536), 8), cupy_categorical),
        "categorical-one-row": (categorical(1, 1000, 4 * size), cupy_categorical),
        "categorical-many-draws": (categorical(scaled(256), 1000, 1000), cupy_categorical),
        "categorical-backward": (CategoricalBackward(scaled(4096), 1000), None),
        **{name: (row, cupy_counts) for name, row in counts.items()},
        **{name: (row, cupy_law[name]) for name, row in laws.items()},
        "logits": (decoding(), cupy_decoding),
        "top-k": (decoding(top_k=50), cupy_decoding),
        "top-p": (decoding(top_p=0.9), cupy_decoding),
        "no-replacement": (WithoutReplacement(min(1000, size), size), cupy_race),
    }
    if scale <= 1:  # These measure the cost of a call.
        rows["call-categorical"] = headline.rows()["call-categorical"], cupy_categorical
        rows |= {name: (headline.rows()[name], None) for name in ("call-add", "step-autograd", "step-graph")}
    return rows


def measure(cuda, call, to_beat):
    """The median seconds of a call until the device has finished it, or one timing if that is far above `to_beat`."""
    start, stop = cuda.Event(), cuda.Event()

    def sample(calls):
        start.record()
        for _ in range(calls):
            call()
        stop.record()
        stop.synchronize()
        return cuda.get_elapsed_time(start, stop) / 1e3 / calls

    sample(1)
    once = max(sample(1), 1e-6)
    if once > max(3 * to_beat, _BUDGET_SECONDS):
        return once
    calls = math.ceil(_SHORTEST_SAMPLE_SECONDS / once)
    return statistics.median(sample(calls) for _ in range(max(int(_BUDGET_SECONDS / calls / once), _FEWEST_SAMPLES)))


def time_row(name, workload, on_cupy, cupy, torch):
    """A peer's spelling that fails, as many do for lack of memory, is noted and passed over."""
    row, setups = Row(name, workload.description), {"mxsample": lambda: workload.mxsample(mx)}
    if torch:
        setups["torch"] = lambda: workload.torch(torch)
    if on_cupy:
        setups["cupy"] = lambda: on_cupy(workload, cupy, cupy.random.default_rng(0)).items()
    for library, setup in setups.items():
        for spelling, call in setup():
            best = row.seconds.get(library, math.inf)
            try:
                seconds = measure(cupy.cuda, call, best)
            except Exception as error:
                if library == "mxsample":
                    raise
                row.errors[f"{library} {spelling}"] = f"{type(error).__name__}: {error}"[:100]
                continue
            if seconds < best:
                row.seconds[library], row.spellings[library] = seconds, spelling
        # Each library has a pool of its own, which would leave the next one short.
        mx.gpu().empty_cache()
        if torch:
            torch.cuda.empty_cache()
    return row


def table(rows):
    def line(row):
        peer = f"{LIBRARIES[row.fastest_peer]} {row.spellings[row.fastest_peer]}" if row.fastest_peer else ""
        return [row.name, *(milliseconds(row.seconds.get(name)) for name in LIBRARIES), describe_ratio(row), peer]

    lines = list(map(line, rows))
    if any(row.ratio for row in rows):
        lines.append(["geometric mean", *[""] * len(LIBRARIES), f"{geometric_mean(rows):.2f}x", ""])
    return markdown(["ms", *LIBRARIES.values(), "ratio", "fastest peer"], lines)


def torch_on_gpu():
    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
    if torch and torch.cuda.is_available():
        return TorchOn(torch, "cuda:0")
    print("PyTorch is left out: it is not installed, or not built for CUDA", file=sys.stderr)
    return None


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"], help="names or patterns such as 'top-*'; default: all")
    parser.add_argument("--scale", type=float, action="append", help="a factor on the sizes; default: 1 and 64")
    options = parser.parse_args()
    for pattern in options.rows:
        if not fnmatch.filter(headline.rows(), pattern):
            parser.error(f"no row matches {pattern!r}: the rows are {', '.join(headline.rows())}")
    if not all(0 < scale < math.inf for scale in options.scale or ()):
        parser.error("--scale must be a positive number")
    try:
        cupy = backend.import_cupy()
    except mx.MXNetError as error:
        sys.exit(f"nothing is timed: {error}")
    torch, device = torch_on_gpu(), cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(f"{device}, CuPy {cupy.__version__}" + (f", PyTorch {torch.__version__}" if torch else ""))
    for scale in options.scale or (1, 64):
        rows = []
        for name, (workload, on_cupy) in rows_at(scale).items():
            if any(fnmatch.fnmatch(name, pattern) for pattern in options.rows):
                with mx.gpu():
                    rows.append(time_row(name, workload, on_cupy, cupy, torch))
                print(f"{name}: {describe_ratio(rows[-1])}", rows[-1].errors or "", file=sys.stderr)
        print(f"\nAt {scale:g} times the headline sizes\n\n{table(rows)}", flush=True)


if __name__ == "__main__":
    main()
