"""Write docs/api.md from the docstrings: python scripts/make_api.py"""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from textwrap import dedent, fill
from typing import Any

import sociolect
from sociolect.corpora.files import ReadingOptions
from sociolect.inference.generator import Generator
from sociolect.inference.live import LivePredictor
from sociolect.results.analysis import Analysis
from sociolect.style.kit import StyleKit

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
OPENING = """# API reference

Each public function and class, as `help()` shows it. [Runs](runs.md#in-python) is the guide.
The examples use the made-up sample and follow on from one another, after `import sociolect`.
`scripts/make_api.py` writes this page from the docstrings."""
# In an order in which each example has what it needs.
PARTS = {
    "Corpora": "read_corpus Corpus Conversation Utterance Speaker Reading",
    "Tags and mixing": "tag TaggedCorpus describe Description Communities",
    "Variables": "variable VariableAnalysis",
    "Styles": "analyse_styles StyleAnalysis StyleKit",
    "Models": "fit Run Scores Explanation SwitchExplanation LabelExplanation open_run compare "
    "LivePredictor Generator",
    "Reports and errors": "write_report SociolectError",
}
IN_OWN_MODULES = {own.__name__: own for own in (StyleKit, LivePredictor, Generator)}
FOR_THE_COMMANDS = {"switch_model", "shown", "mismatch", "write_into", "terminal_lines"}
FOR_THE_COMMANDS |= {"main_tables", "paper_tables", "page"}
RECIPE_CLASSES = """## Classes for recipes

A recipe names these by `class_path`. `sociolect fit --model.help TreePredictor` lists a model's
settings, and `--data.help` those of its data. [Extending](extending.md) has their base classes."""
RECIPE_NAMES = {
    "lightning_modules": "TreePredictor StreamPredictor WindowPredictor LabelPredictor "
    "StyleClassifier SteeredGenerator StyleGenerator",
    "datamodules": "SwitchHistories SwitchStreams SwitchWindows LabelWindows StyleDocuments "
    "StylePairs",
    "callbacks": "SwitchWriter SwitchBreakdown SwitchExamples HistoryFamilies PhraseAgreement "
    "LabelWriter StyleWriter ReplyWriter ReplyScores",
}


def page() -> str:
    """The whole reference, as Markdown."""
    blocks = [OPENING]
    for title, names in PARTS.items():
        blocks.append(f"## {title}")
        for name in names.split():
            blocks += _entry(name)
    rows = ["| Class | What it does |", "|---|---|"]
    for module, names in RECIPE_NAMES.items():
        for name in names.split():
            summary = getattr(import_module(module), name).__doc__.splitlines()[0]
            rows.append(f"| `{module}.{name}` | {summary} |")
    return "\n\n".join([*blocks, RECIPE_CLASSES, "\n".join(rows)]) + "\n"


def _entry(name: str) -> Iterator[str]:
    """A function, or a class with its own methods and properties."""
    subject = IN_OWN_MODULES.get(name) or getattr(sociolect, name)
    path = f"{subject.__module__ if name in IN_OWN_MODULES else 'sociolect'}.{name}"
    is_called = name in IN_OWN_MODULES or not inspect.isclass(subject)
    yield f"### {name}"
    yield f"`{path}{_arguments(subject) if is_called else ''}`"
    yield from _docstring(subject)
    members = dict(vars(subject)) if inspect.isclass(subject) else {}
    if inspect.isclass(subject) and issubclass(subject, Analysis):
        for base in subject.__mro__:
            members |= {part: member for part, member in vars(base).items() if part not in members}
    if subject is sociolect.Reading:  # its options are those of its base class
        yield from list(_docstring(ReadingOptions))[1:]
        members |= vars(ReadingOptions)
    for part, member in members.items():
        is_property = isinstance(member, property | cached_property)
        is_public = not part.startswith("_") and part not in FOR_THE_COMMANDS
        if is_public and (is_property or inspect.isfunction(member)):
            summary, *rest = _docstring(member)
            yield f"**`{name}.{part}{'' if is_property else _arguments(member)}`**: {summary}"
            yield from rest


def _arguments(function: Any) -> str:
    """A function's arguments in brackets, with their defaults and without their types."""
    given = inspect.signature(function).parameters.values()
    bare = [own.replace(annotation=own.empty) for own in given if own.name != "self"]
    return str(inspect.Signature(bare))


def _docstring(subject: Any) -> Iterator[str]:
    """The paragraphs of a docstring, with its sections as lists and its example as code."""
    for paragraph in (inspect.getdoc(subject) or "").split("\n\n"):
        heading, _, body = paragraph.partition(":\n")
        if heading == "Example":
            yield f"```pycon\n{dedent(body)}\n```"
        elif heading in ("Args", "Attributes"):
            items = re.findall(r"^(\S.*?): (.*(?:\n .*)*)", dedent(body), re.MULTILINE)
            yield "\n".join(_filled(f"- `{name}`: {text}", "  ") for name, text in items)
        elif heading in ("Returns", "Raises"):
            yield _filled(f"*{heading}:* {body}")
        else:
            yield paragraph


def _filled(text: str, indent: str = "") -> str:
    return fill(" ".join(text.split()), 100, subsequent_indent=indent, break_on_hyphens=False)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
