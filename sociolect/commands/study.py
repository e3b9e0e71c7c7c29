"""`study`: run a grid of recipes and seeds, and compare them."""

import shlex
from argparse import ArgumentParser
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rich.console import Console

from sociolect.commands.terminal import print_warnings
from sociolect.errors import SociolectError, command_line, format_list, printable
from sociolect.studies.report import StudyResults
from sociolect.studies.study import plan_study, run_study
from sociolect.studies.trials import Trial, folders_with_mismatched_data

_FILE_WIDTH = 200  # columns, for tables that are printed to a file or a pipe


def run(command: str, options: Sequence[str]) -> None:
    """Run `sociolect study`, which trains a grid of configs and seeds and compares them.

    It does only the training runs that are still to do, and then prints a summary.
    """
    parser = _build_parser(command)
    arguments, run_options = parser.parse_known_args(options)
    for option in run_options:
        if not (option.startswith("--") and "=" in option):
            parser.error(f"an option for the runs is written as --name=value, not {option}")

    settings = {"seeds": arguments.seeds, "devices": arguments.devices}
    overrides = {name: value for name, value in settings.items() if value}
    plan = plan_study(arguments.config, overrides, arguments.extra + run_options, arguments.out)
    n_trials = len(plan.trials)
    if arguments.dry_run:
        for trial in plan.trials:
            print(printable(f"{trial} ({trial.state}): fit --config {shlex.join(trial.arguments)}"))
    print(f"{n_trials} runs in {plan.out}, {len(plan.remaining_trials)} of them to do.", flush=True)
    if arguments.dry_run:
        return
    if plan.remaining_trials:
        print(f"Logs: {plan.out / 'logs'}", flush=True)

    results = run_study(plan, partial(_print_progress, len(plan.remaining_trials)))
    _print_results(results, plan.out)
    n_failed = results.states.count("failed")
    if n_failed:
        raise SociolectError(f"{n_failed} of {n_trials} runs failed. Run this again to retry them.")
    mismatched_trials = folders_with_mismatched_data(plan.trials)
    if mismatched_trials:
        raise SociolectError(
            f"{len(mismatched_trials)} of {n_trials} runs were trained on other data than the "
            f"rest. To run them afresh, remove {format_list(map(str, mismatched_trials))}."
        )


def _build_parser(command: str) -> ArgumentParser:
    parser = ArgumentParser(
        f"sociolect {command}",
        description="Run a grid of recipes and seeds. Run it again to resume.",
        epilog="Any other option, written as --data.context=2, goes to every run.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "-c",
        "--config",
        nargs="+",
        action="extend",
        required=True,
        metavar="FILE",
        help="the study's config; later files override earlier ones",
    )
    parser.add_argument(
        "--extra",
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="configs to add to every run",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="the study's folder (default: runs/studies/STUDY)"
    )
    parser.add_argument("--seeds", metavar="N", help="how many seeds to run each recipe with")
    parser.add_argument("--devices", metavar="N", help="how many runs at a time, on this machine")
    parser.add_argument("--dry-run", action="store_true", help="list the runs, and start none")
    return parser


def _print_progress(n_trials: int, number: int, trial: Trial) -> None:
    """Print that one of a study's training runs has ended, with the reason if it failed."""
    print(printable(f"{number}/{n_trials} {trial.state}: {trial}"), flush=True)
    if trial.state == "failed":
        print(printable(f"  {trial.failure_file.read_text('utf-8')}"), flush=True)


def _print_results(results: StudyResults, folder: Path) -> None:
    """Print the summary, main table, warnings and output paths of a grid of training runs."""
    print()
    print(results.summary())
    console = Console()
    if not console.is_terminal:
        console.width = _FILE_WIDTH
    results.main_table().show(console)
    print()
    print_warnings(results.warnings())
    print(f"Tables: {folder / 'tables'}")
    print(f"Report: {command_line('sociolect', 'report', folder)}")
