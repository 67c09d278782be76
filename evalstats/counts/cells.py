"""The occupied cells of truth by prediction (by a second prediction), with their counts.

After this one pass over the rows, all work on label metrics costs the number of cells.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from evalstats.counts.metrics import Totals
from evalstats.inputs.predictions import Predictions
from evalstats.support.arrays import Floats, Ints

_DENSE_DESIGN_SIZE = 4_096


@dataclass(frozen=True, eq=False)
class Cells:
    n_classes: int
    truth: Ints
    predicted: tuple[Ints, ...]
    count: Floats
    #: For clustered rows, a sparse matrix of counts with a row a cell and a column a cluster.
    by_group: Any = None

    def __len__(self) -> int:
        return len(self.count)

    @cached_property
    def designs(self) -> list[Any]:
        """For each model, the matrix that turns cell weights into the three stacked totals."""
        size, cell = (3 * self.n_classes, len(self)), np.arange(len(self))
        designs = []
        for predicted in self.predicted:
            # Rows: correct, then missed by true class, then false alarms by predicted class.
            wrong = predicted != self.truth
            rows = np.concatenate(
                [self.truth + self.n_classes * wrong, predicted[wrong] + 2 * self.n_classes]
            )
            columns = np.concatenate([cell, cell[wrong]])
            if size[0] * size[1] <= _DENSE_DESIGN_SIZE:
                design = np.zeros(size)
                design[rows, columns] = 1
            else:
                design = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=size)
            designs.append(design)
        return designs

    def unstack(self, stacked: Floats) -> Totals:
        """Totals from a design's product, which this overwrites. Classes stay outermost in
        memory, so that sums over them are fast."""
        correct, true, predicted = stacked.reshape(3, self.n_classes, *stacked.shape[1:])
        true += correct
        predicted += correct
        return Totals(correct.T, true.T, predicted.T)

    def weighted(self, weights: Floats) -> list[Totals]:
        """Each model's totals, for cell weights of shape (cells,) or (cells, resamples)."""
        return [self.unstack(design @ weights) for design in self.designs]

    @cached_property
    def totals(self) -> list[Totals]:
        return self.weighted(self.count)

    def by_cluster(self, per_row: Floats) -> Floats:
        """Add up a value that depends only on the cell, within each cluster."""
        return np.asarray(self.by_group.T @ per_row)

    @property
    def models_agree(self) -> bool:
        return len(self.predicted) == 2 and np.array_equal(*self.predicted)

    def deflated(self, factor: float) -> "Cells":
        """The table of independent rows that carries as much information."""
        return replace(self, count=self.count / factor, by_group=None)

    def swapped(self) -> "Cells":
        return self._merged(self.n_classes, [self.truth, *reversed(self.predicted)])

    def one_against_rest(self, code: int) -> "Cells":
        return self._merged(2, [column == code for column in (self.truth, *self.predicted)])

    def _merged(self, n_classes: int, columns: Sequence[Any]) -> "Cells":
        keys, cell = np.unique(_keys(columns, n_classes), return_inverse=True)
        by_group = self.by_group
        if by_group is not None:
            by_group = (
                sparse.csr_array((np.ones(len(self)), (cell, np.arange(len(self))))) @ by_group
            )
        return _from_keys(keys, len(columns), n_classes, np.bincount(cell, self.count), by_group)


def count_cells(data: Predictions, *predicted: Ints) -> Cells:
    n_classes, n_columns = len(data.classes), 1 + len(predicted)
    keys = _keys([data.truth, *predicted], n_classes)
    by_group = None
    if data.groups is not None:
        occupied, cell = np.unique(keys, return_inverse=True)
        weights = np.ones(len(keys)) if data.counts is None else data.counts
        by_group = sparse.csr_array((weights, (cell, data.groups)))
        count = np.bincount(cell, weights)
    elif n_classes**n_columns <= max(len(keys), 1_000):
        count = np.bincount(keys, data.counts)
        occupied = np.flatnonzero(count)
        count = count[occupied]
    else:
        occupied, cell = np.unique(keys, return_inverse=True)
        count = np.bincount(cell, data.counts)
    return _from_keys(occupied, n_columns, n_classes, count, by_group)


def _keys(columns: Sequence[Any], n_classes: int) -> Ints:
    n_keys = n_classes ** len(columns)
    keys = columns[0].astype(np.uint8 if n_keys < 256 else np.int64)
    for column in columns[1:]:
        keys *= n_classes
        keys += column.astype(keys.dtype, copy=False)
    return np.asarray(keys)


def _from_keys(keys: Ints, n_columns: int, n_classes: int, count: Any, by_group: Any) -> Cells:
    truth, *predicted = np.unravel_index(keys, (n_classes,) * n_columns)
    return Cells(n_classes, truth, tuple(predicted), count.astype(np.float64), by_group)
