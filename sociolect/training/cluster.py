"""Run under Slurm: check the number of processes, and find a requeued job's own run."""

import os
from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.plugins.environments.slurm import SLURMEnvironment

from sociolect.errors import SociolectError
from sociolect.runs.folder import RunFolder

_SHELLS = ("bash", "interactive")  # Lightning ignores Slurm in a job of such a name
_HOW = "Give --ntasks-per-node the number of devices on each node, and start the command with srun."


def launcher_plugins() -> list[Any]:
    """Have Lightning start a machine's processes itself, where Slurm has started only one.

    Lightning would take that one for the whole of a DDP run, or wait for others that never come.
    """
    given = os.environ
    if "SLURM_NTASKS" not in given or "TORCHELASTIC_RUN_ID" in given:
        return []
    without_srun = "SLURM_SUBMIT_DIR" in given and "SLURM_STEP_ID" not in given
    if without_srun or given["SLURM_NTASKS"] == "1":
        return [LightningEnvironment()]
    if "SLURM_NTASKS_PER_NODE" not in given and given.get("SLURM_JOB_NAME") not in _SHELLS:
        raise SociolectError(f"Slurm was asked for --ntasks={given['SLURM_NTASKS']}. {_HOW}")
    return []


def check_processes(trainer: Trainer) -> None:
    """Refuse a trainer that wants other processes than Slurm's, or than it can start itself."""
    wanted = trainer.num_devices * trainer.num_nodes
    if launcher_plugins():
        started = wanted if trainer.num_nodes == 1 else 1
    elif "TORCHELASTIC_RUN_ID" not in os.environ and SLURMEnvironment.detect():
        started = int(os.environ["SLURM_NTASKS"])
    else:
        return
    if started != wanted:
        raise SociolectError(
            f"Slurm started {started} of this command, but trainer.devices times trainer.num_nodes "
            f"is {wanted}. {_HOW}"
        )


def job_facts(settings: Callable[[], str]) -> dict[str, str]:
    """Return the Slurm job id and a hash of the settings."""
    if not (job := os.environ.get("SLURM_JOB_ID")):
        return {}
    return {"slurm_job": job, "settings": sha256(settings().encode()).hexdigest()[:16]}


def requeued_run(root: Path, facts: Mapping[str, str]) -> RunFolder | None:
    """The run that this fit started before Slurm requeued its job, if it did."""
    if not (facts and int(os.environ.get("SLURM_RESTART_COUNT") or 0)):
        return None
    runs = (RunFolder(file.parent) for file in root.glob("version_*/run.json"))
    own = [run for run in runs if facts.items() <= run.facts().items()]
    return max(own, key=lambda run: (run.folder / "run.json").stat().st_mtime, default=None)
