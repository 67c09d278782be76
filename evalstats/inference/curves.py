"""ROC and precision-recall curves, with exact intervals at each threshold."""

from typing import Any

import numpy as np

from evalstats.counts.ranks import Ranking, rank
from evalstats.inference.binomial import clopper_pearson, proportion_interval
from evalstats.inputs.options import Options
from evalstats.inputs.predictions import Predictions
from evalstats.support.arrays import Flags, Floats, Ints
from evalstats.support.errors import check_whole

MOST_POINTS = 2_000


def curve_points(
    data: Predictions,
    scores: Floats,
    positive: int,
    rates: tuple[str, str],
    options: Options,
    max_points: int,
) -> dict[str, Floats]:
    """The first point calls nothing positive; each later one calls scores >= its threshold."""
    options = options.towards("two-sided")
    is_positive = data.truth == positive
    ranking = rank(scores, is_positive, data.counts)
    levels = _thinned(ranking, check_whole(max_points, "max_points", 10, 10**12) - 1)
    thresholds = scores[ranking.last_rows[levels]]
    tp, fp = (np.append(0.0, each[levels]) for each in (ranking.tp, ranking.fp))
    # An infinite score would reach even an infinite threshold.
    columns = {"threshold": np.append(np.nan if thresholds[0] == np.inf else np.inf, thresholds)}
    for rate in rates:
        hits, trials = _ratio(rate, tp, fp, tp[-1], fp[-1])
        with np.errstate(invalid="ignore"):
            columns[rate] = hits / trials
        if data.groups is None:
            low, high = clopper_pearson(hits, trials, options.tail)
        else:
            low, high = _clustered_limits(data, scores, is_positive, thresholds, rate, options)
        columns |= {f"{rate}_low": low, f"{rate}_high": high}
    return columns


def _ratio(
    rate: str, tp: Floats, fp: Floats, positives: Any, negatives: Any
) -> tuple[Floats, Floats]:
    if rate == "precision":
        return tp, tp + fp
    return (fp, negatives) if rate == "fpr" else (tp, positives)


def _thinned(ranking: Ranking, most: int) -> Ints:
    """Levels at even steps along the ROC curve."""
    if len(ranking.tp) <= most:
        return np.arange(len(ranking.tp))
    travelled = ranking.tp / ranking.n_positive + ranking.fp / ranking.n_negative
    return np.unique(np.searchsorted(travelled, np.linspace(0, 2, most)))


def _clustered_limits(
    data: Predictions,
    scores: Floats,
    is_positive: Flags,
    thresholds: Floats,
    rate: str,
    options: Options,
) -> Floats:
    assert data.groups is not None and data.n_groups is not None
    weights = np.ones(len(scores)) if data.counts is None else data.counts
    slot = is_positive * data.n_groups + data.groups
    negatives, positives = np.bincount(slot, weights, 2 * data.n_groups).reshape(2, -1)
    order = np.argsort(-scores)
    ends = np.searchsorted(-scores[order], -thresholds, side="right")
    called = np.zeros(2 * data.n_groups)
    limits = np.full((2, len(thresholds) + 1), np.nan)
    for point, rows in enumerate([order[:0], *np.split(order, ends[:-1])]):
        np.add.at(called, slot[rows], weights[rows])
        fp, tp = called.reshape(2, -1)
        hits, trials = _ratio(rate, tp, fp, positives, negatives)
        if trials.any():
            finding = proportion_interval(hits, trials, options)
            limits[:, point] = finding.low, finding.high
    return limits
