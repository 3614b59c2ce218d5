"""The contract tests of an operator's gradient."""

from collections.abc import Iterator, Sequence

import numpy as np

from mxsample import autograd
from mxsample.engine.dtypes import FLOAT16, FLOAT32, FLOAT64
from mxsample.test_utils.case import Arrays, Case, after_request, require, require_same
from mxsample.test_utils.comparison import to_numpy

# Float32 examples stay float32, so that the check tests, and compiles, only the kernels that the example names.
_STEP = {FLOAT32: 2.0**-10, FLOAT64: 2.0**-20}
_TOLERANCE = {FLOAT32: 1e-3, FLOAT64: 1e-6}
_PROBES = 12
_REPEATS = 400, 3200
"""Too few may miss the rare steps that change a rejection, which balance the rest. The second count is stricter."""


def _real_inputs(case: Case) -> list[str]:
    return [name for name, array in case.arrays.items() if array.dtype.kind == "f"]


def _is_differentiable(case: Case) -> bool:
    return case.op.gradient is not None and not case.op.mutates and bool(_real_inputs(case))


def _head_gradients(case: Case) -> list[np.ndarray]:
    return [
        np.array(case.rng.uniform(0.5, 1.5, output.shape) * (output.dtype.kind == "f"), output.dtype)
        for output in case.outputs
    ]


def _backward(case: Case, heads: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    inputs = case.on_device(case.arrays)
    for name in _real_inputs(case):
        inputs[name].attach_grad()
    with autograd.record():
        outputs = case.call(inputs)
    autograd.backward(outputs, list(map(case.to_device, heads)), train_mode=case.is_train)
    return {name: to_numpy(inputs[name].grad) for name in _real_inputs(case)}


def check_gradient_requests(case: Case) -> None:
    """A bound graph writes, adds or leaves alone the gradients that autograd gives."""
    if not _is_differentiable(case):
        return
    heads = _head_gradients(case)
    expected = _backward(case, heads)
    if case.op.is_loss:
        doubled = _backward(case, [np.array(2 * head) for head in heads])
        require_same(list(doubled.values()), list(expected.values()), "is_loss, yet the head gradient matters")
    requests = ("write", "add", "null")
    for shift in range(len(requests)):
        request_of = {name: requests[(index + shift) % len(requests)] for index, name in enumerate(expected)}
        buffers = case.on_device({name: np.ones_like(gradient) for name, gradient in expected.items()})
        executor = case.run_graph(case.symbol(), args_grad=buffers, grad_req=request_of)
        executor.backward(list(map(case.to_device, heads)))
        for name, gradient in expected.items():
            wanted = after_request(request_of[name], gradient)
            require_same([buffers[name]], [wanted], f"the graph's gradient for {name}, with {request_of[name]!r}")


def _directions(case: Case, array: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Steps of one element each, which keep a symmetric matrix symmetric and the total of a row of probabilities."""
    is_symmetric = array.ndim > 1 and np.array_equal(array, array.mT)
    keeps_total = array.ndim > 0 and array.shape[-1] > 1 and np.allclose(array.sum(-1), 1) and array.min() >= 0
    for position in case.rng.permutation(array.size)[:_PROBES]:
        index = tuple(map(int, np.unravel_index(position, array.shape)))
        direction = np.zeros(array.shape)
        direction[index] = max(abs(array[index]), 0.25)
        if is_symmetric:
            direction.mT[index] = direction[index]
        elif keeps_total:
            direction[(*index[:-1], index[-1] - 1)] = -direction[index]
        if not keeps_total or array[direction != 0].min() > 0:
            yield str(list(index)), direction


def _moved(case: Case, name: str, step: np.ndarray) -> Arrays:
    return case.arrays | {name: np.array(case.arrays[name] + step, case.arrays[name].dtype)}


def _flat(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([array.astype(float).ravel() for array in arrays])


def _first_mismatch(case: Case, name: str, gradient: np.ndarray, heads: Sequence[np.ndarray]) -> str | None:
    """Compare with central differences, under one seed. A probe that meets a kink or changes a draw tells nothing."""
    array, weights, centre = case.arrays[name], _flat(heads), _flat(case.outputs)
    dtype = FLOAT32 if any(other.dtype == FLOAT32 for other in (array, *case.outputs)) else FLOAT64
    usable = np.isfinite(centre)
    probes, rough = 0, 0
    for place, direction in _directions(case, array):
        above, below = (_moved(case, name, sign * _STEP[dtype] * direction) for sign in (1, -1))
        high, low = (_flat(case.run_eagerly(arrays))[usable] for arrays in (above, below))
        rise, fall = high - centre[usable], centre[usable] - low
        size = float(np.abs(weights[usable] * (rise + fall)).sum())
        bend = float(np.abs(weights[usable] * (rise - fall)).sum())
        rounding = 8 * np.finfo(dtype).eps * max(float(np.abs(centre[usable])[high != low].sum()), 1)
        probes += 1
        if not bend <= 0.05 * size + rounding or (rise + fall)[weights[usable] == 0].any():
            rough += 1
            continue
        measured = float(weights[usable] @ (rise + fall))
        predicted = float((gradient * (above[name].astype(float) - below[name])).sum())
        if not abs(measured - predicted) <= _TOLERANCE[dtype] * size + bend + rounding:
            unit = 2 * _STEP[dtype] * direction.max()
            return (
                f"the gradient for {name}{place} is {predicted / unit:.6g}, but differences give {measured / unit:.6g}"
            )
    require(
        rough < probes or not probes, f"the example is not smooth in {name} at any point tried: choose other values"
    )
    return None


def _agrees_on_average(case: Case, name: str, repeats: int) -> bool:
    """Whether the gradient of E[sum(arctan(outputs))] is right, which is all that a sampler promises.

    An implicit gradient holds a draw's quantile fixed, whereas one seed holds the noise of a rejection loop fixed.
    """
    step = 0.03 * case.arrays[name].astype(float) * case.rng.uniform(0, 1, case.arrays[name].shape)
    above, below = _moved(case, name, step), _moved(case, name, -step)
    weights = _head_gradients(case)
    measured, predicted = np.empty((2, repeats))
    for repeat in range(repeats):
        case.seed = repeat + 1
        high, low = (np.arctan(_flat(case.run_eagerly(arrays))) for arrays in (above, below))
        measured[repeat] = _flat(weights) @ (high - low)
        outputs = case.run_eagerly(case.arrays)
        heads = [np.array(w / (1 + y.astype(float) ** 2), y.dtype) for w, y in zip(weights, outputs, strict=True)]
        predicted[repeat] = (_backward(case, heads)[name] * 2 * step).sum()
    case.seed = 0
    errors = measured - predicted
    return bool(abs(errors.mean()) <= 5 * errors.std() / repeats**0.5 + 0.01 * np.abs(measured).mean())


def check_finite_differences(case: Case) -> None:
    """The gradient is the derivative. Inputs of whole numbers, such as indices and totals, are held fixed."""
    coarse = any(array.dtype == FLOAT16 for array in (*case.arrays.values(), *case.outputs))
    if not _is_differentiable(case) or case.op.is_loss or coarse:
        return
    heads = _head_gradients(case)
    for name, gradient in _backward(case, heads).items():
        if (case.arrays[name] != np.floor(case.arrays[name])).any():
            mismatch = _first_mismatch(case, name, gradient, heads)
            on_average = (_agrees_on_average(case, name, repeats) for repeats in _REPEATS)
            require(mismatch is None or (case.op.is_random and any(on_average)), str(mismatch))
