"""Stretches, lone items and loans against literal versions; and a user's own codes."""

from collections import Counter
from itertools import groupby
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings

from sociolect import SociolectError, describe, read_corpus
from sociolect.corpora.annotations import Annotations
from sociolect.corpora.talk import attributes_of
from sociolect.mixing.stretches import stretches
from sociolect.mixing.talk import TaggedTalk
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
    talk = TaggedTalk([spoken := conversation(*said)], LANGUAGES)
    found = stretches(talk, attributes_of(talk, ()), Annotations(talk, Counter()))
    columns = ["utterance", "position", "host", "language", "length", "place", "words"]
    assert found[columns].to_numpy().tolist() == list(literal(spoken))
    talk.pass_over(talk.lone_items())
    assert len(talk.lone_items()) == 0 and talk.stretches()["length"].sum() == (
        found["length"][found["length"] > 1].sum()
    )


def test_a_stretch_has_its_parts_of_speech_and_what_came_before_it(chat):
    path = chat(
        "*AAA:\tI saw the (.) perro@s:spa today .",
        "%mor:\tpro|I v|see det|the n|perro adv|today .",
        "*BBB:\twe want the [/] la@s:spa casa@s:spa there now .",
        "*BBB:\the is chambeing@s:spa+eng in Miami@s:eng&spa .",
    )
    found = describe(path)
    columns = ["words", "after_pause", "after_retrace", "person"]
    assert found.stretches[columns].to_numpy().tolist() == [
        ["perro", 1, 0, "talk/AAA"],
        ["la casa", 0, 1, "talk/BBB"],
    ]
    assert found.stretches["pos"].tolist() == ["n", "_ _"]
    kinds = ["lone_items", "longer_stretches", "mixed_words", "inside", "returns"]
    assert found.corpus.loc[0, kinds].tolist() == [1, 1, 1, 4, 2]
    assert (found.mixed_words["word"].item(), found.shared_words["word"].item()) == (
        "chambeing",
        "miami",
    )
    assert "100% are n, against 20% of all words" in " ".join(found.findings)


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
    found = describe(LOANS, loans=path)
    assert found.stretches["words"].tolist() == ["niño", "qué bueno"]
    assert found.utterances["mixed"].tolist() == [0, 0, 1, 1] and len(found.switches) == 3
    assert "2 uses of" in " ".join(found.notes)


def test_lone_items_are_counted_by_use_and_by_person_or_left_out():
    assert describe(LOANS).insertions.to_numpy().tolist() == [
        ["pero", "spa", 2, 2],
        ["niño", "spa", 1, 1],
    ]
    found = describe(LOANS, loans="lone")
    assert found.corpus.loc[0, ["switches", "mixed_utterances", "words_spa"]].tolist() == [1, 1, 2]
    with pytest.raises(SociolectError, match="none of these words: perro"):
        describe(LOANS, loans=["perro"])


@pytest.mark.parametrize("rows", ["switches", "stretches", "utterances"])
def test_her_codes_are_counted_chosen_and_modelled(rows, cli, refused):
    words = bilinguals(8, 60).to_pandas("words")
    words.merge(bilinguals(8, 60).to_pandas("speakers")).to_csv("talk.csv", index=False)
    found = describe("talk.csv", formula="~ 1 + (1 | speaker)")
    sheet = getattr(found, rows).sample(frac=0.9, random_state=0)
    sheet["Function"] = ["Quote" if n % 3 else "aside" for n in range(len(sheet))]
    sheet.to_csv("coded.csv", index=False)
    quotes = sheet[sheet["Function"] == "Quote"]

    formula = '--formula=I(function == "Quote") ~ age + (1 | speaker)'
    given = ["describe", "talk.csv", "--codes=coded.csv", "--out=out"]
    printed = cli(*given, formula, "--where", "function=quote").out
    assert f"{len(sheet)} {rows} of 16 speakers" in printed
    counts = pd.read_csv("out/codes.csv").set_index(["code", "value"])
    assert counts.index.tolist() == [("function", "Quote"), ("function", "aside")]
    assert counts.loc["function", "Quote"][[rows, "people"]].tolist() == [len(quotes), 16]
    place = [name for name in ("conversation", "utterance", "position") if name in sheet]
    chosen = pd.read_csv(f"out/chosen_{rows}.csv")[place]
    assert chosen.to_numpy().tolist() == sorted(quotes[place].to_numpy().tolist())
    # The new table has her codes, so it can take her sheet's place.
    again = describe("talk.csv", codes=Path("out", f"{rows}.csv"), formula="~ 1 + (1 | speaker)")
    assert again.codes[rows].tolist() == counts[rows].tolist()
    assert 'no function is "joke". There are: aside, quote' in refused(
        *given, "--where=function=joke"
    )


def test_a_code_may_have_a_name_that_another_table_of_ours_uses(tmp_path):
    sheet = describe(LOANS).switches.assign(place="home", length="long")
    found = describe(LOANS, codes=sheet)
    assert set(found.codes["code"]) == {"place", "length"}
    assert found.stretches["original_place"].eq("home").all()


def test_what_is_coded_on_every_word_of_an_utterance_is_the_utterances():
    sheet = read_corpus(LOANS).to_pandas("words")
    sheet["topic"] = [f"t{number % 2}" for number in sheet["utterance"]]
    assert describe(LOANS, codes=sheet).utterances["topic"].tolist() == ["t1", "t0", "t1", "t0"]
