"""Logistic regression on one column, with each row's influence on a coefficient."""

from math import inf

import numpy as np
from scipy import special

from evalstats.engine.design import Design
from evalstats.engine.statistic import Influence, Statistic
from evalstats.support.arrays import Flags, Floats

_MOST_STEPS, _CLOSE_ENOUGH = 200, 1e-10


def logistic_coefficient(design: Design, x: Floats, y: Flags, *, of_slope: bool) -> Statistic:
    """The slope, or the intercept with the slope held at 1. An infinite x adds nothing.

    statsmodels' GLM gives the same fit, but takes a second to import and depends on row order.
    """
    counted = np.isfinite(x)
    x = np.where(counted, x, 0.0)
    columns, offset = (np.array([counted, x]), 0.0) if of_slope else (1.0 * counted[None], x)
    signs = np.where(y, 1.0, -1.0)

    def deviance(beta: Floats) -> float:
        return -design.total(special.log_expit(signs * (beta @ columns + offset)))

    beta = np.zeros(len(columns))
    loss = deviance(beta)
    for _ in range(_MOST_STEPS):
        fitted = special.expit(beta @ columns + offset)
        residuals, spread = y - fitted, fitted * (1 - fitted)
        inverse = np.linalg.pinv([[design.total(a * b * spread) for a in columns] for b in columns])
        step = inverse @ [design.total(each * residuals) for each in columns]
        if np.abs(step).max() <= _CLOSE_ENOUGH * (1 + np.abs(beta).max()):
            break
        # Newton's method overshoots where the probabilities are extreme.
        while (new := deviance(beta + step)) > loss * (1 + 1e-9):
            step /= 2
        beta, loss = beta + step, new
    if not inverse[-1, -1] > 0:
        return Statistic(design, np.nan, (-inf, inf), "The log-odds are too extreme to fit a line.")
    pulls = inverse @ columns
    leverage = np.minimum(np.sum(pulls * columns, axis=0) * spread, 0.75)
    influence = pulls[-1] * residuals / (1 - leverage)
    # An unseen row is taken to pull as hard as the hardest of those seen.
    statistic = Influence(
        design,
        float(beta[-1]),
        (-inf, inf),
        influence,
        step=float(np.abs(influence).max()),
        source="delta",
    )
    statistic.model_variance = float(inverse[-1, -1])
    statistic.swings = lambda: np.outer([1, 0], influence)
    return statistic
