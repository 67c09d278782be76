"""Intervals and differences for AUC and average precision."""

from collections.abc import Sequence
from dataclasses import replace

from scipy import special

from evalstats.counts.metrics import Metric
from evalstats.counts.sums import sum_of_squares
from evalstats.inference import methods
from evalstats.inference.binomial import wilson
from evalstats.inference.finding import (
    Finding,
    critical_value,
    settle,
    wald,
    welch_df,
    without_interval,
)
from evalstats.inference.score_variance import ScoreStatistic
from evalstats.inputs.options import Options

# A variance this small is rounding error in an exact zero.
_ZERO_VARIANCE = 1e-28


def interval_methods(metric: Metric) -> tuple[str, ...]:
    """The default comes first."""
    return ("wilson", "delong", "logit") if metric.name == "auc" else ("wilson",)


def difference_methods(metric: Metric) -> tuple[str, ...]:
    return ("guarded", "delong") if metric.name == "auc" else ("guarded",)


def unseen_variance(support: float) -> float:
    """The variance that half a row would add by falling at the far end of the ranking."""
    return 1 / (4 * support**2)


def guarded_variance(variance: float, support: float) -> float:
    return max(variance, 0.8 * variance + unseen_variance(support))


def wilson_limits(
    estimate: float, variance: float, support: float, z: float
) -> tuple[float, float]:
    """Wilson's interval, on the number of binomial trials that would give this variance."""
    spread = estimate * (1 - estimate) + 3 / (8 * support)
    return wilson(estimate, spread / (variance + unseen_variance(support)), z)


def score_interval(
    statistic: ScoreStatistic, metric: Metric, options: Options, method: str = "wilson"
) -> Finding:
    default = methods.WILSON_DELONG if metric.name == "auc" else methods.WILSON_JACKKNIFE
    name = {"delong": methods.DELONG, "logit": methods.DELONG_LOGIT}.get(method, default)
    name = methods.named(name, statistic.df is not None)
    estimate = statistic.estimate
    if statistic.deviations is None:
        return _untestable(estimate, statistic)
    variance = statistic.variance
    z = critical_value(options.tail, statistic.df if method == "wilson" else None)
    reach = z * variance**0.5
    if method == "wilson":
        low, high = wilson_limits(estimate, variance, statistic.support, z)
    elif variance < _ZERO_VARIANCE:
        low = high = estimate
    elif method == "delong":
        low, high = estimate - reach, estimate + reach
    else:
        reach /= estimate * (1 - estimate)
        low, high = (special.expit(special.logit(estimate) + step) for step in (-reach, reach))
    finding = Finding(
        estimate,
        low,
        high,
        name,
        standard_error=variance**0.5,
        design_effect=statistic.design_effect,
    )
    return settle(finding, 0.0, 1.0, options.alternative)


def score_difference(
    first: ScoreStatistic,
    second: ScoreStatistic,
    metric: Metric,
    options: Options,
    method: str = "guarded",
) -> Finding:
    estimate = first.estimate - second.estimate
    if first.deviations is None or second.deviations is None:
        return _untestable(estimate, first)
    names = (
        (methods.DELONG, methods.DELONG_GUARDED)
        if metric.name == "auc"
        else (methods.JACKKNIFE, methods.JACKKNIFE_GUARDED)
    )
    plain, guarded = (methods.named(name, first.df is not None) for name in names)
    variance = sum_of_squares(first.deviations - second.deviations)
    used = variance
    if method == "guarded" or variance < _ZERO_VARIANCE:
        used = guarded_variance(variance, first.support)

    def test(variance: float, name: str) -> Finding:
        finding = wald(estimate, variance, first.df, options.tail, options.alternative, name)
        return settle(finding, -1.0, 1.0, options.alternative)

    if used == variance:
        return test(variance, plain)
    finding = test(used, guarded)
    if variance < _ZERO_VARIANCE:
        return _after_zero_variance(finding)
    if metric.name != "auc":
        return finding
    published = test(variance, plain)
    sign = "<" if published.pvalue_is_bound else "="
    return finding.noting(
        "The small-sample guard widened DeLong's variance; the published test gives "
        f"p {sign} {published.pvalue:.3g}."
    )


def unpaired_difference(
    first: ScoreStatistic, second: ScoreStatistic, sizes: Sequence[int], options: Options
) -> Finding:
    """DeLong's test for two test sets, with Welch's degrees of freedom as in pROC."""
    estimate = first.estimate - second.estimate
    for statistic in (first, second):
        if statistic.deviations is None:
            return _untestable(estimate, statistic)
    variances = [first.variance, second.variance]
    flat = sum(variances) < _ZERO_VARIANCE
    if flat:
        variances = [unseen_variance(first.support), unseen_variance(second.support)]
    dfs = [each.df or n - 1 for each, n in zip((first, second), sizes, strict=True)]
    df = welch_df(variances, dfs)
    name = methods.DELONG_UNPAIRED_GUARDED if flat else methods.DELONG_UNPAIRED
    name = methods.named(name, first.df is not None or second.df is not None)
    finding = wald(estimate, sum(variances), df, options.tail, options.alternative, name)
    finding = settle(finding, -1.0, 1.0, options.alternative)
    return _after_zero_variance(finding) if flat else finding


def _after_zero_variance(finding: Finding) -> Finding:
    finding = finding.noting(
        "The estimated variance of the difference is zero, so the small-sample guard supplies it."
    )
    return replace(finding, pvalue=1.0) if abs(finding.estimate) < 1e-14 else finding


def _untestable(estimate: float, statistic: ScoreStatistic) -> Finding:
    return without_interval(estimate, methods.UNDEFINED, statistic.note)
