"""Averages over the labels of a multilabel problem. The row stays the unit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from evalstats.engine.contrast import Contrast
from evalstats.engine.design import Design
from evalstats.engine.statistic import Influence, Statistic
from evalstats.inputs.predictions import Model

if TYPE_CHECKING:
    from evalstats.metrics.definition import Metric, Outputs


def averages(metrics: Sequence[Metric], outputs: Outputs) -> dict[str, Statistic]:
    """The metrics share one kind of average, and the labels that it leaves out."""
    labels = {
        label: each for label, each in outputs.by_label.items() if label not in metrics[0].excluded
    }
    of_one = [
        replace(each, average="binary", excluded=(), is_over_labels=False) for each in metrics
    ]
    if metrics[0].average == "micro":
        return _pooled(of_one, outputs, list(labels.values()))
    # Each label's 0/0 is judged here, so that NaN can leave the label out.
    by_label = {label: each.statistics(of_one) for label, each in labels.items()}
    return {
        m.name: _mean(m, outputs, {label: each[m.name] for label, each in by_label.items()})
        for m in metrics
    }


def _mean(metric: Metric, outputs: Outputs, by_label: dict[Any, Statistic]) -> Statistic:
    design, truths = (
        outputs.design,
        {label: outputs.by_label[label].data.truth for label in by_label},
    )
    sizes = {label: design.total(truth.astype(np.float64)) for label, truth in truths.items()}
    weighted, skips = (
        metric.average == "weighted",
        metric.zero_division is not None and not metric.uses_scores,
    )
    kept = {
        label: each
        for label, each in by_label.items()
        if not (weighted and not sizes[label]) and not (skips and np.isnan(each.value))
    }
    for label, each in (kept or by_label).items():
        if np.isnan(each.value):
            return Statistic(
                design, np.nan, metric.bounds, f"For the label {label!r}: {each.problem}"
            )
    total = sum(sizes[label] for label in kept)
    mean = Contrast(
        [
            (sizes[label] / total if weighted else 1 / len(kept), each)
            for label, each in kept.items()
        ]
    )
    if weighted:
        # The weights are estimated too.
        influence = sum(
            truths[label] * (each.value - mean.value) / total for label, each in kept.items()
        )
        mean = Contrast(
            [
                *mean.terms,
                (1.0, Influence(design, 0.0, (0.0, 0.0), np.asarray(influence), step=0.0)),
            ]
        )
    mean.source, mean.is_average, mean.formulas = next(iter(kept.values())).source, True, []
    steps = np.nan_to_num([weight * each.step for weight, each in mean.terms])
    if not metric.uses_scores:
        # A rare label that is never found shows no variance, and there may be several.
        mean.step = float(np.sqrt(steps @ steps))
    mean.whole_step = float(np.sort(steps)[::-1][: _most_labels(outputs)].sum())
    return mean


def _pooled(
    metrics: Sequence[Metric], outputs: Outputs, labels: Sequence[Outputs]
) -> dict[str, Statistic]:
    """Every label of every row as a row of its own, whose influences are then added up by row."""
    design, n_labels, found = outputs.design, len(labels), {}

    def joined(field: str) -> Any:
        parts = [getattr(each.model, field) for each in labels]
        return None if parts[0] is None else np.concatenate(parts)

    mass = None if design.mass is None else np.tile(design.mass, n_labels)
    flat = replace(
        labels[0].data,
        truth=np.concatenate([each.data.truth for each in labels]),
        models={
            outputs.name: Model(joined("labels"), joined("scores"), log_odds=joined("log_odds"))
        },
        design=Design(n_labels * design.n_rows, mass),
    )
    for name, pooled in type(outputs)(flat, outputs.name).statistics(metrics).items():
        if pooled.deviations is None:
            found[name] = Statistic(design, pooled.value, pooled.bounds, pooled.problem)
            continue
        influence = pooled.deviations[0] / np.sqrt(1.0 if mass is None else mass)
        by_row = influence.reshape(n_labels, -1).sum(axis=0)
        # The pooled step is that of one unit of mass, which a row or a cluster has more of.
        step = pooled.step * design.total_mass / design.n_units(np.ones(design.n_rows, bool))
        statistic = Influence(
            design, pooled.value, pooled.bounds, by_row, step=step, source=pooled.source
        )
        statistic.whole_step = step * _most_labels(outputs)
        statistic.optimism, statistic.fall, found[name] = pooled.optimism, pooled.fall, statistic
    return found


def _most_labels(outputs: Outputs) -> int:
    """That any one row has, and so could lose at once."""
    truths = (each.truth.astype(np.intp) for each in outputs.data.by_label.values())
    return max(int(np.max(sum(truths))), 1)
