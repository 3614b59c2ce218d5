"""`check_operator`: the tests that every operator must pass, ours and a user's alike."""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np

from mxsample import autograd
from mxsample.engine.context import Context, current_context
from mxsample.engine.dtypes import UINT32
from mxsample.engine.errors import ArgumentError, MXNetError
from mxsample.engine.generator import generator
from mxsample.engine.inference import merge_shapes
from mxsample.engine.prepare import infer_shapes, infer_types
from mxsample.engine.registry import Example, Operator, get_op
from mxsample.ndarray.modes import np_shape
from mxsample.symbol import load_json
from mxsample.test_utils.case import Arrays, Case, after_request, require, require_same
from mxsample.test_utils.gradients import check_finite_differences, check_gradient_requests

_KEY = np.array([0x9E3779B9, 0x7F4A7C15], UINT32)


def _vaguer(shapes: Sequence[Any]) -> Iterator[list[Any]]:
    """The list with each shape in turn unknown, and with each size in turn unknown."""
    for index, shape in enumerate(shapes):
        for vague in (None, *((*shape[:axis], None, *shape[axis + 1 :]) for axis in range(len(shape)))):
            yield [*shapes[:index], vague, *shapes[index + 1 :]]


def _check_inference(case: Case) -> None:
    """A graph infers the shapes and dtypes of the results, and concludes nothing false from partial knowledge."""
    symbol = case.symbol()
    with np_shape():
        shapes = symbol.infer_shape(**{name: array.shape for name, array in case.arrays.items()})[1]
    dtypes = symbol.infer_type(**{name: array.dtype for name, array in case.arrays.items()})[1]
    require(shapes == [y.shape for y in case.outputs], f"infer_shape gives {shapes}, unlike the results")
    require(dtypes == [y.dtype.type for y in case.outputs], f"infer_type gives {dtypes}, unlike the results")

    prepared = case.prepared(case.arrays)
    inputs, outputs = ([spec.shape for spec in specs] for specs in (prepared.inputs, prepared.outputs))
    unknown = [None] * len(outputs)
    for vague in ([None] * len(inputs), *_vaguer(inputs), inputs):
        for known_outputs in (unknown, outputs):
            try:
                concluded = infer_shapes(case.op, case.params, vague, known_outputs)
                for found, true in zip((*concluded[0], *concluded[1]), (*inputs, *outputs), strict=True):
                    merge_shapes(found, true)
            except (MXNetError, TypeError) as error:
                raise AssertionError(f"given inputs {vague} and outputs {known_outputs}: {error}") from error
    # What a type rule says of an unknown input is a proposal, so it only must not fail.
    for hidden in range(len(inputs)):
        vague = [None if index == hidden else spec.dtype for index, spec in enumerate(prepared.inputs)]
        infer_types(case.op, case.params, vague, unknown)


def _check_kernel(case: Case) -> None:
    """The kernel fills its outputs, touches nothing else, and writes, adds or skips each output on request."""
    expected = case.run_kernel(case.arrays, fill=0)
    require_same(case.run_kernel(case.arrays), expected, "the results depend on what the outputs held", exactly=True)
    require_same(expected, case.outputs, "the kernel against nd", exactly=True)
    count = case.op.count_outputs(case.params)
    for index, request in itertools.product(range(count), ("add", "null")):
        requests = [request if other == index else "write" for other in range(count)]
        wanted = [after_request(*pair) for pair in zip(requests, expected, strict=False)]
        require_same(case.run_kernel(case.arrays, requests), wanted, f"requests {requests}")
    if case.op.is_view:
        source = case.arrays[case.names[0]]
        require_same(expected[:1], [source.reshape(expected[0].shape)], "is_view, but against its input", exactly=True)


def _check_graph(case: Case) -> None:
    """A bound graph gives what `nd` gives, before and after a round trip through JSON."""
    symbol = case.symbol()
    require_same(case.run_graph(symbol).outputs, case.outputs, "sym against nd", exactly=True)
    loaded = load_json(symbol.tojson())
    require(loaded.tojson() == symbol.tojson(), f"the graph changes when it is loaded: {symbol.tojson()}")
    require_same(case.run_graph(loaded).outputs, case.outputs, "the loaded graph against nd", exactly=True)


def _with_key(case: Case, arrays: Arrays, first_row: int | None = None) -> Arrays:
    """The inputs of a sampler's call that draws as the rows from `first_row` on of a larger call would."""
    if not case.op.is_random:
        return arrays
    return {**arrays, "key": _KEY if first_row is None else np.array([*_KEY, first_row, 0], UINT32)}


def _check_key(case: Case) -> None:
    """With a key, a sampler is a pure function that leaves the global generator alone."""
    if not case.op.is_random:
        return
    expected = case.run_kernel(_with_key(case, case.arrays))
    after = generator.snapshot()
    generator.seed(case.seed)
    require(after == generator.snapshot(), "a keyed call advances the global generator")
    case.seed += 1
    require_same(case.run_kernel(_with_key(case, case.arrays)), expected, "one key under two seeds", exactly=True)
    case.seed -= 1


def _check_elementwise(case: Case) -> None:
    """If it says that it is `elementwise`, it may overwrite an input, and each element is computed on its own."""
    if not case.op.elementwise or not case.arrays:
        return
    expected = case.run_kernel(case.arrays)
    for name, array in case.arrays.items():
        if (array.shape, array.dtype) == (expected[0].shape, expected[0].dtype):
            require_same(case.run_kernel(case.arrays, overwrite=name), expected, f"writing over {name}")
    if not case.op.is_random:
        chosen = case.rng.permutation(expected[0].size)[: (expected[0].size + 1) // 2]
        parts = {name: np.broadcast_to(array, expected[0].shape).ravel()[chosen] for name, array in case.arrays.items()}
        require_same(case.run_kernel(parts), [y.ravel()[chosen] for y in expected], "some elements on their own")


def _check_rowwise(case: Case) -> None:
    """If it says that a call is `rowwise`, any of its rows give the same results on their own."""
    arrays = {name: array for name, array in case.arrays.items() if name != "key"}
    whole = _with_key(case, arrays)
    if case.op.rowwise is None or not arrays or not case.op.rowwise(case.prepared(whole).call):
        return
    expected = case.run_kernel(whole)
    lengths = {array.shape[:1] for array in (*arrays.values(), *expected)}
    require(len(lengths) == 1 and lengths != {()}, f"its inputs and outputs differ along the first axis: {lengths}")
    for rows in (slice(0, 1), slice(1, None))[: len(expected[0])]:
        part = _with_key(case, {name: array[rows] for name, array in arrays.items()}, rows.start)
        require_same(case.run_kernel(part), [y[rows] for y in expected], f"rows {rows.start}:{rows.stop} on their own")


CHECKS: dict[str, Callable[[Case], None]] = {
    "inference": _check_inference,
    "kernel": _check_kernel,
    "graph": _check_graph,
    "key": _check_key,
    "elementwise": _check_elementwise,
    "rowwise": _check_rowwise,
    "finite_differences": check_finite_differences,
    "gradient_requests": check_gradient_requests,
}


def _check_example(op: Operator, example: Example, ctx: Context, is_train: bool, skip: Collection[str]) -> list[str]:
    try:
        case = Case(op, example, ctx, is_train)
    except (AssertionError, MXNetError) as error:
        return [f"the call itself: {error}"]
    failures = []
    for name, check in CHECKS.items():
        try:
            if name not in skip:
                check(case)
        except (AssertionError, MXNetError) as error:
            failures.append(f"{name}{' in train mode' * is_train}: {error}")
    return failures


def check_operator(
    op: Operator | str,
    examples: Sequence[Example] | None = None,
    ctx: Context | None = None,
    skip: Collection[str] = (),
) -> None:
    """Hold an operator to all that its record declares, on `examples` or else on its own.

    The checks are "inference", "kernel", "graph", "key", "elementwise", "rowwise", "finite_differences" and
    "gradient_requests". `skip` names those that do not apply, as finite differences do not to a straight-through
    gradient. Raises an AssertionError that lists every failure. The global generator is left as it was.
    """
    op = get_op(op) if isinstance(op, str) else op
    examples = op.examples if examples is None else examples
    skip = [skip] if isinstance(skip, str) else skip
    for name in set(skip) - CHECKS.keys():
        raise ArgumentError(f"check_operator: there is no check {name!r}; the checks are: {', '.join(CHECKS)}")
    require(examples, f"{op.name} has no examples: add examples=(Example(Values((2, 3))),) to its Operator")
    failures = []
    state = generator.snapshot()
    try:
        with autograd.pause():
            for number, example in enumerate(examples):
                for is_train in (False, True)[: 1 + op.uses_train_mode]:
                    found = _check_example(op, example, ctx or current_context(), is_train, skip)
                    failures += [f"example {number}, {failure}" for failure in found]
    finally:
        generator.restore(*state)
    require(not failures, "\n".join([f"{op.name} fails its contract:", *failures]))
