"""The log-uniform law of a class's rank, from which sampled softmax draws its negatives."""

import math
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.inference import shape_from, type_from
from mxsample.engine.kernels.devices import STREAM
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.kernels.precision import specialise
from mxsample.engine.kernels.validation import Domain
from mxsample.engine.params import COUNT, SHAPE, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, register
from mxsample.engine.resources import PARALLEL_RANDOM, TEMP_SPACE, Layout, Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.math.elementary import expm1, log, log1p
from mxsample.ops.random.bits.philox import locate, philox, uniform53
from mxsample.ops.random.declare.binding import CTX
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.distribution import Distribution, Parameter
from mxsample.ops.random.front import Front, sampler

_MOST_CLASSES = 2**40  # The rarest class then still has 250 of a uniform's values.
_CLASSES = Domain(1, _MOST_CLASSES, "a whole number from 1 to 2**40", whole=True)
_LAW = "Class c has the probability log((c + 2) / (c + 1)) / log(range_max + 1), and is drawn by inversion."
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def _setup(range_max: Real) -> tuple[Real, Real]:
    return log1p(range_max), range_max - 1


def _draw(u: Real, log_range: Real, last: Real) -> Real:
    return min(np.floor(expm1(u * log_range)), last)


def _log_density(x: Real, range_max: Real) -> Real:
    return log(log1p(1 / (x + 1)) / log1p(range_max)) if (x >= 0) & (x < range_max) else -math.inf


def _score(x: Real, range_max: Real) -> Real:
    return 0.0


register_distribution(
    Distribution(
        "zipfian",
        f"Draw classes below `range_max` from the log-uniform law.\n\n{_LAW}",
        (Parameter("range_max", _CLASSES, doc="The number of classes.", example=(5, 50)),),
        _draw,
        setup=_setup,
        discrete=True,
        cannot_fail=True,
        log_density=_log_density,
        score=_score,
        sample_example=(0, 5),
    )
)

_class_at = specialise(_draw)


@device
def _unique_row(
    row: Index, wanted: Index, bits: Index, log_range: Real, last: Real, tables: Buffer, classes: Buffer,
    attempts: Buffer, ticket: Word, keys: Buffer, keying: Index,
) -> None:  # fmt: skip
    key, position = locate(ticket, keys, keying, 1, row)
    seen, mask = tables + (row << bits), (1 << bits) - 1
    for slot in range(mask + 1):
        seen[slot] = -1
    found, tried = 0, 0
    while found < wanted:
        words = philox(key, position, tried >> 32, tried & 0xFFFFFFFF)
        drawn = np.int64(_class_at(uniform53(words[0], words[1]), log_range, last))
        place = np.int64((np.uint64(drawn) * _GOLDEN) >> np.uint64(64 - bits))
        while seen[place] >= 0 and seen[place] != drawn:
            place = (place + 1) & mask
        classes[row * wanted + found] = drawn
        found += 1 if seen[place] < 0 else 0
        seen[place] = drawn
        tried += 1
    attempts[row] = tried


def _unique_shape(params: Params) -> list[tuple[int, ...]]:
    if len(params.shape) != 2 or params.shape[1] > params.range_max:
        raise ArgumentError(
            f"shape is {params.shape}, but must be (rows, m), with m at most range_max, which is {params.range_max}"
        )
    return [params.shape, params.shape[:1]]


def _unique(call: Call) -> Kernel:
    (rows, wanted), range_max = call.params.shape, call.params.range_max
    bits = (2 * wanted + 1).bit_length()
    signature = (INT64, INT64, FLOAT64, FLOAT64, *[BufferOf(INT64)] * 3, *STREAM)
    loop, layout = for_each(call, _unique_row, rows, 10 + 50 * wanted, *signature), Layout((rows << bits | 1, INT64))

    def kernel(classes: Array, attempts: Array, stream: Stream, temp: TempSpace) -> None:
        loop(wanted, bits, math.log1p(range_max), range_max - 1, *temp.shared(layout), classes, attempts, *stream)

    return kernel


register(
    Operator(
        "_sample_unique_zipfian",
        doc=f"""For each row, draw from the log-uniform law until `shape[1]` classes are distinct.

        The outputs are those classes, in order of drawing, and each row's number of draws.
        {_LAW}
        """,
        inputs=(),
        params=(
            Param("range_max", COUNT.where(lambda n: 1 <= n <= _MOST_CLASSES, _CLASSES.text), doc="The classes."),
            Param("shape", SHAPE, doc="The number of rows, and of classes in each."),
            CTX,
        ),
        num_outputs=2,
        infer_shape=shape_from(_unique_shape),
        infer_type=type_from(lambda params: INT64),
        resources=(PARALLEL_RANDOM, TEMP_SPACE),
        cpu=_unique,
        gpu=_unique,
        examples=(Example(range_max=20, shape=(3, 9)),),
    )
)


@sampler("contrib")
def rand_zipfian(
    F: Front, true_classes: Any, num_sampled: int, range_max: int, ctx: Any = None, *, key: Any = None
) -> tuple[Any, Any, Any]:
    """Draw `num_sampled` classes below `range_max`, with replacement, from the log-uniform law.

    Class c has the probability log((c + 2) / (c + 1)) / log(range_max + 1). The results are the int64 classes, and then
    as float64 how often each of `true_classes`, and each of the drawn classes, is expected among the draws.
    """
    if ctx is None:
        ctx = getattr(true_classes, "context", None)
    count = Param("num_sampled", COUNT).parse(num_sampled)
    drawn = F._random_zipfian(range_max, count, ctx, INT64, key=key)

    def expected(classes: Any) -> Any:
        return F._random_pdf_zipfian(F.Cast(classes, dtype=FLOAT64), range_max) * count

    return drawn, expected(true_classes), expected(drawn)
