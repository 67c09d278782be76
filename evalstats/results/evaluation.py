"""One model on one test set."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evalstats.engine.cells import Cells
from evalstats.inputs.options import Options
from evalstats.inputs.predictions import Predictions
from evalstats.methods.curves import MOST_POINTS, curve_points
from evalstats.methods.per_class import per_class_intervals
from evalstats.metrics.catalog import METRICS
from evalstats.metrics.definition import Metric, Outputs
from evalstats.metrics.lookup import match_name
from evalstats.output import methods_section
from evalstats.output.describe import predictions
from evalstats.results import rows
from evalstats.results.base import Named, Result
from evalstats.results.estimates import Estimate, TestResult
from evalstats.results.guessing import all_tests
from evalstats.support.arrays import Label
from evalstats.support.errors import InputError, UnknownName
from evalstats.support.version import __version__
from evalstats.support.words import listing


class OnTestSet:
    """The facts of the test set that a result rests on."""

    _data: Predictions

    @property
    def _evaluations(self) -> "list[Evaluation]":
        return [self] if isinstance(self, Evaluation) else list(vars(self)["models"].values())

    @property
    def n(self) -> int:
        return self._data.n

    @property
    def class_sizes(self) -> dict[Label, int]:
        """The rows of each class in the truth; empty if only right or wrong is known."""
        sizes = zip(self._data.classes, self._data.class_sizes.tolist(), strict=True)
        return {} if self._data.correct_only else {label: int(size) for label, size in sizes}

    @property
    def pos_label(self) -> Label | None:
        data = self._data
        has_sides = len(data.classes) <= 2 or (
            len(data.true_classes) <= 2 and any(m.scores is not None for m in data.models.values())
        )
        return data.pos_label if has_sides and not data.correct_only else None

    @property
    def n_groups(self) -> int | None:
        """The number of clusters, if `groups` was given."""
        return self._data.design.n_groups

    @property
    def n_dropped(self) -> int:
        """The rows left out by `drop_missing`."""
        return self._data.n_dropped

    @property
    def skipped(self) -> dict[str, int]:
        """Of those rows, how many each model had no output for."""
        return {name: each.n_skipped for name, each in self._data.models.items() if each.n_skipped}

    @property
    def caveats(self) -> list[str]:
        """What a reader of the headline alone must know about how it was reached."""
        whose = [f"{name} has no output for {n:,}" for name, n in self.skipped.items()]
        sentence = (
            f"This leaves out {self.n_dropped:,} of {self.n + self.n_dropped:,} rows with a "
            f"missing value{': ' * bool(whose)}{listing(whose, show=str)}."
        )
        return [sentence] if self.n_dropped else []

    def _test_set_fields(self) -> dict[str, Any]:
        return {
            "evalstats_version": __version__,
            "n": self.n,
            "classes": [{"label": label, "n": size} for label, size in self.class_sizes.items()],
            "pos_label": self.pos_label,
            "n_groups": self.n_groups,
            "n_dropped": self.n_dropped,
            "skipped": self.skipped,
        }


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Evaluation(OnTestSet, Result, Mapping[str, Estimate]):
    """A model's metrics with intervals, and its tests against guessing."""

    kind = "evaluation"
    _describe, _write_methods = predictions.evaluation, methods_section.evaluation

    name: str
    metrics: Mapping[str, Estimate]
    #: Set when the labels were made from scores.
    threshold: float | None
    notes: tuple[str, ...]
    _data: Predictions = field(compare=False)
    _outputs: Outputs = field(compare=False)
    _options: Options = field(compare=False)
    _metrics: Mapping[str, Metric] = field(compare=False)
    _metrics_were_named: bool = False
    _stated_nir: float | None = None

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __getitem__(self, metric: str | Metric) -> Estimate:
        name = match_name(metric, self.metrics)
        if name is None:
            raise UnknownName(
                f"{metric!r} was not computed for {self.name!r}, which has "
                f"{listing(self.metrics, most=20)}; list it in metrics=, and pass the labels or "
                "scores that it needs."
            )
        return self.metrics[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.metrics)

    def __len__(self) -> int:
        return len(self.metrics)

    @cached_property
    def tests(self) -> Mapping[str, TestResult]:
        """ "nir", "majority" and, for two classes, "error_symmetry". They need labels."""
        if self._outputs.model.labels is None:
            return Named({}, "test")
        cells = self._outputs.table.cells
        return Named(all_tests(self._data, cells, self._options, self._stated_nir), "test")

    @property
    def reported_tests(self) -> Mapping[str, TestResult]:
        """The tests that the printed forms show: none unless accuracy is among the metrics."""
        of_accuracy = any(metric.from_correct for metric in self._metrics.values())
        return self.tests if of_accuracy or self._stated_nir is not None else {}

    @cached_property
    def below_chance(self) -> tuple[str, ...]:
        """Which of its "labels" and its "scores" do worse than guessing."""
        found, data = [], self._data
        if self.has_labels:
            table = self._outputs.table
            at_random = table.n / np.count_nonzero(table.true)
            by_accuracy = self._metrics[self.primary].from_correct and at_random < table.n
            if table.agreement_beyond_chance < 0 or (by_accuracy and table.n_correct < at_random):
                found.append("labels")
        if self.has_scores:
            auc = replace(
                METRICS["auc"], average="macro" if len(data.true_classes) > 2 else "binary"
            )
            known = self._metrics.get(auc.name) is not None and self._metrics[auc.name].uses_scores
            value = self[auc].estimate if known else self._outputs.statistics([auc])[auc.name].value
            found += ["scores"] * (value < 0.5)
        return tuple(found)

    @property
    def confidence_level(self) -> float:
        return self._options.confidence_level

    @property
    def primary(self) -> str:
        return next(iter(self.metrics))

    @property
    def has_labels(self) -> bool:
        """Whether the predicted classes are known, as the confusion table needs."""
        return self._outputs.model.labels is not None and not self._data.correct_only

    @property
    def has_scores(self) -> bool:
        return self._data.models[self.name].scores is not None

    @property
    def confusion(self) -> pd.DataFrame:
        """Counts, with a row for each true class and a column for each predicted class."""
        cells, classes = self._cells_as_written()
        table = np.zeros((cells.n_classes, cells.n_classes), np.int64)
        table[cells.truth, cells.output] = cells.mass
        truth, predicted = (classes.rename(n) for n in ("truth", "predicted"))
        return pd.DataFrame(table, truth, predicted)

    @property
    def confusion_cells(self) -> pd.DataFrame:
        """The occupied cells of the confusion table: `truth`, `predicted` and `count`."""
        cells, classes = self._cells_as_written()
        return pd.DataFrame(
            {
                "truth": classes.take(cells.truth),
                "predicted": classes.take(cells.output),
                "count": cells.mass.astype(np.int64),
            }
        )

    @property
    def per_class(self) -> pd.DataFrame:
        """Precision, recall, specificity and F1 of each class against the rest, with intervals."""
        return self._per_class.copy()

    @cached_property
    def _per_class(self) -> pd.DataFrame:
        self._require_labels()
        table, tail = self._outputs.table, self._options.towards("two-sided").tail
        sizes = {
            "n": table.true[0].astype(np.int64),
            "n_predicted": table.predicted[0].astype(np.int64),
        }
        columns = sizes | per_class_intervals(table, tail)
        return pd.DataFrame(columns, pd.Index(self._data.classes, name="class"))

    def roc_curve(self, label: Any = None, *, max_points: int = MOST_POINTS) -> pd.DataFrame:
        """`threshold`, `fpr` and `tpr`, each rate with pointwise `_low` and `_high` limits.

        With more than two classes, `label` is the class to set against the rest. A longer curve
        is thinned evenly to `max_points`.
        """
        return self._curve(("fpr", "tpr"), label, max_points)

    def precision_recall_curve(
        self, label: Any = None, *, max_points: int = MOST_POINTS
    ) -> pd.DataFrame:
        """As `roc_curve`, for `recall` and `precision`."""
        return (
            self._curve(("recall", "precision"), label, max_points).iloc[1:].reset_index(drop=True)
        )

    def _curve(self, rates: tuple[str, str], label: Any, max_points: int) -> pd.DataFrame:
        scores, code = self._data.scores_for_class(self.name, label)
        return pd.DataFrame(
            curve_points(self._data, scores, code, rates, self._options, max_points)
        )

    def mistakes(self, top: int | None = None) -> pd.DataFrame:
        """The rows that the model gets wrong; if it has scores, the most confident first."""
        return rows.mistakes(self._data.as_written, self.name).iloc[:top]

    def _require_labels(self) -> None:
        self._data.labels_of(self.name)
        if self._data.correct_only:
            raise InputError("Only right or wrong is known for each row, not its classes.")

    def _cells_as_written(self) -> tuple[Cells, pd.Index]:
        self._require_labels()
        data = self._data.as_written
        outputs = self._outputs if data is self._data else Outputs(data, self.name)
        return outputs.table.cells, pd.Index(data.classes)

    def _model_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "threshold": self.threshold,
            "metrics": self.metrics,
            "tests": self.tests,
        }
        if self.has_labels:
            fields["confusion"] = self.confusion_cells.to_dict("records")
            if len(self._data.classes) > 2:
                fields["per_class"] = self._per_class.reset_index().to_dict("records")
        return fields

    def _fields(self) -> dict[str, Any]:
        return self._test_set_fields() | {
            "confidence_level": self.confidence_level,
            "primary_metric": self.primary,
            "models": {self.name: self._model_fields()},
            "differences": [],
            "notes": self.notes,
        }

    def to_frame(self) -> pd.DataFrame:
        """A row for each metric."""
        return pd.DataFrame(
            [vars(each) | {"model": self.name} for each in self.metrics.values()],
            columns=["model", "metric", "estimate", "low", "high", "confidence_level", "method"],
        )
