"""Tables of saved scores that can be read, but would give a wrong verdict."""

import re
from typing import Any

import pandas as pd

from evalstats.inputs.score_tables import ScoreTable
from evalstats.support.errors import InputError
from evalstats.support.words import listing

_LOSS = re.compile(
    r"(.*[ _./-])?((log)?loss|error|err|r?mse|rmsle|mae|mape|nll|brier|perplexity|ppl|wer|cer|ece"
    r"|fpr|fnr|cross[ _-]?entropy)([ _](rate|score))?",
    re.IGNORECASE,
)
_METRIC_COLUMNS = ("metric", "measure", "scorer")


def refuse_mixed_data_sets(table: ScoreTable) -> None:
    for key in table.data_set_keys():
        values = table.keys[key].unique().tolist()
        if 1 < len(values) < len(table.keys):
            raise InputError(
                f"The runs belong to {len(values):,} values of {key!r} "
                f"({listing(values, most=3)}), but must come from one data set; select one "
                f"(--where {key}={values[0]}), or use compare_datasets (evalstats datasets)."
            )


def refuse_copied_rows(table: ScoreTable) -> None:
    """Folds may recur by name, as in repeated k-fold, but not all with the very same scores."""
    rows = pd.concat([table.keys, table.scores], axis=1, ignore_index=True)
    varied = table.scores.nunique().max() > 2
    if len(table.keys.columns) and varied and rows.duplicated(keep=False).all():
        raise InputError(
            f"Every run is given more than once with the same scores, such as {table.where(0)}; "
            "keep one copy."
        )


def refuse_unlike_rows(table: ScoreTable, data_sets: Any) -> None:
    """Runs may be averaged; an accuracy and a loss may not."""
    for key in table.data_set_keys():
        column = table.keys[key]
        if not column.is_unique and column.groupby(data_sets).nunique().max() > 1:
            values = column.dropna().unique().tolist()
            raise InputError(
                f"A data set has rows for several values of {key!r} ({listing(values, most=3)}); "
                f"select one (--where {key}={values[0]}), or remove the column to average them."
            )


def check_scales(table: ScoreTable, greater_is_better: bool) -> None:
    if greater_is_better:
        _refuse_losses(table)
        _refuse_percentages_beside_fractions(table)


def _refuse_losses(table: ScoreTable) -> None:
    # scikit-learn negates its losses, so that higher is better.
    if table.scores.min(axis=None) < 0:
        return
    metrics = [table.keys[key].unique() for key in table.keys if key.casefold() in _METRIC_COLUMNS]
    for name in (table.label, *(str(each[0]) for each in metrics if len(each) == 1)):
        if _LOSS.fullmatch(name) and "neg_" not in name:
            raise InputError(
                f"{name!r} names a loss; pass greater_is_better=False (--lower-is-better), or if "
                "higher is better, rename it."
            )


def _refuse_percentages_beside_fractions(table: ScoreTable) -> None:
    lowest, highest = table.scores.min(), table.scores.max()
    fractions = highest[(lowest >= 0) & (highest <= 1)]
    for name, top in highest[(lowest > 1) & (highest <= 100)].items():
        alike = fractions[fractions.between(top / 200, top / 50)]
        if top >= 20 and len(alike):
            raise InputError(
                f"{name!r} scores up to {top:g} and {alike.index[0]!r} up to {alike.iloc[0]:g}, "
                "like percentages beside fractions; put them on one scale."
            )
