"""What a fit does under Slurm's variables and signals, which are set by hand here."""

import os
import re
import signal
from pathlib import Path

import pytest
import torch
from lightning import Callback

from callbacks import progress
from sociolect import SociolectError
from sociolect.studies.settings import executor_settings, read_study
from tests.models import fit, weights

RUN = Path("run/version_0")


class Terminate(Callback):
    at = None

    def on_train_batch_start(self, trainer, *_):
        if trainer.global_step == self.at:
            os.kill(os.getpid(), signal.SIGTERM)


@pytest.mark.slow
def test_sigterm_fails_and_a_requeued_job_goes_on_in_its_own_run(cli, monkeypatch):
    options = ["--trainer.max_steps=6", f"--trainer.callbacks={__name__}.Terminate"]
    cli(*fit("window", "unbroken", *options))
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setattr(Terminate, "at", 2)
    with pytest.raises(SystemExit) as stop:
        cli(*fit("window", "run", *options))
    assert stop.value.code == 143 and torch.load(RUN / "checkpoints/last.ckpt")["global_step"] == 3

    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")  # the signal would come again at step 2
    assert f"continues in {RUN}" in cli(*fit("window", "run", *options)).err
    assert list(Path("run").iterdir()) == [RUN]
    torch.testing.assert_close(weights(RUN), weights(Path("unbroken/version_0")), atol=0, rtol=0)
    assert "version_1" in cli(*fit("window", "run", "--trainer.max_steps=1")).out


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ({"NTASKS": "4"}, [], "--ntasks=4. Give --ntasks-per-node"),
        ({"NTASKS": "2", "NTASKS_PER_NODE": "2"}, [], "Slurm started 2 tasks"),
        ({"NTASKS": "1"}, ["--trainer.num_nodes=2", "--trainer.strategy=ddp"], "num_nodes is 2"),
    ],
)
def test_other_tasks_than_the_trainer_wants_are_refused(
    refused, monkeypatch, given, options, message
):
    for name, value in given.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert message in refused(*fit("window", "run", *options)) and not Path("run").exists()


def test_a_log_gets_a_line_now_and_then(cli, monkeypatch):
    clock = iter(range(0, 10_000, 25))
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    printed = cli(*fit("window", "run", "--trainer.max_steps=7", "--trainer.limit_val_batches=0"))
    assert re.findall(
        r"Step (\d) of 7, loss \d\.\d+, 0.04 steps a second, (.*) left", printed.err
    ) == [
        ("3", "0:01:40"),
        ("6", "0:00:25"),
    ]


def test_a_studys_slurm_settings_get_their_types(tmp_path):
    (tmp_path / "study.yaml").write_text(
        "slurm:\n  time: 12:00:00\n  gpus-per-node: 2\n  mem: 32G\n"
        "  exclusive: false\n  qos: null\n"
        "  use_srun: False\n  exclude: [a, b]\n  setup: module load cuda\n  srun_args: [--label]\n"
        "  max_num_timeout: 9\n  additional_parameters: {requeue: true, nice: 5, hold: false}\n"
    )
    assert executor_settings(read_study([str(tmp_path / "study.yaml")], {}, []).slurm) == {
        **{"job_name": "sociolect", "stderr_to_stdout": True, "max_num_timeout": 9, "time": 720},
        **{"gpus_per_node": 2, "mem": "32G", "use_srun": False, "exclude": "a,b"},
        **{"setup": ["module load cuda"], "srun_args": ["--label"]},
        "additional_parameters": {"requeue": True, "nice": 5},
    }


def test_each_of_slurms_forms_of_a_time_gives_its_minutes():
    forms = {"90": 90, "1:30": 2, "2:00:00": 120, "1-2": 1560, "1-2:30": 1590, "0-0:01:01": 2}
    assert {form: executor_settings({"time": form})["time"] for form in forms} == forms
    with pytest.raises(SociolectError, match="Give minutes"):
        executor_settings({"time": "12h"})
