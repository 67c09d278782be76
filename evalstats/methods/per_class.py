"""Each class against the rest."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evalstats.engine.formula import Share
from evalstats.engine.table import ClassTotals, Table
from evalstats.methods.binomial import clopper_pearson, counted_share, exact_limits

# F1 is 2J / (1 + J) for the Jaccard index J, which is a proportion.
_FRACTIONS: dict[str, Callable[[ClassTotals], tuple[Any, Any]]] = {
    "precision": lambda c: (c.tp, c.predicted),
    "recall": lambda c: (c.tp, c.true),
    "specificity": lambda c: (c.tn, c.negatives),
    "jaccard": lambda c: (c.tp, c.true + c.fp),
}


def per_class_intervals(table: Table, tail: float) -> dict[str, Any]:
    cells, columns = table.cells, dict[str, Any]()
    for name, fraction in _FRACTIONS.items():
        hits, trials = (each[0] for each in fraction(table.of_each_class()))
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.array([hits / trials, *clopper_pearson(hits, trials, tail)])
        for code in () if cells.design.is_simple else np.flatnonzero(trials):
            true, said = 1.0 * (cells.truth == code), 1.0 * (cells.output == code)
            share = Share(*fraction(ClassTotals(true * said, true, said, 1.0)), False)
            values[1:, code] = exact_limits(*counted_share(cells, share), tail)
        values[:, trials == 0] = np.nan
        columns |= dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
    for end in ("", "_low", "_high"):
        jaccard = columns.pop(f"jaccard{end}")
        columns[f"f1{end}"] = 2 * jaccard / (1 + jaccard)
    return columns
