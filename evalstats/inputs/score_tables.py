"""Saved scores, from runs or data sets, as a table with a column for each model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from evalstats.inputs import score_keys
from evalstats.inputs.columns import read_numbers
from evalstats.inputs.rivals import by_model
from evalstats.inputs.scikit_learn import scorer_column, unpack
from evalstats.support.errors import InputError, check_choice
from evalstats.support.words import listing

_MODEL_NAMES = ("model", "classifier", "algorithm", "method", "system")


@dataclass(frozen=True, eq=False)
class ScoreTable:
    #: NaN marks a missing score.
    scores: pd.DataFrame
    #: The columns that describe the rows, in step with `scores`.
    keys: pd.DataFrame
    label: str
    notes: tuple[str, ...]
    #: For a long table, the scores whose row is there but blank.
    blank: pd.DataFrame | None = None

    def where(self, row: int) -> str:
        named = [f"{key} {value}" for key, value in self.keys.iloc[row].items() if str(key)]
        index = self.scores.index
        if not named and not index.equals(pd.RangeIndex(len(index))):
            named = [repr(index.tolist()[row])]
        return ", ".join(named) or f"row {row} (counting from 0)"

    def refuse_missing(self, remedy: str) -> None:
        missing = np.argwhere(self.scores.isna().to_numpy())
        if len(missing):
            row, column = missing[0]
            raise InputError(
                f"{self.scores.columns[column]!r} has no score for {self.where(row)}; {remedy}."
            )

    def data_set_keys(self) -> list[str]:
        return [key for key in self.keys if not score_keys.is_run_name(key)]


def read_score_table(
    scores: Any,
    *,
    models: Sequence[str] | None,
    model_column: str | None,
    score_column: str | None,
    key_column: str | None = None,
    runs_are_named_once: bool = False,
) -> ScoreTable:
    scores, label = unpack(scores, score_column)
    frame = _as_frame(scores)
    if label is not None:
        table = _from_wide(frame, None, None, label)
    else:
        tested = scorer_column(frame, score_column)
        score_column = tested or score_column
        for name in (model_column, score_column, key_column):
            if name is not None:
                check_choice(name, frame.columns, "column")
        named = (
            name
            for name in frame
            if name.casefold() in _MODEL_NAMES and score_keys.is_text(frame[name])
        )
        model_column = model_column or next(named, None)
        if runs_are_named_once:
            score_keys.refuse_repeated_runs(frame[score_keys.keys_of(frame, model_column)])
        if model_column is None and (tested or score_column is None):
            table = _from_wide(frame, [tested] if tested else models, key_column, "score")
        else:
            table = _from_long(frame, model_column, score_column, key_column)
        if tested:
            table = replace(table, label=tested.removeprefix("test_"))
    if models is not None:
        table = replace(table, scores=table.scores[_known(models, table.scores)])
    return _checked(table)


def _as_frame(scores: Any) -> pd.DataFrame:
    if isinstance(scores, pd.DataFrame):
        if not scores.columns.is_unique:
            by_model(scores, "scores")
        named_index = any(name is not None for name in scores.index.names)
        frame = scores.rename(columns=str)
        return frame.reset_index() if named_index and not _index_is_repeated(frame) else frame
    if not (isinstance(scores, Mapping) or hasattr(scores, "columns")):
        values = read_numbers(scores, "scores", matrix=True).values
        return pd.DataFrame(values, columns=["model"] if values.ndim == 1 else None).rename(
            columns=str
        )
    columns = by_model(scores, "scores")
    if all(isinstance(each, Mapping) for each in columns.values()):
        return pd.DataFrame(columns)
    indexes = [each.index for each in columns.values() if isinstance(each, pd.Series)]
    if any(not index.equals(indexes[0]) for index in indexes):
        raise InputError(
            "The series in scores have different pandas indexes, so their rows may be out of "
            "step; align them in one data frame, or pass .to_numpy() of each."
        )
    for name, column in columns.items():
        if np.ndim(column) != 1:
            raise InputError(f"scores[{name!r}] must be a list with one score for each run.")
    return pd.DataFrame({name: pd.Series(list(each)) for name, each in columns.items()})


def _index_is_repeated(frame: pd.DataFrame) -> bool:
    return any(name in frame.columns for name in frame.index.names)


def _known(models: Sequence[str], frame: pd.DataFrame) -> list[str]:
    names = [str(name) for name in ([models] if isinstance(models, str) else models)]
    for name in names:
        check_choice(name, frame.columns, "model")
    return list(dict.fromkeys(names))


def _numbers(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    columns = {name: read_numbers(frame[name], "scores").values for name in names}
    return pd.DataFrame(columns, frame.index)


def _from_wide(
    frame: pd.DataFrame, models: Sequence[str] | None, key_column: str | None, label: str
) -> ScoreTable:
    keys = score_keys.keys_of(frame, key_column)
    names = (
        [name for name in frame if name not in keys] if models is None else _known(models, frame)
    )
    keys = [key for key in keys if key not in names]
    numbering = [
        key for key in keys if key and not score_keys.is_text(frame[key]) and key != key_column
    ]
    notes = [f"Not taken for a model: {listing(numbering)}."] if numbering and not models else []
    scores = _numbers(frame, names)
    if models is None:
        score_keys.refuse_counters(scores)
    return ScoreTable(scores, frame[keys], label, tuple(notes))


def _from_long(
    frame: pd.DataFrame, model_column: str | None, score_column: str | None, key_column: str | None
) -> ScoreTable:
    if model_column is None:
        raise InputError(
            "score_column (--score) is for a table with a row for each model and run; name the "
            "column of models with model_column= (--model-column)."
        )
    keys = [
        key
        for key in score_keys.keys_of(frame, key_column)
        if key not in (model_column, score_column)
    ]
    candidates = [name for name in frame if name not in (*keys, model_column)]
    # Whatever its name, a column that gives each model the same whole numbers pairs their rows.
    keys += [
        name
        for name in candidates
        if name != score_column and _pairs_rows(frame, name, model_column)
    ]
    candidates = [name for name in candidates if name not in keys]
    if score_column is None and len(candidates) != 1:
        raise InputError(
            f"{model_column!r} names the models, but the scores could be in any of "
            f"{listing(candidates)}; say which with score_column= (--score). If those are data "
            "sets, transpose the table so that each model is a column."
        )
    score_column = score_column or candidates[0]
    if frame[model_column].isna().any():
        raise InputError(f"{model_column!r} has a missing model name; fill it in.")
    model = frame[model_column].astype(str).to_numpy()
    # A column that numbers the rows, or describes the model, cannot pair the models' scores.
    shared = [
        key for key in keys if frame.groupby(key, dropna=False)[model_column].nunique().max() > 1
    ]
    for key in keys if len(set(model)) > 1 else ():
        if key not in shared and (key == key_column or score_keys.must_be_shared(key)):
            raise InputError(
                f"No value of {key!r} has a score from two models; spell them alike for all."
            )
    shared = shared if len(set(model)) > 1 else keys
    rows = frame[shared].reset_index(drop=True)
    repeat = rows.groupby([model, *(rows[key] for key in shared)], dropna=False).cumcount()
    row = rows.groupby([repeat, *(rows[key] for key in shared)], dropna=False, sort=False).ngroup()
    values = read_numbers(frame[score_column], "scores").values
    wide = pd.DataFrame(
        {"row": row, "model": model, "score": values, "blank": np.isnan(values)}
    ).pivot(index="row", columns="model")
    first = rows[~row.duplicated()].reset_index(drop=True)
    if shared:
        # Runs that are named take the order of their names, whatever the order of the rows.
        order = first.sort_values(shared, kind="stable", key=score_keys.in_natural_order).index
        wide, first = wide.iloc[order], first.iloc[order].reset_index(drop=True)
    notes = ["Each model's scores are taken in the order given."] if repeat.any() else []
    wide, names = wide.reset_index(drop=True), list(dict.fromkeys(model))
    scores, blank = wide["score"][names].astype(float), wide["blank"].eq(True)
    return ScoreTable(scores, first, score_column, tuple(notes), blank)


def _pairs_rows(frame: pd.DataFrame, name: str, model_column: str) -> bool:
    values = (
        {tuple(np.sort(each)) for _, each in frame.groupby(model_column)[name]}
        if score_keys.is_whole(frame[name])
        else set()
    )
    return len(values) == 1 and frame[name].nunique() > 1 and frame[model_column].nunique() > 1


def _checked(table: ScoreTable) -> ScoreTable:
    score_keys.refuse_other_rows(table.keys)
    if not len(by_model(table.scores, "scores")):
        raise InputError("scores has no column of numbers; pass a column for each model.")
    infinite = np.argwhere(np.isinf(table.scores.to_numpy()))
    if len(infinite):
        row, column = infinite[0]
        raise InputError(
            f"{table.scores.columns[column]!r} has an infinite score for {table.where(row)}; "
            "correct it or rerun it."
        )
    return table
