"""Inputs that several test files share."""

import numpy as np
from hypothesis import strategies as st

LABEL_METRICS = [
    *("accuracy", "balanced_accuracy", "error_rate", "kappa", "mcc", "f1", "precision", "recall"),
    *("specificity", "npv", "fpr", "fnr", "youden_j", "prevalence", "detection_rate"),
    "detection_prevalence",
]
seeds = st.integers(0, 2**32 - 1)


def triple(result):
    return result.estimate, result.low, result.high


def from_table(tp, fn, fp, tn):
    return np.repeat([1, 1, 0, 0], [tp, fn, fp, tn]), np.repeat([1, 0, 1, 0], [tp, fn, fp, tn])


def discordant(wins, losses, n):
    """The truth and two models, of which only the first is right on `wins` rows."""
    truth = np.arange(n) % 2
    first_wrong = (np.arange(n) >= wins) & (np.arange(n) < wins + losses)
    return truth, truth ^ first_wrong, truth ^ (np.arange(n) < wins)


def labelled(seed, n=80, n_classes=2, accuracies=(0.85, 0.7)):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(
        np.r_[np.arange(2 * n_classes) % n_classes, rng.integers(n_classes, size=n - 2 * n_classes)]
    )
    wrong = [(truth + rng.integers(1, n_classes, n)) % n_classes for _ in accuracies]
    return truth, *(
        np.where(rng.random(n) < a, truth, w) for a, w in zip(accuracies, wrong, strict=True)
    )


def scored(seed, n=60, shifts=(1.5, 0.7), digits=1):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.r_[0, 0, 1, 1, rng.random(n - 4) < 0.4].astype(int))
    return truth, *(np.round(rng.normal(size=n) + shift * truth, digits) for shift in shifts)
