"""How talk goes over a conversation, in a sentence and a table."""

from math import isnan

from sociolect.errors import counted
from sociolect.results.tables import Cell, Table, scaled
from sociolect.statistics import FEWEST_FOR_AN_INTERVAL, LEVEL
from sociolect.statistics.convergence import FEWEST_IN_A_HALF, Convergence


def convergence_sentence(found: Convergence, noun: str, tokens: str) -> str:
    """Say whether partners grow more alike in something, of which `tokens` were counted."""
    if isnan((closing := found.closing).p):
        return (
            f"Whether partners grow more alike in {noun} can't be tested: it takes "
            f"{FEWEST_FOR_AN_INTERVAL} pairs with {FEWEST_IN_A_HALF} {tokens} each in each half of "
            "their conversation, and people who never met."
        )
    verdict = "grow more alike" if closing.value > 0 else "grow less alike"
    verdict = verdict if closing.p < LEVEL else "don't clearly grow more alike"
    gaps = (*found.pairs[["gap_early", "gap_late"]].mean(), *found.strangers)
    digits = 1 if max(gaps) > 0.02 else 3
    early, late, before, after, *interval = (
        f"{100 * own:.{digits}f}" for own in (*gaps, closing.value, closing.low, closing.high)
    )
    return (
        f"Partners {verdict} in {noun} than people who never met. From the first half to the "
        f"second, the gap in {counted(len(found.pairs), 'pair')} goes from {early} to {late} "
        f"percentage points, and among strangers from {before} to {after} "
        + "(it closes by {} more, 95% interval {} to {}).".format(*interval)
    )


def pairs_table(found: Convergence, noun: str, most: int | None = None) -> Table:
    """Each pair's shares, and the gap between them, in each half of their conversation."""
    rows: list[list[Cell]] = [
        [*row[:3], *map(scaled, row[3:])] for row in found.pairs[:most].to_numpy().tolist()
    ]
    columns = [name.replace("_", ", ") for name in found.pairs]
    return Table("pairs", f"Each pair's course: {noun} in %, by half", columns, rows)
