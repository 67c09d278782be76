"""The truth and every model's output, coded as integers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evalstats.support.arrays import Floats, Ints, Label
from evalstats.support.errors import InputError, check_choice
from evalstats.support.words import listing


@dataclass(frozen=True, eq=False)
class Model:
    labels: Ints | None
    #: The positive class's score, or a column for each class that occurs in the truth.
    scores: Floats | None
    #: Set when the labels were made from the scores.
    threshold: float | None = None
    #: For logits, laid out as `scores`. They keep apart rows whose probabilities round to 1.
    log_odds: Floats | None = None
    #: The labels are the largest column of the scores.
    labels_are_implied: bool = False
    #: Rows dropped for want of this model's output alone or with others', the truth being there.
    n_skipped: int = 0


@dataclass(frozen=True, eq=False)
class Predictions:
    classes: tuple[Label, ...]
    positive: int | None
    truth: Ints
    models: Mapping[str, Model]
    counts: Floats | None
    groups: Ints | None
    index: pd.Index
    n_dropped: int = 0
    #: Only right or wrong is known for each row: the truth is all 1, and a label 1 means right.
    marks_only: bool = False
    notes: tuple[str, ...] = ()
    #: The same rows with predictions outside the two classes as written, if there are any.
    with_strays: "Predictions | None" = None

    @property
    def as_written(self) -> "Predictions":
        return self.with_strays or self

    @cached_property
    def class_sizes(self) -> Floats:
        return np.bincount(self.truth, self.counts, len(self.classes)).astype(np.float64)

    @cached_property
    def n_groups(self) -> int | None:
        return None if self.groups is None else int(self.groups.max()) + 1

    @property
    def n(self) -> int:
        return int(self.class_sizes.sum())

    @property
    def pos_label(self) -> Label | None:
        return None if self.positive is None else self.classes[self.positive]

    @property
    def true_classes(self) -> list[Label]:
        return [self.classes[code] for code in np.flatnonzero(self.class_sizes)]

    def require_positive(self) -> int:
        if self.positive is None:
            raise InputError(
                f"y_true holds {listing(self.true_classes)}; say which is positive with "
                "pos_label= (--positive)."
            )
        return self.positive

    def labels_of(self, name: str) -> Ints:
        check_choice(name, self.models, "model")
        labels = self.models[name].labels
        if labels is None:
            raise InputError(
                f"{name!r} has scores but no labels; add y_pred (--pred) or threshold= "
                "(--threshold)."
            )
        return labels

    def scores_of(self, name: str) -> Floats:
        check_choice(name, self.models, "model")
        scores = self.models[name].scores
        if scores is None:
            raise InputError(f"{name!r} has labels but no scores; add y_score (--score).")
        return scores

    def ranks_of(self, name: str) -> Floats:
        """What puts the rows in the order of their scores, with no ties from rounding."""
        scores, log_odds = self.scores_of(name), self.models[name].log_odds
        return scores if log_odds is None else log_odds

    def scores_for_class(self, name: str, label: Any) -> tuple[Floats, int]:
        """One class's scores and its code; for two classes, by default the positive one's."""
        scores, present = self.scores_of(name), self.true_classes
        if len(present) < 2:
            raise InputError(f"The truth holds only {present[0]!r}, so scores cannot be judged.")
        if scores.ndim == 1:
            if label is not None and label != self.pos_label:
                raise InputError(f"The scores are for {self.pos_label!r}; leave label= out.")
            return scores, self.require_positive()
        if label is None:
            raise InputError(f"Say which class to set against the rest: {listing(present)}.")
        check_choice(label, present, "class")
        return scores[:, present.index(label)], self.classes.index(label)
