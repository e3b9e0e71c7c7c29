"""`report`: write one HTML page about a run, a style kit or a study."""

from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from sociolect.commands import quick_imports
from sociolect.commands.terminal import add_device_option
from sociolect.reports import write_report
from sociolect.results.page import extract_summary


def run(command: str, options: Sequence[str]) -> None:
    """Write a results folder's HTML report, and print its summary and its path."""
    parser = ArgumentParser(f"sociolect {command}", description="Write a page that works offline.")
    parser.add_argument(
        "folder",
        type=Path,
        metavar="DIR",
        help="a run, a style kit, a study, a description or a variable",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="by default, DIR/report.html")
    parser.add_argument(
        "--no-talk",
        action="store_true",
        help="leave out all talk, and all that is about one person, for readers outside your team",
    )
    add_device_option(parser)
    arguments = parser.parse_args(options)
    if (arguments.folder / "run.json").exists():
        # A run's page needs torch and Lightning, which load faster this way.
        with quick_imports():
            import_module("sociolect.training.run")
    page = write_report(
        arguments.folder, arguments.out, no_talk=arguments.no_talk, device=arguments.device
    )
    summary = extract_summary(page.read_text("utf-8"))
    if summary:
        print(summary, end="\n\n")
    print(f"Report: {page}")
