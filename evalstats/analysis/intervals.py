"""One interval for one metric."""

from typing import Any

from evalstats.analysis import cautions
from evalstats.analysis.choices import check_beta, method_name, resolve
from evalstats.analysis.models import context
from evalstats.counts.cells import count_cells
from evalstats.counts.metrics import METRICS, Metric, canonical_name
from evalstats.inference import score_metrics
from evalstats.inference.binomial import PROPORTION_METHODS
from evalstats.inference.label_metrics import RESAMPLING, infer_labels
from evalstats.inference.score_variance import score_statistics
from evalstats.inputs.options import Options, Rng, check_options
from evalstats.inputs.predictions import Predictions
from evalstats.inputs.validation import RawModel, validate
from evalstats.results.estimates import Estimate
from evalstats.support.arrays import Column
from evalstats.support.errors import InputError

_MODEL = "model"


def accuracy_ci(
    y_true: Column,
    y_pred: Column,
    *,
    method: str = "clopper-pearson",
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    **rows: Any,
) -> Estimate:
    """Accuracy with its exact binomial interval (Clopper and Pearson 1934), or `method="wilson"`.

    `rows` takes `pos_label`, `labels`, `groups`, `counts` and `drop_missing`, as in `evaluate`.

    >>> round(accuracy_ci([0, 1] * 6, [0, 1] * 6).low, 3)  # 12 of 12 does not prove perfection
    0.735
    """
    options = check_options(confidence_level, alternative)
    data, metric = validate(y_true, {_MODEL: RawModel(y_pred)}, **rows), METRICS["accuracy"]
    return _label_estimate(data, metric, method_name(method, PROPORTION_METHODS, metric), options)


def bootstrap_ci(
    y_true: Column,
    y_pred: Column,
    metric: str = "mcc",
    *,
    method: str = "smoothed",
    average: str | None = None,
    beta: float | None = None,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    n_resamples: int | None = None,
    rng: Rng = 0,
    **rows: Any,
) -> Estimate:
    """Any label metric with a bootstrap interval: "smoothed", "percentile" or "bca".

    The smoothed bootstrap allows for kinds of error that the test set happens not to show.

    >>> result = bootstrap_ci([0, 1] * 6, [0, 1] * 6, metric="f1")
    >>> result.low < result.estimate == 1
    True
    """
    options = check_options(confidence_level, alternative, n_resamples, rng)
    check_beta(beta, [label_metric_name(metric)])
    data = validate(y_true, {_MODEL: RawModel(y_pred)}, average=average, **rows)
    resolved = resolve(data, metric, average, beta)
    return _label_estimate(data, resolved, method_name(method, RESAMPLING, resolved), options)


def auc_ci(
    y_true: Column,
    y_score: Column,
    *,
    method: str = "wilson",
    average: str | None = None,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    **rows: Any,
) -> Estimate:
    """The area under the ROC curve, with an interval from the variance of DeLong et al. (1988).

    The default is a Wilson interval, which keeps its coverage for strong models on few rows.
    `method="delong"` gives pROC's interval, and "logit" the same on the logit scale.

    >>> auc_ci([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).estimate
    0.75
    """
    options = check_options(confidence_level, alternative)
    return _score_estimate(y_true, y_score, "auc", method, average, options, rows)


def average_precision_ci(
    y_true: Column,
    y_score: Column,
    *,
    average: str | None = None,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    **rows: Any,
) -> Estimate:
    """Average precision, with a Wilson interval from its jackknife variance. Nothing is resampled.

    >>> round(average_precision_ci([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).estimate, 3)
    0.833
    """
    options = check_options(confidence_level, alternative)
    return _score_estimate(y_true, y_score, "average_precision", "wilson", average, options, rows)


def label_metric_name(metric: str) -> str:
    name = canonical_name(metric)
    if METRICS[name].uses_scores:
        raise InputError(
            f"{metric!r} is a metric of scores and needs no bootstrap; use auc_ci, "
            "average_precision_ci, delong_test or compare."
        )
    return name


def _label_estimate(data: Predictions, metric: Metric, method: str, options: Options) -> Estimate:
    cells = count_cells(data, data.labels_of(_MODEL))
    finding = infer_labels(cells, {metric: method}, options, data.classes)[metric.name].noting(
        *cautions.on_test_set(data, [metric]), *cautions.on_classes(data, _MODEL, cells)
    )
    return Estimate.of(finding, options, **context(data, metric))


def _score_estimate(
    y_true: Column,
    y_score: Column,
    name: str,
    method: str,
    average: str | None,
    options: Options,
    rows: dict[str, Any],
) -> Estimate:
    model = RawModel(scores=y_score, score_type=rows.pop("score_type", None))
    data = validate(y_true, {_MODEL: model}, **rows)
    metric = resolve(data, name, average, None)
    method = method_name(method, score_metrics.interval_methods(metric), metric)
    statistic = score_statistics(data, data.ranks_of(_MODEL), [metric])[name]
    finding = score_metrics.score_interval(statistic, metric, options, method)
    finding = finding.noting(
        *cautions.on_test_set(data, [metric]), *cautions.on_scores(data, metric, finding.estimate)
    )
    return Estimate.of(finding, options, **context(data, metric))
