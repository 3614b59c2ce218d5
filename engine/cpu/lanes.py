"""A Numba type for STRIP float64s in vector registers, with which a kernel works on as many rows at once.

Arithmetic and comparisons work lane by lane, and take a number on the right. A *table* is a buffer of float64s in which
entry `i` is the STRIP elements from `i * STRIP` on. Loops over lanes would say the same, but LLVM unrolls such short
loops before it tries to vectorise them.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from mxsample.engine.cpu import vectors
from mxsample.engine.cpu.vectors import DOUBLE, INT32, INT64, STRIP, intrinsic_of

Lanes = Any
"""In an annotation: a float64 or a flag for each lane."""
COLUMNS = 8
"""`transpose` takes this many elements of each row."""


class _Lanes(types.Type):
    def __init__(self, element: Any) -> None:
        self.vector = ir.VectorType(element, STRIP)
        super().__init__(f"Lanes({element})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


_REALS, _FLAGS = _Lanes(DOUBLE), _Lanes(ir.IntType(1))


def _define_operator(function: Any, operand: _Lanes, result: _Lanes, instruction: str, *leading: str) -> None:
    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, arguments: Any, keywords: Any) -> Any:
            if arguments[0] == operand:
                return result(operand, types.float64 if isinstance(arguments[1], types.Number) else operand)
            return None

    @lower_builtin(function, _Lanes, _Lanes)
    @lower_builtin(function, _Lanes, types.float64)
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        right = vectors.splat(builder, right, left) if right.type == DOUBLE else right
        return getattr(builder, instruction)(*leading, left, right)


for _name, _instruction in {"add": "fadd", "iadd": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _REALS, _REALS, _instruction)
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    _define_operator(getattr(operator, _name), _REALS, _FLAGS, "fcmp_ordered", _sign)
for _name, _instruction in {"and_": "and_", "iand": "and_", "or_": "or_"}.items():
    _define_operator(getattr(operator, _name), _FLAGS, _FLAGS, _instruction)


def _as_lanes(builder: Any, value: Any) -> Any:
    return vectors.splat(builder, value, _REALS.vector(None)) if value.type == DOUBLE else value


@intrinsic_of(_REALS, types.float64)
def spread(builder: Any, number: Any) -> Any:
    return _as_lanes(builder, number)


@intrinsic_of(_REALS, _FLAGS, None, None)
def where(builder: Any, flags: Any, chosen: Any, other: Any) -> Any:
    """Each of the last two is lanes or a float64."""
    return builder.select(flags, _as_lanes(builder, chosen), _as_lanes(builder, other))


@intrinsic_of(_REALS, _REALS, _REALS)
def lesser(builder: Any, left: Any, right: Any) -> Any:
    return vectors.lesser(builder, left, right)


@intrinsic_of(_REALS, _REALS, _REALS)
def greater(builder: Any, left: Any, right: Any) -> Any:
    return vectors.greater(builder, left, right)


@intrinsic_of(types.boolean, _FLAGS)
def in_any(builder: Any, flags: Any) -> Any:
    return builder.icmp_unsigned("!=", builder.bitcast(flags, ir.IntType(STRIP)), ir.IntType(STRIP)(0))


@intrinsic_of(types.boolean, _FLAGS)
def in_all(builder: Any, flags: Any) -> Any:
    return builder.icmp_signed("==", builder.bitcast(flags, ir.IntType(STRIP)), ir.IntType(STRIP)(-1))


@intrinsic_of(_REALS, None, types.int64)
def entry(builder: Any, table: Any, index: Any) -> Any:
    return vectors.load(builder, table, STRIP, builder.mul(index, INT64(STRIP)))


@intrinsic_of(types.none, None, types.int64, _REALS)
def set_entry(builder: Any, table: Any, index: Any, lanes: Any) -> Any:
    vectors.store(builder, lanes, table, builder.mul(index, INT64(STRIP)))


def _gathered(builder: Any, places: list[Any]) -> Any:
    lanes = _REALS.vector(None)
    for lane, place in enumerate(places):
        lanes = builder.insert_element(lanes, builder.load(place), INT32(lane))
    return lanes


@intrinsic_of(_REALS, None, types.int64)
def every(builder: Any, buffer: Any, stride: Any) -> Any:
    """Lanes of `buffer[lane * stride]`."""
    return _gathered(builder, [builder.gep(buffer, [builder.mul(stride, INT64(lane))]) for lane in range(STRIP)])


@intrinsic_of(types.none, None, types.int64, _REALS)
def set_every(builder: Any, buffer: Any, stride: Any, lanes: Any) -> Any:
    for lane in range(STRIP):
        place = builder.gep(buffer, [builder.mul(stride, INT64(lane))])
        builder.store(builder.extract_element(lanes, INT32(lane)), place)


def _places(builder: Any, table: Any, indices: Any) -> list[Any]:
    whole = builder.fptosi(indices, ir.VectorType(INT32, STRIP))
    offsets = builder.add(builder.mul(whole, whole.type(STRIP)), vectors.numbers(range(STRIP)))
    return [builder.gep(table, [builder.extract_element(offsets, INT32(lane))]) for lane in range(STRIP)]


@intrinsic_of(_REALS, None, _REALS)
def look_up_entries(builder: Any, table: Any, indices: Any) -> Any:
    """Each lane from the entry that its own index names."""
    return _gathered(builder, _places(builder, table, indices))


@intrinsic_of(types.none, None, _REALS, types.float64)
def fill_entries(builder: Any, table: Any, indices: Any, number: Any) -> Any:
    """Write a number to where `look_up_entries` reads."""
    for place in _places(builder, table, indices):
        builder.store(number, place)


@intrinsic_of(_REALS, _REALS)
def exponential(builder: Any, scores: Any) -> Any:
    """For scores that are at most 0, with the same bits as `vectors.exponential`."""
    return vectors.exponential(builder, scores)


@intrinsic_of(types.none, None, None, None)
def transpose(builder: Any, data: Any, offsets: Any, table: Any) -> Any:
    """Fill COLUMNS entries of a table: each lane with the elements of any float dtype from `data[offsets[lane]]` on."""
    rows = [
        vectors.load(builder, data, COLUMNS, builder.load(builder.gep(offsets, [INT64(lane)]))) for lane in range(STRIP)
    ]
    pairs = zip(rows[:COLUMNS], rows[COLUMNS:], strict=True)
    columns = [builder.shuffle_vector(*pair, vectors.numbers(range(STRIP))) for pair in pairs]
    for distance in (4, 2, 1):
        for low in (index for index in range(COLUMNS) if not index & distance):
            columns[low], columns[low + distance] = vectors.exchange(
                builder, columns[low], columns[low + distance], distance
            )
    for column, vector in enumerate(columns):
        vectors.store(builder, vectors.widened(builder, vector), table, column * STRIP)
