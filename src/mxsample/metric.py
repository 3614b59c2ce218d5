"""`mx.metric`, which is also `gluon.metric`: running measures of predictions against labels, computed with NumPy."""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy

from mxsample.engine.errors import ArgumentError
from mxsample.named import NamedClasses, check_choice
from mxsample.ndarray.trees import as_list

_metrics = NamedClasses("metric")
register, alias = _metrics.register, _metrics.alias
Array = numpy.ndarray


def _on_host(array: Any) -> Array:
    return array.asnumpy() if hasattr(array, "asnumpy") else numpy.asarray(array)


def check_label_shapes(labels: Any, preds: Any, wrap: bool = False, shape: bool = False) -> tuple[Any, Any]:
    """Refuse labels and predictions whose lengths, or with `shape` whose shapes, differ. `wrap` makes them lists."""
    labels, preds = (as_list(labels), as_list(preds)) if wrap else (labels, preds)
    expected, found = (labels.shape, preds.shape) if shape else (len(labels), len(preds))
    if expected != found:
        raise ArgumentError(f"the labels, {expected}, do not match the predictions, {found}")
    return labels, preds


def _pairs(labels: Any, preds: Any) -> Iterator[tuple[Array, Array]]:
    labels, preds = check_label_shapes(labels, preds, wrap=True)
    return zip(map(_on_host, labels), map(_on_host, preds), strict=True)


def _flat(label: Array, pred: Array) -> tuple[Array, Array]:
    return check_label_shapes(label.ravel(), pred.ravel())


class EvalMetric:
    """A named mean. A subclass defines `update(labels, preds)`, which adds to `sum_metric` and `num_inst`."""

    _name = "metric"

    def __init__(
        self, name: str | None = None, output_names: Any = None, label_names: Any = None, **kwargs: Any
    ) -> None:
        self.name, self.output_names, self.label_names = name or self._name, output_names, label_names
        kwargs.pop("has_global_stats", None)
        self._kwargs = kwargs
        self.reset()

    def __str__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"

    def get_config(self) -> dict[str, Any]:
        """What `create(**config)` makes a like metric from."""
        names = {"name": self.name, "output_names": self.output_names, "label_names": self.label_names}
        return self._kwargs | names | {"metric": type(self).__name__}

    def reset(self) -> None:
        # Subclasses written for MXNet 1.x add to the global totals too.
        self.num_inst = self.global_num_inst = 0
        self.sum_metric = self.global_sum_metric = 0.0

    def update(self, labels: Any, preds: Any) -> None:
        """Take in a batch: an array of labels and one of predictions, or lists of them."""
        for label, pred in _pairs(labels, preds):
            self._add(*self._measure(label, pred))

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        """`update` with the arrays of `label_names` and `output_names`, or with all."""
        self.update(
            [label[name] for name in self.label_names or label], [pred[name] for name in self.output_names or pred]
        )

    def _measure(self, label: Array, pred: Array) -> tuple[Any, int]:
        """What a batch adds to the total, and to the count."""
        raise NotImplementedError(f"{type(self).__name__} must define update")

    def _add(self, total: Any, count: int) -> None:
        self.sum_metric += float(total)
        self.num_inst += count

    def _value(self) -> float:
        return self.sum_metric / self.num_inst

    def get(self) -> tuple[Any, Any]:
        """The name and the value, which is NaN before any update."""
        return self.name, self._value() if self.num_inst else math.nan

    def get_name_value(self) -> list[tuple[str, float]]:
        return list(zip(*map(as_list, self.get()), strict=True))


def create(metric: Any, *args: Any, **kwargs: Any) -> EvalMetric:
    """The metric for a name such as "acc", a function of NumPy labels and predictions, or a list of any of these."""
    if isinstance(metric, EvalMetric):
        return metric
    if callable(metric):
        return CustomMetric(metric, *args, **kwargs)
    if isinstance(metric, list):
        return CompositeEvalMetric([create(each, *args, **kwargs) for each in metric])
    if isinstance(metric, str) and metric.startswith("{"):
        metric = json.loads(metric)
    return create(**metric) if isinstance(metric, dict) else _metrics.create(metric, *args, **kwargs)


@alias("composite")
class CompositeEvalMetric(EvalMetric):
    """Several metrics at once. `get` gives a list of names and a list of values."""

    _name = "composite"

    def __init__(self, metrics: Sequence[Any] | None = None, *args: Any, **kwargs: Any) -> None:
        self.metrics = [create(metric) for metric in metrics or ()]
        super().__init__(*args, **kwargs)

    def add(self, metric: Any) -> None:
        self.metrics.append(create(metric))

    def get_metric(self, index: int) -> EvalMetric:
        return self.metrics[index]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"metrics": [metric.get_config() for metric in self.metrics]}

    def reset(self) -> None:
        for metric in self.metrics:
            metric.reset()

    def update(self, labels: Any, preds: Any) -> None:
        for metric in self.metrics:
            metric.update(labels, preds)

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        for metric in self.metrics:
            metric.update_dict(label, pred)

    def get(self) -> tuple[Any, Any]:
        pairs = [pair for metric in self.metrics for pair in metric.get_name_value()]
        return [name for name, _ in pairs], [value for _, value in pairs]


@register
class CustomMetric(EvalMetric):
    """The mean over batches of `feval(label, pred)`, of NumPy arrays. It may instead return a total and a count."""

    def __init__(
        self,
        feval: Callable[..., Any],
        name: str | None = None,
        allow_extra_outputs: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        name = name or (f"custom({feval.__name__})" if "<" in feval.__name__ else feval.__name__)
        super().__init__(name, *args, **kwargs)
        self._feval, self._allow_extra_outputs = feval, allow_extra_outputs

    def update(self, labels: Any, preds: Any) -> None:
        super().update(labels, as_list(preds)[: len(as_list(labels))] if self._allow_extra_outputs else preds)

    def _measure(self, label: Array, pred: Array) -> tuple[Any, int]:
        result = self._feval(label, pred)
        return result if isinstance(result, tuple) else (result, 1)


def np(numpy_feval: Callable[..., Any], name: str | None = None, allow_extra_outputs: bool = False) -> CustomMetric:
    """A CustomMetric."""
    return CustomMetric(numpy_feval, name, allow_extra_outputs)


@register
class Loss(EvalMetric):
    """The mean of the elements of `preds`, which are losses. Labels are ignored."""

    _name = "loss"

    def update(self, labels: Any, preds: Any) -> None:
        for pred in map(_on_host, as_list(preds)):
            self._add(pred.sum(dtype=float), pred.size)


# Classification


@alias("acc")
class Accuracy(EvalMetric):
    """The share of right classes. Predictions are classes, or scores along `axis`."""

    _name = "accuracy"

    def __init__(self, axis: int = 1, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, axis=axis, **kwargs)
        self.axis = axis

    def _measure(self, label: Array, pred: Array) -> tuple[Any, int]:
        label, pred = _flat(label, pred if pred.shape == label.shape else pred.argmax(self.axis))
        return (label.astype(int) == pred.astype(int)).sum(), label.size


@alias("top_k_accuracy", "top_k_acc")
class TopKAccuracy(EvalMetric):
    """The share of labels that are among the `top_k` highest scores of their row."""

    _name = "top_k_accuracy"

    def __init__(self, top_k: int = 1, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, top_k=top_k, **kwargs)
        self.top_k, self.name = top_k, f"{self.name.removesuffix(f'_{top_k}')}_{top_k}"

    def _measure(self, label: Array, pred: Array) -> tuple[Any, int]:
        label, pred = check_label_shapes(label.reshape(-1, 1), pred)
        return (pred.argsort(-1)[:, -self.top_k :] == label.astype(int)).sum(), label.size


@register
class BinaryAccuracy(EvalMetric):
    """The share of labels, 0 or 1, that say whether the prediction is above `threshold`."""

    _name = "binary_accuracy"

    def __init__(self, *args: Any, threshold: float = 0.5, **kwargs: Any) -> None:
        super().__init__(*args, threshold=threshold, **kwargs)
        self.threshold = threshold

    def _measure(self, label: Array, pred: Array) -> tuple[Any, int]:
        label, pred = _flat(label, pred)
        return (label == (pred > self.threshold)).sum(), label.size


class _OfTotals(EvalMetric):
    """A function of some totals: its mean over batches if `average` is "macro", and of all the data if "micro"."""

    def __init__(
        self, name: Any = None, output_names: Any = None, label_names: Any = None, average: str = "macro"
    ) -> None:
        check_choice("average", average, "macro", "micro")
        super().__init__(name, output_names, label_names, average=average)
        self.average = average

    def reset(self) -> None:
        super().reset()
        self._totals: Any = None

    def update(self, labels: Any, preds: Any) -> None:
        if self.average == "macro":
            self._totals = None
        for label, pred in _pairs(labels, preds):
            self._totals = self._counted(label, pred, self._totals)
        if self.average == "micro":
            self.sum_metric, self.num_inst = 0.0, 0
        self._add(self._score(self._totals), 1)

    def _counted(self, label: Array, pred: Array, totals: Any) -> Any:
        """The totals with one more batch. These are the counts of each pair of a label and a prediction."""
        is_positive = pred.argmax(1) if pred.size > label.size else pred > 0.5
        label, is_positive = _flat(label.astype(int), is_positive)
        if not numpy.isin([label, is_positive], (0, 1)).all():
            raise ArgumentError(f"{type(self).__name__} is for two classes, 0 and 1")
        return numpy.bincount(2 * label + is_positive, minlength=4) + (0.0 if totals is None else totals)

    def _score(self, totals: Any) -> float:
        raise NotImplementedError


@register
class F1(_OfTotals):
    """The harmonic mean of precision and recall. Predictions are two scores a row, or the probability of class 1."""

    _name = "f1"

    def _score(self, totals: Any) -> float:
        _, false_alarms, misses, hits = totals
        return 2 * hits / max(1, 2 * hits + false_alarms + misses)


@register
class MCC(_OfTotals):
    """Matthews' correlation coefficient, with predictions as for F1."""

    _name = "mcc"

    def _score(self, totals: Any) -> float:
        table = totals.reshape(2, 2)
        return (totals[0] * totals[3] - totals[1] * totals[2]) / math.sqrt(
            max(1, table.sum(0).prod() * table.sum(1).prod())
        )


@alias("pearsonr")
class PearsonCorrelation(_OfTotals):
    """The correlation of labels and predictions."""

    _name = "pearsonr"

    def _counted(self, label: Array, pred: Array, totals: Any) -> Any:
        """The count, the means and the centred sums of products, merged as by Chan, Golub and LeVeque."""
        both = numpy.array(_flat(label, pred), float)
        count, mean, products = totals or (0, 0, 0)
        shift, centred, total = both.mean(1) - mean, both - both.mean(1, keepdims=True), count + label.size
        products = products + centred @ centred.T + numpy.outer(shift, shift) * count * label.size / total
        return total, mean + shift * label.size / total, products

    def _score(self, totals: Any) -> float:
        spread = math.sqrt(totals[2].diagonal().prod())
        return totals[2][0, 1] / spread if spread else math.nan


@alias("ce")
class CrossEntropy(EvalMetric):
    """The mean of `-log(p + eps)` of each label's probability. With `from_logits`, predictions are any scores."""

    _name = "cross-entropy"

    def __init__(
        self,
        eps: float = 1e-12,
        *args: Any,
        ignore_label: Any = None,
        axis: int = -1,
        from_logits: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, eps=eps, ignore_label=ignore_label, axis=axis, from_logits=from_logits, **kwargs)
        self.eps, self.ignore_label, self.axis, self.from_logits = eps, ignore_label, axis, from_logits

    def _measure(self, label: Array, pred: Array) -> tuple[Any, int]:
        rows = numpy.moveaxis(pred, self.axis, -1).reshape(-1, pred.shape[self.axis])
        label, rows = check_label_shapes(label.ravel().astype(int), rows)
        kept = numpy.flatnonzero(label != self.ignore_label)
        if ((label[kept] < 0) | (label[kept] >= rows.shape[1])).any():
            raise ArgumentError(f"a label is not one of the {rows.shape[1]} classes")
        chosen = rows[kept, label[kept]].astype(float)
        if self.from_logits:
            chosen = numpy.exp(chosen - numpy.logaddexp.reduce(rows[kept], 1, float))
        return -numpy.log(chosen + self.eps).sum(), len(kept)


@alias("nll_loss")
class NegativeLogLikelihood(CrossEntropy):
    """CrossEntropy under another name."""

    _name = "nll-loss"


@register
class Perplexity(CrossEntropy):
    """The exponential of the cross-entropy of the labels other than `ignore_label`."""

    _name = "perplexity"

    def __init__(self, ignore_label: Any = None, axis: int = -1, *args: Any, eps: float = 1e-12, **kwargs: Any) -> None:
        super().__init__(eps, *args, ignore_label=ignore_label, axis=axis, **kwargs)

    def _value(self) -> float:
        return math.exp(super()._value())


# Regression. As in MXNet 1.x, each batch counts the same, whatever its size.


def _errors(label: Array, pred: Array) -> Array:
    label, pred = (array.reshape(-1, 1) if array.ndim < 2 else array for array in (label, pred))
    return numpy.subtract(label, pred, dtype=float)


@register
class MAE(EvalMetric):
    """The mean absolute error."""

    _name = "mae"

    def _measure(self, label: Array, pred: Array) -> tuple[Any, int]:
        return numpy.abs(_errors(label, pred)).mean(), 1


@register
class MSE(EvalMetric):
    """The mean squared error."""

    _name = "mse"

    def _measure(self, label: Array, pred: Array) -> tuple[Any, int]:
        return numpy.square(_errors(label, pred)).mean(), 1


@register
class RMSE(MSE):
    """The mean over batches of the root of their mean squared error."""

    _name = "rmse"

    def _measure(self, label: Array, pred: Array) -> tuple[Any, int]:
        return math.sqrt(super()._measure(label, pred)[0]), 1
