"""Tests of a difference from its influence values, allowing for rows that were not seen."""

from math import exp, hypot, isnan, log

import numpy as np

from evalstats.engine.contrast import Contrast, MeanOverRuns
from evalstats.engine.design import PAIRED_PRIOR, UNSEEN_ROWS, ZERO_VARIANCE
from evalstats.engine.quantiles import critical_value, upper_tail
from evalstats.engine.roots import find_root
from evalstats.engine.statistic import Statistic
from evalstats.inputs.options import Options
from evalstats.methods import influence
from evalstats.methods.binomial import CLOPPER_PEARSON, counted_share, exact_limits, wilson
from evalstats.methods.inference import (
    UNDEFINED,
    Description,
    Inference,
    combine_tails,
    wald,
    welch_df,
    within_range,
    without_interval,
)
from evalstats.methods.influence import (
    BY_VARIANCE,
    OURS,
    PUBLISHED,
    SKEWNESS,
    UNSEEN_SHARE,
    described,
    on_variance,
    score_reach,
    skew_of,
)


def _unseen_variance(first: Statistic, second: Statistic) -> float:
    """Of one unseen row. Where the rows show how far the two models can differ, it is half a row
    of each class with the outputs of whichever seen row sets them furthest apart."""
    step = max(first.step, second.step)
    if first.design is not second.design:
        return step**2
    if first.swings and second.swings:
        a, b = first.swings(), second.swings()
        apart = hypot(*(float(np.abs(a[side] - b[side]).max()) for side in (0, 1)))
        if first.source == "mean":
            # The next row to differ does so by more than all of k seen with a chance of 1/(k + 1).
            apart += max(step - apart, 0.0) / (1 + first.design.n_units(a[0] != b[0]))
        difference = Contrast.difference(first.run(0), second.run(0))
        return (
            UNSEEN_SHARE * min(apart * _rows_in_unit(difference), _row_step(difference, step))
        ) ** 2
    if isinstance(first, Contrast) and isinstance(second, Contrast) and _are_aligned(first, second):
        pairs = zip(first.terms, second.statistics, strict=True)
        return max(weight**2 * _unseen_variance(a, b) for (weight, a), b in pairs)
    return _row_step(Contrast.difference(first.run(0), second.run(0)), step) ** 2


def _are_aligned(first: Contrast, second: Contrast) -> bool:
    """Both are means over the same labels or parts."""
    over_runs = any(isinstance(each, MeanOverRuns) for each in (first, second))
    return not over_runs and len(first.terms) == len(second.terms)


def _rows_in_unit(difference: Contrast) -> float:
    """How much mass acts as one row: the design effect with clusters, or the heaviest weight."""
    design = difference.design
    if design.groups is None:
        return 1.0 if design.weights is None else float(design.weights.max())
    deviations, rows = difference.deviations, difference.statistics
    if deviations is None or any(each.influences is None for each in rows):
        return float(design.cluster_sizes.mean())
    row_variance = design.total(np.square(rows[0].influences - rows[1].influences))
    return design.inflation(deviations, row_variance, PAIRED_PRIOR).factor


def _row_step(difference: Contrast, step: float) -> float:
    """A step is a whole cluster's; this is that of as many rows as act as one."""
    design = difference.design
    if design.groups is None:
        return step
    return step * min(_rows_in_unit(difference) / float(design.cluster_sizes.mean()), 1.0)


def guard_of(contrast: Contrast) -> float:
    unseen = _unseen_variance(*contrast.statistics)
    if contrast.design.groups is not None and contrast.source != "mean":
        # An unseen row is likelier to lie in a large cluster, but does no more than a whole one.
        sizes = contrast.design.cluster_sizes
        larger = float(sizes @ sizes / sizes.sum() / sizes.mean())
        unseen = max(unseen, min(unseen * larger, contrast.step**2))
    return UNSEEN_ROWS * unseen


def guarded_variance(contrast: Contrast) -> float:
    # With few events, the residuals understate what a regression's own model says they vary by.
    modelled = (
        s.model_variance / max(s.variance, ZERO_VARIANCE)
        for s in contrast.statistics
        if s.model_variance
    )
    variance = contrast.variance * max([1.0, *modelled])
    # Most differences are past any guard, which spares ranking the rows again.
    if variance >= UNSEEN_ROWS * contrast.step**2:
        return variance
    guard = guard_of(contrast)
    if max(variance, guard) < ZERO_VARIANCE:
        guard = UNSEEN_ROWS * (UNSEEN_SHARE * contrast.step) ** 2
    return max(variance, guard)


def _df(contrast: Contrast) -> float | None:
    """Only the clusters that hold the smaller class tell how it varies."""
    df = contrast.df
    if contrast.design.groups is None or df is None or contrast.n_runs or contrast.source == "mean":
        return df
    return max(
        min(df, round(1 / max(contrast.step, 1e-12)) - 1, contrast.effective_clusters - 1), 1
    )


def _biases(contrast: Contrast) -> tuple[float, float]:
    """How far noise alone could raise a difference of distances, and lower it."""
    first, second = contrast.statistics
    return (first.optimism, second.optimism) if contrast.is_distance else (0.0, 0.0)


def _guarded(_: Description, contrast: Contrast, options: Options) -> Inference:
    estimate, variance, df = contrast.value, guarded_variance(contrast), _df(contrast)
    if variance < ZERO_VARIANCE:
        return influence.published_wald(_, contrast, options)
    skew, z = skew_of(contrast, variance), critical_value(options.tail, df)
    down, up = _biases(contrast)
    beyond = max(estimate - down, 0.0) + min(estimate + up, 0.0)
    statistic = beyond / (variance + max(-skew * beyond, 0.0)) ** 0.5
    names = {"delong": "DeLong", "jackknife": "paired jackknife", "mean": "paired t"}
    name = names.get(contrast.source, "paired delta method")
    is_plain = variance == contrast.variance and not (skew or down) and df == contrast.df
    unseen = "one unseen row of the smaller class"
    if contrast.source != "jackknife" or contrast.statistics[0].swings:
        unseen = "half a row that shifts between the two models as far as any seen row does"
    if contrast.design.groups is not None and contrast.source != "mean":
        unseen += " (scaled up for unequal cluster sizes)"
    sentence = (
        f"a {'t' if df else 'z'} test on VARIANCE, floored at three times the squared effect of "
        f"{unseen}{SKEWNESS * bool(skew)}{influence.BIAS * contrast.is_distance}"
    )
    method = described(
        contrast, "guarded" if contrast.n_runs else name + " with guard" * (not is_plain), sentence
    )
    if is_plain:
        name = "Obuchowski-Rockette" if contrast.n_runs else method.name
        method = method._replace(name=name, is_published=True)
    inference = Inference(
        estimate,
        estimate - down - score_reach(variance, -skew, z),
        estimate + up + score_reach(variance, skew, z),
        method,
        statistic=statistic,
        pvalue=combine_tails(
            upper_tail(statistic, df), upper_tail(-statistic, df), options.alternative
        ),
        df=df,
        standard_error=variance**0.5,
    )
    return _after_zero_variance(inference) if contrast.variance < ZERO_VARIANCE else inference


def _delong(method: Description, contrast: Contrast, options: Options) -> Inference:
    is_flat = contrast.variance < ZERO_VARIANCE
    return (_guarded if is_flat else influence.published_wald)(method, contrast, options)


def _after_zero_variance(inference: Inference) -> Inference:
    if inference.estimate == 0:
        inference.pvalue = 1.0
    return inference.noting(
        "The estimated variance of the difference is zero, so the guard supplies it."
    )


def margin_reach(variance: float, step: float, tail: float, df: float | None) -> float:
    """With no variance it is the exact Poisson limit for a count of none, times the step."""
    return step + hypot(critical_value(tail, df) * variance**0.5, max(-log(tail) - 1, 0.0) * step)


def whole_step(side: Statistic, contrast: Contrast) -> float:
    step = max(contrast.whole_step, side.fall(1.0) if side.fall else 0.0)
    return step + side.optimism * side.is_distance


def _for_a_margin(_: Description, contrast: Contrast, options: Options) -> Inference:
    estimate, variance, df = contrast.value, contrast.variance, _df(contrast)
    # An unseen failure of the first model lowers the difference, and one of the second raises it.
    down, up = (whole_step(each, contrast) for each in contrast.statistics)
    step = down if estimate > 0 else up
    tail = 0.5
    if abs(estimate) > step:
        tail = exp(
            find_root(
                lambda t: margin_reach(variance, step, exp(t), df) - abs(estimate), log(0.5), -690
            )
        )
    sentence = (
        "limits at h + sqrt(z^2 v + ((-ln t - 1) h)^2) from the estimate, and the test that they "
        "invert, for VARIANCE, tail probability t, and h the effect of one whole unseen row or "
        "cluster on which a model fails"
    )
    return Inference(
        estimate,
        estimate - margin_reach(variance, down, options.tail, df),
        estimate + margin_reach(variance, up, options.tail, df),
        described(contrast, "unseen-failure bound", sentence),
        statistic=estimate,
        pvalue=combine_tails(
            *((tail, 1 - tail) if estimate > 0 else (1 - tail, tail)), options.alternative
        ),
        df=df,
    )


def _own_limits(side: Contrast, tail: float, exactly: bool) -> tuple[float, float]:
    if CLOPPER_PEARSON.supports(side) and (share := side.formulas[0].share) is not None:
        hits, trials, error = counted_share(side.formulas[0].cells, share)
        if error is not None and exactly:
            low, high = exact_limits(hits, trials, error, tail)
            return float(low), float(high)
        if error is not None:
            z = critical_value(error.inflation.tail(tail))
            return wilson(hits / trials, trials / error.inflation.factor, z)
    if influence.is_like_a_share(side):
        low, high = influence.wilson_limits(side, tail, exactly=exactly)
    else:
        low, high = influence.skewed_limits(side, tail)
    return min(low, side.value), max(high, side.value)


def _gap(method: Description, contrast: Contrast, options: Options) -> Inference:
    """Each side's own limits are combined as variances would be (Newcombe 1998)."""
    first, second = map(Contrast.of, contrast.statistics)
    correlation, scale = 0.0, 2 * (first.variance * second.variance) ** 0.5
    if contrast.design.groups is not None and scale > ZERO_VARIANCE:
        correlation = (first.variance + second.variance - contrast.variance) / scale

    def reach(tail: float, side: int) -> float:
        a = abs(_own_limits(first, tail, method is _EXACT)[side] - first.value)
        b = abs(_own_limits(second, tail, method is _EXACT)[1 - side] - second.value)
        return float(max(a**2 + b**2 - 2 * correlation * a * b, 0.0) ** 0.5)

    estimate, tail = contrast.value, 0.5
    if abs(estimate) > reach(0.5, estimate < 0):
        tail = exp(find_root(lambda t: reach(exp(t), estimate < 0) - abs(estimate), log(0.5), -200))
    if method is OURS:
        own = influence.WILSON_TYPE if influence.is_like_a_share(first) else influence.SKEWED_T
        (sentence,) = (each.method.sentence for each in own.run(OURS, [first], options))
        method = Description(
            "MOVER",
            f"the square-and-add method ({{newcombe1998}}) on {sentence}",
            BY_VARIANCE,
            False,
        )
    return Inference(
        estimate,
        estimate - reach(options.tail, 0),
        estimate + reach(options.tail, 1),
        method,
        statistic=estimate,
        pvalue=combine_tails(
            *((tail, 1 - tail) if estimate > 0 else (1 - tail, tail)), options.alternative
        ),
        pvalue_is_bound=tail <= exp(-199),
    )


def _are_plain_shares(contrast: Contrast) -> bool:
    sides = map(Contrast.of, contrast.statistics)
    return contrast.is_gap and all(
        CLOPPER_PEARSON.supports(s) and s.design.is_simple for s in sides
    )


def unpaired_difference(first: Statistic, second: Statistic, options: Options) -> Inference:
    """DeLong's test for two test sets, with Welch's degrees of freedom as in pROC."""
    estimate, both = first.value - second.value, (first, second)
    variances = [each.variance for each in both]
    if any(map(isnan, variances)):
        return without_interval(estimate, UNDEFINED, first.problem or second.problem)
    name, sentence = "unpaired DeLong", "the unpaired form of DeLong's test ({delong1988})"
    if flat := sum(variances) < ZERO_VARIANCE:
        variances = [(UNSEEN_SHARE * each.step) ** 2 for each in both]
        name, sentence = f"{name} with guard", f"{sentence} on the variance of half an unseen row"
    method = Description(name, sentence, BY_VARIANCE, not flat).on(
        (second if first.design.is_simple else first).design
    )
    df = welch_df(variances, [each.design.df or each.design.n - 1 for each in both])
    inference = wald(estimate, sum(variances), df, options.tail, options.alternative, method)
    within_range(inference, -1.0, 1.0, options.alternative)
    return _after_zero_variance(inference) if flat else inference


_NEWCOMBE = Description("Newcombe", "the square-and-add score method ({newcombe1998})", BY_VARIANCE)
NEWCOMBE = on_variance("newcombe", _NEWCOMBE, _gap, _are_plain_shares)
_EXACT = Description(
    "exact MOVER",
    "the square-and-add method ({newcombe1998}) on exact binomial limits",
    BY_VARIANCE,
)
#: Wilson's limits fail far in the tail, where the least of many p-values lies.
EXACT_MOVER = on_variance(
    "exact-mover",
    _EXACT,
    _gap,
    lambda c: c.is_gap and all(Contrast.of(s).formulas for s in c.statistics),
)
MOVER = on_variance("mover", OURS, _gap, lambda c: c.is_gap and not c.n_runs)
GUARDED = on_variance("guarded", OURS, _guarded, lambda c: c.is_difference and not c.formulas)
DELONG = on_variance(
    "delong", PUBLISHED, _delong, lambda c: c.is_difference and c.source == "delong"
)
#: The exact and smoothed methods already allow for an unseen row, but not for an unseen cluster.
FOR_A_MARGIN = on_variance(
    "unseen-failure",
    OURS,
    _for_a_margin,
    lambda c: c.is_difference and not (c.formulas and c.design.groups is None),
)
