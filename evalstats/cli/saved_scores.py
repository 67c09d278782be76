"""The subcommands that read saved scores: runs and datasets."""

from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from evalstats.analysis.datasets import compare_datasets
from evalstats.analysis.runs import DESIGNS, compare_runs
from evalstats.cli import options
from evalstats.cli.options import given
from evalstats.cli.specs import count, name_and_value, number, numbers_by_name
from evalstats.files.labels import likeness
from evalstats.files.opening import open_source
from evalstats.files.table import mostly_numbers, read_all, typed_frame
from evalstats.files.text_column import TextColumn
from evalstats.files.values import as_numbers
from evalstats.inputs.score_keys import is_key_name
from evalstats.results.repeated import DatasetsComparison, RunsComparison
from evalstats.support.errors import InputError, suggest


def set_up_runs(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("how the runs were made").add_argument
    add(
        "--design",
        choices=DESIGNS,
        required=True,
        help="k-fold cross-validation, repeated or not; repeated random splits; five repeats of "
        "two folds; or independent training runs on one split",
    )
    add("--n-splits", type=count, metavar="K", help="the number of folds, for kfold")
    add("--test-size", type=number, metavar="SHARE", help="the share held out, for holdout")
    options.add_score_table(parser, "run")
    options.add_verdicts(parser, margin="VALUE")
    options.add_level(parser)
    options.add_output(parser)


def set_up_datasets(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--dataset-column",
        metavar="COLUMN",
        help="the data sets' names (default: the column of text); repeated rows are averaged",
    )
    options.add_score_table(parser, "data set")
    options.add_verdicts(parser, margin=None)
    options.add_level(parser, sided=False)
    options.add_output(parser)


def run_runs(args: Namespace) -> RunsComparison:
    design = given(args, "design", "n_splits", "test_size", "alternative")
    margin: Any = numbers_by_name(args.margin, "--margin")
    return compare_runs(**_arguments(args, None), **design, margin=margin)


def run_datasets(args: Namespace) -> DatasetsComparison:
    return compare_datasets(**_arguments(args, args.dataset_column))


def _arguments(args: Namespace, dataset_column: str | None) -> dict[str, Any]:
    filters = [name_and_value(each, "--where", "COLUMN=VALUE") for each in args.where or ()]
    named = {"model_column": args.model_column, "dataset_column": dataset_column}
    named = {option: name for option, name in named.items() if name is not None}
    expected = [*named.values(), *(name for name, _ in filters), *(args.model or ())]
    source = open_source(args.files[0], expected, args.sheet)

    def as_headed(name: str) -> str:
        """The file's own spelling, if the name is a column."""
        position = source.find(name)
        return name if position is None else source.headings[position]

    columns = read_all(source)
    for name, value in filters:
        rows = _matching(columns[source.require(name)], value)
        columns = [column.take(rows) for column in columns]
    named = {option: source.headings[source.require(name)] for option, name in named.items()}
    models = args.model and [as_headed(name) for name in args.model]
    score = args.score and as_headed(args.score)
    used = {score} if score else set(models or source.headings) - set(named.values())
    _check_scores([c for c in columns if c.heading in used and not is_key_name(c.heading)], args)
    frame = typed_frame(columns, named.values(), "label")
    return (
        given(args, "baseline", "adjust", "confidence_level", "drop_missing")
        | named
        | {
            "scores": frame,
            "models": models,
            "score_column": score,
            "greater_is_better": not args.lower_is_better,
        }
    )


def _check_scores(columns: list[TextColumn], args: Namespace) -> None:
    """Raises, naming the row, if a stray word would turn a column of scores into text."""
    columns = [column for column in columns if mostly_numbers(column)]
    largest = max((np.abs(np.nan_to_num(as_numbers(each))).max() for each in columns), default=0)
    percentages = [each.heading for each in columns if np.strings.endswith(each.cells, "%").any()]
    if percentages and largest > 1 and len(percentages) < len(columns):
        raise InputError(f"Column {percentages[0]!r} has % signs but others do not; use one scale.")
    if largest > 1 and any("%" in margin for margin in getattr(args, "margin", None) or ()):
        raise InputError("The scores go above 1, so write --margin on their scale, without %.")


def _matching(column: TextColumn, value: str) -> Any:
    codes, texts = column.coded
    wanted = [value] if value in texts else [t for t in texts if likeness(t) == likeness(value)]
    if not wanted:
        raise InputError(f"No row has {value!r} in {column.name}; {suggest(value, texts)}")
    return np.flatnonzero(np.isin(codes, [texts.index(each) for each in wanted]))
