"""`compare`: several models on the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from evalstats.analysis import cautions
from evalstats.analysis.choices import Methods, MetricNames, choose_methods, choose_metrics
from evalstats.analysis.families import build_family
from evalstats.analysis.study import Study
from evalstats.inputs.models import by_model, check_baseline, check_margin, pairs_of, raw_models
from evalstats.inputs.options import (
    Adjustment,
    Alternative,
    Average,
    Options,
    Rng,
    check_adjustment,
    check_options,
)
from evalstats.inputs.predictions import Predictions
from evalstats.inputs.scores import ScoreType
from evalstats.inputs.validation import (
    RawModel,
    Rows,
    check_correct_alone,
    validate,
    validate_correct,
)
from evalstats.methods.adjust import resamples_needed
from evalstats.methods.choosing import method_for
from evalstats.methods.omnibus import all_equal
from evalstats.metrics.definition import Metric
from evalstats.metrics.lookup import match_name
from evalstats.results.base import Named
from evalstats.results.comparison import Comparison
from evalstats.results.estimates import TestResult, context
from evalstats.results.evaluation import Evaluation
from evalstats.results.gate import Gate
from evalstats.support.arrays import ByModel, Column, Label
from evalstats.support.docstrings import documented
from evalstats.support.errors import InputError, suggest
from evalstats.support.limits import MAX_RESAMPLES, MAX_TOTAL_RESAMPLES
from evalstats.support.words import capitalised, counted, listing


@documented
def compare(
    y_true: Column | None = None,
    y_pred: ByModel | None = None,
    y_score: ByModel | None = None,
    *,
    correct: ByModel | None = None,
    threshold: float | Mapping[Any, float] | None = None,
    score_type: ScoreType | Mapping[Any, ScoreType] | None = None,
    metrics: MetricNames = None,
    baseline: Label | None = None,
    margin: float | Mapping[str, float] | None = None,
    adjust: Adjustment | None = "holm",
    pos_label: Label | None = None,
    labels: Column | None = None,
    average: Average | None = None,
    beta: float | None = None,
    method: Methods = None,
    confidence_level: float = 0.95,
    alternative: Alternative = "two-sided",
    n_resamples: int | None = None,
    rng: Rng = 0,
    groups: Column | None = None,
    counts: Column | None = None,
    drop_missing: bool = False,
) -> Comparison:
    """Test whether models differ on the same rows, and by how much.

    The first metric decides the verdict: by default AUC if all models have scores, and otherwise
    accuracy. `alternative` applies to the differences.

    Parameters
    ----------
    {y_true}
    y_pred, y_score, correct : dict or DataFrame, optional
        Each model's predicted classes, scores, or right and wrong rows, as in `evaluate`.
    threshold : float or dict by model, optional
        Makes labels from scores: positive at or above it. Labels that are given win.
    {score_type, metrics, baseline}
    margin : float or dict by metric, optional
        The largest loss that does not matter. It adds the verdicts "equivalent" and "non-inferior".
    {adjust, pos_label, labels, average, beta, method}
    {confidence_level, alternative, n_resamples, rng, groups, counts, drop_missing}

    Returns
    -------
    Comparison
        With `models`, `differences`, `best`, `difference(a, b)` and `meets(verdict)`.

    References
    ----------
    McNemar (1947), Psychometrika 12, 153-157.
    DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, 837-845.
    Holm (1979), Scandinavian Journal of Statistics 6, 65-70.

    Examples
    --------
    >>> truth = [0, 1] * 20
    >>> result = compare(truth, {"new": truth, "old": [0] * 20 + truth[20:]})
    >>> result.difference("new", "old").verdict  # right on all 10 rows where they differ
    'better'
    """
    options = check_options(confidence_level, alternative, n_resamples, rng)
    rows = Rows(pos_label, labels, groups, counts, drop_missing)
    if correct is None:
        raw = raw_models(y_pred, y_score, threshold, score_type)
        data = validate(y_true, _two_or_more(raw), rows, average)
    else:
        check_correct_alone(y_true, y_pred, y_score, threshold, score_type, pos_label, labels)
        columns = by_model(correct, "correct").items()
        raw = {name: RawModel(each, labels_name=f"correct[{name!r}]") for name, each in columns}
        data = validate_correct(_two_or_more(raw), rows)
    chosen = choose_metrics(data, metrics, average, beta)
    if chosen[0].direction == 0:
        raise InputError(
            f"{capitalised(chosen[0].label)} is neither good nor bad, so it cannot decide a "
            "verdict; put another metric first."
        )
    margins = _margins(margin, chosen, options)
    named = [
        m.name
        for m in chosen
        if metrics is not None or (isinstance(margin, Mapping) and m.name in margins)
    ]
    study = Study(data, chosen, choose_methods(method, chosen))
    comparison = _compared(
        study,
        options,
        check_baseline(baseline, data.models),
        check_adjustment(adjust),
        margins,
        named,
        metrics is None,
    )
    return comparison.with_notes(*cautions.on_test_set(data, chosen, pos_label, average))


def _compared(
    study: Study,
    options: Options,
    baseline: str | None,
    adjust: str,
    margins: Mapping[str, float | None],
    named: Sequence[str],
    by_default: bool,
) -> Comparison:
    data, two_sided = study.data, options.towards("two-sided")
    n_pairs = max(len(pairs_of(data.models, baseline)), len(data.models) - 1)
    if n_pairs > 1:
        options = replace(options, most_resamples=resamples_needed(n_pairs, options.alpha, adjust))
    _check_workload(study, n_pairs, options)
    models = study.evaluations(two_sided)
    families = {
        key: build_family(
            partial(study.test, key),
            {
                name: metric.direction * models[name][key].estimate
                for name in study.models_with(key)
            },
            baseline=baseline,
            options=options,
            adjust=adjust,
            direction=metric.direction,
            context=context(data, metric),
            margin=margins.get(key),
        )
        for key, metric in study.metrics.items()
    }
    omnibus = {
        key: TestResult.of(inference, two_sided, **context(data, metric), question="omnibus")
        for key, metric in study.metrics.items()
        if len(study.models_with(key)) == len(models)
        and (inference := all_equal([each[key] for each in study.statistics.values()]))
    }
    notes = _on_missing_outputs(study)
    notes += cautions.attributed((name, model.notes) for name, model in models.items())
    notes += cautions.on_pairs(families.values())
    most = max(each.n_resamples or 0 for f in families.values() for each in f.inferences.values())
    if most > options.n_resamples:
        notes.append(
            f"Differences with very small p-values used up to {most:,} resamples, so that the "
            "number of resamples cannot block significance after adjustment."
        )
    return Comparison(
        models=Named(models, "model"),
        baseline=baseline,
        adjust=adjust,
        confidence_level=options.confidence_level,
        alternative=options.alternative,
        omnibus=omnibus.get(next(iter(families))),
        omnibus_tests=Named(omnibus, "omnibus test for"),
        notes=tuple(notes),
        _families=families,
        _gate=_gate(data, models, tuple(named), by_default),
        _data=data,
    )


def _check_workload(study: Study, n_pairs: int, options: Options) -> None:
    each = max(options.n_resamples, options.most_resamples)
    if each <= MAX_RESAMPLES and n_pairs * each <= MAX_TOTAL_RESAMPLES:
        return
    for key, metric in study.metrics.items():
        names = study.models_with(key)
        if method_for(study.difference((names[0], names[-1]), key), study.methods[key]).resamples:
            raise InputError(
                f"Testing {metric.label} on {n_pairs:,} pairs of models could take {each:,} "
                f"resamples a pair; the limits are {MAX_RESAMPLES:,} a pair and "
                f"{MAX_TOTAL_RESAMPLES:,} in all. Name a baseline= (--baseline), or keep to "
                "metrics= (--metric) that need no resampling, such as accuracy and AUC."
            )


def _gate(
    data: Predictions, models: Mapping[str, Evaluation], named: tuple[str, ...], by_default: bool
) -> Gate:
    question, outputs = None, data.models.values()
    given_labels = any(each.labels is not None and not each.labels_are_implied for each in outputs)
    if by_default and given_labels and all(each.scores is not None for each in outputs):
        question = (
            "There are both scores and labels, so AUC or a metric of the labels could decide; "
            "name the metric with metrics= (--metric)."
        )
    return Gate(
        named,
        tuple(name for name, model in models.items() if model.below_chance),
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


def _margins(margin: Any, metrics: Sequence[Metric], options: Options) -> dict[str, float | None]:
    spans = {metric.name: max(metric.bounds[1] - max(metric.bounds[0], 0), 1) for metric in metrics}
    if not isinstance(margin, Mapping):
        check_margin(margin, options, spans[metrics[0].name])
        return {name: margin for name in spans if margin is not None and margin < spans[name]}
    margins = {}
    for written, each in margin.items():
        if (name := match_name(written, spans)) is None:
            raise InputError(f"Unknown metric in margin: {written!r}; {suggest(written, spans)}")
        margins[name] = check_margin(each, options, spans[name])
    return margins


def _on_missing_outputs(study: Study) -> list[str]:
    remedies = {
        False: "There are no labels, so no label metrics; add labels or a threshold to get them.",
        True: "There are no scores, so no metrics of scores, such as AUC.",
    }
    return cautions.attributed(
        (name, [remedies[metric.uses_scores]])
        for name, found in study.statistics.items()
        for key, metric in study.metrics.items()
        if key not in found
    )
