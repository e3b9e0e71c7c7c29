"""The base class of every model. It makes one give the same answer on any number of processes."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar, Generic, NamedTuple, Self, SupportsFloat, cast, overload

import torch
from lightning import LightningDataModule, LightningModule, Trainer
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, distributed, nn
from transformers import GradientCheckpointingLayer, get_linear_schedule_with_warmup
from typing_extensions import TypeVar

from datamodules.batches import Share
from datamodules.sharded import data_of, require_data
from sociolect.codeswitch.evaluation.predictions import Prediction
from sociolect.errors import SociolectError, listed
from sociolect.generation.reply_model import Answer
from sociolect.generation.routed.network import RoutedBlock
from sociolect.hardware import Hardware, compile_for_training
from sociolect.private_names import attached_trainer
from sociolect.runs.checkpoints import LibraryWeights, describe_origin
from sociolect.runs.recipes import construction_of
from sociolect.runs.tasks import OWN, Task

Item = TypeVar("Item")
Results = dict[str, list[Any]]
Batch = TypeVar("Batch", default=Any)
Data = TypeVar("Data", bound=LightningDataModule, default=Any)
_WARM_UP = 0.06


class ResultName(str, Generic[Item]):
    """The name of a list of results. It tells a type checker what `gathered` returns for it."""


class Guess(NamedTuple):
    """A document's number and style, and the likeliest style with its probability."""

    document: int
    style: int
    predicted: int
    probability: float


PREDICTIONS = ResultName[Prediction]("predictions")  # a switch model's, one for each boundary
ANSWERS = ResultName[Answer]("answers")  # a generator's, one for each post and style
OTHER_STRENGTHS = ResultName[Answer]("other strengths")  # its replies at data.strengths
LOSSES = ResultName[float]("losses")  # one for each example
GUESSES = ResultName[Guess]("guesses")  # a style classifier's, one for each document


class ShardedModule(LightningModule, Generic[Batch, Data]):
    """Trains on a process's share of each step, and scores on what all the processes found.

    A subclass gives `loss` and `evaluate`, and at the end of each validation and test passes its
    scores to `log_scores`. Its batches come from `TrainingBatches` and `EvaluationBatches`.

    Attributes:
        data_class: The DataModule that it needs.
        task: Its row in the table of tasks, which says what a run of it can do.
        architecture: The hyperparameters that a fit with `init_from` takes with the weights.
        construction: The class and the arguments that it was made with, if they can be stored.
        hardware: Where it will run. A run sets that before `prepare`, and a Trainer at `setup`.
        compiles: Whether a fit compiles its layers.
    """

    data_class: ClassVar[type[LightningDataModule]] = LightningDataModule
    task: ClassVar[Task] = OWN
    architecture: ClassVar[tuple[str, ...]] = ()
    hardware = Hardware()
    compiles = False
    takes_shares = True  # tells the loaders to give `Share`s, and None where no example is left
    construction: dict[str, Any] | None

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        """Record the arguments, so that a checkpoint can make the same again."""
        instance = super().__new__(cls)
        instance.construction = construction_of(cls, arguments, keywords)
        return instance

    def __init__(self) -> None:
        super().__init__()
        self.on_test_epoch_start()

    def loss(self, batch: Batch) -> Tensor:
        """A batch's mean loss."""
        raise NotImplementedError(f"{type(self).__name__} needs a loss method.")

    def evaluate(self, batch: Batch) -> Results:
        """Lists of what a batch gives, by name, for `gathered`. Any tensors are on the CPU."""
        raise NotImplementedError(f"{type(self).__name__} needs an evaluate method.")

    def describe_input(self, batch: Batch) -> str:
        """The first example of a training batch as text, for TensorBoard. By default, none."""
        return ""

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """AdamW, at the model's `learning_rate` hyperparameter if it has one."""
        return torch.optim.AdamW(self.parameters(), self.hparams.get("learning_rate", 1e-3))

    def prepare(self, data: Data, checkpoint: dict[str, Any] | None) -> None:
        """Do what may be slow or may fail, before a run's folder or other processes exist.

        Given a checkpoint, build the network that its weights fit. The data may then not be set up.
        """
        if checkpoint:
            self.on_load_checkpoint(checkpoint)

    def start_from(self, data: Data, checkpoint: dict[str, Any]) -> None:
        """Take another model's weights for a new fit, in place of `prepare`. The data is set up."""
        self.prepare(data, checkpoint)
        self.load_state_dict(checkpoint["state_dict"])

    def check_data(self, data: object) -> None:
        """Refuse a DataModule that isn't a `data_class`."""
        require_data(data, self.data_class, self)

    @property
    def datamodule(self) -> Data:
        """The trainer's DataModule."""
        return cast(Data, data_of(self.trainer, self.data_class, self))

    @property
    def fitting(self) -> bool:
        """Whether the trainer is running `fit`."""
        return self.trainer.state.fn == "fit"

    def setup(self, stage: str) -> None:
        """Refuse the wrong DataModule."""
        self.check_data(getattr(self.trainer, "datamodule", None))
        self.hardware = hardware_of(self.trainer)

    def on_fit_start(self) -> None:
        """Compile each layer's methods that training calls, if that is asked for."""
        self._compiled = list(_layer_methods(self)) if self.compiles else []
        if self.compiles and not self._compiled:
            raise SociolectError("model.compile: this network has no layers that can be compiled.")
        for layer, method in self._compiled:
            compile_for_training(layer, method)

    def on_fit_end(self) -> None:
        """Leave the network as it was, so that it can be copied."""
        for layer, method in getattr(self, "_compiled", ()):
            delattr(layer, method)

    def export_beside(self, folder: Path) -> LibraryWeights:
        """Write what other libraries need to open a part of an export, and say what they expect."""
        return LibraryWeights()

    def use_without_sociolect(self, data: Data) -> str:
        """Say in Markdown, for a model card, how other libraries open the export `{repository}`."""
        return ""

    def training_step(self, share: Share) -> Tensor:
        """This share's loss, weighted so that the mean over shares is the whole step's."""
        if not isinstance(share, Share):
            raise SociolectError(
                f"for a {type(self).__name__}, train_dataloader must return TrainingBatches."
            )
        # On a CPU, `torch.manual_seed` would spend milliseconds on absent GPUs.
        (torch.default_generator if self.device.type == "cpu" else torch).manual_seed(share.seed)
        if share.batch is None:  # the others wait for a gradient of every weight
            loss = 0 * torch.stack([weights.flatten()[0] for weights in self.parameters()]).sum()
        else:
            loss = share.weight * self.loss(share.batch)
        self.log("train/loss", loss, prog_bar=True, sync_dist=True)
        return loss

    def validation_step(self, batch: Batch | None) -> Results:
        """Evaluate a batch, and keep its results."""
        self._own.append({} if batch is None else self.evaluate(batch))
        return self._own[-1]

    test_step = predict_step = validation_step

    def on_test_epoch_start(self) -> None:
        """Forget the last evaluation's results."""
        self._own: list[Results] = []
        self._all: list[Results] | None = None

    on_validation_epoch_start = on_predict_epoch_start = on_test_epoch_start

    @overload
    def gathered(self, name: ResultName[Item]) -> list[Item]: ...

    @overload
    def gathered(self, name: str) -> list[Any]: ...

    def gathered(self, name: str) -> list[Any]:
        """All that `evaluate` gave under a name for the whole split, in one process's order.

        Every process must ask, even if only one uses the answer.

        Raises:
            SociolectError: If `evaluate` gave nothing under that name.
        """
        found = self.gathered_if_any(ResultName[Any](name))
        if (names := {key for results in self._all or () for key in results}) and name not in names:
            raise SociolectError(
                f'{type(self).__name__}.evaluate gives no "{name}". '
                f"It gives: {listed(sorted(names))}."
            )
        return found

    def gathered_if_any(self, name: ResultName[Item]) -> list[Item]:
        """As `gathered`, but empty if `evaluate` gave nothing under the name."""
        if self._all is None:
            shards = [self._own] * self.trainer.world_size
            if len(shards) > 1:
                distributed.all_gather_object(shards, self._own)
            self._all = [results for turn in zip(*shards, strict=True) for results in turn]
        return [item for results in self._all for item in results.get(name, [])]

    def log_scores(self, scores: Mapping[str, SupportsFloat]) -> None:
        """Log the split's scores, which every process has. `score` picks the best checkpoint."""
        part = "test" if self.trainer.testing else "val"
        for name, score in scores.items():
            self.log(f"{part}/{name}", float(score), prog_bar=name == "score", sync_dist=True)

    def log_fit_score(self, score: SupportsFloat, majority_p: float) -> None:
        """Log the score that picks the best checkpoint, and its p against the majority class.

        A fit has failed if the best checkpoint's p is not significant.
        """
        self.log_scores({"score": score, "majority_p": majority_p})

    def log_mean(self, score: str, name: ResultName[float]) -> None:
        """Log the mean of some results, if `evaluate` gave any."""
        if found := self.gathered_if_any(name):
            self.log_scores({score: fmean(found)})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Add what `open_run` needs to make this model and its data again."""
        checkpoint.update(
            describe_origin(self, getattr(attached_trainer(self), "datamodule", None))
        )


def hardware_of(trainer: Trainer) -> Hardware:
    """A trainer's device and precision."""
    return Hardware(trainer.strategy.root_device, trainer.precision)


def _layer_methods(model: nn.Module) -> Iterator[tuple[nn.Module, str]]:
    """The repeated layers, which share one compiled graph, and the methods that run them."""
    for layer in model.modules():
        if isinstance(layer, GradientCheckpointingLayer):
            yield layer, "forward"
        elif isinstance(layer, RoutedBlock):
            yield from ((layer, "encode"), (layer, "decode"))


def adamw(
    trainer: Trainer, parameters: Iterable[Any], rate: float, decay: float, scheduled: bool = True
) -> OptimizerLRScheduler:
    """AdamW; if scheduled, with a short warm-up and then a linear fall to zero."""
    # Lightning can't clip gradients for a fused optimizer under mixed precision.
    # False, unlike None, would turn off the `foreach` kernels too.
    fused = None if "mixed" in trainer.precision else True
    optimizer = torch.optim.AdamW(parameters, lr=rate, weight_decay=decay, fused=fused)
    if not scheduled:
        return optimizer
    steps = int(trainer.estimated_stepping_batches)
    schedule = get_linear_schedule_with_warmup(optimizer, int(_WARM_UP * steps), steps)
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
