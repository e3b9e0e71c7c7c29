"""Corpora that can't support a score get a warning, and copies leak nothing."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sociolect
from datamodules import StyleDocuments
from sociolect import analyse_styles, write_report
from sociolect.codeswitch.data.task import SwitchTask
from sociolect.corpora.duplicates import first_duplicate_ids
from sociolect.corpora.tables import read_output_table, write_table
from sociolect.corpora.values import is_quantity
from sociolect.errors import command_line
from sociolect.packaged import locate
from sociolect.splits.record import TrainingCorpusRecord
from sociolect.style.replies import Replies, SplitRules
from sociolect.style.settings import PairSettings
from tests.builders import conversation
from tests.test_api import STREAM, TINY


def talks(couples, habit=0.0, names=0.0, turns=21, seed=0, vocabulary=2000):
    """Random words. A person is (id, gender), and may say her own word or her listener's name."""
    random = np.random.default_rng(seed)
    rows = []
    for number, pair in enumerate(couples):
        for turn in range(turns):
            speaker, gender = pair[turn % 2]
            listener, _ = pair[1 - turn % 2]
            words = [f"w{n}" for n in random.integers(vocabulary, size=6)]
            if random.random() < habit:
                words.append(f"own{speaker}")
            if random.random() < names:
                words.append(f"name{listener}")
            rows.append((f"c{number}", speaker, gender, " ".join(words)))
    return pd.DataFrame(rows, columns=["conversation", "speaker", "gender", "text"])


def couples(count, people=60, genders="fm"):
    random = np.random.default_rng(0)
    drawn = (random.choice(people, 2, replace=False) for _ in range(count))
    return [[(f"p{n}", genders[n % len(genders)]) for n in pair] for pair in drawn]


@pytest.fixture
def analyse(cli):
    def run(corpus, **settings):
        quick = {"classifiers": ["bow"], "permutations": 99, "data.pool": 5, "out": "kit"}
        return analyse_styles({"data.corpus": corpus}, quick | settings)

    return run


@pytest.mark.slow
def test_one_woman_and_one_man_get_warnings_and_no_interval(analyse, cli):
    kit = analyse(talks([[("a", "f"), ("b", "m")]] * 40, habit=1))
    assert kit.metrics["f1_interval"]["2-way"]["bow"] == [None, None]
    assert kit.warnings[0].startswith("Too few speakers: female has 1, male has 1")
    assert (
        kit.finding
        == "This corpus can't tell whether the listener's gender matters among women or men."
    )
    assert list(kit.tables["f1"].loc[0, ["speakers", "conversations"]]) == [2, 8]
    page = Path(write_report(kit)).read_text("utf-8")
    assert page.index("Too few speakers") < page.index("the best classifier has")
    assert "Too few speakers" in kit._repr_html_()
    talks([[("a", "f"), ("b", "m")]] * 40).to_csv("two.csv")
    printed = cli("styles", "--data.corpus=two.csv", "--classifiers=[bow]", "--data.pool=5").out
    assert "Warning: Too few speakers" in printed


@pytest.mark.slow
def test_two_interviewers_names_are_no_effect_of_gender(analyse):
    interviews = [
        [(f"i{n // 2 % 2}", "fm"[n // 2 % 2]), (f"p{n}", "fm"[n % 2])] for n in range(120)
    ]
    kit = analyse(talks(interviews, names=0.5, turns=40, vocabulary=100), schemes=["4-way"])
    assert "differ" not in kit.finding and "can't tell" in kit.finding
    assert "has no power" in " ".join(kit.warnings) and "3 speakers account for" in " ".join(
        kit.warnings
    )


@pytest.mark.slow
def test_two_listeners_never_give_a_small_p(analyse):
    interviews = [[(f"i{i}", "fm"[i]), (f"p{n}", "fm"[n % 2])] for n in range(60) for i in (0, 1)]
    corpus = talks(interviews, names=0.5, turns=40, vocabulary=100)
    replies = corpus.assign(
        id=range(len(corpus)), reply_to=[n - 1 if n % 2 else None for n in range(len(corpus))]
    )
    kit = analyse(replies, schemes=["4-way"])
    assert [contrast["p"] for contrast in kit.metrics["contrast"].values()] == [1, 1]
    assert kit.warnings[0].startswith("Too few listeners")


@pytest.mark.parametrize("changed", [0, 0.05])
def test_copies_stay_in_one_part_and_teach_nothing(analyse, changed):
    corpus = talks(couples(100))
    random = np.random.default_rng(1)

    def edit(text):
        return " ".join("x" if random.random() < changed else w.upper() for w in text.split())

    again = corpus.assign(conversation=corpus["conversation"] + "b", text=corpus["text"].map(edit))
    kit = analyse(pd.concat([corpus, again]), schemes=["4-way"], permutations=0)
    split = kit.split()
    assert len(split) == 200 and all(
        part == split[name.rstrip("b")] for name, part in split.items()
    )
    assert kit.metrics["f1"]["4-way"]["bow"] < 0.35 and kit.metrics["copies"] == 100
    assert kit.metrics["support"]["4-way"]["conversations"] == 20
    assert kit.warnings[0] == (
        "100 of 200 conversations are copies or near copies of another. No two are in different "
        "parts, but they count more than once."
    )


def test_in_a_split_by_speaker_copies_are_left_out():
    corpus = talks(couples(40))
    again = corpus[corpus["conversation"] == "c1"].assign(conversation="c1b")
    replies, clean = (
        Replies(PairSettings(c, split="speaker")) for c in (pd.concat([corpus, again]), corpus)
    )
    assert replies.counts() == clean.counts()
    assert replies.skipped["pair of a copy of another conversation"] == 20


def test_a_run_from_before_copies_were_found_keeps_its_split():
    corpus = talks(couples(40))
    corpus = pd.concat([corpus, corpus.assign(conversation=corpus["conversation"] + "b")])
    rules = SplitRules(in_file_order=True, copies_together=False)
    trained = Replies(PairSettings(corpus), rules=rules)
    state = {"corpus": trained.fingerprint, "test": trained.test_digest()}
    for seed in (0, 1):
        data = StyleDocuments(corpus=corpus, pool=2, seed=seed)
        data.load_state_dict(state)
        data.setup("test")
        assert (data.replies.split() == trained.split()) == (seed == 0)
        assert ("too old to hold its split" in " ".join(data.warnings("test"))) == (seed == 1)


def test_a_corpus_of_nothing_but_copies_still_runs(analyse):
    script = talks(couples(1))["text"].tolist()
    kit = analyse(talks(couples(60)).assign(text=script * 60), schemes=["2-way"])
    assert "different parts of the split. The scores are too high." in " ".join(kit.warnings)


@given(st.integers(0, 999), st.sampled_from([" ", ""]))
def test_near_copies_are_found_and_shared_openings_are_not(seed, space):
    random = np.random.default_rng(seed)
    letters = [chr(0x4E00 + n) if not space else f"w{n}" for n in range(300)]
    first, other = (random.choice(letters, 400) for _ in range(2))
    edited = np.where(np.arange(400) % 25 == 7, other, first)[5:]
    texts = [first, other, edited, [*first[:60], *other[::-1]], first[:3], first[:3]]
    original_ids = first_duplicate_ids(
        conversation(f"A: {space.join(t)}", id=str(n)) for n, t in enumerate(texts)
    )
    assert list(original_ids.values()) == ["0", "1", "0", "3", "4", "5"]


def test_few_conversations_give_no_interval_and_no_claim_of_no_effect(analyse):
    six = [[(f"a{n}", "f"), (f"b{n}", "m")] for n in range(6)]
    kit = analyse(talks(six, turns=200), **{"data.min_conversations": 2})
    assert kit.metrics["f1_interval"]["2-way"]["bow"] == [None, None]
    assert "rest on 1 conversation," in " ".join(kit.warnings) and "can't tell" in kit.finding


def test_a_scheme_that_lost_styles_says_so(analyse):
    alike = [pair for pair in couples(200) if pair[0][1] == pair[1][1]]
    kit = analyse(talks(alike), schemes=["4-way"], permutations=0)
    assert kit.warnings[0].startswith("4-way has only 2 of its 4 styles")
    assert "4-way, but only 2 of its 4 styles" in Path(write_report(kit)).read_text("utf-8")


def test_gender_codes_are_never_cut():
    corpus = talks(couples(60, genders="123"))
    assert Replies(PairSettings(corpus, quantity=True)).values == ["1", "2", "3"]
    data = StyleDocuments("2-way", corpus=corpus, pool=2)
    data.load_state_dict({"corpus": "another", "styles": ["1..2", "3"]})  # as a released run had
    data.setup("test")
    assert data.replies.values == ["1..2", "3"]


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("education", "0 1 2 3 9", False),
        ("dialect_area", " ".join(map(str, range(30))), False),
        ("age", "20 40 60", True),
        ("age", "02 40 60", True),
        ("village", " ".join(f"{n:02}" for n in range(30)), False),
        ("height", " ".join(map(str, range(150, 180))), True),
        ("proficiency", "1.5 2 3", True),
    ],
)
def test_codes_are_told_from_quantities(name, values, expected):
    assert is_quantity(name, values.split()) == expected


@pytest.mark.slow
def test_punctuation_can_be_left_out_and_words_come_first(analyse):
    corpus = pd.read_csv(locate("sample/replies.csv"))
    corpus["text"] += np.where(corpus["gender"] == "male", " .", "")
    kit = analyse(corpus, schemes=["2-way"], **{"pivots.min_count": 0, "data.pool": 1})
    assert kit.pivots("2-way")["male"][0].word == "."
    assert "." not in {word["word"] for word in kit.metrics["contrast"]["male"]["words"]}
    kit = analyse(corpus, schemes=["2-way"], **{"data.punctuation": False, "pivots.min_count": 2})
    assert "." not in kit.classifier("2-way", "bow").vocabulary and kit.words("So, no.") == [
        "so",
        "no",
    ]
    row = kit.tables["pivots-2-way"].set_index("word").loc["indeed"]
    train = corpus[(corpus["conversation"].map(kit.split()) == "train") & (corpus.index % 21 > 0)]
    men = train[train["gender"] == "male"].assign(words=lambda t: t["text"].str[:-2].str.split())
    using = men[men["text"].str.contains("indeed")]
    assert row["rate"] == pytest.approx(1000 * len(using) / men["words"].str.len().sum())
    assert (row["others"], row["speakers"]) == (0, using["speaker"].nunique())


@pytest.mark.slow
def test_init_turns_punctuation_off_for_speech_and_offers_no_season(cli):
    corpus = talks(couples(100)).rename(columns={"gender": "season"})
    corpus.assign(season=corpus["conversation"].str[-1].astype(int) % 2).to_csv("a.csv")
    assert "These describe conversations: season" in cli("init", "a.csv").out
    talks(couples(100)).to_csv("b.csv")
    talks(couples(100)).assign(text=lambda table: table["text"] + " :)").to_csv("c.csv")
    for name, expected in (("b", True), ("c", False)):
        cli("init", f"{name}.csv")
        for task in ("styles", "generator"):
            assert ("punctuation: false" in Path(f"{name}-{task}.yaml").read_text()) == expected


def test_a_switch_corpuss_copies_stay_in_one_part(sample):
    task = SwitchTask(sample)
    assert not task.warnings("test", task.all_boundaries("test"))
    doubled = sample | {
        f"{name}b": replace(original, id=f"{name}b") for name, original in sample.items()
    }
    split = SwitchTask(doubled).split
    assert split == {
        part: sorted([*names, *(f"{n}b" for n in names)]) for part, names in task.split.items()
    }
    stored = {"train": ["madeup03b"], "val": ["madeup01"], "test": ["madeup03"]}
    old = SwitchTask(doubled, stored=TrainingCorpusRecord(stored))
    assert "too high" in " ".join(old.warnings("test", old.all_boundaries("test")))


@pytest.mark.slow
def test_a_switch_run_on_little_talk_has_warnings_and_no_interval(cli, sample):
    few = sociolect.Corpus(dict(list(sample.items())[:4]), {})
    run = sociolect.fit(STREAM, TINY, {"data.corpus": few, "data.speakers": None})
    printed = cli("test", "--config", run.folder).out
    assert "Warning: Too few speakers: the corpus has 8" in printed
    assert "2 speakers in 1 conversation" in printed and len(run.warnings) == 2
    assert (
        json.loads((run.folder / "breakdown.json").read_bytes())["all"]["model"]["f1"][1:]
        == [None] * 2
    )
    assert "Read these results with care" in Path(write_report(run)).read_text("utf-8")


@pytest.mark.slow
def test_a_generator_has_the_same_warnings(cli):
    corpus = talks([[("a", "f"), ("b", "m")]] * 40, habit=1)
    settings = {"data.corpus": corpus, "data.scheme": "2-way", "data.pool": 5, "data.max_scored": 3}
    run = sociolect.fit("configs/generator/sample.yaml", settings, {"trainer.max_steps": 1})
    scores = run.test()
    assert scores.warnings[0].startswith("Too few speakers") and "rest on" in scores.warnings[1]
    assert scores["conversations"] <= 3 and run.warnings == scores.warnings


def test_headers_stay_text_in_a_spreadsheet(tmp_path):
    path = tmp_path / "a.csv"
    write_table(path, ["=cmd", "b"], [["x", "y"]])
    assert path.read_text().startswith("'=cmd,") and read_output_table(path) == [
        {"=cmd": "x", "b": "y"}
    ]


def test_ids_stay_text_in_hints_and_messages(cli, tmp_path):
    assert command_line("x", "a\x1b'b") == r"x $'a\x1b\x27b'"
    Path("a.csv").write_text(
        "speaker,age,text\n" + "".join(f"\x1b{n},1,a\n" for n in range(9)) + "\x1b1,2,a"
    )
    printed = cli("corpus", "a.csv").err
    assert "second age" in printed and "\x1b" not in printed
