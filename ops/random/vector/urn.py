"""The multivariate hypergeometric law: each colour in turn is hypergeometric, given those before it."""

import functools
import math
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, apply
from mxsample.engine.kernels.broadcasting import offset_of
from mxsample.engine.kernels.devices import STREAM, row_size_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device, device_routine
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.philox import locate
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.discrete import hypergeometric
from mxsample.ops.random.discrete.variates import LARGEST_COUNT, TRIALS, inversion_uniform
from mxsample.ops.random.distribution import Distribution, Parameter
from mxsample.ops.random.drivers.job import Job, domain_checks
from mxsample.ops.random.drivers.program import format_of, program_for

_FEW = 48  # Up to so many factors, the mass at 0 is quicker as a product.


@functools.cache
def _body() -> Any:
    program = program_for(hypergeometric.hypergeometric, FLOAT64)
    start, again, least_cell = program.start, program.again, hypergeometric.least_cell

    @device_routine
    def one_colour(key: Word, position: Index, ngood: Real, nbad: Real, nsample: Real) -> Real:
        """The law's own inversion has a fixed length, to be vectorised. One draw is quicker if it stops early."""
        row, column, offset, sign = least_cell(ngood, nbad, nsample)
        few, many, total, k = min(row, column), max(row, column), ngood + nbad, 0.0
        if few <= _FEW:
            mass, u = 1.0, inversion_uniform(key, position, 0, 0)
            for i in range(np.int64(few)):
                mass *= (total - many - i) / (total - i)
            while (u >= mass) & (k < few):
                u, k = u - mass, k + 1
                mass *= (few - k + 1) * (many - k + 1) / (k * (total - many - few + k))
            return offset + sign * k
        s, k, attempt = start(ngood, nbad, nsample, 0.0, 0.0), math.nan, 0
        while k != k:
            attempt += 1
            k = again(key, position, attempt, s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7])
        return k

    @device
    def share_out(
        draw: Index, count: Index, row_size: Index, most: Real, urn_axes: Buffer, size_axes: Buffer, colors: Buffer,
        sizes: Buffer, out: Buffer, ticket: Word, keys: Buffer, keying: Index,
    ) -> tuple[bool, Real]:  # fmt: skip
        urn, wanted, left = colors + offset_of(urn_axes, draw) * count, sizes[offset_of(size_axes, draw)], 0.0
        for colour in range(count):
            left += urn[colour] if urn[colour] >= 0 else math.nan
        if not ((wanted >= 0) & (wanted <= min(left, most)) & (left <= LARGEST_COUNT)):
            return False, wanted
        key, position = locate(ticket, keys, keying, row_size, draw)
        for colour in range(count):
            left -= urn[colour]
            taken = one_colour(key, position * count + colour, urn[colour], left, wanted) if left > 0 else wanted
            out[draw * count + colour] = taken
            wanted -= taken
        return True, wanted

    return share_out


def _draw(job: Job) -> Kernel:
    out, count, backend = job.output, job.output.shape[-1], job.backend
    most = 2.0 ** (np.finfo(out.dtype).nmant + 1) if out.dtype.kind == "f" else format_of(out.dtype)[1]

    def explain(draw: int, value: Any) -> ArgumentError:
        return ArgumentError(
            f"nsample is {value:.0f} for draw {draw}, but must fit dtype {out.dtype} and be at most the sum of colors, "
            f"which must be at most {LARGEST_COUNT:g}"
        )

    buffers = map(BufferOf, (INT64, INT64, FLOAT64, FLOAT64, out.dtype))
    loop = for_each(
        job, _body(), math.prod(job.draws), 50 * count, INT64, INT64, FLOAT64, *buffers, *STREAM, explain=explain
    )
    run = functools.partial(loop, count, row_size_of(out, 1), float(most), job.axes(0), job.axes(1))
    check = domain_checks(job, [TRIALS, TRIALS])

    def kernel(colors: Array, nsample: Any, result: Array, stream: Any, temp: Any) -> None:
        check(colors, nsample)
        sizes = nsample.astype(FLOAT64) if job.operands[1].spec else backend.xp.full(1, nsample, FLOAT64)
        run(colors.astype(FLOAT64), sizes, result, *stream)

    return kernel


def _log_density(x: Entry, colors: Entry, nsample: Entry) -> Entry:
    """It is the law of independent binomial counts of one chance, given their total."""
    total, taken = (apply("_npi_sum", counts, axis=-1, keepdims=True) for counts in (colors, x))
    chance = apply("BlockGrad", apply("_minimum_scalar", nsample / apply("_maximum_scalar", total, scalar=1), scalar=1))
    each = apply("_npi_sum", apply("_npi_binomial_log_prob", x, n=colors, p=chance), axis=-1, keepdims=True)
    given = apply("_npi_binomial_log_prob", nsample + apply("zeros_like", total), n=total, p=chance)
    return apply("_npi_where_rscalar", apply("broadcast_equal", taken, nsample), each - given, scalar=-math.inf)


def _marginals(formula: Any) -> Any:
    def for_each_colour(xp: Any, colors: Any, nsample: Any) -> Any:
        return formula(xp, colors, xp.wide(colors).sum(-1, keepdims=True) - colors, nsample[..., None])

    return for_each_colour


register_distribution(
    Distribution(
        "multivariate_hypergeometric",
        "Draw how many items of each colour are among `nsample`, taken without replacement from an urn.",
        (
            Parameter("colors", TRIALS, doc="How many items of each colour the urn has.", example=(5, 12), axes="k"),
            Parameter("nsample", TRIALS, doc="The number of items taken.", example=(4, 9)),
        ),
        event="k",
        discrete=True,
        cpu=_draw,
        gpu=_draw,
        log_density=_log_density,
        sample_example=(0, 4),
        support=lambda colors, nsample: (0, colors),
        mean=_marginals(hypergeometric.hypergeometric.mean),
        variance=_marginals(hypergeometric.hypergeometric.variance),
    )
)
