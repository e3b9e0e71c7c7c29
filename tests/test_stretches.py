"""Stretches, lone items and loans against literal versions; and a user's own codes."""

from collections import Counter
from itertools import groupby

import pandas as pd
import pytest
from hypothesis import given, settings

from sociolect import SociolectError, describe, read_corpus
from sociolect.corpora.annotations import Annotations
from sociolect.corpora.word_table import build_role_attributes
from sociolect.mixing.stretches import list_stretches
from sociolect.mixing.tagged_words import TaggedWordTable
from sociolect.results.frames import write_frame
from tests.bilinguals import bilinguals
from tests.builders import LANGUAGES, conversation, lines


def literal(talk):
    hosts = {}
    for said in talk.utterances:
        clear = [(n, tag) for n, tag in enumerate(said.languages) if tag in LANGUAGES]
        if not (counts := Counter(tag for _, tag in clear)):
            continue
        tied = [tag for tag in counts if counts[tag] == max(counts.values())]
        host = hosts[said.speaker] = (
            hosts[said.speaker] if hosts.get(said.speaker) in tied else tied[0]
        )
        for tag, run in groupby(clear, lambda word: word[1]):
            run = list(run)
            place = "first" if clear[0] in run else "last" if clear[-1] in run else "inner"
            words = " ".join(said.words[run[0][0] : run[-1][0] + 1])
            if tag != host:
                yield [said.number, run[0][0] + 1, host, tag, len(run), place, words]


@settings(max_examples=40)
@given(lines)
def test_the_stretches_equal_their_definition_and_none_is_lone_without_the_lone_items(said):
    talk = TaggedWordTable([spoken := conversation(*said)], LANGUAGES)
    table = list_stretches(talk, build_role_attributes(talk, ()), Annotations(talk, Counter()))
    columns = ["utterance", "position", "host", "language", "length", "place", "words"]
    assert table[columns].to_numpy().tolist() == list(literal(spoken))
    talk.ignore_words(talk.lone_item_indices())
    assert len(talk.lone_item_indices()) == 0 and talk.find_stretches()["length"].sum() == (
        table["length"][table["length"] > 1].sum()
    )


def test_a_stretch_has_its_parts_of_speech_and_what_came_before_it(chat):
    path = chat(
        "*AAA:\tI saw the (.) perro@s:spa today .",
        "%mor:\tpro|I v|see det|the n|perro adv|today .",
        "*BBB:\twe want the [/] la@s:spa casa@s:spa there now .",
        "*BBB:\the is chambeing@s:spa+eng in Miami@s:eng&spa .",
    )
    description = describe(path)
    columns = ["words", "after_pause", "after_retrace", "person"]
    assert description.stretches[columns].to_numpy().tolist() == [
        ["perro", 1, 0, "talk/AAA"],
        ["la casa", 0, 1, "talk/BBB"],
    ]
    assert description.stretches["pos"].tolist() == ["n", "_ _"]
    kinds = ["lone_items", "longer_stretches", "mixed_words", "inside", "returns"]
    assert description.corpus.loc[0, kinds].tolist() == [1, 1, 1, 4, 2]
    assert (description.mixed_words["word"].item(), description.shared_words["word"].item()) == (
        "chambeing",
        "miami",
    )
    assert "100% are n, against 20% of all words" in " ".join(description.findings)


LOANS = conversation(
    "A: we left Pero/s we came back",
    "B: we left pero/s then came back",
    "B: the niño/s left",
    "A: they all said qué/s bueno/s",
)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("loans.txt", "PERO\n\nabsent\n"),
        ("loans.csv", "word,language,uses\npero,Spanish,2\nleft,spa,1\n"),
        ("loans.csv", "My loans\nWord;Note\npero;common\n"),
    ],
)
def test_a_list_of_loans_leaves_every_measure(name, text, tmp_path):
    (path := tmp_path / name).write_text(text, "utf-8")
    description = describe(LOANS, loans=path)
    assert description.stretches["words"].tolist() == ["niño", "qué bueno"]
    assert (
        description.utterances["mixed"].tolist() == [0, 0, 1, 1] and len(description.switches) == 3
    )
    assert "2 uses of" in " ".join(description.notes)


def test_lone_items_are_counted_by_use_and_by_person_or_left_out():
    assert describe(LOANS).insertions.to_numpy().tolist() == [
        ["pero", "spa", 2, 2],
        ["niño", "spa", 1, 1],
    ]
    description = describe(LOANS, loans="lone")
    assert description.corpus.loc[0, ["switches", "mixed_utterances", "words_spa"]].tolist() == [
        1,
        1,
        2,
    ]
    with pytest.raises(SociolectError, match="none of these words: perro"):
        describe(LOANS, loans=["perro"])


@pytest.fixture(scope="module")
def uncoded():
    corpus = bilinguals(8, 60)
    return corpus, describe(corpus, formula="~ 1 + (1 | speaker)")


def coded(table):
    sheet = table.sample(frac=0.9, random_state=0)
    return sheet.assign(Function=["Quote" if n % 3 else "aside" for n in range(len(sheet))])


@pytest.mark.parametrize("rows", ["switches", "stretches", "utterances"])
def test_her_codes_are_counted_chosen_and_modelled(rows, uncoded, tmp_path):
    corpus, first_description = uncoded
    sheet = coded(getattr(first_description, rows))
    quotes = sheet[sheet["Function"] == "Quote"]

    description = describe(
        corpus, codes=sheet, formula='I(function == "Quote") ~ age + (1 | speaker)'
    )
    assert f"{len(sheet)} {rows} of 16 speakers" in description.main_tables()[2].title
    counts = description.codes.set_index(["code", "value"])
    assert counts.index.tolist() == [("function", "aside"), ("function", "Quote")]
    assert counts.loc["function", "Quote"][[rows, "people"]].tolist() == [len(quotes), 16]
    place = [name for name in ("conversation", "utterance", "position") if name in sheet]
    chosen = description.rows_where({"function": "Quote"})[rows][place]
    assert chosen.to_numpy().tolist() == sorted(quotes[place].to_numpy().tolist())
    with pytest.raises(SociolectError, match=r'no function is "quote"\. There are: Quote, aside'):
        description.rows_where({"function": "quote"})
    # The new table has her codes, so it can take her sheet's place.
    write_frame(tmp_path / "new.csv", getattr(description, rows), for_r=rows == "utterances")
    again = describe(corpus, codes=tmp_path / "new.csv", formula="~ 1 + (1 | speaker)")
    assert again.codes[rows].tolist() == counts[rows].tolist()


def test_the_command_writes_the_rows_that_have_a_code(cli):
    sheet = describe("sample/chat/madeup01.cha").stretches.assign(function="quote")[:3]
    sheet.to_csv("coded.csv", index=False)
    options = ("--codes=coded.csv", "--out=out", "--where", "function=quote")
    assert "3 stretches match" in cli("describe", "sample/chat/madeup01.cha", *options).out
    assert pd.read_csv("out/chosen_stretches.csv")["words"].tolist() == sheet["words"].tolist()


def test_a_code_may_have_a_name_that_another_table_of_ours_uses(tmp_path):
    sheet = describe(LOANS).switches.assign(place="home", length="long")
    description = describe(LOANS, codes=sheet)
    assert set(description.codes["code"]) == {"place", "length"}
    assert description.stretches["original_place"].eq("home").all()


def test_what_is_coded_on_every_word_of_an_utterance_is_the_utterances():
    sheet = read_corpus(LOANS).to_pandas("words")
    sheet["topic"] = [f"t{number % 2}" for number in sheet["utterance"]]
    assert describe(LOANS, codes=sheet).utterances["topic"].tolist() == ["t1", "t0", "t1", "t0"]
