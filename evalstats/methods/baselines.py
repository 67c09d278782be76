"""Tests of one model: against guessing the largest class, and of its two kinds of error."""

import numpy as np

from evalstats.engine.cells import Cells
from evalstats.engine.formula import Share
from evalstats.inputs.options import Options
from evalstats.methods.binomial import binomial_test
from evalstats.methods.inference import Inference, within_range
from evalstats.methods.mcnemar import MCNEMAR, Discordance, mcnemar
from evalstats.support.arrays import Floats


def no_information_rate(cells: Cells) -> float:
    return float(cells.class_sizes.max() / cells.class_sizes.sum())


def accuracy_against_rate(cells: Cells, rate: float, options: Options) -> Inference:
    right = 1.0 * (cells.truth == cells.output)
    return binomial_test(cells, Share(right, np.ones(len(cells)), True), rate, options)


def accuracy_against_majority(cells: Cells, options: Options) -> Inference:
    """McNemar's test against a model that always predicts the largest class."""
    right = 1.0 * (cells.truth == cells.output)
    largest = np.flatnonzero(cells.class_sizes == cells.class_sizes.max())
    # Of equally large classes, take the one that is hardest to beat.
    hardest = largest[np.bincount(cells.truth, cells.mass * right)[largest].argmin()]
    return _paired(cells, right - (cells.truth == hardest), options, "exact")


def error_symmetry(cells: Cells, options: Options, variant: str = "exact") -> Inference:
    """False positives less false negatives, as a share of all rows."""
    return _paired(cells, 1.0 * cells.output - cells.truth, options, variant)


def _paired(cells: Cells, gains: Floats, options: Options, variant: str) -> Inference:
    case = Discordance.of(cells, gains, np.ones(len(cells)))
    (inference,) = mcnemar(variant, MCNEMAR[variant].description.on(cells.design), [case], options)
    return within_range(inference, -1.0, 1.0, options.alternative)
