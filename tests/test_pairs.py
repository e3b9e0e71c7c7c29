from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolect import SociolectError, Speaker
from sociolect.corpora.pairs import post_reply_pairs
from sociolect.corpora.values import group_values, read_numbers
from sociolect.style import pair_files
from sociolect.style.documents import ReplySample, pool_replies
from sociolect.style.replies import TEST, TRAIN, VAL, Replies
from sociolect.style.schemes import build_scheme
from sociolect.style.segmentation import segment
from sociolect.style.settings import PairSettings
from tests.builders import conversation, rows, table
from tests.test_personaldialog import HER, RECORD, write

SAMPLE = "sample/replies.csv"


def test_speech_merges_a_speakers_utterances_and_messages_do_not():
    talk = conversation("A: one", "A: two", "B: three", "C: four", "A: five", "B: six")
    known = {code: Speaker(code, {"gender": "female"}) for code in "AB"}
    talk = replace(talk, speakers=talk.speakers | known)

    def found(talk, turns):
        skipped = Counter()
        said = [
            (p.listener.id, p.post, p.reply)
            for p in post_reply_pairs(talk, "gender", turns, skipped)
        ]
        return said, skipped

    assert found(talk, "first") == ([("A", "one two", "three")], {})
    assert found(talk, "all") == (
        [("A", "one two", "three"), ("A", "five", "six")],
        {"pair with an unknown gender": 2},
    )
    assert found(replace(talk, posted=True), "first") == ([], {"reply to oneself": 1})


@pytest.mark.parametrize(
    ("segmentation", "text", "words"),
    [
        ("given", "Hi,  你 好\n!", ["Hi,", "你", "好", "!"]),
        ("words", "Uh-huh, I’m नमस्ते!!", ["uh-huh", ",", "i'm", "नमस्ते", "!!"]),
        ("characters", "你好 e\u0301", ["你", "好", "e\u0301"]),
        ("jieba", "我们喜欢 北京", ["我们", "喜欢", "北京"]),
    ],
)
def test_segmentation(segmentation, text, words):
    assert segment(text, segmentation) == words


@given(st.text(max_size=20), st.sampled_from(["given", "jieba", "characters"]))
def test_segmentation_loses_only_spaces(text, segmentation):
    assert "".join(segment(text, segmentation)) == "".join(text.split())


@pytest.mark.parametrize(
    ("written", "people", "expected"),
    [
        (["30", "9", "41", "100"], [1, 1, 1, 1], ["9..30", "9..30", "41..100", "41..100"]),
        (["1", "2", "3"], [1, 1, 9], ["1..2", "1..2", "3"]),
        (["1", "2"], [5, 5], ["1", "2"]),
        (["1,5", "2", "3", "NA"], [1, 1, 2, 1], ["1.5..2", "1.5..2", "3", "NA"]),
        (["north", "North", "South"], [1, 2, 1], ["North", "North", "South"]),
    ],
)
def test_values_are_grouped(written, people, expected):
    names, group = group_values(written, np.array(people), 2, read_numbers("x", written))
    assert [names[index] for index in group] == expected


def test_the_papers_codes_put_the_listener_first():
    replies = Replies(PairSettings(SAMPLE))
    values = [replies.text(replies.rows(), f"{side}_value") for side in ("speaker", "listener")]

    def codes(kind):
        scheme = build_scheme(replies, kind)
        found = set(zip(*values, (scheme.styles[n].code for n in scheme.label), strict=True))
        return scheme.name, [code for *_, code in sorted(found)]

    # woman to woman, woman to man, man to woman, man to man
    assert codes("speaker") == ("2-way", ["female", "female", "male", "male"])
    assert codes("unordered pair") == ("3-way", ["ff", "fm/mf", "fm/mf", "mm"])
    assert codes("ordered pair") == ("4-way", ["ff", "mf", "fm", "mm"])


@pytest.mark.parametrize("split", ["conversation", "speaker"])
def test_a_split_keeps_its_units_whole(split):
    replies = Replies(PairSettings(SAMPLE, split=split))
    train, val, test = (set(replies.text(replies.rows(p), split)) for p in (TRAIN, VAL, TEST))
    assert not (train & val or train & test or val & test)
    assert (len(train), len(test)) == pytest.approx((7 * len(val), 2 * len(val)), abs=1)
    rest, tenth = ReplySample.from_split(
        replies, build_scheme(replies, "ordered pair"), TRAIN
    ).split_for_tuning()
    rest, tenth = (set(replies.text(sample.rows, split)) for sample in (rest, tenth))
    assert not rest & tenth and rest | tenth == train
    other = Replies(PairSettings(SAMPLE, split=split, seed=1))
    assert set(other.text(other.rows(TEST), split)) != test


def test_a_given_split_drops_repeats_within_each_part(tmp_path):
    other = RECORD | {"profile": [HER, HER]}
    write(tmp_path / "dialogues_train.json", RECORD, other, RECORD)
    write(tmp_path / "test_random.json", RECORD, RECORD, RECORD)
    write(tmp_path / "test_biased.json", other)
    replies = Replies(PairSettings(str(tmp_path), split="given", min_conversations=1))
    assert replies.counts() == {"train": 2, "val": 0, "test": 1}
    assert replies.skipped == {"repeated pair": 3, 'pair in the part "biased test"': 1}
    with pytest.raises(SociolectError, match="has no train part"):
        Replies(PairSettings(SAMPLE, split="given"))


def test_a_rare_value_is_dropped_and_a_common_one_makes_more_styles(tmp_path, caplog):
    def with_a_third(people):
        changed = [r | {"gender": "other"} if r["speaker"] in people else r for r in rows(SAMPLE)]
        return Replies(PairSettings(table(tmp_path, changed), min_conversations=15))

    rare = with_a_third({"P01"})
    assert rare.values == ["female", "male"] and '"other"' in caplog.text
    assert rare.skipped["pair with a rare gender"] + len(rare.rows()) == 4800

    common = with_a_third({f"P{n}" for n in range(10, 24)})
    scheme = build_scheme(common, "ordered pair")
    assert (scheme.name, len(scheme.styles)) == ("ordered-pair", 8)
    assert "too few replies for ordered-pair: other to other has" in caplog.text
    assert common.skipped["pair of a style too rare for ordered-pair"] == (scheme.label < 0).sum()


def test_ids_that_start_afresh_are_noticed(tmp_path):
    local = [r | {"speaker": "AB"[n % 21 % 2]} for n, r in enumerate(rows(SAMPLE))]
    with pytest.raises(SociolectError, match=r"is female and male[\s\S]*data\.local_speakers"):
        Replies(PairSettings(table(tmp_path, local)))
    replies = Replies(PairSettings(table(tmp_path, local), local_speakers=True))
    assert len(set(replies.speaker)) == 480


def test_the_cache_follows_content_and_settings(tmp_path, monkeypatch):
    monkeypatch.setattr(pair_files, "_ROWS_PER_BATCH", 700)
    shouted = [r | {"text": r["text"].upper()} for r in rows(SAMPLE)]
    path = table(tmp_path, shouted)
    wanted = np.array([4799, 0, 700, 699, 0])
    expected = [shouted[n + n // 20 + 1]["text"] for n in wanted]
    assert Replies(PairSettings(path, segmentation="given")).text(wanted) == expected
    assert Replies(PairSettings(path)).text(wanted) == [text.lower() for text in expected]
    assert len(Replies(PairSettings(table(tmp_path, shouted[:-21]))).rows()) == 4780
    monkeypatch.setattr(pair_files, "stream_corpus", None)
    assert len(Replies(PairSettings(path, seed=3)).rows()) == 4780


@given(st.lists(st.integers(0, 2), max_size=40), st.integers(1, 5))
def test_a_document_has_one_style_and_no_reply_is_used_twice(labels, size):
    labels = np.array(labels, int)
    groups = pool_replies(labels, size, np.random.default_rng(0))
    assert len(set(groups.ravel())) == groups.size
    assert all(len(set(labels[group])) == 1 for group in groups)
    assert len(groups) == sum(count // size for count in Counter(labels).values())


def test_training_documents_are_balanced_and_capped():
    replies = Replies(PairSettings(SAMPLE, pool=2, max_documents=200))
    train = ReplySample.from_split(replies, build_scheme(replies, "unordered pair"), TRAIN)
    assert (
        np.bincount(train.balanced_documents(np.random.default_rng(0)).labels).tolist() == [66] * 3
    )
