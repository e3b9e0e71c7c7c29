"""The examples that need no download run as printed: today's manual's, and each release's."""

import doctest
import json
import os
import re
import runpy
import shlex
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import f1_score, recall_score

import sociolect
from datamodules import TrainingBatches
from scripts.make_fixtures import manual_page_examples
from sociolect.packaged import locate
from tests.builders import rows

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md")), *ROOT.glob("docs/*.ipynb")]
TODAY = {page.stem: manual_page_examples(page) for page in sorted((ROOT / "docs").glob("*.md"))}
RELEASED = {
    f"{name}-as-in-{manual.parent.name}": page
    for manual in sorted(ROOT.glob("tests/fixtures/*/manual.json"))
    for name, page in json.loads(manual.read_text("utf-8")).items()
}
TESTED_ELSEWHERE = ("api", "extending", "tutorial-mixing", "tutorial-variables")


def pages_to_run():
    """Today's pages, and each released page with an example that the manual has since lost."""
    for name, page in TODAY.items():
        if any(page.values()) and name not in TESTED_ELSEWHERE:
            yield pytest.param(page, id=name)
    for name, page in RELEASED.items():
        kept = {kind: {one for own in TODAY.values() for one in own[kind]} for kind in page}
        if not all(kept[kind].issuperset(own) for kind, own in page.items()):
            yield pytest.param(page, id=name)


def labels_and_predictions(run, command):
    folder = run if command == "test" else run / command
    table = pd.read_csv(folder / "predictions.csv")
    return table["label"], table["predicted"]


def expected(command, *options):
    """Some text that a command must have printed, from the sample's facts or the files written."""
    places = [
        Path(word.removesuffix("config.yaml")) for word in options if word.startswith("runs/")
    ]
    match command:
        case "corpus":
            return "7,022 words"
        case "describe":
            return "7,022 words by 60 speakers in 30 conversations"
        case "variable":
            return "3,600 tokens by 60 speakers in 150 conversations"
        case "init":
            return "Styles: yes, with 4,800 replies in 4 styles, by gender."
        case "styles":
            return "Replies differ by the listener's gender among women and men."
        case "study":
            return "4 runs in runs/studies/sample, 4 of them to do."
        case "fit":
            latest = max(Path("runs").glob("*/*/checkpoints/last.ckpt"), key=os.path.getmtime)
            return f"Run folder: {latest.parents[1]}"
        case "test" | "validate":
            scores = sociolect.open_run(places[0]).metrics[command]
            if "perplexity" in scores:
                return f"{scores['perplexity']:.3f}"
            labels, predicted = labels_and_predictions(places[0], command)
            average = "binary" if labels.isin([0, 1]).all() else "macro"
            return f"{f1_score(labels, predicted, average=average):.3f}"
        case "predict" if not any("--data.corpus" in word for word in options):
            file = places[0] / "predict_0/predictions.csv"
            assert len(rows(file)) == len(rows(locate("sample/acts.csv")))
            return f"Predictions: {file}"
        case "predict":
            file = places[0] / "predict_0/predictions.csv"
            talk = sociolect.read_corpus("sample/chat/madeup01.cha").to_pandas("words")
            assert [row["word"] for row in rows(file)] == talk["word"].tolist()
            return f"Predictions: {file}"
        case "compare":
            ours, theirs = (recall_score(*labels_and_predictions(run, "test")) for run in places)
            return f"recall {ours:.3f} {theirs:.3f} {ours - theirs:.3f}"
        case "explain":  # the probability of the same boundary, which `predict` finds another way
            table = sociolect.open_run(options[0]).predict(
                options[1], speakers="sample/speakers.csv"
            )
            at = table["utterance"].astype(str) + ":" + table["words"].astype(str)
            best = (at == options[-1] if "--at" in options else table["probability"]).idxmax()
            return f"At {at[best]}, the chance of a switch is {table['probability'][best]:.1%}."
        case "generate":  # two batches teach no words, and `test_released.py` pins real replies
            return ""
        case "export":
            return f"Export: {sociolect.open_run('mine').folder}"
        case "report":
            page = places[0] / "report.html"
            assert "Replies differ by" in page.read_text("utf-8")
            return f"Report: {page}"


@pytest.mark.parametrize("page", list(pages_to_run()))
@pytest.mark.slow
def test_a_pages_examples_run(cli, short_epochs, request, page):
    assert page["commands"] or page["programs"]
    counts_words = any(line.startswith(("corpus", "describe")) for line in page["commands"])
    if any(line.startswith("fit") for line in page["commands"]) and not counts_words:
        request.getfixturevalue("short_sample")
    for command in map(shlex.split, page["commands"]):
        printed = " ".join(cli(*command).out.split())
        assert printed and expected(*command) in printed
    names = {}
    for program in page["programs"]:
        exec(program, names)


@pytest.fixture
def short_epochs(monkeypatch):
    """Cut each epoch to two batches. Other tests check what the models learn."""
    whole = TrainingBatches.__len__
    monkeypatch.setattr(TrainingBatches, "__len__", lambda batches: min(2, whole(batches)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = (page.parent / file if file else page).read_text("utf-8", "replace")
        headings = re.findall(r"^#+ (.*)", target, re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"\W+", "-", h.lower()).strip("-") for h in headings]


def test_the_reference_is_current_and_has_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert page == runpy.run_path(ROOT / "scripts" / "make_api.py")["page"]()
    assert set(sociolect.__all__) <= set(re.findall(r"^### (.*)", page, re.MULTILINE))


@pytest.mark.slow
@pytest.mark.long
def test_the_references_examples_print_what_they_show(cli):
    text = (ROOT / "docs" / "api.md").read_text("utf-8").replace("```", "\n")
    examples = doctest.DocTestParser().get_doctest(text, {"sociolect": sociolect}, "api", None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failed, tried = runner.run(examples)
    assert not failed and tried == text.count(">>> ") > 20
