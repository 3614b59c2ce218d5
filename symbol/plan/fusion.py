"""Rewriting typed nodes so that fewer kernels run: each group, and each loop that allows it, becomes one node.

On the cpu such a node runs its nodes one by one until its kernel is compiled. It does so too when the kernel finds a
bad value, which is how the refusal comes to name the node, the position and the step.
"""

import functools
import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

from mxsample.engine.cpu.background import Compilation, until_compiled
from mxsample.engine.graph import Entry, Node, variable
from mxsample.engine.inference import same_shape
from mxsample.engine.kernels.language import BufferOf
from mxsample.engine.params import Params
from mxsample.engine.prepare import Call, Prepared
from mxsample.engine.regions.kernels import kernel_of
from mxsample.engine.regions.loops import LIKELY_STEPS
from mxsample.engine.regions.region import Region
from mxsample.engine.registry import Compute, Kernel, Operator
from mxsample.symbol.plan.graphs import Graph, Renaming, nodes_of, operator_of, outputs_of
from mxsample.symbol.plan.grouping import Group, expanded, grouped
from mxsample.symbol.plan.loop_kernels import loop_of
from mxsample.symbol.plan.loops import LOOPS, changed
from mxsample.symbol.plan.schedule import Schedule
from mxsample.symbol.plan.simplify import find_constants, find_views

_LARGEST_LITERAL = 8
_LARGEST_UNFUSED = 1 << 26
"""Beyond this many elements, the arrays between the nodes would take too much memory to go on without the kernel."""
_MOST_SMALL_NODES, _SMALL = 30_000, 1024
"""Fusing more nodes than this, on small arrays, would add seconds to binding and take hundreds of kernels."""
_NS_PER_NODE, _SLOWDOWN_UNFUSED = 3000, 4


def fuse(nodes: Sequence[Node], kept: Collection[Entry]) -> tuple[list[Node], dict[Entry, Entry]]:
    """The nodes to run in the place of `nodes`, and the new entry for each of the `kept` ones."""
    if len(nodes) > _MOST_SMALL_NODES and all(spec.size < _SMALL for node in nodes for spec in node.specs):
        return list(nodes), {}
    nodes, wanted = expanded(nodes, list(kept))
    owners, new = find_views(nodes), Renaming()
    run_once = {node for node in find_constants(nodes) if node.inputs}

    def current(entry: Entry) -> Entry:
        return new[owners[entry]].reshape(entry.shape)

    for item in grouped(nodes, wanted, owners, run_once):
        if isinstance(item, Group) and len(item.members) > 1:
            node, results = _region_node(item, owners), item.stored
        else:
            node = item.nodes[0] if isinstance(item, Group) else item
            results = outputs_of(node)
            if all(entry in new for entry in results):  # Its outputs fell into several groups.
                continue
            node = _loop_node(node) if operator_of(node) in LOOPS else node
        copy = Node(node.op, node.params, [current(entry) for entry in node.inputs], node.specs, name=node.name)
        for old, entry in zip(results, outputs_of(copy), strict=True):
            new.setdefault(old, entry)
    moved = dict(zip(kept, map(current, wanted), strict=True))
    return nodes_of(moved.values()), moved


def _region_node(group: Group, owners: Renaming) -> Node:
    members = {member.entry for member in group.members}
    inputs = list(dict.fromkeys(owners[e] for node in group.nodes for e in node.inputs if owners[e] not in members))
    inner = Renaming({entry: variable(entry.spec, name=entry.node.name) for entry in inputs})
    for node in group.nodes:
        inner.update({entry: inner[owners[entry]].reshape(entry.shape) for entry in node.inputs})
        inner.copy_node(node)
    body = Graph(inner.all(inputs), inner.all(group.stored))
    params = Params(body=body, region=group.region(), names=[*inputs, *group.stored])
    return Node(_REGION, params, inputs, [entry.spec for entry in group.stored])


def _loop_node(node: Node) -> Node:
    loop = loop_of(node)
    if loop is None:
        return node
    return Node(_LOOP, changed(node.params, loop=loop, stepwise=node.op), node.inputs, node.specs, name=node.name)


def _with_stand_in(call: Call, build: Callable[[], Kernel], stand_in: Callable[[], Kernel], call_ns: float) -> Kernel:
    """The kernel that `build` compiles, which returns true to refuse. The stand-in is made only if it is needed."""
    slow = functools.cache(stand_in)

    def run_slowly(*arrays: Any) -> Any:
        return slow()(*arrays)

    def bind(kernel: Kernel) -> Kernel:
        return lambda *arrays: kernel(*arrays) and run_slowly(*arrays)

    if call.backend.ctx.device_type == "gpu":
        return bind(build())
    # A graph that runs twice will probably run often, so its second run looks in the disk cache.
    return until_compiled(run_slowly, call_ns, Compilation(build, worth_loading_ns=call_ns), bind)


def _run_region(call: Call) -> Kernel:
    region: Region = call.params.region
    body, signature = call.params.body, {entry: BufferOf(entry.dtype) for entry in call.params.names}

    def node_by_node() -> Kernel:
        run = Schedule(body.inputs, body.outputs).run
        return lambda *arrays: run(arrays, ())

    call_ns = len(body.nodes) * _NS_PER_NODE + region.size * region.cost_ns * _SLOWDOWN_UNFUSED
    build = functools.partial(kernel_of, region, signature, call.backend, _LARGEST_LITERAL)
    return _with_stand_in(call, build, node_by_node, call_ns if region.size <= _LARGEST_UNFUSED else math.inf)


def _run_loop(call: Call) -> Kernel:
    params = call.params

    def step_by_step() -> Kernel:
        return Prepared(params.stepwise, params, call.inputs, call.outputs, call.requests).kernel

    step_ns = len(params.body.nodes) * _NS_PER_NODE + params.loop.step_ns * _SLOWDOWN_UNFUSED
    steps = min(params.length, LIKELY_STEPS) if params.loop.stops_early else params.length
    return _with_stand_in(call, lambda: params.loop.compile(call.backend), step_by_step, steps * step_ns)


def _operator(name: str, doc: str, compute: Compute) -> Operator:
    """Only `fuse` makes its nodes, which are born with their specs, so it is not in the registry."""
    return Operator(
        name,
        doc=doc,
        inputs=(),
        num_outputs=lambda params: len(params.body.outputs),
        infer_shape=same_shape,
        cpu=compute,
        gpu=compute,
    )


_REGION = _operator("_region", "Several operators as one kernel.", _run_region)
_LOOP = _operator("_compiled_loop", "A whole loop as one kernel.", _run_loop)
