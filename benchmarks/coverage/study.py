"""One setting's coverage."""

from collections import defaultdict
from zlib import crc32

import numpy as np

from benchmarks.coverage import procedures
from benchmarks.coverage.procedures import FORMS

LARGEST_SIZE = 0.065
_ROUNDING_ERROR = 1e-9


def target(family, metric):
    """The least coverage allowed for a default 95% interval; 0 where there is no floor."""
    if family in ("sparse multiclass labels", "unseen failures"):
        return 0.0
    if family.startswith(("hard", "real")):
        return 0.92
    if "multiclass" in family:
        return 0.91
    return 0.93 if "clustered" not in family and metric in ("mcc", "f1", "auc") else 0.92


def simulate(setting, n_sets, metrics, forms, stream=0):
    """A row of results for each metric and form. "usual" and "published" are those to beat."""
    rng = np.random.default_rng([crc32(str(setting).encode()), stream])
    intervals, known = defaultdict(list), {}
    for seed in range(n_sets):
        sample = setting.draw(rng)
        # Label metrics depend only on the table of counts, and small tables recur.
        key = seed if setting.has_scores or setting.clusters else _table(setting, sample)
        for form in forms:
            if (key, form) not in known:
                known[key, form] = _intervals(setting, metrics, form, sample, seed)
            for metric, interval in known[key, form].items():
                intervals[metric, form].append(interval)
    return [
        _summary(setting, metric, form, np.array(each), np.array(intervals[metric, "95%"]))
        for (metric, form), each in list(intervals.items())
    ]


def _table(setting, sample):
    truth, outputs, _ = sample
    keys = np.ravel_multi_index([truth, *outputs], (len(setting.shares),) * (1 + len(outputs)))
    return np.sort(keys).astype(np.int32).tobytes()


def _intervals(setting, metrics, form, sample, seed):
    if setting.has_scores and len(np.unique(sample[0])) < len(setting.shares):
        # A class is missing, so this is not the average over all classes.
        return dict.fromkeys(metrics, procedures.Interval(np.nan, np.nan, np.nan))
    if form == "usual":
        return procedures.usual(setting, metrics, sample, seed)
    if form == "published":
        return procedures.published(setting, metrics, sample, seed)
    if form == "95%" or setting.has_scores:
        return procedures.ours(setting, metrics, sample, seed, **FORMS[form])
    each = (procedures.ours(setting, [m], sample, seed, **FORMS[form]) for m in metrics[:2])
    return {metric: interval for found in each for metric, interval in found.items()}


def _summary(setting, metric, form, intervals, defaults):
    defined = ~np.isnan(defaults[:, :3]).any(axis=1)
    estimate, low, high, pvalue = intervals[defined].T
    # A method that would give no width gives no limits; count that as the point itself.
    low, high = (np.where(np.isnan(limit), estimate, limit) for limit in (low, high))
    truth = setting.true_value(metric)
    alpha = round(1 - FORMS.get(form, {}).get("confidence_level", 0.95), 9)
    is_test = len(setting.models) == 2 and form in FORMS
    has_power = len(setting.models) == 2 and abs(truth) > _ROUNDING_ERROR
    return {
        "setting": str(setting),
        "metric": metric,
        "form": form,
        "exact": procedures.is_exact(setting, metric),
        "n_sets": len(intervals),
        "undefined": 1 - defined.mean(),
        "coverage": np.mean((low - _ROUNDING_ERROR <= truth) & (truth <= high + _ROUNDING_ERROR)),
        "width": np.nanmedian(high - low),
        "size": np.mean(pvalue < alpha) if is_test and setting.is_null else np.nan,
        "power": np.mean(low > 0 if truth > 0 else high < 0) if has_power else np.nan,
        "contradictions": np.sum((pvalue < alpha) != ((low > 0) | (high < 0))) if is_test else 0,
    }
