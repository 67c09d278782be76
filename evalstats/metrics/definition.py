"""What a metric knows: its name, range, direction and inputs, and how to become a statistic."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from evalstats.engine.cells import Cells
from evalstats.engine.contrast import Contrast, MeanOverFolds, MeanOverRuns
from evalstats.engine.statistic import Bounds, Statistic
from evalstats.engine.table import Table
from evalstats.inputs.predictions import Model, Predictions
from evalstats.metrics import multilabel
from evalstats.support.arrays import Label
from evalstats.support.errors import InputError
from evalstats.support.words import capitalised


class Outputs:
    """One model's rows, with the work that its metrics share."""

    def __init__(self, data: Predictions, name: str) -> None:
        self.data, self.name, self.model, self.design = data, name, data.models[name], data.design

    @cached_property
    def table(self) -> Table:
        data = self.data
        return Table(Cells(data.design, len(data.classes), data.truth, data.labels_of(self.name)))

    @cached_property
    def runs(self) -> "dict[str, Outputs]":
        def only(run: str) -> Predictions:
            return self.data.with_models(lambda models: {self.name: models[self.name].runs[run]})

        return {run: Outputs(only(run), self.name) for run in self.model.runs}

    @cached_property
    def by_label(self) -> "dict[Label, Outputs]":
        return {label: Outputs(each, self.name) for label, each in self.data.by_label.items()}

    def statistics(self, metrics: Sequence["Metric"]) -> dict[str, Statistic]:
        data = self.data
        if data.averaged:
            parts = [
                Outputs(part, self.name).statistics([own[m.name] for m in metrics]).values()
                for part, own in data.averaged
            ]
            return {m.name: Contrast.mean(each) for m, *each in zip(metrics, *parts, strict=True)}
        if self.model.runs:
            runs = [run.statistics(metrics) for run in self.runs.values()]
            return {name: MeanOverRuns([run[name] for run in runs]) for name in runs[0]}
        if data.folds is not None and data.n_splits is not None:
            if biased := [metric.name for metric in metrics if metric.is_distance]:
                raise InputError(
                    f"A mean over folds keeps the bias of {biased[0]}, so it has no valid "
                    "interval; use brier or calibration_slope, or leave folds (--fold) out."
                )
            folds = [Outputs(fold, self.name).statistics(metrics) for fold in data.each_fold]
            return {
                name: MeanOverFolds(self.design, [f[name] for f in folds], data.n_splits)
                for name in folds[0]
            }
        found: dict[str, Statistic] = {}
        over_labels = [metric for metric in metrics if data.by_label and metric.is_over_labels]
        for kind in dict.fromkeys(type(metric) for metric in metrics):
            alike = [each for each in metrics if type(each) is kind and each not in over_labels]
            found |= kind.statistics(alike, self) if alike else {}
        found |= multilabel.averages(over_labels, self) if over_labels else {}
        return {metric.name: found[metric.name] for metric in metrics}

    def __getstate__(self) -> dict[str, Any]:
        return {key: vars(self)[key] for key in ("data", "name", "model", "design")}


@dataclass(frozen=True, eq=False)
class Metric:
    """A built-in metric, or one from `make_metric`. Pass it in `metrics=`."""

    name: str
    title: str
    _: KW_ONLY
    bounds: Bounds = (0.0, 1.0)
    #: 1 if higher is better, -1 if lower is, 0 if the metric only describes.
    direction: int = 1
    #: Its best value, if that lies within its range. Such a metric gives no verdict.
    ideal: float | None = None
    #: A proportion is shown with its counts, as in 152/183.
    shows_counts: bool = False
    #: What it is, for the methods paragraph, if its title does not say.
    definition: str = ""
    #: The kind of plot that a report shows for it.
    plot: str | None = None
    #: It sets one class against the rest, so it needs a positive class or an average.
    of_one_class: bool = False
    two_classes_only: bool = False
    #: It needs the order of the classes.
    is_ordinal: bool = False
    #: It needs only whether each row was right.
    from_correct: bool = False
    #: It is a distance from zero, so noise only adds to it.
    is_distance: bool = False
    #: Its value for scores that know nothing, if one below that suggests they are reversed.
    chance: float | None = None
    average: str = "binary"
    beta: float | None = None
    #: What stands for 0/0 in one class; NaN leaves the class out of an average.
    zero_division: float | None = None
    #: The classes, or labels, that an average leaves out.
    excluded: tuple[Label, ...] = ()
    #: It is averaged over the labels of a multilabel problem.
    is_over_labels: bool = False

    reads: ClassVar[Literal["labels", "scores", "values"]] = "labels"
    #: It takes a multilabel problem whole, and not a label at a time.
    takes_all_labels: ClassVar[bool] = False
    #: It can be found for one label of a multilabel problem.
    takes_one_label: ClassVar[bool] = True
    averages: ClassVar[tuple[str, ...]] = ("macro", "weighted")

    @property
    def uses_scores(self) -> bool:
        return self.reads == "scores"

    @property
    def is_averaged(self) -> bool:
        return (self.of_one_class or self.is_over_labels) and self.average != "binary"

    @property
    def needs_positive(self) -> bool:
        return self.of_one_class and self.average == "binary"

    @property
    def label(self) -> str:
        return f"{self.average} {self.title}" if self.is_averaged else self.title

    def applies_to(self, model: Model) -> bool:
        """Values, matches and a mean over parts have only the metrics that apply to them."""
        has_nothing = model.scores is None and model.labels is None
        return has_nothing or (model.scores if self.uses_scores else model.labels) is not None

    def statistic(self, outputs: Outputs) -> Statistic:
        raise NotImplementedError

    @classmethod
    def statistics(cls, metrics: Sequence[Any], outputs: Outputs) -> dict[str, Statistic]:
        """A kind whose metrics can share work overrides this."""
        return {metric.name: metric.statistic(outputs) for metric in metrics}

    def details(self, outputs: Outputs) -> dict[str, Any]:
        """The fields of its `Estimate` that only this kind of metric has."""
        return {}

    def undefined(self, outputs: Outputs, reason: str) -> Statistic:
        problem = f"{capitalised(self.label)} is undefined{reason}."
        return Statistic(outputs.design, np.nan, self.bounds, problem)
