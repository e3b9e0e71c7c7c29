"""`fit`, `validate`, `test` and `predict`: the commands that take LightningCLI's options."""

from collections.abc import Sequence

from lightning.pytorch.utilities import rank_zero_only
from rich.console import Console

from sociolect.commands.terminal import join_option_values, print_warnings
from sociolect.errors import command_line, printable, tensorboard_command
from sociolect.labels.report import label_findings
from sociolect.labels.results import LabelResults
from sociolect.results.evidence import people_and_conversations
from sociolect.runs.folder import PREDICTIONS_FILE
from sociolect.runs.tasks import Command
from sociolect.training.evaluate import Scores, evaluate
from sociolect.training.fit import train
from sociolect.training.run import Run
from sociolect.training.settings import TrainerSettings

_MAX_TABLE_COLUMNS = 9  # a wider table doesn't fit a terminal


def run(command: Command, options: Sequence[str]) -> None:
    """Train or evaluate, and say where the results are."""
    settings = TrainerSettings(command, join_option_values(command, options))
    is_saved = not settings.values.trainer.fast_dev_run
    if command == "fit":
        fitted_run = train(settings)
        if is_saved:
            _print_next_steps(fitted_run)
        return
    scores = evaluate(settings)
    if settings.values.get("verbose", False):
        _print_scores(scores, is_saved)
    if is_saved:
        _print_predictions_path(scores)


@rank_zero_only
def _print_next_steps(fitted_run: Run) -> None:
    """Print a finished run's folder, and the commands that test it and show its curves."""
    if "fit" in fitted_run.metrics:
        config = fitted_run.folder / "config.yaml"
        print(f"Run folder: {fitted_run.folder}")
        print(f"Test it:    {command_line('sociolect', 'test', '--config', config)}")
        print(f"See curves: {tensorboard_command(fitted_run.folder.parent)}")


@rank_zero_only
def _print_scores(scores: Scores, is_saved: bool) -> None:
    """Print an evaluation's findings, tables and warnings."""
    label_results = LabelResults.read(scores.folder)
    if label_results:
        print()
        for finding in label_findings(label_results, scores):
            print(printable(finding))
    for table in scores.display_tables:
        if len(table.columns) <= _MAX_TABLE_COLUMNS:
            table.show(Console())
    print()
    print_warnings(scores.warnings)
    if "speakers" in scores:
        print(f"Scored on:   {people_and_conversations(scores)}")
    if scores.display_tables and is_saved:
        print(f"Tables:      {scores.folder / 'tables'}")


@rank_zero_only
def _print_predictions_path(scores: Scores) -> None:
    """Print where an evaluation's predictions are, if it wrote any."""
    path = scores.folder / PREDICTIONS_FILE
    if path.exists():
        print(f"Predictions: {path}")
