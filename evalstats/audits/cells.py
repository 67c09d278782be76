"""The models, columns and figures of a pasted table."""

import re
from fractions import Fraction
from typing import NamedTuple

from evalstats.audits.pasted import BOLD, Grid
from evalstats.inputs.models import check_model_count
from evalstats.support.errors import InputError
from evalstats.support.limits import MAX_PARTS

_NUMBER = r"(?:\d+(?:[.,]\d+)?|\.\d+)"
_FOOTNOTES = re.compile(
    r"[*\u2217\u2020\u2021\xa7\xb6\u22c6\u2605\xb9\xb2\xb3\u2070-\u2079\u1d43-\u1d5b]|\^\w"
)
_CELL = re.compile(
    rf"(?P<value>[+\-\u2212]?{_NUMBER})\s*(?P<percent>%?)\s*"
    rf"(?:(?:(?:\xb1|\+/?-)|\(\s*\xb1?)\s*(?P<spread>{_NUMBER})\s*%?\s*\)?)?"
    r"\s*(?:[\[(](?:[^()\[\]]*\d\s*(?:[,;\u2013-]|to)|\s*[+\-\u2212\u2191\u2193])[^()\[\]]*[\])]"
    r"|[\u2191\u2193]\s*[\d.]*)?"
)
_LIKE_A_FIGURE = re.compile(r"\W*\d+([.,]\d|\W*$|\s*[\xb1%(])|[\-\u2010-\u2015\u2212]+$")
# 1,234 may have a thousands comma, and 0.912(3) may mean a spread of 0.003.
_AMBIGUOUS = re.compile(r"(?<![\d.,])[1-9]\d{0,2},\d{3}(?!\d)|\.\d+\s*\(\d+\)")
_IN_UNITS = re.compile(r"\d\s?[A-Z]|\d[/x]\d|\d\s?m?s\b")
_MISSING = re.compile(r"[\-\u2010-\u2015\u2212/?]*|n/?a\.?|nan|undefined|oom", re.IGNORECASE)


class Printed(NamedTuple):
    """A number, and the values that would print as it."""

    value: Fraction
    low: float
    high: float

    @classmethod
    def of(cls, text: str) -> "Printed":
        text = text.replace(",", ".").replace("\N{MINUS SIGN}", "-")
        value, half = Fraction(text), Fraction(1, 2 * 10 ** len(text.partition(".")[2]))
        return cls(value, float(value - half), float(value + half))


class Cell(NamedTuple):
    #: The figure alone, with any percent sign.
    text: str
    mean: Printed
    spread: Printed | None
    is_bold: bool


def read_cells(grid: Grid) -> tuple[dict[str, dict[str, Cell]], list[str]]:
    """By column and then model; and the headings of the columns of text."""
    header, start = _header(grid)
    body = [
        row for row in grid[start:] if not all(_plain(c) in ("", _plain(row[0])) for c in row[1:])
    ]
    # Intervals may stand on a row of their own, under their estimates.
    body = [row for row in body if row[0] or not all(c[:1] in "[(" for c in row)]
    headings = [
        " ".join(dict.fromkeys(filter(None, map(_plain, each))))
        for each in zip(*header, strict=True)
    ]
    check_model_count(len(body))
    if len(headings) > MAX_PARTS:
        raise InputError(f"The table has {len(headings):,} columns; the limit is {MAX_PARTS}.")
    columns = list(zip(*body, strict=True))
    of_figures = [i for i, cells in enumerate(columns) if i and _holds_figures(cells)]
    of_text = [i for i in range(len(columns)) if i not in of_figures and any(columns[i])]
    if not (of_figures and of_text):
        raise InputError("The table needs a column of models' names, and one of figures.")
    models = _names([columns[i] for i in of_text])
    found: dict[str, dict[str, Cell]] = {}
    for i in of_figures:
        if (heading := headings[i] or f"column {i + 1}") in found:
            raise InputError(f"Two columns are both called {heading!r}; give each its own heading.")
        found[heading] = {}
        for model, text in zip(models, columns[i], strict=True):
            if cell := _cell(text):
                found[heading][model] = cell
            elif not _MISSING.fullmatch(_plain(text)):
                raise InputError(
                    f"For {model!r} in {heading!r}, {_plain(text)!r} is not a figure such as 91.2 "
                    "or 91.2 \N{PLUS-MINUS SIGN} 0.3 that reads one way; correct it, or write a "
                    "dash."
                )
    bold = [sum(cell.is_bold for cell in cells.values()) for cells in found.values()]
    if len(models) > 1 and len(bold) > 1 and sum(bold) == max(bold) == len(models):
        raise InputError(
            "All the bold is in one column, so the models seem to be the columns; transpose the "
            "table."
        )
    return found, [headings[i] for i in of_text[1:]]


def _header(grid: Grid) -> tuple[Grid, int]:
    """Its rows, and where the body starts: at a figure or a dash, readable or not."""
    starts = (i for i, row in enumerate(grid) if i and any(map(_LIKE_A_FIGURE.match, row[1:])))
    if (start := next(starts, None)) is None:
        raise InputError("The table has no row of figures under a header; models go in rows.")
    above = grid[start - 1][1:]
    # Under headings that span columns, whole numbers such as 40 and 100 are headings too.
    start += len(set(above)) < len(above) and all(c.isdigit() or not c for c in grid[start][1:])
    # A row with one text across it only names a section.
    rows = [r for i, r in enumerate(grid[:start]) if not i or len({*r} - {""}) > 1 or not r[0]]
    if rows[1:] and all(rows[-1][1:]):
        for i in range(2, len(rows[0])):
            rows[0][i] = rows[0][i] or rows[0][i - 1]
    return rows, start


def _plain(text: str) -> str:
    return " ".join(_FOOTNOTES.sub("", text).strip("_").split())


def _cell(text: str) -> Cell | None:
    if not (match := _CELL.fullmatch(_plain(text))) or _AMBIGUOUS.search(text):
        return None
    spread = match["spread"] and Printed.of(match["spread"])
    is_bold = text.startswith((BOLD, "__"))
    return Cell(
        match["value"] + match["percent"], Printed.of(match["value"]), spread or None, is_bold
    )


def _holds_figures(cells: tuple[str, ...]) -> bool:
    filled = [cell for cell in cells if not _MISSING.fullmatch(_plain(cell))]
    return 2 * sum(
        bool(_LIKE_A_FIGURE.match(cell) or _cell(cell)) and not _IN_UNITS.search(cell)
        for cell in filled
    ) >= max(len(filled), 1)


def _names(columns: list[tuple[str, ...]]) -> list[str]:
    """From as many columns of text as it takes to tell the rows apart."""
    ranks = all(_cell(cell) for cell in columns[0]) and len(columns) > 1
    names = [""] * len(columns[0])
    for column in columns[ranks:]:
        names = [f"{name} {_plain(cell)}".strip() for name, cell in zip(names, column, strict=True)]
        if all(names) and len(set(names)) == len(names):
            return names
    twice = next(name for name in names if not name or names.count(name) > 1)
    raise InputError(f"The model {twice!r} is missing or repeated; give each row its own name.")
