"""How talk goes over a conversation, in a sentence and a table."""

from math import isnan

from sociolect.errors import format_count
from sociolect.results.tables import Cell, Figure, Table, figure_of, scaled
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
    verdict = verdict if closing.p < LEVEL else "don't grow significantly more alike"
    early, late, before, after, *interval = _figures(found)
    return (
        f"Partners {verdict} in {noun} than people who never met. From the first half to the "
        f"second, the gap in {format_count(len(found.pairs), 'pair')} goes from {early} to {late} "
        f"percentage points, and among strangers from {before} to {after} "
        + "(a difference of {}, 95% interval {} to {}).".format(*interval)
    )


def _figures(found: Convergence) -> list[Figure]:
    """The partners' and the strangers' gaps, and the difference with its interval, in points."""
    gaps = (*found.pairs[["gap_early", "gap_late"]].mean(), *found.strangers)
    digits = 1 if max(gaps) > 0.02 else 3
    return [figure_of(100 * gap, f"{100 * gap:.{digits}f}") for gap in (*gaps, *found.closing[:3])]


def gaps_table(found: Convergence) -> Table:
    """The mean gaps of partners and of strangers, and how much more the partners' closes."""
    columns = ("pairs", "partners, early", "partners, late", "strangers, early", "strangers, late")
    rows: list[list[Cell]] = (
        [] if isnan(found.closing.p) else [[len(found.pairs), *_figures(found)]]
    )
    title = "The mean gap between two speakers, in percentage points, in each half of their talk"
    return Table("gaps", title, (*columns, "difference in closing", "95% low", "95% high"), rows)


def pairs_table(found: Convergence, noun: str, most: int | None = None) -> Table:
    """Each pair's shares, and the gap between them, in each half of their conversation."""
    rows: list[list[Cell]] = [
        [*row[:3], *map(scaled, row[3:])] for row in found.pairs[:most].to_numpy().tolist()
    ]
    columns = [name.replace("_", ", ") for name in found.pairs]
    title = f"Each pair's course: {noun} in %, by half"
    return Table("pairs", title, columns, rows, is_personal=True)
