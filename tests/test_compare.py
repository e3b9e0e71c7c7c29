"""The paired bootstrap, against a literal one, and against made-up data with a known truth."""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import BLEU
from scipy.stats import ttest_rel
from sklearn.metrics import average_precision_score, f1_score

from sociolect import SociolectError, compare, open_run
from sociolect.bootstrap import draw_copies, paired_bootstrap
from sociolect.codeswitch.evaluation.breakdown import Guesses, resampled_scores
from sociolect.generation import bleu_counts


def mean_of(values, copies):
    return {"mean": copies @ values / copies.sum(axis=1)}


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


@pytest.mark.parametrize("conversations", [5, 12, 40])
def test_for_a_mean_it_is_the_paired_t_test(conversations):
    ours, theirs = np.random.default_rng(conversations).normal([[0.4], [0]], 1, (2, conversations))
    (found,) = paired_bootstrap(*(partial(mean_of, v) for v in (ours, theirs)), len(ours)).values()
    exact = ttest_rel(ours, theirs)
    assert found.p == pytest.approx(exact.pvalue, abs=0.02)
    low, high = exact.confidence_interval()
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.03 * (high - low))


def test_each_resample_is_scored_as_if_its_conversations_were_copied(cli):
    table = made_up("a", 1, conversations=6).round({"probability": 1})
    copies = draw_copies(6, 5, np.random.default_rng(0))
    guesses = Guesses(table["probability"].to_numpy(), table["predicted"].to_numpy(bool))
    talk = table["conversation"].to_numpy()
    found = resampled_scores(table["label"].to_numpy(bool), guesses, talk, copies)
    for n, own in enumerate(copies):
        copied = table.loc[table.index.repeat(own.astype(int)[talk])]
        assert found["f1"][n] == pytest.approx(f1_score(copied["label"], copied["predicted"]))
        expected = average_precision_score(copied["label"], copied["probability"])
        assert found["average_precision"][n] == pytest.approx(expected)


def test_equal_models_differ_by_chance_one_time_in_twenty_though_conversations_vary():
    random, talk, ps = np.random.default_rng(0), np.repeat(np.arange(12), 30), []
    for _ in range(200):
        label, scorers = random.random(len(talk)) < 0.3, []
        for skill in random.uniform(0.55, 0.95, (2, 12)):
            said = label == (random.random(len(talk)) < skill[talk])
            counts = [np.bincount(talk, n) for n in (2 * (said & label), 1 * said + label)]
            scorers.append(lambda copies, n=counts: {"f1": (copies @ n[0]) / (copies @ n[1])})
        ps.append(paired_bootstrap(*scorers, 12)["f1"].p)
    assert 0.02 <= np.mean(np.array(ps) < 0.05) <= 0.08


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


@pytest.mark.parametrize(("count", "warning"), [(1, "too few"), (4, "too few"), (9, "are rough")])
def test_few_conversations_get_a_warning_or_no_interval(cli, count, warning):
    made_up("a", 2, count), made_up("b", 1, count, seed=1)
    printed = cli("compare", "a", "b", "--json")
    assert warning in printed.err and warning in compare("a", "b").attrs["warnings"][0]
    f1 = json.loads(printed.out)["f1"]
    assert f1["difference"] > 0 and (f1["p"] is None) == (f1["low"] is None) == (count < 5)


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
    assert "scored on other rows" in refused("compare", "a", "b")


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
    found = compare(*runs)
    for name in ("bleu", "length"):
        assert found.loc[name, "run":"other"].tolist() == pytest.approx(
            [s[name] for s in scores], 1e-5
        )
    assert found.loc["length", "low"] < found.loc["length", "high"]


_reply = st.lists(st.sampled_from("abc"), min_size=2, max_size=6)


@given(st.lists(st.tuples(_reply, _reply), min_size=1, max_size=5))
def test_bleu_from_counts_is_sacrebleus(pairs):
    counts = np.array([bleu_counts.bleu_counts(*pair) for pair in pairs])
    (found,) = bleu_counts.resampled_scores(counts, np.ones((1, len(pairs))))["bleu"]
    replies, humans = ([" ".join(words) for words in side] for side in zip(*pairs, strict=True))
    bleu = BLEU(tokenize="none", smooth_method="none", max_ngram_order=2)
    assert found == pytest.approx(bleu.corpus_score(replies, [humans]).score)
