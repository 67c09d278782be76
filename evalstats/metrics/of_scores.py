"""Metrics of the scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from evalstats.engine.cells import Cells
from evalstats.engine.formula import Formula, Share
from evalstats.engine.ranks import Ranked, Ranking, rank
from evalstats.engine.statistic import Influence, Source, Statistic
from evalstats.engine.table import Table
from evalstats.metrics.definition import Metric, Outputs
from evalstats.support.arrays import Flags, Floats, Ints
from evalstats.support.progress import track
from evalstats.support.words import capitalised


@dataclass(frozen=True, eq=False)
class RankMetric(Metric):
    """A function of how one class's scores rank its rows among the rest."""

    formula: Callable[[Ranking], Ranked] = field(default=NotImplemented, repr=False)
    source: Source = field(default="delong", kw_only=True)
    of_one_class: bool = field(default=True, kw_only=True)

    reads = "scores"

    @classmethod
    def statistics(cls, metrics: Sequence["RankMetric"], outputs: Outputs) -> dict[str, Statistic]:
        """Each column of scores is sorted once, for all the metrics."""
        data, design = outputs.data, outputs.design
        scores, present = data.ranks_of(outputs.name), np.flatnonzero(data.class_sizes)
        if len(present) < 2:
            reason = f": the truth holds only {data.classes[present[0]]!r}"
            return {metric.name: metric.undefined(outputs, reason) for metric in metrics}
        if scores.ndim == 2:
            return _one_against_rest(metrics, outputs, scores, present)
        is_positive = data.truth == data.require_positive()
        ranking = rank(scores, is_positive, design.mass)
        units = design.n_units(is_positive), design.n_units(~is_positive)
        support = min(units)

        def statistic(metric: RankMetric) -> Statistic:
            part, strata = metric._of_class(outputs, ranking, is_positive), None
            part.swings = metric._swings(scores, is_positive, design.mass, 1.0)
            scale: Any = (1 - 1 / design.n) ** 0.5
            if metric.source != "jackknife" and support > 1:
                scale, strata = _class_scale(ranking, is_positive), is_positive
            found = metric._statistic(outputs, part, support, scale, strata)
            found.effective_clusters = design.effective_clusters(is_positive)
            if support > 1:
                found.step = min(max(np.divide(part.reach, units)), 1.0)
            return found

        return {metric.name: statistic(metric) for metric in metrics}

    def _of_class(self, outputs: Outputs, ranking: Ranking, is_positive: Flags) -> Ranked:
        part, design = self.formula(ranking), outputs.design
        if part.spans is not None and not design.is_simple:
            positives, negatives = (
                design.effective_rows(s, part.influence) for s in (is_positive, ~is_positive)
            )
            part = self.formula(replace(ranking, units=(positives, negatives)))
        if self.source == "jackknife":
            part.influence *= outputs.design.jackknife_factor(is_positive)
        if (fall := part.fall) is not None and (weights := outputs.design.weights) is not None:
            heaviest = float(weights[~is_positive].max())
            part.fall = lambda negatives: fall(heaviest * negatives)
        return part

    def _swings(
        self, scores: Floats, is_positive: Flags, mass: Floats | None, weight: float
    ) -> Any:
        """Few comparisons need them, so the rows are ranked again rather than their ranks kept."""

        @cache
        def swings() -> Any:
            again = self.formula(rank(scores, is_positive, mass)).swings
            assert again is not None
            return weight * np.array(again())

        return swings

    def _statistic(
        self, outputs: Outputs, part: Ranked, support: float, scale: Any, strata: Flags | None
    ) -> Statistic:
        design = outputs.design
        if support <= 1:
            problem = (
                f"{capitalised(self.label)} has no interval or test: a class has only one "
                f"{'cluster' if design.n_groups else 'row'}, so its variance cannot be estimated."
            )
            lone = Statistic(design, part.value, self.bounds, problem)
            lone.source = self.source
            return lone
        statistic = Influence(
            design,
            part.value,
            self.bounds,
            part.influence,
            step=1 / support,
            scale=scale,
            strata=strata,
            source=self.source,
        )
        statistic.optimism, statistic.is_average = part.optimism, self.is_averaged
        statistic.swings, statistic.fall, statistic.spans = part.swings, part.fall, part.spans
        return statistic


def _class_scale(ranking: Ranking, is_positive: Flags) -> Floats:
    """What makes each class's sum of squares a sample variance."""
    sizes = np.array([ranking.n_negative, ranking.n_positive])
    return np.asarray(np.sqrt(sizes / (sizes - 1)).take(is_positive.view(np.uint8)))


def _one_against_rest(
    metrics: Sequence[RankMetric], outputs: Outputs, scores: Floats, present: Ints
) -> dict[str, Statistic]:
    data, design = outputs.data, outputs.design
    columns = [i for i, code in enumerate(present) if data.classes[code] not in metrics[0].excluded]
    present = present[columns]
    sizes = np.bincount(data.truth, design.mass)[present]
    weighted = metrics[0].average == "weighted"
    weights = sizes / sizes.sum() if weighted else np.full(len(present), 1 / len(present))
    values, optimism = np.empty((2, len(metrics), len(present)))
    influences, units = np.zeros((len(metrics), len(data.truth))), np.empty(len(present))
    for column, code in enumerate(track(present, "Ranking classes")):
        is_positive = data.truth == code
        ranking = rank(scores[:, columns[column]], is_positive, design.mass)
        units[column] = min(design.n_units(is_positive), design.n_units(~is_positive))
        for i, metric in enumerate(metrics):
            part = metric._of_class(outputs, ranking, is_positive)
            values[i, column], optimism[i, column] = part.value, part.optimism
            if metric.source == "delong" and units[column] > 1:
                part.influence *= _class_scale(ranking, is_positive)
            influences[i] += weights[column] * part.influence
    support = float(1 / np.max(weights / units)) if units.min() > 1 else 1.0
    support, found = min(support, design.n_groups or np.inf), {}
    for i, metric in enumerate(metrics):
        value = min(float(np.sum(weights * values[i])), 1.0)
        if weighted:
            # The weights are estimated too.
            by_class = np.bincount(present, values[i] - value, len(data.classes))
            influences[i] += by_class[data.truth] / sizes.sum()
        part = Ranked(value, influences[i], float(np.sum(weights * optimism[i])))
        # The class in which one row counts for most stands for them all.
        rarest = int(np.argmax(weights / units))
        is_positive = data.truth == present[rarest]
        part.swings = metric._swings(
            scores[:, columns[rarest]], is_positive, design.mass, weights[rarest]
        )
        scale = 1.0 if metric.source == "delong" else (1 - 1 / design.n) ** 0.5
        found[metric.name] = metric._statistic(outputs, part, support, scale, None)
    return found


@dataclass(frozen=True, eq=False)
class HitMetric(Metric):
    """The share of rows that are hits. `formula` takes every class's score, and the true one's
    column in each row."""

    formula: Callable[[Floats, Ints], Flags] = field(default=NotImplemented, repr=False)

    reads = "scores"
    takes_one_label = False

    def statistic(self, outputs: Outputs) -> Statistic:
        hits = self.formula(*outputs.data.matrix_of(outputs.name, self.name))
        cells = Cells(outputs.design, 2, np.ones(len(hits), np.uint8), hits.view(np.uint8))
        share = Share(cells.output.astype(np.float64), np.ones(len(cells)), True)
        return Formula(Table(cells), lambda t: t.n_correct / t.n, self.bounds, share=share)
