"""Intervals and p-values from resampled label metrics.

A limit is an order statistic of the draws, and the p-value counts the draws beyond zero by the
same rule, so the two cannot disagree.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, inf, nan
from typing import Any

import numpy as np
from scipy import special

from evalstats.counts.cells import Cells
from evalstats.counts.metrics import Metric
from evalstats.inference import methods, resampling
from evalstats.inference.clusters import PAIRED_PRIOR, SINGLE_PRIOR, TOO_FEW_CLUSTERS, inflate
from evalstats.inference.finding import Finding, combine_tails, settle, without_interval
from evalstats.inputs.options import MIRRORED, Options
from evalstats.support.arrays import Floats
from evalstats.support.words import counted

# Differences this small are rounding error in a tie.
_TIE = 1e-13
# Ideally 0 and 1, but with ten rows a class resampling shows only about two thirds of a bias.
_SAMPLED_AND_FIXED = (-0.3, 1.7)


@dataclass(frozen=True)
class _Bca:
    """Efron's bias and acceleration, which move the share of draws left beyond a limit."""

    bias: float
    acceleration: float

    def share(self, tail: float) -> float:
        z = self.bias + special.ndtri(tail)
        if self.acceleration * z >= 1:
            return float(z > 0)
        return float(special.ndtr(self.bias + z / (1 - self.acceleration * z)))

    def tail(self, share: float) -> float:
        if share >= 1:
            return 1.0
        w = special.ndtri(share) - self.bias
        if self.acceleration * w <= -1:
            return float(w > 0)
        return float(special.ndtr(w / (1 + self.acceleration * w) - self.bias))

    def mirrored(self) -> "_Bca":
        return _Bca(-self.bias, -self.acceleration)


def bootstrap(
    cells: Cells, metrics: Sequence[Metric], options: Options, method: str = "smoothed"
) -> list[Finding]:
    """One model's metrics, or with two models in `cells` their differences. All must be defined."""
    is_symmetric = False
    if len(cells.predicted) == 2:
        swapped = cells.swapped()
        forward, backward = _fingerprint(cells), _fingerprint(swapped)
        # Resample in one fixed orientation, so that swapping the models mirrors the result.
        if backward < forward:
            mirrored = options.towards(MIRRORED[options.alternative])
            return [each.swapped() for each in bootstrap(swapped, metrics, mirrored, method)]
        is_symmetric = forward == backward
    name = methods.named(methods.BOOTSTRAP[method], cells.by_group is not None)
    estimates = resampling.metric_values(metrics, cells.totals)
    if len(cells.predicted) == 2:
        estimates[np.abs(estimates) < _TIE] = 0.0
    procedure = {"smoothed": _smoothed, "permutation": _permutation}.get(method, _ordinary)
    findings = []
    for metric, finding in zip(
        metrics, procedure(cells, metrics, estimates, options, name), strict=True
    ):
        finding = replace(finding, n_resamples=options.n_resamples)
        if len(cells.predicted) == 1:
            finding = replace(finding, pvalue=nan, pvalue_is_bound=False)
            findings.append(settle(finding, metric.lowest, 1.0, options.alternative))
            continue
        if cells.models_agree:
            finding = replace(finding, pvalue=1.0, pvalue_is_bound=False)
        if is_symmetric:
            reach = (finding.high - finding.low) / 2
            finding = replace(finding, low=-reach, high=reach)
        span = 1 - metric.lowest
        finding = replace(finding, statistic=finding.estimate)
        findings.append(settle(finding, -span, span, options.alternative))
    return findings


def _fingerprint(cells: Cells) -> tuple[bytes, ...]:
    parts = [*cells.predicted, cells.count]
    if cells.by_group is not None:
        parts.append(cells.by_group @ np.sqrt(np.arange(1.0, cells.by_group.shape[1] + 1)).round(3))
    return tuple(part.round(3).tobytes() for part in parts)


def _smoothed(
    cells: Cells, metrics: Sequence[Metric], estimates: Floats, options: Options, name: str
) -> list[Finding]:
    clustered = cells.by_group is not None
    row_variances = np.zeros(len(metrics))
    if clustered or cells.n_classes > 2:
        row_variances = resampling.jackknife(cells, metrics, clusters=False).variance
    if not clustered:
        draws = _smoothed_draws(cells, metrics, estimates, row_variances, options)
        return [
            _invert(estimate, each, options, name)
            for estimate, each in zip(estimates, draws, strict=True)
        ]

    findings = []
    by_cluster = resampling.jackknife(cells, metrics, clusters=True)
    sizes = cells.by_cluster(np.ones(len(cells)))
    prior = PAIRED_PRIOR if len(cells.predicted) == 2 else SINGLE_PRIOR
    for i, (metric, estimate) in enumerate(zip(metrics, estimates, strict=True)):
        if not by_cluster.weights[i].all() and not _classes_recur(cells):
            findings.append(without_interval(estimate, name, TOO_FEW_CLUSTERS))
            continue
        inflation = inflate(by_cluster.deviations[i], row_variances[i], sizes, prior)
        assert inflation.df is not None
        (draws,) = _smoothed_draws(
            cells.deflated(inflation.factor),
            [metric],
            estimates[i : i + 1],
            row_variances[i : i + 1] * inflation.factor,
            options,
        )
        # Few clusters leave the variance itself uncertain: widen as Student's t does.
        chi2 = np.random.default_rng([options.seed, 1]).chisquare(inflation.df, draws.shape[-1])
        draws = estimate + (draws - estimate) * np.sqrt(inflation.df / chi2)
        effect = by_cluster.variance[i] / row_variances[i] if row_variances[i] > 1e-28 else None
        findings.append(replace(_invert(estimate, draws, options, name), design_effect=effect))
    return findings


def _classes_recur(cells: Cells) -> bool:
    """Whether each class of the truth is found in two clusters or more."""
    return all(
        np.count_nonzero(cells.by_cluster((cells.truth == code).astype(np.float64))) > 1
        for code in np.unique(cells.truth)
    )


def _smoothed_draws(
    cells: Cells, metrics: Sequence[Metric], estimates: Floats, variances: Floats, options: Options
) -> Floats:
    """Draws of shape (metrics, sets, resamples)."""
    result = resampling.smoothed(cells, metrics, options.n_resamples, options.seed)
    draws = result.draws
    if result.plain is not None:
        # Averaging many small classes shrinks the noise but not each class's bias, which the
        # draws carry twice; and Dirichlet weights understate a small class's variance.
        bias = result.plain.mean(axis=-1) - estimates
        lacking = np.maximum(variances - result.plain.var(axis=-1), 0.0) / 2
        noise = np.random.default_rng([options.seed, 2]).standard_normal(options.n_resamples)
        draws = draws - 2 * bias[:, None] + np.sqrt(lacking)[:, None] * noise
        # A stratified test set has another bias, and may not show it. Half the draws allow for it.
        effect = resampling.effect_of_fixed_sizes(cells, metrics, options.seed)
        draws -= effect[:, None] * np.resize(_SAMPLED_AND_FIXED, options.n_resamples)
    return draws.swapaxes(0, 1)


def _ordinary(
    cells: Cells, metrics: Sequence[Metric], estimates: Floats, options: Options, name: str
) -> list[Finding]:
    all_draws = resampling.ordinary(cells, metrics, options.n_resamples, options.seed)
    left_out = None
    if name.startswith(methods.BOOTSTRAP["bca"]):
        left_out = resampling.jackknife(cells, metrics, clusters=cells.by_group is not None)
    findings = []
    for i, estimate in enumerate(estimates):
        draws, notes = _defined(all_draws[i])
        correction = None
        if left_out is not None:
            below = np.count_nonzero(draws < estimate - _TIE)
            not_above = np.count_nonzero(draws <= estimate + _TIE)
            share = (below + not_above + 1) / (2 * len(draws) + 2)
            spread = left_out.moment(2)[i]
            acceleration = left_out.moment(3)[i] / (6 * spread**1.5) if spread > 1e-28 else 0.0
            correction = _Bca(float(special.ndtri(share)), float(acceleration))
        findings.append(_invert(estimate, draws[None], options, name, correction).noting(*notes))
    return findings


def _permutation(
    cells: Cells, metrics: Sequence[Metric], estimates: Floats, options: Options, name: str
) -> list[Finding]:
    findings = []
    all_draws = resampling.permuted(cells, metrics, options.n_resamples, options.seed)
    for estimate, draws in zip(estimates, all_draws, strict=True):
        draws, notes = _defined(draws)
        greater = np.count_nonzero(draws >= estimate - _TIE)
        less = np.count_nonzero(draws <= estimate + _TIE)
        tails = [(1 + count) / (1 + len(draws)) for count in (greater, less)]
        finding = without_interval(
            estimate, name, "The permutation test has no interval; the default method has one."
        )
        findings.append(_with_pvalue(finding, tails, (greater, less), options).noting(*notes))
    return findings


def _defined(draws: Floats) -> tuple[Floats, tuple[str, ...]]:
    kept = draws[np.isfinite(draws)]
    if len(kept) == len(draws):
        return draws, ()
    lost = counted(len(draws) - len(kept), "resample")
    return kept, (f"Left out {lost} in which the metric is undefined.",)


def _invert(
    estimate: float, draws: Floats, options: Options, name: str, correction: _Bca | None = None
) -> Finding:
    """`draws` has a row for each set; the widest limit and largest p over the sets are kept."""
    limits, tails, beyond = [], [], []
    for sign, shift in ((1, correction), (-1, correction and correction.mirrored())):
        signed = sign * draws
        if np.isnan(signed).any():
            signed = np.where(np.isnan(signed), -inf, signed)
        signed[np.abs(signed) < _TIE] = 0.0
        n_draws = signed.shape[-1]
        count = int(np.count_nonzero(signed <= 0, axis=-1).max())
        share = shift.share(options.tail) if shift else options.tail
        # The largest rank whose share of the draws is strictly below the tail.
        rank = min(ceil(round(share * (n_draws + 1), 9)) - 1, n_draws)
        limit = np.partition(signed, rank - 1)[:, rank - 1].min() if rank > 0 else -inf
        tail = (1 + count) / (1 + n_draws)
        tail = shift.tail(tail) if shift else tail
        # The interval always reaches the estimate, so a sign that the estimate lacks is not shown.
        tails.append(tail if sign * estimate > 0 else max(tail, 0.5))
        limits.append(sign * float(limit))
        beyond.append(count if sign * estimate > 0 else n_draws)
    if 0 <= limits[1] - limits[0] < _TIE:
        limits = [estimate, estimate]
    return _with_pvalue(Finding(estimate, limits[0], limits[1], name), tails, beyond, options)


def _with_pvalue(
    finding: Finding, tails: Sequence[float], beyond: Sequence[Any], options: Options
) -> Finding:
    pvalue = combine_tails(tails[0], tails[1], options.alternative)
    at_floor = combine_tails(beyond[0], beyond[1], options.alternative) == 0
    return replace(finding, pvalue=pvalue, pvalue_is_bound=bool(at_floor))
