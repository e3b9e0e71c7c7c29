"""`fit`, `validate`, `test` and `predict`, with LightningCLI's options."""

from collections.abc import Sequence

from lightning.pytorch.utilities import rank_zero_only
from rich.console import Console

from sociolect.commands.terminal import joined_options, print_warnings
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

_WIDEST = 9  # columns that fit a terminal


def run(command: Command, options: Sequence[str]) -> None:
    """Train or evaluate, and say where the results are."""
    settings = TrainerSettings(command, joined_options(command, options))
    kept = not settings.values.trainer.fast_dev_run
    if command == "fit":
        _show_run(train(settings), kept)
    else:
        _show_scores(evaluate(settings), settings.values.get("verbose", False), kept)


@rank_zero_only
def _show_run(fitted: Run, kept: bool) -> None:
    if kept and "fit" in fitted.metrics:
        config = fitted.folder / "config.yaml"
        print(f"Run folder: {fitted.folder}")
        print(f"Test it:    {command_line('sociolect', 'test', '--config', config)}")
        print(f"See curves: {tensorboard_command(fitted.folder.parent)}")


@rank_zero_only
def _show_scores(scores: Scores, verbose: bool, kept: bool) -> None:
    if verbose:
        if results := LabelResults.read(scores.folder):
            print("", *map(printable, label_findings(results, scores)), sep="\n")
        for table in scores.shown:
            if len(table.columns) <= _WIDEST:
                table.show(Console())
        print()
        print_warnings(scores.warnings)
        if "speakers" in scores:
            print(f"Scored on:   {people_and_conversations(scores)}")
        if scores.shown and kept:
            print(f"Tables:      {scores.folder / 'tables'}")
    if kept and (scores.folder / PREDICTIONS_FILE).exists():
        print(f"Predictions: {scores.folder / PREDICTIONS_FILE}")
