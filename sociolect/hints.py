"""Commands to suggest, spelt so that they run as printed."""

import os
import shlex
import shutil
import sysconfig
from pathlib import Path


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
