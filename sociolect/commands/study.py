"""`study`: run a grid of recipes and seeds, and compare them."""

import shlex
import signal
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from sociolect.commands import main
from sociolect.commands.hints import command_line
from sociolect.errors import SociolectError, printable
from sociolect.report.studies import KEY, StudyResults, summary
from sociolect.studies.launch import launch
from sociolect.studies.settings import read_study
from sociolect.studies.trials import Trial, check_unchanged, plan, save_study

_WIDTH = 200  # of a table that is printed to a file


def run(command: str, options: Sequence[str]) -> None:
    """Run what a study has left to do, and write its tables."""
    parser = ArgumentParser(
        f"sociolect {command}",
        description="Run a grid of recipes and seeds. Run it again to go on.",
        epilog="Any other option, written as --data.context=2, goes to every run.",
        allow_abbrev=False,
    )
    files: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "FILE"}
    parser.add_argument("-c", "--config", required=True, help="later ones override", **files)
    parser.add_argument("--extra", default=[], help="configs for every run", **files)
    parser.add_argument("--out", type=Path, metavar="DIR", help="by default, runs/studies/STUDY")
    parser.add_argument("--seeds", metavar="N", help="how many")
    parser.add_argument("--devices", metavar="N", help="runs at a time on this machine")
    parser.add_argument("--dry-run", action="store_true", help="list the runs, and start none")
    given, others = parser.parse_known_args(options)
    if loose := [option for option in others if not (option.startswith("--") and "=" in option)]:
        parser.error(f"an option for the runs is written as --name=value, not {loose[0]}")

    overrides = {name: value for name in ("seeds", "devices") if (value := vars(given)[name])}
    study = read_study(given.config, overrides, [*given.extra, *others])
    out = (given.out or Path("runs/studies", Path(given.config[0]).stem)).expanduser()
    trials = plan(study, out)
    fingerprints = check_unchanged(trials, out)
    left = [trial for trial in trials if trial.state != "finished"]
    if given.dry_run:
        for trial in trials:
            print(printable(f"{trial} ({trial.state}): fit {shlex.join(trial.arguments)}"))
    print(f"{len(trials)} runs in {out}, {len(left)} of them to do.", flush=True)
    if given.dry_run:
        return
    save_study(study, fingerprints, out)
    if left:
        _finish(left, out)
    _show(StudyResults(trials), out)
    if failed := sum(trial.state == "failed" for trial in trials):
        raise SociolectError(
            f"{failed} of {len(trials)} runs failed. Run this again to retry them."
        )


def _finish(trials: Sequence[Trial], out: Path) -> None:
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(stop, signal.default_int_handler) for stop in stops]
    print(f"Logs: {out / 'logs'}", flush=True)
    try:
        for number, trial in enumerate(launch(main, trials, out / "logs"), start=1):
            print(printable(f"{number}/{len(trials)} {trial.state}: {trial}"), flush=True)
            if trial.state == "failed":
                print(printable(f"  {trial.failure.read_text('utf-8')}"), flush=True)
    except KeyboardInterrupt:
        queued = " The cluster's jobs go on." if trials[0].study.slurm else ""
        raise SociolectError(f"interrupted.{queued} Run the same command to go on.") from None
    finally:
        for stop, handler in zip(stops, handlers, strict=True):
            signal.signal(stop, handler)


def _show(results: StudyResults, out: Path) -> None:
    results.save(out / "tables")
    console = Console()
    console.width = console.width if console.is_terminal else _WIDTH
    for table in (*map(summary, results.comparisons), *results.phrase_tables()):
        table.show(console)
    print("", KEY, "", *map(printable, results.findings()), "", sep="\n")
    print(f"Tables: {out / 'tables'}")
    print(f"Report: {command_line('sociolect', 'report', out)}")
