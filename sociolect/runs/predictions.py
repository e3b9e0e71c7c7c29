"""The files that an evaluation writes, and its predictions as a DataFrame."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sociolect.corpora.tables import Row, read_written
from sociolect.errors import SociolectError
from sociolect.runs.tasks import Task

if TYPE_CHECKING:
    from pandas import DataFrame

PREDICTIONS_FILE = "predictions.csv"
ABOUT_FILE = "about.json"  # what a report says of the data
# What some callbacks write beside the predictions.
DETAILS = ("phrases.jsonl", "breakdown.json", "families.json", "by_style.json", "bleu_counts.csv")


def read_predictions(folder: Path, task: Task) -> "DataFrame":
    """A folder's predictions."""
    return predictions_frame(read_written(path := folder / PREDICTIONS_FILE), task, path)


def predictions_frame(rows: Sequence[Row], task: Task, path: Path) -> "DataFrame":
    """The rows of a file. Only the task's columns of numbers are parsed: "NA" stays a word."""
    from pandas import DataFrame, to_numeric  # slow to import

    table = DataFrame(rows)
    try:
        for name in task.numbers.keys() & set(table.columns):
            table[name] = to_numeric(table[name].replace("", None)).astype(task.numbers[name])
    except (ValueError, TypeError) as error:
        raise SociolectError(f"{path} is damaged: {error}.") from error
    return table
