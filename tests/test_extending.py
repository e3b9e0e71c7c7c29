"""The manual's examples of a user's own code, as files in the current folder."""

import json
import re
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, f1_score

import sociolect
from sociolect import SociolectError, open_run, read_corpus
from tests.models import TINY, assert_same, launch, results

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text("utf-8")
FILES = dict(re.findall(r"```python\n# (\w+)\.py\n(.*?)```", PAGE, re.DOTALL))
MODEL, TASK = (
    [shlex.split(line)[1:] for line in block.splitlines()]
    for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
)


def released_pages():
    """Yield the page's examples as each release had them. Identical pages are yielded once."""
    seen = []
    for manual in sorted(Path(__file__).parent.glob("fixtures/*/manual.json")):
        page = json.loads(manual.read_text("utf-8"))["extending"]
        if page not in seen:
            seen.append(page)
            yield pytest.param(page, id=manual.parent.name)


@pytest.fixture(autouse=True)
def own_files(cli, monkeypatch):
    """As the installed command has it, the current folder is not on the path."""
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry not in ("", ".")])
    for name, code in FILES.items():
        Path(f"{name}.py").write_text(code)
    yield
    for name in FILES:
        sys.modules.pop(name, None)


@pytest.mark.slow
def test_a_readers_corpus_is_counted_and_trained_on(cli, sample):
    Path("talk").mkdir()
    for name, conversation in sample.items():
        lines = []
        for utterance in conversation.utterances:
            tagged_words = map("_".join, zip(utterance.words, utterance.languages, strict=True))
            lines.append(f"{utterance.speaker} | {' '.join(tagged_words)}\n")
        Path(f"talk/{name}.mine").write_text("".join(lines) + "SP1 |\n", encoding="utf-8")
    corpus = read_corpus("talk", format="my_format.read")
    assert corpus.to_pandas("words")[["word", "switch"]].equals(
        read_corpus("sample/chat").to_pandas("words")[["word", "switch"]]
    )
    assert "30  line without words" in cli("corpus", "talk", "--format=my_format.read").out
    assert "Code-switching: yes" in cli("init", "talk", "--format=my_format.read").out
    run = sociolect.fit(
        "talk-switch.yaml",
        TINY,
        {"model.encoder": "sample/encoder", "model.pretrained": False, "model.layers": None},
    )
    assert len(run.predict("talk/madeup01.mine")) == len(
        run.explain("talk/madeup01.mine", format=sys.modules["my_format"].read).words
    )
    with pytest.raises(SociolectError, match=r'can\'t import "my_formats\.read"'):
        read_corpus("talk", format="my_formats.read")


@pytest.mark.slow
def test_a_switch_model_and_a_score_of_ones_own(cli, refused):
    cli(*MODEL[0], "--trainer.max_epochs=2")
    cli(*MODEL[1])
    run = open_run("runs/sample/version_0")
    scores, table = run.metrics["test"], pd.read_csv(run.folder / "predictions.csv")
    assert scores["brier"] == pytest.approx(brier_score_loss(table["label"], table["probability"]))
    assert scores["f1"] == pytest.approx(f1_score(table["label"], table["predicted"]))
    assert scores["average_precision"] > table["label"].mean() + 0.1
    assert sociolect.compare(run, run).loc["f1", "run"] == pytest.approx(scores["f1"])
    assert f"F1 of {scores['f1']:.3f}" in sociolect.write_report(run).read_text("utf-8")
    chat = "sample/chat/madeup01.cha"
    exported = open_run(run.export("mine")).predict(chat, speakers="sample/speakers.csv")
    assert exported.equals(run.predict(chat)) and "`my_model`" in Path("mine/README.md").read_text()
    assert "can't explain" in refused("explain", run.folder, chat)


def test_a_task_of_ones_own(cli):
    for command in TASK:
        cli(*command)
    run = open_run("runs/default/version_0")
    run.data.setup("test")
    commonest = 1 - sum(is_last for _, is_last in run.data.test) / len(run.data.test)
    assert run.metrics["test"]["score"] >= commonest and run.model.linear.weight > 0
    assert open_run(run.export("mine")).model.linear.weight == run.model.linear.weight


@pytest.mark.slow
@pytest.mark.parametrize("page", list(released_pages()))
def test_a_releases_examples_still_run(cli, short_sample, page):
    for program in page["programs"]:
        file_name = program.splitlines()[0].removeprefix("# ")
        Path(file_name).write_text(program)

    Path("call.mine").write_text("SP1 | my_eng casa_spa\nSP2 |\n")
    corpus = read_corpus("call.mine", format="my_format.read")
    assert corpus.conversations["call"].utterances[0].languages == ("eng", "spa")
    assert corpus.skipped.total() == 1

    for command in map(shlex.split, page["commands"]):
        # Other tests check what these models learn.
        briefly = ["--trainer.max_epochs=1", "--trainer.limit_train_batches=2"]
        cli(*command, *(briefly if command[0] == "fit" else []))
    switch_run = open_run("runs/sample/version_0")
    table = pd.read_csv(switch_run.folder / "predictions.csv")
    brier_score = brier_score_loss(table["label"], table["probability"])
    assert switch_run.metrics["test"]["brier"] == pytest.approx(brier_score)
    assert 0 < open_run("runs/default/version_0").test()["score"] < 1


@pytest.mark.long
def test_a_task_of_ones_own_is_the_same_on_two_processes_from_a_script(cli):
    Path("script.py").write_text(
        "import sociolect, my_task\n"
        "given = {'model': my_task.Ending, 'data': my_task.Positions, 'trainer.max_epochs': 2}\n"
        "given |= {'data.corpus': 'sample/chat', 'data.batch_size': 32}\n"
        "print('got', sociolect.fit(given, 'configs/trainer/ddp-cpu.yaml').folder, flush=True)\n"
    )
    printed = launch("script.py", program=[sys.executable])
    assert set(re.findall(r"got (\S+?version_\d)", printed)) == {"runs/ddp-cpu/version_0"}
    cli(*TASK[0])
    one, two = (open_run(f"runs/{name}/version_0") for name in ("default", "ddp-cpu"))
    assert two.model.linear.weight.item() == pytest.approx(one.model.linear.weight.item(), rel=1e-4)
    assert_same(results(one.folder, "fit"), results(two.folder, "fit"))


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (
            "my_score",
            ("(PREDICTIONS)", '("prediction")'),
            'gives no "prediction". It gives: predictions',
        ),
        ("my_score", ("class Brier", "class Other"), "Brier"),
        (
            "my_score",
            ("SwitchData", "StylePairs"),
            "for a Brier, data must be datamodules.StylePairs",
        ),
        ("my_model", ("SwitchWindows", "SwitchStreams"), "data must be datamodules.SwitchStreams"),
        ("my_model", ("self.save_hyperparameters()", "pass"), "save_hyperparameters"),
    ],
)
def test_a_mistake_in_ones_own_code_is_named(refused, file, change, message):
    Path(f"{file}.py").write_text(FILES[file].replace(*change))
    assert message in refused(*MODEL[0])
