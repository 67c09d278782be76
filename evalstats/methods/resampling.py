"""Resampled values of formulas, drawn on cells. One set of draws serves all metrics and pairs."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from evalstats.engine.batches import in_batches
from evalstats.engine.cells import Cells, JointCells, indicator
from evalstats.engine.contrast import Contrast
from evalstats.engine.formula import Formula
from evalstats.engine.table import Table
from evalstats.support.arrays import Floats, Ints

Draw = Callable[[np.random.Generator, int], Floats]


class Batch:
    """Contrasts on one model, or pairs among some models, that are resampled together.

    The models and their joint cells are put in an order that depends only on the data, so that
    swapping two models mirrors their result.
    """

    def __init__(self, contrasts: Sequence[Contrast], joint: JointCells | None = None) -> None:
        self.contrasts = contrasts
        self.formulas = list(dict.fromkeys(f for each in contrasts for f in each.formulas))
        models = list(dict.fromkeys(formula.cells for formula in self.formulas))
        self.first = models[0]
        self.design, self.is_slow = self.first.design, self.formulas[0].is_slow
        self._cells: Any = self.first if len(models) == 1 else joint or JointCells(models)
        columns = [np.arange(len(self.first))] if len(models) == 1 else self._cells.columns
        self.rank = dict(zip(models, _fingerprints(models, columns, self._cells.mass), strict=True))
        ordered = sorted(zip(models, columns, strict=True), key=lambda each: self.rank[each[0]])
        self._order = np.lexsort([column for _, column in ordered][::-1])
        self.mass: Floats = self._cells.mass[self._order]
        self.cell_of: dict[Cells, Ints] = {model: column[self._order] for model, column in ordered}
        self.truth = self.first.truth[self.cell_of[self.first]]

    @cached_property
    def by_cluster(self) -> Any:
        return self._cells.by_cluster[self._order]

    @cached_property
    def _to_models(self) -> tuple[Any, Ints]:
        starts = np.cumsum([0, *map(len, self.cell_of)])
        rows = np.concatenate([a + b for a, b in zip(starts, self.cell_of.values(), strict=False)])
        columns = np.tile(np.arange(len(self.mass)), len(self.cell_of))
        return indicator(rows, columns, (int(starts[-1]), len(self.mass))), starts[1:-1]

    def tables(self, weights: Floats) -> dict[Cells, Table]:
        """Each model's table, for weights on the joint cells of shape (cells, resamples)."""
        if len(self.cell_of) == 1:
            return {self.first: Table(self.first, weights)}
        parts = np.split(self._to_models[0] @ weights, self._to_models[1])
        return {model: Table(model, part) for model, part in zip(self.cell_of, parts, strict=True)}

    def values(self, weights: Floats) -> Floats:
        tables = self.tables(weights)
        return np.array([formula(tables[formula.cells]) for formula in self.formulas])

    def resample(self, draw: Draw, n_resamples: int, seed: Sequence[int]) -> Floats:
        def work(start: int, stop: int) -> Floats:
            # SFC64 is the fastest of NumPy's generators.
            return draw(np.random.Generator(np.random.SFC64([*seed, start])), stop - start)

        width = max(len(self.mass), 3 * self.first.n_classes)
        return in_batches(work, n_resamples, width, "Resampling", threads=not self.is_slow)

    def by_formula(self, values: Floats) -> dict[Formula, Floats]:
        return dict(zip(self.formulas, values, strict=True))


def _fingerprints(models: Sequence[Cells], columns: Sequence[Ints], mass: Floats) -> list[Any]:
    """First by a model's own table, and then by how it overlaps with the others."""
    marks = [(m.truth * 37 + m.output)[c] % 251 for m, c in zip(models, columns, strict=True)]
    everyone = np.sum(marks, axis=0)
    return [
        (
            m.truth.tobytes(),
            m.output.tobytes(),
            m.mass.tobytes(),
            float(mass @ (mark * everyone % 257)),
        )
        for m, mark in zip(models, marks, strict=True)
    ]


def batches(contrasts: Sequence[Contrast]) -> Iterator[Batch]:
    """Many pairs share their draws if that takes fewer than drawing for each pair."""
    by_kind: dict[Any, dict[Any, list[Contrast]]] = defaultdict(lambda: defaultdict(list))
    for each in contrasts:
        first = each.formulas[0]
        kind = each.design, each.is_difference, first.is_slow, first.needs_whole_rows
        by_kind[
            *kind,
            first.cells.n_classes,
            first.cells.scores is None,
            first.cells.class_sizes.tobytes(),
        ][frozenset(formula.cells for formula in each.formulas)].append(each)
    for (_, is_difference, is_slow, *_), by_models in by_kind.items():
        everything = [each for its_contrasts in by_models.values() for each in its_contrasts]
        models = list(dict.fromkeys(f.cells for each in everything for f in each.formulas))
        if is_difference and len(by_models) >= len(models) > 2:
            joint = JointCells(models)
            if is_slow or len(joint) <= 2 * sum(len(m) for pair in by_models for m in pair):
                yield Batch(everything, joint)
                continue
        yield from map(Batch, by_models.values())


def combined(contrast: Contrast, values: dict[Formula, Floats]) -> Floats:
    first, *second = (values[formula] for formula in contrast.formulas)
    with np.errstate(invalid="ignore"):
        return first - second[0] if second else first


def ordinary_draws(batch: Batch, n_resamples: int, seed: Sequence[int]) -> Iterator[Floats]:
    """The ordinary bootstrap of rows, or of whole clusters."""
    n_clusters, n = batch.design.n_groups, batch.mass.sum()

    def draw(rng: np.random.Generator, size: int) -> Floats:
        if n_clusters is None:
            return batch.values(rng.multinomial(round(n), batch.mass / n, size).T.astype(float))
        weights = np.empty((len(batch.mass), size))
        for start in range(0, size, step := max(2**20 // n_clusters, 1)):
            some = min(step, size - start)
            picks = rng.integers(n_clusters, size=(n_clusters, some)) * some + np.arange(some)
            times = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
            weights[:, start : start + some] = batch.by_cluster @ times.astype(np.float64)
        return batch.values(weights)

    values = batch.by_formula(batch.resample(draw, n_resamples, seed))
    return (combined(contrast, values)[None] for contrast in batch.contrasts)


def permuted_draws(batch: Batch, n_resamples: int, seed: Sequence[int]) -> Iterator[Floats]:
    """Each estimate less its values after swapping the two models in random rows, or clusters."""
    for contrast in batch.contrasts:
        pair = Batch([contrast])
        yield contrast.value - pair.resample(_swapper(pair), n_resamples, seed)[None]


def _swapper(pair: Batch) -> Draw:
    # Each joint cell appears twice: with the first model's output, and with the second's.
    first, second = sorted(pair.formulas, key=lambda formula: pair.rank[formula.cells])
    sign = 1 if first is pair.formulas[0] else -1
    outputs = [f.cells.output[pair.cell_of[f.cells]] for f in (first, second)]
    scores = None
    if first.cells.scores is not None and second.cells.scores is not None:
        scores = np.concatenate([first.cells.scores, second.cells.scores])
        outputs[1] = outputs[1] + len(first.cells.scores)
    design = type(pair.design)(2 * len(pair.mass), np.tile(pair.mass, 2))
    pooled = Cells(
        design, first.cells.n_classes, np.tile(pair.truth, 2), np.concatenate(outputs), scores
    )
    gather = indicator(pooled.of_row, np.arange(design.n_rows), (len(pooled), design.n_rows))

    def draw(rng: np.random.Generator, size: int) -> Floats:
        if pair.design.n_groups is None:
            swapped = rng.binomial(pair.mass.astype(np.int64)[:, None], 0.5, (len(pair.mass), size))
        else:
            swapped = pair.by_cluster @ rng.integers(
                2, size=(pair.design.n_groups, size), dtype=np.int8
            )
        kept = pair.mass[:, None] - swapped
        one, other = (
            Table(pooled, gather @ np.vstack(w)) for w in ((kept, swapped), (swapped, kept))
        )
        return np.asarray(sign * (first(one) - first(other)))

    return draw
