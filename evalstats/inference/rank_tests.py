"""Friedman's and Wilcoxon's tests over data sets, as R computes them."""

from bisect import bisect_left
from dataclasses import replace
from functools import lru_cache
from math import inf, nan, nextafter

import numpy as np
import pandas as pd

from evalstats.inference import methods
from evalstats.inference.finding import Finding, combine_tails, settle, upper_tail
from evalstats.inference.omnibus import chi_square_finding
from evalstats.inputs.options import Options
from evalstats.support.arrays import Floats
from evalstats.support.words import counted

_EXACT_BELOW = 50


def without_rounding_error(values: Floats, scale: Floats | float) -> Floats:
    """Round to 12 digits of `scale`, so that 0.3 - 0.1 ties with 0.2."""
    unit = 10.0 ** (11 - np.floor(np.log10(np.where(scale, scale, 1.0))))
    return np.asarray(np.round(values * unit) / unit)


def friedman(losses: Floats) -> tuple[Finding, Floats]:
    """The test and the mean ranks, for a row a data set. The smallest loss has rank 1."""
    losses = without_rounding_error(losses, np.abs(losses).max(axis=1, keepdims=True))
    ranks = pd.DataFrame(losses).rank(axis=1).to_numpy()
    centred = ranks - (ranks.shape[1] + 1) / 2
    spread, df = float(np.sum(centred**2)), ranks.shape[1] - 1
    statistic = df * float(np.sum(centred.sum(axis=0) ** 2)) / spread if spread else 0.0
    return chi_square_finding(statistic, df, methods.FRIEDMAN), ranks.mean(axis=0)


def wilcoxon(first: Floats, second: Floats, options: Options) -> Finding:
    """The signed-rank test, with the Hodges-Lehmann estimate and the interval that inverts it."""
    differences = without_rounding_error(first - second, np.maximum(abs(first), abs(second)).max())
    n_tied = np.count_nonzero(differences == 0)
    differences = np.sort(differences[differences != 0])
    n = len(differences)
    if not n:
        note = "The two score identically on every data set, so there is no interval."
        return Finding(0.0, nan, nan, methods.WILCOXON, (note,), statistic=0.0, pvalue=1.0)
    exact = n < _EXACT_BELOW and not n_tied and len(np.unique(abs(differences))) == n
    rows, columns = np.triu_indices(n)
    walsh = (differences[rows] + differences[columns]) / 2
    statistic, greater = _signed_rank(differences, exact)
    less = _signed_rank(-differences, exact)[1]
    finding = Finding(
        float(np.median(walsh)),
        _lower_limit(differences, walsh, exact, options.tail, greater),
        -_lower_limit(-differences, -walsh, exact, options.tail, less),
        methods.WILCOXON,
        statistic=statistic,
        swapped_statistic=len(walsh) - statistic,
        pvalue=combine_tails(greater, less, options.alternative),
        discordant=(int(np.sum(differences > 0)), int(np.sum(differences < 0))),
    )
    if n_tied:
        finding = finding.noting(
            f"They tie on {counted(n_tied, 'data set')}, which the test and estimate leave out."
        )
    if finding.low == finding.high:
        finding = finding.noting("The differences are too alike to give an interval any width.")
        finding = replace(finding, low=nan, high=nan)
    return settle(finding, -inf, inf, options.alternative)


def _signed_rank(differences: Floats, exact: bool) -> tuple[float, float]:
    """The sum of the positive ranks, and the probability of one as large."""
    _, level, sizes = np.unique(abs(differences), return_inverse=True, return_counts=True)
    ranks = (np.cumsum(sizes) - (sizes - 1) / 2)[level]
    statistic = float(ranks[differences > 0].sum())
    if exact:
        return statistic, float(_upper_tails(len(ranks))[int(statistic)])
    return statistic, upper_tail((statistic - ranks.sum() / 2 - 0.5) / np.sqrt(ranks @ ranks / 4))


@lru_cache
def _upper_tails(n: int) -> Floats:
    ways = np.zeros(n * (n + 1) // 2 + 1)
    ways[0] = 1
    for rank in range(1, n + 1):
        ways[rank:] += ways[:-rank].copy()
    return np.asarray(np.cumsum(ways[::-1])[::-1] / 2.0**n)


def _lower_limit(
    differences: Floats, walsh: Floats, exact: bool, tail: float, at_zero: float
) -> float:
    """The test changes only at a Walsh average, so it is tried between them."""
    steps = np.unique(without_rounding_error(walsh, abs(walsh).max()))
    shifts = np.concatenate([[steps[0] - 1 - abs(steps[0])], (steps[1:] + steps[:-1]) / 2])
    n_rejected = bisect_left(
        shifts, True, key=lambda shift: _signed_rank(differences - shift, exact)[1] >= tail
    )
    limit = float(steps[n_rejected - 1]) if n_rejected else -inf
    # Ties can put a limit on zero itself; the test then says which side of it zero is on.
    return max(limit, nextafter(0, 1)) if at_zero < tail else min(limit, 0.0)
