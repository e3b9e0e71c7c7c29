"""Text in TensorBoard."""

from textwrap import indent

from lightning import Trainer
from lightning.pytorch.loggers import TensorBoardLogger


def log_text(trainer: Trainer, name: str, text: str) -> None:
    """Log an evaluation's text as a code block, which isn't read as Markdown or HTML."""
    tag = f"{'test' if trainer.testing else 'val'}/{name}"
    for logger in trainer.loggers:
        if isinstance(logger, TensorBoardLogger) and not trainer.sanity_checking:
            logger.experiment.add_text(tag, indent(text, "    "), trainer.global_step)
