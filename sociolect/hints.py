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
    return shlex.join(map(str, (program, *arguments)))


def tensorboard_command(folder: Path) -> str:
    """The command that shows the runs in a folder."""
    return command_line("tensorboard", "--logdir", folder)
