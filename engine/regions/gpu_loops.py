"""A loop's kernel for the gpu: a thread takes one lane through all the steps."""

from collections.abc import Callable
from typing import Any

from mxsample.engine.backend import Backend
from mxsample.engine.errors import MXNetError
from mxsample.engine.gpu import threads
from mxsample.engine.kernels.codegen import indented
from mxsample.engine.kernels.language import BufferOf
from mxsample.engine.regions.gpu import GpuSource, element_lines
from mxsample.engine.regions.loops import LoopKernel
from mxsample.engine.regions.region import Region
from mxsample.engine.regions.source import type_source


def _share(loop: LoopKernel, variable: str, size: int, count: int) -> list[str]:
    """The head of a loop over this lane's share of `count` items, of a region or an array of this size."""
    if not loop.has_lanes(size):
        return [f"for {variable} in range({count}):"]
    each = count // loop.lanes
    return [f"for {variable}_in_lane in range({each}):", f"    {variable} = lane * {each} + {variable}_in_lane"]


def _region_lines(source: GpuSource, loop: LoopKernel, region: Region) -> list[str]:
    before, lines, values = element_lines(source, region)
    lines += [f"{source.names[name]}[index] = {values[term]}" for name, term in region.stores.items()]
    if region.blocks is None:
        return [*before, *_share(loop, "index", region.size, region.size), *indented(lines)]
    (outer, count, inner), opening, closing = region.blocks, [], []
    for name, fold in region.folds.items():
        total = source.fresh("total")
        opening.append(f"{total} = {source.number(fold.fold.start, fold.dtype)}")
        lines.append(source.merge(fold, total, values[region.arguments_of(fold)[0]]))
        closing.append(source.finish(name, fold, "unit", total))
    lines = [f"index = (unit // {inner} * {count} + row) * {inner} + unit % {inner}", *lines]
    body = [*opening, f"for row in range({count}):", *indented(lines), *closing]
    return [*before, *_share(loop, "unit", region.size, outer * inner), *indented(body)]


def loop_kernel(loop: LoopKernel, backend: Backend) -> Callable[..., Any]:
    source, body, step = GpuSource({name: f"captured{place}" for place, name in enumerate(loop.captured)}), [], []
    for kind, names in (("data", loop.slices), ("stack", loop.stacked)):
        for place, name in enumerate(names):
            source.names[name] = source.fresh("slice")
            step.append(f"{source.names[name]} = {kind}{place} + step * {source.integer(loop.specs[name].size)}")
    for name in loop.written:
        if name not in source.names:  # A lane's part of an array is the thread's own, and is indexed as the whole is.
            spec, source.names[name] = loop.specs[name], source.fresh("array")
            width = spec.size // loop.lanes if loop.has_lanes(spec.size) else spec.size
            memory = source.applied(threads.local_buffer, type_source(spec.dtype), str(width))
            body.append(f"{source.names[name]} = {memory}" + f" + lane * -{width}" * loop.has_lanes(spec.size))
    for region in loop.statements:
        assert isinstance(region, Region)
        step += _region_lines(source, loop, region)

    def copies(target: str, origin: str) -> list[str]:
        lines = []
        for place, name in enumerate(loop.states):
            pair = (each.format(place, source.names[name]) for each in (target, origin))
            lines += _share(loop, "index", loop.specs[name].size, loop.specs[name].size)
            lines.append("    {}[index] = {}[index]".format(*pair))
        return lines

    length = source.number(loop.length)
    step.insert(0, f"step = {length} - 1 - count" if loop.reverse else "step = count")
    body += [*copies("{1}", "first{0}"), f"for count in range({length}):", *indented(step), *copies("final{0}", "{1}")]
    span = f"{source.call(threads.grid_index)}, {source.number(loop.lanes)}, {source.call(threads.grid_stride)}"
    types = {argument: BufferOf(loop.specs[name].dtype) for argument, name in loop.arguments().items()}
    launch = source.launcher("loop", types, [f"for lane in range({span}):", *indented(body)], loop.lanes, backend)
    if not source.flags:
        return launch

    def run(*arrays: Any) -> bool:
        backend.guard(lambda: None)()  # What earlier nodes have refused comes first.
        try:
            backend.guard(launch)(*arrays)
        except MXNetError:
            return True
        return False

    return run
