"""The listener contrast, against a literal version, planted effects and Switchboard's figures."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csc_array

from benchmarks.contrast import N_PLANTED_WORDS, make_contrast_corpus, topic_controlled_contrasts
from sociolect import SociolectError, StyleAnalysis, analyse_styles
from sociolect.statistics.contrast import FixedEffects, listener_permutation_test
from sociolect.style.contrasts import listener_contrasts, read_controls
from sociolect.style.replies import Replies
from sociolect.style.settings import PairSettings


def literal_residuals(columns, *effects):
    design = np.hstack(
        [e[:, None] if e.dtype == float else np.eye(e.max() + 1)[e] for e in effects]
    )
    return columns - design @ np.linalg.lstsq(design, columns)[0], np.linalg.matrix_rank(design)


@given(st.integers(0, 99), st.integers(1, 9), st.integers(1, 9))
def test_fixed_effects_equal_least_squares_on_dummies(seed, groups, levels):
    random = np.random.default_rng(seed)
    group, level = random.integers(groups, size=25), random.integers(levels, size=25)
    controls, columns = (
        [level, level // 2, group % 2, 1990 + random.random(25)],
        random.random((25, 3)),
    )
    expected, rank = literal_residuals(columns, group, *controls)
    effects = FixedEffects(group, controls)
    assert np.allclose(effects.residuals(columns), expected, atol=1e-7) and effects.size == rank


@pytest.mark.parametrize("values", [(0, 0, 0, 1, 1, 1), (0, 0, 1, 1, 2, 2)])
def test_the_contrast_equals_a_literal_loop_over_every_permutation(values):
    random = np.random.default_rng(0)
    speaker, listener, topic = (random.integers(n, size=60) for n in (8, 6, 3))
    features = random.random((60, 5)) + 0.25 * (np.array(values)[listener] == 1)[:, None] * [
        1,
        0,
        0,
        0,
        0,
    ]
    words = literal_residuals(features, speaker, topic)[0]

    def correlations(dealt):
        heard = literal_residuals(
            np.eye(max(values) + 1)[np.array(dealt)[listener]], speaker, topic
        )[0]
        return np.corrcoef(words.T, heard.T)[:5, 5:]

    observed, null = (
        correlations(values),
        np.array([correlations(d) for d in set(permutations(values))]),
    )
    statistics = (null**2).mean(axis=(1, 2))
    effects = FixedEffects(speaker, [topic])
    found = listener_permutation_test(
        csc_array(features), listener, np.array(values)[listener], effects, 20_000, random
    )
    assert found.statistic == pytest.approx((observed**2).mean())
    assert found.null_mean == pytest.approx(statistics.mean(), rel=0.02)
    assert found.p == pytest.approx((statistics >= found.statistic - 1e-12).mean(), abs=0.01)
    z = observed / null.std(axis=0)
    assert (
        found.z == pytest.approx(z.max(axis=1), rel=0.02)
        and (found.favoured_level == z.argmax(axis=1)).all()
    )


@pytest.mark.slow
def test_topics_and_habits_are_no_effect_once_the_topic_is_held_fixed():
    found = [
        own
        for seed in range(8)
        for own in topic_controlled_contrasts(make_contrast_corpus(seed, conversations=150), 99)
    ]
    assert sum(own["p_uncontrolled"] <= 0.05 for own in found) >= 10
    assert sum(own["p"] <= 0.05 for own in found) <= 3  # of 16, 99 times in 100
    assert not any(own["no_power"] for own in found)


@pytest.mark.parametrize(("people", "design"), [(60, "within speakers"), (400, "between speakers")])
def test_planted_words_are_found_with_their_direction_and_rates(people, design):
    corpus = make_contrast_corpus(0, effect=2, people=people)
    women, men = topic_controlled_contrasts(corpus)
    for own in (women, men):
        assert own["p"] == own["p_one_direction"] == 1 / 200 and own["design"] == design
        top = own["words"][:N_PLANTED_WORDS]
        assert {word["word"] for word in top} == {f"w{n}" for n in range(N_PLANTED_WORDS)}
        assert all(word["towards"] == "female" and word["q"] < 0.05 for word in top)
    if design == "within speakers":
        corpus["listener"] = corpus.groupby("conversation")["gender"].shift()
        said = " ".join(corpus.query("gender == 'm' and listener == 'f'")["text"]).split()
        rate = 1000 * said.count(men["words"][0]["word"]) / len(said)
        assert men["words"][0]["rates"]["female"] == pytest.approx(rate)


def test_a_listeners_quantity_can_be_a_control():
    corpus = make_contrast_corpus(0, effect=2)
    number = corpus["speaker"].str[1:].astype(int)
    settings = PairSettings(corpus.assign(age=20 + 40 * (number % 2), height=150 + number))
    results = {
        name: listener_contrasts(Replies(settings), read_controls(settings, [name])[0], 99)["male"]
        for name in ("listener.Age", "height")
    }
    assert (
        results["height"]["p"] == 0.01 and read_controls(settings, ["height"])[0][0].dtype == float
    )
    assert (
        results["listener.Age"]["p"] is None
        and "controls leave" in results["listener.Age"]["no_power"]
    )


@pytest.mark.parametrize(
    ("controls", "message"),
    [(["topics"], 'has "topics". They have: gender, topic'), (["Sex"], "what the contrast tests")],
)
def test_a_wrong_control_is_named(controls, message):
    with pytest.raises(SociolectError, match=message):
        read_controls(PairSettings(make_contrast_corpus(0, conversations=5)), controls)


@pytest.mark.slow
def test_the_contrast_is_the_headline_and_a_sound_corpus_has_no_warning(cli):
    corpus = make_contrast_corpus(2)
    corpus.drop(columns="topic").to_csv("talk.csv", index=False)
    corpus[["conversation", "topic"]].drop_duplicates().to_csv("calls.csv", index=False)
    files = ["--data.corpus=talk.csv", "--data.conversations=calls.csv", "--data.pool=5"]
    quick = ["--classifiers=[bow]", "--permutations=199", "--schemes=[4-way]", "--out=kit"]
    printed = cli("styles", *files, *quick, "--controls=[topic]").out
    assert "with topic held fixed" in printed
    assert "without the controls" in StyleAnalysis("kit").finding
    assert "Warning" not in printed
    kit = analyse_styles("kit", {"controls": []})
    assert kit.finding.startswith("Replies differ") and not kit.warnings
    assert list(pd.read_csv(kit.folder / "tables/contrast.csv")["p"]) == [
        own["p"] for own in kit.metrics["contrast"].values()
    ]


@pytest.mark.long
def test_switchboards_topics_explain_most_of_the_mens_effect(data):
    talk, people, calls = (
        data(f"switchboard/{name}")
        for name in ("utterances.csv.gz", "speakers.csv", "conversations.csv")
    )
    settings = PairSettings(talk, people, conversations=calls)
    found = listener_contrasts(Replies(settings), read_controls(settings, ["topic"])[0], 999)
    ratios = [own[key] for own in found.values() for key in ("ratio_uncontrolled", "ratio")]
    assert ratios == pytest.approx([1.64, 1.26, 1.53, 1.08], abs=0.03)
    assert (
        found["female"]["p"] < 0.002 and found["male"]["p"] > 0.05 > found["male"]["p_uncontrolled"]
    )
