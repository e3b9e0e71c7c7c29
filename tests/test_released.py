"""What a release stored still opens and answers as it did, and what it offered is still there."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
import torch

from lightning_modules import StreamPredictor
from scripts import make_fixtures
from sociolect import open_run
from tests.builders import rows
from tests.models import RELEASE, assert_same, results

RUNS = ["window", "stream", "classifier", "generator"]


def stored(name):
    return json.loads((RELEASE / name).read_text("utf-8"))


@pytest.mark.parametrize("run", RUNS)
def test_a_released_run_gives_its_stored_scores_and_predictions(release, cli, run):
    for name in ("predictions.csv", "metrics.json"):
        Path(run, name).unlink()
    cli("test", "--config", run, "--trainer.enable_progress_bar=false")
    assert results(Path(run), only=results(RELEASE / run)[0])[0] == pytest.approx(
        results(RELEASE / run)[0], rel=1e-4, abs=1e-4
    )
    before, now = rows(RELEASE / run / "predictions.csv"), rows(Path(run, "predictions.csv"))
    assert list(now[0])[: len(before[0])] == list(before[0])
    for then, row in zip(before, now, strict=True):
        probability = float(then.pop("probability", 0))
        assert float(row.get("probability", 0)) == pytest.approx(probability, abs=1e-5)
        assert then.items() <= row.items()


def test_released_runs_and_a_kit_answer_as_they_did(release, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    now, then = make_fixtures.answers(), stored("answers.json")
    assert (now["replies"], now["labels"]) == (then["replies"], then["labels"])
    assert now["live"] == pytest.approx(then["live"], abs=1e-5)
    for run, figures in then["explain"].items():
        # There are more figures now, and LIL's has the sign of the change, not the paper's.
        found = [abs(float(figure)) for figure in now["explain"][run]]
        for figure in figures:
            found.remove(pytest.approx(abs(float(figure)), abs=2e-3))


@pytest.mark.parametrize("run", RUNS)
def test_a_released_run_resumes(release, cli, run):
    last = Path(run, "checkpoints/last.ckpt")
    steps = torch.load(last)["global_step"]
    more = ("--trainer.max_epochs=99", f"--trainer.max_steps={steps + 2}")
    printed = cli("fit", "--config", run, "--ckpt_path=last", *more)
    assert "data has changed" not in printed.err
    assert torch.load(last)["global_step"] == steps + 2


@pytest.mark.parametrize(
    ("folder", "figure"),
    [
        ("window", f"F1 of {stored('window/metrics.json')['test']['f1']:.3f}"),
        ("stream", f"F1 of {stored('stream/metrics.json')['test']['f1']:.3f}"),
        ("classifier", f"F1 {stored('classifier/metrics.json')['test']['f1']:.2f}"),
        ("generator", f"of {stored('generator/metrics.json')['test']['perplexity']:.1f}"),
        ("kit", f"p = {stored('kit/metrics.json')['listener']['p']:.3f}"),
        ("study", "2 of 2 runs finished"),
    ],
    ids=[*RUNS, "kit", "study"],
)
def test_a_released_folder_has_a_report(release, cli, folder, figure):
    cli("report", folder)
    assert figure in Path(folder, "report.html").read_text("utf-8")


def test_a_released_study_is_finished_and_gives_its_tables(release, cli):
    shutil.rmtree("study/tables")
    assert "0 of them to do" in cli("study", "--config", "study.yaml", "--out", "study").out
    for name in ("scores.csv", "scores-statistics.csv"):
        assert rows(Path("study/tables", name)) == rows(RELEASE / "study/tables" / name)


def test_every_released_name_flag_key_and_recipe_is_still_there():
    with chdir(RELEASE):
        now, then = make_fixtures.surface(), stored("surface.json")
    for name, parameters in then["names"].items():  # in order, as calls may be positional
        rest = ["pairs"] * (parameters[-1:] == ["pairs"])  # **pairs can only stand last
        assert now["names"][name][: len(parameters) - len(rest)] + rest == parameters, name
        assert set(rest) <= set(now["names"][name]), name
    for kind in ("flags", "keys"):
        for name, own in then[kind].items():
            assert set(own) <= set(now[kind][name]), name
    assert set(then["recipes"]) <= set(now["recipes"])


def test_a_released_interpolation_resolves(cli, capsys):
    Path("mine.yaml").write_text("data:\n  context: ${fit.trainer.max_epochs}\n")
    with pytest.raises(SystemExit):
        cli("fit", "--config", "configs/codeswitch/sample.yaml", "mine.yaml", "--print_config")
    assert "context: 8\n" in capsys.readouterr().out


@pytest.mark.parametrize("run", ["stream", "classifier"])
def test_a_run_in_the_second_format_gives_its_stored_results(cli, run):
    stored_run = RELEASE.with_name("v2") / run
    shutil.copytree(stored_run, run)
    cli("test", "--config", run)
    then = results(stored_run)
    assert_same(results(Path(run), only=then[0]), then, within=1e-4)


def test_stored_exports_answer_as_their_runs_did():
    folder = RELEASE.with_name("v2")
    replies = open_run(folder / "generator-export").reply("I saw the keys", seed=3)
    assert list(replies.values()) == stored("answers.json")["replies"]
    exported, run = (open_run(folder / name) for name in ("stream-export", "stream"))
    found, expected = (one.explain("sample/chat/madeup01.cha", "9:2") for one in (exported, run))
    assert found.probabilities == expected.probabilities


@pytest.mark.parametrize("name", ["trees", "stream", "faithful"])
def test_the_later_models_exports_answer_as_they_did(name):
    folder = RELEASE.with_name("v2-models")
    then = json.loads((folder / "answers.json").read_text())[name]
    assert make_fixtures.reasons(folder / name) == pytest.approx(then, abs=1e-4)


def test_lightning_itself_opens_a_released_stream_checkpoint_with_its_78_features():
    with chdir(RELEASE):
        model = StreamPredictor.load_from_checkpoint("stream/checkpoints/best.ckpt")
    assert len(model.network.mean) == 78
