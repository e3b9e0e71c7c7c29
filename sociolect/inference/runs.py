"""Run folders: where they are, and what they hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any, Self

import yaml

from sociolect.errors import SociolectError
from sociolect.folders import next_folder, read_json, write_json

FORMAT = 1
_LIBRARIES = ("sociolect", "torch", "lightning", "transformers", "tokenizers", "torchmetrics")


@dataclass(frozen=True)
class Run:
    """The folder of one `fit`. Nothing in it refers to its own path, so it can be moved."""

    folder: Path

    @classmethod
    def create(cls, root: Path, facts: Mapping[str, Any]) -> Self:
        """Start the next `version_N` under `root`, and record what it is made from."""
        run = cls(next_folder(root, "version"))
        versions = {"python": python_version()} | {name: version(name) for name in _LIBRARIES}
        write_json(run.folder / "run.json", {"format": FORMAT, **facts, "versions": versions})
        return run

    @classmethod
    def open(cls, folder: Path) -> Self | None:
        """The run in a folder, or None if it holds none."""
        if not (folder / "run.json").is_file():
            return None
        if read_json(folder / "run.json").get("format") != FORMAT:
            raise SociolectError(f"{folder} was written by a newer sociolect. Upgrade to open it.")
        return cls(folder)

    @classmethod
    def find(cls, path: Path) -> Self:
        """The run that a user names, by its folder or its `config.yaml`."""
        path = path.expanduser()
        if found := cls.open(path.parent if path.is_file() else path):
            return found
        latest = cls.latest(path)
        hint = f"The latest in it is {latest.folder}." if latest else "fit makes one, in runs/."
        raise SociolectError(f"{path} is not a run folder. {hint}")

    @classmethod
    def latest(cls, root: Path) -> Self | None:
        """The run under `root` that was trained last, if any."""
        trained = [run for run in map(cls, root.glob("version_*")) if run.best.exists()]
        return max(trained, key=lambda run: run.best.stat().st_mtime, default=None)

    @property
    def config(self) -> Path:
        """The settings of the fit."""
        return self.folder / "config.yaml"

    @property
    def best(self) -> Path:
        """The checkpoint with the best validation score."""
        return self.folder / "checkpoints" / "best.ckpt"

    @property
    def last(self) -> Path:
        """The latest checkpoint."""
        return self.folder / "checkpoints" / "last.ckpt"

    @property
    def excerpts(self) -> Path:
        """The talk that a switch model's report shows."""
        return self.folder / "excerpts.json"

    def results(self, command: str) -> Path:
        """The folder with the files of the latest `validate` or `test`."""
        return self.folder / "validate" if command == "validate" else self.folder

    def facts(self) -> dict[str, Any]:
        """The fit's seed, the fingerprint of its data, and the libraries' versions."""
        return read_json(self.folder / "run.json")

    def settings(self, section: str) -> dict[str, Any]:
        """The fit's `model` or `data` settings."""
        try:
            return dict(yaml.safe_load(self.config.read_bytes())[section]["init_args"])
        except (yaml.YAMLError, KeyError, TypeError) as error:
            raise SociolectError(f"{self.config} is damaged: it has no {section}.") from error

    def metrics(self) -> dict[str, Any]:
        """The latest scores of each of `fit`, `validate` and `test`."""
        path = self.folder / "metrics.json"
        return read_json(path) if path.exists() else {}

    def record(self, command: str, scores: Mapping[str, float]) -> None:
        """Replace one command's scores."""
        write_json(self.folder / "metrics.json", {**self.metrics(), command: scores})
