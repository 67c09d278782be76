"""JSON Lines and Parquet, whose columns come named."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from evalstats.files.header import SAMPLE_ROWS
from evalstats.files.source import UNNAMED, Source, spelling
from evalstats.files.text_column import TextColumn, as_cells, joined
from evalstats.support.errors import InputError
from evalstats.support.progress import track

_BLOCK_ROWS = 2**14
# Numbers keep their digits, as they would in a CSV file.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


class JsonLines(Source):
    """A nested field goes by its dotted path, such as `doc.id`."""

    def __init__(
        self, name: str, lines: Callable[[], Iterator[str]], expected: Collection[str]
    ) -> None:
        self.name, self._lines = name, lines
        keys = self._keys(SAMPLE_ROWS)
        if not expected or not set(map(spelling, expected)) <= set(map(spelling, keys)):
            keys = self._keys(None)
        if not keys:
            raise InputError(f"{name} is empty; it needs one JSON object on each line.")
        first, *others = (record for _, record in islice(self._records(), 2))
        if not others and any(isinstance(value, list) for value in first.values()):
            raise InputError(f"{name} holds one object of lists; write one object for each row.")
        super().__init__(name, keys)

    def _keys(self, n_records: int | None) -> list[str]:
        return list(
            {key: None for _, record in islice(self._records(), n_records) for key in record}
        )

    def _records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(self._lines(), 1):
            if not line.strip():
                continue
            try:
                record = _DECODER.decode(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise InputError(
                    f"{self.name}, row {number}: not a JSON object; JSON Lines has one whole "
                    "object on each line."
                )
            yield number, _flat(record)

    def _columns(self, positions: Sequence[int]) -> list[TextColumn]:
        keys, records = [self.headings[i] for i in positions], self._records()
        wanted = ((n, [_as_text(record.get(key)) for key in keys]) for n, record in records)
        numbers, blocks = [], []
        batches: Iterator[list[Any]] = iter(lambda: list(islice(wanted, _BLOCK_ROWS)), [])
        for batch in track(batches, f"Reading {self.name}"):
            numbers.append(np.array([number for number, _ in batch]))
            blocks.append(as_cells([cells for _, cells in batch]))
        rows = np.concatenate(numbers)
        return [
            TextColumn(self.name, key, joined(block[:, i] for block in blocks), rows)
            for i, key in enumerate(keys)
        ]


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    return "" if value is None else json.dumps(value)


class Parquet(Source):
    def __init__(self, name: str, file: Any) -> None:
        try:
            import pyarrow as pa
            from pyarrow import parquet
        except ImportError:
            raise InputError(
                f"{name} is a Parquet file, which needs the 'parquet' extra; add it with "
                "'python -m pip install pyarrow'."
            ) from None
        try:
            self._file = parquet.ParquetFile(file)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{name} cannot be read as Parquet: {error}") from None
        self._fields = self._file.schema_arrow.names
        # pandas stores consecutive ids as a description, not as a column.
        indexes = (self._file.schema_arrow.pandas_metadata or {}).get("index_columns", ())
        self._ranges = {
            each["name"]: np.arange(each["start"], each["stop"], each["step"])
            for each in indexes
            if isinstance(each, dict) and each["name"] and each["name"] not in self._fields
        }
        self._fields = [*self._ranges, *self._fields]
        names = (UNNAMED if each.startswith("__index_level_") else each for each in self._fields)
        super().__init__(name, list(names))

    def _columns(self, positions: Sequence[int]) -> list[TextColumn]:
        rows = np.arange(1, self._file.metadata.num_rows + 1)
        return [
            TextColumn(self.name, self.headings[i], joined(self._blocks(self._fields[i])), rows)
            for i in positions
        ]

    def _blocks(self, field: str) -> Iterator[Any]:
        import pyarrow as pa

        if field in self._ranges:
            yield as_cells(self._ranges[field])
            return
        try:
            for batch in self._file.iter_batches(columns=[field]):
                values = batch.column(0)
                if pa.types.is_nested(values.type):
                    yield as_cells(["" if v is None else str(v) for v in values.to_pylist()])
                else:
                    texts = values.cast(pa.string()).fill_null("")
                    yield as_cells(texts.to_numpy(zero_copy_only=False))
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"Column {field!r} of {self.name} cannot be read: {error}") from None
