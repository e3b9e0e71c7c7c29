"""Continue from a saved model: resume its fit, or start a new fit from its weights."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from jsonargparse import Namespace
from lightning import LightningDataModule, LightningModule

from datamodules import PromptedData, ShardedData
from lightning_modules import ShardedModule
from sociolect.errors import SociolectError, command_line, format_list
from sociolect.formats import has_training_text_hashes
from sociolect.inference.restore import adopt_hyperparameters, restore
from sociolect.runs.checkpoints import Checkpoint, read_checkpoint
from sociolect.runs.saved import SavedModel
from sociolect.user_code import import_named

_MAX_ERROR_LENGTH = 300  # PyTorch's message lists every weight that doesn't fit


def cannot_resume_error(saved: SavedModel, changes: Sequence[str]) -> SociolectError:
    """Return the error for an attempt to resume a fit with different data or settings."""
    source = saved.run.folder if saved.run else saved.checkpoint
    return SociolectError(
        "a fit can resume only with the same data and settings, and this has another "
        f"{format_list(changes)} than {source}. To start a new run from its weights, add your "
        "settings "
        "to:\n  " + command_line("sociolect", "fit", "--init_from", source)
    )


def check_same_hyperparameters(
    model_settings: Namespace, saved: SavedModel, checkpoint: Checkpoint
) -> None:
    """Raise an error if resuming would silently replace model settings by the checkpoint's."""
    init_args = model_settings.get("init_args") or {}
    hyperparameters = checkpoint.get("hyper_parameters") or {}
    changes = [
        f"model.{name}"
        for name, stored_value in hyperparameters.items()
        if init_args.get(name, stored_value) != stored_value
    ]
    if changes:
        raise cannot_resume_error(saved, changes)


def check_optimizer_state(saved: SavedModel, checkpoint: Checkpoint) -> None:
    """Raise an error if a checkpoint to resume has no optimizer state, as `best.ckpt` has none."""
    if "optimizer_states" in checkpoint:
        return
    advice = "Start a new run from these weights:"
    if saved.run and saved.run.last_checkpoint.exists():
        advice = "Resume its run with --ckpt_path=last, or start a new run from these weights:"
    raise SociolectError(
        f"{saved.checkpoint} has no optimizer state, so a fit can't resume from it. {advice}\n  "
        + command_line("sociolect", "fit", "--init_from", saved.checkpoint)
    )


def adopt_architecture(model_settings: Namespace, source: SavedModel) -> None:
    """Copy from a source model the settings that fix its weights' shapes, and leave the others."""
    source_class = import_named(source.settings()["model"]["class_path"], "init_from")
    model_class = import_named(model_settings.class_path, "model")
    if not issubclass(model_class, source_class):
        raise SociolectError(
            f"--init_from: {source.folder} has a {source_class.__name__}, and this recipe a "
            f"{model_class.__name__}."
        )
    hyperparameters = read_checkpoint(source.checkpoint).get("hyper_parameters", {})
    architecture = {
        name: hyperparameters[name]
        for name in getattr(model_class, "architecture", ())
        if name in hyperparameters
    }
    adopt_hyperparameters(model_settings, {"hyper_parameters": architecture})


def mark_inherited_split(data: PromptedData, source: SavedModel) -> None:
    """Set `data.split_is_inherited`: whether `data.split` equals the saved model's own setting."""
    with suppress(SociolectError):  # a lone checkpoint may not hold its settings
        training_settings = source.settings()["data"].get("init_args", {})
        data.split_is_inherited = data.split == training_settings.get("split")


def load_initial_weights(
    model: LightningModule, data: LightningDataModule, checkpoint: Checkpoint
) -> None:
    """Load a checkpoint's weights into a new model, without its optimizer state."""
    try:
        if isinstance(model, ShardedModule):
            model.start_from(data, checkpoint)
        else:
            model.load_state_dict(checkpoint["state_dict"])
    except RuntimeError as error:
        problem = " ".join(str(error).split())[:_MAX_ERROR_LENGTH]
        raise SociolectError(f"--init_from: the weights don't fit the model: {problem}") from error


def data_state_with_hashes(saved: SavedModel, checkpoint: Checkpoint) -> dict[str, Any]:
    """Return a checkpoint's DataModule state, with hashes of its conversations if possible.

    If the state has only the conversations' names, the training corpus is read to compute the
    hashes, provided that it is still there.
    """
    state: dict[str, Any] = checkpoint.get(checkpoint["data_key"], {})
    if has_training_text_hashes(state):
        return state
    data = load_training_data(saved)
    return data.state_dict() if data else state


def load_training_data(saved: SavedModel) -> ShardedData | None:
    """Read and split the corpus that a model was trained on, or return None if it has changed."""
    fingerprint = saved.data_fingerprint()
    if not fingerprint:
        return None
    with suppress(SociolectError):  # the corpus may be gone
        _, data = restore(saved)
        if isinstance(data, ShardedData) and data.fingerprint == fingerprint:
            data.setup("validate")
            return data
    return None
