"""Where callbacks put their results."""

from pathlib import Path
from textwrap import indent

from lightning import Trainer
from lightning.pytorch.loggers import TensorBoardLogger


def results_folder(trainer: Trainer) -> Path | None:
    """Where to write an evaluation's files: nowhere during `fit`, or in a process but the first."""
    trial = trainer.fast_dev_run  # type: ignore[attr-defined]
    writes = trainer.is_global_zero and trainer.state.fn != "fit" and not trial
    return Path(trainer.default_root_dir) if writes else None


def log_text(trainer: Trainer, name: str, text: str) -> None:
    """Log an evaluation's text as a code block, which isn't read as Markdown or HTML."""
    tag = f"{'test' if trainer.testing else 'val'}/{name}"
    for logger in trainer.loggers:
        if isinstance(logger, TensorBoardLogger) and not trainer.sanity_checking:
            logger.experiment.add_text(tag, indent(text, "    "), trainer.global_step)
