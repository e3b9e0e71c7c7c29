"""Train under Slurm: check the number of processes, and find the run of a requeued job."""

import os
from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path

from lightning import Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.plugins.environments.slurm import SLURMEnvironment

from sociolect.errors import SociolectError, format_count
from sociolect.runs.folder import FACTS_FILE, RunFolder

_INTERACTIVE_JOB_NAMES = ("bash", "interactive")  # Lightning ignores Slurm in such a job
_DIGEST_LENGTH = 16
_REMEDY = (
    "Give --ntasks-per-node the number of devices on each node, and start the command with srun."
)


def launcher_plugin() -> LightningEnvironment | None:
    """Return a plugin that makes Lightning start its own processes, if Slurm has started just one.

    Without it, Lightning would take that process for a whole DDP run, or would wait for others
    that never come.
    """
    environment = os.environ
    if "SLURM_NTASKS" not in environment or _is_under_torchrun():
        return None
    task_count = environment["SLURM_NTASKS"]
    is_without_srun = "SLURM_SUBMIT_DIR" in environment and "SLURM_STEP_ID" not in environment
    if is_without_srun or task_count == "1":
        return LightningEnvironment()
    is_interactive = environment.get("SLURM_JOB_NAME") in _INTERACTIVE_JOB_NAMES
    if "SLURM_NTASKS_PER_NODE" not in environment and not is_interactive:
        raise SociolectError(f"Slurm was asked for --ntasks={task_count}. {_REMEDY}")
    return None


def check_process_count(trainer: Trainer) -> None:
    """Raise an error if a Slurm job can't have one process for each of the trainer's devices."""
    required_count = trainer.num_devices * trainer.num_nodes
    if launcher_plugin():  # Lightning can start processes only on this node
        process_count = required_count if trainer.num_nodes == 1 else 1
    elif not _is_under_torchrun() and SLURMEnvironment.detect():
        process_count = int(os.environ["SLURM_NTASKS"])
    else:
        return
    if process_count != required_count:
        raise SociolectError(
            f"Slurm started {format_count(process_count, 'task')}, but trainer.devices times "
            f"trainer.num_nodes is {required_count}. {_REMEDY}"
        )


def _is_under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def slurm_job_facts(dump_settings: Callable[[], str]) -> dict[str, str]:
    """Return the Slurm job's id and a digest of the fit's settings, or nothing outside Slurm.

    A run records these, so that the job can find that run again if it is requeued.
    """
    job_id = os.environ.get("SLURM_JOB_ID")
    if not job_id:
        return {}
    digest = sha256(dump_settings().encode()).hexdigest()[:_DIGEST_LENGTH]
    return {"slurm_job": job_id, "settings": digest}


def find_requeued_run(root: Path, job_facts: Mapping[str, str]) -> RunFolder | None:
    """Return the run under `root` that this Slurm job started before it was requeued, if any."""
    if not job_facts:
        return None
    restart_count = int(os.environ.get("SLURM_RESTART_COUNT") or 0)
    if restart_count == 0:
        return None
    runs = [RunFolder(file.parent) for file in root.glob(f"version_*/{FACTS_FILE}")]
    matching = [run for run in runs if job_facts.items() <= run.metadata().items()]
    return max(matching, key=lambda run: (run.folder / FACTS_FILE).stat().st_mtime, default=None)
