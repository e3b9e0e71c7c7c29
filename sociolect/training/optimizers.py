"""Replace a model's optimizer or schedule, for the options `--optimizer` and `--lr_scheduler`."""

from types import MethodType
from typing import Any, Literal

from jsonargparse import Namespace
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.cli import LightningCLI, instantiate_class
from torch.optim import Optimizer
from torch.optim.lr_scheduler import CyclicLR, OneCycleLR

from sociolect.errors import SociolectError
from sociolect.user_code import import_named

Interval = Literal["step", "epoch"]


def override_optimizers(
    model: LightningModule,
    optimizer_settings: Namespace | None,
    scheduler_settings: Namespace | None,
    interval: Interval | None,
) -> None:
    """Make a model use the optimizer or the scheduler that the settings name.

    Such an optimizer has one learning rate for all the weights, and the model's own schedule is
    not applied to it.

    Args:
        model: The model, whose `configure_optimizers` is replaced.
        optimizer_settings: The optimizer's `class_path` and `init_args`.
        scheduler_settings: The scheduler's `class_path` and `init_args`.
        interval: How often the scheduler steps. By default, as PyTorch documents for its class.
    """
    if interval and not scheduler_settings:
        raise SociolectError("lr_scheduler_interval is set, but there is no --lr_scheduler.")
    if not (optimizer_settings or scheduler_settings):
        return
    configure_default = model.configure_optimizers

    def configure_optimizers(self: LightningModule) -> Any:
        if optimizer_settings:
            trainable = [weights for weights in self.parameters() if weights.requires_grad]
            optimizer = _instantiate("optimizer", trainable, optimizer_settings)
        else:
            optimizer = _without_schedule(configure_default())
        if not scheduler_settings:
            return optimizer
        return _with_scheduler(self, optimizer, scheduler_settings, interval)

    model.configure_optimizers = MethodType(configure_optimizers, model)  # type: ignore[method-assign]


class CycleLengthCheck(Callback):
    """Stops a fit at its start if it has more steps than its `OneCycleLR` schedule.

    The scheduler would otherwise fail later in the fit.
    """

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Raise if the fit has more steps than its `OneCycleLR` schedule.

        This can't be checked earlier, since a resumed scheduler's length comes from the checkpoint.
        """
        for config in trainer.lr_scheduler_configs:
            if not isinstance(config.scheduler, OneCycleLR) or config.interval != "step":
                continue
            cycle_steps = config.scheduler.total_steps
            fit_steps = trainer.estimated_stepping_batches
            if cycle_steps < fit_steps:
                raise SociolectError(
                    f"lr_scheduler: the cycle has {cycle_steps:,} steps, and the fit "
                    f"{fit_steps:,}. Leave out total_steps, or shorten the fit. To train further "
                    "after a whole cycle, use --init_from."
                )


def _without_schedule(configuration: Any) -> Optimizer:
    """Return the optimizer from a result of `configure_optimizers`, reset to its peak rate."""
    optimizer: Optimizer = (
        configuration["optimizer"] if isinstance(configuration, dict) else configuration
    )
    for group in optimizer.param_groups:  # the model's own warm-up has set the rate to 0
        group["lr"] = group.pop("initial_lr", group["lr"])
    return optimizer


def _with_scheduler(
    model: LightningModule, optimizer: Optimizer, settings: Namespace, interval: Interval | None
) -> Any:
    """Build the scheduler that settings name, and return it as `configure_optimizers` must."""
    scheduler_class = import_named(settings.class_path, "lr_scheduler")
    if interval is None:
        interval = "step" if issubclass(scheduler_class, OneCycleLR | CyclicLR) else "epoch"
    if issubclass(scheduler_class, OneCycleLR):
        settings = settings.clone()
        if not (settings.init_args.total_steps or settings.init_args.epochs):
            trainer = model.trainer
            steps = trainer.estimated_stepping_batches
            settings.init_args.total_steps = steps if interval == "step" else trainer.max_epochs
    scheduler = _instantiate("lr_scheduler", optimizer, settings)
    configuration = LightningCLI.configure_optimizers(model, optimizer, scheduler)
    if isinstance(configuration, dict):  # a scheduler that monitors a score
        configuration["lr_scheduler"]["interval"] = interval
        return configuration
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": interval}}


def _instantiate(key: str, first_argument: object, settings: Namespace) -> Any:
    """Build an optimizer or a scheduler, and name its setting `key` in any error."""
    try:
        return instantiate_class(first_argument, settings.as_dict())
    except (TypeError, ValueError) as error:
        raise SociolectError(f"{key}: {error}") from error
