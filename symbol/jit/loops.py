"""`foreach`, `while_loop` and `cond` in a traced function. Each traces its functions once, and adds one node."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mxsample.engine.dtypes import FLOAT32
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, variable, zeros
from mxsample.engine.prepare import in_mode
from mxsample.engine.registry import get_op
from mxsample.engine.spec import Spec, spec_of
from mxsample.engine.state import current_state
from mxsample.ndarray.base import ArrayBase
from mxsample.ndarray.control import Arrays, Step, check_predicate, length_of
from mxsample.ndarray.indexing import keeps_an_axis
from mxsample.symbol.control import wiring
from mxsample.symbol.control.wiring import Parameters, Part, cut_out, keeping
from mxsample.symbol.jit.handles import Status, TracingError, Value
from mxsample.symbol.jit.recorder import Recorder, as_recorded, caller_name
from mxsample.symbol.plan.graphs import outputs_of
from mxsample.symbol.plan.loops import slice_of, stack_of


def _status() -> Status:
    """That of whatever goes into a body or comes out of one."""
    return Status.RECORDED if current_state().recording else Status.CUT


def _differ(first: Any, second: Any) -> bool:
    return (first._spec.shape, first._spec.dtype) != (second._spec.shape, second._spec.dtype)


class Loops(Recorder):
    kind = ArrayBase

    def _entry_of(self, array: Any) -> Entry:
        value = self.value_of(array)
        return as_recorded(value) if current_state().recording else value.entry

    def _part(self, build: Callable[[Arrays], Arrays], own: Mapping[Entry, Any], must_use: bool = True) -> Any:
        """Trace `build` on an array for each variable in `own`. Returns the subgraph, and the arrays that it gave."""
        with self.inner_scope() as scope:
            results = build([self.new_array(type(like), Value(entry, _status())) for entry, like in own.items()])
            assert self.ctx is not None
            # MXNet's nodes need an output, though a body may have only effects.
            outputs = [*map(self._entry_of, results)] or [zeros(spec_of((), FLOAT32, self.ctx))]
            outputs = keeping(outputs, [*scope.effects, *(own if must_use else ())], scope.since)
        return cut_out(outputs, list(own), scope.since), results

    def _step(self, caller: str, step: Step, data: Mapping[Entry, Any], states: Mapping[Entry, Any]) -> Any:
        def build(arrays: Arrays) -> Arrays:
            pairs = zip(arrays, data.values(), strict=False)
            slices = [row.reshape(1) if not row.shape and keeps_an_axis(whole) else row for row, whole in pairs]
            outputs, news = step(slices, arrays[len(data) :])
            if any(memory.version and not memory.is_variable for memory in [self.handle_of(x).memory for x in slices]):
                raise TracingError("the body of foreach changes its slice of the data in place: write x = x + y")
            for index, (old, new) in enumerate(zip(states.values(), news, strict=True)):
                if _differ(old, new):
                    raise ArgumentError(
                        f"{caller}: state {index} is {old._spec} before a step, but {new._spec} after it: "
                        "start it in the shape and the dtype that it keeps"
                    )
            return [*outputs, *news]

        return self._part(build, {**data, **states})

    def _results(
        self, operator: str, built: tuple[Parameters, list[Entry]], specs: Sequence[Spec], likes: Arrays
    ) -> list[Any]:
        op, (given, inputs) = get_op(operator), built
        params = in_mode(op, op.parse(given), current_state().training)
        node = Node(op, params, inputs, specs, name=caller_name(operator))
        self.note_effects(node)
        pairs = zip(likes, outputs_of(node), strict=False)
        return [self.new_array(type(like), Value(entry, _status())) for like, entry in pairs]

    def _loop(self, operator: str, built: Any, body: Part, likes: Arrays, length: int) -> tuple[Arrays, Arrays]:
        count = built[0]["num_out_data"]
        specs = [stack_of(e.spec, length) if i < count else e.spec for i, e in enumerate(body[0].outputs)]
        results = self._results(operator, built, specs, likes)
        return results[:count], results[count:]

    def _inputs(self, own: Mapping[Entry, Any]) -> dict[Entry, Entry]:
        """For each variable, the entry that feeds it."""
        return {entry: self._entry_of(array) for entry, array in own.items()}

    def foreach(self, step: Step, data: Arrays, states: Arrays) -> tuple[Arrays, Arrays]:
        length = length_of(data)
        slices = {variable(slice_of(array._spec)): array for array in data}
        carried = {variable(array._spec): array for array in states}
        inputs, versions = (self._inputs(slices), self._inputs(carried)), self._versions(data)
        body, results = self._step("foreach", step, slices, carried)
        if versions != self._versions(data):
            raise TracingError("the body of foreach changes its data in place: loop over a copy")
        given, entries = wiring.foreach_of(body, *inputs)
        return self._loop(wiring.FOREACH, (given | {"scalar_slices": True}, entries), body, results, length)

    def _versions(self, arrays: Arrays) -> list[int]:
        return [self.handle_of(array).memory.version for array in arrays]

    def while_loop(self, test: Callable[[Arrays], Any], step: Step, states: Arrays, most: int) -> Any:
        def predicate(arrays: Arrays) -> Arrays:
            result = test(arrays)
            check_predicate("while_loop", result)
            return [result if isinstance(result, ArrayBase) else states[0]._front._full((), self.ctx, "bool", result)]

        carried = {variable(array._spec): array for array in states}
        inputs = self._inputs(carried)
        condition, _ = self._part(predicate, carried, must_use=False)
        body, results = self._step("while_loop", step, {}, carried)
        return self._loop(wiring.WHILE_LOOP, wiring.while_loop_of(condition, body, inputs, most), body, results, most)

    def cond(self, predicate: Any, if_true: Callable[[], Arrays], if_false: Callable[[], Arrays]) -> Arrays:
        check_predicate("cond", predicate)
        if not isinstance(predicate, ArrayBase):
            return if_true() if predicate else if_false()
        condition, _ = self._part(lambda _: [predicate], {})
        (first, results), (second, others) = self._part(lambda _: if_true(), {}), self._part(lambda _: if_false(), {})
        for index, (one, other) in enumerate(zip(results, others, strict=True)):
            if _differ(one, other):
                raise ArgumentError(f"cond: result {index} is {one._spec} in then_func, but {other._spec} in else_func")
        specs = [entry.spec for entry in first[0].outputs]
        return self._results(wiring.COND, wiring.cond_of(condition, first, second), specs, results)
