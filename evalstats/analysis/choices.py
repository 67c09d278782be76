"""Which metrics to compute, and by which methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from numbers import Real
from typing import Any, TypeAlias

from evalstats.counts.metrics import (
    AVERAGES,
    METRICS,
    TWO_CLASSES_ONLY,
    Metric,
    canonical_name,
    in_users_words,
    with_beta,
)
from evalstats.inference import label_metrics, score_metrics
from evalstats.inputs.predictions import Model, Predictions
from evalstats.support.errors import InputError, check_choice
from evalstats.support.words import listing

MetricNames: TypeAlias = str | Sequence[str] | None
Methods: TypeAlias = Mapping[str, str | Sequence[str]] | None

_DEFAULT_FOR_LABELS = ("accuracy", "recall", "specificity", "precision", "f1", "mcc", "kappa")
_DEFAULT_FOR_SCORES = ("auc", "average_precision")
_FOR_MARKS = ("accuracy", "error_rate")


@dataclass(frozen=True)
class Choice:
    metric: Metric
    interval: str
    difference: str


def applies(metric: Metric, model: Model) -> bool:
    return (model.scores if metric.uses_scores else model.labels) is not None


def choose(
    data: Predictions,
    names: MetricNames,
    methods: Methods,
    average: str | None,
    beta: float | None,
    *,
    differences: bool,
) -> list[Choice]:
    """The primary metric comes first, and every model has it."""
    if names is None:
        listed = wanted = _defaults(data) + ([] if beta is None else ["fbeta"])
    else:
        listed = names.split(",") if isinstance(names, str) else list(names)
        wanted = list(dict.fromkeys(canonical_name(name) for name in listed))
    if not wanted:
        raise InputError("metrics is empty; name at least one, or leave it out for the defaults.")
    check_beta(beta, wanted)
    written = {canonical_name(name): name for name in reversed(listed)}
    metrics = [resolve(data, written[name], average, beta) for name in wanted]
    for metric in metrics:
        lacking = [name for name, model in data.models.items() if not applies(metric, model)]
        if lacking and (metric is metrics[0] or len(lacking) == len(data.models)):
            (data.scores_of if metric.uses_scores else data.labels_of)(lacking[0])
    requested = _requested_methods(methods, wanted)
    return [_choice(metric, requested.get(metric.name, ()), differences) for metric in metrics]


def check_beta(beta: float | None, wanted: Sequence[str]) -> None:
    if beta is not None and "fbeta" not in wanted:
        raise InputError("beta (--beta) belongs to the metric 'fbeta'; add that, or leave it out.")


def resolve(data: Predictions, written: str, average: str | None, beta: float | None) -> Metric:
    """The metric as it applies to these classes."""
    name = canonical_name(written)
    metric = in_users_words(fbeta_metric(beta) if name == "fbeta" else METRICS[name], written)
    if average is not None:
        check_choice(average, AVERAGES, "average")
    if data.marks_only and name not in _FOR_MARKS:
        raise InputError(
            f"Right or wrong marks give only {listing(_FOR_MARKS)}; for {name!r} pass the truth "
            "and the predictions."
        )
    if metric.overall is not None:
        return metric
    n_classes = len(data.true_classes if metric.uses_scores else data.classes)
    if n_classes > 2 and (average == "binary" or name in TWO_CLASSES_ONLY):
        raise InputError(
            f"There are {n_classes:,} classes ({listing(data.classes)}), but "
            f"{name if name in TWO_CLASSES_ONLY else 'average=' + repr(average)} needs two; "
            "the per-class table sets each class against the rest."
        )
    if n_classes > 2 and metric.uses_scores and average == "micro":
        raise InputError(
            f"There is no micro average for {metric.title}; choose 'macro' or 'weighted', or "
            "leave it out of metrics= (--metric)."
        )
    if n_classes <= 2 and (metric.uses_scores or name in TWO_CLASSES_ONLY):
        average = "binary"
    metric = replace(metric, average=average or ("macro" if n_classes > 2 else "binary"))
    if metric.needs_positive:
        data.require_positive()
    return metric


def method_name(method: Any, choices: Sequence[str], metric: Metric) -> str:
    spelt = str(method).lower().replace("_", "-").replace(" ", "-")
    if spelt == "exact" and "exact" not in choices and "clopper-pearson" in choices:
        spelt = "clopper-pearson"
    check_choice(spelt, dict.fromkeys(choices), f"method for {metric.label}:")
    return spelt


def _defaults(data: Predictions) -> list[str]:
    if data.marks_only:
        return ["accuracy"]
    with_scores = [model.scores is not None for model in data.models.values()]
    any_labels = any(model.labels is not None for model in data.models.values())
    of_labels = _DEFAULT_FOR_LABELS if any_labels else ()
    of_scores = _DEFAULT_FOR_SCORES if any(with_scores) else ()
    return [*of_scores, *of_labels] if all(with_scores) else [*of_labels, *of_scores]


def fbeta_metric(beta: float | None) -> Metric:
    if not isinstance(beta, Real) or not 0 < beta < inf:
        raise InputError(
            f"'fbeta' needs beta= (--beta), a number above 0, not {beta!r}; 2 favours recall."
        )
    return with_beta(float(beta))


def _requested_methods(methods: Methods, wanted: list[str]) -> dict[str, Sequence[str]]:
    if methods is None:
        return {}
    if not isinstance(methods, Mapping):
        raise InputError(f"method must be a dict by metric, such as {{'mcc': {methods!r}}}.")
    requested: dict[str, Sequence[str]] = {}
    for metric, method in methods.items():
        if canonical_name(metric) not in wanted:
            raise InputError(
                f"method (--method) names {metric!r}, which is not computed; add it to metrics= "
                "(--metric)."
            )
        requested[canonical_name(metric)] = (
            method if isinstance(method, list | tuple) else [str(method)]
        )
    return requested


def _choice(metric: Metric, requested: Sequence[str], differences: bool) -> Choice:
    """A method sets the interval, the difference or both, whichever it can serve."""
    family = score_metrics if metric.uses_scores else label_metrics
    intervals, tests = family.interval_methods(metric), family.difference_methods(metric)
    choice = Choice(metric, intervals[0], tests[0])
    for method in requested:
        name = method_name(method, intervals + tests if differences else intervals, metric)
        choice = Choice(
            metric,
            name if name in intervals else choice.interval,
            name if name in tests else choice.difference,
        )
    return choice
