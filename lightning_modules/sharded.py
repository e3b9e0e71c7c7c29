"""The base class of every model, which makes results independent of the number of processes."""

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
from datamodules.sharded import require_datamodule, require_trainer_datamodule
from sociolect.codeswitch.evaluation.predictions import Prediction
from sociolect.errors import SociolectError, format_list
from sociolect.generation.reply_model import Answer
from sociolect.generation.routed.network import RoutedBlock
from sociolect.hardware import Hardware, compile_for_training
from sociolect.private_names import attached_trainer
from sociolect.runs.checkpoints import LibraryWeights, task_and_settings_entries
from sociolect.runs.recipes import constructor_settings
from sociolect.runs.tasks import CUSTOM_TASK, Task

Item = TypeVar("Item")
Batch = TypeVar("Batch", default=Any)
Data = TypeVar("Data", bound=LightningDataModule, default=Any)
Results = dict[str, list[Any]]  # what `evaluate` returns: a list of items for each `ResultName`
ParameterGroup = dict[str, Any]  # as a PyTorch optimizer takes it

_DEFAULT_LEARNING_RATE = 1e-3
_WARM_UP_FRACTION = 0.06  # of a fit's steps


class ResultName(str, Generic[Item]):
    """A key for one list in a model's evaluation results, typed by the items in that list.

    It tells a type checker what `ShardedModule.gathered` returns for the key.
    """


class Guess(NamedTuple):
    """A style classifier's prediction for one document, which is several replies joined together.

    Attributes:
        document: The document's number.
        style: The index of its true style.
        predicted: The index of the likeliest style.
        probability: The probability of the likeliest style.
    """

    document: int
    style: int
    predicted: int
    probability: float


PREDICTIONS = ResultName[Prediction]("predictions")  # from a switch model, for each boundary
ANSWERS = ResultName[Answer]("answers")  # from a generator, for each post and style
OTHER_STRENGTHS = ResultName[Answer]("other strengths")  # from a generator, at data.strengths
LOSSES = ResultName[float]("losses")  # for each example
GUESSES = ResultName[Guess]("guesses")  # from a style classifier, for each document


class ShardedModule(LightningModule, Generic[Batch, Data]):
    """The base class of models whose results don't depend on the number of processes.

    Each process trains on its own micro-batches of an optimizer step, and the evaluation results of
    all the processes are scored together.

    A subclass defines `loss` and `evaluate`, and at the end of each validation and test passes its
    scores to `log_scores`. Its batches come from `TrainingBatches` and `EvaluationBatches`.

    Attributes:
        data_class: The class of DataModule that the model needs.
        task: The model's row in the table of tasks, which says what a run of it can do.
        architecture: The hyperparameters that a fit with `init_from` takes with the weights.
        construction: The class path and the constructor's arguments, or None if a recipe could
            not hold them.
        hardware: The device and precision. A run sets this before `prepare`, and a plain Trainer
            in `setup`.
        compiles: Whether a fit compiles the network's layers with `torch.compile`.
    """

    data_class: ClassVar[type[LightningDataModule]] = LightningDataModule
    task: ClassVar[Task] = CUSTOM_TASK
    architecture: ClassVar[tuple[str, ...]] = ()
    hardware = Hardware()
    compiles = False
    takes_shares = True  # tells the loaders to give `Share`s, and None where no example is left
    construction: dict[str, Any] | None

    def __new__(cls, *arguments: object, **keywords: object) -> Self:
        """Record the constructor's arguments, so that a checkpoint can rebuild this model."""
        instance = super().__new__(cls)
        instance.construction = constructor_settings(cls, arguments, keywords)
        return instance

    def __init__(self) -> None:
        super().__init__()
        self._compiled_methods: list[tuple[nn.Module, str]] = []
        # Each holds the results of one evaluation, batch by batch.
        self._local_results: list[Results] = []
        self._gathered_results: list[Results] | None = None

    def loss(self, batch: Batch) -> Tensor:
        """Return a training batch's mean loss. A subclass must define this."""
        raise NotImplementedError(f"{type(self).__name__} needs a loss method.")

    def evaluate(self, batch: Batch) -> Results:
        """Return a batch's results as lists by name, for `gathered`. A subclass must define this.

        Any tensors in the results must be on the CPU.
        """
        raise NotImplementedError(f"{type(self).__name__} needs an evaluate method.")

    def describe_input(self, batch: Batch) -> str:
        """Return a training batch's first example as text for TensorBoard, or "" to show none."""
        return ""

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """Return AdamW, at the model's `learning_rate` hyperparameter if it has one."""
        learning_rate = self.hparams.get("learning_rate", _DEFAULT_LEARNING_RATE)
        return torch.optim.AdamW(self.parameters(), learning_rate)

    def prepare(self, data: Data, checkpoint: dict[str, Any] | None) -> None:
        """Do any setup that may be slow or may fail, before a run makes its folder or processes.

        Given a checkpoint, build the network that its weights fit. In that case, the data may not
        have been set up.
        """
        if checkpoint:
            self.on_load_checkpoint(checkpoint)

    def start_from(self, data: Data, checkpoint: dict[str, Any]) -> None:
        """Load another model's weights for a new fit, for `init_from`.

        It is called in place of `prepare`, after the data has been set up.
        """
        self.prepare(data, checkpoint)
        self.load_state_dict(checkpoint["state_dict"])

    def check_data(self, data: object) -> None:
        """Raise if a DataModule is not an instance of `data_class`."""
        require_datamodule(data, self.data_class, self)

    @property
    def datamodule(self) -> Data:
        """Return the trainer's DataModule."""
        return cast(Data, require_trainer_datamodule(self.trainer, self.data_class, self))

    @property
    def fitting(self) -> bool:
        """Return whether the trainer is running `fit`, which includes the fit's validations."""
        return self.trainer.state.fn == "fit"

    def setup(self, stage: str) -> None:
        """Check the class of the trainer's DataModule, and note its device and precision."""
        self.check_data(getattr(self.trainer, "datamodule", None))
        self.hardware = trainer_hardware(self.trainer)

    def on_fit_start(self) -> None:
        """Compile the network's repeated layers, if `compiles` is set."""
        self._compiled_methods = []
        if not self.compiles:
            return
        self._compiled_methods = list(_compilable_methods(self))
        if not self._compiled_methods:
            raise SociolectError("model.compile: this network has no layers that can be compiled.")
        for layer, method_name in self._compiled_methods:
            compile_for_training(layer, method_name)

    def on_fit_end(self) -> None:
        """Remove the compiled methods, so that the network can be copied."""
        for layer, method_name in self._compiled_methods:
            delattr(layer, method_name)

    def write_library_files(self, folder: Path) -> LibraryWeights:
        """Write the files that other libraries need into an exported model's folder.

        Returns how the weights must be renamed or added to for those libraries. By default, no file
        is written and the weights are unchanged.
        """
        return LibraryWeights()

    def library_usage_markdown(self, data: Data) -> str:
        """Return Markdown for the model card on how other libraries open the export.

        In the text, `{repository}` stands for the export's name.
        """
        return ""

    def training_step(self, share: Share) -> Tensor:
        """Return a micro-batch's loss, weighted so that micro-batches average to the step's loss.

        The step is one optimizer step, over all processes and gradient accumulation.
        """
        if not isinstance(share, Share):
            raise SociolectError(
                f"for a {type(self).__name__}, train_dataloader must return TrainingBatches."
            )
        if self.device.type == "cpu":
            # `torch.manual_seed` would spend milliseconds on absent GPUs.
            torch.default_generator.manual_seed(share.seed)
        else:
            torch.manual_seed(share.seed)
        if share.batch is None:
            # The other processes wait for a gradient of every parameter, so give them zeros.
            first_weights = [parameter.flatten()[0] for parameter in self.parameters()]
            loss = 0 * torch.stack(first_weights).sum()
        else:
            loss = share.weight * self.loss(share.batch)
        self.log("train/loss", loss, prog_bar=True, sync_dist=True)
        return loss

    def validation_step(self, batch: Batch | None) -> Results:
        """Evaluate a batch, and keep its results for `gathered`."""
        results = {} if batch is None else self.evaluate(batch)
        self._local_results.append(results)
        return results

    test_step = validation_step
    predict_step = validation_step

    def on_validation_epoch_start(self) -> None:
        """Forget the previous evaluation's results."""
        self._local_results = []
        self._gathered_results = None

    on_test_epoch_start = on_validation_epoch_start
    on_predict_epoch_start = on_validation_epoch_start

    @overload
    def gathered(self, name: ResultName[Item]) -> list[Item]: ...

    @overload
    def gathered(self, name: str) -> list[Any]: ...

    def gathered(self, name: str) -> list[Any]:
        """Return all that `evaluate` gave under a name, over every batch and every process.

        The order is the one that a single process would give. Every process must call this, even
        if only one uses the answer.

        Raises:
            SociolectError: If `evaluate` gave nothing under that name.
        """
        known_names = {key for results in self._gather_results() for key in results}
        if known_names and name not in known_names:
            raise SociolectError(
                f'{type(self).__name__}.evaluate gives no "{name}". '
                f"It gives: {format_list(sorted(known_names))}."
            )
        return self.gathered_if_any(ResultName(name))

    def gathered_if_any(self, name: ResultName[Item]) -> list[Item]:
        """Return what `evaluate` gave under `name` in all processes, or [] if it gave nothing."""
        return [item for results in self._gather_results() for item in results.get(name, [])]

    def _gather_results(self) -> list[Results]:
        """Return every batch's results from every process. They are exchanged only once."""
        if self._gathered_results is None:
            results_by_process = [self._local_results] * self.trainer.world_size
            if self.trainer.world_size > 1:
                distributed.all_gather_object(results_by_process, self._local_results)
            # The processes took the batches in turn, so interleaving restores their order.
            self._gathered_results = []
            for simultaneous_results in zip(*results_by_process, strict=True):
                self._gathered_results += simultaneous_results
        return self._gathered_results

    def log_scores(self, scores: Mapping[str, SupportsFloat]) -> None:
        """Log scores under `val/` or `test/`. The one named `score` picks the best checkpoint.

        Every process must call this with the same scores.
        """
        part = "test" if self.trainer.testing else "val"
        for name, score in scores.items():
            self.log(f"{part}/{name}", float(score), prog_bar=name == "score", sync_dist=True)

    def log_fit_score(self, score: SupportsFloat, majority_p: float) -> None:
        """Log the score that picks the best checkpoint, and its p-value against the majority class.

        A fit counts as failed if its best checkpoint's p-value is not significant.
        """
        self.log_scores({"score": score, "majority_p": majority_p})

    def log_mean(self, score_name: str, result_name: ResultName[float]) -> None:
        """Log as `score_name` the mean of any values that `evaluate` gave under `result_name`."""
        values = self.gathered_if_any(result_name)
        if values:
            self.log_scores({score_name: fmean(values)})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Store what `open_run` needs to rebuild this model and its DataModule."""
        data = getattr(attached_trainer(self), "datamodule", None)
        checkpoint.update(task_and_settings_entries(self, data))


def trainer_hardware(trainer: Trainer) -> Hardware:
    """Return a trainer's device and precision."""
    return Hardware(trainer.strategy.root_device, trainer.precision)


def _compilable_methods(model: nn.Module) -> Iterator[tuple[nn.Module, str]]:
    """Yield each of a model's repeated layers with the name of a method that runs it.

    Such layers share one compiled graph.
    """
    for layer in model.modules():
        if isinstance(layer, GradientCheckpointingLayer):
            yield layer, "forward"
        elif isinstance(layer, RoutedBlock):
            yield layer, "encode"
            yield layer, "decode"


def trainable_parameters(module: nn.Module) -> list[nn.Parameter]:
    """Return the parameters of a module that aren't frozen."""
    return [parameter for parameter in module.parameters() if parameter.requires_grad]


def configure_adamw(
    trainer: Trainer,
    groups: Iterable[ParameterGroup],
    *,
    learning_rate: float,
    weight_decay: float,
    linear_schedule: bool = True,
) -> OptimizerLRScheduler:
    """Return AdamW, by default with a short warm-up and then a linear decay of its rate to zero."""
    # Lightning can't clip gradients for a fused optimizer under mixed precision.
    # False, unlike None, would turn off the `foreach` kernels too.
    fused = None if "mixed" in trainer.precision else True
    optimizer = torch.optim.AdamW(groups, lr=learning_rate, weight_decay=weight_decay, fused=fused)
    if not linear_schedule:
        return optimizer
    total_steps = int(trainer.estimated_stepping_batches)
    warm_up_steps = int(_WARM_UP_FRACTION * total_steps)
    schedule = get_linear_schedule_with_warmup(optimizer, warm_up_steps, total_steps)
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
