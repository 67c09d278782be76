"""How the rows were sampled: their counts, weights and clusters. Nothing here knows a metric."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from evalstats.engine.quantiles import critical_value, upper_tail
from evalstats.engine.sums import snap, sum_of_squares
from evalstats.support.arrays import Flags, Floats, Ints

# The weight of the worst case, in clusters' worth of evidence.
SINGLE_PRIOR = 0.5
# A difference needs less, because what makes a cluster hard for both models cancels.
PAIRED_PRIOR = 0.25
# As in the rule of three: a test set may well lack a kind of row that it should hold three of.
UNSEEN_ROWS = 3
#: A variance this small is rounding error in an exact zero.
ZERO_VARIANCE = 1e-28

TOO_FEW_CLUSTERS = "One cluster holds all the rows that decide this metric, so it has no interval."


class Inflation(NamedTuple):
    """Counts are divided by `factor`, and tails widened as for Student's t on `df`."""

    factor: float = 1.0
    df: float | None = None

    def at_least(self, other: "Inflation") -> "Inflation":
        return Inflation(max(self.factor, other.factor), self.df)

    def tail(self, nominal: float) -> float:
        if self.df is None:
            return nominal
        return max(upper_tail(critical_value(nominal, self.df)), 1e-100)

    def pvalue(self, one_sided: float) -> float:
        """The inverse of `tail`, so that a test and its interval still agree."""
        if self.df is None:
            return one_sided
        return upper_tail(-float(special.ndtri(max(one_sided, 1e-300))), self.df)


class MeanError(NamedTuple):
    """The sampling error of a mean over rows, such as a proportion or a difference of two."""

    inflation: Inflation
    standard_error: float
    design_effect: float | None = None


def independent_error(total: float, total_of_squares: float, n: float) -> MeanError:
    variance = (total_of_squares - total**2 / n) / (n * (n - 1)) if n > 1 else np.nan
    return MeanError(Inflation(), max(variance, 0.0) ** 0.5)


class Design:
    """Its units are the clusters, or without them the rows. Units are independent."""

    def __init__(
        self,
        n_rows: int,
        counts: Floats | None = None,
        groups: Ints | None = None,
        weights: Floats | None = None,
    ) -> None:
        self.n_rows, self.counts, self.groups = n_rows, counts, groups
        self.weights = (
            None if weights is None or weights.min() == weights.max() else _scaled(weights, counts)
        )
        #: How much each row counts in a metric; None for once.
        self.mass = (
            counts if self.weights is None else self.weights * (1.0 if counts is None else counts)
        )
        self.n = float(n_rows if counts is None else counts.sum())
        self.n_groups = None if groups is None else int(groups.max()) + 1
        #: For some of another design's clustered rows: that design, and these clusters' ids in it.
        self._within: tuple[Design, Ints] | None = None

    def subset(self, rows: Ints) -> "Design":
        counts, weights = (
            None if each is None else each[rows] for each in (self.counts, self.weights)
        )
        if self.groups is None:
            return Design(len(rows), counts, None, weights)
        ids, groups = np.unique(self.groups[rows], return_inverse=True)
        part = Design(len(rows), counts, groups, weights)
        part._within = (
            (self, ids) if self._within is None else (self._within[0], self._within[1][ids])
        )
        return part

    @property
    def whole(self) -> "Design":
        return self if self._within is None else self._within[0]

    def as_block(self, deviations: Floats) -> tuple["Design", Floats]:
        """Deviations on units that no other block shares. Subsets may share clusters."""
        if self._within is None:
            return self, deviations
        whole, ids = self._within
        spread = np.zeros((len(deviations), whole.n_groups or 0))
        spread[:, ids] = deviations
        return whole, spread

    @cached_property
    def unclustered(self) -> "Design":
        return self if self.groups is None else Design(self.n_rows, self.counts, None, self.weights)

    def in_worst_cluster(self, parts: "Mapping[Design, float]") -> float:
        """The largest sum over those of this design's parts that one cluster reaches into."""
        sums = np.zeros(self.n_groups or 1)
        for part, value in parts.items():
            sums[slice(None) if part._within is None else part._within[1]] += value
        return float(sums.max())

    @property
    def is_simple(self) -> bool:
        """Whether a count of rows is a count of independent trials."""
        return self.groups is None and self.weights is None

    @property
    def df(self) -> float | None:
        return None if self.n_groups is None else self.n_groups - 1

    @cached_property
    def total_mass(self) -> float:
        return self.n if self.mass is None else float(self.mass.sum())

    @cached_property
    def effective_n(self) -> float | None:
        """Kish's: the equally weighted rows that would be as precise."""
        return None if self.weights is None else self.total_mass**2 / self.total(self.weights)

    @cached_property
    def cluster_sizes(self) -> Floats:
        assert self.groups is not None
        return np.bincount(self.groups, self.mass).astype(np.float64)

    def total(self, values: Floats) -> float:
        """The same to the last bit in any order of the rows."""
        terms = values * (1.0 if self.mass is None else self.mass)
        return float(snap(terms, float(np.abs(terms).sum())).sum())

    def n_units(self, rows: Flags) -> float:
        """How many independent units these rows are worth."""
        if self.groups is not None:
            return float(np.count_nonzero(np.bincount(self.groups[rows])))
        mass = float(np.count_nonzero(rows) if self.mass is None else self.mass[rows].sum())
        return mass if self.weights is None else mass / self.weights[rows].max(initial=1)

    def effective_clusters(self, side: Flags) -> float:
        """How many clusters of equal size the rows on either side are worth, at least (Kish)."""
        if self.groups is None:
            return np.inf
        mass = 1.0 if self.mass is None else self.mass
        sizes = (np.bincount(self.groups, rows * mass) for rows in (side, ~side))
        return min(float(each.sum() ** 2 / (each @ each)) for each in sizes)

    def effective_rows(self, rows: Flags, influence: Floats) -> float:
        """How many independent, equally weighted rows would make this influence vary as much."""
        n = self.total(rows.astype(np.float64))
        n *= 1 if self.weights is None else n / self.total(self.weights * rows)
        if self.groups is None:
            return n
        clustered, plain = (
            sum_of_squares(each.deviations(influence * rows)) for each in (self, self.unclustered)
        )
        return max(n * min(plain / max(clustered, ZERO_VARIANCE), 1.0), 1.0) if plain else n

    def range_of_units(self, values: Floats) -> float:
        """Of the units' means; at least what the furthest row does to an average cluster's."""
        if self.groups is None:
            return float(np.ptp(values))
        terms = values * (1.0 if self.mass is None else self.mass)
        totals = np.bincount(self.groups, snap(terms, float(np.abs(terms).sum())))
        return float(
            max(np.ptp(totals / self.cluster_sizes), np.ptp(values) * len(totals) / self.n)
        )

    def by_cluster(self, cell: Ints) -> Any:
        """A sparse matrix of mass, with a row for each cell and a column for each cluster."""
        mass = np.ones(self.n_rows) if self.mass is None else self.mass
        return sparse.csr_array((mass, (cell, self.groups)))

    def deviations(
        self, influence: Floats, scale: Any = 1.0, strata: Flags | None = None
    ) -> Floats:
        """From each row's influence, a value for each unit. Their squares sum to the variance.

        `scale` is the small-sample factor for independent rows. With `strata`, each of the two has
        its own factor for clusters, as in Obuchowski's variance; that takes two more layers.
        """
        if self.groups is None or self.n_groups is None:
            if self.weights is not None:
                scale = self.weights * (self.n / (self.n - 1)) ** 0.5
            scaled = influence * scale
            return np.asarray(scaled if self.counts is None else scaled * np.sqrt(self.counts))[
                None
            ]
        terms = influence * (1.0 if self.mass is None else self.mass)
        snap(terms, float(np.abs(terms).sum()))
        overall = self.n_groups / max(self.n_groups - 1, 1)
        layers = [np.sqrt(overall) * np.bincount(self.groups, terms, self.n_groups)]
        for rows in () if strata is None else (strata, ~strata):
            holding = self.n_units(rows)
            totals = np.bincount(self.groups[rows], terms[rows], self.n_groups)
            layers.append(np.sqrt(holding / (holding - 1) - overall) * totals)
        return np.array(layers)

    def jackknife_factor(self, side: Flags) -> Any:
        """What turns leave-one-row-out changes into those of leaving out the row's whole unit.

        Leaving out a cluster also shrinks the side (the class) that each of its rows is on.
        """
        if self.groups is None or self.n_groups is None:
            return 1.0
        slot = 2 * self.groups.astype(np.intp) + side
        sizes = np.bincount(slot, self.mass, 2 * self.n_groups).reshape(-1, 2)
        left = 1 - sizes / sizes.sum(axis=0)
        # The jackknife's factor is (G - 1) / G, where a sum of influences takes G / (G - 1).
        return ((1 - 1 / self.n_groups) / np.where(left > 0, left, 1.0)).take(slot)

    def moment(self, deviations: Floats, power: int) -> float:
        """The sum over the units of this power of their deviations."""
        terms = deviations * deviations
        terms = terms if power == 2 else terms * (deviations if power == 3 else terms)
        if power > 2 and self.groups is None and self.counts is not None:
            terms /= np.sqrt(self.counts) ** (power - 2)
        return float(snap(terms, float((np.abs(terms) if power % 2 else terms).sum())).sum())

    def design_effect(self, variance: float, row_variance: float) -> float | None:
        """`row_variance` takes every unit of mass for a row of its own."""
        if self.is_simple or row_variance <= ZERO_VARIANCE:
            return None
        return variance / row_variance * self.n / self.total_mass

    def weighted_inflation(
        self, variance: float, row_variance: float, step: float, heaviest: float
    ) -> Inflation:
        """The variance is at least that of a few unseen rows of the heaviest kind."""
        guarded = max(variance, UNSEEN_ROWS * step**2)
        return Inflation(min(guarded / max(row_variance, ZERO_VARIANCE), heaviest))

    def inflation(
        self, deviations: Floats, row_variance: float, prior: float, sizes: Floats | None = None
    ) -> Inflation:
        """From the clusters' deviations, and the variance that independent rows would give.

        The design effect is estimated from the clusters that vary. When few do, as with a model
        that is rarely wrong, it is drawn towards its worst case: that a cluster acts as one row.
        """
        sizes = self.cluster_sizes if sizes is None else sizes
        n_clusters = int(np.count_nonzero(sizes))
        worst = float(np.sum(sizes**2) / sizes.sum())
        if row_variance <= ZERO_VARIANCE:
            return Inflation(worst, n_clusters - 1)
        squares = deviations**2
        variance = float(squares.sum())
        observed = max(self.total_mass / self.n, variance / row_variance)
        varying = (
            variance**2 / np.sum(squares**2) if variance > 1e-12 * row_variance else n_clusters
        )
        doubt = prior / (prior + varying)
        return Inflation(observed ** (1 - doubt) * max(worst, observed) ** doubt, n_clusters - 1)

    def clustered_error(
        self, totals: Floats, total_of_squares: float, sizes: Floats, prior: float
    ) -> MeanError | None:
        """Of a mean, from each cluster's total and size. None if one cluster holds every row."""
        n, n_clusters = float(sizes.sum()), np.count_nonzero(sizes)
        if n_clusters < 2:
            return None
        row_variance = (
            independent_error(float(totals.sum()), total_of_squares, n).standard_error ** 2
        )
        residuals = totals - sizes * (totals.sum() / n)
        variance = float(np.sum(residuals**2)) * n_clusters / (n_clusters - 1) / n**2
        left_out = residuals / (n - sizes) * np.sqrt(1 - 1 / n_clusters)
        inflation = self.inflation(left_out, row_variance, prior, sizes)
        return MeanError(inflation, variance**0.5, self.design_effect(variance, row_variance))


def _scaled(weights: Floats, counts: Floats | None) -> Floats:
    """The lightest row weighs 1, so that a cell always holds a whole row to leave out. Every sum
    of these is exact, so that row order changes nothing."""
    scaled = weights / max(weights.min(), weights.max() * 1e-6)
    total = float(scaled.sum() if counts is None else scaled @ counts)
    return np.maximum(snap(scaled, total), np.ldexp(1.0, int(np.frexp(total)[1]) - 48))
