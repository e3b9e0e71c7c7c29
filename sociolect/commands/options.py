"""The options that say how to read a corpus."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from sociolect.corpora.files import UTF8, Reading


def add_reading_options(parser: ArgumentParser) -> None:
    """Add `--speakers`, `--columns` and `--encoding`."""
    parser.add_argument("--speakers", metavar="FILE", help="a table of speaker attributes")
    parser.add_argument(
        "--columns", nargs="+", type=_renaming, metavar="OURS=THEIRS", help="such as text=Said"
    )
    parser.add_argument("--encoding", default=UTF8, metavar="NAME", help="such as cp1252")


def reading_of(given: Namespace) -> Reading:
    """A new reading, as those options describe it."""
    return Reading(dict(given.columns) if given.columns else None, given.encoding)


def _renaming(text: str) -> tuple[str, str]:
    ours, _, theirs = text.partition("=")
    if not theirs:
        raise ArgumentTypeError(f"takes OURS=THEIRS, such as text=Said, not {text}")
    return ours, theirs
