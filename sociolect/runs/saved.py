"""Find a trained model: in a run folder, a lone checkpoint, an export or a hub repository."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sociolect.errors import SociolectError
from sociolect.folders import read_yaml
from sociolect.runs.checkpoints import MANIFEST, SETTINGS, WEIGHTS, is_export, read_checkpoint
from sociolect.runs.folder import RunFolder
from sociolect.runs.tasks import OWN, TASKS, Task

_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@([\w./-]+))?")


@dataclass(frozen=True)
class Saved:
    """A checkpoint or an export's weights file, and the run folder that it lies in, if any."""

    checkpoint: Path
    run: RunFolder | None = None

    @classmethod
    def at(cls, checkpoint: Path) -> "Saved":
        """The model in a file."""
        above = Path(os.path.normpath(checkpoint / ".." / ".."))
        inside = checkpoint.absolute().parent.name == "checkpoints"
        return cls(checkpoint, RunFolder.open(above) if inside else None)

    @property
    def exported(self) -> bool:
        """Whether it is an export, which has no optimizer state and no split."""
        return self.checkpoint.name == WEIGHTS

    @property
    def folder(self) -> Path:
        """The run folder, or else the folder that holds the file."""
        return self.run.folder if self.run else self.checkpoint.parent

    @property
    def task(self) -> Task:
        """The kind of model."""
        if self.run:
            return self.run.task
        return TASKS.get(read_checkpoint(self.checkpoint)["task"], OWN)

    def data_fingerprint(self) -> str | None:
        """The fingerprint of the data that it was trained on, if that is on record."""
        if self.run:
            return self.run.facts().get("data")
        fingerprint: str | None = read_checkpoint(self.checkpoint)["fingerprint"]
        return fingerprint

    def validated(self) -> dict[str, float]:
        """The choices of its run's latest validation, as entries for its checkpoint."""
        found = self.run.metrics().get("validate", {}) if self.run else {}
        return {name: found[name] for name in ("natural_strength",) if name in found}

    def settings(self) -> dict[str, Any]:
        """The `class_path` and the `init_args` of its `model` and of its `data`."""
        if self.run or self.exported:
            return self._settings_file(self.folder / SETTINGS)
        if not (settings := read_checkpoint(self.checkpoint)["settings"]):
            raise SociolectError(
                f"{self.checkpoint} doesn't hold its settings. Put it back into its run folder, or "
                "name its recipe too: sociolect test --config RECIPE --ckpt_path FILE."
            )
        return dict(settings)

    def _settings_file(self, path: Path) -> dict[str, Any]:
        stored = read_yaml(path)
        settings = {name: stored.get(name, {}) for name in ("model", "data")}
        if not all(own and isinstance(own, dict) for own in settings.values()):
            raise SociolectError(f"{path} is damaged: it needs a model and data.")
        if self.exported:  # it may be a stranger's, and a format names a function to call
            settings["data"].get("init_args", {}).pop("format", None)
        return settings


def model_in(path: Path) -> Saved | None:
    """The model that a path holds if it is a checkpoint or an export, and not a run or a recipe."""
    if path.suffix == ".ckpt":
        return Saved.at(path)
    folder = path.parent if path.name in (WEIGHTS, SETTINGS) else path
    return Saved(folder / WEIGHTS) if is_export(folder) else None


def find_saved(source: str | os.PathLike[str]) -> Saved:
    """Find a model that a user names or has opened. A local name goes before a repository's."""
    if isinstance(opened := getattr(source, "saved", None), Saved):
        return opened
    path = Path(source).expanduser()
    named = isinstance(source, str) and _REPOSITORY.fullmatch(source)
    if named and not path.parent.exists() and path.suffix != ".ckpt" and path.parts[0] != "runs":
        path = _download(*named.groups())
    if found := model_in(path):
        return found
    if not RunFolder.open(path):  # perhaps a plain Trainer's folder
        files = [*path.glob("*.ckpt"), *path.glob("checkpoints/*.ckpt")]
        if len(files) > 1:
            raise SociolectError(f"{path} has several checkpoints. Name one, as {min(files)}.")
        if files:
            return Saved.at(files[0])
    run = RunFolder.find(path)
    return Saved(run.best, run)


def _download(repository: str, revision: str | None) -> Path:
    """An export's files, from the Hugging Face cache or hub. No other file is fetched."""
    from huggingface_hub import hf_hub_download

    try:
        folder = Path(hf_hub_download(repository, MANIFEST, revision=revision)).parent
        for name in (SETTINGS, WEIGHTS):  # of the same commit as the manifest
            hf_hub_download(repository, name, revision=folder.name)
    except Exception as error:  # the hub's client and its HTTP library each raise their own
        raise SociolectError(
            f"{repository} is not a run folder here, and the hub gives no export of that name: "
            f"{str(error).strip().splitlines()[0]}"
        ) from error
    return folder
