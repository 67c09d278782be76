"""Experiments whose true values are known. Each draws one, and yields (name, result, truth)."""

from functools import cache
from itertools import product

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri
from sklearn.metrics import f1_score

import evalstats as es

PREVALENCE = 0.3
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(41)


def alike(rng, shape, *shares):
    """Standard normals. Each share is (fraction of variance, the shape that it varies over)."""
    own = (1 - sum(share for share, _ in shares)) ** 0.5 * rng.standard_normal(shape)
    return own + sum(share**0.5 * rng.standard_normal(over) for share, over in shares)


def scores_at(truth, accuracy, ease):
    """Above 0 they call a row positive, and are right this often in either class."""
    return np.where(truth, 1, -1) * (ndtri(accuracy) + ease)


def true_values(accuracy, prevalence=PREVALENCE):
    hits = prevalence * accuracy
    f1 = 2 * hits / (2 * hits + 1 - accuracy)
    return {"accuracy": accuracy, "f1": f1, "auc": ndtr(2**0.5 * ndtri(accuracy))}


def both(result, truths, others=None):
    """The first model's estimates, and its differences from the second."""
    for metric, truth in truths.items():
        yield metric, result.models["a"][metric], truth
        gap = truth - (others or truths)[metric]
        yield f"{metric} difference", result.difference("a", "b", metric), gap


def runs(rng, n_runs, n, accuracy, spread, paired):
    """Two equal methods. A run's skill is normal on the probit scale, with this spread."""
    truth = rng.random(n) < PREVALENCE
    ease = alike(rng, (2, n_runs, n), (0.6, n), (0.15, (2, 1, n)))
    luck = alike(rng, (2, n_runs, 1), (0.5 * paired, (n_runs, 1)))
    scores = scores_at(truth, ndtr(ndtri(accuracy) + spread * luck), ease)
    models = {name: es.Runs(list(each)) for name, each in zip("ab", scores, strict=True)}
    values = true_values(ndtr(ndtri(accuracy) + spread * NODES))
    result = es.compare(truth, None, models, threshold=0, metrics=list(values), paired_runs=paired)
    return both(result, {m: np.average(each, weights=WEIGHTS) for m, each in values.items()})


def parts(rng, sizes, accuracies, n_clusters):
    part = np.repeat(np.arange(len(sizes)), sizes)
    truth, n = rng.random(len(part)) < PREVALENCE, len(part)
    groups = rng.integers(n_clusters, size=n) if n_clusters else None
    ease = alike(rng, (2, n), (0.6, n))
    if n_clusters:
        ease = (
            0.7**0.5 * ease + 0.3**0.5 * alike(rng, (2, n_clusters), (0.6, n_clusters))[:, groups]
        )
    scores = dict(zip("ab", scores_at(truth, np.take(accuracies, part), ease), strict=True))
    values = true_values(np.array(accuracies))
    options = {"metrics": list(values), "by": part, "groups": groups, "n_resamples": 499}
    by = es.compare(truth, None, scores, threshold=0, **options).by
    for name, found, value in both(by.mean, {m: each.mean() for m, each in values.items()}):
        yield f"mean {name}", found, value
    for metric, each in values.items():
        yield f"gap in {metric}", by.gap(0, 1, metric, "a"), each[0] - each[1]
        yield f"worst {metric}", by.worst(metric, "a"), each.min()
        yield f"any gap in {metric}", by.any_gap(metric, "a"), np.ptp(each)


VALUES = {
    "pass rate": (lambda z: np.round(5 * ndtr(2 * z)) / 5, 0.5),
    "rare failures": (lambda z: 1 - (z > ndtri(0.96)) - 0.5 * (z < ndtri(0.04)), 0.94),
    "lognormal": (np.exp, np.exp(0.5)),
    "exponential": (lambda z: -np.log(ndtr(z)), 1.0),
    "judge, 1 to 5": (lambda z: 1.0 + np.searchsorted(ndtri([0.02, 0.05, 0.1, 0.3]), z), 4.53),
}


def values(rng, shape, n, n_clusters):
    """Two models are equal; the third is the first with a tenth of its rows set to 0."""
    transform, mean = VALUES[shape]
    ease, groups = alike(rng, (2, n), (0.6, n)), None
    if n_clusters:
        groups = np.arange(n) % n_clusters
        ease = 0.7**0.5 * ease + 0.3**0.5 * rng.standard_normal((2, n_clusters))[:, groups]
    a, b = transform(ease)
    c = np.where(rng.random(n) < 0.1, 0.0, a)
    result = es.compare(values={"a": a, "b": b, "c": c}, greater_is_better=True, groups=groups)
    yield from both(result, {"mean": mean})
    yield "skewed difference", result.difference("a", "c"), 0.1 * mean


def multilabel(rng, n, rarest, accuracy):
    shares = np.geomspace(0.4, rarest, 6)
    truth = ndtr(alike(rng, (n, 6), (0.3, (n, 1)))) < shares
    ease = alike(rng, (2, n, 6), (0.4, (n, 6)), (0.3, (n, 1)))
    scores = dict(zip("ab", scores_at(truth, accuracy, ease), strict=True))
    for average, prevalence in (("macro", shares), ("micro", shares.mean())):
        truths = {m: np.mean(true_values(accuracy, prevalence)[m]) for m in ("f1", "auc")}
        result = es.compare(truth, None, scores, threshold=0, metrics="f1,auc", average=average)
        yield from ((f"{average} {name}", *rest) for name, *rest in both(result, truths))


def matches(rng, n, recall):
    """A document has two spans on average, and a difficulty of its own."""
    spans = rng.geometric(1 / 3, n) - 1
    misses = ndtr(-(2**0.5) * ndtri(recall) + alike(rng, (2, n), (0.7, n)))
    fn, fp = rng.binomial(spans, misses), rng.poisson(2 * misses)
    counts = {m: {"tp": spans - fn[i], "fp": fp[i], "fn": fn[i]} for i, m in enumerate("ab")}
    return both(es.compare(matches=counts), {"f1": recall})


def weights(rng, n, accuracy, kind):
    """Positives sampled far beyond their share, or weights that go with how hard a row is."""
    prevalence, truth = PREVALENCE, rng.random(n) < PREVALENCE
    ease = alike(rng, (2, n), (0.6, n))
    if kind == "oversampled":
        prevalence, truth = 0.05, rng.random(n) < 0.5
        weight = np.where(truth, prevalence, 1 - prevalence)
    else:
        tilt = rng.normal(0.7, 1, n)
        ease, weight = 0.5 * tilt + 0.75**0.5 * ease, np.exp(-0.7 * tilt)
    scores = dict(zip("ab", scores_at(truth, accuracy, ease), strict=True))
    truths = true_values(accuracy, prevalence)
    options = {"metrics": list(truths), "sample_weight": weight, "n_resamples": 499}
    return both(es.compare(truth, None, scores, threshold=0, **options), truths)


FOR_PROBABILITIES = [
    *("brier", "log_loss", "calibration_slope", "calibration_intercept", "oe_ratio", "ece"),
    *("partial_auc@0.1", "recall@specificity=0.95", "specificity@recall=0.9", "net_benefit@0.2"),
    *("precision@prevalence=0.01", "npv@prevalence=0.01", "lr_positive", "lr_negative"),
]


def _probability(truth, ease, auc, prevalence, slope):
    """Normal scores, turned into probabilities that are right if `slope` is 1."""
    gap = 2**0.5 * ndtri(auc)
    return expit((gap * (ease + gap * (truth - 0.5)) + logit(prevalence)) / slope)


@cache
def _true_of_probabilities(auc, prevalence, slope):
    edges = np.linspace(-6.5, 6.5, 100_001)
    truth, ease = np.repeat([0, 1], len(edges) - 1), np.tile((edges[1:] + edges[:-1]) / 2, 2)
    counts = np.round(np.outer([1 - prevalence, prevalence], np.diff(ndtr(edges))).ravel() * 1e11)
    scores = _probability(truth, ease, auc, prevalence, slope)
    found = es.evaluate(
        truth, None, scores, counts=counts, threshold=0.3, metrics=FOR_PROBABILITIES
    )
    return {name: round(each.estimate, 4) for name, each in found.items()}


def probabilities(rng, n, prevalence, auc, slope, other_auc, n_clusters):
    truth, ease, groups = rng.random(n) < prevalence, alike(rng, (2, n), (0.7, n)), None
    if n_clusters:
        groups = np.arange(n) % n_clusters
        ease = 0.8**0.5 * ease + 0.2**0.5 * rng.standard_normal(n_clusters)[groups]
    models = {"a": (auc, prevalence, slope), "b": (other_auc, prevalence, slope)}
    scores = {m: _probability(truth, e, *models[m]) for m, e in zip("ab", ease, strict=True)}
    options = {"metrics": FOR_PROBABILITIES, "groups": groups, "n_resamples": 1_999, "rng": rng}
    result = es.compare(truth, None, scores, threshold=0.3, **options)
    return both(result, *(_true_of_probabilities(*each) for each in models.values()))


def ordered(rng, n, noise):
    """Five grades, and the top two of a matrix of scores."""

    def draw(n, rng):
        truth = rng.choice(5, n, p=[0.4, 0.25, 0.15, 0.1, 0.1])
        places = truth + noise * rng.standard_normal(n)
        return truth, None, -np.abs(places[:, None] - np.arange(5))

    options = {"score_type": "logits", "labels": range(5), "n_resamples": 499}
    options["metrics"] = [
        "linear_kappa",
        "quadratic_kappa",
        "accuracy@2",
        "brier",
        "log_loss",
        "ece",
    ]
    if noise not in _ORDERED:
        _ORDERED[noise] = es.evaluate(
            *draw(2_000_000, np.random.default_rng(0)), **options
        ).to_frame()
    result = es.evaluate(*draw(n, rng), **options)
    for name, truth in _ORDERED[noise][["metric", "estimate"]].to_numpy():
        yield name, result[name], truth


_ORDERED = {}


def cost(truth, predicted, sample_weight=None):
    return np.average(5 * (truth > predicted) + (truth < predicted), weights=sample_weight)


OWN = {
    "cost": es.make_metric(cost, greater_is_better=False, bounds=(0, 5)),
    "f1_score": es.make_metric(f1_score, greater_is_better=True, bounds=(0, 1)),
}


@cache
def _own_metric(name, table):
    """Small tables recur, and scikit-learn takes milliseconds a call."""
    rows = [0, 0, 1, 1], [0, 1, 0, 1]
    return es.evaluate(*rows, counts=table, metrics=OWN[name], n_resamples=399)[name]


def own_metrics(rng, name, n, accuracy):
    shares = np.outer([1 - PREVALENCE, PREVALENCE], [1, 1]) * np.where(
        np.eye(2), accuracy, 1 - accuracy
    )
    truth = 5 * shares[1, 0] + shares[0, 1] if name == "cost" else true_values(accuracy)["f1"]
    yield name, _own_metric(name, tuple(rng.multinomial(n, shares.ravel()))), truth


#: Each scenario, with the arguments of its settings.
FAMILIES = {
    "runs": (
        runs,
        [
            (n_runs, n, accuracy, spread, n_runs == 5)
            for n_runs, n in ((3, 200), (3, 2000), (5, 500), (10, 200))
            for accuracy, spread in ((0.8, 0.0), (0.8, 0.1), (0.8, 0.3), (0.98, 0.05), (0.98, 0.3))
        ],
    ),
    "parts": (
        parts,
        [
            ((60, 60, 60, 60), (0.85,) * 4, 0),
            ((40, 400, 100), (0.75, 0.95, 0.9), 0),
            ((100, 100, 300), (0.97,) * 3, 0),
            ((600, 100, 20, 10, 5), (0.95,) * 5, 0),
            ((150, 150, 100), (0.85,) * 3, 30),
        ],
    ),
    "values": (values, [*product(VALUES, (30, 200), [0]), *product(VALUES, [200], [20])]),
    "multilabel": (
        multilabel,
        [(200, 0.05, 0.8), (200, 0.05, 0.97), (800, 0.015, 0.99), (120, 0.02, 0.93)],
    ),
    "matches": (matches, list(product((30, 300), (0.7, 0.97)))),
    "weights": (weights, list(product((100, 600), (0.8, 0.97), ("oversampled", "surveyed")))),
    "probabilities": (
        probabilities,
        [
            (100, 0.3, 0.8, 1, 0.8, 0),
            (100, 0.5, 0.97, 1, 0.93, 0),
            (300, 0.1, 0.9, 0.5, 0.9, 0),
            (300, 0.3, 0.7, 2, 0.65, 0),
            (1000, 0.05, 0.96, 1, 0.96, 0),
            (2000, 0.2, 0.96, 2, 0.94, 0),
            (500, 0.012, 0.75, 1, 0.75, 0),
            (400, 0.3, 0.85, 1, 0.85, 25),
        ],
    ),
    "five grades": (ordered, list(product((60, 400), (0.3, 1.0)))),
    "own metrics": (
        own_metrics,
        [*product(["cost"], (30, 100, 500), (0.7, 0.97)), ("f1_score", 30, 0.9)],
    ),
}
