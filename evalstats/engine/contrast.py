"""A linear combination of statistics. It does not know how it will be tested."""

from collections.abc import Sequence
from functools import cached_property
from math import isinf, isnan, nan

from evalstats.engine.formula import Formula
from evalstats.engine.statistic import Statistic
from evalstats.support.arrays import Floats

# A difference this small is rounding error in a tie.
TIE = 1e-13


class Contrast(Statistic):
    def __init__(self, terms: Sequence[tuple[float, Statistic]]) -> None:
        self.terms = terms
        self.statistics = [statistic for _, statistic in terms]
        first = self.statistics[0]
        value = low = high = 0.0
        for weight, statistic in terms:
            value += weight * statistic.value
            low += weight * statistic.bounds[weight < 0]
            high += weight * statistic.bounds[weight > 0]
        self.is_difference = terms[-1][0] < 0
        super().__init__(first.design, value, (low, high))
        self.source, self.is_average = first.source, first.is_average
        if not self.is_difference:
            self.optimism = sum(weight * each.optimism for weight, each in terms)
        elif abs(value) < TIE * min(abs(first.value), 1e300):
            self.value = 0.0
        elif isinf(value) or (isnan(value) and isinf(first.value)):
            self.value, self.problem = nan, "A value is infinite, so the difference has no size."
        #: The terms, if each is a formula on the same rows: one model, or a pair.
        self.formulas = [each for each in self.statistics if isinstance(each, Formula)]

    @classmethod
    def of(cls, statistic: Statistic) -> "Contrast":
        return cls([(1.0, statistic)])

    @classmethod
    def difference(cls, first: Statistic, second: Statistic) -> "Contrast":
        return cls([(1.0, first), (-1.0, second)])

    def why_not(self) -> str:
        """Why there is no value or no variance."""
        return self.problem or next((s.problem for s in self.statistics if s.problem), "")

    @property
    def deviations(self) -> Floats | None:
        """Not kept: there may be many more pairs than models."""
        total = None
        for weight, statistic in self.terms:
            if (own := statistic.deviations) is None:
                return None
            if total is None:
                total = own if weight == 1 else weight * own
            else:
                total = total - own if weight == -1 else total + weight * own
        return total

    @cached_property
    def step(self) -> float:
        return max(abs(weight) * statistic.step for weight, statistic in self.terms)

    @property
    def design_effect(self) -> float | None:
        if len(self.terms) > 1 or self.design.is_simple:
            return None
        return self.design.design_effect(self.variance, self.statistics[0].row_variance)
