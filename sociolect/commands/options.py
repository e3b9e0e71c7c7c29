"""Options that several commands share."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence

from sociolect.corpora.files import UTF8, Reading
from sociolect.corpora.readers import FORMATS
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
    """Add `--speakers`, `--columns`, `--encoding` and `--format`."""
    parser.add_argument("--speakers", metavar="FILE", help="a table of speaker attributes")
    parser.add_argument(
        "--columns", nargs="+", type=_renaming, metavar="OURS=THEIRS", help="such as text=Said"
    )
    parser.add_argument("--encoding", default=UTF8, metavar="NAME", help="such as cp1252")
    about = f"one of {', '.join(FORMATS)}, or your own reader, as my_file.read"
    parser.add_argument("--format", metavar="NAME", help=about)


def reading_of(given: Namespace) -> Reading:
    """A new reading, as those options describe it."""
    return Reading(
        dict(given.columns) if given.columns else None, given.encoding, format=given.format
    )


def _renaming(text: str) -> tuple[str, str]:
    ours, _, theirs = text.partition("=")
    if not theirs:
        raise ArgumentTypeError(f"takes OURS=THEIRS, such as text=Said, not {text}")
    return ours, theirs
