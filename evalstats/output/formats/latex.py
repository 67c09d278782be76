"""LaTeX tables in the booktabs style."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from evalstats.output.document import Best, Document, Number, Table, display_width, printable

# What fits the article class's text block at \small.
_CHARACTERS_IN_LINE = 80
_ROWS_ON_PAGE = 32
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
    return text.replace(" - ", " $-$ ")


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
    return min(max(body, display_width(table.header[column])), _WIDEST_NAME)


def _pieces(table: Table) -> Iterator[str]:
    """A float cannot break across pages or shrink, so a large table becomes several."""
    caption = f"{table.title}. {table.caption}".strip()
    for panel in table.panels(_CHARACTERS_IN_LINE, partial(_width, table)):
        for start in range(0, len(panel.rows), _ROWS_ON_PAGE):
            yield _float(replace(panel, rows=panel.rows[start : start + _ROWS_ON_PAGE]), caption)
            caption = f"{table.title} (continued)."


def _paragraph_width(characters: int) -> str:
    return f"{0.5 * characters:.1f}em"


def _float(table: Table, caption: str) -> str:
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
        r"\centering\small\setlength{\tabcolsep}{4pt}\setlength{\belowcaptionskip}{4pt}",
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
