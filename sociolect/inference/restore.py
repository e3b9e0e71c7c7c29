"""Make a saved model and its data again."""

import logging
from typing import Any

from jsonargparse import Namespace
from lightning import LightningDataModule, LightningModule

import datamodules
from datamodules import ShardedData
from lightning_modules import ShardedModule
from sociolect.errors import SociolectError
from sociolect.hardware import Hardware
from sociolect.messages import quiet_libraries
from sociolect.runs.checkpoints import read_checkpoint
from sociolect.runs.recipes import BriefParser, config_errors
from sociolect.runs.saved import Saved
from sociolect.runs.tasks import Task

log = logging.getLogger(__name__)


@quiet_libraries()
def restore(saved: Saved, device: str = "cpu") -> tuple[LightningModule, LightningDataModule]:
    """A model with its weights, on a device and set to evaluate, and its data, which isn't read."""
    hardware = Hardware.for_inference(device)
    checkpoint, parser = read_checkpoint(saved.checkpoint) | saved.validated(), BriefParser()
    parser.add_subclass_arguments(LightningModule, "model", fail_untyped=False)
    parser.add_subclass_arguments(LightningDataModule, "data", fail_untyped=False)
    with config_errors():
        settings = parser.parse_object(saved.settings())
        adopt_hyperparameters(settings.model, checkpoint)
        built = parser.instantiate(settings)
    model, data = built.model, built.data
    restore_data(data, checkpoint)
    if isinstance(model, ShardedModule):
        model.hardware = hardware
        model.prepare(data, checkpoint)
    else:
        model.on_load_checkpoint(checkpoint)
    try:
        model.load_state_dict(checkpoint["state_dict"])
    except RuntimeError as error:
        problem = str(error).splitlines()[1].strip()[:200]
        raise SociolectError(f"{saved.checkpoint} doesn't fit its model: {problem}") from error
    return model.to(hardware.device).eval(), data


def require(saved: Saved, task: Task) -> Saved:
    """Return a saved model, once it is known to be of some task."""
    if saved.task is not task:
        raise SociolectError(
            f"{saved.folder} is not a {task.subject}'s run. Fit a {task.recipes} recipe."
        )
    return saved


def adopt_hyperparameters(model_settings: Namespace, checkpoint: dict[str, Any]) -> None:
    """Let a checkpoint's hyperparameters win over the settings, as Lightning does, but say so."""
    given = model_settings.get("init_args") or {}
    for name, value in checkpoint.get("hyper_parameters", {}).items():
        if name in given and given[name] != value:
            log.warning(f"model.{name} is the checkpoint's {value}, not {given[name]}.")
            given[name] = value


def restore_data(data: LightningDataModule, checkpoint: dict[str, Any]) -> None:
    """Move a checkpoint's state of the data, with its split, into a `ShardedData`.

    A trainer would do so only after `setup`, by when the corpus has been divided afresh.
    """
    trained = checkpoint["data_key"]
    if trained in datamodules.__all__ and not isinstance(data, getattr(datamodules, trained)):
        raise SociolectError(
            f"the checkpoint was trained with {trained}, but data is a {type(data).__name__}. "
            "Use the run's own config.yaml."
        )
    if isinstance(data, ShardedData) and trained in checkpoint:
        data.load_state_dict(checkpoint.pop(trained))
