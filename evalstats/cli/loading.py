"""From a command's files and column options to the arguments of `evaluate` and `compare`."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evalstats.cli.columns import Files, Place
from evalstats.cli.selection import conditions
from evalstats.cli.specs import ColumnSpec, column_spec
from evalstats.files.labels import as_classes, as_names, likeness, typed
from evalstats.files.table import mostly_numbers
from evalstats.files.text_column import TextColumn
from evalstats.files.values import as_counts, as_numbers
from evalstats.inputs.columns import Coded, Numbers, Origin
from evalstats.support.errors import InputError

ByClass = dict[str | None, TextColumn]

_OUTPUTS = ("pred", "score", "correct")
_ROW_FACTS = ("truth", "group", "count")


@dataclass
class Loaded:
    """The columns are `Coded` or `Numbers`, which the public calls take as they are."""

    truth: Any = None
    labels: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] = field(default_factory=dict)
    correct: dict[str, Any] = field(default_factory=dict)
    #: `pos_label`, `labels`, `groups`, `counts` and `drop_missing`.
    options: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.labels, *self.scores, *self.correct]))


def load(args: Namespace, *, one_model: bool) -> Loaded:
    if not (args.pred or args.score or args.correct):
        raise InputError("Name each model's column with --pred, --score or --correct.")
    if args.truth is None and not args.correct:
        raise InputError("Name the column of true classes with --truth.")
    outputs = [
        (role, column_spec(text, args.files, named=True))
        for role in _OUTPUTS
        for text in getattr(args, role) or ()
    ]
    facts = {
        role: column_spec(text, args.files)
        for role in (*_ROW_FACTS, "model_column")
        if (text := getattr(args, role)) is not None
    }
    expected = [spec.column for _, spec in (*facts.items(), *outputs)]
    where = conditions(args.where)
    expected += [each.column for each in where]
    files = Files(args.files, expected + (args.id or []), args.sheet)
    fact_places = {role: files.locate(spec) for role, spec in facts.items()}
    long_files = fact_places.pop("model_column", [])
    located = [(role, spec, files.locate(spec, is_output=True)) for role, spec in outputs]
    taken = [
        each for places in (*fact_places.values(), *(p for _, _, p in located)) for each in places
    ]
    if any(place in taken for place in long_files) or (
        long_files and args.model_column in (args.id or ())
    ):
        raise InputError("The column of models (--model-column) cannot have a second role.")
    for _, spec, places in located:
        if spec.in_every_file and len(truth := fact_places.get("truth", [])) == 1:
            # The file of true classes is not one of the models.
            places[:] = [place for place in places if place not in truth] or places
        if len(places) > 1 and not (spec.in_every_file or long_files):
            raise files.ambiguity(spec.column, places)
    if args.independent_rows and args.group is not None:
        raise InputError("--independent-rows and --group contradict each other; give one.")
    may_repeat = args.independent_rows or args.group is not None
    files.read(args.id or [], long_files, where, items_may_repeat=may_repeat)
    known = {role: files.agreed(facts[role], places) for role, places in fact_places.items()}
    models = _by_model(files, located, one_model)
    return _typed(args, files, known, models)


def _by_model(
    files: Files, located: Sequence[tuple[str, ColumnSpec, list[Place]]], one_model: bool
) -> dict[str, dict[str, ByClass]]:
    """The columns by role, and then by model."""
    models: dict[str, dict[str, ByClass]] = {role: {} for role in _OUTPUTS}
    for role, name, columns in _named(files, located, one_model):
        if name in models[role]:
            raise InputError(f"Two --{role} columns are both called {name!r}; write NAME=COLUMN.")
        if role != "score" and None not in columns:
            raise InputError(f"--{role} takes one column; only --score takes a {{class}} template.")
        models[role][name] = columns
    return models


def _named(
    files: Files, located: Sequence[tuple[str, ColumnSpec, list[Place]]], one_model: bool
) -> Iterator[tuple[str, str, ByClass]]:
    """A model is named by NAME=, its rows of a long file, its file, or else its column."""
    uses = Counter((role, spec.column) for role, spec, _ in located)
    given = [spec.name for _, spec, _ in located if spec.name]
    single = one_model and len(set(given)) <= 1 and len({r for r, _, _ in located}) == len(located)
    for role, spec, places in located:
        for place in places:
            by_file = spec.in_every_file or uses[role, spec.column] > 1
            fallback = files.stems[place.file] if by_file else spec.column
            if single and not spec.in_every_file:
                fallback = given[0] if given else located[0][1].column
            for model, columns in files.columns(place).items():
                if spec.name and (model is not None or len(places) > 1):
                    raise InputError(
                        f"The files name these models, so write --{role} without '{spec.name}='."
                    )
                yield role, model or spec.name or fallback, columns


def _typed(
    args: Namespace,
    files: Files,
    known: dict[str, TextColumn],
    models: dict[str, dict[str, ByClass]],
) -> Loaded:
    def origin(column: TextColumn, name: str | None = None) -> Origin:
        return Origin(name or column.name, files.index, column.rows)

    loaded = Loaded(options={"drop_missing": args.drop_missing}, notes=files.notes)
    columns = [known["truth"]] if "truth" in known else []
    columns += [each[None] for each in models["pred"].values()]
    labels, notes = as_classes(columns, args.na, merge=args.labels is None)
    loaded.notes += notes
    coded = [
        Coded(origin(c), each.codes, each.values) for c, each in zip(columns, labels, strict=True)
    ]
    classes = list(dict.fromkeys(value for each in coded for value in each.values))
    loaded.truth = coded.pop(0) if "truth" in known else None
    loaded.labels = dict(zip(models["pred"], coded, strict=True))
    for name, each in models["correct"].items():
        loaded.correct[name] = Numbers(origin(each[None]), as_numbers(each[None]))
    for name, by_class in models["score"].items():
        if None in by_class:
            loaded.scores[name] = Numbers(origin(by_class[None]), as_numbers(by_class[None]))
            continue
        of_class = {_as_class(str(text), classes): column for text, column in by_class.items()}
        # Columns of classes that never occur belong too; a column of text is not one of them.
        used = {
            str(label): c for label, c in of_class.items() if label in classes or mostly_numbers(c)
        }
        first = next(iter(used.values()))
        matrix = np.column_stack([as_numbers(column) for column in used.values()])
        where = origin(first, f"the score columns of {name!r} in {first.file}")
        loaded.scores[name] = Numbers(where, matrix, list(used))
    if "group" in known:
        groups = as_names(known["group"], args.na)
        loaded.options["groups"] = Coded(origin(known["group"]), groups.codes, groups.values)
    if "count" in known:
        loaded.options["counts"] = Numbers(origin(known["count"]), as_counts(known["count"]))
    if args.positive is not None:
        loaded.options["pos_label"] = _as_class(args.positive, classes)
    if args.labels is not None:
        texts = args.labels[0].split(",") if len(args.labels) == 1 else args.labels
        loaded.options["labels"] = [_as_class(text, classes, exactly=True) for text in texts]
    return loaded


def _as_class(text: str, classes: Sequence[Any], *, exactly: bool = False) -> Any:
    """The class that a name on the command line or in a heading refers to."""
    text = text.strip()
    if not any(isinstance(label, str) for label in classes):
        return next((label for label in classes if label == typed(text)), typed(text))
    if not isinstance(typed(text), str) and typed(text) in classes:
        return classes[classes.index(typed(text))]
    alike = [label for label in classes if likeness(str(label)) == likeness(text)]
    return alike[0] if len(alike) == 1 and not exactly else text
