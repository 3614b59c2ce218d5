"""One example of an operator, made ready to run in each of the ways that the contract tests compare."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mxsample import autograd
from mxsample.engine.backend import backend_of
from mxsample.engine.context import Context
from mxsample.engine.dtypes import UINT8
from mxsample.engine.generator import generator
from mxsample.engine.params import ARRAY, Params
from mxsample.engine.prepare import Prepared, in_mode, infer_specs, prepare, values_of
from mxsample.engine.registry import Example, Operator, Values
from mxsample.engine.spec import spec_of
from mxsample.ndarray import NDArray, eager
from mxsample.ndarray.base import wrap
from mxsample.symbol import Symbol, compose, var
from mxsample.test_utils.comparison import assert_almost_equal, to_numpy

Arrays = Mapping[str, np.ndarray]

_MARGIN = 64
_MARGIN_BYTE = 0xA5


def require(condition: Any, message: str) -> None:
    """An `assert` that Python's -O does not remove."""
    if not condition:
        raise AssertionError(message)


def require_same(found: Sequence[Any], expected: Sequence[Any], what: str, exactly: bool = False) -> None:
    """Two lists of arrays agree in shape and dtype, and in value up to a few roundings unless `exactly`."""
    require(len(found) == len(expected), f"{what}: there are {len(found)} arrays, and not {len(expected)}")
    for index, (a, b) in enumerate(zip(map(to_numpy, found), map(to_numpy, expected), strict=True)):
        where = f"{what}, array {index}"
        require((a.shape, a.dtype) == (b.shape, b.dtype), f"{where} is {a.dtype}{a.shape}, not {b.dtype}{b.shape}")
        tolerance = 0.0 if exactly or a.dtype.kind != "f" else 16 * float(np.finfo(a.dtype).eps)
        scale = float(np.abs(b[np.isfinite(b)].astype(float)).max(initial=0))
        try:
            assert_almost_equal(a, b, tolerance, tolerance * scale, ("found", "expected"), True, mismatches=(3, 3))
        except AssertionError as error:
            raise AssertionError(f"{where}: {error}") from None


def after_request(request: str, result: np.ndarray) -> np.ndarray:
    """What a buffer of ones holds once `result` has come to it with this request."""
    ones = np.ones_like(result)
    return result if request == "write" else ones + result if request == "add" else ones


def _is_array(value: Any) -> bool:
    return isinstance(value, Values | np.ndarray)


def _realize(source: Values | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if isinstance(source, np.ndarray):
        return source.copy()
    values = rng.uniform(source.low, source.high, source.shape)
    whole = source.whole or np.dtype(source.dtype).kind != "f"
    return np.array(np.floor(values) if whole else values, source.dtype)


class Case:
    """Each way of running starts from the same seed, and takes and returns NumPy arrays."""

    def __init__(self, op: Operator, example: Example, ctx: Context, is_train: bool) -> None:
        self.op, self.ctx, self.is_train, self.backend = op, ctx, is_train, backend_of(ctx)
        self.rng = np.random.default_rng(0)
        self.seed = 0
        declared = (*op.inputs, *(param.name for param in op.params))
        positional = [f"arg{index}" for index in range(len(example.inputs))] if op.variadic else declared
        given = {name: value for name, value in zip(positional, example.inputs, strict=False) if value is not None}
        given |= example.params
        self.arrays = {name: _realize(value, self.rng) for name, value in given.items() if _is_array(value)}
        self.keywords = {name: value for name, value in given.items() if name not in self.arrays}
        self.params = self._parse(self.arrays)
        self.names = op.input_names(self.params)
        require(set(self.names) == set(self.arrays), f"it has arrays for {list(self.arrays)}, but needs {self.names}")
        self.arrays = {name: self.arrays[name] for name in self.names}
        self.outputs = self.run_eagerly(self.arrays)

    def _parse(self, arrays: Arrays) -> Params:
        op = self.op
        given = self.keywords | {name: ARRAY for name in op.operand_names if name in arrays}
        given |= {"keyed": "key" in arrays} if op.is_random else {}
        given |= {"num_args": len(arrays.keys() - {"key", *op.operand_names})} if op.variadic else {}
        return in_mode(op, op.parse(given), self.is_train)

    def to_device(self, array: np.ndarray) -> NDArray:
        return wrap(NDArray, self.backend.from_host(array.copy()), self.ctx)

    def on_device(self, arrays: Arrays) -> dict[str, NDArray]:
        return {name: self.to_device(array) for name, array in arrays.items()}

    def _call(self, function: Any, inputs: Mapping[str, Any]) -> Any:
        positional = [f"arg{index}" for index in range(self.params.num_args)] if self.op.variadic else []
        named = {name: value for name, value in inputs.items() if name not in positional}
        return function(*(inputs[name] for name in positional), **named, **self.keywords)

    def call(self, inputs: Mapping[str, NDArray]) -> list[NDArray]:
        """The visible outputs of the `nd` function."""
        generator.seed(self.seed)
        with self.ctx, autograd.train_mode() if self.is_train else autograd.predict_mode():
            results = self._call(eager.function(self.op.name, NDArray), inputs)
        return results if isinstance(results, list) else [results]

    def run_eagerly(self, arrays: Arrays) -> list[np.ndarray]:
        return list(map(to_numpy, self.call(self.on_device(arrays))))

    def symbol(self) -> Symbol:
        return self._call(compose.function(self.op.name, Symbol), {name: var(name) for name in self.names})

    def run_graph(self, symbol: Symbol, **binding: Any) -> Any:
        """An executor that has run forward."""
        inputs = self.on_device(self.arrays)
        executor = symbol.bind(self.ctx, inputs, aux_states=inputs, **binding)
        generator.seed(self.seed)
        executor.forward(self.is_train)
        return executor

    def prepared(self, arrays: Arrays, requests: Sequence[str] = ()) -> Prepared:
        params = self._parse(arrays)
        specs = [spec_of(array.shape, array.dtype, self.ctx) for array in arrays.values()]
        return prepare(self.op, params, specs, infer_specs(self.op, params, specs, self.ctx), requests)

    def run_kernel(
        self, arrays: Arrays, requests: Sequence[str] = (), fill: float = 1, overwrite: str | None = None
    ) -> list[np.ndarray]:
        """The visible outputs of the kernel itself, when they hold `fill` beforehand.

        The first output is the memory of the input `overwrite`, if one is named. Writes to any other input that the
        operator does not declare, and just outside an output, are caught.
        """
        prepared = self.prepared(arrays, requests)
        inputs = {name: array._data for name, array in self.on_device(arrays).items()}
        blocks = [self.backend.xp.full(spec.nbytes + 2 * _MARGIN, _MARGIN_BYTE, UINT8) for spec in prepared.outputs]
        outputs = []
        for block, spec in zip(blocks, prepared.outputs, strict=True):
            outputs.append(block[_MARGIN:-_MARGIN].view(spec.dtype).reshape(spec.shape))
            outputs[-1][...] = fill
        if overwrite is not None:
            outputs[0] = inputs[overwrite]
        generator.seed(self.seed)
        prepared.run(list(inputs.values()), values_of(self.op, self._parse(arrays)), outputs)

        for index, block in enumerate(map(self.backend.to_host, blocks)):
            margins = np.concatenate([block[:_MARGIN], block[-_MARGIN:]])
            require((margins == _MARGIN_BYTE).all(), f"the kernel writes outside output {index}")
        for index, (name, array) in enumerate(arrays.items()):
            unchanged = self.backend.to_host(inputs[name]).tobytes() == array.tobytes()
            require(unchanged or name == overwrite or index in self.op.mutates, f"the kernel changes its input {name}")
        return [self.backend.to_host(output).copy() for output in outputs[: len(self.outputs)]]
