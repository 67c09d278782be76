"""`compare`: several models on the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from evalstats.analysis import cautions
from evalstats.analysis.choices import Choice, Methods, MetricNames, applies, choose
from evalstats.analysis.differences import PairTests
from evalstats.analysis.families import build_family
from evalstats.analysis.models import ScoreStatistics, assess, context
from evalstats.counts.metrics import canonical_name
from evalstats.inference.omnibus import equal_accuracies, equal_aucs
from evalstats.inputs.options import Options, Rng, check_adjustment, check_options
from evalstats.inputs.predictions import Predictions
from evalstats.inputs.rivals import by_model, check_baseline, check_margin, raw_models
from evalstats.inputs.scores import ScoreType
from evalstats.inputs.validation import RawModel, check_marks_alone, validate, validate_marks
from evalstats.results.base import Named
from evalstats.results.comparison import Comparison
from evalstats.results.estimates import TestResult
from evalstats.results.evaluation import Evaluation
from evalstats.results.gate import Gate
from evalstats.support.arrays import Column
from evalstats.support.errors import InputError, check_choice
from evalstats.support.progress import track
from evalstats.support.words import capitalised, counted, listing


def compare(
    y_true: Column = None,
    y_pred: Mapping[Any, Column] | None = None,
    y_score: Mapping[Any, Column] | None = None,
    *,
    correct: Mapping[Any, Column] | None = None,
    threshold: float | Mapping[Any, float] | None = None,
    score_type: ScoreType | Mapping[Any, ScoreType] | None = None,
    metrics: MetricNames = None,
    baseline: Any = None,
    margin: float | Mapping[str, float] | None = None,
    adjust: str | None = "holm",
    pos_label: Any = None,
    labels: Column | None = None,
    average: str | None = None,
    beta: float | None = None,
    method: Methods = None,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    n_resamples: int | None = None,
    rng: Rng = 0,
    groups: Column | None = None,
    counts: Column | None = None,
    drop_missing: bool = False,
) -> Comparison:
    """Test whether models differ on the same rows, and by how much.

    `y_pred`, `y_score` and `correct` are dicts by model, with values as in `evaluate`. All pairs
    are compared, or each model with `baseline`. The first metric decides the verdict: by default
    AUC if all models have scores, and otherwise accuracy. `margin` is the largest loss that does
    not matter, and adds the verdicts "equivalent" and "non-inferior".

    >>> truth = [0, 1] * 20
    >>> result = compare(truth, {"new": truth, "old": [0] * 20 + truth[20:]})
    >>> result.difference("new", "old").verdict  # right on all 10 rows where they differ
    'better'
    """
    options = check_options(confidence_level, alternative, n_resamples, rng)
    adjust = check_adjustment(adjust)
    rows: dict[str, Any] = {"groups": groups, "counts": counts, "drop_missing": drop_missing}
    if correct is None:
        raw = _two_or_more(raw_models(y_pred, y_score, threshold, score_type))
        data = validate(y_true, raw, pos_label=pos_label, labels=labels, average=average, **rows)
    else:
        check_marks_alone(y_true, y_pred, y_score, threshold, score_type, pos_label, labels)
        marks = by_model(correct, "correct").items()
        raw = {name: RawModel(each, labels_name=f"correct[{name!r}]") for name, each in marks}
        data = validate_marks(_two_or_more(raw), **rows)
    baseline = check_baseline(baseline, data.models)
    choices = choose(data, metrics, method, average, beta, differences=True)
    primary = choices[0].metric
    if primary.direction == 0:
        raise InputError(
            f"{capitalised(primary.label)} is neither good nor bad, so it cannot decide a "
            "verdict; put another metric first."
        )
    margins = _margins(margin, choices, options)
    tests = PairTests(data, adjust)
    tests.check_workload(choices, baseline, options)

    two_sided = options.towards("two-sided")
    models = {}
    for name in track(data.models, "Evaluating models"):
        models[name], tests.statistics[name] = assess(data, name, choices, two_sided)
    families = {
        metric.name: build_family(
            partial(tests.test, choice, choices, baseline),
            {
                name: metric.direction * model[metric.name].estimate
                for name, model in models.items()
                if metric.name in model
            },
            baseline=baseline,
            options=options,
            adjust=adjust,
            direction=metric.direction,
            context=context(data, metric),
            margin=margins.get(metric.name),
        )
        for choice, metric in ((each, each.metric) for each in choices)
    }
    named = [
        *(families if metrics is not None else ()),
        *(margins if isinstance(margin, Mapping) else ()),
    ]
    omnibus = _omnibus_tests(data, choices, tests.statistics, two_sided)
    comparison = Comparison(
        models=Named(models, "model"),
        baseline=baseline,
        adjust=adjust,
        confidence_level=options.confidence_level,
        alternative=options.alternative,
        omnibus=omnibus.get(primary.name),
        omnibus_tests=Named(omnibus, "omnibus test for"),
        notes=(),
        _families=families,
        _gate=_gate(data, models, tuple(dict.fromkeys(named)), metrics is None),
        _data=data,
    )
    notes = cautions.on_test_set(data, [choice.metric for choice in choices], pos_label, average)
    notes += _on_missing_outputs(data, choices)
    notes += cautions.attributed((name, model.notes) for name, model in models.items())
    notes += _on_differences(comparison, options)
    return replace(comparison, notes=tuple(notes))


def _gate(
    data: Predictions, models: Mapping[str, Evaluation], named: tuple[str, ...], by_default: bool
) -> Gate:
    question = None
    if by_default and all(
        each.scores is not None and each.labels is not None and not each.labels_are_implied
        for each in data.models.values()
    ):
        question = (
            "The models have both scores and labels, so AUC or a metric of the labels could "
            "decide; name the metric with metrics= (--metric)."
        )
    return Gate(
        named,
        tuple(name for name, model in models.items() if model.is_below_chance),
        {n: counted(m.n_skipped, "row") for n, m in data.models.items() if m.n_skipped},
        question,
    )


def _two_or_more(models: dict[str, RawModel]) -> dict[str, RawModel]:
    if len(models) < 2:
        given = f"only {listing(models)} was" if models else "none was"
        raise InputError(
            f"compare needs two or more models, but {given} given; add them to y_pred (--pred) or "
            "y_score (--score), or use evaluate."
        )
    return models


def _margins(margin: Any, choices: Sequence[Choice], options: Options) -> dict[str, float | None]:
    names = [choice.metric.name for choice in choices]
    if not isinstance(margin, Mapping):
        return dict.fromkeys(names, check_margin(margin, options, 1))
    margins = {canonical_name(key): check_margin(each, options, 1) for key, each in margin.items()}
    for name in margins:
        check_choice(name, names, "metric in margin:")
    return margins


def _omnibus_tests(
    data: Predictions,
    choices: Sequence[Choice],
    statistics: Mapping[str, ScoreStatistics],
    options: Options,
) -> dict[str, TestResult]:
    tests = {}
    for metric in (choice.metric for choice in choices):
        finding = None
        if not all(applies(metric, model) for model in data.models.values()):
            continue
        if metric.name in ("accuracy", "error_rate"):
            finding = equal_accuracies(data)
        elif metric.name == "auc":
            finding = equal_aucs([each["auc"] for each in statistics.values()])
        if finding is not None:
            shared = context(data, metric)
            tests[metric.name] = TestResult.of(finding, options, **shared, question="omnibus")
    return tests


def _on_missing_outputs(data: Predictions, choices: Sequence[Choice]) -> list[str]:
    remedies = {
        False: "There are no labels, so no label metrics; add labels or a threshold to get them.",
        True: "There are no scores, so no AUC or average precision.",
    }
    return cautions.attributed(
        (name, [remedies[choice.metric.uses_scores]])
        for name, model in data.models.items()
        for choice in choices
        if not applies(choice.metric, model)
    )


def _on_differences(comparison: Comparison, options: Options) -> list[str]:
    notes = cautions.on_pairs(comparison.differences)
    most = max(each.n_resamples or 0 for each in comparison.differences)
    if most > options.n_resamples:
        notes.append(
            f"Differences with very small p-values used {most:,} resamples, so that the number of "
            "resamples cannot block significance after adjustment."
        )
    return notes
