"""`describe`: the whole quantitative study of a bilingual corpus."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from sociolect.commands.terminal import add_reading_options, print_warnings, reading_of
from sociolect.errors import printable
from sociolect.mixing.description import describe
from sociolect.mixing.report import concordance_table, main_tables
from sociolect.mixing.talk import KINDS

_FILTERS = {
    "word": "the word just before or just after the switch",
    "speaker": "who makes it",
    "kind": f"one of {', '.join(KINDS)}",
    "direction": "as eng-spa",
}
_SHOWN = 20  # chosen switches


def run(command: str, options: Sequence[str]) -> None:
    """Describe a corpus, save the results, and print the main ones."""
    about = "Measure mixing, list every switch, and test what goes with it."
    parser = ArgumentParser(f"sociolect {command}", description=about)
    parser.add_argument("path", help="a tagged transcript or table, a folder, or sample/chat")
    parser.add_argument("--out", type=Path, metavar="DIR", help="by default, runs/mixing/NAME")
    parser.add_argument("--languages", nargs="+", metavar="TAG", help="by default, the most used")
    parser.add_argument("--formula", help='as in R: "mixed ~ age + log(clear) + (1 | speaker)"')
    parser.add_argument("--json", action="store_true", help="print JSON")
    filters = parser.add_argument_group("choosing switches, for chosen_switches.csv")
    for name, meaning in _FILTERS.items():
        filters.add_argument(f"--{name}", nargs="+", action="extend", help=meaning)
    add_reading_options(parser)
    given = parser.parse_args(options)

    settings = {"languages": given.languages, "formula": given.formula}
    found = describe(given.path, given.speakers, **settings, **reading_of(given).settings())
    wanted = {name: getattr(given, name) for name in _FILTERS}
    chosen = found.concordance(**wanted) if any(wanted.values()) else None
    report = found.save(given.out or Path("runs/mixing", found.name), chosen)
    if given.json:
        print((report.parent / "metrics.json").read_text("utf-8"), end="")
        return
    console = Console()
    for table in main_tables(found):
        table.show(console)
    print()
    for paragraph in (*found.findings, " ".join(found.notes)):
        print(printable(paragraph), end="\n\n")
    print_warnings(found.warnings)
    if chosen is not None:
        concordance_table(chosen[:_SHOWN]).show(console)
        print(f"\n{len(chosen):,} switches match: {report.parent / 'chosen_switches.csv'}")
    print(f"Tables: {report.parent}\nReport: {report}")
