"""`foreach`, `while_loop` and `cond` for symbols. Each calls its functions once and adds one node."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

from mxsample.engine.graph import Entry, Node, clock
from mxsample.engine.registry import get_op
from mxsample.ndarray import control
from mxsample.ndarray.control import Arrays, Step
from mxsample.symbol.compose import SymbolBase, add_node, single_entry
from mxsample.symbol.control import wiring
from mxsample.symbol.control.wiring import Parameters, Part, cut_out, keeping
from mxsample.symbol.nodes import visible_outputs
from mxsample.symbol.symbol import Symbol


def _entries(what: str, symbols: Arrays) -> list[Entry]:
    return [single_entry(what, symbol) for symbol in symbols]


class _Symbolic:
    kind: type = SymbolBase

    def __init__(self, name: str | None) -> None:
        self.name = name
        self.cls: Any = Symbol

    def _variables(self, what: str, symbols: Arrays) -> dict[Entry, Entry]:
        """The input for each of some new variables."""
        self.cls = next((type(symbol) for symbol in symbols if symbol._is_numpy), self.cls)
        entries = _entries(what, symbols)
        return {Node(None, name=f"{what}-{index}", attrs={}).output: entry for index, entry in enumerate(entries)}

    def _symbols(self, entries: Any) -> list[Symbol]:
        return [self.cls([entry]) for entry in entries]

    def _part(self, build: Callable[[], Arrays], own: Sequence[Entry] = (), kept: Sequence[Entry] = ()) -> Part | None:
        since = clock()
        symbols = build()
        outputs = _entries("a result", symbols)
        self.cls = next((type(symbol) for symbol in symbols if symbol._is_numpy), self.cls)
        return cut_out(keeping(outputs, kept, since), own, since) if outputs else None

    def _step(self, step: Step, data: Any, states: Any) -> Part | None:
        own = [*data, *states]
        return self._part(lambda: [*chain(*step(self._symbols(data), self._symbols(states)))], own, own)

    def _outputs(self, operator: str, given: Parameters, inputs: Sequence[Entry]) -> list[Symbol]:
        node = add_node(get_op(operator), operator, self._symbols(inputs), given | {"name": self.name})
        return self._symbols(visible_outputs(node))

    def foreach(self, step: Step, data: Arrays, states: Arrays) -> tuple[Arrays, Arrays]:
        slices, carried = self._variables("data", data), self._variables("state", states)
        if (body := self._step(step, slices, carried)) is None:
            return [], []
        given, inputs = wiring.foreach_of(body, slices, carried)
        given |= {"scalar_slices": True} if self.cls._is_numpy else {}
        outputs = self._outputs(wiring.FOREACH, given, inputs)
        return outputs[: given["num_out_data"]], outputs[given["num_out_data"] :]

    def while_loop(self, test: Callable[[Arrays], Any], step: Step, states: Arrays, most: int) -> Any:
        carried = self._variables("state", states)
        condition, body = self._part(lambda: [test(self._symbols(carried))], [*carried]), self._step(step, (), carried)
        assert condition and body
        given, inputs = wiring.while_loop_of(condition, body, carried, most)
        outputs = self._outputs(wiring.WHILE_LOOP, given, inputs)
        return outputs[: given["num_out_data"]], outputs[given["num_out_data"] :]

    def cond(self, predicate: Any, if_true: Callable[[], Arrays], if_false: Callable[[], Arrays]) -> Arrays:
        condition, first, second = map(self._part, (lambda: [predicate], if_true, if_false))
        if not (condition and first and second):
            return []
        return self._outputs(wiring.COND, *wiring.cond_of(condition, first, second))


def foreach(body: Callable[[Any, Any], Any], data: Any, init_states: Any, name: str = "foreach") -> tuple[Any, Any]:
    """A loop that calls `body(data[i], states)` along the first axis, and gives (stacked outputs, final states).

    `body` returns (outputs, new states). Data, states and outputs are each a symbol, or nested lists of symbols.
    """
    return control.run_foreach(_Symbolic(None if name == "foreach" else name), body, data, init_states)


def while_loop(cond: Any, func: Any, loop_vars: Any, max_iterations: Any = None, name: str = "while_loop") -> Any:
    """A loop that calls `func(*loop_vars)` while `cond(*loop_vars)` is true, and gives (stacked outputs, loop_vars).

    `func` returns (outputs, new loop_vars). `max_iterations` is required: the loop ends there, and each stacked output
    has so many rows, of which those beyond the last step are zeros.
    """
    runner = _Symbolic(None if name == "while_loop" else name)
    return control.run_while_loop(runner, cond, func, loop_vars, max_iterations)


def cond(pred: Any, then_func: Callable[[], Any], else_func: Callable[[], Any], name: str = "cond") -> Any:
    """`then_func()` if the one element of `pred` is not zero, and otherwise `else_func()`. Only one of them runs."""
    return control.run_cond(_Symbolic(None if name == "cond" else name), pred, then_func, else_func)
