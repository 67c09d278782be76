"""How noisy a metric is, from a pilot evaluation or comparison."""

from dataclasses import dataclass
from math import isnan
from typing import Any

from evalstats.counts.cells import count_cells
from evalstats.inference.label_metrics import discordance, tally
from evalstats.inference.resampling import jackknife
from evalstats.inference.score_variance import score_statistics
from evalstats.results.comparison import Comparison
from evalstats.results.evaluation import Evaluation
from evalstats.support.errors import InputError


@dataclass(frozen=True)
class Pilot:
    metric: str
    label: str
    #: The variance of the metric, or of its difference, times the number of rows.
    row_variance: float
    #: Where an exact method applies: for two models their disagreement, for one the proportion ...
    disagreement: float | None
    proportion: float | None
    #: ... among the share of rows that the metric counts.
    share_counted: float
    smallest_class_share: float
    support_per_row: float | None
    notes: tuple[str, ...]


def read_pilot(pilot: Any, name: str | None) -> Pilot:
    if isinstance(pilot, Comparison) and len(pilot.models) == 2:
        models = list(pilot.models.values())
    elif isinstance(pilot, Evaluation):
        models = [pilot]
    else:
        raise InputError("pilot must be the result of evaluate, or of compare on two models.")
    estimates = [model[name or pilot.primary] for model in models]
    data, metric = pilot._data, models[0]._metrics[estimates[0].metric]
    for each in estimates:
        if isnan(each.estimate) or isnan(each.low):
            raise InputError(f"The pilot cannot be used. {' '.join(each.notes)}")
    disagreement = proportion = support = None
    counted = float(data.n)
    if metric.uses_scores:
        first, *second = (
            score_statistics(data, data.ranks_of(model.name), [metric])[metric.name]
            for model in models
        )
        variance = (first - second[0] if second else first).variance
        support = first.support / data.n
    else:
        cells = count_cells(data, *(data.labels_of(model.name) for model in models))
        variance = float(jackknife(cells, [metric], clusters=data.groups is not None).variance[0])
        if data.groups is None and len(models) == 2 and metric.is_paired_proportion:
            wins, losses, counted = map(float, discordance(cells, metric))
            disagreement = (wins + losses) / counted
        elif data.groups is None and len(models) == 1 and metric.is_proportion:
            counted = float(tally(cells, metric.outcomes(cells.truth, cells.predicted[0])[1]))
            proportion = estimates[0].estimate
    if not (disagreement or proportion is not None or variance > 1e-20):
        raise InputError(
            f"In the pilot, {metric.label} shows no variation to plan from; use a larger pilot."
        )
    like = "class shares" if data.groups is None else "class shares and cluster sizes"
    note = (
        f"The new rows are assumed to be as noisy as the pilot's {data.n:,}, with the same "
        f"{like}. A small pilot gives a rough answer."
    )
    return Pilot(
        metric=metric.name,
        label=metric.label,
        row_variance=variance * data.n,
        disagreement=disagreement,
        proportion=proportion,
        share_counted=counted / data.n,
        smallest_class_share=float(data.class_sizes[data.class_sizes > 0].min()) / data.n,
        support_per_row=support,
        notes=(note,),
    )
