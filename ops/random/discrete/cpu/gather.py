"""Reading a broadcast parameter for consecutive draws, on the cpu."""

from mxsample.engine.kernels.language import Buffer, Index, device_routine
from mxsample.ops.random.discrete.batches import first_source

GATHER_MARGIN = 8
"""How many elements `gather` may write beyond its count."""


@device_routine
def gather(parameter: Buffer, repeat: Index, size: Index, first: Index, count: Index, values: Buffer) -> None:
    """Write the element of each of `count` draws from number `first` on."""
    source, left = first_source(first, repeat, size)
    done = 0
    while done < count:
        if repeat == 1 and size > 1:
            length = min(size - source, count - done)
            for i in range(length):
                values[done + i] = parameter[source + i]
            done, source = done + length, 0
        else:
            length, value = min(left, count - done) if size > 1 else count, parameter[source]
            for start in range(done, done + length, GATHER_MARGIN):  # Whole vectors leave no slow remainder loop.
                for i in range(GATHER_MARGIN):
                    values[start + i] = value
            done, source, left = done + length, source + 1 if source + 1 < size else 0, repeat
