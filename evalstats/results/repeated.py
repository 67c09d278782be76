"""Models compared over repeated runs, and over data sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evalstats.output import methods_section
from evalstats.output.describe import saved_scores
from evalstats.results.base_comparison import BaseComparison
from evalstats.results.estimates import Estimate
from evalstats.support.version import __version__
from evalstats.support.words import listing


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class SavedScores(BaseComparison):
    models: Mapping[str, Estimate]
    greater_is_better: bool
    #: Nothing named the scores or their direction, so higher was taken as better.
    direction_assumed: bool

    @property
    def estimates(self) -> Mapping[str, Mapping[str, Estimate]]:
        return {self.primary: self.models}

    @property
    def caveats(self) -> list[str]:
        sentences = []
        if skipped := [f"{name} has none for {n}" for name, n in self._gate.skipped.items()]:
            sentences.append(f"Missing scores are left out: {listing(skipped, show=str)}.")
        if self.direction_assumed and len(self.models) > 1:
            sentences.append("The scores are unnamed, so higher is taken as better.")
        return sentences

    def _fields(self) -> dict[str, Any]:
        inherited = BaseComparison.__dataclass_fields__
        own = {
            name: getattr(self, name)
            for name in self.__dataclass_fields__
            if name not in inherited and name != "kind"
        }
        return {"evalstats_version": __version__} | own | self._comparison_fields()


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RunsComparison(SavedScores):
    """`models[name]` is a model's mean score over the runs, with an interval."""

    kind = "runs"
    _describe, _write_methods = saved_scores.runs, methods_section.runs

    design: str
    n_runs: int
    n_splits: int | None
    test_size: float | None


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class DatasetsComparison(SavedScores):
    """`omnibus` is Friedman's test, and `ranks` each model's mean rank, from the best (1) down."""

    kind = "datasets"
    _describe, _write_methods = saved_scores.datasets, methods_section.datasets

    n_datasets: int
    ranks: Mapping[str, float]
