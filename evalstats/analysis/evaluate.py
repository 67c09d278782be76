"""`evaluate`: everything about one model."""

from typing import Any, Literal

from evalstats.analysis import cautions
from evalstats.analysis.choices import Methods, MetricNames, choose_methods, choose_metrics
from evalstats.analysis.study import Study
from evalstats.inputs.confusion import confusion_as_rows
from evalstats.inputs.options import (
    Alternative,
    Average,
    Rng,
    check_options,
)
from evalstats.inputs.scores import ScoreType
from evalstats.inputs.validation import (
    RawModel,
    Rows,
    check_correct_alone,
    validate,
    validate_correct,
)
from evalstats.results.evaluation import Evaluation
from evalstats.support.arrays import Column, Label
from evalstats.support.docstrings import documented
from evalstats.support.errors import InputError, check_fraction


@documented
def evaluate(
    y_true: Column | None = None,
    y_pred: Column | None = None,
    y_score: Column | None = None,
    *,
    correct: Column | None = None,
    threshold: float | None = None,
    score_type: ScoreType | None = None,
    metrics: MetricNames = None,
    pos_label: Label | None = None,
    labels: Column | None = None,
    average: Average | None = None,
    beta: float | None = None,
    nir: float | None = None,
    method: Methods = None,
    confidence_level: float = 0.95,
    alternative: Alternative = "two-sided",
    n_resamples: int | None = None,
    rng: Rng = 0,
    groups: Column | None = None,
    counts: Column | None = None,
    drop_missing: bool = False,
    name: str = "model",
) -> Evaluation:
    """Estimate a classifier's metrics with intervals, and test it against guessing.

    Pass the predicted classes, the scores, or both.

    Parameters
    ----------
    {y_true, y_pred, y_score}
    correct : array-like, optional
        1 or True where the model is right, in place of the truth and the predictions.
    threshold : float, optional
        Makes labels from scores: positive at or above it. Labels that are given win.
    {score_type, metrics, pos_label, labels, average, beta, nir, method}
    {confidence_level, alternative, n_resamples, rng, groups, counts, drop_missing}
    name : str, default "model"
        What the result calls the model.

    Returns
    -------
    Evaluation
        A mapping from each metric to its `Estimate`, with `tests`, `confusion` and curves.

    References
    ----------
    Clopper and Pearson (1934), Biometrika 26, 404-413.
    DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, 837-845.

    Examples
    --------
    >>> result = evaluate([0, 0, 1, 1, 1], [0, 1, 1, 1, 1])
    >>> round(result["accuracy"].low, 3)  # 4 of 5 is compatible with a true accuracy of 28%
    0.284
    """
    options = check_options(confidence_level, alternative, n_resamples, rng)
    rate = None if nir is None else check_fraction(nir, "nir (--nir)")
    name, rows = str(name), Rows(pos_label, labels, groups, counts, drop_missing)
    if correct is None:
        model = RawModel(y_pred, y_score, _own(threshold, name), _own(score_type, name))
        data = validate(y_true, {name: model}, rows, average)
    else:
        check_correct_alone(y_true, y_pred, y_score, threshold, score_type, pos_label, labels)
        data = validate_correct({name: RawModel(correct, labels_name="correct")}, rows)
    if rate is not None and data.models[name].labels is None:
        raise InputError(
            "nir (--nir) is a rate of accuracy, which needs labels; add y_pred (--pred) or "
            "threshold= (--threshold)."
        )
    chosen = choose_metrics(data, metrics, average, beta)
    study = Study(data, chosen, choose_methods(method, chosen))
    evaluation = study.evaluations(options, nir=rate, named=metrics is not None)[name]
    return evaluation.with_notes(*cautions.on_test_set(data, chosen, pos_label, average))


def _own(option: Any, name: str) -> Any:
    """The command passes an option by model, even for one."""
    return option[name] if isinstance(option, dict) and set(option) == {name} else option


@documented
def evaluate_confusion(
    matrix: Column,
    *,
    rows: Literal["truth", "predicted"] | None = None,
    metrics: MetricNames = None,
    pos_label: Label | None = None,
    labels: Column | None = None,
    average: Average | None = None,
    beta: float | None = None,
    nir: float | None = None,
    method: Methods = None,
    confidence_level: float = 0.95,
    alternative: Alternative = "two-sided",
    n_resamples: int | None = None,
    rng: Rng = 0,
    name: str = "model",
) -> Evaluation:
    """`evaluate` from a confusion matrix.

    Parameters
    ----------
    matrix : array-like or DataFrame
        The counts. A data frame names its classes; otherwise they are `labels`, or 0, 1, ....
    rows : {"truth", "predicted"}
        What its rows are: the truth as in scikit-learn, or the predictions as in caret.
    {metrics, pos_label, labels, average, beta, nir, method}
    {confidence_level, alternative, n_resamples, rng}
    name : str, default "model"
        What the result calls the model.

    Returns
    -------
    Evaluation
        As from `evaluate`.

    References
    ----------
    Clopper and Pearson (1934), Biometrika 26, 404-413.

    Examples
    --------
    >>> evaluate_confusion([[70, 22], [11, 72]], rows="truth")["recall"].estimate == 72 / 83
    True
    """
    truth, predicted, counts, classes = confusion_as_rows(matrix, rows, labels)
    # A class that is predicted but never true does not make two classes three.
    has_strays = labels is None and len(set(truth)) == 2 < len({*truth, *predicted})
    return evaluate(
        truth,
        predicted,
        counts=counts,
        labels=None if has_strays else classes,
        metrics=metrics,
        pos_label=pos_label,
        average=average,
        beta=beta,
        nir=nir,
        method=method,
        confidence_level=confidence_level,
        alternative=alternative,
        n_resamples=n_resamples,
        rng=rng,
        name=name,
    )
