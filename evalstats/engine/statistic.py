"""A metric's value on one model's rows, with what the methods need to know about it."""

from functools import cached_property
from math import nan
from typing import Any, Literal, TypeAlias

import numpy as np

from evalstats.engine.design import Design
from evalstats.engine.sums import sum_of_squares
from evalstats.support.arrays import Flags, Floats

Bounds: TypeAlias = tuple[float, float]
#: Where the influence values come from: placements, or leaving each row out.
Source: TypeAlias = Literal["delong", "jackknife"]


class Statistic:
    """On its own, an undefined one. The subclasses are the kinds that have values."""

    source: Source = "jackknife"
    #: How far the value tends to exceed the truth.
    optimism = 0.0
    #: It is a mean over classes, which shrinks its noise but not its bias.
    is_average = False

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
    def variance(self) -> float:
        return nan if self.deviations is None else sum_of_squares(self.deviations)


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
        if not design.is_simple:
            self.row_variance = design.total(np.square(influence * scale))
