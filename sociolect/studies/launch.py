"""Run a study's trials through submitit: on this machine's devices, or on a SLURM cluster."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import sleep
from typing import Any

from filelock import FileLock
from submitit import Job, LocalExecutor, SlurmExecutor
from submitit.core.utils import FailedJobError
from submitit.helpers import DelayedSubmission

from sociolect.errors import SociolectError
from sociolect.recipes import Layer
from sociolect.studies.trials import Trial

DoStep = Callable[[str, list[Layer]], None]  # carries out a trial's next step

_YEAR = 365 * 24 * 60  # minutes; a local job must have a limit


class _Work:
    """Takes a trial from where it is to its end."""

    def checkpoint(self, *arguments: Any) -> DelayedSubmission:
        """At its time limit, a job is queued again as it stands."""
        return DelayedSubmission(self, *arguments)

    def __call__(self, do_step: DoStep, trial: Trial, environment: Mapping[str, str]) -> None:
        os.environ.update(environment)  # torch is not imported yet
        trial.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(trial.folder / ".lock"):  # an earlier start's job may still be at it
            previous = None
            while (step := trial.next_step()) and step != previous:
                try:
                    do_step(*(previous := step))
                except Exception as error:
                    trial.failure.write_text(str(error) or repr(error), encoding="utf-8")
                    raise
            if not step and trial.run and not trial.study.keep_checkpoints:
                shutil.rmtree(trial.run.last.parent, ignore_errors=True)


def launch(do_step: DoStep, trials: Sequence[Trial], logs: Path) -> Iterator[Trial]:
    """Run some trials of one study, each in a process of its own. Yields each as it ends.

    `do_step` must be in a module that imports no numerical library, whose threads would start
    before the process has been given its share of the cores.
    """
    for trial in trials:
        trial.failure.unlink(missing_ok=True)
    ended = _on_slurm if trials[0].study.slurm else _here
    for trial, job in ended(do_step, trials, logs):
        if trial.state != "finished":
            trial.folder.mkdir(parents=True, exist_ok=True)
            told = trial.failure.exists() and trial.failure.read_text("utf-8")
            reason = told or "it stopped without saving its result."
            trial.failure.write_text(f"{reason}\nLog: {job.paths.stdout}", encoding="utf-8")
        yield trial


def _here(do_step: DoStep, trials: Sequence[Trial], logs: Path) -> Iterator[tuple[Trial, Job[Any]]]:
    executor = LocalExecutor(logs)
    executor.update_parameters(timeout_min=_YEAR, stderr_to_stdout=True)
    waiting, free = list(trials), places(trials[0].study.devices, *_hardware())
    running: dict[Job[Any], tuple[Trial, dict[str, str]]] = {}
    try:
        while waiting or running:
            while waiting and free:
                given = waiting.pop(0), free.pop(0)
                with _errors_to(logs / "submitit.log"):
                    running[executor.submit(_Work(), do_step, *given)] = given
            sleep(0.2)
            for job in [job for job in running if job.done()]:
                trial, place = running.pop(job)
                free.append(place)
                yield trial, job
    finally:
        for job in running:
            job.cancel()


@contextmanager
def _errors_to(path: Path) -> Iterator[None]:
    """Send new processes' stderr to a file: submitit's watchers print a traceback at Ctrl-C."""
    with path.open("a") as file, os.fdopen(os.dup(2)) as terminal:
        os.dup2(file.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(terminal.fileno(), 2)


def _hardware() -> tuple[list[str], int]:
    import torch

    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    count = torch.cuda.device_count()
    gpus = named.split(",")[:count] if named else list(map(str, range(count)))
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


def _on_slurm(
    do_step: DoStep, trials: Sequence[Trial], logs: Path
) -> Iterator[tuple[Trial, Job[Any]]]:
    settings = {k: int(v) if v.isdecimal() else v for k, v in trials[0].study.slurm.items()}
    try:
        executor = SlurmExecutor(logs)
        executor.update_parameters(**{"job_name": "sociolect", "stderr_to_stdout": True} | settings)
        jobs = executor.map_array(_Work(), [do_step] * len(trials), trials, [{}] * len(trials))
    except (RuntimeError, ValueError, FailedJobError) as error:
        raise SociolectError(f"slurm: {error}") from error
    running = dict(zip(jobs, trials, strict=True))
    while running:
        sleep(1)
        for job in [job for job in running if job.done()]:
            yield running.pop(job), job
