"""Fusing neighbouring steps on large arrays, so that what passes between them stays in the cache.

That covers chains of elementwise operators, softmax into an index draw, and the backward of that pair.
"""

from collections.abc import Container, Iterator, Sequence

from mxsample.engine.cpu.tiling import Cut, is_cut
from mxsample.engine.graph import Entry
from mxsample.symbol.plan.steps import Step


def _runs(steps: Sequence[Step]) -> Iterator[tuple[list[Step], Sequence[Cut]]]:
    """The longest runs of steps that can all be cut in one way, with those ways."""
    run: list[Step] = []
    cuts: Sequence[Cut] = ()
    written: set[Entry] = set()
    for step in steps:
        shared = [cut for cut in cuts if cut in step.cuts and _needs_only_its_tile(step, cut, written)]
        if run and not shared:
            yield run, cuts
            run, written = [], set()
        cuts = shared or step.cuts
        run.append(step)
        written.update(step.writes)
    if run:
        yield run, cuts


def _needs_only_its_tile(step: Step, cut: Cut, written: Container[Entry]) -> bool:
    call = step.prepare().call
    return all(is_cut(call, spec, cut) for read, spec in zip(step.reads, call.inputs, strict=True) if read in written)


def fuse(steps: Sequence[Step], kept: Container[Entry]) -> list[Step]:
    """The steps, with each run as one. `kept` has the values that are wanted once they have all ended."""
    last_reader = {entry: step for step in steps for entry in step.reads}
    fused = []
    for run, cuts in _runs(steps):
        if len(run) == 1:
            fused += run
            continue
        members = set(run)
        written = dict.fromkeys(entry for step in run for entry in step.writes)
        reads = dict.fromkeys(entry for step in run for entry in step.reads if entry not in written)
        writes = [entry for entry in written if entry in kept or last_reader.get(entry, run[0]) not in members]
        fused.append(Step(run[0].node, (), list(reads), writes, cuts=cuts, parts=run))
    return fused
