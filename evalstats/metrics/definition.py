"""What a metric knows: its name, range, direction and inputs, and how to become a statistic."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from evalstats.engine.cells import Cells
from evalstats.engine.statistic import Bounds, Statistic
from evalstats.engine.table import Table
from evalstats.inputs.predictions import Model, Predictions
from evalstats.support.words import capitalised


class Outputs:
    """One model's rows, with the work that its metrics share."""

    def __init__(self, data: Predictions, name: str) -> None:
        self.data, self.name, self.model, self.design = data, name, data.models[name], data.design

    @cached_property
    def table(self) -> Table:
        data = self.data
        return Table(Cells(data.design, len(data.classes), data.truth, data.labels_of(self.name)))

    def statistics(self, metrics: Sequence["Metric"]) -> dict[str, Statistic]:
        found: dict[str, Statistic] = {}
        for kind in dict.fromkeys(type(metric) for metric in metrics):
            found |= kind.statistics([each for each in metrics if type(each) is kind], self)
        return found


@dataclass(frozen=True, eq=False)
class Metric:
    """A built-in metric, or one from `make_metric`. Pass it in `metrics=`."""

    name: str
    title: str
    _: KW_ONLY
    bounds: Bounds = (0.0, 1.0)
    #: 1 if higher is better, -1 if lower is, 0 if the metric only describes.
    direction: int = 1
    #: It sets one class against the rest, so it needs a positive class or an average.
    of_one_class: bool = False
    two_classes_only: bool = False
    #: It needs the order of the classes.
    is_ordinal: bool = False
    #: It needs only whether each row was right.
    from_correct: bool = False
    #: Its value for scores that know nothing, if one below that suggests they are reversed.
    chance: float | None = None
    average: str = "binary"
    beta: float | None = None

    reads: ClassVar[Literal["labels", "scores"]] = "labels"
    averages: ClassVar[tuple[str, ...]] = ("macro", "weighted")

    @property
    def uses_scores(self) -> bool:
        return self.reads == "scores"

    @property
    def is_averaged(self) -> bool:
        return self.of_one_class and self.average != "binary"

    @property
    def needs_positive(self) -> bool:
        return self.of_one_class and self.average == "binary"

    @property
    def label(self) -> str:
        return f"{self.average} {self.title}" if self.is_averaged else self.title

    def applies_to(self, model: Model) -> bool:
        return (model.scores if self.uses_scores else model.labels) is not None

    def statistic(self, outputs: Outputs) -> Statistic:
        raise NotImplementedError

    @classmethod
    def statistics(cls, metrics: Sequence[Any], outputs: Outputs) -> dict[str, Statistic]:
        """A kind whose metrics can share work overrides this."""
        return {metric.name: metric.statistic(outputs) for metric in metrics}

    def undefined(self, outputs: Outputs, reason: str) -> Statistic:
        problem = f"{capitalised(self.label)} is undefined{reason}."
        return Statistic(outputs.design, np.nan, self.bounds, problem)
