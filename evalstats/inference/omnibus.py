"""Tests that several models all score the same."""

from collections.abc import Sequence
from math import nan

import numpy as np
from scipy import special

from evalstats.inference import methods
from evalstats.inference.finding import Finding, settle
from evalstats.inference.score_metrics import unseen_variance
from evalstats.inference.score_variance import ScoreStatistic
from evalstats.inputs.predictions import Predictions
from evalstats.support.arrays import Floats


def chi_square_finding(statistic: float, df: float, method: str) -> Finding:
    pvalue = special.chdtrc(df, statistic) if statistic > 0 else 1.0
    return _finding(statistic, pvalue, df, method)


def _finding(statistic: float, pvalue: float, df: float, method: str) -> Finding:
    finding = Finding(nan, nan, nan, method, statistic=statistic, pvalue=pvalue, df=df)
    return settle(finding, 0.0, 1.0, "two-sided")


def equal_accuracies(data: Predictions) -> Finding:
    """Cochran's Q; for clustered rows, an F test on the clusters' totals."""
    n_models = len(data.models)
    weights = np.ones(len(data.truth)) if data.counts is None else data.counts
    right = (data.labels_of(name) == data.truth for name in data.models)
    if data.groups is not None:
        totals = np.array([np.bincount(data.groups, weights * each) for each in right])
        sizes, accuracies = np.bincount(data.groups, weights), totals.sum(axis=1) / data.n
        residuals = (totals - accuracies[:, None] * sizes) / (data.n - sizes)
        covariance = residuals @ residuals.T * (len(sizes) - 1) / len(sizes)
        return _wald_test(accuracies, covariance, len(sizes) - 1, data.n, methods.CLUSTER_F)
    right_in_row, by_model = np.zeros(len(data.truth), np.uint16), np.empty(n_models)
    for i, each in enumerate(right):
        right_in_row += each
        by_model[i] = np.count_nonzero(each) if data.counts is None else weights[each].sum()
    rows_with = np.bincount(right_in_row, data.counts, n_models + 1)
    n_right = np.arange(n_models + 1.0)
    within_rows = np.sum(rows_with * n_right * (n_models - n_right))
    between = n_models * (n_models - 1) * np.sum((by_model - by_model.mean()) ** 2)
    statistic = between / within_rows if within_rows else 0.0
    return chi_square_finding(statistic, n_models - 1, methods.COCHRAN_Q)


def equal_aucs(statistics: Sequence[ScoreStatistic]) -> Finding | None:
    vectors = [each.deviations for each in statistics if each.deviations is not None]
    if len(vectors) < len(statistics):
        return None
    covariance = np.zeros((len(vectors), len(vectors)))
    for start in range(0, len(vectors[0]), 2**15):
        block = np.array([vector[start : start + 2**15] for vector in vectors])
        covariance += block @ block.T
    first = statistics[0]
    method = methods.DELONG_CHI2 if first.df is None else methods.CLUSTER_F
    estimates = np.array([each.estimate for each in statistics])
    return _wald_test(estimates, covariance, first.df, first.support, method)


def _wald_test(
    estimates: Floats, covariance: Floats, df: float | None, support: float, method: str
) -> Finding:
    centring = np.eye(len(estimates)) - 1 / len(estimates)
    variances, axes = np.linalg.eigh(centring @ covariance @ centring)
    contrasts = axes.T @ centring @ estimates
    flat = variances <= 1e-12 * max(np.trace(covariance), 1e-16)
    # Copies of one model add nothing. A real gap with no estimated variance takes the guard's.
    gap = float(np.sum(contrasts[flat] ** 2))
    statistic = float(np.sum(contrasts[~flat] ** 2 / variances[~flat]))
    rank = int(np.count_nonzero(~flat))
    if gap > 1e-20:
        statistic, rank = statistic + 2 * gap / unseen_variance(support), rank + 1
    # The covariance is summed in row order; rounding drops the bits that depend on it.
    statistic = float(f"{statistic:.11g}")
    if df is None or rank == 0:
        return chi_square_finding(statistic, rank, method)
    if rank > df:
        note = "There are more models than clusters, so there is no omnibus test."
        return Finding(nan, nan, nan, method, (note,))
    statistic *= (df - rank + 1) / (df * rank)
    return _finding(statistic, special.fdtrc(rank, df - rank + 1, statistic), rank, method)
