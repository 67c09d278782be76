"""`choose_threshold`: an operating point on the ROC curve."""

import numpy as np

from evalstats.analysis import cautions
from evalstats.engine.ranks import auc, rank
from evalstats.inputs.models import RawModel
from evalstats.inputs.rows import Rows
from evalstats.inputs.scores import ScoreType
from evalstats.inputs.validation import validate
from evalstats.metrics.catalog import METRICS
from evalstats.results.planning import OperatingPoint
from evalstats.support.arrays import Column, Label
from evalstats.support.docstrings import documented
from evalstats.support.errors import InputError, check_fraction


@documented
def choose_threshold(
    y_true: Column,
    y_score: Column,
    *,
    sensitivity: float | None = None,
    specificity: float | None = None,
    y_pred: Column | None = None,
    score_type: ScoreType | None = None,
    pos_label: Label | None = None,
    labels: Column | None = None,
    groups: Column | None = None,
    counts: Column | None = None,
    drop_missing: bool = False,
) -> OperatingPoint:
    """The threshold with the largest Youden's J, or the best that reaches a wanted rate.

    Choose on validation rows, then pass `.threshold` to `evaluate` on test rows. The result has no
    intervals, because the rows that chose a threshold flatter it.

    Parameters
    ----------
    {y_true, y_score}
    sensitivity, specificity : float, optional
        The least that one of them may be; the other is then made as large as it can be.
    y_pred : array-like, optional
        The predicted classes, if the scores are the confidence in those.
    {score_type}
    {pos_label, labels, groups, counts, drop_missing}

    Returns
    -------
    OperatingPoint
        With `threshold`, and the `sensitivity` and `specificity` that it gives on these rows.

    References
    ----------
    Youden (1950), Cancer 3, 32-35.

    Examples
    --------
    >>> choose_threshold([0, 0, 0, 1, 1], [0.1, 0.2, 0.7, 0.6, 0.9], sensitivity=1.0).threshold
    0.6
    """
    if sensitivity is not None and specificity is not None:
        raise InputError("Ask for a sensitivity or a specificity, not both; one fixes the other.")
    if y_pred is not None and score_type != "confidence":
        raise InputError(
            "y_pred (--pred) serves only to read score_type='confidence'; leave it out."
        )
    model = RawModel(y_pred, y_score, score_type=score_type)
    data = validate(y_true, {"model": model}, Rows(pos_label, labels, groups, counts, drop_missing))
    if len(data.true_classes) > 2 or data.is_repeated or data.lacks_classes:
        raise InputError("A threshold is chosen for one run, on two classes.")
    scores, positive = data.scores_for_class("model", None)
    ranking = rank(scores, data.truth == positive, data.design.mass)
    recall = ranking.tp / ranking.n_positive
    cleared = (ranking.n_negative - ranking.fp) / ranking.n_negative
    rule, target = "youden", None
    if sensitivity is not None:
        rule, target = "sensitivity", check_fraction(sensitivity, "sensitivity", may_be_one=True)
        merit = np.where(recall >= target, cleared + 1j * recall, -1)
    elif specificity is not None:
        rule, target = "specificity", check_fraction(specificity, "specificity", may_be_one=True)
        merit = np.where(cleared >= target, recall + 1j * cleared, -1)
        if cleared[0] < target:
            raise InputError(
                f"No threshold that calls any row positive reaches a specificity of {target:g}; "
                f"the highest is {cleared[0]:.4g}."
            )
    else:
        # In whole numbers, so that equal values of J tie exactly.
        merit = ranking.tp * ranking.n_negative - ranking.fp * ranking.n_positive
    # Complex numbers order by their real part and then their imaginary part.
    level = int(np.argmax(merit))
    notes = [
        "These rows chose the threshold, so they flatter it and no intervals are given; evaluate "
        "it on other rows.",
        *data.notes,
        *cautions.on_value(data, METRICS["auc"], auc(ranking).value),
    ]
    if (n_tied := np.count_nonzero(merit == merit[level])) > 1:
        notes.append(f"{n_tied:,} thresholds are equally good; this is the highest.")
    return OperatingPoint(
        threshold=float(scores[ranking.last_rows[level]]),
        rule=rule,
        target=target,
        sensitivity=float(recall[level]),
        specificity=float(cleared[level]),
        youden_j=float(recall[level] + cleared[level] - 1),
        n=data.n,
        pos_label=data.pos_label,
        notes=tuple(notes),
    )
