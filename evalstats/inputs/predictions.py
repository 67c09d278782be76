"""The truth and every model's output, coded as integers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evalstats.engine.design import Design
from evalstats.inputs.classes import in_order
from evalstats.inputs.score_matrix import ScoreMatrix
from evalstats.support.arrays import Floats, Ints, Label
from evalstats.support.errors import InputError, check_choice
from evalstats.support.limits import MAX_ORDERED_CLASSES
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
    #: A matrix of scores as it came, with the classes that are never true.
    matrix: ScoreMatrix | None = None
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
    design: Design
    index: pd.Index
    n_dropped: int = 0
    #: Only right or wrong is known for each row: the truth is all 1, and a label 1 means right.
    correct_only: bool = False
    notes: tuple[str, ...] = ()
    #: The classes in the order that the user stated, if they did.
    order: tuple[Label, ...] | None = None
    #: The same rows with predictions outside the two classes as written, if there are any.
    with_strays: "Predictions | None" = None

    @property
    def as_written(self) -> "Predictions":
        return self.with_strays or self

    @cached_property
    def class_sizes(self) -> Floats:
        return np.bincount(self.truth, self.design.counts, len(self.classes)).astype(np.float64)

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

    def matrix_of(self, name: str, metric: str) -> tuple[Floats, Ints]:
        """Every class's scores, and the true class's column in each row."""
        self.scores_of(name)
        matrix = self.models[name].matrix
        if matrix is None:
            raise InputError(
                f"{metric!r} needs a score for each class, but {name!r} has one a row; pass a "
                "matrix (--score 'p_{class}')."
            )
        place = {label: column for column, label in enumerate(matrix.classes)}
        columns = np.array([place.get(label, 0) for label in self.classes])
        return matrix.values, columns.take(self.truth)

    def places_in_order(self) -> Floats:
        """Each class's place among the ordered classes."""
        numbers = not any(isinstance(label, str) for label in self.classes)
        order = self.order or (in_order(self.classes) if numbers or len(self.classes) < 3 else None)
        if order is None or not set(self.classes) <= set(order):
            raise InputError(
                f"This metric needs the order of the classes {listing(self.classes)}; list them "
                "all, from lowest to highest, in labels= (--labels)."
            )
        if len(order) > MAX_ORDERED_CLASSES:
            raise InputError(
                f"There are {len(order):,} ordered classes; the limit is {MAX_ORDERED_CLASSES:,}."
            )
        return np.array([order.index(label) for label in self.classes], np.float64)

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
