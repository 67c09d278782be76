"""The headline is true on its own, and agrees with the tables under it."""

import re

import numpy as np
import pytest
from helpers import labelled, seeds
from hypothesis import given, settings

import evalstats as es
from evalstats.output.numbers import decimal

TRUTH, A, B = labelled(1, 120)
NAMES = r"((?:m\d(?:, | and )?)+)"
CLAIMS = {
    "better than": "better",
    "worse than": "worse",
    "equivalent to": "equivalent",
    "non-inferior to": "non-inferior",
    "not shown to differ from": "inconclusive",
}


def flat(text):
    return " ".join(str(text).split())


def varied_result(seed):
    rng = np.random.default_rng(seed)
    k, kind = rng.choice([2, 2, 3, 3, 4, 6]), rng.choice(["labels", "scores", "runs", "datasets"])
    names = [f"m{i}" for i in range(k)]
    options = {
        "baseline": rng.choice([None, None, *names[:2]]),
        "adjust": rng.choice(["holm", "holm", "none", "fdr_bh"]),
    }
    if kind != "datasets":
        options |= rng.choice([{}, {}, {"margin": 0.05}, {"alternative": "greater"}])
    if kind in ("runs", "datasets"):
        scores = rng.normal(rng.uniform(0.7, 0.76, k), 0.02, (rng.choice([5, 10, 20]), k)).round(2)
        options |= {
            "scores": dict(zip(names, scores.T, strict=True)),
            "greater_is_better": rng.choice([None, False]),
        }
        return (
            es.compare_datasets(**options)
            if kind == "datasets"
            else es.compare_runs(design="kfold", n_splits=5, **options)
        )
    truth = np.r_[0, 0, 1, 1, rng.random(rng.choice([26, 300])) < 0.4].astype(int)
    scores = {
        n: rng.normal(rng.normal(0, 0.7), 1, len(truth)) + rng.uniform(-0.3, 3) * truth
        for n in names
    }
    metrics = [
        ["accuracy"],
        ["error_rate", "recall"],
        ["mcc", "specificity"],
        ["precision", "recall"],
    ]
    chosen = ["auc", "recall"] if kind == "scores" else metrics[rng.integers(4)]
    return es.compare(
        truth, y_score=scores, threshold=1, metrics=chosen, n_resamples=199, **options
    )


@settings(max_examples=300)
@given(seeds)
def test_no_headline_contradicts_its_table(seed):
    result = varied_result(seed)
    text, best = result.summary(), result.best
    metric_of = {each.label: each.metric for each in result.differences}
    assert not re.search(r"\b(nan|inf|None)\b|= undefined", text)
    for sentence in re.split(r"(?<=\.) ", text):
        if sentence.endswith("by a two-sided test."):
            continue
        on = re.match(r"On (.+?), m\d", sentence)
        metrics = [metric_of[label] for label in re.split(", | and ", on[1])] if on else [None]
        for a, claim, others in re.findall(rf"(m\d) is ({'|'.join(CLAIMS)}) {NAMES}", sentence):
            for metric in metrics:
                verdicts = {
                    result.difference(a, b, metric).verdict for b in re.findall(r"m\d", others)
                }
                assert verdicts == {CLAIMS[claim]}
    for names in re.findall(rf"{NAMES} (?:is|are) not shown to be worse", text):
        assert set(re.findall(r"m\d", names)) <= set(best)
    for a, b, low, high in re.findall(
        r"(m\d) minus (m\d) could .*? from (\S+) to (\S+)\.(?: |$)", text
    ):
        test = result.difference(a, b)
        assert test.low <= 0 <= test.high
        last_digit = 10.0 ** -min(len(each.partition(".")[2]) for each in (low, high))
        assert (float(low), float(high)) == pytest.approx((test.low, test.high), abs=last_digit)
    if "better than each" in text:
        assert len(best) == 1
    for test in result.differences:
        loser = {"worse": test.a, "better": test.b}.get(test.verdict)
        assert loser not in result.best_on(test.metric) or len(result.best_on(test.metric)) == 1


def test_bold_agrees_with_the_verdicts_against_a_baseline():
    rows = [1, 1, 1, 1, 0], {"old": [1, 1, 1, 1, 0], "b": [0, 1, 1, 1, 0], "c": [1, 0, 1, 1, 0]}
    result = es.compare(
        *rows, counts=[6, 30, 50, 50, 50], baseline="old", metrics="accuracy,recall"
    )
    assert result.difference("b", "old").verdict == "worse"
    assert result.best == result.best_on("recall") == ("old",)


def test_the_users_metrics_in_the_users_words():
    result = es.evaluate(TRUTH, A, metrics="sensitivity,specificity")
    assert re.fullmatch(r"Sensitivity is .*\)\. Specificity is .*\)\.", result.summary())
    assert "ccuracy" not in str(result) + result.methods() and "ecall" not in str(result)


def test_a_win_and_a_loss_are_both_told():
    rows = [1, 1, 0, 0], {"old": [1, 1, 1, 0], "new": [1, 0, 0, 0]}
    for metrics in ("accuracy,recall", None):
        text = es.compare(*rows, counts=[100, 20, 100, 100], metrics=metrics).summary()
        assert text.startswith("new is better than old") and "On recall" in text
        assert "new is worse than old" in text


def test_a_cluster_bootstrap_is_called_that():
    text = es.bootstrap_ci(TRUTH, A, method="percentile", groups=np.arange(120) // 4).methods()
    assert "cluster bootstrap" in text and "effective sample size" not in text


def test_an_audit_gives_one_answer():
    text = es.audit_claim("0.8878", "0.835", metric="auc", n_pos=413, n_neg=22_020).summary()
    assert "probably significant" in text and "depends" not in text and "correlation" not in text


def test_small_words():
    assert "13 classes of 4 rows each" in flat(es.evaluate([*range(13)] * 4, [*range(13)] * 4))
    assert decimal(0.9825) == decimal(1 - 0.0175) == decimal(0.9824999999999999) == "0.983"
    assert es.evaluate(range(10), y_score=np.eye(10), metrics="accuracy")["accuracy"].estimate == 1
    with pytest.raises(es.InputError, match=r"not 0\.99999999\.$"):
        es.evaluate(TRUTH, A, confidence_level=0.99999999)
    lead = np.r_[-np.linspace(0.001, 0.002, 16), np.linspace(0.05, 0.1, 14)]
    scores = {"a": 0.5 + lead, "b": np.full(30, 0.5), "c": np.full(30, 0.1)}
    assert es.compare_datasets(scores, adjust=None).summary().startswith("b has the best mean rank")
