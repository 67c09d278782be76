"""ROC and precision-recall curves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from evalstats.output.kinds import is_on_test_set
from evalstats.output.numbers import cell
from evalstats.output.plots.style import FAINT, Axes, axes_for, legend, literal, series, wrapped
from evalstats.support.docstrings import documented
from evalstats.support.errors import InputError
from evalstats.support.words import percent

if TYPE_CHECKING:
    from evalstats.results.comparison import Comparison
    from evalstats.results.evaluation import Evaluation

MOST_CLASS_CURVES = 12
_POINTS = 400
_MOST_BANDS = 4


@dataclass(frozen=True)
class _Curve:
    model: Evaluation
    label: Any
    name: str


@documented
def plot_roc(result: Evaluation | Comparison, *, label: Any = None, ax: Axes | None = None) -> Axes:
    """Each model's ROC curve, with a pointwise band; of more than four, only the first has one.

    Parameters
    ----------
    result : Evaluation or Comparison
        One with scores.
    label : label, optional
        Of many classes, the one to set against the rest. One model gets a curve for each.
    {ax}

    Returns
    -------
    Axes
        The matplotlib axes that were drawn on.

    References
    ----------
    Fawcett (2006), An introduction to ROC analysis. Pattern Recognition Letters 27, 861-874.

    Examples
    --------
    >>> import evalstats as es
    >>> truth, scores = [0, 0, 1, 1] * 5, {"a": [1, 2, 3, 4] * 5, "b": [1, 3, 2, 4] * 5}
    >>> plot_roc(es.compare(truth, y_score=scores)).get_ylabel()
    'True positive rate (recall)'
    """
    curves = list(_curves(result, label, "auc"))
    ax = _axes(ax, curves, "False positive rate (1 - specificity)", "True positive rate (recall)")
    ax.plot([0, 1], [0, 1], color=FAINT, linewidth=0.8, linestyle=":")
    lines = []
    for i, curve in enumerate(curves):
        points = curve.model.roc_curve(curve.label, max_points=_POINTS)
        lines += ax.plot(points["fpr"], points["tpr"], **_line(i, len(curves)))
        if i == 0 or len(curves) <= _MOST_BANDS:
            # Both rates are uncertain, so the band runs through the corners of their intervals.
            x = np.concatenate([points["fpr_low"], [1], points["fpr_high"][::-1], [0]])
            y = np.concatenate([points["tpr_high"], [1], points["tpr_low"][::-1], [0]])
            ax.fill(x, y, color=series(i)["color"], alpha=0.15, linewidth=0)
    _explain(ax, lines, curves, "bands", "lower right", label)
    return ax


@documented
def plot_precision_recall(
    result: Evaluation | Comparison, *, label: Any = None, ax: Axes | None = None
) -> Axes:
    """Each model's precision-recall curve, whose steps enclose the average precision.

    Parameters
    ----------
    result : Evaluation or Comparison
        One with scores.
    label : label, optional
        Of many classes, the one to set against the rest. One model gets a curve for each.
    {ax}

    Returns
    -------
    Axes
        The matplotlib axes that were drawn on.

    References
    ----------
    Fawcett (2006), An introduction to ROC analysis. Pattern Recognition Letters 27, 861-874.

    Examples
    --------
    >>> import evalstats as es
    >>> truth, scores = [0, 0, 1, 1] * 5, {"a": [1, 2, 3, 4] * 5, "b": [1, 3, 2, 4] * 5}
    >>> plot_precision_recall(es.compare(truth, y_score=scores)).get_ylabel()
    'Precision'
    """
    curves = list(_curves(result, label, "average_precision"))
    ax = _axes(ax, curves, "Recall", "Precision")
    lines = []
    for i, curve in enumerate(curves):
        points = curve.model.precision_recall_curve(curve.label, max_points=_POINTS)
        recall = np.append(0.0, points["recall"])
        precision, low, high = (
            np.append(points[name].iloc[0], points[name])
            for name in ("precision", "precision_low", "precision_high")
        )
        lines += ax.plot(recall, precision, drawstyle="steps-pre", **_line(i, len(curves)))
        if i == 0 or len(curves) <= _MOST_BANDS:
            colour = series(i)["color"]
            ax.fill_between(recall, low, high, step="pre", color=colour, alpha=0.15, linewidth=0)
    if len({curve.label for curve in curves}) == 1:
        ax.axhline(precision[-1], color=FAINT, linewidth=0.8, linestyle=":")
    _explain(ax, lines, curves, "bands for precision", "lower left", label)
    return ax


def _curves(result: Evaluation | Comparison, label: Any, metric: str) -> Iterator[_Curve]:
    if not is_on_test_set(result):
        raise InputError("Curves need the result of evaluate or compare.")
    models = result._evaluations
    models = [model for model in models if model.has_scores]
    if not models:
        raise InputError("Curves need scores; add y_score (--score).")
    classes = [each for each, size in result.class_sizes.items() if size]
    if label is None and len(models) == 1 and 2 < len(classes) <= MOST_CLASS_CURVES:
        yield from (_Curve(models[0], each, wrapped(each)) for each in classes)
        return
    if len(models) > _MOST_BANDS and metric in models[0]:
        models.sort(key=lambda model: -model[metric].estimate)
    for model in models:
        name = wrapped(model.name)
        if metric in model and len(classes) == 2:
            name += f": {'AUC' if metric == 'auc' else 'AP'} {cell(model[metric])}"
        yield _Curve(model, label, name)


def _axes(ax: Axes | None, curves: list[_Curve], across: str, up: str) -> Axes:
    ax = axes_for(ax, 4.8 if len(curves) <= _MOST_BANDS else 7.6, 4.7)
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), xlabel=across, ylabel=up, aspect="equal")
    return ax


def _line(number: int, n_curves: int) -> dict[str, Any]:
    return series(number) | {"marker": "", "linewidth": 1.6 if n_curves <= _MOST_BANDS else 1.2}


def _explain(
    ax: Axes, lines: list[Any], curves: list[_Curve], bands: str, corner: str, label: Any
) -> None:
    shading = f"Shaded: pointwise {percent(curves[0].model.confidence_level)} {bands}"
    placement: dict[str, Any] = {"loc": corner}
    if len(curves) > _MOST_BANDS:
        shading += "\n(first curve only)"
        placement = {"loc": "center left", "bbox_to_anchor": (1.02, 0.5)}
    names = [curve.name for curve in curves]
    legend(ax, lines, names, title=shading, title_fontsize="small", alignment="left", **placement)
    if label is not None:
        title = f"{wrapped(label)} against the rest"
        ax.set_title(title, fontsize="medium", **literal(title))
