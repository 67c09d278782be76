"""A column of a file: as it was typed there, or else as text."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstats.support.arrays import Flags, Ints
from evalstats.support.errors import InputError


@dataclass(frozen=True, eq=False)
class FileColumn:
    file: str
    heading: str
    #: A chunked Arrow array.
    values: Any
    #: Each cell's row as an editor or spreadsheet numbers it; 0 for an item that the file lacks.
    rows: Any
    #: The file's separator suggests that a comma in a number is a decimal mark.
    decimal_commas: bool = False
    #: The file says what type the values have.
    is_typed: bool = False

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, position: Any) -> str:
        return str(self.cells[int(position)].as_py())

    @property
    def name(self) -> str:
        return f"column {self.heading!r} of {self.file}"

    @cached_property
    def cells(self) -> Any:
        """Arrow strings, trimmed, with "" for a missing value."""
        return _as_text(self.values) if self.is_typed else self.values

    def take(self, positions: Ints) -> "FileColumn":
        """The position -1 gives a missing value."""
        values = self.values.take(pa.array(positions, mask=positions < 0))
        rows = np.where(positions < 0, 0, np.asarray(self.rows)[positions])
        return replace(self, values=values if self.is_typed else values.fill_null(""), rows=rows)

    @cached_property
    def coded(self) -> tuple[Ints, list[str]]:
        """Each cell's place in the list of distinct texts, and that list."""
        values = self.values if pa.types.is_primitive(self.values.type) else self.cells
        coded = pc.dictionary_encode(values, "encode").combine_chunks()
        return coded.indices.to_numpy(), _as_text(coded.dictionary).to_pylist()

    def holds(self, pattern: str) -> Flags:
        return np.asarray(pc.match_substring_regex(self.cells, pattern))

    def equals(self, text: Any) -> Flags:
        """One text, or an array of them."""
        return np.asarray(pc.equal(self.cells, text))

    def refusal(self, position: Any, problem: str) -> InputError:
        text = self[position]
        shown = repr(text if len(text) <= 40 else text[:37] + "...")
        return InputError(
            f"{self.file}, row {self.rows[position]}, column {self.heading!r}: {shown} {problem}"
        )


def _as_text(values: Any) -> Any:
    kind = values.type
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType) or "binary" in str(kind):
        values = pa.array([_spelt(each) for each in values.to_pylist()], pa.string())
    texts = pc.utf8_trim_whitespace(values.cast(pa.string())).fill_null("")
    return texts if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([texts])


def _spelt(value: Any) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if value is None else str(value)


def as_cells(texts: Any) -> Any:
    return pa.chunked_array([pc.utf8_trim_whitespace(pa.array(texts, pa.string()))])
