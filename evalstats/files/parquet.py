"""A Parquet file, or a folder of parts as Spark writes it. Columns keep their types."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evalstats.files.column import FileColumn
from evalstats.files.source import UNNAMED, Source, check_expansion
from evalstats.support.errors import InputError

# These keep a table's deleted rows in its folder.
_TABLE_LOGS = ("_delta_log", ".hoodie", "metadata")


class Parquet(Source):
    """A struct's field goes by its dotted path, such as `doc.id`."""

    def __init__(self, name: str, content: bytes | Path) -> None:
        from pyarrow import parquet

        if isinstance(content, Path) and any((content / log).is_dir() for log in _TABLE_LOGS):
            raise InputError(f"{name} is a Delta, Hudi or Iceberg table; export it as Parquet.")
        try:
            if isinstance(content, Path):
                self._file = parquet.ParquetDataset(content)
                schema, parts = self._file.schema, self._file.fragments
                self._n_rows = sum(part.metadata.num_rows for part in parts)
                self._size = sum(Path(part.path).stat().st_size for part in parts)
            else:
                self._file = parquet.ParquetFile(pa.BufferReader(content))
                schema, self._n_rows = self._file.schema_arrow, self._file.metadata.num_rows
                self._size = len(content)
        except (pa.ArrowException, OSError) as error:
            kind = "a folder of Parquet parts" if isinstance(content, Path) else "Parquet"
            raise InputError(f"{name} cannot be read as {kind}: {error}") from None
        # pandas stores consecutive ids as a description, which is stale if the table was sliced.
        self._ranges = {
            each["name"]: ids
            for each in (schema.pandas_metadata or {}).get("index_columns", ())
            if isinstance(each, dict) and each["name"] and each["name"] not in schema.names
            if len(ids := range(each["start"], each["stop"], each["step"])) == self._n_rows
        }
        self._paths = [*((str(each),) for each in self._ranges), *_paths(schema)]
        names = (".".join(path) for path in self._paths)
        super().__init__(name, [UNNAMED if n.startswith("__index_level_") else n for n in names])

    def _columns(self, positions: Sequence[int]) -> list[FileColumn]:
        check_expansion(self.name, self._size, 8 * self._n_rows * len(positions))
        stored = {self._paths[i][0] for i in positions} - set(self._ranges)
        try:
            table = self._file.read(sorted(stored))
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self.name} cannot be read as Parquet: {error}") from None
        columns, rows = [], pd.RangeIndex(1, self._n_rows + 1)
        for i in positions:
            top, *inner = self._paths[i]
            ids = self._ranges.get(top)
            values = table[top] if ids is None else pa.chunked_array([np.array(ids)])
            values = pc.struct_field(values, inner) if inner else values
            if pa.types.is_dictionary(values.type):
                values = values.cast(values.type.value_type)
            columns.append(FileColumn(self.name, self.headings[i], values, rows, is_typed=True))
        return columns


def _paths(fields: Any) -> Iterator[tuple[str, ...]]:
    for field in fields:
        inner = _paths(field.type) if pa.types.is_struct(field.type) else [()]
        yield from ((field.name, *path) for path in inner)
