"""What every interval and test returns, and the rules that all of them obey."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import isnan, nan
from typing import NamedTuple

from evalstats.engine.contrast import Contrast
from evalstats.engine.design import Design
from evalstats.engine.quantiles import critical_value, upper_tail
from evalstats.inputs.options import Options

SMALLEST_PVALUE = 1e-300


class Description(NamedTuple):
    """A method in words. In a sentence, a name in braces cites that reference."""

    name: str
    sentence: str = ""
    #: How it allows for clusters or weights.
    with_clusters: str = ""
    is_published: bool = True

    def on(self, design: Design) -> "Description":
        if design.is_simple or not self.with_clusters:
            return self
        traits = ", clustered" * (design.groups is not None) + ", weighted" * (
            design.weights is not None
        )
        if self.with_clusters is not BY_EFFECTIVE_SIZE:
            return self._replace(name=self.name + traits)
        way = _BY_WEIGHTS if design.groups is None else BY_EFFECTIVE_SIZE
        return Description(self.name + traits, self.sentence, way, is_published=False)


UNDEFINED = Description("undefined")
BY_EFFECTIVE_SIZE = (
    "counts divided by a design effect ({korn1998}), with tails widened as for Student's t on one "
    "less than the number of clusters; the effect is the delete-one-cluster jackknife variance "
    "over that without clusters, D, drawn towards the mean cluster size W as D^(1-w) W^w, "
    "where w = c / (c + k), k is the effective number of clusters that vary, and c is 1/2 for one "
    "model and 1/4 for a difference"
)
_BY_WEIGHTS = (
    "counts divided by a design effect ({korn1998}), whose linearised variance is taken to be at "
    "least that of three unseen rows of the largest weight"
)


@dataclass(frozen=True)
class Method:
    #: What `method=` calls it.
    key: str
    description: Description
    supports: Callable[[Contrast], bool]
    #: It takes many contrasts at once, so that they can share draws and array operations.
    run: Callable[[Description, Sequence[Contrast], Options], Iterable["Inference"]]
    resamples: bool = False


def one_by_one(
    infer: Callable[[Description, Contrast, Options], "Inference"],
) -> Callable[[Description, Sequence[Contrast], Options], Iterable["Inference"]]:
    return lambda method, contrasts, options: (infer(method, c, options) for c in contrasts)


@dataclass(slots=True)
class Inference:
    estimate: float
    low: float
    high: float
    method: Description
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
    #: With runs: the share of the variance that more runs would shrink.
    share_from_runs: float | None = None

    def noting(self, *notes: str) -> "Inference":
        return replace(self, notes=(*self.notes, *notes)) if notes else self

    def swapped(self) -> "Inference":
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


def without_interval(estimate: float, method: Description, why: str) -> Inference:
    return Inference(estimate, nan, nan, method, (why,))


def within_range(
    inference: Inference, lowest: float, highest: float, alternative: str
) -> Inference:
    """In place, keep the interval in range, around its estimate and of some width; p above 0."""
    estimate = min(max(float(inference.estimate), lowest), highest)
    low, high, notes = float(inference.low), float(inference.high), inference.notes
    if not (isnan(low) or isnan(high)):
        collapsed = low == high and (alternative == "two-sided" or not inference.standard_error)
        low = lowest if alternative == "less" else max(lowest, min(low, estimate))
        high = highest if alternative == "greater" else min(highest, max(high, estimate))
        if collapsed or low == high:
            low = high = nan
            notes += (
                f"The {inference.method.name} interval would have no width here, which would claim "
                "certainty, so none is given"
                + ("; the default method gives one." if inference.method.is_published else "."),
            )
    pvalue, is_bound = min(float(inference.pvalue), 1.0), inference.pvalue_is_bound
    if pvalue < SMALLEST_PVALUE:
        pvalue, is_bound = SMALLEST_PVALUE, True
    inference.estimate, inference.low, inference.high, inference.notes = estimate, low, high, notes
    inference.statistic, inference.pvalue = float(inference.statistic), pvalue
    inference.pvalue_is_bound = is_bound
    return inference


def combine_tails(greater: float, less: float, alternative: str) -> float:
    """The p-value from the two one-sided ones."""
    if alternative == "two-sided":
        return min(1.0, 2 * min(greater, less))
    return greater if alternative == "greater" else less


def welch_df(variances: Sequence[float], dfs: Sequence[float]) -> float:
    return sum(variances) ** 2 / sum(v**2 / df for v, df in zip(variances, dfs, strict=True))


def wald(
    estimate: float,
    variance: float,
    df: float | None,
    tail: float,
    alternative: str,
    method: Description,
) -> Inference:
    """A z test, or with `df` a t test, of zero, with the interval that inverts it."""
    error = variance**0.5
    statistic, reach = estimate / error, critical_value(tail, df) * error
    return Inference(
        estimate,
        estimate - reach,
        estimate + reach,
        method,
        statistic=statistic,
        pvalue=combine_tails(upper_tail(statistic, df), upper_tail(-statistic, df), alternative),
        df=df,
        standard_error=error,
    )
