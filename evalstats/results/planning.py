"""A planned test set, and a chosen threshold."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from evalstats.methods.inference import Description
from evalstats.output import methods_section
from evalstats.output.describe import planning
from evalstats.results.base import Result
from evalstats.support.arrays import Label


class Record(Result):
    """A result that is one row of plain values."""

    def __post_init__(self) -> None:
        if "_method" in vars(self):
            object.__setattr__(self, "method", vars(self)["_method"].name)

    def _fields(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def to_frame(self) -> pd.DataFrame:
        row = self._fields()
        return pd.DataFrame([row | {"notes": " ".join(row["notes"])}])


@dataclass(frozen=True, repr=False, kw_only=True)
class Plan(Record):
    """`solved_for` names the one of `difference`, `n` and `power` that was worked out."""

    _describe, _write_methods = planning.plan, methods_section.plan

    solved_for: str
    n: int
    difference: float | None = None
    #: When solving for `n`, the power reached there, which is a little over that asked for.
    power: float | None = None
    disagreement: float | None = None
    width: float | None = None
    #: The expected accuracy, when planning the width of its interval.
    accuracy: float | None = None
    metric: str
    label: str
    method: str = field(init=False)
    _method: Description
    confidence_level: float
    alternative: str
    pilot_n: int | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False, kw_only=True)
class OperatingPoint(Record):
    """A threshold, and how it did on the rows that chose it. Positive means score >= threshold."""

    _describe, _write_methods = planning.operating_point, methods_section.operating_point

    threshold: float
    #: "youden", "sensitivity" or "specificity", and the least value wanted of the last two.
    rule: str
    target: float | None
    sensitivity: float
    specificity: float
    youden_j: float
    n: int
    pos_label: Label | None
    notes: tuple[str, ...]
