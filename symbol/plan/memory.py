"""Planning memory from liveness: values whose lives do not overlap share a block."""

from collections import defaultdict
from collections.abc import Container, Sequence
from typing import NamedTuple

from mxsample.engine.graph import Entry, Node


class Step(NamedTuple):
    """A node that runs. `reads` and `writes` are owners of memory."""

    node: Node
    requests: tuple[str, ...]
    reads: Sequence[Entry]
    writes: Sequence[Entry]
    overwritable: Sequence[Entry]
    """The reads whose memory the result may take over."""


class Blocks(NamedTuple):
    number_of: dict[Entry, int]
    nbytes: list[int]


def plan_memory(steps: Sequence[Step], placed: Container[Entry], reuse: bool) -> Blocks:
    """A block for each value that the steps write, except those `placed` elsewhere.

    A block is reused within one power of two of its size, so that no value takes more than twice what it needs.
    """
    last_use = {entry: step for step in steps for entry in (*step.writes, *step.reads)} if reuse else {}
    blocks = Blocks({}, [])
    free: defaultdict[int, list[int]] = defaultdict(list)
    for step in steps:
        ending = {entry: None for entry in step.reads if entry in blocks.number_of and last_use.get(entry) is step}
        for entry in step.writes:
            if entry in placed:
                continue
            nbytes = entry.spec.nbytes
            overwritten = next((read for read in step.overwritable if read in ending), None)
            if overwritten is not None:
                del ending[overwritten]
                number = blocks.number_of[overwritten]
            elif free[nbytes.bit_length()]:
                number = free[nbytes.bit_length()].pop()
            else:
                number = len(blocks.nbytes)
                blocks.nbytes.append(0)
            blocks.number_of[entry] = number
            blocks.nbytes[number] = max(blocks.nbytes[number], nbytes)
            if last_use.get(entry) is step:
                ending[entry] = None
        for entry in ending:
            free[entry.spec.nbytes.bit_length()].append(blocks.number_of[entry])
    return blocks
