"""Write docs/api.md from the docstrings.

Usage: python scripts/make_api.py
"""

import inspect
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from textwrap import dedent, fill

import sociolect
from sociolect.corpora.files import ReadingOptions
from sociolect.inference.generator import Generator
from sociolect.inference.live import LivePredictor
from sociolect.results.analysis import Analysis
from sociolect.style.kit import StyleKit

PAGE_PATH = Path(__file__).parents[1] / "docs" / "api.md"
OPENING = """# API reference

Each public function and class, as `help()` shows it. [Runs](runs.md#in-python) is the guide.
The examples use the made-up sample and follow on from one another, after `import sociolect`.
`scripts/make_api.py` writes this page from the docstrings."""
# The names in each section, in an order in which each example has what it needs.
SECTIONS = {
    "Corpora": "read_corpus Corpus Conversation Utterance Speaker Reading",
    "Tags and mixing": "tag TaggedCorpus describe Description Communities",
    "Variables": "variable VariableAnalysis",
    "Styles": "analyse_styles StyleAnalysis StyleKit",
    "Models": "fit Run Scores Explanation SwitchExplanation LabelExplanation open_run compare "
    "LivePredictor Generator",
    "Reports and errors": "write_report SociolectError",
}
# A user imports these from their own modules, and not from `sociolect`.
CLASSES_IN_SUBMODULES: dict[str, type] = {
    "StyleKit": StyleKit,
    "LivePredictor": LivePredictor,
    "Generator": Generator,
}
# These methods and properties are public only so that the commands can use them.
UNDOCUMENTED_MEMBERS = {
    "switch_model",
    "shown",
    "mismatch",
    "write_into",
    "terminal_lines",
    "main_tables",
    "paper_tables",
    "page",
}
RECIPE_SECTION_OPENING = """## Classes for recipes

A recipe names these by `class_path`. `sociolect fit --model.help TreePredictor` lists a model's
settings, and `--data.help` those of its data. [Extending](extending.md) has their base classes."""
RECIPE_CLASS_NAMES = {
    "lightning_modules": "TreePredictor StreamPredictor WindowPredictor LabelPredictor "
    "StyleClassifier SteeredGenerator StyleGenerator",
    "datamodules": "SwitchHistories SwitchStreams SwitchWindows LabelWindows StyleDocuments "
    "StylePairs",
    "callbacks": "SwitchWriter SwitchBreakdown SwitchExamples HistoryFamilies PhraseAgreement "
    "LabelWriter StyleWriter ReplyWriter ReplyScores",
}


def page() -> str:
    """Return the whole API reference, as Markdown."""
    blocks = [OPENING]
    for title, names in SECTIONS.items():
        blocks.append(f"## {title}")
        for name in names.split():
            blocks += _entry_blocks(name)
    blocks.append(RECIPE_SECTION_OPENING)
    blocks.append(_recipe_class_table())
    return "\n\n".join(blocks) + "\n"


def _recipe_class_table() -> str:
    """Return a Markdown table of the classes for recipes, with each docstring's first line."""
    rows = ["| Class | What it does |", "|---|---|"]
    for module, names in RECIPE_CLASS_NAMES.items():
        for name in names.split():
            recipe_class = getattr(import_module(module), name)
            summary = recipe_class.__doc__.splitlines()[0]
            rows.append(f"| `{module}.{name}` | {summary} |")
    return "\n".join(rows)


def _entry_blocks(name: str) -> Iterator[str]:
    """Yield the Markdown blocks that document a function, or a class and its members."""
    if name in CLASSES_IN_SUBMODULES:
        subject = CLASSES_IN_SUBMODULES[name]
        usage = f"{subject.__module__}.{name}{_format_parameters(subject)}"
    else:
        subject = getattr(sociolect, name)
        usage = f"sociolect.{name}"
        if not inspect.isclass(subject):
            usage += _format_parameters(subject)
    yield f"### {name}"
    yield f"`{usage}`"
    yield from _docstring_blocks(subject)
    if subject is sociolect.Reading:  # its options are those of its base class
        _, *option_blocks = _docstring_blocks(ReadingOptions)
        yield from option_blocks
    if inspect.isclass(subject):
        yield from _member_blocks(name, subject)


def _member_blocks(class_name: str, documented_class: type) -> Iterator[str]:
    """Yield the Markdown blocks that document a class's public methods and properties."""
    for name, member in _members(documented_class).items():
        if name.startswith("_") or name in UNDOCUMENTED_MEMBERS:
            continue
        if isinstance(member, property | cached_property):
            parameters = ""
        elif inspect.isfunction(member):
            parameters = _format_parameters(member)
        else:
            continue
        summary, *other_blocks = _docstring_blocks(member)
        yield f"**`{class_name}.{name}{parameters}`**: {summary}"
        yield from other_blocks


def _members(documented_class: type) -> dict[str, object]:
    """Return a class's own members by name. An analysis and `Reading` have inherited ones too."""
    members = dict(vars(documented_class))
    if issubclass(documented_class, Analysis):
        for base in documented_class.__mro__:
            for name, member in vars(base).items():
                members.setdefault(name, member)
    if documented_class is sociolect.Reading:
        members |= vars(ReadingOptions)
    return members


def _format_parameters(function: Callable[..., object]) -> str:
    """Return a function's parameters in brackets, with their defaults and without their types."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(parameters))


def _docstring_blocks(subject: object) -> Iterator[str]:
    """Yield a docstring's paragraphs as Markdown: its sections as lists, its example as code."""
    docstring = inspect.getdoc(subject) or ""
    for paragraph in docstring.split("\n\n"):
        heading, _, body = paragraph.partition(":\n")
        if heading == "Example":
            yield f"```pycon\n{dedent(body)}\n```"
        elif heading in ("Args", "Attributes"):
            items = re.findall(r"^(\S.*?): (.*(?:\n .*)*)", dedent(body), re.MULTILINE)
            yield "\n".join(_wrap(f"- `{name}`: {text}", indent="  ") for name, text in items)
        elif heading in ("Returns", "Raises"):
            yield _wrap(f"*{heading}:* {body}")
        else:
            yield paragraph


def _wrap(text: str, indent: str = "") -> str:
    """Wrap a text at 100 columns, with an indent on every line but the first."""
    one_line = " ".join(text.split())
    return fill(one_line, width=100, subsequent_indent=indent, break_on_hyphens=False)


if __name__ == "__main__":
    PAGE_PATH.write_text(page(), encoding="utf-8")
