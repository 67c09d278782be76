"""ROC, precision-recall, calibration and decision curves, with exact intervals at each point."""

from typing import Any

import numpy as np

from evalstats.engine.cells import Collapsed
from evalstats.engine.design import SINGLE_PRIOR, Design
from evalstats.engine.operating import net_benefit_of
from evalstats.engine.ranks import Ranking, rank
from evalstats.inputs.options import Options
from evalstats.inputs.predictions import Predictions
from evalstats.inputs.probabilities import Probabilities, bin_of, reached_at
from evalstats.methods.binomial import clopper_pearson, exact_limits
from evalstats.support.arrays import Flags, Floats, Ints
from evalstats.support.errors import InputError, check_whole
from evalstats.support.limits import MAX_BINS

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
    ranking = rank(scores, is_positive, data.design.mass)
    levels = _thinned(ranking, check_whole(max_points, "max_points", 10, 10**12) - 1)
    thresholds = scores[ranking.last_rows[levels]]
    tp, fp = (np.append(0.0, each[levels]) for each in (ranking.tp, ranking.fp))
    squared = [tp, fp]
    if data.design.weights is not None:
        again = rank(scores, is_positive, data.design.weights * data.design.mass)  # type: ignore[operator]
        squared = [np.append(0.0, each[levels]) for each in (again.tp, again.fp)]
    # An infinite score would reach even an infinite threshold.
    columns = {"threshold": np.append(np.nan if thresholds[0] == np.inf else np.inf, thresholds)}
    for rate in rates:
        hits, trials = _ratio(rate, tp, fp, tp[-1], fp[-1])
        with np.errstate(invalid="ignore"):
            columns[rate] = hits / trials
        if data.design.groups is None:
            # With weights, on Kish's effective number of trials.
            squares = _ratio(rate, squared[0], squared[1], squared[0][-1], squared[1][-1])[1]
            factor = np.maximum(squares, 1e-300) / np.maximum(trials, 1e-300)
            low, high = clopper_pearson(hits / factor, trials / factor, options.tail)
        else:
            low, high = _clustered_limits(
                data.design, scores, is_positive, thresholds, rate, options
            )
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
    design: Design,
    scores: Floats,
    is_positive: Flags,
    thresholds: Floats,
    rate: str,
    options: Options,
) -> Floats:
    assert design.groups is not None and design.n_groups is not None
    weights = np.ones(len(scores)) if design.mass is None else design.mass
    slot = is_positive * design.n_groups + design.groups
    negatives, positives = np.bincount(slot, weights, 2 * design.n_groups).reshape(2, -1)
    order = np.argsort(-scores)
    ends = np.searchsorted(-scores[order], -thresholds, side="right")
    called = np.zeros(2 * design.n_groups)
    limits = np.full((2, len(thresholds) + 1), np.nan)
    for point, rows in enumerate([order[:0], *np.split(order, ends[:-1])]):
        np.add.at(called, slot[rows], weights[rows])
        fp, tp = called.reshape(2, -1)
        hits, trials = _ratio(rate, tp, fp, positives, negatives)
        if trials.any():
            error = design.clustered_error(hits, hits.sum(), trials, SINGLE_PRIOR)
            limits[:, point] = exact_limits(hits.sum(), trials.sum(), error, options.tail)
    return limits


def calibration_points(p: Probabilities, n_bins: int, options: Options) -> dict[str, Any]:
    """For each bin that holds rows: its mean probability, and how often that came true."""
    (claimed, happened), design = p.claims(), p.design
    bins = bin_of(claimed, check_whole(n_bins, "bins", 1, MAX_BINS))
    cells, rows = Collapsed(design, [bins, happened.view(np.uint8)], [n_bins, 2]), []
    totals = np.bincount(bins, claimed * (1.0 if design.mass is None else design.mass))
    sizes = np.bincount(bins, design.counts)
    for each in np.unique(cells.columns[0]):
        inside = 1.0 * (cells.columns[0] == each)
        hits = inside * cells.columns[1]
        count, n = float(cells.mass @ hits), float(cells.mass @ inside)
        error = cells.error_of_mean(hits, inside, SINGLE_PRIOR)
        limits = exact_limits(count, n, error, options.towards("two-sided").tail)
        rows.append((totals[each] / n, count / n, *map(float, limits), int(sizes[each])))
    names = "predicted", "observed", "observed_low", "observed_high", "n"
    return dict(zip(names, zip(*rows, strict=True), strict=True))


def decision_points(data: Predictions, name: str, thresholds: Floats) -> dict[str, Floats]:
    """A model with no scores treats the same rows at every threshold."""
    if data.lacks_classes or len(data.true_classes) > 2:
        raise InputError("A decision curve needs two classes.")
    mass = np.ones(len(data.truth)) if data.design.mass is None else data.design.mass
    if data.models[name].scores is None:
        n_reached = len(thresholds) * (data.labels_of(name) == data.require_positive())
    else:
        Probabilities(data, name, "a decision curve")
        n_reached = np.searchsorted(reached_at(thresholds), data.scores_of(name), side="right")
    tp, fp = (
        np.bincount(n_reached[rows], mass[rows], len(thresholds) + 1)[::-1].cumsum()[::-1]
        for rows in (data.truth == data.positive, data.truth != data.positive)
    )
    return {
        "threshold": thresholds,
        "net_benefit": net_benefit_of(tp[1:], fp[1:], mass.sum(), thresholds),
        "treat_all": net_benefit_of(tp[0], fp[0], mass.sum(), thresholds),
    }
