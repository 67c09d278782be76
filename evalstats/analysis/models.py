"""One model's estimates and tests, the work that `evaluate` and `compare` share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from evalstats.analysis import cautions
from evalstats.analysis.choices import Choice, applies
from evalstats.counts.cells import Cells, count_cells
from evalstats.counts.metrics import METRICS, Metric
from evalstats.inference import baselines
from evalstats.inference.finding import Finding
from evalstats.inference.label_metrics import infer_labels
from evalstats.inference.score_metrics import score_interval
from evalstats.inference.score_variance import ScoreStatistic, score_statistics
from evalstats.inputs.options import Options
from evalstats.inputs.predictions import Predictions
from evalstats.results.base import Named
from evalstats.results.estimates import Estimate, TestResult
from evalstats.results.evaluation import Evaluation

ScoreStatistics = dict[str, ScoreStatistic]


def context(data: Predictions, metric: Metric) -> dict[str, Any]:
    """What a result records beside its numbers."""
    return {
        "metric": metric.name,
        "label": metric.label,
        "n": data.n,
        "n_groups": data.n_groups,
        "pos_label": data.pos_label if metric.needs_positive else None,
    }


def assess(
    data: Predictions,
    name: str,
    choices: Sequence[Choice],
    options: Options,
    nir: float | None = None,
) -> tuple[Evaluation, ScoreStatistics]:
    """Count and sort the model once. The evaluation's notes are those on this model alone."""
    model = data.models[name]
    choices = [choice for choice in choices if applies(choice.metric, model)]
    of_scores = [choice for choice in choices if choice.metric.uses_scores]
    findings: dict[str, Finding] = {}
    cells, tests, statistics = None, {}, {}
    if model.labels is not None:
        cells = count_cells(data, model.labels)
        chosen = {each.metric: each.interval for each in choices if not each.metric.uses_scores}
        findings |= infer_labels(cells, chosen, options, data.classes)
        tests = _tests(data, cells, options, nir)
    if of_scores:
        statistics = score_statistics(data, data.ranks_of(name), [c.metric for c in of_scores])
        for choice in of_scores:
            metric = choice.metric
            finding = score_interval(statistics[metric.name], metric, options, choice.interval)
            reversed_scores = cautions.on_scores(data, metric, finding.estimate)
            findings[metric.name] = finding.noting(*reversed_scores)
    estimates = {
        metric.name: Estimate.of(findings[metric.name], options, **context(data, metric))
        for metric in (choice.metric for choice in choices)
    }
    notes = cautions.on_labels(data, name, cells, tests) if cells is not None else []
    notes += [note for each in estimates.values() for note in each.notes]
    evaluation = Evaluation(
        name=name,
        metrics=Named(estimates, "metric"),
        tests=Named(tests, "test"),
        threshold=model.threshold,
        notes=tuple(dict.fromkeys(notes)),
        _data=data,
        _cells=cells,
        _options=options,
        _metrics={choice.metric.name: choice.metric for choice in choices},
    )
    return evaluation, statistics


def nir_result(data: Predictions, cells: Cells, options: Options, nir: float | None) -> TestResult:
    rate = baselines.no_information_rate(cells) if nir is None else nir
    finding = baselines.accuracy_against_rate(cells, rate, options)
    return _accuracy_test(data, finding, options, "nir", nir=rate)


def majority_result(data: Predictions, cells: Cells, options: Options) -> TestResult:
    finding = baselines.accuracy_against_majority(cells, options)
    nir = baselines.no_information_rate(cells)
    return _accuracy_test(data, finding, options, "majority", nir=nir)


def symmetry_result(data: Predictions, cells: Cells, options: Options, variant: str) -> TestResult:
    finding = baselines.error_symmetry(cells, options, variant)
    negative, positive = data.classes
    label = f"share of rows wrongly called {positive!r} minus share wrongly called {negative!r}"
    result = _accuracy_test(data, finding, options, "error_symmetry")
    return replace(result, metric="error_symmetry", label=label, pos_label=data.pos_label)


def _tests(
    data: Predictions, cells: Cells, options: Options, nir: float | None
) -> dict[str, TestResult]:
    above = options.towards("greater")
    if data.marks_only:
        # Without the classes, only a stated rate can stand for guessing.
        return {} if nir is None else {"nir": nir_result(data, cells, above, nir)}
    tests = {
        "nir": nir_result(data, cells, above, nir),
        "majority": majority_result(data, cells, above),
    }
    if cells.n_classes == 2:
        both_ways = options.towards("two-sided")
        tests["error_symmetry"] = symmetry_result(data, cells, both_ways, "exact")
    return tests


def _accuracy_test(
    data: Predictions, finding: Finding, options: Options, question: str, **extra: Any
) -> TestResult:
    shared = context(data, METRICS["accuracy"])
    return TestResult.of(finding, options, **shared, question=question, **extra)
