"""Friedman's and Wilcoxon's tests over data sets."""

from bisect import bisect_left
from dataclasses import replace
from functools import lru_cache
from math import inf, nan, nextafter

import numpy as np
import pandas as pd

from evalstats.engine.quantiles import upper_tail
from evalstats.inputs.options import Options
from evalstats.methods.inference import Description, Inference, combine_tails, within_range
from evalstats.methods.omnibus import chi_square
from evalstats.support.arrays import Floats
from evalstats.support.words import counted

FRIEDMAN = Description("Friedman", "Friedman's test ({friedman1937}; {demsar2006})")
WILCOXON = Description(
    "Wilcoxon signed-rank",
    "the signed-rank test ({wilcoxon1945}) with the Hodges-Lehmann estimate and its interval "
    "({bauer1972})",
)
MEAN_RANK = Description("mean rank")

# As in R, the normal approximation takes over at 50; but it is poor if most differences tie.
_EXACT_BELOW, _EXACT_BELOW_IF_MOSTLY_TIED = 50, 300


def _merged(values: Floats, noise: Floats) -> Floats:
    """Values within their noise of each other made equal, so that 0.3 - 0.1 ties with 0.2."""
    order = np.lexsort((noise, values))
    ascending, noise = values[order], noise[order]
    starts = np.append(True, np.diff(ascending) > np.maximum(noise[1:], noise[:-1]))
    merged = np.empty_like(values)
    merged[order] = ascending[starts][np.cumsum(starts) - 1]
    return merged


def friedman(losses: Floats, resolution: float) -> tuple[Inference, Floats]:
    """The test and the mean ranks, for a row a data set. The smallest loss has rank 1."""
    ranks = pd.DataFrame([_merged(row, resolution * abs(row)) for row in losses]).rank(axis=1)
    centred = ranks.to_numpy() - (ranks.shape[1] + 1) / 2
    spread, df = float(np.sum(centred**2)), ranks.shape[1] - 1
    statistic = df * float(np.sum(centred.sum(axis=0) ** 2)) / spread if spread else 0.0
    return chi_square(statistic, df, FRIEDMAN), ranks.mean().to_numpy()


def wilcoxon(first: Floats, second: Floats, resolution: float, options: Options) -> Inference:
    """The signed-rank test, with the Hodges-Lehmann estimate and the interval that inverts it."""
    noise = resolution * np.maximum(abs(first), abs(second))
    differ = abs(first - second) > noise
    gaps = (first - second)[differ]
    if not len(gaps):
        note = "The two score identically on every data set, so there is no interval."
        return Inference(0.0, nan, nan, WILCOXON, (note,), statistic=0.0, pvalue=1.0)
    differences = np.sort(np.sign(gaps) * _merged(abs(gaps), noise[differ]))
    rows, columns = np.triu_indices(len(differences))
    walsh = (differences[rows] + differences[columns]) / 2
    statistic, greater = _signed_rank(differences)
    less = _signed_rank(-differences)[1]
    inference = Inference(
        float(np.median(walsh)),
        _lower_limit(differences, walsh, options.tail, greater),
        -_lower_limit(-differences, -walsh, options.tail, less),
        WILCOXON,
        statistic=statistic,
        swapped_statistic=len(walsh) - statistic,
        pvalue=combine_tails(greater, less, options.alternative),
        discordant=(int(np.sum(differences > 0)), int(np.sum(differences < 0))),
    )
    # Ties can leave the median at zero although the test rejects that.
    inference.estimate = min(max(inference.estimate, inference.low), inference.high)
    if n_tied := np.count_nonzero(~differ):
        inference = inference.noting(
            f"They tie on {counted(n_tied, 'data set')}, which the test and estimate leave out."
        )
    if inference.low == inference.high:
        inference = inference.noting("The differences are too alike to give an interval any width.")
        inference = replace(inference, low=nan, high=nan)
    return within_range(inference, -inf, inf, options.alternative)


def _signed_rank(differences: Floats) -> tuple[float, float]:
    """The sum of the positive ranks, and the probability of one as large given the ties."""
    _, level, sizes = np.unique(abs(differences), return_inverse=True, return_counts=True)
    ranks = (np.cumsum(sizes) - (sizes - 1) / 2)[level]
    statistic = float(ranks[differences > 0].sum())
    if len(ranks) < (_EXACT_BELOW if 2 * len(sizes) > len(ranks) else _EXACT_BELOW_IF_MOSTLY_TIED):
        return statistic, float(_upper_tails(tuple(sizes.tolist()))[round(2 * statistic)])
    return statistic, upper_tail((statistic - ranks.sum() / 2 - 0.5) / np.sqrt(ranks @ ranks / 4))


@lru_cache
def _upper_tails(tie_sizes: tuple[int, ...]) -> Floats:
    """Over every choice of signs, indexed by twice the sum, since a shared rank may end in .5."""
    n, sizes = sum(tie_sizes), np.array(tie_sizes)
    ways = np.zeros(n * (n + 1) + 1)
    ways[0] = 1
    for doubled_rank in np.repeat(2 * np.cumsum(sizes) - sizes + 1, sizes):
        ways[doubled_rank:] += ways[:-doubled_rank].copy()
    return np.asarray(np.cumsum(ways[::-1])[::-1] / 2.0**n)


def _lower_limit(differences: Floats, walsh: Floats, tail: float, at_zero: float) -> float:
    """The test changes only at a Walsh average, so it is tried between them."""
    steps = np.unique(walsh)
    # Averages that are equal but for their last bits have no shift between them.
    steps = steps[np.append(True, np.diff(steps) > 1e-11 * abs(steps[1:]))]
    shifts = np.concatenate([[steps[0] - 1 - abs(steps[0])], (steps[1:] + steps[:-1]) / 2])
    n_rejected = bisect_left(
        shifts, True, key=lambda shift: _signed_rank(differences - shift)[1] >= tail
    )
    limit = float(steps[n_rejected - 1]) if n_rejected else -inf
    # Ties can put a limit on zero itself; the test then says which side of it zero is on.
    return max(limit, nextafter(0, 1)) if at_zero < tail else min(limit, 0.0)
