"""Small made-up inputs, each of a kind that is easily misread."""

import json
from collections import Counter
from pathlib import Path

import pytest

from sociolect import read_corpus
from sociolect.corpora.pairs import pairs
from tests.builders import said

CASES = Path(__file__).with_name("cases")
TIMED = ["ANA: we bought pan", "BEN: hoy", "ANA: yes"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("stray-quote.tsv", ['A: "so she said', "B: and then", 'A: go home now"', "B: oh"]),
        ("stray-quote-words.tsv", ["A: she vamos ya said"]),
        ("opening-quote.tsv", ['A: "Hello" she said', "B: ok"]),
        ("timestamp-first.txt", TIMED),
        ("timestamp-after.txt", TIMED),
        ("fullwidth-colon.txt", ["张三: 你好", "李四: 我 很 好"]),
        ("unspaced.txt", ["A: 我 今天 要 去 meeting 然后 回家", "B: 好 的"]),
        ("array.json", ["A: hi", "B: yo"]),
        ("two-spellings.csv", ["JOSÉ: él está aquí"] * 2),
        ("out-of-time-order.csv", ["A: first", "B: second", "A: third", "B: fourth"]),
        ("ca-marks.cha", ["AAA: quiet fast right done is"]),
        ("undeclared-speaker.cha", ["AAA: one", "CCC: dos", "BBB: three"]),
        ("excel-unicode.txt", ["A: hi"]),
    ],
)
def test_each_case_is_one_conversation_with_the_right_words(name, expected):
    corpus = read_corpus(CASES / name, encoding="utf-16" if "excel" in name else "utf-8")
    assert len(corpus.conversations) == 1 and said(corpus) == expected


@pytest.mark.parametrize("name", ["timestamp-first.txt", "timestamp-after.txt"])
def test_a_typed_transcript_keeps_its_times(name):
    assert list(read_corpus(CASES / name).to_pandas()["start"]) == [1, 4, 69]


def test_lone_quotation_marks_hide_no_switch(cli):
    summary = json.loads(cli("corpus", CASES / "stray-quote-words.tsv", "--json").out)
    assert summary["switch_points"] == 2


def test_an_undeclared_code_is_counted():
    (reason,) = read_corpus(CASES / "undeclared-speaker.cha").skipped
    assert '"CCC" not in @Participants' in reason


def test_tables_with_no_conversation_column_are_named_after_their_files():
    assert list(read_corpus(CASES / "one-file-each").conversations) == ["int1", "int2"]


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    (tmp_path / "talk.csv").write_text("speaker,text\n7,a\n8,b\n9,c\n")
    people = read_corpus(tmp_path / "talk.csv", CASES / "merged-speakers.xlsx").to_pandas(
        "speakers"
    )
    assert list(people["gender"]) == ["female", "female", "male"]


def test_reply_to_decides_the_listener():
    corpus = read_corpus(CASES / "reply-tree.csv")
    found = pairs(corpus.conversations["t"], "gender", "all", Counter())
    assert [(pair.speaker.id, pair.listener.id, pair.post) for pair in found] == [
        ("B", "A", "which bus goes there"),
        ("C", "A", "which bus goes there"),
    ]
    again = read_corpus(corpus.to_pandas()).conversations["t"]
    assert again.utterances == corpus.conversations["t"].utterances
