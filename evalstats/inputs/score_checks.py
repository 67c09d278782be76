"""Saved scores whose direction or scale would turn a verdict round."""

import re

from evalstats.inputs.score_tables import ScoreTable
from evalstats.support.errors import InputError

_LOSS = re.compile(
    r"(.*[ _./-])?((log)?loss|error|err|r?mse|rmsle|mae|mape|nll|brier|perplexity|ppl|wer|cer|ece"
    r"|fpr|fnr|cross[ _-]?entropy)([ _](rate|score))?",
    re.IGNORECASE,
)
_METRIC_COLUMNS = ("metric", "measure", "scorer")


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
