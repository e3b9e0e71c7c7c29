"""What a table may say besides who speaks: times, replies, parts, notes and quotation marks."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolect import SociolectError, read_corpus
from sociolect.corpora.delimited import tabbed_rows
from sociolect.corpora.files import Reading
from sociolect.corpora.reading import stream_corpus
from sociolect.corpora.values import parse_seconds
from sociolect.corpora.words import split_words
from tests.builders import said
from tests.transcripts import clock


@pytest.fixture
def read(tmp_path):
    def run(text, name="a.csv", **options):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
        return read_corpus(path, **options)

    return run


def cells(text):
    return [row for _, row in tabbed_rows(io.StringIO(text), 1, quoting=True)]


@given(st.lists(st.lists(st.text('a"\n,', max_size=5), min_size=3, max_size=3), max_size=5))
def test_tabs_as_a_spreadsheet_quotes_them_read_back(rows):
    rows = [["x", "y", "z"], *rows]
    csv.writer(file := io.StringIO(), delimiter="\t", lineterminator="\n").writerows(rows)
    assert cells(file.getvalue()) == rows


@given(st.lists(st.lists(st.sampled_from(['"', '"a', 'a"', "a", '"a" b']), min_size=3, max_size=3)))
def test_tabs_with_no_quoting_read_back(rows):
    rows = [["x", "y", "z"], *rows]
    assert cells("".join("\t".join(row) + "\n" for row in rows)) == rows


def test_a_stray_quote_that_takes_in_rows_of_csv_is_refused(read):
    with pytest.raises(SociolectError, match="line 2: a quoted cell takes in the rows below"):
        read('conversation,speaker,text\nc,a,"so\nc,b,and\nc,a,now"\n')
    assert said(read('conversation,speaker,text\nc,a,"so,\nwell, yes, now"\n')) == [
        "A: so, well, yes, now"
    ]


@given(st.integers(0, 10**8), st.sampled_from(".,"))
def test_a_time_is_the_same_in_each_spelling(milliseconds, comma):
    time = milliseconds / 1000
    assert parse_seconds(clock(time, comma)) == parse_seconds(str(time).replace(".", comma)) == time


@pytest.mark.parametrize(
    "starts",
    [
        ("10", "9,5", ""),
        ("1:00", "0:59", "NA"),
        ("1 Mar 2024", "28.02.2024 10:00", "February 29, 2024 9:05 PM"),
        ("2024-03-01", "2024/02/29 23:59", "2024-02-29T23:59:30Z"),
    ],
)
def test_start_decides_the_order(read, starts):
    table = "speaker;Start;text\n" + "".join(
        f"{s};{t};x\n" for s, t in zip("abc", starts, strict=True)
    )
    assert said(read(table)) == ["B: x", "C: x", "A: x"]


def test_a_bad_time_is_refused_and_a_column_of_none_is_kept(read, caplog):
    with pytest.raises(SociolectError, match='line 3: start is "soon"'):
        read("speaker,start,text\na,1,x\nb,soon,y\n")
    corpus = read("speaker,start,text\na,02/01/2024,x\nb,01/02/2024,y\n")
    assert said(corpus) == ["A: x", "B: y"] and "line 2" in caplog.text
    assert list(corpus.to_pandas("speakers")["start"]) == ["02/01/2024", "01/02/2024"]


def test_a_reply_may_name_a_speaker_and_one_that_names_nothing_is_counted(read):
    corpus = read("speaker,reply_to,text\nana,,a\nben,,b\ncai,Ana,c\nana,eva,d\n")
    assert [u.reply_to for u in corpus.conversations["a"].utterances] == [0, 0, 1, 0]
    assert corpus.skipped == {"reply_to that names nothing in its conversation": 1}


def test_speech_loses_its_notes_and_written_chat_keeps_its_brackets(read):
    chat = "speaker,text\na,see [link] (really) {x} [哈哈]\n"
    assert said(read(chat)) == ["A: see [link] (really) {x} [哈哈]"]
    assert said(read(chat, format="spoken")) == ["A: see link (really) 哈哈"]
    speech = chat + "b,(pause 0.28) well <yeah> ((coughs)) (laughs)\nb,[inaudible].\n"
    assert said(read(speech)) == ["A: see link (really) 哈哈", "B: well <yeah>"]
    assert len(said(read(speech, format="written"))) == 3


@pytest.mark.parametrize(
    ("content", "format", "keeps_brackets", "is_written"),
    [
        ("speaker,text\na,see {x}\n", None, True, False),
        ("speaker,text\na,see {x}\n", "written", True, True),
        ("speaker,text\na,see {x} :)\n", None, True, True),
        ("speaker,text\na,see {x} :)\n", "spoken", False, False),
        ("speaker,text\na,see {x} :) [inaudible]\n", None, False, False),
        ("speaker,text,reply_to\na,see {x},none\nb,yes,\n", None, True, False),
        ("speaker,text,reply_to\na,see {x},\nb,yes,a\n", None, True, True),
        ("speaker,text,reply_to,end\na,see {x},,1\nb,yes,a,2\n", None, False, False),
        ("03/02/2024, 18:05 - Ana: see {x}\n", None, True, True),
    ],
)
def test_one_guess_of_speech_or_writing_serves_notes_and_punctuation(
    tmp_path, content, format, keeps_brackets, is_written
):
    path = tmp_path / "a.txt"
    path.write_text(content, "utf-8")
    reading = Reading(format=format)
    [conversation] = stream_corpus(path, None, reading)
    assert ("{x}" in conversation.utterances[0].words) == keeps_brackets
    assert reading.is_written == is_written


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("“Well,” she said—¿qué? ... ok", "Well she said qué ok"),
        ("it’s 'cause 'home.' 3.5% $4 #tbt C++ a_lot", "it's 'cause home 3.5% $4 #tbt C++ a_lot"),
        ("(s)he, word(s). (so) [link], 好[哈哈]好", "(s)he word(s) so [link] 好 [哈哈] 好"),
        ("yes,no 1,000 :) 😀 हिंदी। so-", "yes no 1,000 हिंदी so"),
    ],
)
def test_bare_words(text, words):
    assert split_words(text) == words.split()


@given(st.text("aé1'’\".,?-—(¿ 我", max_size=12))
def test_bare_words_keep_every_letter_and_are_bare_already(text):
    words = split_words(text)
    assert [*filter(str.isalnum, "".join(words))] == [*filter(str.isalnum, text)]
    assert split_words(" ".join(words)) == words


def test_a_column_that_is_constant_in_each_conversation_is_its_attribute(read):
    table = "conversation,speaker,topic,town,text\n1,a,cars,x,hi\n1,b,,y,yo\n2,a,pets,x,hi\n"
    assert [t.attributes for t in read(table).conversations.values()] == [
        {"topic": "cars"},
        {"topic": "pets"},
    ]


@pytest.mark.parametrize(
    ("names", "parts"),
    [
        (["train.csv", "dev.csv"], {"train/1": "train", "val/1": "val"}),
        (["train/a.csv", "test/a.csv"], {"test/1": "test", "train/1": "train"}),
        (["north/a.csv", "south/b.csv"], {"north/1": "", "south/1": ""}),
    ],
)
def test_ids_may_start_again_in_each_part_or_subfolder(read, tmp_path, names, parts):
    for name in names:
        read("conversation,speaker,text\n1,a,hi\n", name)
    assert {name: talk.part for name, talk in read_corpus(tmp_path).conversations.items()} == parts


def test_ids_may_start_again_in_a_split_column_but_rows_may_not_be_dealt_among_parts(read):
    header, rows = (
        "conversation,speaker,text,split\n",
        ["1,a,x,train", "2,a,x,train", "1,a,y,test", "2,a,y,test"],
    )
    assert list(read(header + "\n".join(rows)).conversations) == [
        "test/1",
        "test/2",
        "train/1",
        "train/2",
    ]
    with pytest.raises(SociolectError, match='line 3: "1" is in both train and test'):
        read(header + "\n".join(sorted(rows, key=lambda row: row[0])))


def test_a_copy_in_another_subfolder_is_refused(read, tmp_path):
    read("A: hi", "talk.txt"), read("A: hi", "backup/talk.txt")
    with pytest.raises(SociolectError, match='both hold "talk"'):
        read_corpus(tmp_path)


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
@pytest.mark.parametrize("indent", [None, 2])
def test_json_as_pandas_writes_it(read, orient, indent):
    frame = pd.DataFrame({"speaker": ["a", "b"], "text": ["hi", "yo"]})
    assert said(read(frame.to_json(orient=orient, indent=indent), "a.json")) == ["A: hi", "B: yo"]
