"""AUC and average precision, each with a vector whose dot products are its covariances."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan

import numpy as np

from evalstats.counts.metrics import Metric
from evalstats.counts.ranks import (
    Ranking,
    auc_with_influence,
    average_precision_optimism,
    average_precision_with_influence,
    rank,
)
from evalstats.counts.sums import snap, sum_of_squares
from evalstats.inputs.predictions import Predictions
from evalstats.support.arrays import Flags, Floats
from evalstats.support.progress import track
from evalstats.support.words import capitalised


@dataclass(frozen=True, eq=False)
class ScoreStatistic:
    estimate: float
    #: Its sum of squares is the variance; the difference of two models' gives that of theirs.
    deviations: Floats | None = None
    #: Rows (or clusters) in the smaller class: one of them can move the estimate by 1/support.
    support: float = 0.0
    #: One less than the number of clusters, if there are any.
    df: float | None = None
    design_effect: float | None = None
    #: How many rows each deviation stands for, if not one.
    counts: Floats | None = None
    #: How far the estimate tends to exceed the truth.
    optimism: float = 0.0
    #: Why there are no deviations.
    note: str = ""

    @cached_property
    def variance(self) -> float:
        assert self.deviations is not None
        return sum_of_squares(self.deviations)

    @property
    def fourth_moment(self) -> float:
        assert self.deviations is not None
        squares = self.deviations**2
        return sum_of_squares(squares if self.counts is None else squares / np.sqrt(self.counts))

    def __sub__(self, other: "ScoreStatistic") -> "ScoreStatistic":
        """The paired difference on the same rows."""
        deviations = None
        if self.deviations is not None and other.deviations is not None:
            deviations = self.deviations - other.deviations
        estimate = self.estimate - other.estimate
        return replace(self, estimate=estimate, deviations=deviations, design_effect=None)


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
    support = min(_units(data, is_positive), _units(data, ~is_positive))
    results = {}
    for metric in metrics:
        estimate, optimism, influence = _of_class(data, metric, ranking, is_positive)
        strata = is_positive if metric.name == "auc" else None
        statistic = _statistic(data, metric, estimate, influence, support, strata)
        results[metric.name] = replace(statistic, optimism=optimism)
    return results


def _of_class(
    data: Predictions, metric: Metric, ranking: Ranking, is_positive: Flags
) -> tuple[float, float, Floats]:
    """The estimate, its optimism, and each row's influence."""
    if metric.name == "auc":
        estimate, influence = auc_with_influence(ranking)
        return estimate, 0.0, influence
    estimate, influence = average_precision_with_influence(ranking)
    if data.groups is not None:
        # Leaving out a cluster also shrinks its classes, as in the delete-one-cluster jackknife.
        side = 2 * data.groups.astype(np.intp) + is_positive
        sizes = np.bincount(side, data.counts).take(side)
        left = 1 - sizes / np.where(is_positive, ranking.n_positive, ranking.n_negative)
        np.divide(influence, left, out=influence, where=left > 0)
    return estimate, average_precision_optimism(ranking, estimate), influence


def _one_against_rest(
    data: Predictions, scores: Floats, metrics: Sequence[Metric]
) -> dict[str, ScoreStatistic]:
    present = np.flatnonzero(data.class_sizes)
    shares = data.class_sizes[present] / data.n
    weighted = metrics[0].average == "weighted"
    weights = shares if weighted else np.full(len(present), 1 / len(present))
    by_class, optimism = np.empty((2, len(metrics), len(present)))
    influences = np.zeros((len(metrics), len(data.truth)))
    units = np.empty(len(present))
    for column, code in enumerate(track(present, "Ranking classes")):
        is_positive = data.truth == code
        ranking = rank(scores[:, column], is_positive, data.counts)
        units[column] = min(_units(data, is_positive), _units(data, ~is_positive))
        for i, metric in enumerate(metrics):
            by_class[i, column], optimism[i, column], influence = _of_class(
                data, metric, ranking, is_positive
            )
            if metric.name == "auc" and units[column] > 1:
                influence *= _class_scale(data.class_sizes[code], data.n, is_positive)
            influences[i] += weights[column] * influence
    support = float(1 / np.max(weights / units)) if units.min() > 1 else 1.0
    if data.n_groups is not None:
        support = min(support, data.n_groups)
    results = {}
    for i, metric in enumerate(metrics):
        estimate = min(float(np.sum(weights * by_class[i])), 1.0)
        if weighted:
            # The weights are estimated too.
            influences[i] += (by_class[i] - estimate)[np.searchsorted(present, data.truth)] / data.n
        statistic = _statistic(data, metric, estimate, influences[i], support, None)
        results[metric.name] = replace(statistic, optimism=float(np.sum(weights * optimism[i])))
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
        return ScoreStatistic(estimate, influence, support, counts=data.counts)
    if metric.name == "average_precision":
        # The jackknife's factor is (G - 1) / G, where a sum of influences takes G / (G - 1).
        clusters *= (data.n_groups - 1) / data.n_groups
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
