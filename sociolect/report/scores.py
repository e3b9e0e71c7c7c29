"""An evaluation's results as tables."""

from collections.abc import Mapping
from pathlib import Path

from sociolect.folders import read_json
from sociolect.report.replies import reply_tables
from sociolect.report.switches import switch_tables
from sociolect.report.tables import Table


def score_table(scores: Mapping[str, float]) -> Table:
    """A row for each score."""
    rows = [(name, _count_or_score(score)) for name, score in scores.items()]
    return Table("scores", "Scores", ("score", "value"), rows)


def every_score(metrics: Mapping[str, Mapping[str, float | None]]) -> Table:
    """A run's `metrics.json`, with a column for each command."""
    names = dict.fromkeys(name for scores in metrics.values() for name in scores)
    rows = [(n, *(_count_or_score(own.get(n)) for own in metrics.values())) for n in names]
    title = "The best validation of the fit, and the latest of each other command"
    return Table("scores", title, ("score", *metrics), rows)


def detail_tables(scores: Mapping[str, float], folder: Path) -> list[Table]:
    """The tables of whatever `SwitchBreakdown` and `ReplyScores` have written into a folder."""
    tables: list[Table] = []
    if (path := folder / "breakdown.json").exists():
        tables += switch_tables(read_json(path))
    if (path := folder / "by_style.json").exists():
        tables += reply_tables(scores, read_json(path))
    return tables


def _count_or_score(score: float | None) -> float | None:
    """A count as a whole number again, since Lightning logs every score as a float."""
    return int(score) if score and score > 1 and score % 1 == 0 else score
