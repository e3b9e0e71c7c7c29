"""Score a trained model on a split, or apply it to new data."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from lightning import Callback

from sociolect.corpora.tables import read_written
from sociolect.errors import SociolectError
from sociolect.folders import locked, next_folder, temporary_folder, write_json, writing_to
from sociolect.messages import own_messages, quiet_libraries
from sociolect.results.tables import as_html
from sociolect.runs.folder import (
    ABOUT_FILE,
    DETAILS,
    PREDICTIONS_FILE,
    RunFolder,
    predictions_frame,
)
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

    Attributes:
        folder: Where its files are.
        warnings: A sentence for each reason to doubt them.
    """

    def __init__(
        self,
        scores: Mapping[str, float],
        task: Task,
        run: RunFolder,
        folder: Path,
        warnings: Sequence[str] = (),
    ) -> None:
        super().__init__(scores)
        self.folder = folder
        self.run = run
        self.warnings = list(warnings)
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

    def _repr_html_(self) -> str:
        return as_html(self.shown, self.warnings)


@own_messages()
@quiet_libraries()
def evaluate(settings: TrainerSettings, home: RunFolder | None = None) -> Scores:
    """Carry out the settings of a validation, a test or a prediction, which has no scores.

    The results go into `home`, or else into the model's run folder. A model from outside any run
    gets a new `scores_N` folder.
    """
    job, command, saved = Job(settings), settings.command, settings.saved
    assert saved is not None
    job.prepare()
    trained_on = saved.run.facts().get("data") if saved.run and command != "predict" else None
    if trained_on and trained_on != job.fingerprint:
        log.warning(f"The data has changed since {saved.folder} was trained.")

    home = home or saved.run
    if job.trial:
        home = RunFolder(next_folder(temporary_folder(), "trial"))
    elif not home and job.first:
        home = RunFolder.create(settings.root, {"task": job.task.name}, "scores")
    home = home or RunFolder(settings.root)
    folder = home.results(command)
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
            _clear(folder, earlier)
            if job.about:
                write_json(folder / ABOUT_FILE, job.about._asdict())
            scores = _keep(settings, Scores(found, job.task, home, folder, job.warnings))
        home, folder = trainer.strategy.broadcast((home, folder))
        return scores if job.first else Scores(found, job.task, home, folder, job.warnings)


def _missing_writer(job: Job) -> list[Callback]:
    """The task's writer, unless the recipe has one: predictions must be of the latest scores."""
    if not job.task.writer:
        return []
    writer = import_named(job.task.writer, "writer")
    return [] if any(isinstance(callback, writer) for callback in job.callbacks) else [writer()]


def _details(folder: Path) -> set[tuple[Path, int]]:
    """The files that tell more of a folder's predictions, each with when it was written."""
    return {(file, file.stat().st_mtime_ns) for n in DETAILS if (file := folder / n).exists()}


def _clear(folder: Path, earlier: set[tuple[Path, int]]) -> None:
    """Delete the details, and their tables, that are of predictions that have been replaced."""
    for file, _ in earlier & _details(folder):
        file.unlink()
        shutil.rmtree(folder / "tables", ignore_errors=True)


def _keep(settings: TrainerSettings, scores: Scores) -> Scores:
    """Write an evaluation's settings and tables, and last of all its scores."""
    for table in scores.shown:
        table.save(scores.folder / "tables")
    if (scores.folder / PREDICTIONS_FILE).exists():
        settings.save(scores.folder / f"{settings.command}.yaml", scores.run)
    if settings.command != "predict":
        scores.run.record(settings.command, scores, scores.warnings)
    return scores
