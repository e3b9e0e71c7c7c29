"""What a daily user of Lightning and TensorBoard expects."""

import json
import re
from math import isfinite
from pathlib import Path

import pytest
import torch
import yaml
from lightning import LightningModule, Trainer
from tensorboard.backend.event_processing import plugin_event_multiplexer
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.hparams.hparams_plugin import HParamsPlugin
from transformers import AutoTokenizer
from werkzeug.test import Client

import sociolect
from datamodules import (
    LabelWindows,
    StyleDocuments,
    StylePairs,
    SwitchHistories,
    SwitchStreams,
    SwitchWindows,
)
from lightning_modules import WindowPredictor
from sociolect import SociolectError
from sociolect.commands import main
from sociolect.packaged import locate
from sociolect.training.settings import TrainerSettings, _make_parser
from tests.builders import long
from tests.models import TREES, fit, weights

pytestmark = pytest.mark.slow

RUN = Path("run/version_0")
NO_VALIDATION = "--trainer.limit_val_batches=0"


def events(folder):
    return EventAccumulator(str(folder), {"scalars": 0, "tensors": 0}).Reload()


@pytest.mark.usefixtures("short_sample")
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


def hparams_tab(folder):
    """What TensorBoard's own server gives its HParams tab: each run's settings and scores."""
    multiplexer = plugin_event_multiplexer.EventMultiplexer()
    multiplexer.AddRunsFromDirectory(str(folder)).Reload()
    provider = MultiplexerDataProvider(multiplexer, str(folder))
    plugin = HParamsPlugin(TBContext(logdir=str(folder), data_provider=provider))

    def ask(route, request):
        client = Client(plugin.get_plugin_apps()[route])
        return json.loads(client.post("/", data=json.dumps(request)).data)

    columns = {info["name"] for info in ask("/experiment", {})["hparamInfos"]}
    every_run = {"allowedStatuses": ["STATUS_SUCCESS"], "sliceSize": 99}
    return {
        group["name"]: {name: value for name, value in group["hparams"].items() if name in columns}
        | {metric["name"]["tag"]: metric["value"] for metric in group["metricValues"]}
        for group in ask("/session_groups", every_run)["sessionGroups"]
    }


def test_the_hparams_tab_has_every_runs_settings_and_scores(demo):
    shown = hparams_tab(demo[0])
    expected = {
        "baseline": ({"data.prompt": "null", "model.learning_rate": 2e-3}, "f1"),
        "prompted": ({"data.prompt": "list", "data.batch_size": 32}, "average_precision"),
        "labels": ({"data.label": "act", "model.faithful": True}, "accuracy"),
        "generator": ({"model.width": 48, "data.scheme": "4-way"}, "bleu"),
    }
    assert shown.keys() == {f"{name}/version_0" for name in expected}
    for name, (settings, score) in expected.items():
        row = shown[f"{name}/version_0"]
        tested = sociolect.open_run(demo[0] / name / "version_0").metrics["test"]
        assert settings.items() <= row.items()
        assert row[f"test/{score}"] == pytest.approx(tested[score])
        assert row["Main/val_score"] == row["val/score"]
    first_columns = sorted({name for row in shown.values() for name in row})[:5]
    main_scores = ("test_acc", "test_accuracy", "test_bleu", "test_f1", "val_score")
    assert first_columns == [f"Main/{name}" for name in main_scores]
    stored = yaml.safe_load((demo[0] / "baseline/version_0/hparams.yaml").read_text())
    assert {"data.prompt", "data.context", "data.batch_size", "seed"} <= stored.keys()


def logged_text(folder, tag):
    return events(folder).Tensors(f"{tag}/text_summary")[-1].tensor_proto.string_val[0].decode()


def test_explained_examples_have_a_key_class_names_and_the_sign_of_explain(demo):
    run = sociolect.open_run(demo[0] / "prompted/version_0")
    key, *examples = logged_text(run.folder, "test/explained").split("\n\n")
    assert "Plus is towards a switch" in key
    signs = set()
    for example in examples:
        name, utterance, word = re.search(
            r"(\w+), utterance (\d+), after word (\d+)", example
        ).groups()
        assert re.search(r"Predicted: (no )?switch. Truth: (no )?switch.", example)
        explained = run.explain(
            f"sample/chat/{name}.cha", f"{utterance}:{word}", speakers="sample/speakers.csv"
        )
        probability = explained.probability
        adds = {removal.text: probability - removal.estimate for removal in explained.removals}
        for figure, text in re.findall(r"([+-]\d\.\d+)  (.*)", example):
            assert float(figure) == pytest.approx(adds[text], abs=1e-3)
            signs.add(figure[0])
    assert signs == {"+", "-"}


@pytest.mark.parametrize(
    ("model", "pattern"),
    [
        ("window", r"\[CLS\] .* speaker, .* prefers .* \[SEP\] .+ \[SEP\]"),
        ("label", r"\[CLS\] .+ \[SEP\] .*a is .*male.* \[SEP\]"),
        ("stream", r"(?s)Prompt: .*male.*Text: .*\[EO[TU]\]"),
        ("generator", r"(?s)Prompt: \S.*Style: .*man to .*man.*Reply: \w"),
        ("lora", r"(?s)Prompt: \S.*Style: .*man to .*man.*Reply: \w"),
        ("lstm", r"(?s)Document: \w.*Style: [fm]{2}"),
        ("trees", r"(?s)outer switches.*: -?\d"),
    ],
)
@pytest.mark.usefixtures("short_sample")
def test_a_fit_logs_one_whole_input(cli, model, pattern):
    if model == "trees":
        sociolect.fit(*TREES, {"model.trees": 1, "trainer.default_root_dir": "run"})
    else:
        cli(*fit(model, "run", "--trainer.max_steps=2", NO_VALIDATION))
    assert len(events(RUN).Tensors("train/example_input/text_summary")) == 1
    assert re.search(pattern, logged_text(RUN, "train/example_input"))


@pytest.mark.usefixtures("short_sample")
def test_early_stopping_ends_a_label_models_plateau(cli):
    stopping = ("--trainer.callbacks+=EarlyStopping", "--trainer.callbacks.monitor=val/score")
    stopping += ("--trainer.callbacks.mode=max", "--trainer.callbacks.patience=2")
    frozen = (
        "--model.learning_rate=0",
        "--model.faithful=false",
        "--trainer.limit_train_batches=1",
    )
    cli(*fit("label", "run", *stopping, *frozen, "--trainer.limit_val_batches=2"))
    assert torch.load(RUN / "checkpoints/last.ckpt")["global_step"] == 3


@pytest.mark.parametrize(("text", "kind"), [("1", int), ("1.0", float)])
def test_a_limit_of_one_is_one_batch_whatever_was_imported_first(monkeypatch, text, kind):
    annotations = Trainer.__init__.__annotations__
    monkeypatch.setitem(annotations, "limit_train_batches", float | int | None)
    _make_parser.cache_clear()
    options = ["configs/labels/sample.yaml", f"--trainer.limit_train_batches={text}"]
    assert type(TrainerSettings("fit", options).values.trainer.limit_train_batches) is kind


def rates(folder):
    return [event.value for event in events(folder).Scalars("lr-AdamW")]


@pytest.mark.usefixtures("short_sample")
def test_a_scheduler_can_step_on_every_batch(cli, refused):
    short = ("--trainer.max_epochs=2", "--trainer.limit_train_batches=5", NO_VALIDATION)
    short += ("--trainer.callbacks+=LearningRateMonitor", "--trainer.log_every_n_steps=1")
    cycle = ("--lr_scheduler=OneCycleLR", "--lr_scheduler.max_lr=0.01")
    cli(*fit("window", "run", *short, *cycle))
    optimizer = torch.optim.AdamW([torch.zeros(1)])
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=10)
    expected = []
    for _ in range(10):
        expected += scheduler.get_last_lr()
        optimizer.step()
        scheduler.step()
    assert rates(RUN) == pytest.approx(expected)
    longer = ("fit", "--config", RUN, "--ckpt_path=last", "--trainer.max_epochs=3")
    assert "the cycle has 10 steps, and the fit 15" in refused(*longer)

    with pytest.warns(RuntimeWarning, match="Are you sure"):  # Lightning's own
        main(fit("window", "by epoch", *short, *cycle, "--lr_scheduler_interval=epoch"))
    (state,) = torch.load("by epoch/version_0/checkpoints/last.ckpt")["lr_schedulers"]
    assert state["total_steps"] == state["last_epoch"] == 2

    halving = ("--lr_scheduler=ExponentialLR", "--lr_scheduler.gamma=0.5")
    cli(*fit("window", "halved", *short, *halving, "--lr_scheduler_interval=step"))
    assert rates("halved/version_0") == pytest.approx([2e-3 / 2**step for step in range(10)])
    assert "no --lr_scheduler" in refused(*fit("window", "bad", "--lr_scheduler_interval=step"))


class Ordinary(LightningModule):
    """A user's own model, which knows nothing of our base classes."""

    def __init__(self):
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(locate("sample/encoder"))
        self.weight = torch.nn.Parameter(torch.ones(()))
        self.seen = {"train": [], "val": []}

    def training_step(self, batch, batch_idx):
        self.seen["train"].append(batch)
        return self.weight**2

    def validation_step(self, batch, batch_idx):
        self.seen["val"].append(batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


@pytest.mark.parametrize(
    ("data_class", "settings", "labels"),
    [
        (SwitchWindows, {"corpus": "sample/chat"}, "labels"),
        (SwitchStreams, {"corpus": "sample/chat"}, "switch"),
        (SwitchHistories, {"corpus": "sample/chat"}, "switch"),
        (LabelWindows, {"corpus": "sample/acts.csv", "label": "act"}, "labels"),
        (StyleDocuments, {"corpus": "sample/replies.csv", "pool": 5}, "styles"),
        (StylePairs, {"corpus": "sample/replies.csv", "kit": "kit"}, None),
    ],
)
@pytest.mark.usefixtures("short_sample")
def test_an_ordinary_module_gets_ordinary_batches(cli, data_class, settings, labels):
    model = Ordinary()
    trainer = Trainer(max_epochs=1, limit_train_batches=2, limit_val_batches=1, barebones=True)
    if data_class is SwitchStreams:
        with pytest.raises(SociolectError, match="add_tokens"):
            Trainer(max_epochs=1, barebones=True).fit(model, data_class(**settings))
        model.tokenizer.add_tokens(["[EOU]", "[EOT]"])
    trainer.fit(model, data_class(**settings))
    batches = [*model.seen["train"], *model.seen["val"]]
    assert len(batches) == 3 and len({type(batch) for batch in batches}) == 1
    for batch in batches:
        assert len(getattr(batch, labels)) > 1 if labels else batch[0].reply


def test_a_generators_scalars_are_in_groups_and_all_defined(demo):
    found = events(demo[0] / "generator/version_0")
    tags = found.Tags()["scalars"]
    assert {"val/loss", "val_people/dist_1", "test_counterfactual/acc", "test_pwp/fm"} <= set(tags)
    assert len([tag for tag in tags if tag.startswith("val/")]) < 20
    assert all(isfinite(event.value) for tag in tags for event in found.Scalars(tag))
    assert not [tag for tag in tags if re.search("human|/counterfactual", tag)]


@pytest.mark.usefixtures("short_sample")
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


@pytest.mark.usefixtures("short_sample")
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
@pytest.mark.usefixtures("short_sample")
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
