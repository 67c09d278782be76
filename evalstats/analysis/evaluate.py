"""`evaluate`: everything about one model."""

from dataclasses import replace
from typing import Any

from evalstats.analysis import cautions
from evalstats.analysis.choices import Methods, MetricNames, choose
from evalstats.analysis.models import assess
from evalstats.inputs.confusion import confusion_as_rows
from evalstats.inputs.options import Rng, check_options
from evalstats.inputs.scores import ScoreType
from evalstats.inputs.validation import RawModel, check_marks_alone, validate, validate_marks
from evalstats.results.evaluation import Evaluation
from evalstats.support.arrays import Column
from evalstats.support.errors import InputError, check_fraction


def evaluate(
    y_true: Column = None,
    y_pred: Column | None = None,
    y_score: Column | None = None,
    *,
    correct: Column | None = None,
    threshold: float | None = None,
    score_type: ScoreType | None = None,
    metrics: MetricNames = None,
    pos_label: Any = None,
    labels: Column | None = None,
    average: str | None = None,
    beta: float | None = None,
    nir: float | None = None,
    method: Methods = None,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    n_resamples: int | None = None,
    rng: Rng = 0,
    groups: Column | None = None,
    counts: Column | None = None,
    drop_missing: bool = False,
    name: str = "model",
) -> Evaluation:
    """Estimate a classifier's metrics with intervals, and test it against guessing.

    Pass the predicted classes as `y_pred`, scores as `y_score` (higher means positive; for more
    than two classes, a column for each), or both. `threshold` turns scores into labels: positive
    means score >= threshold. If only right or wrong is known for each row, pass `correct` alone.

    >>> result = evaluate([0, 0, 1, 1, 1], [0, 1, 1, 1, 1])
    >>> round(result["accuracy"].low, 3)  # 4 of 5 is compatible with a true accuracy of 28%
    0.284
    """
    options = check_options(confidence_level, alternative, n_resamples, rng)
    rate = None if nir is None else check_fraction(nir, "nir (--nir)")
    name = str(name)
    if isinstance(threshold, dict) and set(threshold) == {name}:
        threshold = threshold[name]
    if isinstance(score_type, dict) and set(score_type) == {name}:
        score_type = score_type[name]
    rows: dict[str, Any] = {"groups": groups, "counts": counts, "drop_missing": drop_missing}
    if correct is None:
        model = RawModel(y_pred, y_score, threshold, score_type)
        data = validate(
            y_true, {name: model}, pos_label=pos_label, labels=labels, average=average, **rows
        )
    else:
        check_marks_alone(y_true, y_pred, y_score, threshold, score_type, pos_label, labels)
        data = validate_marks({name: RawModel(correct, labels_name="correct")}, **rows)
    if rate is not None and data.models[name].labels is None:
        raise InputError(
            "nir (--nir) is a rate of accuracy, which needs labels; add y_pred (--pred) or "
            "threshold= (--threshold)."
        )
    choices = choose(data, metrics, method, average, beta, differences=False)
    evaluation, _ = assess(data, name, choices, options, rate)
    notes = cautions.on_test_set(data, [choice.metric for choice in choices], pos_label, average)
    return replace(
        evaluation,
        notes=(*notes, *evaluation.notes),
        _metrics_were_named=metrics is not None,
        _nir_was_stated=nir is not None,
    )


def evaluate_confusion(
    matrix: Any, *, rows: str | None = None, labels: Column | None = None, **options: Any
) -> Evaluation:
    """`evaluate` from a confusion matrix.

    `rows` must say what the rows are: "truth" (as in scikit-learn) or "predicted" (as in caret).
    A data frame brings its own class names; otherwise `labels` gives them, by default 0, 1, ....

    >>> evaluate_confusion([[70, 22], [11, 72]], rows="truth")["recall"].estimate == 72 / 83
    True
    """
    truth, predicted, counts, classes = confusion_as_rows(matrix, rows, labels)
    # A class that is predicted but never true does not make two classes three.
    has_strays = labels is None and len(set(truth)) == 2 < len({*truth, *predicted})
    return evaluate(
        truth, predicted, counts=counts, labels=None if has_strays else classes, **options
    )
