"""One table of a result, alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from evalstats.output import forms
from evalstats.output.describe.paper import SPREADS, Layout, results_table
from evalstats.output.document import Best, Document, Table
from evalstats.output.methods_section import MethodsSection
from evalstats.output.numbers import PValues
from evalstats.results.base import Result
from evalstats.support.errors import InputError, check_choice, check_whole, suggest

_MOST_DIGITS = 12


@dataclass(frozen=True, repr=False, eq=False)
class ResultTable(Result):
    """A table as it is printed. `summary()` is its caption."""

    kind = "table"

    _table: Table
    _source: Result = field(compare=False)
    notes: tuple[str, ...] = ()

    @property
    def caption(self) -> str:
        return f"{self._table.title}. {self._table.caption}".strip()

    def _describe(self, p: PValues) -> Document:
        return Document(self._table.title, self.caption, tables=[self._table], table_only=True)

    def _write_methods(self, section: MethodsSection) -> None:
        self._source._write_methods(section)

    def _fields(self) -> dict[str, Any]:
        rows = self._table.rows
        return {
            "caption": self.caption,
            "header": list(self._table.header),
            "rows": [[str(cell) for cell in row] for row in rows],
            "bold": [[isinstance(cell, Best) for cell in row] for row in rows],
            "notes": self.notes,
        }

    def to_frame(self) -> pd.DataFrame:
        """The cells as printed. The result's own `to_frame()` has the unrounded numbers."""
        return pd.DataFrame(self._fields()["rows"], columns=list(self._table.header))


class Tabulated(Result):
    """A result that has models and metrics."""

    def table(
        self,
        name: str | None = None,
        *,
        metrics: str | Sequence[Any] | None = None,
        percent: bool = False,
        digits: int | None = None,
        spread: Literal["ci", "sd", "se", "none"] | None = "ci",
        names: Mapping[str, str] | None = None,
        sort: bool = False,
        baseline: str | None = None,
    ) -> ResultTable:
        """The table that a paper prints: models as rows, and metrics or parts as columns.

        Parameters
        ----------
        name : str, optional
            For another of the printed tables, words of its title, such as "differences"; the
            first that fits.
        metrics : str or list, optional
            By default all of them; with parts, the primary one.
        percent : bool, default False
            Show shares as percentages.
        digits : int, optional
            Decimals for every cell.
        spread : {"ci", "sd", "se"} or None, default "ci"
            An interval, or after a plus-minus sign the standard deviation over runs or the
            standard error.
        names : dict, optional
            What to show for a model, a metric or a part.
        sort : bool, default False
            Put the best first, by the first column or by the mean over parts.
        baseline : str, optional
            The model to mark the others against; by default the result's own baseline.

        Returns
        -------
        ResultTable
            With `to_latex()`, `to_markdown()`, `to_frame()` and `save()`.
        """
        spread = None if spread == "none" else spread
        check_choice(spread, SPREADS, "spread")
        layout = Layout(
            metrics.split(",") if isinstance(metrics, str) else metrics,
            percent,
            None if digits is None else check_whole(digits, "digits", 0, _MOST_DIGITS),
            spread,
            {str(old): str(new) for old, new in (names or {}).items()},
            sort,
            None if baseline is None else str(baseline),
        )
        if name is None:
            return ResultTable(results_table(self, layout), self)
        if layout != Layout(None, False, None, "ci", {}, False, None):
            raise InputError("A table picked by name is as printed, and takes no other option.")
        return named_table(self, name)


def named_table(result: Result, name: str) -> ResultTable:
    tables = {each.title: each for each in forms.describe(result).tables if each.rows}
    found = [title for title in tables if name.casefold() in title.casefold()]
    found = [title for title in found if title.casefold() == name.casefold()] or found
    if not found:
        raise InputError(f"No table is called {name!r}; {suggest(name, tables)}")
    return ResultTable(tables[found[0]], result)
