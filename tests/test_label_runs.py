"""All that a run can do, with a label model."""

import json
import shutil
from collections import Counter
from pathlib import Path
from random import Random

import pandas as pd
import pytest
import torch
from lightning import Trainer
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

import sociolect
from datamodules import LabelWindows
from lightning_modules import LabelPredictor
from sociolect.packaged import locate
from tests.builders import rows
from tests.models import TINY

pytestmark = pytest.mark.slow

RECIPE = "configs/labels/sample.yaml"


@pytest.fixture
def run(demo, cli):
    return sociolect.open_run(shutil.copytree(demo[0] / "labels/version_0", "run"))


def test_a_test_has_the_files_scores_and_both_baselines(run):
    table, scores = pd.read_csv("run/predictions.csv"), run.metrics["test"]
    assert scores["accuracy"] == pytest.approx(accuracy_score(table["label"], table["predicted"]))
    assert scores["f1"] == pytest.approx(
        f1_score(table["label"], table["predicted"], average="macro")
    )
    assert scores["commonest_accuracy"] == pytest.approx((table["label"] == "statement").mean())
    # Only the prompt tells what "right" is, and the linear model reads none.
    assert scores["accuracy"] > scores["linear_accuracy"] > 0.85 and "auc" not in scores
    confusion = pd.read_csv("run/tables/confusion.csv", index_col=0).stack()
    assert confusion[confusion > 0].to_dict() == Counter(
        zip(table["label"], table["predicted"], strict=True)
    )
    gender = pd.read_csv(locate("sample/acts.csv")).groupby("speaker")["gender"].first()
    right = (table["label"] == table["predicted"]).groupby(table["speaker"].map(gender)).mean()
    groups = pd.read_csv("run/tables/groups.csv", index_col=[0, 1])
    assert groups.loc["gender", "accuracy"].to_dict() == pytest.approx(right.to_dict())


def test_predict_fills_a_sheet_whose_labels_stay_a_models_until_corrected(run, cli):
    sheet = Path(cli("predict", "--config", "run").out.split()[-1])
    table, corpus = pd.read_csv(sheet), pd.read_csv(locate("sample/acts.csv"))
    coded = corpus["act"].notna()
    assert table["act"][coded].equals(corpus["act"][coded]) and table["act"].notna().all()
    assert table["act_by_model"].notna().equals(~coded) and table["confidence"].between(0, 1).all()

    table.loc[26, "act"] = "thanks"
    table.to_csv("mine.csv", sep=";", index=False)
    given, marked = ("sample/acts.csv", "--codes", "mine.csv"), "A model gave 239 labels of act"
    assert marked in "".join(cli("corpus", *given, "--words", "words.csv"))
    assert marked in "".join(cli("corpus", "words.csv"))
    found = sociolect.variable(
        given[0],
        codes="mine.csv",
        annotation="act",
        variants=["asks=question", "statement"],
        formula="variant ~ (1 | speaker)",
    )
    assert any(marked in text for text in found.warnings)
    assert (
        found.tokens["variant_by_model"].count()
        == table["act"][~coded].isin(["question", "statement"]).sum()
    )

    data = LabelWindows(corpus=given[0], codes="mine.csv", label="act")
    data.setup("test")
    assert len(data.task.items) == coded.sum() + 1
    assert "239 labels of act were model-labelled" in data.warnings("test")[0]


def test_an_export_predicts_and_explains_as_its_run_does(run, cli, refused):
    talk = (
        pd.read_csv(locate("sample/acts.csv"))
        .query("conversation == 'madeup01'")
        .drop(columns="act")
    )
    talk.to_csv("new.csv", index=False)
    ours, theirs = run.predict(talk), sociolect.open_run(run.export("mine")).predict(talk)
    pd.testing.assert_frame_equal(ours, theirs)
    assert "madeup" not in Path("mine/export.json").read_text()

    row = ours[ours["text"] == "right."].iloc[0]
    found = run.explain(talk, row)
    assert (found.predicted, found.probability) == (
        row["predicted"],
        pytest.approx(row["confidence"]),
    )
    assert repr(found) in cli("explain", "mine", "new.csv", "--at", row["utterance"]).out
    assert "has no utterance" in refused("explain", "mine", "new.csv", "--at", 99)


@pytest.mark.long
def test_a_new_fit_takes_the_encoder_for_other_classes_and_words_are_compared(run, cli):
    given = {
        "data.corpus": "sample/fillers.csv",
        "data.label": "variant",
        "data.variants": ["um", "uh"],
    }
    start = {"init_from": run, "model.learning_rate": 0, "model.weight_decay": 0}
    first, second = (
        sociolect.fit(RECIPE, given, TINY, own) for own in (start, {"data.prompt": None})
    )
    torch.testing.assert_close(*(own.model.network.encoder.state_dict() for own in (first, run)))
    aucs = []
    for own in (first, second):
        table = (scores := own.test()).predictions
        aucs.append(roc_auc_score(table["label"] == "um", table["probability"]))
        assert scores["auc"] == pytest.approx(aucs[-1]) and table["word"].equals(table["label"])
    compared = sociolect.compare(first, second)
    assert compared.loc["auc", "difference"] == pytest.approx(aucs[0] - aucs[1])
    assert compared.attrs["resampled"] == "12 speakers"
    assert first.explain("sample/fillers.csv", table.iloc[3]).label == table["label"][3]


def planted(follows):
    """Talk whose label of three follows the speaker's town, or one word, nine times in ten."""
    random, table = Random(0), []
    words, towns, cues = (
        ["we", "found", "the", "bread", "at", "home", "again"],
        ["x", "y", "z"],
        ["keys", "shoes", "book"],
    )
    for number in range(900):
        person, cue = number // 20 * 2 + number % 2, random.randrange(3)
        text = random.choices(words, k=11)
        text[random.choice([0, 10])] = cues[cue]
        kind = (
            (person % 3 if follows == "town" else cue)
            if random.random() < 0.9
            else random.randrange(3)
        )
        facts = {
            "town": towns[person % 3],
            "age": 20 + person * 7 % 50,
            "gender": "fm"[person // 3 % 2],
        }
        table.append(
            {
                "conversation": number // 20,
                "speaker": f"P{person}",
                "text": " ".join(text),
                "kind": "abc"[kind],
                **facts,
            }
        )
    return pd.DataFrame(table), cues


@pytest.mark.parametrize("follows", ["town", "word"])
def test_lil_finds_the_attribute_or_the_word_that_a_label_follows(cli, follows):
    table, cues = planted(follows)
    given = {
        "data.corpus": table,
        "data.label": "kind",
        "data.context": 0,
    }
    scores = sociolect.fit(RECIPE, given, {"trainer.max_epochs": 6}).test()
    assert scores["accuracy"] > 0.85
    found = []
    for line in (scores.folder / "phrases.jsonl").read_text().splitlines():
        top = min(
            json.loads(line)["phrases"],
            key=lambda one: (one["relevance"] >= 0, -abs(one["relevance"])),
        )
        found.append(
            top.get("attribute") == "town"
            if follows == "town"
            else not {*top["text"].split()}.isdisjoint(cues)
        )
    assert sum(found) > 0.5 * len(found)  # of 10 phrases, one has it
    falls = scores.tables["attributes"].set_index("attribute")
    assert falls.index[falls["p"] < 0.05].tolist() == ["town"] * (follows == "town")


def test_a_study_pools_the_folds_of_a_label(cli):
    pd.read_csv(locate("sample/acts.csv"))[:600].to_csv("few.csv", index=False)
    Path("study.yaml").write_text(
        f"recipe: {RECIPE} --data.corpus=few.csv --data.folds=3 --trainer.max_steps=4\n"
        "seeds: 1\nevaluate: [test]\n"
    )
    assert "has a test accuracy of" in cli("study", "--config", "study.yaml").out
    held = pd.concat(map(pd.read_csv, Path("runs").glob("studies/*/runs/*/*/*/predictions.csv")))
    assert len(held) == 520
    pooled = rows(Path("runs/studies/study/tables/pooled.csv").absolute())[0]
    assert float(pooled["pooled"]) == pytest.approx(
        100 * (held["label"] == held["predicted"]).mean()
    )


def test_a_plain_trainer_fits_and_predicts_and_phrases_are_compared(run, cli):
    model = LabelPredictor("sample/speller", pretrained=False)
    trainer = Trainer(max_steps=1, logger=False, enable_progress_bar=False, num_sanity_val_steps=0)
    trainer.fit(model, LabelWindows(corpus="sample/acts.csv", label="act"))
    trainer.save_checkpoint("plain.ckpt")
    assert len(sociolect.open_run("plain.ckpt").predict("sample/chat/madeup01.cha")) == 40

    files = {"files": [str(run.validate().folder / "phrases.jsonl")]}
    again = run.validate(
        {"trainer.callbacks": [{"class_path": "callbacks.PhraseAgreement", "init_args": files}]}
    )
    assert again["agreement_singles"] == 1 > again["agreement_singles_chance"]


def test_a_switch_recipe_says_where_labels_are(refused):
    assert RECIPE in refused(
        "fit", "--config", "configs/codeswitch/sample.yaml", "--data.label=act"
    )
