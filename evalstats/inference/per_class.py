"""Each class against the rest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evalstats.counts.cells import Cells
from evalstats.counts.metrics import METRICS, ClassTotals, Metric, binary_totals
from evalstats.inference.adjust import near_resampling_floor, resamples_needed
from evalstats.inference.binomial import clopper_pearson, proportion_interval
from evalstats.inference.finding import Finding
from evalstats.inference.label_metrics import difference_methods, infer_labels
from evalstats.inputs.options import Options
from evalstats.support.arrays import Floats, Label
from evalstats.support.progress import track

CLASS_METRICS = ("precision", "recall", "specificity", "f1")


def per_class_intervals(cells: Cells, options: Options) -> dict[str, Any]:
    """Exact intervals. F1 is 2J / (1 + J) for the Jaccard index J, which is a proportion."""
    options = options.towards("two-sided")
    totals = cells.totals[0].of_each_class()
    columns = {"n": totals.true.astype(np.int64), "n_predicted": totals.predicted.astype(np.int64)}
    for name in CLASS_METRICS:
        hits, trials = _binomial(name, totals)
        with np.errstate(divide="ignore", invalid="ignore"):
            if cells.by_group is None:
                limits = np.array(clopper_pearson(hits, trials, options.tail))
            else:
                limits = _clustered_limits(cells, name, trials, options)
            values = np.where(trials > 0, [hits / trials, *limits], np.nan)
        if name == "f1":
            values = 2 * values / (1 + values)
        columns |= dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
    return columns


def _binomial(name: str, totals: ClassTotals) -> tuple[Any, Any]:
    if name == "f1":
        return totals.tp, totals.true + totals.fp
    ratio = METRICS[name].ratio
    assert ratio is not None
    return ratio(totals)


def _clustered_limits(cells: Cells, name: str, trials: Floats, options: Options) -> Floats:
    limits = np.full((2, cells.n_classes), np.nan)
    for code in np.flatnonzero(trials):
        true, said = cells.truth == code, cells.predicted[0] == code
        by_cell = binary_totals(true & said, true & ~said, ~true & said, ~true & ~said)
        hits, rows = (cells.by_cluster(each) for each in _binomial(name, by_cell.of_class(1)))
        finding = proportion_interval(hits, rows, options)
        limits[:, code] = finding.low, finding.high
    return limits


def per_class_differences(
    cells: Cells, metric: Metric, options: Options, classes: Sequence[Label], adjust: str
) -> list[Finding]:
    chosen = {metric: difference_methods(metric)[0]}
    more = replace(options, n_resamples=resamples_needed(len(classes), options.alpha, adjust))
    findings = []
    for code, label in enumerate(track(classes, "Comparing classes")):
        two_sides = cells.one_against_rest(code), chosen
        finding = infer_labels(*two_sides, options, ("the rest", label))[metric.name]
        if near_resampling_floor(finding, more.n_resamples):
            finding = infer_labels(*two_sides, more, ("the rest", label))[metric.name]
        findings.append(finding)
    return findings
