"""Equal rows collapsed into cells. After this one pass, work costs the number of cells."""

from collections.abc import Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from evalstats.engine.design import Design, MeanError, independent_error
from evalstats.engine.sums import snap
from evalstats.support.arrays import Floats, Ints

# Up to this many entries, a dense matrix multiplies faster than a sparse one.
_DENSE_SIZE = 4_096


def indicator(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Any:
    """A matrix of ones at these places, in whichever form multiplies faster."""
    if prod(shape) > max(_DENSE_SIZE, 4 * len(rows)):
        return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)
    matrix = np.zeros(shape)
    matrix[rows, columns] = 1
    return matrix


class Collapsed:
    """The distinct rows of some columns of codes, in sorted order, with their mass."""

    def __init__(self, design: Design, columns: Sequence[Ints], sizes: Sequence[int]) -> None:
        self.design = design
        is_small = prod(sizes) <= max(design.n_rows, _DENSE_SIZE)
        keys: Any = columns[0].astype(np.uint8 if prod(sizes) < 256 else np.int64)
        n_keys = sizes[0]
        for column, size in zip(columns[1:], sizes[1:], strict=True):
            if n_keys * size >= 2**62:
                distinct, keys = np.unique(keys, return_inverse=True)
                n_keys = len(distinct)
            keys *= size
            keys += column.astype(keys.dtype, copy=False)
            n_keys *= size
        if is_small:
            mass = np.bincount(keys, design.mass)
            self._keys, self._occupied = keys, np.flatnonzero(mass)
            self.mass: Floats = mass[self._occupied].astype(np.float64)
            #: Each column's code in each cell.
            self.columns: Sequence[Ints] = np.unravel_index(self._occupied, sizes)
        else:
            _, first, self._keys = np.unique(keys, return_index=True, return_inverse=True)
            self._occupied = np.arange(len(first))
            self.mass = np.bincount(self._keys, design.mass).astype(np.float64)
            self.columns = [column[first].astype(np.intp) for column in columns]

    def __len__(self) -> int:
        return len(self.mass)

    @cached_property
    def of_row(self) -> Ints:
        """Each row's cell."""
        lookup = np.zeros(self._occupied[-1] + 1, np.min_scalar_type(len(self)))
        lookup[self._occupied] = np.arange(len(self))
        return np.asarray(lookup.take(self._keys))

    @cached_property
    def by_cluster(self) -> Any:
        return self.design.by_cluster(self.of_row)

    @cached_property
    def _weights(self) -> tuple[Any, Floats]:
        """Each cell's sum of squared weights, and its largest weight."""
        weights, heaviest = self.design.weights, np.zeros(len(self))
        assert weights is not None and self.design.mass is not None
        np.maximum.at(heaviest, self.of_row, weights)
        squares = weights * self.design.mass
        return np.bincount(self.of_row, snap(squares, float(squares.sum()))), heaviest

    def error_of_mean(self, values: Floats, counted: Floats, prior: float) -> MeanError | None:
        """For a value in each cell, over the cells that are `counted` (1, or else 0)."""
        squares = float(self.mass @ values**2)
        if self.design.is_simple:
            return independent_error(float(self.mass @ values), squares, float(self.mass @ counted))
        design, n, clustered = self.design, float(self.mass @ counted), None
        if design.groups is not None:
            totals, sizes = values @ self.by_cluster, counted @ self.by_cluster
            clustered = design.clustered_error(totals, squares, sizes, prior)
            if clustered is None or design.weights is None:
                return clustered
        residuals = (values - counted * (self.mass @ values) / n) ** 2 / n**2
        squared_mass, heaviest = self._weights
        variance = float(squared_mass @ residuals) * design.n / (design.n - 1)
        row_variance, most = float(self.mass @ residuals), float(heaviest[counted > 0].max())
        inflation = design.weighted_inflation(variance, row_variance, most / n, most)
        if clustered is not None:
            return clustered._replace(inflation=clustered.inflation.at_least(inflation))
        return MeanError(inflation, variance**0.5, design.design_effect(variance, row_variance))


class Cells(Collapsed):
    """One model's rows, by their true class and the model's output."""

    def __init__(
        self,
        design: Design,
        n_classes: int,
        truth: Ints,
        output: Ints,
        scores: Floats | None = None,
    ) -> None:
        """`output` is the predicted class, or with `scores` the row of those that it gave."""
        n_outputs = n_classes if scores is None else len(scores)
        super().__init__(design, [truth, output], [n_classes, n_outputs])
        self.n_classes, self.scores = n_classes, scores
        self.truth, self.output = self.columns
        self.class_sizes = np.bincount(self.truth, self.mass, n_classes)

    @cached_property
    def to_totals(self) -> Any:
        """Turns cell weights into those correct, missed and falsely called, for each class."""
        cell, wrong, k = np.arange(len(self)), self.output != self.truth, self.n_classes
        rows = np.concatenate([self.truth + k * wrong, self.output[wrong] + 2 * k])
        return indicator(rows, np.concatenate([cell, cell[wrong]]), (3 * k, len(self)))

    def output_like(self, classes: Ints, luck: Floats) -> Ints:
        """An output that says "this class": its label, or the scores of one of its rows."""
        if self.scores is None:
            return classes
        below = np.cumsum(self.class_sizes) - self.class_sizes
        place = below[classes] + luck * self.class_sizes[classes]
        return self.output[np.searchsorted(np.cumsum(self.mass)[:-1], place, side="right")]


class JointCells(Collapsed):
    """Several models' rows together. `columns[i]` is the cell that model i has in each."""

    def __init__(self, models: Sequence[Cells]) -> None:
        self.models = list(models)
        super().__init__(models[0].design, [m.of_row for m in models], [len(m) for m in models])

    def cell_of(self, model: Cells) -> Ints:
        return self.columns[self.models.index(model)]
