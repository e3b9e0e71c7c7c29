"""`styles`: find how the listener changes a reply, and write a style kit."""

import re
from collections.abc import Sequence

from rich.console import Console

from sociolect.commands.terminal import joined_options, options_of, print_warnings
from sociolect.corpora.files import Reading, ReadingOptions
from sociolect.errors import command_line, listed, printable, tensorboard_command
from sociolect.style.kit import StyleKit
from sociolect.style.report import main_tables, no_word_stands_out, standing_out
from sociolect.training.styles import build_style_kit


def run(command: str, options: Sequence[str]) -> None:
    """Analyse a corpus, and print the main results."""
    kit, console = build_style_kit(joined_options(command, options)), Console()
    print(printable(" ".join([kit.finding, *no_word_stands_out(kit)])))
    for table in main_tables(kit):
        table.show(console)
    print()
    print_warnings(kit.warnings)
    _point_to_variable(kit)
    print(f"Style kit:   {kit.folder}")
    print(f"All tables:  {kit.folder / 'tables'}, or: {tensorboard_command(kit.folder)}")


def _point_to_variable(kit: StyleKit) -> None:
    """Give the command that studies a word that stands out, if one does."""
    if not (words := standing_out(kit)):
        return
    data = kit.settings["data"]
    reading = Reading(**{name: data[name] for name in vars(ReadingOptions()) if name in data})
    options = ["--variants", re.escape(words[0]), *options_of(data["speakers"], reading)]
    print(
        printable(
            f"These words stand out: {listed(words)}. To tell whether people vary one by who"
        ),
        "their listener is, or by how she talks:",
        f"  {command_line('sociolect', 'variable', data['corpus'], *options)}\n",
        sep="\n",
    )
