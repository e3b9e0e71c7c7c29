"""A table's rows and cells come through as they were given, in whatever order."""

import csv
import io
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sociolect import SociolectError, read_corpus, tag, variable
from sociolect.corpora.annotations import Annotations
from sociolect.corpora.word_table import WordTable, build_role_attributes
from sociolect.variables.tokens import collect_variable_tokens
from tests.builders import LANGUAGES, said
from tests.transcripts import WRITERS, eaf

CASES = Path(__file__).with_name("cases")
MISSING = ["", "NA", "n/a", "nan", "NaN", "#N/A", "<NA>"]
CODES = ["T", "t", "2a", "007", "null", "na", "a, b", "x"]


def write(path, rows, columns=None):
    text = io.StringIO()
    writer = csv.DictWriter(text, columns or list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    path.write_text(text.getvalue(), "utf-8")
    return path


def read(tmp_path, text, **options):
    (tmp_path / "a.csv").write_text(text, "utf-8")
    return read_corpus(tmp_path / "a.csv", **options)


def token_counts(corpus, annotation, variants=None):
    talk = WordTable(corpus.conversations.values())
    tokens = collect_variable_tokens(
        talk, Annotations(talk, Counter()), variants, annotation, sheet=()
    )
    return Counter(tokens.variants[number] for number in tokens.table["variant"])


@st.composite
def tables(draw, kind):
    """Rows with three columns of a user's own, which each vary by row, by speaker, or rarely."""
    cells = st.sampled_from(CODES + MISSING)
    rows = []
    for conversation in ("c1", "c2"):
        usual = {speaker: draw(st.tuples(cells, cells)) for speaker in ("ANA", "BO")}
        numbers = draw(st.sets(st.integers(1, 30), min_size=1, max_size=4))
        for number in sorted(numbers):
            speaker = draw(st.sampled_from(["ANA", "BO"]))
            for position in range(1, draw(st.integers(1, 3)) + 1 if kind == "words" else 2):
                town, setting = usual[speaker]
                row = {"conversation": conversation, "utterance": number, "speaker": speaker}
                word = f"w{len(rows)}"
                if kind == "words":
                    row |= {"position": position, "word": word, "language": "eng"}
                elif kind == "tokens":
                    row = {"speaker": speaker, "word": word}
                else:
                    row |= {"text": word, "start": draw(st.integers(0, 99))}
                row["town"] = town
                row["setting"] = draw(cells) if draw(st.integers(0, 9)) == 9 else setting
                row["context"] = draw(cells)
                rows.append(row)
    return draw(st.permutations(rows)), draw(st.permutations(list(rows[0])))


@pytest.mark.parametrize("kind", ["utterances", "words", "tokens"])
@settings(max_examples=30)
@given(st.data())
def test_any_table_comes_back_with_every_cell(tmp_path_factory, kind, data):
    rows, columns = data.draw(tables(kind))
    corpus = read_corpus(write(tmp_path_factory.getbasetemp() / "any.csv", rows, columns))
    table = corpus.to_pandas("words").merge(corpus.to_pandas("speakers")).astype(object).fillna("")
    assert len(table) == len(rows) and not corpus.skipped
    by_word = table.set_index("word", drop=False).to_dict("index")
    for row in rows:
        row_read = by_word[row.get("word") or row["text"]]
        for column, cell in row.items():
            expected = "" if cell in MISSING else cell
            assert row_read.get("word" if column == "text" else column, "") == expected
    if kind != "tokens":
        assert list(table["word"]) == [f"w{number}" for number in range(len(rows))]


@pytest.mark.parametrize(
    ("name", "annotation", "counts"),
    [
        ("token-runs.csv", "ending", {"in": 4, "ing": 3}),
        ("tokens-sorted.csv", "ending", {"in": 64, "ing": 80}),
        ("case-codes.csv", "code", {"N": 4, "n": 4}),
        ("token-table.txt", "Outcome", {"Kept": 63, "Dropped": 57}),
        ("rare-code.csv", "setting", {"quoting": 12, "plain": 108}),
        ("na-level.csv", "style", {"casual": 32, "careful": 32}),
        ("lessons", "move", {"ask": 4, "revoice": 4, "answer": 16}),
        ("pipes.txt", "act", {"Q": 1, "S": 1, "B": 1}),
    ],
)
def test_each_coded_row_is_a_token(name, annotation, counts):
    assert token_counts(read_corpus(CASES / name), annotation) == counts


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("speaker,word,language", "Ana,going,eng"),
        ("conversation,speaker,word", "c1,Ana,going"),
        ("utterance,speaker,word", "4,Ana,going"),
        ("speaker,word,position", "Ana,going,final"),
        ("speaker,word,utterance", "Ana,going,we are going"),
        ("speaker,word", "Ana,∅"),
        ("speaker,word", "Ana,"),
        ("speaker,word", "Ana,going to"),
    ],
)
def test_equal_neighbours_are_never_merged(tmp_path, header, row):
    corpus = read(
        tmp_path, f"{header},ending\n" + f"{row},in\n" * 3 + f"{row.replace('4', '5')},ing"
    )
    assert token_counts(corpus, "ending") == {"in": 3, "ing": 1}


def test_a_token_table_has_no_partners_and_its_names_work_in_a_formula():
    formula = "variant ~ Sex + (1 | Speaker)"
    result = variable(CASES / "token-table.txt", annotation="Outcome", formula=formula)
    assert (result.model.rows, result.model.speakers) == (120, 10)
    assert result.tokens["partner"].isna().all()
    talk = WordTable(read_corpus(CASES / "tokens-sorted.csv").conversations.values())
    assert (talk.utterance_table["partner"] == -1).all()
    assert build_role_attributes(talk, ()).speaker_columns == ["gender"]


def test_rows_with_a_missing_level_are_left_out_as_in_r():
    formula = "variant ~ style + (1 | speaker)"
    result = variable(CASES / "na-level.csv", variants=["um", "uh"], formula=formula)
    assert result.model.rows == 64
    assert result.effects["estimate"].item() == pytest.approx(-0.649, abs=2e-3)  # lme4's


def test_a_table_that_may_hide_its_talk_under_another_name_is_asked_about(tmp_path):
    table = "speaker,said,act\nAna,shall we go,Q\nAna,it is late,S\n"
    with pytest.raises(SociolectError, match=r"(?s)--columns text=.*--format tokens"):
        read(tmp_path, table)
    assert token_counts(read(tmp_path, table, format="tokens"), "act") == {"Q": 1, "S": 1}
    with pytest.raises(SociolectError, match='no column "text"'):
        read_corpus("sample/speakers.csv")


def test_codes_keep_their_letter_case_and_their_spelling(tmp_path):
    codes = [*range(1, 13), "2a"]
    rows = [
        {"speaker": f"P{n}", "text": "so", "stop": stop, "class": "Ss"[n % 2], "grade": code}
        for n, code in enumerate(codes)
        for stop in "Ttt"
    ]
    corpus = read_corpus(write(tmp_path / "a.csv", rows))
    assert token_counts(corpus, "stop", ["t", "T"]) == {"t": 26, "T": 13}
    assert token_counts(corpus, "stop", ["T"]) == {"T": 13}
    attributes = build_role_attributes(WordTable(corpus.conversations.values()), ()).table
    assert set(attributes["class"]) == {"S", "s"}
    assert list(attributes["grade"]) == list(map(str, codes))


def test_words_that_differ_in_letter_case_are_one_attribute_but_two_codes(tmp_path, caplog):
    corpus = read(
        tmp_path, "speaker,text,town,act\nAna,a,Lima,ask\nAna,b,Lima,Ask\nBo,c,lima,ask\n"
    )
    assert token_counts(corpus, "act") == {"ask": 2, "Ask": 1}
    assert '"act" has "ask" and "Ask"' in caplog.text
    assert (
        build_role_attributes(WordTable(corpus.conversations.values()), ()).table["town"].nunique()
        == 1
    )


def test_sex_and_gender_are_two_columns_if_a_table_has_both(tmp_path):
    corpus = read(tmp_path, "speaker,text,gender,sex\nAna,hi,nonbinary,F\n")
    assert corpus.conversations["a"].speakers["ANA"].attributes == {
        "gender": "nonbinary",
        "sex": "female",
    }


def test_a_folders_tables_are_all_speech_or_all_written(tmp_path):
    (tmp_path / "a.csv").write_text("speaker,text\nAna,so [inaudible]\n")
    (tmp_path / "b.csv").write_text("speaker,text\nBo,well (laughs)\n")
    assert said(read_corpus(tmp_path)) == ["ANA: so", "BO: well"]


@pytest.mark.parametrize("cell", MISSING)
def test_a_missing_value_is_missing_in_every_column_and_every_file(tmp_path, cell):
    header = "conversation,speaker,text,act,town,split,local_id,utterance,translation\n"
    rows = f"c,Ana,so,ask,X,X,X,X,X\nc,Ana,well,X,X,X,X,X,X\nc,X,who,X,X,X,X,X,X\nc,Bo,X{',X' * 6}"
    (tmp_path / "people.txt").write_text(f"speaker,job,age\nAna,{cell},30\n")
    sheet = pd.DataFrame({"conversation": ["c"], "utterance": 1, "text": "so", "mood": cell})
    options = {"speakers": tmp_path / "people.txt", "codes": sheet}
    corpus = read(tmp_path, header + rows.replace("X", cell), **options)
    assert corpus.to_pandas().to_dict("list") == {
        "conversation": ["c"] * 3,
        "utterance": [1, 2, 3],
        "speaker": ["ANA", "ANA", "UNKNOWN"],
        "text": ["so", "well", "who"],
        "person": ["ANA", "ANA", "UNKNOWN"],
        "act": ["ask", "", ""],
    }
    assert corpus.conversations["c"].speakers["ANA"].attributes == {"age": "30"}

    tiers = {"Ana": [(0, 1, "so"), (2, 3, "well")], "Ana - code": [(0, 1, "ask"), (2, 3, cell)]}
    (tmp_path / "a.eaf").write_text(eaf(tiers))
    assert token_counts(read_corpus(tmp_path / "a.eaf"), "code") == {"ask": 1}


def test_na_is_nobody_unless_she_is_known_to_be_someone(chat):
    path = CASES / "na-speaker.csv"
    assert "3 speakers, 5 utterances" in repr(read_corpus(path))
    assert "4 speakers" in repr(read_corpus(path, pd.DataFrame({"speaker": ["NA"], "age": 30})))
    words = read_corpus(chat("*NA:\tnan .")).to_pandas("words")
    assert said(read_corpus(words)) == ["NA: nan"]


@pytest.mark.parametrize(
    ("column", "numbers", "starts", "order"),
    [
        ("utterance", ["10", "2", "9"], ["1", "2", "3"], "bca"),
        ("Utterance_ID", ["0", "1", "2"], ["900", "950", "3"], "abc"),
        ("utterance", ["3", "2", "2.5"], ["", "", ""], "bca"),
        ("utterance", ["3", "2", "2a"], ["", "", ""], "bca"),
        ("utterance", ["u10", "u2", "u9"], ["", "", ""], "bca"),
        ("utterance", ["5", "", "1"], ["", "", ""], "cab"),
        ("utterance", ["1", "1", "2"], ["7", "8", "6"], "cab"),  # each speaker's own count
    ],
)
def test_an_utterances_number_orders_it_before_its_time(tmp_path, column, numbers, starts, order):
    rows = [
        {column: number, "start": start, "speaker": speaker, "text": text}
        for number, start, speaker, text in zip(numbers, starts, "XYX", "abc", strict=True)
    ]
    table = read_corpus(write(tmp_path / "a.csv", rows)).to_pandas().set_index("text")
    assert "".join(table.index) == order
    kept = table.get("original_utterance", table[column.lower()]).astype(str)
    for text, number in zip("abc", numbers, strict=True):
        assert number in ("", kept[text], str(table["utterance"][text]))


def test_a_spoilt_number_among_rows_that_need_sorting_is_named(tmp_path):
    table = (CASES / "sorted-by-speaker.csv").read_text("utf-8").replace(",4,", ",about 4,")
    with pytest.raises(SociolectError, match='line 5: "about 4" is no number'):
        read(tmp_path, table)


def interviews(ids, count=6, **columns):
    rows = [
        {"conversation": f"c{number}", "speaker": speaker, "text": "I see"}
        | {name: value_in(number) for name, value_in in columns.items()}
        for number in range(count)
        for speaker in ids
    ]
    return pd.DataFrame(rows)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (pd.read_csv(CASES / "roles.csv"), "may be a role"),
        (interviews(["Dr Paz", "Paciente"]), "may be a role"),
        (interviews(["A", "B"]), "who spoke first"),
        (interviews(["Speaker 1", "Speaker 2"]), "who spoke first"),
        (interviews(["Ana", "Bo"], gender=lambda number: "fm"[number % 2]), "is female and male"),
        (interviews(["Ana", "Bo"], age=lambda number: 20 + 9 * number), "is aged from 20 to 65"),
    ],
    ids=range(6),
)
def test_ids_that_may_not_be_people_are_asked_about(table, cause):
    with pytest.raises(SociolectError, match=rf"(?s){cause}.*--local-speakers.*local_id.*person"):
        read_corpus(table)
    assert "12 speakers" in repr(read_corpus(table, local_speakers=True))
    assert "12 speakers" in repr(read_corpus(table.assign(local_id="yes")))
    assert " 2 speakers" in repr(read_corpus(table, columns={"person": "speaker"}))
    assert " 2 speakers" in repr(read_corpus(table.assign(person=table["speaker"])))
    assert " 2 speakers" in repr(read_corpus(table, table[["speaker"]].drop_duplicates()))


def test_ids_that_look_like_people_are_not_asked_about():
    hosted = interviews(["Interviewer", "P"])
    hosted.loc[hosted["speaker"] == "P", "speaker"] = [f"P{number}" for number in range(6)]
    assert "7 speakers" in repr(read_corpus(hosted))
    assert " 2 speakers" in repr(read_corpus(interviews(["Ana", "Bo"], age=lambda n: 20 + n)))
    assert " 2 speakers" in repr(read_corpus(interviews(["A", "B"], age=lambda _: 20)))


def test_tagging_leaves_the_question_of_ids_open(tmp_path):
    table = tag(interviews(["therapist", "client"]), LANGUAGES).save(tmp_path / "tags.csv")
    with pytest.raises(SociolectError, match="may be a role"):
        read_corpus(table)


@pytest.mark.parametrize("name", ["talk.eaf", "talk.vtt", "talk.txt"])
def test_a_role_is_someone_else_in_each_transcript(tmp_path, name):
    for number in range(3):
        turns = [("Therapist", 0, 1, "go on"), ("Client", 1, 2, f"week {number}")]
        (tmp_path / f"{number}{name}").write_text(WRITERS[name](turns))
    assert "4 speakers" in repr(read_corpus(tmp_path))
