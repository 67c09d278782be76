"""Tables about classes: confusion, each class against the rest, and tests against guessing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from evalstats.output.document import Number, Table
from evalstats.output.numbers import PValues, decimal, interval_name, whole, with_limits
from evalstats.support.words import capitalised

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
    whose += ", weighted" * bool(model.effective_n)
    return Table(f"Confusion table{whose}", header, rows, spanner="Predicted")


def per_class_tables(models: Sequence[Evaluation]) -> list[Table]:
    labelled = [
        model
        for model in models
        if (model.has_labels and len(model.class_sizes) > 2) or model._data.by_label
    ]
    if len(labelled) > _MOST_MODELS_IN_DETAIL:
        return []
    return [_per_class(model, f", {model.name}" if len(models) > 1 else "") for model in labelled]


def _per_class(model: Evaluation, whose: str) -> Table:
    frame, title = model.per_class, "Each class against the rest"
    shown = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
    clustered = ", on the effective sample size" if model.n_groups or model.effective_n else ""
    caption = (
        f"Clopper-Pearson intervals{clustered}; F1's is that of the Jaccard index, transformed."
    )
    if model._data.by_label:
        shown = {
            name: capitalised(m.title) for name, m in model._metrics.items() if m.is_over_labels
        }
        title, caption = "Each label", "Rows are those that have the label."
    if not shown:
        return Table(title, [], [])
    if len(frame) > _MOST_CLASSES_LISTED:
        key = "f1" if "f1" in shown else next(iter(shown))
        frame, title = frame.nsmallest(10, key), f"The 10 with the lowest {shown[key]}"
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
    header = [capitalised(str(frame.index.name)), "Rows", *shown.values()]
    return Table(f"{title}{whose} [{interval_name(model.confidence_level)}]", header, rows, caption)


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
