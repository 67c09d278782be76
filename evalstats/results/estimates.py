"""One number with its interval, and one test."""

from dataclasses import dataclass, fields
from typing import Any, Self

import pandas as pd

from evalstats.inference.finding import Finding
from evalstats.inputs.options import Options
from evalstats.results.base import Result
from evalstats.support.arrays import Label

# Always present in `to_dict()`; the other fields appear where they apply.
_ESSENTIAL = ("estimate", "low", "high", "statistic", "pvalue")


@dataclass(frozen=True, repr=False, kw_only=True)
class Estimate(Result):
    """A metric's value on the test set, and a confidence interval for its value on new rows."""

    metric: str
    #: The metric as a reader would name it, such as "macro F1".
    label: str
    estimate: float
    low: float
    high: float
    method: str
    confidence_level: float
    alternative: str = "two-sided"
    notes: tuple[str, ...] = ()
    standard_error: float | None = None
    #: The variance with clusters over the variance without.
    design_effect: float | None = None
    n: int | None = None
    n_groups: int | None = None
    pos_label: Label | None = None
    n_resamples: int | None = None
    seed: int | None = None

    @classmethod
    def of(cls, finding: Finding, options: Options, **context: Any) -> Self:
        known = {field.name for field in fields(cls)}
        values = {name: value for name, value in vars(finding).items() if name in known}
        values["confidence_level"] = options.confidence_level
        values["alternative"] = options.alternative
        values["seed"] = options.seed if finding.n_resamples else None
        return cls(**(values | context))

    def _fields(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not name.startswith("_") and (value is not None or name in _ESSENTIAL)
        }

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([self._fields() | {"notes": " ".join(self.notes)}])


@dataclass(frozen=True, repr=False, kw_only=True)
class TestResult(Estimate):
    """A test, with the estimate and interval that go with it."""

    __test__ = False

    #: "difference", "nir", "majority", "error_symmetry" or "omnibus".
    question: str = "difference"
    statistic: float
    pvalue: float
    #: The p-value is the smallest that can be reported, and the true one may be smaller.
    pvalue_is_bound: bool = False
    df: float | None = None
    #: The rows that count for only the first model, and for only the second.
    discordant: tuple[int, int] | None = None
    #: The difference is `a` minus `b`.
    a: str | None = None
    b: str | None = None
    adjusted_pvalue: float | None = None
    verdict: str | None = None
    margin: float | None = None
    nir: float | None = None

    @property
    def significant(self) -> bool:
        """Whether the p-value, adjusted if it was, is below 1 - `confidence_level`."""
        pvalue = self.pvalue if self.adjusted_pvalue is None else self.adjusted_pvalue
        return pvalue < Options(self.confidence_level).alpha
