"""`explain`: show the reasons for one prediction of a switch or a label."""

from argparse import ArgumentParser
from collections.abc import Sequence

from rich.console import Console

from sociolect.commands.terminal import add_device_option, add_reading_options, reading_options
from sociolect.training.run import open_run


def run(command: str, options: Sequence[str]) -> None:
    """Run `sociolect explain`, which prints a transcript and the reasons for one prediction.

    The prediction is of a code-switch or a label, at the position given by `--at`. By default it is
    the transcript's likeliest code-switch.
    """
    parser = ArgumentParser(f"sociolect {command}", description="Explain a switch or a label.")
    parser.add_argument(
        "run", metavar="RUN", help="a switch or a label model's run, checkpoint or export"
    )
    parser.add_argument(
        "transcript",
        metavar="TRANSCRIPT",
        help="the transcript to explain; it needs no language tags",
    )
    add_reading_options(parser)
    parser.set_defaults(encoding=None)
    add_device_option(parser)
    parser.add_argument(
        "--conversation", metavar="NAME", help="which conversation, if the file has several"
    )
    parser.add_argument(
        "--at",
        metavar="U[:W]",
        help="explain the boundary after word W of utterance U, or U's likeliest switch, and show "
        "only the utterances around it; by default, the transcript's likeliest switch. For a "
        "label model, explain utterance U or its word W",
    )
    arguments = parser.parse_args(options)

    # An option that isn't given stays as the run has it. `null` leaves out one of the run's tables.
    settings = reading_options(arguments) | {"speakers": arguments.speakers}
    overrides = {}
    for name, value in settings.items():
        if value:
            overrides[name] = None if value == "null" else value
    explanation = open_run(arguments.run, arguments.device).explain(
        arguments.transcript, arguments.at, conversation=arguments.conversation, **overrides
    )
    console = Console(highlight=False)
    for line in explanation.terminal_lines():
        console.print(line, soft_wrap=True)
    for table in explanation.shown:
        table.show(console)
    console.print(f"\n{explanation.key}")
