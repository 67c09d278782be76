"""Documents for plans and operating points."""

from __future__ import annotations

from typing import TYPE_CHECKING

from evalstats.inputs.options import Options
from evalstats.output.document import Document, Number, Table
from evalstats.output.numbers import PValues, decimal, whole
from evalstats.support.words import percent

if TYPE_CHECKING:
    from evalstats.results.planning import OperatingPoint, Plan


def plan(result: Plan, p: PValues) -> Document:
    assumed = ""
    if result.disagreement is not None:
        share = f"{100 * result.disagreement:.3g}%"
        assumed = f", if just one of the two models is right on {share} of the rows counted"
    if result.width is not None:
        subject = result.label
        if result.accuracy is not None:
            subject = f"an accuracy of {result.accuracy:g}"
        summary = (
            f"{result.n:,} rows give a {percent(result.confidence_level)} interval for {subject} "
            f"that is {result.width:g} wide{assumed}."
        )
        method = f"Method: {result.method}."
    else:
        assert result.power is not None
        power = f"{min(result.power, 0.999):.1%}{' or more' * (result.power > 0.999)} power"
        difference = f"a difference in {result.label} of {result.difference:.3g}"
        summary = {
            "n": f"{result.n:,} rows are needed for {power} to detect {difference}",
            "power": f"{result.n:,} rows give {power} to detect {difference}",
            "difference": f"With {result.n:,} rows and {power}, the smallest that can be detected "
            f"is {difference}",
        }[result.solved_for] + f"{assumed}."
        sides = "two-sided" if result.alternative == "two-sided" else "one-sided"
        alpha = percent(Options(result.confidence_level).alpha)
        method = f"Method: {result.method}, {sides} at the {alpha} level."
    rows = [["Rows", whole(result.n)]] + [
        [name.capitalize(), Number(f"{value:.4g}")]
        for name in ("difference", "disagreement", "power", "accuracy", "width")
        if (value := getattr(result, name)) is not None
    ]
    table = Table("Plan", ["Quantity", "Value"], rows, method)
    return Document(
        "Test set plan", summary, [method], [table], notes=result.notes, prose_only=True
    )


def operating_point(result: OperatingPoint, p: PValues) -> Document:
    summary = (
        f"The threshold {result.threshold!r} {rule_phrase(result)}. On the rows that chose it, "
        f"sensitivity is {decimal(result.sensitivity)} and specificity "
        f"{decimal(result.specificity)}."
    )
    facts = f"n = {result.n:,}. A score at or above the threshold means {result.pos_label!r}."
    row = [Number(repr(result.threshold))]
    row += [decimal(each) for each in (result.sensitivity, result.specificity, result.youden_j)]
    header = ["Threshold", "Sensitivity", "Specificity", "Youden's J"]
    table = Table("Operating point", header, [row], f"{facts} {result.notes[0]}")
    return Document(table.title, summary, [facts], [table], notes=result.notes, prose_only=True)


def rule_phrase(result: OperatingPoint) -> str:
    if result.target is None:
        return "maximises Youden's J"
    other = "specificity" if result.rule == "sensitivity" else "sensitivity"
    return f"maximises {other} at a {result.rule} of {result.target:g} or more"
