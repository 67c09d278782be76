"""What every interval and test returns, and the rules that all of them obey."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan, nan

from evalstats.inference.quantiles import critical_value, upper_tail

SMALLEST_PVALUE = 1e-300


@dataclass(frozen=True)
class Finding:
    estimate: float
    low: float
    high: float
    method: str
    notes: tuple[str, ...] = ()
    statistic: float = nan
    pvalue: float = nan
    #: The p-value is the smallest that can be reported; the true one may be smaller.
    pvalue_is_bound: bool = False
    df: float | None = None
    standard_error: float | None = None
    design_effect: float | None = None
    n_resamples: int | None = None
    #: The rows that count for only the first model, and for only the second.
    discordant: tuple[int, int] | None = None
    #: The statistic with the models swapped, where that is not simply its negative.
    swapped_statistic: float | None = None

    def noting(self, *notes: str) -> "Finding":
        return replace(self, notes=(*self.notes, *notes))

    def swapped(self) -> "Finding":
        """A difference taken the other way round. Subtracting from 0 avoids a negative zero."""
        given = self.swapped_statistic
        return replace(
            self,
            estimate=0.0 - self.estimate,
            low=0.0 - self.high,
            high=0.0 - self.low,
            statistic=0.0 - self.statistic if given is None else given,
            swapped_statistic=None if given is None else self.statistic,
            discordant=self.discordant and self.discordant[::-1],
        )


def without_interval(estimate: float, method: str, why: str) -> Finding:
    return Finding(estimate, nan, nan, method, (why,))


def settle(finding: Finding, lowest: float, highest: float, alternative: str) -> Finding:
    """Keep the interval in range, around its estimate and of some width, and p above 0."""
    estimate = min(max(float(finding.estimate), lowest), highest)
    low, high, notes = float(finding.low), float(finding.high), finding.notes
    if not (isnan(low) or isnan(high)):
        collapsed = low == high and (alternative == "two-sided" or not finding.standard_error)
        low = lowest if alternative == "less" else max(lowest, min(low, estimate))
        high = highest if alternative == "greater" else min(highest, max(high, estimate))
        if collapsed or low == high:
            low = high = nan
            notes += (
                f"The {finding.method} interval would have no width here, which would claim "
                "certainty, so none is given; the default method gives one.",
            )
    pvalue, is_bound = min(float(finding.pvalue), 1.0), finding.pvalue_is_bound
    if pvalue < SMALLEST_PVALUE:
        pvalue, is_bound = SMALLEST_PVALUE, True
    return replace(
        finding,
        estimate=estimate,
        low=low,
        high=high,
        notes=notes,
        statistic=float(finding.statistic),
        pvalue=pvalue,
        pvalue_is_bound=is_bound,
    )


def combine_tails(greater: float, less: float, alternative: str) -> float:
    """The p-value from the two one-sided ones."""
    if alternative == "two-sided":
        return min(1.0, 2 * min(greater, less))
    return greater if alternative == "greater" else less


def welch_df(variances: Sequence[float], dfs: Sequence[float]) -> float:
    return sum(variances) ** 2 / sum(v**2 / df for v, df in zip(variances, dfs, strict=True))


def wald(
    estimate: float, variance: float, df: float | None, tail: float, alternative: str, method: str
) -> Finding:
    """A z test, or with `df` a t test, of zero, with the interval that inverts it."""
    error = variance**0.5
    statistic, reach = estimate / error, critical_value(tail, df) * error
    return Finding(
        estimate,
        estimate - reach,
        estimate + reach,
        method,
        statistic=statistic,
        pvalue=combine_tails(upper_tail(statistic, df), upper_tail(-statistic, df), alternative),
        df=df,
        standard_error=error,
    )
