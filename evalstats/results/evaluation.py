"""One model on one test set."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evalstats.counts.cells import Cells, count_cells
from evalstats.counts.metrics import METRICS, Metric, metric_key
from evalstats.inference.curves import MOST_POINTS, curve_points
from evalstats.inference.per_class import per_class_intervals
from evalstats.inference.score_variance import score_statistics
from evalstats.inputs.options import Options
from evalstats.inputs.predictions import Predictions
from evalstats.results import rows
from evalstats.results.base import Result
from evalstats.results.estimates import Estimate, TestResult
from evalstats.support.arrays import Label
from evalstats.support.errors import InputError, UnknownName
from evalstats.support.version import __version__
from evalstats.support.words import listing


class OnTestSet:
    """The facts of the test set that a result rests on."""

    _data: Predictions

    @property
    def n(self) -> int:
        return self._data.n

    @property
    def class_sizes(self) -> dict[Label, int]:
        """The rows of each class in the truth; empty if only right or wrong is known."""
        sizes = zip(self._data.classes, self._data.class_sizes.tolist(), strict=True)
        return {} if self._data.marks_only else {label: int(size) for label, size in sizes}

    @property
    def pos_label(self) -> Label | None:
        data = self._data
        has_sides = len(data.classes) <= 2 or (
            len(data.true_classes) <= 2 and any(m.scores is not None for m in data.models.values())
        )
        return data.pos_label if has_sides and not data.marks_only else None

    @property
    def n_groups(self) -> int | None:
        """The number of clusters, if `groups` was given."""
        return self._data.n_groups

    @property
    def n_dropped(self) -> int:
        """The rows left out by `drop_missing`."""
        return self._data.n_dropped

    @property
    def skipped(self) -> dict[str, int]:
        """Of those rows, how many each model had no output for."""
        return {name: each.n_skipped for name, each in self._data.models.items() if each.n_skipped}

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

    name: str
    metrics: Mapping[str, Estimate]
    #: "nir", "majority" and, for two classes, "error_symmetry". They need labels.
    tests: Mapping[str, TestResult]
    #: Set when the labels were made from scores.
    threshold: float | None
    notes: tuple[str, ...]
    _data: Predictions = field(compare=False)
    _cells: Cells | None = field(compare=False)
    _options: Options = field(compare=False)
    _metrics: Mapping[str, Metric] = field(compare=False)
    _metrics_were_named: bool = False
    _nir_was_stated: bool = False

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __getitem__(self, metric: str) -> Estimate:
        name = metric_key(metric)
        if name not in self.metrics:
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
    def is_below_chance(self) -> bool:
        """Whether, in the labels or scores that the primary metric reads, guessing does better."""
        if self._metrics[self.primary].uses_scores:
            if "auc" in self:
                return self["auc"].estimate < 0.5
            auc = replace(METRICS["auc"], average=self._metrics[self.primary].average)
            ranks = self._data.ranks_of(self.name)
            return score_statistics(self._data, ranks, [auc])["auc"].estimate < 0.5
        if self._cells is None or self._data.marks_only:
            return False
        totals = self._cells.totals[0]
        at_random = totals.n / np.count_nonzero(totals.true)
        by_accuracy = self.primary in ("accuracy", "error_rate") and at_random < totals.n
        return bool(
            totals.agreement_beyond_chance < 0 or (by_accuracy and totals.n_correct < at_random)
        )

    @property
    def reported_tests(self) -> Mapping[str, TestResult]:
        """The tests that the printed forms show: none unless accuracy is among the metrics."""
        wanted = self._nir_was_stated or "accuracy" in self or "error_rate" in self
        return self.tests if wanted else {}

    @property
    def confidence_level(self) -> float:
        return self._options.confidence_level

    @property
    def primary(self) -> str:
        return next(iter(self.metrics))

    @property
    def has_labels(self) -> bool:
        """Whether the predicted classes are known, as the confusion table needs."""
        return self._cells is not None and not self._data.marks_only

    @property
    def has_scores(self) -> bool:
        return self._data.models[self.name].scores is not None

    @property
    def confusion(self) -> pd.DataFrame:
        """Counts, with a row for each true class and a column for each predicted class."""
        cells, classes = self._cells_as_written()
        table = np.zeros((cells.n_classes, cells.n_classes), np.int64)
        table[cells.truth, cells.predicted[0]] = cells.count
        truth, predicted = (classes.rename(n) for n in ("truth", "predicted"))
        return pd.DataFrame(table, truth, predicted)

    @property
    def confusion_cells(self) -> pd.DataFrame:
        """The occupied cells of the confusion table: `truth`, `predicted` and `count`."""
        cells, classes = self._cells_as_written()
        return pd.DataFrame(
            {
                "truth": classes.take(cells.truth),
                "predicted": classes.take(cells.predicted[0]),
                "count": cells.count.astype(np.int64),
            }
        )

    @property
    def per_class(self) -> pd.DataFrame:
        """Precision, recall, specificity and F1 of each class against the rest, with intervals."""
        return self._per_class.copy()

    @cached_property
    def _per_class(self) -> pd.DataFrame:
        columns = per_class_intervals(self._require_cells(), self._options)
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

    def _require_cells(self) -> Cells:
        self._data.labels_of(self.name)
        if self._cells is None or self._data.marks_only:
            raise InputError("Only right or wrong is known for each row, not its classes.")
        return self._cells

    def _cells_as_written(self) -> tuple[Cells, pd.Index]:
        cells, data = self._require_cells(), self._data.as_written
        if data is not self._data:
            cells = count_cells(data, data.labels_of(self.name))
        return cells, pd.Index(data.classes)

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
