"""An eager call: a prepared call together with allocating its results, `out=` and recording."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from mxsample.engine.backend import backend_of
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.params import Params
from mxsample.engine.prepare import Prepared, quiet_context
from mxsample.engine.spec import Array, Spec
from mxsample.engine.state import current_state
from mxsample.ndarray.base import ArrayBase, view_of, wrap
from mxsample.ndarray.memory import note_write, overlap
from mxsample.ndarray.tape import assign_recorded, check_takes_records, check_writable, is_tracked, place_of, record
from mxsample.ndarray.tracing import active_tracer, traces
from mxsample.ndarray.unrolled import function_maker


class EagerCall:
    _origin: "tuple[EagerCall, dict[str, Any] | None]"

    def __init__(self, prepared: Prepared, cls: type[ArrayBase]) -> None:
        self.prepared, self.cls, self.op, self.params = prepared, cls, prepared.op, prepared.params
        self.inputs: Sequence[Spec] = prepared.inputs
        self.outputs: Sequence[Spec] = prepared.outputs
        self.visible = self.op.count_visible_outputs(self.params)

    def resized(self, inputs: Sequence[Spec], outputs: tuple[Spec, ...], changes: Any) -> "EagerCall":
        """This call for other shapes, and with `changes` to its parameters. It is prepared only if something asks."""
        call = object.__new__(EagerCall)
        call.op, call.cls, call.visible = self.op, self.cls, self.visible
        call.inputs, call.outputs, call._origin = inputs, outputs, (self, changes)
        return call

    @functools.cached_property
    def prepared(self) -> Prepared:
        return self._origin[0].prepared.resized(self.params, self.inputs, self.outputs)

    @functools.cached_property
    def params(self) -> Params:
        first, changes = self._origin
        return Params(**vars(first.params) | changes) if changes else first.params

    def run(self, inputs: Sequence[ArrayBase], values: tuple[Any, ...], out: Any = None) -> Any:
        """The general path. `values` are parsed, and ARRAY for an operand that is among the inputs."""
        prepared, ctx = self.prepared, self.prepared.backend.ctx
        targets = () if out is None else self._check_out(out)
        changed = [*targets, *[inputs[index] for index in self.op.mutates]]
        arrays = [array._data for array in inputs]
        try:
            recorded = current_state().recording and any([is_tracked(array) for array in inputs])  # noqa: C419
            for array in changed:
                check_writable(array)
            for target in targets if recorded else ():
                check_takes_records(target)
        except MXNetError as error:
            raise error.within(self.op.name) from None
        results = []
        for index, spec in enumerate(self.outputs):
            if index < len(targets) and not recorded and self._can_write_directly(targets, index, arrays):
                results.append(targets[index])
            else:
                results.append(wrap(self.cls, prepared.backend.empty_for(spec)(spec.shape, spec.dtype), ctx))
        if recorded:  # The gradient may need the old value of an input that is about to be overwritten.
            inputs = [_preserved(a) if any(a._stamp is other._stamp for other in changed) else a for a in inputs]
        prepared.run(arrays, values, [result._data for result in results])
        if recorded:
            saved = (*inputs, *results)
            record(self, inputs, values, [a._data for a in saved], [a._stamp for a in saved], results[: self.visible])
        for array in changed[len(targets) :]:
            note_write(array)
        for target, result in zip(targets, results, strict=False):
            if recorded:
                assign_recorded(target, result)
                continue
            if target is not result:
                _copy_into(target, result)
            note_write(target)
        if out is not None:
            return out
        return results[0] if self.visible == 1 else results[: self.visible]

    def reads(self, wanted: int, values: Sequence[Any]) -> Sequence[int]:
        """Which of the inputs and outputs the gradient may read, for the inputs in the bit mask `wanted`."""
        from mxsample.ndarray.pullback import pullback_of  # It runs EagerCalls.

        try:
            return pullback_of(self, wanted, values, (True,) * len(self.outputs)).needed
        except MXNetError:  # Backward will refuse in its turn.
            return ()

    def _check_out(self, out: Any) -> Sequence[ArrayBase]:
        targets = out if isinstance(out, list | tuple) else (out,)
        if len(targets) != self.visible or not all([isinstance(target, ArrayBase) for target in targets]):  # noqa: C419
            raise ArgumentTypeError(f"out must be {self.visible} NDArray(s)").within(self.op.name)
        for target, spec in zip(targets, self.outputs, strict=False):
            given = target._spec
            if given is spec:
                continue
            same_shape = given.shape == spec.shape or given.size == spec.size == 1
            same_kind = given.dtype == spec.dtype or (given.dtype.kind == "f" and "dtype" not in self.op.param_named)
            if not (same_shape and same_kind and given.ctx is spec.ctx):
                message = f"out is {given} on {given.ctx}, but the result is {spec} on {spec.ctx}"
                raise ArgumentError(message).within(self.op.name)
        return targets

    def _can_write_directly(self, targets: Sequence[ArrayBase], index: int, inputs: Sequence[Array]) -> bool:
        spec, target = self.outputs[index], targets[index]
        if self.prepared.refuses_late or target._spec.dtype != spec.dtype or target._spec.shape != spec.shape:
            return False
        others = [data for data in inputs if data is not target._data or not self.op.elementwise]
        others += [other._data for other in (*targets[:index], *targets[index + 1 :])]
        return not any([overlap(data, target._data) for data in others])  # noqa: C419

    def view(self, array: ArrayBase) -> Any:
        """The result of an `is_view` operator without a copy: it shares the memory of `array`, and is recorded."""
        if traces and (tracer := active_tracer()):
            return tracer.view(self, array)
        result = view_of(self.cls, array, array._data.reshape(self.outputs[0].shape))
        if current_state().recording:
            record(self, (array,), (), (array._data, result._data), (array._stamp,) * 2, (result,))
        return result

    def function(self, out: Any) -> Callable[..., Any]:
        """A function that does what `run` does, faster, for `out` of this kind. See `function_maker`."""
        return function_maker(self, out)(self, self.prepared.kernel, *self.outputs)


def _preserved(array: ArrayBase) -> ArrayBase:
    """A copy with the same place on the tape."""
    ctx = array._spec.ctx
    copy = wrap(type(array), backend_of(ctx).guard(array._data.copy)(), ctx)
    copy._entry = place_of(array)
    return copy


def _copy_into(target: ArrayBase, source: ArrayBase) -> None:
    backend = backend_of(target._spec.ctx)
    quiet_context().run(
        backend.guard(backend.xp.copyto), target._data, source._data.reshape(target._spec.shape), "unsafe"
    )
