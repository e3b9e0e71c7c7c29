"""The error for input that a user can correct, and functions that word messages."""

import os
import shlex
import shutil
import sysconfig
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Self

IN_MEMORY = "in-memory"  # the folder of the snapshots of DataFrames and other Python objects


class SociolectError(Exception):
    """A problem with a file or a setting. The command line prints it without a traceback."""

    @classmethod
    def at(cls, path: Path, line: int | None, problem: str) -> Self:
        """Create an error whose message starts with a file and a line number."""
        return cls(f"{format_location(path, line)}: {problem}")


def format_location(path: Path, line: int | None = None) -> str:
    """Format a location for a message, as "people.csv, line 3".

    A file that stands for in-memory data is named after the Python object, as "the DataFrame in
    memory, row 3".
    """
    name = str(path)
    unit = "line"
    if path.parent.name == IN_MEMORY:
        object_type = path.name.partition("-")[0]
        name = f"the {object_type} in memory"
        unit = "row"
    return name if line is None else f"{name}, {unit} {line}"


def closest_match(name: str, candidates: Iterable[str]) -> str:
    """Return the candidate that most resembles a mistyped name, or "" if there are none."""
    matches = get_close_matches(name, list(candidates), n=1, cutoff=0)
    return matches[0] if matches else ""


def printable(text: str) -> str:
    """Replace line breaks and terminal control codes in a text with spaces."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)


def format_tally(counts: Counter[str], limit: int = 30) -> str:
    """Format counts on one line, from the largest, as "3 × empty row; 1 × duplicate"."""
    entries = [f"{count:,} × {reason}" for reason, count in counts.most_common()]
    return format_list(entries, limit, separator="; ")


def format_list(items: Iterable[str], limit: int = 8, separator: str = ", ") -> str:
    """Join the first `limit` items for a message, and say how many more there are."""
    entries = list(items)
    n_hidden = len(entries) - limit
    if n_hidden > 0:
        entries = [*entries[:limit], f"and {n_hidden:,} more"]
    return separator.join(entries)


def format_count(count: int, noun: str) -> str:
    """Format a count with its noun, as "1 speaker" or "1,200 speakers"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural(noun)}"


def plural(noun: str) -> str:
    """Return the plural of a regular English noun, as "speakers" or "switches"."""
    return noun + ("es" if noun.endswith("ch") else "s")


def check_dropout_rate(key: str, value: float | None) -> None:
    """Raise an error unless a dropout rate is at least 0 and less than 1."""
    if value is None or not 0 <= value < 1:
        raise SociolectError(f"{key} is {_format_setting(value)}, and must be from 0 to under 1.")


def check_at_least(key: str, value: float | None, minimum: float) -> None:
    """Raise an error if a setting is below its minimum, is NaN, or was left empty."""
    if value is None or not value >= minimum:
        raise SociolectError(f"{key} is {_format_setting(value)}, and must be at least {minimum}.")


def _format_setting(value: float | None) -> str:
    return "empty" if value is None else str(value)


@contextmanager
def reporting_load_errors(name: str, setting: str = "model.pretrained") -> Iterator[None]:
    """Turn any failure to load a pretrained model into an error that names it and its setting."""
    try:
        yield
    except Exception as error:  # the hub's client and each file format raise different types
        first_line = str(error).strip().partition("\n")[0].rstrip(".")
        raise SociolectError(f'{setting}: can\'t load "{name}": {first_line}.') from error


def command_line(program: str, *arguments: str | Path) -> str:
    """Format a shell command that a user can copy and run.

    If this Python's virtual environment isn't active, the program is given with its path.
    """
    installed_path = shutil.which(program, path=sysconfig.get_path("scripts"))
    if installed_path and installed_path != shutil.which(program):
        if Path(installed_path).is_relative_to(Path.cwd()):
            program = os.path.relpath(installed_path)
        else:
            program = installed_path
    return " ".join(_shell_quote(str(word)) for word in (program, *arguments))


def _shell_quote(word: str) -> str:
    """Quote a word for a shell, and write any terminal control codes as escapes."""
    if word.isprintable():
        return shlex.quote(word)
    escaped = ""
    for character in word:
        if character.isprintable() and character not in "'\\":
            escaped += character
        else:
            escaped += "".join(f"\\x{byte:02x}" for byte in os.fsencode(character))
    return f"$'{escaped}'"


def tensorboard_command(folder: Path) -> str:
    """Return the shell command that opens a folder's runs in TensorBoard."""
    return command_line("tensorboard", "--logdir", folder)
