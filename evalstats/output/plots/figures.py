"""Plots as image files, and the ones that a report shows."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING, Any

from evalstats.output.kinds import (
    is_comparison,
    is_evaluation,
    is_on_test_set,
    is_over_datasets,
    kind_of,
)
from evalstats.output.plots.confusion import MOST_ANNOTATED_CLASSES, plot_confusion
from evalstats.output.plots.curves import MOST_CLASS_CURVES, plot_precision_recall, plot_roc
from evalstats.output.plots.forest import plot_differences, plot_estimates, plot_parts
from evalstats.output.plots.probabilities import plot_calibration, plot_decision_curve
from evalstats.output.plots.ranks import plot_ranks
from evalstats.output.plots.style import Axes, NewFigure
from evalstats.support.errors import InputError, check_choice

if TYPE_CHECKING:
    from evalstats.results.base import Result

Plot = Callable[..., Axes]

IMAGE_ENDINGS = (".png", ".svg", ".pdf")
PLOTS: dict[str, Plot] = {
    "roc": plot_roc,
    "pr": plot_precision_recall,
    "calibration": plot_calibration,
    "decision": plot_decision_curve,
    "estimates": plot_estimates,
    "differences": plot_differences,
    "confusion": plot_confusion,
    "ranks": plot_ranks,
    "parts": plot_parts,
}
_CURVES = {
    "roc": "ROC curves. The dotted diagonal is chance.",
    "pr": "Precision-recall curves.",
    "calibration": "Observed against predicted probability. The dotted diagonal is ideal.",
    "decision": "Decision curves.",
}
# No dates or random ids, so that the same result gives the same file.
_METADATA = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
# Journals refuse the Type 3 fonts that matplotlib embeds by default.
_SETTINGS = {"svg.hashsalt": "evalstats", "pdf.fonttype": 42}


@dataclass(frozen=True)
class ReportFigure:
    caption: str
    svg: bytes
    wide: bool


def image(result: Result, plot: str | None, ending: str) -> bytes:
    plot = plot or _main_plot(result)
    check_choice(plot, PLOTS, "plot")
    return _drawn(PLOTS[plot], result, ending, {})[0]


def for_report(result: Result) -> Iterator[ReportFigure]:
    for caption, plot, subject in _report_plots(result):
        # The reader's browser draws the text, so it does not matter which fonts are installed here.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            svg, width = _drawn(plot, subject, ".svg", {"svg.fonttype": "none"})
        yield ReportFigure(caption, svg, wide=width > 6)


def _has_parts(result: Result) -> bool:
    return kind_of(result) == "breakdown" or getattr(result, "by", None) is not None


def _main_plot(result: Result) -> str:
    if _has_parts(result):
        return "parts"
    if is_over_datasets(result):
        return "ranks"
    if is_comparison(result) or is_evaluation(result):
        return "differences" if is_comparison(result) and result.differences else "estimates"
    raise InputError("This result has no plot; save it as text, a table or a report.")


def _drawn(
    plot: Plot, result: Result, ending: str, settings: dict[str, str]
) -> tuple[bytes, float]:
    from matplotlib import rc_context

    file, rc = BytesIO(), dict[Any, Any](_SETTINGS | settings)
    with rc_context(rc):
        figure = plot(result, ax=NewFigure).figure
        figure.savefig(
            file, format=ending[1:], dpi=200, metadata=_METADATA[ending], bbox_inches="tight"
        )
    return file.getvalue(), figure.get_figwidth()


def _report_plots(result: Result) -> Iterator[tuple[str, Plot, Result]]:
    if is_over_datasets(result):
        yield "Mean ranks.", plot_ranks, result
    if is_comparison(result) and result.differences:
        yield "Differences between the models.", plot_differences, result
    if is_on_test_set(result) or kind_of(result) == "runs":
        yield "Estimates with their intervals.", plot_estimates, result
    if _has_parts(result):
        yield "Each part, and their equally weighted mean.", plot_parts, result
    if not is_on_test_set(result):
        return
    models = result._evaluations
    scored = [model for model in models if model._outputs.model.scores is not None]
    n_true = sum(size > 0 for size in result.class_sizes.values())
    asked = {metric.plot for model in models for metric in model._metrics.values()}
    if result._data.folds is None and n_true >= 2:
        has_curves = (scored and n_true == 2) or (len(scored) == 1 and n_true <= MOST_CLASS_CURVES)
        for plot, caption in _CURVES.items():
            is_wanted = plot in asked or (plot == "roc" and "calibration" not in asked)
            if is_wanted and (has_curves or plot in ("calibration", "decision")):
                yield caption, PLOTS[plot], result
    labelled = [model for model in models if model.has_labels]
    if len(labelled) <= 4 and len(result.class_sizes) <= MOST_ANNOTATED_CLASSES:
        for model in labelled:
            yield f"Confusion matrix of {model.name}.", plot_confusion, model
