"""A multilabel problem, a label at a time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from evalstats.engine.contrast import Contrast
from evalstats.inputs.options import Options
from evalstats.methods.choosing import infer
from evalstats.metrics.definition import Metric, Outputs


def of_one_label(metric: Metric) -> Metric:
    return replace(metric, average="binary", excluded=(), is_over_labels=False)


def per_label(outputs: Outputs, metrics: Sequence[Metric], options: Options) -> pd.DataFrame:
    chosen, rows = [of_one_label(each) for each in metrics if each.is_over_labels], []
    for one in outputs.by_label.values():
        jobs = [(Contrast.of(each), ()) for each in one.statistics(chosen).values()]
        row: dict[str, Any] = {"n": int(one.data.class_sizes[1])}
        for metric, each in zip(chosen, infer(jobs, options.towards("two-sided")), strict=True):
            row |= {
                metric.name: each.estimate,
                f"{metric.name}_low": each.low,
                f"{metric.name}_high": each.high,
            }
        rows.append(row)
    return pd.DataFrame(rows, pd.Index(outputs.by_label, name="label"))
