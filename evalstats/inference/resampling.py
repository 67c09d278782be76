"""Resampled values of label metrics, drawn from cell counts and never from rows.

With two models in the cells, every value is the first model's less the second's.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from evalstats.counts.cells import Cells
from evalstats.counts.metrics import Metric, Totals
from evalstats.support.arrays import Floats
from evalstats.support.progress import track

PSEUDO_COUNT = 0.5
_BATCH_VALUES = 2**20
_LARGEST_BATCH = 2**14
_MOST_THREADS = 8
_RESAMPLES_FOR_A_MEAN = 256

Draw = Callable[[np.random.Generator, int], Floats]


def metric_values(metrics: Sequence[Metric], totals: Sequence[Totals]) -> Floats:
    """An array with a row a metric."""
    first, *second = (np.array([metric(each) for metric in metrics]) for each in totals)
    return first - second[0] if second else first


def _in_batches(work: Callable[[int, int], Floats], total: int, width: int, label: str) -> Floats:
    """Join `work(start, stop)` over batches of bounded memory, whose sizes never depend on the
    machine."""
    size = min(max(_BATCH_VALUES // width, 8), _LARGEST_BATCH)
    if total <= size:
        return work(0, total)
    starts = range(0, total, size)
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    try:
        batches = pool.map(lambda start: work(start, min(start + size, total)), starts)
        return np.concatenate(list(track(batches, label, len(starts))), axis=-1)
    finally:
        pool.shutdown(cancel_futures=True)


def _resample(draw: Draw, n_resamples: int, seed: int, width: int) -> Floats:
    def work(start: int, stop: int) -> Floats:
        return draw(np.random.default_rng([seed, start]), stop - start)

    return _in_batches(work, n_resamples, width, "Resampling")


def _width(cells: Cells) -> int:
    n_clusters = 0 if cells.by_group is None else cells.by_group.shape[1]
    return max(len(cells), 3 * cells.n_classes, n_clusters)


def ordinary(cells: Cells, metrics: Sequence[Metric], n_resamples: int, seed: int) -> Floats:
    """The ordinary bootstrap of rows, or of whole clusters."""

    def draw(rng: np.random.Generator, size: int) -> Floats:
        if cells.by_group is None:
            n = cells.count.sum()
            weights = rng.multinomial(int(n), cells.count / n, size).T.astype(np.float64)
        else:
            n_clusters = cells.by_group.shape[1]
            picks = rng.integers(n_clusters, size=(n_clusters, size)) * size + np.arange(size)
            times = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
            weights = cells.by_group @ times.astype(np.float64)
        return metric_values(metrics, cells.weighted(weights))

    return _resample(draw, n_resamples, seed, _width(cells))


def permuted(cells: Cells, metrics: Sequence[Metric], n_resamples: int, seed: int) -> Floats:
    """Differences after swapping the two models' predictions in random rows, or clusters."""
    first, second = cells.designs
    exchange = second - first
    totals = [(design @ cells.count)[:, None] for design in cells.designs]
    differ = cells.predicted[0] != cells.predicted[1]
    discordant = np.where(differ, cells.count, 0).astype(np.int64)[:, None]

    def draw(rng: np.random.Generator, size: int) -> Floats:
        if cells.by_group is None:
            swapped = rng.binomial(discordant, 0.5, (len(cells), size))
        else:
            swapped = cells.by_group @ rng.integers(2, size=(cells.by_group.shape[1], size))
        moved = exchange @ swapped.astype(np.float64)
        return metric_values(
            metrics, [cells.unstack(totals[0] + moved), cells.unstack(totals[1] - moved)]
        )

    return _resample(draw, n_resamples, seed, _width(cells))


@dataclass(frozen=True)
class Smoothed:
    #: Draws with each set of pseudo-rows, of shape (sets, metrics, resamples).
    draws: Floats
    #: The same draws with no pseudo-rows; made for more than two classes only.
    plain: Floats | None


def smoothed(cells: Cells, metrics: Sequence[Metric], n_resamples: int, seed: int) -> Smoothed:
    """The Bayesian bootstrap, with pseudo-rows standing for the cells that were not observed.

    One model gets two sets of draws: one with two wrong half-rows, and one with two right ones.
    Two models get one set, with four half-rows on which just one of them is right.
    """
    many_classes = cells.n_classes > 2
    sizes = cells.totals[0].true
    # A rare class is where an unseen error would move an average most.
    rarity = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)
    bounds = np.cumsum(rarity)[:-1] / rarity.sum()

    def draw(rng: np.random.Generator, size: int) -> Floats:
        totals = cells.weighted(rng.standard_gamma(cells.count[:, None], (len(cells), size)))
        plain = [metric_values(metrics, totals)] if many_classes else []
        shape = (2 * len(totals), size)
        # Half a squared normal is gamma(1/2), and three times as fast to draw.
        weights = rng.standard_normal(shape) ** 2 * PSEUDO_COUNT
        if many_classes:
            true = np.searchsorted(bounds, rng.random(shape), side="right")
            other = (true + rng.integers(1, cells.n_classes, shape)) % cells.n_classes
        else:
            true = np.arange(shape[0]) % 2
            other = 1 - true
        if len(totals) == 1:
            pessimistic = _add_rows(totals[0], weights, true, other, wrong=(0, 1), copy=True)
            optimistic = _add_rows(totals[0], weights, true, other, wrong=(), copy=False)
            sets = [[pessimistic], [optimistic]]
        else:
            sets = [
                [
                    _add_rows(totals[0], weights, true, other, wrong=(0, 1), copy=False),
                    _add_rows(totals[1], weights, true, other, wrong=(2, 3), copy=False),
                ]
            ]
        return np.array([*(metric_values(metrics, each) for each in sets), *plain])

    values = _resample(draw, n_resamples, seed, _width(cells))
    return Smoothed(values[:-1], values[-1]) if many_classes else Smoothed(values, None)


def effect_of_fixed_sizes(cells: Cells, metrics: Sequence[Metric], seed: int) -> Floats:
    """How much more bias each metric has if the class sizes were set rather than sampled."""
    sizes = cells.totals[0].true[cells.truth, None]

    def draw(rng: np.random.Generator, size: int) -> Floats:
        weights = rng.standard_gamma(cells.count[:, None], (len(cells), size))
        free = cells.weighted(weights)
        drawn_sizes = np.maximum(free[0].true.T[cells.truth], 1e-300)
        fixed = cells.weighted(weights / drawn_sizes * sizes)
        return metric_values(metrics, fixed) - metric_values(metrics, free)

    effects = _resample(draw, _RESAMPLES_FOR_A_MEAN, seed, _width(cells))
    return np.asarray(np.nan_to_num(effects).mean(axis=-1))


def _add_rows(
    totals: Totals, weights: Floats, true: Any, other: Any, *, wrong: tuple[int, ...], copy: bool
) -> Totals:
    """Add pseudo-rows of class `true`, of which those numbered in `wrong` are called `other`."""
    correct, actual, predicted = (
        part.copy(order="K") if copy else part
        for part in (totals.correct, totals.true, totals.predicted)
    )
    resample = np.arange(weights.shape[1]) if true.ndim == 2 else slice(None)
    for row, weight in enumerate(weights):
        actual[resample, true[row]] += weight
        predicted[resample, other[row] if row in wrong else true[row]] += weight
        if row not in wrong:
            correct[resample, true[row]] += weight
    return Totals(correct, actual, predicted)


@dataclass(frozen=True)
class Jackknife:
    #: For each metric and unit, the mean of the leave-one-out values less the unit's own.
    deviations: Floats
    #: How many rows each unit stands for; 0 where leaving it out makes the metric undefined.
    weights: Floats

    def moment(self, power: int) -> Floats:
        return np.asarray(np.sum(self.weights * self.deviations**power, axis=-1))

    @property
    def variance(self) -> Floats:
        n = np.maximum(self.weights.sum(axis=-1), 1)
        return np.asarray(self.moment(2) * (n - 1) / n)


def jackknife(cells: Cells, metrics: Sequence[Metric], *, clusters: bool) -> Jackknife:
    """Leave out one cluster at a time, or one row from each cell."""
    removals = [design @ cells.by_group if clusters else design for design in cells.designs]
    removals = [each.tocsc() if sparse.issparse(each) else each for each in removals]
    full = [(design @ cells.count)[:, None] for design in cells.designs]

    def work(start: int, stop: int) -> Floats:
        totals = []
        for whole, removal in zip(full, removals, strict=True):
            part = removal[:, start:stop]
            part = part.toarray(order="C") if sparse.issparse(part) else part
            totals.append(cells.unstack(whole - part))
        return metric_values(metrics, totals)

    values = _in_batches(work, removals[0].shape[1], 6 * cells.n_classes, "Jackknife")
    weights = np.isfinite(values) * (1.0 if clusters else cells.count)
    values = np.where(weights > 0, values, 0.0)
    mean = np.sum(weights * values, axis=-1) / np.maximum(weights.sum(axis=-1), 1)
    return Jackknife(np.where(weights > 0, mean[:, None] - values, 0.0), weights)
