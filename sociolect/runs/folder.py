"""Create and find run folders, and read and write the scores and predictions in them."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from platform import python_version
from typing import TYPE_CHECKING, Any, Self

from sociolect.corpora.model_labels import CLASS_PROBABILITY
from sociolect.corpora.snapshots import is_snapshot
from sociolect.corpora.tables import Row, read_output_table
from sociolect.errors import SociolectError, format_list
from sociolect.folders import (
    REPORT,
    REPORT_WITHOUT_TEXT,
    create_numbered_folder,
    locked,
    read_json,
    read_yaml,
)
from sociolect.formats import RUN, provenance_from_settings, upgrade_predictions
from sociolect.outputs import replacing, write_json
from sociolect.packaged import VERSION, add_snapshot_folder, locate
from sociolect.results.evidence import DataDescription, corpus_title
from sociolect.runs.provenance import Provenance, read_provenance, weights_digest, write_provenance
from sociolect.runs.tasks import CUSTOM_TASK, TASKS, Task

if TYPE_CHECKING:
    from pandas import DataFrame

FACTS_FILE = "run.json"
PREDICTIONS_FILE = "predictions.csv"
ABOUT_FILE = "about.json"  # a report's description of the data
_METRICS_FILE = "metrics.json"
_WARNINGS_FILE = "warnings.json"

# The files that some callbacks write beside the predictions.
PHRASES_FILE = "phrases.jsonl"
BREAKDOWN_FILE = "breakdown.json"
FAMILIES_FILE = "families.json"
BY_STYLE_FILE = "by_style.json"
BLEU_FILE = "bleu_counts.csv"
LABELS_FILE = "labels.json"
DETAIL_FILES = (PHRASES_FILE, BREAKDOWN_FILE, FAMILIES_FILE, BY_STYLE_FILE, BLEU_FILE, LABELS_FILE)

_OUTPUTS_BY_COMMAND = {
    "test": (PREDICTIONS_FILE, ABOUT_FILE, "test.yaml", "tables", *DETAIL_FILES),
    "validate": ("validate",),
}
_RECORDED_LIBRARIES = ("torch", "lightning", "transformers", "tokenizers", "torchmetrics")
_ROW_COUNTS = ("examples", "documents", "replies")  # the tasks' names for how many rows were scored


@dataclass(frozen=True)
class RunFolder:
    """The folder of one training run, with its settings, checkpoints, scores and predictions.

    Nothing in it refers to its own path, so it can be moved.
    """

    folder: Path

    @classmethod
    def create(cls, root: Path, facts: Mapping[str, object], stem: str = "version") -> Self:
        """Create the next `version_N` folder under `root`, and return it as a run.

        Its `run.json` records `facts`, such as the task and the seed, and the software's versions.
        `stem` replaces `version` in the name.
        """
        run = cls(create_numbered_folder(root, stem))
        versions = {"python": python_version(), "sociolect": VERSION}
        versions |= {name: version(name) for name in _RECORDED_LIBRARIES}
        write_json(run.folder / FACTS_FILE, RUN.stamped({**facts, "versions": versions}))
        return run

    @classmethod
    def open(cls, folder: Path) -> Self | None:
        """Open the run in a folder, or return None if the folder holds none.

        The run may hold snapshots: files that DataFrames or other in-memory data were saved to.
        From then on, settings can refer to those files by name.
        """
        if not (folder / FACTS_FILE).is_file():
            return None
        run = cls(folder)
        run.metadata()  # raises an error if the format is newer than this release
        add_snapshot_folder(folder)
        return run

    @classmethod
    def find(cls, path: Path) -> Self:
        """Open the run that a user names by its folder or its `config.yaml`, or raise an error."""
        path = path.expanduser()
        run = cls.open(path.parent if path.is_file() else path)
        if run:
            return run
        latest = cls.latest(path)
        hint = f"The latest in it is {latest.folder}." if latest else "fit makes one, in runs/."
        raise SociolectError(f"{path} is not a run folder. {hint}")

    @classmethod
    def latest(cls, root: Path) -> Self | None:
        """Return the run under `root` that was trained last, if there is any."""
        runs = [cls(folder) for folder in root.glob("version_*")]
        trained = [run for run in runs if run.best_checkpoint.exists()]
        return max(trained, key=lambda run: run.best_checkpoint.stat().st_mtime, default=None)

    @property
    def config(self) -> Path:
        """The path of `config.yaml`, which has the settings that the run was trained with."""
        return self.folder / "config.yaml"

    @property
    def best_checkpoint(self) -> Path:
        """The checkpoint with the best validation score."""
        return self.folder / "checkpoints" / "best.ckpt"

    @property
    def last_checkpoint(self) -> Path:
        """The latest checkpoint, from which a fit can resume."""
        return self.folder / "checkpoints" / "last.ckpt"

    @property
    def excerpts(self) -> Path:
        """The file with the excerpts of conversations that a switch model's report shows."""
        return self.folder / "excerpts.json"

    def results_folder_for(self, command: str) -> Path:
        """Return the folder with the output files of `command`, which is `validate` or `test`."""
        return self.folder / "validate" if command == "validate" else self.folder

    def metadata(self) -> dict[str, Any]:
        """Read the fit's task, its seed, its data's fingerprint and the libraries' versions."""
        path = self.folder / FACTS_FILE
        return RUN.up_to_date(read_json(path), path)

    @property
    def task(self) -> Task:
        """The run's `Task`: the kind of model that was trained, such as a switch predictor."""
        return TASKS.get(self.metadata().get("task"), CUSTOM_TASK)

    @property
    def latest_evaluation_command(self) -> str | None:
        """`test` if the run has been tested, or else `validate` if it has been validated."""
        metrics = self.metrics()
        for command in ("test", "validate"):
            if command in metrics:
                return command
        return None

    def about(self) -> DataDescription:
        """Return the saved description of the data that the latest evaluation used.

        If none was saved, return one that names only the corpus and the split that was scored.
        """
        command = self.latest_evaluation_command
        settings_file = self.config
        text = ""
        if command:
            folder = self.results_folder_for(command)
            if (folder / ABOUT_FILE).exists():
                return DataDescription(**read_json(folder / ABOUT_FILE))
            if (folder / f"{command}.yaml").exists():
                settings_file = folder / f"{command}.yaml"
            part = "validation" if command == "validate" else command
            text = f"The scores are for its {part} part."
        settings = read_yaml(settings_file) if settings_file.exists() else {}
        corpus = settings.get("data", {}).get("init_args", {}).get("corpus")
        return DataDescription(corpus_title(corpus), text)

    def check_predictions(self, command: str) -> None:
        """Raise an error if a command's `predictions.csv` has fewer rows than were scored."""
        scores = self.metrics().get(command, {})
        scored_count = max(scores.get(name) or 0 for name in _ROW_COUNTS)
        path = self.results_folder_for(command) / PREDICTIONS_FILE
        if not path.exists():
            return
        row_count = len(read_output_table(path))
        if row_count < scored_count:
            raise SociolectError(
                f"{path} is damaged: it has {row_count:,} of {scored_count:,.0f} rows. "
                f"Run {command} again."
            )

    def copy_snapshot(self, setting: object) -> None:
        """Copy into the run the file that a setting names, if it is a snapshot of in-memory data.

        A snapshot is the file to which a DataFrame, a Dataset or a Corpus in the settings was
        saved.
        """
        if not isinstance(setting, str) or not is_snapshot(setting) or Path(setting).exists():
            return
        source = locate(setting)
        destination = self.folder / setting
        if source.exists() and not destination.exists():
            with replacing(destination) as draft:
                shutil.copyfile(source, draft)

    def metrics(self) -> dict[str, dict[str, float]]:
        """Read the latest scores, by command (`fit`, `validate` or `test`) and then by metric.

        An undefined score is None. Scores of weights that have since been replaced are left out.
        """
        stale_commands = self.stale_commands()
        return {
            command: scores
            for command, scores in self._read_scores().items()
            if command not in stale_commands
        }

    def warnings(self) -> list[str]:
        """Return the warnings to show with the run's scores.

        They are those stored with the scores, and one for each set of scores that is hidden because
        it is of earlier weights, or that was computed with other settings or data than the run's
        own.
        """
        stale_commands = self.stale_commands()
        warnings: list[str] = []
        for command, sentences in self._read_warnings().items():
            if command not in stale_commands:
                warnings += sentences
        for command in self._read_scores():
            if command in stale_commands:
                warnings.append(
                    f"The {command} scores are of earlier weights, so they aren't shown."
                )
                continue
            changes = self.changes(command)
            if changes:
                warnings.append(
                    f"The {command} scores were made with another {format_list(changes)} than the "
                    "run's own."
                )
        return list(dict.fromkeys(warnings))

    def stale_commands(self) -> list[str]:
        """List the commands, such as `test`, whose stored scores are of since-replaced weights."""
        records = self._read_provenance()
        return [
            command
            for command in self._read_scores()
            if records[command].is_out_of_date(self.folder)
        ]

    def changes(self, command: str) -> list[str]:
        """List the settings that differed from training when `command`, such as `test`, was run.

        Each is a key, such as `data.corpus` or `model.threshold`. Other data or another checkpoint
        counts too.
        """
        record = self._read_provenance().get(command)
        return record.changes if record else []

    def other_score_folders(self) -> list["RunFolder"]:
        """Return the run's `scores_N` folders, the earliest first.

        Each holds an evaluation on other data, or with other settings, than the run was trained
        with.
        """
        folders = [file.parent for file in self.folder.glob(f"scores_*/{_METRICS_FILE}")]
        folders.sort(key=lambda folder: (len(folder.name), folder.name))  # 9 comes before 10
        return [RunFolder(folder) for folder in folders]

    @property
    def is_in_a_study(self) -> bool:
        """Whether the run is in a `seed_N` folder, as in a study (a multi-seed experiment)."""
        return self.folder.parent.match("seed_*")

    def runs_with_other_seeds(self) -> list["RunFolder"]:
        """Return the other runs of this run's experiment that differ from it only in their seed."""
        if not self.is_in_a_study:
            return []
        seed_folder = self.folder.parent
        folders = sorted(seed_folder.parent.glob("seed_*/version_*"))
        return [RunFolder(folder) for folder in folders if folder.parent != seed_folder]

    def folder_with_scores(self, *commands: str) -> "RunFolder":
        """Return the folder with this run's scores from any of `commands`, such as `test`.

        That is the run itself if it has such scores, or else the latest of its `scores_N` folders
        (evaluations with other data or settings) that has. If none has, it is the run itself.
        """
        for candidate in (self, *reversed(self.other_score_folders())):
            if not candidate.metrics().keys().isdisjoint(commands):
                return candidate
        return self

    def record_scores(
        self, command: str, scores: Mapping[str, float], warnings: Sequence[str], origin: Provenance
    ) -> None:
        """Store the scores and warnings of one command, such as `test`, and keep the others'.

        `origin` records the weights, the data and the settings that the scores came from.
        """
        with self._lock_scores():
            self._write_scores(
                scores=self._read_scores() | {command: scores},
                warnings=self._read_warnings() | {command: warnings},
            )
            write_provenance(self.folder, read_provenance(self.folder) | {command: origin})

    def record_current_weights(self) -> None:
        """Attribute scores with no record of their weights to the current best checkpoint.

        Call this before more training, so that those scores are seen to be out of date after it.
        """
        records = self._read_provenance()
        for command, record in records.items():
            if not record.weights:
                records[command] = record._replace(weights=weights_digest(self.best_checkpoint))
        if records:
            write_provenance(self.folder, records)

    def archive_scores(self, commands: Sequence[str]) -> Path:
        """Move the scores and files of `commands`, such as `test`, into a new `earlier_N` folder.

        The run's report is moved too. Return the new folder.
        """
        archive = create_numbered_folder(self.folder, "earlier")
        file_names = [REPORT, REPORT_WITHOUT_TEXT]
        for command in commands:
            file_names += _OUTPUTS_BY_COMMAND[command]
        with self._lock_scores():
            scores = self._read_scores()
            warnings = {
                command: sentences
                for command, sentences in self._read_warnings().items()
                if command in scores and command not in commands
            }
            archived_scores = {command: scores.pop(command) for command in commands}
            write_json(archive / _METRICS_FILE, archived_scores)
            self._write_scores(scores, warnings)
        for name in file_names:
            if (self.folder / name).exists():
                (self.folder / name).rename(archive / name)
        return archive

    def _lock_scores(self) -> AbstractContextManager[None]:
        """Return a file lock that keeps other processes from changing the run's stored scores."""
        return locked(self.folder / ".metrics.lock")

    def _read_scores(self) -> dict[str, Any]:
        """Read the stored scores by command, such as `test`, even those of outdated weights."""
        path = self.folder / _METRICS_FILE
        stored = read_json(path) if path.exists() else {}
        return {command: scores for command, scores in stored.items() if command != "warnings"}

    def _read_warnings(self) -> dict[str, Sequence[str]]:
        path = self.folder / _WARNINGS_FILE
        return read_json(path) if path.exists() else {}

    def _write_scores(
        self, scores: Mapping[str, object], warnings: Mapping[str, Sequence[str]]
    ) -> None:
        """Overwrite the run's stored scores and warnings, each keyed by a command such as `test`.

        They go into `metrics.json` and `warnings.json`. `metrics.json` also lists all the warnings.
        """
        all_warnings = [sentence for sentences in warnings.values() for sentence in sentences]
        if all_warnings or self._read_warnings():
            write_json(self.folder / _WARNINGS_FILE, warnings)
        content = dict(scores)
        if all_warnings:
            content["warnings"] = list(dict.fromkeys(all_warnings))
        write_json(self.folder / _METRICS_FILE, content)

    def _read_provenance(self) -> dict[str, Provenance]:
        """Read which weights, data and settings each command's scores came from, by command.

        Where that isn't stored, it is inferred from the settings.
        """
        records = read_provenance(self.folder)
        for command in self._read_scores().keys() - records.keys():
            settings_file = self.results_folder_for(command) / f"{command}.yaml"
            records[command] = Provenance(**provenance_from_settings(self.folder, settings_file))
        return records


def scored_folder(run: str | PathLike[str]) -> RunFolder:
    """Return the folder that holds the scores of a run, given its path or an opened `Run`."""
    folder: RunFolder | None = getattr(run, "scored_in", None)
    return folder or RunFolder.find(Path(run))


def read_predictions(folder: Path, task: Task) -> "DataFrame":
    """Read the predictions that a test or a validation wrote into a folder."""
    path = folder / PREDICTIONS_FILE
    return predictions_frame(upgrade_predictions(read_output_table(path)), task, path)


def predictions_frame(rows: Sequence[Row], task: Task, path: Path) -> "DataFrame":
    """Make a DataFrame of the rows of a `predictions.csv`.

    Only the task's numeric columns are parsed, so a word such as "NA" stays a word. `path` names
    the file in error messages.
    """
    from pandas import DataFrame, to_numeric  # slow to import

    table = DataFrame(rows)
    try:
        for column in table.columns:
            dtype = "float64" if column.startswith(CLASS_PROBABILITY) else task.dtypes.get(column)
            if dtype:
                table[column] = to_numeric(table[column].replace("", None)).astype(dtype)
    except (ValueError, TypeError) as error:
        raise SociolectError(f"{path} is damaged: {error}.") from error
    return table
