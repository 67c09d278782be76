"""Rows of cells under a header, from delimited text or a worksheet."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np

from evalstats.files.header import SAMPLE_ROWS, Row, find_header, headings_of, is_blank
from evalstats.files.source import UNNAMED, Source
from evalstats.files.text_column import TextColumn, as_cells, joined
from evalstats.support.errors import InputError
from evalstats.support.progress import track
from evalstats.support.words import counted

# Small batches stay in the processor's cache and out of the garbage collector's way.
_BATCH_ROWS = 512
_BATCHES_IN_BLOCK = 64


class Grid(Source):
    def __init__(
        self,
        name: str,
        rows: Callable[[], Iterator[Row]],
        expected: Collection[str],
        *,
        decimal_commas: bool = False,
        may_have_row_names: bool = False,
    ) -> None:
        sample = list(islice(rows(), SAMPLE_ROWS))
        header = find_header(name, sample, expected)
        if header is None:
            raise InputError(f"{name} is empty; it needs a header and at least one row.")
        headings = headings_of(sample[header])
        body = [row for row in sample[header + 1 :] if not is_blank(row)]
        if may_have_row_names and _has_row_names(headings, body):
            headings.insert(0, UNNAMED)
        while not headings[-1] and all(is_blank(row[len(headings) - 1 :]) for row in body):
            headings.pop()
        super().__init__(name, headings)
        self._rows, self._header_row, self._decimal_commas = rows, header + 1, decimal_commas

    def _columns(self, positions: Sequence[int]) -> list[TextColumn]:
        blocks: list[list[Any]] = [[] for _ in positions]
        numbers = [np.empty(0, np.int64)]
        for block_numbers, texts in track(self._blocks(positions), f"Reading {self.name}"):
            numbers.append(block_numbers)
            for block, column in zip(blocks, texts, strict=True):
                block.append(as_cells(column))
        rows = np.concatenate(numbers)
        columns = [
            TextColumn(
                self.name, self.headings[i], joined(blocks.pop(0)), rows, self._decimal_commas
            )
            for i in positions
        ]
        _refuse_second_header(columns)
        return columns

    def _blocks(self, positions: Sequence[int]) -> Iterator[tuple[Any, list[list[str]]]]:
        batches = self._batches()
        while True:
            numbers, texts = [], [list[str]() for _ in positions]
            for batch_numbers, batch in islice(batches, _BATCHES_IN_BLOCK):
                numbers.append(batch_numbers)
                for column, position in zip(texts, positions, strict=True):
                    column += map(itemgetter(position), batch)
            if not numbers:
                return
            yield np.concatenate(numbers), texts

    def _batches(self) -> Iterator[tuple[Any, list[Row]]]:
        rows, done = islice(self._rows(), self._header_row, None), self._header_row
        width = len(self.headings)
        while batch := list(islice(rows, _BATCH_ROWS)):
            numbers = np.arange(done + 1, done + len(batch) + 1)
            done += len(batch)
            regular = set(map(len, batch)) == {width}
            if not (regular and all(map(str.strip, map(itemgetter(0), batch)))):
                keep = [self._is_data(*each) for each in zip(batch, numbers.tolist(), strict=True)]
                numbers, batch = numbers[keep], [batch[i] for i in np.flatnonzero(keep)]
            yield numbers, batch

    def _is_data(self, row: Row, number: int) -> bool:
        width = len(self.headings)
        if is_blank(row):
            # In a file of one column, pandas writes a missing value as a pair of quotes.
            return width == 1 and list(row) == [""]
        if len(row) < width or not is_blank(row[width:]):
            raise InputError(
                f"{self.name}, row {number}: ragged row of {counted(len(row), 'cell')}, where the "
                f"header (row {self._header_row}) has {width}. Complete or remove the row, and put "
                "quotes around any cell that holds the separator."
            )
        return True


def _has_row_names(headings: Sequence[str], body: Sequence[Row]) -> bool:
    """R's write.table gives the row names no heading at all."""
    return (
        bool(body)
        and all(len(row) == len(headings) + 1 for row in body)
        and any(row[-1].strip() for row in body)
        # Under a heading for ids, a last cell of bare digits is rather a split decimal comma.
        and not (headings[0].casefold().endswith("id") and all(row[-1].isdigit() for row in body))
        and len({row[0] for row in body}) == len(body)
    )


def _refuse_second_header(columns: Sequence[TextColumn]) -> None:
    named = [column for column in columns if column.heading]
    if len(named) < 2:
        return
    # The last column comes first, since joined files may leave a byte order mark in the first.
    repeats = np.flatnonzero(named[-1].cells == named[-1].heading)
    for column in named[:-1]:
        repeats = repeats[np.strings.lstrip(column.cells[repeats], "\ufeff") == column.heading]
    if len(repeats):
        raise named[0].refusal(repeats[0], "repeats the header; remove that row.")
