"""Random valid calls of each deterministic operator. MXNet's Python imports this too, so it needs only NumPy.

A maker takes a `Dice` and returns the inputs and the attributes. The calls stay clear of the departures in
docs/mxnet.md: indices are in range, operands share a dtype, and integers are not divided.
"""

import itertools
import math

import numpy as np
from differential.dice import Dice

MAKERS = {}


def maker(names):
    def register(function):
        MAKERS.update(dict.fromkeys(names.split(), function))

    return register


def with_numpy(names):
    return " ".join(f"{name} _npi_{name}" for name in names.split())


def unary(names, low=-2.0, high=2.0):
    maker(names)(lambda d: ([d.array(None, low, high)], {}))


unary(with_numpy("exp expm1 sin cos arctan sinh cosh tanh arcsinh degrees radians negative square"))
unary("sigmoid softsign erf _copy BlockGrad make_loss zeros_like ones_like shape_array size_array Flatten")
unary(with_numpy("log log2 log10 log1p sqrt cbrt reciprocal") + " rsqrt rcbrt gamma gammaln", 0.1, 9)
unary(with_numpy("arcsin arccos arctanh tan") + " erfinv", -0.95, 0.95)
unary(with_numpy("arccosh"), 1.1, 9)
maker(with_numpy("sign floor ceil trunc fix logical_not") + " abs relu round rint _npi_absolute _npi_around")(
    lambda d: ([d.halves()], {})
)
maker("_npi_bitwise_not")(lambda d: ([d.indices(d.shape(), 99, -99).astype("int32")], {}))


@maker("_npi_isnan _npi_isinf _npi_isfinite _npi_isposinf _npi_isneginf _npi_nan_to_num")
def _(d):
    return [d.numpy.choice([np.nan, np.inf, -np.inf, 0, 1.5], d.shape()).astype(d.dtype)], {}


def binary(same, broadcasting, scalar, values):
    def broadcast(d):
        shape = d.shape()
        pair = [values(d, d.narrowed(shape)), values(d, d.narrowed(shape)[d.randrange(len(shape)) :])]
        return d.sample(pair, 2), {}

    maker(same)(lambda d: ([values(d, shape) for shape in [d.shape()] * 2], {}))
    maker(broadcasting)(broadcast)
    maker(scalar)(lambda d: ([values(d, d.shape())], {"scalar": float(values(d, (1,))[0])}))


def forms(pattern, names):
    return " ".join(pattern.format(name) for name in names.split())


TRUTHS = "equal not_equal greater greater_equal lesser lesser_equal logical_and logical_or logical_xor"
NUMPY_TRUTHS = "equal not_equal greater greater_equal less less_equal"
binary(
    forms("elemwise_{}", "add sub mul") + " " + forms("_{}", f"maximum minimum {TRUTHS}"),
    forms("broadcast_{}", f"add sub mul maximum minimum {TRUTHS}") + " " + forms("_npi_{}", NUMPY_TRUTHS),
    forms("_{}_scalar", f"plus minus rminus mul maximum minimum {TRUTHS}")
    + " "
    + forms("_npi_{}_scalar", NUMPY_TRUTHS),
    Dice.halves,
)
binary(
    "elemwise_div _power _hypot",
    "broadcast_div broadcast_power broadcast_hypot",
    forms("_{}_scalar", "div rdiv power rpower hypot"),
    lambda d, shape: d.array(shape, 0.3, 3),
)
binary(
    "_mod",
    "broadcast_mod _npi_mod _npi_arctan2 _npi_copysign",
    forms("_{}_scalar", "mod rmod npi_mod npi_rmod npi_arctan2 npi_rarctan2 npi_copysign npi_rcopysign"),
    lambda d, shape: (d.array(shape, 0.3, 3) * d.numpy.choice([-1, 1], shape)).astype(d.dtype),
)
binary("", forms("_npi_bitwise_{}", "and or xor"), "", lambda d, shape: d.indices(shape, 99).astype("int32"))
maker(forms("_npi_bitwise_{}_scalar", "and or xor"))(
    lambda d: ([d.indices(d.shape(), 99).astype("int32")], {"scalar": 6})
)

maker("_zeros _ones")(lambda d: ([], {"shape": d.shape(), **d.some(dtype="int32")}))
maker("_full")(lambda d: ([], {"shape": d.shape(), "value": 2.5, **d.some(dtype="int32")}))
maker("_npi_full_like")(lambda d: ([d.array()], {"fill_value": 2.5, **d.some(dtype="int32")}))
maker("_arange")(lambda d: ([], {"start": d.randint(1, 4), **d.some(stop=9.5, step=0.75, repeat=2, dtype="float64")}))
maker("_linspace")(lambda d: ([], {"start": 2, "stop": -1.5, "num": d.randint(2, 9), **d.some(endpoint=False)}))
maker("_eye")(lambda d: ([], {"N": d.randint(1, 4), **d.some(M=3, k=d.randint(-4, 4), dtype="int32")}))
maker("_npi_eye")(lambda d: ([], {"N": d.randint(1, 4), "M": d.randint(0, 4), "k": d.randint(-4, 4)}))
maker("_contrib_arange_like")(lambda d: ([d.array()], d.some(start=2, step=0.5, axis=-1)))
maker("Cast")(lambda d: ([d.array(None, 0, 99)], {"dtype": d.choice(["float16", "float64", "int32", "uint8"])}))
maker("clip")(lambda d: ([d.halves()], {"a_min": -1, "a_max": 0.5}))
maker("hard_sigmoid")(lambda d: ([d.array()], d.some(alpha=0.75, beta=0.25)))
maker("smooth_l1")(lambda d: ([d.array()], {"scalar": d.choice([1, 1.5])}))
maker("Activation")(
    lambda d: ([d.halves()], {"act_type": d.choice(["relu", "sigmoid", "softrelu", "softsign", "tanh"])})
)
maker("MakeLoss")(
    lambda d: ([d.array()], d.some(grad_scale=3, valid_thresh=0.5, normalization=d.choice(["batch", "valid"])))
)
maker("_identity_with_attr_like_rhs")(lambda d: ([d.array(shape) for shape in [d.shape()] * 2], {}))
maker("_contrib_round_ste _contrib_sign_ste")(lambda d: ([d.halves()], {}))
maker("add_n")(lambda d: ([d.array(shape) for shape in [d.shape()] * d.randint(1, 5)], {}))


def along(names, attributes, fewest=1, most=4, values=Dice.array):
    """For an operator of one array, whose attributes depend on its shape."""

    @maker(names)
    def _(d):
        shape = d.shape(fewest, most)
        return [values(d, shape)], attributes(d, shape)


def reduction(d, shape):
    return d.some(axis=d.choice([d.axis(len(shape)), d.axes(len(shape))]), keepdims=True)


def with_nans(d, shape):
    return np.where(d.array(shape) > 1, np.nan, d.array(shape)).astype(d.dtype)


along("sum mean prod", lambda d, shape: {**reduction(d, shape), **d.some(exclude=True)}, most=3)
along("max min", lambda d, shape: {**reduction(d, shape), **d.some(exclude=True)}, values=Dice.halves)
along("nansum nanprod", reduction, most=3, values=with_nans)
along("_np_sum _np_prod _np_max _np_min _npi_mean _npi_std _npi_var", reduction, most=3)
along("_np_any _np_all", reduction, values=Dice.halves)
along("norm", lambda d, shape: d.some(ord=1, axis=d.axis(len(shape)), keepdims=True))
along("moments", lambda d, shape: {"axes": d.axes(len(shape)), **d.some(keepdims=True)})
along("_np_cumsum", lambda d, shape: d.some(axis=d.axis(len(shape)), dtype="float64"))
along("argmax argmin", lambda d, shape: d.some(axis=d.axis(len(shape)), keepdims=True), values=Dice.halves)
along("_npi_argmax _npi_argmin", lambda d, shape: d.some(axis=d.axis(len(shape))))
along("argmax_channel", lambda d, shape: {}, 2)
along("sort", lambda d, shape: d.some(axis=d.choice([None, d.axis(len(shape))]), is_ascend=False))
along("argsort", lambda d, shape: d.some(axis=d.choice([None, d.axis(len(shape))]), is_ascend=False, dtype="int32"))
along("_npi_argsort", lambda d, shape: {"dtype": "int64", **d.some(axis=d.axis(len(shape)))})
along("softmax softmin log_softmax", lambda d, shape: d.some(axis=d.axis(len(shape)), temperature=2.5, dtype="float64"))
along("SoftmaxActivation", lambda d, shape: {"mode": "channel"} if len(shape) > 2 else {}, 2)
along("transpose _np_transpose", lambda d, shape: d.some(axes=tuple(d.sample(range(len(shape)), len(shape)))))
along("SwapAxis", lambda d, shape: {"dim1": d.axis(len(shape)), "dim2": d.axis(len(shape))})
along("expand_dims", lambda d, shape: {"axis": d.axis(len(shape) + 1)})
along("reverse", lambda d, shape: {"axis": d.axes(len(shape))})
along("_np_roll", lambda d, shape: {"shift": d.randint(-7, 7), **d.some(axis=d.axes(len(shape)))})
along("tile", lambda d, shape: {"reps": d.shape(1, 3, 3)}, most=2)
along("repeat", lambda d, shape: {"repeats": d.randint(1, 3), **d.some(axis=d.axis(len(shape)))})
along("_npi_tril", lambda d, shape: d.some(k=d.randint(-3, 3)))
along("_np_reshape", lambda d, shape: {"newshape": d.choice([(-1,), (shape[-1], -1), shape[::-1]])})
along("_npx_reshape", lambda d, shape: {"newshape": d.choice([(-2, -1), (-5, -4), (-6, 1, -1, -4)])}, 2)
CODES = [(0, -1), (-1, 0), (-2,), (-3, -2), (0, -3, -1), (-4, 1, -1, -2), (0, -2, 1), (-1,)]
along(
    "Reshape",
    lambda d, shape: d.choice([{"shape": d.choice(CODES)}, {"shape": d.choice(CODES[:3]), "reverse": True}]),
    3,
)


@maker("topk")
def _(d):
    shape = d.shape()
    axis, kind = d.axis(len(shape)), d.choice(["value", "indices", "mask", "both"])
    return [d.array(shape)], {"axis": axis, "ret_typ": kind, **d.some(k=d.randint(0, shape[axis]), is_ascend=True)}


@maker("squeeze _np_squeeze")
def _(d):
    return [d.array((1, *d.narrowed(d.shape(1, 3)), 1))], d.some(axis=d.choice([0, -1, (0, -1)]))


@maker("diag _np_diag")
def _(d):
    return [d.array(tuple(length + 2 for length in d.shape(1, 2)))], d.some(k=d.randint(-2, 2))


@maker("_np_diagonal")
def _(d):
    first, second = d.sample(range(3), 2)
    return [d.array((3, 4, 5))], {"offset": d.randint(-2, 2), "axis1": first, "axis2": second}


maker("depth_to_space")(lambda d: ([d.array((2, 4 * d.randint(1, 3), *d.shape(2, 2)))], {"block_size": 2}))
maker("space_to_depth")(lambda d: ([d.array((*d.shape(2, 2), 3 * d.randint(1, 2), 6))], {"block_size": 3}))


@maker("Pad")
def _(d):
    spatial = tuple(length + 2 for length in d.shape(2, 3))
    widths = (0, 0, 0, 0, *(d.randint(0, 2) for _ in spatial * 2))
    mode = d.choice(["constant", "edge", "reflect"])
    return [d.array((2, 2, *spatial))], {"mode": mode, "pad_width": widths, **d.some(constant_value=1.5)}


@maker("broadcast_to _npi_broadcast_to")
def _(d):
    shape = d.shape()
    return [d.array(d.narrowed(shape))], {"shape": shape}


maker("broadcast_axis")(
    lambda d: ([d.array((1, 3, 1))], d.choice([{"axis": 0, "size": 2}, {"axis": (0, 2), "size": (2, 4)}]))
)


@maker("broadcast_like")
def _(d):
    shape = d.shape()
    if d.flip():
        return [d.array((3, 1)), d.array(shape)], {"lhs_axes": (-1,), "rhs_axes": (d.axis(len(shape)),)}
    return [d.array(d.narrowed(shape)), d.array(shape)], {}


@maker("reshape_like")
def _(d):
    shape = d.shape(2)
    if d.flip():
        return [d.array((2, *shape)), d.array((*shape[::-1], 3))], {"lhs_begin": 1, "rhs_end": -1}
    return [d.array(shape), d.array(shape[::-1])], {}


def ranges(d, shape):
    parts = []
    for length in shape[: d.randint(1, len(shape))]:
        part = slice(0, 0)
        while not range(length)[part]:
            part = slice(
                *(d.choice([None, d.randrange(-length, length)]) for _ in "ab"), d.choice([None, 1, 2, -1, -2])
            )
        parts.append(part)
    attributes = {"begin": [p.start for p in parts], "end": [p.stop for p in parts], "step": [p.step for p in parts]}
    return tuple(parts), {name: tuple(values) for name, values in attributes.items()}


along("slice", lambda d, shape: ranges(d, shape)[1])
along("_slice_assign_scalar", lambda d, shape: {"scalar": 7.0, **ranges(d, shape)[1]})


@maker("_slice_assign")
def _(d):
    data = d.array()
    key, attributes = ranges(d, data.shape)
    return [data, d.array(data[key].shape)], attributes


@maker("slice_axis")
def _(d):
    data = d.array()
    axis = d.axis(data.ndim)
    begin = d.randrange(data.shape[axis])
    end = d.choice([None, d.randint(begin + 1, data.shape[axis])])
    return [data], {"axis": axis, "begin": begin - data.shape[axis] * d.flip(), "end": end}


@maker("slice_like")
def _(d):
    shape = d.shape()
    return [d.array(shape), d.array([d.randint(1, length) for length in shape])], d.some(axes=d.axes(len(shape)))


def joined(d, keyword):
    shape = list(d.shape())
    axis, arrays = d.axis(len(shape)), []
    for _ in range(d.randint(1, 4)):
        shape[axis] = d.randint(1, 3)
        arrays.append(d.array(shape))
    return arrays, {keyword: axis}


maker("Concat")(lambda d: joined(d, "dim"))
maker("_npi_concatenate")(lambda d: joined(d, "axis"))


@maker("stack")
def _(d):
    shape = d.shape()
    return [d.array(shape) for _ in range(d.randint(1, 4))], d.some(axis=d.axis(len(shape) + 1))


@maker("SliceChannel")
def _(d):
    shape, count, size = list(d.shape(2)), d.randint(1, 3), d.randint(1, 2)
    axis = d.axis(len(shape))
    shape[axis] = count * size
    return [d.array(shape)], {"num_outputs": count, "axis": axis, "squeeze_axis": size == 1 and d.flip()}


@maker("_split_v2")
def _(d):
    cuts = d.choice([{"indices": (0, *sorted(d.sample(range(1, 6), 2)))}, {"indices": (), "sections": 3}])
    return [d.array((6, 2, 6))], {"axis": d.choice([0, 2, -1]), **cuts}


@maker("where")
def _(d):
    shape = d.shape()
    return [d.indices(d.choice([shape, shape[:1]]), 2, -1), d.array(shape), d.array(shape)], {}


@maker("_npi_where")
def _(d):
    shape = d.shape()
    return [d.labels(d.narrowed(shape), 2), d.array(d.narrowed(shape)), d.array(d.narrowed(shape))], {}


maker("_npi_where_lscalar _npi_where_rscalar")(lambda d: ([d.labels((2, 3), 2), d.array((3,))], {"scalar": 1.5}))
maker("_npi_where_scalar2")(lambda d: ([d.labels(d.shape(), 2)], {"x": 1.5, "y": -2.0}))


def lookup(d, length, shape):
    mode = d.choice([None, "clip", "wrap"])
    return d.indices(shape, length + 3 * bool(mode), -3 * bool(mode)), {"mode": mode} if mode else {}


@maker("take")
def _(d):
    data = d.array(d.shape(1, 3))
    axis = d.axis(data.ndim)
    indices, mode = lookup(d, data.shape[axis], d.shape(1, 2))
    return [data, indices], {"axis": axis, **mode}


@maker("pick")
def _(d):
    data = d.array(d.shape(2))
    axis = d.axis(data.ndim)
    indices, mode = lookup(d, data.shape[axis], data.sum(axis, keepdims=d.flip()).shape)
    return [data, indices], {"axis": axis, **mode, **d.some(keepdims=True)}


maker("batch_take")(lambda d: ([d.array((4, 3)), d.indices(4, 3).astype("int32")], {}))
maker("Embedding")(lambda d: ([d.indices(d.shape(1, 3), 5), d.array((5, 3))], {"input_dim": 5, "output_dim": 3}))
maker("one_hot")(
    lambda d: ([d.indices(d.shape(), 6, -2)], {"depth": 4, **d.some(on_value=3, off_value=-1, dtype="int32")})
)


def coordinates(d, shape):
    """Distinct ones, and the shape that they select."""
    leading = shape[: d.randint(1, len(shape))]
    places = d.sample(list(itertools.product(*map(range, leading))), d.randint(1, math.prod(leading)))
    return np.array(places, d.choice(["int32", d.dtype])).T.copy(), (len(places), *shape[len(leading) :])


@maker("gather_nd")
def _(d):
    shape = d.shape()
    return [d.array(shape), np.stack([coordinates(d, shape)[0]] * 2, -1)], {}


@maker("scatter_nd _backward_gather_nd")
def _(d):
    shape = d.shape()
    indices, selected = coordinates(d, shape)
    return [d.array(selected), indices], {"shape": shape}


def density(name, *ranges, whole=False):
    @maker(f"_random_pdf_{name}")
    def _(d):
        batch = d.shape(1, 2)
        sample = d.labels((*batch, 3), 6) if whole else d.array((*batch, 3), 1.1, 1.9)
        return [sample, *(d.array(batch, *bounds) for bounds in ranges)], d.some(is_log=True)


density("uniform", (0, 1), (2, 3))
density("normal", (-1, 1), (0.5, 2))
density("exponential", (0.5, 2))
density("gamma", (0.5, 4), (0.5, 2))
density("poisson", (0.5, 4), whole=True)
density("negative_binomial", (1, 4), (0.2, 0.8), whole=True)
density("generalized_negative_binomial", (1, 4), (0.2, 0.8), whole=True)


@maker("_random_pdf_dirichlet")
def _(d):
    weights = d.array((2, 4, 3), 0.5, 2)
    return [weights / weights.sum(-1, keepdims=True), d.array((2, 3), 0.5, 3)], d.some(is_log=True)


def product(d, lhs, rhs, flip):
    flips = d.some(transpose_a=True, transpose_b=True) if min(len(lhs), len(rhs)) > 1 else {}
    return [
        d.array(flip(lhs, 1) if "transpose_a" in flips else lhs),
        d.array(flip(rhs, -1) if "transpose_b" in flips else rhs),
    ], flips


maker("dot")(lambda d: product(d, (*d.shape(0, 2), 3), (3, *d.shape(0, 2)), lambda shape, by: np.roll(shape, by)))


@maker("batch_dot")
def _(d):
    batch, (m, k, n) = d.shape(1, 2), d.shape(3, 3)
    return product(d, (*batch, m, k), (*batch, k, n), lambda shape, by: (*batch, shape[-1], shape[-2]))


@maker("_np_dot _npi_matmul")
def _(d):
    batch = d.shape(0, 2)
    lhs, rhs = (*d.narrowed(batch), d.randint(1, 4), 3), (*d.narrowed(batch), 3, d.randint(1, 4))
    return [d.array(d.choice([lhs, (3,)])), d.array(d.choice([rhs, (3,)]))], {}


maker("_npi_tensordot")(
    lambda d: (
        [d.array((2, d.randint(1, 3), 4)), d.array((4, 2, 3))],
        {"a_axes_summed": (0, 2), "b_axes_summed": (1, 0)},
    )
)
SUMS = {
    "ij,jk": [(2, 3), (3, 4)],
    "...i,...i->...": [(2, 3), (2, 3)],
    "ij->j": [(2, 3)],
    "i,j,j->ij": [(2,), (3,), (3,)],
}


@maker("_npi_einsum")
def _(d):
    subscripts = d.choice(list(SUMS))
    return [d.array(shape) for shape in SUMS[subscripts]], {"subscripts": subscripts}


maker("_npi_tensordot_int_axes")(lambda d: ([d.array((2, 3, 3)), d.array((3, 3, 4))], {"axes": d.randint(0, 2)}))


@maker("FullyConnected")
def _(d):
    shape, attributes = d.shape(2), d.some(no_bias=True, flatten=False)
    weight = d.array((3, shape[-1] if "flatten" in attributes else math.prod(shape[1:])))
    return [d.array(shape), weight, d.array((3,))][: 3 - ("no_bias" in attributes)], {"num_hidden": 3, **attributes}


@maker("LeakyReLU")
def _(d):
    data, kind = d.array(d.shape(2)), d.choice(["leaky", "elu", "selu", "gelu", "prelu"])
    return [data, d.array(data.shape[1:2])][: 1 + (kind == "prelu")], {"act_type": kind, **d.some(slope=0.125)}


@maker("SoftmaxOutput")
def _(d):
    shape = tuple(length + 1 for length in d.shape(2, 3))
    attributes = d.some(grad_scale=2, normalization=d.choice(["batch", "valid"]), use_ignore=True, out_grad=True)
    layout = d.choice(["multi_output", "preserve_shape", "probabilities", "smooth_alpha"])
    if layout in ("probabilities", "smooth_alpha"):
        shape = shape[:2]  # Of more axes MXNet flattens the data, yet infers a label for each row of the last.
    if layout == "probabilities":
        return [d.array(shape), d.array(shape, 0, 1)], attributes
    if layout == "multi_output":
        label = d.labels((shape[0], *shape[2:]), shape[1])
    else:
        label = d.labels(shape[:-1] if layout == "preserve_shape" else shape[:1], shape[-1])
    return [d.array(shape), label], {
        layout: 0.25 if layout == "smooth_alpha" else True,
        "ignore_label": 1,
        **attributes,
    }


maker("softmax_cross_entropy")(lambda d: ([d.array((4, 3)), d.labels(4, 3)], {}))
maker(forms("{}RegressionOutput", "Linear Logistic MAE"))(
    lambda d: ([d.array(shape) for shape in [d.shape()] * 2], d.some(grad_scale=3))
)


@maker("SequenceMask SequenceLast")
def _(d):
    shape, axis = d.shape(3), d.randint(0, 1)
    inputs = [d.array(shape), d.labels(shape[1 - axis], shape[axis] + 1, 1)][: d.randint(1, 2)]
    return inputs, {"use_sequence_length": len(inputs) == 2, "axis": axis}


@maker("SequenceReverse")
def _(d):
    shape = d.shape(3)
    inputs = [d.array(shape), d.labels(shape[1], shape[0] + 1, 1)][: d.randint(1, 2)]
    return inputs, {"use_sequence_length": len(inputs) == 2}


def update(names, count, **options):
    @maker(forms("{}_update", names))
    def _(d):
        shape = d.shape()
        inputs = [d.array(shape), d.array(shape), *(d.array(shape, 0, 1) for _ in range(count))]
        return inputs, {"lr": 0.125, **d.some(wd=0.25, rescale_grad=0.5, clip_gradient=0.375, **options)}


update("sgd signsgd", 0)
update("sgd_mom nag_mom", 1, momentum=0.75)
update("adam", 2, beta1=0.5, beta2=0.75, epsilon=0.125)
update("rmsprop", 1, gamma1=0.5, epsilon=0.125, clip_weights=1.0)


@maker("rmspropalex_update")
def _(d):
    shape = d.shape()
    inputs = [d.array(shape), d.array(shape), d.array(shape, 2, 3), d.array(shape, -1, 1), d.array(shape)]
    return inputs, {"lr": 0.125, **d.some(wd=0.25, rescale_grad=0.5, clip_gradient=0.375, gamma2=0.5, clip_weights=1)}


@maker("_ravel_multi_index _unravel_index")
def _(d):
    shape, count = d.shape(), d.randint(1, 5)
    flat = d.labels((count,), math.prod(shape))
    coordinates = np.array(np.unravel_index(flat.astype(int), shape), d.dtype)
    return [flat if d.name == "_unravel_index" else coordinates], {"shape": shape}


@maker("BatchNorm")
def _(d):
    """MXNet moves the running statistics in backward. gluon_cases.py compares whole steps of training."""
    shape = d.shape(2)
    axis = d.axis(len(shape))
    inputs = [d.array(shape), *(d.array((shape[axis],), 0.5, 2) for _ in range(4))]
    return inputs, {"axis": axis, "use_global_stats": True, "fix_gamma": False, **d.some(eps=0.25)}
