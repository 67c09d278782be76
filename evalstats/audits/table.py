"""`audit_table`: which of a results table's winners are established?"""

import re
from collections.abc import Mapping
from functools import partial
from os import PathLike
from typing import Any, Literal

import pandas as pd

from evalstats.audits import spreads
from evalstats.audits.cells import Cell, read_cells
from evalstats.audits.figures import read_figures
from evalstats.audits.pasted import Grid, read_pasted
from evalstats.audits.setting import Setting, read_setting
from evalstats.audits.table_results import Column, TableAudit
from evalstats.inputs.options import check_options
from evalstats.inputs.saved.names import is_gain, is_metric
from evalstats.metrics.catalog import ALIASES, METRICS
from evalstats.metrics.lookup import find_metric
from evalstats.support.docstrings import documented
from evalstats.support.errors import InputError, check_choice, check_whole
from evalstats.support.words import listing

_AVERAGE = re.compile(r"\b(avg|average|mean|overall|total|macro)\b", re.IGNORECASE)
_NO_SCORE = re.compile(
    r"#|\b(params?|parameters|size|[gt]?flops?|time|speed|fps|mem|memory|year|rank|epochs?|cost|n)\b",
    re.IGNORECASE,
)
_UP, _DOWN = "\N{UPWARDS ARROW}", "\N{DOWNWARDS ARROW}"
_SYNONYMS = {"acc": "accuracy", "err": "error", "auroc": "auc", "bal": "balanced"}
_NAMES = {
    " ".join(re.findall(r"[^\W_]+", written.casefold())): name
    for written, name in (
        *((each, name) for name, metric in METRICS.items() for each in (name, metric.title)),
        *((alias, name) for alias, (name, _) in ALIASES.items()),
        ("error", "error_rate"),
    )
    if name not in ("mean", "fbeta")
}
_QUALIFIER = re.compile(
    r"@|\b(weighted|micro|class|squared?|absolute|relative|word|char(acter)?|calibration|pr|partial"
    r"|reduction|gain|drop|std|standard|token|span|pixel)\b"
)


@documented
def audit_table(
    table: str | PathLike[str] | pd.DataFrame,
    *,
    n: int | Mapping[str, int | tuple[int, int]] | None = None,
    runs: int | Mapping[str, int] | None = None,
    spread: Literal["sd", "se", "ci"] | None = None,
    n_splits: int | None = None,
    metric: str | None = None,
    n_pos: int | None = None,
    n_neg: int | None = None,
    truncated: bool = False,
    confidence_level: float = 0.95,
) -> TableAudit:
    """Say, for each column of a paper's table, whether its bold winner is established.

    Parameters
    ----------
    table : path, str or DataFrame
        Markdown, a LaTeX tabular, CSV or tab-separated text, with models as rows.
    n : int or dict by column, optional
        The rows of the test set; in a dict, also its positives and negatives as a pair.
    runs : int or dict by column, optional
        The number of runs behind figures that have a plus-minus sign.
    spread : {"sd", "se", "ci"}, optional
        What follows that sign; "ci" is half of a 95% t interval. It is never guessed.
    n_splits : int, optional
        If the runs are folds of cross-validation, the folds in one repeat.
    metric : str, optional
        What a column holds if its heading names no metric; by default accuracy.
    {n_pos, n_neg, truncated, confidence_level}

    Returns
    -------
    TableAudit
        With the `verdicts` by column, and `claim(a, b, column)` for any pair.

    References
    ----------
    Welch (1947), Biometrika 34, 28-35.

    Examples
    --------
    >>> text = "Model,GLUE\\nours,91.2 +- 0.3\\ntheirs,90.4 +- 0.5"
    >>> audit_table(text, runs=5, spread="sd").claim("ours", "theirs", "GLUE").verdict
    'supported'
    """
    sizes = {"n": n, "n_pos": n_pos, "n_neg": n_neg}
    return audit_grid(
        read_pasted(table), sizes, runs, spread, n_splits, metric, truncated, confidence_level
    )


def audit_grid(
    grid: Grid,
    sizes: Mapping[str, Any],
    runs: Any = None,
    spread: str | None = None,
    n_splits: int | None = None,
    metric: str | None = None,
    truncated: bool = False,
    confidence_level: float = 0.95,
) -> TableAudit:
    check_options(confidence_level)
    by_column, of_text = read_cells(grid)
    n_of, runs_of = (_by_column(each, by_column) for each in (sizes.get("n"), runs))
    has_spreads = any(cell.spread for cells in by_column.values() for cell in cells.values())
    _check_design(has_spreads, sizes, runs, spread, n_splits)
    scores = [cells for heading, cells in by_column.items() if not _NO_SCORE.search(heading)]
    has_percentages = any(cell.mean.value > 1 for cells in scores for cell in cells.values())
    columns = {}
    for heading, cells in by_column.items():
        column = Column(heading, cells, _direction(heading, metric), spread=spread)
        is_named = isinstance(sizes.get("n"), Mapping) and heading in n_of
        if _NO_SCORE.search(heading) and not is_named:
            column = column._replace(unchecked="it is no score")
        elif any(cell.spread for cell in cells.values()):
            column = _over_runs(column, runs_of.get(heading), n_splits, truncated)
        elif has_percentages and column.direction == -1 and _could_be_fractions(heading, cells):
            column = column._replace(unchecked="it could hold fractions or percentages; add (%)")
        else:
            size = n_of.get(heading)
            own = (
                [None, *size]
                if isinstance(size, tuple | list)
                else [size, sizes.get("n_pos"), sizes.get("n_neg")]
            )
            column = _on_one_test_set(column, own, metric, truncated)
        columns[heading] = column
    notes = [f"Not audited, since they hold text or several figures: {listing(of_text)}."] * bool(
        of_text
    )
    return TableAudit(_columns=columns, confidence_level=confidence_level, notes=tuple(notes))


def _could_be_fractions(heading: str, cells: Mapping[str, Cell]) -> bool:
    return "%" not in heading and all(
        c.mean.value <= 1 and "%" not in c.text for c in cells.values()
    )


def _by_column(option: Any, columns: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(option, Mapping):
        return dict.fromkeys(columns, option)
    return {Column.heading_for(name, columns): value for name, value in option.items()}


def _check_design(
    has_spreads: bool, sizes: Mapping[str, Any], runs: Any, spread: Any, n_splits: Any
) -> None:
    if has_spreads and (runs is None or spread is None):
        raise InputError(
            "The figures have a spread, which could be a standard deviation, a standard error or "
            "an interval; say which with spread= (--spread sd, se or ci), and over how many runs "
            "with runs= (--runs). If the paper does not say, ask the authors."
        )
    if has_spreads:
        check_choice(spread, spreads.MEANINGS, "spread")
    elif (runs, spread, n_splits) != (None, None, None):
        raise InputError(
            "No figure has a spread, so means over runs cannot be tested; ask the authors for it."
        )
    elif all(size is None for size in sizes.values()):
        raise InputError("Give the test set's size with n= (--n), once or for each column.")


def _direction(heading: str, metric: str | None) -> int | None:
    """None where nothing says."""
    if _UP in heading or _DOWN in heading:
        return 1 if _UP in heading else -1
    if name := _metric_in(heading) or (None if is_metric(heading) else metric):
        return find_metric(name, 1.0).direction
    return None if not is_metric(heading) else 1 if is_gain(heading) else -1


def _metric_in(heading: str) -> str | None:
    """The longest name of a metric among its words; "" if another word makes it something else."""
    words = " ".join(_SYNONYMS.get(w, w) for w in re.findall(r"[^\W_]+|@", heading.casefold()))
    for name in sorted(_NAMES, key=len, reverse=True):
        rest, found = re.subn(rf"\b{name}\b", "", words)
        if found:
            return "" if _QUALIFIER.search(rest) else _NAMES[name]
    return None


def _over_runs(column: Column, runs: Any, n_splits: Any, truncated: bool) -> Column:
    if runs is None:
        return column._replace(unchecked="its number of runs is not given")
    if truncated:
        raise InputError("Figures with a spread are taken as rounded; leave truncated out.")
    runs = check_whole(runs, "runs (--runs)", 2, 10**6)
    splits = None if n_splits is None else check_whole(n_splits, "n_splits (--n-splits)", 2, runs)
    return column._replace(
        bounds=partial(_between_runs, column.cells, runs, column.spread, splits),
        method=spreads.WELCH_BOUNDS if splits is None else spreads.FOLD_BOUNDS,
        basis=f"{runs:,} {'folds' if splits else 'runs'}",
    )


def _between_runs(
    cells: Mapping[str, Cell], runs: int, spread: Any, n_splits: int | None, a: str, b: str
) -> tuple[float, float]:
    if not (cells[a].spread and cells[b].spread):
        return 0.0, 1.0
    return spreads.pvalue_bounds(cells[a], cells[b], runs, spread, n_splits)


def _on_one_test_set(
    column: Column, sizes: list[Any], metric: str | None, truncated: bool
) -> Column:
    column, name = column._replace(spread=None), _metric_in(column.heading)
    if _AVERAGE.search(column.heading):
        return column._replace(unchecked="an average is no count of rows")
    if all(size is None for size in sizes):
        return column._replace(unchecked="its n is not given")
    words = re.findall(r"[^\W_]+", column.heading)
    is_another = any(map(is_metric, words)) or (column.direction == -1 and metric is None)
    if name == "" or (name is None and is_another):
        return column._replace(unchecked="its metric cannot be bounded from n alone")
    sign = "%" * ("%" in column.heading)
    texts = {model: cell.text.removesuffix(sign) + sign for model, cell in column.cells.items()}
    for size in (each for each in sizes if each is not None):
        check_whole(size, "n (--n)", 1, 10**12)
    try:
        setting = read_setting(name or metric or "accuracy", *sizes)
        figures = read_figures(texts, truncated, same_metric=True)
    except InputError as error:
        return column._replace(unchecked=str(error)[0].lower() + str(error)[1:].rstrip("."))
    possible = {model: setting.possibilities(figure) for model, figure in figures.items()}
    return column._replace(
        direction=column.direction or setting.metric.direction,
        bounds=partial(_between_counts, setting, possible),
        impossible={
            m: setting.why_impossible(figures[m]) for m, each in possible.items() if each is None
        },
        method=setting.method,
        basis=f"{setting.metric.label} on {setting.n:,} rows",
        is_assumed=not (name or metric),
        demand=partial(_demand, setting, possible),
    )


def _between_counts(
    setting: Setting, possible: Mapping[str, Any], a: str, b: str
) -> tuple[float, float]:
    return setting.bounds(possible[a], possible[b])


def _demand(setting: Setting, possible: Mapping[str, Any], a: str, b: str, alpha: float) -> Any:
    return setting.demand(possible[a], possible[b], alpha)
