"""A run's scores as tables. Each task lays out its own."""

from collections.abc import Mapping
from pathlib import Path

from sociolect.results.scores import find_score
from sociolect.results.tables import Table
from sociolect.runs.tasks import Task

_AS_LOGGED = "Each is as the model logged it, so a share runs from 0 to 1."


def task_tables(task: Task, scores: Mapping[str, float], folder: Path) -> list[Table]:
    """Lay out an evaluation's scores as its task does, and then any that are the user's own."""
    tables = list(task.make_tables(scores, folder)) if scores and task.make_tables else []
    laid_out = any(table.name == "scores" for table in tables)
    rest = [
        (key, score.stored(value))
        for key, value in scores.items()
        if not ((score := find_score(key, task.name)).definition and laid_out)
    ]
    if rest:
        name, title = ("other-scores", "Other scores") if laid_out else ("scores", "Scores")
        tables.append(Table(name, title, ("score", "value"), rest, notes=[_AS_LOGGED]))
    return tables


def every_score(task: Task, metrics: Mapping[str, Mapping[str, float | None]]) -> Table:
    """A run's `metrics.json`, with a column for each command that gave scores."""
    metrics = {command: scores for command, scores in metrics.items() if scores}
    keys = dict.fromkeys(key for scores in metrics.values() for key in scores)
    rows = [
        (score.key, *(score.stored(own.get(score.key)) for own in metrics.values()), score.meaning)
        for score in (find_score(key, task.name) for key in keys)
    ]
    title = "The best validation during training (fit), and the latest of each other command"
    return Table("scores", title, ("score", *metrics, "what it is"), rows)
