"""Score a trained model on its validation or test data, or apply it to new data."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from lightning import Callback

from sociolect.corpora.tables import read_output_table
from sociolect.errors import SociolectError, format_list
from sociolect.folders import create_numbered_folder, locked, temporary_folder
from sociolect.messages import quiet_libraries, show_sociolect_logs
from sociolect.outputs import discard, reporting_write_errors, write_json
from sociolect.results.tables import as_html, discard_tables
from sociolect.runs.folder import (
    ABOUT_FILE,
    DETAIL_FILES,
    PREDICTIONS_FILE,
    RunFolder,
    predictions_frame,
)
from sociolect.runs.provenance import Provenance
from sociolect.runs.saved import SavedModel
from sociolect.runs.tasks import Task
from sociolect.training.job import Job, scores_by_name
from sociolect.training.report import task_tables
from sociolect.training.settings import TrainerSettings
from sociolect.user_code import import_named

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger(__name__)


class Scores(dict[str, float]):
    """The scores of a test or a validation, by name. A notebook shows them as tables.

    `write_report` and `compare` take them in place of a run.

    Attributes:
        folder: The folder with the evaluation's files.
        warnings: A sentence for each reason to doubt the scores.
        changes: The settings that differed from training, such as `data.corpus`. If there are any,
            the scores are stored separately from the run's own.
    """

    def __init__(
        self,
        scores: Mapping[str, float],
        task: Task,
        run: RunFolder,
        folder: Path,
        warnings: Sequence[str] = (),
        changes: Sequence[str] = (),
    ) -> None:
        super().__init__(scores)
        self.folder = folder
        self.run = run
        self.warnings = list(warnings)
        self.changes = list(changes)
        self._task = task
        self._file = folder / PREDICTIONS_FILE
        # Read now, because a later evaluation may replace the file.
        self._rows = read_output_table(self._file) if self._file.exists() else None
        self.display_tables = task_tables(task, self, folder)

    @property
    def predictions(self) -> "DataFrame":
        """The rows of `predictions.csv` that these scores were computed from."""
        if self._rows is None:
            raise SociolectError(f"this model has no callback that writes {PREDICTIONS_FILE}.")
        return predictions_frame(self._rows, self._task, self._file)

    @property
    def tables(self) -> dict[str, "DataFrame"]:
        """The tables that a notebook shows, by name."""
        return {table.name: table.to_pandas() for table in self.display_tables}

    def __fspath__(self) -> str:
        return str(self.run.folder)

    def _repr_html_(self) -> str:
        return as_html(self.display_tables, self.warnings)


@show_sociolect_logs()
@quiet_libraries()
def evaluate(settings: TrainerSettings, destination: RunFolder | None = None) -> Scores:
    """Run `validate`, `test` or `predict`, store the results, and return the scores, if any.

    Args:
        settings: The command, its settings and its trained model.
        destination: Where the results go in place of the model's run folder. Scores on other data
            or with other settings get a new `scores_N` folder regardless, and so does a model
            with neither a destination nor a run.
    """
    job = Job(settings)
    command = settings.command
    saved = settings.saved
    assert saved is not None
    job.prepare()
    run = _choose_scores_folder(job, saved, destination)
    folder = run.results_folder_for(command)
    provenance = Provenance.from_checkpoint(
        saved.checkpoint,
        run.folder,
        in_run=saved.run is not None and not job.is_dev_run,
        data=None if command == "predict" else job.fingerprint,
        changes=job.changes,
    )
    with ExitStack() as stack:
        if job.is_first_process:
            stack.enter_context(reporting_write_errors(folder))
            if command == "predict":
                folder = create_numbered_folder(run.folder, command)
            folder.mkdir(exist_ok=True)
            stack.enter_context(locked(folder / ".results.lock"))
        earlier_details = _detail_file_times(folder)
        trainer = job.run(run.folder, folder, _missing_writer(job))
        values = scores_by_name(trainer.callback_metrics) | job.support
        if job.is_first_process:
            stale_files = _unchanged_files(earlier_details, _detail_file_times(folder))
            for file in stale_files:
                discard(file)
            if job.about:
                write_json(folder / ABOUT_FILE, job.about._asdict())
            scores = Scores(values, job.task, run, folder, job.warnings, job.changes)
            _store_results(settings, scores, provenance, discard_old_tables=bool(stale_files))
        # The other processes wait here until the first has written the files that they read.
        run, folder = trainer.strategy.broadcast((run, folder))
        if not job.is_first_process:
            scores = Scores(values, job.task, run, folder, job.warnings, job.changes)
        return scores


def _choose_scores_folder(job: Job, saved: SavedModel, destination: RunFolder | None) -> RunFolder:
    """Return the folder for an evaluation's scores, creating a `scores_N` folder if necessary."""
    if job.is_dev_run:
        return RunFolder(create_numbered_folder(temporary_folder(), "trial"))
    usual_folder = destination or saved.run
    if usual_folder and not job.changes:
        return usual_folder
    if not job.is_first_process:
        return RunFolder(job.settings.root)  # a placeholder, until the first process broadcasts
    root = saved.run.folder if saved.run else job.settings.root
    new_folder = RunFolder.create(root, {"task": job.task.name}, stem="scores")
    if job.changes:
        log.warning(
            f"This evaluation has another {format_list(job.changes)} than the model's own, so its "
            f"scores are stored separately, in {new_folder.folder}."
        )
    return new_folder


def _missing_writer(job: Job) -> list[Callback]:
    """Return the callback that writes `predictions.csv`, unless the recipe already has it.

    Without it, the stored predictions would be those of an earlier evaluation.
    """
    if not job.task.writer:
        return []
    writer_class = import_named(job.task.writer, "writer")
    if any(isinstance(callback, writer_class) for callback in job.callbacks):
        return []
    return [writer_class()]


def _detail_file_times(folder: Path) -> dict[Path, int]:
    """Return the modification time of each file that callbacks wrote beside the predictions."""
    files = [folder / name for name in DETAIL_FILES]
    return {file: file.stat().st_mtime_ns for file in files if file.exists()}


def _unchanged_files(before: Mapping[Path, int], after: Mapping[Path, int]) -> list[Path]:
    """Return the files whose modification time is the same before and after an evaluation."""
    return [file for file, time in before.items() if after.get(file) == time]


def _store_results(
    settings: TrainerSettings, scores: Scores, provenance: Provenance, discard_old_tables: bool
) -> None:
    """Write an evaluation's tables and settings into its folder, and last of all its scores.

    Args:
        settings: The evaluation's settings.
        scores: Its scores, with their tables and their folder.
        provenance: The checkpoint and the data that they came from.
        discard_old_tables: Whether to remove the tables that only an earlier evaluation had.
    """
    tables_folder = scores.folder / "tables"
    for table in scores.display_tables:
        table.save(tables_folder)
    if discard_old_tables:
        discard_tables(tables_folder, keep=[table.name for table in scores.display_tables])
    if (scores.folder / PREDICTIONS_FILE).exists():
        settings.save(scores.folder / f"{settings.command}.yaml", scores.run)
    if settings.command != "predict":
        scores.run.record_scores(settings.command, scores, scores.warnings, provenance)
