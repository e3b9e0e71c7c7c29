"""Whatever a release stored still opens whole, and answers as it did."""

import json
import shutil
from collections import Counter
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
import torch

import sociolect
from lightning_modules import StreamPredictor
from scripts import make_fixtures
from sociolect import open_run, read_corpus
from tests.builders import rows
from tests.models import RELEASE, assert_same, results

SECOND = RELEASE.with_name("340e439")
RUNS = ["window", "stream", "classifier", "generator"]


def stored(name):
    return json.loads((RELEASE / name).read_text("utf-8"))


def cells(table):
    return [list(row.values()) for row in rows(table)]


@pytest.fixture
def second(cli, tmp_path, monkeypatch):
    """The folders of commit 340e439, in the current folder, which is the home folder too."""
    shutil.copytree(SECOND, tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("HOME", str(tmp_path))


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
    now, then = make_fixtures.model_answers("stream", "generator"), stored("answers.json")
    assert (now["replies"], now["labels"]) == (then["replies"], then["labels"])
    assert now["live"] == pytest.approx(then["live"], abs=1e-5)
    for run, figures in then["explain"].items():
        # There are more figures now, and LIL's has the sign of the change, not the paper's.
        found = [abs(float(figure)) for figure in make_fixtures.printed_figures(run)]
        for figure in figures:
            found.remove(pytest.approx(abs(float(figure)), abs=2e-3))


def test_the_generate_command_gives_a_released_runs_replies(release, cli):
    printed = cli("generate", "generator", "--post=I saw the keys", "--seed=3").out
    assert all(reply in printed for reply in stored("answers.json")["replies"])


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
        assert cells(Path("study/tables", name)) == cells(RELEASE / "study/tables" / name)


def test_an_interpolation_resolves_across_files(cli, capsys):
    Path("mine.yaml").write_text("data:\n  context: ${trainer.max_epochs}\n")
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
    assert make_fixtures.explanation_probabilities(folder / name) == pytest.approx(then, abs=1e-4)


def test_lightning_itself_opens_a_released_stream_checkpoint_with_its_78_features():
    with chdir(RELEASE):
        model = StreamPredictor.load_from_checkpoint("stream/checkpoints/best.ckpt")
    assert len(model.network.mean) == 78


@pytest.mark.parametrize("run", ["trees", "steered"])
def test_the_second_releases_runs_give_their_stored_results(second, cli, run):
    cli("test", "--config", run)
    then = results(SECOND / run)
    assert_same(results(Path(run), only=then[0]), then, within=1e-4)


def test_the_second_releases_runs_export_and_kit_answer_as_they_did(second):
    then = json.loads(Path("answers.json").read_text())
    now = make_fixtures.model_answers("trees", "steered-export")
    assert (now["replies"], now["labels"]) == (then["replies"], then["labels"])
    assert now["live"] == pytest.approx(then["live"], abs=1e-5)
    assert make_fixtures.explanation_probabilities(Path("trees")) == pytest.approx(
        then["reasons"], abs=1e-4
    )
    assert list(open_run("steered").reply("I saw the keys", seed=3).values()) == then["replies"]


def test_the_second_releases_kit_has_its_results_but_no_narrow_interval(second):
    kit = sociolect.StyleAnalysis("kit")
    assert kit.metrics == json.loads(Path("kit/metrics.json").read_text())
    assert kit.finding.startswith("Replies differ by the listener's gender among women")
    tables = kit.tables
    assert {f.stem for f in Path("kit/tables").glob("*.csv")} - tables.keys() == {"listener"}
    for name, table in tables.items():
        then = pd.read_csv(f"kit/tables/{name}.csv").drop(columns=["low", "high"], errors="ignore")
        pd.testing.assert_frame_equal(table[list(then)], then, check_dtype=False)
    assert tables["f1"][["low", "high"]].isna().all(axis=None)


def test_the_second_releases_scores_are_reported_without_their_narrow_intervals(second):
    then = json.loads(Path("trees/breakdown.json").read_text())["all"]["model"]["f1"]
    page = sociolect.write_report("trees").read_text("utf-8")
    assert f">{then[0]:.3f}</td><td class=n>n/a</td><td class=n>n/a<" in page
    assert "score again to get one" in page


def test_the_second_releases_study_is_finished_and_gives_its_tables(second, cli):
    assert "0 of them to do" in cli("study", "--config", "study.yaml", "--out", "study").out
    for name in ("scores.csv", "scores-statistics.csv"):
        assert cells(Path("study/tables", name)) == cells(SECOND / "study/tables" / name)


def test_the_second_releases_description_opens_and_is_what_describe_finds(second):
    assert sociolect.write_report("description", "copy.html").read_bytes() == (
        SECOND.joinpath("description/report.html").read_bytes()
    )
    talks = dict(list(read_corpus("sample/chat").conversations.items())[:6])
    sociolect.describe(sociolect.Corpus(talks, Counter()), out="description")
    for table in Path("description.earlier_0").glob("*.csv"):
        now, then = (pd.read_csv(file) for file in (Path("description", table.name), table))
        assert set(then) <= set(now)
        if table.stem not in ("effects", "language_choice", "triggers"):  # those are corrected
            then = then[then["speakers"] >= 3] if table.stem == "groups" else then
            pd.testing.assert_frame_equal(
                now[list(then)], then.reset_index(drop=True), rtol=1e-3, atol=1e-4
            )


@pytest.mark.parametrize("table", ["switches", "utterances"])
def test_the_second_releases_tables_can_be_coded_and_given_back(second, table):
    sheet = pd.read_csv(f"description/{table}.csv").assign(mine="x")
    words = read_corpus("sample/chat", codes=sheet).to_pandas("words")
    assert set(words) - set(read_corpus("sample/chat").to_pandas("words")) == {"mine"}


@pytest.mark.parametrize("table", ["tags.csv", "tags.xlsx"])
def test_the_second_releases_tables_of_tags_read_back_whole(second, table):
    words, stored = read_corpus(table).to_pandas("words"), pd.read_csv("tags.csv")
    assert len(stored) > 100 and read_corpus(table).skipped == {}
    words = words.drop(columns="person")
    pd.testing.assert_frame_equal(words, stored[list(words)], check_dtype=False)


def test_a_stored_label_run_and_its_export_give_its_stored_results(cli):
    stored = RELEASE.with_name("labels")
    shutil.copytree(stored, ".", dirs_exist_ok=True)
    then = results(stored / "run")
    assert f"accuracy is {then[0]['accuracy']:.3f}" in sociolect.write_report("run").read_text(
        "utf-8"
    )
    cli("test", "--config", "run")
    assert_same(
        results(Path("run"), only=["accuracy", "f1", "loss"]),
        results(stored / "run", only=["accuracy", "f1", "loss"]),
        within=1e-3,
    )
    torch.testing.assert_close(*(open_run(name).model.state_dict() for name in ("run", "export")))
