"""The files that an evaluation writes, and its predictions as a DataFrame."""

from pathlib import Path
from typing import TYPE_CHECKING

from sociolect.corpora.tables import read_written
from sociolect.errors import SociolectError
from sociolect.runs.tasks import Task

if TYPE_CHECKING:
    from pandas import DataFrame

PREDICTIONS_FILE = "predictions.csv"
# What some callbacks write beside the predictions.
DETAILS = ("phrases.jsonl", "breakdown.json", "by_style.json", "bleu_counts.csv")


def read_predictions(folder: Path, task: Task) -> "DataFrame":
    """A folder's predictions. Only the task's columns of numbers are parsed: "NA" stays a word."""
    from pandas import DataFrame, to_numeric  # slow to import

    if not (path := folder / PREDICTIONS_FILE).exists():
        raise SociolectError(f"{folder} has no {PREDICTIONS_FILE}. A callback has to write one.")
    table = DataFrame(read_written(path))
    try:
        for name in task.numbers.keys() & set(table.columns):
            table[name] = to_numeric(table[name].replace("", None)).astype(task.numbers[name])
    except (ValueError, TypeError) as error:
        raise SociolectError(f"{path} is damaged: {error}.") from error
    return table
