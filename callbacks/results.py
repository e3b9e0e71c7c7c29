"""The base class of the callbacks that use a model's results, and where their output goes."""

from collections.abc import Iterator
from pathlib import Path
from textwrap import indent
from typing import ClassVar, Generic, NamedTuple, TypeVar, cast

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from torch.utils.tensorboard import SummaryWriter

from callbacks.run_logger import RunLogger
from datamodules.sharded import ShardedData, require_datamodule, require_trainer_datamodule
from lightning_modules import ShardedModule
from sociolect.errors import SociolectError

Data = TypeVar("Data", bound=ShardedData)


class ResultsCallback(Callback, Generic[Data]):
    """The base class of callbacks that use a model's results after each whole evaluation.

    A subclass defines `on_results`. With the wrong model or data, it stops a run before training.

    Attributes:
        data_class: The class of DataModule that the callback needs.
    """

    data_class: ClassVar[type] = object

    def on_results(self, trainer: Trainer, model: ShardedModule, data: Data) -> None:
        """Use the results of a validation, a test or a prediction. Every process calls this.

        It can read `model.gathered` and, unless `trainer.predicting`, call `model.log_scores`.
        """
        raise NotImplementedError(f"{type(self).__name__} needs an on_results method.")

    def check(self, model: LightningModule, data: object) -> None:
        """Raise if this callback can't work with the model or the DataModule."""
        require_datamodule(data, self.data_class, self)
        if not isinstance(model, ShardedModule):
            raise SociolectError(f"for a {type(self).__name__}, model must be a ShardedModule.")

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        """Check the trainer's model and DataModule."""
        self.check(pl_module, getattr(trainer, "datamodule", None))

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Pass the model and its DataModule to `on_results`."""
        model = cast(ShardedModule, pl_module)
        self.on_results(trainer, model, require_trainer_datamodule(trainer, self.data_class, self))

    on_validation_epoch_end = on_test_epoch_end
    on_predict_epoch_end = on_test_epoch_end


def results_folder(trainer: Trainer) -> Path | None:
    """Return the folder for an evaluation's files, or None if nothing should be written.

    Nothing is written during `fit`, in a `fast_dev_run`, or by any process but the first.
    """
    is_fast_dev_run = trainer.fast_dev_run  # type: ignore[attr-defined]
    if is_fast_dev_run or trainer.state.fn == "fit" or not trainer.is_global_zero:
        return None
    return Path(trainer.default_root_dir)


class BoardTarget(NamedTuple):
    """Holds a TensorBoard writer, with the tag and the step to log something under."""

    writer: SummaryWriter
    tag: str
    step: int | None


def tensorboard_targets(trainer: Trainer, tag_suffix: str) -> Iterator[BoardTarget]:
    """Yield a writer, a tag and a step for each TensorBoard logger, to log an evaluation's output.

    The tag is `val` or `test`, followed by `tag_suffix`. The suffix starts with a slash, as
    "/confusion" does, or extends the group's name, as "_pwp/fm" does. Lightning's sanity check
    yields nothing.
    """
    if trainer.sanity_checking:
        return
    part = "test" if trainer.testing else "val"
    tag = part + tag_suffix
    for logger in trainer.loggers:
        if isinstance(logger, RunLogger):
            final_tag, final_step = logger.final_tag_and_step(tag, trainer.global_step)
            yield BoardTarget(logger.experiment, final_tag, final_step)
        elif isinstance(logger, TensorBoardLogger):
            yield BoardTarget(logger.experiment, tag, trainer.global_step)


def log_text(trainer: Trainer, name: str, text: str) -> None:
    """Log some text about an evaluation to TensorBoard, under `val/NAME` or `test/NAME`."""
    for writer, tag, step in tensorboard_targets(trainer, f"/{name}"):
        writer.add_text(tag, as_code_block(text), step)


def as_code_block(text: str) -> str:
    """Indent text as a Markdown code block, so TensorBoard won't read it as Markdown or HTML."""
    return indent(text, "    ")
