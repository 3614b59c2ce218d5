"""An eager call: a prepared call together with allocating its results, `out=` and recording."""

from collections.abc import Callable, Sequence
from typing import Any

from mxsample.engine.backend import backend_of
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.generator import generator
from mxsample.engine.graph import clock
from mxsample.engine.kernels.codegen import generate_function, indented, listed
from mxsample.engine.params import ARRAY, INTEGER, NUMBER, REAL
from mxsample.engine.prepare import Prepared, quiet_context, values_of
from mxsample.engine.resources import TICKET
from mxsample.engine.spec import Array
from mxsample.engine.state import current_state
from mxsample.ndarray.base import ArrayBase, view_of, wrap
from mxsample.ndarray.memory import note_write, overlap
from mxsample.ndarray.tape import assign_recorded, check_takes_records, check_writable, is_tracked, place_of, record
from mxsample.ndarray.tracing import active_tracer, traces

_MAX_UNROLLED_ARRAYS = 12
_ALREADY_PARSED = ((float, REAL), (float, NUMBER), (int, NUMBER), (int, INTEGER))


class EagerCall:
    def __init__(self, prepared: Prepared, cls: type[ArrayBase]) -> None:
        self.prepared, self.cls = prepared, cls
        self.op, self.params, self.outputs = prepared.op, prepared.params, prepared.outputs
        self.visible = self.op.count_visible_outputs(self.params)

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
                results.append(wrap(self.cls, prepared.backend.empty(spec.shape, spec.dtype), ctx))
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
        """A function of every input that the operator declares, its VALUE and OPERAND parameters, `key` and `out`.

        A variadic operator's inputs come as one tuple. The usual cases of the general path are unrolled.
        """
        source = _Source(self)
        prepared, arrays = self.prepared, len(source.inputs) + len(self.outputs)
        if arrays > _MAX_UNROLLED_ARRAYS or (out is None and self.op.mutates):
            source.general()
        elif out is None:
            source.into_new_arrays()
        else:
            if getattr(out, "_spec", None) is self.outputs[0] and len(self.outputs) == 1 and not prepared.refuses_late:
                source.into_out()
            source.general()
        function = source.define()
        function.call = self
        return function


class _Source:
    """The lines of an EagerCall's function. Local names that start with an underscore cannot clash with arguments."""

    def __init__(self, call: EagerCall) -> None:
        self.call, self.prepared, op = call, call.prepared, call.op
        backend = self.prepared.backend
        self.scope: dict[str, Any] = {
            "_self": call,
            "_MXNetError": MXNetError,
            "_ARRAY": ARRAY,
            "_empty": backend.empty,
            "_kernel": backend.guard(self.prepared.kernel),
            "_quiet": quiet_context,
            "_state": current_state,
            "_new": object.__new__,
            "_cls": call.cls,
            "_record": record,
            "_temp": backend.temp,
            "_take": generator.take,
            "_no_keys": backend.no_keys,
            "_clock": clock,
            "_note_write": note_write,
            "_overlap": overlap,
            "_traces": traces,
            "_tracer": active_tracer,
        }
        self.lines: list[str] = []
        self.values = []
        for param, value in zip(op.value_params, values_of(op, call.params), strict=True):
            self.values.append("_ARRAY" if value is ARRAY else param.name)
            if value is not ARRAY:
                self.scope[f"_parse_{param.name}"] = param.parse
                parse = f"{param.name} = _parse_{param.name}({param.name})"
                if (value.__class__, param.kind) in _ALREADY_PARSED:
                    parse = f"if {param.name}.__class__ is not {value.__class__.__name__}: {parse}"
                self.lines.append(parse)
        self.inputs = op.input_names(call.params)
        self.num_gathered = call.params.num_args if op.variadic else 0
        self.inputs[: self.num_gathered] = [f"_arrays[{index}]" for index in range(self.num_gathered)]
        self.data = [f"{name}._data" for name in self.inputs]
        inputs = ["*_arrays"] * op.variadic + self.inputs[self.num_gathered :]
        self.arguments = f"({listed(inputs)}), ({listed(self.values)}), out"
        self.lines.append(f"if _traces and _tracer(): return _tracer().call(_self, {self.arguments})")

    def define(self) -> Any:
        op = self.call.op
        arguments = [*(["_arrays"] if op.variadic else op.inputs), *(param.name for param in op.value_params)]
        refuse = "except _MXNetError as _error: raise _error.within(_self.op.name) from None"
        body = ["try:", *indented(self.lines), refuse]
        return generate_function(f"call_{op.name}", [*arguments, "key=None", "out=None"], body, self.scope)

    def _launch(self, outputs: Sequence[str]) -> str:
        prepared = self.prepared
        stream = f"(0, key._data, {prepared.call.keying})" if prepared.keyed else f"(_take(), _no_keys, {TICKET})"
        resources = [stream] * prepared.draws + ["_temp"] * len(prepared.temp)
        return f"_quiet().run(_kernel, {listed([*prepared.arrange(self.data, self.values), *outputs, *resources])})"

    def general(self) -> None:
        self.lines.append(f"return _self.run({self.arguments})")

    def into_new_arrays(self) -> None:
        lines, outputs = self.lines, [f"_y{index}" for index in range(len(self.call.outputs))]
        for name, spec in zip(outputs, self.call.outputs, strict=True):
            self.scope.update({f"{name}_shape": spec.shape, f"{name}_dtype": spec.dtype, f"{name}_spec": spec})
            lines.append(f"{name} = _empty({name}_shape, {name}_dtype)")
        lines.append(self._launch(outputs))
        results = [f"_r{index}" for index in range(self.call.visible)]
        for result, name in zip(results, outputs, strict=False):
            lines.append(f"{result} = _new(_cls); {result}._data = {name}; {result}._spec = {name}_spec")
            lines.append(f"{result}._entry = None; {result}._stamp = [0]")
        if self.inputs:
            stamps = [f"{name}._stamp" for name in (*self.inputs, *results)] + ["[0]"] * (len(outputs) - len(results))
            groups = (self.inputs, self.values, (*self.data, *outputs), stamps, results)
            lines.append("if _state().recording:")
            lines.append(f" _record(_self, {listed(f'({listed(group)})' for group in groups)})")
        lines.append(f"return {results[0] if len(results) == 1 else f'[{listed(results)}]'}")

    def into_out(self) -> None:
        """Write straight to `out` if nothing is recorded and it surely overlaps no input, except as it may."""
        op = self.call.op
        changed = ["out", *(self.inputs[index] for index in op.mutates)]
        tests = ["not _state().recording"]
        on_host = self.prepared.backend.ctx.device_type != "gpu"
        tests += [f"{name}._data.flags.writeable" for name in changed if on_host]
        for data in self.data:
            # Two NumPy arrays that each own their memory are apart, which is quicker to see than their addresses.
            apart = f"{data} is not _y and {data}.base is _y.base is None or " * on_host + f"not _overlap({data}, _y)"
            tests.append(f"({data} is _y or {apart})" if op.elementwise else f"({apart})")
        self.lines += ["_y = out._data", f"if {' and '.join(tests)}:", f" {self._launch(['_y'])}"]
        for name in changed:
            self.lines += [f" if len({name}._stamp) == 1: {name}._stamp[0] = _clock()", f" else: _note_write({name})"]
        self.lines.append(" return out")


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
