"""A metric's value on one model's rows, with what the methods need to know about it."""

from collections.abc import Callable
from functools import cached_property
from math import isnan, nan
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from evalstats.engine.design import Design
from evalstats.engine.sums import sum_of_squares
from evalstats.support.arrays import Flags, Floats

Bounds: TypeAlias = tuple[float, float]
#: Where the influence values come from: placements, leaving each row out, a plain mean, or
#: a derivative.
Source: TypeAlias = Literal["delong", "jackknife", "mean", "delta"]
#: Deviations, by the independent design that they lie on.
Blocks: TypeAlias = dict[Design, Floats]


class RunSpread(NamedTuple):
    """What a sample of runs adds to the variance of their mean."""

    #: The variance of the runs' values, over their number.
    variance: float
    df: float
    #: The part of that which the rows' deviations count too.
    overlap: float


class Statistic:
    """On its own, an undefined one. The subclasses are the kinds that have values."""

    source: Source = "jackknife"
    #: How far the value tends to exceed the truth.
    optimism = 0.0
    #: It is a mean over classes, which shrinks its noise but not its bias.
    is_average = False
    #: It is a distance from zero, so noise only adds to it, by as much as `optimism`.
    is_distance = False
    #: For a coefficient of a regression, the variance that its own model gives.
    model_variance: float | None = None
    #: Each row's effect if it were of either class, where that is known.
    swings: Callable[[], Any] | None = None
    #: How far the value would fall if so many negatives outranked every row, where that is far.
    fall: Callable[[float], float] | None = None
    #: At a tail probability, how far below and above the value an interval must at least reach.
    spans: Callable[[float], tuple[float, float]] | None = None
    #: Each row's own influence, kept where the rows are clustered.
    influences: Any = None
    #: With clusters, how many of equal size its smaller class is worth.
    effective_clusters = np.inf
    #: How many runs it is the mean of.
    n_runs = 0

    def __init__(
        self, design: Design, value: float = nan, bounds: Bounds = (0.0, 1.0), problem: str = ""
    ) -> None:
        self.design, self.value, self.bounds = design, value, bounds
        #: Why there is no value, or no variance.
        self.problem = problem

    @cached_property
    def deviations(self) -> Floats | None:
        """Of shape (layers, units). Dot products of these are covariances."""
        return None

    @cached_property
    def row_variance(self) -> float:
        """The variance if every row were independent."""
        return nan

    @cached_property
    def step(self) -> float:
        """How far one unit that the test set lacks could move the value."""
        return nan

    @cached_property
    def whole_step(self) -> float:
        """The same, for the largest unit failing in every way at once."""
        return self.step

    @property
    def pieces(self) -> Blocks | None:
        """The deviations on each part's own units."""
        return None if self.deviations is None else {self.design: self.deviations}

    @property
    def blocks(self) -> Blocks | None:
        """The pieces, with those that share clusters added up."""
        if (pieces := self.pieces) is None:
            return None
        blocks: Blocks = {}
        for design, deviations in (part.as_block(each) for part, each in pieces.items()):
            blocks[design] = blocks[design] + deviations if design in blocks else deviations
        return blocks

    def run(self, index: int) -> "Statistic":
        return self

    @property
    def standard_deviation(self) -> float | None:
        """Over its runs."""
        values = np.sort([self.run(i).value for i in range(self.n_runs)])
        is_known = self.n_runs and np.isfinite(values).all()
        return float(values.std(ddof=1)) if is_known else None

    @cached_property
    def run_spreads(self) -> list[RunSpread]:
        return []

    @cached_property
    def variance_over_rows(self) -> float:
        blocks = self.blocks
        return nan if blocks is None else sum(map(sum_of_squares, blocks.values()))

    @cached_property
    def variance(self) -> float:
        """With runs, Obuchowski and Rockette's."""
        if isnan(self.variance_over_rows):
            return nan
        spreads = self.run_spreads
        shared = self.variance_over_rows - sum(each.overlap for each in spreads)
        return max(shared, 0.0) + sum(each.variance for each in spreads)

    def why_not(self) -> str:
        """Why there is no value or no variance."""
        return self.problem


class Influence(Statistic):
    """A statistic known by its value and each row's influence on it."""

    def __init__(
        self,
        design: Design,
        value: float,
        bounds: Bounds,
        influence: Floats,
        *,
        step: float,
        scale: Any = 1.0,
        strata: Flags | None = None,
        source: Source = "jackknife",
    ) -> None:
        super().__init__(design, value, bounds)
        self.step, self.source = step, source
        self.deviations = design.deviations(influence, scale, strata)
        if design.groups is not None:
            self.influences = influence
        if not design.is_simple:
            self.row_variance = design.total(np.square(influence * scale))


def of_sums(
    design: Design, columns: Floats, formula: Callable[..., Any], bounds: Bounds, step: float
) -> Statistic:
    """A formula of the sums of some columns, of shape (columns, rows), with its jackknife."""
    sums = np.array([design.total(column) for column in columns])
    with np.errstate(divide="ignore", invalid="ignore"):
        value, left_out = float(formula(*sums)), formula(*(sums[:, None] - columns))
    left_out = np.where(np.isfinite(left_out), left_out, value)
    if not np.isfinite(value):
        return Statistic(design, value, bounds)
    influence = design.total(left_out) / design.total_mass - left_out
    return Influence(design, value, bounds, influence, step=step, scale=(1 - 1 / design.n) ** 0.5)
