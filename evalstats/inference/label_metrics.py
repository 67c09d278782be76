"""Estimates and paired differences of label metrics, each by the method that suits it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import nan

import numpy as np

from evalstats.counts.cells import Cells
from evalstats.counts.metrics import Metric
from evalstats.inference import methods
from evalstats.inference.binomial import PROPORTION_METHODS, proportion_interval
from evalstats.inference.bootstrap import bootstrap
from evalstats.inference.finding import Finding, without_interval
from evalstats.inference.mcnemar import mcnemar
from evalstats.inputs.options import Options
from evalstats.support.arrays import Floats, Label
from evalstats.support.words import capitalised

RESAMPLING = ("smoothed", "percentile", "bca")


def interval_methods(metric: Metric) -> tuple[str, ...]:
    """The default comes first."""
    return (*PROPORTION_METHODS, *RESAMPLING) if metric.is_proportion else RESAMPLING


def difference_methods(metric: Metric) -> tuple[str, ...]:
    exact = tuple(methods.MCNEMAR) if metric.is_paired_proportion else ()
    return (*exact, *RESAMPLING, "permutation")


def tally(cells: Cells, per_row: Floats) -> Floats:
    """The total of a value over the rows; for clustered rows, its total in each cluster."""
    if cells.by_group is None:
        return np.asarray(np.sum(cells.count * per_row))
    return cells.by_cluster(per_row)


def discordance(cells: Cells, metric: Metric) -> tuple[Floats, Floats, Floats]:
    """The rows that count for only the first model, for only the second, and at all."""
    (first, rows), (second, _) = (metric.outcomes(cells.truth, each) for each in cells.predicted)
    return (
        tally(cells, first * (1 - second)),
        tally(cells, second * (1 - first)),
        tally(cells, rows),
    )


def infer_labels(
    cells: Cells,
    chosen: Mapping[Metric, str],
    options: Options,
    classes: Sequence[Label],
    names: Sequence[str] = (),
) -> dict[str, Finding]:
    """Estimates if `cells` holds one model, and differences if it holds the two in `names`."""
    findings: dict[str, Finding] = {}
    resampled = defaultdict(list)
    for metric, method in chosen.items():
        if undefined := _undefined(cells, metric, classes, names):
            findings[metric.name] = undefined
        elif method in methods.MCNEMAR:
            findings[metric.name] = mcnemar(*discordance(cells, metric), options, method)
        elif method in PROPORTION_METHODS:
            hits, trials = metric.outcomes(cells.truth, cells.predicted[0])
            findings[metric.name] = proportion_interval(
                tally(cells, hits), tally(cells, trials), options, method
            )
        elif cells.n_classes == 1:
            findings[metric.name] = without_interval(
                float(metric(cells.totals[0])) if len(cells.predicted) == 1 else 0.0,
                methods.BOOTSTRAP[method],
                "Only one class occurs, so there is nothing to resample; name both classes in "
                "labels= (--labels).",
            )
        else:
            resampled[method].append(metric)
    for method, metrics in resampled.items():
        for metric, finding in zip(
            metrics, bootstrap(cells, metrics, options, method), strict=True
        ):
            findings[metric.name] = finding
    return findings


def _undefined(
    cells: Cells, metric: Metric, classes: Sequence[Label], names: Sequence[str]
) -> Finding | None:
    for i, totals in enumerate(cells.totals):
        if (reason := metric.why_undefined(totals, classes)) is not None:
            whose = f" for {names[i]}" if names else ""
            note = f"{capitalised(metric.label)} is undefined{whose} (0/0): {reason}."
            return without_interval(nan, methods.UNDEFINED, note)
    return None
