"""Random permutations.

A long array is first dealt, in order, into buckets chosen at random, and each bucket is then shuffled by Fisher-Yates
(Sanders, "Random permutations on distributed, external and hierarchical memory", 1998). The number of buckets depends
only on the length, so the permutation is the same for any number of threads and on both devices.
"""

from collections.abc import MutableSequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import INT64
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.inference import Shapes, same_shape, shape_from, type_from
from mxsample.engine.kernels.devices import on_device
from mxsample.engine.params import COUNT, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.resources import ONE_KEY, RANDOM, TEMP_SPACE, TICKET
from mxsample.ops.random.declare.binding import CTX
from mxsample.ops.random.front import Front, sampler

LONGEST_WITHOUT_BUCKETS = 2**17
BUCKET_BITS = 15
BUCKET_SUBSTREAM = 1
"""Its byte number i chooses the bucket of element i. Word i of sub-stream 0 chooses the partner of place i."""


def buckets_for(length: int) -> int:
    """A power of two that keeps a bucket within the second-level cache, as far as a byte can choose among them."""
    return 1 if length <= LONGEST_WITHOUT_BUCKETS else min(2 ** ((length - 1).bit_length() - BUCKET_BITS), 256)


def count_buckets(call: Call) -> int:
    if call.keying not in (TICKET, ONE_KEY):
        raise ArgumentError("key must be one key, of shape (2,), since the rows of a permutation depend on each other")
    return buckets_for(call.output.shape[0])


def _shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    if inputs[0] == ():
        raise ArgumentError("data has no axes, but must have at least one")
    return same_shape(params, inputs, outputs)


def _shuffle(call: Call) -> Kernel:
    return on_device(call.backend.ctx, __package__, "shuffle").shuffle(call)


def _permutation(call: Call) -> Kernel:
    return on_device(call.backend.ctx, __package__, "shuffle").permutation(call)


register(
    Operator(
        "_shuffle",
        aliases=("shuffle", "_npi_shuffle"),
        doc="""A copy of `data` in random order along its first axis. Every order is equally likely.

        Fisher-Yates within random buckets: Sanders, "Random permutations on distributed, external and hierarchical
        memory" (1998).
        """,
        infer_shape=_shape,
        resources=(RANDOM, TEMP_SPACE),
        cpu=_shuffle,
        gpu=_shuffle,
        examples=(Example(Values((50,))), Example(Values((9, 3)))),
    )
)

register(
    Operator(
        "_random_permutation",
        doc="The integers from 0 to `length` - 1, as int64, in the order that `shuffle` would put them in.",
        inputs=(),
        params=(Param("length", COUNT, doc="The number of integers."), CTX),
        infer_shape=shape_from(lambda params: (params.length,)),
        infer_type=type_from(lambda params: INT64),
        resources=(RANDOM, TEMP_SPACE),
        cpu=_permutation,
        gpu=_permutation,
        examples=(Example(length=50),),
    )
)


@sampler("random")
def shuffle(F: Front, data: Any, *, key: Any = None, **kwargs: Any) -> Any:
    """A copy of `data` in random order along its first axis."""
    return F._shuffle(data, key=key, **kwargs)


@sampler("random", "np")
def permutation(F: Front, x: Any, *, key: Any = None, **kwargs: Any) -> Any:
    """The integers below `x` in random order, or if `x` is an array, a copy of it shuffled along its first axis."""
    if isinstance(x, (int, np.integer)):
        return F._random_permutation(x, key=key, **kwargs)
    return F._shuffle(x, key=key, **kwargs)


@sampler("np", name="shuffle")
def np_shuffle(F: Front, x: Any, *, key: Any = None) -> Any:
    """Shuffle an array or a list in place, along its first axis. A symbol cannot change, so its shuffle is returned."""
    if F.symbolic:
        return F._shuffle(x, key=key)
    if hasattr(x, "asnumpy"):
        F._shuffle(x, out=x, key=key)
    elif isinstance(x, np.ndarray) and x.ndim and x.flags.writeable:
        x[...] = x[F._random_permutation(len(x), key=key).asnumpy()]
    elif isinstance(x, MutableSequence):
        items = list(x)
        for place, source in enumerate(F._random_permutation(len(x), key=key).asnumpy().tolist()):
            x[place] = items[source]
    else:
        raise ArgumentTypeError(f"shuffle: x is {x!r:.200}, but must be a list or a writable array; try permutation")
    return None
