"""Test whether two runs differ, by a paired bootstrap over the conversations of their rows."""

import logging
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from sociolect.errors import SociolectError, counted
from sociolect.messages import own_messages
from sociolect.results.evidence import interval_warnings
from sociolect.runs.folder import (
    PREDICTIONS_FILE,
    RunFolder,
    read_predictions,
    scored_folder,
)
from sociolect.runs.tasks import Task
from sociolect.statistics.intervals import bootstrap, difference

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger(__name__)

SEED_CAVEAT = (
    "Each run has one seed, and the interval and p ignore that: another seed of the same recipe "
    "can differ significantly too. To compare recipes, run a study with several seeds."
)
_COLUMNS = ("run", "other", "difference", "low", "high", "p")
_COMMANDS = {"test": "test", "val": "validate"}


@own_messages()
def compare(
    run: str | PathLike[str],
    other: str | PathLike[str],
    split: Literal["test", "val"] | None = None,
) -> "DataFrame":
    """Compare two switch models, label models or generators that have been scored on the same rows.

    The interval covers the luck of which conversations, or for labels which people, were held out.
    It doesn't cover that of the training seed, which a study does.

    Args:
        run: A run or its folder, or the scores that `test` gave on another corpus, or theirs.
        other: The run to compare it with.
        split: Whose predictions to use; by default the test's if both have them, or else val's.

    Returns:
        A row for each score, with the columns `run`, `other`, `difference` (the first minus the
        second), `low` and `high` (its 95% interval), and `p`. Its `attrs` hold the `split`, the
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
    from pandas import DataFrame  # slow to import

    runs = scored_folder(run), scored_folder(other)
    task = _shared_task(*runs)
    part = split or _shared_split(runs)
    runs = runs[0].scores_of(_COMMANDS.get(part, "")), runs[1].scores_of(_COMMANDS.get(part, ""))
    ours, theirs = (_scored(one, part) for one in runs)
    first = read_predictions(ours, task)
    second = read_predictions(theirs, task)
    if "conversation" not in first.columns or "conversation" not in second.columns:
        raise SociolectError("these predictions don't name their conversations. Score them again.")
    first, second = _same_rows(first, second, task, runs)

    assert task.make_scorer is not None
    scorer, sizes = task.make_scorer(first, ours)
    other_scorer, other_sizes = task.make_scorer(second, theirs)
    if len(sizes) != len(other_sizes) or not have_same_clusters(first, second):
        raise SociolectError(
            "these runs group their rows differently, as when only one counts a conversation's "
            "copies as one. Score both again."
        )
    whole = np.ones((1, len(sizes)))
    scores, other_scores = scorer(whole), other_scorer(whole)
    found = {
        name: (scores[name][0], other_scores[name][0], own.value, own.low, own.high, own.p)
        for name, own in bootstrap(difference(scorer, other_scorer), sizes).items()
    }
    table = DataFrame.from_dict(found, orient="index", columns=_COLUMNS)
    unit = resampled_unit(first)
    warnings = [*runs[0].warnings(), *runs[1].warnings(), *interval_warnings(sizes, part, unit)]
    warnings = list(dict.fromkeys(warnings))
    for warning in warnings:
        log.warning(warning)
    log.info(SEED_CAVEAT)
    table.index.name = "score"
    table.attrs = {
        "split": part,
        "conversations": conversation_count(first, len(sizes)),
        "resampled": counted(len(sizes), unit),
        "warnings": warnings,
    }
    return table


def _shared_task(run: RunFolder, other: RunFolder) -> Task:
    if (task := run.task) is not other.task:
        raise SociolectError(
            f"{run.folder} is a {task.subject}'s run, and {other.folder} a {other.task.subject}'s."
        )
    if not task.make_scorer:
        raise SociolectError(
            f"compare resamples conversations, and a {task.subject}'s rows aren't each from one. "
            "Compare such models over seeds, with a study."
        )
    return task


def _shared_split(runs: tuple[RunFolder, RunFolder]) -> str:
    for part, command in _COMMANDS.items():
        if all(_has_predictions(run.scores_of(command), command) for run in runs):
            return part
    return "test"


def _has_predictions(run: RunFolder, command: str) -> bool:
    return command not in run.out_of_date() and (run.results(command) / PREDICTIONS_FILE).exists()


def _scored(run: RunFolder, part: str) -> Path:
    if not (command := _COMMANDS.get(part)):
        raise SociolectError(f'split is "{part}", and must be test or val.')
    if not _has_predictions(run, command):
        raise SociolectError(f"{run.folder} has no {part} predictions. Run {command} on it first.")
    run.check_predictions(command)
    return run.results(command)


def unmatched_rows(first: "DataFrame", second: "DataFrame", task: Task) -> int:
    """How many rows of two runs' predictions are of another example, or right answer."""
    shared = [name for name in task.row_key if name in first.columns and name in second.columns]
    ours, theirs = (table.value_counts(shared, dropna=False) for table in (first, second))
    return int(ours.sub(theirs, fill_value=0).abs().sum())


def have_same_clusters(first: "DataFrame", second: "DataFrame") -> bool:
    """Whether two runs' predictions of the same rows would be resampled alike."""
    columns = ["conversation", "cluster"]
    return dict(first.value_counts(columns)) == dict(second.value_counts(columns))


def _same_rows(
    first: "DataFrame", second: "DataFrame", task: Task, runs: tuple[RunFolder, RunFolder]
) -> tuple["DataFrame", "DataFrame"]:
    """Both runs' predictions, if they are of the same examples, with the same right answers."""
    first, second = (_factual(table) for table in (first, second))
    if differing := unmatched_rows(first, second, task):
        raise SociolectError(
            f"the runs were scored on other rows: {runs[0].folder} on {len(first):,} and "
            f"{runs[1].folder} on {len(second):,}, of which {differing:,} have no match in the "
            "other. Score both with the same corpus, split, and protocol or points."
        )
    return first, second


def _factual(table: "DataFrame") -> "DataFrame":
    """Without a generator's replies in other styles than the person's."""
    return table[table["style"] == table["human_style"]] if "human_style" in table else table


def resampled_unit(table: "DataFrame") -> str:
    """The word for the groups of some predictions that an interval resamples."""
    if "person" not in table:
        return "conversation"
    spans = table.groupby("cluster")[["conversation", "person"]].nunique().max()
    if spans["conversation"] == 1:
        return "conversation"
    return "speaker" if spans["person"] == 1 else "unconnected group"


def conversation_count(table: "DataFrame", cluster_count: int) -> int:
    """Count the conversations of some predictions. Where those are the clusters, copies are one."""
    return table["conversation"].nunique() if "person" in table else cluster_count
