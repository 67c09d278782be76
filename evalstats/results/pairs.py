"""Differences between models, adjusted as a family, and the models that could be the best."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import isnan
from typing import Any

import pandas as pd

from evalstats.inference.adjust import VERDICTS_THAT_SATISFY, adjust_pvalues, judge
from evalstats.inference.finding import Finding
from evalstats.inputs.options import MIRRORED, Options
from evalstats.results.base import Result
from evalstats.results.estimates import Estimate, TestResult
from evalstats.support.errors import InputError, UnknownName, check_choice, suggest

Pair = tuple[str, str]

_FRAME_COLUMNS = (
    *("kind", "a", "b", "metric", "estimate", "low", "high", "confidence_level"),
    *("statistic", "pvalue", "pvalue_is_bound", "adjusted_pvalue", "verdict", "method"),
)


@dataclass(frozen=True, eq=False)
class Family:
    """The differences on one metric, whose p-values are adjusted together."""

    findings: Mapping[Pair, Finding]
    options: Options
    adjust: str
    direction: int
    #: The fields that all of these results share, such as the metric's name.
    context: Mapping[str, Any]
    margin: float | None = None

    @cached_property
    def adjusted(self) -> dict[Pair, float]:
        pvalues = adjust_pvalues([each.pvalue for each in self.findings.values()], self.adjust)
        return dict(zip(self.findings, pvalues.tolist(), strict=True))

    def holds(self, a: str, b: str) -> bool:
        return (a, b) in self.findings or (b, a) in self.findings

    def result(self, a: str, b: str) -> TestResult:
        pair = (a, b) if (a, b) in self.findings else (b, a)
        finding, options, adjusted = self.findings[pair], self.options, self.adjusted[pair]
        if pair != (a, b):
            finding, options = finding.swapped(), options.towards(MIRRORED[options.alternative])
        if finding.pvalue < options.alpha <= adjusted:
            finding = finding.noting("Significant on its own, but not after adjustment.")
        return TestResult.of(
            finding,
            options,
            **self.context,
            a=a,
            b=b,
            adjusted_pvalue=adjusted,
            verdict=judge(finding, adjusted, options.alpha, self.direction, self.margin),
            margin=self.margin,
        )

    def not_worse_than_leader(self, scores: Mapping[str, float]) -> tuple[str, ...]:
        """Leader first. A model is left out only if a test shows that it is behind the leader."""
        merit = {name: self.direction * score for name, score in scores.items()}
        ranked = sorted((name for name in merit if not isnan(merit[name])), key=lambda n: -merit[n])
        # Over data sets, the best mean rank can lose a pairwise test; the next in line then leads.
        unbeaten = (n for n in ranked if not any(self._beats(o, n) for o in ranked if o != n))
        top = next(unbeaten, next(iter(ranked), ""))
        leaders = [name for name in ranked if merit[name] == merit[top]]
        kept = [
            name
            for name in ranked
            if name in leaders or not any(self._beats(leader, name) for leader in leaders)
        ]
        kept.sort(key=lambda name: name != top)
        return (*kept, *(name for name in merit if isnan(merit[name])))

    def _beats(self, a: str, b: str) -> bool:
        return self.result(a, b).verdict == "better"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Contest(Result):
    """What the comparisons of predictions, of runs and of data sets have in common."""

    #: The models not shown to be worse than the leader on the primary metric, leader first.
    best: tuple[str, ...]
    baseline: str | None
    adjust: str
    confidence_level: float
    alternative: str
    #: The test that all the models score the same on the primary metric, where there is one.
    omnibus: TestResult | None
    notes: tuple[str, ...]
    _families: Mapping[str, Family] = field(compare=False)

    @property
    def estimates(self) -> Mapping[str, Mapping[str, Estimate]]:
        """Each metric's estimate for each model that has it."""
        raise NotImplementedError

    @property
    def primary(self) -> str:
        """The metric that decides the headline verdict."""
        return next(iter(self._families))

    @cached_property
    def differences(self) -> tuple[TestResult, ...]:
        """Every difference that was tested, the primary metric's first."""
        return tuple(
            family.result(*pair) for family in self._families.values() for pair in family.findings
        )

    def difference(self, a: str, b: str, metric: str | None = None) -> TestResult:
        """Model `a` minus model `b` on `metric`, by default the primary one."""
        a, b, names = str(a), str(b), self.estimates[self.primary]
        for name in (a, b):
            if name not in names:
                raise UnknownName(f"There is no model {name!r}; {suggest(name, names)}")
        family = self._families[self.metric_name(metric)]
        if not family.holds(a, b):
            why = "only one of them has that metric"
            if a == b:
                why = "name two different models"
            elif self.baseline not in (None, a, b):
                why = f"each model is compared with {self.baseline!r}; leave baseline= out"
            raise UnknownName(f"{a!r} was not compared with {b!r}: {why}.")
        return family.result(a, b)

    def best_on(self, metric: str | None) -> tuple[str, ...]:
        """`best` for any metric; empty where not all pairs were tested in both directions."""
        name = self.metric_name(metric)
        if name == self.primary:
            return self.best
        family = self._families[name]
        scores = {model: each.estimate for model, each in self.estimates[name].items()}
        complete = len(family.findings) == len(scores) * (len(scores) - 1) // 2 > 0
        if not (complete and family.direction and self.alternative == "two-sided"):
            return ()
        return family.not_worse_than_leader(scores)

    def meets(self, verdict: str) -> bool:
        """Whether every candidate reaches `verdict` against the baseline on the primary metric.

        "non-inferior" is also met by "better" and "equivalent".
        """
        family = self._families[self.primary]
        check_requirement(verdict, self.baseline, family.margin)
        reached = (family.result(*pair).verdict for pair in family.findings)
        return all(each in VERDICTS_THAT_SATISFY[verdict] for each in reached)

    def metric_name(self, metric: str | None) -> str:
        name = self.primary if metric is None else metric
        if name not in self._families:
            raise UnknownName(f"{metric!r} was not compared; {suggest(name, self._families)}")
        return name

    def _contest_fields(self) -> dict[str, Any]:
        return {
            "confidence_level": self.confidence_level,
            "alternative": self.alternative,
            "primary_metric": self.primary,
            "baseline": self.baseline,
            "adjust": self.adjust,
            "simultaneous_intervals": False,
            "best": self.best,
            "omnibus": self.omnibus,
            "differences": [
                each._fields() | {"verdict": each.verdict} for each in self.differences
            ],
            "notes": self.notes,
        }

    def to_frame(self) -> pd.DataFrame:
        """A row for each model's estimate (`kind` "estimate", model in `a`) and each difference."""
        rows = [
            vars(estimate) | {"kind": "estimate", "a": model}
            for by_model in self.estimates.values()
            for model, estimate in by_model.items()
        ]
        rows += [vars(each) | {"kind": "difference"} for each in self.differences]
        if self.omnibus is not None:
            rows.append(vars(self.omnibus) | {"kind": "omnibus"})
        return pd.DataFrame(rows, columns=_FRAME_COLUMNS)


def check_requirement(verdict: str, baseline: str | None, margin: object) -> None:
    check_choice(verdict, VERDICTS_THAT_SATISFY, "requirement")
    if baseline is None:
        raise InputError("A requirement needs baseline= (--baseline): the model to be matched.")
    if verdict != "better" and margin is None:
        raise InputError(
            f"To require {verdict!r}, say how much worse is acceptable on the primary metric "
            "with margin= (--margin)."
        )
