"""A statistic that can be worked out afresh under any weights, and so can be resampled."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from evalstats.engine.batches import in_batches
from evalstats.engine.cells import Cells
from evalstats.engine.design import TOO_FEW_CLUSTERS, Design
from evalstats.engine.statistic import Bounds, Statistic
from evalstats.engine.table import ExtraRows, Table
from evalstats.support.arrays import Floats, Ints
from evalstats.support.errors import InputError
from evalstats.support.limits import MAX_FUNCTION_CALLS


class Share(NamedTuple):
    """A proportion: whether each cell is in its numerator, and in its denominator."""

    hits: Floats
    trials: Floats
    #: The denominator rests on the truth alone, so every model has the same one.
    is_paired: bool


class ShareRatio(NamedTuple):
    """A monotone function of the ratio of two proportions of separate rows."""

    above: Share
    below: Share
    function: Callable[[Any], Any]


class Formula(Statistic):
    def __init__(
        self,
        table: Table,
        formula: Callable[[Table], Any],
        bounds: Bounds,
        *,
        share: Share | None = None,
        ratio: ShareRatio | None = None,
        is_slow: bool = False,
        needs_whole_rows: bool = False,
    ) -> None:
        """`is_slow`: it is called for each of a batch in turn, and never from another thread."""
        self.cells: Cells = table.cells
        self._formula, self.share, self.ratio = formula, share, ratio
        self.is_slow, self.needs_whole_rows = is_slow, needs_whole_rows
        super().__init__(self.cells.design, float(self(table)[0]), bounds)

    def __call__(self, table: Table) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(self._formula(table))

    def _without(self, removals: Any) -> Floats:
        """The value without each column of a sparse matrix of cell weights in turn."""
        if self.is_slow and removals.shape[1] > MAX_FUNCTION_CALLS:
            raise InputError(
                f"This would call your metric once for each of {removals.shape[1]:,} clusters or "
                f"distinct rows; the limit is {MAX_FUNCTION_CALLS:,}."
            )
        cells, removals = self.cells, removals.tocsc()
        return in_batches(
            lambda start, stop: self(Table(cells, removals[:, start:stop])),
            removals.shape[1],
            max(6 * cells.n_classes, len(cells) * self.is_slow),
            "Jackknife",
            threads=not self.is_slow,
        )

    def fall_without(self, which: Ints) -> Floats:
        """How far the value falls when one row leaves each of these cells; NaN if undefined."""
        if len(self.cells) * len(which) <= 2**12:
            values = self(
                Table(self.cells, self.cells.mass[:, None] - np.eye(len(self.cells))[:, which])
            )
        else:
            places = np.ones(len(which)), (which, np.arange(len(which)))
            values = self._without(sparse.coo_array(places, (len(self.cells), len(which))))
        return self.value - np.where(np.isfinite(values) & np.isfinite(self.value), values, np.nan)

    @cached_property
    def influence(self) -> Floats:
        """Of one row in each cell: the mean of the leave-one-out values less its own."""
        if self.share is not None:
            n = float(self.cells.mass @ self.share.trials)
            return np.asarray((self.share.hits - self.value * self.share.trials) / max(n - 1, 1))
        return _centred(self._falls, self.cells.mass)

    @cached_property
    def _falls(self) -> Floats:
        return self.fall_without(np.arange(len(self.cells)))

    @cached_property
    def row_variance(self) -> float:
        return float(self.cells.mass @ self.influence**2 * (1 - 1 / self.cells.mass.sum()))

    @cached_property
    def deviations(self) -> Floats | None:
        cells, design = self.cells, self.design
        if design.n_groups is None:
            return design.deviations(self.influence.take(cells.of_row), (1 - 1 / design.n) ** 0.5)
        values = self._without(cells.by_cluster) if design.n_groups > 1 else np.full(1, np.nan)
        if not np.isfinite(values).all() and min(self._units_by_class(design).values()) < 2:
            self.problem = TOO_FEW_CLUSTERS
            return None
        falls = _centred(np.where(np.isfinite(values), -values, np.nan), np.ones(len(values)))
        return np.asarray(falls * (1 - 1 / design.n_groups) ** 0.5)[None]

    @cached_property
    def optimism(self) -> float:  # type: ignore[override]
        """The jackknife's estimate of bias, which matters in an average over small classes."""
        cells = self.cells
        if self.share is not None or self.is_slow or cells.n_classes < 3:
            return 0.0
        return -float(cells.mass @ np.nan_to_num(self._falls))

    def _units_by_class(self, design: Design) -> dict[int, float]:
        """For the two smallest classes."""
        cells = self.cells
        present = np.flatnonzero(cells.class_sizes)
        smallest = present[np.argsort(cells.class_sizes[present], kind="stable")[:2]]
        truth = cells.truth.take(cells.of_row)
        return {int(code): design.n_units(truth == code) for code in smallest}

    @cached_property
    def step(self) -> float:
        return self.step_in(self.design)

    def step_in(self, design: Design) -> float:
        """The largest effect of one more unit, right or wrong, in one of the smallest classes."""
        cells = self.cells
        if self.share is not None:
            trials = self.share.trials
            counted = (
                cells.mass @ trials
                if design.is_simple
                else design.n_units(trials.take(cells.of_row) > 0)
            )
            return 1 / float(counted)
        units = self._units_by_class(design)
        if cells.n_classes == 2 and cells.scores is None:
            units = {0: 1.0, 1: 1.0} | units
        truth = np.repeat(list(units), 2)
        said = np.where(np.arange(len(truth)) % 2, (truth + 1) % cells.n_classes, truth)
        output = cells.output_like(said, np.full(len(said), 0.5))
        table = Table(cells, np.repeat(cells.mass[:, None], len(truth), axis=1))
        more = self(table.plus(ExtraRows(truth[None], output[None], np.ones((1, len(truth))))))
        rows_in_unit = np.maximum(cells.class_sizes[truth], 1) / np.repeat(list(units.values()), 2)
        changes = np.where(np.isfinite(more), more, np.nan) - self.value
        return float(np.max(np.nan_to_num(np.abs(changes), posinf=0) * rows_in_unit))


def _centred(values: Floats, mass: Floats) -> Floats:
    """Less their mean, with 0 for those that are undefined."""
    defined = ~np.isnan(values)
    mean = mass[defined] @ values[defined] / max(mass[defined].sum(), 1e-300)
    return np.where(defined, values - mean, 0.0)
