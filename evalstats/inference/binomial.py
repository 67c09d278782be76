"""Intervals and the exact test for one proportion."""

from dataclasses import replace
from math import nan
from typing import Any

import numpy as np
from scipy import special

from evalstats.inference import methods
from evalstats.inference.clusters import (
    SINGLE_PRIOR,
    TOO_FEW_CLUSTERS,
    Mean,
    clustered_mean,
    independent_mean,
)
from evalstats.inference.finding import Finding, combine_tails, settle, without_interval
from evalstats.inference.quantiles import beta_lower, beta_upper, critical_value
from evalstats.inputs.options import Options
from evalstats.support.arrays import Floats

PROPORTION_METHODS = ("clopper-pearson", "wilson")


def clopper_pearson(hits: Any, trials: Any, tail: Any) -> tuple[Any, Any]:
    misses = trials - hits
    return beta_lower(hits, misses + 1, tail), beta_upper(hits + 1, misses, tail)


def wilson(share: float, n: float, z: float) -> tuple[float, float]:
    g = z**2 / n
    reach = (g * share * (1 - share) + g**2 / 4) ** 0.5
    return (share + g / 2 - reach) / (1 + g), (share + g / 2 + reach) / (1 + g)


def at_least(hits: Any, misses: Any, rate: Any) -> Any:
    """The binomial probability of `hits` or more. Counts need not be whole."""
    return np.where(hits > 0, special.betainc(hits, misses + 1, rate), 1.0)


def sampling_error(hits: Floats, trials: Floats) -> Mean | None:
    """`hits` and `trials` are totals, or arrays with a total for each cluster."""
    if np.ndim(hits):
        return clustered_mean(hits, float(hits.sum()), trials, SINGLE_PRIOR)
    return independent_mean(float(hits), float(hits), float(trials))


def proportion_interval(
    hits: Floats, trials: Floats, options: Options, method: str = "clopper-pearson"
) -> Finding:
    exact = method == "clopper-pearson"
    name = methods.named(methods.CLOPPER_PEARSON if exact else methods.WILSON, np.ndim(hits) > 0)
    x, n = float(hits.sum()), float(trials.sum())
    error = sampling_error(hits, trials)
    if error is None:
        return without_interval(x / n, name, TOO_FEW_CLUSTERS)
    factor, tail = error.inflation.factor, error.inflation.tail(options.tail)
    if exact:
        low, high = clopper_pearson(x / factor, n / factor, tail)
    else:
        low, high = wilson(x / n, n / factor, critical_value(tail))
    finding = Finding(
        x / n,
        low,
        high,
        name,
        standard_error=error.standard_error,
        design_effect=error.design_effect,
    )
    return settle(finding, 0.0, 1.0, options.alternative)


def binomial_test(hits: Floats, trials: Floats, rate: float, options: Options) -> Finding:
    """The exact test against a known rate, with the Clopper-Pearson interval that inverts it."""
    finding = proportion_interval(hits, trials, options)
    error, x, n = sampling_error(hits, trials), float(hits.sum()), float(trials.sum())
    pvalue = nan
    if error is not None:
        right, wrong = x / error.inflation.factor, (n - x) / error.inflation.factor
        tails = at_least(right, wrong, rate), at_least(wrong, right, 1 - rate)
        greater, less = (error.inflation.pvalue(float(tail)) for tail in tails)
        pvalue = combine_tails(greater, less, options.alternative)
    name = methods.named(methods.EXACT_BINOMIAL, np.ndim(hits) > 0)
    tested = replace(finding, method=name, statistic=x, pvalue=pvalue)
    return settle(tested, 0.0, 1.0, options.alternative)
