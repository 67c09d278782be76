"""From a path, or standard input, to the `Source` for its format."""

import gzip
import sys
import zlib
from collections.abc import Collection, Iterator
from io import BytesIO, TextIOWrapper
from itertools import chain
from os import PathLike, fspath
from pathlib import Path

from evalstats.files.delimited import open_delimited
from evalstats.files.records import JsonLines, Parquet
from evalstats.files.source import Source
from evalstats.files.workbook import open_workbook
from evalstats.support.errors import InputError

STANDARD_INPUT = "-"
_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1\x15"
# Tried in this order, after any byte order mark.
_ENCODINGS = ["utf-8", "windows-1252"]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_source(
    path: str | PathLike[str], expected: Collection[str] = (), sheet: str | None = None
) -> Source:
    """The format is told from the content. `expected` names help to find the header."""
    name = "standard input" if path == STANDARD_INPUT else fspath(path)
    try:
        data = sys.stdin.buffer.read() if path == STANDARD_INPUT else Path(path).read_bytes()
        data = gzip.decompress(data) if data.startswith(_GZIP) else data
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"Cannot read {name}: {getattr(error, 'strerror', None) or error}."
        ) from None
    if data.startswith(_PARQUET):
        return Parquet(name, BytesIO(data))
    if data.startswith(_WORKBOOKS):
        return open_workbook(name, data, expected, sheet)
    encoding = _encoding(name, data)

    def lines() -> Iterator[str]:
        text = TextIOWrapper(BytesIO(data), encoding, newline="")
        return chain([text.readline().removeprefix("\ufeff")], text)

    first = next((line.strip() for line in lines() if line.strip()), "")
    if "\x00" in first:
        raise InputError(f"{name} holds binary data, not a table; save it as CSV in UTF-8.")
    if first.startswith(("{", "[{")) or first == "[":
        return JsonLines(name, lines, expected)
    return open_delimited(name, lines, expected)


def _encoding(name: str, data: bytes) -> str:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data or b" ", user_encodings=_ENCODINGS)
    encoding = str(text.original_encoding)
    if text.contains_replacement_characters or not encoding.startswith((*_ENCODINGS, "utf-16")):
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8.")
    return encoding
