"""Fills the kernel cache, so that no later process waits for the compiler: `python -m mxsample.precompile`.

It compiles the samplers, their gradients and their densities for this processor, into MXSAMPLE_CACHE_DIR.
"""

import argparse
import contextlib
import dataclasses
import fnmatch
import functools
import itertools
import multiprocessing
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

from mxsample import autograd, nd
from mxsample.engine.context import HOST
from mxsample.engine.cpu.background import compile_now
from mxsample.engine.cpu.limits import usable_processors
from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.errors import MXNetError
from mxsample.engine.files import cache_directory
from mxsample.engine.registry import Example, Operator, Values, operators
from mxsample.ops.random.declare.registration import DISTRIBUTIONS
from mxsample.ops.random.drivers.cpu.single import has_single_draw, single_draw
from mxsample.ops.random.front import NAMESPACES
from mxsample.rng.calls import integer_kernel
from mxsample.test_utils.case import Case

Work = Callable[[], Any]
_SERVED = {"filtered": "categorical", "hard_gumbel_softmax": "gumbel_softmax", "powerd": "power"}


def _retyped(op: Operator, example: Example, dtype: str) -> Example:
    def retyped(value: Any) -> Any:
        if isinstance(value, Values) and value.dtype.startswith("float"):
            return dataclasses.replace(value, dtype=dtype)
        return value

    params = {name: retyped(value) for name, value in example.params.items()}
    return Example(*map(retyped, example.inputs), **params | ({"dtype": dtype} if "dtype" in op.param_named else {}))


def _with_backward(call: Callable[..., Any], arrays: Sequence[Any]) -> None:
    for array in arrays:
        if array.dtype in (np.float16, np.float32, np.float64):
            array.attach_grad()
    with autograd.record():
        results = call()
    autograd.backward(results)


def _run_example(op: Operator, example: Example) -> None:
    case = Case(op, example, HOST, is_train=True)
    case.keywords |= {"reparameterize": True} if "reparameterize" in op.param_named else {}
    inputs = case.on_device(case.arrays)
    _with_backward(functools.partial(case.call, inputs), list(inputs.values()))


def _draw_indices(shape: tuple[int, int], dtype: str, options: dict[str, Any]) -> None:
    weights = nd.array(np.random.default_rng(0).dirichlet(np.ones(shape[1]), shape[0]), dtype=dtype)
    for index_dtype, name in itertools.product(("int32", "int64"), ("logits", "data")):
        given: dict[str, Any] = {**options, name: weights, "dtype": index_dtype}
        draw = functools.partial(nd.random.categorical, **given)
        draw()
        _with_backward(functools.partial(draw, get_prob=True), [weights])


def _large_calls(dtype: str) -> Iterator[tuple[str, Work]]:
    """Some samplers choose their algorithm by size, so that an operator's small examples do not reach every kernel."""
    filters = ({"top_k": 3}, {"top_p": 0.9}, {"min_p": 0.1}, {"top_k": 3, "top_p": 0.9})
    for shape in ((1, 8), (64, 8), (64, 100), (64, 1000), (1, 300_000), (4, 50_000)):
        for options in ({}, {"shape": 4}, {"shape": 5000}, {"shape": 4, "replace": False}, *filters):
            yield "categorical", functools.partial(_draw_indices, shape, dtype, options)
    yield "categorical", lambda: nd.random.warm_up(nd.zeros((4, 50_000), dtype=dtype))
    for classes, draws in ((300_000, 100), (300_000, 100_000), (300_000, 300_000), (100, 100)):
        yield "choice", functools.partial(nd.random.choice, classes, draws, replace=False)
    yield "permutation", functools.partial(nd.random.permutation, 300_000)
    yield "shuffle", lambda: [nd.random.shuffle(nd.ones(shape, dtype=dtype)) for shape in (300_000, (300_000, 2))]
    for n, weights in itertools.product((10, 10**6), (20, 1000, (200, 20))):
        yield "multinomial", functools.partial(nd.random.multinomial, n, np.ones(weights, dtype), 200)
    yield "multivariate_normal", lambda: nd.random.multivariate_normal(np.zeros(9, dtype), np.eye(9, dtype=dtype), 999)


def _name_of(op: Operator) -> str:
    """That of the function of `nd.random` which it serves, if there is one."""
    name = functools.reduce(str.removeprefix, ("_", "random_", "sample_", "npi_", "pdf_"), op.name).removesuffix(
        "_like"
    )
    served = [function for function in NAMESPACES["random"] if f"{name}_".startswith(f"{function}_")]
    return max(served, key=len, default=_SERVED.get(name, name))


def _works(dtypes: Sequence[str]) -> dict[str, list[Work]]:
    """The calls to make, by the name of their sampler."""
    works: dict[str, list[Work]] = {}
    for op in operators():
        if op.is_random or op.name.startswith(("_random_pdf_", "_key_")) or op.name.endswith("_log_prob"):
            variants = [_retyped(op, each, dtype) for each in op.examples for dtype in (*dtypes, "int64")]
            calls = [functools.partial(_run_example, op, example) for example in (*op.examples, *variants)]
            works.setdefault(_name_of(op), []).extend(calls)
    for name, work in itertools.chain.from_iterable(map(_large_calls, dtypes)):
        works.setdefault(name, []).append(work)
    for name, law in DISTRIBUTIONS.items():  # What `default_rng` draws single numbers with.
        if name in works and has_single_draw(law):
            works[name].append(functools.partial(single_draw, law, INT64 if law.discrete else FLOAT64))
    works["randint"].append(integer_kernel)
    return works


def _compile(dtypes: Sequence[str], name: str) -> str:
    with compile_now():
        for work in _works(dtypes)[name]:
            with contextlib.suppress(MXNetError):  # Not every operator takes every dtype, or has a gradient.
                work()
    return name


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m mxsample.precompile", description=__doc__)
    parser.add_argument("samplers", nargs="*", default=["*"], help="names or patterns such as 'gamma'; default: all")
    parser.add_argument(
        "--dtype", action="append", choices=["float16", "float32", "float64"], help="default: the last two"
    )
    parser.add_argument("--jobs", type=int, default=usable_processors(), help="processes; default: %(default)s")
    options = parser.parse_args(arguments)
    dtypes = options.dtype or ["float32", "float64"]
    known, names = sorted(_works(dtypes)), []
    for pattern in options.samplers:
        names += fnmatch.filter(known, pattern) or parser.error(f"no sampler matches {pattern!r}: {', '.join(known)}")
    if options.jobs < 1:
        parser.error("--jobs must be 1 or more")
    try:  # Elsewhere a cache that cannot be written is passed over in silence.
        cache_directory().mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_directory()).close()
    except OSError as error:
        sys.exit(f"mxsample: cannot write to the kernel cache: {error}")

    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        for count, name in enumerate(pool.map(functools.partial(_compile, dtypes), names), 1):
            print(f"{count} of {len(names)}: {name}", flush=True)
    print(f"The kernels are in {cache_directory()}")


if __name__ == "__main__":
    main()
