"""Intervals and the exact test for one proportion, and the interval for a ratio of two."""

from math import inf, nan
from typing import Any

import numpy as np
from scipy import special

from evalstats.engine.cells import Cells
from evalstats.engine.contrast import Contrast
from evalstats.engine.design import SINGLE_PRIOR, TOO_FEW_CLUSTERS, MeanError
from evalstats.engine.formula import Share
from evalstats.engine.quantiles import beta_lower, beta_upper, critical_value
from evalstats.engine.roots import find_root
from evalstats.inputs.options import Options
from evalstats.methods.inference import (
    BY_EFFECTIVE_SIZE,
    Description,
    Inference,
    Method,
    combine_tails,
    one_by_one,
    within_range,
    without_interval,
)

EXACT_BINOMIAL = Description(
    "exact binomial", "the exact binomial test ({clopper1934})", BY_EFFECTIVE_SIZE
)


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


def counted_share(cells: Cells, share: Share) -> tuple[float, float, MeanError | None]:
    """The hits, the trials and their sampling error."""
    error = cells.error_of_mean(share.hits, share.trials, SINGLE_PRIOR)
    return float(cells.mass @ share.hits), float(cells.mass @ share.trials), error


def exact_limits(hits: float, trials: float, error: MeanError | None, tail: float) -> Any:
    if error is None:
        return nan, nan
    factor = error.inflation.factor
    return clopper_pearson(hits / factor, trials / factor, error.inflation.tail(tail))


def _wilson_limits(hits: float, trials: float, error: MeanError, tail: float) -> Any:
    z = critical_value(error.inflation.tail(tail))
    return wilson(hits / trials, trials / error.inflation.factor, z)


def _interval(
    method: Description, cells: Cells, share: Share, tail: float, limits: Any
) -> Inference:
    hits, trials, error = counted_share(cells, share)
    if error is None:
        return without_interval(hits / trials, method, TOO_FEW_CLUSTERS)
    low, high = limits(hits, trials, error, tail)
    inference = Inference(hits / trials, low, high, method)
    inference.standard_error, inference.design_effect = error[1:]
    return inference


def _for_a_share(key: str, name: str, sentence: str, limits: Any) -> Method:
    def infer(method: Description, contrast: Contrast, options: Options) -> Inference:
        (formula,) = contrast.formulas
        assert formula.share is not None
        return _interval(method, formula.cells, formula.share, options.tail, limits)

    return Method(
        key,
        Description(name, sentence, BY_EFFECTIVE_SIZE),
        lambda c: len(c.formulas) == 1 and c.formulas[0].share is not None,
        one_by_one(infer),
    )


CLOPPER_PEARSON = _for_a_share(
    "clopper-pearson", "Clopper-Pearson", "the exact binomial method ({clopper1934})", exact_limits
)
WILSON = _for_a_share("wilson", "Wilson", "the score method ({wilson1927})", _wilson_limits)


def _korn_graubard(method: Description, contrast: Contrast, options: Options) -> Inference:
    design = contrast.design

    def limits(hits: float, trials: float, error: MeanError, tail: float) -> Any:
        share, n = hits / trials, trials * design.n / design.total_mass
        if error.standard_error > 0 and 0 < share < 1:
            n = share * (1 - share) / error.standard_error**2
        n *= (
            critical_value(tail, design.n - 1) / critical_value(tail, design.df or design.n - 1)
        ) ** 2
        return clopper_pearson(n * share, n, tail)

    (formula,) = contrast.formulas
    assert formula.share is not None
    return _interval(method, formula.cells, formula.share, options.tail, limits)


KORN_GRAUBARD = Method(
    "korn-graubard",
    Description(
        "Korn-Graubard",
        "the exact binomial method on the effective sample size ({korn1998})",
        "the linearised variance",
    ),
    lambda c: CLOPPER_PEARSON.supports(c) and not c.design.is_simple,
    one_by_one(_korn_graubard),
)


def binomial_test(cells: Cells, share: Share, rate: float, options: Options) -> Inference:
    """The exact test against a known rate, with the Clopper-Pearson interval that inverts it."""
    method = EXACT_BINOMIAL.on(cells.design)
    inference = _interval(method, cells, share, options.tail, exact_limits)
    inference.statistic, trials, error = counted_share(cells, share)
    if error is not None:
        hits, inflation = inference.statistic, error.inflation
        right, wrong = hits / inflation.factor, (trials - hits) / inflation.factor
        tails = at_least(right, wrong, rate), at_least(wrong, right, 1 - rate)
        greater, less = (inflation.pvalue(float(tail)) for tail in tails)
        inference.pvalue = combine_tails(greater, less, options.alternative)
    return within_range(inference, 0.0, 1.0, options.alternative)


def _koopman_lower(x: float, m: float, y: float, n: float, z: float) -> float:
    """The least ratio of x/m to y/n that the score test allows."""

    def excess(log_ratio: float) -> float:
        ratio = np.exp(log_ratio)
        linear = ratio * (m + y) + x + n
        # The likeliest second proportion, given the ratio.
        root = max(linear**2 - 4 * ratio * (m + n) * (x + y), 0.0) ** 0.5
        second = 2 * (x + y) / (linear + root)
        variance = ratio * second * (1 - ratio * second) / m + ratio**2 * second * (1 - second) / n
        return float(np.arctan((x / m - ratio * y / n) / max(variance, 1e-200) ** 0.5 - z))

    return float(np.exp(find_root(excess, 60.0, -60.0))) if x else 0.0


def _koopman(method: Description, contrast: Contrast, options: Options) -> Inference:
    (formula,) = contrast.formulas
    assert formula.ratio is not None
    counts, tail = [], options.tail
    for share in formula.ratio[:2]:
        hits, trials, error = counted_share(formula.cells, share)
        if error is None:
            return without_interval(contrast.value, method, TOO_FEW_CLUSTERS)
        counts.append((hits / error.inflation.factor, trials / error.inflation.factor))
        tail = min(tail, error.inflation.tail(options.tail))
    z, (above, below) = critical_value(tail), counts
    inverse = _koopman_lower(*below, *above, z)
    ratios = np.array([_koopman_lower(*above, *below, z), 1 / inverse if inverse else inf])
    with np.errstate(divide="ignore"):
        low, high = np.sort(formula.ratio.function(ratios))
    return Inference(contrast.value, low, high, method)


KOOPMAN = Method(
    "koopman",
    Description(
        "Koopman", "the score method for a ratio of proportions ({koopman1984})", BY_EFFECTIVE_SIZE
    ),
    lambda c: len(c.formulas) == 1 and c.formulas[0].ratio is not None,
    one_by_one(_koopman),
)
