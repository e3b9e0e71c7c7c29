"""Go on from an earlier model: resume the same job, or start a new one from its weights."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from jsonargparse import Namespace
from lightning import LightningDataModule, LightningModule

from datamodules import PromptedData, ShardedData
from lightning_modules import ShardedModule
from sociolect.errors import SociolectError, command_line, listed
from sociolect.formats import knows_its_words
from sociolect.inference.restore import adopt_hyperparameters, restore
from sociolect.runs.checkpoints import read_checkpoint
from sociolect.runs.saved import Saved
from sociolect.training.settings import TrainerSettings
from sociolect.user_code import import_named


def another_job(saved: Saved, changes: Sequence[str]) -> SociolectError:
    """The refusal to resume with other data or settings."""
    source = saved.run.folder if saved.run else saved.checkpoint
    return SociolectError(
        f"resuming is for the same job, and this has another {listed(changes)} than {source}. "
        "To train on from its weights in a new run, give your settings after:\n  "
        + command_line("sociolect", "fit", "--init_from", source)
    )


def refuse_other_hyperparameters(settings: TrainerSettings, checkpoint: dict[str, Any]) -> None:
    """Refuse to resume with settings that the checkpoint's own would silently replace."""
    given, stored = settings.values.model.get("init_args") or {}, checkpoint.get("hyper_parameters")
    if changes := [f"model.{n}" for n, own in (stored or {}).items() if given.get(n, own) != own]:
        assert settings.saved is not None
        raise another_job(settings.saved, changes)


def require_optimizer_state(saved: Saved, checkpoint: dict[str, Any]) -> None:
    """Refuse to resume from a checkpoint that has only the weights, as `best.ckpt` does."""
    if "optimizer_states" in checkpoint:
        return
    advice = "Start a new run from these weights:"
    if saved.run and saved.run.last.exists():
        advice = "Resume its run with --ckpt_path=last, or start a new run from these weights:"
    raise SociolectError(
        f"{saved.checkpoint} has no optimizer state, so a fit can't resume from it. {advice}\n  "
        + command_line("sociolect", "fit", "--init_from", saved.checkpoint)
    )


def adopt_architecture(model_settings: Namespace, start: Saved) -> None:
    """Take the settings that the weights' shapes depend on. The others stay the user's."""
    theirs = import_named(start.settings()["model"]["class_path"], "init_from")
    if not issubclass(ours := import_named(model_settings.class_path, "model"), theirs):
        raise SociolectError(
            f"--init_from: {start.folder} has a {theirs.__name__}, and this recipe a "
            f"{ours.__name__}."
        )
    stored = read_checkpoint(start.checkpoint).get("hyper_parameters", {})
    fixed = {name: stored[name] for name in getattr(ours, "architecture", ()) if name in stored}
    adopt_hyperparameters(model_settings, {"hyper_parameters": fixed})


def mark_inherited_split(data: PromptedData, source: Saved | None) -> None:
    """Tell the data whether its `data.split` is a trained model's, or one that the user gives."""
    if source:
        with suppress(SociolectError):  # a lone checkpoint may not hold its settings
            trained_with = source.settings()["data"].get("init_args", {})
            data.split_is_inherited = data.split == trained_with.get("split")


def take_weights(
    model: LightningModule, data: LightningDataModule, checkpoint: dict[str, Any]
) -> None:
    """Give a new model a checkpoint's weights, and nothing of its optimizer."""
    try:
        if isinstance(model, ShardedModule):
            model.start_from(data, checkpoint)
        else:
            model.load_state_dict(checkpoint["state_dict"])
    except RuntimeError as error:
        problem = " ".join(str(error).split())[:300]
        raise SociolectError(f"--init_from: the weights don't fit the model: {problem}") from error


def state_with_content(saved: Saved, checkpoint: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint's state of its data, which knows its conversations by their words if it can.

    If it has only their names, the run's own corpus is read, provided that it is still there.
    """
    state: dict[str, Any] = checkpoint.get(checkpoint["data_key"], {})
    if knows_its_words(state):
        return state
    data = data_as_trained(saved)
    return data.state_dict() if data else state


def data_as_trained(saved: Saved) -> ShardedData | None:
    """Read and divide a model's own corpus, if that is still there and unchanged."""
    fingerprint = saved.data_fingerprint()
    if not fingerprint:
        return None
    with suppress(SociolectError):
        data = restore(saved)[1]
        if isinstance(data, ShardedData) and data.fingerprint == fingerprint:
            data.setup("validate")
            return data
    return None
