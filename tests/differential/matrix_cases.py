"""The cases of the `linalg` operators and of the normalising layers. With them, `MAKERS` is complete."""

import numpy as np
from differential.cases import MAKERS, along, maker

__all__ = ["MAKERS"]


@maker("_linalg_gemm _linalg_gemm2")
def _(d):
    batch, (m, k, n) = d.shape(0, 2), d.shape(3, 3)
    attributes = d.some(transpose_a=True, transpose_b=True, alpha=1.5, axis=d.randint(0, len(batch)))
    shapes = [(k, m) if "transpose_a" in attributes else (m, k), (n, k) if "transpose_b" in attributes else (k, n)]
    if d.name == "_linalg_gemm":
        shapes, attributes = [*shapes, (m, n)], {**attributes, **d.some(beta=0.25)}
    return [d.array(batch + shape).swapaxes(attributes.get("axis", -2), -2).copy() for shape in shapes], attributes


def dominant(d):
    """Matrices that are far from singular. Each triangle, mirrored, is positive definite."""
    batch, n = d.shape(0, 2), d.randint(1, 4)
    return (d.array((*batch, n, n), -0.5, 0.5) + 3 * np.eye(n)).astype(d.dtype)


maker("_linalg_potrf _npi_cholesky _linalg_sumlogdiag _linalg_potri")(lambda d: ([dominant(d)], {}))
maker("_linalg_inverse _linalg_slogdet _linalg_det")(lambda d: ([dominant(d)[..., ::-1].copy()], {}))

maker("_linalg_syrk")(lambda d: ([d.array(d.shape(2, 4))], d.some(transpose=True, alpha=1.5)))
maker("_npx_constraint_check")(lambda d: ([np.ones(d.shape(1, 3), bool)], {}))


@maker("_linalg_trsm _linalg_trmm")
def _(d):
    a, attributes = dominant(d), d.some(transpose=True, rightside=True, lower=False, alpha=1.5)
    shape = (3, a.shape[-1]) if "rightside" in attributes else (a.shape[-1], 3)
    return [a, d.array(a.shape[:-2] + shape)], attributes


@maker("LayerNorm")
def _(d):
    shape = tuple(length + 2 for length in d.shape(1, 3))
    attributes = d.some(axis=d.axis(len(shape)), eps=0.125, output_mean_var=True)
    return [d.array(shape), *(d.array((shape[attributes.get("axis", -1)],)) for _ in "ab")], attributes


along("L2Normalization", lambda d, shape: d.some(eps=0.125, mode=d.choice(["channel", "spatial"])), 3)
