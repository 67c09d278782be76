"""LaTeX tables in the booktabs style."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from textwrap import wrap

from evalstats.output.document import Best, Document, Number, Table, display_width, printable

# What fits the article class's text block at \small, and at \footnotesize.
_CHARACTERS_IN_LINE, _SMALLER_CHARACTERS_IN_LINE = 80, 88
_SMALL = r"\small\setlength{\tabcolsep}{4pt}"
_SMALLER = r"\footnotesize\setlength{\tabcolsep}{2.5pt}"
_LINES_ON_PAGE = 32
_WIDEST_NAME = 28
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
    }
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
    if not isinstance(cell, Number):
        return escape(cell)
    text = re.sub(r"(?<![e\d])-", "$-$", cell).replace("<", "$<$").replace("%", r"\%")
    text = re.sub(r"\binf\b", r"$\\infty$", text)
    return rf"\textbf{{{text}}}" if isinstance(cell, Best) else text


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _body_width(table: Table, column: int) -> int:
    return max(display_width(row[column]) for row in table.rows)


def _width(table: Table, column: int) -> int:
    body = _body_width(table, column)
    if table.is_numeric(column):
        return max(body, min(display_width(table.header[column]), 10))
    lines = (line for row in (table.header, *table.rows) for line in _lines(row[column]))
    return min(max(map(display_width, lines)), _WIDEST_NAME)


def _lines(cell: str) -> list[str]:
    return [cell] if isinstance(cell, Number) else wrap(cell, _WIDEST_NAME) or [""]


def _pages(rows: Sequence[Sequence[str]]) -> Iterator[Sequence[Sequence[str]]]:
    start = n_lines = 0
    for i, row in enumerate(rows):
        height = max(len(_lines(cell)) for cell in row)
        if n_lines and n_lines + height > _LINES_ON_PAGE:
            yield rows[start:i]
            start, n_lines = i, 0
        n_lines += height
    yield rows[start:]


def _pieces(table: Table) -> Iterator[str]:
    """A float cannot break across pages or shrink, so a large table becomes several."""
    caption = f"{table.title}. {table.caption}".strip()
    width_of = partial(_width, table)
    size, panels = _SMALL, list(table.panels(_CHARACTERS_IN_LINE, width_of))
    smaller = list(table.panels(_SMALLER_CHARACTERS_IN_LINE, width_of))
    if len(smaller) == 1 < len(panels):
        size, panels = _SMALLER, smaller
    for panel in panels:
        for rows in _pages(panel.rows):
            yield _float(replace(panel, rows=rows), caption, size)
            caption = f"{table.title} (continued)."


def _paragraph_width(characters: int) -> str:
    return f"{0.5 * characters:.1f}em"


def _float(table: Table, caption: str, size: str) -> str:
    columns, header = "", []
    for i, heading in enumerate(table.header):
        width, numeric = _width(table, i), table.is_numeric(i)
        wraps = not numeric and _body_width(table, i) > width
        columns += f"p{{{_paragraph_width(width)}}}" if wraps else "r" if numeric else "l"
        text = escape(heading)
        if numeric and display_width(heading) > width + 2:
            text = rf"\parbox[b]{{{_paragraph_width(width)}}}{{\raggedleft {text}\strut}}"
        header.append(text)
    n_columns = len(header)
    spanner = [
        _row(["", rf"\multicolumn{{{n_columns - 1}}}{{c}}{{{escape(table.spanner)}}}"]),
        rf"\cmidrule(l){{2-{n_columns}}}",
    ]
    lines = [
        r"\begin{table}[htbp]",
        rf"\centering{size}\setlength{{\belowcaptionskip}}{{4pt}}",
        rf"\caption{{{escape(caption)}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        *(spanner if table.spanner else []),
        _row(header),
        r"\midrule",
        *(_row(map(_cell, row)) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
