"""A column of a file, still as text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evalstats.support.arrays import Ints
from evalstats.support.errors import InputError

TEXT = np.dtypes.StringDType()
_BLOCK = 2**18


@dataclass(frozen=True, eq=False)
class TextColumn:
    file: str
    heading: str
    #: A NumPy string array, which needs a quarter of the memory of Python strings.
    cells: Any
    #: Each cell's row as an editor or spreadsheet numbers it.
    rows: Ints
    #: The file's separator suggests that a comma in a number is a decimal mark.
    decimal_commas: bool = False

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def name(self) -> str:
        return f"column {self.heading!r} of {self.file}"

    def take(self, positions: Any) -> "TextColumn":
        cells, rows = self.cells[positions], self.rows[positions]
        return TextColumn(self.file, self.heading, cells, rows, self.decimal_commas)

    @cached_property
    def coded(self) -> tuple[Ints, list[str]]:
        """Each cell's place in the list of distinct texts, and that list."""
        codes = np.empty(len(self), np.int32)
        known: dict[str, int] = {}
        for start in range(0, len(self), _BLOCK):
            block, texts = pd.factorize(self.cells[start : start + _BLOCK].astype(object))
            lookup = np.array([known.setdefault(text, len(known)) for text in texts], np.int32)
            codes[start : start + _BLOCK] = lookup[block]
        return codes, list(known)

    def refusal(self, position: Any, problem: str) -> InputError:
        text = self.cells[position]
        shown = repr(text if len(text) <= 40 else text[:37] + "...")
        return InputError(
            f"{self.file}, row {self.rows[position]}, column {self.heading!r}: {shown} {problem}"
        )


def as_cells(texts: Sequence[str] | Any) -> Any:
    return np.strings.strip(np.array(texts, TEXT))


def joined(blocks: Iterable[Any]) -> Any:
    return np.concatenate([np.empty(0, TEXT), *blocks])
