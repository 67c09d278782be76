"""Models compared over repeated runs, and over data sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evalstats.results.estimates import Estimate
from evalstats.results.pairs import Contest
from evalstats.support.version import __version__


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class SavedScores(Contest):
    models: Mapping[str, Estimate]
    greater_is_better: bool
    #: Nothing named the scores or their direction, so higher was taken as better.
    direction_assumed: bool

    @property
    def estimates(self) -> Mapping[str, Mapping[str, Estimate]]:
        return {self.primary: self.models}

    def _fields(self) -> dict[str, Any]:
        inherited = Contest.__dataclass_fields__
        own = {
            name: getattr(self, name) for name in self.__dataclass_fields__ if name not in inherited
        }
        return {"evalstats_version": __version__} | own | self._contest_fields()


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RunsComparison(SavedScores):
    """`models[name]` is a model's mean score over the runs, with an interval."""

    design: str
    n_runs: int
    n_splits: int | None
    test_size: float | None


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class DatasetsComparison(SavedScores):
    """`omnibus` is Friedman's test, and `ranks` each model's mean rank, from the best (1) down."""

    n_datasets: int
    ranks: Mapping[str, float]
