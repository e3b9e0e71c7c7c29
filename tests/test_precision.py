"""Mixed precision and gradient checkpointing, on the CPU. `make gpu-check` does it on GPUs."""

from pathlib import Path

import pytest
import torch

from lightning_modules.sharded import ShardedModule
from sociolect.prediction import lil
from tests.models import fit, weights

pytestmark = pytest.mark.usefixtures("short_sample")

SHORT = (
    "--trainer.max_epochs=1",
    "--trainer.limit_train_batches=3",
    "--trainer.log_every_n_steps=1",
    "--trainer.limit_val_batches=4",
    "--trainer.limit_test_batches=2",
)
RUN = Path("run/version_0")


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
@pytest.mark.long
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
