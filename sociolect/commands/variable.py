"""`variable`: the study of one linguistic variable."""

import re
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from sociolect.commands.analysis import print_analysis
from sociolect.commands.terminal import add_reading_options, reading_options
from sociolect.variables.variable import variable


def run(command: str, options: Sequence[str]) -> None:
    """Study a variable, save the results, and print the main ones."""
    about = "Find a variable's tokens, and test who uses each variant, and with whom."
    parser = ArgumentParser(f"sociolect {command}", description=about)
    add = parser.add_argument
    add("corpus", help="a transcript, a table or a folder, with or without language tags")
    variants = 'words, "phrases" or regular expressions; name several forms as yes=yes,yep'
    add("--variants", nargs="+", action="extend", metavar="VARIANT", help=variants)
    add("--annotation", metavar="NAME", help="take this annotation's values as the variants")
    add("--formula", help='as in R: "variant ~ age + (1 | speaker) + (1 | word)"')
    add("--out", type=Path, metavar="DIR", help="by default, runs/variables/NAME-VARIANT")
    add("--json", action="store_true", help="print JSON")
    add_reading_options(parser)
    given = parser.parse_args(options)

    settings = {name: getattr(given, name) for name in ("variants", "annotation", "formula")}
    found = variable(given.corpus, given.speakers, **settings, **reading_options(given))
    name = "-".join([found.name, *re.findall(r"\w+", found.variants[0].lower())])[:100]
    folder = found.save(given.out or Path("runs/variables", name)).parent
    print_analysis(found, folder, given.json)
