"""A frozen value for every default method and design. `python tests/pinned.py` rewrites them.

These guard against changes that nobody meant. That the methods are right is tested elsewhere.
"""

import json
from pathlib import Path

import numpy as np

import evalstats as es

FROZEN = Path(__file__).with_name("pinned.json")
LABELS = ["accuracy", "recall", "precision", "f1", "mcc"]
SCORES = ["auc", "average_precision"]


def rows(n, n_classes, skill, cluster_size=None, likeness=0.5):
    rng = np.random.default_rng([n, n_classes])
    groups = np.sort(rng.integers(n // cluster_size, size=n)) if cluster_size else np.arange(n)
    truth = rng.permutation(np.arange(n) % (n_classes + 1) % n_classes)

    def noise():
        ease = 0.8 * rng.normal(size=n)[groups, None] * np.eye(n_classes)[truth]
        return rng.normal(size=(n, n_classes)) + ease

    common = noise()
    logits = {
        name: shift * np.eye(n_classes)[truth]
        + likeness**0.5 * common
        + (1 - likeness) ** 0.5 * noise()
        for name, shift in (("a", skill), ("b", 0.85 * skill), ("c", 0.7 * skill))
    }
    options = {"groups": groups} if cluster_size else {}
    return {"y_true": truth, "y_score": logits, "score_type": "logits", **options}


CASES = {
    "two classes": rows(150, 2, 2),
    "two classes, strong": rows(60, 2, 4, likeness=0.9),
    "two classes, large": rows(900, 2, 1.5),
    "two classes, clusters": rows(200, 2, 2, 10),
    "two classes, strong, clusters": rows(200, 2, 4, 10),
    "four classes": rows(80, 4, 2.5),
    "twenty classes": rows(160, 20, 3),
    "four classes, clusters": rows(200, 4, 2.5, 8),
}


def values(case):
    options = CASES[case] | {"metrics": LABELS + SCORES, "n_resamples": 60_000}
    three = es.compare(**options | {"metrics": ["accuracy", "auc"]})
    options["y_score"] = {name: options["y_score"][name] for name in "ab"}
    result = es.compare(**options)
    found = {
        **result.models["a"],
        **result.models["a"].tests,
        **{f"{each.metric} difference": each for each in result.differences},
        **{f"{name} omnibus": each for name, each in three.omnibus_tests.items()},
    }
    fields = ("method", "estimate", "low", "high", "pvalue", "n_resamples")
    return {name: [each.to_dict().get(field) for field in fields] for name, each in found.items()}


if __name__ == "__main__":
    lines = [
        f"{json.dumps(f'{case}: {name}')}: {json.dumps(value)}"
        for case in CASES
        for name, value in values(case).items()
    ]
    FROZEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
