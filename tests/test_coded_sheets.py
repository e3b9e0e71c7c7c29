"""A code stays on its own word, and what sociolect wrote is never taken for the corpus."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from sociolect import SociolectError, read_corpus, tag
from sociolect.corpora.files import Reading
from sociolect.corpora.summary import summarise_corpus
from sociolect.corpora.word_table import WordTable
from sociolect.outputs import write_json
from sociolect.variables.patterns import find_tokens, parse_variants
from sociolect.variables.tokens import Tokens, build_token_rows
from tests.builders import LANGUAGES, said
from tests.transcripts import eaf

CASES = Path(__file__).with_name("cases")
TURNS = [
    ("Ana", "yes I saw it there"),
    ("Ben", "yeah right"),
    ("Ana", "yeah it was fine"),
    ("Ana", "yeah we left early"),
    ("Ben", "so anyway that is all"),
]


def corpus_of(turns):
    table = pd.DataFrame(turns, columns=["speaker", "text", "start", "end"][: len(turns[0])])
    return table.assign(conversation="c1", gender=table["speaker"].map({"Ana": "f", "Ben": "m"}))


def token_sheet(turns):
    talk = WordTable(read_corpus(corpus_of(turns)).conversations.values())
    table = find_tokens(talk, parse_variants("yeah")).assign(exclude=None)
    return build_token_rows(talk, Tokens(["yeah"], table))


def test_a_code_never_lands_on_another_speakers_word():
    with pytest.raises(SociolectError, match=r"codes\.csv, line 2: .* the speaker of this row"):
        read_corpus(CASES / "moved-code/talk.csv", codes=CASES / "moved-code/codes.csv")


@pytest.mark.parametrize(
    "changed",
    [
        [TURNS[0], *TURNS[2:]],
        [*TURNS[:2], *TURNS[3:]],
        [*TURNS[:2], ("Ana", "yeah sure"), *TURNS[2:]],
        [("Ben", "hello"), *TURNS],
    ],
    ids=["one before it deleted", "itself deleted", "its like inserted", "another inserted"],
)
def test_a_code_never_lands_on_another_token_of_its_word(changed):
    sheet = token_sheet(TURNS).query("utterance == 3").assign(function="sincere")
    with pytest.raises(SociolectError, match="has changed since"):
        read_corpus(corpus_of(changed), codes=sheet)


def test_a_sheet_of_words_is_checked_by_its_times_or_its_context(tmp_path):
    timed = [(*turn, 2 * number, 2 * number + 2) for number, turn in enumerate(TURNS)]
    words = read_corpus(corpus_of(timed)).to_pandas("words")
    tags = pd.read_csv(tag(corpus_of(TURNS), LANGUAGES).save(tmp_path / "tags.csv"))
    for sheet, turns, column in ((words, timed, "start and end"), (tags, TURNS, "context")):
        row = sheet.query("utterance == 3 and position == 1").assign(function="sincere")
        assert "function" in read_corpus(corpus_of(turns), codes=row).to_pandas("words")
        with pytest.raises(SociolectError, match=f"fit the {column} of this row"):
            read_corpus(corpus_of([turns[0], *turns[2:]]), codes=row)


def test_a_corrected_word_nearby_does_not_cost_the_codes():
    sheet = token_sheet(TURNS).assign(function=["ironic", "sincere", "filler"])
    corrected = [("Ana", "yes I saw her there"), *TURNS[1:]]
    words = read_corpus(corpus_of(corrected), codes=sheet).to_pandas("words")
    assert list(words.query("word == 'yeah'")["function"]) == list(sheet["function"])


@pytest.mark.parametrize(
    "names",
    [["person"], ["original_form"], ["stance", "partner_stance"], ["gender"], ["attribute_type"]],
)
def test_a_users_column_is_kept_whatever_its_name(names):
    sheet = token_sheet(TURNS).assign(**{name: ["1", "2a", "3"] for name in names})
    utterances = read_corpus(corpus_of(TURNS), codes=sheet).conversations["c1"].utterances
    for name in names:
        assert [u.word_annotations[name][0] for u in utterances[1:4]] == ["1", "2a", "3"]


@pytest.mark.parametrize("name", ["kind", "length", "context", "partner", "translation"])
def test_a_name_that_only_another_of_our_tables_has_is_the_users(name):
    words = read_corpus(corpus_of(TURNS)).to_pandas("words")
    sheet = words.assign(**{name: words["word"].str.upper()})
    assert list(read_corpus(corpus_of(TURNS), codes=sheet).to_pandas("words")[name]) == list(
        sheet[name]
    )


def test_a_code_that_all_of_an_utterances_words_share_is_the_utterances():
    words = read_corpus(corpus_of(TURNS)).to_pandas("words")
    sheet = words.assign(act=words["utterance"].map({2: "agree", 5: "close"}))
    acts = read_corpus(corpus_of(TURNS), codes=sheet).to_pandas()["act"]
    assert list(acts) == ["", "agree", "", "", "close"]


def test_of_a_sheet_of_predictions_only_the_labels_are_codes():
    sheet = read_corpus(corpus_of(TURNS)).to_pandas()
    sheet = sheet.assign(predicted="ask", probability_ask=0.7, act="ask", act_by_model="ask")
    coded = read_corpus(corpus_of(TURNS), codes=sheet).to_pandas()
    assert list(coded)[-3:] == ["person", "act", "act_by_model"]


SOURCES = {
    "talk.eaf": eaf({"Ana": [(0, 1, "the old words")]}),
    "talk.txt": "Ana: the old words\n",
    "all.csv": "conversation,speaker,text\ntalk,Ana,the old words\n",
}


@pytest.mark.parametrize("name", SOURCES)
def test_earlier_outputs_in_a_folder_never_hide_or_join_its_talk(tmp_path, caplog, name):
    (tmp_path / name).write_text(SOURCES[name])
    summarise_corpus(tmp_path / name, None, Reading(), words=tmp_path / "words.csv")
    tag(tmp_path / name, LANGUAGES).save(tmp_path / "tags.xlsx")
    token_sheet(TURNS).to_csv(tmp_path / "my coding.csv", index=False)
    write_json(tmp_path / "runs/one/description.json", {"format": 1})
    corpus_of(TURNS).to_csv(tmp_path / "runs/one/chosen.csv", index=False)

    (tmp_path / name).write_text(SOURCES[name].replace("old", "new"))
    corpus = read_corpus(tmp_path)
    assert said(corpus) == ["ANA: the new words"]
    assert corpus.skipped == {"table that sociolect wrote": 3} and "words.csv" in caplog.text
    assert said(read_corpus(tmp_path / "words.csv")) == ["ANA: the old words"]


def test_a_table_of_words_about_other_talk_is_read_with_the_rest(tmp_path):
    summarise_corpus(corpus_of(TURNS), None, Reading(), words=tmp_path / "words.csv")
    (tmp_path / "more").mkdir()
    (tmp_path / "more/all.csv").write_text(SOURCES["all.csv"])
    (tmp_path / "more/description.json").write_text('{"about": "a dataset of my own"}')
    assert list(read_corpus(tmp_path).conversations) == ["c1", "talk"]


def test_tagged_copies_are_not_counted_beside_their_originals(tmp_path):
    (tmp_path / "talk").mkdir()
    (tmp_path / "talk/talk.eaf").write_text(SOURCES["talk.eaf"].replace("old", "old,"))
    tag(tmp_path / "talk", LANGUAGES).write_back(tmp_path / "tagged")
    with pytest.raises(SociolectError, match='both hold "talk"'):
        read_corpus(tmp_path)


def test_variable_can_be_run_twice_on_the_folder_that_it_writes_to(cli):
    shutil.copy(CASES / "na-speaker.csv", "talk.csv")
    first, second = (cli("variable", ".", "--variants", "um", "uh", "--json") for _ in range(2))
    assert first.out == second.out
