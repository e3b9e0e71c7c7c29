"""Run a study's trials: on this machine's devices, or through submitit on a Slurm cluster."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from time import sleep

from sociolect.errors import SociolectError
from sociolect.folders import locked
from sociolect.outputs import discard, write_text
from sociolect.runs.tasks import Command
from sociolect.studies.settings import executor_settings
from sociolect.studies.trials import SCORED, Trial

DoStep = Callable[[Command, list[str]], None]  # carries out a trial's next step

_ASK_EVERY = 20  # seconds between questions to Slurm
_ENDED = (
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
_WORKER = "import pickle, sys; work, *given = pickle.load(sys.stdin.buffer); work(*given)"


class _Work:
    """Takes a trial from where it is to its end."""

    def checkpoint(self, *arguments: object) -> object:
        """At its time limit, a job is queued again as it stands."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, *arguments)

    def __call__(self, do_step: DoStep, trial: Trial) -> None:
        trial.folder.mkdir(parents=True, exist_ok=True)
        with locked(trial.folder / ".lock"):  # an earlier start's job may still be at it
            previous = None
            while (step := trial.next_step()) and step != previous:
                try:
                    do_step(*(previous := step))
                except Exception as error:
                    write_text(trial.failure, str(error) or repr(error))
                    raise
            if not step and trial.run and not trial.study.keep_checkpoints:
                for checkpoint in (trial.run.best, trial.run.last):
                    checkpoint.unlink(missing_ok=True)


def launch(do_step: DoStep, trials: Sequence[Trial], logs: Path) -> Iterator[Trial]:
    """Run some trials of one study, each in a process of its own. Yields each as it ends."""
    for trial in trials:
        discard(trial.failure)
    ended = _on_slurm if trials[0].study.slurm else _here
    for trial, log in ended(do_step, trials, logs):
        if trial.state not in SCORED:
            told = trial.failure.exists() and trial.failure.read_text("utf-8")
            reason = told or "it stopped without saving its result."
            write_text(trial.failure, f"{reason}\nLog: {log}")
        yield trial


def _here(do_step: DoStep, trials: Sequence[Trial], logs: Path) -> Iterator[tuple[Trial, Path]]:
    """Yields each trial as it ends, with its log."""
    logs.mkdir(parents=True, exist_ok=True)
    waiting, free = list(trials), places(trials[0].study.devices, *_hardware())
    running: dict[subprocess.Popen[bytes], tuple[Trial, Path, dict[str, str]]] = {}
    try:
        while waiting or running:
            while waiting and free:
                trial, place = waiting.pop(0), free.pop(0)
                log = logs / f"{'-'.join(trial.folder.parts[-1 - len(trial.levels) :])}.log"
                running[_start(do_step, trial, place, log)] = trial, log, place
            sleep(0.2)
            for process in [process for process in running if process.poll() is not None]:
                trial, log, place = running.pop(process)
                free.append(place)
                yield trial, log
    finally:
        for process in running:
            process.terminate()
        for process in running:
            process.wait()


def _start(
    do_step: DoStep, trial: Trial, environment: Mapping[str, str], log: Path
) -> "subprocess.Popen[bytes]":
    with log.open("ab") as file:
        process = subprocess.Popen(
            [sys.executable, "-u", "-c", _WORKER],
            stdin=subprocess.PIPE,
            stdout=file,
            stderr=file,
            env={**os.environ, **environment},
        )
    assert process.stdin is not None
    with process.stdin:
        pickle.dump((_Work(), do_step, trial), process.stdin)
    return process


def _hardware() -> tuple[list[str], int]:
    import torch

    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    present = torch.cuda.device_count()
    gpus = named.split(",")[:present] if named else list(map(str, range(present)))
    return gpus, torch.get_num_threads()


def places(devices: int | None, gpus: Sequence[str], threads: int) -> list[dict[str, str]]:
    """The environment of each run that may go at once: its GPU, and its share of the cores."""
    at_once = devices or len(gpus) or 1
    return [
        {
            "CUDA_VISIBLE_DEVICES": gpus[place % len(gpus)] if gpus else "",
            "OMP_NUM_THREADS": str(max(1, threads // at_once)),
        }
        for place in range(at_once)
    ]


def _on_slurm(do_step: DoStep, trials: Sequence[Trial], logs: Path) -> Iterator[tuple[Trial, Path]]:
    """Sends the trials as one job array, and yields each as it ends, with its log."""
    from submitit import SlurmExecutor  # it needs a POSIX system
    from submitit.core.utils import FailedJobError

    settings = executor_settings(trials[0].study.slurm)
    try:
        executor = SlurmExecutor(logs, settings.pop("max_num_timeout"))
        executor.update_parameters(**settings)
        jobs = executor.map_array(_Work(), [do_step] * len(trials), trials)
    except (RuntimeError, ValueError, FailedJobError) as error:
        raise SociolectError(f"slurm: {error}") from error
    running = dict(zip(jobs, trials, strict=True))
    gone: set[str] = set()
    for second in count(1):
        if not running:
            return
        sleep(1)
        ended: set[str] = set()
        if second % _ASK_EVERY == 0 and (queued := _queued_jobs()) is not None:
            # Twice in a row, since a job seems to have ended while it is being requeued.
            before, gone = gone, {job.job_id for job in running} - queued
            ended = before & gone
        for job in list(running):
            if job.paths.result_pickle.exists() or job.job_id in ended:
                yield running.pop(job), job.paths.stdout


def _queued_jobs() -> set[str] | None:
    """The ids of the user's jobs that may yet run, or None if Slurm doesn't answer.

    submitit's `done` takes a suspended job for an ended one and, on a cluster without accounting,
    never learns that a job was killed.
    """
    asking = ["squeue", "--me", "--all", "--array", "--noheader", "--states=all", "--format=%i %T"]
    try:
        answer = subprocess.run(asking, capture_output=True, text=True, check=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return None
    jobs = (line.partition(" ") for line in answer.stdout.splitlines())
    return {job for job, _, state in jobs if state.strip() not in _ENDED}
