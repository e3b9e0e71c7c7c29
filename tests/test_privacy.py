"""What is made for sharing names nobody."""

import re
from pathlib import Path

import pandas as pd
import pytest
import torch

import sociolect
from sociolect import read_corpus
from sociolect.corpora.privacy import AttributeCounter
from sociolect.packaged import locate
from sociolect.style.classifiers.neural import build_vocabulary
from sociolect.style.replies import Replies
from sociolect.style.settings import PairSettings
from tests.builders import rows

PLANTED = re.compile(rb"zq(name|mail|badge|rare)", re.IGNORECASE)
PEOPLE = ("--speakers", "people.csv")


def plant(table):
    """Each row gets a name, an address and a badge; the first few have a rare diagnosis."""
    numbers = range(len(table))
    return table.assign(
        Name=[f"Zqname {n % 7}" for n in numbers],
        contact=[f"zqmail{n}@example.org" if n < 2 else None for n in numbers],
        badge=[f"zqbadge{n}" for n in numbers],
        diagnosis=[f"zqrare{n}" if n % 10 == 0 else ("dyslexia", "well")[n % 2] for n in numbers],
    )


@pytest.fixture
def people(cli):
    plant(pd.read_csv(locate("sample/speakers.csv"))).to_csv("people.csv", index=False)


def leaks(pattern=PLANTED):
    written = (path for path in Path().rglob("*") if path.is_file() and path.name != "people.csv")
    return sorted(str(path) for path in written if pattern.search(path.read_bytes()))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["sample", "stream-sample", "trees"])
def test_no_file_of_a_switch_run_names_anyone(people, short_sample, cli, model):
    given = ["--data.corpus=sample/chat", "--data.speakers=people.csv", "--data.split=null"]
    printed = cli(
        "fit", "--config", f"configs/codeswitch/{model}.yaml", *given, "--trainer.max_steps=2"
    )
    run, chat = f"runs/{model}/version_0", "sample/chat/madeup01.cha"
    printed += cli("test", "--config", run)
    printed += cli("predict", "--config", run, f"--data.corpus={chat}")
    printed += cli("explain", run, chat, *PEOPLE)
    printed += cli("export", run, "--out", "export")
    printed += cli("report", run)
    assert not leaks() and not PLANTED.search("".join(printed).encode())
    assert f"{run}/excerpts.json" in leaks(re.compile(b"dyslexia|well"))
    assert ("name, contact, badge" in "".join(printed)) == (model != "trees")


def test_a_recipe_lists_what_its_model_is_told(people, cli):
    assert "could identify people: name, contact, badge" in "".join(
        cli("init", "sample/chat", *PEOPLE)
    )
    (told,) = re.findall(r"is told these.*: (.*)", Path("sample-switch.yaml").read_text())
    assert {*re.findall(r"\w+", told)} >= {"age", "gender", "prefers", "diagnosis"}
    assert not leaks(re.compile(b"zq|badge|contact"))


def test_a_description_and_a_table_of_tags_name_nobody(people, cli):
    cli("describe", "sample/chat", *PEOPLE, "--out", "d")
    cli("variable", "sample/chat", *PEOPLE, "--variants", "the", "el", "--out", "v")
    cli("tag", "sample/chat", *PEOPLE, "--languages", "eng", "spa", "--out", "tags.csv")
    cli("corpus", "sample/chat", *PEOPLE, "--words", "words.csv")
    assert not leaks(re.compile(rb"zq(name|mail|badge)", re.IGNORECASE))
    assert leaks() == [
        *("d/speakers.csv", "d/stretches.csv", "d/switches.csv", "d/utterances.csv", "tags.csv"),
        *("v/speakers.csv", "v/tokens.csv"),
    ]
    groups = rows("d/tables/groups.csv")
    assert min(int(row["speakers"]) for row in groups) >= 3
    assert {row["group"] for row in groups if row["attribute"] == "diagnosis"} == {
        "dyslexia",
        "well",
    }
    assert "could identify people" in Path("d/report.html").read_text()


@pytest.mark.slow
def test_a_column_that_is_asked_for_by_name_is_used(people):
    found = sociolect.describe("sample/chat", "people.csv", formula="mixed ~ name + (1 | speaker)")
    assert len(found.effects) == 6 and "badge" not in found.utterances
    asked = {
        "data.speakers": "people.csv",
        "data.attributes": {"badge": {}},
        "trainer.max_steps": 1,
    }
    run = sociolect.fit("configs/codeswitch/sample.yaml", asked)
    assert {"badge", "diagnosis"} <= run.data.cuts.keys() and "name" not in run.data.cuts


@pytest.mark.parametrize(
    ("column", "values", "private"),
    [
        ("E-mail address", ["x"] * 12, True),
        ("nombre", [f"n{n // 2}" for n in range(12)], True),
        ("participant_code", list(range(12)), True),
        ("born", [f"1980-01-{n + 1:02}" for n in range(12)], True),
        ("health", [4857773400 + 7 * n for n in range(12)], True),
        ("tel", [f"+4477009{n:05}" for n in range(12)], True),
        ("mobile", [7700900100 + n if n < 2 else None for n in range(12)], True),
        ("income", [100000 + 1000 * n for n in range(12)], False),
        ("years_here", [n + 0.5 for n in range(12)], False),
        ("age", list(range(20, 32)), False),
        ("school_name", ["north", "south"] * 6, False),
        ("town", ["a"] * 8 + [*"bcde"], False),
    ],
)
def test_which_columns_single_people_out(column, values, private):
    talk = pd.DataFrame({"conversation": "c", "speaker": [*"ABCDEFGHIJKL"], "text": "hello"})
    speakers = talk[["speaker"]].assign(**{column: values})
    assert (
        bool(
            AttributeCounter(
                read_corpus(talk, speakers).conversations.values()
            ).identifying_attributes()
        )
        == private
    )


def test_no_style_is_one_or_two_peoples():
    table = pd.read_csv(locate("sample/replies.csv"))
    chosen = table["speaker"].isin(table.drop_duplicates("conversation")["speaker"][:12])
    table.loc[chosen, ["speaker", "gender"]] = "one", "zqrare"
    assert Replies(PairSettings(table, min_conversations=5)).values == ["female", "male"]


def test_a_classifiers_vocabulary_is_sorted():
    assert build_vocabulary(["my name is zed"] * 3 + ["zed"]) == ["zed", "is", "my", "name"]


def test_an_export_of_the_trees_has_no_word_that_under_three_people_said(cli):
    words = read_corpus("sample/chat").to_pandas("words")
    is_planted = (words["conversation"] == "madeup02") & (words["position"] == 1)
    words.loc[is_planted, "word"] = "Zqname"
    words.to_csv("talk.csv", index=False)
    split = {"val": ["madeup01"], "test": ["madeup07"]}
    settings = {"data.corpus": "talk.csv", "data.split": split, "model.trees": 1}
    run = sociolect.fit("configs/codeswitch/trees.yaml", settings)
    stored = torch.load(run.folder / "checkpoints/best.ckpt")["SwitchHistories"]["lexicon"]
    for listed in (*map(list, stored["tags"][:2]), stored["runs"].split("\n")):
        assert len(listed) > 10 and listed == sorted(listed)  # or they would spell out the talk
    lexicon = run.data.lexicon
    assert sum(counts["Zqname"] for counts in lexicon.tags) >= 3 and "zqname" in lexicon.events
    exported = sociolect.open_run(run.export("mine")).data.lexicon
    assert not any(PLANTED.search(path.read_bytes()) for path in Path("mine").iterdir())
    unknown = exported.ngram_features(["unheard"])
    assert exported.ngram_features(["zqname"]) == unknown != exported.ngram_features(["the"])
