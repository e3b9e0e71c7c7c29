"""What commit 9960c85 stored still opens whole, and answers as it did."""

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

STORED = Path(__file__).parent / "fixtures/9960c85"
ANSWERS = json.loads((STORED / "answers.json").read_text("utf-8"))
RUNS = ["window", "trees", "generator"]


@pytest.fixture(autouse=True)
def stored_folders(cli, tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_has_its_stored_scores_and_gives_them_again(name):
    run = sociolect.open_run(name)
    scores, _ = results(STORED / name)
    assert run.metrics["test"] == scores
    # The tests check LIL on fewer examples than a real run does.
    compared = [key for key in scores if not key.startswith(("lil_", "distance_"))]
    assert run.test().changes == []
    assert_same(results(Path(name), only=compared), results(STORED / name, only=compared), 1e-4)


def test_provenance_tells_that_the_weights_were_replaced():
    shutil.copy("trees/checkpoints/best.ckpt", "window/checkpoints/best.ckpt")
    assert sociolect.open_run("window").metrics == {}


def test_score_tables_are_reported_with_their_intervals():
    breakdown = json.loads(Path("trees/breakdown.json").read_text())
    families = json.loads(Path("trees/families.json").read_text())
    page = sociolect.write_report("trees").read_text("utf-8")
    f1, low, high = breakdown["all"]["model"]["f1"]
    assert f">{f1:.3f}</td><td class=n>{low:.3f}</td><td class=n>{high:.3f}<" in page
    assert all(family in page for family in families)


@pytest.mark.parametrize("ending", ["", "-export"])
def test_runs_exports_and_the_kit_answer_as_they_did(ending):
    now = make_fixtures.model_answers(f"trees{ending}", f"generator{ending}")
    assert now["replies"] == ANSWERS["replies"]
    assert now["labels"] == ANSWERS["labels"]
    assert now["live"] == pytest.approx(ANSWERS["live"], abs=1e-5)
    for name, reasons in ANSWERS["reasons"].items():
        assert make_fixtures.explanation_probabilities(Path(name + ending)) == pytest.approx(
            reasons, abs=1e-4
        )


def test_a_best_checkpoint_has_its_optimizer_and_resumes(cli):
    steps = torch.load("window/checkpoints/best.ckpt")["global_step"]
    longer = ("--trainer.max_epochs=99", f"--trainer.max_steps={steps + 2}")
    cli("fit", "--config", "window", "--ckpt_path=best", *longer)
    assert torch.load("window/checkpoints/last.ckpt")["global_step"] == steps + 2


def test_a_stored_corpus_is_the_one_that_was_given():
    (stored,) = Path("window/in-memory").glob("*.conversations")
    transcripts = make_fixtures.copy_sample_transcripts("ten", "sample/chat", 10)
    given = sociolect.read_corpus(transcripts, speakers="sample/speakers.csv")
    for table in ("words", "speakers"):
        read = sociolect.read_corpus(stored).to_pandas(table)
        pd.testing.assert_frame_equal(read, given.to_pandas(table))


def test_the_kit_has_its_results_and_tables():
    kit = sociolect.StyleAnalysis("kit")
    assert kit.metrics == json.loads(Path("kit/metrics.json").read_text())
    assert kit.tables.keys() == {file.stem for file in Path("kit/tables").glob("*.csv")}
    for name, table in kit.tables.items():
        stored = pd.read_csv(f"kit/tables/{name}.csv")
        pd.testing.assert_frame_equal(table[list(stored)], stored, check_dtype=False)


def test_the_study_is_finished_and_gives_its_tables(cli):
    shutil.rmtree("study/tables")
    assert "0 of them to do" in cli("study", "--config", "study.yaml", "--out", "study").out
    for table in (STORED / "study/tables").glob("*.csv"):
        assert rows(Path("study/tables", table.name)) == rows(table)


def test_tiers_of_tags_and_a_sheet_of_tokens_read_back_whole():
    assert make_fixtures.read_back_tiers_and_sheet() == ANSWERS["words"]
