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
from sociolect.errors import command_line, printable
from sociolect.style.kit import StyleKit
from sociolect.style.report import f1_table, kit_summary, significant_words
from sociolect.training.styles import build_style_kit


def run(command: str, options: Sequence[str]) -> None:
    """Run `sociolect styles`, which analyses how replies differ by speaker and listener.

    It prints a summary, the style classifiers' scores, and where the files were saved.
    """
    kit = build_style_kit(join_option_values(command, options))
    print(kit_summary(kit))
    f1_table(kit).show(Console())
    print()
    print_warnings(kit.warnings)
    print(f"Style kit: {kit.folder}")
    print(f"Tables:    {kit.folder / 'tables'}")
    print(f"Report:    {command_line('sociolect', 'report', kit.folder)}")
    _suggest_variable_command(kit)


def _suggest_variable_command(kit: StyleKit) -> None:
    """Print a `sociolect variable` command for the word that depends most on the listener.

    That is the most significant word in the style analysis `kit`. With none, nothing is printed.
    """
    words = significant_words(kit)
    if not words:
        return
    data = kit.settings["data"]
    reading = Reading(**{name: data[name] for name in vars(ReadingOptions()) if name in data})
    print(
        printable(f"To test whether “{words[0]}” depends on who the listener is, or how she talks:")
    )
    flags = reading_flags(data["speakers"], reading)
    print_command("variable", data["corpus"], "--variants", re.escape(words[0]), *flags)
