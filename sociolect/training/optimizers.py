"""LightningCLI's `--optimizer` and `--lr_scheduler`, in place of a model's own."""

from types import MethodType
from typing import Any

from jsonargparse import Namespace
from lightning import LightningModule
from lightning.pytorch.cli import LightningCLI, instantiate_class

from sociolect.errors import SociolectError


def override_optimizers(
    model: LightningModule, optimizer: Namespace | None, scheduler: Namespace | None
) -> None:
    """Have a model use some settings' optimizer, or their schedule, which steps once an epoch.

    A given optimizer has one rate for all the weights, and none of the model's own schedule.
    """
    if not (optimizer or scheduler):
        return
    usual = model.configure_optimizers

    def configure_optimizers(self: LightningModule) -> Any:
        chosen: Any
        if optimizer:
            chosen = _made(
                "optimizer", [w for w in self.parameters() if w.requires_grad], optimizer
            )
        else:
            chosen = own["optimizer"] if isinstance(own := usual(), dict) else own
            for group in chosen.param_groups:  # its own warm-up has set the rate to 0
                group["lr"] = group.pop("initial_lr", group["lr"])
        schedule = _made("lr_scheduler", chosen, scheduler) if scheduler else None
        return LightningCLI.configure_optimizers(self, chosen, schedule)

    model.configure_optimizers = MethodType(configure_optimizers, model)  # type: ignore[method-assign]


def _made(key: str, first: Any, settings: Namespace) -> Any:
    try:
        return instantiate_class(first, settings.as_dict())
    except (TypeError, ValueError) as error:
        raise SociolectError(f"{key}: {error}") from error
