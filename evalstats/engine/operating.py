"""Functions of a part of the ROC polygon. Their influence values include the threshold's."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evalstats.engine.quantiles import beta_lower, beta_upper
from evalstats.engine.ranks import Ranked, Ranking
from evalstats.support.arrays import Floats

# A curve's slope is read across the rates within this tail of the one asked for (Woodruff 1952).
_TAIL_FOR_A_SLOPE = 0.025


class _Polygon:
    """From (0, 0) to (1, 1), with a side for each level of scores."""

    def __init__(self, across: Floats, up: Floats) -> None:
        self.n_across, self.n_up = float(across[-1]), float(up[-1])
        self.x, self.y = np.append(0.0, across / self.n_across), np.append(0.0, up / self.n_up)

    def side_at(self, x: float) -> tuple[int, float]:
        """The side that passes x, at the top of any vertical stretch, and how far along it."""
        side = min(int(np.searchsorted(self.x, x + 1e-12, side="right")), len(self.x) - 1) - 1
        width = self.x[side + 1] - self.x[side]
        return side, min(max((x - self.x[side]) / width, 0.0), 1.0) if width else 1.0

    def height(self, x: float) -> float:
        if x < 0:
            return 0.0
        side, along = self.side_at(x)
        return float(self.y[side] + along * (self.y[side + 1] - self.y[side]))

    def share_before(self, x: float) -> Floats:
        """Of each side."""
        side, along = self.side_at(x)
        shares = np.zeros(len(self.x) - 1)
        shares[:side], shares[side] = 1.0, along
        return shares

    def area(self, x: float) -> float:
        side, along = self.side_at(x)
        whole = np.diff(self.x[: side + 1]) @ (self.y[:side] + self.y[1 : side + 1])
        rest = along * (self.x[side + 1] - self.x[side]) * (self.y[side] + self.height(x))
        return float(whole + rest) / 2


def _ranked(ranking: Ranking, value: float, sides: tuple[Floats, Floats], **rest: Any) -> Ranked:
    """`sides` has the influence of a positive, and of a negative, at each level."""

    def swings() -> tuple[Floats, Floats]:
        # From the bottom of the ranking, where a row has the same effect in every model.
        first, second = (each - each[-1] for each in sides)
        return ranking.to_rows(first, first), ranking.to_rows(second, second)

    return Ranked(value, ranking.to_rows(*sides), swings=swings, **rest)


def partial_auc(most: float) -> Callable[[Ranking], Ranked]:
    """Up to this false positive rate, on McClish's (1989) scale: 0.5 for chance, 1 at best."""
    scale = 0.5 / (most - most**2 / 2)

    def formula(ranking: Ranking) -> Ranked:
        curve = _Polygon(ranking.fp, ranking.tp)
        area, top, shares = curve.area(most), curve.height(most), curve.share_before(most)
        # A row's place is spread evenly along its side, of which only a share may count.
        positive = shares * (most - curve.x[:-1] - shares * np.diff(curve.x) / 2)
        negative = shares * (curve.y[:-1] + shares * np.diff(curve.y) / 2 - top)
        sides = (
            (positive - area) * (scale / curve.n_up),
            (negative - area + most * top) * (scale / curve.n_across),
        )
        value = 1 - scale * max(most - area, 0.0)
        return _ranked(ranking, value, sides, reach=(scale * most, scale * top))

    return formula


def _optimism(curve: _Polygon, x: float, slope: float) -> float:
    """The curve rises until the next row across, which on average lies beyond x."""
    return slope * max((int(x * curve.n_across + 1e-9) + 1) / (curve.n_across + 1) - x, 0.0)


def _height_at(curve: _Polygon, x: float) -> tuple[float, Floats, Floats, float]:
    """Also the influence of a row that moves up, and across, at each side; and the slope."""
    value, shares, count = curve.height(x), curve.share_before(x), x * curve.n_across
    low, high = (
        float(beta_lower(count, curve.n_across - count + 1, _TAIL_FOR_A_SLOPE)),
        float(beta_upper(count + 1, curve.n_across - count, _TAIL_FOR_A_SLOPE)),
    )
    # Below one row's worth, the curve could start anywhere.
    start = (
        curve.height(low) if low * curve.n_across >= 1 else curve.height(low) * low * curve.n_across
    )
    slope = (curve.height(high) - start) / (high - low)
    return value, (shares - value) / curve.n_up, (x - shares) * (slope / curve.n_across), slope


def recall_at(specificity: float) -> Callable[[Ranking], Ranked]:
    def formula(ranking: Ranking) -> Ranked:
        curve = _Polygon(ranking.fp, ranking.tp)
        value, positive, negative, slope = _height_at(curve, 1 - specificity)
        return _ranked(
            ranking,
            value,
            (positive, negative),
            reach=(1.0, slope),
            optimism=_optimism(curve, 1 - specificity, slope),
        )

    return formula


def specificity_at(recall: float) -> Callable[[Ranking], Ranked]:
    """The same, reading the ranking from the bottom with the classes swapped."""

    def formula(ranking: Ranking) -> Ranked:
        curve = _Polygon(
            *(each[-1] - np.append(0.0, each[:-1])[::-1] for each in (ranking.tp, ranking.fp))
        )
        value, negative, positive, slope = _height_at(curve, 1 - recall)
        return _ranked(
            ranking,
            value,
            (positive[::-1], negative[::-1]),
            reach=(slope, 1.0),
            optimism=_optimism(curve, 1 - recall, slope),
        )

    return formula
