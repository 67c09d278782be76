"""Documents for comparisons over runs and over data sets."""

from __future__ import annotations

from typing import TYPE_CHECKING

from evalstats.output.describe import comparison_tables, verdicts
from evalstats.output.document import Document
from evalstats.output.numbers import PValues, decimal, digits_for, interval_name, interval_phrase
from evalstats.support.words import counted, percent

if TYPE_CHECKING:
    from evalstats.results.repeated import DatasetsComparison, RunsComparison, SavedScores


def design_phrase(result: RunsComparison) -> str:
    if result.n_splits is not None:
        repeats = result.n_runs // result.n_splits
        folds = f"{result.n_splits}-fold cross-validation"
        return folds if repeats == 1 else f"{repeats} repeats of {folds}"
    if result.test_size is not None:
        return f"{result.n_runs} random splits, each holding out {percent(result.test_size)}"
    if result.design == "5x2cv":
        return "5 repeats of 2-fold cross-validation"
    sizes = sorted({each.n or 0 for each in result.models.values()})
    fewest = f"{sizes[0]} to " if len(sizes) > 1 else ""
    return f"{fewest}{sizes[-1]} independent training runs"


def runs(result: RunsComparison, p: PValues) -> Document:
    facts = f"Scores from {design_phrase(result)}; {_direction(result)}."
    name, first = next(iter(result.models.items()))
    if len(result.models) > 1:
        summary = verdicts.headline(result, p)
    else:
        digits = digits_for([first])
        summary = (
            f"The {first.label} of {name} is {decimal(first.estimate, digits)} "
            f"({interval_phrase(first, digits)}; {first.method})."
        )
    title = f"Means [{interval_name(result.confidence_level)}]"
    means = comparison_tables.estimates_table(result, title, f"{facts} Intervals: {first.method}.")
    return Document(
        f"Comparison of {verdicts.names(list(result.models))} over runs",
        summary,
        [facts],
        [means, *comparison_tables.difference_tables(result, p)],
        comparison_tables.method_lines(result),
        result.notes,
    )


def datasets(result: DatasetsComparison, p: PValues) -> Document:
    facts = f"Scores on {counted(result.n_datasets, 'data set')}; {_direction(result)}."
    assert result.omnibus is not None
    friedman = (
        f"Friedman's test: chi-square {result.omnibus.statistic:.2f} on {result.omnibus.df:g} df, "
        f"{p.phrase(result.omnibus)}."
    )
    ranks = comparison_tables.estimates_table(
        result, "Mean ranks (1 is best)", f"{facts} {friedman}"
    )
    estimate = "A difference is the Hodges-Lehmann median over the data sets."
    return Document(
        f"Comparison of {verdicts.names(list(result.models))} over data sets",
        verdicts.headline(result, p),
        [facts],
        [ranks, *comparison_tables.difference_tables(result, p)],
        [friedman, *comparison_tables.method_lines(result, intervals=False), estimate],
        result.notes,
    )


def _direction(result: SavedScores) -> str:
    return f"{'higher' if result.greater_is_better else 'lower'} is better"
