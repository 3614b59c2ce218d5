"""Calls whose shape is new each time, a step of a large Embedding, and draws between matrix products."""

import itertools

import numpy as np

from benchmarks.workload import Spelled

TITLE = "New shapes, large tables and BLAS"

_LENGTHS = range(2, 4002)
"""More than the caches hold."""
_CALLS = {
    "add": ("x + x", "x + x"),
    "exp": ("m.exp(x)", "m.exp(x)"),
    "mean": ("x.mean()", "x.mean()"),
    "softmax": ("m.softmax(x)", "m.softmax(x, 0)"),
    "normal": ("m.random.normal(shape=len(x))", "m.randn(len(x))"),
    "concat": ("m.concat(x, x, dim=0)", "m.cat([x, x])"),
    "stack": ("m.stack(x, x)", "m.stack([x, x])"),
    "where": ("m.where(x > 0, x, x)", "m.where(x > 0, x, x)"),
    "argmax": ("x.argmax(0)", "x.argmax(0)"),
    "broadcast": ("x[:, None] * x[:2]", "x[:, None] * x[:2]"),
}


def _in_turn(source, module, array):
    call = eval(f"lambda x: {source}", {"m": module})
    arrays = itertools.cycle([array(np.ones(length, np.float32)) for length in _LENGTHS])
    return lambda: call(next(arrays))


def _new_shape(ours, theirs):
    return Spelled(
        f"`{ours}`, for each of {len(_LENGTHS):,} lengths in turn",
        mxsample=lambda mx: _in_turn(ours, mx.nd, mx.nd.array),
        torch=lambda torch: _in_turn(theirs, torch, torch.from_numpy),
    )


def _embedding(rows=200_000, width=64, batch=300):
    ids = np.random.default_rng(0).integers(0, rows, batch)

    def ours(mx):
        table, indices = mx.nd.ones((rows, width)), mx.nd.array(ids, dtype="int64")
        table.attach_grad()

        def step():
            with mx.autograd.record():
                loss = mx.nd.Embedding(indices, table, rows, width).sum()
            loss.backward()
            mx.nd.sgd_update(table, table.grad, lr=1e-3, out=table)

        return step

    def theirs(torch):
        layer, indices = torch.nn.Embedding(rows, width), torch.from_numpy(ids)
        optimizer = torch.optim.SGD(layer.parameters(), 1e-3)
        return lambda: (optimizer.zero_grad(), layer(indices).sum().backward(), optimizer.step())

    return Spelled(f"{batch} rows of {rows:,} x {width}: backward, and a dense SGD step", mxsample=ours, torch=theirs)


def _between_products(side=512, draws=1 << 20):
    def step(product, normal):
        matrix = normal((side, side))
        return lambda: (product(matrix, matrix), normal((draws,)))

    return Spelled(
        f"A product of {side} x {side} matrices, then {draws:,} normals",
        mxsample=lambda mx: step(mx.nd.dot, lambda shape: mx.nd.random.normal(shape=shape)),
        torch=lambda torch: step(torch.mm, torch.randn),
    )


ROWS = {
    **{f"new-shape-{name}": _new_shape(*spellings) for name, spellings in _CALLS.items()},
    "embedding-step": _embedding(),
    "between-products": _between_products(),
}
