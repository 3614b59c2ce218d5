"""Every family of tensor operators, small and large: eagerly, with backward, and as a bound graph.

A row is one expression of `m`, the library's module, and of the arrays below. PyTorch's spelling follows MXNet's, with
a copy wherever MXNet makes one.
"""

import re

import numpy as np

from benchmarks.workload import Spelled, between

_SIZES = {"small": (32, 6), "large": (1024, 1024), "narrow": (131072, 8)}


def _inputs(rows, columns, dtype):
    """By name, how to make each array. `a` and `b` are signed, `p` is positive, and `c` has zeros and ones."""
    shape, scores = (rows, columns), np.random.default_rng(2)
    return {
        "a": lambda: between(-3, 3, shape, dtype),
        "b": lambda: scores.uniform(-3, 3, shape).astype(dtype),
        "p": lambda: scores.uniform(0.1, 0.9, shape).astype(dtype),
        "c": lambda: scores.integers(0, 2, shape).astype(dtype),
        "cube": lambda: between(-3, 3, (rows // 16, 16, columns), dtype),
        "row": lambda: between(1, 2, (1, columns), dtype),
        "gain": lambda: between(1, 2, columns, dtype),
        "column": lambda: between(1, 2, (rows, 1), dtype),
        "weight": lambda: between(-1, 1, (columns // 2, columns), dtype),
        "bias": lambda: between(-1, 1, columns // 2, dtype),
        "mean": lambda: between(0, 1, shape, dtype),
        "var": lambda: between(0, 1, shape, dtype),
        "rows": lambda: between(0, rows, rows, "int64"),
        "columns": lambda: between(0, columns, rows, "int64"),
        "labels": lambda: np.floor(between(0, columns - 1, rows, dtype)),
        "pairs": lambda: np.stack([between(0, rows, rows, "int64"), between(0, columns, rows, "int64")]),
    }


_UNARY = "exp log log1p expm1 sqrt rsqrt square sin tanh arcsinh sigmoid relu abs sign floor round erf erfinv"
_ND = {
    **{name: (f"m.{name}(p)", f"m.{name}(p)") for name in _UNARY.split()},
    "gammaln": ("m.gammaln(p)", "m.lgamma(p)"),
    "cast": ("m.cast(a, 'float16')", "a.half()"),
    "zeros-like": ("m.zeros_like(a)", "m.zeros_like(a)"),
    "add": ("a + b", "a + b"),
    "divide": ("a / p", "a / p"),
    "times-number": ("a * 0.5", "a * 0.5"),
    "power": ("p ** a", "p ** a"),
    "power-number": ("a ** 2", "a ** 2"),
    "mod-number": ("a % 2", "a % 2"),
    "greater": ("a > b", "a > b"),
    "greater-number": ("a > 0", "a > 0"),
    "maximum-number": ("m.maximum(a, 0.5)", "a.clamp(min=0.5)"),
    "add-row": ("m.broadcast_add(a, row)", "a + row"),
    "times-column": ("m.broadcast_mul(a, column)", "a * column"),
    "outer": ("m.broadcast_sub(column, row)", "column - row"),
    "add-n": ("m.add_n(a, b, p, c)", "a + b + p + c"),
    "clip": ("m.clip(a, -1, 1)", "m.clip(a, -1, 1)"),
    "where": ("m.where(c, a, b)", "m.where(c > 0, a, b)"),
    "softrelu": ("m.Activation(a, act_type='softrelu')", "F.softplus(a)"),
    **{kind: (f"m.LeakyReLU(a, act_type='{kind}')", f"F.{kind}(a)") for kind in ("elu", "gelu")},
    "leaky": ("m.LeakyReLU(a)", "F.leaky_relu(a)"),
    **{
        f"{name}-{part}": (f"m.{name}(a{axis})", f"m.{torch}(a{axis})")
        for name, torch in (("sum", "sum"), ("mean", "mean"), ("max", "amax"), ("argmax", "argmax"))
        for part, axis in (("all", ""), ("rows", ", axis=1"), ("columns", ", axis=0"))
    },
    "sum-outer-axes": ("m.sum(cube, axis=(0, 2))", "cube.sum((0, 2))"),
    "prod": ("m.prod(p + 0.5, axis=1)", "(p + 0.5).prod(1)"),
    "nansum": ("m.nansum(a, axis=1)", "a.nansum(1)"),
    "norm": ("m.norm(a)", "m.linalg.vector_norm(a)"),
    "norm-rows": ("m.norm(a, axis=1)", "m.linalg.vector_norm(a, dim=1)"),
    "cumsum-rows": ("m.cumsum(a, axis=1)", "a.cumsum(1)"),
    "cumsum-columns": ("m.cumsum(a, axis=0)", "a.cumsum(0)"),
    "sort": ("m.sort(a)", "m.sort(a)"),
    "argsort": ("m.argsort(a)", "m.argsort(a)"),
    "topk": ("m.topk(a, k=3, ret_typ='both')[0]", "m.topk(a, 3)[0]"),
    "reshape": ("m.reshape(a, shape=(-1, 2))", "a.reshape(-1, 2).clone()"),
    "transpose": ("m.transpose(a)", "a.T.contiguous()"),
    "swapaxes": ("m.swapaxes(cube, 0, 1)", "cube.swapaxes(0, 1).contiguous()"),
    "concat": ("m.concat(a, b, dim=1)", "m.cat([a, b], 1)"),
    "concat-rows": ("m.concat(a, b, dim=0)", "m.cat([a, b])"),
    "stack-last": ("m.stack(a, b, axis=2)", "m.stack([a, b], 2)"),
    "split": ("m.split(a, 2)[0]", "[part.clone() for part in a.chunk(2, 1)][0]"),
    "slice": ("m.slice_axis(a, axis=1, begin=1, end=-1)", "a[:, 1:-1].clone()"),
    "slice-strided": ("m.slice(a, (None, None), (None, None), (1, 2))", "a[:, ::2].clone()"),
    "tile": ("m.tile(a, (1, 2))", "a.tile(1, 2)"),
    "repeat": ("m.repeat(a, 2, axis=1)", "a.repeat_interleave(2, 1)"),
    "flip": ("m.flip(a, 1)", "a.flip(1)"),
    "broadcast": ("m.broadcast_like(column, a)", "column.expand_as(a).contiguous()"),
    "pad": ("m.pad(a.reshape((1, 1, ROWS, COLUMNS)), 'constant', (0, 0, 0, 0, 1, 1, 1, 1))", "F.pad(a, (1, 1, 1, 1))"),
    "take": ("m.take(a, rows)", "a.index_select(0, rows)"),
    "embedding": ("m.Embedding(rows, a, ROWS, COLUMNS)", "F.embedding(rows, a)"),
    "pick": ("m.pick(a, columns)", "a.gather(1, columns[:, None])"),
    "one-hot": ("m.one_hot(columns, COLUMNS)", "F.one_hot(columns, COLUMNS).float()"),
    "gather-nd": ("m.gather_nd(a, pairs)", "a[pairs[0], pairs[1]]"),
    "dot": ("m.dot(a, weight, transpose_b=True)", "a @ weight.T"),
    "batch-dot": ("m.batch_dot(cube, cube, transpose_b=True)", "cube @ cube.mT"),
    "dense": ("m.FullyConnected(a, weight, bias, num_hidden=COLUMNS // 2)", "F.linear(a, weight, bias)"),
    "softmax": ("m.softmax(a)", "m.softmax(a, 1)"),
    "softmax-columns": ("m.softmax(a, axis=0)", "m.softmax(a, 0)"),
    "log-softmax": ("m.log_softmax(a)", "m.log_softmax(a, 1)"),
    "softmax-output": ("m.SoftmaxOutput(a, labels)", "m.softmax(a, 1)"),
    "layer-norm": ("m.LayerNorm(a, gain, gain)", "F.layer_norm(a, (COLUMNS,), gain, gain)"),
    "l2-normalization": ("m.L2Normalization(a)", "F.normalize(a)"),
    "cross-entropy": ("m.softmax_cross_entropy(a, labels)", "F.cross_entropy(a, labels.long(), reduction='sum')"),
    "topk-columns": ("m.topk(a, axis=0, k=3, ret_typ='both')[0]", "m.topk(a, 3, 0)[0]"),
    "sgd": ("m.sgd_update(a, b, lr=1e-3, out=a)", "a.add_(b, alpha=-1e-3)"),
    "adam": ("m.adam_update(a, b, mean, var, lr=1e-3, out=a)", None),
}
_NP = {
    "sum": ("a.sum(axis=1)", "a.sum(1)"),
    "std": ("a.std(axis=0)", "a.std(0)"),
    "var-rows": ("a.var(axis=1)", "a.var(1)"),
    "any": ("m.any(a > 2.9, axis=1)", "(a > 2.9).any(1)"),
    "where": ("m.where(a > 0, a, row)", "m.where(a > 0, a, row)"),
    "matmul": ("a @ weight.T", "a @ weight.T"),
    "einsum": ("m.einsum('ij,ij->i', a, b)", "m.einsum('ij,ij->i', a, b)"),
    "column": ("a[:, 1]", "a[:, 1].clone()"),
}
_WITH_BACKWARD = """
    add times-column power-number exp log tanh sigmoid relu leaky softrelu clip where maximum-number sum-rows mean-all
    max-rows norm-rows topk transpose concat split slice embedding pick dense softmax log-softmax softmax-output
    layer-norm
"""
_NARROW = """
    add-row times-column sum-rows sum-columns max-rows max-columns argmax-rows norm-rows cumsum-rows sort topk transpose
    concat split slice flip broadcast take pick one-hot softmax log-softmax
"""
_OTHER_DTYPES = "add times-number add-row greater exp tanh sigmoid relu sum-rows max-rows argmax-rows softmax transpose"


def _row(spellings, size, dtype="float32", front="nd", mode="eager"):
    def scope_of(source, array, **modules):
        makers, (rows, columns) = _inputs(*_SIZES[size], dtype), _SIZES[size]
        arrays = {name: array(makers[name]()) for name in set(re.findall(r"(?<![\w.])\w+", source)) & makers.keys()}
        learned = [arrays[name] for name in arrays.keys() - {"c", "rows", "columns", "labels", "pairs"}]
        return arrays, learned, {"ROWS": rows, "COLUMNS": columns, **modules}

    def in_mxnet(mx):
        module = getattr(mx, front)
        arrays, learned, scope = scope_of(spellings[0], lambda x: module.array(x, dtype=x.dtype), m=module)
        if mode == "graph":
            symbol = eval(spellings[0], {**scope, **{name: mx.sym.var(name) for name in arrays}, "m": mx.sym})
            grads = {name: x.zeros_like() for name, x in arrays.items() if any(x is other for other in learned)}
            executor = symbol.bind(mx.cpu(), arrays, grads)
            head = executor.forward()[0].ones_like()
            return lambda: (executor.forward(True), executor.backward(head))
        forward = eval(f"lambda: {spellings[0]}", {**scope, **arrays})
        if mode == "eager":
            return forward
        head = forward().ones_like()
        for array in learned:
            array.attach_grad()

        def with_backward():
            with mx.autograd.record():
                result = forward()
            result.backward(head)

        return with_backward

    def in_torch(torch):
        arrays, learned, scope = scope_of(spellings[1], torch.from_numpy, m=torch, F=torch.nn.functional)
        forward = eval(f"lambda: {spellings[1]}", {**scope, **arrays})
        if mode == "eager":
            return forward
        head = torch.ones_like(forward())
        for array in learned:
            array.requires_grad_()
        return lambda: torch.autograd.grad(forward(), learned, head)

    peers = {"mxnet": in_mxnet, **({"torch": in_torch} if spellings[1] else {})}
    return Spelled(f"{spellings[0]}, {dtype}{_SIZES[size]}, {mode}", mxsample=in_mxnet, **peers)


ROWS = {
    **{f"{size}-{name}": _row(_ND[name], size) for size in ("small", "large") for name in _ND},
    **{f"narrow-{name}": _row(_ND[name], "narrow") for name in _NARROW.split()},
    **{f"{size}-np-{name}": _row(_NP[name], size, front="np") for size in ("small", "large") for name in _NP},
    **{
        f"large-{dtype}-{name}": _row(_ND[name], "large", dtype)
        for dtype in ("float16", "float64")
        for name in _OTHER_DTYPES.split()
    },
    **{
        f"{size}-{mode}-{name}": _row(_ND[name], size, mode=mode)
        for size in ("small", "large")
        for mode in ("autograd", "graph")
        for name in _WITH_BACKWARD.split()
    },
}
