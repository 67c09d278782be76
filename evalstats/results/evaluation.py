"""One model on one test set."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evalstats.counts.cells import Cells
from evalstats.counts.metrics import Metric, canonical_name
from evalstats.inference.curves import MOST_POINTS, curve_points
from evalstats.inference.per_class import per_class_intervals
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

    def _test_set_fields(self) -> dict[str, Any]:
        return {
            "evalstats_version": __version__,
            "n": self.n,
            "classes": [{"label": label, "n": size} for label, size in self.class_sizes.items()],
            "pos_label": self.pos_label,
            "n_groups": self.n_groups,
            "n_dropped": self.n_dropped,
        }


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Evaluation(OnTestSet, Result):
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

    def __getitem__(self, metric: str) -> Estimate:
        name = canonical_name(metric)
        if name not in self.metrics:
            raise UnknownName(
                f"{metric!r} was not computed for {self.name!r}, which has "
                f"{listing(self.metrics, most=20)}; list it in metrics=, and pass the labels or "
                "scores that it needs."
            )
        return self.metrics[name]

    def __contains__(self, metric: object) -> bool:
        return metric in self.metrics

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
        cells = self._require_cells()
        table = np.zeros((cells.n_classes, cells.n_classes), np.int64)
        table[cells.truth, cells.predicted[0]] = cells.count
        truth, predicted = (pd.Index(self._data.classes, name=n) for n in ("truth", "predicted"))
        return pd.DataFrame(table, truth, predicted)

    @property
    def confusion_cells(self) -> pd.DataFrame:
        """The occupied cells of the confusion table: `truth`, `predicted` and `count`."""
        cells, classes = self._require_cells(), pd.Index(self._data.classes)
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
        return rows.mistakes(self._data, self.name).iloc[:top]

    def _require_cells(self) -> Cells:
        self._data.labels_of(self.name)
        if self._cells is None or self._data.marks_only:
            raise InputError("Only right or wrong is known for each row, not its classes.")
        return self._cells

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
