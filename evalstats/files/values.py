"""Text columns as numbers."""

import re
from typing import Any

import numpy as np

from evalstats.files.text_column import TEXT, TextColumn
from evalstats.support.arrays import Floats

#: How R, NumPy, pandas and spreadsheets write a missing value. Among text they could be labels.
MISSING_MARKS = frozenset({"na", "nan", "n/a", "#n/a", "<na>"})
MISSING_NUMBERS = MISSING_MARKS | {"", "none", "null", "\\n"}

_BLOCK = 2**16
_ONE_GROUP = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, '\xa0\u202f]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. '\xa0\u202f]\d{3})+(,\d*)?"),
}
_WORDS = dict.fromkeys(("true", "yes", "right", "correct"), "1") | dict.fromkeys(
    ("false", "no", "wrong", "incorrect"), "0"
)


def as_numbers(column: TextColumn) -> Floats:
    """NaN marks a missing value. Takes decimal commas, thousands marks, percentages, booleans."""
    numbers = _plain_numbers(column.cells)
    if numbers is not None:
        return numbers
    mark, percentages = _decimal_mark(column), _holds(column.cells, "%").any()
    numbers = np.empty(len(column))
    for start in range(0, len(column), _BLOCK):
        cells, block = column.cells[start : start + _BLOCK], None
        if not percentages and not (mark == "," and _holds(cells, ".").any()):
            block = _plain_numbers(np.strings.replace(cells, mark, "."))
        if block is None:
            texts = enumerate(cells.tolist(), start)
            block = np.array([_number(column, i, text, mark, percentages) for i, text in texts])
        numbers[start : start + _BLOCK] = block
    return numbers


def as_counts(column: TextColumn) -> Floats:
    """As `as_numbers`, but 1.000 is not quietly taken for one."""
    marked = np.flatnonzero(_holds(column.cells, ".") | _holds(column.cells, ","))
    for position in marked:
        if _ONE_GROUP.fullmatch(column.cells[position]):
            raise column.refusal(
                position, "could have a decimal or a thousands mark; write counts as plain digits."
            )
    return as_numbers(column)


def _holds(cells: Any, character: str) -> Any:
    return np.strings.find(cells, np.array(character, TEXT)) >= 0


def _plain_numbers(cells: Any) -> Floats | None:
    try:
        numbers: Floats = cells.astype(np.float64)
    except ValueError:
        return None
    # Python would read the id 1_2 as twelve.
    return None if _holds(cells, "_").any() else numbers


def _decimal_mark(column: TextColumn) -> str:
    """A comma, if some cell could mean nothing else by it."""
    with_comma = np.flatnonzero(_holds(column.cells, ","))
    for position in with_comma:
        text = column.cells[position].removesuffix("%").strip()
        if not _ONE_GROUP.fullmatch(text):
            return "." if _GROUPED["."].fullmatch(text) else ","
    if not len(with_comma) or _holds(column.cells, ".").any():
        return "."
    if column.decimal_commas:
        return ","
    raise column.refusal(
        with_comma[0], "could have a decimal or a thousands comma; use a point, or no comma."
    )


def _number(column: TextColumn, position: int, text: str, mark: str, percentages: bool) -> float:
    text = text.casefold().replace("\N{MINUS SIGN}", "-")
    if text in MISSING_NUMBERS:
        return np.nan
    is_percentage = text.endswith("%")
    text = _WORDS.get(text, text.removesuffix("%").strip())
    if mark == "," and "." in text and _ONE_GROUP.fullmatch(text):
        raise column.refusal(position, "could have a decimal or a thousands point; use one style.")
    if _GROUPED[mark].fullmatch(text):
        text = "".join(each for each in text if each.isdigit() or each in "+-" + mark)
    try:
        # Scaling the text, not the number, keeps 3% exactly equal to a threshold of 0.03.
        number = float(
            text.replace(",", ".", mark == ",").replace("_", "?") + "e-2" * is_percentage
        )
    except ValueError:
        raise column.refusal(position, "is not a number; correct it or leave it empty.") from None
    if percentages and not is_percentage and number != 0:
        raise column.refusal(position, "has no % sign, but other rows do; use one scale.")
    return number
