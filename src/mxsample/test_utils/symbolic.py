"""Checks of a Symbol's outputs and gradients.

A `location` gives the arguments, and `aux_states` the auxiliary states, in a list or by name. NumPy arrays among them
are converted to `dtype`, unless that is "asnumpy". NDArrays stay as they are.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mxsample.engine.context import Context, current_context
from mxsample.engine.errors import ArgumentError
from mxsample.engine.generator import generator
from mxsample.engine.graph import post_order
from mxsample.ndarray import NDArray, array
from mxsample.ndarray.base import ArrayBase
from mxsample.symbol import Symbol
from mxsample.test_utils.comparison import (
    Tolerance,
    assert_almost_equal,
    default_numeric_eps,
    effective_dtype,
    to_numpy,
)

if TYPE_CHECKING:
    from mxsample.symbol.executor import Executor

Named = Sequence[Any] | Mapping[str, Any]


def _by_name(given: Named | None, names: Sequence[str]) -> dict[str, Any]:
    return dict(given) if isinstance(given, Mapping) else dict(zip(names, () if given is None else given, strict=False))


def _as_array(value: Any, ctx: Context | None, dtype: Any) -> Any:
    if isinstance(value, ArrayBase):
        return value
    return array(
        value, ctx=ctx, dtype=effective_dtype(value) if isinstance(dtype, str) and dtype == "asnumpy" else dtype
    )


def _arrays(given: Named | None, names: Sequence[str], ctx: Context | None, dtype: Any) -> dict[str, Any]:
    named = _by_name(given, names)
    if set(named) != set(names):
        raise ArgumentError(f"there are arrays for {list(named)}, but the symbol needs them for {list(names)}")
    return {name: _as_array(named[name], ctx, dtype) for name in names}


class _Bound:
    """An executor whose gradient buffers start with random contents, so that "add" and "null" can be told apart."""

    def __init__(
        self, sym: Symbol, location: Named, aux_states: Named | None, requests: Any, ctx: Context | None, dtype: Any
    ) -> None:
        self.ctx = ctx or current_context()
        self.args = _arrays(location, sym.list_arguments(), ctx, dtype)
        self.states = _arrays(aux_states, sym.list_auxiliary_states(), ctx, dtype)
        self.requests = dict.fromkeys(self.args, "null") | dict(requests)
        self.buffers = {name: self.like(np.random.normal(size=self.args[name].shape), name) for name in requests}
        self.before = {name: to_numpy(buffer) for name, buffer in self.buffers.items()}
        self.executor = sym.bind(self.ctx, self.args, self.buffers, self.requests, self.states)

    def like(self, values: Any, name: str) -> NDArray:
        return array(values, ctx=self.ctx, dtype=self.args[name].dtype)

    def check_gradient(self, name: str, expected: Any, source: str, rtol: Any, atol: Any, equal_nan: bool) -> None:
        found, request = to_numpy(self.buffers[name]), self.requests[name]
        if request == "null":
            expected = self.before[name]
        elif request == "add":
            found = found - self.before[name]
        assert_almost_equal(expected, found, rtol, atol, (f"{source}_{name}", f"BACKWARD_{name}"), equal_nan)


def simple_forward(sym: Symbol, ctx: Context | None = None, is_train: bool = False, **inputs: Any) -> Any:
    """Run a graph on NumPy arrays, and return its output as one, or a list if it has several."""
    executor = _Bound(sym, inputs, None, {}, ctx, np.float32).executor
    outputs = list(map(to_numpy, executor.forward(is_train)))
    return outputs[0] if len(outputs) == 1 else outputs


def check_symbolic_forward(
    sym: Symbol,
    location: Named,
    expected: Named,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    aux_states: Named | None = None,
    ctx: Context | None = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> list[NDArray]:
    """Compare the outputs, in predict mode, with `expected`, and return them."""
    outputs = _Bound(sym, location, aux_states, {}, ctx, dtype).executor.forward(False)
    names = sym.list_outputs()
    wanted = [expected[name] for name in names] if isinstance(expected, Mapping) else expected
    for name, values, output in zip(names, wanted, outputs, strict=False):
        assert_almost_equal(values, output, rtol, atol, (f"EXPECTED_{name}", f"FORWARD_{name}"), equal_nan)
    return outputs


def check_symbolic_backward(
    sym: Symbol,
    location: Named,
    out_grads: Named | None,
    expected: Named,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    aux_states: Named | None = None,
    grad_req: str | Named = "write",
    ctx: Context | None = None,
    grad_stypes: Any = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> dict[str, NDArray]:
    """Compare the gradients for the head gradients `out_grads` with `expected`, and return them by name."""
    names = sym.list_arguments()
    wanted = _by_name(expected, names)
    requests = dict.fromkeys(names, grad_req) if isinstance(grad_req, str) else _by_name(grad_req, names)
    bound = _Bound(sym, location, aux_states, {name: requests.get(name, "null") for name in wanted}, ctx, dtype)
    outputs = bound.executor.forward(True)
    if isinstance(out_grads, Mapping):
        out_grads = [out_grads[name] for name in sym.list_outputs()]
    elif isinstance(out_grads, ArrayBase | np.ndarray):
        out_grads = [out_grads]
    heads = [_as_array(head, ctx, output.dtype) for head, output in zip(out_grads or (), outputs, strict=False)]
    bound.executor.backward(heads or None)
    for name, gradient in wanted.items():
        bound.check_gradient(name, gradient, "EXPECTED", rtol, atol, equal_nan)
    return bound.buffers


def _differences(run: Callable[[], Sequence[Any]], weights: Sequence[Any], argument: Any, eps: float) -> np.ndarray:
    """The gradient of the weighted sum of the outputs of `run`, which reads `argument`. Each run draws alike."""
    start, state = to_numpy(argument), generator.snapshot()
    gradient = np.zeros(start.shape)

    def total(index: tuple[int, ...], step: float) -> tuple[float, float]:
        moved = start.copy()
        moved[index] += step
        argument[...] = moved
        generator.restore(*state)
        sums = [(to_numpy(output).astype(float) * weight).sum() for output, weight in zip(run(), weights, strict=True)]
        return float(moved[index]), sum(sums)

    for index in np.ndindex(start.shape if start.dtype.kind == "f" else 0):
        (right, high), (left, low) = total(index, eps / 2), total(index, -eps / 2)
        if right == left:
            raise ArgumentError(f"a step of {eps} is lost in {left} as a {start.dtype}: pass a larger one")
        gradient[index] = (high - low) / (right - left)
    argument[...] = start
    generator.restore(*state)
    return gradient.astype(start.dtype)


def numeric_grad(
    executor: Executor,
    location: Mapping[str, Any],
    aux_states: Mapping[str, Any] | None = None,
    eps: float = 1e-4,
    use_forward_train: bool = True,
    dtype: Any = np.float32,
) -> dict[str, np.ndarray]:
    """The gradient of the sum of the first output for each argument in `location`, by central differences."""

    def run() -> list[NDArray]:
        for name, values in (aux_states or {}).items():
            executor.aux_dict[name][...] = values
        return executor.forward(use_forward_train)[:1]

    for name, values in location.items():
        executor.arg_dict[name][...] = values
    return {name: _differences(run, [1], executor.arg_dict[name], eps).astype(dtype) for name in location}


def check_numeric_gradient(
    sym: Symbol,
    location: Named,
    aux_states: Named | None = None,
    numeric_eps: float | None = None,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    grad_nodes: Sequence[str] | Mapping[str, str] | None = None,
    use_forward_train: bool = True,
    ctx: Context | None = None,
    grad_stype_dict: Any = None,
    dtype: Any = np.float32,
) -> None:
    """Compare the gradient of a random weighted sum of the outputs with central differences.

    `grad_nodes` names the arguments to check, or gives each a request. Random nodes draw alike in every run.
    """
    checked = sym.list_arguments() if grad_nodes is None else grad_nodes
    requests = checked if isinstance(checked, Mapping) else dict.fromkeys(checked, "write")
    bound = _Bound(sym, location, aux_states, requests, ctx, dtype)
    states = {name: to_numpy(state) for name, state in bound.states.items()}

    def run() -> list[NDArray]:
        for name, values in states.items():
            bound.states[name][...] = values
        return bound.executor.forward(use_forward_train)

    state = generator.snapshot()
    outputs = run()
    weights = [np.random.uniform(0.1, 1.1, output.shape).astype(output.dtype) for output in outputs]
    bound.executor.backward([array(weight, ctx=bound.ctx, dtype=weight.dtype) for weight in weights])
    generator.restore(*state)
    for name in requests:
        eps = numeric_eps or default_numeric_eps().get(effective_dtype(bound.args[name]), 1)
        bound.check_gradient(name, _differences(run, weights, bound.args[name], eps), "NUMERICAL", rtol, atol, False)
    run()


def check_consistency(
    sym: Symbol | Sequence[Symbol],
    ctx_list: Sequence[Mapping[str, Any]],
    scale: float = 1.0,
    grad_req: str | Named = "write",
    arg_params: Mapping[str, Any] | None = None,
    aux_params: Mapping[str, Any] | None = None,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    raise_on_err: bool = True,
    ground_truth: Mapping[str, Any] | None = None,
    equal_nan: bool = False,
    use_uniform: bool = False,
    rand_type: Any = np.float64,
) -> Mapping[str, Any]:
    """Compare the outputs and gradients of several bindings, each given by the keywords of `simple_bind`.

    They get the same random arguments. The reference, which is returned, is `ground_truth` or else the binding with
    the finest dtype. Without `raise_on_err`, a difference is a warning.
    """
    symbols = [sym] * len(ctx_list) if isinstance(sym, Symbol) else sym
    executors = [
        each.simple_bind(grad_req=grad_req, **options) for each, options in zip(symbols, ctx_list, strict=True)
    ]
    draw: Any = functools.partial(np.random.uniform, -1, 1) if use_uniform else np.random.standard_normal
    values = {name: (scale * draw(arg.shape)).astype(rand_type) for name, arg in executors[0].arg_dict.items()}
    values |= {**(arg_params or {}), **(aux_params or {})}
    heads = [draw(output.shape).astype(rand_type) for output in executors[0].outputs]
    state, results = generator.snapshot(), []
    for executor, options in zip(executors, ctx_list, strict=True):
        for name, target in (executor.arg_dict | executor.aux_dict).items():
            target[...] = values.get(name, 0)
        generator.restore(*state)
        outputs = executor.forward(grad_req != "null")
        if grad_req != "null":
            executor.backward([array(head, options["ctx"], y.dtype) for head, y in zip(heads, outputs, strict=True)])
        gradients = {name: gradient for name, gradient in executor.grad_dict.items() if gradient is not None}
        results.append(dict(zip(symbols[0].list_outputs(), outputs, strict=True)) | gradients)
    finest = max(range(len(results)), key=lambda index: effective_dtype(executors[index].outputs[0]).itemsize)
    reference = results[finest] if ground_truth is None else ground_truth
    for index, result in enumerate(results):
        for name in result.keys() & reference.keys():
            try:
                assert_almost_equal(result[name], reference[name], rtol, atol, (f"{name}_{index}", name), equal_nan)
            except AssertionError as error:
                if raise_on_err:
                    raise
                warnings.warn(str(error), stacklevel=2)
    return reference


def same_symbol_structure(sym1: Symbol, sym2: Symbol) -> bool:
    """Whether two graphs have the same operators in the same order."""
    first, second = ([node.op for node in post_order(symbol._entries)] for symbol in (sym1, sym2))
    return first == second
