"""The differences on one metric, adjusted together."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evalstats.inference.adjust import adjust_pvalues, judge
from evalstats.inference.finding import Finding
from evalstats.inputs.options import MIRRORED, Options
from evalstats.results.estimates import TestResult

Pair = tuple[str, str]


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
    #: The models that could be the best, leader first.
    best: tuple[str, ...] = ()
    #: The same pairs tested on both sides, if these tests are one-sided.
    two_sided: "Family | None" = None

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

    def beaten(self) -> set[str]:
        """The models that another is significantly better than, after adjustment."""
        return {
            b if self.direction * finding.estimate > 0 else a
            for (a, b), finding in self.findings.items()
            if self.adjusted[a, b] < self.options.alpha and finding.estimate
        }
