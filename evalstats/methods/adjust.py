"""Adjusting p-values for the number of comparisons, and the verdicts that follow."""

from collections.abc import Sequence
from math import ceil, log

import numpy as np

from evalstats.methods.inference import Description, Inference
from evalstats.support.arrays import Floats

VERDICTS_THAT_SATISFY = {
    "better": ("better",),
    "equivalent": ("equivalent",),
    "non-inferior": ("better", "equivalent", "non-inferior"),
}

ADJUSTMENTS = {
    "holm": Description("Holm", "Holm's method ({holm1979})"),
    "bonferroni": Description("Bonferroni", "Bonferroni's method"),
    "sidak": Description("Sidak", "Sidak's method"),
    "holm-sidak": Description("Holm-Sidak", "the Sidak form of Holm's method ({holm1979})"),
    "simes-hochberg": Description("Hochberg", "Hochberg's step-up method"),
    "hommel": Description("Hommel", "Hommel's method ({hommel1988})"),
    "fdr_bh": Description(
        "Benjamini-Hochberg", "the false discovery rate method ({benjamini1995})"
    ),
    "fdr_by": Description(
        "Benjamini-Yekutieli",
        "the false discovery rate method for dependent tests ({benjamini2001})",
    ),
}


def adjust_pvalues(pvalues: Sequence[float] | Floats, method: str) -> Floats:
    """An undefined test stays undefined, and is not counted in the family."""
    adjusted = np.asarray(pvalues, np.float64).copy()
    defined = ~np.isnan(adjusted)
    family = adjusted[defined]
    if method == "none" or len(family) < 2:
        return adjusted
    if method == "holm":
        # The default is written out because statsmodels takes a second to import.
        order = np.argsort(family)
        family[order] = np.maximum.accumulate(family[order] * np.arange(len(family), 0, -1))
    else:
        from statsmodels.stats.multitest import multipletests

        with np.errstate(divide="ignore"):
            family = multipletests(family, method=method)[1]
    adjusted[defined] = np.clip(family, adjusted[defined], 1.0)
    return adjusted


def resamples_needed(n_tests: int, alpha: float, method: str) -> int:
    """Enough that the smallest possible two-sided p-value, once adjusted, is half of alpha."""
    factor = {"none": 1.0, "fdr_by": n_tests * (1 + log(n_tests))}.get(method, n_tests)
    return ceil(4 * factor / alpha) - 1


def level_for_best(n_models: int, alpha: float, method: str) -> float:
    """The two-sided p-value below which one model rules another out as the best.

    The best model faces only K - 1 others, each on one side (Hsu 1984). With two models the usual
    two-sided test decides, so that the best set and the verdict agree.
    """
    return alpha if method == "none" else 2 * alpha / max(n_models - 1, 2)


def judge(
    inference: Inference, adjusted_pvalue: float, alpha: float, direction: int, margin: float | None
) -> str | None:
    """The first that holds of better, equivalent, non-inferior, worse and inconclusive."""
    if direction == 0:
        return None
    gain = direction * inference.estimate
    significant = adjusted_pvalue < alpha
    if significant and gain > 0:
        return "better"
    if margin is not None:
        least, most = (
            (inference.low, inference.high) if direction > 0 else (-inference.high, -inference.low)
        )
        if least > -margin:
            return "equivalent" if most < margin else "non-inferior"
    return "worse" if significant and gain < 0 else "inconclusive"
