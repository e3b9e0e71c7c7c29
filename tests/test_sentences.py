"""A report's sentences say no more than its figures do."""

import json
import re
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import sociolect
from sociolect.codeswitch.evaluation.breakdown import KindScores
from sociolect.codeswitch.report import _baseline_verdicts
from sociolect.labels.report import label_findings, label_summary
from sociolect.labels.results import LabelResults, PredictorScore, ScoreDifference
from sociolect.prediction.agreement import read_explanations
from sociolect.results.page import extract_summary
from sociolect.results.tables import format_cell
from sociolect.statistics.intervals import Estimate
from sociolect.studies.comparison import Comparison, Row, ScoreSample
from sociolect.studies.report import StudyResults, _comparison_findings
from sociolect.studies.trials import open_study
from sociolect.style.page import kit_page
from sociolect.style.report import contrast_finding, contrast_words_table
from sociolect.training.compare import _resampled_unit
from tests.builders import rows
from tests.models import RELEASE

STORED = RELEASE.with_name("340e439")


@pytest.fixture
def kit():
    return sociolect.StyleAnalysis(STORED / "kit")


def test_a_kit_gives_chance_and_says_when_no_word_is_significant(kit):
    contrast, scores = kit_page(kit).findings
    assert re.findall(r"where chance is ([\d.]+)", scores) == ["0.50", "0.25"]
    assert "No single word" not in contrast
    for result in kit.results.contrast.values():
        for word in result["words"]:
            word["q"] = 0.3
    assert "No single word differs significantly." in kit_page(kit).findings[0]


def test_rates_that_point_the_other_way_are_marked(kit):
    table = contrast_words_table(kit).to_pandas()
    agree = table["rate"] > table["to others"]
    assert 0 < agree.mean() < 1 and (agree == (table["rates agree"] == "yes")).all()


def test_a_p_that_falls_short_is_shown_with_its_correction(kit):
    for result, p in zip(kit.results.contrast.values(), (0.03, 0.5), strict=True):
        result["p"] = p
    assert re.search(r"falls short among women \(p = 0\.030?\b[^)]*0\.06", contrast_finding(kit))


def test_the_methods_name_no_test_that_was_not_made(kit):
    assert "listener contrast" in kit_page(kit).methods
    kit.results.contrast = {}
    assert "listener contrast" not in kit_page(kit).methods


def test_a_switch_run_is_set_beside_always_guessing_a_switch(tmp_path):
    run = shutil.copytree(STORED / "trees", tmp_path / "run")
    labels = [row["label"] for row in rows(run / "predictions.csv")]
    share = labels.count("1") / len(labels)
    page = sociolect.write_report(run).read_text("utf-8")
    assert f"Always guessing a switch has an F1 of {2 * share / (1 + share):.3f}" in page


def study_findings(**means):
    """A study's findings, where validation ranks its settings the other way round."""
    table = []
    for name, mean in means.items():
        p = 0.01 if table else None
        samples = {
            "validate/f1": ScoreSample([100 - mean]),
            "test/f1": ScoreSample([mean], p=p, corrected_p=p),
        }
        table.append(Row((name,), Counter(finished=1), samples, table[0] if table else None))
    scores = ["validate/f1", "test/f1"]
    comparison = Comparison("s", "S", ["prompt"], scores, table, "switch")
    return " ".join(_comparison_findings(comparison, n_scores=2))


def test_a_study_names_its_winner_on_the_test_each_direction_and_any_tie():
    findings = study_findings(a=50, b=70, c=30)
    assert 'The best mean test F1 is that of "b", at 70.0, and the worst that of "c"' in findings
    assert (
        "b in test F1 is higher; c in test F1 is lower" in findings and "validation" not in findings
    )
    assert 'is that of "b" and "c", at 70.0' in study_findings(a=50, b=70, c=70)
    assert "Every setting has a mean test F1 of 50.0." in study_findings(a=50, b=50)


def test_a_kits_verdict_names_its_words_but_not_to_outsiders(kit):
    page = kit_page(kit)
    assert re.search(r"Women say [^.]*“honestly”[^.;]* more to men", " ".join(page.summary.lines))
    shared = page.without_talk()
    assert "honestly" not in " ".join([*shared.summary.lines, *shared.findings])


def label_results(gain, falls):
    """A model that has the higher accuracy, beside a baseline that has the higher macro F1."""
    figures = {"model": {"accuracy": 0.7, "f1": 0.3}, "linear": {"accuracy": 0.6, "f1": 0.4}}
    scores = [
        PredictorScore(predictor, score, value, value - 0.01, value + 0.01)
        for predictor, values in figures.items()
        for score, value in values.items()
    ]
    return LabelResults("act", "utterance", "accuracy", scores, [gain], [], [], [], falls, {}, [])


def test_a_label_models_verdict_agrees_with_the_figures_beside_it():
    falls = [
        ScoreDifference("age", 0.02, 0.001, 0.04, p=0.09),
        ScoreDifference("gender", 0.0, -0.01, 0.01, p=1.0),
        ScoreDifference("region", -0.03, -0.04, -0.02, p=0.001),
    ]
    results = label_results(ScoreDifference("linear", 0.1, 0.05, 0.15, p=0.001), falls)
    _, baseline, age, region, others = label_findings(results, {})
    assert baseline.endswith("But that baseline has the higher macro F1 (0.400).")
    assert label_summary(results).lines[1:] == [
        baseline,
        "It may rely on “age”, but that is not significant.",
    ]
    assert age.startswith("“age” may matter") and "leaves out 0" in age
    assert region.startswith("It is misled by “region”")
    assert others == "It gains nothing significant from “gender”."

    unsure = label_results(ScoreDifference("linear", 0.1, 0.01, 0.19, p=0.06), [])
    assert "The interval leaves out 0, but" in list(label_findings(unsure, {}))[1]


@pytest.mark.parametrize(
    ("f1", "verdict"),
    [
        (0.55, "It loses to the trees, a quick baseline (F1 0.700)."),
        (0.68, "It loses to the trees, a quick baseline (F1 0.700), but that may be chance."),
        (0.85, "It beats the trees, a quick baseline (F1 0.700)."),
    ],
)
def test_a_switch_model_says_whether_it_beats_the_trees(f1, verdict):
    models = {
        name: {"f1": Estimate(value, value - 0.03, value + 0.03)}
        for name, value in (("model", f1), ("trees", 0.7))
    }
    assert list(_baseline_verdicts(KindScores(100, 25, 9, models)))[1] == verdict


def test_a_study_tests_no_agreement_that_it_cant_show(monkeypatch):
    trials = open_study(RELEASE / "study")
    study = replace(trials[0].study, agreement={})
    model = read_explanations(RELEASE.with_name("9960c85") / "window/phrases.jsonl")
    monkeypatch.setattr(  # the same model on both sides, so no example is contested
        "sociolect.studies.comparison._read_side", lambda name, _: (name, [model, model])
    )
    results = StudyResults([replace(trial, study=study) for trial in trials])
    tests = next(table for table in results.phrase_tables() if table.name == "agreement-test")
    assert {format_cell(cell) for row in tests.rows for cell in row[1:]} == {"n/a"}
    assert "On single phrases" not in " ".join(results.findings())


@pytest.mark.parametrize("name", ["window", "generator", "classifier"])
def test_a_test_prints_the_summary_of_its_page_before_its_scores(release, cli, name):
    printed = cli("test", "--config", name).out
    summary = extract_summary(sociolect.write_report(name).read_text("utf-8"))
    assert f"{summary}\n" in printed.partition("─")[0]


def test_a_study_prints_its_summary_and_only_its_main_table(release, cli):
    printed = cli("study", "--config", "study.yaml", "--out=study").out
    results = StudyResults(open_study(Path("study")))
    assert f"{results.summary()}\n" in printed and results.main_table().title in printed
    assert len(re.findall("─+", printed)) == 1 and "Tables: study/tables" in printed


def test_the_demo_prints_one_screen_with_a_result_for_each_job_and_no_warning(demo):
    folder, printed = demo
    lines = printed.replace(str(folder), "runs/demo").splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 100
    assert len(re.findall(r"^\d/6 .*\n    \S", printed, re.MULTILINE)) == 6
    assert "warning" not in printed.lower()
    mixing = json.loads((folder / "mixing/metrics.json").read_text("utf-8"))
    assert f"{mixing['share_mixed']:.1%}" in printed and not mixing["warnings"]
    labels = sociolect.open_run(folder / "labels/version_0").metrics["test"]
    assert f"{labels['accuracy']:.0%}" in printed
    assert labels["accuracy"] > labels["linear_accuracy"]


def test_a_generators_page_plots_each_strength_beside_the_human_replies(tmp_path):
    run = shutil.copytree(RELEASE.with_name("0.3.0") / "generator", tmp_path / "run")
    others = {"acc_second": 0.5, "dist_2": 0.4, "unseen": 0.1, "length": 6, "replies": 80}
    by_style = json.loads((run / "by_style.json").read_text())
    by_style["strengths"] = [
        {"strength": 1, "acc": 0.4, "fluency": 31.0, **others},
        {"strength": 2.5, "acc": 0.9, "fluency": 47.0, **others},
    ]
    by_style["people_at_strengths"] = {"acc": 0.6, "fluency": 52.0, **others}
    by_style["natural_strength"] = 1.6
    (run / "by_style.json").write_text(json.dumps(by_style))
    page = sociolect.write_report(run).read_text("utf-8")
    assert "is about 1.6." in page and "on 80 validation posts" in page
    chart = page[page.index("ACC against fluency, at each strength") :].split("</svg>")[0]
    assert ">2.5</text>" in chart and ">the corpus</text>" in chart


@pytest.mark.parametrize(
    ("conversations", "people", "unit"),
    [("aa", "xy", "conversation"), ("ab", "xx", "speaker"), ("ab", "xy", "unconnected group")],
)
def test_a_comparison_names_the_unit_that_it_resamples(conversations, people, unit):
    table = pd.DataFrame({"cluster": 1, "conversation": [*conversations], "person": [*people]})
    assert _resampled_unit(table) == unit
