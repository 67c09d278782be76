"""What a formula sees: one model's cells under a batch of weights."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from evalstats.engine.cells import Cells
from evalstats.support.arrays import Floats, Ints


class ClassTotals(NamedTuple):
    """One class against the rest."""

    tp: Any
    true: Any
    predicted: Any
    n: Any

    @property
    def fp(self) -> Any:
        return self.predicted - self.tp

    @property
    def fn(self) -> Any:
        return self.true - self.tp

    @property
    def negatives(self) -> Any:
        return self.n - self.true

    @property
    def tn(self) -> Any:
        return self.negatives - self.fp


class Totals:
    """Correct, true and predicted rows for each class, each of shape (..., classes)."""

    def __init__(self, correct: Floats, true: Floats, predicted: Floats) -> None:
        self.correct, self.true, self.predicted = correct, true, predicted
        self.n, self.n_correct = true.sum(axis=-1), correct.sum(axis=-1)
        self._agreement: Any = None

    @classmethod
    def of_two_classes(cls, tp: Any, fn: Any, fp: Any, tn: Any) -> "Totals":
        def by_class(negative: Any, positive: Any) -> Floats:
            return np.moveaxis(np.array(np.broadcast_arrays(negative, positive), float), 0, -1)

        return Totals(by_class(tn, tp), by_class(tn + fp, tp + fn), by_class(tn + fn, tp + fp))

    @property
    def agreement_beyond_chance(self) -> Any:
        if self._agreement is None:
            self._agreement = self.n_correct * self.n - dot(self.true, self.predicted)
        return self._agreement

    def of_class(self, code: int) -> ClassTotals:
        parts = (each[..., code] for each in (self.correct, self.true, self.predicted))
        return ClassTotals(*parts, self.n)  # type: ignore[call-arg]

    def of_each_class(self) -> ClassTotals:
        return ClassTotals(self.correct, self.true, self.predicted, self.n[..., None])


def dot(first: Floats, second: Floats) -> Any:
    return np.einsum("...k,...k->...", first, second)


class ExtraRows(NamedTuple):
    """Rows that were not observed, each array of shape (rows, batch) or (rows, 1)."""

    truth: Ints
    output: Ints
    weight: Floats


class Table(Totals):
    """`weights` has shape (cells, batch). If sparse, it is what to take from the cells' mass."""

    def __init__(self, cells: Cells, weights: Any = None) -> None:
        self.cells, self.weights = cells, cells.mass[:, None] if weights is None else weights
        self.extra: ExtraRows | None = None
        if cells.scores is None:
            # Classes stay outermost in memory, so that sums over them are fast.
            correct, true, predicted = self._times(cells.to_totals).reshape(3, cells.n_classes, -1)
            true += correct
            predicted += correct
            super().__init__(correct.T, true.T, predicted.T)

    def _times(self, matrix: Any) -> Floats:
        if not sparse.issparse(self.weights):
            return np.asarray(matrix @ self.weights)
        taken = matrix @ self.weights
        taken = taken.toarray(order="C") if sparse.issparse(taken) else taken
        return np.asarray((matrix @ self.cells.mass)[:, None] - taken)

    def plus(self, extra: ExtraRows) -> "Table":
        table = Table.__new__(Table)
        table.cells, table.weights, table.extra = self.cells, self.weights, extra
        if self.cells.scores is not None:
            return table
        correct, true, predicted = (p.copy("K") for p in (self.correct, self.true, self.predicted))
        for truth, output, weight in zip(*extra, strict=True):
            # Slices are far faster than lists of places, where the classes allow them.
            at: Any = (
                (np.arange(len(true)), truth) if len(truth) > 1 else (slice(None), int(truth[0]))
            )
            true[at] += weight
            predicted[at[0], output if len(truth) > 1 else int(output[0])] += weight
            if (right := truth == output).any():
                correct[at] += weight * right
        Totals.__init__(table, correct, true, predicted)
        return table

    def total(self, value: Callable[[Ints, Ints], Any]) -> Floats:
        """The sum over the rows of `value(true class, predicted class)`."""
        total = self._times(value(self.cells.truth, self.cells.output)[None])[0]
        if self.extra is not None:
            total = total + np.sum(value(*self.extra[:2]) * self.extra.weight, axis=0)
        return np.asarray(total)

    def each(self) -> Iterator[tuple[Ints, Ints, Floats]]:
        """For each of the batch in turn: the truth, the output and the weight of every cell."""
        cells = self.cells
        weights: Any = self.weights
        if sparse.issparse(weights):
            weights = cells.mass[:, None] - weights.toarray()
        extra = self.extra and np.broadcast_arrays(*self.extra)
        for i, weight in enumerate(weights.T):
            parts: list[Any] = [cells.truth, cells.output, weight]
            if extra:
                parts = [
                    np.append(part, more[:, i]) for part, more in zip(parts, extra, strict=True)
                ]
            yield parts[0], parts[1], parts[2]
