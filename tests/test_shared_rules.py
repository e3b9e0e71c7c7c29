"""Switches, labels and styles follow one rule for splits, clusters, people and reading."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import sociolect
from datamodules import LabelWindows
from sociolect.packaged import locate
from tests.builders import rows
from tests.models import TINY, TREES

ACTS = pd.read_csv(locate("sample/acts.csv"))
RECIPES = {"switch": "configs/codeswitch/sample.yaml", "label": "configs/labels/sample.yaml"}
BARE = {"model.lil_examples": 0, "data.baselines": False}


@pytest.mark.slow
@pytest.mark.usefixtures("short_sample")
def test_copies_are_one_cluster_in_test_compare_and_pooled_folds(cli):
    words = sociolect.read_corpus("sample/chat").to_pandas("words")
    words = words[words["conversation"] <= "madeup08"].drop(columns="person").assign(local_id="yes")
    held_out = words[words["conversation"] <= "madeup02"]
    copies = [held_out.assign(conversation=held_out["conversation"] + letter) for letter in "bcd"]
    pd.concat([words, *copies]).to_csv("words.csv", index=False)
    names = [f"madeup0{number}{letter}" for number in "12" for letter in ("", "b", "c", "d")]
    settings = {"data.corpus": "words.csv", "data.split": {"val": ["madeup03"], "test": names}}
    runs = [sociolect.fit(*TREES, settings, {"model.trees": trees}) for trees in (1, 20)]
    assert [run.test()["conversations"] for run in runs] == [2, 2]

    table = sociolect.compare(*runs)
    assert table.attrs["resampled"] == "2 conversations"
    assert table["p"].isna().all()

    # The second stands for a run from before predictions had clusters.
    file = runs[1].folder / "predictions.csv"
    pd.read_csv(file).drop(columns="cluster").to_csv(file, index=False)
    with pytest.raises(sociolect.SociolectError, match="Score both again"):
        sociolect.compare(*runs)

    Path("study.yaml").write_text(
        f"recipe: {TREES[0]} --data.corpus=words.csv --data.split=null --data.folds=3 "
        "--model.trees=1 --trainer.callbacks=callbacks.SwitchWriter\nseeds: 1\nevaluate: [test]"
    )
    cli("study", "--config", "study.yaml", "--out=out")
    assert {row["conversations"] for row in rows("out/tables/pooled.csv")} == {"8"}


@pytest.mark.slow
def test_a_generators_copies_are_one_cluster(cli):
    replies = pd.read_csv(locate("sample/replies.csv"))[:2100]  # 100 conversations
    copies = replies.assign(conversation=replies["conversation"].astype(str) + "b")
    settings = {"data.corpus": pd.concat([replies, copies]), "data.max_scored": 200}
    quick = {"data.counterfactual_posts": 0, "model.decoding.max_tokens": 2}
    run = sociolect.fit("configs/generator/sample.yaml", settings, quick, TINY)
    scores = run.test()
    assert scores.predictions["conversation"].nunique() > scores["conversations"]
    assert sociolect.compare(run, run).attrs["conversations"] == scores["conversations"]


@pytest.mark.slow
@pytest.mark.parametrize("task", RECIPES)
@pytest.mark.usefixtures("short_sample")
def test_a_split_that_the_user_mistypes_is_refused_and_a_models_own_is_not(cli, task):
    typos = {"data.split": {"val": ["typo1"], "test": ["typo2"]}}
    with pytest.raises(sociolect.SociolectError, match='no conversation "typo1"'):
        sociolect.fit(RECIPES[task], typos, TINY)
    assert not Path("runs").exists()

    lists = {"data.split": {"val": ["madeup01"], "test": ["madeup03"]}}
    if task == "label":
        lists["data.hold_out"] = "conversations"
    run = sociolect.fit(RECIPES[task], lists, TINY, BARE)
    for attempt in (run.test, lambda typos: sociolect.fit({"init_from": run}, typos)):
        with pytest.raises(sociolect.SociolectError, match='no conversation "typo1"'):
            attempt(typos)

    if task == "label":
        table = pd.read_csv("sample/acts.csv")
    else:
        table = sociolect.read_corpus("sample/chat").to_pandas("words")
    renamed = {"data.corpus": table.assign(conversation="new" + table["conversation"])}
    second = sociolect.fit({"init_from": run}, renamed, {"data.speakers": None})
    assert set(second.test().predictions["conversation"]) == {"newmadeup03"}


def labels_by_part(data, stage):
    data.setup(stage)
    return {part: len(data.task.items_in(part)) for part in ("train", "val", "test")}


def assert_scored_as_given(settings, sizes):
    fitted = LabelWindows(**settings)
    assert labels_by_part(fitted, "fit") == sizes
    tested, continued = LabelWindows(**settings), LabelWindows(**settings)
    tested.load_state_dict(fitted.state_dict())
    continued.start_from(fitted.state_dict())
    assert labels_by_part(tested, "test") == labels_by_part(continued, "fit") == sizes
    from_export = LabelWindows(**settings)
    from_export.start_from(fitted.exported_state())
    assert labels_by_part(from_export, "fit") == sizes
    return from_export.warnings("fit")


def test_a_corpuss_own_split_is_scored_whole_though_short_lines_recur():
    lines = ACTS.drop_duplicates("conversation")
    bystanders = lines.assign(speaker="X" + lines["conversation"], text="Oh.")
    table = pd.concat([ACTS, bystanders]).sort_values("conversation", kind="stable")
    parts = {"madeup01": "val", "madeup02": "test", "madeup03": "test"}
    table["split"] = table["conversation"].map(parts).fillna("train")
    sizes = table.dropna(subset="act")["split"].value_counts().to_dict()
    warnings = assert_scored_as_given({"corpus": table, "label": "act"}, sizes)
    assert "trained on" not in " ".join(warnings)


def test_every_row_of_melds_test_file_is_scored(data):
    sizes = {"train": 9989, "val": 1109, "test": 2610}
    settings = {"corpus": str(data("meld")), "label": "emotion"}
    fitted = LabelWindows(**settings)
    assert labels_by_part(fitted, "fit") == sizes
    tested = LabelWindows(**settings)
    tested.load_state_dict(fitted.state_dict())
    assert labels_by_part(tested, "test") == sizes


def test_local_speakers_is_a_reading_option_like_any_other(cli):
    letters = ACTS.groupby("conversation")["speaker"].transform(lambda ids: ids != ids.iloc[0])
    table = ACTS.assign(speaker=letters.map({False: "A", True: "B"}))
    table[["conversation", "speaker", "text", "act"]].to_csv("talk.csv", index=False)
    people = 2 * ACTS["conversation"].nunique()

    def count(source, **options):
        return sociolect.read_corpus(source, **options).to_pandas("words")["person"].nunique()

    assert count("talk.csv", columns={"person": "speaker"}) == 2
    assert count("talk.csv", local_speakers=True) == people
    assert (
        json.loads(cli("corpus", "talk.csv", "--local-speakers", "--json").out)["speakers"]
        == people
    )
    labels = LabelWindows(corpus="talk.csv", label="act", local_speakers=True)
    labels.setup("fit")
    assert len(set(labels.split_table()["person"])) == people
    assert count(table.assign(person=ACTS["speaker"]), local_speakers=True) == 60


@pytest.mark.parametrize("task", ["prompted", "labels"])
def test_explain_reads_new_talk_as_predict_does(cli, demo, task):
    run = sociolect.open_run(shutil.copytree(demo[0] / task / "version_0", "run"))
    if task == "labels":
        talk, column = ACTS[ACTS["conversation"] == "madeup01"], "confidence"
    else:
        talk, column = "sample/chat/madeup01.cha", "probability"
    for settings in ({}, {"speakers": None}):
        row = run.predict(talk, **settings).iloc[7]
        explained = run.explain(talk, at=row, **settings)
        assert explained.probability == pytest.approx(row[column], abs=1e-5)
    if task == "prompted":
        assert "prefers" in cli("explain", "run", talk, "--at=9:2").out
        assert "prefers" not in cli("explain", "run", talk, "--at=9:2", "--speakers=null").out


@pytest.mark.slow
@pytest.mark.usefixtures("short_sample")
def test_explain_takes_a_typed_encoding_and_not_the_runs_sheet(cli):
    words = sociolect.read_corpus("sample/chat").to_pandas("utterances")
    words[["conversation", "speaker", "text"]].to_csv("talk.csv", index=False, encoding="cp1252")
    sheet = words[["conversation", "utterance", "text"]].assign(odd=words["utterance"] % 2)
    sheet.to_csv("sheet.csv", index=False)
    settings = {"corpus": "talk.csv", "encoding": "cp1252", "codes": "sheet.csv", "label": "odd"}
    run = sociolect.fit(
        RECIPES["label"], {"data": settings | {"prompt": None, "local_speakers": True}}, TINY
    )
    Path("sheet.csv").unlink()
    for encoding, options in (("cp1252", []), ("utf-8", ["--encoding=utf-8"])):
        Path("new.csv").write_text("conversation,speaker,text\nmadeup01,A,un café\n", encoding)
        assert "un café" in cli("explain", run.folder, "new.csv", *options).out
