"""`styles`: find how the listener changes a reply, and write a style kit."""

from collections.abc import Sequence

from rich.console import Console

from sociolect.commands.terminal import joined_options, print_warnings
from sociolect.errors import printable, tensorboard_command
from sociolect.style.report import main_tables
from sociolect.training.styles import build_style_kit


def run(command: str, options: Sequence[str]) -> None:
    """Analyse a corpus, and print the main results."""
    kit, console = build_style_kit(joined_options(command, options)), Console()
    for table in main_tables(kit):
        table.show(console)
    print(f"\n{printable(kit.finding)}\n")
    print_warnings(kit.warnings)
    print(f"Style kit:   {kit.folder}")
    print(f"All tables:  {kit.folder / 'tables'}, or: {tensorboard_command(kit.folder)}")
