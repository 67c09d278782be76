"""One sort of a model's scores, from which AUC, average precision and the curves all follow."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalstats.support.arrays import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class Ranking:
    """Rows grouped into levels of tied scores, from the highest score down."""

    order: Ints
    #: The level of each row in `order`; None when no scores tie.
    level: Ints | None
    sorted_positive: Flags
    #: Positives and negatives at or above each level.
    tp: Floats
    fp: Floats
    #: With weights or clusters, the independent positives and negatives that they are worth.
    units: tuple[float, float] | None = None

    @property
    def n_positive(self) -> float:
        return float(self.tp[-1])

    @property
    def n_negative(self) -> float:
        return float(self.fp[-1])

    @cached_property
    def last_rows(self) -> Ints:
        """One row from each level."""
        if self.level is None:
            return self.order
        return self.order[np.flatnonzero(np.diff(self.level, append=-1))]

    def to_rows(self, if_positive: Floats, if_negative: Floats) -> Floats:
        """Give each row, in its original place, the value for its level and class."""
        if self.level is not None:
            if_positive, if_negative = if_positive.take(self.level), if_negative.take(self.level)
        values = np.empty(len(self.order))
        values[self.order] = np.where(self.sorted_positive, if_positive, if_negative)
        return values


@dataclass
class Ranked:
    """A function of a ranking."""

    value: float
    #: Of each row, in its original place.
    influence: Floats
    #: How far the value tends to exceed the truth.
    optimism: float = 0.0
    #: Each row's effect if it were positive, and if it were negative. Made only when needed.
    swings: Callable[[], tuple[Floats, Floats]] | None = None
    #: How far the value would fall if so many negatives outranked every row, where that is far.
    fall: Callable[[float], float] | None = None
    #: At a tail probability, how far below and above it an interval must at least reach.
    spans: Callable[[float], tuple[float, float]] | None = None
    #: The most that one positive, and one negative, could move it, times the size of its class.
    reach: tuple[float, float] = (1.0, 1.0)


def highest_first(scores: Floats) -> tuple[Ints, Floats]:
    """The order and the sorted scores. On millions of rows, three times faster than `argsort`."""
    scores = np.ascontiguousarray(scores, np.float64)
    # Integers that fall as the scores rise, with each row's place in their last bits.
    bits, place = scores.view(np.int64), (1 << len(scores).bit_length()) - 1
    order = ~((bits >> 63) & np.iinfo(np.int64).max ^ bits) & ~place | np.arange(len(scores))
    order.sort()
    order &= place
    descending = scores.take(order)
    if (descending[1:] > descending[:-1]).any():
        # Some differ only in those bits. A stable sort is quick on what is nearly in order.
        again = np.argsort(-descending, kind="stable")
        order, descending = order.take(again), descending.take(again)
    return order, descending


def rank(scores: Floats, is_positive: Flags, counts: Floats | None) -> Ranking:
    order, descending = highest_first(scores)
    # Comparing neighbours, rather than subtracting them, keeps infinite scores tied.
    ends_level = np.append(descending[1:] != descending[:-1], True)
    positive = is_positive.take(order)
    if counts is None:
        tp = np.cumsum(positive, dtype=np.int64).astype(np.float64)
        rows = np.arange(1.0, len(order) + 1)
    else:
        weights = counts.take(order)
        tp, rows = np.cumsum(weights * positive), np.cumsum(weights)
    level = None
    if not ends_level.all():
        level = np.cumsum(ends_level) - ends_level
        tp, rows = tp[ends_level], rows[ends_level]
    rows -= tp
    return Ranking(order, level, positive, tp, rows)


def at_level(cumulative: Floats) -> Floats:
    steps = cumulative.copy()
    steps[1:] -= cumulative[:-1]
    return steps


def auc(ranking: Ranking) -> Ranked:
    """The AUC, and each row's placement value less the AUC, over the size of its class."""
    n_positive, n_negative = ranking.n_positive, ranking.n_negative
    pairs = 2 * n_positive * n_negative
    # Twice the rows of the other class that score higher, a tie counting half: whole numbers.
    negatives_above, positives_above = ranking.fp.copy(), ranking.tp.copy()
    negatives_above[1:] += ranking.fp[:-1]
    positives_above[1:] += ranking.tp[:-1]
    concordant = min(float(np.sum(at_level(ranking.fp) * positives_above)), pairs)
    negatives_above -= (pairs - concordant) / n_positive
    negatives_above *= -1 / pairs
    positives_above -= concordant / n_negative
    positives_above *= 1 / pairs
    value = concordant / pairs

    def swings() -> tuple[Floats, Floats]:
        """A row's placement in the other class, over the size of its own."""
        sides = negatives_above + value / n_positive, positives_above + value / n_negative
        return ranking.to_rows(sides[0], sides[0]), ranking.to_rows(sides[1], sides[1])

    return Ranked(value, ranking.to_rows(negatives_above, positives_above), swings=swings)


def average_precision(ranking: Ranking) -> Ranked:
    """Average precision, and for each row how far leaving it out falls below the mean of that.

    Leaving a row out changes the precision only at its own level and below, so running sums give
    all n jackknife values at once.
    """
    tp, n_positive = ranking.tp, ranking.n_positive
    positives, called = at_level(tp), tp + ranking.fp
    terms = positives * tp
    terms /= called
    total = float(terms.sum())
    called_less_one = np.maximum(called - 1, 1)

    terms /= called_less_one
    without_negative = _sum_from_here_down(terms)
    without_negative /= n_positive

    terms = positives * ranking.fp
    terms /= called
    terms /= called_less_one
    without_positive = _sum_from_here_down(terms)
    terms = tp - 1
    terms /= called_less_one
    # A row alone at the top takes its whole precision with it.
    terms[0] = 1 if called[0] == 1 else terms[0]
    without_positive += terms
    without_positive -= total / n_positive
    without_positive /= -max(n_positive - 1, 1)
    del terms, called_less_one

    mean = (
        np.sum(positives * without_positive) + np.sum(at_level(ranking.fp) * without_negative)
    ) / (n_positive + ranking.n_negative)
    for change in (without_positive, without_negative):
        np.subtract(mean, change, out=change)
    value = min(total / n_positive, 1.0)
    # Each positive counts itself in the precision at its own level, which biases the value up.
    optimism = (1 - value) * float(np.sum(positives / called)) / n_positive
    holding = np.flatnonzero(positives)
    gained, ranks = positives[holding] * tp[holding] / n_positive, called[holding]
    del positives, called, holding
    return Ranked(
        value,
        ranking.to_rows(without_positive, without_negative),
        optimism,
        lambda: (
            ranking.to_rows(without_positive, without_positive),
            ranking.to_rows(without_negative, without_negative),
        ),
        lambda negatives: float(gained @ (1 / ranks - 1 / (ranks + negatives))),
    )


def _sum_from_here_down(terms: Floats) -> Floats:
    sums = np.empty_like(terms)
    np.cumsum(terms[::-1], out=sums[::-1])
    return sums
