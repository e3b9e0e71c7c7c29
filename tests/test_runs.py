"""The four training commands, driven through the real entry point on the sample."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from sklearn.metrics import average_precision_score, f1_score
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sociolect import read_corpus
from sociolect.prediction.windows import WindowEncoder
from tests.builders import rows
from tests.models import apart

SAMPLE = ("--config", "configs/codeswitch/sample.yaml")


@pytest.fixture
def run(demo, tmp_path):
    """The demo's prompted run, moved elsewhere."""
    return shutil.copytree(demo[0] / "prompted/version_0", tmp_path / "moved")


def metrics(run):
    return json.loads((run / "metrics.json").read_text())


def weights(path):
    return torch.load(path, weights_only=True)["state_dict"]


def columns(path):
    table = rows(path)
    return [[float(row[name]) for row in table] for name in ("label", "predicted", "probability")]


def test_a_prompted_model_beats_an_unprompted_one(demo):
    baseline, prompted = (
        metrics(demo[0] / n / "version_0")["test"] for n in ("baseline", "prompted")
    )
    assert prompted["f1"] > baseline["f1"] + 0.05
    assert prompted["average_precision"] > baseline["average_precision"]


def test_the_demo_ends_with_results_their_place_and_the_tensorboard_command(demo):
    folder, printed = demo
    ending = printed.rpartition("Predicting a switch")[2]
    assert f"{metrics(folder / 'prompted/version_0')['test']['f1']:.3f}" in ending
    assert str(folder / "prompted/version_0") in ending
    assert (
        "“anyway”, “honestly”, “indeed”, “meanwhile”" in ending and str(folder / "styles") in ending
    )
    assert f"tensorboard --logdir {folder}\n" in ending


def test_metrics_are_those_of_the_written_predictions(run):
    header = list(rows(run / "predictions.csv")[0])
    assert (
        " ".join(header)
        == "conversation utterance words probability predicted label speaker word cluster"
    )
    label, predicted, probability = columns(run / "predictions.csv")
    scores = metrics(run)["test"]
    assert scores["examples"] == len(label)
    assert scores["f1"] == pytest.approx(f1_score(label, predicted))
    assert scores["average_precision"] == pytest.approx(
        average_precision_score(label, probability), abs=1e-3
    )


def test_every_example_has_its_phrases(run):
    records = list(map(json.loads, (run / "phrases.jsonl").read_text("utf-8").splitlines()))
    assert len(records) == len(rows(run / "predictions.csv"))
    for record in records:
        assert 0 < len(record["phrases"]) <= 20
        for phrase in record["phrases"]:
            source = record["prompt" if "attribute" in phrase else "dialogue"]
            assert source[phrase["start"] : phrase["end"]] == phrase["text"]
            assert -1 <= phrase["relevance"] <= 1


def test_tensorboard_gets_curves_and_examples_and_the_best_epoch_is_kept(run):
    events = EventAccumulator(str(run)).Reload()
    assert {"train/loss", "val/f1", "test/f1"} <= set(events.Tags()["scalars"])
    best = max(event.value for event in events.Scalars("val/accuracy"))
    assert metrics(run)["fit"]["accuracy"] == pytest.approx(best)
    text = events.Tensors("val/explained/text_summary")[-1].tensor_proto.string_val[0].decode()
    assert text.count("Chance of a switch") == 8
    assert all(line.startswith("    ") for line in text.splitlines() if line)


def test_a_moved_run_scores_the_same_and_keeps_its_config(cli, run):
    config, before = (run / "config.yaml").read_bytes(), columns(run / "predictions.csv")
    (run / "predictions.csv").unlink()
    cli("test", "--config", run / "config.yaml", "--data.batch_size=7", "--seed_everything=5")
    after = columns(run / "predictions.csv")
    assert after[0] == before[0]
    assert after[2] == pytest.approx(before[2], abs=1e-5)
    assert (run / "config.yaml").read_bytes() == config


def test_validate_scores_the_unbalanced_split_beside_the_tests_files(cli, run):
    tested = (run / "predictions.csv").read_bytes()
    cli("validate", "--config", run, "--data.baselines=false")
    label, _, _ = columns(run / "validate/predictions.csv")
    assert metrics(run)["validate"]["examples"] == len(label) > 2 * sum(label)
    assert metrics(run)["fit"]["examples"] == 2 * sum(label)
    assert (run / "predictions.csv").read_bytes() == tested


def test_predict_needs_no_tags_and_does_not_read_them(cli, run, chat):
    Path("typed.txt").write_text("AAA: I bought el pan.\nBBB: hoy!\n")
    tagged = chat(
        "*AAA:\tI bought el@s pan@s .", "*BBB:\thoy@s .", header="@Languages:\teng, spa\n"
    )
    untagged = chat("*AAA:\tI bought el pan .", "*BBB:\thoy .", name="untagged")
    for transcript in ("typed.txt", tagged, untagged):
        cli("predict", "--config", run, f"--data.corpus={transcript}")
    typed, tagged, untagged = (rows(run / f"predict_{n}/predictions.csv") for n in range(3))
    assert [row["utterance"] + row["words"] for row in typed] == ["11", "12", "13", "14", "21"]
    assert [row["label"] for row in typed + untagged] == [""] * 10
    assert [row["label"] for row in tagged] == list("01000")
    assert [row["probability"] for row in typed] == [row["probability"] for row in tagged]


@pytest.mark.slow
@pytest.mark.usefixtures("short_sample")
def test_every_boundary_uses_a_threshold_chosen_on_validation(cli, tmp_path):
    sample = read_corpus("sample/chat").conversations
    cli(
        "fit",
        *SAMPLE,
        "--data.protocol=every",
        "--trainer.max_epochs=1",
        "--data.batch_size=128",
        "--trainer.callbacks=null",
    )
    run = tmp_path / "runs/sample/version_0"
    cli("validate", "--config", run)
    cli("test", "--config", run)
    scores = metrics(run)
    assert scores["fit"]["score"] == scores["fit"]["average_precision"]
    assert scores["test"]["threshold"] == scores["fit"]["threshold"] != 0.5
    assert scores["validate"]["best_threshold"] == pytest.approx(scores["test"]["threshold"])
    table = rows(run / "predictions.csv")
    tested = [sample[name] for name in {row["conversation"] for row in table}]
    assert len(table) == sum(len(u.words) for c in tested for u in c.utterances)

    cli("test", "--config", run, "--model.threshold=0")
    assert metrics(apart(run))["test"]["recall"] == 1


@pytest.mark.long
def test_a_sampled_threshold_is_tuned_only_if_asked_and_serves_only_its_protocol(cli, run):
    assert metrics(run)["test"]["threshold"] == 0.5
    cli("fit", *SAMPLE, "--model.tune_threshold=true", "--trainer.max_epochs=1")
    tuned = Path("runs/sample/version_0")
    cli("test", "--config", tuned)
    assert metrics(tuned)["test"]["threshold"] == metrics(tuned)["fit"]["best_threshold"] != 0.5
    assert "a poor threshold" in cli("test", "--config", tuned, "--data.protocol=every").err
    assert metrics(apart(tuned))["test"]["threshold"] == 0.5


@pytest.mark.parametrize("resample", [False, True])
@pytest.mark.slow
@pytest.mark.usefixtures("short_sample")
def test_non_switches_are_drawn_anew_each_epoch_only_if_asked(cli, monkeypatch, resample):
    seen, collate = [], WindowEncoder.collate

    def spy(self, windows):
        seen.extend(window.boundary for window in windows)
        return collate(self, windows)

    monkeypatch.setattr(WindowEncoder, "collate", spy)
    options = ["--trainer.max_epochs=2", "--trainer.limit_val_batches=0"]
    cli("fit", *SAMPLE, f"--data.resample={resample}", *options)
    first, second = seen[: len(seen) // 2], seen[len(seen) // 2 :]
    assert first != second
    assert 2 * sum(b.switch for b in first) == len(first)
    assert (set(first) != set(second)) == resample


@pytest.mark.slow
@pytest.mark.usefixtures("short_sample")
def test_each_fit_gets_a_folder_and_a_seed_repeats(cli, tmp_path):
    for seed in (0, 0, 1):
        cli("fit", *SAMPLE, "--trainer.max_steps=3", f"--seed_everything={seed}")
    heads = [
        weights(tmp_path / f"runs/sample/version_{n}/checkpoints/last.ckpt")["network.head.weight"]
        for n in range(3)
    ]
    assert torch.equal(heads[0], heads[1]) and not torch.equal(heads[0], heads[2])


@pytest.mark.slow
@pytest.mark.usefixtures("short_sample")
def test_a_resumed_fit_stays_in_its_folder(cli, tmp_path):
    cli("fit", *SAMPLE, "--trainer.max_epochs=1", "--model.schedule=constant")
    run = tmp_path / "runs/sample/version_0"
    last = run / "checkpoints/last.ckpt"
    steps = torch.load(last)["global_step"]
    cli("fit", "--config", run, "--ckpt_path", last, "--trainer.max_epochs=2")
    assert torch.load(last)["global_step"] == 2 * steps
    assert list(run.parent.iterdir()) == [run]
    assert "ckpt_path: null" in (run / "config.yaml").read_text()


@pytest.mark.usefixtures("short_sample")
def test_a_recipe_is_never_scored_untrained(cli, refused):
    assert "runs/sample has none" in refused("test", *SAMPLE)
    cli("fit", *SAMPLE, "--trainer.max_steps=1")
    assert "test --config runs/sample/version_0/config.yaml" in refused("test", *SAMPLE)


def test_a_checkpoint_brings_its_own_settings(cli, run):
    before = metrics(run)["test"]["f1"]
    best = run / "checkpoints/best.ckpt"
    printed = cli("test", *SAMPLE, "--ckpt_path", best, "--model.layers=1")
    assert "model.layers is the checkpoint's None" in printed.err
    assert metrics(run)["test"]["f1"] == before
    printed = cli("test", "--config", run, "--data.context=1")
    assert "data.context is 1, but training used 0" in printed.err


def test_damaged_and_newer_files_are_named(refused, run):
    best = run / "checkpoints/best.ckpt"
    torch.save(torch.load(best) | {"sociolect_format": 99}, best)
    assert "newer sociolect" in refused("test", "--config", run)
    best.write_bytes(best.read_bytes()[:1000])
    assert "best.ckpt is damaged" in refused("test", "--config", run)
    best.unlink()
    assert "Present there: last.ckpt" in refused("test", "--config", run)
    (run / "run.json").write_text('{"format": 99}')
    assert "newer sociolect" in refused("test", "--config", run)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--data.corpus=sample/chat/madeup01.cha", "--data.speakers=null"], "val split is empty"),
        (["--data.languages=[eng,cym]"], 'data.languages: no word is tagged "cym"'),
        (["--data.speakers=absent.csv"], "absent.csv: No such file"),
        (["--data.context=-1"], "data.context is -1"),
        (["--data.contxt=1"], "data: Option 'contxt' is not accepted"),
        (["--data.prompt=poem"], "data: prompt: Expected"),
        (["--model.encoder=./absent"], 'model.encoder: can\'t load "./absent"'),
        (["--model.learning_rate=-1"], "model.learning_rate is -1"),
        (["--trainer.strategy=ddp_spawn"], "only ddp works"),
        (["--trainer.precision=bf16-true"], "trainer.precision must be"),
        (["--save_every=0"], "save_every is 0"),
        (["--model=lightning_modules.StreamPredictor"], "must be datamodules.SwitchStreams"),
        (["--trainer.accelerator=abacus"], "abacus"),
        (["--trainer.profiler=PyTorchProfiler", "--trainer.profiler.sort_by_key=x"], "sort_by_key"),
        (["--config", "configs/codeswitch/quik.yaml"], "quick.yaml"),
    ],
)
def test_a_bad_setting_gets_a_short_error_and_leaves_no_run(refused, tmp_path, options, message):
    error = refused("fit", *SAMPLE, *options)
    assert message in error
    assert len(error.splitlines()) <= 3
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data:\n  context: [1\n x: 2", "mine.yaml, line 3: not valid YAML"),
        ("", "mine.yaml: holds no settings"),
        ("data:\n  corpus: ${oc.env:NOT_SET_ANYWHERE}", "corpus: .*NOT_SET_ANYWHERE"),
        ("data:\n  attributes: {prefers: {values: {true: a}}}", "code in quotes"),
    ],
)
def test_a_bad_config_file_is_named(refused, text, message):
    Path("mine.yaml").write_text(text)
    assert re.search(message, refused("fit", *SAMPLE, "mine.yaml"))


def test_a_corpus_without_switches_is_refused(refused, chat):
    options = ("fit", *SAMPLE, "--data.speakers=null", "--data.corpus=chat")
    for name in "abc":
        chat("*AAA:\tonly English .", name=name)
    assert "data.corpus has no switches" in refused(*options)
    chat("*AAA:\t[- spa] solo español .", name="d")
    assert "no switches between eng and spa in its train split" in refused(*options)


def test_the_three_programs_are_one():
    scripts = Path(sys.executable).parent
    train = Path(__file__).parents[1] / "train.py"
    programs = [[scripts / "sociolect"], [scripts / "lightning"], [sys.executable, train]]
    [text] = {subprocess.check_output([*program, "--help"], text=True) for program in programs}
    assert "predict" in text
