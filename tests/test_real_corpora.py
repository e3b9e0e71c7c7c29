"""Checks against the Bangor corpora and the figures that the paper's authors published."""

import json
from statistics import mean, pstdev

import pytest
import torch

from benchmarks.locate_points import write_points
from sociolect import read_corpus
from sociolect.codeswitch.data.task import SwitchTask
from sociolect.codeswitch.evaluation.metrics import switch_scores
from sociolect.runs.recipes import read_recipe
from tests.builders import rows


@pytest.fixture(scope="module")
def miami(data):
    split = read_recipe("configs/codeswitch/miami.yaml")["data"]["init_args"]["split"]
    return SwitchTask(read_corpus(data("miami/chat")).conversations, split=split)


@pytest.mark.parametrize(
    ("name", "expected", "tolerance"),
    [("miami", [56, 45_614, 264_586, 11_004], 0), ("siarad", [69, 73_967, 447_400, 17_630], 0.005)],
)
def test_counts(cli, data, name, expected, tolerance):
    summary = json.loads(cli("corpus", data(f"{name}/chat"), "--json").out)
    counts = [summary[key] for key in ("conversations", "utterances", "words", "switch_points")]
    assert counts == pytest.approx(expected, rel=tolerance)


def test_switches_in_the_papers_split(miami):
    switches = [
        sum(b.switch for b in miami.all_boundaries(part)) for part in ("train", "val", "test")
    ]
    assert switches == [7_008, 1_684, 2_312]
    assert len(miami.all_boundaries("train")) == 152_803


def test_the_recipes_split_is_the_papers(miami, data):
    ours = {name: part for part, names in miami.split.items() for name in names}
    assert ours == {row["conversation"]: row["split"] for row in rows(data("miami/split.csv"))}


def test_published_labels_agree_with_ours(miami, data):
    agreeing = located = 0
    for part in ("val", "test"):
        points = miami.scored_boundaries(part, "sampled", data(f"miami/published/{part}.csv"))
        located += len(points)
        agreeing += len(set(points) & set(miami.all_boundaries(part)))
    assert located == 15_391
    assert agreeing >= 15_370


def test_the_shortcut_rows_of_the_published_test_set(miami, data):
    points = miami.scored_boundaries("test", "sampled", data("miami/published/test.csv"))
    assert [b.switch for b in points if b.mixed] == [True] * 434


def test_chat_equals_the_makers_word_tables(miami, data):
    def spoken(conversation):
        return [
            (u.number, u.speaker, " ".join(u.words).lower(), u.languages)
            for u in conversation.utterances
        ]

    tables = read_corpus(data("miami/cgwords")).conversations
    assert tables
    for name, conversation in tables.items():
        assert spoken(conversation) == spoken(miami.conversations[name])


@pytest.mark.parametrize(
    ("column", "located_only", "accuracy", "deviation", "f1"),
    [
        ("xlmr_ctx1", False, 69.5, 2.75, 56.5),
        ("xlmr_ctx5", False, 74.2, 2.39, 61.2),
        ("prompted_ctx5", False, 79.6, 1.47, 63.6),
        ("xlmr_ctx5", True, 73.5, None, 61.5),
        ("prompted_ctx3", True, 79.3, None, 63.9),
    ],
)
def test_our_metrics_give_the_published_figures(
    data, column, located_only, accuracy, deviation, f1
):
    table = [r for r in rows(data("miami/published/test.csv")) if r["words"] or not located_only]
    label = torch.tensor([int(row["label"]) for row in table])
    seeds = torch.tensor([[float(row[column][seed]) for row in table] for seed in range(1, 11)])
    scores = [switch_scores(seed, label, torch.zeros_like(label).bool(), 0.5) for seed in seeds]
    accuracies = [100 * float(score["accuracy"]) for score in scores]
    assert mean(accuracies) == pytest.approx(accuracy, abs=0.051)
    assert mean(100 * float(score["f1"]) for score in scores) == pytest.approx(f1, abs=0.051)
    if deviation:
        assert pstdev(accuracies) == pytest.approx(deviation, abs=0.006)


def test_the_papers_points_are_located_from_the_authors_files(data, tmp_path):
    write_points(data("miami/published/raw"), data("miami/chat"), tmp_path)
    for name in ("val.csv", "test.csv"):
        ours = rows(tmp_path / name)
        known = rows(data(f"miami/published/{name}"))
        assert ours == [{column: row[column] for column in ours[0]} for row in known]
