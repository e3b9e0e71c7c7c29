"""The paired bootstrap, against a literal one, and against made-up data with a known truth."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, f1_score

from sociolect import SociolectError, compare, open_run
from sociolect.codeswitch.evaluation.breakdown import stored_scorer


def made_up(name, skill, conversations=20, seed=0):
    """A switch run's folder. The labels are the same for every skill and seed."""
    talk = np.repeat(np.arange(conversations), 60)
    label = np.random.default_rng(0).random(len(talk)) < 0.3
    noise = np.random.default_rng(seed + 1).normal(size=len(talk))
    probability = 1 / (1 + np.exp(-noise - skill * (2 * label - 1)))
    place = {"conversation": talk, "utterance": np.arange(len(talk)), "words": 1}
    said = {"probability": probability, "predicted": 1 * (probability > 0.5), "label": 1 * label}
    Path(name).mkdir()
    Path(name, "run.json").write_text('{"format": 2, "task": "switch"}')
    (table := pd.DataFrame(place | said)).to_csv(f"{name}/predictions.csv", index=False)
    return table


def test_each_resample_is_scored_as_if_its_conversations_were_copied(cli):
    table = made_up("a", 1, conversations=6).round({"probability": 1})
    copies = np.random.default_rng(0).multinomial(6, [1 / 6] * 6, 5).astype(float)
    talk = table["conversation"].to_numpy()
    scorer, _ = stored_scorer(table.assign(cluster=talk), Path())
    found = scorer(copies)
    for n, own in enumerate(copies):
        copied = table.loc[table.index.repeat(own.astype(int)[talk])]
        assert found["f1"][n] == pytest.approx(f1_score(copied["label"], copied["predicted"]))
        expected = average_precision_score(copied["label"], copied["probability"])
        assert found["average_precision"][n] == pytest.approx(expected)


def test_a_planted_difference_is_found_whatever_the_rows_order(cli):
    good, poor = made_up("good", 1.5), made_up("poor", 1.0, seed=1)
    poor.sample(frac=1, random_state=0).to_csv("poor/predictions.csv", index=False)
    f1 = json.loads(cli("compare", "good", "poor", "--json").out)["f1"]
    expected = f1_score(good["label"], good["predicted"]) - f1_score(
        poor["label"], poor["predicted"]
    )
    assert f1["difference"] == pytest.approx(expected)
    assert 0 < f1["low"] < expected < f1["high"] and f1["p"] < 0.001
    back = compare("poor", "good").loc["f1"]
    assert (back["low"], back["p"]) == pytest.approx((-f1["high"], f1["p"]))
    assert compare("good", "good").loc["f1", "difference":].tolist() == [0, 0, 0, 1]
    assert f"{expected:.3f}" in cli("compare", "good", "poor").out


@pytest.mark.parametrize(("count", "warning"), [(1, "rest on 1 conversation,"), (4, "takes 5")])
def test_few_conversations_get_a_warning_and_no_interval(cli, count, warning):
    made_up("a", 2, count), made_up("b", 1, count, seed=1)
    printed = cli("compare", "a", "b", "--json")
    assert warning in printed.err and warning in compare("a", "b").attrs["warnings"][0]
    f1 = json.loads(printed.out)["f1"]
    assert f1["difference"] > 0 and f1["p"] is f1["low"] is None


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table[1:],
        lambda table: pd.concat([table, table[:1]]),
        lambda table: table.assign(label=table["label"].shift(1, fill_value=0)),
        lambda table: table.assign(conversation=table["conversation"] + 1),
    ],
)
def test_other_rows_are_refused(refused, change):
    change(made_up("a", 1)).to_csv("a/predictions.csv", index=False)
    made_up("b", 1)
    assert "scored on different rows" in refused("compare", "a", "b")


def test_other_kinds_and_unscored_runs_are_refused(release, refused):
    assert "switch model's run, and generator a generator's" in refused(
        "compare", "window", "generator"
    )
    assert "with a study" in refused("compare", "classifier", "classifier")
    assert "no val predictions" in refused("compare", "window", "stream", "--split=val")
    with pytest.raises(SociolectError, match="Score them again"):
        compare("generator", "generator")


def test_released_switch_runs_are_compared_by_their_own_scores(release):
    open_run("window").test()  # its predictions now have words, and the other's don't
    found = compare(open_run("window"), "stream")
    for column, name in (("run", "window"), ("other", "stream")):
        scores = open_run(name).metrics["test"]
        assert found[column].to_dict() == pytest.approx(
            {n: scores[n] for n in found.index}, abs=1e-3
        )


def test_generators_are_compared_by_their_own_scores(release):
    runs = open_run("generator"), open_run(shutil.copytree("generator", "greedy"))
    scores = runs[0].test(), runs[1].test({"model.decoding.temperature": 0})
    found = compare(*scores)
    for name in ("bleu", "length"):
        assert found.loc[name, "run":"other"].tolist() == pytest.approx(
            [s[name] for s in scores], 1e-5
        )
    assert found.loc["length", "low"] < found.loc["length", "high"]


def test_a_comparison_says_that_its_p_ignores_the_seed(cli):
    made_up("a", 2), made_up("b", 1, seed=1)
    assert "p ignores the seed" in " ".join(cli("compare", "a", "b").out.split())
    assert "one seed, and the interval and p ignore that" in cli("compare", "a", "b", "--json").err
