"""NumPy's indexing, basic and by arrays, as operators, so that it can be recorded."""

import functools
import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mxsample.engine.cpu.copying import copy_into, fill
from mxsample.engine.dtypes import INT64
from mxsample.engine.errors import ArgumentError, OutOfRangeError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import broadcast, shape_from
from mxsample.engine.params import COUNT, SHAPE, Kind, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.regions.terms import ArrayOperand, Constant, Term
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.broadcasting import check_broadcasts
from mxsample.ops.tensor.declare import (
    NUM_ARGS,
    Lengths,
    block_around,
    borrowed_kernel,
    copying,
    count_up,
    define,
    first_only,
    type_of_inputs,
    working_type,
)
from mxsample.ops.tensor.moves import assigned, looked_up, viewed
from mxsample.ops.tensor.positions import FROM_END, positions
from mxsample.ops.tensor.scattering import flat_places, scatter_assigner, slice_adder

Template = tuple[Any, ...]
"""An index whose items are each an int, None, "...", (start, stop, step), or "array" for the next index array."""
WHOLE: tuple[int | None, ...] = (None, None, None)


def template_item(item: Any) -> Any:
    """An item of a Template, from one of Python's keys or from the text of graph JSON."""
    if item is None or item.__class__ is int:
        return item
    if isinstance(item, slice | tuple):
        start, stop, step = (item.start, item.stop, item.step) if isinstance(item, slice) else item
        if step == 0:
            raise ValueError("a slice's step cannot be 0")
        return tuple([part if part is None else operator.index(part) for part in (start, stop, step)])
    if not isinstance(item, str):
        return "..." if item is Ellipsis else operator.index(item)
    if item.startswith("("):
        return template_item(tuple(template_item(part.strip()) for part in item[1:-1].split(",")))
    word = item.strip("'")
    return None if word == "None" else word if word in ("...", "array") else int(word)


def _template(value: Any) -> Template:
    items = re.findall(r"\([^()]*\)|[^\s,]+", value[1:-1]) if isinstance(value, str) else value
    return tuple(map(template_item, items))


INDEX = Param(
    "index",
    Kind(_template, "a tuple of ints, None, '...', 'array' and (start, stop, step) with a step other than 0", "tuple"),
    doc="The index, in which each 'array' stands for the next index array.",
)


@dataclass(frozen=True)
class Selection:
    """What an index selects from an array of some shape."""

    shape: Lengths
    key: tuple[Any, ...]
    arrays: tuple[tuple[int, int], ...]
    """For each index array, its place in `key` and the length of its axis."""


def select(index: Template, shape: Lengths, arrays: Sequence[Lengths] = ()) -> Selection:
    used = sum(item not in (None, "...") for item in index)
    if used > len(shape) or index.count("...") > 1:
        raise OutOfRangeError(f"the index {index} has too many parts for an array of shape {shape}")
    if index.count("array") != len(arrays):
        raise ArgumentError(f"the index {index} needs {index.count('array')} index arrays, but got {len(arrays)}")
    lengths: list[Any] = []
    key: list[Any] = []
    places, fancy, axis = [], [], 0
    for item in index if "..." in index else (*index, "..."):
        if item is None or item == "...":
            spanned = 0 if item is None else len(shape) - used
            lengths += [1] if item is None else shape[axis : axis + spanned]
            key.append(None if item is None else ...)
            axis += spanned
            continue
        length = shape[axis]
        if isinstance(item, tuple):
            lengths.append(None if length is None else len(range(length)[slice(*item)]))
        elif item == "array":
            places.append((len(key), length))
        elif length is not None and not -length <= item < length:
            raise OutOfRangeError(f"index {item} is out of range for axis {axis}, of length {length}")
        if not isinstance(item, tuple):
            fancy.append((len(key), len(lengths)))
        key.append(slice(*item) if isinstance(item, tuple) else item)
        axis += 1
    if arrays:  # Their axes replace the indexed ones if those are neighbours, and otherwise come first.
        start = fancy[0][1] if fancy[-1][0] - fancy[0][0] == len(fancy) - 1 else 0
        lengths[start:start] = broadcast(*arrays)
    return Selection(tuple(lengths), tuple(key), tuple(places))


def _key_maker(call: Call, shape: Shape, first: int) -> tuple[Selection, Callable[[Sequence[Array]], Any]]:
    """The selection, and the function from the index arrays, which are the inputs from `first` on, to NumPy's key."""
    specs = call.inputs[first:]
    selection = select(call.params.index, shape, [spec.shape for spec in specs])
    converters = [
        (place, positions(call, "index", spec, length, FROM_END))
        for spec, (place, length) in zip(specs, selection.arrays, strict=True)
    ]

    def make(arrays: Sequence[Array]) -> Any:
        key = list(selection.key)
        for (place, convert), array in zip(converters, arrays, strict=True):
            key[place] = convert(array)
        return tuple(key)

    return selection, make if specs else lambda arrays: selection.key


def _indexed_axes(index: Template) -> tuple[int, int] | None:
    """The range of the axes that have index arrays, if they are neighbours and all others are taken whole."""
    count = index.count("array")
    first = index.index("array") if count else 0
    is_block = index[: first + count] == (WHOLE,) * first + ("array",) * count
    return (first, first + count) if count and is_block and set(index[first + count :]) <= {WHOLE, "..."} else None


def _index(call: Call) -> Kernel:
    selection, make = _key_maker(call, call.inputs[0].shape, 1)
    if len(selection.arrays) == 1 and (axes := _indexed_axes(call.params.index)):
        return borrowed_kernel("_npi_take", call, call.inputs, call.output, axis=axes[0])

    def kernel(data: Array, *arrays: Array) -> None:
        arrays[-1][...] = data[make(arrays[:-1])]

    return kernel if selection.arrays else copying(selection.key)


def _index_formula(call: Call, data: ArrayOperand, *arrays: ArrayOperand) -> list[Term] | None:
    index, shape = call.params.index, data.spec.shape
    if not arrays:
        return [viewed(data, lambda array: array[select(index, shape).key])]
    if (axes := _indexed_axes(index)) is None:
        return None
    first, last = axes
    pairs = list(zip(arrays, shape[first:last], strict=True))
    return looked_up(call, data, pairs, "index", FROM_END, math.prod(shape[:first]), math.prod(shape[last:]))


def unindex(g: Entry, index: Template, shape: Shape, *arrays: Entry) -> Entry:
    """The gradient of an array of `shape`, from that of a selection of it."""
    g = g.reshape(select(index, shape, [array.shape for array in arrays]).shape)
    if len(arrays) == 1 and (axes := _indexed_axes(index)):
        return apply("_backward_take", g, arrays[0], shape=shape, axis=axes[0], mode=FROM_END)
    return apply("_backward_index", g, *arrays, index=index, shape=shape)


_BLOCK, _ROWS = Values((2, 3, 4)), Values((5,), -2, 2, "int64")
_VARIADIC: dict[str, Any] = {"variadic": True, "infer_type": type_of_inputs(0)}
define(
    "_index",
    "A copy of `data[index]`, by NumPy's rules. The inputs are `data` and then the index arrays.",
    shape_from(lambda params, data, *arrays: select(params.index, data, arrays).shape, partial=True),
    _index,
    formula=_index_formula,
    params=(NUM_ARGS, INDEX),
    gradient=first_only(lambda node, g: unindex(g, node.params.index, node.inputs[0].shape, *node.inputs[1:])),
    examples=(
        Example(_BLOCK, index=(1, None, "...", (None, None, -2))),
        Example(_BLOCK, _ROWS, _ROWS, index=("array", (1, None, None), "array")),
    ),
    **_VARIADIC,
)


def _backward_index_shape(params: Params, head: Shape, *arrays: Shape) -> Shape:
    selected = select(params.index, params.shape, arrays).shape
    if head != selected:
        raise ArgumentError(f"the values have shape {head}, but the index selects {selected}")
    return params.shape


def _backward_index_formula(call: Call, head: ArrayOperand, *arrays: ArrayOperand) -> list[Term] | None:
    zero = Constant(0, working_type(call.output.dtype))
    return (
        None
        if arrays
        else assigned(call, select(call.params.index, call.output.shape).key, head, head.spec.shape, zero)
    )


def _backward_index(call: Call) -> Kernel:
    shape, clears = call.output.shape, call.requests[0] == "write"
    selection, make = _key_maker(call, shape, 1)

    def into_a_view(head: Array, out: Array) -> None:
        if clears:
            fill(out, 0)
            copy_into(out[selection.key], head)
        else:
            out[selection.key] += head

    if not selection.arrays:
        return into_a_view
    if (axes := _indexed_axes(call.params.index)) is None:
        add = slice_adder(call, (1, call.output.size, 1), call.inputs[0].size)
        numbers = functools.partial(call.xp.arange, call.output.size, dtype=INT64)
        return lambda head, *arrays: add(head, numbers().reshape(shape)[make(arrays[:-1])], arrays[-1])
    span, count = slice(*axes), math.prod(broadcast(*(spec.shape for spec in call.inputs[1:])))
    add = slice_adder(call, block_around(shape, *axes), count)
    return lambda head, *arrays: add(head, flat_places(make(arrays[:-1])[span], shape[span]), arrays[-1])


define(
    "_backward_index",
    "An array of `shape` to whose elements at `index` the first input is added. The index arrays follow that input.",
    shape_from(_backward_index_shape),
    _backward_index,
    formula=_backward_index_formula,
    params=(NUM_ARGS, INDEX, Param("shape", SHAPE)),
    requests=("write", "add"),
    gradient=first_only(lambda node, h: apply("_index", h, *node.inputs[1:], index=node.params.index)),
    examples=(
        Example(Values((3, 2)), index=(1, "...", (None, None, -2)), shape=(2, 3, 4)),
        Example(Values((2, 5)), _ROWS, index=(WHOLE, "array"), shape=(2, 3)),
    ),
    **_VARIADIC,
)


def fitted(value: Shape, target: Shape) -> Shape:
    """The shape in which a value broadcasts to a selection. As in NumPy, it may have extra leading axes of length 1."""
    while len(value) > len(target) and value[0] == 1:
        value = value[1:]
    check_broadcasts(value, target)
    return value


def _assign_shape(params: Params, data: Shape, value: Shape, *arrays: Shape) -> Shape:
    fitted(value, select(params.index, data, arrays).shape)
    return data


def _assign_formula(call: Call, data: ArrayOperand, value: ArrayOperand, *arrays: ArrayOperand) -> list[Term] | None:
    if arrays:
        return None
    selection = select(call.params.index, call.output.shape)
    return assigned(call, selection.key, value, fitted(value.spec.shape, selection.shape), data.elements())


def _index_assign(call: Call) -> Kernel:
    selection, make = _key_maker(call, call.output.shape, 2)
    shape = fitted(call.inputs[1].shape, selection.shape)
    assign = scatter_assigner(call) if selection.arrays else operator.setitem

    def kernel(data: Array, value: Array, *arrays: Array) -> None:
        key, out = make(arrays[:-1]), arrays[-1]
        copy_into(out, data)
        assign(out, key, value.reshape(shape))

    return kernel


def assignment_gradients(g: Entry, index: Template, *arrays: Entry) -> list[Entry | None]:
    """The gradients of the old array and of the assigned values. Of those assigned to one place, the last counts."""

    def source(name: str, shape: Shape, dtype: Any) -> Entry:
        return apply(name, shape=shape, dtype=dtype, ctx=g.spec.ctx)

    by_data = apply("_index_assign", g, source("_zeros", (), g.dtype), *arrays, index=index)
    by_value = apply("_index", g, *arrays, index=index)
    if arrays:
        order = count_up(by_value.spec.size, g).reshape(by_value.shape)
        winners = apply("_index_assign", source("_zeros", g.shape, "int64"), order, *arrays, index=index)
        won = apply("_npi_equal", apply("_index", winners, *arrays, index=index), order)
        by_value = apply("_npi_where_rscalar", won, by_value, scalar=0)
    return [by_data, by_value, *[None] * len(arrays)]


def _assign_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    gradients = assignment_gradients(heads[0], node.params.index, *node.inputs[2:])
    by_value, value = gradients[1], node.inputs[1]
    assert by_value is not None
    gradients[1] = apply("_sum_to", by_value, shape=fitted(value.shape, by_value.shape))
    return gradients


define(
    "_index_assign",
    "A copy of `data` after `data[index] = value`. The inputs are `data`, `value` and then the index arrays.",
    shape_from(_assign_shape),
    _index_assign,
    formula=_assign_formula,
    params=(Param("num_args", COUNT.where(lambda count: count >= 2, "2 or more")), INDEX),
    gradient=_assign_gradient,
    examples=(
        Example(_BLOCK, Values((1, 2)), index=(1, "...", (None, None, -2))),
        Example(_BLOCK, Values((5, 4)), _ROWS, index=(WHOLE, "array")),
    ),
    **_VARIADIC,
)
