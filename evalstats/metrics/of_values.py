"""The mean of a number for each item."""

from dataclasses import dataclass
from math import inf

import numpy as np

from evalstats.engine.design import Design
from evalstats.engine.formula import Formula, Share
from evalstats.engine.statistic import Bounds, Influence, Statistic
from evalstats.metrics.definition import Metric, Outputs
from evalstats.support.arrays import Floats


def mean_statistic(
    design: Design, values: Floats, bounds: Bounds, reach: float | None = None
) -> Statistic:
    """`reach` is how far from the others an unseen unit could lie; by default, as far as seen."""
    mean = design.total(values) / design.total_mass
    if design.n < 2 or design.n_groups == 1:
        return Statistic(design, mean, bounds, "One row or cluster says nothing of how they vary.")
    step = (design.range_of_units(values) if reach is None else reach) / design.n_units(
        np.ones(len(values), bool)
    )
    influence, scale = (values - mean) / design.total_mass, (design.n / (design.n - 1)) ** 0.5
    statistic = Influence(design, mean, bounds, influence, step=step, scale=scale, source="mean")
    statistic.swings = lambda: np.outer([1 / design.total_mass, 0], values)
    return statistic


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
        # A share can fall to 0 on any item.
        reach = float(values.max()) or 1.0 if self.bounds == (0.0, 1.0) else None
        return mean_statistic(outputs.design, values, self.bounds, reach)


def range_of(everyone: list[Floats]) -> Bounds:
    """Shares stay from 0 to 1, and what is never negative stays so."""
    lowest, highest = min(each.min() for each in everyone), max(each.max() for each in everyone)
    return (0.0 if lowest >= 0 else -inf), (1.0 if lowest >= 0 and highest <= 1 else inf)
