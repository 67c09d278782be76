"""Forest plots of estimates and of differences."""

from __future__ import annotations

from collections.abc import Sequence
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np

from evalstats.methods.adjust import ADJUSTMENTS
from evalstats.output.describe.parts import MEAN, row_names
from evalstats.output.describe.verdicts import is_adjusted
from evalstats.output.kinds import is_comparison, is_evaluation, kind_of
from evalstats.output.numbers import cell, digits_for, interval_name
from evalstats.output.plots import style
from evalstats.output.plots.style import BLUE, FAINT, SHADE, Axes, axes_for, ink, literal, wrapped
from evalstats.support.docstrings import documented
from evalstats.support.errors import InputError
from evalstats.support.words import capitalised

if TYPE_CHECKING:
    from evalstats.results.base_comparison import BaseComparison
    from evalstats.results.breakdown import Breakdown
    from evalstats.results.comparison import Comparison
    from evalstats.results.estimates import Estimate, TestResult
    from evalstats.results.evaluation import Evaluation

_MOST_MODELS_GROUPED = 3
_MOST_PAIRS = 15


@documented
def plot_estimates(
    result: Evaluation | BaseComparison, *, metric: str | None = None, ax: Axes | None = None
) -> Axes:
    """Estimates with their intervals. A filled marker is a model that could be the best.

    Parameters
    ----------
    result : Evaluation, Comparison or RunsComparison
        What to draw.
    metric : str, optional
        By default every metric for up to three models, and otherwise the primary one.
    {ax}

    Returns
    -------
    Axes
        The matplotlib axes that were drawn on.

    References
    ----------
    Lewis and Clarke (2001), Forest plots: trying to see the wood and the trees. BMJ 322, 1479-1480.

    Examples
    --------
    >>> import evalstats as es
    >>> truth, scores = [0, 0, 1, 1] * 5, {"a": [1, 2, 3, 4] * 5, "b": [1, 3, 2, 4] * 5}
    >>> plot_estimates(es.compare(truth, y_score=scores)).get_xlabel()
    'Estimate and 95% CI'
    """
    if kind_of(result) not in ("evaluation", "comparison", "runs"):
        raise InputError("This plot needs the result of evaluate, compare or compare_runs.")
    if is_evaluation(result):
        estimates = [result[metric]] if metric else list(result.metrics.values())
        ax = _forest(ax, [capitalised(each.label) for each in estimates], estimates, None)
        interval = interval_name(result.confidence_level, estimates[0].alternative)
        ax.set_xlabel(f"Estimate and {interval}")
        return ax
    assert is_comparison(result)
    n_models = len(result.estimates[result.primary])
    if metric is None and n_models <= _MOST_MODELS_GROUPED and len(result.estimates) > 1:
        return _grouped(ax, result)
    by_model = result.estimates[result.metric_name(metric)]
    best = result.best_on(metric)
    names = sorted(by_model, key=lambda name: -np.nan_to_num(by_model[name].estimate, nan=-np.inf))
    estimates = [by_model[name] for name in names]
    marked = bool(best) and n_models > 1
    ax = _forest(ax, names, estimates, [name in best for name in names] if marked else None)
    label = f"{capitalised(estimates[0].label)} and {interval_name(result.confidence_level)}"
    label += "\nFilled: not shown to be worse than the best" if marked else ""
    ax.set_xlabel(label, **literal(label))
    return ax


@documented
def plot_differences(
    result: BaseComparison, *, metric: str | None = None, ax: Axes | None = None
) -> Axes:
    """Differences with their intervals, zero and any margin. A filled marker is significant.

    Parameters
    ----------
    result : Comparison, RunsComparison or DatasetsComparison
        What to draw. Beyond 15 pairs, only the leader's are shown.
    metric : str, optional
        By default every metric for two models, and otherwise the primary one.
    {ax}

    Returns
    -------
    Axes
        The matplotlib axes that were drawn on.

    References
    ----------
    Lewis and Clarke (2001), Forest plots: trying to see the wood and the trees. BMJ 322, 1479-1480.

    Examples
    --------
    >>> import evalstats as es
    >>> truth, scores = [0, 0, 1, 1] * 5, {"a": [1, 2, 3, 4] * 5, "b": [1, 3, 2, 4] * 5}
    >>> len(plot_differences(es.compare(truth, y_score=scores)).get_yticks())
    2
    """
    if not is_comparison(result) or not result.differences:
        raise InputError("This plot needs a comparison of two or more models.")
    name = result.metric_name(metric)
    tests: Sequence[TestResult] = [each for each in result.differences if each.metric == name]
    if len(result.estimates[result.primary]) == 2:
        # A cost in dollars would squash a share to a dot, so only like scales share the axis.
        small = [each for each in result.differences if not max(abs(each.low), abs(each.high)) > 2]
        tests = tests if metric or not any(each is tests[0] for each in small) else small
        rows = [capitalised(each.label) for each in tests]
        subject = f"{wrapped(tests[0].a)} minus {wrapped(tests[0].b)}"
    else:
        if len(tests) > _MOST_PAIRS and result.baseline is None:
            scores = result.estimates[name]
            leader = (result.best_on(name) or tuple(scores))[0]
            tests = [result.difference(leader, other, name) for other in scores if other != leader]
            tests = sorted(tests, key=lambda test: abs(np.nan_to_num(test.estimate)))
        rows = [f"{each.a} \N{MINUS SIGN} {each.b}" for each in tests]
        subject = f"Difference in {tests[0].label}"
    margins = [each.margin for each in tests]
    ax = _forest(
        ax, rows, tests, [each.significant for each in tests], [0.0, *_both_signs(margins)]
    )
    ax.axvline(0, color=ink(), linewidth=0.8)
    for row, margin in enumerate(margins):
        if margin is not None:
            ax.fill_between([-margin, margin], row - 0.5, row + 0.5, **SHADE)
    adjusted = f" after {ADJUSTMENTS[result.adjust].name} adjustment" if is_adjusted(result) else ""
    key = f"Filled: significant{adjusted}" + (". Grey: margin" if any(margins) else "")
    each = ", each on its own" if is_adjusted(result) else ""
    label = f"{subject} ({interval_name(result.confidence_level, result.alternative)}{each})\n{key}"
    ax.set_xlabel(label, **literal(label))
    return ax


@documented
def plot_parts(
    result: Evaluation | Comparison | Breakdown,
    *,
    metric: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A forest plot by subgroup or task, with their mean: estimates, or two models' difference.

    Parameters
    ----------
    result : Breakdown, or a result that has `by`
        Of more than two models, the first candidate is set against the baseline, or else the
        leader against the runner-up.
    metric : str, optional
        By default each part's primary one.
    {ax}

    Returns
    -------
    Axes
        The matplotlib axes that were drawn on.

    References
    ----------
    Lewis and Clarke (2001), Forest plots: trying to see the wood and the trees. BMJ 322, 1479-1480.

    Examples
    --------
    >>> import evalstats as es
    >>> len(plot_parts(es.evaluate(correct=[1, 0, 1, 1], by=list("aabb"))).get_yticks())
    3
    """
    by: Any = result if kind_of(result) == "breakdown" else getattr(result, "by", None)
    if by is None:
        raise InputError("This plot needs parts; add by= (--by), or use combine.")
    parts, mean = {**by, MEAN: by.mean}, by.mean
    interval, names = interval_name(mean.confidence_level), list(parts) if metric else row_names(by)
    if not is_comparison(mean):
        estimates = [part[metric or part.primary] for part in parts.values()]
        ax = _forest(ax, names, estimates, None)
        label, line = f"{capitalised(estimates[-1].label)} and {interval}", estimates[-1].estimate
    else:
        a, b = mean.differences[0].a, mean.differences[0].b
        if mean.baseline is None and len(scores := mean.estimates[mean.primary]) > 2:
            direction = mean._families[mean.primary].direction
            a, b = sorted(scores, key=lambda name: -direction * scores[name].estimate)[:2]
        tests = [part.difference(a, b, metric) for part in parts.values()]
        line, margins = 0.0, _both_signs([tests[-1].margin])
        ax = _forest(ax, names, tests, [each.significant for each in tests], [0.0, *margins])
        if margins:
            ax.axvspan(*margins, **SHADE)
        label = (
            f"{wrapped(a)} minus {wrapped(b)} in {tests[-1].label} ({interval})\nFilled: "
            f"significant after any adjustment{'. Shaded: the margin' * bool(margins)}"
        )
    if not isnan(line):
        ax.axvline(line, color=ink(), linewidth=0.8)
    ax.axhline(len(by) - 0.5, color=FAINT, linewidth=0.6)
    ax.set_xlabel(label, **literal(label))
    return ax


def _both_signs(margins: Sequence[float | None]) -> list[float]:
    return [sign * margin for margin in margins if margin for sign in (-1, 1)]


def _forest(
    ax: Axes | None,
    rows: Sequence[str],
    estimates: Sequence[Estimate],
    filled: Sequence[bool] | None,
    landmarks: Sequence[float] = (),
) -> Axes:
    ax = _frame(ax, rows, estimates, 0.32, landmarks)
    for row, estimate in enumerate(estimates):
        face = BLUE if filled is None or filled[row] else ax.get_facecolor()
        _draw(ax, row, estimate, color=BLUE, marker="o", markerfacecolor=face)
    digits = digits_for(estimates) if len({each.metric for each in estimates}) == 1 else None
    values = ax.secondary_yaxis("right")
    texts = [cell(each, digits).replace("-", "\N{MINUS SIGN}") for each in estimates]
    values.set_yticks(range(len(rows)), texts, fontsize="small")
    values.tick_params(length=0)
    values.spines["right"].set_visible(False)
    return ax


def _grouped(ax: Axes | None, result: BaseComparison) -> Axes:
    models = list(result.estimates[result.primary])
    groups = list(result.estimates.values())
    rows = [capitalised(next(iter(group.values())).label) for group in groups]
    everything = [each for group in groups for each in group.values()]
    ax = _frame(ax, rows, everything, 0.19 * len(models), ())
    handles = {}
    for row, group in enumerate(groups):
        for i, name in enumerate(models):
            if name in group:
                offset = (i - (len(models) - 1) / 2) * 0.66 / len(models)
                look = {key: style.series(i)[key] for key in ("color", "marker")}
                handles[name] = _draw(ax, row + offset, group[name], **look)
        if row % 2:
            ax.axhspan(row - 0.5, row + 0.5, **SHADE | {"alpha": 0.1})
    placement = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": len(models)}
    style.legend(ax, list(handles.values()), [wrapped(name, 22) for name in handles], **placement)
    ax.set_xlabel(f"Estimate and {interval_name(result.confidence_level)}")
    return ax


def _frame(
    ax: Axes | None,
    rows: Sequence[str],
    estimates: Sequence[Estimate],
    row_height: float,
    landmarks: Sequence[float],
) -> Axes:
    labels = [wrapped(row, 34) for row in rows]
    n_lines = max(label.count("\n") for label in labels) + 1
    ax = axes_for(ax, 7.2, 1.1 + max(row_height, 0.18 * n_lines) * len(rows))
    values = np.array([*landmarks, *(x for e in estimates for x in (e.low, e.estimate, e.high))])
    values = values[np.isfinite(values)]
    if len(values) and np.ptp(values):
        ax.set_xlim(values.min() - 0.04 * np.ptp(values), values.max() + 0.04 * np.ptp(values))
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.set_yticks(range(len(rows)), labels, **literal(*labels))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.locator_params(axis="x", nbins=6)
    ax.grid(axis="x", color=FAINT, alpha=0.25, linewidth=0.6)
    return ax


def _draw(ax: Axes, y: float, estimate: Estimate, **look: str) -> object:
    if not isnan(estimate.low):
        # An unbounded side runs to the edge of the plot.
        limits = np.clip([estimate.low, estimate.high], *ax.get_xlim())
        ax.plot(limits, [y, y], color=look["color"], linewidth=1.5, solid_capstyle="butt")
    return ax.plot([estimate.estimate], [y], linestyle="", markersize=5.5, zorder=3, **look)[0]
