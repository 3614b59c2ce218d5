"""The parameters and the inference rules that the index operators share."""

import importlib
import math
from typing import NamedTuple

from mxsample.engine.dtypes import FLOAT64, FLOATS, INT32, INT64, UINT8, DType, largest_exact_integer
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.inference import DTypes, PartialShape, Shapes, is_known
from mxsample.engine.params import BOOLEAN, SHAPE, Param, Params, dtype_among
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Compute, Kernel

INDEX_DTYPES = (INT32, INT64, UINT8, *FLOATS)

DRAW_PARAMS = (
    Param("shape", SHAPE, (), "The shape of the draws from each row."),
    Param(
        "get_prob", BOOLEAN, False, "Whether a second output gives the natural logarithm of each draw's probability."
    ),
    Param("dtype", dtype_among(*INDEX_DTYPES), "int32", "The dtype of the indices."),
)


class Sizes(NamedTuple):
    rows: int
    classes: int
    draws: int
    """For each row."""
    row_size: int
    """The draws for each index along the first axis of the output, as `philox.locate` wants them."""

    @property
    def races(self) -> int:
        """The rows for each index along the first axis of a batch."""
        return max(self.row_size // max(self.draws, 1), 1)


def sizes_of(call: Call) -> Sizes:
    """The sizes of a call whose first input has the classes, and whose first output has the draws."""
    *batch, classes = call.inputs[0].shape
    rows = math.prod(batch)
    return Sizes(rows, classes, call.output.size // max(rows, 1), math.prod(call.output.shape[1:]))


def on_first_use(module: str, function: str) -> Compute:
    """A compute function from a module of this package that imports Numba or CuPy."""

    def compute(call: Call) -> Kernel:
        return getattr(importlib.import_module(f"{__package__}.{module}"), function)(call)

    return compute


def do_nothing(*arguments: object) -> None:
    """The kernel of a call with an empty result."""


def data_name(params: Params) -> str:
    """What the caller calls the first input, for messages."""
    return "p" if hasattr(params, "weighted") else "logits" if getattr(params, "is_logits", False) else "data"


def rename_input(error: MXNetError, declared: str, given: str) -> None:
    """Reword a refusal by the engine, which knows an input only by the name that its operator declares."""
    place, separator, message = error.args[0].partition(": ")
    if message.startswith(f"{declared} "):
        error.args = (place + separator + given + message.removeprefix(declared), *error.args[1:])


def check_classes(name: str, shape: tuple[int | None, ...]) -> None:
    if not shape or shape[-1] == 0:
        raise ArgumentError(f"{name} has shape {shape}, but must have a last axis with at least one class")


def draws_shape(
    params: Params, name: str, data: PartialShape, draws: PartialShape
) -> tuple[PartialShape, PartialShape]:
    """The shapes of the data and of its draws, each from what is known of the other."""
    if data is None:
        return data, draws
    check_classes(name, data)
    limit = largest_exact_integer(params.dtype)
    if data[-1] is not None and data[-1] > limit:
        raise ArgumentError(
            f"dtype is {params.dtype}, which holds at most {limit} classes, but {name} has {data[-1]}: "
            "use a wider dtype"
        )
    batch = data[:-1]
    if draws is not None and len(draws) == len(batch) + len(params.shape):
        batch = tuple(theirs if ours is None else ours for ours, theirs in zip(batch, draws, strict=False))
    return (*batch, data[-1]), (*batch, *params.shape) or (1,)


def check_draws_shape(draws: PartialShape, data: tuple[int, ...]) -> None:
    """Refuse draws that are not so many for each row of the data."""
    check_classes("data", data)
    if is_known(draws) and draws[: len(data) - 1] != data[:-1]:
        raise ArgumentError(f"draws has shape {draws}, but must start with {data[:-1]}, the batch shape of data")


def probability_dtype(data: DType) -> DType:
    """The dtype in which kernels read the data: integer weights are counts, which float64 holds best."""
    return data if data in FLOATS else FLOAT64


def reading_as(real: DType, given: DType, kernel: Kernel) -> Kernel:
    """A kernel whose first input has the dtype `given`, from one that wants `real`."""
    return kernel if real == given else lambda data, *arguments: kernel(data.astype(real), *arguments)


def draws_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    data = outputs[1] if inputs[0] is None and params.get_prob else inputs[0]
    log_probability = None if data is None else probability_dtype(data)
    return [data, *inputs[1:]], [params.dtype, log_probability, FLOAT64][: len(outputs)]


def backward_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    """For an operator whose inputs start with the head gradient, the data and the draws."""
    head, data, draws = inputs[:3]
    if data is not None and data not in FLOATS:
        raise ArgumentTypeError(f"data has dtype {data}, but must be float16, float32 or float64")
    if draws is not None and draws not in INDEX_DTYPES:
        raise ArgumentTypeError(f"draws has dtype {draws}, but must be one of {', '.join(map(str, INDEX_DTYPES))}")
    real = head if data is None else data
    return [real, real, *inputs[2:]], [real]


def first_known(shapes: Shapes) -> PartialShape:
    return next((shape for shape in shapes if shape is not None), None)


def has_batch(call: Call) -> bool:
    return call.inputs[0].ndim > 1
