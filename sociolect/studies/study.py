"""Plan a study, run its remaining trials, and write its tables.

Lightning is imported only inside functions, so that a study is planned, or refused, at once.
"""

import logging
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sociolect.errors import SociolectError
from sociolect.messages import show_sociolect_logs, suppress_logs_up_to
from sociolect.outputs import discard, write_text
from sociolect.runs.folder import RunFolder
from sociolect.runs.tasks import Command
from sociolect.studies.launch import launch
from sociolect.studies.report import StudyResults
from sociolect.studies.settings import read_study
from sociolect.studies.trials import (
    SCORED_STATES,
    SKIP_REASON,
    Trial,
    checked_fingerprints,
    folders_with_mismatched_data,
    list_trials,
    save_study,
)

log = logging.getLogger(__name__)

TrialCallback = Callable[[int, Trial], None]  # takes how many trials have ended, and the latest


@dataclass(frozen=True)
class StudyPlan:
    """A study's folder, all its trials, and a digest of each trial's settings.

    A trial is one combination of a study's settings, with one seed.
    """

    out: Path
    trials: list[Trial]
    fingerprints: Mapping[str, str]

    @property
    def remaining_trials(self) -> list[Trial]:
        """The study's runs that are still to do: those that are neither finished nor skipped."""
        return [trial for trial in self.trials if trial.state not in (*SCORED_STATES, "skipped")]


def plan_study(
    files: Sequence[str], overrides: Mapping[str, object], extra: Sequence[str], out: Path | None
) -> StudyPlan:
    """List the runs that a study needs, one for each combination of settings and each seed.

    Nothing is written. `files` are the study's config files, `overrides` replace their top-level
    settings, and `extra` are arguments for every run. The study's folder `out` is by default named
    after the first file, under `runs/studies`.
    """
    if out is None:
        out = Path("runs/studies", Path(files[0]).stem)
    out = out.expanduser()
    trials = list_trials(read_study(files, overrides, extra), out)
    return StudyPlan(out, trials, checked_fingerprints(trials, out))


def run_study(study_plan: StudyPlan, on_end: TrialCallback) -> StudyResults:
    """Execute a study's remaining runs (trials), write its tables, and return its results.

    As each trial ends, `on_end` is called with the number that have ended, and that trial.
    """
    trials = study_plan.trials
    if study_plan.remaining_trials:
        _check_data_unchanged(trials)
    save_study(trials[0].study, study_plan.fingerprints, study_plan.out)
    _skip_empty_ablations(trials)
    remaining = study_plan.remaining_trials
    if remaining:
        _run_trials(remaining, study_plan.out, on_end)
    results = StudyResults(trials)
    results.save(study_plan.out / "tables")
    return results


def run_step(command: Command, options: list[str]) -> None:
    """Run one command of a study's run, `fit`, `validate` or `test`, in this process."""
    from sociolect.training.evaluate import evaluate
    from sociolect.training.fit import train
    from sociolect.training.settings import TrainerSettings

    with show_sociolect_logs(always=True):
        settings = TrainerSettings(command, options)
        if command == "fit":
            train(settings)
        else:
            evaluate(settings)


def _build_data(trial: Trial) -> object:
    """Build the DataModule that one run of a study would train on."""
    from sociolect.training.settings import TrainerSettings

    return TrainerSettings("fit", trial.arguments).instantiate().data


def _check_data_unchanged(trials: Sequence[Trial]) -> None:
    """Raise an error if the data has changed since the study's existing runs were trained."""
    excluded_folders = folders_with_mismatched_data(trials)
    last_run_by_cell: dict[str, tuple[Trial, RunFolder]] = {}
    for trial in trials:
        run = trial.run
        if run and trial.folder not in excluded_folders:
            last_run_by_cell[str(trial.levels)] = (trial, run)
    for trial, run in last_run_by_cell.values():
        fingerprint = getattr(_build_data(trial), "fingerprint", None)
        if run.metadata().get("data") != fingerprint:
            raise SociolectError(
                f"the data has changed since {run.folder} was trained, and a study can't mix the "
                "two. Put the data back as it was, or name another --out."
            )


def _skip_empty_ablations(trials: Sequence[Trial]) -> None:
    """Mark as skipped the ablation runs that would remove nothing from the model's prompts.

    Those are the runs that leave out only speaker attributes that no training speaker has.
    """
    is_empty_by_cell: dict[str, bool] = {}
    for trial in trials:
        is_ablation = any("leave_out" in argument for argument in trial.arguments)
        if trial.run or not is_ablation:
            continue
        cell = ", ".join(f"{factor} {level}" for factor, level in trial.levels.items())
        if cell not in is_empty_by_cell:
            is_empty_by_cell[cell] = _is_empty_ablation(trial)
            if is_empty_by_cell[cell]:
                log.warning(f"Skipping the runs with {cell}: {SKIP_REASON}")
        if is_empty_by_cell[cell]:
            write_text(trial.skip_file, SKIP_REASON)
        else:
            discard(trial.skip_file)


def _is_empty_ablation(trial: Trial) -> bool:
    """Return whether a run's `data.leave_out` removes no speaker attribute from its prompts."""
    from datamodules import PromptedData

    # The run itself will report any error or warning.
    with suppress(SociolectError), suppress_logs_up_to(logging.WARNING):
        data = _build_data(trial)
        return isinstance(data, PromptedData) and data.leave_out_has_no_effect()
    return False


def _run_trials(trials: Sequence[Trial], out: Path, on_end: TrialCallback) -> None:
    """Execute a study's runs until all end. Ctrl-C or SIGTERM raises an error on how to resume."""
    original_handlers = {}
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        original_handlers[signal_number] = signal.signal(signal_number, signal.default_int_handler)
    try:
        for ended_count, trial in enumerate(launch(run_step, trials, out / "logs"), start=1):
            on_end(ended_count, trial)
    except KeyboardInterrupt:
        slurm_note = " The Slurm jobs keep running." if trials[0].study.slurm else ""
        raise SociolectError(f"interrupted.{slurm_note} Run the same command to go on.") from None
    finally:
        for signal_number, handler in original_handlers.items():
            signal.signal(signal_number, handler)
