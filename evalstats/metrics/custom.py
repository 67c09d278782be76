"""`make_metric`: a user's own function as a metric."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from math import inf, isclose, isnan, nan
from numbers import Real
from typing import Any, Literal

import numpy as np

from evalstats.engine.cells import Cells
from evalstats.engine.formula import Formula
from evalstats.engine.statistic import Statistic
from evalstats.engine.table import Table
from evalstats.metrics.definition import Metric, Outputs
from evalstats.support.arrays import Floats, Ints
from evalstats.support.errors import InputError, check_choice
from evalstats.support.limits import MAX_FUNCTION_ROWS


def make_metric(
    function: Callable[..., Any],
    *,
    greater_is_better: bool,
    response: Literal["labels", "scores"] = "labels",
    name: str | None = None,
    bounds: tuple[float | None, float | None] | None = None,
) -> Metric:
    """Make a function into a metric that gets every interval, test, table and plot.

    Parameters
    ----------
    function : callable
        `function(y_true, y_pred)` takes two arrays and returns a number. The order of the rows
        must not matter. If it also takes `sample_weight`, it is called on the distinct rows
        alone, which for labels is far faster.
    greater_is_better : bool
        False for a loss or a cost.
    response : {"labels", "scores"}, default "labels"
        What its second argument is. Scores are the positive class's, or for many classes a column
        for each, in sorted order. The first argument always holds the classes as you wrote them.
    name : str, optional
        What results call it; by default the function's own name.
    bounds : (float or None, float or None), optional
        The least and greatest values that it can take. Intervals are kept within them.

    Returns
    -------
    Metric
        For `metrics=`. Look it up in a result by its name.

    References
    ----------
    Rubin (1981), The Bayesian bootstrap. The Annals of Statistics 9, 130-134.

    Examples
    --------
    >>> import evalstats as es
    >>> def cost(truth, predicted):  # a miss is five times as bad as a false alarm
    ...     return (5 * (truth > predicted) + (truth < predicted)).mean()
    >>> metric = es.make_metric(cost, greater_is_better=False, bounds=(0, 5))
    >>> es.evaluate([0, 0, 1, 1], [0, 1, 0, 1], metrics=[metric])["cost"].estimate
    1.5
    """
    if not callable(function):
        raise InputError(f"make_metric needs a function, not {function!r}.")
    if not isinstance(greater_is_better, bool | np.bool_):
        raise InputError(f"greater_is_better must be True or False, not {greater_is_better!r}.")
    check_choice(response, ("labels", "scores"), "response")
    try:
        low, high = (None, None) if bounds is None else bounds
        limits = float(-inf if low is None else low), float(inf if high is None else high)
    except (TypeError, ValueError):
        limits = nan, nan
    if not limits[0] < limits[1]:
        raise InputError(f"bounds must be (least, greatest), such as (0, 1), not {bounds!r}.")
    inner = function.func if isinstance(function, partial) else function
    name = str(name or getattr(inner, "__name__", type(inner).__name__)).strip("<>")
    kind = FunctionOfScores if response == "scores" else FunctionOfLabels
    return kind(name, name, function, bounds=limits, direction=1 if greater_is_better else -1)


@dataclass(frozen=True, eq=False)
class FunctionOfLabels(Metric):
    function: Callable[..., Any] = field(default=NotImplemented, repr=False)

    def _cells(self, outputs: Outputs) -> Cells:
        data = outputs.data.as_written
        return Cells(data.design, len(data.classes), data.truth, data.labels_of(outputs.name))

    def statistic(self, outputs: Outputs) -> Statistic:
        cells, classes = self._cells(outputs), outputs.data.as_written.classes
        one_type = len(set(map(type, classes))) == 1
        caller = _Caller(self, cells, np.array(classes, None if one_type else object))
        value = caller.on_the_data()
        if isnan(value):
            return self.undefined(outputs, ": the function returned NaN")
        if not self.bounds[0] - 1e-9 <= value <= self.bounds[1] + 1e-9:
            raise InputError(
                f"The metric {self.name!r} gave {value:g}, outside its bounds {self.bounds}."
            )
        return Formula(
            Table(cells), caller, self.bounds, is_slow=True, needs_whole_rows=not caller.weighs
        )


@dataclass(frozen=True, eq=False)
class FunctionOfScores(FunctionOfLabels):
    reads = "scores"

    def _cells(self, outputs: Outputs) -> Cells:
        data, scores = outputs.data, outputs.data.scores_of(outputs.name)
        distinct, which = np.unique(
            scores, axis=0 if scores.ndim > 1 else None, return_inverse=True
        )
        return Cells(data.design, len(data.classes), data.truth, which.ravel(), distinct)


class _Caller:
    """Calls the function on one model's cells if it heeds weights, and otherwise on whole rows."""

    def __init__(self, metric: FunctionOfLabels, cells: Cells, classes: Any) -> None:
        self.metric, self.cells, self.classes = metric, cells, classes
        self.outputs = classes if cells.scores is None else cells.scores
        try:
            self.weighs = "sample_weight" in inspect.signature(metric.function).parameters
        except ValueError:
            self.weighs = False

    def on_the_data(self) -> float:
        """Also checks that the function does heed `sample_weight`, if it takes that."""
        rows, n = (self.cells.truth, self.cells.output, self.cells.mass), self.cells.design.n
        if n > MAX_FUNCTION_ROWS and not self.weighs:
            raise InputError(
                f"The metric {self.metric.name!r} would be called on {n:,.0f} rows for every "
                f"resample; the limit is {MAX_FUNCTION_ROWS:,}, unless it takes sample_weight."
            )
        value = self._call(*rows, self.weighs, strict=True)
        if self.weighs and n <= MAX_FUNCTION_ROWS:
            by_rows = self._call(*rows, False, strict=True)
            self.weighs = isclose(value, by_rows, rel_tol=1e-6, abs_tol=1e-12)
            return by_rows
        return value

    def __call__(self, table: Table) -> Floats:
        # Such as scikit-learn's about 0/0, thousands of times over.
        with warnings.catch_warnings(action="ignore"):
            return np.array([self._call(*each, self.weighs, strict=False) for each in table.each()])

    def _call(
        self, truth: Ints, output: Ints, weight: Floats, weighs: bool, *, strict: bool
    ) -> float:
        options = {}
        if weighs:
            kept = weight > 0
            truth, output = truth[kept], output[kept]
            # A metric may be a total, so every resample has the size of the test set.
            options["sample_weight"] = weight[kept] * (self.cells.design.n / weight.sum())
        rows = [self.classes[truth], self.outputs[output]]
        if not weighs:
            rows = [np.repeat(each, weight.round().astype(np.intp), axis=0) for each in rows]
        try:
            value = self.metric.function(*rows, **options)
        except Exception as error:
            # A resample may lack a class that the function needs.
            if not strict and isinstance(error, ValueError | ArithmeticError | IndexError):
                return nan
            raise InputError(
                f"The metric {self.metric.name!r} raised {type(error).__name__}: {error}"
            ) from error
        value = value.item() if getattr(value, "shape", None) in ((), (1,)) else value
        if isinstance(value, bool) or not isinstance(value, Real):
            shown = " ".join(repr(value).split())[:60]
            raise InputError(
                f"The metric {self.metric.name!r} must return one number, not {shown}."
            )
        return float(value)
