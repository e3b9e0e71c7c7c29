"""`export`: write a model's weights, settings and card, to share."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from sociolect.errors import command_line
from sociolect.runs.checkpoints import MODEL_CARD_FILE
from sociolect.training.run import open_run


def run(command: str, options: Sequence[str]) -> None:
    """Run `sociolect export`, which writes a trained model to a folder for sharing.

    It prints the command that uploads the folder to Hugging Face.
    """
    parser = ArgumentParser(f"sociolect {command}", description="Export a model, to share it.")
    parser.add_argument("run", metavar="RUN", help="a run folder or a checkpoint")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    arguments = parser.parse_args(options)

    folder = open_run(arguments.run).export(arguments.out)
    print(f"Export:    {folder}")
    print(f"Complete:  {folder / MODEL_CARD_FILE}, which says what the export holds of its corpus")
    print(f"Upload it: {command_line('hf', 'upload', f'OWNER/{folder.resolve().name}', folder)}")
