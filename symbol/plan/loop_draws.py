"""Index draws from the rows of a fixed table, as a Markov chain makes them.

Written out, each step copies the rows and adds them up. A compiled loop adds up each row only once, and then finds the
same draws in a time that does not grow with the number of classes.
"""

from dataclasses import replace

from mxsample.engine.dtypes import BOOL, FLOATS
from mxsample.engine.graph import Entry, Node
from mxsample.engine.kernels.devices import on_device
from mxsample.engine.regions.terms import Routine
from mxsample.engine.registry import get_op
from mxsample.ops.random import categorical
from mxsample.symbol.plan.graphs import Graph, Renaming, operator_of
from mxsample.symbol.plan.loops import Loop, changed

_ROW_INDICES = ("array",), ("array", (None, None, None))
_LARGEST_TABLE = 1 << 20
_LEAST_VISITS = 8
"""Tabulating a row takes as long as so many draws from it."""

DRAW_FROM_TABLE = replace(get_op("_sample_categorical"), name="_draw_from_table", formula=None)
"""Its inputs are the table, the chosen rows and a key. Only a loop's kernel runs it, by `table_routine`."""


def table_routine(node: Node) -> Routine:
    serial = on_device(node.output.spec.ctx, categorical.__name__, "serial")
    return serial.table_routine(*node.inputs[0].shape, node.output.spec.size, node.params.steps)


def with_draws_from_tables(loop: Loop) -> Graph:
    """The loop's body, with `DRAW_FROM_TABLE` wherever that pays."""
    found = {node: inputs for node in loop.body.nodes if (inputs := _table_and_rows(node, loop))}
    if not found:
        return loop.body
    new = Renaming()
    for node in loop.body.nodes:
        new.copy_node(node)
        if node in found:
            params = changed(node.params, steps=loop.params.length)
            new[node.output] = Node(DRAW_FROM_TABLE, params, new.all(found[node]), node.specs).output
    return Graph(loop.body.inputs, new.all(loop.body.outputs))


def _table_and_rows(draw: Node, loop: Loop) -> list[Entry] | None:
    if operator_of(draw) != "_sample_categorical" or draw.params.get_prob or draw.inputs[-1].shape != (2,):
        return None
    (take, _), key = draw.inputs[0], draw.inputs[-1]
    takes_rows = operator_of(take) in ("take", "_npi_take") and take.params.axis == 0
    if takes_rows or (operator_of(take) == "_index" and take.params.index in _ROW_INDICES):
        table, chosen = take.inputs
    elif operator_of(take) == "Embedding":
        chosen, table = take.inputs
    else:
        return None
    spec, draws = table.spec, draw.output.spec.size
    suits = spec.ndim == 2 and spec.dtype in FLOATS and chosen.dtype != BOOL and chosen.spec.size == draws
    if not suits or table not in loop.captured or spec.ctx.device_type == "gpu" or not draw.params.keyed:
        return None
    pays = spec.size <= _LARGEST_TABLE and draws * loop.params.length >= _LEAST_VISITS * spec.shape[0]
    return [table, chosen, key] if pays else None
