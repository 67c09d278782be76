"""The truth and every model's output, checked against each other and coded as integers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from evalstats.inputs.classes import find_classes, in_order, read_declared, settle_positive
from evalstats.inputs.columns import Coded, Numbers, read_coded, read_numbers
from evalstats.inputs.score_matrix import arrange_scores
from evalstats.support.arrays import Column, Flags, Floats, Ints, Label
from evalstats.support.errors import InputError, check_choice
from evalstats.support.limits import MAX_MODELS, MAX_TOTAL_COUNT
from evalstats.support.words import counted, listing


@dataclass(frozen=True, eq=False)
class Model:
    labels: Ints | None
    #: The positive class's score, or a column for each class that occurs in the truth.
    scores: Floats | None
    #: Set when the labels were made from the scores.
    threshold: float | None = None


@dataclass(frozen=True, eq=False)
class Predictions:
    classes: tuple[Label, ...]
    positive: int | None
    truth: Ints
    models: Mapping[str, Model]
    counts: Floats | None
    groups: Ints | None
    index: pd.Index
    n_dropped: int = 0
    #: Only right or wrong is known for each row: the truth is all 1, and a label 1 means right.
    marks_only: bool = False
    notes: tuple[str, ...] = ()

    @cached_property
    def class_sizes(self) -> Floats:
        return np.bincount(self.truth, self.counts, len(self.classes)).astype(np.float64)

    @cached_property
    def n_groups(self) -> int | None:
        return None if self.groups is None else int(self.groups.max()) + 1

    @property
    def n(self) -> int:
        return int(self.class_sizes.sum())

    @property
    def pos_label(self) -> Label | None:
        return None if self.positive is None else self.classes[self.positive]

    @property
    def true_classes(self) -> list[Label]:
        return [self.classes[code] for code in np.flatnonzero(self.class_sizes)]

    def require_positive(self) -> int:
        if self.positive is None:
            raise InputError(
                f"y_true holds {listing(self.true_classes)}; say which is positive with "
                "pos_label= (--positive)."
            )
        return self.positive

    def labels_of(self, name: str) -> Ints:
        check_choice(name, self.models, "model")
        labels = self.models[name].labels
        if labels is None:
            raise InputError(
                f"{name!r} has scores but no labels; add y_pred (--pred) or threshold= "
                "(--threshold)."
            )
        return labels

    def scores_of(self, name: str) -> Floats:
        check_choice(name, self.models, "model")
        scores = self.models[name].scores
        if scores is None:
            raise InputError(f"{name!r} has labels but no scores; add y_score (--score).")
        return scores

    def scores_for_class(self, name: str, label: Any) -> tuple[Floats, int]:
        """One class's scores and its code; for two classes, by default the positive one's."""
        scores, present = self.scores_of(name), self.true_classes
        if len(present) < 2:
            raise InputError(f"The truth holds only {present[0]!r}, so scores cannot be judged.")
        if scores.ndim == 1:
            if label is not None and label != self.pos_label:
                raise InputError(f"The scores are for {self.pos_label!r}; leave label= out.")
            return scores, self.require_positive()
        if label is None:
            raise InputError(f"Say which class to set against the rest: {listing(present)}.")
        check_choice(label, present, "class")
        return scores[:, present.index(label)], self.classes.index(label)


@dataclass(frozen=True)
class RawModel:
    """One model's arguments as passed, with the names that messages should call them."""

    labels: Column | None = None
    scores: Column | None = None
    threshold: Any = None
    labels_name: str = "y_pred"
    scores_name: str = "y_score"


@dataclass
class _Columns:
    truth: Coded
    labels: dict[str, Coded] = field(default_factory=dict)
    scores: dict[str, Numbers] = field(default_factory=dict)
    groups: Coded | None = None
    counts: Numbers | None = None

    def each(self) -> list[Coded | Numbers]:
        given = [self.truth, *self.labels.values(), *self.scores.values(), self.groups, self.counts]
        return [column for column in given if column is not None]

    def select(self, rows: Flags) -> "_Columns":
        return _Columns(
            self.truth.select(rows),
            {name: column.select(rows) for name, column in self.labels.items()},
            {name: column.select(rows) for name, column in self.scores.items()},
            self.groups and self.groups.select(rows),
            self.counts and self.counts.select(rows),
        )


def validate(
    y_true: Column,
    models: Mapping[str, RawModel],
    *,
    pos_label: Any = None,
    labels: Column | None = None,
    groups: Column | None = None,
    counts: Column | None = None,
    drop_missing: bool = False,
) -> Predictions:
    check_model_count(len(models))
    columns = _read_columns(y_true, models, groups, counts)
    index = _shared_index(columns.each())
    keep, n_dropped = _usable_rows(columns, drop_missing)
    if not keep.all():
        columns, index = columns.select(keep), index[keep]

    declared = read_declared(labels)
    classes = find_classes(columns.truth, list(columns.labels.values()), declared)
    classes, positive = settle_positive(classes, columns.truth, pos_label)
    code_of = {label: code for code, label in enumerate(classes)}

    def as_classes(column: Coded) -> Ints:
        return column.recode([code_of[value] for value in column.values])

    data = Predictions(
        classes=tuple(classes),
        positive=None if positive is None else code_of[positive],
        truth=as_classes(columns.truth),
        models={},
        counts=columns.counts.values if columns.counts else None,
        groups=_group_codes(columns.groups) if columns.groups else None,
        index=index,
        n_dropped=n_dropped,
    )
    notes = []
    if n_dropped:
        notes.append(f"Dropped {counted(n_dropped, 'row')} with a missing value, for all models.")
    built = {}
    for name, raw in models.items():
        model = Model(as_classes(columns.labels[name]) if name in columns.labels else None, None)
        if name in columns.scores:
            scores = arrange_scores(
                columns.scores[name],
                data.true_classes,
                declared,
                lambda: data.classes[data.require_positive()],
            )
            model = replace(model, scores=scores)
        if raw.threshold is not None and model.labels is not None:
            notes.append(f"The threshold is not used for {name}, whose labels were given.")
        elif raw.threshold is not None:
            model = _apply_threshold(data, model, raw.threshold, columns.scores[name].precision)
        built[name] = model
    return replace(data, models=built, notes=tuple(notes))


def validate_marks(marks: Mapping[str, RawModel], **row_options: Any) -> Predictions:
    """Models known only by whether each row was right."""
    columns = [read_numbers(raw.labels, raw.labels_name) for raw in marks.values()]
    for column in columns:
        other = ~np.isin(column.values, (0, 1)) & ~column.missing
        if other.any():
            row = int(np.argmax(other))
            raise InputError(
                f"{column.name} must hold 1 or True for right and 0 or False for wrong, but "
                f"{column.origin.row(row)} is {column.values[row]:g}."
            )
    truth = np.ones(len(_shared_index(columns)), np.int8)
    marks = {
        name: RawModel(Coded(c.origin, np.nan_to_num(c.values, nan=-1).astype(np.int8), [0, 1]))
        for name, c in zip(marks, columns, strict=True)
    }
    return replace(validate(truth, marks, **row_options), marks_only=True)


def check_marks_alone(*other_arguments: Any) -> None:
    if any(argument is not None for argument in other_arguments):
        raise InputError(
            "correct (--correct) takes the place of the truth, predictions, scores and classes; "
            "pass it alone, or leave it out."
        )


def check_model_count(n_models: int) -> None:
    if n_models > MAX_MODELS:
        raise InputError(f"There are {n_models:,} models; the limit is {MAX_MODELS}.")


def _read_columns(
    y_true: Column, models: Mapping[str, RawModel], groups: Column | None, counts: Column | None
) -> _Columns:
    columns = _Columns(read_coded(y_true, "y_true"))
    for name, raw in models.items():
        if raw.labels is None and raw.scores is None:
            raise InputError(
                f"There is nothing to evaluate; pass {raw.labels_name} (--pred) or "
                f"{raw.scores_name} (--score)."
            )
        if raw.labels is not None:
            columns.labels[name] = read_coded(raw.labels, raw.labels_name)
        if raw.scores is not None:
            columns.scores[name] = read_numbers(raw.scores, raw.scores_name, matrix=True)
    if groups is not None:
        columns.groups = read_coded(groups, "groups")
    if counts is not None:
        columns.counts = read_counts(counts, "counts")
    return columns


def read_counts(counts: Column, name: str, *, matrix: bool = False) -> Numbers:
    column = read_numbers(counts, name, matrix=matrix)
    values = column.values
    bad = ~np.isnan(values) & ((values < 0) | np.isinf(values) | (values != np.floor(values)))
    if bad.any():
        where = np.argwhere(bad)[0]
        raise InputError(
            f"{column.name} must say how many times each row occurred, but "
            f"{column.origin.row(where[0])} holds {values[tuple(where)]:g}; "
            "pass whole numbers from 0 up, not weights or shares."
        )
    if np.nansum(values) > MAX_TOTAL_COUNT:
        raise InputError(f"{column.name} adds up to more than the limit of {MAX_TOTAL_COUNT:,}.")
    return column


def _shared_index(columns: Sequence[Coded | Numbers]) -> pd.Index:
    first = columns[0]
    for column in columns:
        if len(column) != len(first):
            raise InputError(
                f"{first.name} has {counted(len(first), 'row')} but {column.name} has "
                f"{len(column):,}; pass the same rows, in the same order, in both."
            )
    indexed = [(c.name, c.origin.index) for c in columns if c.origin.index is not None]
    for name, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            row = int(np.argmax(np.asarray(index, object) != np.asarray(indexed[0][1], object)))
            raise InputError(
                f"{indexed[0][0]} and {name} have different pandas indexes from "
                f"row {row} (counting from 0), so their rows may be out of step; align them with "
                ".reindex(), or pair them by position with .to_numpy()."
            )
    return indexed[0][1] if indexed else pd.RangeIndex(len(first))


def _usable_rows(columns: _Columns, drop_missing: bool) -> tuple[Flags, int]:
    incomplete = np.zeros(len(columns.truth), bool)
    for column in columns.each():
        missing = column.missing
        if not drop_missing and missing.any():
            raise InputError(
                f"{column.name} has a missing value in "
                f"{column.origin.row(np.argmax(missing))}; fill it in, or drop "
                "such rows with drop_missing=True (--drop-missing)."
            )
        incomplete |= missing
    keep, n_dropped = ~incomplete, int(np.count_nonzero(incomplete))
    if columns.counts:
        keep &= columns.counts.values > 0
        n_dropped = int(np.nan_to_num(columns.counts.values[incomplete], nan=1).sum())
    if not keep.any():
        raise InputError("No rows are left: each has a missing value or a count of 0.")
    return keep, n_dropped


def _group_codes(groups: Coded) -> Ints:
    """Number the clusters by their ids, so that row order cannot matter."""
    if len(groups.values) < 2:
        raise InputError(
            f"{groups.name} holds one cluster, which says nothing of how clusters vary; "
            "pass two or more, or leave groups (--group) out."
        )
    code_of = {value: code for code, value in enumerate(in_order(groups.values))}
    return groups.recode([code_of[value] for value in groups.values])


def _apply_threshold(data: Predictions, model: Model, threshold: Any, precision: type) -> Model:
    if isinstance(threshold, bool) or not isinstance(threshold, Real) or np.isnan(float(threshold)):
        raise InputError(f"threshold must be a number, not {threshold!r}.")
    negatives = [code for code in np.flatnonzero(data.class_sizes) if code != data.positive]
    if model.scores is None or model.scores.ndim == 2:
        raise InputError(
            "A threshold needs two classes; with more, pass each row's predicted class as "
            "y_pred (--pred)."
        )
    if len(data.classes) < 2:
        raise InputError("A threshold needs a negative class; name both in labels= (--labels).")
    negative = negatives[0] if negatives else 0
    outcomes = np.array([negative, data.require_positive()], np.min_scalar_type(len(data.classes)))
    # A float32 score of 0.7 is below the float64 0.7, but should reach that threshold.
    with np.errstate(over="ignore"):
        cut = float(precision(float(threshold)))
    labels = outcomes.take((model.scores >= cut).view(np.uint8))
    return Model(labels, model.scores, float(threshold))
