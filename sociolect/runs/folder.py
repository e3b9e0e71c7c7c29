"""Run folders: where they are, and what they hold."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from platform import python_version
from typing import TYPE_CHECKING, Any, Self

from sociolect.corpora.model_labels import CLASS_PROBABILITY
from sociolect.corpora.snapshots import is_snapshot
from sociolect.corpora.tables import Row, read_written
from sociolect.errors import SociolectError, listed
from sociolect.folders import REPORT, WITHOUT_TALK, locked, next_folder, read_json, read_yaml
from sociolect.formats import RUN, predictions_up_to_date, provenance_from_settings
from sociolect.outputs import replacing, write_json
from sociolect.packaged import VERSION, add_snapshots, locate
from sociolect.results.evidence import About, corpus_title
from sociolect.runs.provenance import Provenance, read_provenance, weights_digest, write_provenance
from sociolect.runs.tasks import OWN, TASKS, Task

if TYPE_CHECKING:
    from pandas import DataFrame

_LIBRARIES = ("torch", "lightning", "transformers", "tokenizers", "torchmetrics")
PREDICTIONS_FILE = "predictions.csv"
ABOUT_FILE = "about.json"  # what a report says of the data
# What some callbacks write beside the predictions.
PHRASES_FILE, BREAKDOWN_FILE, FAMILIES_FILE = "phrases.jsonl", "breakdown.json", "families.json"
BY_STYLE_FILE, BLEU_FILE = "by_style.json", "bleu_counts.csv"
LABELS_FILE = "labels.json"
DETAILS = (PHRASES_FILE, BREAKDOWN_FILE, FAMILIES_FILE, BY_STYLE_FILE, BLEU_FILE, LABELS_FILE)
_FILES = {
    "test": (PREDICTIONS_FILE, ABOUT_FILE, "test.yaml", "tables", *DETAILS),
    "validate": ("validate",),
}


@dataclass(frozen=True)
class RunFolder:
    """The folder of one `fit`. Nothing in it refers to its own path, so it can be moved."""

    folder: Path

    @classmethod
    def create(cls, root: Path, facts: Mapping[str, object], stem: str = "version") -> Self:
        """Start the next `version_N` under `root`, and record what it is made from."""
        run = cls(next_folder(root, stem))
        versions = {"python": python_version(), "sociolect": VERSION}
        versions |= {name: version(name) for name in _LIBRARIES}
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

    def check_predictions(self, command: str) -> None:
        """Refuse a file of predictions that has fewer rows than were scored."""
        scores, path = self.metrics().get(command, {}), self.results(command) / PREDICTIONS_FILE
        scored = max(scores.get(count) or 0 for count in ("examples", "documents", "replies"))
        if path.exists() and (rows := len(read_written(path))) < scored:
            raise SociolectError(
                f"{path} is damaged: it has {rows:,} of {scored:,.0f} rows. Run {command} again."
            )

    def keep_snapshot(self, setting: object) -> None:
        """Copy in the file that stands for some data in memory, if a setting names one."""
        if isinstance(setting, str) and is_snapshot(setting) and not Path(setting).exists():
            source, copy = locate(setting), self.folder / setting
            if source.exists() and not copy.exists():
                with replacing(copy) as draft:
                    shutil.copyfile(source, draft)

    def metrics(self) -> dict[str, dict[str, float]]:
        """The latest scores of each of `fit`, `validate` and `test`. An undefined one is None.

        Scores of weights that have been replaced since are left out.
        """
        stale = self.out_of_date()
        return {name: own for name, own in self._scores().items() if name not in stale}

    def warnings(self) -> list[str]:
        """A sentence for each reason to doubt those scores, or to miss some."""
        stale = self.out_of_date()
        found = [t for name, own in self._warnings().items() if name not in stale for t in own]
        for command in self._scores():
            if command in stale:
                found.append(f"The {command} scores are of earlier weights, so they aren't shown.")
            elif changes := self.changes(command):
                other = f"another {listed(changes)} than the run's own"
                found.append(f"The {command} scores were made with {other}.")
        return list(dict.fromkeys(found))

    def out_of_date(self) -> list[str]:
        """The commands whose scores are of weights that have been replaced since."""
        records = self._provenance()
        return [name for name in self._scores() if records[name].is_out_of_date(self.folder)]

    def changes(self, command: str) -> list[str]:
        """List how some scores' data, settings or checkpoint differed from the model's own."""
        record = self._provenance().get(command)
        return record.changes if record else []

    def other_scores(self) -> list["RunFolder"]:
        """The folders of its scores on other data, or with other settings, from the earliest."""
        folders = (file.parent for file in self.folder.glob("scores_*/metrics.json"))
        return [
            RunFolder(one) for one in sorted(folders, key=lambda one: (len(one.name), one.name))
        ]

    @property
    def is_in_a_study(self) -> bool:
        """Whether the run lies where a study puts its runs, in a folder `seed_N`."""
        return self.folder.parent.match("seed_*")

    def other_seeds(self) -> list["RunFolder"]:
        """The runs that a study has started with the same settings and another seed."""
        if not self.is_in_a_study:
            return []
        seed_folder = self.folder.parent
        folders = sorted(seed_folder.parent.glob("seed_*/version_*"))
        return [RunFolder(folder) for folder in folders if folder.parent != seed_folder]

    def scores_of(self, *commands: str) -> "RunFolder":
        """Its own folder or, if only others have any of these commands' scores, the latest such."""
        folders = (self, *reversed(self.other_scores()))
        return next((one for one in folders if not one.metrics().keys().isdisjoint(commands)), self)

    def record(
        self, command: str, scores: Mapping[str, float], warnings: Sequence[str], origin: Provenance
    ) -> None:
        """Replace one command's scores. The warnings of the others' stay with them."""
        with locked(self.folder / ".metrics.lock"):
            self._write(self._scores() | {command: scores}, self._warnings() | {command: warnings})
            write_provenance(self.folder, read_provenance(self.folder) | {command: origin})

    def pin_scores(self) -> None:
        """Tie scores whose weights aren't on record to the present ones, before more training."""
        records = self._provenance()
        for command, record in records.items():
            records[command] = record._replace(weights=record.weights or weights_digest(self.best))
        if records:
            write_provenance(self.folder, records)

    def retire(self, commands: Sequence[str]) -> Path:
        """Move some commands' scores and files, and the report, into a new `earlier_N` folder."""
        earlier = next_folder(self.folder, "earlier")
        names = [REPORT, WITHOUT_TALK, *(name for command in commands for name in _FILES[command])]
        with locked(self.folder / ".metrics.lock"):
            scores, warnings = self._scores(), self._warnings()
            write_json(earlier / "metrics.json", {name: scores.pop(name) for name in commands})
            self._write(scores, {name: own for name, own in warnings.items() if name in scores})
        for name in names:
            if (self.folder / name).exists():
                (self.folder / name).rename(earlier / name)
        return earlier

    def _scores(self) -> dict[str, Any]:
        stored = read_json(path) if (path := self.folder / "metrics.json").exists() else {}
        return {name: own for name, own in stored.items() if name != "warnings"}

    def _warnings(self) -> dict[str, Sequence[str]]:
        return read_json(path) if (path := self.folder / "warnings.json").exists() else {}

    def _write(self, scores: dict[str, Any], warnings: Mapping[str, Sequence[str]]) -> None:
        every = list(dict.fromkeys(text for own in warnings.values() for text in own))
        if every or self._warnings():
            write_json(self.folder / "warnings.json", warnings)
        write_json(self.folder / "metrics.json", scores | ({"warnings": every} if every else {}))

    def _provenance(self) -> dict[str, Provenance]:
        records = read_provenance(self.folder)
        for command in self._scores().keys() - records.keys():
            settings = self.results(command) / f"{command}.yaml"
            records[command] = Provenance(**provenance_from_settings(self.folder, settings))
        return records


def scored_folder(run: str | PathLike[str]) -> RunFolder:
    """The folder with the scores of a run that a user names, or that she has opened."""
    folder: RunFolder | None = getattr(run, "scored_in", None)
    return folder or RunFolder.find(Path(run))


def read_predictions(folder: Path, task: Task) -> "DataFrame":
    """Read the predictions that a test or a validation wrote into a folder."""
    path = folder / PREDICTIONS_FILE
    return predictions_frame(predictions_up_to_date(read_written(path)), task, path)


def predictions_frame(rows: Sequence[Row], task: Task, path: Path) -> "DataFrame":
    """The rows of a file. Only the task's columns of numbers are parsed: "NA" stays a word."""
    from pandas import DataFrame, to_numeric  # slow to import

    table = DataFrame(rows)
    try:
        for name in table.columns:
            kind = "float64" if name.startswith(CLASS_PROBABILITY) else task.numbers.get(name)
            if kind:
                table[name] = to_numeric(table[name].replace("", None)).astype(kind)
    except (ValueError, TypeError) as error:
        raise SociolectError(f"{path} is damaged: {error}.") from error
    return table
