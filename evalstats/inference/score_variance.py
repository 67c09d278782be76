"""AUC and average precision, each with a vector whose dot products are its covariances."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from evalstats.counts.metrics import Metric
from evalstats.counts.ranks import auc_with_influence, average_precision_with_influence, rank
from evalstats.counts.sums import snap, sum_of_squares
from evalstats.inputs.predictions import Predictions
from evalstats.support.arrays import Flags, Floats
from evalstats.support.progress import track
from evalstats.support.words import capitalised

_FORMULAS = {"auc": auc_with_influence, "average_precision": average_precision_with_influence}


@dataclass(frozen=True, eq=False)
class ScoreStatistic:
    estimate: float
    #: Its sum of squares is the variance; the difference of two models' gives that of theirs.
    deviations: Floats | None = None
    #: Rows (or clusters) in the smaller class: one of them can move the estimate by 1/support.
    support: float = 0.0
    df: float | None = None
    design_effect: float | None = None
    #: Why there are no deviations.
    note: str = ""

    @property
    def variance(self) -> float:
        assert self.deviations is not None
        return sum_of_squares(self.deviations)


def score_statistics(
    data: Predictions, scores: Floats, metrics: Sequence[Metric]
) -> dict[str, ScoreStatistic]:
    """Each column of scores is sorted once, for all the metrics."""
    present = np.flatnonzero(data.class_sizes)
    if len(present) < 2:
        reason = f"is undefined: the truth holds only {data.classes[present[0]]!r}."
        return {
            metric.name: ScoreStatistic(nan, note=f"{capitalised(metric.label)} {reason}")
            for metric in metrics
        }
    if scores.ndim == 2:
        return _one_against_rest(data, scores, metrics)
    is_positive = data.truth == data.require_positive()
    ranking = rank(scores, is_positive, data.counts)
    units = _units(data, is_positive), _units(data, ~is_positive)
    results = {}
    for metric in metrics:
        estimate, influence = _FORMULAS[metric.name](ranking)
        strata = is_positive if metric.name == "auc" else None
        results[metric.name] = _statistic(data, metric, estimate, influence, min(units), strata)
    return results


def _one_against_rest(
    data: Predictions, scores: Floats, metrics: Sequence[Metric]
) -> dict[str, ScoreStatistic]:
    present = np.flatnonzero(data.class_sizes)
    shares = data.class_sizes[present] / data.n
    weighted = metrics[0].average == "weighted"
    weights = shares if weighted else np.full(len(present), 1 / len(present))
    by_class = np.empty((len(metrics), len(present)))
    influences = np.zeros((len(metrics), len(data.truth)))
    units = np.empty(len(present))
    for column, code in enumerate(track(present, "Ranking classes")):
        is_positive = data.truth == code
        ranking = rank(scores[:, column], is_positive, data.counts)
        units[column] = min(_units(data, is_positive), _units(data, ~is_positive))
        for i, metric in enumerate(metrics):
            by_class[i, column], influence = _FORMULAS[metric.name](ranking)
            if metric.name == "auc" and units[column] > 1:
                influence *= _class_scale(data.class_sizes[code], data.n, is_positive)
            influences[i] += weights[column] * influence
    support = 1 / np.max(weights / units) if units.min() > 1 else 1
    if data.n_groups is not None:
        support = min(support, data.n_groups)
    results = {}
    for metric, values, influence in zip(metrics, by_class, influences, strict=True):
        estimate = min(float(np.sum(weights * values)), 1.0)
        if weighted:
            # The weights are estimated too.
            influence += (values - estimate)[np.searchsorted(present, data.truth)] / data.n
        results[metric.name] = _statistic(data, metric, estimate, influence, support, None)
    return results


def _units(data: Predictions, rows: Flags) -> float:
    """The independent units among these rows."""
    if data.groups is not None:
        return float(np.count_nonzero(np.bincount(data.groups[rows])))
    return float(np.count_nonzero(rows) if data.counts is None else data.counts[rows].sum())


def _class_scale(n_positive: float, n: float, is_positive: Flags) -> Floats:
    """What makes each class's sum of squares a sample variance."""
    sizes = np.array([n - n_positive, n_positive])
    return np.asarray(np.sqrt(sizes / (sizes - 1)).take(is_positive.view(np.uint8)))


def _statistic(
    data: Predictions,
    metric: Metric,
    estimate: float,
    influence: Floats,
    support: float,
    strata: Flags | None,
) -> ScoreStatistic:
    """With `strata` the variance is DeLong's, or for clusters Obuchowski's."""
    if support <= 1:
        unit = "row" if data.groups is None else "cluster"
        note = (
            f"{capitalised(metric.label)} has no interval or test: a class has only one {unit}, "
            "so its variance cannot be estimated."
        )
        return ScoreStatistic(estimate, note=note)
    clusters = None if data.groups is None else _cluster_deviations(data, influence, strata)
    if strata is not None:
        influence *= _class_scale(data.class_sizes[data.require_positive()], data.n, strata)
    elif metric.name == "average_precision":
        influence *= np.sqrt((data.n - 1) / data.n)
    if data.counts is not None:
        influence *= np.sqrt(data.counts)
    if clusters is None or data.n_groups is None:
        return ScoreStatistic(estimate, influence, support)
    row_variance = sum_of_squares(influence)
    effect = sum_of_squares(clusters) / row_variance if row_variance > 1e-28 else None
    return ScoreStatistic(estimate, clusters, support, data.n_groups - 1, effect)


def _cluster_deviations(data: Predictions, influence: Floats, strata: Flags | None) -> Floats:
    groups, n_groups = data.groups, data.n_groups
    assert groups is not None and n_groups is not None
    terms = influence * (1.0 if data.counts is None else data.counts)
    snap(terms, float(np.abs(terms).sum()))
    overall = n_groups / (n_groups - 1)
    parts = [np.sqrt(overall) * np.bincount(groups, terms, n_groups)]
    if strata is not None:
        # Each class has its own small-sample factor; these parts supply the excess.
        for rows in (strata, ~strata):
            holding = _units(data, rows)
            excess = holding / (holding - 1) - overall
            parts.append(np.sqrt(excess) * np.bincount(groups[rows], terms[rows], n_groups))
    return np.concatenate(parts)
