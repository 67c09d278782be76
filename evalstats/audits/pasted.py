"""A table as pasted from a paper, as plain cells in which ** marks bold."""

import re
from collections.abc import Iterator
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from evalstats.files.opening import STANDARD_INPUT, as_utf8, read_bytes, source_of
from evalstats.files.source import Source
from evalstats.files.table import read_all
from evalstats.support.errors import InputError

BOLD = "**"
Grid = list[list[str]]

_BRACED = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_TABULAR = re.compile(
    rf"\\begin\{{(?:tabular[x*]\}}\s*{_BRACED}|(?:tabular|longtable)\}})\s*(?:\[\w\])?\s*{_BRACED}"
)
_MARKDOWN_RULE = re.compile(r"(?m)^[ \t]*\|?[ \t]*:?-+:?[ \t]*(\|[ \t]*:?-+:?[ \t]*)+\|?[ \t]*\r?$")
_UNPRINTED = re.compile(
    r"\\(?:(?:top|mid|bottom)rule|addlinespace)(?:\[[^]]*\])?|\\(?:h(?:dash)?line|endhead)"
    r"|\\(?:cmidrule|cline|rowcolor|cellcolor|(?:text)?color|[vh]space|h?phantom|label|footnote|tnote"
    rf"|cite\w*|multirow\*?\s*{_BRACED})\*?(?:\([^)]*\)|\[[^]]*\])*\s*{_BRACED}"
)
_LATEX_BOLD = re.compile(r"\\(?:textbf|bf|bfseries|mathbf|bm|boldsymbol|boldmath)(?![a-zA-Z])")


def read_pasted(table: str | PathLike[str] | pd.DataFrame) -> Grid:
    """The header rows, and then the body."""
    if isinstance(table, pd.DataFrame):
        return _from_frame(table)
    if not isinstance(table, str | PathLike):
        raise InputError("table must be a path, the table's text or a data frame.")
    is_text = isinstance(table, str) and "\n" in table
    name = (
        "the table"
        if is_text
        else "standard input"
        if table == STANDARD_INPUT
        else str(Path(table))
    )
    data = str(table).encode() if is_text else read_bytes(table, name)
    if (grid := from_markup(name, data)) is not None:
        return grid
    return from_source(source_of(name, data, (), None))


def from_source(source: Source) -> Grid:
    cells = ([each.heading, *each.cells.to_pylist()] for each in read_all(source))
    return [[_marked(cell) for cell in row] for row in zip(*cells, strict=True)]


def from_markup(name: str, data: bytes) -> Grid | None:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf", b"PAR1")):
        return None
    text = as_utf8(name, data).decode()
    if _MARKDOWN_RULE.search(text):
        return _from_markdown(name, text)
    if _TABULAR.search(text) or re.search(r"&.*\\\\", text):
        return _from_latex(name, re.sub(r"(?<!\\)%.*", "", text))
    return None


def _marked(cell: str) -> str:
    """One cell of plain text, which may still hold markup."""
    return _latex_text(cell) if re.search(r"\\[a-z]|\$.*\$", cell) else cell


def _from_frame(frame: pd.DataFrame) -> Grid:
    if not isinstance(frame.index, pd.RangeIndex) and frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    header = [" ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in frame.columns]
    for heading, (_, column) in zip(header, frame.items(), strict=True):
        if any(isinstance(each, float) and each == each for each in column.tolist()):
            raise InputError(
                f"Column {heading!r} holds numbers, which lose the trailing zeros that give a "
                "figure's precision; pass text, exactly as printed."
            )
    rows = frame.to_numpy(object).tolist()
    return [header, *(["" if pd.isna(c) else _marked(str(c).strip()) for c in row] for row in rows)]


def _only_one(name: str, n_tables: int) -> None:
    if n_tables != 1:
        raise InputError(f"{name} holds {n_tables} tables that can be read; keep exactly one.")


def _from_markdown(name: str, text: str) -> Grid:
    from markdown_it import MarkdownIt

    tokens, grid = (
        MarkdownIt().enable("table").parse(re.sub(r"(?m)^[ \t]+", "", text)),
        list[list[str]](),
    )
    _only_one(name, sum(token.type == "table_open" for token in tokens))
    for before, token in pairwise(tokens):
        if token.type == "tr_open":
            grid.append([])
        elif before.type in ("th_open", "td_open"):
            parts: list[Any] = token.children or []
            is_bold = any(
                p.type == "strong_open" or p.content in ("<b>", "<strong>") for p in parts
            )
            cell = "".join(" " if p.content.startswith("<br") else p.content for p in parts)
            cell = re.sub(r"<sup>[^\xb1\u2191\u2193]*?</sup>|\[\^\w+\]|</?\w+>", "", cell)
            grid[-1].append(BOLD * is_bold + _marked(cell).strip())
    return grid


def _from_latex(name: str, text: str) -> Grid:
    # Cells that stack lines hold tables of their own.
    inner = r"\\begin\{tabular\}(?:\[\w\])?\{@\{\}\w@\{\}\}(.*?)\\end\{tabular\}"
    text = re.sub(inner, lambda match: "{" + match[1] + "}", text)
    _, *bodies = _TABULAR.split(text)
    _only_one(name, len(bodies) or 1)
    body = re.split(r"\\end\{(?:tabular|longtable)", bodies[0] if bodies else text)[0]
    grid: Grid = []
    for line in _split(_UNPRINTED.sub("", body), r"\\\\(?:\[[\d.-]+\w\w\])?|\\tabularnewline"):
        row: list[str] = []
        for cell in _split(line, "&"):
            span = re.match(rf"\s*\\multicolumn\s*\{{(\d{{1,3}})\}}\s*{_BRACED}", cell)
            row += [_latex_text(cell[span.end() :] if span else cell)] * int(span[1] if span else 1)
        grid += [row] * any(row)
    width = max(map(len, grid), default=0)
    return [row + [""] * (width - len(row)) for row in grid]


def _split(text: str, separator: str) -> Iterator[str]:
    """At the separators that lie outside all braces."""
    start = depth = 0
    for match in re.finditer(rf"({separator})|\\.|[{{}}]", text):
        depth += {"{": 1, "}": -1}.get(match[0], 0)
        if match[1] and depth <= 0:
            yield text[start : match.start()]
            start = match.end()
    yield text[start:]


def _latex_text(cell: str) -> str:
    from pylatexenc.latex2text import LatexNodes2Text

    is_bold = _LATEX_BOLD.search(cell) is not None
    cell = _LATEX_BOLD.sub("", cell).replace("\\\\", " ")
    cell = cell.replace(r"\textsubscript", "_").replace(r"\textsuperscript", "^")
    cell = re.sub(r"\\footnotemark(\[\d+\])?", "", cell)
    # A subscript after a figure is its spread, and so is the argument of a macro such as \std.
    cell = re.sub(
        r"(?<=[\d}])(\$?)(?:_|\\(?:std|sd|stdev))\{\s*\(?([\d.]+)\)?\s*\}", r"\1 \\pm \2", cell
    )

    def script(match: re.Match[str]) -> str:
        """Any other superscript is a footnote mark."""
        is_kept = re.search(r"\\pm|arrow|[\xb1\u2191\u2193]", match[2])
        return match[2] if is_kept else match[0] * (match[1] == "_")

    cell = re.sub(rf"(?<!\\)([_^])\s*({_BRACED}|\\[a-z]+|\S)", script, cell)
    text = " ".join(LatexNodes2Text().latex_to_text(cell).split())
    # A model's name may be a macro of the paper's own.
    if not text and (macro := re.fullmatch(r"[\s{]*\\([A-Za-z]+)[\s{}]*", cell)):
        text = macro[1]
    return BOLD * (is_bold and bool(text)) + text
