"""Run folders: where they are, and what they hold."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from platform import python_version
from typing import TYPE_CHECKING, Any, Self

from sociolect.corpora.snapshots import is_snapshot
from sociolect.corpora.tables import Row, read_written
from sociolect.errors import SociolectError
from sociolect.folders import locked, next_folder, read_json, read_yaml, replacing, write_json
from sociolect.formats import RUN
from sociolect.packaged import add_snapshots, locate
from sociolect.results.evidence import About, corpus_title
from sociolect.runs.tasks import OWN, TASKS, Task

if TYPE_CHECKING:
    from pandas import DataFrame

_LIBRARIES = ("sociolect", "torch", "lightning", "transformers", "tokenizers", "torchmetrics")
PREDICTIONS_FILE = "predictions.csv"
ABOUT_FILE = "about.json"  # what a report says of the data
# What some callbacks write beside the predictions.
PHRASES_FILE, BREAKDOWN_FILE, FAMILIES_FILE = "phrases.jsonl", "breakdown.json", "families.json"
BY_STYLE_FILE, BLEU_FILE = "by_style.json", "bleu_counts.csv"
DETAILS = (PHRASES_FILE, BREAKDOWN_FILE, FAMILIES_FILE, BY_STYLE_FILE, BLEU_FILE)


@dataclass(frozen=True)
class RunFolder:
    """The folder of one `fit`. Nothing in it refers to its own path, so it can be moved."""

    folder: Path

    @classmethod
    def create(cls, root: Path, facts: Mapping[str, object], stem: str = "version") -> Self:
        """Start the next `version_N` under `root`, and record what it is made from."""
        run = cls(next_folder(root, stem))
        versions = {"python": python_version()} | {name: version(name) for name in _LIBRARIES}
        write_json(run.folder / "run.json", RUN.stamped({**facts, "versions": versions}))
        return run

    @classmethod
    def open(cls, folder: Path) -> Self | None:
        """The run in a folder, or None if it holds none. Settings can then name its snapshots."""
        if not (folder / "run.json").is_file():
            return None
        cls(folder).facts()  # a newer format stops here
        add_snapshots(folder)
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
        """The fit's task, seed, the fingerprint of its data, and the libraries' versions."""
        return RUN.up_to_date(read_json(path := self.folder / "run.json"), path)

    @property
    def task(self) -> Task:
        """The kind of model that was trained."""
        return TASKS.get(self.facts().get("task"), OWN)

    @property
    def latest_evaluation(self) -> str | None:
        """`test` if the run has been tested, or else `validate` if it has been validated."""
        return next((name for name in ("test", "validate") if name in self.metrics()), None)

    def about(self) -> About:
        """Describe the data of the latest evaluation. Without a record, only name the corpus."""
        command = self.latest_evaluation
        folder = self.results(command or "")
        if command and (folder / ABOUT_FILE).exists():
            return About(**read_json(folder / ABOUT_FILE))
        files = (file for file in (folder / f"{command}.yaml", self.config) if file.exists())
        data = next(map(read_yaml, files), {}).get("data", {})
        part = "validation" if command == "validate" else command
        text = f"The scores are for its {part} part." if command else ""
        return About(corpus_title(data.get("init_args", {}).get("corpus")), text)

    def keep_snapshot(self, setting: object) -> None:
        """Copy in the file that stands for some data in memory, if a setting names one."""
        if isinstance(setting, str) and is_snapshot(setting) and not Path(setting).exists():
            source, copy = locate(setting), self.folder / setting
            if source.exists() and not copy.exists():
                with replacing(copy) as draft:
                    shutil.copyfile(source, draft)

    def metrics(self) -> dict[str, dict[str, float]]:
        """The latest scores of each of `fit`, `validate` and `test`. An undefined one is None."""
        return {name: own for name, own in self._recorded().items() if name != "warnings"}

    def warnings(self) -> list[str]:
        """A sentence for each reason to doubt those scores."""
        return list(self._recorded().get("warnings", []))

    def record(self, command: str, scores: Mapping[str, float], warnings: Sequence[str]) -> None:
        """Replace one command's scores. The warnings of the others' stay with them."""
        with locked(self.folder / ".metrics.lock"):
            path = self.folder / "warnings.json"
            earlier = read_json(path) if path.exists() else {}
            if any((by_command := earlier | {command: list(warnings)}).values()) or earlier:
                write_json(path, by_command)
            every = list(dict.fromkeys(text for own in by_command.values() for text in own))
            recorded = self.metrics() | {command: scores} | ({"warnings": every} if every else {})
            write_json(self.folder / "metrics.json", recorded)

    def _recorded(self) -> dict[str, Any]:
        path = self.folder / "metrics.json"
        return read_json(path) if path.exists() else {}


def scored_folder(run: str | PathLike[str]) -> RunFolder:
    """The folder with the scores of a run that a user names, or that she has opened."""
    folder: RunFolder | None = getattr(run, "scored_in", None)
    return folder or RunFolder.find(Path(run))


def read_predictions(folder: Path, task: Task) -> "DataFrame":
    """A folder's predictions."""
    return predictions_frame(read_written(path := folder / PREDICTIONS_FILE), task, path)


def predictions_frame(rows: Sequence[Row], task: Task, path: Path) -> "DataFrame":
    """The rows of a file. Only the task's columns of numbers are parsed: "NA" stays a word."""
    from pandas import DataFrame, to_numeric  # slow to import

    table = DataFrame(rows)
    try:
        for name in task.numbers.keys() & set(table.columns):
            table[name] = to_numeric(table[name].replace("", None)).astype(task.numbers[name])
    except (ValueError, TypeError) as error:
        raise SociolectError(f"{path} is damaged: {error}.") from error
    return table
