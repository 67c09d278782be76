"""Every metric, defined once.

A label metric is a vectorised function of `Totals`, so the same formula serves the estimate, the
bootstrap, the jackknife and the audit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evalstats.support.arrays import Floats, Ints, Label
from evalstats.support.errors import check_choice
from evalstats.support.words import listing


@dataclass(frozen=True, eq=False)
class Totals:
    """Correct, true and predicted rows for each class, each of shape (..., K)."""

    correct: Floats
    true: Floats
    predicted: Floats

    @cached_property
    def n(self) -> Floats:
        return np.asarray(self.true.sum(axis=-1))

    @cached_property
    def n_correct(self) -> Floats:
        return np.asarray(self.correct.sum(axis=-1))

    @cached_property
    def agreement_beyond_chance(self) -> Floats:
        return np.asarray(self.n_correct * self.n - _dot(self.true, self.predicted))

    def of_class(self, code: int) -> "ClassTotals":
        return ClassTotals(
            self.correct[..., code], self.true[..., code], self.predicted[..., code], self.n
        )

    def of_each_class(self) -> "ClassTotals":
        return ClassTotals(self.correct, self.true, self.predicted, self.n[..., None])


class ClassTotals(NamedTuple):
    """One class against the rest."""

    tp: Any
    true: Any
    predicted: Any
    n: Any

    @property
    def fp(self) -> Any:
        return self.predicted - self.tp

    @property
    def negatives(self) -> Any:
        return self.n - self.true

    @property
    def tn(self) -> Any:
        return self.negatives - self.fp


def binary_totals(tp: Any, fn: Any, fp: Any, tn: Any) -> Totals:
    def by_class(negative: Any, positive: Any) -> Floats:
        return np.moveaxis(np.array(np.broadcast_arrays(negative, positive), np.float64), 0, -1)

    return Totals(by_class(tn, tp), by_class(tn + fp, tp + fn), by_class(tn + fn, tp + fp))


Ratio = Callable[[ClassTotals], tuple[Any, Any]]


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    #: The formula, for a metric of the whole table ...
    overall: Callable[[Totals], Any] | None = None
    #: ... or numerator and denominator, for a metric of one class against the rest.
    ratio: Ratio | None = None
    lowest: float = 0.0
    #: 1 if higher is better, -1 if lower is, 0 if the metric only describes.
    direction: int = 1
    #: The numerator counts some of the denominator's rows, so it is binomial.
    binomial: bool = False
    #: The denominator depends on the predictions, so it differs between models.
    own_denominator: bool = False
    average: str = "binary"
    beta: float | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Formulas cannot be pickled, and results that hold a metric must be."""
        return _rebuilt, (self.name, self.title, self.average, self.beta)

    @property
    def uses_scores(self) -> bool:
        return self.overall is None and self.ratio is None

    @property
    def is_averaged(self) -> bool:
        return self.overall is None and self.average != "binary"

    @property
    def needs_positive(self) -> bool:
        return self.overall is None and self.average == "binary"

    @property
    def label(self) -> str:
        return f"{self.average} {self.title}" if self.is_averaged else self.title

    @property
    def is_proportion(self) -> bool:
        return self._as_overall_share is not None or (self.binomial and not self.is_averaged)

    @property
    def is_paired_proportion(self) -> bool:
        return self._as_overall_share is not None or (
            self.is_proportion and not self.own_denominator
        )

    @property
    def _as_overall_share(self) -> str | None:
        """Several averages are accuracy or the error rate under another name."""
        if self.name in ("accuracy", "error_rate"):
            return self.name
        return _SAME_AS.get((self.average, self.name))

    def __call__(self, totals: Totals) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.overall is not None:
                return np.asarray(self.overall(totals))
            assert self.ratio is not None
            if self.average == "binary":
                return np.asarray(np.divide(*self.ratio(totals.of_class(-1))))
            hits, trials = self.ratio(totals.of_each_class())
            if self.average == "micro":
                return np.asarray(hits.sum(axis=-1) / trials.sum(axis=-1))
            return _average(hits / trials, totals.true, self.average == "weighted")

    def outcomes(self, truth: Ints, predicted: Ints) -> tuple[Floats, Floats]:
        """For a proportion: whether each row is in its numerator, and in its denominator."""
        if self._as_overall_share is not None:
            hits = (truth == predicted) == (self._as_overall_share == "accuracy")
            return hits.astype(np.float64), np.ones(len(truth))
        assert self.ratio is not None
        true, said = (truth == 1).astype(np.float64), (predicted == 1).astype(np.float64)
        return self.ratio(ClassTotals(true * said, true, said, np.ones(len(truth))))

    def why_undefined(self, totals: Totals, classes: Sequence[Label]) -> str | None:
        """Why the metric is 0/0 on this table, if it is."""
        if self.ratio is not None and self.average in ("macro", "weighted"):
            _, trials = self.ratio(totals.of_each_class())
            empty = np.flatnonzero((trials == 0) & (totals.true > 0))
            if len(empty) and self.name == "precision":
                return (
                    f"the model never predicts {listing(classes[code] for code in empty.tolist())}"
                )
            if not len(empty):
                return None
        elif not np.isnan(self(totals)):
            return None
        one_true, one_predicted = (
            classes[int(sizes.argmax())] if np.count_nonzero(sizes) == 1 else None
            for sizes in (totals.true, totals.predicted)
        )
        reasons = []
        if one_true is not None and self.name not in ("precision", "npv"):
            reasons.append(f"the truth holds only {one_true!r}")
        if one_predicted is not None and (self.own_denominator or self.name in ("mcc", "kappa")):
            reasons.append(f"the model predicts only {one_predicted!r}")
        return " and ".join(reasons)


def _dot(first: Floats, second: Floats) -> Any:
    return np.einsum("...k,...k->...", first, second)


def _average(by_class: Floats, true: Floats, weighted: bool) -> Floats:
    """Average over the classes in the truth. A resample may lose a class; it is then left out."""
    plain = _dot(by_class, true) / true.sum(axis=-1) if weighted else by_class.mean(axis=-1)
    if true.min(initial=1) > 0 and np.isfinite(plain).all():
        return np.asarray(plain)
    counted = (true > 0) & np.isfinite(by_class)
    weights = np.where(counted, true if weighted else 1.0, 0.0)
    return np.asarray(_dot(np.where(counted, by_class, 0.0), weights) / weights.sum(axis=-1))


def _spread(sizes: Floats, n: Floats) -> Any:
    return _dot(sizes, n[..., None] - sizes)


def _mcc(t: Totals) -> Any:
    scale = np.sqrt(_spread(t.true, t.n) * _spread(t.predicted, t.n))
    return np.where(scale > 0, t.agreement_beyond_chance / scale, np.nan)


def _kappa(t: Totals) -> Any:
    return t.agreement_beyond_chance / _dot(t.true, t.n[..., None] - t.predicted)


def _balanced_accuracy(t: Totals) -> Any:
    recalls = t.correct / t.true
    return recalls.mean(axis=-1) if t.true.shape[-1] == 2 else _average(recalls, t.true, False)


def _youden_j(t: Totals) -> Any:
    """Recall + specificity - 1, which for more than two classes is the macro average."""
    c = t.of_each_class()
    return _average(c.tp / c.true - c.fp / c.negatives, t.true, False)


def _f_ratio(beta: float) -> Ratio:
    return lambda c: ((1 + beta**2) * c.tp, beta**2 * c.true + c.predicted)


def _share(name: str, title: str, ratio: Ratio, **traits: Any) -> Metric:
    return Metric(name, title, ratio=ratio, binomial=True, **traits)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", "accuracy", lambda t: t.n_correct / t.n),
        Metric("balanced_accuracy", "balanced accuracy", _balanced_accuracy),
        Metric("error_rate", "error rate", lambda t: (t.n - t.n_correct) / t.n, direction=-1),
        Metric("kappa", "kappa", _kappa, lowest=-1.0),
        Metric("mcc", "MCC", _mcc, lowest=-1.0),
        Metric("youden_j", "Youden's J", _youden_j, lowest=-1.0),
        Metric("f1", "F1", ratio=_f_ratio(1.0), own_denominator=True),
        Metric("fbeta", "F-beta", ratio=_f_ratio(1.0), own_denominator=True),
        _share("precision", "precision", lambda c: (c.tp, c.predicted), own_denominator=True),
        _share("recall", "recall", lambda c: (c.tp, c.true)),
        _share("specificity", "specificity", lambda c: (c.tn, c.negatives)),
        _share("npv", "NPV", lambda c: (c.tn, c.n - c.predicted), own_denominator=True),
        _share("fpr", "false positive rate", lambda c: (c.fp, c.negatives), direction=-1),
        _share("fnr", "false negative rate", lambda c: (c.true - c.tp, c.true), direction=-1),
        _share("prevalence", "prevalence", lambda c: (c.true, c.n), direction=0),
        _share("detection_rate", "detection rate", lambda c: (c.tp, c.n)),
        _share(
            "detection_prevalence",
            "detection prevalence",
            lambda c: (c.predicted, c.n),
            direction=0,
        ),
        Metric("auc", "AUC"),
        Metric("average_precision", "average precision"),
    )
}
ALIASES = {"sensitivity": "recall", "ppv": "precision"}
_ALIAS_TITLES = {"sensitivity": "sensitivity", "ppv": "PPV"}
AVERAGES = ("binary", "macro", "micro", "weighted")
TWO_CLASSES_ONLY = ("prevalence", "detection_rate", "detection_prevalence")
_SAME_AS = {
    **{("micro", name): "accuracy" for name in ("precision", "recall", "f1", "fbeta")},
    ("weighted", "recall"): "accuracy",
    ("micro", "fnr"): "error_rate",
    ("weighted", "fnr"): "error_rate",
}


def _spelt(name: object) -> str:
    return str(name).strip().lower().replace("-", "_").replace(" ", "_")


def metric_key(name: object) -> str:
    return ALIASES.get(_spelt(name), _spelt(name))


def canonical_name(name: str) -> str:
    check_choice(metric_key(name), METRICS, "metric")
    return metric_key(name)


def in_users_words(metric: Metric, name: str) -> Metric:
    return replace(metric, title=_ALIAS_TITLES.get(_spelt(name), metric.title))


def with_beta(beta: float) -> Metric:
    return replace(METRICS["fbeta"], title=f"F{beta:g}", ratio=_f_ratio(beta), beta=beta)


def _rebuilt(name: str, title: str, average: str, beta: float | None) -> Metric:
    return replace(METRICS[name] if beta is None else with_beta(beta), title=title, average=average)
