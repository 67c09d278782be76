"""Tables about classes: confusion, each class against the rest, and tests against guessing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from evalstats.output.document import Number, Table
from evalstats.output.numbers import PValues, decimal, interval_name, whole, with_limits

if TYPE_CHECKING:
    from evalstats.results.evaluation import Evaluation

MOST_CLASSES_IN_CONFUSION = 12
_MOST_MODELS_IN_DETAIL = 3
_MOST_CLASSES_LISTED = 30
_ROOM_FOR_HEADINGS = 56


def confusion_tables(models: Sequence[Evaluation]) -> list[Table]:
    labelled = [model for model in models if model.has_labels]
    if len(labelled) <= _MOST_MODELS_IN_DETAIL:
        return [
            _confusion(model, f", {model.name}" if len(models) > 1 else "") for model in labelled
        ]
    classes = list(labelled[0].class_sizes)
    if len(labelled[0]._data.as_written.classes) != 2:
        return []
    header = ["Model", *(f"True {t}, predicted {p}" for t in classes[::-1] for p in classes[::-1])]
    rows = [[m.name, *map(whole, m.confusion.to_numpy().ravel()[::-1])] for m in labelled]
    return [Table("Confusion counts", header, rows)]


def _confusion(model: Evaluation, whose: str) -> Table:
    if len(model._data.as_written.classes) > MOST_CLASSES_IN_CONFUSION:
        cells = model.confusion_cells
        errors = cells[cells["truth"] != cells["predicted"]].nlargest(10, "count")
        rows = [[str(t), str(p), whole(count)] for t, p, count in errors.to_numpy(object)]
        return Table(f"Commonest mistakes{whose}", ["Truth", "Predicted", "Rows"], rows)
    confusion = model.confusion
    counts, names = confusion.to_numpy(), [str(label) for label in confusion.columns]
    headings = names
    if sum(len(name) + 2 for name in names) > _ROOM_FOR_HEADINGS:
        headings = [f"({number})" for number in range(1, len(names) + 1)]
        names = [f"{number} {name}" for number, name in zip(headings, names, strict=True)]
    rows = [
        [name, *map(whole, row), whole(row.sum())]
        for name, row in zip([*names, "Total"], [*counts, counts.sum(axis=0)], strict=True)
        if row.any() or len(names) == len(model.class_sizes)
    ]
    header = ["Truth", *headings, "Total"]
    return Table(f"Confusion table{whose}", header, rows, spanner="Predicted")


def per_class_tables(models: Sequence[Evaluation]) -> list[Table]:
    labelled = [model for model in models if model.has_labels and len(model.class_sizes) > 2]
    if len(labelled) > _MOST_MODELS_IN_DETAIL:
        return []
    return [_per_class(model, f", {model.name}" if len(models) > 1 else "") for model in labelled]


def _per_class(model: Evaluation, whose: str) -> Table:
    frame, title = model.per_class, "Each class against the rest"
    if len(frame) > _MOST_CLASSES_LISTED:
        frame, title = frame.nsmallest(10, "f1"), "The 10 classes with the lowest F1"
    shown = ("precision", "recall", "f1")
    widest = max((frame[f"{name}_high"] - frame[f"{name}_low"]).median() for name in shown)
    digits = 2 if widest >= 0.1 else 3 if widest >= 0.01 else 4
    rows = [
        [
            str(label),
            whole(row["n"]),
            *(with_limits(row[m], row[f"{m}_low"], row[f"{m}_high"], digits) for m in shown),
        ]
        for label, row in frame.iterrows()
    ]
    clustered = ", on the effective sample size" if model.n_groups else ""
    return Table(
        f"{title}{whose} [{interval_name(model.confidence_level)}]",
        ["Class", "Rows", "Precision", "Recall", "F1"],
        rows,
        f"Clopper-Pearson intervals{clustered}; F1's is that of the Jaccard index, transformed.",
    )


def guessing_tables(models: Sequence[Evaluation], p: PValues) -> list[Table]:
    tested = [model for model in models if model.reported_tests]
    if not tested:
        return []
    headings = {
        "nir": "NIR test p",
        "majority": "Majority test p",
        "error_symmetry": "Error symmetry p",
    }
    keys = list(tested[0].tests)
    rows: list[list[str]] = []
    for model in tested:
        nir = model.tests["nir"]
        values: list[Number] = [decimal(nir.estimate), decimal(nir.nir or 0)]
        rows.append([model.name, *values, *(p.of(model.tests[key]) for key in keys)])
    caption = " ".join(guessing_lines(tested))
    header = ["Model", "Accuracy", "NIR", *(headings[key] for key in keys)]
    return [Table("Against guessing", header, rows, caption)]


def guessing_lines(models: Sequence[Evaluation]) -> list[str]:
    tests = next((model.tests for model in models if model.reported_tests), {})
    meanings = {
        "nir": "NIR test: one-sided {}, accuracy against the No Information Rate.",
        "majority": "Majority test: one-sided {}, against always predicting the largest class.",
        "error_symmetry": "Error symmetry: {}, false positives against false negatives.",
    }
    return [meanings[key].format(test.method) for key, test in tests.items()]
