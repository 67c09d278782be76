"""The paired tests behind `compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from evalstats.analysis import cautions
from evalstats.analysis.choices import Choice, applies
from evalstats.analysis.models import ScoreStatistics, context
from evalstats.counts.cells import count_cells
from evalstats.inference import methods
from evalstats.inference.adjust import near_resampling_floor, resamples_needed
from evalstats.inference.finding import Finding
from evalstats.inference.label_metrics import infer_labels
from evalstats.inference.score_metrics import score_difference
from evalstats.inputs.options import Options
from evalstats.inputs.predictions import Predictions
from evalstats.inputs.rivals import pairs_of
from evalstats.results.pairs import Family, Pair
from evalstats.support.errors import InputError
from evalstats.support.limits import MAX_RESAMPLES, MAX_TOTAL_RESAMPLES
from evalstats.support.progress import track


@dataclass
class PairTests:
    data: Predictions
    adjust: str
    #: By model; each model's scores are sorted once, whatever the number of pairs.
    statistics: dict[str, ScoreStatistics] = field(default_factory=dict)

    def check_workload(
        self, choices: Sequence[Choice], baseline: str | None, options: Options
    ) -> None:
        for choice in choices:
            if choice.difference not in methods.BOOTSTRAP:
                continue
            n_pairs = len(self._pairs(choice, None if choice is choices[0] else baseline))
            each = max(options.n_resamples, self._resamples_for(n_pairs, options))
            if each > MAX_RESAMPLES or n_pairs * each > MAX_TOTAL_RESAMPLES:
                raise InputError(
                    f"Testing {choice.metric.label} on {n_pairs:,} pairs of models could take "
                    f"{each:,} resamples a pair; the limits are {MAX_RESAMPLES:,} a pair and "
                    f"{MAX_TOTAL_RESAMPLES:,} in all. Name a baseline= (--baseline), or keep to "
                    "metrics= (--metric) that need no resampling, such as accuracy and AUC."
                )

    def families(
        self,
        choices: Sequence[Choice],
        baseline: str | None,
        options: Options,
        margins: Mapping[str, float | None],
    ) -> dict[str, Family]:
        pairs = {choice: self._pairs(choice, baseline) for choice in choices}
        choices_of: dict[Pair, list[Choice]] = {}
        for choice, its_pairs in pairs.items():
            for pair in its_pairs:
                choices_of.setdefault(pair, []).append(choice)
        sizes = {choice.metric.name: len(each) for choice, each in pairs.items()}
        findings = {
            pair: self._test(pair, its_choices, options, sizes)
            for pair, its_choices in track(choices_of.items(), "Comparing pairs")
        }
        return {
            choice.metric.name: Family(
                {pair: findings[pair][choice.metric.name] for pair in its_pairs},
                options,
                self.adjust,
                choice.metric.direction,
                context(self.data, choice.metric),
                margins.get(choice.metric.name),
            )
            for choice, its_pairs in pairs.items()
        }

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
