"""Each paper's study runs from end to end, with a tiny model on made-up data."""

import json
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sociolect.prediction.agreement import agreement_by_set_size, read_explanations
from sociolect.studies.comparison import compare_study_tables
from sociolect.studies.settings import read_study
from sociolect.studies.trials import list_trials
from tests.builders import rows, save_cdial
from tests.test_generator_runs import write_personaldialog

pytestmark = pytest.mark.slow

TINY_XLMR = [
    *("--model.encoder=sample/encoder", "--model.pretrained=false", "--model.learning_rate=2e-3"),
    *("--data.corpus=sample/chat", "--data.speakers=sample/speakers.csv", "--data.split=null"),
    *("--trainer.max_steps=6", "--model.lil_examples=0", "--data.baselines=false"),
    "--trainer.val_check_interval=6",
]


def run_study(cli, name, fewer_runs, *options):
    """Run a shipped study, check that each of its tables is written and full, and return them."""
    Path("fewer.yaml").write_text(fewer_runs)
    file = f"configs/studies/{name}.yaml"
    cli("study", "--config", file, "fewer.yaml", "--out=out", *options)
    tables = {}
    for table in read_study([file], {}, []).tables:
        for stem in (table, f"{table}-statistics"):
            assert all(Path(f"out/tables/{stem}.{ending}").exists() for ending in ("md", "tex"))
        tables[table] = rows(f"out/tables/{table}.csv")
        assert len(rows(f"out/tables/{table}-statistics.csv")) > len(tables[table]) > 1
    cli("report", "out")
    assert read_study([file], {}, []).title in Path("out/report.html").read_text("utf-8")
    return tables


@pytest.mark.parametrize("name", ["prompts", "attributes"])
def test_each_row_of_a_whole_study_has_the_papers_figures(name):
    study = read_study([f"configs/studies/{name}.yaml"], {}, [])
    for comparison in compare_study_tables(list_trials(study, Path("absent"))):
        assert set(map(str, comparison.rows)) == study.tables[comparison.name].paper.keys()


@pytest.mark.usefixtures("short_sample")
def test_prompts_gives_its_tables_and_logs_agreement_during_its_fits(cli):
    tables = run_study(cli, "prompts", "grid: {data.context: [5]}\nseeds: 2", *TINY_XLMR)
    assert {name: len(table) for name, table in tables.items()} == {
        "table-3": 4,
        "table-4": 2,
        "table-6": 4,
        "table-7": 4,
    }
    assert all(all(row.values()) for table in tables.values() for row in table)
    for name in ("guesses", "agreement", "agreement-test", "influences"):
        assert rows(f"out/tables/{name}.csv")

    first, second = sorted(Path("out/runs/input_list").glob("*/seed_*/version_0"))
    curves = [EventAccumulator(str(run)).Reload() for run in (first, second)]
    assert "val/agreement_singles_examples" not in curves[0].Tags()["scalars"]
    (logged,) = curves[1].Scalars("val/agreement_singles_examples")
    # The fit validates on some of the examples that `validate` scores.
    models = [read_explanations(run / "validate/phrases.jsonl") for run in (first, second)]
    assert 0 < logged.value <= agreement_by_set_size(models, list(models[0]))["singles"]["examples"]
    assert 0.5 <= curves[1].Scalars("val/agreement_singles")[0].value <= 1


@pytest.mark.usefixtures("short_sample")
def test_attributes_leaves_out_each_attribute_that_the_speakers_have(cli):
    fewer = "seeds: 1\ngrid: {input: {Partner: configs/codeswitch/partner.yaml}}"
    table = run_study(cli, "attributes", fewer, *TINY_XLMR, "--data.context=0")["table-5"]
    scored = [row["without"] for row in table if row["validation F1"]]
    assert scored == ["nothing", "language", "mixing", "order", "gender", "age"]

    def prompts(level):
        (file,) = Path("out/runs").glob(f"*/without_{level}/*/*/validate/phrases.jsonl")
        return " ".join(json.loads(line)["prompt"] for line in file.read_text("utf-8").splitlines())

    for level, word in (("language", "prefers"), ("mixing", "switches"), ("gender", "woman")):
        assert word in prompts("nothing") and word not in prompts(level)
    assert "young" not in prompts("age") and "prefers" in prompts("age")


def test_styles_gives_its_tables(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("SOCIOLECT_DATA", str(tmp_path / "data"))
    characters = write_personaldialog(tmp_path / "data/personaldialog")
    save_cdial(tmp_path / "thu-coai/CDial-GPT_LCCC-base", characters)  # a folder wins over the hub
    cli(
        "styles",
        "--config",
        "configs/style/personaldialog.yaml",
        "--pivots.min_count=2",
        "--pivots.min_drop=0.001",
        "--classifiers=[bow,fasttext]",
    )
    short = [
        "--trainer.max_steps=2",
        "--model.decoding.max_tokens=4",
        "--data.counterfactual_posts=0",
    ]
    tables = run_study(cli, "styles", "seeds: 1", *short)
    assert [row["scheme"] for row in tables["table-4"]] == ["2-way", "3-way", "4-way"]
    empty = [(row["scheme"], name) for row in tables["table-4"] for name in row if not row[name]]
    assert empty == [("3-way", "test ACC-2"), ("3-way", "paper's test ACC-2")]
    assert [row["style"] for row in tables["table-5"]] == ["ff", "mf", "fm", "mm"]
    assert all(all(row.values()) for row in tables["table-5"])
