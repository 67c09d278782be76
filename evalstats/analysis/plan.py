"""`plan`: how large a test set must be, before it is collected."""

from math import ceil, inf
from numbers import Real
from typing import Any

from evalstats.analysis.pilot import Pilot, read_pilot
from evalstats.engine.roots import find_root
from evalstats.inputs.options import Alternative, Options, check_options
from evalstats.methods.binomial import CLOPPER_PEARSON
from evalstats.methods.mcnemar import MCNEMAR
from evalstats.methods.power import (
    PILOT_NORMAL,
    ExactMcNemar,
    NormalTest,
    difference_width,
    first_n,
    proportion_width,
)
from evalstats.metrics.lookup import match_name
from evalstats.results.comparison import Comparison
from evalstats.results.evaluation import Evaluation
from evalstats.results.planning import Plan
from evalstats.support.docstrings import documented
from evalstats.support.errors import InputError, check_fraction, check_whole
from evalstats.support.limits import MAX_PLAN_ROWS
from evalstats.support.words import listing, percent

_FEWEST_IN_CLASS = 10


@documented
def plan(
    *,
    difference: float | None = None,
    disagreement: float | None = None,
    n: int | None = None,
    power: float | None = None,
    width: float | None = None,
    accuracy: float | None = None,
    pilot: Comparison | Evaluation | None = None,
    metric: str | None = None,
    confidence_level: float = 0.95,
    alternative: Alternative = "two-sided",
) -> Plan:
    """Solve for the one of `difference`, `n` and `power` that is left out.

    Parameters
    ----------
    difference : float, optional
        The true difference that is worth detecting.
    disagreement : float, optional
        For accuracy, the share of rows on which just one of the two models is right.
    {n}
    power : float, optional
        The chance of detecting the difference.
    width : float, optional
        Solve instead for the `n` that gives an interval this wide.
    accuracy : float, optional
        The expected accuracy, for `width`.
    pilot : Comparison or Evaluation, optional
        A result on a few rows. It supplies the noise of any metric, never the difference.
    metric : str, optional
        The pilot's metric to plan for; by default its primary one.
    {confidence_level, alternative}

    Returns
    -------
    Plan
        With `n`, `difference`, `power` and `solved_for`.

    References
    ----------
    McNemar (1947), Psychometrika 12, 153-157.

    Examples
    --------
    >>> plan(difference=0.02, disagreement=0.10, power=0.8).n
    2043
    """
    options = check_options(confidence_level, alternative)
    if sum(each is not None for each in (disagreement, accuracy, pilot)) > 1:
        raise InputError("Give only one of disagreement, accuracy and pilot predictions.")
    if disagreement is not None:
        disagreement = check_fraction(disagreement, "disagreement", may_be_one=True)
    fields: dict[str, Any] = {
        "metric": "accuracy",
        "label": "accuracy",
        "confidence_level": options.confidence_level,
        "alternative": options.alternative,
    }
    noise = None
    if pilot is not None:
        noise = read_pilot(pilot, metric)
        disagreement = noise.disagreement
        fields |= {"metric": noise.metric, "label": noise.label, "pilot_n": pilot.n}
        fields["notes"] = noise.notes
    elif metric is not None and not match_name(metric, ["accuracy"]):
        raise InputError(f"Planning for {metric!r} needs pilot predictions (pilot=, or files).")
    largest = noise.largest_difference if noise else 1.0
    if difference is not None:
        difference = _on_scale(
            difference if isinstance(difference, str) else abs(difference), "difference", largest
        )
    if difference is not None and disagreement is not None and difference > disagreement:
        raise InputError(
            f"A difference of {difference:g} is larger than the disagreement of {disagreement:g}; "
            "models can differ only on the rows where they disagree."
        )
    fields |= {"difference": difference, "disagreement": disagreement}
    if width is not None:
        if n is not None or power is not None or options.alternative != "two-sided":
            raise InputError("width solves for n alone; leave out n, power and alternative.")
        if isinstance(pilot, Comparison) or disagreement is not None:
            fields["label"] = f"the difference in {fields['label']}"
        return _trusted(
            _for_width(_on_scale(width, "width", largest), accuracy, noise, options, fields), noise
        )
    if disagreement is not None:
        test: ExactMcNemar | NormalTest = ExactMcNemar(
            disagreement, options.tail, noise.share_counted if noise else 1.0
        )
        fields["_method"] = MCNEMAR["exact"].description
    elif noise is not None and isinstance(pilot, Comparison):
        test = NormalTest(
            noise.row_variance,
            options.tail,
            min(largest, 1e3 * noise.row_variance**0.5 + 1),
            noise.guard,
        )
        fields["_method"] = PILOT_NORMAL
    else:
        raise InputError(
            "Power depends on how often the models disagree; give disagreement (the share of rows "
            "on which just one is right) or pilot predictions of two models."
        )
    return _trusted(Plan(**fields | _solve(test, difference, n, power, options)), noise)


def _on_scale(size: Any, name: str, largest: float) -> float:
    if largest > 1 and isinstance(size, Real) and 0 < float(size) <= largest:
        return float(size)
    return check_fraction(size, name, may_be_one=True)


def _trusted(result: Plan, noise: Pilot | None) -> Plan:
    if noise and result._method is PILOT_NORMAL:
        fewest = ceil(_FEWEST_IN_CLASS / noise.smallest_class_share)
        if result.n < fewest:
            raise InputError(
                f"The plan comes to {result.n:,} rows, but its normal approximation needs "
                f"{_FEWEST_IN_CLASS} in each class; use at least {fewest:,} rows."
            )
    return result


def _solve(
    test: ExactMcNemar | NormalTest,
    difference: float | None,
    n: int | None,
    power: float | None,
    options: Options,
) -> dict[str, Any]:
    given = {"difference": difference, "n": n, "power": power}
    unknown = [name for name, value in given.items() if value is None]
    if len(unknown) != 1:
        state = f"{listing(unknown, show=str)} are missing" if unknown else "all three are given"
        raise InputError(f"Give two of difference, n and power to solve for the third; {state}.")
    if power is not None and check_fraction(power, "power") <= options.alpha:
        raise InputError(f"power must be above the significance level, {options.alpha:g}.")
    if n is None:
        assert difference is not None and power is not None
        n = test.rows(difference, power)
    rows = check_whole(n, "n", 1, MAX_PLAN_ROWS)
    if difference is not None:
        return {"solved_for": unknown[0], "n": rows, "power": test.power(rows, difference)}
    assert power is not None
    most = test.power(rows, test.largest_difference)
    if most < power:
        raise InputError(
            f"With {rows:,} rows no difference is detected with {percent(power)} power: the "
            f"largest possible, {test.largest_difference:g}, gives {most:.1%}. Raise n."
        )
    smallest = find_root(lambda size: test.power(rows, size) - power, 0, test.largest_difference)
    return {"solved_for": "difference", "n": rows, "power": power, "difference": smallest}


def _for_width(
    width: float,
    accuracy: float | None,
    noise: Pilot | None,
    options: Options,
    fields: dict[str, Any],
) -> Plan:
    difference, disagreement = fields["difference"], fields["disagreement"]
    counted = noise.share_counted if noise else 1.0
    if disagreement is not None:
        fields["_method"] = MCNEMAR["exact"].description
        n = first_n(
            lambda n: (
                difference_width(n * counted, difference or 0.0, disagreement, options.tail)
                <= width
            )
        )
    elif noise is not None and (rate := noise.proportion) is not None:
        fields["_method"] = CLOPPER_PEARSON.description
        n = first_n(lambda n: proportion_width(n * counted, rate, options.tail) <= width)
    elif noise is not None:
        fields["_method"] = PILOT_NORMAL
        interval = NormalTest(noise.row_variance, options.tail, inf)
        n = first_n(lambda n: interval.width(n) <= width)
    elif difference is not None:
        raise InputError("The width of a difference's interval needs disagreement as well.")
    else:
        share = 0.5 if accuracy is None else check_fraction(accuracy, "accuracy", may_be_one=True)
        fields |= {"_method": CLOPPER_PEARSON.description, "accuracy": share}
        if accuracy is None:
            fields["notes"] = ("An accuracy of 0.5 needs the most rows; give accuracy for fewer.",)
        n = first_n(lambda n: proportion_width(n, share, options.tail) <= width)
    return Plan(solved_for="n", n=n, width=width, **fields)
