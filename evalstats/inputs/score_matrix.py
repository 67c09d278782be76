"""Which column of scores belongs to which class."""

from collections.abc import Callable

from evalstats.inputs.classes import in_order
from evalstats.inputs.columns import Numbers
from evalstats.support.arrays import Floats, Label
from evalstats.support.errors import InputError
from evalstats.support.words import listing


def arrange_scores(
    scores: Numbers,
    present: list[Label],
    declared: list[Label] | None,
    positive: Callable[[], Label],
) -> Floats:
    """The positive class's scores for two classes; for more, a column for each one `present`."""
    if scores.values.ndim == 1:
        if len(present) > 2:
            raise InputError(
                f"y_true holds {len(present):,} classes ({listing(present)}), but {scores.name} "
                "has one score a row; pass a column for each class (--score 'p_{class}')."
            )
        if len(present) == 2 and positive() not in present:
            raise InputError(f"pos_label (--positive) must be one of {listing(present)}.")
        positive()
        return scores.values
    column_of = _column_of_class(scores, present, declared)
    if len(present) <= 2 and positive() in column_of:
        return scores.values[:, column_of[positive()]].copy()
    order = [column_of[label] for label in present]
    return (
        scores.values if order == list(range(scores.values.shape[1])) else scores.values[:, order]
    )


def _column_of_class(
    scores: Numbers, present: list[Label], declared: list[Label] | None
) -> dict[Label, int]:
    width = scores.values.shape[1]
    by_heading = {str(heading): column for column, heading in enumerate(scores.headings or [])}
    is_unnamed = scores.headings == list(range(width))
    if not (is_unnamed and declared) and all(str(label) in by_heading for label in present):
        return {label: by_heading[str(label)] for label in present}
    if declared is None and by_heading and not is_unnamed:
        raise InputError(
            f"The columns of {scores.name} are {listing(by_heading)}, but y_true holds "
            f"{listing(present)}; name each column after its class, or give their classes in "
            "order with labels=."
        )
    # Without names the order is scikit-learn's: sorted classes.
    order = declared or in_order(present)
    if len(order) != width:
        raise InputError(
            f"{scores.name} has {width:,} columns for {len(order):,} classes ({listing(order)}); "
            "give the class of each column with labels=, such as labels=model.classes_."
        )
    return {label: column for column, label in enumerate(order)}
