"""The test set and metric that printed figures refer to, and what each figure can stand for."""

from dataclasses import dataclass
from math import nan
from typing import Any

from evalstats.counts.metrics import METRICS, Metric, canonical_name
from evalstats.inference import accuracy_claims, methods, metric_claims
from evalstats.inference.finding import SMALLEST_PVALUE
from evalstats.inference.metric_claims import Uncertain
from evalstats.inputs.figures import Figure
from evalstats.support.errors import InputError, check_whole
from evalstats.support.limits import MAX_AUDIT_ROWS, MAX_CLAIM_ROWS


@dataclass(frozen=True)
class Setting:
    metric: Metric
    n: int
    n_pos: int | None
    n_neg: int | None

    @property
    def trials(self) -> int | None:
        """The rows that the metric is a share of, if it is one whatever the predictions."""
        if not self.metric.is_paired_proportion:
            return None
        of_class = {
            "recall": self.n_pos,
            "fnr": self.n_pos,
            "specificity": self.n_neg,
            "fpr": self.n_neg,
        }
        return of_class.get(self.metric.name, self.n)

    @property
    def method(self) -> str:
        if self.trials is not None:
            return methods.MCNEMAR_BOUNDS
        return methods.DELONG_BOUND if self.metric.uses_scores else methods.DELTA_BOUND

    def possibilities(self, figure: Figure) -> range | Uncertain | None:
        """None if no predictions give the figure."""
        if self.trials is not None:
            return figure.counts(self.trials) or None
        assert self.n_pos is not None and self.n_neg is not None
        if self.metric.uses_scores:
            return metric_claims.uncertain_auc(figure, self.n_pos, self.n_neg)
        return metric_claims.uncertain_label_metric(figure, self.metric, self.n_pos, self.n_neg)

    def bounds(self, first: Any, second: Any) -> tuple[float, float]:
        if self.trials is not None:
            return accuracy_claims.paired_bounds(first, second, self.trials)
        return nan, metric_claims.largest_pvalue(first, second)

    def why_impossible(self, figure: Figure) -> str:
        if self.trials is not None:
            return f"no count out of {self.trials:,} gives {figure.text}"
        return (
            f"no predictions on {self.n_pos:,} positives and {self.n_neg:,} negatives give "
            f"{self.metric.label} {figure.text}"
        )


def read_sizes(n: Any, n_pos: Any, n_neg: Any, most: int) -> tuple[int, int | None, int | None]:
    """Any two of the three give the third."""
    total = None if n is None else check_whole(n, "n", 1, most)
    positives, negatives = (
        None if size is None else check_whole(size, name, 0, total or most)
        for size, name in ((n_pos, "n_pos (--n-pos)"), (n_neg, "n_neg (--n-neg)"))
    )
    if positives is not None and negatives is not None:
        if total not in (None, positives + negatives):
            raise InputError(f"n is {total:,}, but n_pos + n_neg is {positives + negatives:,}.")
        return check_whole(positives + negatives, "n_pos + n_neg", 1, most), positives, negatives
    if total is None:
        raise InputError(
            "Give the test set's size: n (--n), or n_pos and n_neg (--n-pos, --n-neg)."
        )
    if positives is not None:
        return total, positives, total - positives
    return total, None if negatives is None else total - negatives, negatives


def read_setting(name: str, n: Any, n_pos: Any, n_neg: Any) -> Setting:
    metric = METRICS[canonical_name(name)]
    if metric.direction == 0 or metric.name in ("average_precision", "fbeta"):
        raise InputError(
            f"Claims about {metric.label} cannot be audited; its figure says too little."
        )
    searched = not (metric.is_paired_proportion or metric.uses_scores)
    setting = Setting(
        metric, *read_sizes(n, n_pos, n_neg, MAX_AUDIT_ROWS if searched else MAX_CLAIM_ROWS)
    )
    if (
        metric.name not in ("accuracy", "error_rate")
        and min(setting.n_pos or 0, setting.n_neg or 0) < 2
    ):
        raise InputError(
            f"A claim about {metric.label} needs the class sizes, each 2 or more: n_pos and n_neg "
            "(--n-pos, --n-neg)."
        )
    return setting


def reportable(pvalue: float) -> float:
    return min(max(pvalue, SMALLEST_PVALUE), 1.0)


def verdict_of(pvalue_min: float, pvalue_max: float, alpha: float) -> str:
    if pvalue_max < alpha:
        return "supported"
    return "unsupported" if pvalue_min >= alpha else "depends"
