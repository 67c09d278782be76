"""Several models on one test set."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from evalstats.counts.cells import count_cells
from evalstats.counts.metrics import METRICS, canonical_name
from evalstats.inference.adjust import adjust_pvalues, judge
from evalstats.inference.per_class import CLASS_METRICS, per_class_differences
from evalstats.inputs.predictions import Predictions
from evalstats.results import rows
from evalstats.results.base import Named
from evalstats.results.estimates import Estimate, TestResult
from evalstats.results.evaluation import Evaluation, OnTestSet
from evalstats.results.pairs import Contest
from evalstats.support.errors import InputError, check_choice


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Comparison(OnTestSet, Contest):
    """Each model's evaluation, and the paired differences between models."""

    models: Mapping[str, Evaluation]
    #: By metric: Cochran's Q for accuracy and DeLong's chi-square for AUC.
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

    def metric_name(self, metric: str | None) -> str:
        return super().metric_name(metric and canonical_name(metric))

    def disagreements(self, a: str, b: str) -> pd.DataFrame:
        """The rows that the two models label differently.

        `right` names the model that is right, and is missing where neither is.
        """
        return rows.disagreements(self._data.as_written, str(a), str(b))

    def class_differences(self, a: str, b: str, metric: str = "recall") -> pd.DataFrame:
        """`a` minus `b` for each class against the rest, with p-values adjusted over classes."""
        name, data = canonical_name(metric), self._data
        if data.marks_only:
            raise InputError("Only right or wrong is known for each row, not its classes.")
        check_choice(name, CLASS_METRICS, "metric for one class")
        cells = count_cells(data, data.labels_of(str(a)), data.labels_of(str(b)))
        options = self._families[self.primary].options
        findings = per_class_differences(cells, METRICS[name], options, data.classes, self.adjust)
        frame = pd.DataFrame(
            [vars(each) for each in findings],
            pd.Index(data.classes, name="class"),
            columns=["estimate", "low", "high", "method", "pvalue"],
        )
        frame["adjusted_pvalue"] = adjust_pvalues(frame["pvalue"], self.adjust)
        frame["verdict"] = [
            judge(finding, adjusted, options.alpha, 1, None)
            for finding, adjusted in zip(findings, frame["adjusted_pvalue"], strict=True)
        ]
        return frame

    def _fields(self) -> dict[str, Any]:
        return (
            self._test_set_fields()
            | {"models": {name: model._model_fields() for name, model in self.models.items()}}
            | {"omnibus_tests": self.omnibus_tests}
            | self._contest_fields()
        )
