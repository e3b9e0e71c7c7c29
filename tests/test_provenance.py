"""A run's scores, weights and data belong together."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch

import sociolect
from sociolect import SociolectError, open_run, read_corpus
from sociolect.packaged import locate
from tests.bilinguals import bilinguals
from tests.builders import long, rows
from tests.models import RELEASE, TINY, TREES, fit, weights

pytestmark = pytest.mark.slow

RUN = Path("first/version_0")
SHORT = ("--trainer.max_steps=2", "--trainer.num_sanity_val_steps=0")
BARE = ("--data.speakers=null", "--data.prompt=null")


@pytest.fixture(scope="module")
def words():
    return read_corpus("sample/chat").to_pandas("words").drop(columns="switch")


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    run = sociolect.fit(*TREES, {"trainer.default_root_dir": tmp_path_factory.mktemp("trees")})
    run.test()
    return run.folder


@pytest.fixture
def trees(cli, grown):
    return open_run(shutil.copytree(grown, "trees"))


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def part(run, name):
    return {row["conversation"] for row in rows(Path(run, "split.csv")) if row["part"] == name}


def renumbered(table):
    """A table in which each conversation has the next one's name, and the old names by the new."""
    names = sorted(set(table["conversation"]))
    new = dict(zip(names, names[1:] + names[:1], strict=True))
    return table.assign(conversation=table["conversation"].map(new)), {v: k for k, v in new.items()}


@pytest.mark.usefixtures("short_sample")
def test_another_job_is_not_resumed(cli, refused):
    words = read_corpus("sample/chat").to_pandas("words").drop(columns="switch")
    words[words["conversation"] < "madeup20"].to_csv("other.csv", index=False)
    cli(*fit("stream", "first", *SHORT, *BARE))
    before, resume = (
        files(RUN),
        ("fit", "--config", RUN, f"--ckpt_path={RUN}/checkpoints/last.ckpt"),
    )
    for change in ("data.corpus=other.csv", "model.learning_rate=0.5", "data.protocol=every"):
        error = refused(*resume, f"--{change}", "--trainer.default_root_dir=second")
        assert change.partition("=")[0] in error and f"--init_from {RUN}" in error
    shutil.copy(RUN / "checkpoints/last.ckpt", "alone.ckpt")
    assert "data.corpus" in refused("fit", "--config", "alone.ckpt", "--data.corpus=other.csv")

    cli(*resume, "--trainer.max_steps=3", "--trainer.default_root_dir=second")
    assert files(RUN) == before and Path("second/version_0/checkpoints/last.ckpt").exists()


@pytest.mark.parametrize(("model", "source"), [long("stream", RUN), ("window", "export")])
@pytest.mark.usefixtures("short_sample")
def test_a_new_run_starts_from_anothers_weights(cli, model, source):
    words = read_corpus("sample/chat").to_pandas("words").drop(columns="switch")
    cli(*fit(model, "first", *SHORT, *BARE))
    cli("export", RUN, "--out", "export")
    table, old_name = renumbered(words)
    new = bilinguals(pairs=10, turns=20).to_pandas("words")
    pd.concat([table, new[table.columns.intersection(new.columns)]]).to_csv("new.csv", index=False)
    before, second = files(RUN), Path("second/version_0")
    own = ["--data.corpus=new.csv", "--trainer.default_root_dir=second", "--model.learning_rate=0"]
    cli("fit", "--init_from", source, *own, "--trainer.max_steps=1")
    assert files(RUN) == before

    ours, theirs = weights(second), weights(RUN, "best")
    encoder = [name for name in theirs if ".encoder." in name]
    assert encoder and all(torch.equal(ours[name], theirs[name]) for name in encoder)
    state = torch.load(second / "checkpoints/last.ckpt")
    assert state["global_step"] == 1 and state["hyper_parameters"]["learning_rate"] == 0
    held_out = part(second, "test") | part(second, "val")
    assert {old_name.get(name) for name in held_out} == {
        None,
        *part(RUN, "test"),
        *part(RUN, "val"),
    }
    if model == "stream":
        known = {word for own in state["SwitchStreams"]["lexicon"]["tags"] for word in own}
        assert known & set(new["word"]) - set(words["word"])
    cli("test", "--config", second)
    assert {row["conversation"] for row in rows(second / "predictions.csv")} == part(second, "test")


@pytest.mark.parametrize("model", [long("generator"), "lora", "textcnn"])
def test_a_style_model_is_never_scored_on_what_it_or_its_start_learnt(cli, model):
    few = [] if model == "textcnn" else ["--data.counterfactual_posts=5", "--data.max_scored=60"]
    cli(*fit(model, "first", *SHORT, *few))
    table, old_name = renumbered(pd.read_csv(locate("sample/replies.csv")))
    table.to_csv("new.csv", index=False)
    other = [
        "--data.corpus=new.csv",
        *(["--data.kit=kit", "--data.pool=2"] if few else ["--data.pool=2"]),
    ]
    cli("fit", "--init_from", RUN, *other, "--data.seed=1")
    second = RUN.with_name("version_1")
    scored = {old_name[name] for name in part(second, "test")}
    assert scored and not scored & part(RUN, "train")
    assert 0 < open_run(second).test()["conversations"] <= len(scored)
    if model == "generator":
        names = open_run(RUN).test({"data.corpus": table, "data.kit": "kit2"}).predictions
        assert not {old_name[name] for name in names["conversation"]} & part(RUN, "train")


def test_only_the_same_kind_of_network_is_started_from(trees, release, refused):
    assert "grown afresh" in refused("fit", "--init_from", "trees")
    assert "has a StreamPredictor" in refused(*fit("window", "new", "--init_from=stream"))


def test_a_released_run_is_started_from(cli, release, words):
    table, old_name = renumbered(words)
    given = {"init_from": "stream", "data.corpus": table, "data.speakers": None, "model.trees": 3}
    given["data.baselines"] = False
    run = sociolect.fit(given, TINY, {"trainer.default_root_dir": "new"})
    learnt = torch.load("stream/checkpoints/best.ckpt")["SwitchStreams"]["trained_on"]
    assert not {old_name[name] for name in run.test().predictions["conversation"]} & set(learnt)


def test_scores_go_when_their_weights_do(cli, refused):
    cli(*fit("stream", "first", "--trainer.max_epochs=1", "--trainer.limit_train_batches=2"))
    old = open_run(RUN).test()
    apart = open_run(RUN).test({"model.threshold": 0.3})
    killed = shutil.copytree(RUN, "killed")
    longer = ["--trainer.max_epochs=2", "--trainer.limit_train_batches=60"]
    cli("fit", "--config", RUN, "--ckpt_path=last", *longer)
    shutil.copy(RUN / "checkpoints/best.ckpt", killed + "/checkpoints")

    assert json.loads((RUN / "earlier_0/metrics.json").read_text())["test"]["f1"] == old["f1"]
    assert not (RUN / "predictions.csv").exists() and not (RUN / "tables").exists()
    assert "earlier weights" in refused("report", apart.folder)
    for run in map(open_run, (RUN, killed)):
        assert "test" not in run.metrics
        assert "| test" not in (run.export(f"{run.folder.name}-x") / "README.md").read_text()
        assert "no test predictions" in refused("compare", run.folder, run.folder, "--split=test")
    assert open_run(RUN).test()["average_precision"] > old["average_precision"]


def test_a_released_runs_stale_or_foreign_scores_are_told(cli):
    for name in ("resumed", "other"):
        shutil.copytree(RELEASE.with_name("340e439") / "trees", name)
    assert "test" in open_run("resumed").metrics
    for path, old, new in [
        (Path("resumed/config.yaml"), "max_epochs: 1", "max_epochs: 9"),
        (Path("other/test.yaml"), "threshold: null", "threshold: 0.99"),
    ]:
        path.write_text(path.read_text().replace(old, new))
    assert "test" not in open_run("resumed").metrics
    assert "another model.threshold" in (open_run("other").export("x") / "README.md").read_text()


def test_other_scores_are_kept_beside_the_runs_own(trees, cli):
    own, corpus = files("trees"), bilinguals(pairs=25, turns=20)
    changes = {
        "data.corpus": corpus,
        "model.threshold": 0.99,
        "trainer.limit_test_batches": 1,
        "ckpt_path": "last",
    }
    for number, (key, value) in enumerate(changes.items()):
        scores = trees.test({key: value})
        assert scores.folder == Path(f"trees/scores_{number}")
        assert scores.changes == [key.replace("ckpt_path", "checkpoint")]
    assert own.items() <= files("trees").items()
    moved = shutil.copytree(locate("sample/chat"), "moved")
    assert trees.test({"data.corpus": moved}).folder == trees.folder

    native = sociolect.fit(*TREES, {"data.corpus": corpus}).test()
    table = sociolect.compare("trees/scores_0", native)
    assert table.loc["f1", "other"] == pytest.approx(native["f1"])
    assert "another data.corpus" in sociolect.write_report("trees/scores_0").read_text()
    assert "scores_1 has test scores with another model.threshold" in (
        sociolect.write_report(trees).read_text()
    )


def test_renumbered_and_corrected_conversations_keep_their_parts(trees, words, refused):
    table, old_name = renumbered(words)
    table.loc[::40, "word"] = "casa"
    scores = trees.test({"data.corpus": table})
    assert {old_name[name] for name in scores.predictions["conversation"]} == part("trees", "test")
    learnt = next(name for name, old in old_name.items() if old in part("trees", "train"))
    leaky = trees.test({"data.corpus": table, "data.split": {"test": [learnt]}})
    assert "trained on 1 of the 1 test" in " ".join(leaky.run.warnings())


def test_a_corpus_that_shares_only_training_talk_is_scored_without_it(trees, words):
    learnt = words[words["conversation"].isin(part("trees", "train"))]
    corpus = pd.concat([learnt, bilinguals(pairs=10, turns=20).to_pandas("words")])[list(words)[:6]]
    scored = set(trees.test({"data.corpus": corpus}).predictions["conversation"])
    assert scored and not scored & set(learnt["conversation"])


@pytest.mark.parametrize("tagged", [True, False])
def test_talk_in_other_languages_is_refused(trees, words, tagged):
    welsh = ["rhywbeth", "gwybod", "ddim", "wedyn", "meddwl"] * len(words)
    english = words["language"] == "eng"
    table = words.assign(word=words["word"].mask(english, pd.Series(welsh[: len(words)])))
    table["language"] = words["language"].mask(english, "cym") if tagged else ""
    calls = [lambda: trees.predict(table), lambda: trees.explain(table, conversation="madeup01")]
    for call in (*calls, *([lambda: trees.test({"data.corpus": table})] * tagged)):
        with pytest.raises(SociolectError, match=r"knows .* \d\d% of the words .* sociolect init"):
            call()
    assert len(trees.predict(words.assign(language="")[:500])) > 400


def test_a_miami_sized_model_refuses_siarad_and_takes_miami(trees, data):
    for name, talk in (("siarad", "davies1"), ("miami", "herring1")):
        words = read_corpus(data(f"{name}/chat/{talk}.cha")).to_pandas("words")[:600]
        words = words.drop(columns=["language", "switch"])
        if name == "miami":
            assert len(trees.predict(words)) > 500
        else:
            with pytest.raises(SociolectError, match="in no list of its languages"):
                trees.predict(words)
