"""The functions that `mx.np` borrows from NumPy, in a traced function: a node that calls NumPy on each run."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.errors import ArgumentError
from mxsample.engine.inference import same_shape
from mxsample.engine.params import Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel, Operator
from mxsample.engine.spec import Spec
from mxsample.ndarray.autograd import is_training, pause
from mxsample.ndarray.base import ArrayBase, wrap
from mxsample.ndarray.ndarray import numpy_class
from mxsample.ndarray.tracing import traced_by
from mxsample.ndarray.trees import flatten, leaves_of, unflatten
from mxsample.symbol.jit.handles import Status, ValuesNeededError, is_stand_in
from mxsample.symbol.jit.recorder import Recorder, caller_name

_SHAPED_BY_VALUES = frozenset(
    {"argwhere", "compress", "extract", "flatnonzero", "nonzero", "trim_zeros", "unique"}
    | {"intersect1d", "setdiff1d", "setxor1d", "union1d"}
)


def _example(spec: Spec) -> Any:
    """An array that nearly every function accepts: zeros for indices, and else rising numbers between 0 and 1."""
    data = np.zeros(spec.shape, spec.dtype)
    if spec.dtype.kind == "f":
        data[...] = np.random.default_rng(0).uniform(0.1, 0.9, spec.shape)
        data = np.sort(data) if spec.ndim else data
    return wrap(numpy_class(), backend_of(spec.ctx).from_host(data), spec.ctx)


class Borrowing(Recorder):
    def borrow(self, name: str, run: Callable[[Any, Any], Any], args: Any, kwargs: Any) -> Any:
        """The results of `run(args, kwargs)`, as constants. A trial on other values finds their shapes."""
        leaves: list[Any] = []
        structure = flatten((args, kwargs), leaves)
        places = [place for place, leaf in enumerate(leaves) if isinstance(leaf, ArrayBase) and self._varies(leaf)]
        arrays = [leaves[place] for place in places]
        if not arrays:
            return self._literals(run(args, kwargs))
        if name in _SHAPED_BY_VALUES or (name == "bincount" and "minlength" not in kwargs and len(args) < 3):
            raise ValuesNeededError(f"the shape of np.{name} depends on the values: call it outside the function")
        constants = [None if place in places else leaf for place, leaf in enumerate(leaves)]

        def on(given: Any, results: list[Any]) -> Any:
            own = dict(enumerate(constants)) | dict(zip(places, given, strict=True))
            return flatten(run(*unflatten(structure, own.values())), results)

        trial: list[Any] = []
        with traced_by(None):
            nesting = on([_example(array._spec) for array in arrays], trial)
        if not all(isinstance(result, ArrayBase) for result in trial):
            raise ValuesNeededError(f"np.{name} gives a Python value: call it outside the function")
        with pause(is_training()):
            params = Params(function=name, run=on, count=len(trial))
            values = self.apply(_BORROWED, params, arrays, [result._spec for result in trial], caller_name(name))
        return unflatten(nesting, [self.new_array(numpy_class(), value) for value in values])

    def _literals(self, results: Any) -> Any:
        self.born.update({id(array): array for array in leaves_of(results, ArrayBase)})
        return results

    def _varies(self, array: Any) -> bool:
        handle = self.handles.get(id(array))
        return is_stand_in(array) or id(array) not in self.born or bool(handle and handle.memory.version)

    def is_tracked(self, array: Any) -> bool:
        return self._varies(array) and self.value_of(array).status is Status.RECORDED


def _call_numpy(call: Call) -> Kernel:
    count, ctx = len(call.inputs), call.backend.ctx

    def kernel(*arrays: Any) -> None:
        results: list[Any] = []
        call.params.run([wrap(numpy_class(), array, ctx) for array in arrays[:count]], results)
        for result, out in zip(results, arrays[count:], strict=True):
            if result.shape != out.shape:
                raise ArgumentError(
                    f"np.{call.params.function} gives shape {result.shape} for these values, but mx.jit needs the same "
                    f"shape for all, and found {out.shape}: call it outside the function"
                )
            out[...] = result._data

    return kernel


_BORROWED = Operator(
    "numpy",
    doc="A function of NumPy's.",
    inputs=(),
    num_outputs=lambda params: params.count,
    infer_shape=same_shape,  # Never asked, since its nodes are born with their specs.
    cpu=_call_numpy,
    gpu=_call_numpy,
)
