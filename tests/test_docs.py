"""The manual's examples that need no download run as printed."""

import doctest
import re
import runpy
import shlex
from pathlib import Path

import pytest

import sociolect
from datamodules import TrainingBatches

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *ROOT.glob("docs/*.ipynb")]
WITH_EXAMPLES = (
    "corpora generation mixing own-corpus python reports runs stream studies styles tagging"
)


@pytest.mark.parametrize("name", WITH_EXAMPLES.split())
@pytest.mark.slow
def test_a_pages_examples_run(cli, monkeypatch, name):
    """Each epoch is cut to two batches. Other tests check what the models learn."""
    whole = TrainingBatches.__len__
    monkeypatch.setattr(TrainingBatches, "__len__", lambda batches: min(2, whole(batches)))
    text = (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")
    commands = re.findall(r"^sociolect (.*(?:sample|replies-styles).*)$", text, re.MULTILINE)
    programs, names = re.findall(r"```python\n(.*?)```", text, re.DOTALL), {}
    assert commands or programs
    for command in commands:
        assert cli(*shlex.split(command)).out
    for program in programs:
        exec(program, names)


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
def test_the_references_examples_print_what_they_show(cli):
    text = (ROOT / "docs" / "api.md").read_text("utf-8").replace("```", "\n")
    examples = doctest.DocTestParser().get_doctest(text, {"sociolect": sociolect}, "api", None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failed, tried = runner.run(examples)
    assert not failed and tried == text.count(">>> ") > 20
