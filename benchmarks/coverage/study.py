"""One setting's coverage."""

from collections import defaultdict
from zlib import crc32

import numpy as np

from benchmarks.coverage import procedures
from benchmarks.coverage.procedures import FORMS

_ROUNDING_ERROR = 1e-9


def target(family, metric):
    """The least coverage allowed for a default 95% interval."""
    if "multiclass" in family:
        return 0.91
    return 0.93 if "clustered" not in family and metric in ("mcc", "f1", "auc") else 0.92


def simulate(setting, n_sets, metrics, forms, stream=0):
    """A row of results for each metric and form. The form "usual" is the method to beat."""
    rng = np.random.default_rng([crc32(str(setting).encode()), stream])
    intervals, known = defaultdict(list), {}
    for seed in range(n_sets):
        sample = setting.draw(rng)
        # Label metrics depend only on the table of counts, and small tables recur.
        key = seed if setting.has_scores or setting.clusters else _table(setting, sample)
        if key not in known:
            known[key] = _intervals(setting, metrics, forms, sample, seed)
        for name, interval in known[key].items():
            intervals[name].append(interval)
    return [
        _summary(setting, metric, form, np.array(each), np.array(intervals[metric, "95%"]))
        for (metric, form), each in list(intervals.items())
    ]


def _table(setting, sample):
    truth, outputs, _ = sample
    keys = np.ravel_multi_index([truth, *outputs], (len(setting.shares),) * (1 + len(outputs)))
    return np.sort(keys).astype(np.int16).tobytes()


def _intervals(setting, metrics, forms, sample, seed):
    if setting.has_scores and len(setting.shares) > 2 and len(np.unique(sample[0])) < 3:
        return {(m, form): procedures.Interval(*[np.nan] * 3) for m in metrics for form in forms}
    found = {}
    for form in forms:
        if form == "usual":
            results = procedures.usual(setting, metrics, sample, seed)
        elif form == "95%" or setting.has_scores:
            results = procedures.ours(setting, metrics, sample, seed, **FORMS[form])
        else:
            results = {}
            for metric in metrics[:2]:
                results |= procedures.ours(setting, [metric], sample, seed, **FORMS[form])
        found |= {(metric, form): interval for metric, interval in results.items()}
    return found


def _summary(setting, metric, form, intervals, defaults):
    defined = ~np.isnan(defaults[:, :3]).any(axis=1)
    estimate, low, high, pvalue = intervals[defined].T
    # A method that would give no width gives no limits; count that as the point itself.
    low, high = (np.where(np.isnan(limit), estimate, limit) for limit in (low, high))
    truth = setting.true_value(metric)
    alpha = round(1 - FORMS.get(form, {}).get("confidence_level", 0.95), 9)
    is_test = len(setting.models) == 2 and form != "usual"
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
        "contradictions": np.sum((pvalue < alpha) != ((low > 0) | (high < 0))) if is_test else 0,
    }
