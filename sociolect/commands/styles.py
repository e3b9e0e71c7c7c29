"""`styles`: find how the listener changes a reply, and write a style kit."""

from collections.abc import Sequence

from rich.console import Console

from sociolect.commands.counts import print_warnings
from sociolect.commands.options import layers_and_question
from sociolect.errors import printable
from sociolect.hints import tensorboard_command
from sociolect.report.styles import main_tables
from sociolect.workflows.analyse import analyse_styles, style_layers, style_parser


def run(command: str, options: Sequence[str]) -> None:
    """Analyse a corpus, and print the main results."""
    layers, question = layers_and_question(command, options)
    if question:
        style_parser().merge(style_layers(layers), after=question)
    kit, console = analyse_styles({}, *layers), Console()
    for table in main_tables(kit):
        table.show(console)
    print(f"\n{printable(kit.finding)}\n")
    print_warnings(kit.warnings)
    print(f"Style kit:   {kit.folder}")
    print(f"All tables:  {kit.folder / 'tables'}, or: {tensorboard_command(kit.folder)}")
