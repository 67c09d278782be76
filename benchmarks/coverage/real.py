"""Test sets resampled from the public data, whose whole is then the population."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

import evalstats as es
from benchmarks.publishing import ROOT

DATA = ROOT.parent / "shared" / "data"


@cache
def sources():
    """By name: the truth, and two models' scores or labels."""
    nb, knn = (pd.read_csv(DATA / "sms" / f"sms_results{end}.csv") for end in ("", "_knn"))
    spam = pd.read_csv(ROOT / "examples" / "spambase" / "predictions.csv")
    gold, seeds = (
        pd.read_csv(DATA / "ecg" / name) for name in ("gold_standard.csv", "seeds.csv.gz")
    )
    reads = pd.read_csv(DATA / "readers" / "van_dyke.csv").query("reader == 1").sort_values("case")
    reviews = pd.read_csv(DATA / "reviews" / "counts.csv")
    reviews = reviews.loc[reviews.index.repeat(reviews.n)]
    found = {
        "SMS scores": (nb.actual_type == "spam", nb.prob_spam, knn.p_spam),
        "SMS labels": (nb.actual_type == "spam", nb.predict_type == "spam", knn.p_spam >= 0.03),
        "Spambase scores": (spam.truth == "spam", spam.nb_score, spam.knn_score),
        "ECG scores": (gold["1dAVb"], *(seeds[seeds.seed == seed]["1dAVb"] for seed in (1, 2))),
        "reader scores": (
            reads.truth[reads.treatment == 1],
            *(reads.rating[reads.treatment == t] for t in (1, 2)),
        ),
        "review labels": tuple(reviews[name] == "Yes" for name in ("truth", "mlpp", "mt5base")),
    }
    return {name: [np.asarray(each) * 1 for each in columns] for name, columns in found.items()}


@dataclass(frozen=True)
class Resampled:
    source: str
    n: int
    #: Which of the source's two models.
    models: tuple[int, ...]

    shares, clusters, is_null = (0.5, 0.5), None, False

    def __str__(self):
        return f"{self.source}; n {self.n}; model {' vs '.join(map(str, self.models))}"

    @property
    def has_scores(self):
        return self.source.endswith("scores")

    def draw(self, rng):
        columns = sources()[self.source]
        rows = rng.integers(len(columns[0]), size=self.n)
        return columns[0][rows], [columns[model][rows] for model in self.models], None

    def true_value(self, metric):
        columns, role = sources()[self.source], "y_score" if self.has_scores else "y_pred"
        values = [
            es.evaluate(columns[0], **{role: columns[model]}, metrics=metric)[metric].estimate
            for model in self.models
        ]
        return values[0] - sum(values[1:])
