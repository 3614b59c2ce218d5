"""`gluon.utils`: splitting a batch, and clipping gradients."""

import hashlib
import itertools
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self

from mxsample import ndarray as nd
from mxsample.engine.context import Context
from mxsample.engine.errors import ArgumentError, UnsupportedError
from mxsample.gluon.parameter import array_class
from mxsample.ndarray import NDArray, autograd
from mxsample.ndarray.files import PathLike

_ops = NDArray._front


class HookHandle:
    """Keeps a hook in place until `detach()`, or until the end of a `with` block."""

    def __init__(self, hooks: dict[Any, Any], hook: Callable[..., Any]) -> None:
        self._hooks = hooks
        hooks[self] = hook

    def detach(self) -> None:
        self._hooks.pop(self, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.detach()


def split_data(data: NDArray, num_slice: int, batch_axis: int = 0, even_split: bool = True) -> list[NDArray]:
    """`num_slice` parts of a batch. Without `even_split`, the first ones may have one example more."""
    size = data.shape[batch_axis]
    if num_slice < 1 or (size % num_slice if even_split else size < num_slice):
        raise ArgumentError(f"a batch of {size} cannot be split {'evenly ' * even_split}into {num_slice} parts")
    least, extra = divmod(size, num_slice)
    ends = [part * least + min(part, extra) for part in range(num_slice + 1)]
    return [data._front.slice_axis(data, batch_axis, begin, end) for begin, end in itertools.pairwise(ends)]


def split_and_load(data: Any, ctx_list: Sequence[Context], batch_axis: int = 0, even_split: bool = True) -> list[Any]:
    """A part of the batch on each device."""
    if not isinstance(data, NDArray):
        data = nd.array(data, ctx_list[0])._as_class(array_class())
    parts = [data] if len(ctx_list) == 1 else split_data(data, len(ctx_list), batch_axis, even_split)
    return [part.as_in_context(ctx) for part, ctx in zip(parts, ctx_list, strict=True)]


def clip_global_norm(arrays: Sequence[NDArray], max_norm: float, check_isfinite: bool = True) -> Any:
    """Scale arrays in place so that their joint norm is at most `max_norm`, and return the norm that they had.

    The norm is a float, with a warning if it is not finite. Without `check_isfinite` it is an array of one element.
    """
    if not arrays:
        raise ArgumentError("clip_global_norm: there are no arrays")
    with autograd.pause():
        total = math.hypot(*(_ops.norm(array).item() for array in arrays))
        if check_isfinite and not math.isfinite(total):
            warnings.warn(f"the norm is {total}, so the clipped arrays mean nothing", stacklevel=2)
        if total > max_norm:
            for array in arrays:
                array *= max_norm / total
    return total if check_isfinite else nd.array([total], arrays[0].context)._as_class(type(arrays[0]))


def shape_is_known(shape: Sequence[int] | None) -> bool:
    return shape is not None and all(length > 0 for length in shape)


def check_sha1(filename: PathLike, sha1_hash: str) -> bool:
    """Whether a file has this SHA-1 digest, in hexadecimal."""
    with open(filename, "rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest() == sha1_hash


def download(url: str, *args: Any, **kwargs: Any) -> NoReturn:
    """Always refused."""
    raise UnsupportedError(f"downloads are out of scope: fetch {url} yourself, and open the local file")
