"""Intervals and differences for AUC and average precision."""

from collections.abc import Sequence
from dataclasses import replace

from scipy import special

from evalstats.counts.metrics import Metric
from evalstats.inference import methods
from evalstats.inference.binomial import wilson
from evalstats.inference.finding import Finding, settle, wald, welch_df, without_interval
from evalstats.inference.quantiles import critical_value
from evalstats.inference.score_variance import ScoreStatistic
from evalstats.inputs.options import Options

# A variance this small is rounding error in an exact zero.
_ZERO_VARIANCE = 1e-28
_MOST_DF = 1e9


def interval_methods(metric: Metric) -> tuple[str, ...]:
    """The default comes first."""
    return ("wilson", "delong", "logit") if metric.name == "auc" else ("wilson",)


def difference_methods(metric: Metric) -> tuple[str, ...]:
    return ("guarded", "delong") if metric.name == "auc" else ("guarded",)


def unseen_variance(support: float) -> float:
    """The variance that half a row would add by falling at the far end of the ranking."""
    return 1 / (4 * support**2)


def guarded_variance(variance: float, support: float) -> float:
    """For DeLong's test, which it leaves as published from a variance of 1.25 / support**2 up."""
    return max(variance, 0.75 * variance + 1.25 * unseen_variance(support))


def _guarded_for_t(variance: float, support: float, metric: Metric) -> float:
    """A lighter guard, for tests whose degrees of freedom already allow for a noisy variance."""
    share = 0.5 if metric.name == "auc" else 1.0
    return max(variance, 0.7 * variance + share * unseen_variance(support))


def _effective_df(statistic: ScoreStatistic, variance: float, metric: Metric) -> float:
    """Satterthwaite's degrees of freedom: few, when a few rows or clusters supply the variance."""
    # Normal deviations give 3. Obuchowski's, unlike the jackknife's, understate a large cluster.
    factor = 1.6 if metric.name == "auc" else 3
    df = factor * variance**2 / max(statistic.fourth_moment, 1e-300)
    return min(max(df, 2.0), statistic.df or _MOST_DF)


def _wilson_limits(statistic: ScoreStatistic, metric: Metric, tail: float) -> tuple[float, float]:
    """Wilson's interval, on the number of binomial trials that would give this variance."""
    estimate, support, shifts = statistic.estimate, statistic.support, (1.0, 0.0)
    if metric.is_averaged:
        # Averaging over classes shrinks the noise but not the bias, so both limits must move.
        support, shifts = 1.5 * support, (0.75, 0.5)
    variance = statistic.variance + unseen_variance(support)
    trials = (estimate * (1 - estimate) + 3 / (8 * support)) / variance
    z = critical_value(tail, statistic.df and _effective_df(statistic, variance, metric))
    lower, upper = (max(estimate - shift * statistic.optimism, 0.0) for shift in shifts)
    return wilson(lower, trials, z)[0], wilson(upper, trials, z)[1]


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
    reach = critical_value(options.tail) * variance**0.5
    if method == "wilson":
        low, high = _wilson_limits(statistic, metric, options.tail)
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
    difference = first - second
    if difference.deviations is None:
        return _untestable(difference.estimate, difference)
    variance, support, df = difference.variance, difference.support, difference.df

    def test(variance: float, df: float | None, name: str) -> Finding:
        name = methods.named(name, difference.df is not None)
        finding = wald(difference.estimate, variance, df, options.tail, options.alternative, name)
        return settle(finding, -1.0, 1.0, options.alternative)

    is_flat = variance < _ZERO_VARIANCE
    if metric.name == "auc" and (df is None or method == "delong"):
        used = guarded_variance(variance, support) if method == "guarded" or is_flat else variance
        finding = test(used, df, methods.DELONG if used == variance else methods.DELONG_GUARDED)
    else:
        used = _guarded_for_t(variance, support, metric)
        name = methods.DELONG_GUARDED if metric.name == "auc" else methods.JACKKNIFE
        finding = test(used, _effective_df(difference, used, metric), name)
    if is_flat:
        return _after_zero_variance(finding)
    if metric.name != "auc" or finding.method.removesuffix(methods.CLUSTERED) == methods.DELONG:
        return finding
    published = test(variance, df, methods.DELONG)
    sign = "<" if published.pvalue_is_bound else "="
    return finding.noting(
        "The small-sample guard makes DeLong's test more cautious; the published test gives "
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
