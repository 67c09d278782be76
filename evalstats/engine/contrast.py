"""Linear combinations of statistics. They do not know how they will be tested."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, partial
from math import isinf, isnan, nan
from typing import Any, TypeAlias

import numpy as np

from evalstats.engine.design import Design
from evalstats.engine.formula import Formula
from evalstats.engine.statistic import Blocks, RunSpread, Statistic
from evalstats.engine.sums import sum_of_squares
from evalstats.support.arrays import Floats

# A difference this small is rounding error in a tie.
TIE = 1e-13

Terms: TypeAlias = Sequence[tuple[float, Statistic]]


class Contrast(Statistic):
    """One model, a paired difference, a gap between parts, or a mean over labels or parts."""

    def __init__(self, terms: Terms, *, same_runs: bool = True) -> None:
        """`same_runs`: run i of one term goes with run i of the others."""
        self.terms, self.same_runs = terms, same_runs
        self.statistics = [statistic for _, statistic in terms]
        first, last = self.statistics[0], self.statistics[-1]
        value = low = high = 0.0
        for weight, statistic in terms:
            value += weight * statistic.value
            low += weight * statistic.bounds[weight < 0]
            high += weight * statistic.bounds[weight > 0]
        super().__init__(first.design, value, (round(low, 12), round(high, 12)))
        self.is_difference = terms[-1][0] < 0
        if self.is_difference:
            self.effective_clusters = min(first.effective_clusters, last.effective_clusters)
        self.n_runs = max(each.n_runs for each in self.statistics)
        self.source = first.source if first.source == last.source else "jackknife"
        self.is_average, self.is_distance = first.is_average, first.is_distance
        #: Its two sides are on different rows.
        self.is_gap = self.is_difference and first.design is not last.design
        #: The terms, if it is one formula or the difference of two on the same rows.
        self.formulas: list[Formula] = []
        if (
            isinstance(first, Formula)
            and isinstance(last, Formula)
            and terms[0][0] == 1
            and not self.is_gap
        ):
            self.formulas = [first, last][: len(terms)]
        if not self.is_difference:
            # Not methods: a reference to itself would keep its rows in memory after use.
            if all(each.fall for each in self.statistics):
                self.fall = partial(_fall, terms)
            if all(each.spans for each in self.statistics):
                self.spans = partial(_spans, terms, isinstance(self, MeanOverRuns))
        elif abs(value) < TIE * min(abs(first.value), 1e300):
            self.value = 0.0
        elif isinf(first.value + last.value) and (
            isnan(value) or not (self.formulas and self.design.is_simple)
        ):
            self.value, self.problem = nan, "A value is infinite, so the difference has no size."

    @classmethod
    def of(cls, statistic: Statistic) -> "Contrast":
        return statistic if isinstance(statistic, Contrast) else cls([(1.0, statistic)])

    @classmethod
    def difference(cls, first: Statistic, second: Statistic, same_runs: bool = False) -> "Contrast":
        return cls([(1.0, first), (-1.0, second)], same_runs=same_runs)

    @classmethod
    def mean(cls, statistics: Sequence[Statistic]) -> "Contrast":
        same_runs = len({each.n_runs for each in statistics}) == 1
        return cls([(1 / len(statistics), each) for each in statistics], same_runs=same_runs)

    def why_not(self) -> str:
        return self.problem or next(filter(None, (each.why_not() for each in self.statistics)), "")

    @cached_property
    def optimism(self) -> float:  # type: ignore[override]
        return sum(weight * each.optimism for weight, each in self.terms)

    @property
    def pieces(self) -> Blocks | None:
        """Not kept: there may be many more pairs than models."""
        total: Blocks = {}
        for weight, statistic in self.terms:
            if (pieces := statistic.pieces) is None:
                return None
            for design, own in pieces.items():
                if design not in total:
                    total[design] = own if weight == 1 else weight * own
                else:
                    total[design] = (
                        total[design] - own if weight == -1 else total[design] + weight * own
                    )
        return total

    @property
    def deviations(self) -> Floats | None:
        """For one formula or a pair, on their own design's units."""
        first, *second = (each.deviations for each in self.statistics)
        if first is None or any(each is None for each in second):
            return None
        return first - second[0] if second else first  # type: ignore[operator]

    def moment(self, power: int) -> float:
        return sum(design.moment(each, power) for design, each in (self.blocks or {}).items())

    @cached_property
    def step(self) -> float:
        return max(abs(weight) * statistic.step for weight, statistic in self.terms)

    @cached_property
    def whole_step(self) -> float:
        steps = [(each.design, abs(weight) * each.whole_step) for weight, each in self.terms]
        if self.is_difference:
            return max(step for _, step in steps)
        by_whole: dict[Design, dict[Design, float]] = defaultdict(lambda: defaultdict(float))
        for design, step in steps:
            by_whole[design.whole][design] += step
        return max(whole.in_worst_cluster(parts) for whole, parts in by_whole.items())

    def run(self, index: int) -> Statistic:
        return Contrast([(weight, each.run(index)) for weight, each in self.terms])

    @property
    def standard_deviation(self) -> float | None:
        return super().standard_deviation if self.same_runs else None

    @cached_property
    def run_spreads(self) -> list[RunSpread]:
        with_runs = [(weight, each) for weight, each in self.terms if each.n_runs]
        if self.same_runs and len(with_runs) > 1:
            together = Contrast(with_runs)
            return [_spread([together.run(i) for i in range(self.n_runs)], together)]
        return [
            RunSpread(weight**2 * spread.variance, spread.df, weight**2 * spread.overlap)
            for weight, each in with_runs
            for spread in each.run_spreads
        ]

    @cached_property
    def df(self) -> float | None:
        """From the clusters, and with runs as Hillis has it. None if it has neither."""
        clusters = self._df_over_rows()
        spreads = self.run_spreads
        if not spreads:
            return None if isinf(clusters) else float(clusters)
        from_rows = self.variance - sum(each.variance for each in spreads)
        noise = sum(each.variance**2 / each.df for each in spreads) + from_rows**2 / clusters
        return self.variance**2 / noise if noise > 1e-12 * self.variance**2 else None

    def _df_over_rows(self) -> float:
        """Of several parts, Satterthwaite's; but never more than the clusters that they share."""

        def of(design: Design) -> float:
            if design.df is None and self.source == "mean":
                return max((design.effective_n or design.n) - 1, 1)
            return np.inf if design.df is None else max(design.df, 1)

        if self.formulas or len(self.designs) == 1:
            return of(self.design)
        if all(isinf(of(design)) for design in self.designs):
            return np.inf
        variances = {design: sum_of_squares(each) for design, each in (self.pieces or {}).items()}
        noise = sum(variance**2 / of(design) for design, variance in variances.items())
        most = sum(map(of, {design.whole for design in self.designs}))
        return min(sum(variances.values()) ** 2 / noise, most) if noise else most

    @cached_property
    def designs(self) -> set[Design]:
        found: set[Design] = set()
        for each in self.statistics:
            found |= each.designs if isinstance(each, Contrast) else {each.design}
        return found

    @property
    def design_effect(self) -> float | None:
        if len(self.terms) > 1 or self.design.is_simple:
            return None
        return self.design.design_effect(self.variance, self.statistics[0].row_variance)


class MeanOverRuns(Contrast):
    """The runs are a sample, as the rows are."""

    def __init__(self, runs: Sequence[Statistic]) -> None:
        super().__init__([(1 / len(runs), each) for each in runs])
        # Sorted, so that the order of the runs cannot change the last bit.
        self.value, self.n_runs = float(np.sort([each.value for each in runs]).mean()), len(runs)
        if all(each.swings for each in runs):
            self.swings = self._swings

    def _swings(self) -> Any:
        return np.mean([each.swings() for each in self.statistics if each.swings], axis=0)

    def _fall(self, negatives: float) -> float:
        return sum(weight * each.fall(negatives) for weight, each in self.terms if each.fall)

    def run(self, index: int) -> Statistic:
        return self.statistics[index]

    @cached_property
    def pieces(self) -> Blocks | None:
        return super().pieces

    @cached_property
    def step(self) -> float:
        """Every run may fail on the same unseen row."""
        return max(each.step for each in self.statistics)

    @cached_property
    def run_spreads(self) -> list[RunSpread]:
        return [_spread(self.statistics, self)]


def _spans(terms: Terms, over_runs: bool, tail: float) -> tuple[float, float]:
    """They add up like standard errors; over runs, which share their rows, in full."""
    each = [weight * np.array(s.spans(tail)) for weight, s in terms if s.spans]
    down, up = np.linalg.norm(each, 1 if over_runs else 2, axis=0)
    return float(down), float(up)


def _fall(terms: Terms, negatives: float) -> float:
    """In whichever term they would do most harm."""
    return max(weight * each.fall(negatives) for weight, each in terms if each.fall)


def _spread(runs: Sequence[Statistic], mean: Statistic) -> RunSpread:
    r = len(runs)
    own, shared = sum(each.variance_over_rows for each in runs), mean.variance_over_rows
    variance = float(np.sort([each.value for each in runs]).var(ddof=1)) / r
    return RunSpread(variance, r - 1, max(own - r * shared, 0.0) / (r * (r - 1)))


class MeanOverFolds(Statistic):
    """The folds of cross-validation share training rows, so only their values are of use."""

    def __init__(self, design: Design, folds: Sequence[Statistic], n_splits: int) -> None:
        self.values, self.n_splits = np.array([each.value for each in folds]), n_splits
        problem = next((f"In a fold: {each.problem}" for each in folds if isnan(each.value)), "")
        super().__init__(design, float(np.sort(self.values).mean()), folds[0].bounds, problem)

    @property
    def standard_deviation(self) -> float | None:
        return float(np.sort(self.values).std(ddof=1)) if np.isfinite(self.values).all() else None
