"""An item logged twice is not two items."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstats.files.column import FileColumn
from evalstats.files.joining import Part, as_one_key, refuse_repeats
from evalstats.files.source import spelling
from evalstats.files.values import as_marks
from evalstats.support.errors import InputError

# Narrower: these name a test item itself, and not a patient or a passage that items share.
_ITEM_ID = re.compile(
    r"id|idx|qid|uid|uuid|guid|(doc(ument)?|item|example|sample|question|instance|record|row|image"
    r"|img|case|problem|prompt|custom|request|message|test)[ _.-]?(id|idx)",
    re.IGNORECASE,
)
# Ids may start afresh in each of these.
_SCOPE = re.compile(
    r"task([ _]?name)?|(dataset|benchmark|subject|subset|split|category|source|file|corpus|shard"
    r"|site)([ _]?(name|id))?",
    re.IGNORECASE,
)


def item_ids(headings: Sequence[str]) -> list[int]:
    """The positions of the columns that name the items. In code benchmarks, task_id does."""
    found = [i for i, heading in enumerate(headings) if _ITEM_ID.fullmatch(heading)]
    if all(spelling(headings[i]) in ("uuid", "guid") for i in found):
        found += [i for i, heading in enumerate(headings) if spelling(heading) == "task_id"]
    return found


def check_items(
    part: Part,
    key: Sequence[FileColumn],
    named_like_ids: Sequence[FileColumn],
    declared: Collection[str],
    group: FileColumn | None,
) -> None:
    """No item may repeat, or lie in two groups. Ids may start afresh in a `declared` column."""
    scopes = [c for c in key if _SCOPE.fullmatch(c.heading) or spelling(c.heading) in declared]
    naming = [column for column in key if column not in scopes]

    def within_scopes(column: FileColumn) -> FileColumn:
        return as_one_key([*scopes, column]) if scopes else column

    if group is not None:
        for column in map(within_scopes, named_like_ids):
            pairs = pc.binary_join_element_wise(column.cells, group.cells, "\t")
            present = ~column.equals("")
            if _n_distinct(pairs.filter(present)) > _n_distinct(column.cells.filter(present)):
                raise InputError(
                    f"In {part.name}, one {column.heading!r} lies in several clusters of "
                    f"{group.heading!r}, so its copies would count as separate items. Use --group "
                    f"{column.heading}; or if ids restart in each cluster, give --id for both."
                )
        return
    # In a key such as id and epoch, the second only tells apart the copies of one item.
    if naming[1:] and all(_n_distinct(within_scopes(c).cells) < len(c) for c in naming):
        refuse_repeats(part, within_scopes(naming[0]))
    for column in named_like_ids:
        if column not in key:
            refuse_repeats(part, within_scopes(column))


def _n_distinct(cells: pa.ChunkedArray) -> int:
    return int(pc.count_distinct(cells).as_py())


def averaged(part: Part, key: FileColumn) -> Part:
    """A row for each id, with the mean of its samples for each model's output."""
    codes = key.coded[0]
    firsts = np.unique(codes, return_index=True)[1]
    merged = part.take(firsts)
    for position in part.outputs & set(part.columns):
        means = np.bincount(codes, as_marks(part.columns[position])) / np.bincount(codes)
        values = pa.chunked_array([means])
        merged.columns[position] = replace(merged.columns[position], values=values, is_typed=True)
    return merged
