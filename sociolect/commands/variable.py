"""The `variable` command, which counts and models one linguistic variable."""

import re
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from sociolect.commands.analysis import add_where_option, combine_where_conditions, print_analysis
from sociolect.commands.terminal import add_reading_options, reading_options
from sociolect.errors import SociolectError
from sociolect.variables.variable import variable

_MAX_FOLDER_NAME_LENGTH = 100


def run(command: str, options: Sequence[str]) -> None:
    """Run `sociolect variable`, which counts and models the variants of a linguistic variable.

    It saves the results, and prints a summary.
    """
    arguments = _build_parser(command).parse_args(options)
    analysis = variable(
        arguments.corpus,
        arguments.speakers,
        variants=arguments.variants,
        annotation=arguments.annotation,
        outcome=arguments.outcome,
        formula=arguments.formula,
        where=combine_where_conditions(arguments.where),
        collapse=_parse_collapse_options(arguments.collapse or ()),
        **reading_options(arguments),
    )
    outcome_words = re.findall(r"\w+", analysis.first_outcome.lower())
    folder_name = "-".join([analysis.name, *outcome_words])[:_MAX_FOLDER_NAME_LENGTH]
    report_path = analysis.save(arguments.out or Path("runs/variables", folder_name))
    print_analysis(analysis, report_path.parent, arguments.json)


def _build_parser(command: str) -> ArgumentParser:
    parser = ArgumentParser(
        prog=f"sociolect {command}",
        description="Find a variable's tokens, and test who uses each variant, and with whom.",
    )
    parser.add_argument(
        "corpus", help="a transcript, a table or a folder, with or without language tags"
    )
    parser.add_argument(
        "--variants",
        nargs="+",
        action="extend",
        metavar="VARIANT",
        help='words, "phrases" or regular expressions; name several forms as yes=yes,yep',
    )
    parser.add_argument(
        "--annotation",
        metavar="NAME",
        help="use this annotation's values as the variants; switch studies where people switch",
    )
    parser.add_argument(
        "--outcome",
        metavar="COLUMN",
        help="in a table with a row for each token, the column of variants or of measurements",
    )
    parser.add_argument(
        "--formula",
        action="append",
        help='as in R: "variant ~ age + (1 | speaker) + (1 | word)"; several are compared',
    )
    add_where_option(parser)
    parser.add_argument(
        "--collapse",
        nargs="+",
        action="append",
        metavar=("COLUMN", "NEW=OLD,OLD"),
        help="join levels of a factor, as --collapse following other=pause,vowel",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="the folder for the results; by default, runs/variables/NAME-VARIANT",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_reading_options(parser)
    return parser


def _parse_collapse_options(options: Sequence[Sequence[str]]) -> dict[str, dict[str, list[str]]]:
    """Parse each `--collapse COLUMN NEW=OLD,OLD` into the `collapse` argument of `variable`."""
    collapse: dict[str, dict[str, list[str]]] = {}
    for column, *definitions in options:
        if not definitions or not all(re.fullmatch("[^=]+=.+", text) for text in definitions):
            raise SociolectError(
                "collapse: give a column and then its new levels, as --collapse following "
                "other=pause,vowel."
            )
        new_levels = collapse.setdefault(column, {})
        for definition in definitions:
            new_level, _, old_levels = definition.partition("=")
            new_levels.setdefault(new_level, []).extend(old_levels.split(","))
    return collapse
