"""Populations whose true metrics are known, and test sets drawn from them.

Each row has a standard normal "ease" for each model. A label is right when the ease is high
enough, and a score is the ease shifted by the class. Correlating the ease between models or within
clusters leaves each model's true metrics as they were.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

import evalstats as es

POPULATION = 10**11


@dataclass(frozen=True)
class Labeller:
    """Recall runs evenly from `common`, in the largest class, to `rare`, in the smallest."""

    common: float
    rare: float
    #: Mistakes go to the next class, rather than to classes in proportion to their size.
    to_neighbour: bool = False

    def __str__(self):
        return f"recall {self.common:g} to {self.rare:g}" + ", neighbour" * self.to_neighbour

    def confusions(self, shares):
        k = len(shares)
        weights = np.roll(np.eye(k), 1, 1) if self.to_neighbour else shares * (1 - np.eye(k))
        return weights / weights.sum(axis=1, keepdims=True)

    def predict(self, truth, ease, shares, luck):
        bounds = self.confusions(shares).cumsum(axis=1)[truth, :-1]
        right = ndtr(-ease) < np.linspace(self.common, self.rare, len(shares))[truth]
        return np.where(right, truth, (luck[:, None] >= bounds).sum(axis=1))

    def population(self, shares):
        recalls = np.linspace(self.common, self.rare, len(shares))
        table = shares[:, None] * (
            np.diag(recalls) + (1 - recalls)[:, None] * self.confusions(shares)
        )
        truth, predicted = np.indices(table.shape).reshape(2, -1)
        return {
            "y_true": truth,
            "y_pred": predicted,
            "counts": np.round(table.ravel() * POPULATION),
        }


@dataclass(frozen=True)
class Scorer:
    """Normal scores with this AUC, before any rounding."""

    auc: float
    #: The positives' standard deviation; the negatives' is 1.
    spread: float = 1.0
    #: Scores are rounded to this step, which makes ties.
    step: float = 0.0
    #: The positives' scores have a long tail downward (-1) or upward (1).
    skew: int = 0
    #: The share of positives that score as negatives do, which makes two modes.
    missed: float = 0.0
    #: The share of positives sent to the very bottom, and of negatives to the very top.
    sunk: float = 0.0
    raised: float = 0.0

    def __str__(self):
        traits = ("skew", "missed", "sunk", "raised")
        return (
            f"AUC {self.auc:g}"
            + f", spread {self.spread:g}" * (self.spread != 1)
            + ", tied" * bool(self.step)
            + "".join(f", {name} {getattr(self, name):g}" for name in traits if getattr(self, name))
        )

    def score(self, is_positive, ease, luck=1.0):
        shift = ndtri(self.auc) * np.hypot(1, self.spread)
        own = self.skew * (-log_ndtr(-self.skew * ease) - 1) if self.skew else ease
        scores = np.where(
            is_positive, np.where(luck < self.missed, ease, shift + self.spread * own), -ease
        )
        scores = np.where(is_positive & (luck < self.sunk), ease - 100, scores)
        scores = np.where(~is_positive & (luck < self.raised), ease + 100, scores)
        return np.round(scores / self.step) if self.step else scores

    def predict(self, truth, ease, shares, luck):
        if len(shares) == 2:
            return self.score(truth == 1, ease, luck)
        own = truth[:, None] == np.arange(len(shares))
        return self.score(own, ease)

    def population(self, shares):
        edges = np.linspace(-8, 8, 64_001)
        ease, weights = (edges[1:] + edges[:-1]) / 2, np.diff(ndtr(edges))
        odd = max(self.missed, self.sunk, self.raised)
        truth, luck, ease = (
            a.ravel() for a in np.meshgrid([0, 1], [0.0, 1.0], ease, indexing="ij")
        )
        return {
            "y_true": truth,
            "y_score": self.score(truth == 1, ease, luck),
            "counts": np.round(
                np.einsum("i,j,k->ijk", shares, [odd, 1 - odd], weights).ravel() * POPULATION
            ),
        }


@dataclass(frozen=True)
class Clusters:
    number: int
    #: The correlation of the ease within a cluster.
    correlation: float
    #: Sizes are geometric rather than equal.
    uneven: bool = False
    #: All rows of a cluster share one class, as images of one patient do.
    one_class: bool = False
    #: The share of clusters on which the first model is always wrong.
    failing: float = 0.0

    def __str__(self):
        traits = ", uneven" * self.uneven + ", one class each" * self.one_class
        traits += f", {self.failing:.0%} fail" * bool(self.failing)
        return f"{self.number} clusters, correlation {self.correlation:g}{traits}"


@dataclass(frozen=True)
class Setting:
    n: int
    shares: tuple[float, ...]
    models: tuple[Labeller, ...] | tuple[Scorer, ...]
    #: The correlation of two models' ease; near 1 they are nearly identical.
    likeness: float = 0.0
    clusters: Clusters | None = None
    #: Each class has its expected number of rows, not a random one.
    stratified: bool = False

    def __str__(self):
        classes = f"{len(self.shares)} classes, smallest" if len(self.shares) > 2 else "prevalence"
        parts = [
            f"n {self.n}",
            f"{classes} {self.shares[-1]:.2g}",
            " vs ".join(map(str, self.models)),
        ]
        parts += [f"likeness {self.likeness:g}"] * (len(self.models) == 2)
        parts += ["stratified"] * self.stratified
        return "; ".join(parts + [str(self.clusters)] * bool(self.clusters))

    @property
    def has_scores(self):
        return isinstance(self.models[0], Scorer)

    @property
    def is_null(self):
        return (
            len(self.models) == 2
            and self.models[0] == self.models[1]
            and not (self.clusters and self.clusters.failing)
        )

    def draw(self, rng):
        """The truth, each model's output, and the cluster ids or None."""
        shares, clusters, groups, n = np.array(self.shares), self.clusters, None, self.n
        if clusters:
            size = n // clusters.number
            sizes = rng.geometric(1 / size, clusters.number) if clusters.uneven else size
            groups = np.repeat(np.arange(clusters.number), sizes)
            n = len(groups)
        columns = (len(shares),) if self.has_scores and len(shares) > 2 else ()

        def normal(correlation, shape=()):
            own = rng.standard_normal((n, *shape))
            if not clusters:
                return own
            shared = rng.standard_normal((clusters.number, *shape))[groups]
            return correlation**0.5 * shared + (1 - correlation) ** 0.5 * own

        within = clusters.correlation if clusters else 0
        position = ndtr(normal(1 if clusters and clusters.one_class else within))
        if self.stratified:
            position = (np.arange(n) + 0.5) / n
        truth = np.searchsorted(shares.cumsum()[:-1], position)
        common, luck = normal(within, columns), rng.random(n)
        outputs = []
        for model in self.models:
            ease = self.likeness**0.5 * common + (1 - self.likeness) ** 0.5 * normal(
                within, columns
            )
            own_luck = np.where(rng.random(n) < self.likeness, luck, rng.random(n))
            outputs.append(model.predict(truth, ease, shares, own_luck))
        if clusters and clusters.failing:
            fails = (rng.random(clusters.number) < clusters.failing)[groups]
            outputs[0] = np.where(fails, 1 - truth, outputs[0])
        return truth, outputs, groups

    def true_value(self, metric):
        values = [_true_value(model, self.shares, metric) for model in self.models]
        if self.clusters and self.clusters.failing:
            assert metric in ("accuracy", "recall")
            values[0] *= 1 - self.clusters.failing
        return values[0] - sum(values[1:])


@cache
def _true_value(model, shares, metric):
    if isinstance(model, Scorer) and len(shares) > 2:
        return np.mean([_true_value(model, (1 - share, share), metric) for share in shares])
    return es.evaluate(**model.population(np.array(shares)), metrics=metric)[metric].estimate
