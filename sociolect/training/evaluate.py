"""Score a trained model on a split, or apply it to new data."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from lightning import Callback

from sociolect.corpora.tables import read_written
from sociolect.errors import SociolectError, listed
from sociolect.folders import locked, next_folder, temporary_folder
from sociolect.messages import own_messages, quiet_libraries
from sociolect.outputs import discard, write_json, writing_to
from sociolect.results.tables import as_html, discard_tables
from sociolect.runs.folder import (
    ABOUT_FILE,
    DETAILS,
    PREDICTIONS_FILE,
    RunFolder,
    predictions_frame,
)
from sociolect.runs.provenance import Provenance
from sociolect.runs.tasks import Task
from sociolect.training.job import Job, scores_by_name
from sociolect.training.report import task_tables
from sociolect.training.settings import TrainerSettings
from sociolect.user_code import import_named

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger(__name__)


class Scores(dict[str, float]):
    """A test's or a validation's scores by name. A notebook shows them as tables.

    `write_report` and `compare` take them in place of a run.

    Attributes:
        folder: Where its files are.
        warnings: A sentence for each reason to doubt them.
        changes: What wasn't the run's own, as `data.corpus`. With any, they are kept apart.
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
        self._task, self._file = task, folder / PREDICTIONS_FILE
        self._rows = read_written(self._file) if self._file.exists() else None  # it may be replaced
        self.shown = task_tables(task, self, folder)

    @property
    def predictions(self) -> "DataFrame":
        """The rows of `predictions.csv` that these scores are of."""
        if self._rows is None:
            raise SociolectError(f"this model has no callback that writes {PREDICTIONS_FILE}.")
        return predictions_frame(self._rows, self._task, self._file)

    @property
    def tables(self) -> dict[str, "DataFrame"]:
        """The tables that a notebook shows, by name."""
        return {table.name: table.to_pandas() for table in self.shown}

    def __fspath__(self) -> str:
        return str(self.run.folder)

    def _repr_html_(self) -> str:
        return as_html(self.shown, self.warnings)


@own_messages()
@quiet_libraries()
def evaluate(settings: TrainerSettings, home: RunFolder | None = None) -> Scores:
    """Carry out the settings of a validation, a test or a prediction, which has no scores.

    A model's own scores go into `home`, or else into its run folder. Those on other data or with
    other settings get a new `scores_N` folder, and so does a model from outside any run.
    """
    job, command, saved = Job(settings), settings.command, settings.saved
    assert saved is not None
    job.prepare()
    home = None if job.changes else home or saved.run
    if job.trial:
        home = RunFolder(next_folder(temporary_folder(), "trial"))
    elif not home and job.first:
        root = saved.run.folder if saved.run else settings.root
        home = RunFolder.create(root, {"task": job.task.name}, "scores")
        if job.changes:
            log.warning(
                f"This has another {listed(job.changes)} than the model's own, so its scores are "
                f"kept apart, in {home.folder}."
            )
    home = home or RunFolder(settings.root)
    folder = home.results(command)
    in_run = saved.run is not None and not job.trial
    data = None if command == "predict" else job.fingerprint
    origin = Provenance.of(saved.checkpoint, home.folder, in_run, data, job.changes)
    with ExitStack() as held:
        if job.first:
            held.enter_context(writing_to(folder))
            folder = next_folder(home.folder, command) if command == "predict" else folder
            folder.mkdir(exist_ok=True)
            held.enter_context(locked(folder / ".results.lock"))
        earlier = _details(folder)
        trainer = job.run(home.folder, folder, _missing_writer(job))
        found = scores_by_name(trainer.callback_metrics) | job.support
        if job.first:
            for file, _ in (stale := earlier & _details(folder)):
                discard(file)
            if job.about:
                write_json(folder / ABOUT_FILE, job.about._asdict())
            scores = Scores(found, job.task, home, folder, job.warnings, job.changes)
            _keep(settings, scores, origin, fewer_tables=bool(stale))
        home, folder = trainer.strategy.broadcast((home, folder))
        if not job.first:
            scores = Scores(found, job.task, home, folder, job.warnings, job.changes)
        return scores


def _missing_writer(job: Job) -> list[Callback]:
    """The task's writer, unless the recipe has one: predictions must be of the latest scores."""
    if not job.task.writer:
        return []
    writer = import_named(job.task.writer, "writer")
    return [] if any(isinstance(callback, writer) for callback in job.callbacks) else [writer()]


def _details(folder: Path) -> set[tuple[Path, int]]:
    """The files that tell more of a folder's predictions, each with when it was written."""
    return {(file, file.stat().st_mtime_ns) for n in DETAILS if (file := folder / n).exists()}


def _keep(
    settings: TrainerSettings, scores: Scores, origin: Provenance, fewer_tables: bool
) -> None:
    """Write an evaluation's settings and tables, and last of all its scores."""
    tables = scores.folder / "tables"
    for table in scores.shown:
        table.save(tables)
    if fewer_tables:  # than the evaluation that this one replaces
        discard_tables(tables, keep=[table.name for table in scores.shown])
    if (scores.folder / PREDICTIONS_FILE).exists():
        settings.save(scores.folder / f"{settings.command}.yaml", scores.run)
    if settings.command != "predict":
        scores.run.record(settings.command, scores, scores.warnings, origin)
