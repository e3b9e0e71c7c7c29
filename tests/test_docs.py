"""The examples that need no download run as printed: today's manual's, and each release's."""

import doctest
import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import f1_score, recall_score

import sociolect
from datamodules import TrainingBatches
from scripts.make_fixtures import manual_page_examples
from sociolect.packaged import locate
from sociolect.statistics.intervals import bootstrap
from tests.builders import rows

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md")), *ROOT.glob("docs/*.ipynb")]
TODAY = {page.stem: manual_page_examples(page) for page in sorted((ROOT / "docs").glob("*.md"))}
RELEASED = {
    f"{name}-as-in-{manual.parent.name}": page
    for manual in sorted(ROOT.glob("tests/fixtures/*/manual.json"))
    for name, page in json.loads(manual.read_text("utf-8")).items()
    if name != "extending"  # its examples are files, which `test_extending.py` writes and runs
}
TESTED_ELSEWHERE = ("api", "extending", "tutorial-mixing", "tutorial-variables")
ARCHITECTURE = (ROOT / "docs/architecture.md").read_text("utf-8")
PACKAGES = ("sociolect", "datamodules", "lightning_modules", "callbacks", "configs")
RUN_COMMANDS = """
import json, sys
from sociolect.commands import main
for command in json.loads(sys.argv[1]):
    main(command)
"""


def lost_examples(released_page, kind):
    """List a released page's examples of one kind that today's manual doesn't have."""
    current = {example for page in TODAY.values() for example in page[kind]}
    return [example for example in released_page[kind] if example not in current]


def examples_to_run_again(released_page):
    """Return a released page's commands and programs, without those that today's pages cover.

    Each kind is kept whole if any example of it is lost, since the later ones build on the earlier.
    The commands are also kept for programs that open what they wrote.
    """
    programs = []
    if lost_examples(released_page, "programs"):
        programs += released_page["programs"]
    if lost_examples(released_page, "prompts"):
        programs += ["import sociolect", *released_page["prompts"]]
    opens_a_run = any('"runs/' in program for program in programs)
    needs_commands = opens_a_run or lost_examples(released_page, "commands")
    return {"commands": released_page["commands"] if needs_commands else [], "programs": programs}


def pages_to_run():
    """Yield today's pages, and once each the released examples that the manual has since lost."""
    for name, page in TODAY.items():
        if any(page.values()) and name not in TESTED_ELSEWHERE:
            yield pytest.param(page, id=name)
    seen = []
    for name, released_page in RELEASED.items():
        page = examples_to_run_again(released_page)
        if any(page.values()) and page not in seen:
            seen.append(page)
            marks = [pytest.mark.long] if released_page["prompts"] else []  # as today's reference
            yield pytest.param(page, id=name, marks=marks)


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
            words = sociolect.read_corpus("sample/chat/madeup01.cha").to_pandas("words")
            assert [row["word"] for row in rows(file)] == words["word"].tolist()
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
def test_a_pages_examples_run(cli, short_epochs, few_resamples, request, page):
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


@pytest.fixture
def few_resamples(monkeypatch):
    """Compute each interval from fewer resamples. Other tests check the intervals' values."""
    monkeypatch.setitem(bootstrap.__kwdefaults__, "resamples", 50)
    monkeypatch.setattr("sociolect.style.analysis._N_RESAMPLES", 3)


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


def architecture_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", ARCHITECTURE, re.DOTALL)


def follow_the_steps(source):
    """Write the walk-throughs' new files into a copy of the source, and apply their diffs."""
    for block in architecture_blocks("(?:py|yaml|diff)"):
        heading, _, content = block.partition("\n")
        file = source / heading.removeprefix("# ")
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            file.write_text(content, "utf-8")
            continue
        for hunk in content.split("@@\n"):
            lines = hunk.splitlines(keepends=True)
            before = "".join(line[1:] for line in lines if not line.startswith("+"))
            after = "".join(line[1:] for line in lines if not line.startswith("-"))
            text = file.read_text("utf-8")
            assert text.count(before) == 1
            file.write_text(text.replace(before, after), "utf-8")


def test_each_name_is_defined_in_the_file_that_the_architecture_names():
    places = re.findall(r"`(?:\w+\.)?(\w+)` in `([\w/]+\.py)`", ARCHITECTURE)
    assert len(places) > 15
    for name, file in places:
        folder = ROOT if file.startswith("tests/") else ROOT / "sociolect"
        code = (folder / file).read_text("utf-8")
        assert re.search(rf"(def|class) {name}\b|^{name}\b", code, re.MULTILINE), name


@pytest.mark.long
def test_a_reader_and_a_task_can_be_added_as_the_architecture_says(tmp_path):
    for package in PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / package)
    follow_the_steps(tmp_path)
    (transcript,) = architecture_blocks("text")
    (tmp_path / "talk.turns").write_text(transcript, "utf-8")
    session = "".join(architecture_blocks("console")).splitlines()
    commands = [shlex.split(line)[2:] for line in session if line.startswith("$ ")]

    process = subprocess.run(
        [sys.executable, "-c", RUN_COMMANDS, json.dumps(commands)],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    shown_lines = {line for line in session if not line.startswith("$ ")}
    assert shown_lines <= set(process.stdout.splitlines())
    run = tmp_path / "runs/sample/version_0"
    table = pd.read_csv(run / "predictions.csv")
    accuracy = (table["label"] == table["predicted"]).mean()
    assert f"right about {accuracy:.0%} of" in (run / "report.html").read_text("utf-8")
