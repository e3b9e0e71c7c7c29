"""Print the results of a job that needs no training."""

import re
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from sociolect.commands.terminal import print_warnings
from sociolect.errors import printable
from sociolect.folders import REPORT
from sociolect.results.analysis import Analysis
from sociolect.statistics.expressions import quoted

_NAME_AND_VALUE = re.compile(r"""([^=<>!&|"'`]+)=([^=<>"' ][^=<>"]*)""")


def add_where_option(parser: ArgumentParser) -> None:
    """Let a command count and model only some rows."""
    about = """only the rows that meet this, as 'speaker == "CHI" & age < 3' or NAME=VALUE"""
    parser.add_argument("--where", nargs="+", action="extend", metavar="CONDITION", help=about)


def joined_conditions(arguments: Sequence[str] | None) -> str | None:
    """Join the arguments of `--where` into one. Several `NAME=VALUE` of a name are alternatives."""
    conditions = []
    values: dict[str, list[str]] = {}
    for argument in arguments or ():
        pair = _NAME_AND_VALUE.fullmatch(argument)
        if pair:
            values.setdefault(pair[1].strip(), []).append(f'"{pair[2]}"')
        else:
            conditions.append(argument)
    for name, texts in values.items():
        test = f"== {texts[0]}" if len(texts) == 1 else f"%in% c({', '.join(texts)})"
        conditions.append(f"{quoted(name)} {test}")
    if len(conditions) > 1:
        return " & ".join(f"({condition})" for condition in conditions)
    return conditions[0] if conditions else None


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
