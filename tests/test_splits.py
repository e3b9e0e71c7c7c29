"""One function assigns every split, in any order of the files. A given split stays as given."""

from collections import Counter
from dataclasses import replace
from hashlib import sha256
from random import Random
from statistics import mean

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import sociolect
from datamodules import LabelWindows, StyleDocuments, SwitchWindows
from sociolect import SociolectError
from sociolect.codeswitch.data.splits import ConversationSplitter, _m_index
from sociolect.codeswitch.data.task import SwitchTask
from sociolect.packaged import locate
from sociolect.splits.assignment import Fold, assign_groups
from sociolect.splits.given import parts_by_name
from sociolect.style.replies import TEST, Replies
from sociolect.style.settings import PairSettings
from tests.builders import LANGUAGES, conversation

# From nearly all English to half Spanish.
GRADED = {
    f"c{n:02}": conversation("A: " + "uno/s " * n + "one " * (100 - n), id=f"c{n:02}")
    for n in range(1, 51)
}
REPLIES = pd.read_csv(locate("sample/replies.csv"))
ACTS = pd.read_csv(locate("sample/acts.csv"))


def split_of(conversations, lists=None):
    return ConversationSplitter(conversations, LANGUAGES, {}).split(lists)


def shuffled(table, seed=0):
    conversations = [rows for _, rows in table.groupby("conversation")]
    Random(seed).shuffle(conversations)
    return pd.concat(conversations)


@pytest.fixture(scope="module")
def tasks():
    """Each job's DataModule, with its corpus and its other settings."""
    words = sociolect.read_corpus("sample/chat").to_pandas("words").drop(columns="switch")
    return {
        "switch": (SwitchWindows, words[words["conversation"] <= "madeup15"], {}),
        "label": (LabelWindows, ACTS, {"label": "act"}),
        "style": (StyleDocuments, REPLIES, {"pool": 2}),
    }


def parts_of(data, stage):
    data.setup(stage)
    table = data.split_table()
    return dict(zip(table["conversation"], table["part"], strict=True))


@given(
    st.dictionaries(st.text("abc", max_size=3), st.integers(0, 9)), st.integers(3, 6), st.randoms()
)
def test_folds_are_those_of_a_literal_loop_in_any_order(sizes, count, random):
    folds = [[] for _ in range(count)]
    for name in sorted(sizes, key=lambda name: (-sizes[name], name)):
        min(folds, key=lambda fold: (sum(sizes[member] for member in fold), len(fold))).append(name)
    names = random.sample(list(sizes), len(sizes))
    for number in range(count):
        parts = Fold(count, number).assign({name: sizes[name] for name in names})
        assert {name for name in parts if parts[name] == "test"} == set(folds[number])


@given(st.lists(st.integers(0, 3), max_size=60))
def test_equal_groups_take_turns_within_each_stratum(strata):
    keys = [strata, range(len(strata))]
    parts = assign_groups(["a", "b", "c"], keys)
    assert parts.tolist() == assign_groups(["a", "b", "c"], keys, sizes=[1] * len(strata)).tolist()
    for stratum in set(strata):
        counts = Counter(parts[np.array(strata) == stratum])
        assert max(counts.values()) - min(counts[part] for part in "abc") <= 1


@pytest.mark.parametrize(
    ("line", "expected"),
    [("A: a b", 0), ("A: a b/s c/?", 1), ("A: a b c d/s", 0.6), ("A: a/?", 0)],
)
def test_m_index(line, expected):
    assert _m_index(conversation(line), LANGUAGES) == pytest.approx(expected)


def test_the_default_split_is_60_20_20_with_like_mixing_in_each_part():
    split = split_of(GRADED)
    assert [len(names) for names in split.values()] == [30, 10, 10]
    assert sorted(parts_by_name(split)) == list(GRADED)
    means = [mean(_m_index(GRADED[n], LANGUAGES) for n in names) for names in split.values()]
    assert max(means) - min(means) < 0.05


def test_three_conversations_fill_three_parts():
    few = dict(list(GRADED.items())[:3])
    assert [len(names) for names in split_of(few).values()] == [1, 1, 1]


def test_named_parts_leave_the_rest_to_training():
    split = split_of(GRADED, {"val": ["c01"], "test": ["c03", "c02"]})
    assert (split["val"], split["test"], len(split["train"])) == (["c01"], ["c02", "c03"], 47)


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ({"val": ["c01"], "test": ["c002"]}, 'data.split.test: .* "c002". Closest: "c02"'),
        ({"val": ["c01"], "test": ["c01"]}, "in both val and test"),
        ({"val": ["typo1"], "test": ["typo2"]}, 'no conversation "typo1"'),
        ({"dev": ["c01"]}, 'data.split has "dev"'),
    ],
)
def test_a_bad_split_is_named(named, message):
    with pytest.raises(SociolectError, match=message):
        split_of(GRADED, named)


@pytest.mark.parametrize("task", ["switch", "label", "style"])
def test_no_split_depends_on_the_conversations_order(tasks, task):
    kind, table, settings = tasks[task]
    copy = table[table["conversation"] == table["conversation"].iloc[0]]
    table = pd.concat([table, copy.assign(conversation="a copy")])
    first, second = (
        parts_of(kind(corpus=corpus, **settings), "fit") for corpus in (table, shuffled(table))
    )
    assert first == second
    assert first["a copy"] == first[copy["conversation"].iloc[0]]


@pytest.mark.parametrize("fold", [None, Fold(3, 1)])
def test_groups_of_people_and_copies_dont_depend_on_which_member_comes_first(sample, fold):
    def with_a_recurring_person(number, original):
        person = replace(original.speakers["SP1"], person=f"P{number // 2}")
        return replace(original, speakers=original.speakers | {"SP1": person})

    corpus = {
        name: with_a_recurring_person(number, sample[name]) for number, name in enumerate(sample)
    }
    backwards = dict(reversed(corpus.items()))
    assert SwitchTask(corpus, fold=fold).split == SwitchTask(backwards, fold=fold).split


@pytest.mark.parametrize("split", ["conversation", "speaker"])
def test_styles_have_the_same_results_in_any_order(cli, split):
    table = REPLIES.assign(topic=REPLIES["conversation"].str[-1])
    settings = {"schemes": ["4-way"], "classifiers": ["bow"], "permutations": 49, "out": "kit"}
    settings |= {"controls": ["topic"], "data.split": split}
    first, second = (
        sociolect.analyse_styles(settings, {"data.corpus": corpus}).metrics
        for corpus in (table, shuffled(table))
    )
    for key in ("f1", "f1_interval", "confusion", "pivots", "pivot_free"):
        assert first[key] == second[key]
    for gender, contrast in first["contrast"].items():
        assert second["contrast"][gender]["ratio"] == pytest.approx(contrast["ratio"])
        assert second["contrast"][gender]["p"] == contrast["p"]


def test_dialogues_that_are_named_by_their_line_are_split_by_their_words(tmp_path):
    records = [
        {"dialog": [[f"post {n}"], [f"reply {n}"]], "uid": [0, 1], "profile": profiles}
        for n in range(80)
        for profiles in [[{"gender": ("female", "male")[n >> side & 1]} for side in (0, 1)]]
    ]
    tested = []
    for name, order in (("a", records), ("b", records[::-1])):
        pd.DataFrame(order).to_json(tmp_path / f"{name}.jsonl", orient="records", lines=True)
        replies = Replies(PairSettings(str(tmp_path / f"{name}.jsonl")))
        tested.append(replies.text(replies.rows(TEST)))
    assert tested[0] == tested[1] and len(tested[0]) == 16


def with_parts(table):
    names = sorted(set(table["conversation"]))
    parts = dict(zip(names, ["test", "val", "train", "train", "train"] * len(names), strict=False))
    return table.assign(split=table["conversation"].map(parts)), parts


@pytest.mark.parametrize("task", ["switch", "label", "style"])
def test_a_given_split_keeps_its_copies_and_says_so(tasks, task):
    kind, table, settings = tasks[task]
    table, parts = with_parts(table)
    copy = table[table["conversation"] == min(parts)].assign(conversation="copy", split="train")
    settings = settings | ({"split": "given"} if task == "style" else {})
    data = kind(corpus=pd.concat([table, copy]), **settings)
    assert parts_of(data, "fit") == parts | {"copy": "train"}
    assert "different parts of the split. The scores are too high" in " ".join(data.warnings("fit"))


@pytest.mark.parametrize("task", ["switch", "label", "style"])
def test_what_a_model_learnt_stays_in_a_given_split_with_a_warning_and_leaves_any_other(
    tasks, task
):
    kind, table, settings = tasks[task]
    settings = settings | ({"hold_out": "conversations"} if task == "label" else {})
    first = kind(corpus=table, **settings)
    learnt = {name for name, part in parts_of(first, "fit").items() if part == "train"}
    divided, parts = with_parts(table)
    tested = {name for name in parts if parts[name] == "test"}
    assert tested & learnt

    second = kind(corpus=divided, **settings | ({"split": "given"} if task == "style" else {}))
    second.start_from(first.exported_state())
    assert parts_of(second, "fit") == parts
    people = 2 if task == "label" else 1
    overlap = f"trained on {people * len(tested & learnt)} of the {people * len(tested)} test"
    assert overlap in " ".join(second.warnings("fit"))
    scored = kind(corpus=divided, **settings | ({"split": "given"} if task == "style" else {}))
    scored.load_state_dict(second.state_dict())
    assert parts_of(scored, "test") == parts
    assert overlap in " ".join(scored.warnings("test"))

    third = kind(corpus=table, **settings | ({"seed": 1} if task == "style" else {}))
    third.start_from(first.exported_state())
    assert not learnt & {name for name, part in parts_of(third, "fit").items() if part != "train"}
    assert "trained on" not in " ".join(third.warnings("fit"))


@pytest.mark.parametrize("task", ["switch", "label"])
def test_a_users_lists_are_scored_as_given_and_a_models_own_lists_are_not(tasks, task):
    kind, table, settings = tasks[task]
    lists = {"val": ["madeup01"], "test": ["madeup07", "madeup03"]}
    first = kind(corpus=table, split=lists, **settings)
    first.setup("fit")
    swapped = table.replace({"conversation": {"madeup03": "madeup04", "madeup04": "madeup03"}})
    for is_inherited, expected in ((False, "test"), (True, "train")):
        second = kind(corpus=swapped, split=lists, **settings)
        second.start_from(first.state_dict())
        second.split_is_inherited = is_inherited
        assert parts_of(second, "fit")["madeup03"] == expected
        assert ("too high" in " ".join(second.warnings("fit"))) != is_inherited


def test_a_style_model_keeps_its_split_under_another_seed():
    first = StyleDocuments(corpus=REPLIES, pool=2)
    parts = parts_of(first, "fit")
    second = StyleDocuments(corpus=REPLIES, pool=2, seed=1)
    second.load_state_dict(first.state_dict())
    assert parts_of(second, "test") == parts


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_a_released_style_model_keeps_the_split_of_the_files_order(version):
    """The test conversations are those that the releases' own shuffle and deal give."""
    corpus = shuffled(REPLIES)
    names = corpus["conversation"].unique()
    first_pair = corpus.groupby("conversation", sort=False)["gender"].agg(list)
    strata = np.array([2 * (row[1] == "male") + (row[0] == "male") for row in first_pair])
    order = np.random.default_rng([0, *b"('split',)"]).permutation(len(names))
    order = order[np.argsort(strata[order], kind="stable")]
    expected = {names[place] for turn, place in enumerate(order) if turn % 10 in (1, 6)}

    data = StyleDocuments(corpus=corpus, pool=2)
    test_rows = np.flatnonzero(np.repeat(np.isin(names, list(expected)), 20))
    state = {"corpus": data.fingerprint, "styles": ["ff", "mf", "fm", "mm"]}
    state["test"] = sha256(test_rows.tobytes()).hexdigest()
    if version == "0.2.0":
        table = pd.DataFrame({"conversation": names})
        table["part"] = np.where(table["conversation"].isin(expected), "test", "train")
        state["split"] = torch.frombuffer(bytearray(table.to_parquet()), dtype=torch.uint8)
    data.load_state_dict(state)
    assert {name for name, part in parts_of(data, "test").items() if part == "test"} == expected
    assert data.replies.test_digest() == state["test"] and data.warnings("test") == []
