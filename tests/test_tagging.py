"""The tagger, its table, and the way from untagged files to a switch model."""

import json
import random
import re
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

import sociolect
from sociolect import SociolectError, read_corpus, tag
from sociolect.corpora.corpus import confidences_and_guesses
from sociolect.corpora.languages import switch_labels
from sociolect.packaged import locate
from sociolect.runs.recipes import read_recipe
from sociolect.tagging.encoding import encode
from sociolect.tagging.frequencies import estimate_frequencies, public_frequencies
from sociolect.tagging.hmm import START, default_transitions, forward_backward
from sociolect.tagging.scores import score_tags
from sociolect.tagging.spelling import SpellingModel
from sociolect.tagging.tag_origins import without_tags
from sociolect.tagging.tagger import Tagger
from tests.builders import LANGUAGES, conversation, lines, rows
from tests.test_init import follow
from tests.test_recipes import TINY
from tests.transcripts import eaf

MIXED = ["I told her that no one came, pero no me dijo nada.", "We saw Pedro in Miami, =today"]


def talk(*texts, name="a"):
    return pd.DataFrame({"conversation": name, "speaker": "A", "text": texts})


def tags_of(corpus):
    return list(corpus.to_pandas("words")["language"])


@given(st.lists(st.integers(0, 3), max_size=3), st.integers(0, 9))
def test_smoothing_equals_a_sum_over_every_path(later, seed):
    gaps, steps = np.array([START, *later]), default_transitions(2)
    likelihoods = np.random.default_rng(seed).random((len(gaps), 6))
    chances, taken = np.zeros_like(likelihoods), np.zeros_like(steps)
    for path in product(range(6), repeat=len(gaps)):
        moves = list(zip(gaps, (0, *path), path, strict=False))
        weight = np.prod([steps[m] * likelihoods[n, m[2]] for n, m in enumerate(moves)])
        chances[range(len(gaps)), path] += weight
        for move in moves:
            taken[move] += weight * (move[0] != START)
    found = forward_backward(likelihoods, gaps, steps)
    assert np.allclose(found.state_probabilities, chances / chances[0].sum())
    assert np.allclose(found.transition_counts, taken / chances[0].sum())


def test_chances_add_up_to_one():
    assert np.allclose(default_transitions(4).sum(axis=-1), 1)
    spelling = SpellingModel(["ab", "abba", "b"] * 200)
    words = ("".join(word) for size in range(12) for word in product("ab", repeat=size))
    assert 0.99 < sum(np.exp(spelling.log_probability(word)) for word in words) <= 1


@given(lines, st.randoms())
def test_the_scores_follow_the_switch_tasks_rule(spoken, chance):
    key = conversation(*spoken)
    names = [*LANGUAGES, "eng&spa"]
    said = (
        replace(u, languages=tuple(chance.choices(names, k=len(u.words)))) for u in key.utterances
    )
    guessed = replace(key, utterances=tuple(said))
    true, found = (2 * switch_labels(one, LANGUAGES) for one in (key, guessed))
    scores = score_tags([key] * 2, [guessed] * 2, LANGUAGES)
    assert scores.get("switch_f1") == (pytest.approx(f1_score(true, found)) if any(true) else None)
    both = zip(
        *([t for u in one.utterances for t in u.languages] for one in (key, guessed)), strict=True
    )
    right = [ours == theirs for ours, theirs in both if ours in LANGUAGES]
    assert scores.get("accuracy") == (pytest.approx(np.mean(right)) if right else None)


@pytest.mark.parametrize("languages", [("eng", "spa"), ("EN", "es-MX"), ("English", "Spanish")])
def test_context_settles_a_word_of_both_languages_and_names_are_shared(tmp_path, languages):
    table = rows(tag(talk(*MIXED), languages).save(tmp_path / "tags.csv"))
    first, second, shared = *languages, "&".join(languages)
    assert [row["language"] for row in table] == [
        *[first] * 7 + [second] * 5,
        *[first, first, shared, first, shared, first],
    ]
    assert table[-1]["word"] == "'=today" and table[0]["context"].endswith("no me dijo nada")
    assert all((float(row["confidence"]) < 0.9) == bool(row["doubtful"]) for row in table)


def test_three_languages_and_unspaced_chinese():
    corpus = tag(
        talk("我今天要去meeting然后回家", "das weiß ich nicht, really"), ["cmn", "en", "ger"]
    )
    assert tags_of(corpus) == [*["cmn"] * 4, "en", "cmn", "cmn", *["ger"] * 4, "en"]


def made_up(seed, size):
    """Talk in two made-up languages that differ in their letters, with a word's tag beside it."""
    chance, found, language = random.Random(seed), [], "qaa"
    letters = {"qaa": ("ptkm", "ai"), "qab": ("bdgm", "ao")}
    for place in range(size):
        language = chance.choice(list(letters)) if chance.random() < 0.2 else language
        word = "".join(chance.choice(own) for own in letters[language] * 3)
        found.append((f"{seed}-{place // 100}", "AB"[place // 10 % 2], word, language))
    return pd.DataFrame(found, columns=["conversation", "speaker", "word", "language"])


@pytest.mark.parametrize("kind", ["tagged", "named", "list", "text", "counts", "memory"])
def test_languages_with_no_frequencies_are_learnt(tmp_path, kind):
    lesson, key = made_up(1, 600), made_up(2, 300)
    words = {name: list(own["word"]) for name, own in lesson.groupby("language")}
    for name, own in words.items():
        text = {"text": " ".join(own), "counts": "word,count\n" + ",3\n".join([*own, ""])}
        (tmp_path / f"{name}.txt").write_text(text.get(kind, "\n".join(own)))
    lesson.drop_duplicates("word")[["word", "language"]].to_csv(tmp_path / "list.csv", index=False)
    sources = {"tagged": lesson, "list": tmp_path / "list.csv", "memory": words}
    sources["named"] = [f"{name}={tmp_path / name}.txt" for name in words]
    source = sources.get(kind, sorted(tmp_path.glob("*.txt")))
    corpus = tag(key.drop(columns="language"), list(words), source)
    assert (key["language"] == tags_of(corpus)).mean() > 0.97
    assert corpus.scores.get("accuracy", 0) > 0.97 if kind == "tagged" else not corpus.scores


def test_cross_validation_cannot_score_by_memory():
    lesson = made_up(1, 1000)
    lesson["language"] = lesson["language"].sample(frac=1, random_state=0).to_numpy()
    assert tag(lesson, ["qaa", "qab"]).scores["accuracy"] < 0.6
    few = tag(made_up(1, 100), ["qaa", "qab"])
    assert "one conversation" in few.warnings[0] and "too few" in few.warnings[1]


@pytest.mark.parametrize(
    ("languages", "lesson", "message"),
    [
        (["eng", "en"], None, "2 to 8 different"),
        (["fy", "nl"], None, '"fy" has no public word frequencies.*--learn-from'),
        (["cym", "eng"], made_up(1, 50), "no word tagged cym or eng.*tags are qa"),
        (["cym", "eng"], {"spa": ["hola"]}, '"spa" is none of the languages'),
        (["cym", "eng"], "absent.txt", "no such file"),
    ],
)
def test_what_cant_be_tagged_is_refused(languages, lesson, message):
    with pytest.raises(SociolectError, match=message):
        tag(talk("hello"), languages, lesson)


def test_talk_in_another_language_gets_a_warning():
    assert "new to the tagger" in tag(talk("мы были дома", "so"), LANGUAGES).warnings[1]
    assert len(tag(talk(*MIXED), LANGUAGES).warnings) == 1


def test_a_chat_file_is_tagged_if_it_marks_no_word(chat):
    path = chat("*AAA:\tI said que no tengo nada .")
    assert tags_of(tag(path, LANGUAGES)) == ["eng"] * 2 + ["spa"] * 4
    chat("*AAA:\tthe casa@s .", name="z")
    assert tags_of(tag(path.parent, LANGUAGES)) == ["eng"] * 2 + ["spa"] * 4 + ["eng", "spa"]


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_corrections_are_kept_and_learnt_from_and_never_written_over(cli, refused, ending):
    texts = ["we went to the mall", "fuimos al mall con ella", "=sum @ana"] * 6
    every = pd.concat([talk(*texts, name=name) for name in ("one", "two", "three")])
    every.assign(gender="F").to_csv("talk.csv", index=False)
    first, command = f"first.{ending}", ["tag", "talk.csv", "--languages", *LANGUAGES, "--out"]
    assert "model-labelled" in cli(*command, first).out
    cli(*command, first)  # it holds nothing of hers yet
    load = pd.read_csv if ending == "csv" else pd.read_excel
    table = load(first, dtype={"checked": str})
    assert "eng&spa" not in set(table[table.word == "mall"].language)
    table.loc[(table.conversation == "one") & (table.word == "mall"), "language"] = "eng&spa"
    table = table.sort_values("confidence")
    getattr(table, "to_csv" if ending == "csv" else "to_excel")(first, index=False)
    saved = Path(first).read_bytes()

    assert "would be lost" in refused(*command, first)
    assert "is being read" in refused(*command, first, "--learn-from", first)
    assert Path(first).read_bytes() == saved
    printed = cli(*command, "second.csv", "--learn-from", first)
    assert "Cross-validated" not in printed.out and "in one are kept, but not" in printed.err
    cli("tag", first, *command[2:], "third.csv")
    for name in ("second.csv", "third.csv"):
        corpus = read_corpus(name)
        words = corpus.to_pandas("words")
        assert set(words.query("word == 'mall' and conversation == 'one'").language) == {"eng&spa"}
        assert set(words[words.guess == ""].word) == {"mall"} and "=sum" in set(words.word)
        assert corpus.conversations["two"].speakers["A"].attributes == {"gender": "female"}


def test_a_checked_conversation_counts_as_hers(tmp_path):
    table = pd.read_csv(tag(talk(*MIXED), LANGUAGES).save(tmp_path / "tags.csv"))
    assert "model's own guess" in tag(talk("hola", name="b"), LANGUAGES, table).warnings[1]
    table["checked"] = ["yes"] + [""] * (len(table) - 1)
    assert tag(table, LANGUAGES).counts()["words with your own tag"] == len(table)


@pytest.mark.slow
@pytest.mark.long
def test_untagged_elan_files_become_a_model_that_says_whose_tags_it_had(cli, sample):
    Path("talk").mkdir()
    for name, own in sample.items():
        spans = {code: [] for code in own.speakers}
        for u in own.utterances:
            spans[u.speaker].append((u.number, u.number + 1, f"{', '.join(u.words)}."))
        Path(f"talk/{name}.eaf").write_text(eaf(spans), "utf-8")
    printed = cli("init", "talk").out
    assert "--languages en es" in printed or "--languages es en" in printed
    assert follow(cli, printed) == ["variable", "tag", "init"]
    tagged = list(read_corpus("talk-tags.csv").conversations.values())
    assert score_tags(list(sample.values()), tagged, LANGUAGES)["accuracy"] > 0.97

    fitted = cli("fit", "--config", "talk-tags-switch.yaml", *TINY, "--trainer.max_steps=2")
    run = sociolect.open_run("runs/talk-tags-switch/version_0")
    (warning,) = run.test().warnings
    assert "model-labelled" in warning and warning in fitted.err
    assert json.loads((run.folder / "metrics.json").read_bytes())["warnings"] == [warning]
    assert "model-labelled" in Path(sociolect.write_report(run)).read_text("utf-8")
    assert warning in (run.export("mine") / "README.md").read_text("utf-8")
    assert warning in cli("corpus", "talk-tags.csv").out

    punctuated, plain = (run.predict(f) for f in ("talk/madeup01.eaf", "sample/chat/madeup01.cha"))
    assert punctuated[["word", "probability"]].equals(plain[["word", "probability"]])


@pytest.mark.long
def test_miami_is_tagged_well_with_no_training_and_better_with_some(data):
    miami = read_corpus(data("miami/chat")).conversations
    split = read_recipe("configs/codeswitch/miami.yaml")["data"]["init_args"]["split"]
    key = [miami[name] for name in split["test"]]
    train = [one for name, one in miami.items() if name not in split["test"] + split["val"]]
    known = {name: [public_frequencies(name)] for name in LANGUAGES}
    plain, taught = (
        score_tags(key, Tagger(LANGUAGES, known, own).tag(list(map(without_tags, key))), LANGUAGES)
        for own in ([], train)
    )
    assert plain["switches"] == 2312 and plain["accuracy"] >= 0.99
    assert plain["switch_f1"] >= 0.82 and taught["switch_f1"] >= 0.88

    guessed = Tagger(LANGUAGES, known).tag(list(map(without_tags, key)))
    wrong = encode(guessed, LANGUAGES).labels != encode(key, LANGUAGES).labels
    risk = 1 - np.array([sure for sure, _ in confidences_and_guesses(guessed)])
    assert wrong[np.argsort(-risk)[: len(risk) // 20]].sum() >= 0.7 * wrong.sum()
    assert 1 / 1.5 < risk.mean() / wrong.mean() < 1.5


def test_a_lesson_need_not_be_in_the_corpuss_format(tmp_path):
    (tmp_path / "a.eaf").write_text(eaf({"A": [(0, 1, "el pan today")]}))
    corpus = tag(tmp_path / "a.eaf", LANGUAGES, "sample/chat", format="elan", tiers=["A"])
    assert tags_of(corpus) == ["spa", "spa", "eng"] and corpus.scores["conversations"] == 30


def test_only_a_marked_chat_file_is_a_persons(tmp_path):
    for number, file in enumerate(sorted(locate("sample/chat").iterdir())[:6]):
        text = file.read_text("utf-8")
        bare = re.sub(r"@s(:\S+)?(?=\s)|\[- \w+] ", "", text)
        (tmp_path / file.name).write_text(bare if number else text, "utf-8")
    corpus = tag(tmp_path, LANGUAGES)
    words = corpus.to_pandas("words")
    assert set(words[words.guess == ""].conversation) == {"madeup01"}
    assert corpus.scores["conversations"] == 1
    assert "model-labelled" in sociolect.describe(corpus).warnings[0]
    assert 0 < corpus.errors_in_doubtful() < 1


def test_spelling_is_learnt_from_all_of_a_long_word_list_in_any_order():
    dictionary = ["".join(letters) for letters in product("abcdefghijklm", repeat=4)]
    sample = estimate_frequencies(Counter(dictionary)).commonest_words()
    assert len(sample) < len(dictionary)
    assert {word[0] for word in sample} == set("abcdefghijklm")
    assert sample == estimate_frequencies(Counter(reversed(dictionary))).commonest_words()


def test_a_word_lists_language_is_told_from_its_words_or_asked_for(tmp_path):
    utterances = pd.DataFrame({"speaker": ["A", "B"], "text": ["we saw the zorblat", "zorblat"]})
    word_list = tmp_path / "list.txt"

    def tag_of_the_new_word(words):
        word_list.write_text("\n".join([*words.split(), "zorblat"]), "utf-8")
        tagged = tag(utterances, ["eng", "spa"], learn_from=[word_list])
        return tagged.to_pandas("words")["language"].iloc[-1]

    assert tag_of_the_new_word("perro gato ventana cocina hermano siempre trabajo") == "spa"
    assert tag_of_the_new_word("neighbor thirsty wardrobe whisper borrowed drawer") == "eng"
    with pytest.raises(SociolectError, match=r"which language is .*list\.txt in"):
        tag_of_the_new_word("qqq xxq")
