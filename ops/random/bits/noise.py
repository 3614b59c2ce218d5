"""The standard variates from which draws are made."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mxsample.engine.dtypes import DType
from mxsample.engine.kernels.codegen import generate_device_function, numbered
from mxsample.engine.kernels.language import Real, Word, device, float64_from_bits, fma
from mxsample.engine.kernels.precision import ByPrecision, arity, constant, real, specialise
from mxsample.ops.math.elementary import log_near, sincospi

_BELOW_ONE = constant(1 - 2.0**-24, 1 - 2.0**-53)


@device
def _centred_32(word: Word) -> Real:
    return fma(np.float32(np.int32(word)), np.float32(2.0**-32), np.float32(2.0**-33))


@device
def _centred_64(low: Word, high: Word) -> Real:
    # The words go through the mantissas of constants, because AVX2 cannot convert 64-bit integers.
    coarse = float64_from_bits(np.uint64(0x4130000080000000) ^ np.uint64(high)) - 1048576.5
    fine = float64_from_bits(np.uint64(0x3F30000000000000) | np.uint64(low)) - (2.0**-12 - 2.0**-65)
    return coarse + fine


_centred = ByPrecision(_centred_32, _centred_64)


@device
def _wrapped(t: Real) -> Real:
    return t - np.floor(t)


@device
def _uniform(t: Real) -> Real:
    u = _wrapped(t)
    return u if u < _BELOW_ONE else _BELOW_ONE


@device
def _exponential(t: Real) -> Real:
    return -log_near(_wrapped(t), t)


@device
def _normal_pair(t: Real, angle: Real) -> tuple[Real, Real]:
    radius = math.sqrt(real(-2) * log_near(_wrapped(t), t))
    sine, cosine = sincospi(angle + angle)
    return radius * cosine, radius * sine


@dataclass(frozen=True, eq=False)
class Noise:
    """A standard variate. `transform` turns one centred uniform into one value, or two into two."""

    name: str
    transform: Any

    def __repr__(self) -> str:
        return self.name

    @property
    def values(self) -> int:
        return arity(self.transform)

    @functools.cache  # noqa: B019 (there are four noises, and they live for ever)
    def from_words(self, dtype: DType) -> Any:
        """The device function from 32-bit words to `values` values: a word for a float32, and two for a float64."""
        each = dtype.itemsize // 4
        words = numbered("word", self.values * each)
        uniforms = [f"centred({', '.join(words[first : first + each])})" for first in range(0, len(words), each)]
        body = [f"return transform({', '.join(uniforms)})"]
        return specialise(
            generate_device_function("from_words", words, body, transform=self.transform, centred=_centred), dtype
        )


CENTRED = Noise("CENTRED", generate_device_function("unchanged", ["t"], ["return t"]))
"""Uniform from -1/2 to 1/2, and never 0. A tail that is mapped to 0 keeps all 32 or 64 bits of its uniform."""
SAMPLE = Noise("SAMPLE", CENTRED.transform)
"""No noise, but an element of a given array: the one argument of a density or a derivative that is no parameter."""
UNIFORM = Noise("UNIFORM", _uniform)
"""Uniform between 0 and 1, and never either."""
EXPONENTIAL = Noise("EXPONENTIAL", _exponential)
"""Of mean 1, and never 0: by inversion, with the whole precision of the uniform in both tails."""
NORMAL = Noise("NORMAL", _normal_pair)
"""Standard normal (Box and Muller, "A note on the generation of random normal deviates", 1958)."""
