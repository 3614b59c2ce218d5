"""The kernels that fold axes of an array into one value each, which reductions and their gradients share."""

import functools
import itertools
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from mxsample.engine.cpu.tiling import SMALLEST_TILED_SIZE
from mxsample.engine.dtypes import BOOL, FLOAT64, INT32, INT64, UINT64, DType
from mxsample.engine.kernels.array_code import for_arrays
from mxsample.engine.kernels.language import Buffer, Index, Real
from mxsample.engine.prepare import Call
from mxsample.engine.regions.addressing import broadcast_strides, strided
from mxsample.engine.regions.kernels import generated_kernel
from mxsample.engine.regions.summation import LANES, TILE, band_of, fold_blocks, fold_rows, row_folder
from mxsample.engine.regions.terms import Apply, ArrayOperand, Blocks, Fold, Folded, Term
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Array, Shape, Spec
from mxsample.ops.tensor.declare import on_cpu, result_type, with_stand_in, working_type
from mxsample.ops.tensor.formulas import larger, smaller
from mxsample.ops.tensor.tiers import offer_resized, stack_buffer, tiered

COLUMNS = 1024
"""How many columns a loop down them takes at a time."""


def as_block(shape: Shape, axes: Collection[int]) -> tuple[int, int] | None:
    """(count, inner) if the array is blocks of `count` by `inner` elements, of which `axes` span the first."""
    runs = itertools.groupby((axis for axis in range(len(shape)) if shape[axis] != 1), axes.__contains__)
    sizes = [(folded, math.prod(shape[axis] for axis in run)) for folded, run in runs]
    inner = sizes.pop()[1] if sizes and not sizes[-1][0] else 1
    count = sizes.pop()[1] if sizes else 1
    return (count, inner) if len(sizes) <= 1 else None


def kept_shape(shape: Shape, axes: Collection[int]) -> Shape:
    return tuple(1 if axis in axes else length for axis, length in enumerate(shape))


def reduced_shape(shape: Shape, axes: Collection[int], keepdims: bool) -> Shape:
    return kept_shape(shape, axes) if keepdims else tuple([n for axis, n in enumerate(shape) if axis not in axes])


def fold(call: Call, name: str, axes: tuple[int, ...], **options: Any) -> Callable[[Array], Array]:
    """The reduction of this name over `axes`. NumPy's functions spend microseconds before they reach these ufuncs."""
    ufuncs: dict[str, Any] = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}
    ufuncs |= {"any": np.logical_or, "all": np.logical_and}
    function = ufuncs[name].reduce if on_cpu(call) and name in ufuncs else getattr(call.xp, name)
    return functools.partial(function, axis=axes, **options)


widened_type = result_type(
    lambda params, dtype: params.dtype or {"b": INT64, "i": INT64, "u": UINT64}.get(dtype.kind, dtype)
)
"""NumPy's dtype for sums and products: the one that is asked for, or else 64 bits for integers."""

SUM, PRODUCT = Fold(0, "{0} + {1}", "add"), Fold(1, "{0} * {1}", "multiply")
total_of = row_folder(SUM, FLOAT64)
"""`total_of(row, count, lanes)`: the float64 sum of a row, in the order of `totals_along`."""


def totals_along(blocks: Array) -> Array:
    """The float64 sums along the middle one of three axes, which stays: as `total_of` for rows, and else top down."""
    if blocks.shape[2] == 1:
        return fold_rows(SUM, FLOAT64, blocks[..., 0])[..., None]
    return blocks.sum(1, FLOAT64, keepdims=True)


def _blocks(shape: Shape, axes: tuple[int, ...]) -> tuple[Blocks, list[int]]:
    """The blocks of a fold, and the order of axes that makes them: folded axes that lie apart go to the end."""
    block, size = as_block(shape, axes), math.prod(shape)
    count, inner = block or (math.prod(shape[axis] for axis in axes), 1)
    order = sorted(range(len(shape)), key=None if block else axes.__contains__)
    return Blocks(size // max(count * inner, 1), count, inner), order


@dataclass(frozen=True, eq=False)
class Reduction:
    """A fold of the first input over some axes. Floats are accumulated in float64, in the order of `summation`."""

    name: str
    """That of the NumPy function, which serves wherever the order does not matter."""
    axes: tuple[int, ...]
    term: Any = None
    """A `@device` function of the inputs' elements, in float64, to fold in their place."""
    divisor: float = 1
    takes_root: bool = False
    is_exact: bool = False
    """Whether `term` rounds nothing, so that a kernel may apply it before it widens a float."""

    def _rule(self, source: DType, result: DType) -> tuple[Fold, DType]:
        """The combining rule, and the dtype of the totals."""
        if self.name in ("any", "all"):
            return (Fold(0, "{0} | {1}", "") if self.name == "any" else Fold(1, "{0} & {1}", "")), INT32
        if self.name in ("sum", "prod"):
            return SUM if self.name == "sum" else PRODUCT, FLOAT64 if result.kind == "f" else UINT64
        dtype = working_type(source) if source.kind == "f" or source == UINT64 else INT64
        lowest, highest = (-math.inf, math.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return Fold(lowest, larger, "") if self.name == "max" else Fold(highest, smaller, ""), dtype

    def formula(self, call: Call, *operands: ArrayOperand) -> list[Term] | None:
        data, result = call.inputs[0], call.output.dtype
        (rule, dtype), (blocks, order) = self._rule(data.dtype, result), _blocks(data.shape, self.axes)
        is_arithmetic = self.name in ("sum", "prod")
        if is_arithmetic and result.kind != "f" and (data.dtype.kind == "f" or self.term or self.divisor != 1):
            return None

        def load(operand: ArrayOperand) -> Term:
            strides = broadcast_strides(operand.spec.shape, data.shape)
            return operand.at(strided([data.shape[axis] for axis in order], [strides[axis] for axis in order]))

        terms = [load(operand) for operand in operands]
        if self.name in ("any", "all"):
            terms = [terms[0].astype(BOOL)]
        elif self.term and dtype.kind == "f":
            working = terms[0].dtype if self.is_exact and data.dtype.kind == "f" else dtype
            terms = [Apply(self.term, [term.astype(working) for term in terms], working)]
        finish = "{0}" if self.divisor == 1 else "{0} / {1}"
        return [Folded(terms, dtype, rule, blocks, f"np.sqrt({finish})" if self.takes_root else finish, self.divisor)]

    def array_code(self, call: Call) -> Kernel:
        xp, data, result = call.xp, call.inputs[0], call.output.dtype
        (rule, dtype), (blocks, order) = self._rule(data.dtype, result), _blocks(data.shape, self.axes)
        term = self.term and for_arrays(self.term, xp)
        in_any_order = fold(
            call, self.name, self.axes, **{"dtype": dtype if result.kind == "f" else result} if rule.ufunc else {}
        )
        has_order = dtype == FLOAT64 and rule.ufunc and data.size and on_cpu(call)

        def kernel(*arrays: Array) -> None:
            values = term(*(array.astype(FLOAT64) for array in arrays[:-1])) if term else arrays[0]
            if has_order:
                totals = fold_blocks(rule, dtype, np.ascontiguousarray(values.transpose(order)).reshape(blocks))
            else:
                totals = in_any_order(values)
            totals = totals if self.divisor == 1 else totals / self.divisor
            arrays[-1][...] = (xp.sqrt(totals) if self.takes_root else totals).reshape(arrays[-1].shape)

        return kernel

    def __call__(self, call: Call) -> Kernel:
        data, block = call.inputs[0], as_block(call.inputs[0].shape, self.axes)
        is_plain_sum = self.name == "sum" and not (self.term or self.takes_root) and len(call.inputs) == 1
        is_plain_sum &= data.dtype.kind == call.output.dtype.kind == "f" and not call.op.value_params
        if not on_cpu(call):
            return generated_kernel(call, self.formula, self.array_code)
        if is_plain_sum and block and 0 < data.size < SMALLEST_TILED_SIZE and block[1] <= COLUMNS:
            # One loop serves every small shape, where a generated kernel would be built for each.
            blocks, divisor = Blocks(data.size // math.prod(block), *block), float(self.divisor)
            kernel = tiered(call, self.array_code(call), _small_sums, *blocks, band_of(blocks), divisor)
            if blocks.count > 1 and len(self.axes) == (last := max(self.axes) + 1) - (first := min(self.axes)):
                ones = (1,) * (call.output.ndim - data.ndim + len(self.axes))
                offer_resized(kernel, functools.partial(_resized_sums, first, last, ones, divisor > 1))
            return kernel
        kernel = generated_kernel(call, self.formula, self.array_code)
        return kernel if self.name in ("sum", "prod") else with_stand_in(kernel, self.array_code(call))


def _resized_sums(first: int, last: int, ones: Shape, is_mean: bool, data: Spec) -> Any:
    """The result's shape and the constants of `_small_sums`, for a fold of the axes from `first` up to `last`."""
    before, after = data.shape[:first], data.shape[last:]
    outer, inner = math.prod(before), math.prod(after)
    blocks = Blocks(outer, data.size // (outer * inner), inner)
    constants = *blocks, band_of(blocks), float(blocks.count if is_mean else 1)
    return ([before + ones + after], constants) if inner <= COLUMNS else None


def _small_sums(
    blocks: Index, count: Index, inner: Index, band: Index, divisor: Real, data: Buffer, out: Buffer
) -> None:
    """In the order of `summation`, which at this size has one tile in each band of a row."""
    lanes, totals = stack_buffer(np.float64, LANES), stack_buffer(np.float64, COLUMNS)
    parts = stack_buffer(np.float64, COLUMNS)
    tiles = (count + TILE - 1) // TILE
    if inner == tiles == 1:
        for row in range(blocks):
            out[row] = total_of(data + row * count, count, lanes) / divisor
        return
    for block in range(blocks):
        source = data + block * count * inner
        if inner == 1:
            for tile in range(tiles):
                totals[tile] = total_of(source + tile * TILE, min(TILE, count - tile * TILE), lanes)
            out[block] = total_of(totals, tiles, lanes) / divisor
            continue
        for j in range(inner):
            totals[j] = parts[j] = 0.0
        for top in range(0, count, band):
            bottom = min(top + band, count)
            for i in range(top, bottom - 3, 4):  # The same order, with a quarter of the loads and stores of totals.
                row = source + i * inner
                for j in range(inner):
                    parts[j] = parts[j] + row[j] + row[inner + j] + row[2 * inner + j] + row[3 * inner + j]
            for i in range(bottom - (bottom - top) % 4, bottom):
                for j in range(inner):
                    parts[j] += source[i * inner + j]
            for j in range(inner):
                totals[j], parts[j] = totals[j] + parts[j], 0.0
        for j in range(inner):
            out[block * inner + j] = totals[j] / divisor
