"""Intervals for any statistic, from the variance of its influence values."""

from collections.abc import Callable
from math import hypot, isinf, isnan

import numpy as np
from scipy import special

from evalstats.engine.contrast import Contrast
from evalstats.engine.design import UNSEEN_ROWS, ZERO_VARIANCE
from evalstats.engine.quantiles import beta_upper, critical_value, upper_tail
from evalstats.inputs.options import Options
from evalstats.methods.binomial import clopper_pearson, wilson
from evalstats.methods.inference import (
    UNDEFINED,
    Description,
    Inference,
    Method,
    one_by_one,
    wald,
    without_interval,
)

# The share of a row that is allowed for, unseen, at the far end of the ranking: Jeffreys' half.
UNSEEN_SHARE = 0.5
# Added to A(1 - A), in rows, so that a perfect score is worth about as many trials as it has rows.
PERFECT_SCORE_ROWS = 0.375
# In a mean over classes, one class's unseen row matters this many times less ...
AVERAGE_RELIEF = 1.5
# ... but the bias does not shrink, so the lower and upper limits move by these shares of it.
AVERAGE_SHIFTS = (0.75, 0.5)
# Up to this many rows in the smaller class, and beyond Cochran's limit, skewness is allowed for.
SKEWED_UP_TO = 150
COCHRAN_SKEWNESS = 0.2

BY_VARIANCE = "the variance of each unit's total of weighted influence values ({obuchowski1997})"
SOURCES = {
    "delong": "DeLong's variance v ({delong1988})",
    "jackknife": "the jackknife variance v",
    "mean": "the variance v of the mean",
    "delta": "the delta-method (sandwich) variance v",
}
_WITH_RUNS = (
    ", with the variance between runs added as by {obuchowski1995}, on the degrees of freedom of "
    "{hillis2007}"
)
SKEWNESS = (
    ", with v growing on the long-tailed side by the distance from the estimate times "
    "|sum of d^3| / v, for the influence values d"
)
BIAS = (
    "; limits also allow for the upward bias of a sum of absolute normal gaps, each taken as two "
    "standard errors nearer 0 than was seen"
)


def described(
    contrast: Contrast, name: str, sentence: str, is_published: bool = False
) -> Description:
    sentence = sentence.replace("VARIANCE", SOURCES[contrast.source])
    if contrast.n_runs:
        name = "Obuchowski-Rockette" + ("" if is_published else f", {name}")
        sentence += _WITH_RUNS
    return Description(name, sentence, BY_VARIANCE, is_published)


def effective_df(contrast: Contrast) -> float | None:
    """With clusters, Satterthwaite's: few, when a few of them supply the variance."""
    if contrast.df is not None and contrast.n_runs:
        # Three runs that agree by chance would otherwise claim many degrees of freedom.
        spreads = [(each.variance * (1 + 2 / each.df), each.df) for each in contrast.run_spreads]
        more = sum(v for v, _ in spreads) - sum(each.variance for each in contrast.run_spreads)
        noise = sum(v**2 / df for v, df in spreads)
        return min(contrast.df, (contrast.variance + more) ** 2 / max(noise, 1e-300))
    if contrast.df is None or not any(d.n_groups for d in contrast.designs):
        return contrast.df
    variance = contrast.variance + (UNSEEN_SHARE * contrast.step) ** 2
    # Normal deviations have a fourth moment of three times the square of their second.
    return min(max(3 * variance**2 / max(contrast.moment(4), 1e-300), 2.0), max(contrast.df, 1))


def skew_of(contrast: Contrast, variance: float) -> float:
    """How fast the variance grows with the value, as a binomial one does; 0 if that is slight."""
    if not variance or (contrast.n_runs and contrast.source != "mean"):
        return 0.0
    skew = contrast.moment(3) / variance
    few = contrast.source == "mean" or contrast.step * SKEWED_UP_TO >= 1
    return skew if few or abs(skew) > COCHRAN_SKEWNESS * variance**0.5 else 0.0


def score_reach(variance: float, growth: float, z: float) -> float:
    """The root of reach = z * sqrt(variance + growth * reach)."""
    half = z**2 * max(growth, 0.0) / 2
    return float(half + (z**2 * variance + half**2) ** 0.5)


def wilson_limits(contrast: Contrast, tail: float, *, exactly: bool = False) -> tuple[float, float]:
    """Wilson's interval, on the number of binomial trials that would give this variance;
    or `exactly`, Clopper and Pearson's."""
    lowest, span = contrast.bounds[0], contrast.bounds[1] - contrast.bounds[0]
    share, step = min(max((contrast.value - lowest) / span, 0.0), 1.0), contrast.step / span
    shifts = AVERAGE_SHIFTS if contrast.is_average else (1.0, 0.0)
    step = min(step, 1.0) / (AVERAGE_RELIEF if contrast.is_average else 1)
    variance = contrast.variance / span**2 + (UNSEEN_SHARE * step) ** 2
    trials = (share * (1 - share) + PERFECT_SCORE_ROWS * step) / max(variance, 1e-300)
    z = critical_value(tail, effective_df(contrast))
    bias = contrast.optimism / span
    upper, lower = (
        min(max(share - shift * bias, 0.0), 1.0) for shift in sorted(shifts, reverse=bias < 0)
    )
    low, high = wilson(lower, max(trials, 1e-12), z)[0], wilson(upper, max(trials, 1e-12), z)[1]
    if exactly:
        # A perfect score is then worth only the rows that it rests on.
        trials = (share * (1 - share) + UNSEEN_SHARE**2 * step) / max(variance, 1e-300)
        limits = clopper_pearson(share * trials, trials, max(upper_tail(z), 1e-100))
        low, high = min(low, float(limits[0])), max(high, float(limits[1]))
    # A part that gets all of its few rows wrong shows no variance, but could be nearly perfect.
    failed = [
        w * (1 - tail**s.step)
        for w, s in contrast.terms
        if s.value == 0 and s.bounds == (0, 1) and s.step > 0
    ]
    if len(contrast.terms) > 1 and not contrast.n_runs:
        high = share + hypot(high - share, *failed)
    if contrast.fall is not None:
        # Jeffreys' upper limit for a count of none.
        unseen = float(beta_upper(UNSEEN_SHARE, 1e9, tail)) * 1e9
        low = min(low, lower - contrast.fall(unseen) / span)
    return _with_spans(contrast, tail, lowest + span * low, lowest + span * high)


def _with_spans(contrast: Contrast, tail: float, low: float, high: float) -> tuple[float, float]:
    down, up = contrast.spans(tail) if contrast.spans else (-np.inf, -np.inf)
    return min(low, contrast.value - down), max(high, contrast.value + up)


def skewed_limits(contrast: Contrast, tail: float) -> tuple[float, float]:
    variance = max(contrast.variance, UNSEEN_ROWS * (UNSEEN_SHARE * contrast.step) ** 2)
    if len(contrast.terms) == 1:
        variance = max(variance, contrast.statistics[0].model_variance or 0.0)
    skew, z = skew_of(contrast, variance), critical_value(tail, contrast.df)
    low = contrast.value - score_reach(variance, -skew, z)
    low -= contrast.optimism if contrast.is_distance else 0.0
    return _with_spans(contrast, tail, low, contrast.value + score_reach(variance, skew, z))


def is_like_a_share(contrast: Contrast) -> bool:
    """It has two bounds, and varies less as it nears either."""
    return not (isinf(contrast.bounds[1] - contrast.bounds[0]) or contrast.is_distance)


def finished(inference: Inference, contrast: Contrast) -> Inference:
    if inference.standard_error is None:
        inference.standard_error = contrast.variance**0.5
    inference.design_effect = contrast.design_effect
    if contrast.n_runs:
        from_runs = sum(each.variance for each in contrast.run_spreads)
        inference.share_from_runs = (
            from_runs / contrast.variance if contrast.variance > ZERO_VARIANCE else None
        )
    return inference


def _wilson_type(_: Description, contrast: Contrast, options: Options) -> Inference:
    sentence = (
        "Wilson's interval ({wilson1927}) on (A(1-A) + 3/(8s)) / (v + 1/(4s^2)) trials, for the "
        "estimate A on a scale of 0 to 1, VARIANCE, and 1/s the most that one row could move A"
    )
    if contrast.is_average:
        sentence += ", taken as 1.5 times less in an average"
    if contrast.optimism:
        sentence += ", and widened by the estimated bias"
    if contrast.fall is not None:
        sentence += ", reaching as low as 2.5 negatives (at 95%) above all positives would take A"
    if contrast.spans is not None:
        sentence += ", reaching the values at the order statistics that bound the threshold"
    name = {"delong": "Wilson-DeLong", "jackknife": "Wilson-jackknife"}.get(
        contrast.source, "Wilson-type"
    )
    method = described(contrast, "Wilson-type" if contrast.n_runs else name, sentence)
    return Inference(contrast.value, *wilson_limits(contrast, options.tail), method)


def _skewed(_: Description, contrast: Contrast, options: Options) -> Inference:
    sentence = (
        "a t interval on VARIANCE, at least that of three unseen half-rows at the far end of the "
        f"values{SKEWNESS}{BIAS * contrast.is_distance}"
    )
    return Inference(
        contrast.value,
        *skewed_limits(contrast, options.tail),
        described(contrast, "skew-adjusted t", sentence),
    )


def published_wald(_: Description, contrast: Contrast, options: Options) -> Inference:
    """With no variance, the interval collapses, and `within_range` withholds it."""
    names = {"delong": "DeLong", "jackknife": "jackknife Wald", "mean": "Student t"}
    name = names.get(contrast.source, "delta-method Wald")
    if contrast.source == "mean" and contrast.is_difference:
        name = "Welch t" if contrast.is_gap else "paired t"
    sentences = {"delong": "DeLong's method ({delong1988})", "mean": f"the {name} method"}
    sentence = sentences.get(contrast.source, "Wald's method on VARIANCE")
    method = described(contrast, name, sentence, True)
    if contrast.variance < ZERO_VARIANCE:
        pvalue = 1.0 if contrast.is_difference and contrast.value == 0 else np.nan
        return Inference(contrast.value, contrast.value, contrast.value, method, pvalue=pvalue)
    # pROC's interval for one AUC is normal, clusters or not.
    is_normal = contrast.source == "delong" and not (contrast.is_difference or contrast.n_runs)
    df = None if is_normal else contrast.df
    return wald(contrast.value, contrast.variance, df, options.tail, options.alternative, method)


def _of_the_model(method: Description, contrast: Contrast, options: Options) -> Inference:
    variance = contrast.statistics[0].model_variance or 0.0
    return wald(contrast.value, variance, None, options.tail, options.alternative, method)


def _logit(method: Description, contrast: Contrast, options: Options) -> Inference:
    estimate, reach = contrast.value, 0.0
    if contrast.variance >= ZERO_VARIANCE:
        reach = critical_value(options.tail) * contrast.variance**0.5 / (estimate * (1 - estimate))
    low, high = special.expit(special.logit(estimate) + reach * np.array([-1, 1]))
    return Inference(estimate, low, high, method)


def on_variance(
    key: str,
    description: Description,
    infer: Callable[[Description, Contrast, Options], Inference],
    supports: Callable[[Contrast], bool],
) -> Method:
    def checked(method: Description, contrast: Contrast, options: Options) -> Inference:
        if isnan(contrast.variance):
            return without_interval(contrast.value, UNDEFINED, contrast.why_not())
        return finished(infer(method, contrast, options), contrast)

    return Method(key, description, supports, one_by_one(checked))


#: These stand for a description that is only known once the contrast is.
OURS, PUBLISHED = Description("", "", BY_VARIANCE, False), Description("", "", BY_VARIANCE)

WILSON_TYPE = on_variance(
    "wilson",
    OURS,
    _wilson_type,
    lambda c: not (c.is_difference or c.formulas) and is_like_a_share(c),
)
SKEWED_T = on_variance("skewed-t", OURS, _skewed, lambda c: not (c.is_difference or c.formulas))
DELONG = on_variance(
    "delong", PUBLISHED, published_wald, lambda c: c.source == "delong" and not c.is_difference
)
LOGIT = on_variance(
    "logit",
    Description("logit DeLong", "DeLong's variance ({delong1988}) on the logit scale", BY_VARIANCE),
    _logit,
    lambda c: c.source == "delong" and not (c.is_difference or c.n_runs),
)
GLM = on_variance(
    "glm",
    Description("logistic Wald", "the Wald interval of the logistic regression ({cox1958})"),
    _of_the_model,
    lambda c: len(c.terms) == 1 and bool(c.statistics[0].model_variance) and c.design.is_simple,
)
WALD = on_variance("wald", PUBLISHED, published_wald, lambda _: True)
