"""McNemar's test of two paired proportions, in four variants, each with its own interval."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import nan
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from evalstats.engine.cells import Collapsed, JointCells
from evalstats.engine.contrast import Contrast
from evalstats.engine.design import (
    PAIRED_PRIOR,
    TOO_FEW_CLUSTERS,
    Inflation,
    MeanError,
    independent_error,
)
from evalstats.engine.formula import Formula
from evalstats.engine.quantiles import critical_value, upper_tail
from evalstats.engine.roots import find_root
from evalstats.inputs.options import Options
from evalstats.methods.binomial import at_least
from evalstats.methods.inference import (
    BY_EFFECTIVE_SIZE,
    Description,
    Inference,
    Method,
    combine_tails,
    without_interval,
)
from evalstats.methods.melded import melded_lower_limits
from evalstats.support.arrays import Floats

_BLOCK = 2**15


class Discordance(NamedTuple):
    """Of `n` rows, those that count for only the first model, and for only the second."""

    wins: float
    losses: float
    n: float
    error: MeanError | None

    @classmethod
    def of(cls, cells: Collapsed, gains: Floats, counted: Floats) -> "Discordance":
        """`gains` is 1, 0 or -1 in each cell."""
        wins, losses, n = (float(cells.mass @ each) for each in (gains > 0, gains < 0, counted))
        return cls(wins, losses, n, cells.error_of_mean(gains, counted, PAIRED_PRIOR))


def exact_pvalue(wins: Any, losses: Any) -> Any:
    """The two-sided exact p-value, for arrays of discordant counts."""
    return np.minimum(1.0, 2 * at_least(np.maximum(wins, losses), np.minimum(wins, losses), 0.5))


def discordances(contrasts: Sequence[Contrast]) -> list[Discordance]:
    """One product of matrices counts the disagreements of all the pairs on a metric."""
    found: dict[Contrast, Discordance] = {}
    by_design = defaultdict(list)
    for contrast in contrasts:
        by_design[contrast.design].append(contrast)
    for its_contrasts in by_design.values():
        formulas = list(dict.fromkeys(f for each in its_contrasts for f in each.formulas))
        joint = JointCells(list(dict.fromkeys(formula.cells for formula in formulas)))
        cell_of = dict(zip(joint.models, joint.columns, strict=True))
        both = np.zeros((len(formulas), len(formulas)))
        for start in range(0, len(joint), _BLOCK):
            some = slice(start, start + _BLOCK)
            hits = np.array([_share(f).hits[cell_of[f.cells][some]] for f in formulas])
            both += (hits * joint.mass[some]) @ hits.T
        only, place = (
            (both.diagonal()[:, None] - both).tolist(),
            {f: i for i, f in enumerate(formulas)},
        )
        sizes = {f: float(f.cells.mass @ _share(f).trials) for f in formulas}
        for contrast in its_contrasts:
            a, b = contrast.formulas
            wins, losses = only[place[a]][place[b]], only[place[b]][place[a]]
            error: MeanError | None = independent_error(wins - losses, wins + losses, sizes[a])
            if not joint.design.is_simple:
                gains = _share(a).hits[cell_of[a.cells]] - _share(b).hits[cell_of[b.cells]]
                error = joint.error_of_mean(gains, _share(a).trials[cell_of[a.cells]], PAIRED_PRIOR)
            found[contrast] = Discordance(wins, losses, sizes[a], error)
    return [found[contrast] for contrast in contrasts]


def _share(formula: Formula) -> Any:
    return formula.share


def mcnemar(
    variant: str, method: Description, cases: Sequence[Discordance], options: Options
) -> Iterator[Inference]:
    inflations = [case.error.inflation if case.error else Inflation() for case in cases]
    b, c, n = np.array([case[:3] for case in cases]).T / [each.factor for each in inflations]
    tail = np.array([each.tail(options.tail) for each in inflations])
    # Each array has the first model's side and then the second's.
    sides = np.append(b, c), np.append(c, b), np.tile(n, 2), np.tile(tail, 2)
    statistics, notes = [case[:2] for case in cases], tuple[str, ...]()
    if variant == "exact":
        tails, limits = at_least(*sides[:2], 0.5), melded_lower_limits(*sides)
    elif variant == "midp":
        tails, limits = np.vectorize(_mid_p)(*sides[:2]), np.full(2 * len(cases), nan)
        notes = ("The mid-p test has no matching interval; the default, exact, has one.",)
    else:
        correction = 1.0 if variant == "chi2-corrected" else 0.0
        each_side = np.transpose(sides).tolist()
        tails = np.array([upper_tail(_tango(x, y, m, 0.0, correction)) for x, y, m, _ in each_side])
        limits = np.array([_score_limit(x, y, m, t, correction) for x, y, m, t in each_side])
        chi2 = np.maximum(abs(b - c) - correction, 0.0) ** 2 / np.maximum(b + c, 1e-300)
        statistics = list(zip(chi2.tolist(), chi2.tolist(), strict=True))
    by_case = np.vstack([tails.reshape(2, -1), limits.reshape(2, -1)]).T.tolist()
    for case, statistic, (greater, less, low, high) in zip(cases, statistics, by_case, strict=True):
        wins, losses, rows, error = case
        if error is None:
            yield without_interval((wins - losses) / rows, method, TOO_FEW_CLUSTERS)
            continue
        greater, less = error.inflation.pvalue(greater), error.inflation.pvalue(less)
        yield Inference(
            (wins - losses) / rows,
            low,
            0.0 - high,
            method,
            notes,
            statistic[0],
            combine_tails(greater, less, options.alternative) if wins + losses else 1.0,
            standard_error=error.standard_error,
            design_effect=error.design_effect,
            discordant=(int(wins), int(losses)),
            swapped_statistic=statistic[1],
        )


def _mid_p(wins: float, losses: float) -> float:
    more = special.betainc(wins + 1, losses, 0.5) if losses else 0.0
    return float(at_least(wins, losses, 0.5) + more) / 2


def _tango(b: float, c: float, n: float, difference: float, correction: float) -> float:
    """Tango's (1998) score statistic against `difference`. At 0 it is McNemar's, signed."""
    linear = -b - c + (2 * n - b + c) * difference
    constant = -c * difference * (1 - difference)
    loss_share = (max(linear**2 - 8 * n * constant, 0.0) ** 0.5 - linear) / (4 * n)
    variance = n * (2 * loss_share + difference * (1 - difference))
    return float((b - c - n * difference - correction) / max(variance, 1e-200) ** 0.5)


def _score_limit(b: float, c: float, n: float, tail: float, correction: float) -> float:
    z = critical_value(tail)

    def excess(difference: float) -> float:
        return float(np.arctan(_tango(b, c, n, difference, correction) - z))

    return find_root(excess, 0.0, (b - c) / n if excess(0.0) > 0 else -1.0)


def _is_paired_share(contrast: Contrast) -> bool:
    share = contrast.formulas[0].share if len(contrast.formulas) == 2 else None
    return share is not None and share.is_paired


def _run(
    variant: str, method: Description, contrasts: Sequence[Contrast], options: Options
) -> Iterator[Inference]:
    return mcnemar(variant, method, discordances(contrasts), options)


_TANGO = "({mcnemar1947}) with a score interval ({tango1998})"
MCNEMAR = {
    key: Method(
        key, Description(name, sentence, BY_EFFECTIVE_SIZE), _is_paired_share, partial(_run, key)
    )
    for key, name, sentence in (
        (
            "exact",
            "exact McNemar",
            "the exact McNemar test ({mcnemar1947}) with its matching melded interval ({fay2021})",
        ),
        ("midp", "mid-p McNemar", "the mid-p McNemar test ({fagerland2013})"),
        ("chi2", "chi-square McNemar", f"McNemar's chi-square test {_TANGO}"),
        (
            "chi2-corrected",
            "continuity-corrected McNemar",
            f"McNemar's continuity-corrected chi-square test {_TANGO}",
        ),
    )
}
#: Counts divided by a design effect leave nothing exact, and the exact test would only lose power.
MCNEMAR_FOR_SURVEYS = replace(
    MCNEMAR["chi2"], supports=lambda c: _is_paired_share(c) and not c.design.is_simple
)
