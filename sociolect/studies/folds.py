"""Pool the held-out predictions of a study's folds, for one interval and a paired test."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import isnan
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pandas import DataFrame, concat

from sociolect.arrays import Floats
from sociolect.errors import SociolectError, counted
from sociolect.results.scores import find_score
from sociolect.results.tables import Cell, Table, figure, p_value, scaled
from sociolect.runs.folder import PREDICTIONS_FILE, read_predictions
from sociolect.runs.tasks import Task
from sociolect.statistics import LEVEL
from sociolect.statistics.intervals import Estimate, Scorer, bootstrap, difference
from sociolect.statistics.ranks import holm
from sociolect.studies.settings import FOLD
from sociolect.studies.trials import SCORED, State, Trial
from sociolect.training.compare import conversation_count, have_same_clusters, unmatched_rows

POOLED_KEY = (
    "Each example is scored once, by the model that was tested on its fold, and a score is the "
    "mean over seeds. The intervals resample conversations or people, so they don't cover the "
    "luck of training. p is of a paired test against the baseline, with Holm's correction over "
    "the table."
)


class Pooled(NamedTuple):
    """One cell of a grid, scored on all its folds together.

    Attributes:
        levels: The cell's, without the fold.
        seeds: How many have all their folds finished.
        scores: Each score with its interval.
        gains: Each score less the baseline's, with its corrected p, if both have the same rows.
    """

    task: Task
    levels: tuple[str, ...]
    seeds: int
    conversations: int
    scores: Mapping[str, Estimate]
    gains: dict[str, Estimate]

    def __str__(self) -> str:
        return ", ".join(self.levels) or "all runs"


def pooled(trials: Sequence[Trial], states: Sequence[State]) -> list[Pooled]:
    """Score each cell of a study with folds, once all of a seed's folds are tested."""
    study = trials[0].study
    factors = [name for name in study.grid if name != FOLD]
    task = next((run.task for trial in trials if (run := trial.run)), None)
    if FOLD not in study.grid or not (task and task.pooled_scores):
        return []
    cells = _predictions(trials, states, factors, task)
    scorers = {levels: _mean_scorer(tables, task) for levels, tables in cells.items()}
    results = []
    for levels, (scorer, sizes) in scorers.items():
        rows = cells[levels][0]
        baseline = tuple(map(study.baseline.get, factors, levels))
        gains = {}
        if baseline != levels and baseline in cells:
            baseline_rows = cells[baseline][0]
            baseline_scorer, _ = scorers[baseline]
            same_rows = not unmatched_rows(rows, baseline_rows, task)
            if same_rows and have_same_clusters(rows, baseline_rows):
                gains = bootstrap(difference(scorer, baseline_scorer), sizes)
        result = Pooled(
            task=task,
            levels=levels,
            seeds=len(cells[levels]),
            conversations=conversation_count(rows, len(sizes)),
            scores=bootstrap(scorer, sizes, shares=True),
            gains=gains,
        )
        results.append(result)
    _correct_for_the_table(results)
    return results


def _correct_for_the_table(cells: Sequence[Pooled]) -> None:
    """Replace each gain's p by Holm's, over all the cells and scores."""
    tests = [(cell, name) for cell in cells for name in cell.gains if not isnan(cell.gains[name].p)]
    corrected = holm([cell.gains[name].p for cell, name in tests])
    for (cell, name), p in zip(tests, corrected, strict=True):
        cell.gains[name] = cell.gains[name]._replace(p=p)


def _predictions(
    trials: Sequence[Trial], states: Sequence[State], factors: Sequence[str], task: Task
) -> dict[tuple[str, ...], list[DataFrame]]:
    """For each cell, the test predictions of each seed whose folds are all there.

    Fits at chance stay in. One fold's validation data is the next one's test, so choosing fits by
    their validation would raise the pooled test scores.
    """
    folds: dict[tuple[tuple[str, ...], int], list[DataFrame]] = defaultdict(list)
    for trial, state in zip(trials, states, strict=True):
        if not ((run := trial.run) and state in SCORED and run.task is task):
            continue
        if "test" in trial.study.evaluate and (run.results("test") / PREDICTIONS_FILE).exists():
            run.check_predictions("test")
            levels = tuple(trial.levels[name] for name in factors)
            folds[levels, trial.seed].append(read_predictions(run.results("test"), task))
    cells = defaultdict(list)
    for (levels, _), tables in folds.items():
        if len(tables) == len(trials[0].study.grid[FOLD]):
            cells[levels].append(concat(tables, ignore_index=True))
    return cells


def _mean_scorer(seeds: Sequence[DataFrame], task: Task) -> tuple[Scorer, Floats]:
    """Make a scorer of the mean over seeds, and give each cluster's size."""
    assert task.make_scorer is not None
    scorers, sizes = zip(*(task.make_scorer(table, Path()) for table in seeds), strict=True)
    if not all(have_same_clusters(seeds[0], table) for table in seeds):
        raise SociolectError(
            "the study's seeds group their test rows differently, as when only some count a "
            "conversation's copies as one. Run test again on each run."
        )

    def mean_scores(copies: Floats) -> dict[str, Floats]:
        scores_of_seed = [scorer(copies) for scorer in scorers]
        return {
            name: np.mean([scores[name] for scores in scores_of_seed], axis=0)
            for name in task.pooled_scores
            if name in scores_of_seed[0]
        }

    return mean_scores, sizes[0].astype(float)


def pooled_table(factors: Sequence[str], cells: Sequence[Pooled]) -> Table:
    """A line for each score of each cell, in %."""
    rows: list[list[Cell]] = []
    for one in cells:
        for name, score in one.scores.items():
            gain = one.gains.get(name, Estimate(np.nan))
            figures = map(scaled, (*score[:3], *gain[:3]))
            title, counts = find_score(name, one.task.name).title, (one.seeds, one.conversations)
            rows.append([*one.levels, title, *counts, *figures, p_value(gain.p)])
    columns = ("score", "seeds", "conversations", "pooled", "95% low", "95% high")
    gains = ("over the baseline", "its 95% low", "its 95% high", "p")
    title = "Test scores over all the folds together, in %"
    return Table("pooled", title, (*factors, *columns, *gains), rows, len(factors) + 1)


def pooled_findings(cells: Sequence[Pooled]) -> Iterator[str]:
    """Say how each cell's first pooled score stands, and where it differs from the baseline."""
    for one in cells:
        first, score = next(iter(one.scores.items()))
        text = (
            f'Over all the folds, with {counted(one.conversations, "conversation")}, "{one}" has a '
            f"test {find_score(first, one.task.name).title} of {_points(score, '.1f')}."
        )
        told = [
            f"{find_score(name, one.task.name).title} "
            + (
                ("is higher" if gain.value > 0 else "is lower")
                if gain.p < LEVEL
                else "doesn't clearly differ"
            )
            + f": {_points(gain, '+.1f')}"
            for name, gain in one.gains.items()
        ]
        yield text + f" Beside the baseline's, its {'; its '.join(told)}." * bool(told)


def _points(score: Estimate, form: str) -> str:
    value, low, high = (figure(100 * own, form) or "n/a" for own in score[:3])
    return f"{value} (95% interval {low} to {high})"
