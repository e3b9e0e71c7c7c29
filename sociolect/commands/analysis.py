"""Print the results of a job that needs no training."""

from pathlib import Path

from rich.console import Console

from sociolect.commands.terminal import print_warnings
from sociolect.errors import printable
from sociolect.folders import REPORT
from sociolect.results.analysis import Analysis


def print_analysis(found: Analysis, folder: Path, as_json: bool) -> None:
    """Print the findings, the main tables, the notes, any warnings, and where it all was saved."""
    if as_json:
        print((folder / "metrics.json").read_text("utf-8"), end="")
        return
    print(*map(printable, found.findings), sep="\n\n")
    console = Console()
    for table in found.main_tables():
        table.show(console)
    print(f"\n{printable(' '.join(found.notes))}\n" if found.notes else "")
    print_warnings(found.warnings)
    print(f"Tables: {folder}\nReport: {folder / REPORT}")
