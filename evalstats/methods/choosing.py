"""Which method serves a contrast, and running many contrasts at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import ceil, isnan, nan

from evalstats.engine.contrast import Contrast
from evalstats.inputs.options import Options
from evalstats.methods import guarded, influence
from evalstats.methods.binomial import CLOPPER_PEARSON, KOOPMAN, KORN_GRAUBARD, WILSON
from evalstats.methods.bootstrap import BCA, PERCENTILE, PERMUTATION, SMOOTHED
from evalstats.methods.inference import (
    UNDEFINED,
    Description,
    Inference,
    Method,
    within_range,
    without_interval,
)
from evalstats.methods.mcnemar import MCNEMAR, MCNEMAR_FOR_SURVEYS
from evalstats.methods.runs import OVER_FOLDS

#: The first that supports a contrast is its default.
METHODS = (
    OVER_FOLDS,
    *(MCNEMAR_FOR_SURVEYS, *MCNEMAR.values()),
    *(CLOPPER_PEARSON, WILSON, KORN_GRAUBARD, KOOPMAN),
    *(SMOOTHED, PERCENTILE, BCA, PERMUTATION),
    *(influence.WILSON_TYPE, influence.SKEWED_T, influence.DELONG, influence.LOGIT),
    *(guarded.NEWCOMBE, guarded.MOVER, guarded.EXACT_MOVER),
    *(guarded.GUARDED, guarded.DELONG, guarded.FOR_A_MARGIN),
    *(influence.GLM, influence.WALD),
)
PUBLISHED = "published"

# Unlike an undefined metric, this is not explained by either model's own notes.
NO_SIZE = Description(*UNDEFINED)

#: A contrast, and the keys of the methods that the user asked for.
Job = tuple[Contrast, Sequence[str]]


def keys_for(contrast: Contrast) -> list[str]:
    usable = METHODS[:1] if OVER_FOLDS.supports(contrast) else METHODS
    return [*(method.key for method in usable if method.supports(contrast)), PUBLISHED]


def method_for(contrast: Contrast, keys: Sequence[str]) -> Method:
    """The last of `keys` that can serve the contrast, or else the default."""
    for key in () if OVER_FOLDS.supports(contrast) else reversed(keys):
        for method in METHODS:
            is_wanted = (
                method.description.on(contrast.design).is_published
                if key == PUBLISHED
                else method.key == key
            )
            if is_wanted and method.supports(contrast):
                return method
    return next(method for method in METHODS if method.supports(contrast))


def infer(jobs: Sequence[Job], options: Options) -> list[Inference]:
    found, by_method = {}, defaultdict(list)
    for contrast, keys in jobs:
        if isnan(contrast.value):
            found[contrast] = without_interval(
                nan, NO_SIZE if contrast.problem else UNDEFINED, contrast.why_not()
            )
        else:
            by_method[id(method_for(contrast, keys))].append(contrast)
    for method in METHODS:
        if contrasts := by_method.get(id(method)):
            inferences = method.run(method.description, contrasts, options)
            for contrast, inference in zip(contrasts, inferences, strict=True):
                found[contrast] = within_range(inference, *contrast.bounds, options.alternative)
                inference.method = inference.method.on(contrast.design)
                if contrast.design.weights is not None:
                    inference.discordant = None
    return [found[contrast] for contrast, _ in jobs]


def extreme(jobs: Sequence[Job], sign: int, options: Options) -> tuple[int, Inference]:
    """Which value is the greatest (`sign` 1) or the least (-1), and an interval that allows for
    picking it: its own limit, adjusted for all, on the side that picking flatters; and on the
    other side the furthest limit of any."""
    options = options.towards("two-sided")
    inferences = infer(jobs, options)
    defined = [i for i, each in enumerate(inferences) if not isnan(each.estimate)] or [0]
    picked = max(defined, key=lambda i: sign * inferences[i].estimate)
    level = 1 - options.alpha / len(defined)
    resamples = max(options.n_resamples, ceil(20 / (1 - level)))
    (inference,) = infer(
        [jobs[picked]], replace(options, confidence_level=level, n_resamples=resamples)
    )
    if not isnan(inference.low):
        # One with no interval could lie anywhere.
        limits = [sign * (inferences[i].high if sign > 0 else inferences[i].low) for i in defined]
        furthest = (
            jobs[picked][0].bounds[sign > 0] if any(map(isnan, limits)) else sign * max(limits)
        )
        inference.low, inference.high = (
            (inference.low, furthest) if sign > 0 else (furthest, inference.high)
        )
    if inference.method.sentence:
        inference.method = inference.method._replace(
            name=f"{inference.method.name}, allowing for the choice among {len(defined):,}",
            sentence=f"{inference.method.sentence}, with Bonferroni's adjustment of one limit for "
            "picking the extreme, and the other limit taken from whichever reaches furthest",
        )
    return picked, inference
