"""McNemar's test of two paired proportions, in four variants, each with its own interval."""

from math import nan
from typing import Any

import numpy as np
from scipy import special

from evalstats.inference import methods
from evalstats.inference.binomial import at_least
from evalstats.inference.clusters import (
    MCNEMAR_PRIOR,
    TOO_FEW_CLUSTERS,
    clustered_mean,
    independent_mean,
)
from evalstats.inference.finding import Finding, combine_tails, settle, without_interval
from evalstats.inference.melded import melded_lower_limit
from evalstats.inference.quantiles import critical_value, upper_tail
from evalstats.inference.roots import find_root
from evalstats.inputs.options import Options
from evalstats.support.arrays import Floats


def exact_pvalue(wins: Any, losses: Any) -> Any:
    """The two-sided exact p-value, for arrays of discordant counts."""
    return np.minimum(1.0, 2 * at_least(np.maximum(wins, losses), np.minimum(wins, losses), 0.5))


def mcnemar(
    wins: Floats, losses: Floats, rows: Floats, options: Options, variant: str = "exact"
) -> Finding:
    """Of `rows`, only the first model has `wins` and only the second `losses`.

    The three are totals, or arrays with a total for each cluster.
    """
    clustered = np.ndim(rows) > 0
    name = methods.named(methods.MCNEMAR[variant], clustered)
    b, c, n = float(wins.sum()), float(losses.sum()), float(rows.sum())
    estimate = (b - c) / n
    error = (
        clustered_mean(wins - losses, b + c, rows, MCNEMAR_PRIOR)
        if clustered
        else independent_mean(b - c, b + c, n)
    )
    if error is None:
        return without_interval(estimate, name, TOO_FEW_CLUSTERS)
    inflation, discordant, statistics = error.inflation, (int(b), int(c)), (b, c)
    b, c, n = b / inflation.factor, c / inflation.factor, n / inflation.factor
    tail = inflation.tail(options.tail)
    notes: tuple[str, ...] = ()
    if variant == "exact":
        tails = float(at_least(b, c, 0.5)), float(at_least(c, b, 0.5))
        low = -1.0 if options.alternative == "less" else melded_lower_limit(b, c, n, tail)
        high = 1.0 if options.alternative == "greater" else -melded_lower_limit(c, b, n, tail)
    elif variant == "midp":
        tails = _mid_p(b, c), _mid_p(c, b)
        low = high = nan
        notes = ("The mid-p test has no matching interval; the default, exact, has one.",)
    else:
        correction = 1.0 if variant == "chi2-corrected" else 0.0
        tails = (
            upper_tail(_tango(b, c, n, 0.0, correction)),
            upper_tail(_tango(c, b, n, 0.0, correction)),
        )
        chi2 = max(abs(b - c) - correction, 0.0) ** 2 / (b + c) if b + c else 0.0
        statistics = chi2, chi2
        low, high = (
            _score_limit(b, c, n, tail, correction),
            -_score_limit(c, b, n, tail, correction),
        )
    greater, less = (inflation.pvalue(one_sided) for one_sided in tails)
    pvalue = combine_tails(greater, less, options.alternative) if b + c else 1.0
    finding = Finding(
        estimate,
        low,
        high,
        name,
        notes,
        statistics[0],
        pvalue,
        standard_error=error.standard_error,
        design_effect=error.design_effect,
        discordant=discordant,
        swapped_statistic=statistics[1],
    )
    return settle(finding, -1.0, 1.0, options.alternative)


def _mid_p(wins: float, losses: float) -> float:
    more = special.betainc(wins + 1, losses, 0.5) if losses else 0.0
    return float(at_least(wins, losses, 0.5) + more) / 2


def _tango(b: float, c: float, n: float, difference: float, correction: float) -> float:
    """Tango's (1998) score statistic against `difference`. At 0 it is McNemar's, signed."""
    linear = -b - c + (2 * n - b + c) * difference
    constant = -c * difference * (1 - difference)
    loss_share = (max(linear**2 - 8 * n * constant, 0.0) ** 0.5 - linear) / (4 * n)
    variance = n * (2 * loss_share + difference * (1 - difference))
    return float((b - c - n * difference - correction) / max(variance, 1e-200) ** 0.5)


def _score_limit(b: float, c: float, n: float, tail: float, correction: float) -> float:
    z = critical_value(tail)

    def excess(difference: float) -> float:
        return float(np.arctan(_tango(b, c, n, difference, correction) - z))

    return find_root(excess, 0.0, (b - c) / n if excess(0.0) > 0 else -1.0)
