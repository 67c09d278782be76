"""`read_table`: a whole file as a typed data frame."""

from collections.abc import Collection, Sequence
from os import PathLike
from typing import Any, Literal

import numpy as np
import pandas as pd

from evalstats.files.header import is_number
from evalstats.files.labels import NA_CHOICES, as_names
from evalstats.files.opening import open_source
from evalstats.files.source import Source, spelling
from evalstats.files.text_column import TextColumn
from evalstats.files.values import MISSING_NUMBERS, as_numbers
from evalstats.support.docstrings import documented
from evalstats.support.errors import InputError, check_choice

_SAMPLE = 200


@documented
def read_table(
    path: str | PathLike[str],
    *,
    columns: Sequence[str] | None = None,
    text: Collection[str] = (),
    na: Literal["label", "missing"] | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, JSON Lines (each also gzipped), a workbook or Parquet.

    Parameters
    ----------
    path : str or path
        The file, or "-" for standard input. Its format is told from its content.
    columns : list of str, optional
        Read only these, named in any letter case.
    text : list of str, optional
        Columns to keep as text. Others become numbers or booleans if all of their cells are.
    na : {"label", "missing"}, optional
        What "NA" and "NaN" mean among text. Without it they are refused.
    sheet : str, optional
        The worksheet of a workbook.

    Returns
    -------
    DataFrame
        A pandas data frame.

    References
    ----------
    Shafranovich (2005), RFC 4180: Common format for CSV files.

    Examples
    --------
    >>> read_table("examples/spambase/predictions.csv", columns=["truth"]).shape
    (1263, 1)
    """
    if na is not None:
        check_choice(na, NA_CHOICES, "meaning of NA")
    columns = [columns] if isinstance(columns, str) else columns
    text = [text] if isinstance(text, str) else text
    source = open_source(path, [*(columns or ()), *text], sheet)
    as_text = {source.headings[source.require(name)] for name in text}
    if columns is None:
        return typed_frame(read_all(source), as_text, na)
    read = source.read([source.require(name) for name in columns])
    return typed_frame(read, as_text, na).set_axis(list(dict.fromkeys(columns)), axis=1)


def read_all(source: Source) -> list[TextColumn]:
    for heading in filter(None, source.headings):
        source.find(heading)
    return source.read(range(len(source.headings)))


def typed_frame(
    columns: Sequence[TextColumn], text: Collection[str], na: str | None
) -> pd.DataFrame:
    """An unnamed first column is an index: kept if it holds names, and otherwise dropped."""
    values, index = {}, None
    for i, column in enumerate(columns):
        if column.heading:
            values[column.heading] = (
                _texts(column, na) if column.heading in text else _typed(column, na)
            )
        elif not values:
            if not mostly_numbers(column) and (column.cells != "").any():
                index = pd.Index(column.cells.tolist())
        elif (column.cells != "").any():
            values[f"Unnamed: {i}"] = _typed(column, na)
    return pd.DataFrame(values, index, copy=False)


def mostly_numbers(column: TextColumn) -> bool:
    sample = [each for each in column.cells[:_SAMPLE] if each.casefold() not in MISSING_NUMBERS]
    return 2 * sum(map(is_number, sample)) >= len(sample)


def _typed(column: TextColumn, na: str | None) -> Any:
    if not mostly_numbers(column) or _has_leading_zeros(column):
        return _texts(column, na)
    try:
        numbers = as_numbers(column)
    except InputError:
        texts = [text for text in column.coded[1] if text.casefold() not in MISSING_NUMBERS]
        if all(is_number(text) and text.count(".") < 2 for text in texts):
            raise
        return _texts(column, na or "missing")
    missing = np.isnan(numbers)
    if missing.all():
        return _texts(column, na or "missing")
    present = np.abs(numbers[~missing])
    if spelling(column.cells[missing.argmin()]) in ("true", "false") and present.max() <= 1:
        return pd.array(numbers, "boolean") if missing.any() else numbers.astype(bool)
    if present.max() >= 2**53:
        # Ids this long would merge as floating-point numbers.
        is_id = column.cells[~missing][present.argmax()].isdigit()
        return _texts(column, "missing") if is_id else numbers
    return numbers.astype(np.int64) if (numbers == np.floor(numbers)).all() else numbers


def _has_leading_zeros(column: TextColumn) -> bool:
    cells = column.cells[np.strings.startswith(column.cells, "0")]
    return bool((np.strings.isdigit(cells) & (np.strings.str_len(cells) > 1)).any())


def _texts(column: TextColumn, na: str | None) -> Any:
    codes, texts = column.coded
    present = as_names(column, na).codes >= 0
    return np.where(present, np.array(texts, object)[codes], np.array(None))
