"""One published test at a time.

In each, `rows` takes `pos_label`, `labels`, `groups`, `counts` and `drop_missing`.
"""

from dataclasses import replace
from typing import Any

from evalstats.analysis import cautions
from evalstats.analysis.choices import check_beta, method_name, resolve
from evalstats.analysis.intervals import label_metric_name
from evalstats.analysis.models import context, majority_result, nir_result, symmetry_result
from evalstats.counts.cells import Cells, count_cells
from evalstats.counts.metrics import METRICS, Metric
from evalstats.inference import methods, score_metrics
from evalstats.inference.finding import Finding
from evalstats.inference.label_metrics import RESAMPLING, infer_labels
from evalstats.inference.score_variance import ScoreStatistic, score_statistics
from evalstats.inputs.options import Options, Rng, check_options
from evalstats.inputs.predictions import Predictions
from evalstats.inputs.validation import RawModel, validate
from evalstats.results.estimates import TestResult
from evalstats.support.arrays import Column
from evalstats.support.errors import InputError, check_fraction
from evalstats.support.words import listing

_PAIR = ("A", "B")


def nir_test(
    y_true: Column,
    y_pred: Column,
    *,
    nir: float | None = None,
    confidence_level: float = 0.95,
    alternative: str = "greater",
    **rows: Any,
) -> TestResult:
    """The exact binomial test that accuracy exceeds the No Information Rate, as in caret.

    The rate is the largest class's share of the truth, unless `nir` gives a known one. The test
    treats it as known either way; `majority_test` allows for its being estimated.

    >>> round(nir_test([0] * 10 + [1] * 10, [0] * 16 + [1] * 4).pvalue, 3)  # 70% may be luck
    0.058
    """
    options = check_options(confidence_level, alternative)
    rate = None if nir is None else check_fraction(nir, "nir")
    data, cells = _one_model(y_true, y_pred, rows)
    return _noted(nir_result(data, cells, options, rate), data, cells)


def majority_test(
    y_true: Column,
    y_pred: Column,
    *,
    confidence_level: float = 0.95,
    alternative: str = "greater",
    **rows: Any,
) -> TestResult:
    """The exact McNemar test against a model that always predicts the largest class."""
    options = check_options(confidence_level, alternative)
    data, cells = _one_model(y_true, y_pred, rows)
    return _noted(majority_result(data, cells, options), data, cells)


def error_symmetry_test(
    y_true: Column,
    y_pred: Column,
    *,
    method: str = "exact",
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    **rows: Any,
) -> TestResult:
    """McNemar's test of one model's false positives against its false negatives.

    With `method="chi2-corrected"` this is caret's "Mcnemar" line. It does not compare models.
    """
    options = check_options(confidence_level, alternative)
    variant = method_name(method, tuple(methods.MCNEMAR), METRICS["accuracy"])
    data, cells = _one_model(y_true, y_pred, rows)
    if len(data.classes) != 2:
        raise InputError(f"Error symmetry needs two classes, not {listing(data.classes)}.")
    if alternative != "two-sided":
        data.require_positive()
    return _noted(symmetry_result(data, cells, options, variant), data, cells)


def mcnemar_test(
    y_true: Column,
    pred_a: Column,
    pred_b: Column,
    *,
    method: str = "exact",
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    **rows: Any,
) -> TestResult:
    """McNemar's (1947) test of the accuracy of A minus B, with the interval that matches it.

    `method` is "exact", "midp", "chi2" or "chi2-corrected" (R's `mcnemar.test`).

    >>> truth = [0, 1] * 5
    >>> mcnemar_test(truth, truth, [0] * 10).pvalue  # 5 to 0 is too few to tell
    0.0625
    """
    options, metric = check_options(confidence_level, alternative), METRICS["accuracy"]
    variant = method_name(method, tuple(methods.MCNEMAR), metric)
    return _label_test(_two_models(y_true, pred_a, pred_b, rows), metric, variant, options)


def bootstrap_test(
    y_true: Column,
    pred_a: Column,
    pred_b: Column,
    metric: str = "f1",
    *,
    method: str = "smoothed",
    average: str | None = None,
    beta: float | None = None,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    n_resamples: int | None = None,
    rng: Rng = 0,
    **rows: Any,
) -> TestResult:
    """A paired resampling test of any label metric, A minus B.

    `method` is "smoothed", "percentile", "bca" or "permutation" (which has no interval).
    """
    options = check_options(confidence_level, alternative, n_resamples, rng)
    check_beta(beta, [label_metric_name(metric)])
    data = _two_models(y_true, pred_a, pred_b, rows | {"average": average})
    resolved = resolve(data, metric, average, beta)
    method = method_name(method, (*RESAMPLING, "permutation"), resolved)
    return _label_test(data, resolved, method, options)


def delong_test(
    y_true: Column,
    score_a: Column,
    score_b: Column,
    *,
    method: str = "delong",
    average: str | None = None,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    **rows: Any,
) -> TestResult:
    """The test of DeLong et al. (1988) for the AUC of A minus B on the same rows.

    `method="guarded"` adds the small-sample guard that `compare` uses.

    >>> a, b = [1, 2, 3, 4, 7, 5, 6, 8, 9, 10], [1, 3, 5, 8, 9, 2, 4, 6, 7, 10]
    >>> round(delong_test([0] * 5 + [1] * 5, a, b).pvalue, 3)
    0.029
    """
    options = check_options(confidence_level, alternative)
    kind = rows.pop("score_type", None)
    raw = {
        "A": RawModel(scores=score_a, score_type=kind, scores_name="score_a"),
        "B": RawModel(scores=score_b, score_type=kind, scores_name="score_b"),
    }
    data = validate(y_true, raw, **rows)
    metric = resolve(data, "auc", average, None)
    method = method_name(method, score_metrics.difference_methods(metric), metric)
    aucs = {name: _auc(data, name, metric) for name in _PAIR}
    finding = score_metrics.score_difference(aucs["A"], aucs["B"], metric, options, method)
    notes = cautions.on_test_set(data, [metric]) + cautions.attributed(
        (name, cautions.on_scores(data, metric, auc.estimate)) for name, auc in aucs.items()
    )
    return _difference(finding.noting(*notes), options, context(data, metric))


def delong_test_unpaired(
    y_true_a: Column,
    score_a: Column,
    y_true_b: Column,
    score_b: Column,
    *,
    pos_label: Any = None,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    groups: tuple[Column, Column] | None = None,
    counts: tuple[Column, Column] | None = None,
    drop_missing: bool = False,
) -> TestResult:
    """DeLong's test for AUCs from two different test sets, A minus B, as in pROC.

    `groups` and `counts` are pairs, with an entry for each test set.
    """
    options = check_options(confidence_level, alternative)
    for pair in (groups, counts):
        if pair is not None and not (isinstance(pair, tuple) and len(pair) == 2):
            raise InputError("groups and counts must each be a tuple: (for set A, for set B).")
    aucs, notes, sizes, classes = [], [], [], []
    for i, (name, truth, scores) in enumerate([("A", y_true_a, score_a), ("B", y_true_b, score_b)]):
        data = validate(
            truth,
            {name: RawModel(scores=scores, scores_name=f"score_{name.lower()}")},
            pos_label=pos_label,
            groups=groups and groups[i],
            counts=counts and counts[i],
            drop_missing=drop_missing,
        )
        metric = resolve(data, "auc", None, None)
        aucs.append(_auc(data, name, metric))
        sizes.append(data.n)
        classes.append(data.true_classes)
        own = cautions.on_test_set(data, [metric])
        notes.append((name, own + cautions.on_scores(data, metric, aucs[-1].estimate)))
    if set(classes[0]) != set(classes[1]) and max(map(len, classes)) > 2:
        raise InputError(
            f"y_true_a holds {listing(classes[0])} but y_true_b holds {listing(classes[1])}, so "
            "their AUCs measure different things; compare test sets with the same classes."
        )
    finding = score_metrics.unpaired_difference(aucs[0], aucs[1], sizes, options)
    shared = context(data, metric) | {"n": sum(sizes), "n_groups": None}
    return _difference(finding.noting(*cautions.attributed(notes)), options, shared)


def _one_model(y_true: Column, y_pred: Column, rows: dict[str, Any]) -> tuple[Predictions, Cells]:
    data = validate(y_true, {"model": RawModel(y_pred)}, **rows)
    return data, count_cells(data, data.labels_of("model"))


def _noted(result: TestResult, data: Predictions, cells: Cells) -> TestResult:
    notes = cautions.on_test_set(data, []) + cautions.on_classes(data, "model", cells)
    return replace(result, notes=(*result.notes, *notes))


def _two_models(
    y_true: Column, pred_a: Column, pred_b: Column, rows: dict[str, Any]
) -> Predictions:
    raw = {"A": RawModel(pred_a, labels_name="pred_a"), "B": RawModel(pred_b, labels_name="pred_b")}
    return validate(y_true, raw, **rows)


def _label_test(data: Predictions, metric: Metric, method: str, options: Options) -> TestResult:
    cells = count_cells(data, *(data.labels_of(name) for name in _PAIR))
    finding = infer_labels(cells, {metric: method}, options, data.classes, _PAIR)[metric.name]
    notes = cautions.on_test_set(data, [metric]) + cautions.on_disagreements(finding, options)
    notes += cautions.attributed(
        (name, cautions.on_classes(data, name, cells, i)) for i, name in enumerate(_PAIR)
    )
    return _difference(finding.noting(*notes), options, context(data, metric))


def _auc(data: Predictions, name: str, metric: Metric) -> ScoreStatistic:
    return score_statistics(data, data.ranks_of(name), [metric])["auc"]


def _difference(finding: Finding, options: Options, shared: dict[str, Any]) -> TestResult:
    return TestResult.of(finding, options, **shared, a="A", b="B")
