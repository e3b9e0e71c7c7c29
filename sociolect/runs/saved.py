"""Find a trained model: in a run folder, a lone checkpoint, an export or a hub repository."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from sociolect.errors import SociolectError
from sociolect.folders import read_yaml
from sociolect.runs.checkpoints import (
    EXPORT_MANIFEST_FILE,
    EXPORT_SETTINGS_FILE,
    EXPORT_WEIGHTS_FILE,
    is_export,
    read_checkpoint,
)
from sociolect.runs.folder import RunFolder
from sociolect.runs.recipes import Settings
from sociolect.runs.tasks import CUSTOM_TASK, TASKS, Task

_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?:@(?P<revision>[\w./-]+))?")


@dataclass(frozen=True)
class SavedModel:
    """The location of a trained model's files on the disk.

    Attributes:
        checkpoint: A checkpoint, or the weights file of a model saved by `sociolect export`.
        run: The run folder that holds that file, if any.
    """

    checkpoint: Path
    run: RunFolder | None = None

    @classmethod
    def at(cls, checkpoint: Path) -> "SavedModel":
        """Return a `SavedModel` for a checkpoint's path, with the run folder that holds it, if any.

        A run is found only if the file is in that run's `checkpoints/` folder.
        """
        if checkpoint.absolute().parent.name != "checkpoints":
            return cls(checkpoint)
        run_folder = Path(os.path.normpath(checkpoint / ".." / ".."))
        return cls(checkpoint, RunFolder.open(run_folder))

    @property
    def exported(self) -> bool:
        """Whether the model was saved by `sociolect export`.

        Such a model has no optimizer state and no train/val/test split.
        """
        return self.checkpoint.name == EXPORT_WEIGHTS_FILE

    @property
    def folder(self) -> Path:
        """The run folder, or else the folder that holds the checkpoint."""
        return self.run.folder if self.run else self.checkpoint.parent

    @property
    def task(self) -> Task:
        """The model's `Task`: the kind of model that it is, such as a switch predictor."""
        if self.run:
            return self.run.task
        return TASKS.get(read_checkpoint(self.checkpoint)["task"], CUSTOM_TASK)

    def data_fingerprint(self) -> str | None:
        """Return the fingerprint of the model's training data, if it was recorded."""
        if self.run:
            return self.run.metadata().get("data")
        fingerprint: str | None = read_checkpoint(self.checkpoint)["fingerprint"]
        return fingerprint

    def values_tuned_on_validation(self) -> dict[str, float]:
        """Return the values that the run's latest `validate` tuned, to add to its checkpoint.

        The only one is a reply generator's `natural_strength`: the style strength at which its
        replies are as recognisable as people's. Without it, the dict is empty.
        """
        scores = self.run.metrics().get("validate", {}) if self.run else {}
        if "natural_strength" not in scores:
            return {}
        return {"natural_strength": scores["natural_strength"]}

    def settings(self) -> Settings:
        """Read the settings that rebuild the model and its DataModule, under `model` and `data`.

        Each has a `class_path` and its `init_args`.
        """
        if self.run or self.exported:
            return self._read_settings_file(self.folder / EXPORT_SETTINGS_FILE)
        settings = read_checkpoint(self.checkpoint)["settings"]
        if not settings:
            raise SociolectError(
                f"{self.checkpoint} doesn't hold its settings. Put it back into its run folder, or "
                "name its recipe too: sociolect test --config RECIPE --ckpt_path FILE."
            )
        return dict(settings)

    def _read_settings_file(self, path: Path) -> Settings:
        """Read the `model` and `data` sections of a YAML config, or raise if one is missing."""
        config = read_yaml(path)
        settings = {name: config.get(name, {}) for name in ("model", "data")}
        if not all(section and isinstance(section, dict) for section in settings.values()):
            raise SociolectError(f"{path} is damaged: it needs a model and data.")
        # An export may be untrusted, and `format` can name a Python function to import and call.
        if self.exported:
            settings["data"].get("init_args", {}).pop("format", None)
        return settings


def checkpoint_or_export(path: Path) -> SavedModel | None:
    """Return a `SavedModel` if a path is a checkpoint or an exported model, or else None.

    An exported model is a folder that `sociolect export` wrote. The path may also be its weights
    file or its settings file.
    """
    if path.suffix == ".ckpt":
        return SavedModel.at(path)
    folder = path.parent if path.name in (EXPORT_WEIGHTS_FILE, EXPORT_SETTINGS_FILE) else path
    return SavedModel(folder / EXPORT_WEIGHTS_FILE) if is_export(folder) else None


def find_saved_model(source: str | os.PathLike[str]) -> SavedModel:
    """Find a trained model, given its path, its hub repository or an opened `Run`.

    A name that could be either a local path or a repository is taken for the path.
    """
    opened = getattr(source, "saved", None)
    if isinstance(opened, SavedModel):
        return opened

    path = Path(source).expanduser()
    hub_name = _HUB_NAME.fullmatch(source) if isinstance(source, str) else None
    if hub_name and not _looks_local(path):
        path = _download_export(hub_name["repository"], hub_name["revision"])
    saved = checkpoint_or_export(path)
    if saved:
        return saved

    if not RunFolder.open(path):  # perhaps a plain Trainer's folder
        checkpoints = [*path.glob("*.ckpt"), *path.glob("checkpoints/*.ckpt")]
        if len(checkpoints) > 1:
            raise SociolectError(
                f"{path} has several checkpoints. Name one, as {min(checkpoints)}."
            )
        if checkpoints:
            return SavedModel.at(checkpoints[0])
    run = RunFolder.find(path)
    return SavedModel(run.best_checkpoint, run)


def _looks_local(path: Path) -> bool:
    """Return whether a name of the form `a/b` is meant as a path, even if no such file exists."""
    return path.parent.exists() or path.suffix == ".ckpt" or path.parts[0] == "runs"


def _download_export(repository: str, revision: str | None) -> Path:
    """Download an exported model from the Hugging Face hub or its cache, and return its folder.

    Only its manifest, settings and weights are fetched.
    """
    from huggingface_hub import hf_hub_download

    try:
        folder = Path(hf_hub_download(repository, EXPORT_MANIFEST_FILE, revision=revision)).parent
        commit = folder.name
        for name in (EXPORT_SETTINGS_FILE, EXPORT_WEIGHTS_FILE):
            hf_hub_download(repository, name, revision=commit)
    except Exception as error:  # the hub's client and its HTTP library each raise their own
        first_line = str(error).strip().splitlines()[0]
        raise SociolectError(
            f"{repository} is not a run folder here, and the hub gives no export of that name: "
            f"{first_line}"
        ) from error
    return folder
