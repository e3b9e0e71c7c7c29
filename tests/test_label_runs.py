"""All that a run can do, with a label model."""

import json
import shutil
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
import torch
from datasets import Dataset
from lightning import Trainer
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from sklearn.utils import compute_class_weight
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

import sociolect
from datamodules import LabelWindows
from lightning_modules import LabelPredictor
from sociolect import Reading
from sociolect.corpora.reading import read_with_and_without_punctuation
from sociolect.labels.windows import text_pair
from sociolect.packaged import locate
from tests.builders import rows
from tests.models import TINY

pytestmark = pytest.mark.slow

RECIPE = "configs/labels/sample.yaml"
ACTS = pd.read_csv(locate("sample/acts.csv"))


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
        text = random.choices(words, k=random.randint(8, 14))
        text[random.choice([0, -1])] = cues[cue]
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
    validate_once = {"trainer.check_val_every_n_epoch": 6}
    scores = sociolect.fit(RECIPE, given, {"trainer.max_epochs": 6}, validate_once).test()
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
    assert sum(found) > 0.5 * len(found)  # of about 10 phrases, one has it
    falls = scores.tables["attributes"].set_index("attribute")
    assert falls.index[falls["p"] < 0.05].tolist() == ["town"] * (follows == "town")


def test_a_study_pools_the_folds_of_a_label(cli):
    pd.read_csv(locate("sample/acts.csv"))[:600].to_csv("few.csv", index=False)
    Path("study.yaml").write_text(
        f"recipe: {RECIPE} --data.corpus=few.csv --data.folds=3 --trainer.max_steps=4\n"
        "seeds: 1\nevaluate: [test]\n"
    )
    assert (
        "Over all the folds, the best test accuracy" in cli("study", "--config", "study.yaml").out
    )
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


def card_example(export):
    """Run the card's code for transformers, and return its names."""
    card = (export / "README.md").read_text("utf-8")
    code = card.split("### With transformers alone")[1].split("```")[1].removeprefix("python")
    exec(code.replace(f"OWNER/{export.name}", str(export)), names := {})
    return names


@pytest.mark.parametrize(
    "settings",
    [
        {"data.prompt": None, "data.context": 2, "data.max_tokens": 32, "model.faithful": False},
        {"data.prompt": "sentence"},
        {"data.prompt": None, "data.context": 0, "model.encoder": "roberta"},
        {"data.prompt": "list", "model.encoder": "distilbert"},
    ],
    ids=["truncated", "prompted", "roberta", "distilbert"],
)
def test_a_plain_pipeline_gives_an_exports_own_classes_and_probabilities(cli, settings):
    if architecture := settings.get("model.encoder"):
        sizes = {"vocab_size": 231, "hidden_size": 16, "num_hidden_layers": 1}
        config = AutoConfig.for_model(architecture, **sizes, num_attention_heads=2, pad_token_id=0)
        config.type_vocab_size = 1
        config.save_pretrained(architecture)
        AutoTokenizer.from_pretrained(locate("sample/speller")).save_pretrained(architecture)
    run = sociolect.fit(RECIPE, TINY, settings, {"data.corpus": ACTS[:600]})
    export = run.export("mine")
    for kind in (AutoModelForSequenceClassification, AutoModel):
        _, loading = kind.from_pretrained(export, output_loading_info=True)
        assert not loading["missing_keys"] and not loading["mismatched_keys"]
    names = card_example(export)
    assert {result["label"] for result in names["classify"]("so")[0]} == {*run.model.class_names}

    table = ACTS[:12].assign(text=ACTS["text"][:12] * 3)
    ours = run.predict(table)
    conversations, items = run.data.prediction_inputs(
        *read_with_and_without_punctuation(table, None, Reading(), True)
    )
    windows, encoder = run.data.make_windows_and_encoder(run.model.tokenizer, conversations)
    for item, (_, row) in zip(items, ours.iterrows(), strict=True):
        text, pair = text_pair(windows[item])
        assert text == row["text"]
        example = {"text": text, "text_pair": pair or None}
        for result in names["classify"](example, truncation=True, max_length=encoder.max_tokens):
            assert result["score"] == pytest.approx(row[f"probability_{result['label']}"], abs=1e-5)


def test_a_fit_matches_the_source_models_classes_by_name(run, caplog):
    common = ACTS.index[ACTS["act"] == "statement"]
    changed = ACTS.copy()
    changed.loc[common[:400], "act"] = "claim"
    changed.loc[changed["act"] == "answer", "act"] = "question"
    frozen = {"init_from": run, "model.learning_rate": 0, "model.weight_decay": 0}
    settings = {"data.corpus": changed, "data.speakers": None, "trainer.default_root_dir": "new"}
    second = sociolect.fit(frozen, settings, TINY)
    assert "new, and start untrained: claim" in caplog.text and "dropped: answer" in caplog.text
    old_names, new_names = run.model.class_names, second.model.class_names
    assert new_names[:2] != old_names[:2]
    before, after = (source.predict(ACTS[:40]) for source in (run, second))
    for table in (before, after):  # a ratio of two classes' probabilities ignores the others
        table["ratio"] = table["probability_statement"] / table["probability_agreement"]
    assert after["ratio"].tolist() == pytest.approx(before["ratio"].tolist(), rel=1e-2)


def test_another_corpus_is_scored_whole_but_for_what_was_learnt_and_with_baselines(run):
    parts = pd.read_csv("run/split.csv")
    learnt = parts[parts["part"] == "train"].iloc[0]
    again = ACTS[ACTS["conversation"] == learnt["conversation"]]
    again = again[again["speaker"] == learnt["speaker"]].assign(conversation="again")
    other = ACTS[:400].dropna(subset="act")
    other = other.assign(
        conversation="new" + other["conversation"],
        speaker="new" + other["speaker"],
        text=other["text"].sample(frac=1, random_state=0).tolist(),
    )
    quick = {"model.lil_examples": 0}
    for corpus in (pd.concat([other, again]), other.assign(split="test")):
        scores = run.test({"data.corpus": corpus}, quick)
        assert scores["examples"] == len(other)
        assert scores["commonest_accuracy"] == pytest.approx((other["act"] == "statement").mean())
        assert "linear_accuracy" in scores and "trained on" not in " ".join(scores.warnings)


def test_the_monitored_score_picks_the_checkpoint_and_leads_the_report(cli):
    settings = {"model.monitor": "weighted_f1", "model.lil_examples": 0, "data.corpus": ACTS[:600]}
    run = sociolect.fit(RECIPE, settings, {"trainer.max_epochs": 1})
    assert run.metrics["fit"]["score"] == run.metrics["fit"]["weighted_f1"]
    scores = run.test()
    table = scores.predictions
    weighted = f1_score(table["label"], table["predicted"], average="weighted")
    assert scores["weighted_f1"] == pytest.approx(weighted)
    assert f"weighted F1 is {weighted:.3f}" in sociolect.write_report(run).read_text("utf-8")
    with pytest.raises(sociolect.SociolectError, match="auc, which needs two classes"):
        sociolect.fit(RECIPE, {"model.monitor": "auc"})


def test_balanced_class_weights_are_scikit_learns_and_change_the_loss(cli):
    data = LabelWindows(corpus="sample/acts.csv", label="act")
    model = LabelPredictor(
        "sample/speller", pretrained=False, lil_weight=0, class_weight="balanced"
    )
    quiet = {"logger": False, "enable_progress_bar": False, "enable_checkpointing": False}
    Trainer(max_steps=1, limit_val_batches=0, **quiet).fit(model, data)
    labels = [item.label for item in data.examples["train"]]
    expected = compute_class_weight("balanced", classes=np.unique(labels), y=labels)
    assert model.loss_weights()[np.unique(labels)].tolist() == pytest.approx(expected)
    batch = next(iter(data.val_dataloader()))
    each = -model.eval()(batch).full.log_softmax(dim=-1)[range(len(batch.labels)), batch.labels]
    torch.testing.assert_close(
        model.loss(batch), (each * model.loss_weights()[batch.labels]).mean()
    )


def test_texts_and_rows_get_one_row_each_in_their_order(run):
    texts = ["did you find the keys?", "!!!", "right.", "", "Na.", *["we found it."] * 7]
    table = run.predict(texts)
    assert table["text"].fillna("").tolist() == texts
    probabilities = table.filter(like="probability_").drop(index=3)
    assert list(probabilities) == [f"probability_{name}" for name in run.model.class_names]
    assert probabilities.sum(axis=1).tolist() == pytest.approx([1] * 11, abs=1e-5)
    assert table["predicted"][0] == "question" and table.iloc[3].isna().all()

    # No row is another's context, so their order changes nothing.
    frame = pd.DataFrame({"Said": texts[::-1]}, index=list("abcdefghijkl"))
    backwards = run.predict(frame, columns={"text": "Said"})
    assert backwards.index.equals(frame.index)
    assert backwards["confidence"][::-1].tolist() == pytest.approx(
        table["confidence"].tolist(), abs=1e-5, nan_ok=True
    )
    explained = run.explain(texts, at=table.iloc[1])
    assert explained.probability == pytest.approx(table["confidence"][1], abs=1e-5)


def test_rows_whose_conversation_is_written_as_missing_are_predicted_alone(cli):
    run = sociolect.open_run(Path(__file__).with_name("fixtures") / "labels/export")
    texts = ["null", "None", "007", "we found it."]
    table = run.predict(pd.DataFrame({"conversation": "NA", "text": texts}))
    assert table["text"].tolist() == texts
    assert table["confidence"].tolist() == pytest.approx(run.predict(texts)["confidence"].tolist())


def test_the_rows_of_conversations_come_back_as_they_were_given(run):
    table = ACTS[:30].assign(utterance=ACTS[:30].groupby("conversation").cumcount() + 1)
    table.loc[4, "text"] = "!!!"
    shuffled = table.sample(frac=1, random_state=0)
    in_order, predictions = run.predict(table), run.predict(shuffled)
    assert predictions["text"].equals(shuffled["text"])
    pd.testing.assert_frame_equal(predictions.sort_index(), in_order)
    coded = sociolect.read_corpus(table.drop(columns="act"), codes=in_order).to_pandas()
    assert len(coded) == 29 and not any(name.startswith("probability") for name in coded)


def test_any_kind_of_table_is_predicted_and_its_rows_are_explained(run):
    texts = ["did you find the keys?", "we found it.", "right."]
    alone = run.predict(Dataset.from_dict({"text": texts}))
    odd = pd.DataFrame({"text": "so", "x": texts, "word": "a", "conversation": [None, 7, 8]})
    renamed = run.predict(odd, {"data.columns": {"text": "x"}})
    assert renamed["confidence"].tolist() == pytest.approx(alone["confidence"].tolist(), abs=1e-5)

    numbered = pd.DataFrame({"conversation": 1, "speaker": list("aba"), "text": texts})
    row = run.predict(numbered).iloc[2]
    assert run.explain(numbered, at=row).place == "1, utterance 3"
    with pytest.raises(sociolect.SociolectError, match="a list of texts"):
        run.predict({"text": texts})
