"""Running a pure graph on arrays as one call, which autograd records as one node."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from mxsample.engine.backend import backend_of
from mxsample.engine.caches import BoundedCache
from mxsample.engine.dtypes import UINT32
from mxsample.engine.errors import MXNetError
from mxsample.engine.generator import generator
from mxsample.engine.graph import NO_PARAMS, Entry, Node, variable
from mxsample.engine.prepare import quiet_context
from mxsample.engine.spec import Array
from mxsample.engine.state import current_state
from mxsample.ndarray.backward import changed_in_place, copied
from mxsample.ndarray.base import wrap
from mxsample.ndarray.function import FUNCTION
from mxsample.ndarray.memory import has_changed
from mxsample.ndarray.ndarray import NDArray
from mxsample.ndarray.tape import CONSTANT, is_tracked, record
from mxsample.ops.random.tickets import load_key, store_key
from mxsample.symbol.plan.differentiate import dependents, gradients_of
from mxsample.symbol.plan.graphs import Graph, inlined, nodes_of
from mxsample.symbol.plan.lowering import Pure
from mxsample.symbol.plan.plan import Plan

_new = object.__new__


class Compiled:
    """Its results are the graph's outputs and then the new values of the inputs that it changes, of these classes."""

    def __init__(self, pure: Pure, classes: Sequence[type]) -> None:
        self.pure, self.results = pure, [*pure.outputs, *pure.writes.values()]
        self.backend = backend_of(pure.key.spec.ctx)
        self.kinds = [(place, cls, self.results[place].spec) for place, cls in enumerate(classes)]
        self._recorded: BoundedCache[_Recorded] = BoundedCache(16)  # A setting that changes gradients clears it.
        self._run = self.backend.guard(self._forward)

    @cached_property
    def plan(self) -> Plan:
        """That of a call that is not recorded."""
        return Plan(self.pure, (), ())

    def recorded(self, inputs: Sequence[Any]) -> "_Recorded | None":
        wanted = tuple([index for index, array in enumerate(inputs) if is_tracked(array)])
        if not wanted:
            return None
        origin = self._recorded.get(wanted) or self._recorded.put(wanted, _Recorded(self, wanted))
        return origin if origin.places else None

    def __call__(self, inputs: Sequence[Any]) -> list[Any]:
        origin = self.recorded(inputs) if current_state().recording else None
        plan = self.plan if origin is None else origin.likely_plan
        arrays = [array._data for array in inputs]
        outputs = quiet_context().run(self._run, plan, arrays)
        results = []
        for place, cls, spec in self.kinds:
            result: Any = _new(cls)
            result._data, result._spec, result._entry, result._stamp = outputs[place], spec, None, [0]
            results.append(result)
        if origin is not None:
            stamps = [array._stamp for array in inputs] + [[0]] * (len(arrays) - len(inputs))
            stamps += [result._stamp for result in results] + [[0]] * (len(outputs) - len(results))
            for index in self.pure.writes:
                arrays[index], stamps[index] = copied(arrays[index], inputs[index]._spec), [0]
            record(origin, inputs, (plan,), arrays + outputs, stamps, [results[place] for place in origin.places])
        return results

    def _forward(self, plan: Plan, arrays: list[Array]) -> list[Array]:
        """Run on `arrays`, to which the key of the draws is added."""
        draws = self.pure.draws
        if draws:
            first, key = generator.reserve(draws), self.backend.empty((2,), UINT32)
            store_key(key, first)
            arrays.append(key)
        outputs = plan.forward.call(arrays)
        if self.pure.next_key is not None:
            generator.give_back(first, draws, load_key(self.backend, outputs[len(self.results)]))
        return outputs

    def rehearse(self, inputs: Sequence[Any]) -> None:
        """Run all that a call and its backward would, with no effect on any array or on the generator."""
        origin, backend = self.recorded(inputs), self.backend
        plan = self.plan if origin is None else origin.likely_plan

        def run() -> None:
            arrays = [array._data for array in inputs] + [backend.xp.zeros(2, UINT32)] * bool(self.pure.draws)
            arrays += plan.forward.call(arrays)
            heads = [backend.xp.zeros(self.results[index].shape, self.results[index].dtype) for index in plan.heads]
            plan.backward.call([*(arrays[place] for place in plan.saved), *heads])

        quiet_context().run(backend.guard(run))


class _Recorded:
    """What the tape keeps of the calls in which the inputs `wanted` need a gradient, in the place of an EagerCall."""

    op, params = FUNCTION, NO_PARAMS

    def __init__(self, compiled: Compiled, wanted: Sequence[int]) -> None:
        self.compiled, self.wanted, results = compiled, wanted, compiled.results
        recorded = dependents(nodes_of(results), [compiled.pure.inputs[index] for index in wanted])
        self.places = [place for place, entry in enumerate(results) if entry in recorded]
        """The results that are on the tape."""
        self.outputs = tuple(results[place].spec for place in self.places)
        self._plans: dict[tuple[bool, ...], Plan] = {}
        self._uses: Counter[Plan] = Counter()
        self._pullbacks: dict[tuple[bool, ...], tuple[Compiled, list[int], list[int]]] = {}
        if self.places:
            self.likely_plan = self._plan(tuple(spec.dtype.kind == "f" for spec in self.outputs))
            """Only backward knows which results have a head gradient. Forward bets on the commonest case so far."""

    def _seeded(self, present: Sequence[bool]) -> list[bool]:
        given = dict(zip(self.places, present, strict=True))
        return [given.get(place, False) for place in range(len(self.compiled.results))]

    def _plan(self, present: tuple[bool, ...]) -> Plan:
        if present not in self._plans:
            self._plans[present] = Plan(self.compiled.pure, [[index] for index in self.wanted], self._seeded(present))
        return self._plans[present]

    def reads(self, wanted: int, values: Sequence[Any]) -> Sequence[int]:
        return range(len(self.compiled.pure.inputs))

    def pull(self, node: Node, heads: Sequence[Any], create_graph: bool) -> list[tuple[Entry, Any]]:
        _, _, values, arrays, stamps = node.saved
        ran: Plan = values[0]
        present = tuple([head is not None for head in heads])
        if not any(present):
            return [(entry, None) for entry in node.inputs if entry is not CONSTANT]
        plan = None if create_graph else self._plan(present)
        count = len(ran.forward.inputs)
        for place in ran.saved if plan is ran else range(count):
            if has_changed(stamps[place], arrays[place], node.order):
                what = f"input {self.compiled.pure.inputs[place].node.name!r}" if place < count else "a result"
                raise changed_in_place("mx.jit", what)
        given = dict(zip(self.places, heads, strict=True))
        if plan is None:
            return self._pull_recorded(node, present, [head for head in heads if head is not None])
        if plan.gradient_error is not None:
            raise plan.gradient_error.with_traceback(None)
        self._uses[plan] += 1
        if plan is not self.likely_plan and self._uses[plan] > self._uses[self.likely_plan]:
            self.likely_plan = plan

        def run() -> list[Array]:
            # The graph is pure, so a forward that kept the wrong things for this backward can be run again.
            kept = arrays if plan is ran else [*arrays[:count], *plan.forward.call(arrays[:count])]
            return plan.backward.call([*[kept[place] for place in plan.saved], *[given[i] for i in plan.heads]])

        gradients = dict(zip(plan.nonzero, self.compiled.backend.guard(run)(), strict=True))
        return [(node.inputs[self.wanted[group]], gradients.get(group)) for group in plan.reached]

    def _pull_recorded(self, node: Node, present: tuple[bool, ...], heads: Sequence[Any]) -> list[tuple[Entry, Any]]:
        """The gradient as a call of another graph, which is recorded in its turn."""
        if present not in self._pullbacks:
            self._pullbacks[present] = self._pullback(present, type(heads[0]))
        compiled, nonzero, reached = self._pullbacks[present]
        _, _, _, arrays, stamps = node.saved
        count, ctx = len(compiled.pure.inputs) - len(heads), compiled.backend.ctx
        inputs = [wrap(NDArray, data, ctx, stamp) for data, stamp in zip(arrays[:count], stamps, strict=False)]
        for array, entry in zip(inputs, node.inputs, strict=False):
            array._entry = None if entry is CONSTANT else entry
        gradients = dict(zip(nonzero, compiled([*inputs, *heads]), strict=True))
        return [(node.inputs[index], gradients.get(index)) for index in reached]

    def _pullback(self, present: tuple[bool, ...], cls: type) -> tuple[Compiled, list[int], list[int]]:
        pure, results = self.compiled.pure, self.compiled.results
        given = [*pure.inputs, *[pure.key] * bool(pure.draws)]
        inputs = [variable(entry.spec, name=entry.node.name) for entry in given]
        heads = [
            variable(entry.spec) if flag else None for entry, flag in zip(results, self._seeded(present), strict=True)
        ]
        try:
            found = gradients_of(inlined(Graph(given, results), inputs), heads, [inputs[i] for i in self.wanted])
        except MXNetError as error:
            raise error.within("backward of mx.jit") from None
        reached = [index for index in self.wanted if inputs[index] in found]
        gradients = {index: gradient for index in reached if (gradient := found[inputs[index]])}
        pullback = Pure(
            [*inputs, *filter(None, heads)], list(gradients.values()), {}, (), variable(pure.key.spec), 0, None
        )
        return Compiled(pullback, [cls] * len(gradients)), list(gradients), reached
