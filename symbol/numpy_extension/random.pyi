# Generated from the registry by `make generate`. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence
from typing import Any
from numpy.typing import DTypeLike
from mxsample.engine.context import Context
from mxsample.symbol.numpy.symbol import NumpySymbol
def bernoulli(prob: Any = None, logit: Any = None, size: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, get_prob: bool = False, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw 1 with the probability `prob`, or `sigmoid(logit)`, which broadcasts to `size`, and otherwise 0.

    `get_prob=True` adds the log-probability of each draw.
    """
def categorical(data: Any = None, shape: int | Sequence[int] | None = None, get_prob: bool = False, dtype: DTypeLike | None = None, name: str | None = None, **kwargs: Any) -> NumpySymbol:
    """Draw class indices from each row of weights. It takes the keywords of `nd.random.categorical`."""
def filter_probs(data: Any = None, *, logits: Any = None, temperature: Any = None, top_k: Any = None, top_p: Any = None, min_p: Any = None, bitmask: Any = None, **kwargs: Any) -> NumpySymbol:
    """The probabilities from which `categorical` draws with these arguments. A class that is not kept has exactly 0."""
def gumbel_softmax(logits: Any, temperature: Any = 1.0, hard: bool = False, shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, *, tau: Any = None, key: Any = None, name: str | None = None, **kwargs: Any) -> NumpySymbol:
    """Draw the softmax of (logits + Gumbel noise) / temperature, along the last axis.

    `logits` has shape B + (K,), where -inf masks a class, and the result has shape B + shape + (K,). `temperature`, or
    `tau`, is a number or one value for each row. With `hard` the result is one-hot, an exact draw from softmax(logits),
    and has the soft draw's gradient. See Jang, Gu and Poole, "Categorical reparameterization with Gumbel-softmax"
    (2017).
    """
def multinomial(n: Any, p: Any, shape: int | Sequence[int] | None = None, ctx: Context | str | None = None, dtype: DTypeLike | None = None, name: str | None = None, **kwargs: Any) -> NumpySymbol:
    """Share `n` trials among the classes of each row of weights `p`, as `nd.random.multinomial(n, p)` does."""
def normal_n(loc: Any = 0, scale: Any = 1, batch_shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw from the normal law.

    The method is that of Box and Muller, "A note on the generation of random normal deviates" (1958).

    The parameters are numbers or arrays, and broadcast together. `batch_shape` goes before their axes.
        loc (finite): The mean.
        scale (finite and 0 or more): The standard deviation.
    """
def refused_rows(data: Any = None, *, logits: Any = None, temperature: Any = None, top_k: Any = None, top_p: Any = None, min_p: Any = None, bitmask: Any = None, **kwargs: Any) -> NumpySymbol:
    """A bool for each row: whether `categorical` would refuse these arguments for that row's values or options."""
def uniform_n(low: Any = 0, high: Any = 1, batch_shape: int | Sequence[int] | None = None, dtype: DTypeLike | None = None, ctx: Context | str | None = None, *, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Draw uniformly from `low` up to `high`. No draw is `high` itself, even after rounding, unless `low` is too.

    The parameters are numbers or arrays, and broadcast together. `batch_shape` goes before their axes.
        low (finite): The least value.
        high (finite): The upper limit.
    """
def verify_draft(draft: Any, data: Any = None, *, logits: Any = None, draft_probs: Any = None, temperature: Any = None, top_k: Any = None, top_p: Any = None, min_p: Any = None, bitmask: Any = None, key: Any = None, **kwargs: Any) -> NumpySymbol:
    """Check tokens that a cheap model guessed against the target model, for speculative decoding.

    `draft` has the shape `batch + (k,)`, with -1 after the end of a shorter draft. The target's `logits`, or its
    weights `data`, have the shape `batch + (k + 1, classes)`: a row for each draft token and one for the token after.
    `draft_probs`, of shape `batch + (k, classes)`, holds the weights from which the draft was drawn. Leave it out if
    the draft was chosen without chance.

    Returns `(tokens, accepted)`. A sequence's `k + 1` tokens are its `accepted` draft tokens, one new token, and then
    -1. They have the law of `categorical` with these options, each of which is a number or one for each sequence.
    """
def warm_up(logits: Any, draft: Any = None, draft_probs: Any = None) -> None:
    """Compile what `categorical` needs to draw one token a row from such logits, so that no request waits for it.

    Pass logits of the shape, dtype and device that the model gives. That covers every option, as a number or as a
    float32 array (`top_k`: int32 or int64), with a bitmask and log-probabilities too. The generator is left as it is.

    With a `draft`, and `draft_probs` if the server has them, it does the same for `verify_draft` instead.
    """
