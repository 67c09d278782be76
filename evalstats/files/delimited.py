"""CSV, TSV and their relatives."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from evalstats.files.grid import Grid
from evalstats.files.header import SAMPLE_ROWS, Row, is_blank, is_number, n_expected
from evalstats.support.errors import InputError

Lines = Callable[[], Iterator[str]]

# In order of preference: a comma is the likeliest to be part of a cell.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_NO_SEPARATOR = "\x1f"
_DECIMAL_COMMA_NUMBER = re.compile(r"[+-]?\d+(,\d+)?([eE][+-]?\d+)?\s*%?|NA|NaN|-?Inf|\"\"")
_LARGEST_CELL = 2**31 - 1


def open_delimited(name: str, lines: Lines, expected: Collection[str]) -> Grid:
    # Harness files hold whole prompts, far beyond the module's default of 128 kB a cell.
    csv.field_size_limit(_LARGEST_CELL)
    sample = list(islice(lines(), SAMPLE_ROWS))
    separator = _choose_separator(sample, expected)
    if separator != " " and re.search(_padding(separator), "".join(sample)):
        lines = partial(_without_padding, lines, re.compile(_padding(separator)))
    if separator == _NO_SEPARATOR or separator not in "".join(sample):
        lines = partial(_without_padding, lines, re.compile(r"^[ \t]+(?=[\r\n]|$)"))
    quoted = any(line.startswith('"') for line in sample[1:3])
    return Grid(
        name,
        lambda: _rows(name, lines, separator),
        expected,
        decimal_commas=separator in (";", _NO_SEPARATOR),
        # With commas, one cell too many in every row is more likely an unquoted decimal comma.
        may_have_row_names=separator != "," or quoted,
    )


def _padding(separator: str) -> str:
    """Spaces between a closing quote and the end of its cell."""
    return rf'(?<=") +(?=[{re.escape(separator)}\r\n]|$)'


def _without_padding(lines: Lines, padding: re.Pattern[str]) -> Iterator[str]:
    return (padding.sub("", line) for line in lines())


def _rows(name: str, lines: Lines, separator: str) -> Iterator[Row]:
    # Strict parsing stops a stray quote from swallowing the rows after it.
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        yield from _unswallowed(name, reader) if separator == "\t" else reader
    except csv.Error as error:
        raise InputError(
            f"{name}, at or before line {reader.line_num}: a quotation mark is not closed, or text "
            f"follows it ({error}). Quote whole cells, and double any quotation mark inside one."
        ) from None


def _unswallowed(name: str, reader: Any) -> Iterator[Row]:
    """Tab-separated files often leave quotes bare, and two of those would merge whole rows."""
    line = 0
    for row in reader:
        if reader.line_num > line + 1 and any(
            "\n" in cell and cell.count("\t") >= (len(row) - 1) * cell.count("\n") > 0
            for cell in row
        ):
            raise InputError(
                f"{name}, line {line + 1}: a quotation mark opens a cell that swallows the rows up "
                f"to line {reader.line_num}; remove it, or quote the cell and double the mark."
            )
        line = reader.line_num
        yield row


def _choose_separator(sample: Sequence[str], expected: Collection[str]) -> str:
    lines = [line.strip() for line in sample if line.strip()]
    if _is_one_column_of_decimals(lines):
        return _NO_SEPARATOR

    def merit(separator: str) -> tuple[int, float]:
        reader = csv.reader(sample, delimiter=separator, skipinitialspace=True)
        rows = [row for row in reader if not is_blank(row)]
        if not rows:
            return 0, 0.0
        width, count = max(Counter(map(len, rows)).most_common(), key=lambda item: item[::-1])
        names_found = max(n_expected(row, expected) for row in rows)
        # Labels hold spaces, so only names or R's quoted cells show that spaces separate.
        if width == 1 or (separator == " " and not any('" "' in line for line in lines[:3])):
            return names_found, 0.001 * (separator == ",")
        return names_found, count / len(rows)

    return max(_SEPARATORS, key=merit)


def _is_one_column_of_decimals(lines: Sequence[str]) -> bool:
    """Numbers such as 0,25 under a heading with no comma in it."""
    header = max(
        (i for i, line in enumerate(lines) if not _DECIMAL_COMMA_NUMBER.fullmatch(line)),
        default=None,
    )
    if header is None or header > 10 or is_number(lines[header]):
        return False
    lone = not any(separator in lines[header] for separator in ",;\t")
    return lone and any("," in line for line in lines[header + 1 :])
