"""The arguments that name several models: their columns, thresholds, baseline and margin."""

from collections.abc import Collection, Mapping
from itertools import combinations
from math import inf
from numbers import Real
from typing import Any

from evalstats.inputs.columns import column_names
from evalstats.inputs.options import Options
from evalstats.inputs.validation import RawModel, check_model_count
from evalstats.support.errors import InputError, check_choice


def by_model(argument: Any, name: str) -> dict[str, Any]:
    """From a dict, or from a data frame with a column for each model."""
    if argument is None:
        return {}
    keys = list(argument) if isinstance(argument, Mapping) else column_names(argument)
    if keys is None:
        raise InputError(
            f"{name} must name each model, as in {name}={{'old': ..., 'new': ...}}, or be a data "
            f"frame with a column for each; it is a {type(argument).__name__}."
        )
    check_model_count(len(keys))
    names = [str(key) for key in keys]
    if len(set(names)) < len(names):
        twice = next(each for each in names if names.count(each) > 1)
        raise InputError(f"{name} has two models called {twice!r}; give each its own name.")
    return {str(key): argument[key] for key in keys}


def raw_models(y_pred: Any, y_score: Any, threshold: Any, score_type: Any) -> dict[str, RawModel]:
    labels, scores = by_model(y_pred, "y_pred"), by_model(y_score, "y_score")
    everyone = labels | scores
    unlabelled = [name for name in scores if name not in labels]
    thresholds = _for_each(threshold, "threshold", everyone, unlabelled or labels)
    score_types = _for_each(score_type, "score_type", everyone, scores or labels)
    return {
        name: RawModel(
            labels.get(name),
            scores.get(name),
            thresholds.get(name),
            score_types.get(name),
            f"y_pred[{name!r}]",
            f"y_score[{name!r}]",
        )
        for name in everyone
    }


def _for_each(
    option: Any, name: str, models: Collection[str], by_default: Collection[str]
) -> dict[str, Any]:
    """An option that is one value, or a dict by model."""
    if not isinstance(option, Mapping):
        return dict.fromkeys(by_default, option)
    values = by_model(option, name)
    for model in values:
        check_choice(model, models, f"model in {name}:")
    return values


def check_baseline(baseline: Any, names: Collection[str]) -> str | None:
    if baseline is None:
        return None
    check_choice(str(baseline), names, "baseline")
    return str(baseline)


def pairs_of(names: Collection[str], baseline: str | None) -> list[tuple[str, str]]:
    if baseline is None:
        return list(combinations(names, 2))
    return [(name, baseline) for name in names if name != baseline and baseline in names]


def check_margin(margin: Any, options: Options, most: float = inf) -> float | None:
    if margin is None:
        return None
    if isinstance(margin, bool) or not isinstance(margin, Real) or not 0 < float(margin) < most:
        scale = "" if most == inf else f" and below {most:g}; for one percentage point write 0.01"
        raise InputError(f"margin (--margin) is {margin!r}, but must be above 0{scale}.")
    if options.alternative != "two-sided":
        raise InputError(
            "A margin is read off the two-sided interval; leave alternative (--alternative) out."
        )
    return float(margin)
