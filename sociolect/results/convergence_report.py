"""Report whether partners converge over a conversation, in a sentence and two tables."""

from math import isnan
from typing import NamedTuple

from sociolect.errors import format_count
from sociolect.results.tables import (
    Cell,
    FormattedNumber,
    Table,
    formatted_number_cell,
    percent_cell,
)
from sociolect.statistics import MIN_CLUSTERS_FOR_INTERVAL, SIGNIFICANCE_LEVEL
from sociolect.statistics.convergence import MIN_TOKENS_PER_HALF, Convergence

_SMALL_GAP = 0.02  # if no gap is larger, the figures get more decimals


class _GapFigures(NamedTuple):
    """The formatted figures of a test of whether conversation partners grow more alike.

    They are the mean differences (gaps) between two speakers' rates in each half of a conversation,
    and how much more the partners' gap closes than strangers', in percentage points.
    """

    partners_early: FormattedNumber
    partners_late: FormattedNumber
    strangers_early: FormattedNumber
    strangers_late: FormattedNumber
    difference: FormattedNumber
    low: FormattedNumber
    high: FormattedNumber


def convergence_sentence(convergence: Convergence, noun: str, tokens: str) -> str:
    """Say whether partners converge over a conversation more than people who never met.

    Args:
        convergence: The result of the test.
        noun: What they may converge in, such as `mixing`.
        tokens: What was counted, such as `words`.
    """
    closing = convergence.closing
    if isnan(closing.p):
        return (
            f"Whether partners grow more alike in {noun} can't be tested: that needs "
            f"{MIN_CLUSTERS_FOR_INTERVAL} pairs with {MIN_TOKENS_PER_HALF} {tokens} each in each "
            "half of their conversation, and people who never met."
        )
    if closing.p >= SIGNIFICANCE_LEVEL:
        verdict = "don't grow significantly more alike"
    elif closing.value > 0:
        verdict = "grow more alike"
    else:
        verdict = "grow less alike"
    gaps = _gap_figures(convergence)
    return (
        f"Partners {verdict} in {noun} than people who never met. From the first half to the "
        f"second, the gap in {format_count(len(convergence.pairs), 'pair')} goes from "
        f"{gaps.partners_early} to {gaps.partners_late} percentage points, and among strangers "
        f"from {gaps.strangers_early} to {gaps.strangers_late} (a difference of {gaps.difference}, "
        f"95% interval {gaps.low} to {gaps.high})."
    )


def _gap_figures(convergence: Convergence) -> _GapFigures:
    """Format the figures of a test of whether partners grow more alike, in percentage points.

    They are the mean differences (gaps) between partners' rates and between strangers', and how
    much more the partners' gap closes, with its interval.
    """
    partner_gaps = convergence.pairs[["gap_early", "gap_late"]].mean()
    gaps = [*partner_gaps, *convergence.stranger_gaps]
    decimals = 1 if max(gaps) > _SMALL_GAP else 3
    closing = convergence.closing
    points = [100 * share for share in [*gaps, closing.value, closing.low, closing.high]]
    return _GapFigures._make(
        formatted_number_cell(value, f"{value:.{decimals}f}") for value in points
    )


def gaps_table(convergence: Convergence) -> Table:
    """Tabulate whether conversation partners' rates grow more alike than strangers' do.

    The table has the mean difference (gap) between two speakers in each half of a conversation, for
    partners and for strangers, and how much more the partners' gap closes.
    """
    columns = (
        "pairs",
        "partners, early",
        "partners, late",
        "strangers, early",
        "strangers, late",
        "difference in closing",
        "95% low",
        "95% high",
    )
    rows: list[list[Cell]] = []
    if not isnan(convergence.closing.p):
        rows.append([len(convergence.pairs), *_gap_figures(convergence)])
    title = "The mean gap between two speakers, in percentage points, in each half of their talk"
    return Table("gaps", title, columns, rows)


def convergence_pairs_table(
    convergence: Convergence, noun: str, max_rows: int | None = None
) -> Table:
    """Tabulate how often each conversation's two main speakers use a variant, early and late.

    For each half of the conversation, a row has both speakers' percentages and the absolute
    difference between them. `noun` names the variant in the title, such as `mixing`.
    """
    rows: list[list[Cell]] = []
    for conversation, first, second, *shares in convergence.pairs[:max_rows].to_numpy().tolist():
        rows.append([conversation, first, second, *map(percent_cell, shares)])
    columns = [name.replace("_", ", ") for name in convergence.pairs]
    title = f"Convergence of each pair: {noun} in %, in each half of the conversation"
    return Table("pairs", title, columns, rows, is_personal=True)
