"""Every model on a second device, and the script that tries them on a real one."""

import os
import subprocess
import sys
import threading
from multiprocessing import get_context
from pathlib import Path

import pytest
import torch

import sociolect
from benchmarks import gpu_check
from datamodules.batches import TrainingBatches
from sociolect.generation.routed.network import RoutedGPT
from sociolect.hardware import Hardware
from sociolect.training.job import Job
from sociolect.training.settings import TrainerSettings
from tests.models import fit
from tests.second_device import DEVICE, is_there, second_device

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("model", gpu_check.MODELS)
def test_no_command_mixes_devices(cli, model):
    gpu_check.write_inputs(tiny=True)
    few = {"trainer.limit_test_batches": 1}
    families = {"trainer.callbacks": [{"class_path": "callbacks.HistoryFamilies"}]}
    with second_device():
        run = sociolect.fit(*gpu_check.small_recipe(model), gpu_check.SHORT_FIT)
        assert run.test(few, families if model in ("stream", "trees") else {})["loss"] > 0
        run = sociolect.open_run(run, str(DEVICE))
        assert all(map(is_there, run.model.parameters()))
        if "generator" in model:
            assert all(run.reply(["the keys", "so"], strength=2).values())
        elif run.saved.task.name != "classifier":
            printed = cli(
                "explain", run.folder, "chat/madeup01.cha", "--at=2:2", f"--device={DEVICE}"
            )
            assert "it adds" in printed.out


def test_a_gpu_gets_whole_batches_that_a_thread_has_made(cli, monkeypatch):
    passes, threads, decode, steps = [], set(), RoutedGPT.decode, TrainingBatches._draw_epoch_steps
    monkeypatch.setattr(RoutedGPT, "decode", lambda *given: passes.append(1) or decode(*given))
    monkeypatch.setattr(
        TrainingBatches,
        "_draw_epoch_steps",
        lambda *given: threads.add(threading.get_ident()) or steps(*given),
    )
    command = fit("generator", "run", "--trainer.max_steps=2", "--trainer.limit_val_batches=0")
    cli(*command)
    assert len(passes) > 2 and threads == {threading.get_ident()}
    passes.clear()
    with second_device():
        cli(*command)
    assert len(passes) == 2 and len(threads) == 2


def test_a_frozen_base_has_the_trainers_precision_and_a_device_is_checked(
    cli, refused, monkeypatch, demo
):
    assert "can't be used here" in refused(
        "generate", demo[0] / "generator/version_0", "--device=cuda:99"
    )
    assert Hardware(DEVICE, "16-mixed").frozen_dtype == torch.float16
    options = [
        *fit("lora", "run", "--trainer.accelerator=cpu")[2:],
        f"--data.kit={demo[0] / 'styles'}",
    ]

    def base_dtype(precision):
        job = Job(TrainerSettings("fit", [*options, f"--trainer.precision={precision}"]))
        job.prepare()
        return job.model.responder.network.base.get_input_embeddings().weight.dtype

    with second_device():
        assert [base_dtype("32-true"), base_dtype("bf16-mixed")] == [torch.float32, torch.bfloat16]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert base_dtype("32-true") == torch.float32


def test_the_gpu_check_needs_no_library_of_charts_statistics_or_frequencies(tmp_path):
    for name in ("altair", "vl_convert", "formulaic", "wordfreq"):
        (tmp_path / f"{name}.py").write_text(f"raise ModuleNotFoundError('{name}')")
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-m", "benchmarks.gpu_check", "--tiny"]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(" passed ") == len(gpu_check.MODELS) + 2


@pytest.mark.xdist_group("forks")
def test_the_gpu_check_goes_on_past_a_failure_or_a_crash(tmp_path, monkeypatch):
    get_context("forkserver").set_forkserver_preload(["tests.ranks"])

    def outcome(work, seconds=99):
        check = gpu_check.Check("a", str(len(list(tmp_path.iterdir()))), work)
        return gpu_check.run_check(check, str(tmp_path), gpu_check.monotonic() + seconds)[2:]

    assert outcome(gpu_check.partial(int, "x"))[0] == "FAILED"
    assert outcome(gpu_check.partial(os._exit, 3)) == [
        "FAILED",
        "its process ended with the status 3",
    ]
    assert outcome(str, seconds=0)[0] == "not run" and outcome(str) == ["passed", ""]
