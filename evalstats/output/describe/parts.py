"""The sentences and tables about subgroups and tasks."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from itertools import product
from math import isnan
from typing import TYPE_CHECKING, Any

from evalstats.output.describe import comparison_tables, verdicts
from evalstats.output.document import Document, Table
from evalstats.output.kinds import is_comparison
from evalstats.output.numbers import (
    PValues,
    cell,
    decimal,
    digits_for,
    interval_name,
    interval_phrase,
    whole,
)
from evalstats.support.words import attributed, capitalised

if TYPE_CHECKING:
    from evalstats.results.breakdown import Breakdown

MEAN = "Mean of the parts"
_MOST_NOTES, _MOST_PAIRS = 12, 3


def breakdown(by: Breakdown, p: PValues) -> Document:
    facts = [f"n = {by.mean.n:,} in {len(by):,} parts."]
    means = [each for model in by.mean._evaluations for each in model.values()]
    methods = [f"Means: {comparison_tables.method_list(means)}."]
    return Document(
        "Results by part",
        " ".join(sentences(by, p, by.mean)),
        facts,
        tables(by, p),
        methods,
        by.notes,
    )


def extended(document: Document, result: Any, p: PValues) -> Document:
    """A result's own document, with what its parts add."""
    if result.by is None:
        return document
    by, own = result.by, list(document.tables)
    place = 1 + sum(each.title.startswith("Differences") for each in own)
    place = place if is_comparison(result) else len(own)
    return replace(
        document,
        summary=" ".join([document.summary, *sentences(by, p, result)]),
        tables=[*own[:place], *tables(by, p), *own[place:]],
        notes=[*document.notes, *(note for note in by.notes if note not in document.notes)],
    )


def notes(by: Breakdown) -> tuple[str, ...]:
    found = attributed((f"In {name}", part.notes) for name, part in by.items())
    found = [note.replace(", In ", ", ").replace(" and In ", " and ") for note in found]
    # Why a part has no value matters most.
    found.sort(key=lambda note: "undefined" not in note and "no interval" not in note)
    rest = [f"{len(found) - _MOST_NOTES:,} more notes are on the individual parts."] * (
        len(found) > _MOST_NOTES
    )
    return (*found[:_MOST_NOTES], *rest)


def sentences(by: Breakdown, p: PValues, overall: Any) -> list[str]:
    opening = f"With the {len(by):,} parts{f' of {by.title}' * bool(by.title)} weighed equally"
    if is_comparison(by.mean):
        mean = verdicts.headline(by.mean, p, in_brief=overall is not by.mean)
        if overall is not by.mean and len(tests := verdicts.on_primary(by.mean)) == 1:
            mean = mean.replace(verdicts.still_possible(tests[0], digits_for(tests)), "")
        if mean.startswith(("The comparison of ", f"Against {by.mean.baseline} on ")):
            mean = mean[0].lower() + mean[1:]
        return [f"{opening}, {mean}", *_reversals(by, overall), *_other_losses(by)]
    mean = by.mean[by.mean.primary]
    digits = digits_for([mean])
    found = [
        f"{opening}, {mean.label} is {decimal(mean.estimate, digits)} "
        f"({interval_phrase(mean, digits)})."
    ]
    if len({part.primary for part in by.values()}) > 1:
        return found
    # A net benefit rises with the prevalence, so its least is no sign of a worse model.
    first = next(iter(by.values()))
    is_ranked = first._metrics[first.primary].direction and first[first.primary].treat_all is None
    if is_ranked and not isnan((worst := by.worst()).estimate):
        digits = digits_for([worst])
        found.append(
            f"It is worst in {worst.picked}, at {decimal(worst.estimate, digits)} "
            f"({interval_phrase(worst, digits)}, allowing for picking it)."
        )
    if not isnan((test := by.any_gap()).pvalue):
        found.append(
            f"The parts {'differ' if test.significant else 'are not shown to differ'} "
            f"({test.method} {p.phrase(test)})."
        )
    return found


def _reversals(by: Breakdown, overall: Any) -> list[str]:
    """Where a part's verdict is not the overall one, and above all where it is the opposite."""
    found = []
    for test in verdicts.on_primary(overall):
        direction = overall._families[overall.primary].direction
        ahead, behind = (test.a, test.b) if direction * test.estimate >= 0 else (test.b, test.a)
        tests = {name: part.difference(behind, ahead) for name, part in by.items()}
        wins = [name for name, each in tests.items() if each.verdict == "better"]
        where, claim = verdicts.names(wins), f"{behind} is better than {ahead}"
        if wins and test.significant:
            found.append(f"The verdict reverses in {where}: {claim} there.")
        elif wins:
            found.append(f"In {where}, {claim}.")
        elif test.significant and all(direction * each.estimate > 0 for each in tests.values()):
            found.append(f"Yet {behind} is ahead of {ahead} in every part.")
    return found[:_MOST_PAIRS] + ["More reversals are in the tables."] * (len(found) > _MOST_PAIRS)


def _named_metrics(by: Breakdown) -> list[str]:
    """Beside the primary one, those that the user named and that every part has."""
    named = by.mean._gate.named_metrics
    return [key for key in list(by.mean._families)[1:] if key in named]


def _other_losses(by: Breakdown) -> list[str]:
    losses = defaultdict(list)
    for name, part in by.items():
        for test in part.differences:
            if test.metric in _named_metrics(by) and test.verdict == "worse" and part.baseline:
                losses[f"{test.a} is worse than {test.b} on {test.label}"].append(name)
    found = [f"In {verdicts.names(where)}, {claim}." for claim, where in losses.items()]
    return found[:_MOST_PAIRS] + ["More losses are in the tables."] * (len(found) > _MOST_PAIRS)


def row_names(by: Breakdown) -> list[str]:
    """With each part's metric, where those differ."""
    mixed = len({part.primary for part in by.values()}) > 1
    labels = (f" ({part._evaluations[0][part.primary].label})" * mixed for part in by.values())
    return [*(name + label for name, label in zip(by, labels, strict=True)), MEAN]


def tables(by: Breakdown, p: PValues) -> list[Table]:
    parts, heading = {**by, MEAN: by.mean}, capitalised(by.title) or "Part"
    interval = interval_name(by.mean.confidence_level)
    mixed = len({part.primary for part in by.values()}) > 1
    names = row_names(by)
    if not is_comparison(by.mean):
        keys = [None] if mixed else list(by.mean)
        columns = [[part[key or part.primary] for part in parts.values()] for key in keys]
        cells = [[cell(each, digits_for(column[:-1])) for each in column] for column in columns]
        rows = list(zip(names, (whole(part.n) for part in parts.values()), *cells, strict=True))
        return [
            Table(
                f"By part [{interval}]",
                [heading, "Rows", *(capitalised(c[-1].label) for c in columns)],
                rows,
            )
        ]
    models, label = list(by.mean.estimates[by.mean.primary]), verdicts.on_primary(by.mean)[0].label
    digits = digits_for(e for part in by.values() for e in part.estimates[part.primary].values())
    rows = [
        (
            name,
            whole(part.n),
            *(
                comparison_tables.estimate_cell(
                    part.estimates[part.primary][m], digits, m in part.best
                )
                for m in models
            ),
        )
        for name, part in zip(names, parts.values(), strict=True)
    ]
    found = [
        Table(
            f"{capitalised(label)} by part [{interval}]",
            [heading, "Rows", *models],
            rows,
            "Bold: not shown to be worse than the best.",
        )
    ]
    pairs = verdicts.on_primary(by.mean)
    if len(pairs) > _MOST_PAIRS and by.mean.baseline is None:
        leader = (by.mean.best or models)[0]
        pairs = [by.mean.difference(leader, m) for m in models if m != leader][:_MOST_PAIRS]
    for key, pair in product([None, *_named_metrics(by)], pairs):
        if not by.mean._families[key or by.mean.primary].holds(str(pair.a), str(pair.b)):
            continue
        tests = [part.difference(pair.a, pair.b, key) for part in parts.values()]
        digits = digits_for(tests[:-1])
        lines = [
            [name, *comparison_tables.outcome(test, p, True, digits)]
            for name, test in zip(names, tests, strict=True)
        ]
        caption = "P-values are adjusted over the parts and pairs; the mean's, over the pairs." * (
            by.mean.adjust != "none"
        )
        header = [
            heading,
            f"Difference [{interval_name(pair.confidence_level, pair.alternative)}]",
            "p",
            "Adjusted p",
            "Verdict",
        ]
        found.append(
            Table(f"By part, {pair.a} minus {pair.b} in {tests[-1].label}", header, lines, caption)
        )
    return found
