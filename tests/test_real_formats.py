"""Real files in each format, against counts that are made without their readers."""

import json
import re
from collections import Counter
from xml.etree import ElementTree

import pandas as pd
import pytest

from sociolect import SociolectError, read_corpus
from sociolect.corpora.languages import language_counts
from tests.builders import said


def by_speaker(corpus):
    return Counter(u.speaker for talk in corpus.conversations.values() for u in talk.utterances)


@pytest.mark.parametrize(
    ("name", "tiers"),
    [
        ("test_utterance", {"I": "INTERVIEWER", "P": "PARTICIPANT"}),
        ("test_utterance_word", {"I": "INTERVIEWER", "p": "PARTICIPANT"}),
        ("test_symbolic_tiers", {"mop03-2b": "MOP03-2B"}),
        ("file02", {"Aleph Alpha": "A", "Bet Beta": "B"}),
    ],
)
def test_elan(data, name, tiers):
    path, expected, total = data(f"formats/elan/{name}.eaf"), {}, 0
    for tier in ElementTree.parse(path).iter("TIER"):
        filled = sum(bool((value.text or "").strip()) for value in tier.iter("ANNOTATION_VALUE"))
        total += filled
        if tier.get("TIER_ID") in tiers:
            expected[tiers[tier.get("TIER_ID")]] = filled
    corpus = read_corpus(path)
    left = sum(count for why, count in corpus.skipped.items() if why.startswith("annotation"))
    assert by_speaker(corpus) == expected and sum(expected.values()) + left == total
    assert corpus.to_pandas()["start"].is_monotonic_increasing


def test_captions_exported_from_elan_give_the_same_words(data):
    names = ("vtt/expected_elan.vtt", "elan/test_utterance.eaf")
    captions, elan = (read_corpus(data(f"formats/{name}")).to_pandas("words") for name in names)
    columns = ["speaker", "word", "start", "end"]
    # The two files differ on who comes first of two who start together.
    ours, theirs = (
        t[columns].sort_values(["start", "speaker"]).to_numpy() for t in (captions, elan)
    )
    assert len(elan) > 700 and (ours != theirs).sum() == 7  # words that one file replaces


@pytest.mark.parametrize(
    ("name", "encoding", "saved_as"),
    [("", "utf-8", "utf-8"), ("_utf-16", "utf-8", "utf-16"), ("_latin1", "latin1", "latin1")],
)
def test_praat(data, name, encoding, saved_as):
    path = data(f"formats/textgrid/test_utterance{name}.TextGrid")
    texts = re.findall(r'text = "(.+)"', path.read_text(saved_as))
    corpus = read_corpus(path, encoding=encoding)
    assert len(said(corpus)) + corpus.skipped["utterance without a word"] == len(texts) == 139
    assert set(by_speaker(corpus)) == {"INTERVIEWER", "PARTICIPANT"}


def test_praats_word_and_phone_tiers(data):
    folder = data("formats/textgrid")
    mixed = read_corpus(folder / "expected_serialize_language_utterance_word.TextGrid")
    assert by_speaker(mixed) == by_speaker(read_corpus(folder / "test_utterance.TextGrid"))
    tiers = (folder / "KY25A_1.TextGrid").read_text().split("IntervalTier")[1::2]
    words = read_corpus(folder / "KY25A_1.TextGrid").to_pandas("words")
    for speaker, tier in zip(["KY25A", "IVR"], tiers, strict=True):
        assert list(words[words.speaker == speaker].word) == re.findall(r'text = "(.+)"', tier)
    with pytest.raises(SociolectError, match="no tier is a speaker"):
        read_corpus(folder / "mary.TextGrid")
    assert said(read_corpus(folder / "mary.TextGrid", tiers=["word"])) == [
        "UNKNOWN: mary rolled the barrel"
    ]


def test_conllu(data):
    talks = read_corpus(data("formats/conllu/qfn_fame-ud-test.conllu")).conversations.values()
    assert len(talks) == 400 and language_counts(talks).most_common(2) == [
        ("fy", 3067),
        ("nl", 625),
    ]
    path = data("formats/conllu/qaf_arabizi-ud-dev.conllu")
    texts = re.findall(r"(?m)^# text = (.*)", path.read_text("utf-8"))
    letters = ["".join(filter(str.isalnum, text)) for text in texts]
    found = [
        "".join(filter(str.isalnum, line.partition(":")[2])) for line in said(read_corpus(path))
    ]
    assert found == letters


def test_a_token_file(data):
    path = data("formats/conll/bdlc-first-5000-lines.txt")
    rows = [line.split("\t") for line in path.read_text("utf-8").splitlines()]
    corpus = read_corpus(path, columns={"word": "2", "language": "3"})
    expected = Counter(tag for _, word, tag in rows if any(map(str.isalnum, word)))
    assert language_counts(corpus.conversations.values()) == expected


def test_whisper(data):
    segments = json.loads((path := data("formats/whisper/wordlist.json")).read_bytes())["segments"]
    assert by_speaker(read_corpus(path)) == Counter(s.get("speaker", "UNKNOWN") for s in segments)


def test_chat(data):
    for path in data("formats/chat").iterdir():
        corpus = read_corpus(path)
        lines = len(re.findall(r"(?m)^\*", path.read_text("utf-8")))
        assert len(said(corpus)) + corpus.skipped["utterance without a word"] == lines
        words = [word for line in said(corpus) for word in line.split()[1:]]
        assert [
            word for word in words if not re.fullmatch(r"[\w'-]+", word) or word.isdecimal()
        ] == []


def test_meld_is_read_with_every_row_in_its_order_and_its_part(data):
    table = read_corpus(data("meld")).to_pandas()
    for name, part in (("train", "train"), ("dev", "val"), ("test", "test")):
        source = pd.read_csv(data(f"meld/{name}_sent_emo.csv"), dtype=str)
        source["conversation"] = f"{part}/" + source["Dialogue_ID"]
        source = source.sort_values("conversation", kind="stable")
        rows = table[table["split"] == part]
        assert (
            rows[["conversation", "utterance_id", "emotion"]].to_numpy().tolist()
            == source[["conversation", "Utterance_ID", "Emotion"]].to_numpy().tolist()
        )
    assert len(table) == 13_708


@pytest.mark.parametrize(
    ("name", "speaker", "size"),
    [
        ("dative.csv", "Speaker", 3263),
        ("deletiondata.txt", "Speaker", 6989),
        ("lexdec.csv", "Subject", 1659),
    ],
)
def test_a_token_table_is_read_with_every_cell(data, name, speaker, size):
    path = data(f"tokens/{name}")
    source = pd.read_csv(path, sep=None, engine="python", dtype=str)
    source = source.drop(columns="Unnamed: 0", errors="ignore")
    corpus = read_corpus(path, columns={"speaker": speaker})
    table = corpus.to_pandas().merge(corpus.to_pandas("speakers")).sort_values("utterance")
    assert len(table) == len(source) == size and not corpus.skipped
    assert list(table["speaker"]) == list(source.pop(speaker).fillna("UNKNOWN"))
    if "Sex" in source:
        assert list(table["gender"].str[0].str.upper()) == list(source.pop("Sex"))
    for column, cells in source.items():
        assert list(table[column.lower().replace("word", "text")].astype(str)) == list(cells)
