"""The one error for input that a user can correct, and the wording of what she is told."""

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

IN_MEMORY = "in-memory"  # the folder of the files that stand for DataFrames and other objects


class SociolectError(Exception):
    """A problem with a file or a setting. The command line prints it without a traceback."""

    @classmethod
    def at(cls, path: Path, line: int | None, problem: str) -> Self:
        """An error about one line of a file."""
        return cls(f"{where(path, line)}: {problem}")


def where(path: Path, line: int | None = None) -> str:
    """How a message names a file, or the object that the file stands for, and a line of it."""
    name, unit = str(path), "line"
    if path.parent.name == IN_MEMORY:
        name, unit = f"the {path.name.partition('-')[0]} in memory", "row"
    return name if line is None else f"{name}, {unit} {line}"


def closest(name: str, known: Iterable[str]) -> str:
    """The known name that a mistyped one most resembles."""
    return "".join(get_close_matches(name, list(known), n=1, cutoff=0))


def printable(text: str) -> str:
    """A text without line breaks, or codes that a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def tally(counts: Counter[str], most: int = 30) -> str:
    """Counts by reason, in one line."""
    return listed((f"{count:,} × {reason}" for reason, count in counts.most_common()), most, "; ")


def listed(items: Iterable[str], most: int = 8, separator: str = ", ") -> str:
    """The first few of some names, and how many more there are."""
    every = list(items)
    more = [f"and {len(every) - most:,} more"] if len(every) > most else []
    return separator.join(every[:most] + more)


def check_share(key: str, value: float | None) -> None:
    """Refuse a rate of dropping that isn't a share, or that would drop everything."""
    if value is None or not 0 <= value < 1:
        raise SociolectError(f"{key} is {_shown(value)}, and must be from 0 to under 1.")


def check_at_least(key: str, value: float | None, least: float) -> None:
    """Refuse a setting that is too low, or that a recipe leaves empty."""
    if value is None or not value >= least:
        raise SociolectError(f"{key} is {_shown(value)}, and must be at least {least}.")


def _shown(value: float | None) -> str:
    return "empty" if value is None else str(value)


@contextmanager
def loading(name: str, setting: str = "model.pretrained") -> Iterator[None]:
    """Turn any failure to load a model into an error that names it, and its setting."""
    try:
        yield
    except Exception as error:  # the hub's client and each file format raise their own
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise SociolectError(f'{setting}: can\'t load "{name}": {cause}.') from error


def counted(count: int, noun: str) -> str:
    """`1 speaker`, or `1,200 speakers`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural(noun)}"


def plural(noun: str) -> str:
    """`speakers`, or `switches`."""
    return noun + ("es" if noun.endswith("ch") else "s")


def command_line(program: str, *arguments: str | Path) -> str:
    """Quote a command. Outside its virtual environment, the program needs its path."""
    beside = shutil.which(program, path=sysconfig.get_path("scripts"))
    if beside and beside != shutil.which(program):
        inside = Path(beside).is_relative_to(Path.cwd())
        program = os.path.relpath(beside) if inside else beside
    return " ".join(_quoted(str(word)) for word in (program, *arguments))


def _quoted(word: str) -> str:
    """A word for a shell, with any code that a terminal would obey written as an escape."""
    if word.isprintable():
        return shlex.quote(word)
    plain = (
        c
        if c.isprintable() and c not in "'\\"
        else "".join(f"\\x{byte:02x}" for byte in os.fsencode(c))
        for c in word
    )
    return f"$'{''.join(plain)}'"


def tensorboard_command(folder: Path) -> str:
    """The command that shows the runs in a folder."""
    return command_line("tensorboard", "--logdir", folder)
