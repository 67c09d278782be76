"""Intervals and tests from the variance of influence values."""

from collections.abc import Callable

import numpy as np
from scipy import special

from evalstats.engine.contrast import Contrast
from evalstats.engine.design import ZERO_VARIANCE
from evalstats.engine.quantiles import critical_value
from evalstats.engine.statistic import Statistic
from evalstats.inputs.options import Options
from evalstats.methods.binomial import wilson
from evalstats.methods.inference import (
    UNDEFINED,
    Description,
    Inference,
    Method,
    one_by_one,
    wald,
    welch_df,
    within_range,
    without_interval,
)

_MOST_DF = 1e9
BY_VARIANCE = "a between-cluster variance ({obuchowski1997})"
_GUARD = "with evalstats' small-sample guard on the variance"
_DELONG = Description("DeLong", "DeLong's method ({delong1988})", BY_VARIANCE)
_DELONG_GUARDED = Description(
    "DeLong with small-sample guard", f"DeLong's test ({{delong1988}}) {_GUARD}", BY_VARIANCE, False
)


def unseen_variance(step: float) -> float:
    """The variance that half a row would add by falling at the far end of the ranking."""
    return step**2 / 4


def guarded_variance(variance: float, step: float) -> float:
    return max(variance, 0.75 * variance + 1.25 * unseen_variance(step))


def _effective_df(contrast: Contrast, variance: float) -> float:
    """Satterthwaite's degrees of freedom: few, when a few rows or clusters supply the variance."""
    assert contrast.deviations is not None
    factor = 1.6 if contrast.source == "delong" else 3
    df = factor * variance**2 / max(contrast.design.fourth_moment(contrast.deviations), 1e-300)
    return min(max(df, 2.0), contrast.design.df or _MOST_DF)


def _interval(method: Description, contrast: Contrast, low: float, high: float) -> Inference:
    inference = Inference(contrast.value, low, high, method)
    inference.standard_error, inference.design_effect = (
        contrast.variance**0.5,
        contrast.design_effect,
    )
    return inference


def _wilson_type(method: Description, contrast: Contrast, options: Options) -> Inference:
    """Wilson's interval, on the number of binomial trials that would give this variance."""
    estimate, step, shifts = contrast.value, contrast.step, (1.0, 0.0)
    if contrast.is_average:
        # Averaging over classes shrinks the noise but not the bias, so both limits must move.
        step, shifts = step / 1.5, (0.75, 0.5)
    variance = contrast.variance + unseen_variance(step)
    trials = (estimate * (1 - estimate) + 3 / 8 * step) / variance
    z = critical_value(options.tail, contrast.design.df and _effective_df(contrast, variance))
    lower, upper = (max(estimate - shift * contrast.optimism, 0.0) for shift in shifts)
    return _interval(method, contrast, wilson(lower, trials, z)[0], wilson(upper, trials, z)[1])


def _normal(method: Description, contrast: Contrast, options: Options) -> Inference:
    reach = (
        critical_value(options.tail) * contrast.variance**0.5 * (contrast.variance >= ZERO_VARIANCE)
    )
    return _interval(method, contrast, contrast.value - reach, contrast.value + reach)


def _logit(method: Description, contrast: Contrast, options: Options) -> Inference:
    estimate = contrast.value
    if contrast.variance < ZERO_VARIANCE:
        return _interval(method, contrast, estimate, estimate)
    reach = critical_value(options.tail) * contrast.variance**0.5 / (estimate * (1 - estimate))
    return _interval(
        method, contrast, *special.expit(special.logit(estimate) + reach * np.array([-1, 1]))
    )


def _difference(method: Description, contrast: Contrast, options: Options) -> Inference:
    variance, step, df = contrast.variance, contrast.step, contrast.design.df

    def test(variance: float, df: float | None, method: Description) -> Inference:
        return wald(contrast.value, variance, df, options.tail, options.alternative, method)

    is_flat, is_delong = variance < ZERO_VARIANCE, contrast.source == "delong"
    if is_delong and (df is None or method.is_published):
        used = variance if method.is_published and not is_flat else guarded_variance(variance, step)
        inference = test(used, df, _DELONG if used == variance else _DELONG_GUARDED)
    else:
        used = max(variance, 0.7 * variance + (0.5 if is_delong else 1.0) * unseen_variance(step))
        inference = test(used, _effective_df(contrast, used), method)
    if is_flat:
        return _after_zero_variance(inference)
    if not is_delong or inference.method is _DELONG:
        return inference
    published = within_range(test(variance, df, _DELONG), -1.0, 1.0, options.alternative)
    sign = "<" if published.pvalue_is_bound else "="
    return inference.noting(
        "The small-sample guard makes DeLong's test more cautious; the published test gives "
        f"p {sign} {published.pvalue:.3g}."
    )


def unpaired_difference(first: Statistic, second: Statistic, options: Options) -> Inference:
    """DeLong's test for two test sets, with Welch's degrees of freedom as in pROC."""
    estimate, both = first.value - second.value, (first, second)
    for statistic in both:
        if statistic.deviations is None:
            return without_interval(estimate, UNDEFINED, statistic.problem)
    variances = [each.variance for each in both]
    method = Description(
        "unpaired DeLong", "the unpaired form of DeLong's test ({delong1988})", BY_VARIANCE
    )
    if flat := sum(variances) < ZERO_VARIANCE:
        variances = [unseen_variance(each.step) for each in both]
        method = Description(
            f"{method.name} with small-sample guard",
            f"{method.sentence} {_GUARD}",
            BY_VARIANCE,
            False,
        )
    df = welch_df(variances, [each.design.df or each.design.n - 1 for each in both])
    method = method.on((second if first.design.is_simple else first).design)
    inference = wald(estimate, sum(variances), df, options.tail, options.alternative, method)
    within_range(inference, -1.0, 1.0, options.alternative)
    return _after_zero_variance(inference) if flat else inference


def _after_zero_variance(inference: Inference) -> Inference:
    if abs(inference.estimate) < 1e-14:
        inference.pvalue = 1.0
    return inference.noting(
        "The estimated variance of the difference is zero, so the small-sample guard supplies it."
    )


def _method(
    key: str,
    description: Description,
    infer: Callable[[Description, Contrast, Options], Inference],
    source: str,
) -> Method:
    def checked(method: Description, contrast: Contrast, options: Options) -> Inference:
        if contrast.variance != contrast.variance:
            return without_interval(contrast.value, UNDEFINED, contrast.why_not())
        return infer(method, contrast, options)

    def supports(c: Contrast) -> bool:
        return not c.formulas and c.source == source and c.is_difference == (infer is _difference)

    return Method(key, description, supports, one_by_one(checked))


_WILSON = "evalstats' Wilson-type interval ({wilson1927}) on"
METHODS = (
    _method(
        "wilson",
        Description(
            "Wilson-DeLong", f"{_WILSON} DeLong's variance ({{delong1988}})", BY_VARIANCE, False
        ),
        _wilson_type,
        "delong",
    ),
    _method(
        "wilson",
        Description("Wilson-jackknife", f"{_WILSON} the jackknife variance", BY_VARIANCE, False),
        _wilson_type,
        "jackknife",
    ),
    _method("delong", _DELONG, _normal, "delong"),
    _method(
        "logit",
        Description(
            "logit DeLong", "DeLong's variance ({delong1988}) on the logit scale", BY_VARIANCE
        ),
        _logit,
        "delong",
    ),
    _method("guarded", _DELONG_GUARDED, _difference, "delong"),
    _method(
        "guarded",
        Description(
            "paired jackknife", f"a t-test on the paired jackknife {_GUARD}", BY_VARIANCE, False
        ),
        _difference,
        "jackknife",
    ),
    _method("delong", _DELONG, _difference, "delong"),
)
