"""The public functions of the index draws."""

from collections.abc import Sequence
from typing import Any

from mxsample.engine.errors import ArgumentTypeError
from mxsample.ops.random.front import Front, is_shape, sampler


@sampler("random")
def categorical(
    F: Front,
    data: Any = None,
    shape: Any = None,
    get_prob: bool | None = None,
    out: Any = None,
    dtype: Any = None,
    *,
    key: Any = None,
    **kwargs: Any,
) -> Any:
    """Draw class indices from each row of weights."""
    if get_prob is None and F.symbolic:
        get_prob = True
    return F._sample_categorical(data, shape=shape, get_prob=get_prob, dtype=dtype, out=out, key=key, **kwargs)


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

    `multinomial(n, p, shape, dtype, ctx, out, get_prob=False, key=None)` shares `n` trials among the classes of each row
    of weights `p`, and has the shape `batch + shape + (classes,)`.

    A second positional argument that is an int or a sequence of ints is always a shape. Symbols take no `out`.
    """
    if len(args) == 1 and not kwargs and not F.symbolic:
        return F._sample_categorical(args[0])
    if "p" in kwargs or "n" in kwargs or (len(args) > 1 and not is_shape(args[1])):
        return F._sample_multinomial(**_by_name(("n", "p", "shape", "dtype", "ctx", "out"), args, kwargs))
    if F.symbolic:
        return categorical(F, **_by_name(("data", "shape", "get_prob", "dtype"), args, kwargs))
    return categorical(F, *args, **kwargs)
