"""The sentences that say which model wins."""

from collections import defaultdict
from collections.abc import Sequence
from math import isnan

from evalstats.output.numbers import PValues, decimal, digits_for, interval_phrase
from evalstats.results.estimates import TestResult
from evalstats.results.pairs import Contest
from evalstats.results.repeated import DatasetsComparison
from evalstats.support.words import capitalised, listing

ADJUSTMENT_NAMES = {
    "holm": "Holm",
    "bonferroni": "Bonferroni",
    "sidak": "Sidak",
    "holm-sidak": "Holm-Sidak",
    "simes-hochberg": "Hochberg",
    "hommel": "Hommel",
    "fdr_bh": "Benjamini-Hochberg",
    "fdr_by": "Benjamini-Yekutieli",
}
_CLAIMS = {
    "better": "{a} is better than {b}",
    "worse": "{a} is worse than {b}",
    "equivalent": "{a} is equivalent to {b} within a margin of {margin:g}",
    "non-inferior": "{a} is non-inferior to {b} (no worse by more than {margin:g})",
    "inconclusive": "The comparison of {a} with {b} is inconclusive",
}


def names(models: Sequence[str]) -> str:
    return listing(models, most=8, show=str)


def on_primary(result: Contest) -> list[TestResult]:
    return [each for each in result.differences if each.metric == result.primary]


def is_adjusted(result: Contest) -> bool:
    return result.adjust != "none" and len(on_primary(result)) > 1


def headline(result: Contest, p: PValues) -> str:
    tests = on_primary(result)
    if len(tests) == 1:
        return _two_models(result, tests[0], p)
    opening = _ranking(result, tests) if result.baseline is None else _candidates(result, tests)
    adjustment = (
        f"{ADJUSTMENT_NAMES[result.adjust]}-adjusted" if is_adjusted(result) else "unadjusted"
    )
    sentences = [opening, f"Verdicts rest on {adjustment} p-values over {len(tests):,} pairs."]
    if (omnibus := result.omnibus) is not None and not isnan(omnibus.pvalue):
        sentences.append(f"The omnibus test ({omnibus.method}) gives {p.phrase(omnibus)}.")
    return " ".join(sentences)


def evidence(test: TestResult, digits: int, p: PValues) -> str:
    sides = "" if test.alternative == "two-sided" else "one-sided "
    method = test.method + ("," if "," in test.method or " with " in test.method else "")
    return f"({interval_phrase(test, digits)}; {method} {sides}{p.phrase(test)})"


def still_possible(test: TestResult, digits: int) -> str:
    """How large a difference an inconclusive result leaves open."""
    if isnan(test.low):
        return ""
    return (
        f" The true difference could still be anywhere from {decimal(test.low, digits)} to "
        f"{decimal(test.high, digits)}."
    )


def _two_models(result: Contest, test: TestResult, p: PValues) -> str:
    assert test.a is not None and test.b is not None
    if test.verdict == "worse" and result.baseline is None and test.margin is None:
        test = result.difference(test.b, test.a)
    scores = [result.estimates[result.primary][str(name)] for name in (test.a, test.b)]
    claim = _CLAIMS[str(test.verdict)].format(a=test.a, b=test.b, margin=test.margin)
    digits = digits_for([test])
    shown = 2 if isinstance(result, DatasetsComparison) else digits
    values = " against ".join(decimal(each.estimate, shown) for each in scores)
    opening = f"{claim}: {scores[0].label} {values}"
    if isnan(test.estimate):
        return f"{opening}. See the notes."
    size = f"a difference of {decimal(test.estimate, digits)}"
    if isinstance(result, DatasetsComparison):
        size = f"a median difference of {decimal(test.estimate, digits)}"
        if test.discordant and (n_differ := sum(test.discordant)) < result.n_datasets:
            size += f" where they differ, on {n_differ:,} of {result.n_datasets:,} data sets"
    sentence = f"{opening}, {size} {evidence(test, digits, p)}."
    if test.verdict == "inconclusive":
        sentence += still_possible(test, digits)
        if test.margin is not None:
            sentence += f" A loss beyond the margin of {test.margin:g} is not ruled out."
    elif test.verdict in ("equivalent", "non-inferior") and test.significant:
        sentence += " It is significantly worse, but by less than the margin."
    return sentence


def _ranking(result: Contest, tests: Sequence[TestResult]) -> str:
    leader, *rivals = result.best
    scores = result.estimates[result.primary]
    top = scores[leader]
    if isnan(top.estimate):
        return f"{capitalised(top.label)} is undefined for every model. See the notes."
    value = decimal(
        top.estimate, 2 if isinstance(result, DatasetsComparison) else digits_for([top])
    )
    opening = f"{leader} leads on {top.label} ({value})"
    if isinstance(result, DatasetsComparison) and top.estimate > min(result.ranks.values()):
        opening = f"The best mean rank loses a pairwise test. {leader} (mean rank {value}) leads"
    if not rivals:
        return f"{opening} and is better than each of the {len(scores) - 1} other models."
    worse = [name for name in scores if name not in result.best]
    sentence = f"{opening}, but {names(rivals)} {_is(rivals)} not shown to be worse."
    leads = [result.difference(leader, name) for name in rivals]
    sentence += _open_range(leads, f"Its lead in {tests[0].label}")
    if len(worse) > 3:
        return f"{sentence} The other {len(worse)} models are worse."
    return sentence + (f" It is better than {names(worse)}." if worse else "")


def _candidates(result: Contest, tests: Sequence[TestResult]) -> str:
    by_verdict = defaultdict(list)
    for test in tests:
        by_verdict[test.verdict].append(str(test.a))
    parts = [
        f"{names(by_verdict[verdict])} {_is(by_verdict[verdict])} {verdict}"
        for verdict in ("better", "equivalent", "non-inferior", "worse", "inconclusive")
        if verdict in by_verdict
    ]
    margin = "" if tests[0].margin is None else f", with a margin of {tests[0].margin:g}"
    undecided = [test for test in tests if test.verdict == "inconclusive"]
    return (
        f"Against {result.baseline} on {tests[0].label}{margin}: {'; '.join(parts)}."
        + _open_range(undecided, "An inconclusive difference")
    )


def _open_range(tests: Sequence[TestResult], subject: str) -> str:
    tests = [test for test in tests if not isnan(test.low)]
    if not tests:
        return ""
    digits = digits_for(tests)
    low, high = min(test.low for test in tests), max(test.high for test in tests)
    limits = f"{decimal(low, digits)} to {decimal(high, digits)}"
    return f" {subject} could still be anywhere from {limits}."


def _is(models: Sequence[str]) -> str:
    return "is" if len(models) == 1 else "are"
