"""Options that several commands share."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence

from sociolect.corpora.files import SETTINGS, UTF8, Reading
from sociolect.corpora.readers import NAMED_FORMATS
from sociolect.errors import SociolectError
from sociolect.recipes import Layer, as_layers

_QUESTION = re.compile(r"-h|--help|--print_config(=.*)?|--[\w.]+\.help(=.*)?")


def layers_and_question(command: str, options: Sequence[str]) -> tuple[list[Layer], str]:
    """The settings in a command's options, and any option such as `--help` that only asks."""
    if not options:
        raise SociolectError(f"{command} needs --config FILE. See sociolect {command} --help.")
    words, question = list(options), ""
    if asked := [word for word in words if _QUESTION.fullmatch(word)]:
        question, place = asked[0], words.index(asked[0])
        if question.endswith(".help") and words[place + 1 :] and words[place + 1][:1] != "-":
            question += f"={words.pop(place + 1)}"
    return as_layers([word for word in words if word not in asked]), question


def add_reading_options(parser: ArgumentParser) -> None:
    """Add `--speakers`, and an option for each setting of a `Reading`."""
    add = parser.add_argument_group("reading the corpus").add_argument
    add("--speakers", metavar="FILE", help="a table of speaker attributes")
    add("--conversations", metavar="FILE", help="a table of conversation attributes")
    formats = f"one of {', '.join(NAMED_FORMATS)}, or your own reader, as my_file.read"
    add("--format", metavar="NAME", help=formats)
    columns = "such as text=Said; in a token file, word=2 language=3"
    add("--columns", nargs="+", type=_renaming, metavar="OURS=THEIRS", help=columns)
    add("--tiers", nargs="+", metavar="NAME", help="the ELAN or Praat tiers that hold talk")
    add("--language-tiers", nargs="+", metavar="NAME", help="those with each word's language")
    add("--encoding", default=UTF8, metavar="NAME", help="the corpus's, such as cp1252")
    add("--speakers-encoding", metavar="NAME", help="the speaker and conversation tables'")


def reading_of(given: Namespace) -> Reading:
    """A new reading, as those options describe it."""
    settings = {name: getattr(given, name) for name in SETTINGS}
    settings["columns"] = dict(given.columns) if given.columns else None
    return Reading(**settings)


def options_of(speakers: str | None, reading: Reading) -> list[str]:
    """The options that give a speaker table and a reading."""
    options = [f"--speakers={speakers}"] if speakers else []
    for name, value in reading.settings().items():
        flag = f"--{name.replace('_', '-')}"
        values = [f"{ours}={own}" for ours, own in value.items()] if name == "columns" else value
        options += [f"{flag}={value}"] if isinstance(value, str) else [flag, *values]
    return options


def _renaming(text: str) -> tuple[str, str]:
    ours, _, theirs = text.partition("=")
    if not theirs:
        raise ArgumentTypeError(f"takes OURS=THEIRS, such as text=Said, not {text}")
    return ours, theirs
