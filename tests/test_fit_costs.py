"""A fit saves no more than it needs, and a test's extras can be left out."""

import json
from pathlib import Path

import pytest
import torch
from lightning import Callback

import sociolect
from callbacks import checkpoints
from lightning_modules import WindowPredictor
from tests.models import fit, weights

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("short_sample")]

RUN = Path("run/version_0")


@pytest.mark.parametrize("model", ["window", "generator", "lstm"])
def test_only_the_last_checkpoint_has_the_optimizers_state(cli, refused, model):
    cli(*fit(model, "run", "--trainer.max_steps=2", "--trainer.limit_val_batches=0"))
    best, last = (RUN / f"checkpoints/{name}.ckpt" for name in ("best", "last"))
    assert torch.load(last)["optimizer_states"][0]["state"]
    assert best.stat().st_size < last.stat().st_size / 2
    torch.testing.assert_close(weights(RUN, "best"), weights(RUN, "last"))
    error = refused("fit", "--config", RUN, "--ckpt_path=best")
    assert "--ckpt_path=last" in error and f"--init_from {best}" in error
    last.unlink()
    assert "--ckpt_path=last" not in refused("fit", "--config", RUN, "--ckpt_path=best")
    cli("fit", "--init_from", best, "--trainer.default_root_dir=next", "--trainer.max_steps=1")
    assert Path("next/version_0/checkpoints/best.ckpt").exists()


class Clock:
    """Simulated time, in which training steps and XLM-R's checkpoints have a GPU's costs."""

    def __init__(self, monkeypatch, seconds_per_step):
        self.now = 0.0
        self.saving = 0.0
        self.last_saved_at = []
        loss, save = WindowPredictor.loss, checkpoints.AtomicCheckpointIO.save_checkpoint

        def timed_loss(model, batch):
            self.now += seconds_per_step
            return loss(model, batch)

        def timed_save(plugin, checkpoint, path, storage_options=None):
            gigabytes = 3.3 if "optimizer_states" in checkpoint else 1.1
            self.now += gigabytes  # at a gigabyte a second
            self.saving += gigabytes
            if Path(path).name == "last.ckpt":
                self.last_saved_at.append(checkpoint["global_step"])
            save(plugin, checkpoint, path)

        monkeypatch.setattr(checkpoints, "monotonic", lambda: self.now)
        monkeypatch.setattr(WindowPredictor, "loss", timed_loss)
        monkeypatch.setattr(checkpoints.AtomicCheckpointIO, "save_checkpoint", timed_save)


TEN_EPOCHS = ("--trainer.max_epochs=10", "--trainer.limit_train_batches=3")


def test_saving_takes_under_a_twentieth_of_a_fast_fit(cli, monkeypatch):
    clock = Clock(monkeypatch, seconds_per_step=15)  # so an epoch takes 45 seconds
    cli(*fit("window", "run", *TEN_EPOCHS))
    assert clock.last_saved_at == [12, 24, 30]
    assert clock.saving / clock.now < 0.05


def test_a_slow_fit_saves_inside_an_epoch_and_save_every_counts_steps(cli, monkeypatch):
    clock = Clock(monkeypatch, seconds_per_step=100)
    one_epoch = ("--trainer.max_epochs=1", "--trainer.limit_train_batches=7")
    cli(*fit("window", "run", *one_epoch))
    assert clock.last_saved_at == [3, 6, 7]
    cli(*fit("window", "run", *one_epoch, "--save_every=2"))
    assert clock.last_saved_at[3:] == [2, 4, 6, 7]


class StopAtStepFour(Callback):
    """Stops inside an epoch, as a time limit does."""

    def on_train_batch_end(self, trainer, *_):
        trainer.should_stop = trainer.global_step == 4


@pytest.mark.parametrize(
    "stop", ["--trainer.max_epochs=2", "--trainer.callbacks+=tests.test_fit_costs.StopAtStepFour"]
)
def test_a_fit_that_saved_only_at_its_end_resumes_exactly(cli, monkeypatch, stop):
    monkeypatch.setattr(checkpoints, "_TRAINING_TO_SAVING_TIME_RATIO", 1e9)
    options = ("--model.schedule=constant", *TEN_EPOCHS)
    cli(*fit("window", "unbroken", *options, "--trainer.max_epochs=3"))
    cli(*fit("window", "run", *options, stop))
    cli("fit", "--config", RUN, "--ckpt_path=last", "--trainer.max_epochs=3")
    torch.testing.assert_close(weights(RUN), weights(Path("unbroken/version_0")), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("recipe", "extras"),
    [
        ("codeswitch/sample", {"lil_correlation"}),
        ("labels/sample", {"lil_correlation", "linear_accuracy"}),
    ],
)
def test_a_tests_extras_are_settings_that_leave_its_scores_the_runs_own(cli, recipe, extras):
    run = sociolect.fit(f"configs/{recipe}.yaml", {"trainer.max_steps": 2})
    whole = run.test({"model.lil_examples": 22})
    assert whole["lil_examples"] == 22 and extras <= whole.keys()
    bare = run.test({"model.lil_examples": 0, "data.baselines": False})
    assert extras.isdisjoint(bare) and bare.changes == []
    assert bare.items() <= whole.items()
    if recipe.startswith("codeswitch"):
        assert "trees" not in json.loads((run.folder / "breakdown.json").read_text())["all"]
    assert "Scores" in sociolect.write_report(run).read_text("utf-8")
    with pytest.raises(sociolect.SociolectError, match=r"lil_examples.* at least 20"):
        run.test({"model.lil_examples": 5})
