"""Which method serves a contrast, and running many contrasts at once."""

from collections import defaultdict
from collections.abc import Sequence
from math import isnan, nan

from evalstats.engine.contrast import Contrast
from evalstats.inputs.options import Options
from evalstats.methods import influence
from evalstats.methods.binomial import CLOPPER_PEARSON, KOOPMAN, WILSON
from evalstats.methods.bootstrap import BCA, PERCENTILE, PERMUTATION, SMOOTHED
from evalstats.methods.inference import (
    UNDEFINED,
    Description,
    Inference,
    Method,
    within_range,
    without_interval,
)
from evalstats.methods.mcnemar import MCNEMAR

#: The first that supports a contrast is its default.
METHODS = (
    *MCNEMAR.values(),
    *(CLOPPER_PEARSON, WILSON, KOOPMAN),
    *(SMOOTHED, PERCENTILE, BCA, PERMUTATION),
    *influence.METHODS,
)

# Unlike an undefined metric, this is not explained by either model's own notes.
NO_SIZE = Description(*UNDEFINED)

#: A contrast, and the keys of the methods that the user asked for.
Job = tuple[Contrast, Sequence[str]]


def keys_for(contrast: Contrast) -> list[str]:
    return [method.key for method in METHODS if method.supports(contrast)]


def method_for(contrast: Contrast, keys: Sequence[str]) -> Method:
    """The last of `keys` that can serve the contrast, or else the default."""
    for key in reversed(keys):
        for method in METHODS:
            if method.key == key and method.supports(contrast):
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
    return [found[contrast] for contrast, _ in jobs]
