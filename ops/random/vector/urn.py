"""The multivariate hypergeometric law.

The colours are halved again and again, and one hypergeometric variate divides the items that a range of them gives
between its halves. Unlike a chain of colours, the ranges of one length do not wait for each other. A range's count is
kept in the place of its first colour, and a variate's position is that of its second half's first count.
"""

import functools
import math
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, apply
from mxsample.engine.kernels.broadcasting import offset_of
from mxsample.engine.kernels.devices import STREAM, on_device, row_size_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.philox import locate
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.discrete.hypergeometric import LEAST_CELL, hypergeometric, least_cell
from mxsample.ops.random.discrete.variates import LARGEST_COUNT, SUBSTREAM, TRIALS
from mxsample.ops.random.distribution import Distribution, Parameter
from mxsample.ops.random.drivers.job import Job, domain_checks
from mxsample.ops.random.drivers.program import format_of

NODE_NS = 25
_draw_least_cell = LEAST_CELL.draw


@device
def is_drawable(sums: Buffer, colours: Index, wanted: Real, most: Real) -> bool:
    """`sums` has an urn's items before each colour, and then its total."""
    return (wanted >= 0) & (wanted <= min(sums[colours], most)) & (sums[colours] <= LARGEST_COUNT)


@device
def second_half(sums: Buffer, colours: Index, middle: Index, half: Index, taken: Real) -> Any:
    """The `least_cell` of the items that the `half` colours from `middle` on give, if with as many before `taken`."""
    return least_cell(sums[min(middle + half, colours)] - sums[middle], sums[middle] - sums[middle - half], taken)


@device
def _share_out(
    draw: Index, colours: Index, widest: Index, row_size: Index, most: Real, urn_axes: Buffer, size_axes: Buffer,
    urns: Buffer, sizes: Buffer, out: Buffer, ticket: Word, keys: Buffer, keying: Index,
) -> tuple[bool, Real]:  # fmt: skip
    sums, wanted = urns + offset_of(urn_axes, draw) * (colours + 1), sizes[offset_of(size_axes, draw)]
    if not is_drawable(sums, colours, wanted, most):
        return False, wanted
    key, position = locate(ticket, keys, keying, row_size, draw)
    counts, half = out + draw * colours, widest
    counts[0] = wanted
    while half > 0:
        for middle in range(half, colours, 2 * half):
            taken, k = np.float64(counts[middle - half]), 0.0
            row, column, rest, offset, sign = second_half(sums, colours, middle, half, taken)
            # A gpu runs this even after it has refused the colours, which must not make it hang.
            if (min(row, column) >= 1) & (rest >= 0) & (row + column + rest <= LARGEST_COUNT):
                k = _draw_least_cell(key, position * colours + middle, SUBSTREAM, (row, column, rest))
            second = max(min(offset + sign * k, taken), 0.0) if row >= 0 else 0.0
            counts[middle - half] = taken - second
            counts[middle] = second
        half >>= 1
    return True, wanted


def _draw(job: Job) -> Kernel:
    out, colours, xp = job.output, job.output.shape[-1], job.backend.xp
    most = 2.0 ** (np.finfo(out.dtype).nmant + 1) if out.dtype.kind == "f" else format_of(out.dtype)[1]
    widest = (1 << (colours - 1).bit_length()) >> 1
    fixed = colours, widest, row_size_of(out, 1), float(most), job.axes(0), job.axes(1)

    def explain(draw: int, value: Any) -> ArgumentError:
        return ArgumentError(
            f"nsample is {value:.0f} for draw {draw}, but must fit dtype {out.dtype} and be at most the sum of colors, "
            f"which must be at most {LARGEST_COUNT:g}"
        )

    signature = INT64, INT64, INT64, FLOAT64, *map(BufferOf, (INT64, INT64, FLOAT64, FLOAT64, out.dtype)), *STREAM
    one_by_one = functools.cache(
        lambda: for_each(job, _share_out, math.prod(job.draws), 4 * NODE_NS * colours, *signature, explain=explain)
    )
    in_lanes = out.ctx.device_type != "gpu" and on_device(out.ctx, __package__, "urn").in_lanes(job, signature)
    check = domain_checks(job, [TRIALS, TRIALS])

    def kernel(colors: Array, nsample: Any, result: Array, stream: Any, temp: Any) -> None:
        check(colors, nsample)
        sums = xp.zeros((*colors.shape[:-1], colours + 1), FLOAT64)
        sums[..., 1:] = colors.cumsum(-1, FLOAT64)
        sizes = nsample.astype(FLOAT64) if job.operands[1].spec else xp.full(1, nsample, FLOAT64)
        arguments = *fixed, sums, sizes, result, *stream
        if not (in_lanes and in_lanes(temp, *arguments)):
            one_by_one()(*arguments)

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
        mean=_marginals(hypergeometric.mean),
        variance=_marginals(hypergeometric.variance),
    )
)
