"""The paired tests behind `compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from evalstats.analysis import cautions
from evalstats.analysis.choices import Choice, applies
from evalstats.analysis.models import ScoreStatistics
from evalstats.counts.cells import count_cells
from evalstats.inference import methods
from evalstats.inference.adjust import near_resampling_floor, resamples_needed
from evalstats.inference.finding import Finding
from evalstats.inference.label_metrics import infer_labels
from evalstats.inference.score_metrics import score_difference
from evalstats.inputs.options import Options
from evalstats.inputs.predictions import Predictions
from evalstats.inputs.rivals import pairs_of
from evalstats.results.family import Pair
from evalstats.support.errors import InputError
from evalstats.support.limits import MAX_RESAMPLES, MAX_TOTAL_RESAMPLES
from evalstats.support.progress import track


@dataclass
class PairTests:
    data: Predictions
    adjust: str
    #: By model; each model's scores are sorted once, whatever the number of pairs.
    statistics: dict[str, ScoreStatistics] = field(default_factory=dict)
    _found: dict[tuple[Pair, Options], dict[str, Finding]] = field(default_factory=dict)

    def check_workload(
        self, choices: Sequence[Choice], baseline: str | None, options: Options
    ) -> None:
        for choice in choices:
            if choice.difference not in methods.BOOTSTRAP:
                continue
            n_pairs = len(self._pairs(choice, baseline))
            each = max(options.n_resamples, self._resamples_for(n_pairs, options))
            if each > MAX_RESAMPLES or n_pairs * each > MAX_TOTAL_RESAMPLES:
                raise InputError(
                    f"Testing {choice.metric.label} on {n_pairs:,} pairs of models could take "
                    f"{each:,} resamples a pair; the limits are {MAX_RESAMPLES:,} a pair and "
                    f"{MAX_TOTAL_RESAMPLES:,} in all. Name a baseline= (--baseline), or keep to "
                    "metrics= (--metric) that need no resampling, such as accuracy and AUC."
                )

    def test(
        self,
        choice: Choice,
        choices: Sequence[Choice],
        baseline: str | None,
        pairs: Sequence[Pair],
        options: Options,
    ) -> dict[Pair, Finding]:
        """One set of draws serves all the metrics of a pair, so those are worked out together."""
        n_models = len(self.data.models)
        sizes = {c.metric.name: max(len(self._pairs(c, baseline)), n_models - 1) for c in choices}
        for pair in track(pairs, "Comparing pairs"):
            if (pair, options) not in self._found:
                models = [self.data.models[name] for name in pair]
                its = [c for c in choices if all(applies(c.metric, each) for each in models)]
                self._found[pair, options] = self._test(pair, its, options, sizes)
        return {pair: self._found[pair, options][choice.metric.name] for pair in pairs}

    def _pairs(self, choice: Choice, baseline: str | None) -> list[Pair]:
        models = self.data.models.items()
        return pairs_of([name for name, model in models if applies(choice.metric, model)], baseline)

    def _resamples_for(self, n_pairs: int, options: Options) -> int:
        return resamples_needed(max(n_pairs, 1), options.alpha, self.adjust)

    def _test(
        self, pair: Pair, choices: Sequence[Choice], options: Options, sizes: Mapping[str, int]
    ) -> dict[str, Finding]:
        findings, of_labels = {}, {}
        for choice in choices:
            metric = choice.metric
            if metric.uses_scores:
                first, second = (self.statistics[name][metric.name] for name in pair)
                findings[metric.name] = score_difference(
                    first, second, metric, options, choice.difference
                )
            else:
                of_labels[metric] = choice.difference
        if not of_labels:
            return findings
        cells = count_cells(self.data, *(self.data.labels_of(name) for name in pair))
        findings |= infer_labels(cells, of_labels, options, self.data.classes, pair)
        n_pairs = sizes[next(iter(of_labels)).name]
        needed = self._resamples_for(n_pairs, options)
        again = {
            metric: method
            for metric, method in of_labels.items()
            if near_resampling_floor(findings[metric.name], needed)
        }
        more = replace(options, n_resamples=needed)
        findings |= infer_labels(cells, again, more, self.data.classes, pair)
        if "accuracy" in findings:
            accuracy = findings["accuracy"]
            findings["accuracy"] = accuracy.noting(*cautions.on_disagreements(accuracy, options))
        return findings
