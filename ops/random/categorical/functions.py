"""The public functions of the index draws."""

from collections.abc import Sequence
from typing import Any

from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.ops.random.categorical.rules import rename_input
from mxsample.ops.random.front import Front, is_shape, sampler


def _data_or_logits(function: str, data: Any, logits: Any) -> Any:
    if (data is None) == (logits is None):
        raise ArgumentError(f"{function}: pass exactly one of data and logits")
    return logits if data is None else data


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
    replace: bool = True,
    key: Any = None,
    **kwargs: Any,
) -> Any:
    """Draw class indices from each row of the weights `data`, or of `logits`. Classes lie along the last axis.

    The result has the shape `batch + shape`, and `dtype` is int32 by default. `get_prob`, which is on by default for
    symbols only, adds a second result: the natural logarithm of each draw's probability, which has a gradient.

    These apply in this order, and each is a number or an array with one value for each row:

    - `temperature` divides the logits, or raises the weights to the power `1 / temperature`. 0 is argmax.
    - `top_k` keeps the k likeliest classes.
    - `top_p` keeps the fewest likeliest classes whose share of what is left reaches p.
    - `min_p` keeps the classes that are at least `min_p` times as likely as the likeliest.

    Among equal classes, the lower index is kept first. A logit of -inf masks its class.

    `replace=False` gives distinct indices in the order of drawing; a log-probability is then conditional on the draws
    before it. `key`, one key or one for each row, takes the place of the global generator.
    """
    if get_prob is None and F.symbolic:
        get_prob = True
    if (
        logits is temperature is top_k is top_p is min_p is None
        and replace is True
        and (data is not None or F.symbolic)
    ):
        return F._sample_categorical(data, shape=shape, get_prob=get_prob, dtype=dtype, out=out, key=key, **kwargs)
    try:
        return F._sample_filtered(
            _data_or_logits("categorical", data, logits), is_logits=data is None,
            temperature=temperature, top_k=top_k, top_p=top_p, min_p=min_p, replace=replace,
            shape=shape, get_prob=get_prob, dtype=dtype, out=out, key=key, **kwargs,
        )  # fmt: skip
    except MXNetError as error:
        rename_input(error, "data", "logits" if data is None else "data")
        raise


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
    **kwargs: Any,
) -> Any:
    """The probabilities from which `categorical` draws with these arguments. A class that is not kept has exactly 0."""
    try:
        return F._filter_probs(
            _data_or_logits("filter_probs", data, logits), is_logits=data is None,
            temperature=temperature, top_k=top_k, top_p=top_p, min_p=min_p, **kwargs,
        )  # fmt: skip
    except MXNetError as error:
        rename_input(error, "data", "logits" if data is None else "data")
        raise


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
