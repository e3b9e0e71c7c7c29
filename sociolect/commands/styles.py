"""`styles`: find how the listener changes a reply, and write a style kit."""

import re
from collections.abc import Sequence

from rich.console import Console

from sociolect.commands.terminal import (
    join_option_values,
    print_command,
    print_warnings,
    reading_flags,
)
from sociolect.corpora.files import Reading, ReadingOptions
from sociolect.errors import format_list, printable, tensorboard_command
from sociolect.style.kit import StyleKit
from sociolect.style.report import main_tables, no_word_stands_out, standing_out
from sociolect.training.styles import build_style_kit


def run(command: str, options: Sequence[str]) -> None:
    """Analyse a corpus's styles, and print the main results."""
    kit = build_style_kit(join_option_values(command, options))
    print(printable(" ".join([kit.finding, *no_word_stands_out(kit)])))
    console = Console()
    for table in main_tables(kit):
        table.show(console)
    print()
    print_warnings(kit.warnings)
    _suggest_variable_command(kit)
    print(f"Style kit:   {kit.folder}")
    print(f"All tables:  {kit.folder / 'tables'}, or: {tensorboard_command(kit.folder)}")


def _suggest_variable_command(kit: StyleKit) -> None:
    """Print the `variable` command that studies the word that stands out most, if any does."""
    words = standing_out(kit)
    if not words:
        return
    data = kit.settings["data"]
    reading = Reading(**{name: data[name] for name in vars(ReadingOptions()) if name in data})
    print(printable(f"These words stand out: {format_list(words)}."))
    print("To test whether the use of one depends on who the listener is, or on how she talks:")
    flags = reading_flags(data["speakers"], reading)
    print_command("variable", data["corpus"], "--variants", re.escape(words[0]), *flags)
    print()
