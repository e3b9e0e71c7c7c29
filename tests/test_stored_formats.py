"""What `scripts/make_fixtures.py` stored in each release opens whole, and answers as it did."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch

import sociolect
from scripts import make_fixtures
from tests.builders import rows
from tests.models import assert_same, results

FIXTURES = Path(__file__).parent / "fixtures"
RELEASES = ["9960c85", "0.3.0"]
RUNS = [(release, run) for release in RELEASES for run in ("window", "trees", "generator")]
RUNS.append(("0.3.0", "label"))
each_release = pytest.mark.parametrize("stored", RELEASES, indirect=True)


@pytest.fixture
def stored(cli, tmp_path, request):
    """Copy one release's fixtures into the current folder, and return the originals' folder."""
    shutil.copytree(FIXTURES / request.param, tmp_path, dirs_exist_ok=True)
    return FIXTURES / request.param


def stored_answers():
    return json.loads(Path("answers.json").read_text("utf-8"))


@pytest.mark.parametrize(("stored", "name"), RUNS, indirect=["stored"])
def test_a_run_has_its_stored_scores_and_gives_them_again(stored, name):
    run = sociolect.open_run(name)
    scores, _ = results(stored / name)
    assert run.metrics["test"] == scores
    # The tests check LIL on fewer examples than a real run does.
    compared = [key for key in scores if not key.startswith(("lil_", "distance_"))]
    assert run.test().changes == []
    assert_same(results(Path(name), only=compared), results(stored / name, only=compared), 1e-4)


@each_release
def test_provenance_tells_that_the_weights_were_replaced(stored):
    shutil.copy("trees/checkpoints/best.ckpt", "window/checkpoints/best.ckpt")
    assert sociolect.open_run("window").metrics == {}


@each_release
def test_score_tables_are_reported_with_their_intervals(stored):
    breakdown = json.loads(Path("trees/breakdown.json").read_text())
    families = json.loads(Path("trees/families.json").read_text())
    page = sociolect.write_report("trees").read_text("utf-8")
    f1, low, high = breakdown["all"]["model"]["f1"]
    assert f">{f1:.3f}</td><td class=n>{low:.3f}</td><td class=n>{high:.3f}<" in page
    assert all(family in page for family in families)


@pytest.mark.parametrize("ending", ["", "-export"])
@each_release
def test_runs_exports_and_the_kit_answer_as_they_did(stored, ending):
    now = make_fixtures.model_answers(f"trees{ending}", f"generator{ending}")
    assert now["replies"] == stored_answers()["replies"]
    assert now["labels"] == stored_answers()["labels"]
    assert now["live"] == pytest.approx(stored_answers()["live"], abs=1e-5)
    for name, reasons in stored_answers()["reasons"].items():
        assert make_fixtures.explanation_probabilities(Path(name + ending)) == pytest.approx(
            reasons, abs=1e-4
        )


@pytest.mark.parametrize("stored", ["9960c85"], indirect=True)
def test_a_best_checkpoint_has_its_optimizer_and_resumes(stored, cli):
    steps = torch.load("window/checkpoints/best.ckpt")["global_step"]
    longer = ("--trainer.max_epochs=99", f"--trainer.max_steps={steps + 2}")
    cli("fit", "--config", "window", "--ckpt_path=best", *longer)
    assert torch.load("window/checkpoints/last.ckpt")["global_step"] == steps + 2


@each_release
def test_a_stored_corpus_is_the_one_that_was_given(stored):
    (snapshot,) = Path("window/in-memory").glob("*.conversations")
    transcripts = make_fixtures.copy_sample_transcripts("ten", "sample/chat", 10)
    given = sociolect.read_corpus(transcripts, speakers="sample/speakers.csv")
    for table in ("words", "speakers"):
        read = sociolect.read_corpus(snapshot).to_pandas(table)
        pd.testing.assert_frame_equal(read, given.to_pandas(table))


@each_release
def test_the_kit_has_its_results_and_tables(stored):
    kit = sociolect.StyleAnalysis("kit")
    assert kit.metrics == json.loads(Path("kit/metrics.json").read_text())
    assert kit.tables.keys() == {file.stem for file in Path("kit/tables").glob("*.csv")}
    for name, table in kit.tables.items():
        saved = pd.read_csv(f"kit/tables/{name}.csv").drop(columns="note", errors="ignore")
        pd.testing.assert_frame_equal(table[list(saved)], saved, check_dtype=False)


@each_release
def test_the_study_is_finished_and_gives_its_tables(stored, cli):
    shutil.rmtree("study/tables")
    assert "0 of them to do" in cli("study", "--config", "study.yaml", "--out", "study").out
    for table in (stored / "study/tables").glob("*.csv"):
        assert rows(Path("study/tables", table.name)) == rows(table)


@each_release
def test_tiers_of_tags_and_a_sheet_of_tokens_read_back_whole(stored):
    assert make_fixtures.read_back_tiers_and_sheet() == stored_answers()["words"]


@pytest.mark.parametrize("stored", ["0.3.0"], indirect=True)
def test_a_label_models_export_gives_its_runs_stored_predictions(stored):
    then = pd.read_csv("label/predictions.csv")
    now = sociolect.open_run("label-export").predict("sample/acts.csv")
    both = then.merge(now, on=["conversation", "utterance"], suffixes=("_then", "_now"))
    assert len(both) == len(then) > 0
    assert both["confidence_now"].tolist() == pytest.approx(both["confidence_then"], abs=1e-4)
