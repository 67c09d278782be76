"""The release gate. It passes only on evidence, and refuses where it would have to guess."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isnan

from evalstats.methods.adjust import VERDICTS_THAT_SATISFY
from evalstats.results.family import Family
from evalstats.support.errors import InputError, check_choice


@dataclass(frozen=True)
class Gate:
    """What a requirement must know beyond the tests."""

    #: The metrics that the user named, in `metrics` or in `margin`.
    named_metrics: tuple[str, ...] = ()
    below_chance: tuple[str, ...] = ()
    #: By model, the rows or runs that were dropped because it had no output for them.
    skipped: Mapping[str, str] = field(default_factory=dict)
    #: What must be asked before any verdict can decide a release.
    question: str | None = None

    def shortfalls(self, verdict: str, families: Mapping[str, Family], primary: str) -> list[str]:
        pairs = list(families[primary].inferences)
        if not pairs:
            raise InputError(
                "There is no model but the baseline, so nothing can meet a requirement."
            )
        if self.question is not None:
            raise InputError(self.question)
        reasons = []
        for candidate, baseline in pairs:
            if candidate in self.skipped:
                raise InputError(
                    f"{candidate} has no output for {self.skipped[candidate]}, so it cannot meet a "
                    "requirement; supply them, or mark them as wrong."
                )
            if candidate in self.below_chance:
                reasons.append(f"{candidate} is below chance")
            reached = families[primary].result(candidate, baseline).verdict
            if reached not in VERDICTS_THAT_SATISFY[verdict]:
                is_tested = not isnan(families[primary].result(candidate, baseline).pvalue)
                reasons.append(
                    f"{candidate} is {reached}" if is_tested else f"{candidate} has no test"
                )
            for metric in self.named_metrics:
                if metric != primary and metric in families and families[metric].direction:
                    reasons += _on_another_metric(families[metric], candidate, baseline)
        return reasons


def _on_another_metric(family: Family, candidate: str, baseline: str) -> list[str]:
    label = family.context["label"]
    if not family.holds(candidate, baseline):
        raise InputError(
            f"{candidate} and {baseline} cannot be compared on {label}; give both the labels or "
            "scores that it needs, or leave it out."
        )
    test = (family.two_sided or family).result(candidate, baseline)
    if isnan(test.pvalue):
        return [f"{candidate} has no test on {label}"]
    if test.margin is None:
        return [f"{candidate} is worse on {label}"] if test.verdict == "worse" else []
    if test.verdict in VERDICTS_THAT_SATISFY["non-inferior"]:
        return []
    return [f"{candidate} is {test.verdict} on {label}, where the margin is {test.margin:g}"]


def check_requirement(verdict: str, baseline: str | None, margin: object) -> None:
    check_choice(verdict, VERDICTS_THAT_SATISFY, "requirement")
    if baseline is None:
        raise InputError("A requirement needs baseline= (--baseline): the model to be matched.")
    if verdict != "better" and margin is None:
        raise InputError(
            f"To require {verdict!r}, say how much worse is acceptable on the primary metric "
            "with margin= (--margin)."
        )
