"""Which metrics to compute, and by which methods."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from evalstats.inputs.options import AVERAGES
from evalstats.inputs.predictions import Predictions
from evalstats.metrics.definition import Metric
from evalstats.metrics.lookup import find_metric, match_name
from evalstats.support.errors import InputError, check_choice
from evalstats.support.words import listing

MetricNames: TypeAlias = str | Metric | Sequence[str | Metric] | None
Methods: TypeAlias = Mapping[str, str | Sequence[str]] | None

_DEFAULT_FOR_LABELS = ("accuracy", "recall", "specificity", "precision", "f1", "mcc", "kappa")
_DEFAULT_FOR_SCORES = ("auc", "average_precision")


def choose_metrics(
    data: Predictions, names: MetricNames, average: str | None, beta: float | None
) -> list[Metric]:
    """The primary metric comes first, and every model has it."""
    if average is not None:
        check_choice(average, AVERAGES, "average")
    listed: Sequence[Any] = [*_defaults(data), *["fbeta"] * (beta is not None)]
    if names is not None:
        listed = names.split(",") if isinstance(names, str) else names  # type: ignore[assignment]
        listed = [listed] if isinstance(listed, Metric) or callable(listed) else listed
    found: dict[str, Metric] = {}
    for metric in (find_metric(each, beta) for each in listed):
        earlier = found.setdefault(metric.name, metric)
        if earlier is not metric and (metric in listed or earlier in listed):
            raise InputError(f"Two metrics are called {metric.name!r}; give yours another name=.")
    if not found:
        raise InputError("metrics is empty; name at least one, or leave it out for the defaults.")
    if beta is not None and "fbeta" not in found:
        raise InputError("beta (--beta) belongs to the metric 'fbeta'; add that, or leave it out.")
    metrics = [_for_these_classes(data, metric, average) for metric in found.values()]
    for metric in metrics:
        lacking = [name for name, model in data.models.items() if not metric.applies_to(model)]
        if lacking and (metric is metrics[0] or len(lacking) == len(data.models)):
            (data.scores_of if metric.uses_scores else data.labels_of)(lacking[0])
    return metrics


def _for_these_classes(data: Predictions, metric: Metric, average: str | None) -> Metric:
    if data.correct_only and not metric.from_correct:
        raise InputError(
            f"Right or wrong marks give only 'accuracy' and 'error_rate'; for {metric.name!r} pass "
            "the truth and the predictions."
        )
    if not metric.of_one_class:
        return metric
    n_classes = len(data.true_classes if metric.uses_scores else data.classes)
    if n_classes > 2 and (average == "binary" or metric.two_classes_only):
        raise InputError(
            f"There are {n_classes:,} classes ({listing(data.classes)}), but "
            f"{metric.name if metric.two_classes_only else 'average=' + repr(average)} needs two; "
            "the per-class table sets each class against the rest."
        )
    if n_classes > 2 and average not in (None, *metric.averages):
        raise InputError(
            f"There is no {average} average for {metric.title}; choose 'macro' or 'weighted', or "
            "leave it out of metrics= (--metric)."
        )
    if n_classes <= 2 and (metric.uses_scores or metric.two_classes_only):
        average = "binary"
    metric = replace(metric, average=average or ("macro" if n_classes > 2 else "binary"))
    if metric.needs_positive:
        data.require_positive()
    return metric


def _defaults(data: Predictions) -> list[str]:
    if data.correct_only:
        return ["accuracy"]
    with_scores = [model.scores is not None for model in data.models.values()]
    any_labels = any(model.labels is not None for model in data.models.values())
    of_labels = _DEFAULT_FOR_LABELS if any_labels else ()
    of_scores = _DEFAULT_FOR_SCORES if any(with_scores) else ()
    return [*of_scores, *of_labels] if all(with_scores) else [*of_labels, *of_scores]


def method_key(method: Any) -> str:
    return str(method).lower().replace("_", "-").replace(" ", "-")


def choose_methods(methods: Methods, metrics: Sequence[Metric]) -> dict[str, list[str]]:
    """By metric, the keys asked for. Each sets the interval, the test or both, as it can."""
    requested: dict[str, list[str]] = {metric.name: [] for metric in metrics}
    if not isinstance(methods, Mapping | None):
        raise InputError(f"method must be a dict by metric, such as {{'mcc': {methods!r}}}.")
    for written, keys in (methods or {}).items():
        if (name := match_name(written, requested)) is None:
            raise InputError(
                f"method (--method) names {written!r}, which is not computed; add it to metrics= "
                "(--metric)."
            )
        requested[name] = [*map(method_key, keys if isinstance(keys, list | tuple) else [keys])]
    return requested
