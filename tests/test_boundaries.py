from collections import Counter
from random import Random

import pytest
from hypothesis import given

from sociolect import SociolectError
from sociolect.codeswitch.data.boundaries import boundaries
from sociolect.codeswitch.data.protocols import (
    balance_switches,
    read_listed_boundaries,
    sample_boundaries,
)
from tests.builders import LANGUAGES, conversation, lines


def test_switches_cross_ambiguous_words_utterances_and_speakers():
    talk = conversation("A: oh/? my Miami/? casa/s", "B: yes", "B: ok/? fine")
    found = boundaries(talk, LANGUAGES)
    assert [b.place[1:] for b in found if b.switch] == [(1, 3), (1, 4)]
    assert [b.place[1:] for b in found if b.mixed] == [(1, 4)]


@given(lines)
def test_labels_equal_the_definition_read_literally(spoken):
    talk = conversation(*spoken)
    tags = [tag for utterance in talk.utterances for tag in utterance.languages]
    expected = []
    for index in range(len(tags)):
        so_far = [tag for tag in tags[: index + 1] if tag in LANGUAGES]
        following = [tag for tag in tags[index + 1 : index + 2] if tag in LANGUAGES]
        expected.append(bool(so_far and following and so_far[-1] != following[0]))
    assert [b.switch for b in boundaries(talk, LANGUAGES)] == expected


def corpus_with(mixed, monolingual):
    spoken = ["A: a b c/s d e"] * mixed + ["A: a b c d e f"] * monolingual
    return boundaries(conversation(*spoken), LANGUAGES)


def test_a_sample_is_a_quarter_switches_and_then_half():
    every = corpus_with(mixed=50, monolingual=400)
    sampled = sample_boundaries(every, Random(1))
    assert Counter(b.switch for b in sampled) == {True: 100, False: 300}
    assert all(b.utterance > 50 for b in sampled if not b.switch)
    assert Counter(b.switch for b in balance_switches(sampled, Random(1))) == {
        True: 100,
        False: 100,
    }
    assert sampled == sample_boundaries(every, Random(1)) != sample_boundaries(every, Random(2))


def test_three_boundaries_come_from_three_in_four_monolingual_utterances():
    sampled = sample_boundaries(corpus_with(mixed=1000, monolingual=1000), Random(0))
    taken = Counter(b.utterance for b in sampled if not b.switch)
    assert set(taken.values()) == {3}
    assert len(taken) == pytest.approx(750, abs=45)


def test_a_corpus_with_no_monolingual_utterance_cannot_be_sampled():
    with pytest.raises(SociolectError, match="protocol=every"):
        sample_boundaries(corpus_with(mixed=5, monolingual=0), Random(0))


def test_points_keep_their_own_labels_and_count_unlocated_rows(tmp_path, caplog):
    path = tmp_path / "points.csv"
    path.write_text("conversation,utterance,words,label\ntalk,1,2.0,0\n,,,1\ntalk,1,3,\n")
    with caplog.at_level("INFO", "sociolect"):
        points = read_listed_boundaries(path, corpus_with(1, 0), "test")
    assert [(b.words, b.switch) for b in points] == [(2, False), (3, True)]
    assert "1 of them labelled otherwise" in caplog.text and "Skipped 1 rows" in caplog.text


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("other,1,1,0", '"other" is not a test conversation'),
        ("talk,1,6,0", 'utterance 1 of "talk" has no word 6'),
        ("talk,,1,0", 'utterance is "", not a whole number'),
        ("talk,1,1,2", "label is 2"),
    ],
)
def test_a_bad_point_is_named(tmp_path, row, message):
    path = tmp_path / "points.csv"
    path.write_text(f"conversation,utterance,words,label\n{row}\n")
    with pytest.raises(SociolectError, match=f"points.csv, line 2: {message}"):
        read_listed_boundaries(path, corpus_with(1, 0), "test")
