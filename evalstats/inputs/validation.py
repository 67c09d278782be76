"""The truth and every model's output, checked against each other and coded as integers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evalstats.engine.design import Design
from evalstats.inputs.classes import (
    choose_positive,
    find_classes,
    in_order,
    read_declared,
    two_sides,
)
from evalstats.inputs.columns import Coded, Numbers, read_coded, read_numbers
from evalstats.inputs.predictions import Model, Predictions
from evalstats.inputs.score_matrix import read_matrix
from evalstats.inputs.scores import SCORE_TYPES, with_column, with_matrix, with_threshold
from evalstats.support.arrays import Column, Flags, Ints
from evalstats.support.errors import InputError, check_choice
from evalstats.support.limits import MAX_MODELS, MAX_TOTAL_COUNT
from evalstats.support.words import counted


@dataclass(frozen=True)
class RawModel:
    """One model's arguments as passed, with the names that messages should call them."""

    labels: Any = None
    scores: Any = None
    threshold: Any = None
    score_type: str | None = None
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


class Rows(NamedTuple):
    """What every call on predictions takes about its classes and rows."""

    pos_label: Any = None
    labels: Column | None = None
    groups: Column | None = None
    counts: Column | None = None
    drop_missing: bool = False


def validate(
    y_true: Column | None, models: Mapping[str, RawModel], rows: Rows, average: str | None = None
) -> Predictions:
    pos_label, labels, groups, counts, drop_missing = rows
    check_model_count(len(models))
    columns = _read_columns(y_true, models, groups, counts)
    index = _shared_index(columns.each())
    keep, n_dropped = _usable_rows(columns, drop_missing)
    skipped = {name: _n_skipped(columns, name) if n_dropped else 0 for name in models}
    if not keep.all():
        columns, index = columns.select(keep), index[keep]
    declared, truth = read_declared(labels), columns.truth
    classes = find_classes(truth, list(columns.labels.values()), declared)
    matrices = {
        name: read_matrix(scores, truth, declared, models[name].score_type)
        for name, scores in columns.scores.items()
        if scores.values.ndim == 2
    }
    implied = {
        name: matrix.largest(columns.scores[name]).select(np.ones(len(truth), bool))
        for name, matrix in matrices.items()
        if models[name].labels is None and models[name].threshold is None
    }
    classes = in_order(list({*classes, *(v for each in implied.values() for v in each.values)}))
    sides = None
    if (
        len(classes) > 2
        and average in (None, "binary")
        and (len(declared or ()) < 3 or pos_label is not None)
    ):
        sides = two_sides(classes, truth, pos_label)
    strays = [label for label in classes if sides and label not in sides]
    classes, positive = choose_positive(sides or classes, truth, pos_label)
    code_of = {label: code for code, label in enumerate([*classes, *strays])}

    def as_classes(column: Coded) -> Ints:
        return column.recode([code_of[value] for value in column.values])

    data = Predictions(
        classes=tuple(code_of),
        positive=None if positive is None else code_of[positive],
        truth=as_classes(truth),
        models={},
        design=Design(
            len(truth),
            columns.counts.values if columns.counts else None,
            _group_codes(columns.groups) if columns.groups else None,
        ),
        order=tuple(declared or (truth.categories if truth.is_ordered else None) or ()) or None,
        index=index,
        n_dropped=n_dropped,
    )
    notes = []
    if n_dropped:
        notes.append(f"Dropped {counted(n_dropped, 'row')} with a missing value, for all models.")
    built = {}
    for name, raw in models.items():
        predicted = implied.get(name, columns.labels.get(name))
        model = Model(
            None if predicted is None else as_classes(predicted),
            None,
            labels_are_implied=name in implied,
            n_skipped=skipped[name],
        )
        if name in matrices:
            model = with_matrix(data, model, matrices[name])
        elif name in columns.scores:
            model = with_column(data, model, columns.scores[name], raw.score_type)
        if raw.threshold is not None and model.labels is not None:
            notes.append(f"The threshold is not used for {name}, whose labels were given.")
        elif raw.threshold is not None:
            model = with_threshold(data, model, raw.threshold, columns.scores[name].precision)
        built[name] = model
    data = replace(data, models=built, notes=tuple(notes))
    return _without_strays(data) if strays else data


def _without_strays(data: Predictions) -> Predictions:
    """A prediction of neither class becomes the wrong one of the two."""
    models = {
        name: model
        if model.labels is None
        else replace(model, labels=np.where(model.labels > 1, 1 - data.truth, model.labels))
        for name, model in data.models.items()
    }
    return replace(data, classes=data.classes[:2], models=models, with_strays=data)


def _n_skipped(columns: _Columns, name: str) -> int:
    outputs = [each[name].missing for each in (columns.labels, columns.scores) if name in each]
    skipped = np.any(outputs, axis=0) & ~columns.truth.missing
    return int(np.nansum(columns.counts.values[skipped]) if columns.counts else skipped.sum())


def validate_correct(correct: Mapping[str, RawModel], rows: Rows) -> Predictions:
    """Models known only by whether each row was right."""
    columns = [read_numbers(raw.labels, raw.labels_name) for raw in correct.values()]
    for column in columns:
        other = ~np.isin(column.values, (0, 1)) & ~column.missing
        if other.any():
            row = int(np.argmax(other))
            raise InputError(
                f"{column.name} must hold 1 or True for right and 0 or False for wrong, but "
                f"{column.origin.row(row)} is {column.values[row]:g}."
            )
    truth = np.ones(len(_shared_index(columns)), np.int8)
    correct = {
        name: RawModel(Coded(c.origin, np.nan_to_num(c.values, nan=-1).astype(np.int8), [0, 1]))
        for name, c in zip(correct, columns, strict=True)
    }
    return replace(validate(truth, correct, rows), correct_only=True)


def check_correct_alone(*other_arguments: Any) -> None:
    if any(argument is not None for argument in other_arguments):
        raise InputError(
            "correct (--correct) takes the place of the truth, predictions, scores and classes; "
            "pass it alone, or leave it out."
        )


def check_model_count(n_models: int) -> None:
    if n_models > MAX_MODELS:
        raise InputError(f"There are {n_models:,} models; the limit is {MAX_MODELS}.")


def _read_columns(
    y_true: Any, models: Mapping[str, RawModel], groups: Column | None, counts: Column | None
) -> _Columns:
    columns = _Columns(read_coded(y_true, "y_true"))
    for name, raw in models.items():
        if raw.labels is None and raw.scores is None:
            raise InputError(
                f"There is nothing to evaluate; pass {raw.labels_name} (--pred) or "
                f"{raw.scores_name} (--score)."
            )
        if raw.score_type is not None:
            check_choice(raw.score_type, SCORE_TYPES, "score_type")
            if raw.scores is None:
                raise InputError(f"score_type describes {raw.scores_name} (--score); pass that.")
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
            codes = pd.factorize(
                np.append(*(np.asarray(i, object) for i in (index, indexed[0][1])))
            )
            differ = np.not_equal(*codes[0].reshape(2, -1))
            if not differ.any():
                continue
            row = int(differ.argmax())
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
