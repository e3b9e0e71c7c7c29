"""Test whether two runs' scores differ, by a paired bootstrap over conversations or speakers."""

import logging
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from sociolect.arrays import Floats
from sociolect.errors import SociolectError, format_count
from sociolect.messages import show_sociolect_logs
from sociolect.results.evidence import interval_warnings
from sociolect.runs.folder import PREDICTIONS_FILE, RunFolder, read_predictions, scored_folder
from sociolect.runs.tasks import Task
from sociolect.statistics.intervals import Scorer, bootstrap, difference_scorer

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger(__name__)

SEED_CAVEAT = (
    "Each run has one seed, and the interval and p ignore that: another seed of the same recipe "
    "can differ significantly too. To compare recipes, run a study with several seeds."
)
_COLUMNS = ("run", "other", "difference", "low", "high", "p")
_COMMAND_BY_PART = {"test": "test", "val": "validate"}


@show_sociolect_logs()
def compare(
    run: str | PathLike[str],
    other: str | PathLike[str],
    split: Literal["test", "val"] | None = None,
) -> "DataFrame":
    """Compare two runs' scores on the same examples, with a paired cluster bootstrap.

    Both must be code-switch models, label models or reply generators. The interval covers the
    variation that comes from which conversations, or for labels which people, were held out. It
    doesn't cover the variation between training seeds: a study, which trains with several seeds,
    does.

    Args:
        run: A run, or the `Scores` that `test` returned for another corpus, or either's folder.
        other: The run to compare it with.
        split: The split to compare on. By default `test` if both runs have been tested, and
            otherwise `val`.

    Returns:
        A row for each score, with the columns `run`, `other`, `difference` (the first minus
        the second), `low` and `high` (its 95% interval), and `p`. Its `attrs` hold the `split`, the
        number of `conversations`, what was `resampled`, and any `warnings`.

    Raises:
        SociolectError: If the runs weren't scored on the same rows.

    Example:
        >>> other = sociolect.fit("configs/codeswitch/trees.yaml", mine, {"model.trees": 5})
        >>> scores = other.test()
        >>> sociolect.compare(run, other).loc[["f1"]].round(2)
                run  other  difference  low  high    p
        score
        f1     0.95   0.97       -0.02 -0.1  0.05  0.4
    """
    first_run = scored_folder(run)
    second_run = scored_folder(other)
    task = _shared_task(first_run, second_run)
    part = split or _default_part(first_run, second_run)
    if part not in _COMMAND_BY_PART:
        raise SociolectError(f'split is "{part}", and must be "test" or "val".')
    first_run = first_run.folder_with_scores(_COMMAND_BY_PART[part])
    second_run = second_run.folder_with_scores(_COMMAND_BY_PART[part])

    first_folder = _predictions_folder(first_run, part)
    second_folder = _predictions_folder(second_run, part)
    first_rows = _comparable_rows(first_folder, task)
    second_rows = _comparable_rows(second_folder, task)
    unmatched_count = count_unmatched_rows(first_rows, second_rows, task)
    if unmatched_count:
        raise SociolectError(
            f"the runs were scored on different rows: {first_run.folder} on {len(first_rows):,} "
            f"and {second_run.folder} on {len(second_rows):,}, of which {unmatched_count:,} have "
            "no match in the other. Score both with the same corpus, split, and protocol or points."
        )

    assert task.make_scorer is not None
    first_scorer, sizes = task.make_scorer(first_rows, first_folder)
    second_scorer, second_sizes = task.make_scorer(second_rows, second_folder)
    if len(sizes) != len(second_sizes) or not has_same_clusters(first_rows, second_rows):
        raise SociolectError(
            "these runs group their rows differently for resampling, for example because only one "
            "of them counts a conversation's copies as one conversation. Score both again."
        )
    table = _difference_table(first_scorer, second_scorer, sizes)

    unit = _resampled_unit(first_rows)
    warnings = first_run.warnings() + second_run.warnings()
    warnings += interval_warnings(sizes, part, unit)
    warnings = list(dict.fromkeys(warnings))
    for warning in warnings:
        log.warning(warning)
    log.info(SEED_CAVEAT)
    table.attrs = {
        "split": part,
        "conversations": conversation_count(first_rows, len(sizes)),
        "resampled": format_count(len(sizes), unit),
        "warnings": warnings,
    }
    return table


def _difference_table(first_scorer: Scorer, second_scorer: Scorer, sizes: Floats) -> "DataFrame":
    """Tabulate two runs' scores, and each difference with its bootstrap interval and p-value."""
    from pandas import DataFrame  # slow to import

    every_cluster_once = np.ones((1, len(sizes)))
    first_scores = first_scorer(every_cluster_once)
    second_scores = second_scorer(every_cluster_once)
    rows = {}
    for name, estimate in bootstrap(difference_scorer(first_scorer, second_scorer), sizes).items():
        rows[name] = (
            first_scores[name][0],
            second_scores[name][0],
            estimate.value,
            estimate.low,
            estimate.high,
            estimate.p,
        )
    table = DataFrame.from_dict(rows, orient="index", columns=_COLUMNS)
    table.index.name = "score"
    return table


def _shared_task(run: RunFolder, other: RunFolder) -> Task:
    """Return the kind of model that two runs share, or raise if it differs or has no bootstrap."""
    task = run.task
    if task is not other.task:
        raise SociolectError(
            f"{run.folder} is a {task.model_noun}'s run, and {other.folder} a "
            f"{other.task.model_noun}'s."
        )
    if not task.make_scorer:
        raise SociolectError(
            f"compare resamples conversations, and a {task.model_noun}'s rows don't each come from "
            "one conversation. Compare such models over seeds, with a study."
        )
    return task


def _default_part(*runs: RunFolder) -> str:
    """Return the split to compare runs on: `test`, unless all have predictions only for `val`."""
    for part, command in _COMMAND_BY_PART.items():
        if all(_has_predictions(run.folder_with_scores(command), command) for run in runs):
            return part
    return "test"


def _has_predictions(run: RunFolder, command: str) -> bool:
    """Return whether a run has a command's predictions, from its current weights."""
    return (
        command not in run.stale_commands()
        and (run.results_folder_for(command) / PREDICTIONS_FILE).exists()
    )


def _predictions_folder(run: RunFolder, part: str) -> Path:
    """Return the folder of a run's `test` or `val` predictions, after checking that they exist."""
    command = _COMMAND_BY_PART[part]
    if not _has_predictions(run, command):
        raise SociolectError(f"{run.folder} has no {part} predictions. Run {command} on it first.")
    run.check_predictions(command)
    return run.results_folder_for(command)


def _comparable_rows(folder: Path, task: Task) -> "DataFrame":
    """Read the rows of a folder's `predictions.csv` that two runs are compared on.

    For a reply generator, those are the replies generated in the same style as the human reply.
    """
    table = read_predictions(folder, task)
    if "conversation" not in table.columns:
        raise SociolectError(
            f"{folder / PREDICTIONS_FILE}: these predictions don't name their conversations. "
            "Score them again."
        )
    if "human_style" in table:
        return table[table["style"] == table["human_style"]]
    return table


def count_unmatched_rows(first: "DataFrame", second: "DataFrame", task: Task) -> int:
    """Count the rows that are in only one of two tables of predictions.

    Rows are matched by their example and its true label.
    """
    key = [name for name in task.row_key if name in first.columns and name in second.columns]
    first_counts = first.value_counts(key, dropna=False)
    second_counts = second.value_counts(key, dropna=False)
    return int(first_counts.sub(second_counts, fill_value=0).abs().sum())


def has_same_clusters(first: "DataFrame", second: "DataFrame") -> bool:
    """Return whether two tables of predictions have the same clusters for the bootstrap."""
    columns = ["conversation", "cluster"]
    return dict(first.value_counts(columns)) == dict(second.value_counts(columns))


def _resampled_unit(table: "DataFrame") -> str:
    """Return the noun for what the bootstrap resamples in a table of predictions, as "speaker"."""
    if "person" not in table:
        return "conversation"
    most_per_cluster = table.groupby("cluster")[["conversation", "person"]].nunique().max()
    if most_per_cluster["conversation"] == 1:
        return "conversation"
    if most_per_cluster["person"] == 1:
        return "speaker"
    return "unconnected group"


def conversation_count(table: "DataFrame", cluster_count: int) -> int:
    """Count the conversations in a table of predictions.

    A table without a `person` column is clustered by conversation, so `cluster_count`, its number
    of bootstrap clusters, is returned. Duplicate conversations then count as one.
    """
    return table["conversation"].nunique() if "person" in table else cluster_count
