import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolect import SociolectError, Speaker, read_corpus

CLEAN = """conversation,speaker,gender,text
1,007,F,hello there
2,Na,male,good day
1,Na,male,hi
"""
RECORDS = [
    {"conversation": 1, "speaker": "007", "gender": "F", "text": "hello there"},
    {"conversation": 2.0, "speaker": "Na", "gender": "male", "text": ["good", "day"]},
    {"conversation": "1", "speaker": "Na", "gender": "male", "text": "hi", "age": None},
]


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="talks.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_corpus(tmp_path / name, **options)

    return write_and_read


def test_interleaved_rows_become_conversations(read):
    talk = read(CLEAN).conversations["1"]
    assert [(u.number, u.speaker, u.words) for u in talk.utterances] == [
        (1, "007", ("hello", "there")),
        (2, "NA", ("hi",)),
    ]
    assert talk.speakers["007"] == Speaker("007", {"gender": "female"}, shared=True)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", CLEAN.replace(",", "\t")),
        ("A.CSV", "\ufeffMy talks\r\n\r\n" + CLEAN.replace(",", " ; ").replace("\n", "\r\n;;\r\n")),
        ("a.csv.gz", gzip.compress(CLEAN.encode())),
        ("a.csv", CLEAN.replace("gender", "SEX").replace(",F,", ",女,").replace("male", "MALE")),
        ("a.csv", CLEAN.replace("conversation", "Dialogue_ID").replace("text", "Utterance")),
        ("a.csv", CLEAN.replace(",F,", ",\uff26,").replace("male,hi", "M.,hi")),
        ("a.jsonl", "\n\n".join(map(json.dumps, RECORDS))),
    ],
    ids=range(7),
)
def test_every_form_reads_the_same(read, name, content):
    assert read(content, name) == read(CLEAN)


def test_parquet(read, tmp_path):
    header, *cells = (line.split(",") for line in CLEAN.splitlines())
    pq.write_table(pa.table(list(zip(*cells, strict=True)), header), tmp_path / "a.parquet")
    assert read_corpus(tmp_path / "a.parquet") == read(CLEAN)
    with pytest.raises(SociolectError, match=r"b\.parquet: can't be read as Parquet"):
        read((tmp_path / "a.parquet").read_bytes()[:-20], "b.parquet")


def test_columns_are_renamed_in_both_tables(read, tmp_path):
    (tmp_path / "who.csv").write_text("Caller,Born\n007,1950\n999,1960\n")
    corpus = read(
        CLEAN.replace("speaker", "Caller").replace("text", "What Was Said"),
        speakers=tmp_path / "who.csv",
        columns={"speaker": "caller", "text": "what was said", "birth_year": "Born"},
    )
    attributes = corpus.conversations["1"].speakers["007"].attributes
    assert attributes == {"gender": "female", "birth_year": "1950"}
    assert corpus.skipped == {"speaker row about someone who doesn't speak": 1}


def test_a_speaker_table_that_matches_nobody_is_refused(read, tmp_path):
    (tmp_path / "who.csv").write_text("speaker,age\n7,30\n")
    with pytest.raises(SociolectError, match='line 2: speaker "7" is in no transcript'):
        read(CLEAN, speakers=tmp_path / "who.csv")


def test_a_column_about_utterances_is_no_attribute_and_a_slip_costs_one_speaker(read, caplog):
    lines = [f"{n},A{n},f,{act},yes" for n in range(9) for act in ("ask", "tell")]
    corpus = read("\n".join(["conversation,speaker,gender,act,text", *lines, "0,A0,m,ask,no"]))
    assert corpus.conversations["1"].speakers["A1"].attributes == {"gender": "female"}
    assert corpus.conversations["0"].speakers["A0"].attributes == {}
    assert list(corpus.to_pandas()["gender"][:3]) == ["f", "f", "m"]
    assert 'line 20: "A0" has a second gender' in caplog.text


def test_only_a_row_without_a_word_is_left_out(read):
    corpus = read(CLEAN + ",Na,male,where\n1,,male,who\n1,Na,male,\nTotal,,,\n")
    assert corpus.skipped == {"utterance without a word": 1, "row without a word": 1}
    assert corpus.conversations["talks"].utterances[0].words == ("where",)
    assert corpus.conversations["1"].utterances[2].speaker == "UNKNOWN"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CLEAN.replace("text", "said"), r'line 1: no column "text"[\s\S]*data.columns'),
        ("a.jsonl", json.dumps(RECORDS[0]) + '\n{"speaker": 1', "line 2: broken JSON"),
        ("a.jsonl", json.dumps(RECORDS[0]) + '\n{"text": "a"}', 'line 2: no column "conversation"'),
        ("a.json", json.dumps([*RECORDS[:1], 7]), "line 2: not a JSON object"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "gzip file is truncated"),
        ("a.csv", CLEAN.encode() + b"1,Na,male,fine\n" * 2000 + b"\xe9", "line 2005: not UTF-8"),
        ("a.csv", "conversation,speaker,text,split\n1,A,a,dev\n1,B,b,test", "line 3: .* both val"),
    ],
    ids=range(7),
)
def test_a_bad_table_is_named(read, name, content, message):
    with pytest.raises(SociolectError, match=rf"{name}.*{message}"):
        read(content, name)


def test_a_folder_passes_over_tables_that_are_no_corpus(read, tmp_path):
    clean = read(CLEAN)
    (tmp_path / "speakers.csv").write_text("speaker,age\n007,30\n")
    found = read_corpus(tmp_path)
    assert found.conversations == clean.conversations
    assert found.skipped == {"table without the columns of a corpus": 1}


@given(st.text('ab1,;"\n\r\t \0', max_size=40))
def test_any_rows_give_conversations_or_our_error(tmp_path_factory, body):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("conversation,speaker,text\n" + body)
    try:
        talks = read_corpus(path).conversations.values()
    except SociolectError as error:
        assert "any.csv" in str(error)
    else:
        assert all(u.words and u.speaker in c.speakers for c in talks for u in c.utterances)
