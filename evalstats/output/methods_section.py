"""The methods paragraph, from the methods that a result really used."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from evalstats.counts.metrics import METRICS
from evalstats.inference import methods
from evalstats.inputs.options import Options
from evalstats.output.describe.contest_tables import all_estimates, by_method, resampling_line
from evalstats.output.describe.planning import rule_phrase
from evalstats.output.describe.predictions import threshold_phrase
from evalstats.output.describe.saved_scores import design_phrase
from evalstats.output.describe.verdicts import is_adjusted, on_primary
from evalstats.output.method_phrases import ADJUSTMENTS, PHRASES
from evalstats.output.references import REFERENCES, Reference
from evalstats.results.audits import ClaimAudit, LeaderboardAudit, ScoresAudit
from evalstats.results.base import Result
from evalstats.results.comparison import Comparison
from evalstats.results.estimates import Estimate, TestResult
from evalstats.results.evaluation import Evaluation
from evalstats.results.pairs import Contest
from evalstats.results.planning import OperatingPoint, Plan
from evalstats.results.repeated import DatasetsComparison, RunsComparison
from evalstats.support.version import __version__
from evalstats.support.words import counted, listing, percent

_QUESTIONS = {
    "nir": "Accuracy was tested against the No Information Rate",
    "majority": "Accuracy was tested against always predicting the largest class",
    "error_symmetry": "False positives were tested against false negatives",
}
_BY_SIZE = "an effective sample size ({korn1998})"
_BY_VARIANCE = "a between-cluster variance ({obuchowski1997})"
_WAYS_WITH_CLUSTERS = {
    methods.BOOTSTRAP["percentile"]: "a cluster bootstrap",
    methods.BOOTSTRAP["bca"]: "a cluster bootstrap",
    methods.BOOTSTRAP["permutation"]: "swapping whole clusters",
}


@dataclass
class MethodsSection:
    sentences: list[str] = field(default_factory=list)
    _cited: set[str] = field(default_factory=set)

    @property
    def paragraph(self) -> str:
        return " ".join([*self.sentences, f"The analysis used evalstats {__version__}."])

    @property
    def references(self) -> list[Reference]:
        return [REFERENCES[key] for key in sorted(self._cited)]

    def say(self, sentence: str) -> None:
        self.sentences.append(sentence)

    def cite(self, phrase: str) -> str:
        """Fill in one of our own phrases; a user's text never passes through here."""
        cited = {key: each.citation for key, each in REFERENCES.items() if f"{{{key}}}" in phrase}
        self._cited |= cited.keys()
        return phrase.format(**cited)

    def name(self, method: str) -> str:
        return self.cite(PHRASES[method.removesuffix(methods.CLUSTERED)])

    def by_metric(self, opening: str, results: Iterable[Estimate]) -> None:
        parts = [
            f"{self.name(method)} for {listing(labels, most=20, show=str)}"
            for method, labels in by_method(results).items()
        ]
        if parts:
            self.say(f"{opening} {'; '.join(parts)}.")


def methods_section(result: Result) -> MethodsSection:
    section = MethodsSection()
    match result:
        case Evaluation() | Comparison():
            _on_test_set(section, result)
        case RunsComparison():
            section.say(f"The unit of analysis was the run, from {design_phrase(result)}.")
            _intervals(section, all_estimates(result))
            _contest(section, result)
        case DatasetsComparison():
            section.say(f"The unit of analysis was the data set (n = {result.n_datasets:,}).")
            _contest(section, result)
        case Estimate():
            _single(section, result)
        case Plan():
            _plan(section, result)
        case OperatingPoint():
            source = section.cite(" ({youden1950})") if result.target is None else ""
            section.say(
                f"On {result.n:,} rows we chose the threshold that {rule_phrase(result)}{source}."
            )
        case ClaimAudit() | LeaderboardAudit() | ScoresAudit():
            _audit(section, result)
    return section


def _level(confidence_level: float, alternative: str) -> str:
    sides = "two-sided" if alternative == "two-sided" else "one-sided"
    return f"{sides} at the {percent(Options(confidence_level).alpha)} level"


def _unit(section: MethodsSection, results: Sequence[Estimate]) -> None:
    n, n_groups = results[0].n, results[0].n_groups
    if not n_groups:
        section.say(f"The unit of analysis was the test example (n = {n:,}), taken as independent.")
        return
    ways = dict.fromkeys(
        _WAYS_WITH_CLUSTERS.get(
            each.method.removesuffix(methods.CLUSTERED),
            _BY_VARIANCE if each.metric in ("auc", "average_precision") else _BY_SIZE,
        )
        for each in results
    )
    section.say(
        f"The unit of analysis was the cluster ({n:,} test examples in {n_groups:,} clusters); all "
        f"intervals and tests allow for it, through {section.cite(' and '.join(ways))}."
    )


def _intervals(section: MethodsSection, estimates: Sequence[Estimate]) -> None:
    first = estimates[0]
    sides = "" if first.alternative == "two-sided" else "one-sided "
    section.by_metric(
        f"The {sides}{percent(first.confidence_level)} confidence intervals used", estimates
    )


def _resampling(section: MethodsSection, results: Iterable[Estimate]) -> None:
    if line := resampling_line(results):
        section.say(f"Resampling used {line}.")


def _own_test(section: MethodsSection, test: TestResult) -> None:
    if test.method == methods.UNDEFINED:
        return
    question = _QUESTIONS.get(test.question, f"The models' {test.label} was compared")
    level = _level(test.confidence_level, test.alternative)
    section.say(f"{question} by {section.name(test.method)}, {level}.")


def _single(section: MethodsSection, result: Estimate) -> None:
    if result.metric in (*METRICS, "error_symmetry") and result.n is not None:
        _unit(section, [result])
    if isinstance(result, TestResult):
        _own_test(section, result)
    elif result.method != methods.MEAN_RANK:
        _intervals(section, [result])
    _resampling(section, [result])


def _on_test_set(section: MethodsSection, result: Evaluation | Comparison) -> None:
    models = list(result.models.values()) if isinstance(result, Comparison) else [result]
    estimates = [each for model in models for each in model.metrics.values()]
    _unit(section, [*estimates, *getattr(result, "differences", ())])
    if result.n_dropped:
        section.say(f"We left out {counted(result.n_dropped, 'example')} with a missing value.")
    if result.pos_label is not None:
        section.say(f"The positive class was {result.pos_label!r}.")
    if thresholds := threshold_phrase(models):
        section.say(f"Scores were called positive at or above {thresholds}.")
    _intervals(section, estimates)
    if isinstance(result, Comparison):
        _contest(section, result)
        estimates += result.differences
    elif tests := result.reported_tests:
        _own_test(section, tests["nir" if result._nir_was_stated else "majority"])
    _resampling(section, estimates)


def _contest(section: MethodsSection, result: Contest) -> None:
    pairs = on_primary(result)
    if not pairs:
        return
    level = _level(result.confidence_level, result.alternative)
    against = "" if result.baseline is None else f" from {result.baseline}"
    section.by_metric(f"Differences{against} were tested, {level}, by", result.differences)
    if len(result.estimates) > 1:
        section.say(f"The primary metric was {pairs[0].label}.")
    if len(pairs) > 1:
        if result.omnibus is not None:
            section.say(
                f"All models were compared at once by {section.name(result.omnibus.method)}."
            )
        adjusted = "were not adjusted"
        if is_adjusted(result):
            adjusted = (
                f"were adjusted within each metric by {section.cite(ADJUSTMENTS[result.adjust])}"
            )
        section.say(
            f"P-values for the {len(pairs):,} pairs {adjusted}; the intervals are not simultaneous."
        )
    if pairs[0].margin is not None:
        section.say(
            f"With a margin of {pairs[0].margin:g}, non-inferiority required the "
            f"{percent(result.confidence_level)} interval to exclude a loss that large, and "
            "equivalence required it to lie wholly within the margin."
        )


def _plan(section: MethodsSection, result: Plan) -> None:
    method = section.name(result.method)
    assumed = ""
    if result.disagreement is not None:
        assumed = f", assuming {100 * result.disagreement:.3g}% discordant pairs"
    if result.pilot_n is not None:
        assumed += f" (pilot n = {result.pilot_n:,})"
    if result.width is not None:
        section.say(
            f"The test set was sized for an interval {result.width:g} wide by {method}{assumed}."
        )
    else:
        level = _level(result.confidence_level, result.alternative)
        section.say(f"Power for {result.label} was computed by {method}, {level}{assumed}.")


def _audit(section: MethodsSection, result: ClaimAudit | LeaderboardAudit | ScoresAudit) -> None:
    if isinstance(result, ScoresAudit):
        printing = "rounded or truncated" if result.truncated else "rounded"
        section.say(
            f"We searched all two-class confusion tables on {result.n:,} rows for those whose "
            f"metrics, once {printing}, equal the printed figures."
        )
        if result.evaluation is not None:
            _intervals(section, list(result.evaluation.metrics.values()))
            _resampling(section, result.evaluation.metrics.values())
        return
    section.say(f"We bounded the two-sided p-value of {section.name(result.method)}.")
    if isinstance(result, LeaderboardAudit):
        if result.adjust != "none":
            adjustment = section.cite(ADJUSTMENTS[result.adjust])
            section.say(f"The bounds were adjusted over all pairs of models by {adjustment}.")
        return
    if result.n_tried > 1:
        section.say(f"It was multiplied by the {result.n_tried:,} models tried (Bonferroni).")
    if result.assumption is not None:
        source = section.cite(" ({hanley1982})") if result.metric == "auc" else ""
        section.say(f"The turning correlation assumes {result.assumption}{source}.")
