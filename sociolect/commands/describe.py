"""`describe`: the whole quantitative study of a bilingual corpus, or of several."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from pandas import DataFrame
from rich.console import Console

from sociolect.commands.analysis import add_where_option, combine_where_conditions, print_analysis
from sociolect.commands.terminal import TABLE_OPTIONS, add_reading_options, reading_options
from sociolect.errors import SociolectError
from sociolect.mixing.describe import describe
from sociolect.mixing.description import Description
from sociolect.mixing.tables import concordance_table
from sociolect.mixing.talk import KINDS

_FILTERS = {
    "word": "the word just before or just after the switch",
    "speaker": "who makes it; --where restricts the counts and the models too",
    "kind": f"one of {', '.join(KINDS)}",
    "direction": "as eng-spa",
}
_SHOWN = 20  # chosen switches


def run(command: str, options: Sequence[str]) -> None:
    """Describe some corpora, save the results, and print the main ones."""
    given = _parser(command).parse_args(options)
    settings = reading_options(given) | {"speakers": given.speakers}
    settings |= {name: own[0] for name in TABLE_OPTIONS if len(own := settings[name] or []) == 1}
    settings |= {name: getattr(given, name) for name in ("languages", "formula", "loans")}
    settings["where"] = combine_where_conditions(given.where)
    filtered = any(getattr(given, name) for name in _FILTERS)
    if len(given.corpus) > 1 and filtered:
        raise SociolectError("switches are chosen from one corpus at a time. Give only that one.")

    found = describe(given.corpus if len(given.corpus) > 1 else given.corpus[0], **settings)
    chosen = _chosen(found, given) if isinstance(found, Description) else {}
    folder = found.save(given.out or Path("runs/mixing", found.name), chosen).parent
    print_analysis(found, folder, given.json)
    if "switches" in chosen and not given.json:
        concordance_table(chosen["switches"][:_SHOWN]).show(Console())
    for name, rows in {} if given.json else chosen.items():
        print(f"{len(rows):,} {name} match: {folder / f'chosen_{name}.csv'}")
    if given.speaker and not given.json:
        print("--speaker chooses only those switches. For her counts and models, give --where.")


def _parser(command: str) -> ArgumentParser:
    about = "Measure mixing, list every switch, and test what goes with it."
    parser = ArgumentParser(f"sociolect {command}", description=about)
    corpus = "a tagged transcript or table, a folder, or sample/chat; several are compared"
    parser.add_argument("corpus", nargs="+", help=corpus)
    parser.add_argument("--out", type=Path, metavar="DIR", help="by default, runs/mixing/NAME")
    parser.add_argument("--languages", nargs="+", metavar="TAG", help="by default, the most used")
    parser.add_argument("--formula", help='as in R: "mixed ~ age + log(clear) + (1 | speaker)"')
    add_where_option(parser)
    loans = "leave out all lone items, or the words in a file, as borrowings"
    parser.add_argument("--loans", metavar="lone|FILE", help=loans)
    parser.add_argument("--json", action="store_true", help="print JSON")
    add = parser.add_argument_group("choosing switches, for chosen_switches.csv").add_argument
    for name, meaning in _FILTERS.items():
        add(f"--{name}", nargs="+", action="extend", help=meaning)
    add_reading_options(parser, tables="append")
    return parser


def _chosen(found: Description, given: Namespace) -> dict[str, DataFrame]:
    wanted = {name: getattr(given, name) for name in _FILTERS}
    if not any(wanted.values()):
        return dict(found.chosen)
    switches = found.concordance(**wanted)
    if found.chosen and "switches" not in found.chosen:
        raise SociolectError("where: switches don't have its columns, so it can't choose them.")
    meeting_where = found.chosen.get("switches", switches)
    return {"switches": switches[switches.index.isin(meeting_where.index)]}
