"""The small calls of an inner loop: arithmetic, indexing, assignment and conversion. Each row is one expression."""

import numpy as np

from benchmarks.workload import Spelled, between

_SMALL = {"a": between(1, 2, (32, 6)), "b": between(1, 2, (32, 6)), "v": between(1, 2, 6), "s": between(1, 2, 1)}
_LARGE = {"table": between(1, 2, (4096, 256)), "other": between(1, 2, (4096, 256))}
_INDICES = {
    "rows": between(0, 32, 32, "int64"),
    "floats": between(0, 32, 32),
    "columns": between(0, 6, 32, "int64"),
    "many": between(0, 4096, 8192, "int64"),
}


def _row(statement, torch=None, front="nd"):
    """The statement is the same for PyTorch unless `torch` spells it. `host` is a NumPy array, and `m` the module."""

    def prepared(source, module, array):
        scope = {name: array(values.copy()) for name, values in {**_SMALL, **_LARGE, **_INDICES}.items()}
        scope.update(m=module, host=_SMALL["a"].astype(np.float64))
        exec(f"def call(a=a, b=b, table=table): {source}", scope)
        return scope["call"]

    def in_mxnet(mx):
        module = getattr(mx, front)
        return prepared(statement, module, lambda values: module.array(values, dtype=values.dtype))

    return Spelled(
        statement,
        mxsample=in_mxnet,
        mxnet=in_mxnet,
        torch=lambda module: prepared(torch or statement, module, module.from_numpy),
    )


ROWS = {
    "add": _row("a + b"),
    "add-row": _row("a + v"),
    "times-number": _row("0.5 * a"),
    "times-int": _row("a * 2"),
    "negate": _row("-a"),
    "compare": _row("a > b"),
    "add-in-place": _row("a += b"),
    "update-row": _row("a[3] += v"),
    "row": _row("a[3]"),
    "element": _row("a[3, 2]"),
    "rows": _row("a[2:9]"),
    "column": _row("a[:, 2]"),
    "gather-rows": _row("a[rows]"),
    "gather-pairs": _row("a[rows, columns]"),
    "gather-list": _row("a[[1, 5]]"),
    "gather-large": _row("table[many]"),
    "gather-floats": _row("a[floats]", "a[floats.long()]"),
    "iterate": _row("[row for row in a]"),
    "set-all": _row("a[:] = b"),
    "set-number": _row("a[3] = 0.5"),
    "set-host": _row("a[:] = host", "a[:] = m.from_numpy(host)"),
    "set-pairs": _row("a[rows, columns] = 1"),
    "set-large": _row("table[:] = other"),
    "array": _row("m.array(host)", "m.tensor(host, dtype=m.float32)"),
    "array-list": _row("m.array([1, 2, 3])", "m.tensor([1., 2., 3.])"),
    "zeros": _row("m.zeros((32, 6))"),
    "asnumpy": _row("a.asnumpy()", "a.numpy().copy()"),
    "asscalar": _row("s.asscalar()", "s.item()"),
    "reshape": _row("a.reshape(-1, 3)"),
    "transpose": _row("a.T", "a.T.contiguous()"),
    "astype": _row("a.astype('int32')", "a.int()"),
    "copy": _row("a.copy()", "a.clone()"),
    "detach": _row("a.detach()"),
    "maximum": _row("m.maximum(a, b)"),
    "np-add": _row("a + b", front="np"),
    "np-exp": _row("m.exp(a)", front="np"),
    "np-multiply": _row("m.multiply(a, b)", front="np"),
    "np-sum": _row("a.sum(axis=1)", front="np"),
    "np-argmax": _row("a.argmax(1)", front="np"),
    "np-new-axis": _row("v[:, None]", front="np"),
    "np-ellipsis": _row("a[..., None]", front="np"),
    "np-mask": _row("a[a > 1.5]", front="np"),
    "np-mask-set": _row("a[a > 1.5] = 2", front="np"),
    "np-mask-large": _row("table[table > 1.5]", front="np"),
    "np-mask-set-large": _row("other[table > 1.5] = 2", front="np"),
    "np-where": _row("m.where(a > 1.5, a, b)", front="np"),
    "np-reshape": _row("a.reshape(-1, 3)", front="np"),
    "np-concatenate": _row("m.concatenate([a, b])", front="np"),
    "np-array": _row("m.array(host)", "m.tensor(host)", front="np"),
    "np-float": _row("float(s)", front="np"),
}
