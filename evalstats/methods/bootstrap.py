"""Intervals and p-values from resampled formulas.

A limit is an order statistic of the draws, and the p-value counts the draws beyond zero by the
same rule, so the two cannot disagree.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil, inf, isinf, nan

import numpy as np
from scipy import special

from evalstats.engine.contrast import TIE, Contrast
from evalstats.engine.design import ZERO_VARIANCE
from evalstats.inputs.options import Options
from evalstats.methods.inference import (
    BY_EFFECTIVE_SIZE,
    Description,
    Inference,
    Method,
    combine_tails,
    without_interval,
)
from evalstats.methods.resampling import Batch, batches, combined, ordinary_draws, permuted_draws
from evalstats.methods.smoothing import needs_no_pseudo_rows, row_variance, smoothed_draws
from evalstats.support.arrays import Floats
from evalstats.support.words import counted

Sampler = Callable[[Batch, int, Sequence[int]], Iterator[Floats]]

# Resampling stops once this many draws lie beyond zero (Besag and Clifford 1991).
_ENOUGH_BEYOND = 10
_FOR_FULL_CELLS = " (here without the pseudo-rows, since every cell was well filled)"
_FOR_MANY_CLASSES = (
    ", their classes drawn with chance inverse to size, and the draws shifted by twice their bias, "
    "widened by half of any excess of the jackknife variance, and shifted alternately by 0.3 and "
    "-1.7 times the effect of fixing the class sizes"
)


@dataclass(frozen=True)
class _Bca:
    """Efron's bias and acceleration, which move the share of draws left beyond a limit."""

    bias: float
    acceleration: float

    def share(self, tail: float) -> float:
        z = self.bias + special.ndtri(tail)
        if self.acceleration * z >= 1:
            return float(z > 0)
        return float(special.ndtr(self.bias + z / (1 - self.acceleration * z)))

    def tail(self, share: float) -> float:
        if share >= 1:
            return 1.0
        w = special.ndtri(share) - self.bias
        if self.acceleration * w <= -1:
            return float(w > 0)
        return float(special.ndtr(w / (1 + self.acceleration * w) - self.bias))

    def mirrored(self) -> "_Bca":
        return _Bca(-self.bias, -self.acceleration)


@dataclass
class _Tally:
    """One contrast's draws so far: those at or below zero, and those at or above it."""

    inference: Inference
    below: int
    above: int
    n_draws: int
    correction: _Bca | None

    def add(self, draws: Floats) -> None:
        """An undefined draw counts against both sides."""
        self.below += draws.size - int(np.count_nonzero(draws > TIE))
        self.above += draws.size - int(np.count_nonzero(draws < -TIE))
        self.n_draws += draws.size

    def test(self, alternative: str, is_permutation: bool) -> tuple[float, int]:
        """The p-value, and the number of draws that it rests on."""
        tails, counts, shift = [], [], self.correction
        for sign, count, its in (
            (1, self.below, shift),
            (-1, self.above, shift and shift.mirrored()),
        ):
            tail = (1 + count) / (1 + self.n_draws)
            tail = its.tail(tail) if its else tail
            # The interval always reaches the estimate, so a sign that it lacks is not shown.
            has_sign = is_permutation or sign * self.inference.estimate > 0
            tails.append(tail if has_sign else max(tail, 0.5))
            counts.append(count if has_sign else self.n_draws)
        count = min(counts) if alternative == "two-sided" else counts[alternative == "less"]
        return combine_tails(tails[0], tails[1], alternative), count


def _run(
    key: str, sampler: Sampler, method: Description, contrasts: Sequence[Contrast], options: Options
) -> list[Inference]:
    found = {each: refusal for each in contrasts if (refusal := _refusal(key, method, each))}
    for is_slow in (False, True):
        alike = [c for c in contrasts if c not in found and c.formulas[0].is_slow == is_slow]
        found |= _resampled(
            key, sampler, method, alike, options.for_slow_functions() if is_slow else options
        )
    return [found[contrast] for contrast in contrasts]


def _refusal(key: str, method: Description, contrast: Contrast) -> Inference | None:
    why = ""
    if contrast.formulas[0].cells.n_classes == 1:
        why = "Only one class occurs, so nothing can be resampled; name both in labels= (--labels)."
    elif isinf(contrast.value) and not (key == "smoothed" and contrast.is_difference):
        why = "The value is infinite, so it cannot be resampled."
    elif key == "smoothed" and not contrast.design.is_simple and contrast.deviations is None:
        why = contrast.why_not()
    return without_interval(contrast.value, method, why) if why else None


def _resampled(
    key: str, sampler: Sampler, method: Description, contrasts: Sequence[Contrast], options: Options
) -> dict[Contrast, Inference]:
    tallies, size = {}, options.n_resamples
    for batch in batches(contrasts):
        for contrast, draws in zip(
            batch.contrasts, sampler(batch, size, [options.seed, 0]), strict=True
        ):
            tallies[contrast] = _first_round(key, method, batch, contrast, draws, options)
    tested = partial(
        _Tally.test, alternative=options.alternative, is_permutation=key == "permutation"
    )
    pairs = [
        each for each in contrasts if each.is_difference and tallies[each].inference.pvalue != 1
    ]
    first = {each: tested(tallies[each])[0] for each in pairs}
    open_pairs = pairs
    for round_number in range(1, ceil((options.most_resamples + 1) / (size + 1))):
        open_pairs = [each for each in open_pairs if tested(tallies[each])[1] < _ENOUGH_BEYOND]
        for batch in batches(open_pairs):
            more = sampler(batch, size + 1, [options.seed, round_number])
            for contrast, draws in zip(batch.contrasts, more, strict=True):
                tallies[contrast].add(_counted(key, contrast, draws))
                inference = tallies[contrast].inference
                inference.n_resamples = (inference.n_resamples or 0) + size + 1
    for contrast in pairs:
        inference, (pvalue, n_beyond) = tallies[contrast].inference, tested(tallies[contrast])
        # The interval comes from the first round, so later ones may not carry p across the level.
        agrees = (pvalue < options.alpha) == (first[contrast] < options.alpha)
        inference.pvalue = pvalue if agrees else first[contrast]
        inference.pvalue_is_bound = n_beyond == 0
    return {contrast: tally.inference for contrast, tally in tallies.items()}


def _counted(key: str, contrast: Contrast, draws: Floats) -> Floats:
    """The published methods leave out a 0/0. Infinity less infinity counts against both sides."""
    return (
        draws if key == "smoothed" or isinf(contrast.bounds[1]) else draws[~np.isnan(draws)][None]
    )


def _first_round(
    key: str, method: Description, batch: Batch, contrast: Contrast, draws: Floats, options: Options
) -> _Tally:
    estimate = contrast.value
    if key == "smoothed" and batch.first.n_classes > 2 and batch.first.scores is None:
        method = method._replace(sentence=method.sentence + _FOR_MANY_CLASSES)
    if key == "smoothed" and needs_no_pseudo_rows(batch):
        method = method._replace(sentence=method.sentence + _FOR_FULL_CELLS)
    inference = Inference(estimate, nan, nan, method, n_resamples=options.n_resamples)
    if lost := draws.size - (draws := _counted(key, contrast, draws)).size:
        inference.notes = (
            f"Left out {counted(lost, 'resample')} in which the metric is undefined.",
        )
    correction = _bca(batch, contrast, draws) if key == "bca" else None
    tally = _Tally(inference, 0, 0, 0, correction)
    if key == "permutation":
        inference.notes += ("The permutation test has no interval; the default method has one.",)
    else:
        low = _lower_limit(draws, options.tail, correction)
        high = -_lower_limit(-draws, options.tail, correction and correction.mirrored())
        inference.low, inference.high = (
            (estimate, estimate) if 0 <= high - low < TIE else (low, high)
        )
    if key == "smoothed" and not batch.design.is_simple:
        inference.design_effect = batch.design.design_effect(
            contrast.variance, row_variance(batch, contrast)
        )
    if contrast.is_difference:
        tally.add(draws)
        inference.statistic = estimate
        first, second = (formula.cells for formula in contrast.formulas)
        if estimate == 0 and batch.rank[first] == batch.rank[second]:
            reach = (inference.high - inference.low) / 2
            inference.low, inference.high = -reach, reach
            if np.array_equal(batch.cell_of[first], batch.cell_of[second]):
                inference.pvalue = 1.0
    return tally


def _lower_limit(draws: Floats, tail: float, correction: _Bca | None) -> float:
    """The lowest over the sets."""
    n_draws, share = draws.shape[-1], correction.share(tail) if correction else tail
    # The largest rank whose share of the draws is strictly below the tail.
    rank = min(ceil(round(share * (n_draws + 1), 9)) - 1, n_draws)
    if rank <= 0:
        return -inf
    limit = float(np.partition(np.fmax(draws, -inf), rank - 1)[:, rank - 1].min())
    return 0.0 if abs(limit) <= TIE else limit


def _bca(batch: Batch, contrast: Contrast, draws: Floats) -> _Bca:
    ranks = np.count_nonzero(draws < contrast.value - TIE) + np.count_nonzero(
        draws <= contrast.value + TIE
    )
    mass, values = np.ones(1), contrast.deviations if batch.design.n_groups else None
    if values is None:
        mass = batch.mass
        values = combined(
            contrast, {f: f.influence[batch.cell_of[f.cells]] for f in contrast.formulas}
        )
    spread = np.sum(mass * values**2)
    acceleration = np.sum(mass * values**3) / (6 * spread**1.5) if spread > ZERO_VARIANCE else 0.0
    return _Bca(float(special.ndtri((ranks + 1) / (2 * draws.size + 2))), float(acceleration))


def _method(key: str, sampler: Sampler, description: Description) -> Method:
    def supports(contrast: Contrast) -> bool:
        if contrast.design.weights is not None and key != "smoothed":
            return False
        return bool(contrast.formulas) and (contrast.is_difference or key != "permutation")

    return Method(key, description, supports, partial(_run, key, sampler), resamples=True)


SMOOTHED = _method(
    "smoothed",
    smoothed_draws,
    Description(
        "smoothed bootstrap",
        "the Bayesian bootstrap ({rubin1981}) with added pseudo-rows of weight Gamma(1/2): one in "
        "each of two classes, predicted wrongly for one limit and rightly for the other, or for a "
        "difference two that only the first model gets right and two only the second",
        BY_EFFECTIVE_SIZE,
        is_published=False,
    ),
)
PERCENTILE = _method(
    "percentile",
    ordinary_draws,
    Description(
        "percentile bootstrap", "the percentile bootstrap ({efron1979})", "a cluster bootstrap"
    ),
)
BCA = _method(
    "bca",
    ordinary_draws,
    Description(
        "BCa bootstrap",
        "the bias-corrected and accelerated bootstrap ({efron1987})",
        "a cluster bootstrap",
    ),
)
PERMUTATION = _method(
    "permutation",
    permuted_draws,
    Description("paired permutation", "a paired permutation test", "swapping whole clusters"),
)
