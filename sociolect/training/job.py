"""Turn settings into a model, its data and a running trainer, for a fit or an evaluation."""

import logging
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, SupportsFloat

from lightning import Callback, Trainer, seed_everything
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy
from lightning.pytorch.utilities.exceptions import SIGTERMException

from callbacks import ResultsCallback
from callbacks.boards import ClassificationPlots
from callbacks.checkpoints import AtomicCheckpointIO
from callbacks.progress import ProgressLines, can_show_progress_bars
from callbacks.run_logger import RunLogger
from datamodules import PromptedData, ShardedData
from lightning_modules import ShardedModule
from lightning_modules.sharded import trainer_hardware
from sociolect.errors import SociolectError
from sociolect.formats import has_training_text_hashes
from sociolect.hardware import tf32
from sociolect.inference.restore import adopt_hyperparameters, restore_data
from sociolect.messages import log_only_errors, suppress_logs_up_to
from sociolect.outputs import full_disk_reason, reporting_write_errors
from sociolect.private_names import relaunches_program
from sociolect.results.evidence import DataDescription
from sociolect.runs.checkpoints import Checkpoint, read_checkpoint
from sociolect.runs.failed_fits import FAILED_FIT, failed_to_beat_majority
from sociolect.runs.saved import SavedModel
from sociolect.runs.tasks import CUSTOM_TASK, Task
from sociolect.training.optimizers import override_optimizers
from sociolect.training.resuming import (
    adopt_architecture,
    cannot_resume_error,
    check_optimizer_state,
    check_same_hyperparameters,
    data_state_with_hashes,
    load_initial_weights,
    load_training_data,
    mark_inherited_split,
)
from sociolect.training.settings import EVALUATION_HARDWARE, TrainerSettings
from sociolect.training.slurm import check_process_count, launcher_plugin
from sociolect.user_code import current_folder_importable

log = logging.getLogger(__name__)

TrainerOptions = dict[str, Any]  # the keyword arguments of a Trainer

_DATA_FILE_KEYS = ("data.corpus", "data.speakers", "data.conversations", "data.codes")
_SIGNAL_EXIT_BASE = 128  # a shell reports death by a signal as this plus the signal's number


class Job:
    """The model, the data and the trainer for one `fit`, `validate`, `test` or `predict`.

    Create it, call `prepare`, and then `run`. The first two build and check everything without
    writing anything, so that a mistake leaves no folder behind.

    Attributes:
        is_first_process: Whether this process has rank 0. Only that one writes to any folder.
        is_dev_run: Whether this is a `fast_dev_run`, which keeps nothing.
        changes: After `prepare`, the settings that differ from training, such as `data.corpus`.
        warnings: After `prepare`, the reasons to doubt the scores.
        support: After `prepare`, the numbers of people and conversations that are scored.
        about: After `prepare`, a report's description of the data.
    """

    def __init__(self, settings: TrainerSettings) -> None:
        self.settings = settings
        self.changes: list[str] = []
        self.warnings: list[str] = []
        self.support: dict[str, int] = {}
        self.about: DataDescription | None = None
        self._checkpoint: Checkpoint | None = None

        _set_seed(settings)
        _adopt_saved_settings(settings)
        objects = settings.instantiate()
        self.model = objects.model
        self.data = objects.data
        self.task: Task = getattr(self.model, "task", CUSTOM_TASK)

        self._trainer_options: TrainerOptions = dict(vars(objects.trainer))
        self.is_dev_run = bool(self._trainer_options["fast_dev_run"])
        self.keeps_checkpoints = self._trainer_options["enable_checkpointing"] is not False
        callbacks = self._trainer_options.pop("callbacks") or []
        self.callbacks: list[Callback] = callbacks if isinstance(callbacks, list) else [callbacks]
        probe = _probe_hardware(self._trainer_options)
        self.is_first_process = probe.is_global_zero

        override_optimizers(
            self.model,
            optimizer_settings=settings.values.get("optimizer"),
            scheduler_settings=settings.values.get("lr_scheduler"),
            interval=settings.values.lr_scheduler_interval,
        )
        if not self.is_first_process:
            log_only_errors()
        if isinstance(self.model, ShardedModule):
            self.model.check_data(self.data)
            self.model.hardware = trainer_hardware(probe)
        for callback in self.callbacks:
            if isinstance(callback, ResultsCallback):
                callback.check(self.model, self.data)

    @property
    def fingerprint(self) -> str | None:
        """A digest that changes whenever the data does, if the DataModule provides one."""
        return getattr(self.data, "fingerprint", None)

    def prepare(self) -> None:
        """Read the corpus and load the network, before distributed training starts.

        Slow work is done here, so that no process times out while it waits for another.
        """
        command = self.settings.command
        saved = self.settings.saved
        init_from = self.settings.init_from
        if saved:
            self._checkpoint = self._restore_checkpoint(saved)
        initial_checkpoint = None
        if init_from:
            initial_checkpoint = read_checkpoint(init_from.checkpoint)
            if isinstance(self.data, ShardedData):
                data_state = data_state_with_hashes(init_from, initial_checkpoint)
                self.data.start_from(data_state)
                self._warn_if_without_hashes(data_state)
        source = saved or init_from
        if source and isinstance(self.data, PromptedData):
            mark_inherited_split(self.data, source)

        with current_folder_importable():
            if self.is_first_process:
                self.data.prepare_data()
            self.data.setup(command)
            if initial_checkpoint:
                load_initial_weights(self.model, self.data, initial_checkpoint)
            elif isinstance(self.model, ShardedModule):
                self.model.prepare(self.data, self._checkpoint)

        if isinstance(self.data, ShardedData):
            self.warnings += self.data.warnings(command)
            if command in ("validate", "test"):
                self.support = self.data.support(command)
                self.about = self.data.about(command)
        for warning in self.warnings:
            log.warning(warning)

    def _restore_checkpoint(self, saved: SavedModel) -> Checkpoint:
        """Read and check the checkpoint to resume or evaluate, and restore the data's state."""
        command = self.settings.command
        # A fit replaces the file that it resumes from, so that file can't be memory-mapped.
        checkpoint = read_checkpoint(saved.checkpoint, mapped=command != "fit")
        if command == "fit":
            changes = self._changes_since_training(saved)
            if changes:
                raise cannot_resume_error(saved, changes)
            check_optimizer_state(saved, checkpoint)
        else:
            checkpoint |= saved.values_tuned_on_validation()
            if command != "predict":
                self.changes = self._changes_since_training(saved)
                if saved.run and saved.checkpoint.resolve() != saved.run.best_checkpoint.resolve():
                    self.changes.append("checkpoint")
                self._adapt_to_other_data(saved, checkpoint)
            if failed_to_beat_majority(scores_by_name(checkpoint.get("scores", {}))):
                self.warnings.append(FAILED_FIT)
        restore_data(self.data, checkpoint)
        return checkpoint

    def _changes_since_training(self, saved: SavedModel) -> list[str]:
        """Return the keys of the settings and data files that differ from a model's training."""
        changes = self.settings.changes()
        training_fingerprint = saved.data_fingerprint()
        if not training_fingerprint:
            return changes
        # The fingerprint decides whether the files differ, since they may only have been moved.
        changed_files = [key for key in changes if key in _DATA_FILE_KEYS]
        changes = [key for key in changes if key not in _DATA_FILE_KEYS]
        if training_fingerprint != self.fingerprint:
            changes += changed_files or ["corpus"]
        return changes

    def _adapt_to_other_data(self, saved: SavedModel, checkpoint: Checkpoint) -> None:
        """Prepare to score a saved model on a corpus other than the one it was trained on.

        Hashes of the training conversations are added to the checkpoint's data state, so that any
        which recur are recognised. The DataModule also gets a function that reloads the training
        corpus. If the corpus is the same, nothing is done.
        """
        training_fingerprint = saved.data_fingerprint()
        is_other_data = training_fingerprint and training_fingerprint != self.fingerprint
        data_key = checkpoint["data_key"]
        if not is_other_data or data_key not in checkpoint:
            return
        checkpoint[data_key] = data_state_with_hashes(saved, checkpoint)
        self._warn_if_without_hashes(checkpoint[data_key])
        if isinstance(self.data, PromptedData):
            self.data.load_training_data = partial(load_training_data, saved)

    def _warn_if_without_hashes(self, data_state: Mapping[str, Any]) -> None:
        """Add a warning if a checkpoint's data state has no hashes of its training conversations.

        They can then be recognised only by name, so a renamed one could leak into the test split.
        """
        if not has_training_text_hashes(data_state) and self.task is not CUSTOM_TASK:
            self.warnings.append(
                "This model is too old to recognise its training conversations by their words, and "
                "its training corpus has moved or changed. If this corpus has any of them under "
                "another name, the scores are too high."
            )

    def run(
        self, log_folder: Path, results_folder: Path, callbacks: Sequence[Callback] = ()
    ) -> Trainer:
        """Run the command in a new trainer, and return that trainer.

        Args:
            log_folder: Where TensorBoard's logs go.
            results_folder: Where the callbacks write their files.
            callbacks: Callbacks to add to the recipe's.
        """
        command = self.settings.command
        values = self.settings.values
        options = self._complete_trainer_options(log_folder, results_folder, callbacks)
        arguments = {"ckpt_path": values.ckpt_path}
        if "verbose" in values:
            arguments["verbose"] = False  # the command prints its own tables
        if command == "predict":
            arguments["return_predictions"] = False
        with (
            reporting_write_errors(log_folder),
            _trainer_errors(),
            _normal_signal_exits(),
            _quiet_full_disk_in_threads(),
            current_folder_importable(),
            tf32(values.tf32),
        ):
            trainer = Trainer(**options)
            trainer.strategy.checkpoint_io = AtomicCheckpointIO(self._checkpoint)
            self._checkpoint = None  # so that its memory is freed once the trainer has loaded it
            run_command = getattr(trainer, command)
            run_command(self.model, datamodule=self.data, **arguments)
        return trainer

    def _complete_trainer_options(
        self, log_folder: Path, results_folder: Path, callbacks: Sequence[Callback]
    ) -> TrainerOptions:
        """Return the recipe's trainer options, with our callbacks, logger and Slurm plugin."""
        options = dict(self._trainer_options)
        options["callbacks"] = [*self.callbacks, *callbacks, ClassificationPlots()]
        options["default_root_dir"] = results_folder
        options["plugins"] = options["plugins"] or launcher_plugin()
        if not can_show_progress_bars():
            options["callbacks"].append(ProgressLines())
            has_bar = any(isinstance(callback, ProgressBar) for callback in self.callbacks)
            options["enable_progress_bar"] = options["enable_progress_bar"] or has_bar
        if options["logger"] in (None, True):
            command = self.settings.command
            if command == "predict":
                options["logger"] = False
            else:
                step = self._checkpoint.get("global_step", 0) if self._checkpoint else 0
                hyperparameters = self.settings.hyperparameters() if command == "fit" else {}
                options["logger"] = RunLogger(log_folder, command, hyperparameters, step)
        return options


def scores_by_name(logged: Mapping[str, SupportsFloat]) -> dict[str, float]:
    """Convert logged scores to floats, and drop prefixes such as `val/` from their names."""
    return {name.rpartition("/")[2]: float(score) for name, score in logged.items()}


def _set_seed(settings: TrainerSettings) -> None:
    """Seed all random generators, unless seeding is off, and store the seed in the settings."""
    seed = settings.values.seed_everything
    if seed is False:
        return
    if seed is True:
        seed = None  # Lightning then chooses one
    settings.values.seed_everything = seed_everything(seed, workers=True)


def _adopt_saved_settings(settings: TrainerSettings) -> None:
    """Make the model's settings agree with the checkpoint that will be loaded, if there is one."""
    model_settings = settings.values.model
    if settings.saved:
        checkpoint = read_checkpoint(settings.saved.checkpoint)
        if settings.command == "fit":
            check_same_hyperparameters(model_settings, settings.saved, checkpoint)
        adopt_hyperparameters(model_settings, checkpoint)
    elif settings.init_from:
        adopt_architecture(model_settings, settings.init_from)


def _probe_hardware(options: TrainerOptions) -> Trainer:
    """Check the hardware settings, and return a bare trainer for them that starts no process."""
    hardware = {name: options[name] for name in EVALUATION_HARDWARE}
    try:
        with suppress_logs_up_to(logging.INFO):
            probe = Trainer(**hardware, plugins=launcher_plugin(), barebones=True)
    except (ValueError, MisconfigurationException) as error:
        raise SociolectError(f"trainer: {error}") from error
    strategy = probe.strategy
    is_script_ddp = type(strategy) is DDPStrategy and relaunches_program(strategy)
    if not (is_script_ddp or isinstance(strategy, SingleDeviceStrategy)):
        raise SociolectError(
            "trainer.strategy: only ddp works on several devices, and it needs a script or a "
            "command, not a notebook."
        )
    if "true" in probe.precision and probe.precision != "32-true":
        raise SociolectError("trainer.precision must be 32-true, bf16-mixed or 16-mixed.")
    check_process_count(probe)
    return probe


@contextmanager
def _trainer_errors() -> Iterator[None]:
    """Turn Lightning's errors about bad trainer settings into `SociolectError`s."""
    try:
        yield
    except MisconfigurationException as error:
        raise SociolectError(f"trainer: {error}") from error
    except ValueError as error:
        # For an interval longer than an epoch, Lightning raises a plain ValueError, and only its
        # text tells that from a bug. We can't check first: the epoch's length isn't known until
        # Lightning has built the dataloader, and no hook runs between that and its own check.
        if "`val_check_interval`" not in str(error):
            raise
        raise SociolectError(f"trainer: {error}") from error


@contextmanager
def _normal_signal_exits() -> Iterator[None]:
    """Make Ctrl-C raise `KeyboardInterrupt`, and SIGTERM exit with a failure status.

    Lightning exits with status 0 on SIGTERM. On Ctrl-C it raises `SystemExit`, which would end a
    notebook's kernel, and it ignores every later Ctrl-C.
    """
    interrupt_handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SIGTERMException:
        log.warning("Stopped by SIGTERM.")
        raise SystemExit(_SIGNAL_EXIT_BASE + signal.SIGTERM) from None
    except SystemExit as exit_request:
        if not isinstance(exit_request.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, interrupt_handler)
        raise KeyboardInterrupt from None


@contextmanager
def _quiet_full_disk_in_threads() -> Iterator[None]:
    """Hide the traceback of a full-disk error in a background thread, within this context.

    TensorBoard raises the same error again in the calling thread.
    """
    original_hook = threading.excepthook

    def report_other_errors(failure: threading.ExceptHookArgs) -> None:
        if not full_disk_reason(failure.exc_value):
            original_hook(failure)

    threading.excepthook = report_other_errors
    try:
        yield
    finally:
        threading.excepthook = original_hook
