"""What follows from a paper's results table, worded for a reviewer to paste."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import nan
from typing import Any, NamedTuple

import pandas as pd

from evalstats.audits.cells import Cell
from evalstats.audits.describe import bound_cell
from evalstats.audits.real_pairs import Demand
from evalstats.audits.results import Step
from evalstats.audits.setting import reportable, verdict_of
from evalstats.audits.spreads import MEANINGS
from evalstats.inputs.options import Options
from evalstats.methods.inference import Description
from evalstats.output.describe.verdicts import names
from evalstats.output.document import Document, Table
from evalstats.output.methods_section import MethodsSection
from evalstats.output.numbers import PValues
from evalstats.results.base import Result
from evalstats.support.errors import InputError, UnknownName, suggest
from evalstats.support.words import listing, percent

_PLUS_MINUS = "\N{PLUS-MINUS SIGN}"
_SIDES = ("Higher", 1), ("Lower", -1)
_WORST_FIRST = ("impossible", "unsupported", "depends", "supported")


class Column(NamedTuple):
    heading: str
    cells: Mapping[str, Cell]
    #: None where neither its heading nor a metric says.
    direction: int | None
    spread: str | None = None
    #: Why it is not audited.
    unchecked: str = ""
    bounds: Callable[[str, str], tuple[float, float]] | None = None
    demand: Callable[[str, str, float], Demand | None] | None = None
    #: By model, why no predictions give its figure.
    impossible: Mapping[str, str] = {}
    method: Description = Description("")
    basis: str = ""
    #: Nothing named its metric, so it is taken as accuracy.
    is_assumed: bool = False

    @staticmethod
    def heading_for(name: object, headings: Collection[str]) -> str:
        def bare(text: str) -> str:
            return (
                text.casefold().replace("(%)", "").strip(" \N{UPWARDS ARROW}\N{DOWNWARDS ARROW}()")
            )

        found = [h for h in headings if h == name] or [
            h for h in headings if bare(h) == bare(str(name))
        ]
        if len(found) != 1:
            raise UnknownName(f"There is no column {name!r}; {suggest(name, headings)}")
        return found[0]

    @property
    def ranking(self) -> list[str]:
        """The best first."""
        return sorted(self.cells, key=lambda model: -self.sign * self.cells[model].mean.value)

    @property
    def sign(self) -> int:
        """If nothing else says, bold on the least figure alone shows that less is better."""
        least, *_, most = sorted([*self.cells.values()] * 2, key=lambda cell: cell.mean.value)
        return self.direction or (-1 if least.is_bold and not most.is_bold else 1)


class Finding(NamedTuple):
    """A column's winner against the rival that it is least sure to beat."""

    column: str
    winner: str | None
    rival: str | None
    pvalue_min: float
    pvalue_max: float
    #: "supported", "depends", "unsupported", "impossible" or "not checked".
    verdict: str
    reason: str


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class TableAudit(Result):
    """Whether each column's winner, the one in bold or else the leader, beats every other model."""

    confidence_level: float
    notes: tuple[str, ...]
    _columns: Mapping[str, Column] = field(compare=False)

    def claim(self, a: str, b: str, column: str | None = None) -> Step:
        """Bounds on the unadjusted two-sided p-value between two models in one column."""
        if column is None and len(self._columns) == 1:
            (column,) = self._columns
        found = self._columns[Column.heading_for(column, self._columns)]
        for name in (a, b):
            if name not in found.cells:
                raise UnknownName(
                    f"{found.heading!r} has no figure for {name!r}; {suggest(name, found.cells)}"
                )
        if found.bounds is None:
            raise InputError(f"{found.heading!r} cannot be checked: {found.unchecked}.")
        if {a, b} & set(found.impossible):
            return Step(a, b, nan, nan, "impossible")
        low, high = map(reportable, found.bounds(a, b))
        return Step(a, b, low, high, verdict_of(low, high, Options(self.confidence_level).alpha))

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(map(self._finding, self._columns.values()))

    @property
    def verdicts(self) -> dict[str, str]:
        return {each.column: each.verdict for each in self.findings}

    @property
    def impossible(self) -> dict[str, dict[str, str]]:
        """By column and model, why no predictions give the figure."""
        return {name: dict(c.impossible) for name, c in self._columns.items() if c.impossible}

    def _finding(self, column: Column) -> Finding:
        if column.unchecked or len(column.cells) < 2:
            reason = column.unchecked or "it has only one figure"
            return Finding(column.heading, None, None, nan, nan, "not checked", reason)
        ranking = column.ranking
        winner = next((model for model in ranking if column.cells[model].is_bold), ranking[0])
        if column.cells[winner].mean.value != column.cells[ranking[0]].mean.value:
            reason = f"{ranking[0]} is ahead of the model in bold"
            return Finding(column.heading, winner, ranking[0], nan, nan, "unsupported", reason)
        claims = [self.claim(winner, rival, column.heading) for rival in ranking if rival != winner]
        worst = min(claims, key=lambda each: (_WORST_FIRST.index(each.verdict), -each.pvalue_max))
        reason = ""
        if worst.verdict == "depends" and column.spread:
            lacking = [model for model in (winner, worst.b) if not column.cells[model].spread]
            reason = f"{lacking[0]} has no {_PLUS_MINUS}" if lacking else ""
        if others := [m for m, cell in column.cells.items() if cell.is_bold and m != winner]:
            reason = reason or f"taking {names(others)}, also in bold, among the rivals"
        return Finding(column.heading, winner, *worst[1:], reason)

    def _describe(self, p: PValues) -> Document:
        level = self.confidence_level
        rows = [
            [
                each.column,
                *(each.winner or "", each.rival or ""),
                *(bound_cell(value, level, p) for value in (each.pvalue_min, each.pvalue_max)),
                each.verdict,
            ]
            for each in self.findings
        ]
        scope = (
            f"A win is supported if it is significant at the {percent(Options(level).alpha)} level "
            "against every other model, whatever the unreported details. Columns are not adjusted "
            "for their number."
        )
        header = ["Column", "Winner", "Closest rival", "Smallest p", "Largest p", "Verdict"]
        table = Table("Each column's winner", header, rows, scope)
        summary = " ".join([*self._on_wins(), *self._on_figures(), *self._requests()])
        return Document(
            "Audit of a table",
            summary,
            self._facts(),
            [table],
            [scope],
            [*self._demands(), *self.notes],
        )

    def _on_wins(self) -> list[str]:
        openings = {
            "supported": "Established",
            "depends": "Not settled by the printed figures",
            "unsupported": "Not a significant win, whatever was left out",
        }
        sentences = []
        for verdict, opening in openings.items():
            wins = [
                f"{f.winner}{f' over {f.rival}' * (verdict != 'supported')} on {f.column}"
                + f" ({f.reason})" * bool(f.reason)
                for f in self.findings
                if f.verdict == verdict
            ]
            sentences += [f"{opening}: {'; '.join(wins)}."] * bool(wins)
        return ["No column's winner is established."] * (
            "supported" not in self.verdicts.values()
        ) + sentences

    def _on_figures(self) -> list[str]:
        odd = [
            f"{m} on {c} ({why})" for c, own in self.impossible.items() for m, why in own.items()
        ]
        skipped = [f"{f.column} ({f.reason})" for f in self.findings if f.verdict == "not checked"]
        assumed = [name for name, each in self._columns.items() if each.is_assumed]
        undirected = [c for c in self._columns.values() if c.bounds and c.direction is None]
        guesses = {word: [c.heading for c in undirected if c.sign == sign] for word, sign in _SIDES}
        return [
            *(
                f"{word} is taken as better for {names(own)}."
                for word, own in guesses.items()
                if own
            ),
            *[f"Impossible, unless they are averages: {listing(odd, show=str)}."] * bool(odd),
            *[f"Not checked: {listing(skipped, show=str)}."] * bool(skipped),
            *[f"The figures for {names(assumed)} are taken as accuracies."] * bool(assumed),
        ]

    def _requests(self) -> list[str]:
        asks = {
            ("depends", True): "each run's unrounded score",
            ("depends", False): "each row's predictions or a paired test",
            ("unsupported", True): "more runs",
            ("unsupported", False): "a larger test set",
        }
        wanted = ["the raw counts"] * bool(self.impossible) + [
            asks[key]
            for each in self.findings
            if (key := (each.verdict, self._columns[each.column].spread is not None)) in asks
            and not each.reason.endswith("the model in bold")
        ]
        return [f"Ask the authors for {listing(dict.fromkeys(wanted), show=str)}."] * bool(wanted)

    def _facts(self) -> list[str]:
        by_basis: dict[str, list[str]] = {}
        for column in (each for each in self._columns.values() if each.bounds):
            meaning = f", with {_PLUS_MINUS} as {MEANINGS.get(column.spread or '')}"
            basis = f"{column.basis}{meaning * bool(column.spread)} ({column.method.name})"
            by_basis.setdefault(basis, []).append(column.heading)
        facts = [f"{names(headings)}: {basis}." for basis, headings in by_basis.items()]
        over_runs = any(each.spread and each.bounds for each in self._columns.values())
        return facts + ["A spread over runs leaves out the chance in the test rows."] * over_runs

    def _demands(self) -> list[str]:
        alpha, found = Options(self.confidence_level).alpha, {}
        for each in (each for each in self.findings if each.verdict == "depends"):
            find = self._columns[each.column].demand
            if find and (demand := find(str(each.winner), str(each.rival), alpha)):
                found[f"On {each.column}, {demand.need}."] = demand.context
        return [*found, *dict.fromkeys(found.values())]

    def _write_methods(self, section: MethodsSection) -> None:
        for method in dict.fromkeys(c.method for c in self._columns.values() if c.bounds):
            section.say(f"We bounded the two-sided p-value of {section.cite(method.sentence)}.")

    def _fields(self) -> dict[str, Any]:
        return {
            "confidence_level": self.confidence_level,
            "findings": [each._asdict() for each in self.findings],
            "impossible": self.impossible,
            "notes": [*self._demands(), *self.notes],
        }

    def to_frame(self) -> pd.DataFrame:
        """A row for each column."""
        return pd.DataFrame(self.findings)
