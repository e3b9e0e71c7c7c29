"""What a daily user of Lightning and TensorBoard expects."""

import re
from math import isfinite
from pathlib import Path

import pytest
import torch
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata

import sociolect
from datamodules import StyleDocuments, SwitchWindows
from lightning_modules import WindowPredictor
from sociolect import SociolectError
from tests.builders import long
from tests.models import fit, weights

pytestmark = pytest.mark.slow

RUN = Path("run/version_0")
NO_VALIDATION = "--trainer.limit_val_batches=0"


def events(folder):
    return EventAccumulator(str(folder), {"scalars": 0, "tensors": 0}).Reload()


def test_only_a_fit_writes_to_its_curves(cli):
    cli(
        *fit(
            "window",
            "run",
            "--trainer.max_epochs=2",
            "--trainer.limit_train_batches=2",
            "--trainer.log_every_n_steps=1",
        )
    )
    fitted = {tag: events(RUN).Scalars(tag) for tag in events(RUN).Tags()["scalars"]}
    assert {"val/loss", "val/lil_loss", "train/lil_loss"} <= fitted.keys()
    cli("validate", "--config", RUN)
    after = events(RUN)
    assert {tag: after.Scalars(tag) for tag in fitted} == fitted
    ((_, step, f1),) = (
        (one.wall_time, one.step, one.value) for one in after.Scalars("validate/f1")
    )
    assert step in (2, 4) and f1 == pytest.approx(sociolect.open_run(RUN).metrics["validate"]["f1"])
    shown = {
        "val/precision_recall",
        "val/confusion/text_summary",
        "validate/confusion/text_summary",
    }
    assert shown <= set(after.Tags()["tensors"])


def test_the_hparams_tab_has_the_settings_and_names_the_scores(demo):
    folder = demo[0] / "baseline/version_0"
    content = events(folder).PluginTagToContent("hparams")
    settings = metadata.parse_session_start_info_plugin_data(
        content[metadata.SESSION_START_INFO_TAG]
    ).hparams
    assert settings["data.prompt"].string_value == "null"
    assert [settings[name].number_value for name in ("data.batch_size", "model.learning_rate")] == [
        32,
        2e-3,
    ]
    experiment = metadata.parse_experiment_plugin_data(content[metadata.EXPERIMENT_TAG])
    assert (
        {"val/f1", "test/f1"}
        <= {one.name.tag for one in experiment.metric_infos}
        <= {*events(folder).Tags()["scalars"]}
    )
    stored = yaml.safe_load((folder / "hparams.yaml").read_text())
    assert {"data.prompt", "data.context", "data.batch_size", "seed"} <= stored.keys()


def test_a_generators_scalars_are_in_groups_and_all_defined(demo):
    found = events(demo[0] / "generator/version_0")
    tags = found.Tags()["scalars"]
    assert {"val/loss", "val_people/dist_1", "test_counterfactual/acc", "test_pwp/fm"} <= set(tags)
    assert len([tag for tag in tags if tag.startswith("val/")]) < 20
    assert all(isfinite(event.value) for tag in tags for event in found.Scalars(tag))
    assert not [tag for tag in tags if re.search("human|/counterfactual", tag)]


def test_an_optimizer_and_a_schedule_can_be_given_and_are_resumed(cli, refused):
    two_epochs = ("--trainer.max_epochs=2", "--trainer.limit_train_batches=1", NO_VALIDATION)
    halving = ("--lr_scheduler=ExponentialLR", "--lr_scheduler.gamma=0.5")

    def groups(run):
        return torch.load(run / "checkpoints/last.ckpt")["optimizer_states"][0]["param_groups"]

    cli(*fit("window", "run", *two_epochs, "--optimizer=SGD", "--optimizer.lr=0.4", *halving))
    cli("fit", "--config", RUN, "--ckpt_path=last", "--trainer.max_epochs=3")
    assert [(own["lr"], own["momentum"]) for own in groups(RUN)] == [(0.05, 0)]
    assert "another optimizer" in refused(
        "fit", "--config", RUN, "--ckpt_path=last", "--optimizer.lr=1"
    )
    cli(*fit("window", "own", *two_epochs, *halving))
    assert groups(Path("own/version_0"))[0]["lr"] == 2e-3 / 4
    assert "optimizer: Invalid" in refused(
        *fit("window", "bad", "--optimizer=SGD", "--optimizer.lr=-1")
    )


def test_overfit_batches_repeats_its_batches_and_tf32_lasts_for_the_fit(cli, monkeypatch):
    seen, loss = [], WindowPredictor.loss

    def watched(model, batch):
        seen.append((batch.tokens.tolist(), torch.get_float32_matmul_precision()))
        return loss(model, batch)

    monkeypatch.setattr(WindowPredictor, "loss", watched)
    cli(
        *fit(
            "window", "run", "--trainer.overfit_batches=2", "--trainer.max_epochs=2", "--tf32=true"
        )
    )
    assert seen[:2] == seen[2:] and seen[0] != seen[1] and seen[0][1] == "high"
    assert torch.get_float32_matmul_precision() == "highest"


def test_a_loader_outside_a_trainer_works_or_says_what_it_needs():
    documents = StyleDocuments(corpus="sample/replies.csv", pool=5)
    documents.setup("fit")
    assert len(list(batches := documents.train_dataloader())) == len(batches) > 0
    windows = SwitchWindows(corpus="sample/chat")
    windows.setup("fit")
    for loader in (windows.train_dataloader, windows.val_dataloader):
        with pytest.raises(SociolectError, match="Trainer"):
            loader()


@pytest.mark.parametrize("model", ["window", "generator", long("lora")])
def test_training_runs_the_compiled_layers_and_takes_the_same_steps(cli, monkeypatch, model):
    runs, real = [], torch.compile

    def counting(graph, inputs):
        return lambda *tensors: runs.append(1) or graph(*tensors)

    monkeypatch.setattr(
        torch, "compile", lambda function, **how: real(function, backend=counting, **how)
    )
    for compiled in (False, True):
        cli(
            *fit(
                model,
                compiled,
                "--trainer.max_steps=1",
                NO_VALIDATION,
                f"--model.compile={compiled}",
            )
        )
        assert bool(runs) == compiled
    torch.testing.assert_close(*(weights(Path(f"{own}/version_0")) for own in (False, True)))
