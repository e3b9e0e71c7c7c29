"""Rebuild a trained model and its data module from a run's settings and checkpoint."""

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
from sociolect.runs.recipes import BriefParser, shorten_config_errors
from sociolect.runs.saved import SavedModel
from sociolect.runs.tasks import Task

log = logging.getLogger(__name__)

_MAX_PROBLEM_LENGTH = 200  # characters; PyTorch lists every weight that doesn't fit


@quiet_libraries()
def restore(saved: SavedModel, device: str = "cpu") -> tuple[LightningModule, LightningDataModule]:
    """Load a saved model onto a device, in evaluation mode, and return it with its data module.

    The data module gets the checkpoint's state, but reads no corpus.
    """
    hardware = Hardware.for_inference(device)
    checkpoint = read_checkpoint(saved.checkpoint) | saved.values_tuned_on_validation()
    parser = BriefParser()
    parser.add_subclass_arguments(LightningModule, "model", fail_untyped=False)
    parser.add_subclass_arguments(LightningDataModule, "data", fail_untyped=False)
    with shorten_config_errors():
        settings = parser.parse_object(saved.settings())
        adopt_hyperparameters(settings.model, checkpoint)
        instances = parser.instantiate(settings)
    model = instances.model
    data = instances.data
    restore_data(data, checkpoint)
    if isinstance(model, ShardedModule):
        model.hardware = hardware
        model.prepare(data, checkpoint)
    else:
        model.on_load_checkpoint(checkpoint)
    try:
        model.load_state_dict(checkpoint["state_dict"])
    except RuntimeError as error:
        _heading, first_problem, *_ = str(error).splitlines()
        problem = first_problem.strip()[:_MAX_PROBLEM_LENGTH]
        raise SociolectError(f"{saved.checkpoint} doesn't fit its model: {problem}") from error
    return model.to(hardware.device).eval(), data


def require_task(saved: SavedModel, task: Task) -> SavedModel:
    """Return `saved` unchanged, or raise if it is a model for another task."""
    if saved.task is not task:
        raise SociolectError(
            f"{saved.folder} is not a {task.model_noun}'s run. Fit a {task.recipes} recipe."
        )
    return saved


def adopt_hyperparameters(model_settings: Namespace, checkpoint: dict[str, Any]) -> None:
    """Override a model's settings with its checkpoint's, as Lightning does, but with a warning."""
    arguments = model_settings.get("init_args") or {}
    for name, value in checkpoint.get("hyper_parameters", {}).items():
        if name in arguments and arguments[name] != value:
            log.warning(f"model.{name} is the checkpoint's {value}, not {arguments[name]}.")
            arguments[name] = value


def restore_data(data: LightningDataModule, checkpoint: dict[str, Any]) -> None:
    """Load a data module's state, with its split, and remove that state from the checkpoint.

    A trainer would load it only after `setup`, by when the corpus has been split afresh.
    """
    class_name = checkpoint["data_key"]
    is_built_in = class_name in datamodules.__all__
    if is_built_in and not isinstance(data, getattr(datamodules, class_name)):
        raise SociolectError(
            f"the checkpoint was trained with {class_name}, but data is a {type(data).__name__}. "
            "Use the run's own config.yaml."
        )
    if isinstance(data, ShardedData) and class_name in checkpoint:
        data.load_state_dict(checkpoint.pop(class_name))
