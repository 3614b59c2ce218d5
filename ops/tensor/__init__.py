"""The tensor operators around the samplers, each written once for NumPy and CuPy. Importing a module registers them."""

# ruff: noqa: F401
from mxsample.ops.tensor import (
    activations,
    binary,
    broadcasting,
    coordinates,
    creation,
    einsum,
    gathering,
    indexing,
    joining,
    losses,
    matrices,
    optimizers,
    ordering,
    products,
    rearranging,
    reductions,
    reshape,
    selection,
    sequences,
    slicing,
    softmax,
    special,
    unary,
)
