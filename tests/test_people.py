"""Who is who across conversations, and the turns that nobody transcribed."""

import json
import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from sociolect import (
    Conversation,
    Corpus,
    SociolectError,
    Speaker,
    Utterance,
    describe,
    read_corpus,
)
from sociolect.codeswitch.data.task import SwitchTask
from sociolect.corpora.choices import describe_choices
from sociolect.corpora.files import Reading
from sociolect.corpora.pairs import post_reply_pairs
from sociolect.corpora.reading import read_unpunctuated
from sociolect.corpora.word_table import build_role_attributes
from sociolect.mixing.tagged_words import TaggedWordTable
from sociolect.mixing.utterances import UtteranceTable
from sociolect.statistics.regression import regress
from sociolect.style.replies import Replies
from sociolect.style.settings import PairSettings
from tests.builders import said
from tests.transcripts import WRITERS


def header(participant, age="", gender="", date=""):
    code = participant.split()[0]
    lines = ["@Languages:\teng, spa", f"@Participants:\t{participant}"]
    return "\n".join([*lines, f"@ID:\teng|x|{code}|{age}|{gender}|||||", f"@Date:\t{date}\n"])


@pytest.mark.parametrize(
    ("sightings", "people"),
    [
        ([("MAR María Adult", 45), ("MAR maria Adult", 45), ("MAR Marcela Adult", 45)], "aac"),
        ([("MAR Adult", "", "female"), ("MAR Adult",), ("MAR Adult", "", "male")], "aac"),
        ([("ANA Mother",), ("ANA Child",)], "ab"),
        (
            [("CHI Nina Child", 2, "", "01-JAN-2001"), ("CHI Nina Child", 5, "", "01-MAR-2004")],
            "aa",
        ),
        ([("CHI Child", 2, "", "01-JAN-2001"), ("CHI Child", 5, "", "01-MAR-2001")], "ab"),
        ([("A Adult",), ("A Adult",)], "ab"),
        ([("A Ana Adult",), ("A Ana Adult",)], "aa"),
        ([("P01 Adult", 30, "male"), ("P01 Adult", 31, "male")], "aa"),
        ([("SP1 Adult", age) for age in (30, 30, 52, 67, 19)], "abcde"),
        ([("SP1 Adult", age) for age in (30, 52, 30, 52, 30, 52)], "ababab"),
        ([("OSE non_participant Adult",)] * 2, "ab"),
    ],
)
def test_who_is_joined(chat, sightings, people):
    for name, about in zip("abcdef", sightings, strict=False):
        path = chat(f"*{about[0].split()[0]}:\thi .", name=name, header=header(*about))
    corpus = read_corpus(path.parent)
    assert "".join(corpus.to_pandas()["person"].str[0]) == people
    assert ("is one person" in str(corpus.choices)) == (len(set(people)) < len(people))
    assert ("different person" in str(corpus.choices)) == (len(set(people)) > 1)
    assert read_corpus(corpus).conversations == corpus.conversations


def test_reading_says_in_sentences_who_was_joined(chat, caplog):
    for name, first_name in zip("abcd", ["María", "María", "María", "Marcela"], strict=True):
        path = chat("*MAR:\thi .", name=name, header=header(f"MAR {first_name} Adult", 45))
    with caplog.at_level(logging.INFO, "sociolect"):
        read_unpunctuated(path.parent, None, Reading(), partial=False)
    assert caplog.messages == [
        'The code "MAR" stands for one person, "a/MAR", in 3 conversations. '
        'The code "MAR" stands for 2 different people.'
    ]


def test_only_the_commonest_choices_are_described():
    choices = Counter({f"row of kind {count}": count for count in range(1, 7)})
    assert describe_choices(choices) == (
        "Row of kind 6: 6. Row of kind 5: 5. Row of kind 4: 4. Row of kind 3: 3. "
        '"sociolect corpus" lists 2 more decisions.'
    )


def test_a_person_column_wins_and_is_no_attribute(cli):
    folder = Path(__file__).with_name("cases") / "same-child"
    assert json.loads(cli("corpus", folder, "--json").out)["people"] == 2
    table = pd.DataFrame({"conversation": ["day1", "day2", "day3"], "speaker": "CHI"})
    corpus = read_corpus(folder, table.assign(Person=["nina", "Nina", "her twin"]))
    speakers = corpus.to_pandas("speakers")
    assert list(speakers) == ["conversation", "speaker", "person"]
    assert set(speakers["person"]) == {"NINA", "HER TWIN", "day1/MOT"}
    assert describe(corpus).corpus["speakers"].item() == 3


@pytest.mark.parametrize("rows", ["words", "utterances"])
def test_people_survive_a_table(rows):
    table = read_corpus("sample/chat", "sample/speakers.csv").to_pandas(rows)
    again = read_corpus(table)
    assert "60 speakers" in repr(again)
    assert again.to_pandas(rows)["person"].equals(table["person"])


def test_miami_has_its_makers_people(data):
    corpus = read_corpus(data("miami/chat"))
    assert "84 speakers, 32 bystanders" in repr(corpus)
    marias = corpus.to_pandas("speakers").query("speaker == 'MAR'")["person"].value_counts()
    assert marias.to_dict() == {"maria1/MAR": 15, "zeledon8/MAR": 1}


def recurring(seed, people=12, rounds=6, turns=30):
    """People with habits of their own, in new couples each round. Age and gender do nothing."""
    random, talks = np.random.default_rng(seed), {}
    habits, ages = random.normal(-1, 0.8, people), random.integers(18, 70, people)
    for number, couple in enumerate(
        np.concatenate([random.permutation(people) for _ in range(rounds)]).reshape(-1, 2)
    ):
        mood, utterances = random.normal(0, 0.3), []
        for turn in range(int(turns * random.lognormal(0, 0.6)) + 2):
            who = couple[turn % 2]
            tags = ("eng", "eng", "spa" if random.random() < expit(habits[who] + mood) else "eng")
            words = tuple(f"w{n}" for n in random.integers(99, size=3))
            utterances.append(Utterance(turn + 1, f"P{who:02}", words, tags))
        speakers = {
            f"P{n:02}": Speaker(f"P{n:02}", {"age": str(ages[n]), "gender": "fm"[n % 2]})
            for n in couple
        }
        talks[f"c{number:02}"] = Conversation(f"c{number:02}", tuple(utterances), speakers)
    return Corpus(talks, Counter())


@pytest.mark.slow
def test_recurring_people_show_no_effect_that_is_not_there():
    formula, p = "mixed ~ age + gender + (1 | speaker) + (1 | conversation)", []
    for seed in range(60):
        corpus = read_corpus(recurring(seed))
        talk = TaggedWordTable(corpus.conversations.values(), ("eng", "spa"))
        model = regress(formula, UtteranceTable(talk, build_role_attributes(talk, ())).table)
        assert model.speakers == 12
        p += [term.p for term in model.terms]
    assert len(p) == 120 and 0 < np.mean(np.array(p) < 0.05) <= 0.09


def test_a_dealt_split_keeps_a_person_in_one_part_if_it_can(sample, caplog):
    def met(people):
        return {
            name: replace(
                talk,
                speakers={
                    c: replace(s, person=f"{c}-{n % people}") for c, s in talk.speakers.items()
                },
            )
            for n, (name, talk) in enumerate(sample.items())
        }

    task = SwitchTask(met(10))
    parts = [{task.conversations[n].person("SP1") for n in names} for names in task.split.values()]
    assert list(map(len, parts)) == [6, 2, 2]
    task = SwitchTask(met(1))
    with caplog.at_level("INFO", "sociolect"):
        assert (
            "Training has 2 of the test speakers"
            in task.warnings("test", task.all_boundaries("test"))[-1]
        )
    assert "SP1-0, SP2-0" in caplog.text


def test_styles_count_and_split_the_same_people():
    replies = Replies(PairSettings(recurring(0), split="speaker"))
    assert replies.row_sources.support(replies.rows())["speakers"] == len(replies.split()) == 12


def test_an_untranscribed_turn_is_a_gap(chat):
    lines = ["*AAA:\tso then .", "*BBB:\twww .", "*AAA:\t[- spa] y luego .", "*BBB:\t&=laughs ."]
    corpus = read_corpus(chat(*lines, "*AAA:\tand so .", "*BBB:\tI see ."))
    found = describe(corpus)
    assert list(found.switches["kind"]) == ["gap", "own"]
    assert list(found.utterances["heard_mixed"].isna()) == [False, True, False, False]
    assert list(corpus.to_pandas("words")["switch"]) == [0, 1, 0, 1, 0, 0, 0, 0]
    (pair,) = post_reply_pairs(corpus.conversations["talk"], "gender", "all", Counter())
    assert pair.post == "y luego and so"


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_keeps_a_gap(tmp_path, name):
    texts = [
        ("Ana", "so"),
        ("Ben", "[inaudible]"),
        ("Ana", "then"),
        ("Ben", "[laughs]"),
        ("Ana", "ok"),
    ]
    turns = [(who, n, n + 0.5, text) for n, (who, text) in enumerate(texts)]
    (tmp_path / name).write_text(WRITERS[name](turns))
    assert list(read_corpus(tmp_path / name).to_pandas()["gap"]) == ["", "BEN", ""]


@pytest.mark.parametrize(("way", "names"), [("folder", "t1/ana t1/ben"), ("name", "t1_ana t1_ben")])
def test_files_of_one_speaker_are_joined_by_time(tmp_path, way, names):
    for name, starts in zip(names.split(), ([0, 4], [2]), strict=True):
        (path := tmp_path / f"{name}.json").parent.mkdir(exist_ok=True)
        path.write_text(WRITERS["talk.json"]([("", at, at + 1, f"at{at}") for at in starts]))
    corpus = read_corpus(tmp_path, join_files=way)
    assert list(corpus.conversations) == ["t1"]
    assert said(corpus) == ["ANA: at0", "BEN: at2", "ANA: at4"]
    path.write_text(WRITERS["talk.json"]([("", None, None, "when")]))
    with pytest.raises(SociolectError, match="without times"):
        read_corpus(tmp_path, join_files=way)


def test_rows_that_disagree_on_a_person_are_told_of(caplog):
    rows = {"speaker": [*"ABAB"], "text": "hi", "person": ["Ana", "Ben", "Anna", "Ben"]}
    assert list(read_corpus(pd.DataFrame(rows)).to_pandas()["person"]) == ["A", "B"] * 2
    assert list(read_corpus(pd.DataFrame(rows)).to_pandas()["original_person"]) == rows["person"]
    assert '"A" has a second person' in caplog.text
