"""The rank diagram for many data sets."""

from evalstats.output.describe.verdicts import ADJUSTMENT_NAMES, is_adjusted
from evalstats.output.plots.style import BLUE, FAINT, INK, Axes, axes_for, literal, wrapped
from evalstats.results.repeated import DatasetsComparison
from evalstats.support.errors import InputError


def plot_ranks(result: DatasetsComparison, *, ax: Axes | None = None) -> Axes:
    """Mean ranks. A bar joins models of which no two differ significantly.

    With a baseline there are no bars, and a filled marker differs significantly from it.
    """
    if not isinstance(result, DatasetsComparison):
        raise InputError("The rank diagram needs the result of compare_datasets.")
    names, ranks = list(result.ranks), list(result.ranks.values())
    differ = {frozenset((each.a, each.b)) for each in result.differences if each.significant}
    ax = axes_for(ax, 7.2, 1.3 + 0.34 * len(names))
    ax.hlines(range(len(names)), 1, ranks, color=FAINT, linewidth=0.6, linestyle=":")
    for row, (name, rank) in enumerate(zip(names, ranks, strict=True)):
        filled = result.baseline is None or {name, result.baseline} in differ
        ax.plot(rank, row, "o", color=BLUE, markerfacecolor=BLUE if filled else "white")
        ax.annotate(
            f"{rank:.2f}",
            (rank, row),
            (7, 0),
            textcoords="offset points",
            va="center",
            fontsize="small",
        )
    groups = _alike(names, differ) if result.baseline is None else []
    step = 0.035 * (len(names) - 1)
    for i, (first, last) in enumerate(groups):
        x = 1 - step * (len(groups) - i)
        ax.plot([x, x], [first - 0.15, last + 0.15], color=INK, linewidth=3, solid_capstyle="butt")
    ax.set(
        xlim=(1 - step * (len(groups) + 0.7), len(names) + 2 * step), ylim=(len(names) - 0.5, -0.5)
    )
    ax.set_xticks(range(1, len(names) + 1, 1 + len(names) // 16))
    ax.set_yticks(range(len(names)), [wrapped(name) for name in names], **literal(*names))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.spines["bottom"].set_bounds(1, len(names))
    test = "Wilcoxon" + (
        f", {ADJUSTMENT_NAMES[result.adjust]}-adjusted" if is_adjusted(result) else ""
    )
    key = "Bars join models not shown to differ"
    if result.baseline is not None:
        key = f"Filled: differs from {wrapped(result.baseline)}"
    label = f"Mean rank over {result.n_datasets:,} data sets (1 is best)\n{key} ({test})"
    ax.set_xlabel(label, **literal(label))
    return ax


def _alike(names: list[str], differ: set[frozenset[str | None]]) -> list[tuple[int, int]]:
    """The longest runs of neighbours in rank that hold no significant pair."""
    groups: list[tuple[int, int]] = []
    for first in range(len(names)):
        last = first
        while last + 1 < len(names) and not any(
            {name, names[last + 1]} in differ for name in names[first : last + 1]
        ):
            last += 1
        if last > first and (not groups or last > groups[-1][1]):
            groups.append((first, last))
    return groups
