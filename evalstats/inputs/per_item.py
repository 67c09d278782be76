"""Models known by what they scored on each item, with no classes: right or wrong, a number, or
counts of matches."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evalstats.inputs.columns import Numbers, column_names, read_numbers
from evalstats.inputs.models import RawModel
from evalstats.inputs.predictions import Model, Predictions
from evalstats.inputs.rows import Rows, align, read_counts
from evalstats.support.errors import InputError
from evalstats.support.words import listing

MATCHES = ("tp", "fp", "fn")


def read_per_item(models: Mapping[str, RawModel], rows: Rows) -> Predictions:
    kind: Any = next(iter(models.values())).kind
    read = {"correct": _correct, "values": _values, "matches": _matches}[kind]
    _, columns, skipped, facts = align(
        None, {n: read(raw.labels, raw.labels_name) for n, raw in models.items()}, rows
    )
    values = {
        name: np.column_stack([each.values for each in own]) if len(own) > 1 else own[0].values
        for name, own in columns.items()
    }
    # Values of only 0 and 1 are right and wrong by another name.
    as_labels = kind != "matches" and all(
        ((each == 0) | (each == 1)).all() for each in values.values()
    )
    built = {
        name: Model(
            each.astype(np.uint8) if as_labels else None,
            None,
            n_skipped=skipped[name],
            values=None if kind == "correct" else each,
        )
        for name, each in values.items()
    }
    truth = np.ones(facts["design"].n_rows, np.uint8)
    return Predictions(classes=(0, 1), positive=1, truth=truth, models=built, kind=kind, **facts)


def check_zeros_and_ones(column: Numbers, meaning: str) -> None:
    other = np.argwhere((column.values != 0) & (column.values != 1) & ~np.isnan(column.values))
    if len(other):
        raise InputError(
            f"{column.name} must hold {meaning}, but {column.origin.row(other[0][0])} is "
            f"{column.values[tuple(other[0])]:g}."
        )


def _correct(given: Any, name: str) -> list[Numbers]:
    column = read_numbers(given, name)
    check_zeros_and_ones(
        column,
        "1 or True for right and 0 or False for wrong (partial credit, such as P, needs values= or "
        "--values)",
    )
    return [column]


def _values(given: Any, name: str) -> list[Numbers]:
    column = read_numbers(given, name)
    if (infinite := np.isinf(column.values)).any():
        raise InputError(
            f"{column.name} is infinite in {column.origin.row(infinite.argmax())}, so it has no "
            "mean."
        )
    return [column]


def _matches(given: Any, name: str) -> list[Numbers]:
    keys = list(given) if isinstance(given, Mapping) else column_names(given)
    if keys is None:
        raise InputError(
            f"{name} must be a data frame or dict with the columns {listing(MATCHES)}."
        )
    by_name = {str(key).strip().casefold(): key for key in keys}
    if absent := [each for each in MATCHES if each not in by_name]:
        raise InputError(f"{name} has no column {listing(absent)}; it has {listing(keys)}.")
    return [read_counts(given[by_name[each]], f"{each} of {name}") for each in MATCHES]
