"""History features, the sampling chances that weight them, and the breakdown of scores."""

from collections import Counter
from math import log, log1p
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given
from sklearn import metrics

from sociolect.codeswitch.data.boundaries import (
    NEITHER,
    Boundary,
    Follows,
    boundaries,
    surroundings,
)
from sociolect.codeswitch.data.history import HISTORY_FEATURE_NAMES, N_HISTORY_FEATURES, History
from sociolect.codeswitch.data.lexicon import Lexicon, build_out_of_fold_lexicons
from sociolect.codeswitch.data.protocols import sample_boundaries as draw
from sociolect.codeswitch.data.protocols import sampling_probabilities
from sociolect.codeswitch.data.task import SwitchTask
from sociolect.codeswitch.evaluation.breakdown import (
    SwitchPredictions,
    boundary_kind_masks,
    score_by_boundary_kind,
)
from sociolect.codeswitch.evaluation.metrics import Calibration
from tests.builders import LANGUAGES, conversation, history_features, lexicon_of, lines

TAUGHT = conversation(
    *["A: the bread is no good", "B: el/s pan/s no/s es/s bueno/s", "B: okay/?"] * 20
)
LEXICON = lexicon_of([TAUGHT], LANGUAGES)


def test_surroundings_of_a_worked_case():
    found = surroundings(conversation("A: ok/? so sí/s", "A: ok/?", "B: yes"), LANGUAGES)
    assert [here[1:] for here in found] == [
        (NEITHER, NEITHER, 0, Follows.WORD),
        (0, 0, 1, Follows.WORD),
        (1, 1, NEITHER, Follows.UTTERANCE),
        (NEITHER, 1, 0, Follows.TURN),
        (0, 0, NEITHER, Follows.UTTERANCE),
    ]


def test_languages_are_guessed_from_words_their_neighbours_and_their_spelling():
    talk = conversation("A: the no okay", "B: el no okay", "A: goods", "A: buenos")
    language, switched = history_features(talk, LEXICON)[:, :2].T.tolist()
    assert language == [0, 0, 0, 1, 1, 1, 0, 1]
    assert switched == [0, 0, 0, 1, 0, 0, 1, 1]


def test_a_decayed_share_is_the_sum_written_out():
    history, said = History(LEXICON), ["the", "pan", "pan", "bread", "pan"]
    for word in said:
        features = history.add("A", word, opens=True)
    weights = dict.fromkeys(("pan", "other"), 0.0)
    for age, word in enumerate(reversed(said)):
        weights["pan" if word == "pan" else "other"] += 0.8**age
    expected = log((weights["pan"] + 0.1) / (weights["other"] + 0.1))
    assert features[HISTORY_FEATURE_NAMES.index("everyone's words/5")] == pytest.approx(
        -expected
    )  # of the other


@given(lines)
def test_features_are_finite_and_the_same_from_a_restored_or_an_empty_lexicon(lines):
    talk = conversation(*lines, "SP1: " + "ß" * 500)
    found = history_features(talk, LEXICON)
    assert found.shape[1] == N_HISTORY_FEATURES and np.isfinite(found).all()
    assert (found == history_features(talk, Lexicon.restore(LEXICON.describe()))).all()
    empty = Lexicon.restore(lexicon_of([], LANGUAGES).describe())
    assert np.isfinite(history_features(talk, empty)).all()


def test_a_training_conversations_lexicon_has_not_read_it():
    talks = [conversation(f"A: only{n} only{n} hoy/s", id=f"talk{n}") for n in range(7)]
    whole, lexicons = build_out_of_fold_lexicons(talks, LANGUAGES)
    assert whole.describe()["tags"] == [{f"only{n}": 2 for n in range(7)}, {"hoy": 7}, {}]
    assert [lexicons[f"talk{n}"].ngram_features([f"only{n}"])[1][0] for n in range(7)] == [0] * 7
    assert lexicons["talk0"].ngram_features(["only1"])[1][0] == log1p(2)


@pytest.mark.parametrize("per_utterance", [1, 3])
def test_chances_are_how_often_the_protocol_draws_each_boundary(per_utterance):
    said = ["A: a b c d e f", "B: a", "A: a b/s c", "B: a b", "B: a/s b/s c/s d/s", *["A: a b"] * 9]
    every, draws = boundaries(conversation(*said), LANGUAGES), 3000
    seen = Counter(b for n in range(draws) for b in draw(every, Random(n), per_utterance))
    expected = [seen[boundary] / draws for boundary in every]
    assert sampling_probabilities(every, per_utterance) == pytest.approx(expected, abs=0.04)


def test_calibration_recovers_a_planted_distortion_under_weights():
    torch.manual_seed(0)
    true = torch.randn(40_000) - 1
    switch = torch.rand(40_000) < true.sigmoid()
    fitted = Calibration.fit(2 * true + 1, switch, torch.where(switch, 1, 0.5))
    assert (fitted.scale, fitted.shift) == pytest.approx((0.5, log(2) - 0.5), abs=0.05)
    weights = np.where(switch, 1, 0.5)
    scores = [
        metrics.f1_score(switch, fitted(2 * true + 1) >= threshold, sample_weight=weights)
        for threshold in (fitted.threshold, 0.2, 0.3, 0.4, 0.5)
    ]
    assert scores[0] == max(scores)


def test_the_bootstrap_equals_scikit_learn_on_resampled_conversations():
    random = np.random.default_rng(1)
    talk, switch = random.integers(6, size=300), random.random(300) < 0.3
    probability = (0.3 * switch + 0.7 * random.random(300)).round(1)  # with ties
    examples = [Boundary(f"t{t}", 1, 1, s, False) for t, s in zip(talk, switch, strict=True)]
    guesses = SwitchPredictions(probability, probability > 0.5)
    found = score_by_boundary_kind(examples, {"model": guesses}, {"all": np.ones(300, bool)}, {})[
        "all"
    ]

    copies = np.random.default_rng(0).multinomial(6, [1 / 6] * 6, 500)
    distinct_resamples, resample_index = np.unique(copies, axis=0, return_inverse=True)
    for name, score, given_as in (
        ("f1", metrics.f1_score, guesses.predicted),
        ("accuracy", metrics.accuracy_score, guesses.predicted),
        ("average_precision", metrics.average_precision_score, probability),
    ):
        scores = [score(switch, given_as, sample_weight=each[talk]) for each in distinct_resamples]
        resampled = np.array(scores)[resample_index.ravel()]
        estimate = found.models["model"][name]
        assert estimate.value == pytest.approx(score(switch, given_as))
        deviation = np.std(resampled, ddof=1)
        assert estimate.error == pytest.approx(deviation * (6 / 5) ** 0.5, rel=0.02)


def test_switches_are_sorted_by_place_and_direction():
    talk = conversation("A: so sí/s ok/?", "A: yes", "B: sí/s")
    task = SwitchTask({"talk": talk}, LANGUAGES)
    switches = [boundary for boundary in boundaries(talk, LANGUAGES) if boundary.switch]
    assert {kind: mask.tolist() for kind, mask in boundary_kind_masks(task, switches).items()} == {
        "all": [1, 1, 1],
        "without the shortcut": [1, 0, 1],
        "after a mixed prefix": [0, 1, 0],
        "inside an utterance": [1, 0, 0],
        "between one speaker's utterances": [0, 1, 0],
        "between speakers": [0, 0, 1],
        "eng to spa": [1, 0, 1],
        "spa to eng": [0, 1, 0],
    }


def test_a_kind_with_no_switch_has_no_f1():
    examples = [Boundary("talk", 1, n, False, False) for n in range(3)]
    guesses = SwitchPredictions(np.array([0.9, 0.1, 0.1]), np.array([True, False, False]))
    found = score_by_boundary_kind(examples, {"model": guesses}, {"all": np.ones(3, bool)}, {})
    assert np.isnan(found["all"].models["model"]["f1"].value)
