"""Files as people save them give the clean file's result, or a message that names the cause."""

import csv
import gzip
import io
import json
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from sociolect import SociolectError, Utterance, read_corpus
from tests.conftest import HEADER

TALK = [
    ["conversation", "speaker", "text"],
    ["call1", "007", "¿qué tal?"],
    ["call1", "NA", "=1+1"],
    ["call2", "12", "1999"],
]
WORDS = [
    ["conversation", "speaker", "word", "language"],
    ["call1", "007", "my", "en"],
    ["call1", "007", "niño", "es"],
    ["call2", "12", "yes", "en"],
    ["call1", "NA", "sí", "es"],
]
PEOPLE = [
    ["speaker", "age", "gender"],
    ["007", "27", "female"],
    ["NA", "", "male"],
    ["12", "9", ""],
]


def text(table, delimiter=",", ending="\n"):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, lineterminator=ending).writerows(table)
    return file.getvalue()


def workbook(**sheets):
    """A cell of digits becomes a number, with a format that shows any leading zeros."""
    book, file = Workbook(), io.BytesIO()
    for name, table in sheets.items():
        sheet = book.create_sheet(name)
        for row in table:
            sheet.append(row)
        for cell in (cell for row in sheet.rows for cell in row if str(cell.value).isdecimal()):
            cell.value, cell.number_format = int(cell.value), "0" * len(cell.value)
    book.save(file)
    return file.getvalue()


def untidy(table):
    """A title, empty rows, stray spaces, and other letter case in all but the talk."""
    header, first, *rest = table
    kept = [name in ("text", "word") for name in header]
    rest = [[f" {c if k else c.swapcase()} " for c, k in zip(r, kept, strict=True)] for r in rest]
    return [["Our study, 2024"], [], [f" {n.title()}\xa0" for n in header], first, [""] * 5, *rest]


FORMS = {
    "semicolons.csv": lambda table: text(table, ";"),
    "tabs.tsv": lambda table: text(table, "\t"),
    "tabs.txt": lambda table: text(table, "\t"),
    "windows.csv": lambda table: "\ufeff" + text(table, ending="\r\n"),
    "untidy.csv": lambda table: text(untidy(table)),
    "pandas.csv": lambda table: text([[n or "", *row] for n, row in enumerate(table)]),
    "pasted.csv": lambda table: text([*table[:2], table[0], *table[2:]]),
    "plain.xlsx": lambda table: workbook(data=table),
    "untidy.xlsx": lambda table: workbook(data=[["", *row] for row in untidy(table)]),
}


@pytest.fixture
def save(tmp_path):
    def write(name, content, encoding="utf-8"):
        (tmp_path / name).write_bytes(
            content if isinstance(content, bytes) else content.encode(encoding)
        )
        return tmp_path / name

    return write


def folded(corpus):
    return {name.lower(): (c.utterances, c.speakers) for name, c in corpus.conversations.items()}


@pytest.mark.parametrize("talk", [TALK, WORDS], ids=["utterances", "words"])
@pytest.mark.parametrize("name", FORMS)
def test_both_tables_read_the_same_in_every_form(save, talk, name):
    clean = read_corpus(save("talk.csv", text(talk)), save("people.csv", text(PEOPLE)))
    found = read_corpus(save(name, FORMS[name](talk)), save(f"2{name}", FORMS[name](PEOPLE)))
    assert (folded(found), found.skipped) == (folded(clean), {})
    assert clean.conversations["call1"].speakers["007"].attributes["age"] == "27"


def test_one_workbook_holds_the_talk_and_the_speakers(save):
    people = [["speaker", "age", "gender", "met"], ["007", "27;", "N/A", datetime(2020, 3, 1)]]
    path = save("study.xlsx", workbook(notes=[["Read me"]], talk=TALK, people=people))
    save("~$study.xlsx", b"a lock")
    corpus = read_corpus(path.parent, path)
    assert corpus.conversations["call1"].speakers["007"].attributes == {
        "age": "27",
        "met": "2020-03-01",
    }
    assert corpus.skipped['sheet "notes", while reading "talk"'] == 1


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_named_and_then_read(save, cli, refused, encoding):
    path = save("talk.csv", text(TALK), encoding)
    assert "data.encoding" in refused("corpus", path)
    assert read_corpus(path, encoding=encoding) == read_corpus(save("clean.csv", text(TALK)))
    assert json.loads(cli("corpus", path, "--json", "--encoding", encoding).out)["words"] == 4
    assert "no text encoding" in refused("corpus", path, "--encoding=hex")


def test_a_word_table_equals_the_transcripts_that_it_was_written_from(cli, sample):
    cli("corpus", "sample/chat", "--words=words.csv")
    found = read_corpus("words.csv").conversations
    assert {n: c.utterances for n, c in found.items()} == {
        n: c.utterances for n, c in sample.items()
    }


def test_a_word_table_counts_punctuation_and_passes_over_tags_that_are_no_language(save, cli):
    more = [["call1", "NA", word, "other"] for word in ("New York", "lol", "!")]
    path = save("words.csv", text(WORDS + more))
    corpus = read_corpus(path, save("people.csv", text(PEOPLE)))
    assert corpus.conversations["call1"].utterances[1] == Utterance(
        2, "NA", ("sí", "New", "York", "lol"), ("es", "other", "other", "other")
    )
    assert corpus.skipped == {"word without a letter or a digit": 1}
    assert json.loads(cli("corpus", path, "--json").out)["languages"] == ["en", "es"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlsx", workbook(one=TALK, two=TALK), "the sheets one, two all have"),
        ("a.xlsx", workbook(one=TALK)[:-99], "can't be read as an xlsx"),
        ("a.xlsx", workbook(one=[TALK[0], TALK[1], *[["", "A", "hi"]] * 2]), "line 3: most rows"),
        (
            "a.csv",
            text([row[2:] for row in WORDS] + [["a", "b", "c d"]] * 2),
            'no column "speaker"',
        ),
        (
            "a.csv",
            "conversation,utterance,speaker,word,language\n" + "a,1,A,b,en\na,2,A,b,en\n" * 2,
            "line 4: .* two places",
        ),
        ("a.csv", text([*TALK, ["a", "A", "b " * 10_001]]), "line 5: an utterance may have up to"),
        ("a.csv", text([*TALK, ["a", "A", "字" * 100_001]]), "line 5: an utterance may have up to"),
        ("a.csv", "conversation,utterance,speaker\na,1,A\n", 'no column "text"'),
        ("a.txt", "A: " + "b " * 10_001, "line 1: an utterance may have up to"),
        ("a.cha", HEADER + "*AAA:\t" + "b\n\t" * 10_001, "line 7: an utterance may have up to"),
        ("a.csv.gz", gzip.compress(b"a" * 5_000_000), "line 1: longer than 1,000,000"),
    ],
    ids=range(11),
)
def test_what_is_ambiguous_or_past_a_limit_is_refused(save, name, content, message):
    with pytest.raises(SociolectError, match=message):
        read_corpus(save(name, content))


def test_an_id_that_lost_its_zeros_in_one_file_is_refused(save):
    people = save("people.csv", text(PEOPLE).replace("007", "7"))
    with pytest.raises(SociolectError, match=r'line 2: speaker "7" .* but "007" is'):
        read_corpus(save("talk.csv", text(TALK)), people)


def test_chat_from_windows_with_three_languages(save):
    chat = HEADER.replace("eng, spa\n", "eng, spa, cat\n") + "*AAA:\tmy casa@s:spa\n\tsi@s:cat .\n"
    corpus = read_corpus(save("a.cha", "\ufeff" + chat.replace("\n", "\r\n")))
    assert corpus.conversations["a"].utterances[0].languages == ("eng", "spa", "cat")
    assert corpus == read_corpus(save("a.cha", chat))


STARTS = {
    "a.txt": "A: ",
    "a.csv": "conversation,utterance,position,speaker,word,language,age\n",
    "a_cgwords.tsv": "utterance_id\tlocation\tsurface\tspeaker\tlangid\n",
    "a.jsonl": '{"conversation": 1, "speaker": "A", "text": ',
    "a.xlsx": "",
    "a.parquet": "",
    "people.csv": "speaker,age\n",
}
PIECES = [*'aé1,;:"\n\r\t \0[]{}', "1,1,1,A,b,en", "1\t1\tb\tA\ten", "null}", "007", "\ufeff"]


@pytest.mark.parametrize("name", STARTS)
@given(
    body=st.lists(st.sampled_from(PIECES), max_size=20).map("".join).map(str.encode) | st.binary()
)
def test_any_input_gives_conversations_or_our_error(tmp_path_factory, name, body):
    path, talk = (tmp_path_factory.getbasetemp() / file for file in (name, "talk.csv"))
    path.write_bytes(STARTS[name].encode() + body)
    talk.write_text(text(TALK), encoding="utf-8")
    try:
        corpus = read_corpus(talk, path) if name == "people.csv" else read_corpus(path)
    except SociolectError as error:
        assert name in str(error)
    else:
        said = [(c, u) for c in corpus.conversations.values() for u in c.utterances]
        assert all(
            0 < len(u.words) == len(u.languages) and u.speaker in c.speakers for c, u in said
        )
