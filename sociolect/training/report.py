"""Lay out a run's scores as tables, whatever its task."""

from collections.abc import Mapping
from pathlib import Path

from sociolect.results.scores import find_score
from sociolect.results.tables import Table
from sociolect.runs.tasks import Task

_UNIT_NOTE = "Each is as the model logged it, so a share runs from 0 to 1."


def task_tables(task: Task, scores: Mapping[str, float], folder: Path) -> list[Table]:
    """Return an evaluation's score tables.

    They are the task's own tables, and a plain table of the scores that those leave out, such as a
    user's own metrics.
    """
    tables = []
    if scores and task.make_tables:
        tables = list(task.make_tables(scores, folder))
    has_score_table = any(table.name == "scores" for table in tables)
    rows = []
    for key, value in scores.items():
        score = find_score(key, task.name)
        is_user_score = not score.definition
        if is_user_score or not has_score_table:
            rows.append((key, score.int_if_count(value)))
    if rows:
        name = "other-scores" if has_score_table else "scores"
        title = "Other scores" if has_score_table else "Scores"
        tables.append(Table(name, title, ("score", "value"), rows, notes=[_UNIT_NOTE]))
    return tables


def all_scores_table(task: Task, metrics: Mapping[str, Mapping[str, float | None]]) -> Table:
    """Tabulate a run's `metrics.json`, with a row for each score and a column for each command."""
    metrics = {command: scores for command, scores in metrics.items() if scores}
    keys = dict.fromkeys(key for scores in metrics.values() for key in scores)
    rows = []
    for key in keys:
        score = find_score(key, task.name)
        cells = [score.int_if_count(scores.get(score.key)) for scores in metrics.values()]
        rows.append((score.key, *cells, score.meaning))
    title = "The best validation during training (fit), and the latest of each other command"
    return Table("scores", title, ("score", *metrics, "what it is"), rows)
