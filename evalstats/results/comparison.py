"""Several models on one test set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from evalstats.engine.contrast import Contrast
from evalstats.inputs.predictions import Model, Predictions
from evalstats.methods.adjust import adjust_pvalues, judge, resamples_needed
from evalstats.methods.choosing import infer
from evalstats.metrics.definition import Outputs
from evalstats.metrics.lookup import find_metric
from evalstats.output import methods_section
from evalstats.output.describe import predictions
from evalstats.results import rows
from evalstats.results.base import Named
from evalstats.results.base_comparison import BaseComparison
from evalstats.results.estimates import Estimate, TestResult
from evalstats.results.evaluation import Evaluation, OnTestSet
from evalstats.results.labels import of_one_label
from evalstats.support.errors import InputError, check_choice
from evalstats.support.progress import track

if TYPE_CHECKING:
    from evalstats.results.breakdown import Breakdown


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Comparison(OnTestSet, BaseComparison):
    """Each model's evaluation, and the paired differences between models."""

    kind = "comparison"
    _describe, _write_methods = predictions.comparison, methods_section.comparison

    models: Mapping[str, Evaluation]
    #: Of three or more models, the best value, with an interval that allows for picking it.
    leader: Estimate | None
    #: With `by=`, the results for each part.
    by: "Breakdown | None" = None
    _settings: Any = field(compare=False)
    #: By metric, the test that all the models are equal.
    omnibus_tests: Mapping[str, TestResult]
    _data: Predictions = field(compare=False)

    @cached_property
    def estimates(self) -> Mapping[str, Mapping[str, Estimate]]:
        """Each metric's estimate for each model that has it."""
        models = self.models.items()
        by_metric = {
            metric: Named({name: each[metric] for name, each in models if metric in each}, "model")
            for metric in self._families
        }
        return Named(by_metric, "metric")

    def meets(self, verdict: str, *, every_part: bool = False) -> bool:
        """Whether every candidate reaches `verdict` against the baseline on the primary metric.

        On each other metric that was named, it must be non-inferior if there is a margin, and
        otherwise not worse. With `every_part`, that must hold in each part of `by` as well.
        """
        return not self.shortfalls(verdict, every_part=every_part)

    def shortfalls(self, verdict: str, *, every_part: bool = False) -> list[str]:
        if every_part and self.by is None:
            raise InputError("To require a verdict in every part, name the parts with by= (--by).")
        in_parts = self.by.shortfalls(verdict) if every_part and self.by is not None else []
        return super().shortfalls(verdict) + in_parts

    def to_frame(self) -> pd.DataFrame:
        """A row for each estimate and each difference, and with `by=` for each part's too."""
        frame = super().to_frame()
        return (
            frame if self.by is None else pd.concat([frame, self.by.to_frame()], ignore_index=True)
        )

    def disagreements(self, a: str, b: str) -> pd.DataFrame:
        """The rows that the two models label differently.

        `right` names the model that is right, and is missing where neither is.
        """
        for name in (a, b):
            self.models[name]._require_one_run()
        return rows.disagreements(self._data.as_written, str(a), str(b))

    def class_differences(self, a: str, b: str, metric: str = "recall") -> pd.DataFrame:
        """`a` minus `b` for each class against the rest, with p-values adjusted over classes."""
        data, names = self._data, (str(a), str(b))
        of_class, problems = of_one_label(find_metric(metric)), dict(data.by_label)
        if not problems:
            for name in names:
                self.models[name]._require_labels()
            check_choice(
                of_class.name, ("precision", "recall", "specificity", "f1"), "metric for one class"
            )
        options, classes = (
            self._families[self.primary].options,
            list(problems) or list(data.classes),
        )
        most, inferences = resamples_needed(len(classes), options.alpha, self.adjust), []
        for code, label in enumerate(track(classes, "Comparing classes")):
            two = problems.get(label) or _against_the_rest(data, code, names)
            first, second = (
                Outputs(two, name).statistics([of_class])[of_class.name] for name in names
            )
            contrast = Contrast.difference(first, second, data.paired_runs)
            inferences += infer([(contrast, ())], replace(options, most_resamples=most))
        frame = pd.DataFrame(
            [
                (each.estimate, each.low, each.high, each.method.name, each.pvalue)
                for each in inferences
            ],
            pd.Index(classes, name="class"),
            columns=["estimate", "low", "high", "method", "pvalue"],
        )
        frame["adjusted_pvalue"] = adjust_pvalues(frame["pvalue"], self.adjust)
        frame["verdict"] = [
            judge(inference, adjusted, options.alpha, of_class.direction, None)
            for inference, adjusted in zip(inferences, frame["adjusted_pvalue"], strict=True)
        ]
        return frame

    def _fields(self) -> dict[str, Any]:
        return (
            self._test_set_fields()
            | {"models": {name: model._model_fields() for name, model in self.models.items()}}
            | {"omnibus_tests": self.omnibus_tests, "leader": self.leader}
            | self._comparison_fields()
        )


def _against_the_rest(data: Predictions, code: int, names: Sequence[str]) -> Predictions:
    models = {name: Model((data.labels_of(name) == code).view(np.uint8), None) for name in names}
    truth, classes = (data.truth == code).view(np.uint8), ("the rest", data.classes[code])
    return replace(data, classes=classes, positive=1, truth=truth, models=models, with_strays=None)
