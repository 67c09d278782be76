"""Excel and OpenDocument workbooks."""

from collections.abc import Collection
from io import BytesIO
from itertools import islice
from typing import Any

from evalstats.files.grid import Grid
from evalstats.files.header import SAMPLE_ROWS, Row, is_blank, n_expected
from evalstats.support.errors import InputError, check_choice
from evalstats.support.words import listing


def open_workbook(name: str, data: bytes, expected: Collection[str], sheet: str | None) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        if sheet is not None:
            check_choice(sheet, book.sheet_names, f"sheet of {name}:")
        hidden = [s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible]
        titles = [each for each in book.sheet_names if each not in hidden]
        sheets = {
            title: book.get_sheet_by_name(title).to_python(skip_empty_area=False)
            for title in (titles if sheet is None else [sheet])
        }
    except CalamineError as error:
        raise InputError(f"{name} cannot be read as a workbook: {error}.") from None
    merits = {title: _merit(cells, expected) for title, cells in sheets.items()}
    if hidden and sheet is None and max(merits.values(), default=-1) < bool(expected):
        raise InputError(
            f"No visible sheet of {name} has the table. A hidden one ({listing(hidden)}) is read "
            "only if you name it with sheet= (--sheet)."
        )
    best = [title for title, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1 and merits[best[0]] >= 0:
        raise InputError(f"{name} has the sheets {listing(best)}; choose with sheet= (--sheet).")
    cells = sheets[best[0]]
    return Grid(name, lambda: map(_as_text, cells), expected)


def _merit(cells: list[list[Any]], expected: Collection[str]) -> int:
    """How many of the expected columns a sheet has; -1 if it is empty."""
    return max(
        (n_expected(row, expected) for row in map(_as_text, islice(cells, SAMPLE_ROWS)) if row),
        default=-1,
    )


def _as_text(cells: list[Any]) -> Row:
    row = [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in cells]
    return [] if is_blank(row) else row
