"""The Python API, against what the command line gives and what a release stored."""

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import datasets
import pandas as pd
import pytest
import torch
from lightning import Callback, Trainer

import sociolect
from datamodules import StyleDocuments, StylePairs, SwitchStreams, SwitchWindows
from lightning_modules import StreamPredictor, StyleClassifier, StyleGenerator, WindowPredictor
from sociolect import SociolectError, open_run, read_corpus
from sociolect.inference.generator import Generator
from sociolect.packaged import locate
from sociolect.results.tables import Table
from tests.models import RELEASE, TINY, weights

STREAM = "configs/codeswitch/stream-sample.yaml"
CHAT, SPEAKERS = "sample/chat/madeup01.cha", "sample/speakers.csv"


@pytest.fixture(scope="module")
def corpus():
    return read_corpus("sample/chat", SPEAKERS)


def test_importing_sociolect_imports_no_heavy_library():
    program = "import sociolect, sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"torch", "pandas", "scipy", "lightning", "datasets", "transformers"} & set(loaded)
    assert all(callable(getattr(sociolect, name)) for name in sociolect.__all__)


@pytest.mark.slow
@pytest.mark.usefixtures("short_sample")
def test_fit_from_memory_trains_as_the_command_does_from_files(cli):
    corpus = read_corpus("sample/chat", SPEAKERS)
    cli("fit", "--config", STREAM, *(f"--{key}={value}" for key, value in TINY.items()))
    words, speakers = corpus.to_pandas("words"), corpus.to_pandas("speakers")
    for given in (
        {"data.corpus": corpus, "data.speakers": None},
        {"data": {"corpus": datasets.Dataset.from_pandas(words), "speakers": speakers}},
    ):
        run = sociolect.fit(STREAM, TINY, given)
        expected = weights(Path("runs/stream-sample/version_0"))
        torch.testing.assert_close(weights(run.folder), expected, atol=0, rtol=0)


@pytest.mark.usefixtures("short_sample")
def test_a_moved_run_keeps_the_data_that_it_was_given_in_memory(cli, monkeypatch):
    corpus = read_corpus("sample/chat", SPEAKERS)
    run = sociolect.fit(
        STREAM, TINY, {"data.corpus": corpus.to_pandas("words"), "trainer.callbacks": None}
    )
    scores = run.test()
    moved = run.folder.rename("moved")
    monkeypatch.setitem(sociolect.packaged._SEARCH_FOLDERS, "in-memory", [])  # as in a new process
    assert open_run(moved).test() == pytest.approx(scores)
    assert len(scores.predictions) == scores["examples"]
    assert open_run(moved).metrics["test"] == pytest.approx(scores)


@pytest.mark.parametrize("way", ["words", "utterances"])
def test_a_corpus_comes_back_from_its_tables(corpus, way):
    again = read_corpus(corpus.to_pandas(way), corpus.to_pandas("speakers")).conversations
    for name, talk in corpus.conversations.items():
        for ours, theirs in zip(talk.utterances, again[name].utterances, strict=True):
            assert (ours.speaker, ours.words) == (theirs.speaker, theirs.words)
            assert theirs.languages == (
                ours.languages if way == "words" else ("",) * len(ours.words)
            )
        for code, speaker in talk.speakers.items():
            assert again[name].speakers[code].attributes == speaker.attributes


def test_a_dataset_dict_brings_its_split_and_a_bad_frame_is_named():
    talk = {"speaker": ["A"], "text": ["hi"]}
    parts = {p: datasets.Dataset.from_dict({"conversation": [p], **talk}) for p in ("dev", "test")}
    found = read_corpus(datasets.DatasetDict(parts)).conversations
    assert {name: one.part for name, one in found.items()} == {"dev": "val", "test": "test"}
    with pytest.raises(SociolectError, match=r'the corpus in memory.*"speaker"'):
        read_corpus(pd.DataFrame(talk).drop(columns="speaker"))


@pytest.mark.parametrize("name", ["window", "stream"])
def test_predictions_are_the_commands_and_explain_agrees_with_them(release, cli, corpus, name):
    cli("predict", "--config", name, f"--data.corpus={CHAT}")
    run, talk = open_run(name), corpus.conversations["madeup01"]
    found = run.predict(talk)
    written = pd.read_csv(f"{name}/predict_0/predictions.csv")
    pd.testing.assert_frame_equal(found, written, check_dtype=False)
    said = [(u.speaker, word) for u in talk.utterances for word in u.words]
    assert list(zip(found["speaker"], found["word"], strict=True)) == said

    row = found.iloc[30]
    place = int(row["utterance"]), int(row["words"])
    for source, at in ((corpus, row), (corpus, ("madeup01", *place)), (talk, place)):
        explained = run.explain(source, at=at)
        assert explained.boundary.place == ("madeup01", *place)
        assert explained.probability == pytest.approx(row["probability"], abs=1e-5)
    top = explained.phrases.iloc[0]
    assert top["without"] + top["adds"] == pytest.approx(explained.probability)
    assert explained.words["word"].tolist()[30] == row["word"]


def test_words_stay_text_in_a_dataframe_and_in_a_notebook(release):
    words = ["NA", "null", "007", "=x1", "<b>bold</b>"]
    talk = pd.DataFrame({"conversation": "1", "speaker": "A", "word": words, "language": ""})
    run = open_run("window")
    assert run.predict(talk, speakers=None)["word"].tolist() == words
    shown = run.explain(talk, at=(1, 5))._repr_html_()
    assert "&lt;b&gt;bold" in shown and "<b>bold" not in shown


def test_a_table_for_tensorboard_is_written_and_not_shown_in_a_notebook(monkeypatch):
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    assert "0.250" in Table("name", "Title", ["score"], [[0.25]]).as_code_block()


def test_results_show_as_tables(release, corpus):
    run = open_run("generator")
    scores = run.test()
    assert f"{scores['bleu']:.3f}" in scores._repr_html_()
    assert scores.tables["scores"].set_index("score").loc["BLEU", "model"] == scores["bleu"]
    assert f"{scores['perplexity']:.3f}" in run._repr_html_()
    assert "<td>30</td>" in corpus._repr_html_()


def test_a_run_replies_as_the_released_generator_does(release):
    expected = json.loads((RELEASE / "answers.json").read_text())["replies"]
    replies = open_run("generator").reply("I saw the keys", seed=3)
    assert replies == dict(zip(["ff", "mf", "fm", "mm"], expected, strict=True))
    turns = ["Hi.", "Hello.", "I saw the keys"]
    assert open_run("generator").reply(turns, style="man to woman", seed=3) == replies["fm"]
    found = open_run("generator").predict(
        pd.Series(["I saw\nthe keys"]), {"model.decoding.seed": 3}
    )
    assert found["reply"].tolist() == expected
    assert Generator(open_run("generator")).style_index("fm") == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: open_run("window").reply("Hi"), "not a generator's run"),
        (lambda: open_run("generator").explain(CHAT), "not a switch model's run"),
        (
            lambda: open_run("generator").reply("Hi", strenght=2),
            'no decoding setting is "strenght"',
        ),
        (lambda: open_run("generator").reply([]), "the post is empty"),
        (
            lambda: open_run("generator").predict(pd.DataFrame({"post": ["Hi"]})),
            "a column of texts",
        ),
        (lambda: open_run("classifier").predict(CHAT), "describes groups"),
        (lambda: open_run("stream").explain("sample/chat"), "holds several conversations"),
        (lambda: open_run("kit"), "kit is not a run folder"),
        (lambda: open_run("runs/absent"), "not a run folder"),
        (lambda: open_run(shutil.copy("window/checkpoints/best.ckpt", ".")), "its run folder"),
        (lambda: sociolect.fit(STREAM, {"trainer.steps": 1}), "trainer.steps"),
        (lambda: sociolect.fit(STREAM, {"trainer.callbacks": [Callback()]}), "can't store"),
        (lambda: sociolect.fit("configs/style/sample.yaml"), "has no model"),
    ],
)
def test_a_mistake_is_named(release, call, message):
    with pytest.raises(SociolectError, match=message):
        call()


def plain_pair(name):
    encoder, talk = {"encoder": "sample/encoder", "pretrained": False}, {"corpus": "sample/chat"}
    replies = {"corpus": "sample/replies.csv"}
    return {
        "window": lambda: (WindowPredictor(**encoder), SwitchWindows(context=0, **talk)),
        "stream": lambda: (
            StreamPredictor(**encoder),
            SwitchStreams(corpus=read_corpus("sample/chat", SPEAKERS), prompt="list"),
        ),
        "classifier": lambda: (StyleClassifier(width=8), StyleDocuments(**replies)),
        "generator": lambda: (
            StyleGenerator(layers=1, width=16),
            StylePairs(
                "kit", max_scored=30, counterfactual_posts=2, posts_while_fitting=0, **replies
            ),
        ),
    }[name]()


@pytest.mark.parametrize("name", ["window", "stream", "classifier", "generator"])
@pytest.mark.slow
@pytest.mark.usefixtures("short_sample")
def test_a_plain_trainers_checkpoint_opens_and_scores_as_the_trainer_does(release, name):
    model, data = plain_pair(name)
    trainer = Trainer(devices=1, max_epochs=1, limit_train_batches=2, enable_progress_bar=False)
    trainer.fit(model, data)
    (expected,) = trainer.test(model, data, verbose=False)
    run = open_run("lightning_logs/version_0")
    scores = run.test()
    for key, score in expected.items():
        assert scores[key.removeprefix("test/")] == pytest.approx(score, abs=1e-6)
    assert scores.folder.name == "scores_0" and len(scores.predictions)
    torch.testing.assert_close(run.model.state_dict(), model.state_dict())
    assert sociolect.write_report(run) == scores.folder / "report.html"


@pytest.mark.slow
def test_analyse_styles_gives_the_released_kits_results(release):
    """A network's vocabulary has another order now, and so it has other first weights."""
    replies = pd.read_csv(locate("sample/replies.csv"))
    kit = sociolect.analyse_styles("kit", {"data.corpus": replies, "schemes": ["2-way"]})
    then = json.loads(Path("kit/metrics.json").read_text())
    for name, f1 in then["f1"]["2-way"].items():
        within = 1e-6 if name in ("bow", "fasttext") else 0.02
        assert kit.metrics["f1"]["2-way"][name] == pytest.approx(f1, abs=within)
    assert kit.metrics["tuned"]["2-way"]["bow"] == then["tuned"]["2-way"]["bow"]
    assert "listener" not in kit.metrics
    assert "Replies differ by the listener" in kit._repr_html_()


class CtrlC(Callback):
    def on_train_batch_end(self, *_):
        os.kill(os.getpid(), signal.SIGINT)


@pytest.mark.usefixtures("short_sample")
def test_ctrl_c_reaches_a_notebook_and_leaves_it_as_it_was(cli):
    def state():
        logger = logging.getLogger("sociolect")
        return signal.getsignal(signal.SIGINT), list(sys.path), logger.level, list(logger.handlers)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    before = state()
    with pytest.raises(KeyboardInterrupt):
        sociolect.fit(STREAM, TINY, {"trainer.callbacks": [CtrlC]})
    assert state() == before


def test_a_trial_run_keeps_nothing(cli):
    assert sociolect.fit(STREAM, TINY, {"trainer.fast_dev_run": True}).metrics["fit"]
    assert not list(Path().iterdir())
