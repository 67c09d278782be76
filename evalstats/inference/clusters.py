"""How much less clustered rows tell us than independent ones."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from evalstats.inference.quantiles import critical_value, upper_tail
from evalstats.support.arrays import Floats

# The weight of the worst case, in clusters' worth of evidence. A difference needs less, because
# what makes a cluster hard for both models cancels; McNemar's test has slack of its own.
SINGLE_PRIOR, PAIRED_PRIOR, MCNEMAR_PRIOR = 0.5, 0.25, 0.1

TOO_FEW_CLUSTERS = "One cluster holds all the rows that decide this metric, so it has no interval."


@dataclass(frozen=True)
class Inflation:
    """Counts are divided by `factor`, and tails widened as for Student's t on `df`."""

    factor: float = 1.0
    df: float | None = None

    def tail(self, nominal: float) -> float:
        if self.df is None:
            return nominal
        return max(upper_tail(critical_value(nominal, self.df)), 1e-100)

    def pvalue(self, one_sided: float) -> float:
        """The inverse of `tail`, so that a test and its interval still agree."""
        if self.df is None:
            return one_sided
        return upper_tail(-float(special.ndtri(max(one_sided, 1e-300))), self.df)


def inflate(deviations: Floats, row_variance: float, sizes: Floats, prior: float) -> Inflation:
    """From delete-one-cluster deviations, the variance without clusters, and cluster sizes.

    The design effect is estimated from the clusters that vary. When few do, as with a model that
    is rarely wrong, it is drawn towards its worst case: that all rows of a cluster act as one.
    """
    n_clusters = int(np.count_nonzero(sizes))
    worst = float(np.sum(sizes**2) / sizes.sum())
    squares = deviations**2
    if row_variance <= 1e-28:
        return Inflation(worst, n_clusters - 1)
    total = float(squares.sum())
    observed = max(1.0, total * (n_clusters - 1) / n_clusters / row_variance)
    varying = total**2 / np.sum(squares**2) if total > 1e-12 * row_variance else n_clusters
    doubt = prior / (prior + varying)
    factor = observed ** (1 - doubt) * max(worst, observed) ** doubt
    return Inflation(float(factor), n_clusters - 1)


@dataclass(frozen=True)
class Mean:
    """The sampling error of a mean over rows, such as a proportion or a difference of two."""

    inflation: Inflation
    standard_error: float
    design_effect: float | None = None


def independent_mean(total: float, total_of_squares: float, n: float) -> Mean:
    variance = (total_of_squares - total**2 / n) / (n * (n - 1)) if n > 1 else np.nan
    return Mean(Inflation(), float(np.sqrt(max(variance, 0.0))))


def clustered_mean(
    totals: Floats, total_of_squares: float, sizes: Floats, prior: float
) -> Mean | None:
    """From each cluster's total and size. None if one cluster holds every row."""
    n, n_clusters = float(sizes.sum()), np.count_nonzero(sizes)
    if n_clusters < 2:
        return None
    row_variance = independent_mean(float(totals.sum()), total_of_squares, n).standard_error ** 2
    residuals = totals - sizes * (totals.sum() / n)
    variance = float(np.sum(residuals**2)) * n_clusters / (n_clusters - 1) / n**2
    return Mean(
        inflate(residuals / (n - sizes), row_variance, sizes, prior),
        variance**0.5,
        variance / row_variance if row_variance > 0 else None,
    )
