"""In a table of saved scores: which columns describe the rows, and which rows are not runs."""

import re
from typing import Any

import numpy as np
import pandas as pd

from evalstats.support.errors import InputError

_RUN_NAME = re.compile(
    r"((cv|outer|random|k)[ _.-]?)?"
    r"(run|fold|seed|rep|repeat|repetition|resample|split|trial|iter|iteration)"
    r"[ _.]?(id|idx|no|num|number|index|#)?|random_state|cv|id2?|index|unnamed: \d+|",
    re.IGNORECASE,
)
_DATASET_NAME = re.compile(r"(data[ _.]?set|task|benchmark)([ _.]?(id|name))?", re.IGNORECASE)
_DECORATED_FIGURE = re.compile(r"[+-]?[\d.,]+\s*(%|\*+|(±|\+/?-|\().*)?")
_SUMMARIES = re.compile(
    r"((macro|micro|weighted)[ _.-]?)?(mean|average|avg|median|total|overall|std|stdev|sd)\.?( .+)?"
    # In capitals, ALL is a leukaemia data set.
    r"|(?-i:[Aa]ll)( (data ?sets|tasks|folds|runs))?",
    re.IGNORECASE,
)
_ROW_NUMBERS = re.compile(r"index|unnamed: \d+|", re.IGNORECASE)


def is_run_name(name: Any) -> bool:
    return _RUN_NAME.fullmatch(str(name).strip()) is not None


def is_key_name(name: str) -> bool:
    """Whether a column so named describes the rows, even if it holds numbers."""
    return is_run_name(name) or _DATASET_NAME.fullmatch(name) is not None


def must_be_shared(name: str) -> bool:
    """Models may have their own seeds or run ids, but not their own folds or data sets."""
    return bool(_DATASET_NAME.fullmatch(name) or "fold" in name.casefold())


def is_text(column: pd.Series) -> bool:
    """Text throughout. Figures with a sign or a stray word among them are bad scores, not names."""
    if pd.api.types.is_numeric_dtype(column):
        return False
    values = column.dropna().astype(str).str.strip()
    figures = values.str.fullmatch(_DECORATED_FIGURE.pattern)
    return bool(
        len(values) and (figures | pd.to_numeric(values, errors="coerce").notna()).mean() < 0.5
    )


def is_whole(column: pd.Series) -> bool:
    return bool(pd.api.types.is_numeric_dtype(column) and (column.dropna() % 1 == 0).all())


def keys_of(frame: pd.DataFrame, key_column: str | None) -> list[str]:
    return [
        name for name in frame if name == key_column or is_key_name(name) or is_text(frame[name])
    ]


def refuse_counters(scores: pd.DataFrame) -> None:
    """A column of counts or row numbers, taken for a model, would lead the comparison."""
    whole = [name for name in scores if is_whole(scores[name])]
    others = scores.drop(columns=whole).abs()
    for name in whole if len(others.columns) else ():
        values = np.unique(scores[name].dropna())
        numbers_rows = len(values) > 2 and values[0] in (0, 1) and (np.diff(values) == 1).all()
        if numbers_rows or (len(values) and values[-1] > 1 >= others.max(axis=None)):
            raise InputError(
                f"Column {name!r} holds whole numbers, unlike the scores beside it; leave it out, "
                "or list the models with models= (--model)."
            )


def refuse_other_rows(keys: pd.DataFrame) -> None:
    """A row of averages, or of training scores, would count as one more run."""
    for name, column in [("the index", keys.index), *((repr(k), v) for k, v in keys.items())]:
        texts = [str(value).strip() for value in column.unique()]
        summary = next(filter(_SUMMARIES.fullmatch, texts), None)
        if summary is not None and len(texts) > 1:
            raise InputError(
                f"The row {summary!r} in {name} sums up the others; remove it, or if it does not, "
                "rename it."
            )
        if {"train", "training"} & set(map(str.casefold, texts)) and len(texts) > 1:
            raise InputError(
                f"{name} mixes training scores with others; keep the test scores (--where)."
            )
    for name in filter(is_key_name, keys):
        unnamed = keys[name].isna().to_numpy()
        if unnamed.any() and not unnamed.all():
            raise InputError(
                f"Row {unnamed.argmax()} (counting from 0) has no {name or 'name'}; fill it in, or "
                "remove the row if it sums up the others."
            )


def refuse_repeated_runs(keys: pd.DataFrame) -> None:
    """A log that was appended to twice would pass for twice the evidence."""
    keys = keys[[name for name in keys if not _ROW_NUMBERS.fullmatch(name)]]
    if any(map(is_run_name, keys)) and (repeated := keys.duplicated()).any():
        where = ", ".join(f"{key} {value}" for key, value in keys[repeated].iloc[0].items())
        raise InputError(
            f"There is more than one row for {where}; keep one, or give each run its own number."
        )


def in_natural_order(column: pd.Series) -> pd.Series:
    """A sort key under which Fold2 comes before Fold10."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    return column.astype(str).str.replace(r"\d+", lambda digits: digits[0].zfill(12), regex=True)


def repeat_of_each_row(keys: pd.DataFrame) -> Any:
    """For 5x2cv: the key that has five values twice each, or caret's Rep1 to Rep5; else None."""
    for column in [*(keys[name] for name in keys), keys.index.to_series()]:
        named = column.astype(str).str.extract(r"(?i)rep\D*(\d+)")[0]
        for candidate in (column, named):
            if candidate.value_counts().tolist() == [2] * 5:
                return pd.factorize(candidate)[0]
    return None
