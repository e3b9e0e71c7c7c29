"""Real jobs on the one-machine cluster that scripts/local_slurm.sh starts. They are opt-in."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from sociolect.packaged import locate
from tests.builders import rows
from tests.models import fit, weights

CONFIG = Path(os.environ.get("SLURM_CONF", ""))
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (CONFIG.is_file() and "ClusterName=local\n" in CONFIG.read_text()),
        reason="needs SLURM_CONF to name the cluster of scripts/local_slurm.sh",
    ),
]
TWO = ("--config", "configs/trainer/ddp-cpu.yaml", "--data.batch_size=8")
RUN = Path("run/version_0")


@pytest.fixture(autouse=True)
def on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def slurm(*command):
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True
    ).stdout


def submit(tasks, command):
    """Send the shipped file, without the GPUs that this cluster lacks. Returns the job's id."""
    lines = locate("configs/trainer/fit.sbatch").read_text().splitlines(keepends=True)
    Path("fit.sbatch").write_text("".join(line for line in lines if "--gpus" not in line))
    size = (f"--ntasks-per-node={tasks}", f"--cpus-per-task={2 // tasks}", "--output=log")
    return slurm("sbatch", "--parsable", *size, "fit.sbatch", *command[1:]).strip()


def wait_for(condition):
    deadline = time.monotonic() + 400
    while not condition():
        assert time.monotonic() < deadline, Path("log").read_text()
        time.sleep(0.2)


def ending(job):
    wait_for(lambda: not slurm("squeue", "--noheader", "--me"))
    return slurm("scontrol", "show", "job", job)


@pytest.mark.parametrize("tasks", [2, 1])
def test_a_fit_on_two_processes_equals_one_that_accumulates(cli, tasks):
    """With one task, Lightning starts the second process."""
    steps = "--trainer.max_steps=4"
    job = submit(tasks, fit("window", "run", steps, *TWO))
    assert "JobState=COMPLETED" in ending(job), Path("log").read_text()
    assert list(Path("run").iterdir()) == [RUN]
    cli(*fit("window", "one", steps, TWO[-1], "--trainer.accumulate_grad_batches=2"))
    torch.testing.assert_close(weights(RUN), weights(Path("one/version_0")), atol=1e-4, rtol=0)


@pytest.mark.parametrize("tasks", [1, 2])
def test_a_requeued_fit_ends_with_the_weights_of_an_unbroken_one(cli, tasks):
    options = ["--trainer.max_epochs=3", "--save_every=5", *TWO * (tasks == 2)]
    job = submit(tasks, fit("window", "run", *options))
    wait_for((RUN / "checkpoints/last.ckpt").exists)
    slurm("scancel", "--batch", "--signal=USR1", job)  # as Slurm does before the time limit
    assert "Restarts=1" in (ended := ending(job)) and "JobState=COMPLETED" in ended
    log = Path("log").read_text()
    assert f"continues in {RUN}" in log and log.count("Run folder:") == 1
    assert list(Path("run").iterdir()) == [RUN]
    ending(submit(tasks, fit("window", "unbroken", *options)))
    torch.testing.assert_close(weights(RUN), weights(Path("unbroken/version_0")), atol=0, rtol=0)


def test_a_study_goes_as_one_array(cli):
    Path("study.yaml").write_text(
        "extends: configs/studies/sample.yaml\n"
        "seeds: 1\n"
        "extra: --trainer.max_steps=3\n"
        "slurm:\n"
        "  time: 00:10:00\n"
        "  max_num_timeout: 1\n"
        "  exclusive: false\n"
        "  partition: null\n"
        "  setup: [export OMP_NUM_THREADS=1, touch set-up]\n"
        "  additional_parameters: {requeue: true}\n"
    )
    assert "2 of 2 runs finished" in cli("study", "--config", "study.yaml", "--out=out").out
    assert Path("set-up").exists() and len(rows("out/tables/scores.csv")) == 2
