"""What must hold for any input."""

import json
import pickle
from dataclasses import FrozenInstanceError
from math import isnan

import numpy as np
import pytest
from helpers import LABEL_METRICS, discordant, labelled, scored, seeds, triple
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics as sklearn

import evalstats as es

FAST = {"n_resamples": 299}
alternatives = st.sampled_from(["two-sided", "greater", "less"])
levels = st.sampled_from([0.8, 0.95, 0.99])


@st.composite
def contests(draw):
    """Small and awkward: a class may be missing, and a model perfect or constant."""
    rng = np.random.default_rng(draw(seeds))
    n, n_classes = draw(st.integers(2, 40)), draw(st.sampled_from([2, 2, 3]))
    truth = rng.choice(n_classes, n, p=rng.dirichlet([2] * n_classes))
    labels, scores = {}, {}
    for name in "ab":
        guesses = rng.integers(draw(st.sampled_from([1, n_classes])), size=n)
        labels[name] = np.where(rng.random(n) < draw(st.sampled_from([0, 0.7, 1])), truth, guesses)
        signal = draw(st.sampled_from([0, 1, 9])) * np.eye(n_classes)[truth]
        scores[name] = np.round(rng.normal(size=(n, n_classes)) + signal)
    rows = {"y_true": truth, "y_pred": labels, "y_score": scores if n_classes == 2 else None}
    if draw(st.booleans()):
        rows["groups"] = np.arange(n) % draw(st.integers(2, 12))
    return rows | {"labels": range(n_classes), "score_type": rows["y_score"] and "independent"}


def reordered(rows, order):
    def take(value):
        if isinstance(value, dict):
            return {name: column[order] for name, column in value.items()}
        return value[order] if isinstance(value, np.ndarray) else value

    return {name: take(value) for name, value in rows.items()}


def agree(test):
    return (test.pvalue < round(1 - test.confidence_level, 9)) == (test.low > 0 or test.high < 0)


@given(contests(), alternatives, levels)
def test_intervals_and_pvalues_are_sane(rows, alternative, level):
    result = es.compare(**rows, alternative=alternative, confidence_level=level, **FAST)
    estimates = [each for model in result.models.values() for each in model.metrics.values()]
    for each in (*estimates, *result.differences):
        if isnan(each.low):
            assert each.notes
            continue
        assert each.low <= each.estimate <= each.high and each.low < each.high
    for each in estimates:
        assert not (each.high > 1 or each.low < (-1 if each.metric in ("mcc", "kappa") else 0))
    for test in result.differences:
        assert isnan(test.pvalue) or (0 < test.pvalue <= 1 and agree(test))
    assert json.loads(result.to_json()) == result.to_dict()
    assert max(map(len, str(result).splitlines())) <= 80
    assert all((result.to_latex(), result.to_markdown(), result.methods(), result.to_csv()))


@given(contests(), seeds)
def test_row_order_changes_no_bit(rows, seed):
    order = np.random.default_rng(seed).permutation(len(rows["y_true"]))
    assert (
        es.compare(**rows, **FAST).to_dict()
        == es.compare(**reordered(rows, order), **FAST).to_dict()
    )


@given(contests())
def test_swapping_the_models_mirrors_the_result(rows):
    forward = es.compare(**rows, **FAST)
    backward = es.compare(**rows | {"y_pred": dict(reversed(rows["y_pred"].items()))}, **FAST)
    for test in backward.differences:
        same = forward.difference("b", "a", test.metric)
        numbers = [(*triple(each), each.statistic, each.pvalue) for each in (test, same)]
        assert numbers[0] == approx(numbers[1], nan_ok=True, abs=1e-9)
        assert test.verdict == same.verdict


@given(contests(), seeds)
def test_counts_equal_repeated_rows(rows, seed):
    counts = np.random.default_rng(seed).integers(1, 4, len(rows["y_true"]))
    repeated = reordered(rows, np.repeat(np.arange(len(counts)), counts))
    frames = [
        es.compare(**each, **FAST).to_frame() for each in (rows | {"counts": counts}, repeated)
    ]
    numbers = [frame[["estimate", "low", "high", "pvalue"]].to_numpy(float) for frame in frames]
    np.testing.assert_allclose(*numbers, rtol=1e-7, atol=1e-9)


@given(st.integers(0, 25), st.integers(0, 25), st.integers(1, 60), alternatives, levels)
def test_each_mcnemar_variant_agrees_with_its_interval(wins, losses, rest, alternative, level):
    models = discordant(wins, losses, wins + losses + rest + 1)
    for method in ("exact", "chi2", "chi2-corrected"):
        options = {"method": method, "alternative": alternative, "confidence_level": level}
        assert agree(es.mcnemar_test(*models, **options))


@given(seeds, st.sampled_from(["percentile", "bca"]), alternatives)
def test_each_bootstrap_agrees_with_its_interval(seed, method, alternative):
    assert agree(es.bootstrap_test(*labelled(seed), method=method, alternative=alternative, **FAST))


@given(seeds, st.integers(3, 6), st.sampled_from(["macro", "micro", "weighted"]))
def test_many_classes_match_scikit_learn(seed, n_classes, average):
    truth, predicted, _ = labelled(seed, 120, n_classes)
    expected = {
        "mcc": sklearn.matthews_corrcoef(truth, predicted),
        "kappa": sklearn.cohen_kappa_score(truth, predicted),
        "balanced_accuracy": sklearn.balanced_accuracy_score(truth, predicted),
    }
    averaged = sklearn.precision_recall_fscore_support(truth, predicted, average=average)
    expected |= dict(zip(("precision", "recall", "f1"), averaged[:3], strict=True))
    result = es.evaluate(truth, predicted, metrics=list(expected), average=average, **FAST)
    assert {name: result[name].estimate for name in expected} == approx(expected)


@given(seeds)
def test_scores_matter_only_through_their_order(seed):
    truth, scores, _ = scored(seed)
    assert (
        es.evaluate(truth, None, scores).to_dict()
        == es.evaluate(truth, None, np.exp(scores)).to_dict()
    )


def test_a_metric_does_not_depend_on_which_others_are_asked_for():
    truth, predicted, _ = labelled(1)
    together = es.evaluate(truth, predicted, metrics=LABEL_METRICS)
    assert together["mcc"] == es.bootstrap_ci(truth, predicted)


def test_results_are_immutable_and_can_be_pickled():
    truth, a, b = scored(1)
    result = es.compare(truth, y_score={"a": a, "b": b}, threshold=0.5, beta=2)
    before = result.to_dict(), result.models["a"].roc_curve()
    a[:] = 0
    assert result.models["a"].roc_curve().equals(before[1])
    assert pickle.loads(pickle.dumps(result)).to_dict() == before[0]
    with pytest.raises(FrozenInstanceError):
        result.models["a"]["auc"].low = 0
    for mapping in (result.models, result.estimates, result.estimates["auc"]):
        with pytest.raises(TypeError):
            mapping["c"] = None
