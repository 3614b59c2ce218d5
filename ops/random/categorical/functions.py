"""The public functions of the index draws."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.ops.random.categorical.rules import is_logits
from mxsample.ops.random.front import Front, check_keywords, is_shape, sampler


@sampler("random")
def categorical(
    F: Front,
    data: Any = None,
    shape: Any = None,
    get_prob: bool | None = None,
    out: Any = None,
    dtype: Any = None,
    *,
    logits: Any = None,
    temperature: Any = None,
    top_k: Any = None,
    top_p: Any = None,
    min_p: Any = None,
    bitmask: Any = None,
    replace: bool = True,
    get_raw_prob: bool = False,
    key: Any = None,
    **kwargs: Any,
) -> Any:
    """Draw class indices from each row of the weights `data`, or of `logits`. Classes lie along the last axis.

    The result has the shape `batch + shape`, and `dtype` is int32 by default. `get_prob`, which is on by default for
    symbols only, adds a second result: the natural logarithm of each draw's probability, which has a gradient.

    These apply in this order, and each is a number or an array with one value for each row:

    - `temperature` divides the logits, or raises the weights to the power `1 / temperature`. 0 is argmax.
    - `top_k` keeps the k likeliest classes. 0 and -1 keep all.
    - `top_p` keeps the fewest likeliest classes whose share of what is left reaches p.
    - `min_p` keeps the classes that are at least `min_p` times as likely as the likeliest.

    Among equal classes, the lower index is kept first. A logit of -inf masks its class, and so does a 0 in `bitmask`,
    whose int32 words hold a bit for each class. `get_raw_prob` adds a last result: each draw's log-probability under
    the row as it was given, before the temperature, the bitmask and the filters.

    `replace=False` gives distinct indices in the order of drawing; a log-probability is then conditional on the draws
    before it. `key`, one key or one for each row, takes the place of the global generator.

    If the call is refused for the values of some rows or their options, the error's `rows` lists them all.
    """
    if get_prob is None and F.symbolic:
        get_prob = True
    if kwargs:
        check_keywords(categorical, kwargs)
    try:
        if (
            logits is temperature is top_k is top_p is min_p is bitmask is None
            and replace is True
            and not get_raw_prob
            and (data is not None or F.symbolic)
        ):
            return F._sample_categorical(data, shape=shape, get_prob=get_prob, dtype=dtype, out=out, key=key, **kwargs)
        return F._sample_filtered(
            data, logits, is_logits("categorical", data, logits), temperature, top_k, top_p, min_p, bitmask, replace,
            shape, get_prob, dtype, get_raw_prob, out=out, key=key, **kwargs,
        )  # fmt: skip
    except ArgumentError as error:
        with contextlib.suppress(MXNetError):  # A fault of the whole call has no rows, nor has a graph yet.
            rows = data, logits, data is None, temperature, top_k, top_p, min_p
            masks = [] if F.symbolic else [bitmask, None][: 1 + bool(get_raw_prob)]
            found = [np.flatnonzero(F._refused_rows(*rows, mask).asnumpy()).tolist() for mask in masks]
            error.rows = sorted(set(error.rows).union(*found))
        raise


@sampler("random", "npx")
def refused_rows(
    F: Front,
    data: Any = None,
    *,
    logits: Any = None,
    temperature: Any = None,
    top_k: Any = None,
    top_p: Any = None,
    min_p: Any = None,
    bitmask: Any = None,
    **kwargs: Any,
) -> Any:
    """A bool for each row: whether `categorical` would refuse these arguments for that row's values or options."""
    check_keywords(refused_rows, kwargs)
    options = temperature, top_k, top_p, min_p, bitmask
    return F._refused_rows(data, logits, is_logits("refused_rows", data, logits), *options, **kwargs)


@sampler("random", "npx")
def filter_probs(
    F: Front,
    data: Any = None,
    *,
    logits: Any = None,
    temperature: Any = None,
    top_k: Any = None,
    top_p: Any = None,
    min_p: Any = None,
    bitmask: Any = None,
    out: Any = None,
    **kwargs: Any,
) -> Any:
    """The probabilities from which `categorical` draws with these arguments. A class that is not kept has exactly 0."""
    check_keywords(filter_probs, kwargs)
    options = temperature, top_k, top_p, min_p, bitmask
    return F._filter_probs(data, logits, is_logits("filter_probs", data, logits), *options, out=out, **kwargs)


@sampler("npx", name="categorical")
def npx_categorical(
    F: Front,
    data: Any = None,
    shape: Any = None,
    get_prob: bool = False,
    dtype: Any = None,
    out: Any = None,
    name: str | None = None,
    **kwargs: Any,
) -> Any:
    """Draw class indices from each row of weights. It takes the keywords of `nd.random.categorical`."""
    return categorical(F, data, shape, bool(get_prob), out, dtype, name=name, **kwargs)


def _by_name(names: Sequence[str], arguments: Sequence[Any], keywords: dict[str, Any]) -> dict[str, Any]:
    if len(arguments) > len(names):
        raise ArgumentTypeError(f"multinomial: it takes at most {len(names)} positional arguments: {', '.join(names)}")
    for name in names[: len(arguments)]:
        if name in keywords:
            raise ArgumentTypeError(f"multinomial: {name} is given both by position and by name")
    return dict(zip(names, arguments, strict=False), **keywords)


@sampler("random")
def multinomial(F: Front, *args: Any, **kwargs: Any) -> Any:
    """Draw class indices from one array, as MXNet 1.x does, or counts from `(n, p)`, as 2.0 does.

    `multinomial(data, shape, get_prob, out, dtype, ...)` is `categorical`, with all of its keywords.

    `multinomial(n, p, shape, dtype, ctx, out, get_prob=False, key=None)` shares `n` trials among the classes of each
    row of weights `p`, and has the shape `batch + shape + (classes,)`.

    A second positional argument that is an int or a sequence of ints is always a shape. Symbols take no `out`.
    """
    if len(args) == 1 and not kwargs and not F.symbolic:
        return F._sample_categorical(args[0])
    if "p" in kwargs or "n" in kwargs or (len(args) > 1 and not is_shape(args[1])):
        return F._sample_multinomial(**_by_name(("n", "p", "shape", "dtype", "ctx", "out"), args, kwargs))
    if F.symbolic:
        return categorical(F, **_by_name(("data", "shape", "get_prob", "dtype"), args, kwargs))
    return categorical(F, *args, **kwargs)
