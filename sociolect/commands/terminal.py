"""The options and the printing that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sociolect.corpora.files import UTF8, Reading, ReadingOptions
from sociolect.corpora.readers import NAMED_FORMATS
from sociolect.errors import SociolectError, command_line, printable
from sociolect.runs.recipes import is_path_option

# The options that name a table, with their help.
TABLE_OPTIONS = {
    "speakers": "a table of speaker attributes",
    "conversations": "a table of conversation attributes",
    "codes": "a table that sociolect wrote, to which you have added your own columns",
}
_CONFIG_FLAGS = ("--config", "-c")
_FLAGS_WITHOUT_VALUE = ("-h", "--help", "--print_config")


def join_option_values(command: str, arguments: Sequence[str]) -> list[str]:
    """Rewrite each `--key value` as `--key=value`, and each `--config FILE` as a bare `FILE`."""
    if not arguments:
        raise SociolectError(f"{command} needs --config FILE. See sociolect {command} --help.")
    options = []
    remaining = list(arguments)
    while remaining:
        argument = remaining.pop(0)
        key, _, value = argument.partition("=")
        if key in _CONFIG_FLAGS:
            if value:  # otherwise the file is the next argument
                options.append(value)
        elif is_path_option(argument) or "=" in argument or argument in _FLAGS_WITHOUT_VALUE:
            options.append(argument)
        elif remaining and not remaining[0].startswith("--"):
            options.append(f"{argument}={remaining.pop(0)}")
        elif argument.endswith(".help"):
            options.append(argument)
        else:
            raise SociolectError(f"{argument} needs a value, as {argument}=VALUE.")
    return options


def add_reading_options(parser: ArgumentParser, tables: str = "store") -> None:
    """Add the options that control how a corpus is parsed, and `--speakers`, to a parser.

    There is one for each setting of a `Reading`. `tables` is the argparse action of the options
    that name a table file, such as `--speakers`: `append` allows one for each corpus.
    """
    group = parser.add_argument_group("reading the corpus")
    for name, help_text in TABLE_OPTIONS.items():
        group.add_argument(f"--{name}", action=tables, metavar="FILE", help=help_text)
    group.add_argument(
        "--join-files",
        choices=("folder", "name"),
        help="join files of one speaker each, by their folder or the start of their name",
    )
    group.add_argument(
        "--local-speakers",
        action="store_true",
        help="speaker ids, such as A and B, mean different people in each conversation",
    )
    group.add_argument(
        "--format",
        metavar="NAME",
        help=f"one of {', '.join(NAMED_FORMATS)}, or your own reader, as my_file.read",
    )
    group.add_argument(
        "--columns",
        nargs="+",
        type=_parse_column_mapping,
        metavar="OURS=THEIRS",
        help="your table's column names, as text=Said; in a token file, word=2 language=3",
    )
    group.add_argument(
        "--tiers", nargs="+", metavar="NAME", help="the ELAN or Praat tiers that hold speech"
    )
    group.add_argument(
        "--language-tiers",
        nargs="+",
        metavar="NAME",
        help="the ELAN or Praat tiers that hold each word's language",
    )
    group.add_argument(
        "--encoding", default=UTF8, metavar="NAME", help="the corpus's encoding, such as cp1252"
    )
    group.add_argument(
        "--speakers-encoding",
        metavar="NAME",
        help="the encoding of the speaker and conversation tables",
    )


def _parse_column_mapping(text: str) -> tuple[str, str]:
    """Split a `--columns` argument such as `text=Said` into sociolect's name and the user's."""
    name, _, value = text.partition("=")
    if not value:
        raise ArgumentTypeError(f"takes two words with = between them, as text=Said, not {text}")
    return name, value


def reading_options(arguments: Namespace) -> dict[str, Any]:
    """Return the corpus-reading options from the command line, as keywords for `Reading`."""
    settings = {name: getattr(arguments, name) for name in vars(ReadingOptions())}
    settings["columns"] = dict(arguments.columns) if arguments.columns else None
    return settings


def parse_reading(arguments: Namespace) -> Reading:
    """Create a `Reading`, the settings for parsing a corpus, from the command-line arguments."""
    return Reading(**reading_options(arguments))


def reading_flags(speakers: str | None, reading: Reading) -> list[str]:
    """Return the command-line options that reproduce a speaker table and parsing settings."""
    options = [f"--speakers={speakers}"] if speakers else []
    for name, value in reading.settings().items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            options.append(flag)
        elif isinstance(value, str):
            options.append(f"{flag}={value}")
        elif name == "columns":
            options.append(flag)
            options += [f"{ours}={theirs}" for ours, theirs in value.items()]
        else:
            options += [flag, *value]
    return options


def add_device_option(parser: ArgumentParser) -> None:
    """Add `--device`, which chooses the CPU or the GPU that a model runs on."""
    parser.add_argument(
        "--device",
        default="auto",
        metavar="NAME",
        help="cpu, or a GPU as cuda:0 (default: a GPU if there is one)",
    )


def format_counts(sections: Mapping[str, Mapping[str, int]]) -> str:
    """Format titled sections of counts, with a line for each count. Empty ones are left out."""
    blocks = []
    for title, counts in sections.items():
        if counts:
            lines = [f"{count:>11,}  {printable(name)}" for name, count in counts.items()]
            blocks.append("\n".join([title, *lines]))
    return "\n\n".join(blocks)


def print_warnings(warnings: Iterable[str]) -> None:
    """Print each warning about the results, with a blank line after it."""
    for warning in warnings:
        print(printable(f"Warning: {warning}"), end="\n\n")


def print_command(*arguments: str | Path) -> None:
    """Print a sociolect command for the user to run next, indented and quoted for a shell."""
    print(f"  {command_line('sociolect', *arguments)}")
