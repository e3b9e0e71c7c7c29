"""The `describe` command measures and models the mixing in a bilingual corpus, or several."""

from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from pathlib import Path

from pandas import DataFrame
from rich.console import Console

from sociolect.commands.analysis import add_where_option, combine_where_conditions, print_analysis
from sociolect.commands.terminal import TABLE_OPTIONS, add_reading_options, reading_options
from sociolect.errors import SociolectError
from sociolect.mixing.describe import describe
from sociolect.mixing.description import Description
from sociolect.mixing.tables import concordance_table
from sociolect.mixing.tagged_words import SWITCH_KINDS

_SWITCH_FILTER_HELP = {
    "word": "the word just before or just after the switch",
    "speaker": "who makes the switch; to restrict the counts and the models too, use --where",
    "kind": f"one of {', '.join(SWITCH_KINDS)}",
    "direction": "the languages before and after the switch, as eng-spa",
}
_MAX_PRINTED_SWITCHES = 20


def run(command: str, options: Sequence[str]) -> None:
    """Run `sociolect describe`, which measures language mixing in one corpus or several.

    It saves the results, and prints a summary.
    """
    arguments = _build_parser(command).parse_args(options)
    filters = {name: getattr(arguments, name) for name in _SWITCH_FILTER_HELP}
    is_comparison = len(arguments.corpus) > 1
    if is_comparison and any(filters.values()):
        raise SociolectError(
            "--word, --speaker, --kind and --direction choose switches from one corpus at a time. "
            "Give only that corpus."
        )

    reading = reading_options(arguments) | {"speakers": arguments.speakers}
    for name in TABLE_OPTIONS:
        tables = reading[name]
        if tables and len(tables) == 1:  # A single table serves every corpus.
            reading[name] = tables[0]
    result = describe(
        arguments.corpus if is_comparison else arguments.corpus[0],
        languages=arguments.languages,
        formula=arguments.formula,
        where=combine_where_conditions(arguments.where),
        loans=arguments.loans,
        **reading,
    )

    matches = _matching_rows(result, filters) if isinstance(result, Description) else {}
    folder = result.save(arguments.out or Path("runs/mixing", result.name), matches).parent
    print_analysis(result, folder, arguments.json)
    if arguments.json:
        return
    if "switches" in matches:
        concordance_table(matches["switches"][:_MAX_PRINTED_SWITCHES]).show(Console())
    for name, rows in matches.items():
        print(f"{len(rows):,} {name} match: {folder / f'chosen_{name}.csv'}")
    if arguments.speaker:
        print("--speaker only chooses switches. To restrict the counts and models, use --where.")


def _build_parser(command: str) -> ArgumentParser:
    parser = ArgumentParser(
        f"sociolect {command}",
        description="Measure mixing, list every switch, and test what goes with it.",
    )
    parser.add_argument(
        "corpus",
        nargs="+",
        help="a tagged transcript or table, a folder, or sample/chat; several are compared",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="the folder for the results; by default, runs/mixing/NAME",
    )
    parser.add_argument(
        "--languages",
        nargs="+",
        metavar="TAG",
        help="the languages to measure; by default, the most used",
    )
    parser.add_argument(
        "--formula", help='your own model, as in R: "mixed ~ age + gender + (1 | speaker)"'
    )
    add_where_option(parser)
    parser.add_argument(
        "--loans",
        metavar="lone|FILE",
        help="leave out all lone items, or the words in a file, as borrowings",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    filter_group = parser.add_argument_group("choosing switches, for chosen_switches.csv")
    for name, help_text in _SWITCH_FILTER_HELP.items():
        filter_group.add_argument(f"--{name}", nargs="+", action="extend", help=help_text)
    add_reading_options(parser, tables="append")
    return parser


def _matching_rows(
    description: Description, filters: Mapping[str, list[str] | None]
) -> dict[str, DataFrame]:
    """Return the rows of each results table that match the user's filters, by table name.

    `description.chosen` has the rows that match `--where`. `filters` has the values of `--word`,
    `--speaker`, `--kind` and `--direction`, which select code-switches. If any of those four is
    given, only the table of switches is returned.
    """
    if not any(filters.values()):
        return dict(description.chosen)
    switches = description.concordance(
        word=filters["word"],
        speaker=filters["speaker"],
        kind=filters["kind"],
        direction=filters["direction"],
    )
    if not description.chosen:
        return {"switches": switches}
    if "switches" not in description.chosen:
        raise SociolectError(
            "where: switches.csv lacks a column of this condition, so it can't be combined with "
            "--word, --speaker, --kind or --direction. Use one or the other."
        )
    return {"switches": switches[switches.index.isin(description.chosen["switches"].index)]}
