"""Random permutations on the gpu: the result of the cpu's Fisher-Yates swaps, found without making them in turn.

Step i of Fisher-Yates puts element i at its partner's place, and moves what was there to place i. So a place ends with
the last element whose partner it is. If it has none, it keeps what its own step brought: the element before it among
those with the same partner, or failing that, what the partner's own step brought. These chains are short (Shun and
others, "Sequential random permutation, list contraction and tree contraction are highly parallel", 2015).
"""

from typing import Any

import numpy as np

from mxsample.engine.dtypes import INT64, UINT8
from mxsample.engine.gpu.threads import atomic_max
from mxsample.engine.kernels.devices import STREAM
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Layout, Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.philox import locate
from mxsample.ops.random.bits.words import accepted_short_word, long_word, scale_short
from mxsample.ops.random.permutation.shuffle import BUCKET_SUBSTREAM, count_buckets

_INDICES, _BYTES = BufferOf(INT64), BufferOf(UINT8)


@device
def _choose_bucket(index: Index, buckets: Index, chosen: Buffer, ticket: Word, keys: Buffer, keying: Index) -> None:
    word = long_word(locate(ticket, keys, keying, 1, 0)[0], index >> 3, BUCKET_SUBSTREAM, 0)
    chosen[index] = np.int64(word >> np.uint64(8 * (index & 7))) & (buckets - 1)


@device
def _find_start(place: Index, chosen: Buffer, dealt: Buffer, starts: Buffer) -> None:
    if place == 0 or chosen[dealt[place]] != chosen[dealt[place - 1]]:
        starts[chosen[dealt[place]]] = place


@device
def _link(
    place: Index, length: Index, buckets: Index, chosen: Buffer, dealt: Buffer, starts: Buffer, partners: Buffer,
    links: Buffer, ticket: Word, keys: Buffer, keying: Index,
) -> None:  # fmt: skip
    """`links[length + q]` becomes the last step whose partner is q, and `links[i]` the one before step i, or -1."""
    start = starts[chosen[dealt[place]]] if buckets > 1 else 0
    bound = np.uint64(place - start + 1)
    word = accepted_short_word(locate(ticket, keys, keying, 1, 0)[0], place, bound)
    partners[place] = start + np.int64(scale_short(word, bound))
    slot, carried = length + partners[place], place
    while carried >= 0:  # In whatever order threads insert, each list ends up sorted.
        found = atomic_max(links, slot, carried)
        slot = max(found, carried)
        carried = min(found, carried)


@device
def _follow(
    place: Index, length: Index, buckets: Index, dealt: Buffer, partners: Buffer, links: Buffer, order: Buffer
) -> None:
    step, element = place, links[length + place]
    while element < 0:
        element = links[step]
        step = partners[step]
    order[place] = dealt[element] if buckets > 1 else element


def _orderer(call: Call) -> Any:
    """`run(order, stream, temp)`, which writes the permutation to `order`, or if that is None, to temp space."""
    length, buckets = call.output.shape[0], count_buckets(call)
    link = for_each(call, _link, length, 0, INT64, INT64, _BYTES, *[_INDICES] * 4, *STREAM)
    follow = for_each(call, _follow, length, 0, INT64, INT64, *[_INDICES] * 4)
    layout = Layout((length + 1, UINT8), (buckets, INT64), (length, INT64), (2 * length, INT64), (length, INT64))

    def deal(chosen: Array, starts: Array, stream: Stream) -> Array:
        for_each(call, _choose_bucket, length, 0, INT64, _BYTES, *STREAM)(buckets, chosen, *stream)
        dealt = chosen[:length].argsort(kind="stable")
        for_each(call, _find_start, length, 0, _BYTES, _INDICES, _INDICES)(chosen, dealt, starts)
        return dealt

    def run(order: Array | None, stream: Stream, temp: TempSpace) -> Array:
        chosen, starts, partners, links, spare = temp.shared(layout)
        dealt = deal(chosen, starts, stream) if buckets > 1 else starts
        links.fill(-1)
        link(length, buckets, chosen, dealt, starts, partners, links, *stream)
        follow(length, buckets, dealt, partners, links, spare if order is None else order)
        return spare

    return run


def permutation(call: Call) -> Kernel:
    return _orderer(call)


def shuffle(call: Call) -> Kernel:
    order = _orderer(call)
    return lambda data, out, stream, temp: data.take(order(None, stream, temp), axis=0, out=out)
