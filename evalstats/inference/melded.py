"""The interval for a paired difference of proportions that matches the exact McNemar test.

Fay and Lumbard (2021) write the difference as T(2B - 1), where T is the share of discordant rows
and B the share of those that favour the first model, and give each its Clopper-Pearson beta
distribution.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from evalstats.inference.binomial import at_least
from evalstats.inference.quantiles import beta_lower, beta_upper
from evalstats.inference.roots import find_root
from evalstats.support.arrays import Floats

Beta = tuple[float, float]
_JUST_ABOVE_ZERO = 1e-12


@lru_cache(maxsize=2**16)
def melded_lower_limit(wins: float, losses: float, n: float, tail: float) -> float:
    """The upper limit is this with wins and losses swapped, negated."""
    discordant, concordant = wins + losses, max(n - wins - losses, 0.0)
    at_zero = float(at_least(wins, losses, 0.5))
    positive = at_zero < tail
    # Whichever of T's two distributions gives the lower limit.
    share = (discordant, concordant + 1) if positive else (discordant + 1, concordant)
    if wins == 0:
        return -float(beta_upper(*share, tail)) if concordant else -1.0
    if share[1] == 0:
        return min(2 * float(beta_lower(wins, losses + 1, tail)) - 1, 0.0)
    below = _distribution(share, (wins, losses + 1))

    def excess(limit: float) -> float:
        probability = at_zero if limit == 0 else below(limit)
        # On the normal scale the function is nearly straight, so the root takes few steps.
        return float(special.ndtri(min(max(probability, 1e-300), 1 - 1e-16)) - special.ndtri(tail))

    reach = float(beta_upper(*share, min(tail, 1e-9)))
    if not positive:
        return find_root(excess, 0.0, -reach)
    # When the test only just rejects, the sum's own error can put the root at zero.
    return max(find_root(excess, 0.0, reach), _JUST_ABOVE_ZERO)


def _distribution(share: Beta, wins: Beta) -> Callable[[float], float]:
    """P(T(2B - 1) <= limit). Averaging over the factor that matters less keeps the sum smooth."""
    (mean_t, spread_t), (mean_b, spread_b) = _moments(share), _moments(wins)
    n_nodes = 48 if min(*share, *wins) > 10 else 600
    if spread_t * abs(2 * mean_b - 1) < 2 * spread_b * mean_t:
        t, weights = _nodes(share, n_nodes)
        return lambda limit: float(weights @ _beta_cdf(wins, (1 + limit / t) / 2))
    b, weights = _nodes(wins, n_nodes)
    lead = np.where(b == 0.5, 1e-300, 2 * b - 1)

    def below(limit: float) -> float:
        smaller = _beta_cdf(share, limit / lead)
        return float(weights @ np.where(lead > 0, smaller, 1 - smaller))

    return below


def _moments(beta: Beta) -> tuple[float, float]:
    mean = beta[0] / sum(beta)
    return mean, (mean * (1 - mean) / (sum(beta) + 1)) ** 0.5


def _beta_cdf(beta: Beta, x: Floats) -> Any:
    return special.betainc(*beta, np.clip(x, 0, 1))


def _nodes(beta: Beta, n_nodes: int) -> tuple[Floats, Floats]:
    """Trapezoid nodes and weights on the logit scale, spaced more widely in the tails."""
    a, b = beta
    steps = np.linspace(-2.0, 2.0, n_nodes)
    logit = np.log(a / b) + 3.5 * np.sqrt(1 / a + 1 / b + 1 / a**2 + 1 / b**2) * np.sinh(steps)
    log_density = a * special.log_expit(logit) + b * special.log_expit(-logit)
    weights = np.exp(log_density - log_density.max()) * np.cosh(steps)
    return np.maximum(special.expit(logit), 1e-300), weights / weights.sum()
