"""`gluon.loss`. A loss is called as `loss(pred, label, sample_weight=None)`, and gives one value for each example.

`weight` multiplies every element, and so does `sample_weight`, which broadcasts. Labels are reshaped like `pred`.
"""

import math
from types import ModuleType
from typing import Any

from mxsample.gluon.hybrid import HybridBlock
from mxsample.named import check_choice

_TINY = 1e-12
"""Keeps a logarithm or a divisor finite."""


def _weighted(loss: Any, weight: float | None = None, sample_weight: Any = None) -> Any:
    if sample_weight is not None:
        loss = loss._front.broadcast_mul(loss, sample_weight)
    return loss if weight in (None, 1) else loss * weight


def _shaped_like(x: Any, y: Any) -> Any:
    return y._front.reshape_like(x, y)


# Users' losses import these two from MXNet, and in 1.x pass them `F` first.


def _apply_weighting(*args: Any, **kwargs: Any) -> Any:
    return _weighted(*args[isinstance(args[0], ModuleType) :], **kwargs)


def _reshape_like(F: Any, x: Any, y: Any) -> Any:
    return _shaped_like(x, y)


def _softplus(x: Any) -> Any:
    return x._front.Activation(x, "softrelu")


class Loss(HybridBlock):
    """The base of losses. `batch_axis` is the axis of the examples."""

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._weight, self._batch_axis = weight, batch_axis

    def _described(self) -> str:
        return f"batch_axis={self._batch_axis}, w={self._weight}"

    def _by_example(self, loss: Any, sample_weight: Any, factor: float = 1) -> Any:
        weighted = _weighted(loss, factor * (1 if self._weight is None else self._weight), sample_weight)
        return loss._front.mean(weighted, self._batch_axis, exclude=True)


class L2Loss(Loss):
    """Half the squared difference."""

    def __init__(self, weight: float | None = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._by_example(pred._front.square(pred - _shaped_like(label, pred)), sample_weight, 0.5)


class L1Loss(Loss):
    """The absolute difference."""

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._by_example(pred._front.abs(pred - _shaped_like(label, pred)), sample_weight)


class HuberLoss(Loss):
    """The squared difference over `2 * rho` up to a difference of `rho`, and linear beyond."""

    def __init__(self, rho: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._rho = rho

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        difference = pred - _shaped_like(label, pred)
        return self._by_example(pred._front.smooth_l1(difference, self._rho**-0.5), sample_weight)


class SigmoidBinaryCrossEntropyLoss(Loss):
    """The cross-entropy of labels from 0 to 1, given logits, or probabilities if `from_sigmoid`.

    `pos_weight`, a fourth argument of the call, multiplies the term of the positive label.
    """

    def __init__(
        self, from_sigmoid: bool = False, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_sigmoid = from_sigmoid

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None, pos_weight: Any = None) -> Any:
        ops, label = pred._front, _shaped_like(label, pred)
        if not self._from_sigmoid and pos_weight is None:
            return self._by_example(_softplus(pred) - pred * label, sample_weight)
        if self._from_sigmoid:
            if_one, if_zero = -ops.log(pred + _TINY), -ops.log(1 - pred + _TINY)
        else:
            if_one, if_zero = _softplus(-pred), _softplus(pred)
        loss = _weighted(if_one * label, None, pos_weight) + if_zero * (1 - label)
        return self._by_example(loss, sample_weight)


class SoftmaxCrossEntropyLoss(Loss):
    """The cross-entropy of the softmax of `pred`, or of `pred` as log-probabilities if `from_logits`.

    Labels are indices along `axis`, or without `sparse_label` whole distributions.
    """

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        from_logits: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._axis, self._sparse_label, self._from_logits = axis, sparse_label, from_logits

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        ops, axis = pred._front, self._axis
        log_probs = pred if self._from_logits else ops.log_softmax(pred, axis=axis)
        if self._sparse_label:
            chosen = ops.pick(log_probs, label, axis=axis, keepdims=True)
        else:
            chosen = ops.sum(log_probs * _shaped_like(label, pred), axis=axis, keepdims=True)
        return self._by_example(chosen, sample_weight, -1)


class KLDivLoss(Loss):
    """The sum of `label * (log(label) - pred)`. `pred` has log-probabilities, or without `from_logits` any scores."""

    def __init__(
        self, from_logits: bool = True, axis: int = -1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._axis = from_logits, axis

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        log_probs = pred if self._from_logits else pred._front.log_softmax(pred, axis=self._axis)
        loss = _weighted((pred._front.log(label + _TINY) - log_probs) * label, self._weight, sample_weight)
        return pred._front.sum(loss, self._batch_axis, exclude=True)


class _WithMargin(Loss):
    def __init__(self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def _shortfall(self, pred: Any, label: Any) -> Any:
        return pred._front.relu(self._margin - pred * _shaped_like(label, pred))


class HingeLoss(_WithMargin):
    """`max(0, margin - pred * label)`, for labels of -1 and 1."""

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._by_example(self._shortfall(pred, label), sample_weight)


class SquaredHingeLoss(_WithMargin):
    """The square of the hinge loss."""

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._by_example(pred._front.square(self._shortfall(pred, label)), sample_weight)


class TripletLoss(_WithMargin):
    """By how much `pred` fails to be `margin` nearer to `positive` than to `negative`, in squared distance."""

    def hybrid_forward(self, F: Any, pred: Any, positive: Any, negative: Any, sample_weight: Any = None) -> Any:
        ops = pred._front
        near, far = (ops.square(pred - _shaped_like(other, pred)) for other in (positive, negative))
        loss = ops.relu(ops.sum(near - far, self._batch_axis, exclude=True) + self._margin)
        return _weighted(loss, self._weight, sample_weight)


class LogisticLoss(SigmoidBinaryCrossEntropyLoss):
    """`log(1 + exp(-pred * label))` for "signed" labels of -1 and 1. "binary" labels are 0 and 1."""

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, label_format: str = "signed", **kwargs: Any
    ) -> None:
        check_choice("label_format", label_format, "signed", "binary")
        super().__init__(False, weight, batch_axis, **kwargs)
        self._label_format = label_format

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:  # type: ignore[override]
        return super().hybrid_forward(
            F, pred, (label + 1) / 2 if self._label_format == "signed" else label, sample_weight
        )


class PoissonNLLLoss(Loss):
    """The mean over the whole batch of a Poisson's negative log-likelihood, given log-rates, or else rates.

    `compute_full` adds Stirling's approximation of `log(target!)`.
    """

    def __init__(
        self,
        weight: float | None = None,
        from_logits: bool = True,
        batch_axis: int = 0,
        compute_full: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._compute_full = from_logits, compute_full

    def hybrid_forward(self, F: Any, pred: Any, target: Any, sample_weight: Any = None, epsilon: float = 1e-8) -> Any:
        ops, target = pred._front, _shaped_like(target, pred)
        loss = ops.exp(pred) - pred * target if self._from_logits else pred - ops.log(pred + epsilon) * target
        if self._compute_full:
            count = ops._maximum_scalar(target, 1)
            stirling = count * ops.log(count) - count + 0.5 * ops.log(2 * math.pi * count)
            loss = loss + stirling * ops._greater_scalar(target, 1)
        return ops.mean(_weighted(loss, self._weight, sample_weight))


class CosineEmbeddingLoss(Loss):
    """For two batches of vectors, 1 less their cosine where the label is 1, and its excess over `margin` elsewhere."""

    def __init__(self, weight: float | None = None, batch_axis: int = 0, margin: float = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def hybrid_forward(self, F: Any, input1: Any, input2: Any, label: Any, sample_weight: Any = None) -> Any:
        ops, input1 = input2._front, _shaped_like(input1, input2)
        lengths = ops.norm(input1, axis=-1) * ops.norm(input2, axis=-1)
        cosine = ops.Reshape(ops.sum(input1 * input2, axis=-1) / ops._maximum_scalar(lengths, _TINY), (-1, 1))
        is_alike = ops._equal_scalar(_shaped_like(label, cosine), 1)
        loss = ops.where(is_alike, 1 - cosine, ops.relu(cosine - self._margin))
        return _weighted(loss, self._weight, sample_weight)


SigmoidBCELoss, SoftmaxCELoss = SigmoidBinaryCrossEntropyLoss, SoftmaxCrossEntropyLoss
