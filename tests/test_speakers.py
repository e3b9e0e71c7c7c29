import pytest

from sociolect import SociolectError, read_corpus

CLEAN = "conversation,speaker,age,gender,home_town\ntalk,AAA,30,female,NA\nother,AAA,,male,007\n"


@pytest.fixture
def join(chat, tmp_path):
    chat("*AAA:\thello .", name="other")
    folder = chat("*AAA:\thello .").parent

    def read(table):
        (tmp_path / "speakers.csv").write_bytes(table.encode())
        return read_corpus(folder, tmp_path / "speakers.csv").conversations

    return read


def test_rows_join_on_conversation_and_speaker_and_win_over_the_transcript(join):
    talk, other = (join(CLEAN)[name].speakers for name in ("talk", "other"))
    assert talk["AAA"].attributes == {"age": "30", "gender": "female"}
    assert other["AAA"].attributes == {"age": "27", "gender": "male", "home_town": "007"}
    assert talk["BBB"].attributes == {"age": "61", "gender": "male"}


@pytest.mark.parametrize(
    "table",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Speakers, 2008\n\n" + CLEAN,
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        CLEAN.replace("home_town", "Home Town").replace("speaker", '"SPEAKER"'),
        CLEAN.replace("talk,AAA", "Talk.cha,aaa").replace("gender", "Sex"),
        CLEAN.replace("female", "F").replace("male", "男").replace("30", "30;"),
        CLEAN.replace("30", "30.0").replace("AAA,,", "AAA,Unknown,"),
        CLEAN + "talk,AAA,30,female,NA\n",
    ],
)
def test_tables_as_people_save_them_read_the_same(join, table):
    assert join(table) == join(CLEAN)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CLEAN + "talk_,AAA\n", r'line 4: speaker "AAA" of "talk_" .*\nClosest .*: "talk"'),
        (CLEAN + "talk,ZZZ\n", r'line 4: speaker "ZZZ" of "talk" .*\nIts speakers: AAA, BBB'),
        (CLEAN + "talk,AAA,31\n", "line 4: .* has other values on line 2"),
        (CLEAN + "talk,BBB,1,male,a,b\n", 'line 4: "b" is in column 6, which has no header'),
        (CLEAN + 'talk,BBB,"1\n', "line 4: .* quotation marks"),
        (CLEAN.replace("speaker", "person"), 'line 1: no column "speaker"'),
        (CLEAN.replace("gender", "Age"), 'line 1: two columns are named "age"'),
        ("", 'line 1: no column "speaker"'),
        ("speaker,age\nAAA,30\n", 'line 1: no column "conversation", and this corpus reuses'),
    ],
)
def test_a_bad_table_is_named_with_its_line(join, table, message):
    with pytest.raises(SociolectError, match=rf"speakers\.csv, {message}"):
        join(table)


def test_rows_about_other_conversations_and_silent_people_are_counted(chat, tmp_path, caplog):
    path = chat("*AAA:\thello .")
    (table := tmp_path / "people.csv").write_text(CLEAN + "talk,BBB,1\ntalk,ZZZ,2\nthird,AAA,3\n")
    assert read_corpus(path, table).skipped == {
        "speaker row about another conversation": 2,
        "speaker row about someone who doesn't speak": 1,
    }
    assert not caplog.text
    read_corpus(path.rename(path.with_name("new.cha")), table)
    assert "none of these conversations" in caplog.text


@pytest.mark.parametrize(
    ("saved_as", "option"), [("utf-8", None), ("cp1252", "cp1252"), ("mac_roman", "mac_roman")]
)
def test_a_speaker_table_has_an_encoding_of_its_own(tmp_path, saved_as, option):
    (tmp_path / "talk.txt").write_text("José: sí", "cp1252")
    (tmp_path / "people.csv").write_text("conversation,speaker,town\ntalk,José,León", saved_as)
    corpus = read_corpus(
        tmp_path / "talk.txt", tmp_path / "people.csv", encoding="cp1252", speakers_encoding=option
    )
    assert corpus.conversations["talk"].speakers["JOSÉ"].attributes == {"town": "León"}


def test_a_conversation_table_gives_attributes_and_parts(chat, cli, tmp_path):
    chat("*AAA:\thello .", name="talk2")
    folder = chat("*AAA:\thello .", name="talk1").parent
    table = tmp_path / "calls.csv"
    table.write_text("Conversation;Topic;split\nTalk1.cha;pets;Dev\nelse;cars;\n")
    corpus = read_corpus(folder, conversations=table)
    talk = corpus.conversations["talk1"]
    assert (talk.attributes, talk.part) == ({"topic": "pets"}, "val")
    assert corpus.skipped == {
        "conversation row about another conversation": 1,
        "attributes of a conversation that has no row": 1,
    }
    assert list(corpus.to_pandas("conversations")["topic"].fillna("")) == ["pets", ""]
    assert "1  topic" in cli("corpus", folder, "--conversations", table).out
    for row, message in (("talk02;cars", 'Closest: "talk2"'), ("talk1;cars", "other values")):
        table.write_text(f"conversation;topic\ntalk1;pets\n{row}")
        with pytest.raises(SociolectError, match=f"line 3: .*{message}"):
            read_corpus(folder, conversations=table)


def test_no_other_encoding_is_tried_for_a_speaker_table(tmp_path):
    (tmp_path / "talk.txt").write_text("José: sí", "cp1252")
    (tmp_path / "people.csv").write_text("conversation,speaker,town\ntalk,José,León", "cp1252")
    with pytest.raises(
        SociolectError, match=r"people\.csv, line 2: not UTF-8.*--speakers-encoding"
    ):
        read_corpus(tmp_path / "talk.txt", tmp_path / "people.csv", encoding="cp1252")
