"""What `describe` and `variable` share: the `--where` option, and printing the results."""

import re
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from sociolect.commands.terminal import print_warnings
from sociolect.errors import printable
from sociolect.folders import REPORT
from sociolect.results.analysis import Analysis
from sociolect.statistics.expressions import quote_column_name

_NAME_AND_VALUE = re.compile(r"""(?P<name>[^=<>!&|"'`]+)=(?P<value>[^=<>"' ][^=<>"]*)""")


def add_where_option(parser: ArgumentParser) -> None:
    """Add `--where`, which restricts a command's counts and models to some rows."""
    parser.add_argument(
        "--where",
        nargs="+",
        action="extend",
        metavar="CONDITION",
        help="""use only the rows that meet this, as 'speaker == "CHI" & age < 3' or NAME=VALUE""",
    )


def combine_where_conditions(arguments: Sequence[str] | None) -> str | None:
    """Combine the arguments of `--where` into one expression that requires all of them.

    Several `NAME=VALUE` arguments with the same name are alternatives.
    """
    conditions = []
    values_by_name: dict[str, list[str]] = {}
    for argument in arguments or ():
        match = _NAME_AND_VALUE.fullmatch(argument)
        if match:
            values_by_name.setdefault(match["name"].strip(), []).append(f'"{match["value"]}"')
        else:
            conditions.append(argument)
    for name, values in values_by_name.items():
        test = f"== {values[0]}" if len(values) == 1 else f"%in% c({', '.join(values)})"
        conditions.append(f"{quote_column_name(name)} {test}")
    if len(conditions) > 1:
        return " & ".join(f"({condition})" for condition in conditions)
    return conditions[0] if conditions else None


def print_analysis(analysis: Analysis, folder: Path, as_json: bool) -> None:
    """Print an analysis's summary, notes, warnings and output paths, or else its JSON metrics."""
    if as_json:
        print((folder / "metrics.json").read_text("utf-8"), end="")
        return
    print(analysis.summary, end="\n\n")
    if analysis.notes:
        print(printable(" ".join(analysis.notes)), end="\n\n")
    print_warnings(analysis.warnings)
    print(f"Tables: {folder}")
    print(f"Report: {folder / REPORT}")
