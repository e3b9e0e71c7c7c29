"""Pool the test predictions of a study's cross-validation folds, for intervals and paired tests."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import isnan
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pandas import DataFrame, concat

from sociolect.arrays import Floats
from sociolect.errors import SociolectError, format_count
from sociolect.results.scores import find_score
from sociolect.results.tables import Cell, Table, number_cell, p_value_cell, percent_cell
from sociolect.runs.folder import PREDICTIONS_FILE, read_predictions
from sociolect.runs.tasks import Task
from sociolect.statistics import SIGNIFICANCE_LEVEL
from sociolect.statistics.intervals import Estimate, Scorer, bootstrap, difference_scorer
from sociolect.statistics.ranks import holm_adjust
from sociolect.studies.settings import FOLD
from sociolect.studies.trials import SCORED_STATES, State, Trial
from sociolect.training.compare import conversation_count, count_unmatched_rows, has_same_clusters

POOLED_TABLE_NOTE = (
    "Each example is scored once, by the model that was tested on its fold, and a score is the "
    "mean over seeds. The intervals resample conversations or people, so they don't cover the "
    "variation between training seeds. p comes from a paired test against the baseline, with "
    "Holm's correction over the table."
)
_SCORE_COLUMNS = ("score", "seeds", "conversations", "pooled", "95% low", "95% high")
_GAIN_COLUMNS = ("over the baseline", "its 95% low", "its 95% high", "p")

Levels = tuple[str, ...]  # a cell of the grid: its level of each factor except the fold


class PooledScores(NamedTuple):
    """The scores of one combination of a study's settings, over all its cross-validation folds.

    Attributes:
        task: The kind of model.
        levels: The combination's level of each factor except the fold.
        seeds: The number of seeds whose folds have all finished.
        conversations: The number of conversations that were scored.
        scores: Each score with its interval.
        gains: Each score minus the baseline's, with its corrected p. It is empty unless both were
            scored on the same rows.
    """

    task: Task
    levels: Levels
    seeds: int
    conversations: int
    scores: Mapping[str, Estimate]
    gains: dict[str, Estimate]

    def __str__(self) -> str:
        return ", ".join(self.levels) or "all runs"


class _CellScorer(NamedTuple):
    """A bootstrap scoring function for one combination of settings, averaged over seeds.

    `cluster_sizes` has the size of each cluster, such as a conversation, that is resampled.
    """

    scorer: Scorer
    cluster_sizes: Floats


def pool_folds(trials: Sequence[Trial], states: Sequence[State]) -> list[PooledScores]:
    """Score each combination of settings on all its folds' predictions, against the baseline.

    A seed counts once all its folds have been tested. A study without folds gives an empty list.
    """
    study = trials[0].study
    if FOLD not in study.grid:
        return []
    task = _study_task(trials)
    if not task or not task.pooled_scores:
        return []
    factors = [factor for factor in study.grid if factor != FOLD]
    predictions = _predictions_by_cell(trials, states, factors, task)
    scorers = {levels: _mean_scorer(tables, task) for levels, tables in predictions.items()}

    results = []
    for levels, (scorer, sizes) in scorers.items():
        rows = predictions[levels][0]  # every seed has the same rows
        baseline = tuple(
            study.baseline.get(factor, level) for factor, level in zip(factors, levels, strict=True)
        )
        gains = {}
        if baseline != levels and baseline in predictions:
            baseline_rows = predictions[baseline][0]
            has_same_rows = count_unmatched_rows(rows, baseline_rows, task) == 0
            if has_same_rows and has_same_clusters(rows, baseline_rows):
                gains = bootstrap(difference_scorer(scorer, scorers[baseline].scorer), sizes)
        result = PooledScores(
            task=task,
            levels=levels,
            seeds=len(predictions[levels]),
            conversations=conversation_count(rows, len(sizes)),
            scores=bootstrap(scorer, sizes, shares=True),
            gains=gains,
        )
        results.append(result)
    _apply_holm_correction(results)
    return results


def _study_task(trials: Sequence[Trial]) -> Task | None:
    """Return the task (the kind of model) of a study's first saved run, or None if it has none."""
    for trial in trials:
        run = trial.run
        if run:
            return run.task
    return None


def _apply_holm_correction(cells: Sequence[PooledScores]) -> None:
    """Holm-correct, in place, the p-values of all the score differences from the baseline.

    The family of tests is every score of every combination of settings in `cells`.
    """
    tests = []
    for cell in cells:
        tests += [(cell, name) for name, gain in cell.gains.items() if not isnan(gain.p)]
    corrected = holm_adjust([cell.gains[name].p for cell, name in tests])
    for (cell, name), p in zip(tests, corrected, strict=True):
        cell.gains[name] = cell.gains[name]._replace(p=p)


def _predictions_by_cell(
    trials: Sequence[Trial], states: Sequence[State], factors: Sequence[str], task: Task
) -> dict[Levels, list[DataFrame]]:
    """Read the test predictions of each combination of settings, with the folds concatenated.

    There is one table for each seed whose folds are all tested. Runs that are no better than the
    majority class stay in: one fold's validation data is the next one's test, so choosing runs by
    their validation would raise the pooled test scores.
    """
    study = trials[0].study
    if "test" not in study.evaluate:
        return {}
    folds_by_cell_and_seed: dict[tuple[Levels, int], list[DataFrame]] = defaultdict(list)
    for trial, state in zip(trials, states, strict=True):
        run = trial.run
        if not run or state not in SCORED_STATES or run.task is not task:
            continue
        if (run.results_folder_for("test") / PREDICTIONS_FILE).exists():
            run.check_predictions("test")
            levels = tuple(trial.levels[factor] for factor in factors)
            table = read_predictions(run.results_folder_for("test"), task)
            folds_by_cell_and_seed[levels, trial.seed].append(table)
    predictions = defaultdict(list)
    for (levels, _), tables in folds_by_cell_and_seed.items():
        if len(tables) == len(study.grid[FOLD]):
            predictions[levels].append(concat(tables, ignore_index=True))
    return predictions


def _mean_scorer(seed_tables: Sequence[DataFrame], task: Task) -> _CellScorer:
    """Make a bootstrap scoring function that averages each score over the seeds' predictions."""
    assert task.make_scorer is not None
    no_folder = Path()  # the pooled scores need no files besides the predictions
    scorers_and_sizes = [task.make_scorer(table, no_folder) for table in seed_tables]
    if not all(has_same_clusters(seed_tables[0], table) for table in seed_tables):
        raise SociolectError(
            "the study's seeds group their test rows differently for resampling, for example "
            "because only some count a conversation's copies as one. Run test again on each run."
        )

    def mean_scores(copies: Floats) -> dict[str, Floats]:
        scores_by_seed = [scorer(copies) for scorer, _ in scorers_and_sizes]
        return {
            name: np.mean([scores[name] for scores in scores_by_seed], axis=0)
            for name in task.pooled_scores
            if name in scores_by_seed[0]
        }

    _, cluster_sizes = scorers_and_sizes[0]
    return _CellScorer(mean_scores, cluster_sizes.astype(float))


def pooled_table(factors: Sequence[str], cells: Sequence[PooledScores]) -> Table:
    """Tabulate each setting's scores over all folds, and its gains over the baseline, in %."""
    rows: list[list[Cell]] = []
    for cell in cells:
        for name, score in cell.scores.items():
            gain = cell.gains.get(name, Estimate(np.nan))
            row: list[Cell] = [*cell.levels, find_score(name, cell.task.name).title]
            row += [cell.seeds, cell.conversations]
            row += [percent_cell(score.value), percent_cell(score.low), percent_cell(score.high)]
            row += [
                percent_cell(gain.value),
                percent_cell(gain.low),
                percent_cell(gain.high),
                p_value_cell(gain.p),
            ]
            rows.append(row)
    title = "Test scores over all the folds together, in %"
    columns = (*factors, *_SCORE_COLUMNS, *_GAIN_COLUMNS)
    label_column_count = len(factors) + 1  # the levels, and the score's title
    return Table("pooled", title, columns, rows, label_column_count)


def pooled_findings(cells: Sequence[PooledScores]) -> Iterator[str]:
    """Yield text on each setting's main score over all folds, and its difference from baseline."""
    for cell in cells:
        name, score = next(iter(cell.scores.items()))
        title = find_score(name, cell.task.name).title
        text = (
            f"Over all the folds, with {format_count(cell.conversations, 'conversation')}, "
            f'"{cell}" has '
            f"a test {title} of {_format_percent(score, '.1f')}."
        )
        clauses = [_describe_gain(name, gain, cell.task) for name, gain in cell.gains.items()]
        if clauses:
            text += f" Compared with the baseline, {'; '.join(clauses)}."
        yield text


def _describe_gain(score_name: str, gain: Estimate, task: Task) -> str:
    """Say in a clause whether a score is significantly above or below the baseline's."""
    if gain.p < SIGNIFICANCE_LEVEL:
        verdict = "is higher" if gain.value > 0 else "is lower"
    else:
        verdict = "doesn't differ significantly"
    title = find_score(score_name, task.name).title
    return f"its {title} {verdict}: {_format_percent(gain, '+.1f')}"


def _format_percent(estimate: Estimate, number_format: str) -> str:
    """Format a proportion and its 95% interval in percentage points."""

    def percent(share: float) -> str:
        return number_cell(100 * share, number_format) or "n/a"

    interval = f"{percent(estimate.low)} to {percent(estimate.high)}"
    return f"{percent(estimate.value)} (95% interval {interval})"
