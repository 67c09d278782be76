"""Sums that give the same bits whatever the order of the rows."""

import numpy as np

from evalstats.support.arrays import Floats


def snap(terms: Floats, magnitude: float) -> Floats:
    """Round terms, in place, to a grid on which every partial sum is exact.

    `magnitude` is the sum of their absolute values. Each moves by at most 2**-49 of that.
    """
    # The odd factor keeps round totals, which are common, off the edge between two grids.
    shift = 3 * np.ldexp(1.0, int(np.frexp(magnitude * 1.0137)[1]))
    terms += shift
    terms -= shift
    return terms


def sum_of_squares(values: Floats) -> float:
    squares = values * values
    return float(snap(squares, float(squares.sum())).sum())
