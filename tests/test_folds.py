"""Folds: how they are dealt, what a run keeps, and a study's pooled scores."""

import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, f1_score

from sociolect import SociolectError
from sociolect.codeswitch.data.task import SwitchTask
from sociolect.packaged import locate
from sociolect.runs.folder import RunFolder
from sociolect.splits.assignment import Fold
from sociolect.studies.report import StudyResults
from sociolect.studies.trials import open_study
from tests.builders import rows


def test_each_conversation_is_tested_once_and_with_its_people_and_its_copies(sample):
    def met(talk, number):
        speakers = dict(talk.speakers, SP1=replace(talk.speakers["SP1"], person=f"P{number // 2}"))
        return replace(talk, speakers=speakers)

    talks = {name: met(talk, n) for n, (name, talk) in enumerate(sample.items())}
    talks["z"] = replace(sample["madeup01"], id="z")
    splits = [SwitchTask(talks, fold=Fold(4, number)).split for number in range(4)]
    assert Counter(name for split in splits for name in split["test"]) == dict.fromkeys(talks, 1)
    for split, following in zip(splits, [*splits[1:], splits[0]], strict=True):
        assert split["val"] == following["test"] and sum(map(len, split.values())) == len(talks)
        people = [{talks[name].person("SP1") for name in own} for own in split.values()]
        assert sum(map(len, people)) == len(set().union(*people))
        assert all(("z" in own) == ("madeup01" in own) for own in split.values())


def test_a_list_of_training_conversations_limits_what_is_dealt(sample):
    some = list(sample)[:12]
    lists = {"val": some[:3], "test": some[3:]}
    for named, size in ((lists, 30), (lists | {"train": []}, 12)):
        assert (
            sum(map(len, SwitchTask(sample, split=named, fold=Fold(3, 0)).split.values())) == size
        )
    with pytest.raises(SociolectError, match="Use fewer folds"):
        SwitchTask(sample, fold=Fold(31, 0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--data.folds=2", "at least 3"),
        ("--data.folds=3 --data.fold=3", "from 0 to 2"),
        ("--data.fold=1", "Give the number of folds"),
        ("--data.folds=3 --data.test_points=a.csv", "can't go with data.folds"),
    ],
)
def test_a_fold_that_cant_be_is_refused(refused, options, message):
    assert message in refused("fit", "--config", "configs/codeswitch/sample.yaml", *options.split())


@pytest.mark.slow
def test_a_study_runs_every_fold_and_pools_them(cli, refused):
    shutil.copytree(locate("sample/chat"), "chat", ignore=shutil.ignore_patterns("madeup[23]*"))
    Path("study.yaml").write_text(
        "recipe: configs/codeswitch/sample.yaml --data.corpus=chat --data.folds=3\n"
        "  --trainer.max_steps=3 --trainer.callbacks=callbacks.SwitchWriter\n"
        "grid: {without: {nothing: [], age: '--data.leave_out=[age]',\n"
        "                 hobby: '--data.attributes.hobby={} --data.leave_out=[hobby]'}}\n"
        "seeds: 1\nevaluate: [test]\nbaseline: {without: nothing}\n"
    )
    printed, out = cli("study", "--config", "study.yaml"), Path("runs/studies/study")
    assert "Skipping the runs with without hobby" in printed.err
    assert "6 of 9 runs finished; 3 skipped" in printed.out
    assert "Over all the folds, the best test F1" in printed.out
    findings = " ".join(StudyResults(open_study(out)).findings())
    assert 'with 19 conversations, "age" has a test F1 of' in findings

    pooled, scores = pd.read_csv(out / "tables/pooled.csv", index_col=[0, 1]), {}
    for level in ("nothing", "age"):
        held = pd.concat(map(pd.read_csv, out.glob(f"runs/without_{level}/*/*/*/predictions.csv")))
        scores[level] = 100 * average_precision_score(held["label"], held["probability"])
        f1 = 100 * f1_score(held["label"], held["predicted"])
        assert pooled.loc[level, "pooled"][:2].tolist() == pytest.approx([f1, scores[level]])
    gain = pooled.loc["age", "average precision"]
    assert gain["over the baseline"] == pytest.approx(scores["age"] - scores["nothing"])
    assert gain["its 95% low"] < gain["over the baseline"] < gain["its 95% high"]
    assert [row["runs"] for row in rows(out / "tables/scores.csv")] == ["1", "1", "0, 1 skipped"]
    assert "0 of them to do" in cli("study", "--config", "study.yaml").out
    assert "Over all the folds" in Path(cli("report", out).out.split()[-1]).read_text("utf-8")

    # A run is never scored on another fold, and keeps its own when the corpus grows.
    run = next(out.glob("runs/without_age/fold_0/*/version_0"))
    assert "was trained on" in refused("test", "--config", run, "--data.fold=2")
    shutil.copy(locate("sample/chat/madeup25.cha"), "chat")
    cli("test", "--config", run)
    again = RunFolder(run / "scores_0").metrics()["test"]
    assert again["average_precision"] == RunFolder(run).metrics()["test"]["average_precision"]
