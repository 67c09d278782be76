"""Tests of one model: against guessing the largest class, and of its two kinds of error."""

import numpy as np

from evalstats.counts.cells import Cells
from evalstats.inference.binomial import binomial_test
from evalstats.inference.finding import Finding
from evalstats.inference.label_metrics import tally
from evalstats.inference.mcnemar import mcnemar
from evalstats.inputs.options import Options
from evalstats.support.arrays import Flags, Floats


def no_information_rate(cells: Cells) -> float:
    totals = cells.totals[0]
    return float(totals.true.max() / totals.n)


def accuracy_against_rate(cells: Cells, rate: float, options: Options) -> Finding:
    right = cells.truth == cells.predicted[0]
    return binomial_test(_rows(cells, right), _rows(cells, np.ones_like(right)), rate, options)


def accuracy_against_majority(cells: Cells, options: Options) -> Finding:
    """McNemar's test against a model that always predicts the largest class."""
    totals = cells.totals[0]
    largest = np.flatnonzero(totals.true == totals.true.max())
    # Of equally large classes, take the one that is hardest to beat.
    in_majority = cells.truth == largest[totals.correct[largest].argmin()]
    right = cells.truth == cells.predicted[0]
    return _paired(cells, right & ~in_majority, in_majority & ~right, options, "exact")


def error_symmetry(cells: Cells, options: Options, variant: str = "exact") -> Finding:
    """False positives less false negatives, as a share of all rows."""
    predicted = cells.predicted[0]
    return _paired(cells, predicted > cells.truth, predicted < cells.truth, options, variant)


def _rows(cells: Cells, which: Flags) -> Floats:
    return tally(cells, which.astype(np.float64))


def _paired(cells: Cells, wins: Flags, losses: Flags, options: Options, variant: str) -> Finding:
    everything = _rows(cells, np.ones_like(wins))
    return mcnemar(_rows(cells, wins), _rows(cells, losses), everything, options, variant)
