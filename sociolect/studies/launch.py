"""Run a study's trials: on this machine's devices, or through submitit on a Slurm cluster."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from time import sleep
from typing import NamedTuple

from sociolect.errors import SociolectError
from sociolect.folders import locked
from sociolect.outputs import discard, write_text
from sociolect.runs.tasks import Command
from sociolect.studies.settings import executor_settings
from sociolect.studies.trials import SCORED_STATES, Trial

StepRunner = Callable[[Command, list[str]], None]  # runs one command with its options
Environment = dict[str, str]

_PROCESS_POLL_SECONDS = 0.2
_SQUEUE_POLL_SECONDS = 20
_SQUEUE_TIMEOUT_SECONDS = 60
_SQUEUE = ("squeue", "--me", "--all", "--array", "--noheader", "--states=all", "--format=%i %T")
_FINAL_JOB_STATES = (
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
)
_WORKER_PROGRAM = (
    "import pickle, sys; function, *arguments = pickle.load(sys.stdin.buffer); function(*arguments)"
)


class _EndedTrial(NamedTuple):
    """A trial whose process has ended, and the file with that process's output.

    A trial is one combination of a study's settings, with one seed.
    """

    trial: Trial
    log_file: Path


class _RunningTrial(NamedTuple):
    """One run of a study in progress on this machine, and the variables that choose its device."""

    trial: Trial
    log_file: Path
    environment: Environment


class _TrialWorker:
    """The callable that executes one run of a study.

    It is a class so that submitit can requeue it.
    """

    def checkpoint(self, *arguments: object) -> object:
        """Tell submitit to requeue a job with the same arguments, at its time limit."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, *arguments)

    def __call__(self, run_step: StepRunner, trial: Trial) -> None:
        """Run the remaining commands (fit, validate, test) of one run of a study.

        If one fails, the reason is written into the trial's folder.
        """
        trial.folder.mkdir(parents=True, exist_ok=True)
        with locked(trial.folder / ".lock"):  # a job from an earlier launch may still be running
            previous_step = None
            step = trial.next_step()
            while step and step != previous_step:  # a step that saved nothing isn't repeated
                try:
                    run_step(step.command, step.options)
                except Exception as error:
                    write_text(trial.failure_file, str(error) or repr(error))
                    raise
                previous_step = step
                step = trial.next_step()
            run = trial.run
            if step is None and run and not trial.study.keep_checkpoints:
                run.best_checkpoint.unlink(missing_ok=True)
                run.last_checkpoint.unlink(missing_ok=True)


def launch(run_step: StepRunner, trials: Sequence[Trial], log_folder: Path) -> Iterator[Trial]:
    """Run some trials of one study, each in a process of its own, and yield each as it ends.

    A trial is one combination of a study's settings, with one seed. `run_step` runs one of a
    trial's commands: fit, validate or test.
    """
    for trial in trials:
        discard(trial.failure_file)
    run_trials = _run_on_slurm if trials[0].study.slurm else _run_locally
    for trial, log_file in run_trials(run_step, trials, log_folder):
        if trial.state not in SCORED_STATES:
            reason = trial.failure_file.read_text("utf-8") if trial.failure_file.exists() else ""
            reason = reason or "it stopped without saving its result."
            write_text(trial.failure_file, f"{reason}\nLog: {log_file}")
        yield trial


def _run_locally(
    run_step: StepRunner, trials: Sequence[Trial], log_folder: Path
) -> Iterator[_EndedTrial]:
    """Run trials on this machine, one at a time on each device, and yield each as it ends.

    A trial is one combination of a study's settings, with one seed.
    """
    import torch  # slow to import

    log_folder.mkdir(parents=True, exist_ok=True)
    waiting = list(trials)
    free_environments = worker_environments(
        trials[0].study.devices, _visible_gpus(), torch.get_num_threads()
    )
    running: dict[subprocess.Popen[bytes], _RunningTrial] = {}
    try:
        while waiting or running:
            while waiting and free_environments:
                trial = waiting.pop(0)
                environment = free_environments.pop(0)
                log_file = log_folder / _log_file_name(trial)
                process = _start_trial_process(run_step, trial, environment, log_file)
                running[process] = _RunningTrial(trial, log_file, environment)
            sleep(_PROCESS_POLL_SECONDS)
            ended_processes = [process for process in running if process.poll() is not None]
            for process in ended_processes:
                trial, log_file, environment = running.pop(process)
                free_environments.append(environment)
                yield _EndedTrial(trial, log_file)
    finally:
        for process in running:
            process.terminate()
        for process in running:
            process.wait()


def _log_file_name(trial: Trial) -> str:
    """Return the log file name for one run of a study, made of its factor levels and its seed."""
    folder_count = len(trial.levels) + 1
    return "-".join(trial.folder.parts[-folder_count:]) + ".log"


def _start_trial_process(
    run_step: StepRunner, trial: Trial, environment: Mapping[str, str], log_file: Path
) -> "subprocess.Popen[bytes]":
    """Start a Python process for one run of a study, which appends its output to a log file."""
    with log_file.open("ab") as file:
        process = subprocess.Popen(
            [sys.executable, "-u", "-c", _WORKER_PROGRAM],
            stdin=subprocess.PIPE,
            stdout=file,
            stderr=file,
            env={**os.environ, **environment},
        )
    assert process.stdin is not None
    with process.stdin:
        pickle.dump((_TrialWorker(), run_step, trial), process.stdin)
    return process


def _visible_gpus() -> list[str]:
    """Return the id of each GPU that this process may use, as `CUDA_VISIBLE_DEVICES` takes it."""
    import torch  # slow to import

    gpu_count = torch.cuda.device_count()
    visible_ids = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible_ids:
        return visible_ids.split(",")[:gpu_count]
    return [str(index) for index in range(gpu_count)]


def worker_environments(
    devices: int | None, gpus: Sequence[str], threads: int
) -> list[Environment]:
    """Return environment variables for each simultaneous run: its GPU and its share of the threads.

    Args:
        devices: The number of runs at a time. By default one for each GPU, or else one.
        gpus: The GPUs' ids, which the runs take in turn.
        threads: The number of CPU threads to share.
    """
    run_count = devices or len(gpus) or 1
    return [
        {
            "CUDA_VISIBLE_DEVICES": gpus[index % len(gpus)] if gpus else "",
            "OMP_NUM_THREADS": str(max(1, threads // run_count)),
        }
        for index in range(run_count)
    ]


def _run_on_slurm(
    run_step: StepRunner, trials: Sequence[Trial], log_folder: Path
) -> Iterator[_EndedTrial]:
    """Submit trials to Slurm as one job array, and yield each as it ends.

    A trial is one combination of a study's settings, with one seed.
    """
    from submitit import SlurmExecutor  # it needs a POSIX system
    from submitit.core.utils import FailedJobError

    settings = executor_settings(trials[0].study.slurm)
    try:
        executor = SlurmExecutor(log_folder, settings.pop("max_num_timeout"))
        executor.update_parameters(**settings)
        jobs = executor.map_array(_TrialWorker(), [run_step] * len(trials), trials)
    except (RuntimeError, ValueError, FailedJobError) as error:
        raise SociolectError(f"slurm: {error}") from error

    running = dict(zip(jobs, trials, strict=True))
    previously_missing_ids: set[str] = set()
    seconds = 0
    while running:
        sleep(1)
        seconds += 1
        ended_ids: set[str] = set()
        active_ids = _active_job_ids() if seconds % _SQUEUE_POLL_SECONDS == 0 else None
        if active_ids is not None:
            # A job must be missing twice in a row, since it seems to have ended while requeued.
            missing_ids = {job.job_id for job in running} - active_ids
            ended_ids = missing_ids & previously_missing_ids
            previously_missing_ids = missing_ids
        for job in list(running):
            if job.paths.result_pickle.exists() or job.job_id in ended_ids:
                yield _EndedTrial(running.pop(job), job.paths.stdout)


def _active_job_ids() -> set[str] | None:
    """Return the ids of the user's Slurm jobs that haven't ended, or None if `squeue` fails.

    submitit's `done` takes a suspended job for an ended one and, on a cluster without accounting,
    never learns that a job was killed.
    """
    try:
        result = subprocess.run(
            _SQUEUE, capture_output=True, text=True, check=True, timeout=_SQUEUE_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return None
    job_ids = set()
    for line in result.stdout.splitlines():
        job_id, _, state = line.partition(" ")
        if state.strip() not in _FINAL_JOB_STATES:
            job_ids.add(job_id)
    return job_ids
