"""The Bayesian bootstrap, with pseudo-rows standing for the kinds of row that were not observed.

One model gets two sets of draws: one with two wrong half-rows, and one with two right ones. A pair
gets one set, with four half-rows on which just one of the two is right.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from evalstats.engine.cells import indicator
from evalstats.engine.contrast import Contrast
from evalstats.engine.design import PAIRED_PRIOR, SINGLE_PRIOR, Inflation
from evalstats.engine.formula import Formula
from evalstats.engine.table import ExtraRows
from evalstats.methods.resampling import Batch, combined
from evalstats.support.arrays import Floats

# Jeffreys' prior.
PSEUDO_COUNT = 0.5
# Dirichlet weights understate a small class's variance, and the jackknife overstates it as much.
VARIANCE_TOP_UP = 0.5
# Ideally 0 and 1, but with ten rows a class resampling shows only about two thirds of a bias.
SAMPLED_AND_FIXED = (-0.3, 1.7)

# These save time, and change results by less than the noise of resampling. With this many cells a
# formula is nearly linear, so the effects of pseudo-rows and clusters can be added to plain draws.
_MANY_CELLS = 512
_RESAMPLES_FOR_AN_EFFECT = 512
# Half a row then moves a limit by under 3% of a standard error, so a slow function is spared it.
_ROWS_IN_A_FULL_CELL = 1_000
_JACKKNIFE_WORK, _FEWEST_JACKKNIFE_CELLS = 2**22, 1_024


def smoothed_draws(batch: Batch, n_resamples: int, seed: Sequence[int]) -> Iterator[Floats]:
    """For each contrast, draws of shape (sets, resamples)."""
    if batch.design.is_simple:
        yield from _Draws(batch, n_resamples, seed)
        return
    inflations = [inflation_of(batch, contrast) for contrast in batch.contrasts]
    shared = None
    if len(batch.mass) > _MANY_CELLS or batch.is_slow:
        shared = _Draws(batch, n_resamples, seed, with_plain=True)
    for contrast, (factor, df) in zip(batch.contrasts, inflations, strict=True):
        if shared is None:
            (draws,) = _Draws(Batch([contrast]), n_resamples, seed, deflation=factor)
        else:
            draws = shared.of(contrast, factor)
        if df is not None:
            # Few clusters leave the variance itself uncertain: widen as Student's t does.
            chi2 = np.random.default_rng([*seed, 1, 0]).chisquare(df, n_resamples)
            draws = contrast.value + (draws - contrast.value) * np.sqrt(df / chi2)
        yield draws


def inflation_of(batch: Batch, contrast: Contrast) -> Inflation:
    design, by_rows, inflation = batch.design, row_variance(batch, contrast), Inflation()
    if design.weights is not None:
        step = max(formula.step_in(design.unclustered) for formula in contrast.formulas)
        heaviest = float(design.weights.max())
        inflation = design.weighted_inflation(contrast.variance, by_rows, step, heaviest)
    if design.groups is None:
        return inflation
    deviations, prior = (
        contrast.deviations,
        PAIRED_PRIOR if contrast.is_difference else SINGLE_PRIOR,
    )
    assert deviations is not None
    return design.inflation(deviations, by_rows, prior).at_least(inflation)


def row_variance(batch: Batch, contrast: Contrast) -> float:
    """The jackknife variance for independent rows; in a huge table, from a sample of its cells."""
    mass, n = batch.mass, batch.mass.sum()
    affordable = max(
        0 if batch.is_slow else _JACKKNIFE_WORK // batch.first.n_classes, _FEWEST_JACKKNIFE_CELLS
    )
    if max(len(formula.cells) for formula in contrast.formulas) <= affordable:
        falls = {f: f.influence[batch.cell_of[f.cells]] for f in contrast.formulas}
        return float(mass @ combined(contrast, falls) ** 2 * (1 - 1 / n))
    some = np.random.default_rng(0).choice(len(mass), affordable, replace=False)
    falls = {
        f: np.nan_to_num(f.fall_without(batch.cell_of[f.cells][some])) for f in contrast.formulas
    }
    return float(mass[some] @ combined(contrast, falls) ** 2 * len(mass) / affordable)


def needs_no_pseudo_rows(batch: Batch) -> bool:
    """A slow function of one model, where every kind of row that could occur does so often."""
    if not (batch.is_slow and batch.design.is_simple) or batch.contrasts[0].is_difference:
        return False
    has_every_cell = batch.first.scores is None and len(batch.mass) == batch.first.n_classes**2
    return bool(has_every_cell and batch.mass.min() >= _ROWS_IN_A_FULL_CELL)


class _Draws:
    def __init__(
        self,
        batch: Batch,
        n_resamples: int,
        seed: Sequence[int],
        *,
        deflation: float = 1.0,
        with_plain: bool = False,
    ) -> None:
        self.batch, self.seed, self.deflation, self.size = batch, seed, deflation, n_resamples
        self.mass, self.is_pair = batch.mass / deflation, batch.contrasts[0].is_difference
        order = np.argsort(self.mass, kind="stable")
        shapes, starts = np.unique(self.mass[order], return_index=True)
        self._by_mass = (
            list(zip(shapes, np.split(order, starts[1:]), strict=True))
            if len(order) > _MANY_CELLS
            else []
        )
        self.many_classes = batch.first.n_classes > 2 and batch.first.scores is None
        # A side is a formula with the first two pseudo-rows wrong (0) or right (1), or none (None).
        sides: list[tuple[Formula, int | None]]
        sides = list(dict.fromkeys(side for each in batch.contrasts for side in self._sides(each)))
        plain: list[tuple[Formula, int | None]] = [(formula, None) for formula in batch.formulas]
        if needs_no_pseudo_rows(batch):
            self.values = self._draw(plain, n_resamples)
            self.values |= {(f, side): self.values[f, None] for f, side in sides}
        elif not (self.many_classes or with_plain):
            self.values = self._draw(sides, n_resamples)
        elif len(self.mass) <= _MANY_CELLS or n_resamples <= _RESAMPLES_FOR_AN_EFFECT:
            self.values = self._draw(sides + plain, n_resamples)
        else:
            few, self.values = (
                self._draw(sides + plain, _RESAMPLES_FOR_AN_EFFECT, 3),
                self._draw(plain, n_resamples),
            )
            for formula, side in sides:
                effect = np.resize(few[formula, side] - few[formula, None], n_resamples)
                self.values[formula, side] = self.values[formula, None] + effect
        self.fixed = batch.by_formula(self._effect_of_fixed_sizes()) if self.many_classes else {}

    def __iter__(self) -> Iterator[Floats]:
        return (self.of(contrast) for contrast in self.batch.contrasts)

    def _sides(self, contrast: Contrast) -> list[tuple[Formula, int]]:
        first, last = contrast.formulas[0], contrast.formulas[-1]
        ranks = [self.batch.rank[formula.cells] for formula in (first, last)]
        swap = int(ranks[0] > ranks[1])
        return [(first, swap), (last, 1 - swap)]

    def of(self, contrast: Contrast, factor: float = 1.0) -> Floats:
        """With `factor`, as if the rows were that many times fewer."""
        first, second = (self.values[side] for side in self._sides(contrast))
        with np.errstate(invalid="ignore"):
            draws = (first - second)[None] if self.is_pair else np.array([first, second])
        if not self.many_classes and factor == 1:
            return draws
        plain = combined(contrast, {f: self.values[f, None] for f in contrast.formulas})
        centre = np.mean(plain[np.isfinite(plain)]) if np.isfinite(plain).any() else np.nan
        noise, shift = plain - centre, draws - plain + (centre - contrast.value)
        if self.many_classes:
            # Averaging many small classes shrinks the noise but not each class's bias, which the
            # draws carry twice.
            lacking = VARIANCE_TOP_UP * max(
                row_variance(self.batch, contrast) * self.deflation - plain.var(), 0.0
            )
            extra = np.random.default_rng([*self.seed, 2, 0]).standard_normal(self.size)
            noise = noise + np.sqrt(lacking) * extra * (1 - 2 * self._sides(contrast)[0][1])
            # A stratified test set has another bias, which half the draws allow for.
            fixed = combined(contrast, self.fixed) * np.resize(SAMPLED_AND_FIXED, self.size)
            shift -= 2 * (centre - contrast.value) + fixed
        return np.asarray(contrast.value + factor**0.5 * noise + factor * shift)

    def _weights(self, rng: np.random.Generator, size: int) -> Floats:
        mass = self.mass
        if self.batch.formulas[0].needs_whole_rows:
            return rng.multinomial(round(mass.sum()), mass / mass.sum(), size).T.astype(np.float64)
        if len(mass) <= _MANY_CELLS:
            return rng.standard_gamma(mass[:, None], (len(mass), size))
        # Most cells then hold the same few counts, and one shape is far faster to draw than many.
        weights = np.empty((len(mass), size))
        for shape, cells in self._by_mass:
            weights[cells] = rng.standard_gamma(shape, (len(cells), size))
        return weights

    def _draw(
        self, sides: Sequence[tuple[Formula, int | None]], size: int, stream: int = 0
    ) -> dict[Any, Floats]:
        batch, k = self.batch, self.batch.first.n_classes
        sizes = batch.first.class_sizes
        # A rare class is where an unseen error would move an average most.
        rarity = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)
        bounds, by_table = np.cumsum(rarity)[:-1] / rarity.sum(), defaultdict(list)
        for i, (formula, side) in enumerate(sides):
            by_table[formula.cells, side].append((i, formula))

        def draw(rng: np.random.Generator, size: int) -> Floats:
            tables, shape = batch.tables(self._weights(rng, size)), (4 if self.is_pair else 2, size)
            if batch.formulas[0].needs_whole_rows:
                weight = rng.poisson(PSEUDO_COUNT, shape).astype(np.float64)
            else:
                # Half a squared normal is gamma(1/2), and three times as fast to draw.
                weight = rng.standard_normal(shape) ** 2 * PSEUDO_COUNT
            slot = np.arange(shape[0])[:, None]
            true, other = slot % 2, 1 - slot % 2
            if k > 2:
                true = np.searchsorted(bounds, rng.random(shape), side="right")
                other = (true + rng.integers(1, k, shape)) % k
            luck = weight if batch.first.scores is None else rng.random(shape)
            values = np.empty((len(sides), size))
            for (cells, side), formulas in by_table.items():
                table = tables[cells]
                if side is not None:
                    output = cells.output_like(np.where(slot // 2 == side, other, true), luck)
                    table = table.plus(ExtraRows(true, output, weight))
                for i, formula in formulas:
                    values[i] = formula(table)
            return values

        return dict(zip(sides, batch.resample(draw, size, [*self.seed, stream]), strict=True))

    def _effect_of_fixed_sizes(self) -> Floats:
        """How much more bias each formula has if the class sizes were set rather than sampled."""
        batch = self.batch
        if batch.formulas[0].needs_whole_rows:
            return np.zeros(len(batch.formulas))
        cell, k = np.arange(len(self.mass)), batch.first.n_classes
        to_classes = indicator(batch.truth, cell, (k, len(cell)))
        sizes = (to_classes @ self.mass)[batch.truth, None]

        def draw(rng: np.random.Generator, size: int) -> Floats:
            weights = self._weights(rng, size)
            drawn = np.maximum(to_classes @ weights, 1e-300)[batch.truth]
            return batch.values(weights / drawn * sizes) - batch.values(weights)

        effects = batch.resample(draw, _RESAMPLES_FOR_AN_EFFECT // 2, [*self.seed, 4])
        return np.asarray(np.nan_to_num(effects).mean(axis=-1))
