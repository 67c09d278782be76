"""Putting the rows of several tables in step."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from evalstats.files.labels import id_texts, likeness, typed
from evalstats.files.source import spelling
from evalstats.files.text_column import TEXT, TextColumn
from evalstats.support.arrays import Ints
from evalstats.support.errors import InputError
from evalstats.support.words import counted, listing

_ID_NAME = re.compile(
    r"(.*[ _.-])?(id|idx|[qp]id|uid|uuid|guid|index|key)"
    r"|(doc|question|user|row)id|(file|image|img|sample|example|item|case)"
    r"[ _]?(name|path|id)?|path|row|patient|subject|(?-i:.*[a-z]I[dD])",
    re.IGNORECASE,
)
# Narrower: these name a test item itself, and not a patient or a passage that items share.
_ITEM_ID = re.compile(
    r"id|idx|qid|uid|uuid|guid|(doc(ument)?|item|example|sample|question|instance|record|row|image"
    r"|img|case|problem|prompt|custom|request|message|test)[ _.-]?(id|idx)",
    re.IGNORECASE,
)
_EXAMPLES = 3


@dataclass
class Part:
    """The columns read from one file, or from one model's rows of a long file."""

    name: str
    #: By their position in the file.
    columns: dict[int, TextColumn]
    #: The positions of the columns that hold a model's output, which may differ between files.
    outputs: set[int] = field(default_factory=set)

    @property
    def first(self) -> TextColumn:
        return next(iter(self.columns.values()))

    def take(self, positions: Ints, name: str | None = None) -> "Part":
        columns = {i: column.take(positions) for i, column in self.columns.items()}
        return Part(name or self.name, columns, self.outputs)


def is_id_name(heading: str) -> bool:
    return _ID_NAME.fullmatch(heading) is not None


def item_ids(headings: Sequence[str]) -> list[int]:
    """The positions of the columns that name the items. In code benchmarks, task_id does."""
    found = [i for i, heading in enumerate(headings) if _ITEM_ID.fullmatch(heading)]
    return found or [i for i, heading in enumerate(headings) if spelling(heading) == "task_id"]


def refuse_repeats(part: Part, column: TextColumn) -> None:
    ids = pd.Index(column.cells[column.cells != ""].astype(object), dtype=object)
    if not ids.is_unique:
        repeated = ids[ids.duplicated()].unique()
        raise InputError(
            f"{part.name} has {counted(len(repeated), 'duplicate id')} in column "
            f"{column.heading!r} ({_examples(repeated)}), and an item logged twice is not two "
            f"items. Keep one row of each with --where COLUMN=VALUE, count each item once with "
            f"--group {column.heading or 'COLUMN'}, or if the rows are separate items add "
            "--independent-rows. If ids restart in each task, give --id for both columns. For a "
            "row for each model, run or repeat, add --model-column, "
            "--run-column or --repeat."
        )


def as_one_key(columns: Sequence[TextColumn]) -> TextColumn:
    for column in columns:
        if (empty := column.cells == "").any():
            raise column.refusal(empty.argmax(), "is a missing id; fill it in or remove the row.")
    cells = id_texts(columns[0])
    for column in columns[1:]:
        cells = np.strings.add(np.strings.add(cells, " / "), id_texts(column))
    return replace(columns[0], heading=" / ".join(each.heading for each in columns), cells=cells)


def join_by_id(
    parts: Sequence[Part], id_columns: Sequence[TextColumn], may_repeat: bool
) -> tuple[list[Part], pd.Index]:
    """Every part in the order of the first, and their ids."""
    ids = [_ids(*each, may_repeat) for each in zip(parts, id_columns, strict=True)]
    index = ids[0]
    if not all(each.is_unique for each in ids):
        # The copies of an id pair up in the order in which they come.
        ids = [
            each + each.to_series().groupby(level=0).cumcount().map(" #{}".format).to_numpy()
            for each in ids
        ]
    joined = [parts[0]]
    for part, its_ids in zip(parts[1:], ids[1:], strict=True):
        positions = its_ids.get_indexer(ids[0])
        missing = ids[0][positions < 0]
        if len(missing) or len(its_ids) > len(ids[0]):
            extra = its_ids[~its_ids.isin(ids[0])]
            problems = [
                f"{counted(len(some), f'{kind} id')} ({_examples(some)})"
                for kind, some in (("missing", missing), ("extra", extra))
                if len(some)
            ]
            raise InputError(
                f"Against {parts[0].name}, {part.name} has {' and '.join(problems)}. Every model "
                "needs the same ids; add or remove those rows."
            )
        joined.append(part.take(positions))
    if not index.is_unique:
        _refuse_mispaired_copies(joined)
    return joined, index


def _refuse_mispaired_copies(parts: Sequence[Part]) -> None:
    """A column with the same values in another order shows that the copies differ in kind."""
    own = {spelling(c.heading): c for i, c in parts[0].columns.items() if i not in parts[0].outputs}
    for part in parts[1:]:
        for column in part.columns.values():
            first = own.get(spelling(column.heading), column)
            row = first_difference(first, column)
            if row is not None and Counter(first.cells.tolist()) == Counter(column.cells.tolist()):
                raise InputError(
                    f"The copies of an id differ in {column.heading!r}, and come in another "
                    f"order in {part.name}; add --id {column.heading} to join by both columns."
                )


def check_positions(parts: Sequence[Part]) -> None:
    """Refuse to pair by position if anything shows that the rows are out of step."""
    for part in parts[1:]:
        if len(part.first) != len(parts[0].first):
            raise InputError(
                f"{parts[0].name} has {counted(len(parts[0].first), 'row')} but {part.name} has "
                f"{len(part.first):,}, so they cannot be paired by position; join them with --id."
            )
    seen: dict[str, tuple[Part, TextColumn]] = {}
    for part in parts:
        for position, column in part.columns.items():
            # Ids are compared whatever their headings, as pandas' index is with a column of ids.
            is_key = not column.heading or is_id_name(column.heading)
            for name in (
                () if position in part.outputs else (spelling(column.heading), "*")[: 1 + is_key]
            ):
                earlier_part, earlier = seen.setdefault(name, (part, column))
                if (
                    earlier_part is not part
                    and (row := _first_conflict(earlier, column)) is not None
                ):
                    raise _out_of_step(row, part, column, earlier_part, earlier)


def _out_of_step(
    row: int, part: Part, column: TextColumn, earlier_part: Part, earlier: TextColumn
) -> InputError:
    heading = repr(column.heading) if column.heading else "unnamed index"
    remedy = "join them with --id " + (column.heading or "''")
    if spelling(column.heading) != spelling(earlier.heading):
        remedy = "give the two columns one heading, and join them with --id"
    return InputError(
        f"The {heading} column is {column.cells[row]!r} in row {column.rows[row]} of {part.name}, "
        f"against {earlier.cells[row]!r} in {earlier_part.name}, so they cannot be paired by "
        f"position; {remedy}."
    )


def check_empty_rows(parts: Sequence[Part]) -> None:
    """For files of one column, where an empty row may be a missing value."""
    gaps = [(part, np.diff(part.first.rows)) for part in parts]
    gaps = [(part, steps) for part, steps in gaps if len(steps) and steps.min() < steps.max()]
    for part, steps in gaps[1:]:
        if not np.array_equal(steps, gaps[0][1]):
            raise InputError(
                f"{gaps[0][0].name} and {part.name} have empty rows in different places, which "
                "could be missing values; remove the empty rows, or write NA in them."
            )


def first_difference(first: TextColumn, second: TextColumn) -> int | None:
    """The first row where two columns differ in more than spelling."""
    for row in np.flatnonzero(first.cells != second.cells):
        one, other = first.cells[row], second.cells[row]
        if typed(one) != typed(other) and likeness(one) != likeness(other):
            return int(row)
    return None


def _first_conflict(first: TextColumn, second: TextColumn) -> int | None:
    alike = spelling(first.heading) == spelling(second.heading)
    both_indexes = alike and not first.heading and not (_counts_rows(first) or _counts_rows(second))
    if both_indexes or (alike and is_id_name(first.heading)):
        differ = id_texts(first) != id_texts(second)
        return int(differ.argmax()) if differ.any() else None
    row = first_difference(first, second)
    if row is None or len(first.coded[1]) < max(3, min(10, len(first) // 2)):
        return None
    # Whatever its name, a column of the same varied values in another order shows a shuffle.
    ones, others = Counter(first.cells.tolist()), Counter(second.cells.tolist())
    if ones == others:
        return row
    # Distinct values that mostly recur, but in other rows, show a shift.
    if not (alike and first.heading) or not len(ones) == len(others) == len(first):
        return None
    n_shared, n_in_place = len(ones.keys() & others.keys()), np.sum(first.cells == second.cells)
    return row if 2 * n_shared > len(first) and 10 * (n_shared - n_in_place) > n_shared else None


def _counts_rows(column: TextColumn) -> bool:
    """R numbers rows from 1, and pandas from 0."""
    counters = (np.arange(start, start + len(column)).astype(TEXT) for start in (0, 1))
    return any(np.array_equal(column.cells, each) for each in counters)


def _ids(part: Part, column: TextColumn, may_repeat: bool) -> pd.Index:
    ids = pd.Index(id_texts(column).astype(object), dtype=object, name=column.heading)
    if not (may_repeat or ids.is_unique):
        refuse_repeats(part, column)
    return ids


def _examples(ids: pd.Index) -> str:
    shown = listing(ids[:_EXAMPLES])
    return shown if len(ids) <= _EXAMPLES else f"such as {shown}"
