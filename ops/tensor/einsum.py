"""Einstein summation, whose gradients are Einstein sums too."""

import functools
import math
import re
import string
from collections.abc import Iterator, Sequence

import numpy as np

from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import shape_from
from mxsample.engine.params import INTEGER, TEXT, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.declare import NUM_ARGS, assign, define, in_working_type, on_cpu

_PRODUCTS_WORTH_PLANNING = 1 << 16


def _unused_letters(used: str) -> Iterator[str]:
    yield from (letter for letter in string.ascii_letters if letter not in used)
    raise ArgumentError(f"the sum needs more than {len(string.ascii_letters)} letters")


def _terms(subscripts: str, shapes: Sequence[Shape]) -> tuple[list[str], str]:
    """The letters of each operand and of the result, with letters in the place of any ellipsis."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(shapes):
        raise ArgumentError(f"{subscripts!r:.200} has {len(terms)} terms, but there are {len(shapes)} arrays")
    hidden = [len(shape) - len(term.replace("...", "")) for term, shape in zip(terms, shapes, strict=True)]
    for term, count, shape in zip(terms, hidden, shapes, strict=True):
        if not re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", term) or count < 0 or (count and "..." not in term):
            raise ArgumentError(f"the term {term!r:.100} does not fit an array of shape {shape}")
    spare = _unused_letters(subscripts)
    dots = "".join(next(spare) for _ in range(max(hidden)))
    if not arrow:
        output = "..." + "".join(sorted(letter for letter in inputs if letter.isalpha() and inputs.count(letter) == 1))
    terms = [term.replace("...", dots[len(dots) - count :]) for term, count in zip(terms, hidden, strict=True)]
    result = output.replace("...", dots, 1)
    if len(set(result)) < len(result) or not set(dots) <= set(result) <= set("".join(terms)):
        raise ArgumentError(f"the output {output!r:.100} must keep any ellipsis, and have letters of the inputs once")
    return terms, result


def _lengths(terms: Sequence[str], shapes: Sequence[Shape]) -> dict[str, int]:
    """Of each letter. A length of 1 broadcasts from one operand to another."""
    lengths: dict[str, int] = {}
    for term, shape in zip(terms, shapes, strict=True):
        for letter, length in zip(term, shape, strict=True):
            if length != shape[term.index(letter)] or (length != 1 and lengths.get(letter, 1) not in (1, length)):
                raise ArgumentError(f"the axes named {letter!r} differ in length, in shapes {tuple(shapes)}")
            lengths[letter] = lengths.get(letter, 1) if length == 1 else length
    return lengths


def _shape(params: Params, *shapes: Shape) -> Shape:
    terms, result = _terms(params.subscripts, shapes)
    lengths = _lengths(terms, shapes)
    return tuple(lengths[letter] for letter in result)


def _compute(call: Call) -> Kernel:
    shapes = [spec.shape for spec in call.inputs]
    terms, result = _terms(call.params.subscripts, shapes)
    # Planning finds the matrix products in a sum, and takes tens of microseconds.
    is_large = math.prod(_lengths(terms, shapes).values()) > max(_PRODUCTS_WORTH_PLANNING, *map(math.prod, shapes))
    subscripts = f"{','.join(terms)}->{result}"
    einsum = functools.partial(call.xp.einsum, subscripts, optimize=is_large)

    def into_out(*arrays: Array) -> None:
        np.einsum(subscripts, *arrays[:-1], out=arrays[-1])

    is_direct = on_cpu(call) and not is_large
    return in_working_type(call, into_out if is_direct else lambda *arrays: assign(einsum(*arrays[:-1]), arrays[-1]))


def _gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    terms, result = _terms(node.params.subscripts, [entry.shape for entry in node.inputs])
    like = {"dtype": heads[0].dtype, "ctx": heads[0].spec.ctx}

    def by_input(place: int) -> Entry:
        others = [pair for index, pair in enumerate(zip(terms, node.inputs, strict=True)) if index != place]
        factors, letters, spare = [(result, heads[0]), *others], "", _unused_letters("".join(terms))
        reached = _lengths([term for term, _ in factors], [entry.shape for _, entry in factors])
        for letter, length in zip(terms[place], node.inputs[place].shape, strict=True):
            if letter in letters:  # Only the diagonal was read.
                letters += next(spare)
                factors.append((letter + letters[-1], apply("_npi_eye", N=length, **like)))
                continue
            letters += letter
            if reached.get(letter, 1) == 1:
                factors.append((letter, apply("_ones", shape=(length,), **like)))
        subscripts = f"{','.join(term for term, _ in factors)}->{letters}"
        return apply("_npi_einsum", *(entry for _, entry in factors), subscripts=subscripts)

    return [by_input(place) if entry.needs_grad else None for place, entry in enumerate(node.inputs)]


define(
    "_npi_einsum",
    "NumPy's `einsum`.",
    shape_from(_shape),
    _compute,
    variadic=True,
    params=(NUM_ARGS, Param("subscripts", TEXT), Param("optimize", INTEGER, 0, "Ignored: a large sum is planned.")),
    gradient=_gradient,
    examples=(
        Example(Values((2, 1, 3)), Values((4, 3)), subscripts="...i,...i"),
        Example(Values((3, 3, 2)), Values((1, 4)), subscripts="iij,jk->ki"),
        Example(Values((2, 3)), subscripts="ij->"),
    ),
)
