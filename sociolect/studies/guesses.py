"""Tabulate how common switches are in a study's data, and what a constant guess would score."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from sociolect.codeswitch.report import always_switch_f1
from sociolect.results.tables import Cell, Table, percent_cell
from sociolect.runs.folder import PREDICTIONS_FILE, read_predictions
from sociolect.runs.tasks import SWITCH
from sociolect.studies.settings import FOLD
from sociolect.studies.trials import SCORED_STATES, State, Trial

_COLUMNS = (
    "part",
    "examples",
    "switches",
    "accuracy of never a switch",
    "accuracy of always",
    "F1 of always",
)


def guesses_table(trials: Sequence[Trial], states: Sequence[State]) -> Table:
    """Tabulate the scores of always, or never, predicting a code-switch on a study's examples.

    There is a row for each different set of examples, with folds added up. A study of another task
    gets no rows.
    """
    rows: list[tuple[Cell, ...]] = []
    for (command, _), label_counts in _count_labels(trials, states).items():
        example_count = label_counts.total()
        switch_share = label_counts[True] / example_count
        row = (
            "validation" if command == "validate" else command,
            example_count,
            percent_cell(switch_share),
            percent_cell(1 - switch_share),
            percent_cell(switch_share),
            percent_cell(always_switch_f1(switch_share)),
        )
        if row not in rows:
            rows.append(row)
    title = "The share of switches, and the scores of always giving one answer, in %"
    return Table("guesses", title, _COLUMNS, rows)


def _count_labels(
    trials: Sequence[Trial], states: Sequence[State]
) -> dict[tuple[str, tuple[str, ...]], Counter[bool]]:
    """Count a study's examples with and without a code-switch, for each setting's evaluations.

    A key is the command (`validate` or `test`) and the levels of every factor but the fold. Only
    the first scored seed is read, since every seed has the same examples.
    """
    scored_trials = [
        trial for trial, state in zip(trials, states, strict=True) if state in SCORED_STATES
    ]
    counts: dict[tuple[str, tuple[str, ...]], Counter[bool]] = defaultdict(Counter)
    for trial in scored_trials:
        if trial.seed != scored_trials[0].seed:
            continue
        run = trial.run
        if not run or run.task is not SWITCH:
            continue
        cell = tuple(level for factor, level in trial.levels.items() if factor != FOLD)
        for command in trial.study.evaluate:
            folder = run.results_folder_for(command)
            if (folder / PREDICTIONS_FILE).exists():
                labels = read_predictions(folder, SWITCH)["label"].to_numpy(bool)
                counts[command, cell].update(labels.tolist())
    return counts
