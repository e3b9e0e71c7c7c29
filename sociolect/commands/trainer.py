"""`fit`, `validate`, `test` and `predict`: the commands that take LightningCLI's options."""

from collections.abc import Sequence

from lightning.pytorch.utilities import rank_zero_only
from rich.console import Console

from sociolect.codeswitch.report import switch_summary
from sociolect.commands.terminal import join_option_values, print_warnings
from sociolect.errors import command_line, tensorboard_command
from sociolect.generation.report import generator_summary
from sociolect.labels.report import label_summary
from sociolect.labels.results import LabelResults
from sociolect.results.evidence import speakers_and_conversations_text
from sociolect.results.summary import Summary
from sociolect.runs.folder import PREDICTIONS_FILE
from sociolect.runs.tasks import CLASSIFIER, GENERATOR, LABEL, SWITCH, Command
from sociolect.style.report import classifier_summary
from sociolect.training.evaluate import Scores, evaluate
from sociolect.training.fit import train
from sociolect.training.run import Run
from sociolect.training.settings import TrainerSettings

_MAX_TABLE_COLUMNS = 9  # a wider table doesn't fit a terminal


def run(command: Command, options: Sequence[str]) -> None:
    """Run `sociolect fit`, `validate`, `test` or `predict`, and print where the results are."""
    settings = TrainerSettings(command, join_option_values(command, options))
    is_saved = not settings.values.trainer.fast_dev_run
    if command == "fit":
        fitted_run = train(settings)
        if is_saved:
            _print_next_steps(fitted_run)
        return
    scores = evaluate(settings)
    if settings.values.get("verbose", False):
        _print_scores(command, scores, is_saved)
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
def _print_scores(command: Command, scores: Scores, is_saved: bool) -> None:
    """Print an evaluation's summary, tables and warnings."""
    summary = _summarise(command, scores) if is_saved else None
    if summary:
        print()
        print(summary)
    for table in scores.display_tables:
        if len(table.columns) <= _MAX_TABLE_COLUMNS:
            table.show(Console())
    print()
    print_warnings(scores.warnings)
    if "speakers" in scores:
        print(f"Scored on:   {speakers_and_conversations_text(scores)}")
    if scores.display_tables and is_saved:
        print(f"Tables:      {scores.folder / 'tables'}")


def _summarise(command: Command, scores: Scores) -> Summary | None:
    """Return the summary that opens an evaluation's report, from the files that it has written.

    A user's own model may lack the scores or the predictions that a summary needs.
    """
    task = scores.run.task
    stored = scores.run.metrics().get(command, {})
    defined = {key for key, value in stored.items() if value is not None}
    if task is SWITCH and {"f1", "examples"} <= defined:
        return switch_summary(scores.folder, stored)
    if task is GENERATOR and {"perplexity", "shuffled_perplexity"} <= defined:
        return generator_summary(scores.folder, stored)
    if task is CLASSIFIER and "accuracy" in defined and (scores.folder / PREDICTIONS_FILE).exists():
        return classifier_summary(scores.folder, stored)
    label_results = LabelResults.read(scores.folder) if task is LABEL else None
    return label_summary(label_results) if label_results else None


@rank_zero_only
def _print_predictions_path(scores: Scores) -> None:
    """Print where an evaluation's predictions are, if it wrote any."""
    path = scores.folder / PREDICTIONS_FILE
    if path.exists():
        print(f"Predictions: {path}")
