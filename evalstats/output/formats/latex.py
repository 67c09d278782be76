"""LaTeX tables in the booktabs style, sized for one column of two, or to span both."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from textwrap import wrap
from typing import NamedTuple

from evalstats.output.document import Best, Document, Number, Table, display_width, printable


class _Size(NamedTuple):
    command: str
    #: In points: the font's em, the space beside each column, and a line.
    em: float
    padding: float
    line: float


_SIZES = (
    _Size("small", 9.25, 4, 11),
    _Size("footnotesize", 8.5, 3, 9.5),
    _Size("scriptsize", 8, 2, 8),
)
# The article class, in points: a column of two, its one-column text, its two-column text.
_COLUMN, _TEXT, _TWO_COLUMNS = 229, 345, 469
# What is left of a page's height beside a long caption and a header.
_HEIGHT = 425
_WIDEST_NAME = 28
# In ems. A character of neither kind is taken as wide as an n, or if upper case, as an N.
_NARROW, _WIDE = " .,:;[]()/'!|ijlft", "mwMW%<=+-\N{PLUS-MINUS SIGN}@&#"
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r'\texttt{"}',
        "\N{PLUS-MINUS SIGN}": r"$\pm$",
        "\N{DAGGER}": r"$^\dagger$",
        "\N{DOUBLE DAGGER}": r"$^\ddagger$",
    }
)
# pdfLaTeX's default encoding lacks letters such as the ogonek and thorn.
_LATIN = r"\ifdefined\Umathchar\else\fontencoding{T1}\selectfont\fi"
# On a narrower page than two columns make, graphicx shrinks it to fit.
_SHRINK = (
    r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\box0}}\fi\fi"
    r"\usebox0"
)


def render(document: Document) -> str:
    tables = [piece for table in document.tables if table.rows for piece in _pieces(table)]
    comments = [r"Needs \usepackage{booktabs}."]
    if any(ord(character) > 0x17F for table in tables for character in table):
        comments.append("Non-Latin names need XeLaTeX or LuaLaTeX, and a font that has them.")
    comments += [escape(f"Note: {note}") for note in document.notes]
    return "".join(f"% {comment}\n" for comment in comments) + "\n".join(tables)


def escape(text: str) -> str:
    text = re.sub(r"-(?=-)", "-{}", printable(text).translate(_ESCAPES))
    # At the end of a wrapped line, the minus would read as the sign of the next cell.
    return text.replace(" - ", " $-$~")


def _cell(cell: str) -> str:
    text = re.sub(r"(?<![e\d])-", "$-$", cell).replace("<", "$<$").replace("%", r"\%")
    text = "".join(each if each.isascii() else each.translate(_ESCAPES) for each in text)
    if "\n" in text:
        text = _stacked(text.split("\n"))
    text = re.sub(r"\binf\b", r"$\\infty$", text)
    return rf"\textbf{{{text}}}" if isinstance(cell, Best) else text


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _stacked(lines: Sequence[str], align: str = "[t]{@{}r@{}}") -> str:
    return rf"\begin{{tabular}}{align}" + r"\\{}".join(lines) + r"\end{tabular}"


def _ems(text: str) -> float:
    """An estimate that errs towards too wide."""

    def of(c: str) -> float:
        if c.isdigit() or c in _NARROW:
            return 0.5 if c.isdigit() else 0.33
        return (
            0.95 if c in "mwMW" else 0.8 if c in _WIDE or c.isupper() else 0.54 * display_width(c)
        )

    return sum(map(of, text))


def _lines(cell: str, most: int = _WIDEST_NAME) -> list[str]:
    return cell.split("\n") if isinstance(cell, Number) else wrap(printable(cell), most) or [""]


def _heading(table: Table, column: int) -> list[str]:
    """Wrapped to the width of its column, but never within a usual word."""
    if not table.is_numeric(column):
        return _lines(table.header[column])
    body = max(len(line) for row in table.rows for line in _lines(row[column]))
    longest = max(map(len, table.header[column].split()), default=0)
    return _lines(table.header[column], max(body, min(longest, _WIDEST_NAME), 10))


def _width(table: Table, column: int, size: _Size) -> int:
    widths = [_ems(line) for line in _heading(table, column)]
    for row in table.rows:
        bold = 1.15 if isinstance(row[column], Best) else 1
        widths += [bold * _ems(line) for line in _lines(row[column])]
    return int(max(widths) * size.em + 2 * size.padding) + 1


def _pages(table: Table, size: _Size) -> Iterator[Table]:
    start = n_lines = 0
    for i, row in enumerate(table.rows):
        height = max(len(_lines(cell)) for cell in row)
        if n_lines and (n_lines + height) * size.line > _HEIGHT:
            yield replace(table, rows=table.rows[start:i])
            start, n_lines = i, 0
        n_lines += height
    yield replace(table, rows=table.rows[start:])


def _split(table: Table, size: _Size, room: int) -> list[Table]:
    widths = [_width(table, i, size) - 2 for i in range(len(table.header))]
    return [
        page for panel in table.panels(room - 2, widths.__getitem__) for page in _pages(panel, size)
    ]


def _pieces(table: Table) -> Iterator[str]:
    """A float cannot break across pages or shrink, so a large table becomes several."""
    shapes, room = [table], _TEXT
    if table.stands_alone:
        rows = [
            [type(c)(re.sub(r" (?=\[)", "\n", c)) if isinstance(c, Number) else c for c in row]
            for row in table.rows
        ]
        shapes, room = [table, replace(table, rows=rows)], _TWO_COLUMNS
    # The fewest floats; then the larger type; then each interval on its estimate's line.
    layouts = [(_split(shape, size, room), size) for size in _SIZES for shape in shapes]
    pieces, size = min(layouts, key=lambda layout: len(layout[0]))
    for i, piece in enumerate(pieces):
        caption = f"{table.title} (continued)." if i else f"{table.title}. {table.caption}".strip()
        yield _float(piece, caption, size)


def _float(table: Table, caption: str, size: _Size) -> str:
    columns = range(len(table.header))
    aligns = ["r" if table.is_numeric(i) else "l" for i in columns]

    def text(lines: Sequence[str], place: str, align: str) -> str:
        escaped = [escape(line) for line in lines]
        return _stacked(escaped, f"[{place}]{{@{{}}{align}@{{}}}}") if lines[1:] else escaped[0]

    body = [
        _row(
            _cell(c) if isinstance(c, Number) else text(_lines(c), "t", a)
            for c, a in zip(row, aligns, strict=True)
        )
        for row in table.rows
    ]
    spanner = [
        _row(["", rf"\multicolumn{{{len(columns) - 1}}}{{c}}{{{escape(table.spanner)}}}"]),
        rf"\cmidrule(l){{2-{len(columns)}}}",
    ]
    tabular = [
        rf"\begin{{tabular}}{{{''.join(aligns)}}}",
        r"\toprule",
        *(spanner if table.spanner else []),
        _row(text(_heading(table, i), "b", aligns[i]) for i in columns),
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    width = sum(_width(table, i, size) for i in columns)
    if width > _TEXT:
        tabular = [r"\sbox0{%", *tabular[:-1], tabular[-1] + "}", _SHRINK]
    kind, place = ("table", "htbp") if width <= _COLUMN else ("table*", "tp")
    content = [
        rf"\caption{{{escape(caption)}}}",
        rf"\centering\{size.command}\setlength{{\tabcolsep}}{{{size.padding:g}pt}}",
        *tabular,
    ]
    lines = [
        rf"\begin{{{kind}}}[{place}]",
        r"\setlength{\belowcaptionskip}{4pt}",
        *[_LATIN] * any(not line.isascii() for line in content),
        *content,
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"
