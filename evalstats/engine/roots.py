"""Root finding for interval limits."""

from collections.abc import Callable


def find_root(function: Callable[[float], float], start: float, end: float) -> float:
    """Where a monotone function crosses zero between two points; `end` if it never does."""
    # Importing scipy.optimize takes a fifth of a second, which most commands need not pay.
    from scipy.optimize import brentq

    try:
        root = float(brentq(function, start, end, xtol=1e-15, rtol=1e-10))
    except ValueError:
        return end
    return root
