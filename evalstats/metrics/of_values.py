"""The mean of a number for each item."""

from dataclasses import dataclass
from math import inf

import numpy as np

from evalstats.engine.design import Design
from evalstats.engine.formula import Formula, Share
from evalstats.engine.statistic import Bounds, Influence, Statistic
from evalstats.metrics.definition import Metric, Outputs
from evalstats.support.arrays import Floats


def mean_statistic(design: Design, values: Floats, bounds: Bounds, reach: float) -> Statistic:
    """`reach` is how far from the others the value of an unseen row could lie."""
    mean, n_units = (
        design.total(values) / design.total_mass,
        design.n_units(np.ones(len(values), bool)),
    )
    if design.n < 2 or design.n_groups == 1:
        return Statistic(design, mean, bounds, "One row or cluster says nothing of how they vary.")
    influence, scale = (values - mean) / design.total_mass, (design.n / (design.n - 1)) ** 0.5
    return Influence(
        design, mean, bounds, influence, step=reach / n_units, scale=scale, source="mean"
    )


@dataclass(frozen=True, eq=False)
class MeanValue(Metric):
    reads = "values"

    def statistic(self, outputs: Outputs) -> Statistic:
        values = outputs.model.values
        assert values is not None
        if outputs.model.labels is not None:
            cells = outputs.table.cells
            share = Share(cells.output.astype(np.float64), np.ones(len(cells)), True)
            return Formula(outputs.table, lambda t: t.n_correct / t.n, (0.0, 1.0), share=share)
        is_share = self.bounds == (0.0, 1.0)
        return mean_statistic(
            outputs.design, values, self.bounds, 1.0 if is_share else float(np.ptp(values))
        )


def range_of(everyone: list[Floats]) -> Bounds:
    """Shares stay from 0 to 1, and what is never negative stays so."""
    lowest, highest = min(each.min() for each in everyone), max(each.max() for each in everyone)
    return (0.0 if lowest >= 0 else -inf), (1.0 if lowest >= 0 and highest <= 1 else inf)
