"""The base class of the callbacks that use a model's results, and where they put their own."""

from collections.abc import Iterator
from pathlib import Path
from textwrap import indent
from typing import Any, ClassVar, Generic, TypeVar, cast

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import TensorBoardLogger

from callbacks.run_logger import RunLogger
from datamodules.sharded import ShardedData, data_of, require_data
from lightning_modules import ShardedModule
from sociolect.errors import SociolectError

Data = TypeVar("Data", bound=ShardedData)


class ResultsCallback(Callback, Generic[Data]):
    """Uses what a model found, each time that it has been through a whole split.

    A subclass gives `on_results`. With the wrong model or data, it stops a run before training.

    Attributes:
        data_class: The DataModule that it needs.
    """

    data_class: ClassVar[type] = object

    def on_results(self, trainer: Trainer, model: ShardedModule, data: Data) -> None:
        """Called in every process after each validation, test and prediction.

        It can read `model.gathered` and, unless `trainer.predicting`, call `model.log_scores`.
        """
        raise NotImplementedError(f"{type(self).__name__} needs an on_results method.")

    def check(self, model: LightningModule, data: object) -> None:
        """Refuse a model or a DataModule that this callback can't work with."""
        require_data(data, self.data_class, self)
        if not isinstance(model, ShardedModule):
            raise SociolectError(f"for a {type(self).__name__}, model must be a ShardedModule.")

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        """Check the trainer's model and data."""
        self.check(pl_module, getattr(trainer, "datamodule", None))

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Pass the model and its data to `on_results`."""
        model = cast(ShardedModule, pl_module)
        self.on_results(trainer, model, data_of(trainer, self.data_class, self))

    on_validation_epoch_end = on_predict_epoch_end = on_test_epoch_end


def results_folder(trainer: Trainer) -> Path | None:
    """Where to write an evaluation's files: nowhere during `fit`, or in a process but the first."""
    trial = trainer.fast_dev_run  # type: ignore[attr-defined]
    writes = trainer.is_global_zero and trainer.state.fn != "fit" and not trial
    return Path(trainer.default_root_dir) if writes else None


def boards(trainer: Trainer, name: str) -> Iterator[tuple[Any, str, int | None]]:
    """Each TensorBoard writer, with the tag and the step for something that an evaluation shows.

    `name` follows `val` or `test` in the tag, so it starts with a slash or with a group of its own.
    """
    tag, step = f"{'test' if trainer.testing else 'val'}{name}", trainer.global_step
    for logger in [] if trainer.sanity_checking else trainer.loggers:
        if isinstance(logger, RunLogger):
            yield logger.experiment, *logger.place(tag, step)
        elif isinstance(logger, TensorBoardLogger):
            yield logger.experiment, tag, step


def log_text(trainer: Trainer, name: str, text: str) -> None:
    """Log an evaluation's text as a code block, which isn't read as Markdown or HTML."""
    for board, tag, step in boards(trainer, f"/{name}"):
        board.add_text(tag, indent(text, "    "), step)
