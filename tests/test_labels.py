"""Any label: its items, its split and its scores. Nothing here trains a network."""

from collections import Counter
from random import Random

import numpy as np
import pandas as pd
import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from transformers import AutoTokenizer

import sociolect
from benchmarks.labels import (
    CLASSES,
    LabelWorld,
    label_claim_rates,
    label_claims,
    make_labelled_corpus,
)
from datamodules import LabelWindows, SwitchWindows
from sociolect import SociolectError
from sociolect.labels.rows import as_corpus
from sociolect.labels.scores import label_scorer
from sociolect.labels.split import SplitSettings, TrainedModel
from sociolect.labels.task import LabelTask
from sociolect.labels.windows import text_pair
from sociolect.packaged import locate
from sociolect.prediction.prompts import Attribute
from sociolect.prediction.scores import PredictionTable
from sociolect.prediction.windows import phrase_text, without_phrase
from sociolect.splits.assignment import Fold
from sociolect.splits.record import TrainingCorpusRecord

ACTS = pd.read_csv(locate("sample/acts.csv"), keep_default_na=False)


def data_of(corpus=ACTS, label="act", stage="fit", **settings):
    data = LabelWindows(corpus=corpus, label=label, **settings)
    data.setup(stage)
    return data


def windows_of(data):
    tokenizer = AutoTokenizer.from_pretrained(locate("sample/speller"), model_max_length=256)
    return data.make_windows_and_encoder(tokenizer, data.conversations)


def people_in(task):
    return [{item.speaker for item in task.items_in(part)} for part in ("train", "val", "test")]


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 4), min_size=1, max_size=30), st.data())
def test_a_resample_scores_as_scikit_learn_does_on_its_rows(rows, data):
    label, predicted, cluster, sureness = np.array(rows).T
    table = PredictionTable(
        label=label, predicted=predicted, cluster=cluster, positive=0, probability=sureness
    )
    scorer, sizes = label_scorer(table), table.count()
    copies = data.draw(
        st.lists(st.integers(0, 2), min_size=len(sizes), max_size=len(sizes)).filter(any)
    )
    kept = np.repeat(
        np.arange(len(rows)), np.array(copies)[np.unique(cluster, return_inverse=True)[1]]
    )
    scores = {name: own[0] for name, own in scorer(np.array([copies], float)).items()}
    label, predicted, sureness = label[kept], predicted[kept], sureness[kept]
    assert scores["accuracy"] == pytest.approx(accuracy_score(label, predicted))
    assert scores["f1"] == pytest.approx(f1_score(label, predicted, average="macro"))
    assert scores["weighted_f1"] == pytest.approx(f1_score(label, predicted, average="weighted"))
    auc = roc_auc_score(label == 0, sureness) if len({*(label == 0)}) == 2 else np.nan
    assert scores["auc"] == pytest.approx(auc, nan_ok=True)


def test_an_utterance_is_read_with_its_punctuation_and_unlabelled_rows_are_context():
    table = ACTS.assign(act=ACTS["act"].where(ACTS.index % 2 == 1, "").str.upper())
    data = data_of(table, prompt="list", context_words=2, min_count=30)
    assert len(data.task.items) == (table["act"] != "").sum()
    counts = table["act"].replace("", None).value_counts()
    assert data.classes.names == [*counts.index[counts >= 30], "(other)"]
    assert data.about("test").figures["pooled labels"] == counts[counts < 30].sum() > 0

    (windows, encoder), item = windows_of(data), data.task.items[0]
    earlier, own = table.iloc[0], table.iloc[1]
    window = windows[item]
    assert window.dialogue.text == f"B: {' '.join(earlier.text.split()[-2:])} A: {own.text}"
    assert window.prompt.text.startswith("A is ") and own.speaker not in window.prompt.text
    assert window.prompt.phrases[0].speaker == own.speaker

    context = f"B: {' '.join(earlier.text.split()[-2:])}"
    assert text_pair(window) == (own.text, f"{context} {window.prompt.text}")
    assert text_pair(without_phrase(window, window.dialogue.phrases[0])) == (
        own.text,
        f"B: {window.prompt.text}",
    )
    batch = encoder.collate([window])
    assert len(batch.phrases[0]) == len(window.prompt.phrases + window.dialogue.phrases)
    for phrase, mask in zip(batch.phrases[0], batch.phrase_mask[0], strict=True):
        alone = encoder.tokenizer(phrase_text(window, phrase), add_special_tokens=False)
        assert batch.tokens[0, mask].tolist() == alone["input_ids"]


@pytest.mark.parametrize("as_text_pair", [True, False])
@pytest.mark.parametrize("settings", [{"context": 0}, {"context": 3, "prompt": "list"}])
def test_windows_that_are_measured_together_have_their_encoded_lengths(settings, as_text_pair):
    data = data_of(max_tokens=38, **settings)
    data.as_text_pair = as_text_pair
    windows, encoder = windows_of(data)
    some_windows = [windows[item] for item in data.task.items[:80]]
    lengths = [len(encoder.encode(window).tokens) for window in some_windows]
    assert encoder.count_tokens(some_windows) == lengths
    assert min(lengths) < 38 and (max(lengths) == 38) == ("prompt" in settings)


def test_for_a_word_nothing_from_it_on_is_read_and_a_sheets_corrections_hold():
    found = sociolect.variable(
        "sample/fillers.csv", variants=["um", "uh"], formula="variant ~ (1 | speaker)"
    )
    sheet = found.tokens.assign(exclude=["unclear" if n < 5 else "" for n in range(3600)])
    flipped = {"um": "uh", "uh": "um"}[sheet.loc[5, "variant"]]
    sheet.loc[5, "variant"] = flipped
    by_sheet = data_of("sample/fillers.csv", "variant", codes=sheet, context=0)
    both = data_of("sample/fillers.csv", "variant", codes=sheet, variants=["um", "uh"])
    for data in (by_sheet, both):
        items = data.task.items
        assert [one.words + 1 for one in items] == sheet["position"][5:].tolist()
        assert items[0].value == flipped and data.classes.of_words
    windows, _ = windows_of(by_sheet)
    assert not {word for one in items for word in windows[one].dialogue.text.split()} & {"um", "uh"}
    without_sheet = LabelWindows(
        corpus="sample/fillers.csv", label="variant", variants=["um", "uh"]
    )
    assert both.fingerprint != without_sheet.fingerprint


@pytest.mark.parametrize(
    ("label", "changes", "message"),
    [
        ("gender", {}, '"gender" is a fact about a person'),
        ("Partner Age", {}, '"partner_age" is a fact about a person'),
        ("speaker", {}, '"speaker" is a fact about a person'),
        ("akt", {}, 'no annotation is named "akt". The corpus has: act.'),
        ("act", {"min_count": 9999}, "needs two classes"),
        ("act", {"variants": ["a", "b"]}, "set them to null"),
        ("act", {"folds": 61}, "takes 61 different speakers or conversations"),
    ],
)
def test_a_label_that_cant_be_learnt_is_refused(label, changes, message):
    with pytest.raises(SociolectError, match=message):
        data_of(label=label, **changes)


def test_an_attribute_is_refused_under_another_name_too():
    sheet = sociolect.read_corpus(ACTS).to_pandas()[["conversation", "utterance", "text"]]
    sheet["style"] = ACTS["gender"].map({"female": "soft", "male": "loud"})
    for settings in ({}, {"prompt": "list", "leave_out": ["gender"]}):
        with pytest.raises(SociolectError, match="is a fact about a person"):
            data_of(label="style", codes=sheet, **settings)
    assert data_of(label="style", codes=sheet, prompt="list").classes  # it guesses nothing


@pytest.mark.parametrize(
    ("world", "by"),
    [
        (LabelWorld(people=40), "by person"),
        (LabelWorld(people=40, rounds=1), "by person and conversation"),
        (LabelWorld(people=4, rounds=8), "by conversation"),
    ],
)
def test_folds_test_each_label_once_and_hold_out_people_where_they_can(world, by):
    talks, items = make_labelled_corpus(world, 0)
    folds = [SplitSettings(fold=Fold(5, number)) for number in range(5)]
    tasks = [LabelTask(talks, items, CLASSES, settings) for settings in folds]
    assert Counter(item for task in tasks for item in task.required_items_in("test")) == Counter(
        items
    )
    for task in (*tasks, LabelTask(talks, items, CLASSES)):
        train, val, test = people_in(task)
        assert task.split_method == by and bool(train & (val | test)) == (by == "by conversation")
        assert any("speakers too" in text for text in task.warnings("test")) == bool(train & test)


def test_prompts_change_no_split_and_conversations_can_be_held_out_instead():
    assert data_of().split_table() == data_of(prompt="partner").split_table()
    for settings in ({"hold_out": "conversations"}, {"split": {"test": ["madeup01", "madeup02"]}}):
        table = pd.DataFrame(data_of(**settings).split_table())
        assert table.groupby("conversation")["part"].nunique().max() == 1
        assert table["part"].nunique() == 3


def test_a_model_is_never_scored_on_what_it_learnt_under_other_names_or_in_a_copy():
    first = data_of()
    learnt = people_in(first.task)[0]
    order = Random(0).sample(sorted({*ACTS["speaker"]}), 60)
    new = {old: f"Q{number}" for number, old in enumerate(order)}
    renamed = ACTS.assign(speaker=ACTS["speaker"].map(new), conversation=ACTS["conversation"] + "b")
    for meet in ("load_state_dict", "start_from"):
        later = LabelWindows(corpus=renamed, label="act")
        getattr(later, meet)(first.exported_state())
        later.setup("test")
        assert people_in(later.task)[0] == {new[person] for person in learnt}
    assert "P01" not in repr(first.exported_state())

    talks, items = make_labelled_corpus(LabelWorld(people=40), 0)
    task = LabelTask(talks, items, CLASSES, SplitSettings(fold=Fold(5, 0)))
    model = TrainedModel(task.build_training_record(TrainingCorpusRecord()), fold=Fold(5, 0))
    with pytest.raises(SociolectError, match="one that the model was trained on"):
        LabelTask(talks, items, CLASSES, SplitSettings(fold=Fold(5, 2)), model)

    copy = ACTS[ACTS["conversation"] <= "madeup03"]
    copy = copy.assign(conversation=copy["conversation"] + "b", speaker=copy["speaker"] + "b")
    table = pd.DataFrame(data_of(pd.concat([ACTS, copy])).split_table())
    copied = table[table["conversation"] < "madeup04"]
    assert copied.groupby(copied["conversation"].str[:8])["part"].nunique().max() == 1


def test_no_effect_is_claimed_of_talk_without_one_and_a_planted_one_is_found():
    assert label_claim_rates("30 people", 30).max() <= 0.1
    planted = label_claims(LabelWorld(people=300, rounds=1, gender_effect=3), 0)
    assert [claim for claim, made in planted.items() if not made] == ["rests on town"]


def test_only_a_persons_attributes_go_into_a_prompt_and_names_can_be_asked_for():
    number = ACTS["conversation"].rank(method="dense").astype(int)
    first_speaker = ACTS.groupby("conversation")["speaker"].transform("first")
    table = ACTS.assign(episode=number % 3, mood=(number + (ACTS["speaker"] == first_speaker)) % 5)
    assert set(data_of(table, prompt="list").cuts) == {"age", "gender"}
    assert "episode" in data_of(table, prompt="list", attributes={"episode": Attribute()}).cuts

    table = table.drop(columns=["age", "gender"])
    with pytest.raises(SociolectError, match=r"no attribute of a person.*speaker: \{role: noun"):
        data_of(table, prompt="list")
    data = data_of(table, prompt="list", attributes={"speaker": Attribute(role="noun")})
    item = data.task.items[0]
    assert windows_of(data)[0][item].prompt.text == f"A is {item.speaker}."


def test_a_switch_prompt_has_no_conversations_attribute_either():
    words = sociolect.read_corpus("sample/chat").to_pandas("words")
    episodes = words["conversation"].str[-1].astype(int) % 2
    data = SwitchWindows(corpus=words.assign(episode=episodes), prompt="list")
    data.setup("fit")
    assert "episode" not in data.cuts


def test_labels_that_differ_in_letter_case_are_two_classes():
    table = ACTS.replace({"act": {"question": "T", "answer": "t", "agreement": "S"}})
    classes = data_of(table, min_count=100).classes
    assert classes.class_index("T") != classes.class_index("t")
    assert classes.names[classes.class_index("Statement")] == "(other)"
    assert data_of().classes.class_index("Statement") == 0  # as another corpus may write it


def test_an_utterance_of_punctuation_keeps_its_label():
    table = ACTS.assign(text=ACTS["text"].mask(ACTS.index % 10 == 0, "?!"))
    assert len(data_of(table).task.items) == (ACTS["act"] != "").sum()


def scored_by(trained, corpus, **settings):
    data = LabelWindows(corpus=corpus, label="act", **settings)
    data.load_state_dict(trained.state_dict())
    data.setup("test")
    return {item.conversation for item in data.examples["test"]}


def test_a_run_keeps_the_test_that_it_took_from_training_when_its_corpus_grows():
    table = ACTS.assign(split=np.where(ACTS["conversation"] <= "madeup05", "dev", "train"))
    trained = data_of(table)
    new = table[:60].assign(conversation="a", split="train", text=table["text"][:60].values[::-1])
    tested = {item.conversation for item in trained.task.required_items_in("test")}
    assert scored_by(trained, pd.concat([new, table])) == tested


@pytest.mark.parametrize("folds", [None, 3])
def test_another_corpus_is_scored_on_its_test_part_or_else_whole(folds):
    trained = data_of(folds=folds)
    other = ACTS[ACTS["conversation"] <= "madeup06"]
    other = other.assign(
        conversation="new" + other["conversation"], text=other["text"].values[::-1]
    )
    first = other["conversation"] == "newmadeup01"
    for held_out, expected in (("test", {"newmadeup01"}), ("dev", set(other["conversation"]))):
        divided = other.assign(split=np.where(first, held_out, "train"))
        assert scored_by(trained, divided, folds=folds) == expected


def test_another_corpus_own_split_is_called_one_by_conversation_for_a_folds_model_too():
    trained = data_of(folds=3)
    other = ACTS.assign(
        conversation="new" + ACTS["conversation"],
        text=ACTS["text"].values[::-1],
        split=np.where(ACTS["conversation"] == "madeup01", "test", "train"),
    )
    data = LabelWindows(corpus=other, label="act", folds=3)
    data.load_state_dict(trained.state_dict())
    data.setup("test")
    assert {item.conversation for item in data.examples["test"]} == {"newmadeup01"}
    assert "by person" in trained.task.split_method and data.task.split_method == "by conversation"


def test_a_dataset_to_predict_keeps_the_names_of_its_class_labels():
    dataset = Dataset.from_dict({"text": ["so?", "yes."], "act": ["question", "answer"]})
    table, _ = as_corpus(dataset.class_encode_column("act"), None)
    assert table["act"].tolist() == ["question", "answer"]
