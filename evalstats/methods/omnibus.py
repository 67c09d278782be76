"""Tests that several models all score the same."""

from collections.abc import Sequence
from math import nan
from typing import Any

import numpy as np
from scipy import special

from evalstats.engine.formula import Formula
from evalstats.engine.statistic import Statistic
from evalstats.methods.inference import Description, Inference, within_range
from evalstats.methods.influence import unseen_variance
from evalstats.support.arrays import Floats

COCHRAN_Q = Description("Cochran's Q", "Cochran's Q ({cochran1950})")
DELONG_CHI2 = Description("DeLong chi-square", "DeLong's chi-square test ({delong1988})")
CLUSTER_F = Description("cluster-robust F", "a cluster-robust F test")


def chi_square(statistic: float, df: float, method: Description) -> Inference:
    return _test(statistic, special.chdtrc(df, statistic) if statistic > 0 else 1.0, df, method)


def _test(statistic: float, pvalue: float, df: float, method: Description) -> Inference:
    inference = Inference(nan, nan, nan, method, statistic=statistic, pvalue=pvalue, df=df)
    return within_range(inference, 0.0, 1.0, "two-sided")


def all_equal(statistics: Sequence[Statistic]) -> Inference | None:
    """None where no such test is known."""
    design = statistics[0].design
    shares = [(s.cells, s.share) for s in statistics if isinstance(s, Formula) and s.share]
    counts_all_rows = len(shares) == len(statistics) and all(
        s.trials.all() and s.is_paired for _, s in shares
    )
    if counts_all_rows and design.is_simple:
        hits_in_row = sum(share.hits.astype(np.uint16).take(c.of_row) for c, share in shares)
        totals = np.array([cells.mass @ share.hits for cells, share in shares])
        return _cochran_q(totals, np.bincount(hits_in_row, design.counts, len(shares) + 1))
    if not (counts_all_rows or statistics[0].source == "delong"):
        return None
    vectors = [each.deviations.ravel() for each in statistics if each.deviations is not None]
    if len(vectors) < len(statistics):
        return None
    covariance = np.zeros((len(vectors), len(vectors)))
    for start in range(0, len(vectors[0]), 2**15):
        block = np.array([vector[start : start + 2**15] for vector in vectors])
        covariance += block @ block.T
    values, method = (
        np.array([each.value for each in statistics]),
        CLUSTER_F if design.df else DELONG_CHI2,
    )
    return _wald_test(values, covariance, design.df, statistics[0].step, method)


def _cochran_q(totals: Floats, rows_with: Any) -> Inference:
    """`rows_with[i]` is the number of rows that are hits for i models."""
    k, n_hits = len(totals), np.arange(len(totals) + 1.0)
    within_rows = np.sum(rows_with * n_hits * (k - n_hits))
    between = k * (k - 1) * np.sum((totals - totals.mean()) ** 2)
    return chi_square(between / within_rows if within_rows else 0.0, k - 1, COCHRAN_Q)


def _wald_test(
    estimates: Floats, covariance: Floats, df: float | None, step: float, method: Description
) -> Inference:
    centring = np.eye(len(estimates)) - 1 / len(estimates)
    variances, axes = np.linalg.eigh(centring @ covariance @ centring)
    contrasts = axes.T @ centring @ estimates
    flat = variances <= 1e-12 * max(np.trace(covariance), 1e-16)
    # Copies of one model add nothing. A real gap with no estimated variance takes the guard's.
    gap = float(np.sum(contrasts[flat] ** 2))
    statistic = float(np.sum(contrasts[~flat] ** 2 / variances[~flat]))
    rank = int(np.count_nonzero(~flat))
    if gap > 1e-20:
        statistic, rank = statistic + 2 * gap / unseen_variance(step), rank + 1
    # The covariance is summed in row order; rounding drops the bits that depend on it.
    statistic = float(f"{statistic:.11g}")
    if df is None or rank == 0:
        return chi_square(statistic, rank, method)
    if rank > df:
        note = "There are more models than clusters, so there is no omnibus test."
        return Inference(nan, nan, nan, method, (note,))
    statistic *= (df - rank + 1) / (df * rank)
    return _test(statistic, special.fdtrc(rank, df - rank + 1, statistic), rank, method)
