"""A matrix of 0 and 1 as the truth: each column is a problem of two classes on the same rows."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from evalstats.inputs.columns import Coded, Numbers, read_numbers
from evalstats.inputs.models import RawModel
from evalstats.inputs.per_item import check_zeros_and_ones
from evalstats.inputs.predictions import Model, Predictions
from evalstats.inputs.rows import Rows, align
from evalstats.inputs.scores import with_column, with_threshold
from evalstats.support.errors import InputError
from evalstats.support.limits import MAX_LABELS
from evalstats.support.words import attributed, listing

_INDICATORS = "0 or 1 for each label"


def is_multilabel(y_true: Any) -> bool:
    if isinstance(y_true, Coded | Numbers):
        return isinstance(y_true, Numbers)
    shape = getattr(y_true, "shape", None)
    if shape is None and isinstance(y_true, list | tuple) and y_true:
        shape = len(y_true), *np.shape(y_true[0])
    return shape is not None and len(shape) == 2 and shape[1] > 1


def read_multilabel(y_true: Any, models: Mapping[str, RawModel], rows: Rows) -> Predictions:
    if rows.pos_label not in (None, 1):
        raise InputError("In a matrix of labels 1 is positive; leave pos_label (--positive) out.")
    if getattr(y_true, "shape", (0, 0))[1] > MAX_LABELS:
        raise InputError(f"There are {y_true.shape[1]:,} labels; the limit is {MAX_LABELS:,}.")
    truth = _matrix(y_true, "y_true")
    check_zeros_and_ones(truth, _INDICATORS)
    names: list[Any] = truth.headings or list(range(truth.values.shape[1]))
    is_named = names != list(range(len(names)))
    if rows.labels is not None:
        listed = list(np.asarray(rows.labels, object))
        if len(listed) != len(names) or (is_named and listed != names):
            raise InputError(f"labels must name the columns of y_true in order: {listing(names)}.")
        names = listed
    outputs = {
        name: [
            None if given is None else _like(_matrix(given, called), names, is_named)
            for given, called in ((raw.labels, raw.labels_name), (raw.scores, raw.scores_name))
        ]
        for name, raw in models.items()
    }
    for predicted, _ in outputs.values():
        if predicted is not None:
            check_zeros_and_ones(predicted, _INDICATORS)
    truth, columns, skipped, facts = align(truth, outputs, rows)
    thresholds = {name: _thresholds(raw.threshold, names) for name, raw in models.items()}
    by_label = {}
    for i, label in enumerate(names):
        one = Predictions(
            classes=(0, 1),
            positive=1,
            truth=truth.values[:, i].astype(np.uint8),
            models={},
            **facts,
        )
        built = {
            name: _of_label(one, i, columns[name], models[name], thresholds[name][i])
            for name in models
        }
        by_label[label] = replace(one, models=built, parts=None, folds=None, notes=())
    whole, notes, uneven = {}, list(facts["notes"]), {}
    for name, first in by_label[names[0]].models.items():
        exact = None
        if first.labels is not None:
            exact = np.all(
                [each.models[name].labels == each.truth for each in by_label.values()], axis=0
            )
            if thresholds[name][0] is not None and first.threshold is None:
                notes.append(f"The threshold is not used for {name}, whose labels were given.")
        same = first.threshold if len(set(thresholds[name])) == 1 else None
        whole[name] = Model(
            None if exact is None else exact.view(np.uint8),
            first.scores,
            same,
            n_skipped=skipped[name],
        )
        if first.threshold is not None and same is None:
            uneven[name] = [f"The labels' thresholds are {listing(thresholds[name], most=20)}."]
    distinct = {note for (note,) in uneven.values()}
    notes += distinct if len(distinct) == 1 else attributed(uneven.items())
    ones = np.ones(len(truth), np.uint8)
    facts["notes"] = tuple(notes)
    return Predictions(
        classes=(0, 1),
        positive=1,
        truth=ones,
        models=whole,
        kind="multilabel",
        by_label=by_label,
        **facts,
    )


def _matrix(given: Any, name: str) -> Numbers:
    return read_numbers(given.toarray() if sparse.issparse(given) else given, name, matrix=True)


def _like(matrix: Numbers, names: list[Any], is_named: bool) -> Numbers:
    """Its columns in the truth's order: by name if both have names, and otherwise as they are."""
    headings = [str(each) for each in matrix.headings or ()]
    if is_named and headings not in ([], [str(number) for number in range(len(headings))]):
        if absent := [name for name in names if str(name) not in headings]:
            raise InputError(
                f"{matrix.name} has no column {listing(absent)}; name its columns as those of "
                "y_true, or pass an array in their order."
            )
        return replace(matrix, values=matrix.values[:, [headings.index(str(n)) for n in names]])
    if matrix.values.shape[1:] != (len(names),):
        raise InputError(
            f"y_true has a column for each of {len(names):,} labels, but {matrix.name} has shape "
            f"{matrix.values.shape}; for one class a row, pass y_true.argmax(axis=1)."
        )
    return matrix


def _thresholds(threshold: Any, names: list[Any]) -> list[Any]:
    if threshold is None or isinstance(threshold, Real):
        return [threshold] * len(names)
    if isinstance(threshold, Mapping) or (
        isinstance(threshold, pd.Series) and threshold.index.dtype.kind not in "iu"
    ):
        by_name = {str(key): value for key, value in threshold.items()}
        if set(by_name) == set(map(str, names)):
            return [by_name[str(name)] for name in names]
    elif np.shape(threshold) == (len(names),):
        return [float(each) for each in threshold]
    raise InputError(
        f"threshold must be one number, or one for each of the labels {listing(names)}."
    )


def _of_label(one: Predictions, i: int, outputs: list[Any], raw: RawModel, threshold: Any) -> Model:
    predicted, scores = outputs
    model = Model(None if predicted is None else predicted.values[:, i].astype(np.uint8), None)
    if scores is None:
        return model
    model = with_column(
        one, model, replace(scores, values=scores.values[:, i]), raw.score_type or "independent"
    )
    if threshold is None or predicted is not None:
        return model
    return with_threshold(one, model, threshold, scores.precision)
