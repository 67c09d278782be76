"""Metrics that take the scores for probabilities. Nothing is clipped."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf, log
from typing import Any

import numpy as np
from scipy import special

from evalstats.engine.cells import Cells
from evalstats.engine.design import Design
from evalstats.engine.formula import Formula
from evalstats.engine.logistic import logistic_coefficient
from evalstats.engine.operating import net_benefit_of
from evalstats.engine.statistic import Statistic, of_sums
from evalstats.engine.sums import snap
from evalstats.engine.table import Table
from evalstats.inputs.probabilities import Probabilities, bin_of, reached_at
from evalstats.metrics.definition import Metric, Outputs
from evalstats.metrics.of_values import mean_statistic
from evalstats.support.arrays import Floats
from evalstats.support.errors import InputError
from evalstats.support.words import capitalised


@dataclass(frozen=True, eq=False)
class ProbabilityMetric(Metric):
    formula: Callable[[Metric, Probabilities], Statistic] = field(
        default=NotImplemented, repr=False
    )
    plot: str | None = field(default="calibration", kw_only=True)

    reads = "scores"

    def statistic(self, outputs: Outputs) -> Statistic:
        probabilities = Probabilities(outputs.data, outputs.name, self.title)
        if self.two_classes_only and probabilities.are_by_class:
            raise InputError(f"{capitalised(self.title)} needs the probabilities of two classes.")
        return self.formula(self, probabilities)


def brier(metric: Metric, p: Probabilities) -> Statistic:
    """For many classes it is summed over them, and so can reach 2."""
    if not p.are_by_class:
        return mean_statistic(p.design, np.square(p.values - p.is_positive), (0.0, 1.0), 1.0)
    losses = np.einsum("ij,ij->i", p.values, p.values) + 1 - 2 * p.of_the_truth()
    return mean_statistic(p.design, np.maximum(losses, 0.0), (0.0, 2.0), 2.0)


def log_loss(metric: Metric, p: Probabilities) -> Statistic:
    with np.errstate(divide="ignore"):
        if p.are_by_class:
            losses = -np.log(p.of_the_truth())
        else:
            losses = -special.log_expit(np.where(p.is_positive, 1.0, -1.0) * p.log_odds)
    if (infinite := np.isinf(losses)).any():
        problem = f"Log loss is infinite: {p.on_certain_errors(infinite)}."
        return Statistic(p.design, inf, metric.bounds, problem)
    # Among n rows, a model that is right to be sure loses about log n on one.
    reach = max(p.design.range_of_units(losses), log(p.design.n_groups or p.design.n))
    return mean_statistic(p.design, losses, metric.bounds, reach)


def oe_ratio(metric: Metric, p: Probabilities) -> Statistic:
    design, expected = p.design, p.design.total(p.values)
    if not expected:
        return _undefined(metric, design, "every probability is 0")
    rows_in_unit = design.total_mass / design.n_units(np.ones(design.n_rows, bool))
    columns = np.array([p.is_positive, p.values])
    ratio = of_sums(design, columns, np.divide, metric.bounds, rows_in_unit**0.5 / expected)
    # The exact Poisson limit for no events.
    ratio.spans = lambda tail: (
        0.0,
        max(-log(tail) * rows_in_unit**0.5 / expected - ratio.value, 0),
    )
    return ratio


def calibration_line(*, of_slope: bool) -> Callable[[Metric, Probabilities], Statistic]:
    """Cox (1958): the truth regressed on the log-odds. For the intercept, the slope is 1."""

    def formula(metric: Metric, p: Probabilities) -> Statistic:
        log_odds = p.log_odds
        if (wrong := np.isinf(log_odds) & ((log_odds > 0) != p.is_positive)).any():
            return _undefined(metric, p.design, p.on_certain_errors(wrong))
        unsure = np.isfinite(log_odds)
        ones, zeros = log_odds[unsure & p.is_positive], log_odds[unsure & ~p.is_positive]
        if not (len(ones) and len(zeros)):
            return _undefined(metric, p.design, "the uncertain rows do not hold both classes")
        if of_slope and (ones.min() >= zeros.max() or ones.max() <= zeros.min()):
            return _undefined(metric, p.design, "the classes' probabilities do not overlap")
        return logistic_coefficient(p.design, log_odds, p.is_positive, of_slope=of_slope)

    return formula


def calibration_error(n_bins: int) -> Callable[[Metric, Probabilities], Statistic]:
    def formula(metric: Metric, p: Probabilities) -> Statistic:
        (claimed, happened), design = p.claims(), p.design
        bins, n, residuals = bin_of(claimed, n_bins), design.total_mass, happened - claimed

        def by_bin(values: Floats) -> Floats:
            terms = values * (1.0 if design.mass is None else design.mass)
            return np.asarray(np.bincount(bins, snap(terms, n), n_bins) / n)

        gaps = by_bin(residuals)
        signed = np.where(gaps < 0, -1.0, 1.0).take(bins) * residuals
        statistic = mean_statistic(design, signed, metric.bounds, 1.0)
        if statistic.deviations is None:
            return statistic
        inflation = 1.0
        if not design.is_simple:
            both = statistic, mean_statistic(design, residuals, metric.bounds)
            inflation = max(1.0, *(s.variance / max(s.row_variance, 1e-300) for s in both))
        variances = np.maximum(by_bin(residuals**2), by_bin(claimed * (1 - claimed))) / n
        statistic.optimism = _bias_of_distances(np.abs(gaps), np.sqrt(inflation * variances))
        statistic.is_distance = metric.is_distance
        return statistic

    return formula


def _bias_of_distances(seen: Floats, errors: Floats) -> float:
    """Of the sum of some normal estimates' sizes, if each is two errors nearer 0 than was seen."""
    seen, errors = seen[errors > 0], errors[errors > 0]
    z = np.maximum(seen / errors - 2, 0.0)
    return float(2 * errors @ (np.exp(-(z**2) / 2) / (2 * np.pi) ** 0.5 - z * special.ndtr(-z)))


@dataclass(frozen=True, eq=False)
class NetBenefit(Metric):
    """Of treating the rows whose probability reaches the threshold; with no scores, the labels'."""

    threshold: float = 0.5
    plot: str | None = field(default="decision", kw_only=True)

    reads = "scores"

    def applies_to(self, model: Any) -> bool:
        return True

    def statistic(self, outputs: Outputs) -> Statistic:
        data = outputs.data
        if outputs.model.scores is None:
            treated = data.labels_of(outputs.name) == data.require_positive()
        else:
            Probabilities(outputs.data, outputs.name, self.title)
            treated = data.scores_of(outputs.name) >= reached_at(self.threshold)
        truth = (data.truth == data.require_positive()).view(np.uint8)

        def formula(table: Table) -> Any:
            c = table.of_class(-1)
            return net_benefit_of(c.tp, c.fp, c.n, self.threshold)

        cells = Cells(outputs.design, 2, truth, treated.view(np.uint8))
        return Formula(Table(cells), formula, self.bounds)

    def details(self, outputs: Outputs) -> dict[str, Any]:
        data = outputs.data
        if data.lacks_classes:
            return {}
        share = data.design.total(1.0 * (data.truth == data.positive)) / data.design.total_mass
        return {"treat_all": net_benefit_of(share, 1 - share, 1, self.threshold)}


def _undefined(metric: Metric, design: Design, reason: str) -> Statistic:
    problem = f"{capitalised(metric.title)} is undefined: {reason}."
    return Statistic(design, np.nan, metric.bounds, problem)
