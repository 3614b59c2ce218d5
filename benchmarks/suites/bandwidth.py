"""The least that a headline row can take: the time to read its input once and to allocate and write its result."""

import numpy as np

from benchmarks.workload import Spelled

M = 1_000_000


def floor(read=0, written=0):
    """Sizes count 4-byte elements. NumPy has one thread and PyTorch all, and the quicker is the floor."""

    def on_numpy(rng):
        source = np.ones(max(read, 1), np.uint32)
        return lambda: (source.max(), np.empty(written, np.float32).fill(1))

    def on_torch(torch):
        source = torch.ones(read)
        return lambda: (source.sum(), torch.empty(written).fill_(1))

    return Spelled(f"read {4 * read:,} bytes, write {4 * written:,}", numpy=on_numpy, torch=on_torch)


ROWS = {
    "categorical-vocabulary": floor(read=64 * 50_257),
    "categorical-wide": floor(read=4096 * 1000),
    "categorical-backward": floor(read=4096 * 1000, written=4096 * 1000),
    "bernoulli": floor(read=4 * M, written=4 * M),
    **dict.fromkeys(("uniform", "normal", "exponential", "randint"), floor(written=4 * M)),
    **dict.fromkeys(("logits", "top-k", "top-p"), floor(read=64 * 50_257)),
}
