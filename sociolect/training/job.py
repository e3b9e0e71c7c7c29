"""Turn settings into a model, its data and a running trainer, for a fit or an evaluation."""

import logging
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from lightning import Callback, Trainer, seed_everything
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy
from lightning.pytorch.utilities.exceptions import SIGTERMException

from callbacks import ResultsCallback
from callbacks.boards import ClassBoards
from callbacks.checkpoints import WholeCheckpoints
from callbacks.progress import ProgressLines, shows_bars
from callbacks.run_logger import RunLogger
from datamodules import PromptedData, ShardedData
from lightning_modules import ShardedModule
from lightning_modules.sharded import hardware_of
from sociolect.errors import SociolectError
from sociolect.formats import knows_its_words
from sociolect.hardware import tf32
from sociolect.inference.restore import adopt_hyperparameters, restore_data
from sociolect.messages import nothing_up_to, only_errors
from sociolect.outputs import lack_of_room, writing_to
from sociolect.private_names import starts_the_program_again
from sociolect.results.evidence import About
from sociolect.runs.checkpoints import read_checkpoint
from sociolect.runs.failed_fits import FAILED_FIT, has_failed
from sociolect.runs.saved import Saved
from sociolect.runs.tasks import OWN, Task
from sociolect.training.cluster import check_processes, launcher_plugins
from sociolect.training.earlier import (
    adopt_architecture,
    another_job,
    data_as_trained,
    mark_inherited_split,
    refuse_other_hyperparameters,
    require_optimizer_state,
    state_with_content,
    take_weights,
)
from sociolect.training.optimizers import override_optimizers
from sociolect.training.settings import HARDWARE, TrainerSettings
from sociolect.user_code import current_folder_importable

log = logging.getLogger(__name__)

_FILES = ("data.corpus", "data.speakers", "data.conversations", "data.codes")


class Job:
    """Builds and checks what some settings name, so that a mistake leaves no folder behind.

    Attributes:
        first: Whether this is the first process. Only that one makes or writes to any folder.
        trial: Whether this is a `fast_dev_run`, which keeps nothing.
        changes: What isn't as the model was trained, as `data.corpus`, once the job is prepared.
        warnings: The reasons to doubt the scores, likewise.
        support: The numbers of people and conversations that are scored, likewise.
        about: What a report says of the data, likewise.
    """

    def __init__(self, settings: TrainerSettings) -> None:
        self.settings, values = settings, settings.values
        if (seed := values.seed_everything) is not False:
            values.seed_everything = seed_everything(None if seed is True else seed, workers=True)
        if settings.saved:
            stored = read_checkpoint(settings.saved.checkpoint)
            if settings.command == "fit":
                refuse_other_hyperparameters(settings, stored)
            adopt_hyperparameters(values.model, stored)
        elif settings.start:
            adopt_architecture(values.model, settings.start)
        built = settings.instantiate()
        self.model, self.data, self._options = built.model, built.data, dict(vars(built.trainer))
        self.task: Task = getattr(self.model, "task", OWN)
        probe = _checked_hardware(self._options)
        self.first = probe.is_global_zero
        override_optimizers(
            self.model,
            optimizer_settings=values.get("optimizer"),
            scheduler_settings=values.get("lr_scheduler"),
            interval=values.lr_scheduler_interval,
        )
        self.trial = bool(self._options["fast_dev_run"])
        self.keeps_checkpoints = self._options["enable_checkpointing"] is not False
        self.changes: list[str] = []
        self.warnings: list[str] = []
        self.support: dict[str, int] = {}
        self.about: About | None = None
        if not self.first:
            only_errors()

        given = self._options.pop("callbacks") or []
        self.callbacks: list[Callback] = given if isinstance(given, list) else [given]
        if isinstance(self.model, ShardedModule):
            self.model.check_data(self.data)
            self.model.hardware = hardware_of(probe)
        for callback in self.callbacks:
            if isinstance(callback, ResultsCallback):
                callback.check(self.model, self.data)

    @property
    def fingerprint(self) -> str | None:
        """Text that changes when the data does, if the data has such."""
        return getattr(self.data, "fingerprint", None)

    def prepare(self) -> None:
        """Read the corpus and load the network, before any process can time out waiting."""
        command, saved = self.settings.command, self.settings.saved
        # A fit replaces the file that it resumes from, so that one isn't mapped.
        self._checkpoint = read_checkpoint(saved.checkpoint, command != "fit") if saved else None
        if saved and self._checkpoint:
            self._checkpoint |= saved.validated() if command != "fit" else {}
            if command != "predict":
                self._compare_with(saved, self._checkpoint)
            if command == "fit":
                require_optimizer_state(saved, self._checkpoint)
            elif has_failed(scores_by_name(self._checkpoint.get("scores", {}))):
                self.warnings.append(FAILED_FIT)
            restore_data(self.data, self._checkpoint)
        start = read_checkpoint(self.settings.start.checkpoint) if self.settings.start else None
        if self.settings.start and start and isinstance(self.data, ShardedData):
            self.data.start_from(state := state_with_content(self.settings.start, start))
            self._doubt_unless_known(state)
        if isinstance(self.data, PromptedData):
            mark_inherited_split(self.data, saved or self.settings.start)
        with current_folder_importable():
            if self.first:
                self.data.prepare_data()
            self.data.setup(command)
            if start:
                take_weights(self.model, self.data, start)
            elif isinstance(self.model, ShardedModule):
                self.model.prepare(self.data, self._checkpoint)
        if isinstance(self.data, ShardedData):
            self.warnings += self.data.warnings(command)
            if command in ("validate", "test"):
                self.support, self.about = self.data.support(command), self.data.about(command)
        for warning in self.warnings:
            log.warning(warning)

    def _compare_with(self, saved: Saved, checkpoint: dict[str, Any]) -> None:
        """Find what is not as the model was trained. A fit resumes only if nothing is."""
        trained_on = saved.data_fingerprint()
        changes = self.settings.changes()
        if trained_on:  # which tells of the files, wherever they are now
            files = [key for key in changes if key in _FILES]
            changes = [key for key in changes if key not in _FILES]
            changes += (files or ["corpus"]) if trained_on != self.fingerprint else []
        if changes and self.settings.command == "fit":
            raise another_job(saved, changes)
        if trained_on and trained_on != self.fingerprint and checkpoint["data_key"] in checkpoint:
            checkpoint[checkpoint["data_key"]] = state = state_with_content(saved, checkpoint)
            self._doubt_unless_known(state)
            if isinstance(self.data, PromptedData):
                self.data.as_trained = partial(data_as_trained, saved)
        if saved.run and saved.checkpoint.resolve() != saved.run.best.resolve():
            changes.append("checkpoint")
        self.changes = changes

    def _doubt_unless_known(self, state: Mapping[str, Any]) -> None:
        if not knows_its_words(state) and self.task is not OWN:
            self.warnings.append(
                "The model is too old to know its conversations by their words, and its corpus "
                "isn't where it was. If this one has any of them renamed, the scores are too high."
            )

    def run(self, home: Path, results: Path, callbacks: Sequence[Callback] = ()) -> Trainer:
        """Run the command, with its curves in `home` and its callbacks' files in `results`."""
        command, values = self.settings.command, self.settings.values
        options: dict[str, Any] = self._options | {
            "callbacks": [*self.callbacks, *callbacks, ClassBoards()]
        }
        options["default_root_dir"] = results
        options["plugins"] = options["plugins"] or launcher_plugins()
        if not shows_bars():
            options["callbacks"].append(ProgressLines())
            own_bar = any(isinstance(callback, ProgressBar) for callback in self.callbacks)
            options["enable_progress_bar"] = options["enable_progress_bar"] or own_bar
        if options["logger"] in (None, True):
            step = (self._checkpoint or {}).get("global_step", 0)
            shown = self.settings.main() if command == "fit" else {}
            logger = RunLogger(home, command, shown, step)
            options["logger"] = command != "predict" and logger
        arguments = {"ckpt_path": values.ckpt_path}
        arguments |= {"verbose": False} if "verbose" in values else {}
        arguments |= {"return_predictions": False} if command == "predict" else {}
        with writing_to(home), _trainer_errors(), current_folder_importable(), tf32(values.tf32):
            trainer = Trainer(**options)
            trainer.strategy.checkpoint_io = WholeCheckpoints(self._checkpoint)
            self._checkpoint = None
            getattr(trainer, command)(self.model, datamodule=self.data, **arguments)
        return trainer


def scores_by_name(logged: Any) -> dict[str, float]:
    """Logged scores as plain numbers, without their `val/` or `test/`."""
    return {name.rpartition("/")[2]: float(score) for name, score in logged.items()}


def _checked_hardware(options: dict[str, Any]) -> Trainer:
    """Check the hardware settings with a trainer that starts no process."""
    try:
        with nothing_up_to(logging.INFO):
            hardware = {name: options[name] for name in HARDWARE}
            probe = Trainer(**hardware, plugins=launcher_plugins(), barebones=True)
    except (ValueError, MisconfigurationException) as error:
        raise SociolectError(f"trainer: {error}") from error
    strategy = probe.strategy
    scripted = type(strategy) is DDPStrategy and starts_the_program_again(strategy)
    if not (scripted or isinstance(strategy, SingleDeviceStrategy)):
        raise SociolectError(
            "trainer.strategy: only ddp works on several devices, and it needs a script or a "
            "command, not a notebook."
        )
    if "true" in probe.precision and probe.precision != "32-true":
        raise SociolectError("trainer.precision must be 32-true, bf16-mixed or 16-mixed.")
    check_processes(probe)
    return probe


@contextmanager
def _trainer_errors() -> Iterator[None]:
    """Name the trainer in its errors, and undo what Lightning does to Ctrl-C and SIGTERM."""

    def report(failure: threading.ExceptHookArgs) -> None:
        if not lack_of_room(failure.exc_value):  # TensorBoard raises that again in this thread
            usual(failure)

    usual, threading.excepthook = threading.excepthook, report
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        yield
    except (MisconfigurationException, ValueError) as error:
        if isinstance(error, ValueError) and "`val_check_interval`" not in str(error):
            raise
        raise SociolectError(f"trainer: {error}") from error
    except SystemExit as stop:  # which would end a notebook's kernel, deaf to the next Ctrl-C
        if isinstance(stop, SIGTERMException):  # whose status is 0
            log.warning("Stopped by SIGTERM.")
            raise SystemExit(128 + signal.SIGTERM) from None
        if not isinstance(stop.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, on_interrupt)
        raise KeyboardInterrupt from None
    finally:
        threading.excepthook = usual
