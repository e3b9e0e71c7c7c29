"""Mixed precision and gradient checkpointing, on the CPU and on any GPUs."""

from math import isfinite
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from lightning_modules.sharded import ShardedModule
from sociolect import open_run
from sociolect.codeswitch.window import lil
from tests.models import RECIPES, assert_same, fit, launch, results, weights

SHORT = (
    "--trainer.max_epochs=1",
    "--trainer.limit_train_batches=3",
    "--trainer.log_every_n_steps=1",
    "--trainer.limit_val_batches=4",
    "--trainer.limit_test_batches=2",
)
RUN = Path("run/version_0")
GPUS = torch.cuda.device_count()
HARDWARE = [
    ("cpu", "bf16-mixed"),
    *(
        pytest.param("gpu", precision, marks=pytest.mark.skipif(not GPUS, reason="needs a GPU"))
        for precision in ("bf16-mixed", "16-mixed")
    ),
]


@pytest.mark.parametrize(("accelerator", "precision"), HARDWARE)
@pytest.mark.parametrize("model", RECIPES)
@pytest.mark.slow
def test_mixed_precision_gives_finite_losses_and_scores(cli, model, accelerator, precision):
    hardware = [f"--trainer.accelerator={accelerator}", f"--trainer.precision={precision}"]
    cli(*fit(model, "run", *SHORT, *hardware))
    losses = [event.value for event in EventAccumulator(str(RUN)).Reload().Scalars("train/loss")]
    assert len(losses) == 3 and all(map(isfinite, losses))
    assert all(weight.isfinite().all() for weight in weights(RUN).values())
    found = []
    for options in (hardware, ["--trainer.accelerator=cpu"]):
        cli("test", "--config", RUN, *options)
        scores, cells = results(RUN)
        probabilities = [cell for cell in cells if isinstance(cell, float)]
        found.append([scores["perplexity"]] if "perplexity" in scores else probabilities)
    assert found[0] != found[1] and found[0] == pytest.approx(found[1], rel=0.02, abs=0.01)


@pytest.mark.parametrize("model", ["window", "stream", "generator", "textcnn"])
@pytest.mark.slow
def test_float16_masks_dont_overflow_and_the_loss_is_float32(cli, monkeypatch, model):
    """Lightning has no 16-mixed for a CPU, but torch has."""
    step, losses = ShardedModule.training_step, []

    def twice(self, share):
        with torch.autocast("cpu", torch.float16):
            half = step(self, share)
        losses.append((half.detach(), step(self, share).detach()))
        return half

    monkeypatch.setattr(ShardedModule, "training_step", twice)
    cli(
        *fit(
            model,
            "run",
            "--trainer.accelerator=cpu",
            "--trainer.max_steps=2",
            "--trainer.num_sanity_val_steps=0",
        )
    )
    assert len(losses) == 2
    for half, full in losses:
        torch.testing.assert_close(half, full, rtol=0.01, atol=0)
    assert all(weight.isfinite().all() for weight in weights(RUN).values())


def test_relevance_is_float32_under_mixed_precision(cli, monkeypatch):
    relevance, seen = lil.relevance, []
    monkeypatch.setattr(lil, "relevance", lambda *both: seen.extend(both) or relevance(*both))
    cli(*fit("window", "run", *SHORT, "--trainer.precision=bf16-mixed"))
    assert {tensor.dtype for tensor in seen} == {torch.float32}
    assert all((tensor != tensor.bfloat16()).float().mean() > 0.9 for tensor in seen)


@pytest.mark.parametrize("model", ["window", "stream", "generator", "lora"])
@pytest.mark.slow
def test_gradient_checkpointing_keeps_less_and_changes_no_step(cli, model):
    kept = {False: 0, True: 0}
    for on in kept:

        def count(tensor, on=on):
            kept[on] += tensor.numel()
            return tensor

        options = [
            "--trainer.max_steps=2",
            "--trainer.accelerator=cpu",
            "--trainer.limit_val_batches=0",
        ]
        with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
            cli(*fit(model, on, *options, f"--model.gradient_checkpointing={on}"))
    assert kept[True] < 0.7 * kept[False]
    torch.testing.assert_close(*(weights(Path(f"{on}/version_0")) for on in kept))


@pytest.mark.skipif(GPUS < 2, reason="needs two GPUs")
@pytest.mark.parametrize("model", RECIPES)
def test_all_gpus_score_as_one_does(cli, model):
    every = ("--config", "configs/trainer/ddp.yaml")
    launch(*fit(model, "run", "--trainer.max_epochs=1", *every))
    cli("test", "--config", RUN)
    alone = results(RUN)
    launch("test", "--config", RUN, *every, "--trainer.precision=32-true")
    assert_same(results(RUN), alone)


@pytest.mark.skipif(not GPUS, reason="needs a GPU")
@pytest.mark.parametrize("model", ["generator", "lora"])
def test_replies_are_generated_on_a_gpu(cli, model):
    cli(*fit(model, "run", *SHORT, "--trainer.accelerator=cpu"))
    run = open_run(RUN)
    assert all(run.reply(["the keys", "so"], strength=2).values())
    assert {weights.device.type for weights in run.model.parameters()} == {"cuda"}
