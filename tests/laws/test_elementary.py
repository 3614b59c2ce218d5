"""The errors of the polynomial functions and of the standard noise, in units in the last place."""

import functools

import mpmath
import numpy as np
import pytest
from scipy import special as exact_special

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.dtypes import FLOAT32, FLOAT64, INT64, UINT64
from mxsample.engine.kernels.codegen import generate_device_function
from mxsample.engine.kernels.language import BufferOf
from mxsample.engine.kernels.precision import arity, specialise
from mxsample.ops.math import elementary, special
from mxsample.ops.random.bits.noise import CENTRED, EXPONENTIAL, NORMAL, UNIFORM

both_precisions = pytest.mark.parametrize("dtype", [FLOAT32, FLOAT64], ids=str)
POINTS = 200_000
rng = np.random.default_rng(0)


@functools.cache
def vectorised(function, dtype, given, part=""):
    count = arity(function)
    arguments = ", ".join(f"x[{count} * i + {place}]" for place in range(count))
    body = ["for i in range(size):", f"    out[i] = function({arguments}){part}"]
    loop = generate_device_function("apply", ["x", "size", "out"], body, function=specialise(function, dtype))
    kernel = compile_kernel(loop, BufferOf(given), INT64, BufferOf(dtype))

    def apply(x):
        out = np.empty(np.size(x) // count, dtype)
        kernel(np.ascontiguousarray(x, given), out.size, out)
        return out

    return apply


def evaluate(function, x, part=""):
    return vectorised(function, x.dtype, x.dtype, part)(x)


def wide(x):
    """The references need more digits than a float64 has."""
    if x.dtype == FLOAT64 and np.finfo(np.longdouble).eps >= np.finfo(FLOAT64).eps:
        pytest.skip("long double is no wider than float64 here")
    return x.astype(np.longdouble if x.dtype == FLOAT64 else FLOAT64)


def assert_within(found, exact, units):
    with np.errstate(all="ignore"):
        rounded = exact.astype(found.dtype)
        finite = np.isfinite(rounded)
        errors = np.abs(found - exact)[finite] / np.spacing(np.abs(rounded[finite]))
    np.testing.assert_array_equal(found[~finite], rounded[~finite])
    assert errors.max() <= units


def any_floats(dtype):
    """Every magnitude and sign, subnormal numbers, the neighbours of 1, and each special value."""
    bits = rng.integers(0, 2 ** (8 * dtype.itemsize), POINTS, f"u{dtype.itemsize}").view(dtype)
    info, near = np.finfo(dtype), np.arange(-2000, 2000)
    specials = [0, -0.0, 1, -1, np.inf, -np.inf, np.nan, info.max, info.min, info.tiny, info.smallest_subnormal]
    parts = [bits[~np.isnan(bits)], specials, 1 + near * info.eps, near * info.smallest_subnormal]
    parts += [rng.uniform(-reach, reach, POINTS) for reach in (2, 1.1 * np.log(info.max))]
    return np.concatenate([np.asarray(part, dtype) for part in parts])


@both_precisions
@pytest.mark.parametrize("name", ["log", "log1p", "exp", "expm1"])
def test_logarithms_and_exponentials(name, dtype):
    x = any_floats(dtype)
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(wide(x))
    assert_within(evaluate(getattr(elementary, name), x), exact, 4)


def exact_sincospi(x):
    def sine(x):
        x = np.where(np.abs(x) > 0.5, np.sign(x) - x, x)
        return np.sin(4 * np.arctan(x.dtype.type(1)) * x)

    return sine(x), sine(0.5 - np.abs(x))


@both_precisions
def test_sine_and_cosine(dtype):
    offsets = rng.uniform(-1, 1, 5000) * 10.0 ** rng.uniform(-30, 0, 5000)
    x = np.concatenate([rng.uniform(-1, 1, POINTS), *(quarter / 4 + offsets for quarter in range(-4, 5))])
    x = np.clip(x, -1, 1).astype(dtype)
    for place, exact in enumerate(exact_sincospi(wide(x))):
        assert_within(evaluate(elementary.sincospi, x, f"[{place}]"), exact, 4)


def words_and_uniforms(dtype):
    """Random words and those of both tails, and the exact centred uniform of each."""
    bits = 8 * dtype.itemsize
    small = rng.integers(0, 2 ** (bits - 1), 20_000) >> rng.integers(0, bits, 20_000)
    whole = np.concatenate([small, ~small, [0, -1, 2 ** (bits - 1) - 1, -(2 ** (bits - 1))]]).astype(f"i{bits // 8}")
    whole = rng.permutation(whole)
    exact = (whole.astype(wide(np.zeros(1, dtype)).dtype) + 0.5) / 2.0**bits
    return whole.view(np.uint32).astype(UINT64), exact


def noise_from(noise, words, dtype, part=""):
    return vectorised(noise.from_words(dtype), dtype, UINT64, part)(words)


@both_precisions
def test_noise_keeps_its_precision_in_both_tails(dtype):
    words, t = words_and_uniforms(dtype)
    uniform, exponential = np.where(t < 0, 1 + t, t), np.where(t < 0, -np.log1p(t), -np.log(np.abs(t)))
    assert_within(noise_from(CENTRED, words, dtype), t, 1.5)
    assert_within(noise_from(UNIFORM, words, dtype), uniform, 2)
    assert_within(noise_from(EXPONENTIAL, words, dtype), exponential, 4)
    assert noise_from(UNIFORM, words, dtype).min() > 0 and noise_from(UNIFORM, words, dtype).max() < 1
    assert noise_from(EXPONENTIAL, words, dtype).min() > 0

    radius, (sine, cosine) = np.sqrt(2 * exponential[::2]), exact_sincospi(2 * t[1::2])
    for part, exact in (("[0]", cosine), ("[1]", sine)):
        errors = np.abs(noise_from(NORMAL, words, dtype, part) - radius * exact)
        assert (errors <= 4 * np.finfo(dtype).eps * radius).all()


def test_the_gamma_function_and_its_relatives():
    x = np.concatenate([10.0 ** rng.uniform(-300, 300, 2000), rng.uniform(0, 30, 2000), [1, 2, 10]])
    np.testing.assert_allclose(evaluate(special.log_gamma, x), exact_special.gammaln(x), rtol=1e-14, atol=2e-14)
    np.testing.assert_allclose(evaluate(special.digamma, x), exact_special.digamma(x), rtol=1e-14, atol=2e-15)
    x = np.array([1e-200, 0.5, 3, 9.99, 10, 1e3, 1e15])
    with mpmath.workdps(50):
        exact = [
            mpmath.log(mpmath.factorial(n) / mpmath.sqrt(2 * mpmath.pi * n) / (n / mpmath.e) ** n)
            for n in map(mpmath.mpf, x)
        ]
    np.testing.assert_allclose(evaluate(special.stirling_error, x), np.array(exact, float), rtol=1e-12)
