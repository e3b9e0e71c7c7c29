"""`variable`: the study of one linguistic variable."""

import re
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from sociolect.commands.analysis import add_where_option, combine_where_conditions, print_analysis
from sociolect.commands.terminal import add_reading_options, reading_options
from sociolect.errors import SociolectError
from sociolect.variables.variable import variable


def run(command: str, options: Sequence[str]) -> None:
    """Study a variable, save the results, and print the main ones."""
    about = "Find a variable's tokens, and test who uses each variant, and with whom."
    parser = ArgumentParser(f"sociolect {command}", description=about)
    add = parser.add_argument
    add("corpus", help="a transcript, a table or a folder, with or without language tags")
    variants = 'words, "phrases" or regular expressions; name several forms as yes=yes,yep'
    add("--variants", nargs="+", action="extend", metavar="VARIANT", help=variants)
    annotation = "take this annotation's values as the variants; switch finds where switches come"
    add("--annotation", metavar="NAME", help=annotation)
    outcome = "in a table with a row for each token, the column of variants or of measurements"
    add("--outcome", metavar="COLUMN", help=outcome)
    formula = 'as in R: "variant ~ age + (1 | speaker) + (1 | word)"; several are compared'
    add("--formula", action="append", help=formula)
    add_where_option(parser)
    collapse = "join levels of a factor, as --collapse following other=pause,vowel"
    add("--collapse", nargs="+", action="append", metavar=("COLUMN", "NEW=OLD,OLD"), help=collapse)
    add("--out", type=Path, metavar="DIR", help="by default, runs/variables/NAME-VARIANT")
    add("--json", action="store_true", help="print JSON")
    add_reading_options(parser)
    given = parser.parse_args(options)

    found = variable(
        given.corpus,
        given.speakers,
        variants=given.variants,
        annotation=given.annotation,
        outcome=given.outcome,
        formula=given.formula,
        where=combine_where_conditions(given.where),
        collapse=_levels_to_join(given.collapse or ()),
        **reading_options(given),
    )
    name = "-".join([found.name, *re.findall(r"\w+", found.first_outcome.lower())])[:100]
    folder = found.save(given.out or Path("runs/variables", name)).parent
    print_analysis(found, folder, given.json)


def _levels_to_join(options: Sequence[Sequence[str]]) -> dict[str, dict[str, list[str]]]:
    """Read each `--collapse COLUMN NEW=OLD,OLD`."""
    collapse: dict[str, dict[str, list[str]]] = {}
    for column, *joins in options:
        if not joins or not all(re.fullmatch("[^=]+=.+", join) for join in joins):
            raise SociolectError(
                "collapse: give a column and then its new levels, as --collapse following "
                "other=pause,vowel."
            )
        for join in joins:
            new, _, old_levels = join.partition("=")
            collapse.setdefault(column, {}).setdefault(new, []).extend(old_levels.split(","))
    return collapse
