"""The operators that make keys and derive new ones.

A key is a Philox key as two uint32 words, low word first. A child is the first half of one block of its parent's
stream, in a sub-stream that no draw reads, so a parent may be split, folded and drawn with, all independently.
"""

import operator
from typing import Any

import numpy as np

from mxsample.engine.dtypes import INT64, UINT32, UINT64
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, bad_element
from mxsample.engine.generator import hash_to_key
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.inference import DTypes, broadcast, shape_from
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.params import CONTEXT, COUNT, Kind, Param, Params, Role
from mxsample.engine.prepare import Call
from mxsample.engine.regions.addressing import strided
from mxsample.engine.regions.terms import Apply, ArrayOperand, Constant, Place, Term
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.spec import Array, Shape
from mxsample.ops.random.bits.philox import FOLD_SUBSTREAM, SPLIT_SUBSTREAM, join_words, philox
from mxsample.ops.random.front import Front, sampler
from mxsample.ops.random.tickets import key_term

# An integer is folded in as 64 bits and one of these, so that -1 and 2**64 - 1 give different keys.
_UNSIGNED, _NEGATIVE, _HASHED = range(3)
# Where the 64 bits come from.
_COUNTED, _SIGNED_ARRAY, _UNSIGNED_ARRAY = range(3)
_ROOT = divmod(hash_to_key("root"), 2**32)
_CHILD_NS = 6.0

_WHOLE = Kind(lambda value: int(value) if isinstance(value, str) else operator.index(value), "an integer", "int")


@device
def _derive(
    index: Index,
    parents: Buffer,
    children_each: Index,
    numbers: Buffer,
    source: Index,
    first: Word,
    substream: Index,
    number_kind: Index,
    children: Buffer,
) -> None:
    parent = index // children_each
    number = first + np.uint64(index - parent * children_each)
    kind = number_kind
    if source != _COUNTED:
        number = np.uint64(numbers[index])
        if source == _SIGNED_ARRAY and numbers[index] < 0:
            kind = np.int64(_NEGATIVE)
    words = philox(join_words(parents[2 * parent], parents[2 * parent + 1]), number, substream, kind)
    children[2 * index] = np.uint32(words[0])
    children[2 * index + 1] = np.uint32(words[1])


_SIGNATURE = (BufferOf(UINT32), INT64, BufferOf(INT64), INT64, UINT64, INT64, INT64, BufferOf(UINT32))


def _deriver(call: Call) -> Kernel:
    """Runs `_derive` for every key of the call's output."""
    return for_each(call, _derive, call.output.size // 2, _CHILD_NS, *_SIGNATURE)


def _split(call: Call) -> Kernel:
    derive, count, unused = _deriver(call), call.params.n, call.backend.empty((1,), INT64)
    return lambda parents, out: derive(parents, count, unused, _COUNTED, 0, SPLIT_SUBSTREAM, _UNSIGNED, out)


def _as_integers(xp: Any, name: str, numbers: Array) -> Array:
    integers = numbers.astype(INT64)
    if numbers.dtype.kind == "f":
        # Beyond 2**63 a cast may saturate to an integer that rounds back to the number.
        bad = ((integers != numbers) | (xp.abs(numbers) >= 2.0**63)).ravel()
        if bad.any():
            position = int(bad.argmax())
            raise bad_element(name, numbers.shape, position, float(numbers.ravel()[position]), "an integer")
    return integers


def _fold(call: Call) -> Kernel:
    derive, xp, name = _deriver(call), call.xp, call.op.operand_names[0]
    given, batch = call.input(name), call.output.shape[:-1]
    unused = call.backend.empty((1,), INT64)

    def fold_number(parents: Array, number: int, out: Array) -> None:
        if -(2**63) <= number < 2**64:
            bits, kind = number % 2**64, _NEGATIVE if number < 0 else _UNSIGNED
        else:
            bits, kind = hash_to_key("fold", number), _HASHED
        derive(parents, 1, unused, _COUNTED, bits, FOLD_SUBSTREAM, kind, out)

    def fold_array(parents: Array, numbers: Array, out: Array) -> None:
        source = _UNSIGNED_ARRAY if numbers.dtype == UINT64 else _SIGNED_ARRAY
        numbers = xp.ascontiguousarray(xp.broadcast_to(_as_integers(xp, name, numbers), batch))
        parents = xp.ascontiguousarray(xp.broadcast_to(parents, out.shape))
        derive(parents, 1, numbers, source, 0, FOLD_SUBSTREAM, _UNSIGNED, out)

    return fold_number if given is None else fold_array


def _from_seed(call: Call) -> Kernel:
    fold, root = _fold(call), call.backend.from_host(np.array(_ROOT, UINT32))
    return lambda seed, out: fold(root, seed, out)


@device
def _child_word(parent: Word, number: Word, substream: Index, number_kind: Index, place: Index) -> Word:
    words = philox(parent, number, substream, number_kind)
    return words[0] if place & 1 == 0 else words[1]


def _child_terms(call: Call, key: ArrayOperand, number: Term, substream: int, kind: Term) -> list[Term] | None:
    """The children of one key, a word at a time."""
    if key.spec.size != 2:
        return None
    place = Place(strided([call.output.size], [1]))
    return [Apply(_child_word, [key_term(key), number.astype(UINT64), Constant(substream, INT64), kind, place], UINT32)]


def _split_formula(call: Call, key: ArrayOperand) -> list[Term] | None:
    number = Place(strided([call.params.n, 2], [1, 0]))
    return _child_terms(call, key, number, SPLIT_SUBSTREAM, Constant(_UNSIGNED, INT64))


def _fold_formula(call: Call, key: ArrayOperand, i: Any) -> list[Term] | None:
    """For integers that need no check: a float array may hold others, and an int may have any size."""
    if isinstance(i, ArrayOperand) and i.spec.dtype.kind == "i":
        number = i.elements(INT64, (*i.spec.shape, 1))
    elif not isinstance(i, ArrayOperand) and i.name is None and -(2**63) <= i.value < 2**63:
        number = i.elements(INT64)
    else:
        return None
    kind = Apply(f"{_NEGATIVE} if {{0}} < 0 else {_UNSIGNED}", [number], INT64)
    return _child_terms(call, key, number, FOLD_SUBSTREAM, kind)


def _batch_of(keys: Shape) -> Shape:
    if keys[-1:] != (2,):
        raise ArgumentError(f"key has shape {keys}, but its last axis must have length 2: see mx.random.key")
    return keys[:-1]


def _derived_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    if inputs[0] not in (None, UINT32):
        raise ArgumentTypeError(f"key has dtype {inputs[0]}, but must be uint32: make one with mx.random.key(seed)")
    return [UINT32, *inputs[1:]], [UINT32]


def _keys(*batch: int) -> Values:
    return Values((*batch, 2), 0, 2**32 - 1, "uint32")


register(
    Operator(
        "_key_from_seed",
        doc="The key of a seed, or one key for each element of an array of seeds.",
        inputs=(),
        params=(
            Param("seed", _WHOLE, doc="Any integer, or an array of them.", role=Role.OPERAND),
            Param("ctx", CONTEXT, None, "The device of the result."),
        ),
        infer_shape=shape_from(lambda params, seeds=(): (*seeds, 2), partial=True),
        infer_type=lambda params, inputs, outputs: (inputs, [UINT32]),
        cpu=_from_seed,
        gpu=_from_seed,
        gradient=zero_gradient,
        examples=(Example(seed=-3), Example(seed=Values((3,), -99, 99, "int64"))),
    )
)
register(
    Operator(
        "_key_split",
        doc="`n` independent keys from each key, along a new axis before the last.",
        params=(Param("n", COUNT, 2, "The number of new keys."),),
        infer_shape=shape_from(lambda params, keys: (*_batch_of(keys), params.n, 2)),
        infer_type=_derived_type,
        cpu=_split,
        gpu=_split,
        formula=_split_formula,
        gradient=zero_gradient,
        examples=(Example(_keys(), n=5), Example(_keys(3))),
    )
)
register(
    Operator(
        "_key_fold_in",
        doc="A new key for each pair of a key and an integer. Keys and integers broadcast together.",
        params=(Param("i", _WHOLE, doc="Any integer, or an array of them.", role=Role.OPERAND),),
        infer_shape=shape_from(lambda params, keys, numbers=(): (*broadcast(_batch_of(keys), numbers), 2)),
        infer_type=_derived_type,
        cpu=_fold,
        gpu=_fold,
        formula=_fold_formula,
        gradient=zero_gradient,
        examples=(Example(_keys(3), i=7), Example(_keys(), i=-7), Example(_keys(), i=Values((4,), -99, 99, "int64"))),
    )
)


@sampler("random")
def key(F: Front, seed: Any, ctx: Any = None, **kwargs: Any) -> Any:
    """A key: a uint32 array of shape (2,) that, passed as `key=`, makes any sampler a pure function.

    `seed` is any integer. A list or an array of seeds gives a key for each, with the shape `seed.shape + (2,)`.
    """
    return F._key_from_seed(seed=seed, ctx=ctx, **kwargs)


@sampler("random")
def split(F: Front, key: Any, n: int = 2, **kwargs: Any) -> Any:
    """`n` new keys, one a row, independent of each other and of `key`. Row `j` does not depend on `n`."""
    return F._key_split(key, n=n, **kwargs)


@sampler("random")
def fold_in(F: Front, key: Any, i: Any, **kwargs: Any) -> Any:
    """A new key from `key` and the integer `i`, such as a step number. Batches of either broadcast together."""
    return F._key_fold_in(key, i=i, **kwargs)
