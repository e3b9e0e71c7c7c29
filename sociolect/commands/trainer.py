"""`fit`, `validate`, `test` and `predict`, with LightningCLI's options."""

from collections.abc import Sequence
from math import isnan, nan

from lightning.pytorch.utilities import rank_zero_only
from rich.console import Console

from sociolect.commands.counts import print_warnings
from sociolect.commands.options import layers_and_question
from sociolect.evidence import people_and_conversations
from sociolect.hints import command_line, tensorboard_command
from sociolect.runs.predictions import PREDICTIONS_FILE
from sociolect.workflows.evaluate import Scores, evaluate
from sociolect.workflows.fit import train
from sociolect.workflows.run import Run
from sociolect.workflows.trainer_settings import Command, TrainerSettings

_WIDEST = 9  # columns that fit a terminal


def run(command: Command, options: Sequence[str]) -> None:
    """Train or evaluate, and say where the results are."""
    settings = TrainerSettings(command, *layers_and_question(command, options))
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
        for table in scores.shown:
            if len(table.columns) <= _WIDEST:
                table.show(Console())
        print()
        print_warnings(scores.warnings)
        if "speakers" in scores:
            print(f"Scored on:   {people_and_conversations(scores)}")
        if "shuffled_perplexity" in scores:
            print(
                f"Perplexity:  {scores['perplexity']:.2f} a token, or "
                f"{scores['shuffled_perplexity']:.2f} with the posts shuffled"
            )
        for name, title in (
            ("style_gain", "Style gain: "),
            ("natural_strength", "Natural strength:"),
        ):
            if not isnan(scores.get(name, nan)):
                print(f"{title} {scores[name]:.2f}")
        if scores.details:
            print(f"Tables:      {scores.folder / 'tables'}")
    if kept and (scores.folder / PREDICTIONS_FILE).exists():
        print(f"Predictions: {scores.folder / PREDICTIONS_FILE}")
