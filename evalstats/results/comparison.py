"""Several models on one test set."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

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
from evalstats.support.errors import check_choice
from evalstats.support.progress import track


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Comparison(OnTestSet, BaseComparison):
    """Each model's evaluation, and the paired differences between models."""

    kind = "comparison"
    _describe, _write_methods = predictions.comparison, methods_section.comparison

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

    def disagreements(self, a: str, b: str) -> pd.DataFrame:
        """The rows that the two models label differently.

        `right` names the model that is right, and is missing where neither is.
        """
        return rows.disagreements(self._data.as_written, str(a), str(b))

    def class_differences(self, a: str, b: str, metric: str = "recall") -> pd.DataFrame:
        """`a` minus `b` for each class against the rest, with p-values adjusted over classes."""
        data, of_class = self._data, find_metric(metric)
        self.models[str(a)]._require_labels()
        check_choice(
            of_class.name, ("precision", "recall", "specificity", "f1"), "metric for one class"
        )
        options = self._families[self.primary].options
        most = resamples_needed(len(data.classes), options.alpha, self.adjust)
        labels = data.labels_of(str(a)), data.labels_of(str(b))
        inferences = []
        for code, label in enumerate(track(data.classes, "Comparing classes")):
            models = {
                n: Model((each == code).view(np.uint8), None)
                for n, each in zip("ab", labels, strict=True)
            }
            truth = (data.truth == code).view(np.uint8)
            two = replace(data, classes=("the rest", label), positive=1, truth=truth, models=models)
            contrast = Contrast.difference(*(of_class.statistic(Outputs(two, n)) for n in "ab"))
            inferences += infer([(contrast, ())], replace(options, most_resamples=most))
        frame = pd.DataFrame(
            [
                (each.estimate, each.low, each.high, each.method.name, each.pvalue)
                for each in inferences
            ],
            pd.Index(data.classes, name="class"),
            columns=["estimate", "low", "high", "method", "pvalue"],
        )
        frame["adjusted_pvalue"] = adjust_pvalues(frame["pvalue"], self.adjust)
        frame["verdict"] = [
            judge(inference, adjusted, options.alpha, 1, None)
            for inference, adjusted in zip(inferences, frame["adjusted_pvalue"], strict=True)
        ]
        return frame

    def _fields(self) -> dict[str, Any]:
        return (
            self._test_set_fields()
            | {"models": {name: model._model_fields() for name, model in self.models.items()}}
            | {"omnibus_tests": self.omnibus_tests}
            | self._comparison_fields()
        )
